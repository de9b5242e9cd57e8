//! The lineshapes that a partial wave may have, and their normalisations.

use std::f64::consts::PI;

use argand_core::{Jet, ParameterId, Point};
use argand_propagators::{BarrierForm, BreitWigner, ConstantWidth, GounarisSakurai, Limit, WidthMass};

use crate::definition::{CLEARANCE, energy_above};
use crate::invariants::DecayMasses;
use crate::kpi_s_wave::KpiSWave;
use crate::shape::StrongFactor;
use crate::sigma::Sigma;

/// A resonance in the hadron pair.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PairResonance {
    pub(crate) mass: ParameterId,
    pub(crate) width: ParameterId,
    /// B, the share of its decays that end in M₁M₂. With it the lineshape has the factor α = √(3πB/(p₀Γ₀)),
    /// by which a narrow P wave of coupling 1 has B times the three-body rate.
    pub(crate) branching_fraction: Option<ParameterId>,
}

/// A function of the hadron pair's mass. f_L is (p/p₀)ᴸ times the barrier that is 1 at the nominal mass.
#[derive(Clone, Copy, Debug)]
pub(crate) enum WaveShape {
    /// α f_L m₀Γ₀/(m₀² − m² − i m₀Γ(m)), with the barrier also in the width.
    BreitWigner(PairResonance),
    /// α f₁ GS, where GS is the Gounaris-Sakurai form that is 1 at m = 0, without a barrier in its width.
    GounarisSakurai(PairResonance),
    /// α f₁ GS_ρ m₀Γ₀/(m₀² − m² − i m₀Γ₀): an ω that reaches π⁺π⁻ by mixing with the ρ.
    Omega {
        omega: PairResonance,
        rho_mass: ParameterId,
        rho_width: ParameterId,
    },
    KpiSWave(KpiSWave),
    Sigma(Sigma),
}

pub(crate) fn resonance_limits(
    masses: &DecayMasses,
    mass: ParameterId,
    width: ParameterId,
    branching_fraction: Option<ParameterId>,
) -> Vec<Limit> {
    let share = branching_fraction.map(|parameter| Limit { parameter, range: [0.0, 1.0] });
    [energy_above(mass, masses.threshold() + CLEARANCE), energy_above(width, 1e-6)]
        .into_iter()
        .chain(share)
        .collect()
}

fn gounaris_sakurai(mass: ParameterId, width: ParameterId) -> GounarisSakurai {
    GounarisSakurai::new(mass, width, None, WidthMass::Nominal)
}

impl WaveShape {
    pub(crate) fn resonance(&self) -> Option<PairResonance> {
        match *self {
            Self::BreitWigner(resonance) | Self::GounarisSakurai(resonance) => Some(resonance),
            Self::Omega { omega, .. } => Some(omega),
            Self::KpiSWave(_) | Self::Sigma(_) => None,
        }
    }

    /// The orbital momentum, if only one will do.
    pub(crate) fn needed_l(&self) -> Option<usize> {
        match self {
            Self::BreitWigner(_) => None,
            Self::GounarisSakurai(_) | Self::Omega { .. } => Some(1),
            Self::KpiSWave(_) | Self::Sigma(_) => Some(0),
        }
    }

    pub(crate) fn limits(&self, masses: &DecayMasses) -> Vec<Limit> {
        let of = |resonance: PairResonance| {
            resonance_limits(masses, resonance.mass, resonance.width, resonance.branching_fraction)
        };
        match *self {
            Self::BreitWigner(resonance) | Self::GounarisSakurai(resonance) => of(resonance),
            Self::Omega { omega, rho_mass, rho_width } => {
                [of(omega), resonance_limits(masses, rho_mass, rho_width, None)].concat()
            }
            Self::KpiSWave(wave) => resonance_limits(masses, wave.mass, wave.width, None),
            Self::Sigma(sigma) => sigma.limits(),
        }
    }

    /// The factor that is the same for all events. It goes into the coupling, where it floats for free.
    pub(crate) fn normalisation(&self, l: usize, radius: &Jet, masses: &DecayMasses, point: &Point) -> Jet {
        let Some(resonance) = self.resonance() else { return 1.0.into() };
        let mass = &point[resonance.mass];
        let width = &point[resonance.width];
        let breakup = masses.breakup(mass);
        let barrier = BarrierForm::pole_normalisation(l, &breakup.square(), radius) / breakup.powi(l as u32);
        let alpha = |share: ParameterId| (&point[share] * (3.0 * PI) / (&breakup * width)).sqrt();
        let numerator = match *self {
            Self::GounarisSakurai(_) => mass.square(),
            Self::Omega { rho_mass, .. } => mass * width * point[rho_mass].square(),
            _ => mass * width,
        };
        numerator * barrier * resonance.branching_fraction.map_or(1.0.into(), alpha)
    }

    /// The rest, as a sum of coefficients times shapes.
    pub(crate) fn parts(&self, l: usize, radius: ParameterId, point: &Point) -> Vec<(Jet, StrongFactor)> {
        let shape = match *self {
            Self::BreitWigner(PairResonance { mass, width, .. }) => {
                StrongFactor::BreitWigner { pole: BreitWigner::new(mass, width), l, radius }
            }
            Self::GounarisSakurai(rho) => {
                StrongFactor::Rho { rho: gounaris_sakurai(rho.mass, rho.width), omega: None, radius }
            }
            Self::Omega { omega: PairResonance { mass, width, .. }, rho_mass, rho_width } => {
                StrongFactor::Rho {
                    rho: gounaris_sakurai(rho_mass, rho_width),
                    omega: Some(ConstantWidth { mass, width }),
                    radius,
                }
            }
            Self::Sigma(sigma) => StrongFactor::Sigma(sigma),
            Self::KpiSWave(wave) => {
                return vec![
                    (1.0.into(), StrongFactor::KpiLevel(wave)),
                    (point[wave.slope].clone(), StrongFactor::KpiSlope(wave)),
                ];
            }
        };
        vec![(1.0.into(), shape)]
    }
}
