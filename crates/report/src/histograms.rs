//! Data beside the fitted model, as histograms.

use serde::{Deserialize, Serialize};

/// One curve of a projection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// The name of the component, the group or the background.
    pub name: String,
    /// Its expected events in each bin, without interference.
    pub values: Vec<f64>,
}

/// Data and fit in bins of one variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Projection {
    /// Such as `m(Km,Kp)`.
    pub variable: String,
    /// One more than there are bins.
    pub edges: Vec<f64>,
    /// The sum of the data's weights in each bin.
    pub data: Vec<f64>,
    /// Its statistical error.
    pub data_error: Vec<f64>,
    /// The events that the fit expects, background included.
    pub fit: Vec<f64>,
    /// Their error from the size of the MC sample.
    pub fit_error: Vec<f64>,
    /// Data minus fit in standard deviations, both errors included; `None` where the fit expects nothing.
    pub pulls: Vec<Option<f64>>,
    /// The components, and then the groups.
    pub components: Vec<Series>,
    /// Each background.
    pub backgrounds: Vec<Series>,
}

/// Sums of a Legendre polynomial of a pair's helicity cosine, in bins of the pair's mass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Moment {
    /// Of the polynomial.
    pub order: usize,
    /// The sums stand in place of counts.
    #[serde(flatten)]
    pub projection: Projection,
}

/// Data and fit on the Dalitz plot. The tables are indexed by the bin in x, then that in y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dalitz {
    /// The squared masses along x and y, such as `s(Km,Kp)`.
    pub variables: [String; 2],
    /// The bin edges along x and y.
    pub edges: [Vec<f64>; 2],
    /// As in [`Projection`].
    pub data: Vec<Vec<f64>>,
    /// As in [`Projection`].
    pub fit: Vec<Vec<f64>>,
    /// The part of `fit` that is background, if there is any.
    pub background: Option<Vec<Vec<f64>>>,
    /// As in [`Projection`].
    pub pulls: Vec<Vec<Option<f64>>>,
}
