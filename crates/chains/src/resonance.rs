//! A model's resonances, and the places at which they decay.

use std::sync::Arc;

use argand_core::{ComplexJet, Decay, ParameterId, Peak, Point, SamplingChannel, Species, Subset};
use argand_propagators::{BarrierForm, Lineshape, SubThreshold};

/// The barrier factor of one kind of vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    pub form: BarrierForm,
    pub radius: ParameterId,
}

/// An intermediate state.
#[derive(Clone, Debug)]
pub struct Resonance {
    pub species: Species,
    pub lineshape: Arc<dyn Lineshape>,
    /// The barrier's radius also enters a running width, whatever the barrier's form.
    pub barrier: Barrier,
    /// The orbital momentum in a running width, unless it is the lowest of the vertex.
    pub width_l: Option<usize>,
}

/// One decay of a resonance in some chain.
#[derive(Clone, Debug)]
pub struct ResonanceUse {
    pub resonance: usize,
    /// The orbital momentum in its running width.
    pub l: usize,
    /// Each daughter's particles, and its position if it is a resonance.
    pub daughters: Vec<(Subset, Option<usize>)>,
}

/// What a model's advice and its lineshapes' curves are made from. The decay's final particles are the prompt ones.
pub struct ResonancesInUse<'a> {
    pub decay: &'a Decay,
    pub resonances: &'a [Resonance],
    pub sub_threshold: SubThreshold,
    pub uses: Vec<ResonanceUse>,
}

impl ResonanceUse {
    pub(crate) fn subset(&self) -> Subset {
        self.daughters.iter().map(|(subset, _)| *subset).collect()
    }
}

impl ResonancesInUse<'_> {
    pub(crate) fn uses_of(&self, resonance: usize) -> impl Iterator<Item = &ResonanceUse> {
        self.uses.iter().filter(move |used| used.resonance == resonance)
    }
}

impl Resonance {
    pub fn name(&self) -> &str {
        &self.species.name
    }

    /// Lists the parts of its lineshape that have floating coefficients, and `None` for the sum of the rest unless
    /// that is zero.
    pub fn selectable_parts(&self, point: &Point) -> Vec<Option<usize>> {
        let coefficients = self.lineshape.coefficients(point);
        let floating = (0..coefficients.len()).filter(|part| coefficients[*part].varies());
        let mut parts = Vec::from_iter(floating.map(Some));
        let is_fixed_part =
            |coefficient: &ComplexJet| !coefficient.varies() && coefficient.number().norm() > 0.0;
        if parts.is_empty() || coefficients.iter().any(is_fixed_part) {
            parts.insert(0, None);
        }
        parts
    }
}

/// Lists every way to take one item from each list.
pub fn combinations<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.into_iter().fold(vec![Vec::new()], |starts, list| {
        starts
            .iter()
            .flat_map(|start| list.iter().map(|item| [start.as_slice(), std::slice::from_ref(item)].concat()))
            .collect()
    })
}

/// Lists the sampling channels of a decay, given those of its two daughters. Each peak of a `resonance` has its own.
pub fn channels_through(
    resonance: Option<&Resonance>,
    mut daughters: [Vec<SamplingChannel>; 2],
    point: &Point,
) -> Vec<SamplingChannel> {
    let peaks = resonance.into_iter().flat_map(|resonance| resonance.lineshape.peaks(point));
    let usable = |peak: &Peak| peak.mass > 0.0 && peak.width > 0.0 && (peak.mass * peak.width).is_finite();
    let mut peaks: Vec<Option<Peak>> = peaks.filter(usable).map(Some).collect();
    if peaks.is_empty() {
        peaks.push(None);
    }
    // The order of the daughters means nothing to a channel, so one order lets equal channels merge.
    daughters.sort_by_key(|channels| (std::cmp::Reverse(channels[0].subset().size()), channels[0].subset()));
    let channels = |pair: Vec<SamplingChannel>| {
        peaks.iter().map(move |peak| SamplingChannel::Split {
            peak: *peak,
            daughters: Box::new([pair[0].clone(), pair[1].clone()]),
        })
    };
    combinations(daughters).into_iter().flat_map(channels).collect()
}
