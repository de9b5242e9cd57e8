//! Which chains get their charge conjugates.

use argand_chains::{ChainSection, Resonance, SectionKind};
use argand_core::{Decay, ParameterSet};
use argand_spec::{Fault, Registry};

use crate::definition::{HelicityDefinition, Tree};
use crate::images::conjugation;

/// The nominal masses of a resonance and of its antiparticle differ by less than this, in GeV, even after a fit.
const SAME_MASS: f64 = 0.002;

/// Whether C is a symmetry of the decay, so that each chain needs its conjugate.
pub(super) fn conserves_c(prompt: &Decay, kind: SectionKind) -> bool {
    kind == SectionKind::Helicity
        && !prompt.species_of(&prompt.parent).decays_weakly
        && conjugation(prompt).is_ok()
}

/// Writes a resonance's name without its bar and its charge.
fn stem(name: &str) -> String {
    let unbarred = name.replace("bar", "").replace("anti-", "").replace("anti", "");
    let uncharged = unbarred.trim_end_matches(['+', '-']);
    uncharged.strip_suffix(")0").map_or(uncharged.into(), |stem| format!("{stem})"))
}

/// This tells whether two chains have the same particles, whatever their waves and the order of their daughters.
struct ChainMatcher<'a> {
    prompt: &'a Decay,
    resonances: &'a [Resonance],
    parameters: &'a ParameterSet,
}

impl ChainMatcher<'_> {
    fn is_same_state(&self, pair: [usize; 2]) -> bool {
        let [first, second] = pair.map(|index| &self.resonances[index]);
        let masses =
            [first, second].map(|state| state.lineshape.nominal_mass().map(|id| self.parameters[id].value));
        let has_same_mass =
            masses[0].zip(masses[1]).is_some_and(|(first, second)| (first - second).abs() < SAME_MASS);
        first.species.spin_parity.twice_spin == second.species.spin_parity.twice_spin
            && (stem(first.name()) == stem(second.name()) || has_same_mass)
    }

    fn matches(&self, first: &Tree, second: &Tree) -> bool {
        match (first, second) {
            (Tree::Particle(first), Tree::Particle(second)) => {
                self.prompt.finals[*first].particle == self.prompt.finals[*second].particle
            }
            (Tree::Decay(_, ours), Tree::Decay(_, theirs)) => {
                let has_match =
                    |tree: &Tree, others: &[Tree]| others.iter().any(|other| self.matches(tree, other));
                first.resonance().zip(second.resonance()).is_none_or(|pair| self.is_same_state(pair.into()))
                    && ours.iter().all(|daughter| has_match(daughter, theirs))
                    && theirs.iter().all(|daughter| has_match(daughter, ours))
            }
            _ => false,
        }
    }
}

/// Reads each component's `conjugate`. Where that is not written and C is conserved, it is true unless the model has
/// the conjugate chains already, and is written out.
pub(super) fn settle(
    definition: &mut HelicityDefinition,
    section: &mut ChainSection,
    registry: &mut Registry,
) -> Result<(), Fault> {
    let HelicityDefinition { prompt, registered, components, .. } = definition;
    let written = Vec::from_iter(
        registered.components.iter().map(|component| section.components[component.position].conjugate),
    );
    let matcher =
        ChainMatcher { prompt, resonances: &registered.resonances, parameters: &registry.parameters };
    let alone = components.iter().zip(&written).filter(|(_, conjugate)| **conjugate != Some(true));
    let alone = Vec::from_iter(
        alone.flat_map(|(component, _)| component.chains.iter().map(|(_, chain)| chain.clone())),
    );
    let conjugation = conjugation(prompt);
    let settles = conserves_c(prompt, registered.kind);
    let mut completed = Vec::new();
    for ((component, entry), written) in components.iter_mut().zip(&mut registered.components).zip(written) {
        let place = registered.kind.component_place(entry.position).key("conjugate");
        component.has_conjugates = match (&conjugation, written) {
            (Err(reason), Some(true)) => {
                return Err(place.fault(format!(
                    "this decay is not its own charge conjugate, since {reason}; remove `conjugate`"
                )));
            }
            (Ok(conjugation), None) if settles => {
                let lacks_partner = |chain: &Tree| {
                    let image = chain.relabelled(&conjugation.order);
                    !alone.iter().any(|other| matcher.matches(&image, other))
                };
                let lacking = component.chains.iter().filter(|(_, chain)| lacks_partner(chain)).count();
                place.require(
                    lacking == 0 || lacking == component.chains.len(),
                    "C is conserved, but only some of these chains have their conjugates in the model; add the others, or write \"conjugate\": false",
                )?;
                section.components[entry.position].conjugate = Some(lacking > 0);
                completed.extend((lacking > 0).then(|| format!("`{}`", entry.label.name)));
                lacking > 0
            }
            (_, written) => written == Some(true),
        };
        entry
            .label
            .caption
            .iter_mut()
            .filter(|_| component.has_conjugates)
            .for_each(|caption| *caption += " + c.c.");
    }
    if !completed.is_empty() {
        registry.note(format!(
            "C is conserved, so the charge-conjugate chain is added to {}; write \"conjugate\": false to leave it out",
            completed.join(", ")
        ));
    }
    Ok(())
}
