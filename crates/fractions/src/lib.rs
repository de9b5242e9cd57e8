//! What a model predicts over phase space: integrals, fit fractions with their errors, and events.
//! Programs should depend on `argand`, not on this crate.

mod distribution;
mod error;
mod fractions;
mod gauge;
mod generator;
mod highest;
mod integrals;
mod means;
mod mixture;
mod neighbourhood;
mod points;
mod region;
mod sampler;
mod shape_series;
mod uncertainty;

pub use distribution::{Distribution, Shape, upper_limit};
pub use error::SamplingError;
pub use fractions::{DrawnFractions, FractionValues, component_pairs};
pub use gauge::{Departure, Gauge};
pub use generator::{GeneratedSample, GeneratingDensity};
pub use highest::highest;
pub use integrals::{Integrals, Precision};
pub use means::MeanIntensities;
pub use mixture::{ordinary_event, probe_events};
pub use neighbourhood::Neighbourhood;
pub use points::{IntegrationPoints, SharedPoints};
pub use region::{FractionInside, RegionIndicator, fractions_inside};
pub use uncertainty::{Draw, Uncertainty};
