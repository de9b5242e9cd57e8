//! The parameters that were fixed along a flat direction, but that keep a fit from going further.
//!
//! If only α = 2x cos δ/(1 + x²) can be measured, then fixing x also caps α. A fit that wants more ends at δ = 0, where
//! δ would have to move without limit to make up for a change of x. There it is δ that should be fixed.

use std::sync::Arc;

use argand_core::ParameterId;
use argand_spec::{Exchange, Registered};
use ndarray::Array1;

use super::flat_directions::{DEPENDENT, OpenParameters, displaced, natural_step, shape_changes};
use crate::definition::HelicityDefinition;
use crate::source::Helicity;

/// The parameters are moved by this share of their sizes, so that no slope is exactly zero.
const NEAR: f64 = 1e-4;
/// A fit is at a dead end if a free parameter must move so many times as far as a fixed one to make up for it.
const STEEP: f64 = 50.0;

/// A change of the intensity's shape, and the change of each parameter that makes it, in units of its size.
struct Move {
    shape: Array1<f64>,
    parameters: Array1<f64>,
}

/// Takes the `free` moves out of all the others, so that each of the rest is one along a flat direction.
fn make_up_with(moves: &mut [Move], mut free: Vec<usize>) {
    let length = |row: &Move| row.shape.dot(&row.shape).sqrt();
    while let Some(longest) = (0..free.len())
        .max_by(|one, other| length(&moves[free[*one]]).total_cmp(&length(&moves[free[*other]])))
    {
        let pivot = free.swap_remove(longest);
        let size = length(&moves[pivot]);
        if size <= DEPENDENT {
            return;
        }
        let unit = Move { shape: &moves[pivot].shape / size, parameters: &moves[pivot].parameters / size };
        for row in moves.iter_mut() {
            let along = unit.shape.dot(&row.shape);
            row.shape.scaled_add(-along, &unit.shape);
            row.parameters.scaled_add(-along, &unit.parameters);
        }
    }
}

/// Finds a better parameter to fix for each of the `fixed` ones that is at a dead end. They are free in `registered`.
pub(super) fn exchanges(
    definition: &Arc<HelicityDefinition>,
    registered: &Registered,
    fixed: &[ParameterId],
    may_fix: &dyn Fn(ParameterId) -> bool,
) -> Option<Vec<Exchange>> {
    let source = Helicity::new(definition.clone(), registered.jets());
    let open = OpenParameters::new(definition, &source, registered, &|_| false);
    let ids = &open.ids;
    let coordinates = displaced(registered.parameters(), ids, NEAR)?;
    let changes = shape_changes(&source, &coordinates, ids)?;
    let mut moves = Vec::new();
    for (row, change) in changes.into_iter().enumerate() {
        let mut parameters = Array1::zeros(ids.len());
        parameters[row] = change.step / natural_step(ids[row], coordinates.parameters());
        moves.push(Move { shape: change.direction, parameters });
    }
    let (held, free): (Vec<usize>, Vec<usize>) = (0..ids.len()).partition(|row| fixed.contains(&ids[*row]));
    make_up_with(&mut moves, free.clone());

    let mut candidates = free;
    candidates.retain(|row| open.can_fix(ids[*row]) && may_fix(ids[*row]));
    let mut exchanges = Vec::new();
    for row in held {
        let ratio = |other: &usize| (moves[row].parameters[*other] / moves[row].parameters[row]).abs();
        let steepest = candidates.iter().copied().max_by(|one, other| ratio(one).total_cmp(&ratio(other)));
        if let Some(other) = steepest.filter(|other| ratio(other) > STEEP) {
            candidates.retain(|candidate| *candidate != other);
            exchanges.push(Exchange { freed: ids[row], fixed: ids[other] });
        }
    }
    Some(exchanges)
}
