//! The waves in which the parent decays to two vectors, gathered by the pair.

use std::sync::Arc;

use argand_core::{Point, Subset};
use argand_spec::VectorPair;
use indexmap::IndexMap;

use crate::{Chain, Isobar, IsobarDefinition, Split};

/// A vector's position among the resonances, and its two daughters.
type PlacedVector = (usize, Subset);

fn vector(chain: &Chain) -> Option<PlacedVector> {
    let Chain::Split(split) = chain else { return None };
    Some((split.resonance?, split.subset())).filter(|(_, subset)| split.spin == 1 && subset.size() == 2)
}

fn vectors(root: &Split) -> Option<[PlacedVector; 2]> {
    let first = vector(&root.daughters[0])?;
    let second = vector(&root.daughters[1])?;
    Some([first.min(second), first.max(second)])
}

pub(super) fn vector_pairs(definition: &IsobarDefinition, point: &Point) -> Vec<VectorPair> {
    let mut members: IndexMap<[PlacedVector; 2], Vec<usize>> = IndexMap::new();
    for (index, component) in definition.components.iter().enumerate() {
        let Some(pair) = vectors(&component.chains[0].root) else { continue };
        if component.chains.iter().all(|chain| vectors(&chain.root) == Some(pair)) {
            members.entry(pair).or_default().push(index);
        }
    }
    let of_pair = |(pair, members): ([PlacedVector; 2], Vec<usize>)| {
        let mut alone = definition.clone();
        alone.decay.finals.iter_mut().for_each(|entry| entry.particle = entry.label.clone());
        alone.components = members.iter().map(|member| definition.components[*member].clone()).collect();
        alone.groups.clear();
        let daughters = Vec::from_iter(pair.iter().flat_map(|(_, subset)| subset.members()));
        VectorPair {
            name: pair.map(|(resonance, _)| definition.resonances[resonance].name()).join(" "),
            source: Arc::new(Isobar::new(alone, point.clone())),
            daughters: std::array::from_fn(|position| daughters[position]),
        }
    };
    members.into_iter().map(of_pair).collect()
}
