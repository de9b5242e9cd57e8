//! What a model predicts over phase space: integrals, fit fractions with their errors, and events.
//! Programs should depend on `argand`, not on this crate.

mod distribution;
mod draws;
mod error;
mod fractions;
mod generator;
mod highest;
mod integrals;
mod means;
mod mixture;
mod sampler;

pub use distribution::{Distribution, Shape};
pub use draws::{Neighbourhood, Uncertainty};
pub use error::SamplingError;
pub use fractions::{FractionValues, component_pairs};
pub use generator::{Density, Generated};
pub use highest::highest;
pub use integrals::{Integrals, Precision};
pub use means::Means;
pub use mixture::ordinary_event;
