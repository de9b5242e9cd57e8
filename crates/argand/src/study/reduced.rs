//! The fit of a model that has lost some components, on the amplitudes that were cached for the whole one.

use argand_core::{Basis, Batch, EventBlock, FirstBatches, fold_batches};
use argand_likelihood::EventLikelihood;

use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{PreparedDataSet, composition, likelihoods, minimised};
use crate::sample::options::Options;

/// The objective at a minimum, and the free parameters there.
pub(super) type Lowest = (f64, Vec<(String, f64)>);

/// The likelihoods of the whole model.
pub(super) struct CachedWhole<'a> {
    terms: &'a [EventLikelihood<'a>],
    /// One block of each data set, on which another model's amplitudes are compared with the cached ones.
    first_events: Vec<Option<EventBlock>>,
}

/// Finds where each amplitude of a `reduced` basis stands in the `whole` one, by the names of their components.
fn positions_in(whole: &Basis, reduced: &Basis) -> Option<Vec<usize>> {
    let mut positions = vec![0; reduced.size()];
    for component in &reduced.components {
        let same = whole.components.iter().find(|other| other.label.name == component.label.name)?;
        component.amplitudes.iter().zip(&same.amplitudes).for_each(|(own, other)| positions[*own] = *other);
    }
    Some(positions)
}

impl<'a> CachedWhole<'a> {
    pub(super) fn new(staged: &[PreparedDataSet], terms: &'a [EventLikelihood<'a>]) -> Result<Self> {
        let first_block = |set: &PreparedDataSet| {
            let of_batch = |batch: Batch| Ok(batch.blocks.into_iter().next());
            fold_batches(&FirstBatches(&set.data), None, of_batch, |first, block| {
                *first = first.take().or(block);
                Ok(())
            })
        };
        let first_events =
            staged.iter().map(first_block).collect::<Result<_, _>>().map_err(Error::from_stream)?;
        Ok(Self { terms, first_events })
    }

    /// Finds the lowest minimum of a `reduced` analysis. Its samples are read again only if shapes float, or if the
    /// removal has changed other amplitudes. The result is `None` if no start converges, and also if the model now
    /// vanishes at an event.
    pub(super) fn lowest_of(
        &self,
        reduced: &Analysis,
        joint: &FitParameters,
        options: &Options,
    ) -> Result<Option<Lowest>> {
        let mut staged = reduced.staged(joint, options)?;
        staged.iter_mut().for_each(PreparedDataSet::forgo_errors);
        let start = joint.start();
        let picks = Vec::from_iter(
            self.terms
                .iter()
                .zip(&staged)
                .map(|(term, set)| positions_in(term.source().basis(), set.source.basis())),
        );
        let on_cache = |index: usize| {
            let composition =
                composition(&reduced.datasets[index], &staged[index], joint.mixtures[index].as_ref(), &start);
            let amplitudes = (&*staged[index].source, picks[index].as_deref()?);
            self.terms[index].of_smaller_model(
                amplitudes,
                composition,
                &start,
                self.first_events[index].as_ref()?,
            )
        };
        let on_cache: Option<Vec<_>> = (0..staged.len()).map(on_cache).collect();
        let terms = match on_cache.map_or_else(|| likelihoods(reduced, joint, &staged), Ok) {
            Err(Error::Sample { .. }) => return Ok(None),
            terms => terms?,
        };
        let best = minimised(joint, &terms, options).map_err(Error::from_stream)?.map(|found| found.best);
        Ok(best.filter(|best| best.converged).map(|best| (best.value, joint.values_at(&best.x))))
    }
}
