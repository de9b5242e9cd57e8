//! The stage of a fit that turns its minimum into values with errors.

use super::blinding::ShownValues;
use super::calibration::Unfolding;
use super::data_sets::DataSetReview;
use super::estimate::ParameterEstimates;
use super::minimisation::Minimised;
use super::preparation::PreparedFit;
use super::stages::FitScope;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::result::{CpTest, DataSetResult};
use crate::sample::options::Options;

/// What a fit measures at its minimum.
pub(super) struct FitMeasurement {
    /// The true values and their errors.
    pub(super) estimate: ParameterEstimates,
    /// The values as the result shows them, which differ where they are blinded.
    pub(super) shown: ShownValues,
    pub(super) datasets: Vec<DataSetResult>,
    pub(super) cp_test: Option<CpTest>,
}

impl Analysis {
    /// Estimates the errors at the best minimum, blinds what must be hidden, and describes each data set.
    pub(super) fn estimate_errors(
        &self,
        prepared: &PreparedFit,
        minimised: &Minimised,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<FitMeasurement> {
        let joint = &prepared.joint;
        let likelihoods = prepared.likelihoods();
        let best = &minimised.best;
        let calibration = (scope.has_errors() && minimised.pole.is_none())
            .then(|| self.calibration(joint, likelihoods, best, Unfolding::All));
        let calibration = calibration.transpose().map_err(Error::from_stream)?.flatten();
        let estimate = ParameterEstimates::new(self, joint, likelihoods, minimised, calibration);

        let mut shown = self.shown(joint, &estimate)?;
        for (channel, gen_mc) in shown.fitted.channels.iter().zip(&mut shown.fitted.gen_mc) {
            *gen_mc = options.gen_mc_of(&channel.model, gen_mc);
        }

        let datasets =
            DataSetReview::new(self, prepared, &estimate).results(&best.x).map_err(Error::from_stream)?;
        let cp_test = match estimate.calibration.as_ref().filter(|_| scope.has_goodness()) {
            Some(calibration) => {
                self.cp_test(joint, likelihoods, best, calibration).map_err(Error::from_stream)?
            }
            None => None,
        };
        Ok(FitMeasurement { estimate, shown, datasets, cp_test })
    }
}
