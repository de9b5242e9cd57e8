//! Blatt-Weisskopf barrier factors, with z = q²R².

use argand_core::Jet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The coefficients of D_L(z), the constant first.
const POLYNOMIALS: [&[f64]; 5] =
    [&[1.0], &[1.0, 1.0], &[9.0, 3.0, 1.0], &[225.0, 45.0, 6.0, 1.0], &[11025.0, 1575.0, 135.0, 10.0, 1.0]];

/// D_L(q²R²), for L up to 4.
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
    /// Rᴸ √(N/D(z)).
    ZouBugg,
    /// √(N zᴸ/D(z)), which repeats the qᴸ of the spin factor.
    Threshold,
    /// 1/√D(z).
    Plain,
    /// 1.
    None,
}

impl BarrierForm {
    /// The factor without [`Self::pole_normalisation`], which alone depends on the nominal mass.
    pub fn shape(self, l: usize, q2: &Jet, radius: &Jet) -> Jet {
        let at_one: f64 = POLYNOMIALS[l].iter().sum();
        let numerator = match self {
            Self::None => return 1.0.into(),
            Self::Pole | Self::Plain => 1.0.into(),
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
