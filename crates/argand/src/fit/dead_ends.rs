//! Looking beyond the parameters that were fixed along flat directions.
//!
//! Near any point the other parameters can make up for a fixed one, but not everywhere. So the search is made again with
//! those free. If that finds a lower minimum, they are fixed there and the fit is repeated.

use super::Fit;
use super::stages::FitScope;
use crate::analysis::Analysis;
use crate::error::Result;
use crate::run::shards::Division;
use crate::sample::options::Options;

/// A minimum counts as lower if it is so by this in NLL.
const LEAST_GAIN: f64 = 1e-3;

impl Analysis {
    /// Returns the analysis at a minimum below `nll`, if there is one, and the names of what is then fixed.
    fn past_dead_ends(
        &self,
        nll: f64,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<Option<(Self, Vec<String>)>> {
        let mut released = self.clone();
        for channel in &mut released.channels {
            channel.model = channel.model.released()?;
        }
        released.prepare_backgrounds(options)?;
        let (prepared, found) =
            released.minimise(released.prepare_fit(scope, options)?, None, scope, options)?;
        if found.pole.is_some() || found.best.value > nll - LEAST_GAIN {
            return Ok(None);
        }
        let mut moved = released.with_values(prepared.joint.values_at(&found.best.x))?;
        let mut names = Vec::new();
        for channel in &mut moved.channels {
            let (model, fixed) = channel.model.fixed_again(self.channels.len() > 1)?;
            channel.model = model;
            names.extend(fixed);
        }
        Ok(Some((moved, names)))
    }
}

impl Fit {
    /// Returns this fit, or a lower one that is fixed elsewhere along its flat directions.
    pub(super) fn past_dead_ends(self, scope: FitScope<'_>, options: &Options) -> Result<Self> {
        let has_flat_directions = self.channels.iter().any(|channel| channel.model.has_flat_directions());
        let Some(analysis) = self.analysis.as_ref().filter(|_| has_flat_directions) else { return Ok(self) };
        // A search that needed shards is not made again in one process.
        let starts = if options.division == Division::Merge { 1 } else { options.starts };
        let options = Options { division: Division::Whole, starts, ..options.clone() };
        let Some((moved, names)) = analysis.past_dead_ends(self.result.nll, scope, &options)? else {
            return Ok(self);
        };
        let mut repeated = moved.run_stages(scope, &options)?.fit;
        if !repeated.result.status.has_covariance() || repeated.result.nll > self.result.nll - LEAST_GAIN {
            return Ok(self);
        }
        repeated.result.warnings.push(format!(
            "what was first fixed along the flat directions kept the fit from its minimum; now these are fixed, at values that reach it: `{}`",
            names.join("`, `")
        ));
        Ok(repeated)
    }
}
