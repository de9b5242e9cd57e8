//! The unbinned likelihood, normalised on simulated events. Programs should depend on `argand`, not on this crate.
//!
//! NLL = −α Σₖ wₖ ln(I(pₖ)/N), with N = Σⱼ vⱼ I(pⱼ)/Σⱼ vⱼ over the reconstructed MC, which carries the
//! efficiency, and α = Σw/Σw². Nothing here knows which amplitude source it fits.

mod cache;
mod error;
mod event_likelihood;
mod gram;
mod kernel;
mod normalisation;
mod pass;

#[cfg(test)]
mod tests;

pub use cache::{CachedBlock, Totals};
pub use error::{LikelihoodError, SampleRole};
pub use event_likelihood::EventLikelihood;
pub use gram::{Entries, Gram};
pub use normalisation::{MC_CACHE_BYTES, Normalisation};
