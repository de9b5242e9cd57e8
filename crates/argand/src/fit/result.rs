//! What a fit found: the contents of `result.json`.

use argand_background::Training;
use argand_core::EventBlock;
use argand_fractions::Shape;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use crate::fit::fractions::{Fraction, Integration, Interference};
use crate::model::Model;
use crate::sample::SampleRecord;

/// The format of `result.json`.
pub(crate) const FORMAT: u64 = 1;
/// The statistical method of new fits. Method 0 took a learned shape as exact, and flat MC as having no resolution.
pub(crate) const METHOD: u64 = 1;

/// How a fit ended. Where several faults apply this is the gravest, and the warnings name them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The fit ended at a minimum, with a usable covariance.
    Converged,
    /// A bound holds a parameter, which has no error; the others' errors take it as fixed.
    AtBound,
    /// The data do not determine some combination of parameters, which have no errors.
    FlatDirection,
    /// The data and the MC have not passed the same selection, since one has no events in a region where the other has many.
    SelectionsDiffer,
    /// No minimum was found.
    NotConverged,
}

impl Status {
    /// Whether the values and errors can be quoted as they stand.
    pub fn is_trusted(self) -> bool {
        self == Self::Converged
    }

    /// Whether errors can be carried to other quantities.
    pub(crate) fn has_covariance(self) -> bool {
        matches!(self, Self::Converged | Self::AtBound | Self::SelectionsDiffer)
    }
}

/// A parameter after a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FittedParameter {
    /// A name reads like `phi(1020) pi+.magnitude` or `phi(1020).width`.
    pub name: String,
    /// The fitted value is in GeV and radians.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The whole statistical error, which is the one to quote; `None` where no symmetric error would be valid.
    pub error_total: Option<f64>,
    /// The part of it from the data. The parts add in quadrature.
    pub error: Option<f64>,
    /// The part from the finite MC sample.
    pub error_mc: Option<f64>,
    /// The part from the samples of learned backgrounds, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_background: Option<f64>,
    /// What the MC's generated momenta added to the likelihood's minimum to give `value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correction: Option<f64>,
    /// Whether `value` is hidden behind an offset.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blinded: bool,
    /// Whether it is the width of a narrow peak with the detector's resolution in it, since that was not known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
}

impl FittedParameter {
    pub(crate) fn without_errors(name: &str, value: f64) -> Self {
        Self {
            name: name.into(),
            value,
            error_total: None,
            error: None,
            error_mc: None,
            error_background: None,
            correction: None,
            blinded: false,
            observed: false,
        }
    }

    /// Sets the total error to the sum of its parts in quadrature.
    pub(crate) fn with_total(self) -> Self {
        let others = self.error_mc.into_iter().chain(self.error_background);
        Self { error_total: self.error.map(|error| others.fold(error, f64::hypot)), ..self }
    }

    /// What a table adds to its name, so that it is not taken for the true width.
    pub(crate) fn observed_mark(&self) -> &'static str {
        observed_mark(self.observed)
    }

    /// Returns the name, marked with all that a reader must know about the value.
    pub(crate) fn marked_name(&self) -> String {
        format!("{}{}{}", self.name, self.observed_mark(), blinded_mark(self.blinded))
    }
}

pub(crate) fn observed_mark(is_observed: bool) -> &'static str {
    if is_observed { " (observed)" } else { "" }
}

pub(crate) fn blinded_mark(is_blinded: bool) -> &'static str {
    if is_blinded { " (blinded)" } else { "" }
}

/// The small part of phase space that one model's data sets were selected from.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Region {
    /// In a fit of several models, this names the first data set that uses the region's model.
    pub model: Option<String>,
    /// The condition that its events meet.
    pub selection: String,
    /// The share of flat phase space that meets it, to about 0.002.
    pub phase_space: f64,
}

/// One data set's part in a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataSetResult {
    /// The data set's name, which is its number if it was given none.
    pub name: String,
    /// The data events that were fitted.
    pub events: u64,
    /// The MC events that normalised them.
    pub mc_events: u64,
    /// The weights of the data add up to this.
    pub sum_of_weights: f64,
    /// Σw/Σw², over subtracted events too, which multiplies its likelihood.
    pub alpha: f64,
    /// The data set contributes this much to the fit's `nll`.
    #[serde(deserialize_with = "number_or_nan")]
    pub nll: f64,
    /// The share of signal; the mean, if each event has its own.
    pub purity: f64,
    /// The backgrounds are in the order in which they were given.
    pub backgrounds: Vec<BackgroundResult>,
    /// A data set that was normalised on signal MC is compared with that MC's generator here.
    pub signal_mc: Option<SignalMcResult>,
    /// Whether the generated momenta of its flat MC took the resolution out of the result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resolution_folded: bool,
}

/// One background of a data set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BackgroundResult {
    /// Plots show the background under this name.
    pub name: String,
    /// `learn`, `subtract`, `shape`, `model` or `column`.
    pub method: String,
    /// The background makes up this share of the data.
    pub fraction: f64,
    /// What its trees were trained on.
    pub training: Option<Training>,
    pub(crate) shape: Option<StoredShape>,
}

/// A shape's file, absolute or from the fit's folder, and the CRC-32 of its trees as argand writes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredShape {
    pub(crate) file: String,
    pub(crate) checksum: u32,
}

/// How far a fit lies from the density that generated its signal MC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignalMcResult {
    /// The squared distance between the two densities, in the data's errors.
    #[serde(deserialize_with = "number_or_nan")]
    pub chi2: f64,
    /// The model's free parameters, which is about what `chi2` is if the generating density is the true one.
    pub ndf: usize,
    /// Whether generated momenta corrected the errors, and with a generating model the values.
    pub corrected: bool,
    /// Each free parameter that the generating model has too has a pull.
    pub pulls: Vec<GeneratorPull>,
}

/// A fitted value less the generating model's, in its total error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GeneratorPull {
    /// The name of the parameter.
    pub name: String,
    /// The fitted value lies so many errors above the generating one.
    pub pull: f64,
}

/// A minimum that one or more starts ended in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalMinimum {
    /// How far it lies above the reported one.
    pub delta_nll: f64,
    /// How many starts found it.
    pub count: usize,
    /// The fit fractions at this minimum are in the order of the result's. Only the ten lowest minima have them.
    pub fractions: Vec<f64>,
}

/// The χ² in bins that each hold about as many data events, summed over the data sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GoodnessOfFit {
    /// It includes the MC's statistical error.
    pub chi2: f64,
    /// The bins, less one for each data set, and less the part of the free parameters that the bins can see.
    pub ndf: f64,
    /// The probability of a larger χ², if the model is right.
    pub p_value: f64,
    /// So many bins hold enough MC events to count.
    pub bins: usize,
    /// Each data set of four bodies has a nearest-neighbour test.
    pub neighbours: Vec<NeighbourTest>,
}

/// Whether events have their nearest neighbours in their own sample, the data or the model's, more often than by chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NeighbourTest {
    /// The data set's name.
    pub dataset: String,
    /// The data events that were compared.
    pub events: usize,
    /// The MC events, accepted by the fitted density, that they were compared with.
    pub model_events: usize,
    /// The excess, in standard deviations.
    pub pull: f64,
    /// The probability of a larger one, if the model is right.
    pub p_value: f64,
}

/// The likelihood-ratio test that every free ε is zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CpTest {
    /// How much higher the minimum lies without CP violation.
    pub delta_nll: f64,
    /// The χ² is twice `delta_nll`, calibrated with the whole covariance.
    pub chi2: f64,
    /// The real parameters that are set to zero.
    pub ndf: usize,
    /// The probability of a larger χ² without CP violation.
    pub p_value: f64,
    /// The significance is that probability in standard deviations.
    pub sigma: f64,
}

/// A quantity that follows from a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Derived {
    /// The name of the quantity.
    pub name: String,
    /// The quantity has this value at the fitted parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub value: f64,
    /// The whole statistical error, from the pseudoexperiments that give the fractions' errors.
    pub error_total: Option<f64>,
    /// The part of it from the data and the finite MC.
    pub error: Option<f64>,
    /// The part from the finite MC alone.
    pub error_mc: Option<f64>,
    /// The part from the samples of learned backgrounds, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_background: Option<f64>,
    /// The lower error runs from the pseudoexperiments' median down to their 16% quantile.
    pub error_low: Option<f64>,
    /// The upper error runs from the pseudoexperiments' median up to their 84% quantile.
    pub error_high: Option<f64>,
    /// The simplest description of the pseudoexperiments that holds.
    pub described_by: Option<Shape>,
    /// Whether `value` follows from blinded parameters as they are shown. The errors are the true ones.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blinded: bool,
}

/// What is needed to repeat a fit.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// This version of argand made the fit.
    pub version: String,
    /// The fit used this version of the statistical method, as [`METHOD`] counts them.
    #[serde(default)]
    pub(crate) method: u64,
    /// The path or embedded name of the starting model, or the path of the analysis file.
    pub model: String,
    /// Every sample that was read.
    pub samples: Vec<SampleRecord>,
    /// The seed, whether it was given or not.
    pub seed: u64,
    /// The number of starting points that were tried.
    pub starts: u64,
    /// The number of pseudoexperiments.
    pub draws: u64,
    /// The analysis is written as an analysis file in the fit's folder would be.
    pub(crate) analysis: serde_json::Value,
    /// Where the paths in its `systematics` start.
    pub(crate) systematics_folder: Option<String>,
    /// Each model has one probe.
    pub(crate) probes: Vec<Probe>,
}

/// The fitted model's intensity at one event. It shows whether a stored model is still the fitted one,
/// while titles, LaTeX forms and the file's layout may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Probe {
    momenta: Vec<[f64; 4]>,
    #[serde(deserialize_with = "number_or_nan")]
    intensity: f64,
}

impl Probe {
    pub(crate) fn of(model: &Model) -> Self {
        let momenta = argand_fractions::ordinary_event(model.source().decay());
        Self { intensity: Self::intensity(model, &momenta), momenta }
    }

    pub(crate) fn agrees_with(&self, model: &Model) -> bool {
        self.momenta.len() == model.source().decay().finals.len()
            && (Self::intensity(model, &self.momenta) - self.intensity).abs() <= 1e-9 * self.intensity
    }

    fn intensity(model: &Model, momenta: &[[f64; 4]]) -> f64 {
        let source = model.source();
        let point = model.point();
        source
            .intensity(
                &EventBlock::from_events(&[momenta], momenta.len(), 0),
                &source.couplings(&point),
                &point,
            )
            .number()
    }
}

/// The outcome of a fit. `docs/results.md` describes each key.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FitResult {
    /// The version of this layout.
    pub format: u64,
    /// How the fit ended.
    pub status: Status,
    /// Everything that is doubtful, in words.
    pub warnings: Vec<String>,
    /// The negative log-likelihood at the minimum, constraints included.
    #[serde(deserialize_with = "number_or_nan")]
    pub nll: f64,
    /// The estimated distance to the minimum, in units of `nll`.
    #[serde(deserialize_with = "number_or_nan")]
    pub edm: f64,
    /// The minimiser's steps from the best start.
    pub steps: u64,
    /// The free parameters.
    pub parameters: Vec<FittedParameter>,
    /// The data cause this covariance of the free parameters, in their order. The rows of those without an error are
    /// zero.
    pub covariance: Vec<Vec<f64>>,
    /// The finite MC sample causes this covariance, which adds to that from the data.
    pub covariance_mc: Vec<Vec<f64>>,
    /// The samples of learned backgrounds cause this covariance, if there are any.
    pub covariance_background: Option<Vec<Vec<f64>>>,
    /// The parameters that expressions compute from the free ones.
    pub tied: Vec<FittedParameter>,
    /// The components' fit fractions come first, and then those of the groups.
    pub fractions: Vec<Fraction>,
    /// Each pair of components has one interference term.
    pub interference: Vec<Interference>,
    /// What the fractions were taken over.
    pub integration: Integration,
    /// Each model that was fitted in a small part of phase space has that part here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    /// Each data set's size, purity and backgrounds.
    pub datasets: Vec<DataSetResult>,
    /// The distinct minima of the converged starts, the lowest first.
    pub minima: Vec<LocalMinimum>,
    /// The goodness of fit is `None` if there are too few events for it, or no minimum.
    #[serialize_always]
    pub goodness_of_fit: Option<GoodnessOfFit>,
    /// The test for CP violation is made if a component has a free `cp` that is not blinded.
    pub cp_test: Option<CpTest>,
    /// The analysis's own list of derived quantities, and any CP asymmetries.
    pub derived: Vec<Derived>,
    /// The seconds that each stage took.
    pub timing_s: IndexMap<String, f64>,
    /// What is needed to repeat the fit.
    pub provenance: Provenance,
}

/// JSON has no NaN, and writes `null` for it.
pub(crate) fn number_or_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

impl FitResult {
    /// The free parameter of that name.
    pub fn parameter(&self, name: &str) -> Option<&FittedParameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// Names the parameters whose values are hidden, if there are any.
    pub(crate) fn blinding_remark(&self) -> Option<String> {
        let blinded = self.parameters.iter().chain(&self.tied).filter(|parameter| parameter.blinded);
        blinding_remark(&Vec::from_iter(blinded.map(|parameter| parameter.name.as_str())))
    }

    /// The text of `result.json`.
    pub fn to_json(&self) -> String {
        crate::run::json::pretty(self)
    }
}

/// What is said beside numbers that may follow from the blinded parameters of these names.
pub(crate) fn blinding_remark(names: &[&str]) -> Option<String> {
    (!names.is_empty()).then(|| {
        format!("Blinded, and so is every expression and CP asymmetry in them: `{}`.", names.join("`, `"))
    })
}
