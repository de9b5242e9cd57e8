//! The parameters that no events could determine, found from the intensity itself.
//!
//! A direction is flat if it changes ln I by the same amount at every event. So each parameter's slope of ln I is taken
//! over some hundred events, less its mean, and one that the others' slopes add up to is fixed.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, BLOCK, Coordinates, CouplingId, ParameterId, ParameterKind, ParameterSet, Point, Role,
};
use argand_fractions::probe_events;
use argand_spec::{Edit, Redundancy, Registered};
use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::definition::{Coefficient, HelicityDefinition};
use crate::source::Helicity;

/// Slopes of length 1 are dependent if less than this is left of one.
pub(super) const DEPENDENT: f64 = 1e-8;
/// A parameter has no effect if a change of its own size changes ln I by less than this.
const NO_EFFECT: f64 = 1e-12;
/// The parameters are moved by about this share of their sizes, to be at an ordinary point.
const FAR: f64 = 0.2;

/// How readily a parameter is fixed. Those that come last are fixed first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readiness {
    Never,
    IfNeeded,
    /// It belongs to the first wave of a vertex, which is the usual reference.
    First,
}

/// Returns how large a change of a parameter is an ordinary one.
pub(super) fn natural_step(id: ParameterId, parameters: &ParameterSet) -> f64 {
    let is_size = parameters[id].kind.is_coupling() && parameters[id].kind != ParameterKind::Phase;
    let coupling = parameters.couplings().iter().find(|coupling| is_size && coupling.parts.contains(&id));
    let sizes = coupling
        .into_iter()
        .flat_map(|coupling| coupling.parts)
        .filter(|part| parameters[*part].kind != ParameterKind::Phase);
    Some(sizes.map(|part| parameters[part].value).fold(0.0, f64::hypot))
        .filter(|size| *size > 0.0)
        .unwrap_or(1.0)
}

/// Moves some parameters by a `share` of their sizes, off any special values such as equal phases or a polarisation of zero.
pub(super) fn displaced(original: &ParameterSet, moved: &[ParameterId], share: f64) -> Option<Coordinates> {
    let mut parameters = original.clone();
    for (count, id) in (1..).zip(moved) {
        let parameter = &mut parameters[*id];
        let step = share * natural_step(*id, original).min((parameter.max - parameter.min) / 4.0);
        let inside = parameter.value.clamp(parameter.min + 2.0 * step, parameter.max - 2.0 * step);
        parameter.value = inside + step * f64::from(count * count).sin();
    }
    Coordinates::new(parameters).ok()
}

/// How one parameter changes the intensity's shape.
pub(super) struct ShapeChange {
    /// The slopes of ln I about their mean, at each event. This has length 1, or is zero.
    pub(super) direction: Array1<f64>,
    /// The change of the parameter that the direction stands for.
    pub(super) step: f64,
}

pub(super) fn shape_changes(
    source: &Helicity,
    coordinates: &Coordinates,
    moved: &[ParameterId],
) -> Option<Vec<ShapeChange>> {
    let point = coordinates.slopes(&coordinates.start());
    let couplings = source.couplings(&point);
    let blocks = (4 * moved.len()).div_ceil(BLOCK);
    let mut by_variable = Array2::zeros((point.variables(), blocks * BLOCK));
    for (block, mut columns) in by_variable.axis_chunks_iter_mut(Axis(1), BLOCK).enumerate() {
        let intensity = source.intensity(&probe_events(source.decay(), block), &couplings, &point);
        for (variable, slope) in intensity.slopes() {
            columns
                .row_mut(variable)
                .assign(&Array1::from_shape_fn(BLOCK, |lane| slope.get(lane) / intensity.value().get(lane)));
        }
    }
    by_variable.iter().all(|slope: &f64| slope.is_finite()).then_some(())?;
    let by_parameter = coordinates.start_jacobian().t().dot(&by_variable);
    let change = |id: &ParameterId| {
        let slopes = by_parameter.row(coordinates.variable(*id)?);
        let centred = &slopes - slopes.mean()?;
        let length = centred.dot(&centred).sqrt();
        let step = natural_step(*id, coordinates.parameters());
        Some(if length * step > NO_EFFECT * (slopes.len() as f64).sqrt() {
            ShapeChange { direction: centred / length, step: length.recip() }
        } else {
            ShapeChange { direction: centred * 0.0, step }
        })
    };
    moved.iter().map(change).collect()
}

/// Finds the rows that others add up to. The most independent row of the least ready ones is taken out of all others
/// again and again, so what is left are the ready rows that have the largest part in a flat direction.
fn dependent(mut rows: Vec<Array1<f64>>, readiness: &[Readiness]) -> Vec<usize> {
    let mut left = Vec::from_iter(0..rows.len());
    for class in [Readiness::Never, Readiness::IfNeeded, Readiness::First] {
        loop {
            let lengths = left
                .iter()
                .filter(|row| readiness[**row] == class)
                .map(|row| (*row, rows[*row].dot(&rows[*row]).sqrt()));
            let longest = lengths.max_by(|(_, first), (_, second)| first.total_cmp(second));
            let Some((pivot, length)) = longest.filter(|(_, length)| *length > DEPENDENT) else { break };
            let unit = &rows[pivot] / length;
            left.retain(|row| *row != pivot);
            for row in &left {
                let along = unit.dot(&rows[*row]);
                rows[*row].scaled_add(-along, &unit);
            }
        }
    }
    left.retain(|row| readiness[*row] != Readiness::Never);
    left
}

/// Lists the parameters that may be fixed, some of them twice.
fn fixable(definition: &HelicityDefinition, registered: &Registered) -> Vec<(ParameterId, Readiness)> {
    let parameters = registered.parameters();
    let point = registered.values();
    let is_zero = |id: &CouplingId| point[*id].number().norm() == 0.0;
    let parts = |id: &CouplingId, readiness: Readiness| parameters[*id].parts.map(|part| (part, readiness));
    let mut first_waves = Vec::new();
    let mut couplings = definition.registered.outer_couplings(registered);
    let mut reals = definition.polarisation.parameters().to_vec();
    for (vertex, _) in definition.vertices() {
        let of_waves = Vec::from_iter(
            vertex.waves.iter().flat_map(|wave| wave.coefficient.couplings()).filter(|id| !is_zero(id)),
        );
        let is_free =
            |id: &&CouplingId| parameters[**id].parts.iter().all(|part| parameters[*part].is_free());
        first_waves.extend(of_waves.first().copied().filter(|_| of_waves.iter().all(is_free)));
        couplings.extend(of_waves);
        if let Coefficient::Asymmetry { alpha, phi, .. } = vertex.waves[0].coefficient {
            reals.extend([alpha, phi]);
        }
    }
    let first = first_waves.into_iter().flat_map(|id| parts(id, Readiness::First));
    let others = couplings.iter().filter(|id| !is_zero(id)).flat_map(|id| parts(id, Readiness::IfNeeded));
    first.chain(others).chain(reals.into_iter().map(|id| (id, Readiness::IfNeeded))).collect()
}

/// The free parameters that a flat direction can involve.
pub(super) struct OpenParameters {
    pub(super) ids: Vec<ParameterId>,
    readiness: Vec<Readiness>,
}

impl OpenParameters {
    /// Leaves out those that a constraint or another model determines, and masses and widths.
    pub(super) fn new(
        definition: &HelicityDefinition,
        source: &Helicity,
        registered: &Registered,
        is_determined: &dyn Fn(&str) -> bool,
    ) -> Self {
        let is_open = |(variable, id): &(usize, &ParameterId)| {
            let parameter = &registered.parameters()[**id];
            let is_shape = source.basis().shape_variables.contains(variable) && !parameter.kind.is_coupling();
            !is_shape && parameter.constraint.is_none() && !is_determined(&parameter.name)
        };
        let ids = Vec::from_iter(
            registered.coordinates.free().iter().enumerate().filter(is_open).map(|(_, id)| *id),
        );
        let fixable = fixable(definition, registered);
        let readiness_of = |id: &ParameterId| {
            fixable
                .iter()
                .find(|(known, _)| known == id && registered.is_in_place(*id))
                .map_or(Readiness::Never, |(_, readiness)| *readiness)
        };
        Self { readiness: ids.iter().map(readiness_of).collect(), ids }
    }

    fn readiness_of(&self, id: ParameterId) -> Readiness {
        self.ids.iter().position(|open| *open == id).map_or(Readiness::Never, |row| self.readiness[row])
    }

    pub(super) fn can_fix(&self, id: ParameterId) -> bool {
        self.readiness_of(id) != Readiness::Never
    }
}

/// Lists what to fix so that every remaining parameter changes the intensity's shape in its own way.
pub(super) fn to_fix(
    definition: &Arc<HelicityDefinition>,
    registered: &Registered,
    is_determined: &dyn Fn(&str) -> bool,
) -> Vec<Redundancy> {
    let parameters = registered.parameters();
    let source = Helicity::new(definition.clone(), registered.jets());
    let open = OpenParameters::new(definition, &source, registered, is_determined);
    let coordinates = displaced(parameters, &open.ids, FAR).filter(|_| !open.ids.is_empty());
    let Some(changes) = coordinates.and_then(|coordinates| shape_changes(&source, &coordinates, &open.ids))
    else {
        return Vec::new();
    };
    let rows = changes.into_iter().map(|change| change.direction).collect();
    let flat = Vec::from_iter(dependent(rows, &open.readiness).into_iter().map(|row| open.ids[row]));

    let whole = (0..parameters.couplings().len())
        .map(CouplingId)
        .filter(|id| parameters[*id].parts.iter().all(|part| flat.contains(part)));
    let whole = Vec::from_iter(whole);
    let single =
        flat.iter().filter(|id| whole.iter().all(|coupling| !parameters[*coupling].parts.contains(id)));
    let of_coupling = |id: &CouplingId| match open.readiness_of(parameters[*id].parts[0]) {
        Readiness::First => Redundancy::FirstWave(Edit::FixCoupling(*id)),
        _ => Redundancy::Flat(Edit::FixCoupling(*id)),
    };
    whole.iter().map(of_coupling).chain(single.map(|id| Redundancy::Flat(Edit::Fix(*id)))).collect()
}

/// Finds the positions of those `quantities` that change along a flat direction, so that no events can measure them.
/// The couplings that are fixed move too, since they may have been fixed for just that reason.
pub(super) fn unmeasurable(
    definition: &Arc<HelicityDefinition>,
    registered: &Registered,
    quantities: impl Fn(&Point) -> Vec<f64>,
) -> Option<Vec<usize>> {
    /// The step of the finite differences.
    const STEP: f64 = 1e-5;
    /// A quantity's slopes are shrunk by this, which puts their rounding errors far below [`DEPENDENT`].
    const SHRINK: f64 = 1e-3;
    let mut parameters = registered.parameters().clone();
    let fixable = fixable(definition, registered);
    for (id, original) in
        registered.parameters().iter().filter(|(_, original)| !matches!(original.role, Role::Tied(_)))
    {
        let moves = fixable.iter().any(|(known, _)| *known == id)
            && (original.kind.is_coupling() || original.is_free())
            && original.constraint.is_none();
        parameters[id].role = if moves { Role::Free } else { Role::Fixed };
    }
    let moved =
        Vec::from_iter(parameters.iter().filter(|(_, parameter)| parameter.is_free()).map(|(id, _)| id));
    let coordinates = displaced(&parameters, &moved, FAR)?;
    let start = coordinates.start();
    let source = Helicity::new(definition.clone(), coordinates.jets(&start));
    let changes = shape_changes(&source, &coordinates, &moved)?;

    let at = |variable: usize, step: f64| {
        let mut shifted = start.clone();
        shifted[variable] += step;
        Array1::from(quantities(&coordinates.values(&shifted)))
    };
    let mut by_variable = Array2::zeros((start.len(), quantities(&registered.values()).len()));
    for (variable, mut row) in by_variable.outer_iter_mut().enumerate() {
        row.assign(&((at(variable, STEP) - at(variable, -STEP)) / (2.0 * STEP)));
    }
    let by_parameter = coordinates.start_jacobian().t().dot(&by_variable);
    // A quantity that tells apart what the intensity cannot leaves fewer flat directions.
    let flat_directions = |slopes: ArrayView1<'_, f64>| {
        let row = |(change, slope): (&ShapeChange, &f64)| {
            change.direction.iter().copied().chain([SHRINK * slope * change.step]).collect()
        };
        dependent(changes.iter().zip(slopes).map(row).collect(), &vec![Readiness::IfNeeded; moved.len()])
            .len()
    };
    let of_intensity = flat_directions(Array1::zeros(moved.len()).view());
    let quantities = by_parameter.axis_iter(Axis(1)).enumerate();
    Some(
        quantities
            .filter(|(_, slopes)| flat_directions(*slopes) < of_intensity)
            .map(|(position, _)| position)
            .collect(),
    )
}
