//! Refuses a model that is too large, or that has a term which is zero or is there twice.

use std::sync::Arc;

use argand_chains::MAX_TERMS;
use argand_core::{AmplitudeSource, BLOCK, Point};
use argand_fractions::probe_events;
use argand_spec::{Fault, Registered};
use ndarray::Array1;
use num_complex::Complex64;

use crate::definition::HelicityDefinition;
use crate::expansion::term_count;
use crate::source::Helicity;
use crate::spin_states::SpinStates;

/// A model may have so many amplitudes in all of its states, or images of them. Each costs every event a number.
const MAX_AMPLITUDES: f64 = 200_000.0;
/// A term is zero if its square is below this share of that of its images.
const CANCELLED: f64 = 1e-20;
/// Terms are compared at so many events.
const COMPARED_EVENTS: usize = 16;

fn check_size(definition: &HelicityDefinition, point: &Point) -> Result<(), Fault> {
    let place = definition.registered.kind.place(&[]);
    let terms: f64 = definition.chains().map(|chain| term_count(chain, definition, point)).sum();
    let of_endings: f64 = definition.endings.iter().map(|ending| term_count(ending, definition, point)).sum();
    let too_many = format!(
        "with all its waves and floating coefficients, the model expands to more than {MAX_TERMS} terms; remove or fix some"
    );
    place.require(terms.max(of_endings) <= MAX_TERMS as f64, &too_many)?;
    let states = SpinStates::new(definition, point);
    place.require(terms * states.copies.len() as f64 <= MAX_TERMS as f64, too_many)?;
    let copies = states.copies.len().max(definition.prompt.permutations().len());
    place.require(
        terms * (states.count * copies) as f64 <= MAX_AMPLITUDES,
        format!("with its {} spin states and its identical particles, the model has more than {MAX_AMPLITUDES} amplitudes; remove some waves", states.count),
    )
}

/// Says why a term is zero.
fn vanishing(source: &Helicity, term: usize) -> Fault {
    let registered = &source.definition.registered;
    let term = &source.expansion.terms[term];
    let component = &registered.components[term.component];
    let waves = Vec::from_iter(
        term.waves.iter().map(|(vertex, wave)| format!(" with the wave [{wave}] of `{vertex}`")),
    );
    let cause = if source.definition.components[term.component].has_conjugates {
        "C forbids it, so that it cancels against its conjugate, or the exchange of identical particles does"
    } else {
        "its chains or their images under the exchange of identical particles cancel, as in two identical resonances with an odd L + S"
    };
    registered.kind.component_place(component.position).fault(format!(
        "the term `{}`{} is zero at every event, and so vanishes: {cause}; remove it, or choose another wave",
        component.label.name,
        waves.join(" and")
    ))
}

pub(super) fn check(definition: &HelicityDefinition, registered: &Registered) -> Result<(), Fault> {
    check_size(definition, &registered.jets())?;
    let source = Helicity::new(Arc::new(definition.of_prompt_particles()), registered.jets());
    let events = probe_events(source.decay(), 0);
    let amplitudes = source.amplitudes(&source.prepare(&events), &registered.values());
    let basis = source.basis();
    let mut directions = Vec::<Array1<Complex64>>::new();
    for (term, scale) in source.term_scales(&events).into_iter().enumerate() {
        let states = || basis.by_state(&amplitudes).map(|state| &state[term]);
        let square: f64 = states().map(|amplitude| amplitude.norm_sqr().value().sum()).sum();
        if square < CANCELLED * scale {
            return Err(vanishing(&source, term));
        }
        let lanes = (0..BLOCK).step_by(BLOCK / COMPARED_EVENTS);
        let values =
            Array1::from_iter(states().flat_map(|amplitude| lanes.clone().map(|lane| amplitude.get(lane))));
        let length = values.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        directions.push(values / length);
    }

    let terms = &source.expansion.terms;
    let resonances = |component: usize| {
        let chains = definition.components[component].chains.iter();
        let mut resonances = Vec::from_iter(
            chains.flat_map(|(_, chain)| chain.vertices()).map(|(vertex, _)| vertex.resonance),
        );
        resonances.sort_unstable();
        resonances
    };
    let is_loose = |component: usize| match definition.registered.components[component].factors[..] {
        [coupling] if !registered.shared_couplings.contains(&coupling) => {
            let parts = registered.parameters()[coupling].parts.map(|part| &registered.parameters()[part]);
            parts.iter().all(|part| part.is_free() && part.constraint.is_none())
        }
        _ => false,
    };
    let resonances = Vec::from_iter((0..definition.components.len()).map(resonances));
    for (earlier, later) in (0..terms.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
    {
        let pair @ [first, second] = [earlier, later].map(|term| terms[term].component);
        let overlap = || {
            directions[earlier]
                .iter()
                .zip(&directions[later])
                .map(|(left, right)| left.conj() * right)
                .sum::<Complex64>()
        };
        if first != second
            && resonances[first] == resonances[second]
            && pair.into_iter().any(is_loose)
            && overlap().norm() > 1.0 - 1e-13
        {
            return Err(definition.registered.duplicate(pair));
        }
    }
    Ok(())
}
