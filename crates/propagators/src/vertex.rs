//! A two-body vertex over a block of events: break-up momenta, phase space and the running width.

use argand_core::kinematics::{breakup_squared, open_breakups_squared};
use argand_core::{Column, ComplexJet, Jet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::barrier::denominator;

/// q₀² in a running width never falls below this, in GeV².
const SMALLEST_Q0_SQUARED: f64 = 1e-16;

/// What stands for q₀² when the nominal mass lies below the threshold of its decay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubThreshold {
    /// |q₀²|.
    #[default]
    Absolute,
    /// Zero, or 10⁻¹⁶ GeV² inside a running width.
    Zero,
    /// q² at a mass that a hyperbolic tangent maps into the allowed range; zero at the parent's vertex.
    Effective,
}

impl SubThreshold {
    /// q₀² for the decay of a mass into two others. `highest` is the kinematic limit of that mass, if it has one.
    pub fn reference_q2(self, mass: &Jet, daughters: [&Jet; 2], highest: Option<f64>) -> Jet {
        let [a, b] = daughters;
        let q2 = |mass: &Jet| {
            if let (&Column::Uniform(m), &Column::Uniform(ma), &Column::Uniform(mb), false) =
                (mass.value(), a.value(), b.value(), a.varies() || b.varies())
            {
                // The usual case is repeated for every block of a fit, so its derivatives are written out.
                let imbalance = ((ma * ma - mb * mb) / (m * m)).powi(2);
                let derivatives = [0.5 * m * (1.0 - imbalance), 0.5 + 1.5 * imbalance];
                return mass.compose(Column::Uniform(breakup_squared(m * m, ma, mb)), |_| {
                    derivatives.map(Column::Uniform)
                });
            }
            let s = mass.square();
            (&s - (a + b).square()) * (&s - (a - b).square()) / (s * 4.0)
        };
        match (self, highest) {
            (Self::Absolute, _) => q2(mass).abs(),
            (Self::Zero, _) | (Self::Effective, None) => q2(mass).at_least(0.0),
            (Self::Effective, Some(highest)) => {
                let lowest = a + b;
                let span = (highest - &lowest).at_least(1e-2);
                // ½(1 + tanh x) = 1/(1 + e⁻²ˣ)
                let effective = &lowest + &span / (1.0 + (1.0 - (mass - &lowest) * 2.0 / &span).exp());
                let below = (&lowest - mass).step(0.0);
                q2(&(&below * effective + (1.0 - &below) * mass))
            }
        }
    }
}

/// The daughters' masses that q₀ is taken with.
#[derive(Clone, Debug, Default)]
pub enum ReferenceMasses {
    #[default]
    OfEvent,
    Nominal([Jet; 2]),
    /// A daughter has no nominal mass, so q₀ is zero.
    Unknown,
}

/// The decay of a resonance into two daughters.
#[derive(Clone, Debug)]
pub struct Vertex {
    /// The resonance's squared mass in each event.
    pub s: Jet,
    /// The daughters' masses; that of a resonance is the event's.
    pub masses: [Jet; 2],
    pub reference_masses: ReferenceMasses,
    /// The orbital momentum.
    pub l: usize,
    pub radius: Jet,
    pub sub_threshold: SubThreshold,
    /// The highest mass that the resonance can have in this decay.
    pub highest: f64,
}

impl Vertex {
    /// q² in each event, zero at and below threshold.
    pub fn q2(&self) -> Jet {
        open_breakups_squared(self.s.value(), self.masses[0].value(), self.masses[1].value()).into()
    }

    /// q₀², the value of q² at the nominal `mass`.
    pub fn reference_q2(&self, mass: &Jet) -> Jet {
        let daughters = match &self.reference_masses {
            ReferenceMasses::OfEvent => &self.masses,
            ReferenceMasses::Nominal(masses) => masses,
            ReferenceMasses::Unknown => return 0.0.into(),
        };
        self.sub_threshold.reference_q2(mass, daughters.each_ref(), Some(self.highest))
    }

    /// q^(2L+1) / (√s D_L(z)), the part of a running width that belongs to the event.
    pub(crate) fn width_term(&self) -> Jet {
        let q2 = self.q2();
        let root = Column::combine([q2.value(), self.s.value()], |[q2, s]| (q2 / s).sqrt());
        if self.l == 0 {
            return root.into();
        }
        q2.powi(self.l as u32) * Jet::from(root) / denominator(self.l, &q2, &self.radius)
    }

    /// m₀Γ(s), with Γ(s) = Γ₀ (q/q₀)^(2L+1) (m₀/√s) D_L(z₀)/D_L(z).
    pub(crate) fn mass_times_width(&self, width_term: &Jet, mass: &Jet, width: &Jet) -> Jet {
        let q2 = self.reference_q2(mass).at_least(SMALLEST_Q0_SQUARED);
        width * mass.square() * denominator(self.l, &q2, &self.radius) / (q2.sqrt() * q2.powi(self.l as u32))
            * width_term
    }
}

/// ρ = 2q/√s for a channel of fixed masses: real above threshold, +i|ρ| down to (a − b)², and zero below that.
pub(crate) fn phase_space(s: &Jet, [a, b]: [f64; 2]) -> ComplexJet {
    let square = phase_space_squared(s, [a, b]);
    let open = if a == b { square.sqrt() } else { square.sqrt() * s.step((a - b).powi(2)) };
    ComplexJet::new(open, (-square).sqrt())
}

/// ρ² = 4q²/s, which is positive again below (a − b)².
pub(crate) fn phase_space_squared(s: &Jet, [a, b]: [f64; 2]) -> Jet {
    (s - (a + b).powi(2)) * (s - (a - b).powi(2)) / s.square()
}
