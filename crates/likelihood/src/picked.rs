//! Some of a source's components, fitted on the amplitudes that were cached for all of them.

use argand_core::{
    AmplitudeSource, Basis, ComplexJet, Decay, EventBlock, Point, PreparedBlock, SamplingChannel, Variable,
};

/// A source in which no amplitude floats, without some of its components.
#[derive(Debug)]
pub struct PickedComponents<'a> {
    source: &'a dyn AmplitudeSource,
    /// The positions of the amplitudes that are kept, in rising order.
    pub(crate) amplitudes: Vec<usize>,
    basis: Basis,
}

impl<'a> PickedComponents<'a> {
    /// Keeps the `components` at these positions.
    pub fn new(source: &'a dyn AmplitudeSource, components: &[usize]) -> Self {
        let whole = source.basis();
        let mut amplitudes: Vec<usize> =
            components.iter().flat_map(|component| whole.components[*component].amplitudes.clone()).collect();
        amplitudes.sort_unstable();
        let position = |edge: usize| amplitudes.partition_point(|amplitude| *amplitude < edge);
        let basis = Basis {
            states: whole.states,
            terms: whole.terms.iter().map(|term| position(term.start)..position(term.end)).collect(),
            floats: vec![false; amplitudes.len()],
            shape_variables: Vec::new(),
            components: Vec::new(),
            groups: Vec::new(),
        };
        Self { source, amplitudes, basis }
    }
}

/// Takes the same `picks` from the values of each of so many `states`.
pub(crate) fn picked_states(all: &[ComplexJet], states: usize, picks: &[usize]) -> Vec<ComplexJet> {
    all.chunks(all.len() / states).flat_map(|state| picks.iter().map(|pick| state[*pick].clone())).collect()
}

impl AmplitudeSource for PickedComponents<'_> {
    fn decay(&self) -> &Decay {
        self.source.decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        picked_states(&self.source.couplings(point), 1, &self.amplitudes)
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        self.source.prepare(events)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        picked_states(&self.source.amplitudes(prepared, point), self.basis.states, &self.amplitudes)
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.source.channels(point)
    }

    fn variables(&self) -> Vec<Variable> {
        self.source.variables()
    }
}
