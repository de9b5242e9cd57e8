//! Why a likelihood cannot be built.

use argand_core::StreamError;

/// Which sample an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum SampleRole {
    Data,
    Mc,
    /// The subtracted sample at this position.
    Subtracted(usize),
    /// The sample that the background at this position was learned from.
    Background(usize),
}

/// This says why a likelihood cannot be built. The messages leave out the sample's name, which only the caller
/// knows.
#[derive(Debug, thiserror::Error)]
pub enum LikelihoodError {
    #[error("{0}")]
    Read(StreamError),
    #[error(
        "row {row}: the model is not a finite number at this event; if it has a spline, widen the knots to cover the event; if it has a formula, see that each function there can take its argument; and otherwise check its lineshapes' values"
    )]
    NotFinite { sample: SampleRole, row: u64 },
    #[error(
        "row {row}: the model's intensity is zero at this event, so the likelihood does not exist; start from couplings that are not all zero, or add a component that does not vanish there"
    )]
    ZeroIntensity { sample: SampleRole, row: u64 },
    #[error(
        "the background's density averages to nothing over the MC, so the background lies where the MC has no events; give the MC the density too, and the same selection as the data"
    )]
    UnnormalisedBackground { index: usize },
    #[error(
        "the weights sum to {sum:.3e}, which is not clearly above zero; check the sign and the meaning of the `weight` column"
    )]
    NoWeight { sample: SampleRole, sum: f64 },
}

impl LikelihoodError {
    /// Returns the sample that is at fault, if that is known.
    pub fn sample(&self) -> Option<SampleRole> {
        match self {
            Self::Read(_) => None,
            Self::UnnormalisedBackground { .. } => Some(SampleRole::Mc),
            Self::ZeroIntensity { sample, .. }
            | Self::NotFinite { sample, .. }
            | Self::NoWeight { sample, .. } => Some(*sample),
        }
    }
}

impl From<StreamError> for LikelihoodError {
    /// Errors of this type also travel through a stream's folds.
    fn from(error: StreamError) -> Self {
        error.downcast().map_or_else(Self::Read, |error| *error)
    }
}
