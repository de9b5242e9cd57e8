//! Tests of goodness of fit, and tail probabilities. Programs should depend on `argand`, not on this crate.

mod bins;
mod holes;
mod isotropy;
mod neighbours;
mod space;
mod tails;

pub use bins::{BinCounts, Bins, pulls};
pub use holes::{Expectation, Hole, HoleSearch, Holes, Interval};
pub use isotropy::{Confined, confined_direction};
pub use neighbours::{MixedSampleTest, mixed_sample_test};
pub use space::DecayVariables;
pub use tails::{chi2_tail, sigmas, sigmas_among};
