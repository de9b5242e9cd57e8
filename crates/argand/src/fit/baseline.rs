//! The analysis behind a finished fit, once it has been shown to give that fit's likelihood again.

use argand_core::Order;

use super::{Fit, PreparedDataSet, likelihoods, minimised, objective_to};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::run::shards::Division;
use crate::sample::options::Options;

impl Fit {
    /// Says so if the fit was made with a likelihood that argand has since improved, and that its studies do not use.
    pub(crate) fn outdated(&self) -> Option<String> {
        let mut backgrounds = self.result.datasets.iter().flat_map(|set| &set.backgrounds);
        (self.result.provenance.method == 0 && backgrounds.any(|background| background.method == "learn")).then(|| {
            "this fit took its learned background as exact, which can bias it; the study corrects for that, so fit again for values that agree with it".into()
        })
    }

    pub(crate) fn without_minimum(&self) -> Error {
        Error::file(
            self.folder().display(),
            "this fit found no sound minimum, so there is nothing to study; mend what its warnings name, and fit again",
        )
    }

    /// Returns the analysis that a study starts from, once it has given the fit's likelihood again.
    pub(crate) fn baseline(&self, options: &Options) -> Result<Analysis> {
        if !self.result.status.has_covariance() {
            return Err(self.without_minimum());
        }
        let is_outdated = self.outdated().is_some();
        let analysis = if is_outdated { self.analysis()?.with_shapes_forgotten() } else { self.analysis()? };
        analysis.prepare_backgrounds(options)?;
        // The first method spaced a resolution's masses by the start, which is not stored.
        let has_resolution = analysis.datasets.iter().any(|set| set.resolution.is_some());
        if is_outdated || self.result.provenance.method == 0 && has_resolution {
            return Ok(analysis);
        }
        let joint = analysis.joint()?;
        let mut staged = analysis.staged(&joint, options)?;
        staged.iter_mut().for_each(PreparedDataSet::forgo_errors);
        let mut terms = likelihoods(&analysis, &joint, &staged)?;
        // Where shapes float the fit reported the direct sum, from which moments differ a little for each event.
        let floats = self.models().any(|(_, model)| model.source().basis().floats.contains(&true));
        let events: u64 = self.result.datasets.iter().map(|set| set.events).sum();
        // A fitted share in the correction for a learned background is known only as well as it has settled.
        let point = joint.coordinates.slopes(&joint.coordinates.start());
        let settles = terms.iter().any(|term| term.has_moving_correction(&point));
        let allowed = if settles { 0.05 } else { 1e-3 } + if floats { 1e-7 * events as f64 } else { 0.0 };
        let is_as_fitted = |nll: f64| (nll - self.result.nll).abs() <= allowed;
        let at_values = objective_to(Order::Value, &joint, &terms, point.x()).map_err(Error::from_stream)?;
        if is_as_fitted(at_values.value) {
            return Ok(analysis);
        }
        // Values that were corrected for a resolution are not those at the minimum.
        let once = Options { starts: 1, division: Division::Whole, ..options.clone() };
        let found = minimised(&joint, &terms, &once).map_err(Error::from_stream)?;
        let found = found
            .map(|found| found.settled(&joint, &mut terms, &once))
            .transpose()
            .map_err(Error::from_stream)?;
        if !found.is_some_and(|found| found.best.converged && is_as_fitted(found.best.value)) {
            return Err(Error::file(
                self.folder().display(),
                "the samples no longer give this fit's likelihood, so one of them has changed since the fit; put it back, or fit again",
            ));
        }
        Ok(analysis)
    }
}
