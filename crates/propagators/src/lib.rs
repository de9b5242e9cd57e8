//! Lineshapes and barrier factors. Programs should depend on `argand`, not on this crate.
//!
//! Units are GeV, and radii GeV⁻¹. Every denominator has the form m₀² − s − i·(positive), so the phase rises
//! through a resonance. A lineshape holds no barrier and no spin factor. `docs/lineshapes.md` gives the sources.

mod barrier;
mod builder;
mod chebyshev;
mod cubic;
mod k_matrix;
mod lineshape;
mod own_width;
mod shapes;
mod vertex;
mod written_out;

#[cfg(test)]
mod tests;

pub use barrier::{BarrierForm, HIGHEST_L, barrier_polynomial, barrier_polynomial_text};
pub use cubic::Ends;
pub use lineshape::{Limit, Lineshape, LineshapeError, Site};
pub use own_width::OwnWidth;
pub use shapes::*;
pub use vertex::{ReferenceMasses, SubThreshold, Vertex};
pub use written_out::{PlainBreitWigner, WrittenOut, breakup_squared_text, number_text};

/// The barrier radius of a resonance whose model gives none, in GeV⁻¹.
pub const RESONANCE_RADIUS: f64 = 3.0;
