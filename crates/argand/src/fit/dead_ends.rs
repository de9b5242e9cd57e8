//! Fitting again, where a parameter that was fixed along a flat direction has stopped a fit.

use super::Fit;
use super::stages::FitScope;
use crate::analysis::Analysis;
use crate::error::Result;
use crate::run::shards::Division;
use crate::sample::options::Options;

/// A fit is repeated at most so many times.
const MAX_REPEATS: usize = 3;
/// A repeated fit counts if its NLL is lower by this.
const LEAST_GAIN: f64 = 1e-3;

impl Analysis {
    /// Returns the analysis with a better choice of fixed parameters, and a remark on each change, if there is one.
    fn past_dead_ends(&self) -> Result<Option<(Self, Vec<String>)>> {
        let mut changed = self.clone();
        let mut remarks = Vec::new();
        for channel in &mut changed.channels {
            if let Some((model, about_model)) = channel.model.past_dead_ends(self.channels.len() > 1)? {
                channel.model = model;
                remarks.extend(about_model);
            }
        }
        Ok((!remarks.is_empty()).then_some((changed, remarks)))
    }
}

impl Fit {
    /// Returns this fit, or a lower one that has other parameters fixed.
    pub(super) fn past_dead_ends(mut self, scope: FitScope<'_>, options: &Options) -> Result<Self> {
        let options = Options { division: Division::Whole, ..options.clone() };
        let mut remarks = Vec::new();
        for _ in 0..MAX_REPEATS {
            let changed = self.analysis.as_ref().map(Analysis::past_dead_ends).transpose()?;
            let Some((analysis, about_change)) = changed.flatten() else { break };
            let repeated = analysis.run_stages(scope, &options)?.fit;
            if !(repeated.result.status.has_covariance()
                && repeated.result.nll < self.result.nll - LEAST_GAIN)
            {
                break;
            }
            self = repeated;
            remarks.extend(about_change);
        }
        self.result.warnings.extend(remarks);
        Ok(self)
    }
}
