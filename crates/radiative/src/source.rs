//! The Dalitz decay as a model of events.

use std::f64::consts::PI;

use argand_core::kinematics::{dot, open_breakup_squared};
use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Jet, Label, Observable,
    ParameterId, Peak, Point, PreparedBlock, SamplingChannel, Subset, Variable,
};

use crate::transition::{ALPHA, Transition};

/// The ratio of the masses of neighbouring sampling channels.
const RUNG: f64 = 2.5;

/// V → P ℓ⁺ℓ⁻. The intensity is |𝓜|², summed over the leptons' spins and averaged over the vector's.
///
/// That sum leaves V(q²)² times a positive function of the momenta, so each power of q² is a basis
/// amplitude and its coefficient a coupling: no amplitude ever floats.
#[derive(Clone, Debug)]
pub struct Radiative {
    decay: Decay,
    leptons: [usize; 2],
    meson: usize,
    /// Each power of z with its coefficient.
    terms: Vec<(usize, ParameterId)>,
    basis: Basis,
}

impl Radiative {
    pub(crate) fn new(decay: Decay, leptons: [usize; 2], terms: Vec<(usize, ParameterId)>) -> Self {
        let label = Label { name: "form factor".into(), latex: None, caption: None };
        let basis = Basis {
            states: 1,
            terms: std::iter::once(0..terms.len()).collect(),
            floats: vec![false; terms.len()],
            shape_variables: Vec::new(),
            components: vec![Component { label, amplitudes: (0..terms.len()).collect() }],
            groups: Vec::new(),
        };
        Self { decay, leptons, meson: 3 - leptons[0] - leptons[1], terms, basis }
    }

    fn transition(&self) -> Transition {
        Transition { vector: self.decay.parent_mass, pseudoscalar: self.decay.finals[self.meson].mass }
    }

    fn lepton_mass(&self) -> f64 {
        self.decay.finals[self.leptons[0]].mass
    }

    fn coefficients(&self, point: &Point) -> [Jet; 3] {
        let mut coefficients: [Jet; 3] = Default::default();
        self.terms.iter().for_each(|(power, id)| coefficients[*power] = point[*id].clone());
        coefficients
    }

    /// Computes the width of the Dalitz decay, in GeV.
    pub fn width(&self, point: &Point) -> Jet {
        self.transition().dalitz_width(self.lepton_mass(), &self.coefficients(point))
    }

    /// The width divided by that of V → P γ.
    pub fn ratio_to_photon(&self, point: &Point) -> Jet {
        self.transition().dalitz_ratio(self.lepton_mass(), &self.coefficients(point))
    }

    /// The width in GeV is this times the mean intensity over flat phase space.
    pub fn width_per_mean_intensity(&self) -> f64 {
        let transition = self.transition();
        let lepton = self.lepton_mass();
        let velocity = |q2: f64| (1.0 - 4.0 * lepton * lepton / q2).max(0.0).sqrt();
        let volume = transition
            .nodes(lepton)
            .map(|(q2, dq2)| 2.0 * transition.photon_momentum(q2) * velocity(q2) * dq2);
        volume.sum::<f64>() / (256.0 * PI.powi(3) * transition.vector.powi(2))
    }
}

impl AmplitudeSource for Radiative {
    fn decay(&self) -> &Decay {
        &self.decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        self.terms.iter().map(|(_, id)| point[*id].clone().into()).collect()
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let Transition { vector, pseudoscalar } = self.transition();
        let threshold = 4.0 * self.lepton_mass().powi(2);
        let meson = &events.momenta[self.meson];
        let [first, second] = self.leptons.map(|lepton| &events.momenta[lepton]);
        let q2 = dot(first, second).map(|product| (threshold / 2.0 + 2.0 * product).max(threshold));
        let constant = 128.0 / 3.0 * (PI * ALPHA * vector / (vector + pseudoscalar)).powi(2);
        // k²(1 + cos²θ + (4m²/q²) sin²θ) in invariants, since p·(ℓ₁ − ℓ₂) = M k β cos θ.
        let size = Column::combine(
            [&q2, &dot(meson, first), &dot(meson, second)],
            |[q2, with_first, with_second]| {
                let k2 = open_breakup_squared(vector * vector, pseudoscalar, q2.sqrt());
                (constant * (k2 * (1.0 + threshold / q2) + ((with_first - with_second) / vector).powi(2))
                    / q2)
                    .sqrt()
            },
        );
        let size = Jet::from(size);
        let z = Jet::from(q2) / (vector * vector);
        PreparedBlock(vec![self.terms.iter().map(|(power, _)| z.powi(*power as u32) * &size).collect()])
    }

    fn amplitudes(&self, prepared: &PreparedBlock, _: &Point) -> Vec<ComplexJet> {
        prepared.0.iter().flatten().map(|amplitude| amplitude.clone().into()).collect()
    }

    /// Peaks as wide as they are heavy, evenly spaced in ln q², add up to the photon's 1/q².
    fn channels(&self, _: &Point) -> Vec<SamplingChannel> {
        let [lowest, highest] = self.decay.mass_range(Subset::of(self.leptons));
        let split = |peak, daughters| SamplingChannel::Split { peak, daughters: Box::new(daughters) };
        let channel = |mass: f64| {
            let pair = split(Some(Peak { mass, width: mass }), self.leptons.map(SamplingChannel::Particle));
            split(None, [pair, SamplingChannel::Particle(self.meson)])
        };
        (0..32).map(|rung| lowest * RUNG.powi(rung)).take_while(|mass| *mass < highest).map(channel).collect()
    }

    fn variables(&self) -> Vec<Variable> {
        let [a, b] = self.leptons;
        let observables = [
            Observable::Mass(Subset::of([a, b])),
            Observable::helicity_of([a, b], &self.decay),
            Observable::Mass(Subset::of([self.meson, a])),
        ];
        observables.map(|observable| Variable::new(observable, &self.decay)).to_vec()
    }
}
