//! The stage of a fit that asks whether the model describes the data, and whether the samples can be trusted.

use argand_minimiser::Minimum;

use super::data_sets::DataSetReview;
use super::goodness::BinnedComparison;
use super::measurement::FitMeasurement;
use super::preparation::PreparedFit;
use super::sample_checks;
use super::stages::FitScope;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::projections::PullMap;
use crate::fit::result::{GoodnessOfFit, Status};
use crate::sample::options::Options;

/// How far a fit can be trusted, and why.
pub(super) struct Judgement {
    pub(super) status: Status,
    pub(super) warnings: Vec<String>,
    pub(super) goodness_of_fit: Option<GoodnessOfFit>,
    pub(super) pull_maps: Vec<PullMap>,
}

impl Analysis {
    /// Compares the fit with the data, looks for regions that one sample lacks, and gathers the warnings.
    pub(super) fn judge(
        &self,
        prepared: &PreparedFit,
        best: &Minimum,
        measurement: &FitMeasurement,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<Judgement> {
        let FitMeasurement { estimate, shown, datasets, .. } = measurement;
        let joint = &prepared.joint;
        let staged = prepared.data_sets();
        let likelihoods = prepared.likelihoods();
        let surveys = &estimate.errors.surveys;

        let (goodness_of_fit, pull_maps) =
            if let Some(calibration) = estimate.calibration.as_ref().filter(|_| best.converged) {
                let comparison = BinnedComparison { analysis: self, joint, staged, likelihoods, surveys };
                let neighbour_seed = self.wants_report().then_some(options.seed);
                comparison
                    .goodness([&best.x, &estimate.x], calibration, datasets, neighbour_seed)
                    .map_err(Error::from_stream)?
            } else {
                (None, Vec::new())
            };

        let holes = scope
            .checks_samples()
            .then(|| self.holes(staged, likelihoods, &joint.coordinates.values(&best.x)));
        let holes = holes.transpose()?.unwrap_or_default();
        let status = if estimate.status.has_covariance() && !holes.is_empty() {
            Status::SelectionsDiffer
        } else {
            estimate.status
        };

        let about_samples = scope
            .has_goodness()
            .then(|| sample_checks::warnings(self, joint, likelihoods, &estimate.parameters));
        let warnings = [
            holes,
            estimate.warnings.clone(),
            shown.warnings.clone(),
            shown.fitted.warnings(),
            about_samples.unwrap_or_default(),
            DataSetReview::new(self, prepared, estimate).warnings(datasets),
            goodness_of_fit.iter().filter_map(GoodnessOfFit::warning).collect(),
        ];
        Ok(Judgement { status, warnings: warnings.concat(), goodness_of_fit, pull_maps })
    }
}
