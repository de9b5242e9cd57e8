//! A meson's and its antimeson's amplitudes for one final state.

use std::ops::Range;
use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Basis, ComplexJet, Component, Decay, EventBlock, Jet, Point, PreparedBlock,
    SamplingChannel, Variable,
};

use crate::error::PairError;
use crate::layout::{joined, moved, parted, sorted};
use crate::mirrored::Mirrored;

/// A meson holds the amplitudes A(p) and Ā(p) of D⁰ and D̄⁰ for one final state. As a source it is the untagged
/// density |A|² + |Ā|², whose two terms they are.
///
/// Components and groups that have one name in both are one.
#[derive(Clone, Debug)]
pub struct MesonAmplitudes {
    sources: [Arc<dyn AmplitudeSource>; 2],
    /// The sign η, if Ā is the mirror image of A, so that their couplings differ by that alone.
    pub(crate) mirror_sign: Option<f64>,
    /// A factor on Ā.
    scale: f64,
    basis: Basis,
}

/// Returns the first thing in which two decays differ, as each has it. The parents' names may differ.
fn difference(decays: [&Decay; 2]) -> Option<[String; 2]> {
    let [first, second] = decays.map(|decay| {
        let finals = decay.finals.iter();
        let mut facts = vec![
            format!(
                "the final state {}",
                finals.clone().map(|daughter| &*daughter.particle).collect::<Vec<_>>().join(" ")
            ),
            format!("the labels {}", decay.labels().join(", ")),
            format!("a parent of {} GeV", decay.parent_mass),
        ];
        facts.extend(
            finals.map(|daughter| format!("a mass of {} GeV for `{}`", daughter.mass, daughter.label)),
        );
        facts
    });
    first.into_iter().zip(second).find(|(first, second)| first != second).map(Into::into)
}

fn merged(direct: &[Component], conjugate: &[Component], offset: usize) -> Vec<Component> {
    let mut all = direct.to_vec();
    for component in moved(conjugate, |amplitude| [amplitude + offset]) {
        match all.iter_mut().find(|known| known.label.name == component.label.name) {
            Some(known) => known.amplitudes.extend(component.amplitudes),
            None => all.push(component),
        }
    }
    all
}

impl MesonAmplitudes {
    /// Takes Ā as the mirror image of A, for a self-conjugate final state without CP violation.
    pub fn mirrored(direct: Arc<dyn AmplitudeSource>) -> Result<Self, PairError> {
        let conjugate = Mirrored::new(direct.clone())?;
        let mirror_sign = Some(conjugate.conjugation.sign);
        Ok(Self { mirror_sign, ..Self::with_conjugate(direct, Arc::new(conjugate))? })
    }

    /// Takes Ā from `conjugate`, which is the antimeson's decay to the same final state. Its size and phase
    /// relative to A count.
    pub fn with_conjugate(
        direct: Arc<dyn AmplitudeSource>,
        conjugate: Arc<dyn AmplitudeSource>,
    ) -> Result<Self, PairError> {
        if let Some([direct, conjugate]) = difference([direct.decay(), conjugate.decay()]) {
            return Err(PairError::DifferentDecays { direct, conjugate });
        }
        let first = direct.basis();
        let second = conjugate.basis();
        if let Some(terms) = [first, second]
            .map(|basis| basis.states * basis.terms.len())
            .into_iter()
            .find(|terms| *terms != 1)
        {
            return Err(PairError::Incoherent { terms });
        }
        let offset = first.size();
        let basis = Basis {
            states: 1,
            terms: vec![0..offset, offset..offset + second.size()],
            floats: [first.floats.as_slice(), &second.floats].concat(),
            shape_variables: sorted(first.shape_variables.iter().chain(&second.shape_variables).copied()),
            components: merged(&first.components, &second.components, offset),
            groups: merged(&first.groups, &second.groups, offset),
        };
        Ok(Self { sources: [direct, conjugate], mirror_sign: None, scale: 1.0, basis })
    }

    /// Returns the meson with Ā multiplied by `scale`.
    pub(crate) fn rescaled(&self, scale: f64) -> Self {
        Self { scale: self.scale * scale, mirror_sign: None, ..self.clone() }
    }

    /// Returns the positions of the amplitudes of A, and of those of Ā.
    pub(crate) fn ranges(&self) -> [Range<usize>; 2] {
        [0, 1].map(|term| self.basis.terms[term].clone())
    }

    /// Sums the amplitudes with their couplings to A and Ā.
    pub(crate) fn sums(&self, couplings: &[ComplexJet], amplitudes: &[ComplexJet]) -> [ComplexJet; 2] {
        self.ranges().map(|range| ComplexJet::dot(&couplings[range.clone()], &amplitudes[range]))
    }

    /// Returns A and Ā of a block, given the couplings at `point`.
    pub(crate) fn sums_of(
        &self,
        events: &EventBlock,
        couplings: &[ComplexJet],
        point: &Point,
    ) -> [ComplexJet; 2] {
        self.sums(couplings, &self.amplitudes(&self.prepare(events), point))
    }
}

impl AmplitudeSource for MesonAmplitudes {
    fn decay(&self) -> &Decay {
        self.sources[0].decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let mut couplings = self.sources[0].couplings(point);
        let scale = Jet::from(self.scale);
        couplings.extend(self.sources[1].couplings(point).iter().map(|coupling| coupling * &scale));
        couplings
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        joined(self.sources.each_ref().map(|source| source.prepare(events)))
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let both = self.sources.iter().zip(parted(prepared));
        both.flat_map(|(source, prepared)| source.amplitudes(&prepared, point)).collect()
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        let [mut channels, mut further] = self.sources.each_ref().map(|source| source.channels(point));
        further.retain(|channel| !channels.contains(channel));
        channels.append(&mut further);
        channels
    }

    fn variables(&self) -> Vec<Variable> {
        self.sources[0].variables()
    }
}
