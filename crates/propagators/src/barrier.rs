//! Blatt-Weisskopf barrier factors, with z = q²R².

use argand_core::Jet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The coefficients of D_L(z), the constant first.
const POLYNOMIALS: [&[f64]; HIGHEST_L + 1] = [
    &[1.0],
    &[1.0, 1.0],
    &[9.0, 3.0, 1.0],
    &[225.0, 45.0, 6.0, 1.0],
    &[11025.0, 1575.0, 135.0, 10.0, 1.0],
    &[893025.0, 99225.0, 6300.0, 315.0, 15.0, 1.0],
    &[108056025.0, 9823275.0, 496125.0, 18900.0, 630.0, 21.0, 1.0],
    &[18261468225.0, 1404728325.0, 58939650.0, 1819125.0, 47250.0, 1134.0, 28.0, 1.0],
];

/// The highest orbital momentum that has a barrier.
pub const HIGHEST_L: usize = 7;

/// Writes D_L as a formula in the text `z`.
pub fn barrier_polynomial_text(l: usize, z: &str) -> String {
    let term = |(power, coefficient): (usize, &f64)| match (power, *coefficient) {
        (0, _) => coefficient.to_string(),
        (1, 1.0) => z.to_owned(),
        (1, _) => format!("{coefficient}*{z}"),
        (_, 1.0) => format!("{z}^{power}"),
        _ => format!("{coefficient}*{z}^{power}"),
    };
    format!("({})", Vec::from_iter(POLYNOMIALS[l].iter().enumerate().map(term)).join(" + "))
}

/// Returns D_L(z).
pub fn barrier_polynomial(l: usize, z: f64) -> f64 {
    Jet::from(z).polynomial(POLYNOMIALS[l]).number()
}

/// D_L(q²R²).
pub(crate) fn denominator(l: usize, q2: &Jet, radius: &Jet) -> Jet {
    if l == 0 { 1.0.into() } else { (q2 * radius.square()).polynomial(POLYNOMIALS[l]) }
}

/// How a barrier factor is normalised. With N = D_L(1):
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BarrierForm {
    /// √(D(z₀)/D(z)), which is 1 at the nominal mass.
    #[default]
    Pole,
    /// `pole` over q₀ᴸ, so that it is 1 at the nominal mass together with the qᴸ of the spin factor.
    PoleNormalised,
    /// Rᴸ √(N/D(z)).
    ZouBugg,
    /// √(N zᴸ/D(z)), which repeats the qᴸ of the spin factor.
    Threshold,
    /// 1/√D(z).
    Plain,
    /// exp(−z/2), for an S wave too.
    Gaussian,
    /// 1.
    None,
}

impl BarrierForm {
    /// Whether the factor depends on the momentum in a wave of this orbital momentum.
    pub fn acts_on(self, l: usize) -> bool {
        self == Self::Gaussian || l > 0 && self != Self::None
    }

    /// The factor without [`Self::pole_normalisation`], which alone depends on the nominal mass.
    pub fn shape(self, l: usize, q2: &Jet, radius: &Jet) -> Jet {
        let at_one: f64 = POLYNOMIALS[l].iter().sum();
        let numerator = match self {
            Self::None => return 1.0.into(),
            Self::Gaussian => return (q2 * radius.square() * -0.5).exp(),
            Self::Pole | Self::PoleNormalised | Self::Plain => 1.0.into(),
            Self::ZouBugg => radius.square().powi(l as u32) * at_one,
            Self::Threshold => (q2 * radius.square()).powi(l as u32) * at_one,
        };
        (numerator / denominator(l, q2, radius)).sqrt()
    }

    /// √D(z₀), by which the `pole` form multiplies its [`Self::shape`].
    pub fn pole_normalisation(l: usize, reference_q2: &Jet, radius: &Jet) -> Jet {
        denominator(l, reference_q2, radius).sqrt()
    }
}
