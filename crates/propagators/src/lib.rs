//! Lineshapes and barrier factors. Programs should depend on `argand`, not on this crate.
//!
//! Units are GeV, and radii GeV⁻¹. Every denominator has the form m₀² − s − i·(positive), so the phase rises
//! through a resonance. A lineshape holds no barrier and no spin factor. `docs/lineshapes.md` gives the sources.

mod a0_dispersive;
mod barrier;
mod breit_wigner;
mod bugg_sigma;
mod chebyshev;
mod complex_pole;
mod constant_width;
mod cubic;
mod custom;
mod flat;
mod flatte;
mod focus_k_matrix;
mod gounaris_sakurai;
mod k_matrix;
mod lass;
mod lineshape;
mod pipi_k_matrix;
mod rho_omega;
mod spline;
mod tabulated_width;
mod three_body_width;
mod vertex;

#[cfg(test)]
mod tests;

pub use a0_dispersive::A0Dispersive;
pub use barrier::BarrierForm;
pub use breit_wigner::BreitWigner;
pub use bugg_sigma::BuggSigma;
pub use complex_pole::ComplexPole;
pub use constant_width::ConstantWidth;
pub use cubic::Ends;
pub use custom::{Custom, CustomLineshape, Masses};
pub use flat::Flat;
pub use flatte::{BelowPseudothreshold, CoupledChannel, Flatte};
pub use focus_k_matrix::{FocusKMatrix, Production};
pub use gounaris_sakurai::{GounarisSakurai, WidthMass};
pub use lass::Lass;
pub use lineshape::{Limit, Lineshape, LineshapeError, Site};
pub use pipi_k_matrix::{FourPions, PipiKMatrix};
pub use rho_omega::{Mixing, RhoOmega};
pub use spline::{Interpolation, Spline};
pub use tabulated_width::TabulatedWidth;
pub use three_body_width::{ThreeBodyDecay, ThreeBodyWidth, VectorChain};
pub use vertex::{SubThreshold, Vertex};
