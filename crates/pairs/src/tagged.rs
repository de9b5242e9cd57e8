//! One meson's density, given what the other decayed to.

use argand_core::{
    AmplitudeSource, Basis, ComplexJet, Decay, EventBlock, Jet, ParameterId, Point, PreparedBlock,
    SamplingChannel, Variable,
};

use crate::error::PairError;
use crate::layout::moved;
use crate::meson::MesonAmplitudes;

/// This is added to 1 − R² where R floats. The root's derivatives diverge at R = 1 and cancel in the intensity;
/// with this floor the intensity and its second derivatives are both good to about 10⁻⁸ there.
const INCOHERENCE_FLOOR: f64 = 1e-8;

/// A tag is the other meson's final state g, integrated over its phase space.
#[derive(Clone, Copy, Debug)]
pub enum PairTag {
    /// A flavour tag has r² = ∫|A_g|²/∫|Ā_g|² and R e^(−iδ) = ∫A_g Ā_g*/√(∫|A_g|² ∫|Ā_g|²), with the phase δ in
    /// radians.
    Flavour { r: ParameterId, coherence: ParameterId, phase: ParameterId },
    /// A CP tag with the CP-even fraction F has r = 1 and R e^(−iδ) = 2F − 1.
    Cp { even_fraction: ParameterId },
}

impl PairTag {
    fn check(&self, point: &Point) -> Result<(), PairError> {
        let require = |key, id: ParameterId, highest: f64, range| {
            let value = point[id].number();
            let is_inside = (0.0..=highest).contains(&value);
            if is_inside { Ok(()) } else { Err(PairError::TagOutOfRange { key, value, range }) }
        };
        match *self {
            Self::Flavour { r, coherence, .. } => {
                require("r", r, f64::MAX, "of 0 or more")?;
                require("coherence", coherence, 1.0, "from 0 to 1")
            }
            Self::Cp { even_fraction } => require("cp_even_fraction", even_fraction, 1.0, "from 0 to 1"),
        }
    }

    /// Returns r, R and δ. A CP tag's R has a sign.
    fn values(&self, point: &Point) -> [Jet; 3] {
        match *self {
            Self::Flavour { r, coherence, phase } => [r, coherence, phase].map(|id| point[id].clone()),
            Self::Cp { even_fraction } => [1.0.into(), 2.0 * &point[even_fraction] - 1.0, 0.0.into()],
        }
    }
}

/// The density of a tagged meson, I = |A − r R e^(−iδ) Ā|² + r²(1 − R²)|Ā|². The second term is left out where
/// fixed values make it zero.
///
/// A free R or F needs the bounds 0 and 1, and may sit on them.
#[derive(Debug)]
pub struct Tagged {
    meson: MesonAmplitudes,
    tag: PairTag,
    floor: f64,
    basis: Basis,
}

impl Tagged {
    /// Tags a meson. `point` holds the fixed values, and its derivatives show which parameters float.
    pub fn new(meson: MesonAmplitudes, tag: PairTag, point: &Point) -> Result<Self, PairError> {
        tag.check(point)?;
        let [r, coherence, _] = tag.values(point);
        let is_fixed_at = |jet: &Jet, size: f64| !jet.varies() && jet.number().abs() == size;
        let inner = meson.basis();
        let [_, conjugate] = meson.ranges();
        let repeated = if is_fixed_at(&r, 0.0) || is_fixed_at(&coherence, 1.0) { 0..0 } else { conjugate };
        let places = |n: usize| std::iter::once(n).chain(repeated.contains(&n).then_some(n + repeated.len()));
        let terms = [0..inner.size(), inner.size()..inner.size() + repeated.len()];
        let basis = Basis {
            states: 1,
            terms: terms.into_iter().filter(|term| !term.is_empty()).collect(),
            floats: [inner.floats.as_slice(), &inner.floats[repeated.clone()]].concat(),
            shape_variables: inner.shape_variables.clone(),
            components: moved(&inner.components, places),
            groups: moved(&inner.groups, places),
        };
        Ok(Self { meson, tag, floor: if coherence.varies() { INCOHERENCE_FLOOR } else { 0.0 }, basis })
    }

    fn is_coherent(&self) -> bool {
        self.basis.terms.len() == 1
    }
}

impl AmplitudeSource for Tagged {
    fn decay(&self) -> &Decay {
        self.meson.decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let [r, coherence, phase] = self.tag.values(point);
        let mut couplings = self.meson.couplings(point);
        let conjugate = couplings.split_off(self.meson.ranges()[1].start);
        let coherent = &ComplexJet::turn(&-phase) * &-(&r * &coherence);
        couplings.extend(conjugate.iter().map(|coupling| coupling * &coherent));
        if !self.is_coherent() {
            let incoherent = r * (1.0 - coherence.square() + self.floor).sqrt();
            couplings.extend(conjugate.iter().map(|coupling| coupling * &incoherent));
        }
        couplings
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        self.meson.prepare(events)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let mut amplitudes = self.meson.amplitudes(prepared, point);
        if !self.is_coherent() {
            amplitudes.extend_from_within(self.meson.ranges()[1].clone());
        }
        amplitudes
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.meson.channels(point)
    }

    fn variables(&self) -> Vec<Variable> {
        self.meson.variables()
    }
}
