//! The ππ S wave of Anisovich and Sarantsev (Eur. Phys. J. A 16, 229). The channels are ππ, KK̄, 4π, ηη and ηη′.

use argand_core::{ComplexJet, CouplingId, Jet, ParameterId, Peak, Point};
use argand_spec::{CouplingSpec, Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys, require_masses};
use crate::k_matrix::KMatrix;
use crate::vertex::phase_space;
use crate::{Limit, Lineshape, LineshapeError, Site, Vertex};

const POLE_MASSES: [f64; 5] = [0.65100, 1.20360, 1.55817, 1.21000, 1.82206];
const POLE_COUPLINGS: [[f64; 5]; 5] = [
    [0.22889, -0.55377, 0.0, -0.39899, -0.34639],
    [0.94128, 0.55095, 0.0, 0.39065, 0.31503],
    [0.36856, 0.23888, 0.55639, 0.18340, 0.18681],
    [0.33650, 0.40907, 0.85679, 0.19906, -0.00984],
    [0.18171, -0.17558, -0.79658, -0.00355, 0.22358],
];
/// The first row and column of the smooth term; the rest is zero.
const SCATTERING: [f64; 5] = [0.23399, 0.15044, -0.20545, 0.32825, 0.35412];
const S0_SCATTERING: f64 = -3.92637;
const S0_ADLER: f64 = -0.15;
const PION: f64 = 0.13957;
const KAON: f64 = 0.493677;

/// Which polynomial stands for the four-pion phase space below 1 GeV².
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FourPions {
    /// EvtGen's.
    #[default]
    Babar,
    /// That of Laura++ and AmpGen.
    Laura,
}

impl FourPions {
    fn phase_space(self, s: &Jet) -> Jet {
        let low = match self {
            Self::Babar => {
                let fit =
                    s.polynomial(&[0.00370909, -0.111203, 1.2274, -6.39017, 16.8358, -21.8845, 11.3153]);
                fit / s.square() * (1.0 - 16.0 * PION * PION).sqrt()
            }
            Self::Laura => s
                .polynomial(&[0.00051, -0.01933, 0.13851, -0.20840, -0.29744, 0.13655, 1.07885])
                .at_least(0.0),
        };
        let is_low = (-s).step(-1.0);
        low * &is_low + (1.0 - 16.0 * PION * PION / s).sqrt() * (1.0 - is_low)
    }
}

/// One channel of F = (1 − iKρ)⁻¹P, with Pⱼ = Σ_α β_α gⱼ^α/(m_α² − s) + fⱼ (1 − s₀)/(s − s₀).
/// Its ten parts belong to the five β and the five f.
#[derive(Clone, Copy, Debug)]
pub struct PipiKMatrix {
    pub beta: [CouplingId; 5],
    pub f_prod: [CouplingId; 5],
    pub s0_prod: ParameterId,
    pub four_pions: FourPions,
    pub eta_mass: f64,
    pub eta_prime_mass: f64,
    /// The final state, counting from 0.
    pub channel: usize,
}

impl PipiKMatrix {
    /// These are the constants of the scattering, so that those of another program can be compared with them.
    pub const POLE_MASSES: [f64; 5] = POLE_MASSES;
    pub const POLE_COUPLINGS: [[f64; 5]; 5] = POLE_COUPLINGS;
    pub const SCATTERING: [f64; 5] = SCATTERING;
    pub const S0_SCATTERING: f64 = S0_SCATTERING;
    pub const S0_ADLER: f64 = S0_ADLER;

    pub(crate) fn matrix(&self, s: &Jet) -> KMatrix {
        let slow = (1.0 - S0_SCATTERING) / (s - S0_SCATTERING);
        let smooth =
            |i: usize, j: usize| if i.min(j) == 0 { &slow * SCATTERING[i.max(j)] } else { Jet::default() };
        // In this parametrisation ηη′ has no mass-difference term.
        let pair = |mass: f64| phase_space(s, [mass; 2]);
        KMatrix {
            gaps: POLE_MASSES.map(|mass| mass * mass - s).into(),
            couplings: POLE_COUPLINGS.map(|pole| pole.map(Jet::from).into()).into(),
            smooth: (0..5).map(|i| (0..5).map(|j| smooth(i, j)).collect()).collect(),
            adler: (s - PION * PION / 2.0) / (s - S0_ADLER) * (1.0 - S0_ADLER),
            phase_space: vec![
                pair(PION),
                pair(KAON),
                self.four_pions.phase_space(s).into(),
                pair(self.eta_mass),
                pair((self.eta_mass + self.eta_prime_mass) / 2.0),
            ],
        }
    }
}

impl Lineshape for PipiKMatrix {
    fn parameters(&self) -> Vec<ParameterId> {
        vec![self.s0_prod]
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        self.matrix(&vertex.s)
            .responses(self.channel)
            .into_iter()
            .flat_map(|value| [value.re, value.im])
            .collect()
    }

    fn event_term_key(&self) -> Option<String> {
        Some(format!("ππ K-matrix {:?}", (self.four_pions, self.eta_mass, self.eta_prime_mass, self.channel)))
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let responses: Vec<_> =
            terms.as_chunks().0.iter().map(|[re, im]| ComplexJet::new(re.clone(), im.clone())).collect();
        let (to_sources, to_poles) = responses.split_at(5);
        let slow = (1.0 - &point[self.s0_prod]) / (&vertex.s - &point[self.s0_prod]);
        to_poles.iter().cloned().chain(to_sources.iter().map(|response| response * &slow)).collect()
    }

    fn coefficients(&self, point: &Point) -> Vec<ComplexJet> {
        self.beta.iter().chain(&self.f_prod).map(|id| point[*id].clone()).collect()
    }

    fn peaks(&self, _: &Point) -> Vec<Peak> {
        // The f₀(980) and the f₀(1500), the narrow features of the wave.
        vec![Peak { mass: 0.98, width: 0.06 }, Peak { mass: 1.48, width: 0.12 }]
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        site.require_two_body_wave(0)?;
        Ok(vec![Limit { parameter: self.s0_prod, range: [f64::NEG_INFINITY, site.range[0].powi(2) - 1e-3] }])
    }
}

/// The keys of `pipi_k_matrix` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipiSpec {
    beta: [CouplingSpec; 5],
    f_prod: [CouplingSpec; 5],
    #[serde(default = "s0_prod")]
    s0_prod: ParameterSpec,
    #[serde(default)]
    rho_4pi: FourPions,
    #[serde(default = "eta_mass")]
    eta_mass: f64,
    #[serde(default = "eta_prime_mass")]
    eta_prime_mass: f64,
    #[serde(default = "first_channel")]
    channel: usize,
}

fn s0_prod() -> ParameterSpec {
    (-0.07).into()
}

fn eta_mass() -> f64 {
    0.54775
}

fn eta_prime_mass() -> f64 {
    0.95778
}

fn first_channel() -> usize {
    1
}

impl LineshapeKeys for PipiSpec {
    type Shape = PipiKMatrix;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<PipiKMatrix, Fault> {
        require_masses(&builder.slot.place, &[self.eta_mass, self.eta_prime_mass])?;
        builder.place("channel").require(
            (1..=5).contains(&self.channel),
            "the channels are 1 (ππ), 2 (KK), 3 (4π), 4 (ηη) and 5 (ηη′)",
        )?;
        let beta = builder.couplings("beta", &mut self.beta)?;
        let f_prod = builder.couplings("f_prod", &mut self.f_prod)?;
        Ok(PipiKMatrix {
            beta: std::array::from_fn(|index| beta[index]),
            f_prod: std::array::from_fn(|index| f_prod[index]),
            s0_prod: builder.real("s0_prod", &mut self.s0_prod, Domain::Any)?,
            four_pions: self.rho_4pi,
            eta_mass: self.eta_mass,
            eta_prime_mass: self.eta_prime_mass,
            channel: self.channel - 1,
        })
    }
}
