//! The first stage of a fit: its inputs are checked, and its events are read and cached.

use argand_core::Point;
use argand_likelihood::EventLikelihood;

use super::likelihoods::{CachedLikelihoods, PreparedDataSet, likelihoods};
use super::stages::FitScope;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::sample::options::Options;

/// A fit's parameters, and the likelihoods of its data sets over cached events.
pub(super) struct PreparedFit {
    pub(super) joint: FitParameters,
    pub(super) cached: CachedLikelihoods,
}

impl PreparedFit {
    pub(super) fn data_sets(&self) -> &[PreparedDataSet] {
        self.cached.borrow_owner()
    }

    pub(super) fn likelihoods(&self) -> &[EventLikelihood<'_>] {
        self.cached.borrow_dependent()
    }
}

impl Analysis {
    /// Refuses what would stop a fit only after its long stages.
    pub(super) fn check_before_fit(&self, scope: FitScope<'_>, options: &Options) -> Result<()> {
        for channel in &self.channels {
            options.check(channel.model.source().basis().components.len())?;
        }
        options.check_gen_mc(&self.channels)?;
        if scope.checks_samples() {
            self.require_distinct_samples()?;
            self.require_orientations(options)?;
        }
        Ok(())
    }

    /// Reads and caches the events. The backgrounds must have been prepared.
    pub(super) fn prepare_fit(&self, scope: FitScope<'_>, options: &Options) -> Result<PreparedFit> {
        let joint = self.joint()?;
        let cached = self.cache_events(&joint, &joint.start(), scope, options)?;
        self.pool_counts(options)?;
        Ok(PreparedFit { joint, cached })
    }

    /// Caches the events again, with the masses that a resolution is summed over spaced for the peaks at `point`.
    pub(super) fn respace(
        &self,
        prepared: PreparedFit,
        point: &Point,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<PreparedFit> {
        let PreparedFit { joint, cached } = prepared;
        // Two caches at once would double the memory.
        drop(cached);
        let cached = self.cache_events(&joint, point, scope, options)?;
        Ok(PreparedFit { joint, cached })
    }

    fn cache_events(
        &self,
        joint: &FitParameters,
        point: &Point,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<CachedLikelihoods> {
        let mut data_sets = if scope.has_goodness() {
            self.staged_for_comparison(joint, point, options)?
        } else {
            self.staged_near(joint, point, options)?
        };
        data_sets.iter_mut().filter(|_| !scope.has_errors()).for_each(PreparedDataSet::forgo_errors);
        CachedLikelihoods::try_new(data_sets, |data_sets| likelihoods(self, joint, data_sets))
    }

    /// Tells each process what the others cut and dropped in their shares.
    fn pool_counts(&self, options: &Options) -> Result<()> {
        let Some(team) = &options.team else { return Ok(()) };
        let mut files =
            self.datasets.iter().flat_map(|set| set.samples()).filter_map(|(_, sample)| sample.file());
        files.try_for_each(|file| file.pool_counts(&**team)).map_err(Error::from_stream)
    }
}
