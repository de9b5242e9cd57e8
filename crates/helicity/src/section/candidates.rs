//! The chains that could be added to a helicity model.

use argand_chains::{
    Candidates, ChainText, SectionKind, StatePool, VertexText, WaveName, allowed_chains, combinations,
};
use argand_core::Decay;
use argand_spec::CandidateFilter;

use super::partners::conserves_c;
use crate::definition::{HelicityDefinition, Tree};

/// Lists the allowed chains of a decay to these `prompt` particles that are not `present`.
pub(super) fn lacking(
    prompt: &Decay,
    kind: SectionKind,
    present: &[ChainText],
    pool: &StatePool<'_>,
) -> Vec<String> {
    allowed_chains(prompt, Candidates::Helicity, conserves_c(prompt, kind), present, pool)
}

/// Writes a chain once for each choice of its L-S waves. Helicities and multipoles stand for all of those.
fn in_orbital_waves(tree: &Tree, prompt: &Decay) -> Vec<ChainText> {
    let text = tree.text(prompt);
    let Tree::Decay(vertex, daughters) = tree else { return vec![text] };
    let written =
        vertex.waves.iter().map(|wave| wave.name.filter(|name| matches!(name, WaveName::Orbital { .. })));
    let waves = match vertex.two_body(daughters) {
        None => vec![VertexText::Lowest],
        Some(rules) => {
            let all = || rules.allowed().into_iter().map(WaveName::from).collect();
            written
                .collect::<Option<Vec<_>>>()
                .unwrap_or_else(all)
                .into_iter()
                .map(VertexText::Wave)
                .collect()
        }
    };
    let choices = combinations(daughters.iter().map(|daughter| in_orbital_waves(daughter, prompt)));
    let with_wave = |vertex: &VertexText| {
        Vec::from_iter(choices.iter().map(|daughters| ChainText {
            name: text.name.clone(),
            vertex: vertex.clone(),
            daughters: daughters.clone(),
        }))
    };
    waves.iter().flat_map(with_wave).collect()
}

/// Lists the allowed chains that a model lacks.
pub(super) fn beside(definition: &HelicityDefinition, filter: &CandidateFilter) -> Vec<String> {
    let present =
        Vec::from_iter(definition.chains().flat_map(|chain| in_orbital_waves(chain, &definition.prompt)));
    let pool = StatePool::new(filter, &definition.registered.own_states, &present);
    lacking(&definition.prompt, definition.registered.kind, &present, &pool)
}
