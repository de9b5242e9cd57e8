//! What is legal in a helicity model, but probably not what the user wants.

use argand_chains::TwoBodyVertex;
use argand_core::{Point, particle};
use indexmap::IndexMap;

use crate::definition::HelicityDefinition;

/// Warns of particles whose Jᴾ is not the table's.
fn about_particles(definition: &HelicityDefinition) -> impl Iterator<Item = String> {
    definition.decay.species.iter().filter_map(|species| {
        let listed = particle(&species.name)?.spin_parity;
        (listed != species.spin_parity).then(|| {
            format!(
                "{} is {listed}, but the model makes it {}; leave `jp` out unless that is meant (an antifermion has the opposite parity)",
                species.name, species.spin_parity
            )
        })
    })
}

/// Warns of decays to a photon that have more waves than independent ones, in one vertex or over several chains.
fn about_photons(definition: &HelicityDefinition) -> Vec<String> {
    let mut by_decay = IndexMap::<String, (TwoBodyVertex<'_>, Vec<_>)>::new();
    for (vertex, daughters) in definition.vertices() {
        let has_photon = vertex.daughters.iter().any(|daughter| daughter.is_massless);
        let Some(rules) = vertex.two_body(daughters).filter(|_| has_photon) else { continue };
        let (_, waves) = by_decay.entry(vertex.describe()).or_insert((rules, Vec::new()));
        for name in vertex.waves.iter().filter_map(|wave| wave.name) {
            waves.extend((!waves.contains(&name)).then_some(name));
        }
    }
    let warning = |(decay, (rules, names)): (String, (TwoBodyVertex<'_>, Vec<_>))| {
        let waves = Vec::from_iter(names.into_iter().filter_map(|name| rules.wave(Some(name)).ok()));
        let is_new = TwoBodyVertex::raise_rank(waves.iter().map(|wave| wave.matrix.clone()));
        let (redundant, _) = waves.iter().zip(is_new).find(|(_, is_new)| !is_new)?;
        Some(format!(
            "in {decay}, a photon's two helicities make the wave [{}] a combination of the others, from which only its momentum dependence tells it; \
             its coupling will hardly be determined, so remove it",
            redundant.name
        ))
    };
    by_decay.into_iter().filter_map(warning).collect()
}

pub(super) fn warnings(definition: &HelicityDefinition, point: &Point) -> Vec<String> {
    let about_polarisation = definition.polarisation.is_too_long(point, false).then(|| {
        "the polarisation vector is longer than 1, so the parent is taken as fully polarised and the vector's errors mean nothing; \
         fix or bound its components"
            .into()
    });
    about_particles(definition).chain(about_photons(definition)).chain(about_polarisation).collect()
}
