//! Trust-region Newton minimisation within bounds. Programs should depend on `argand`, not on this crate.
//!
//! The function is a negative log-likelihood with an exact Hessian, so a change of 0.5 is one standard
//! deviation and the inverse Hessian is a covariance. Nothing here knows any physics.
//!
//! [`minimise`] follows one start. [`follow_starts`] follows many, and [`distinct_minima`] counts where they ended.

mod cholesky;
mod curvature;
mod cusps;
mod distinct;
mod kinks;
mod minimum;
mod solver;
mod stand_in;
mod starts;
mod step;
mod tied;

#[cfg(test)]
mod tests;

pub use cusps::out_of_cusps;
pub use distinct::{DistinctMinimum, distinct_minima, distinct_minima_by, group_by_value};
pub use kinks::across_kinks;
pub use minimum::{Bound, Minimum, SAME_MINIMUM};
pub use solver::{Function, approach, minimise};
pub use stand_in::{CostlyFunction, StandIn};
pub use starts::{Schedule, ends_of_starts, follow_starts};
pub use tied::evaluate_within_tied_bounds;
