//! The complex factor of a term that carries its strong dynamics.

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_propagators::{
    BarrierForm, BreitWigner, ConstantWidth, GounarisSakurai, Lineshape, SubThreshold, Vertex,
};

use crate::invariants::{DecayMasses, Invariants};
use crate::kpi_s_wave::KpiSWave;
use crate::sigma::Sigma;

/// A lineshape without the factors that are the same for all events.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StrongFactor {
    /// A P wave without a barrier.
    KStar(BreitWigner),
    /// 1/((P₁ + L)² − mass²).
    DStar(ParameterId),
    /// A Breit-Wigner, times pᴸ and the barrier.
    BreitWigner {
        pole: BreitWigner,
        l: usize,
        radius: ParameterId,
    },
    /// The ρ's lineshape, times p and the barrier, and times the ω's propagator if there is one.
    Rho {
        rho: GounarisSakurai,
        omega: Option<ConstantWidth>,
        radius: ParameterId,
    },
    KpiLevel(KpiSWave),
    KpiSlope(KpiSWave),
    Sigma(Sigma),
}

fn vertex(m: &Jet, l: usize, radius: Jet, masses: &DecayMasses) -> Vertex {
    Vertex {
        s: m.square(),
        reference_masses: Default::default(),
        masses: masses.hadrons.map(Jet::from),
        l,
        radius,
        sub_threshold: SubThreshold::Absolute,
        highest: masses.parent - masses.lepton,
    }
}

impl StrongFactor {
    pub(crate) fn parameters(&self) -> Vec<ParameterId> {
        match *self {
            Self::KStar(pole) => pole.parameters(),
            Self::DStar(mass) => vec![mass],
            Self::BreitWigner { pole, l: 0, .. } => pole.parameters(),
            Self::BreitWigner { pole, radius, .. } => vec![pole.mass, pole.width, radius],
            Self::Rho { rho, omega, radius } => [rho.mass, rho.width, radius]
                .into_iter()
                .chain(omega.iter().flat_map(Lineshape::parameters))
                .collect(),
            Self::KpiLevel(wave) | Self::KpiSlope(wave) => {
                vec![wave.mass, wave.width, wave.scattering_length, wave.effective_range]
            }
            Self::Sigma(sigma) => sigma.parameters(),
        }
    }

    /// The one function of the event that the shape depends on.
    pub(crate) fn argument<'a>(&self, invariants: &'a Invariants) -> &'a Jet {
        if matches!(self, Self::DStar(_)) { &invariants.crossed } else { &invariants.m }
    }

    /// The only parameter that [`Self::event_terms`] depend on.
    pub(crate) fn radius(&self) -> Option<ParameterId> {
        match *self {
            Self::BreitWigner { radius, l: 1.., .. } | Self::Rho { radius, .. } => Some(radius),
            _ => None,
        }
    }

    /// The resonance and the vertex that sets its running width.
    fn resonance(&self, m: &Jet, masses: &DecayMasses, point: &Point) -> Option<(&dyn Lineshape, Vertex)> {
        match self {
            Self::KStar(pole) => Some((pole, vertex(m, 1, 0.0.into(), masses))),
            Self::BreitWigner { pole, l, radius } => {
                Some((pole, vertex(m, *l, point[*radius].clone(), masses)))
            }
            Self::Rho { rho, .. } => Some((rho, vertex(m, 1, 0.0.into(), masses))),
            _ => None,
        }
    }

    /// What stays the same while a mass or a width floats: pᴸ times the barrier, then the resonance's own terms.
    pub(crate) fn event_terms(&self, argument: &Jet, masses: &DecayMasses, point: &Point) -> Vec<Jet> {
        let Some((lineshape, vertex)) = self.resonance(argument, masses, point) else { return Vec::new() };
        let barrier = self.radius().map_or(1.0.into(), |radius| {
            let p2 = vertex.q2();
            BarrierForm::Pole.shape(vertex.l, &p2, &point[radius]) * p2.sqrt().powi(vertex.l as u32)
        });
        [vec![barrier], lineshape.event_terms(&vertex, point)].concat()
    }

    pub(crate) fn value_from(
        &self,
        argument: &Jet,
        terms: &[Jet],
        masses: &DecayMasses,
        point: &Point,
    ) -> ComplexJet {
        let resonant = || {
            let Some((lineshape, vertex)) = self.resonance(argument, masses, point) else {
                return ComplexJet::one();
            };
            let value =
                ComplexJet::dot(&lineshape.parts(&vertex, &terms[1..], point), [&terms[0].clone().into()]);
            match self {
                Self::Rho { omega: Some(omega), .. } => &value * &omega.value(&vertex, point),
                _ => value,
            }
        };
        match self {
            Self::KStar(_) | Self::BreitWigner { .. } | Self::Rho { .. } => resonant(),
            Self::DStar(mass) => (argument - point[*mass].square()).recip().into(),
            Self::KpiLevel(wave) => wave.level(argument, masses, point),
            Self::KpiSlope(wave) => {
                &wave.level(argument, masses, point) * &wave.rise(argument, masses, point)
            }
            Self::Sigma(sigma) => sigma.value(argument, point),
        }
    }

    pub(crate) fn value(&self, argument: &Jet, masses: &DecayMasses, point: &Point) -> ComplexJet {
        self.value_from(argument, &self.event_terms(argument, masses, point), masses, point)
    }

    /// The peaks in the hadron pair's mass.
    pub(crate) fn peaks(&self, point: &Point) -> Vec<Peak> {
        match self {
            Self::KStar(pole) | Self::BreitWigner { pole, .. } => pole.peaks(point),
            Self::Rho { rho, omega, .. } => rho
                .peaks(point)
                .into_iter()
                .chain(omega.iter().flat_map(|omega| omega.peaks(point)))
                .collect(),
            Self::KpiLevel(wave) | Self::KpiSlope(wave) => {
                vec![Peak { mass: point[wave.mass].number(), width: point[wave.width].number() }]
            }
            Self::DStar(_) | Self::Sigma(_) => Vec::new(),
        }
    }

    /// The masses at which the shape is not smooth.
    pub(crate) fn kinks(&self, point: &Point) -> Vec<f64> {
        match self {
            Self::KpiLevel(wave) | Self::KpiSlope(wave) => vec![point[wave.mass].number()],
            Self::Sigma(_) => Sigma::THRESHOLDS.to_vec(),
            _ => Vec::new(),
        }
    }
}
