//! Isobar amplitudes of a spinless parent's decay to three to six pseudoscalars. Programs should depend
//! on `argand`, not on this crate.
//!
//! A chain is the product of a spin factor, a barrier at each vertex and a lineshape for each resonance.
//! A component sums weighted chains, and each of them over the exchanges of identical particles.
//! `docs/conventions.md` gives the formulas.

mod chain;
mod compile;
mod definition;
mod graph;
mod operation;
mod section;
mod separation;
mod source;
mod spin_factor;
mod tensor;
mod three_body;

#[cfg(test)]
mod tests;

pub use argand_chains::{Barrier, ChainText, Resonance, SpinFactor};
pub use chain::{Chain, ChainError, Split};
pub use definition::{ComponentDefinition, IsobarDefinition, WeightedChain};
pub use section::IsobarSpec;
pub use source::Isobar;
