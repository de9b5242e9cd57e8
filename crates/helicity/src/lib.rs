//! Helicity amplitudes and covariant tensors, for any spins and three to six final particles. Programs should depend
//! on `argand`, not on this crate.
//!
//! A term is a chain with one wave at each vertex. It is the sum, over the chain's images under the exchange of
//! identical particles and under C, of an angular tensor times barriers and lineshapes. All that no fitted variable
//! enters is recorded once as a flat program. `docs/spin.md` gives the formulas.

mod algebra;
mod covariant;
mod definition;
mod expansion;
mod factors;
mod images;
mod polarisation;
mod program;
mod section;
mod separation;
mod source;
mod spin_states;
mod tensors;
#[cfg(test)]
mod tests;
mod variables;

pub use images::{Relabelling, relabellings};
pub use section::{HelicitySpec, build};
