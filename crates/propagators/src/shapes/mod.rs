//! The list of lineshapes. Each has one file, with its formula, its keys and their checks.

mod flat;

use std::sync::Arc;

use argand_spec::{Fault, Registry, Slot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::flat::Flat;
use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::lineshape::Lineshape;

/// Each entry is `key => Variant(Keys)`. The key names the lineshape in model files, and is the name of its file here.
macro_rules! lineshapes {
    ($($key:ident => $variant:ident($keys:ty),)*) => {
        $(
            mod $key;
            pub use self::$key::*;
        )*

        /// A lineshape's kind, with its keys.
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        pub enum LineshapeSpec {
            Flat,
            $($variant(Box<$keys>),)*
        }

        impl LineshapeSpec {
            /// Registers the parameters of the lineshape of the resonance at `slot`, and builds it.
            pub fn build(&mut self, slot: &Slot, registry: &mut Registry) -> Result<Arc<dyn Lineshape>, Fault> {
                Ok(match self {
                    Self::Flat => Arc::new(Flat),
                    $(Self::$variant(keys) => {
                        let slot = slot.lineshape(stringify!($key));
                        Arc::new(keys.build(&mut LineshapeBuilder { registry, slot })?)
                    })*
                })
            }
        }
    };
}

lineshapes! {
    breit_wigner => BreitWigner(BreitWignerSpec),
    adler_breit_wigner => AdlerBreitWigner(AdlerSpec),
    constant_width => ConstantWidth(ConstantWidthSpec),
    tabulated_width => TabulatedWidth(TabulatedSpec),
    three_body_width => ThreeBodyWidth(ThreeBodySpec),
    gounaris_sakurai => GounarisSakurai(GounarisSakuraiSpec),
    rho_omega => RhoOmega(RhoOmegaSpec),
    flatte => Flatte(FlatteSpec),
    a0_dispersive => A0Dispersive(DispersiveSpec),
    bugg_sigma => BuggSigma(BuggSpec),
    complex_pole => ComplexPole(ComplexPoleSpec),
    lass => Lass(LassSpec),
    pipi_k_matrix => PipiKMatrix(PipiSpec),
    focus_k_matrix => FocusKMatrix(FocusSpec),
    k_matrix => KMatrix(KMatrixSpec),
    formula => Formula(FormulaSpec),
    spline => Spline(SplineSpec),
    custom => Custom(CustomSpec),
}
