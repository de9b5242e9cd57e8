//! The unbinned likelihood, normalised on simulated events, and its errors. Programs should depend on `argand`, not on this crate.
//!
//! NLL = −α Σₖ wₖ ln[f I(pₖ)/N + Σ f_b B(pₖ)/N_b], where each N is the mean over the reconstructed MC, which
//! carries the efficiency, and α = Σw/Σw². Nothing here knows which amplitude source it fits.

mod bin_slopes;
mod cache;
mod compact;
mod covariance;
mod data;
mod data_part;
mod error;
mod event_likelihood;
mod expectation;
mod first_reading;
mod folding;
mod frozen;
mod gram;
mod importance;
mod kernel;
mod mass_shift;
mod mc_memory;
mod moments;
mod normalisation;
mod packed;
mod panels;
mod pass;
mod picked;
mod products;
mod resolution;
mod rows;
mod scores;
mod sidebands;
mod signal_mc;
mod survey;

#[cfg(test)]
mod tests;

pub use bin_slopes::BinSlopes;
pub use cache::{CachedBlock, EventBins, WeightTotals};
pub use covariance::{FitCovariances, SharedSample, SignalMc, errors, share_response, surveys};
pub use data::Composition;
pub use error::{LikelihoodError, SampleRole};
pub use event_likelihood::EventLikelihood;
pub use expectation::Expecting;
pub use first_reading::{ComparisonBins, McReading};
pub use frozen::FrozenShapes;
pub use gram::{Gram, GramEntries};
pub use mc_memory::{McMemory, McNeeds};
pub use normalisation::Normalisation;
pub use picked::PickedComponents;
pub use resolution::{Convolved, SmearingGrid, narrowest_peak};
pub use sidebands::BackgroundSample;
pub use signal_mc::McGenerator;
pub use survey::McPass;
