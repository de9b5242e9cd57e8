//! A fit, from an analysis to a result. `stages.rs` shows the way from one to the other.

mod assembly;
mod asymmetries;
mod baseline;
mod blinding;
mod calibration;
mod covariances;
mod coverage;
mod cp_test;
mod data_sets;
mod dead_ends;
mod derived;
mod descent;
mod diagnosis;
pub(crate) mod draws;
mod estimate;
mod exploration;
mod expressions;
mod fitted_models;
mod fraction_errors;
pub(crate) mod fractions;
mod goodness;
mod identity;
mod judgement;
mod learned_background;
mod likelihood;
mod likelihoods;
mod lineshape;
mod measurement;
mod minima;
mod minimisation;
mod model_fractions;
mod objective;
mod peaks;
mod preparation;
pub(crate) mod projections;
mod quantities;
mod regions;
mod reopening;
pub(crate) mod result;
mod sample_checks;
mod scouts;
mod stages;
mod starts;
mod stored;
mod tables;
mod variation;

use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};

pub(crate) use self::calibration::{Calibration, Unfolding, departure_of};
pub(crate) use self::covariances::Covariances;
pub(crate) use self::descent::shape_variables;
pub use self::learned_background::{BackgroundClosure, LearnedBackground};
pub use self::likelihood::Likelihood;
pub(crate) use self::likelihoods::{PreparedBackground, PreparedDataSet, composition, likelihoods};
pub use self::lineshape::Lineshape;
pub(crate) use self::minima::RIVAL_MARGIN;
pub(crate) use self::minimisation::{minimised, minimised_from};
use self::model_fractions::IntegrationRule;
pub(crate) use self::objective::{objective, objective_to};
pub(crate) use self::peaks::floating_peaks;
pub(crate) use self::starts::Starts;
pub(crate) use self::tables::{derived_table, fraction_table};
pub(crate) use self::variation::{Comparison, VariationScope, VariedFit};
use crate::analysis::Analysis;
use crate::error::Result;
use crate::fit::fractions::Fractions;
use crate::fit::projections::PullMap;
use crate::fit::result::FitResult;
use crate::model::{Model, ModelParameters, NamedModel, fraction_names};
use crate::sample::Sample;
use crate::sample::options::Options;

/// A finished fit: its result, and its models at the fitted values.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) channels: Vec<NamedModel>,
    /// For each channel, any generator-level sample that its fractions were taken over, while that is at hand.
    gen_mc: Vec<Option<Sample>>,
    pub(crate) merged: ModelParameters,
    pub(crate) result: FitResult,
    /// Where relative paths in the provenance start.
    folder: PathBuf,
    /// The analysis at the fitted values. A fit that was read from a folder has none until it reopens its samples.
    pub(crate) analysis: Option<Analysis>,
    /// The bins of the goodness of fit. A fit that was read from a folder has none, and computes them on demand.
    pull_maps: Option<Vec<PullMap>>,
}

/// Brings an angle into the range from −π to π.
pub(crate) fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// Fits `model` to one sample of pure signal; short for [`Analysis::new`] and [`Analysis::fit`].
pub fn fit(model: &Model, data: &Sample, mc: &Sample, options: &Options) -> Result<Fit> {
    Analysis::new(model, data, mc)?.fit(options)
}

impl Fit {
    /// What the fit found.
    pub fn result(&self) -> &FitResult {
        &self.result
    }

    /// Returns the model at the fitted values. If there are several, this is the first data set's.
    pub fn model(&self) -> &Model {
        &self.channels[0].model
    }

    /// Each distinct model at the fitted values, with the name of its first data set.
    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        self.channels.iter().map(|channel| (channel.name.as_str(), &channel.model))
    }

    /// The names that the result gives to a channel's components and groups.
    pub(crate) fn fraction_names(&self, channel: usize) -> impl Iterator<Item = String> {
        fraction_names(&self.channels, channel)
    }

    /// Returns the folder that the fit was read from, which is empty for a new fit.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Computes the fractions again, with other draws or over a generator-level sample.
    pub fn fractions(&self, options: &Options) -> Result<Fractions> {
        let (mut found, _) =
            self.fitted_models().fractions_here_and_at(&[], |_| IntegrationRule::ForErrors, options)?;
        for (fraction, fitted) in found.fractions.iter_mut().zip(&self.result.fractions) {
            fraction.in_region = fitted.in_region;
        }
        Ok(found)
    }
}
