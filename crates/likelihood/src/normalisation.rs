//! N = Σⱼ vⱼ I(pⱼ)/Σⱼ vⱼ over the MC sample, and the same mean of each background.

use std::sync::{Arc, Mutex, PoisonError};

use argand_core::{
    AmplitudeSource, Batch, ComplexJet, Evaluation, EventBlock, EventStream, Order, PartialSum, Point,
    StreamError, TransformedStream, sum_batches,
};

use crate::cache::{CachedBlock, KeptBatches, WeightTotals, sum_kept};
use crate::error::{LikelihoodError, SampleRole};
use crate::first_reading::{FirstReading, McReading, McSums, moments_at, read};
use crate::frozen::FrozenShapes;
use crate::gram::Gram;
use crate::mc_memory::McMemory;
use crate::moments::{self, Moments};
use crate::pass::{Pass, PassSummand, PassSums};

/// The logarithm of the normalisation at one point, with its derivatives up to some order.
#[derive(Clone)]
struct KnownLogarithm {
    x: Vec<f64>,
    order: Order,
    logarithm: Evaluation,
}

/// The mean over an MC sample of a source's intensity and of some backgrounds.
pub struct Normalisation<'a> {
    pub(crate) source: &'a dyn AmplitudeSource,
    /// Which of the cached amplitudes the source has, unless it has all.
    pub(crate) picks: Option<&'a [usize]>,
    pub(crate) mc: TransformedStream<'a>,
    pub(crate) reading: McReading<'a>,
    /// The cached events. They are `None` for a sample that is too large.
    pub(crate) kept: Option<Arc<KeptBatches>>,
    /// The thinned samples that [`McMemory`] asks for.
    for_errors: Option<TransformedStream<'static>>,
    for_steps: Option<TransformedStream<'static>>,
    sums: McSums,
    /// The point at which the sums were taken.
    start: Point,
    moments: Option<Arc<Moments>>,
    /// The error estimate beyond which the direct sum is taken.
    coarsest: f64,
    /// The last point at which ln N was found. The errors ask for the minimum again.
    last: Mutex<Option<KnownLogarithm>>,
}

/// The copy shares the cached events.
impl Clone for Normalisation<'_> {
    fn clone(&self) -> Self {
        Self {
            mc: self.mc.clone(),
            kept: self.kept.clone(),
            for_errors: self.for_errors.clone(),
            for_steps: self.for_steps.clone(),
            sums: self.sums.clone(),
            start: self.start.clone(),
            moments: self.moments.clone(),
            last: Mutex::default(),
            ..*self
        }
    }
}

impl<'a> Normalisation<'a> {
    pub(crate) fn picked(&self, source: &'a dyn AmplitudeSource, picks: &'a [usize]) -> Self {
        let sums = McSums { gram: self.sums.gram.picked(picks), ..self.sums.clone() };
        Self { source, picks: Some(picks), sums, ..self.clone() }
    }

    /// Returns the normalisation for blocks that have this source's own amplitudes.
    pub(crate) fn without_cache(&self) -> Self {
        Self { picks: None, kept: None, ..self.clone() }
    }

    /// Returns the normalisation with the shapes held. Unless they are the starting ones, that takes a pass over
    /// the sample.
    pub(crate) fn frozen(&self, source: &'a FrozenShapes<'a>) -> Result<Self, StreamError> {
        let point = &source.point;
        let is_unmoved = |variable: &usize| point.x()[*variable] == self.start.x()[*variable];
        let sums = if self.source.basis().shape_variables.iter().all(is_unmoved) {
            self.sums.clone()
        } else {
            self.sum_blocks(
                || McSums::zeros(source, self.reading.backgrounds),
                |sums, block| sums.add(source, block, &self.amplitudes(block, point)),
            )?
        };
        Ok(Self { source, sums, start: point.clone(), moments: None, ..self.clone() })
    }

    /// Reads the sample once. `start` needs no derivatives.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        mc: TransformedStream<'a>,
        reading: McReading<'a>,
        start: &Point,
    ) -> Result<Self, LikelihoodError> {
        let FirstReading { sums, kept, moments, for_errors, for_steps } = read(source, &mc, reading, start)?;
        sums.totals.require_weight(SampleRole::Mc)?;
        if let Some(index) = sums.backgrounds.iter().position(|sum| !(sum.is_normal() && *sum > 0.0)) {
            return Err(LikelihoodError::UnnormalisedBackground { index });
        }
        let kept = sums.is_kept.then(|| kept.into());
        let moments = moments.map(Arc::new);
        Ok(Self {
            source,
            picks: None,
            mc,
            reading,
            kept,
            for_errors: for_errors.map(TransformedStream::unchanged),
            for_steps: for_steps.map(TransformedStream::unchanged),
            sums,
            start: start.clone(),
            moments,
            coarsest: moments::EXACT,
            last: Mutex::default(),
        })
    }

    /// Returns a copy that also remembers the last point.
    pub(crate) fn with_memory(&self) -> Self {
        Self {
            last: Mutex::new(self.last.lock().unwrap_or_else(PoisonError::into_inner).clone()),
            ..self.clone()
        }
    }

    pub(crate) fn start(&self) -> &Point {
        &self.start
    }

    fn floats(&self) -> bool {
        self.source.basis().floats.contains(&true)
    }

    pub(crate) fn has_moments(&self) -> bool {
        self.moments.is_some()
    }

    pub(crate) fn without_moments(&self) -> Option<Self> {
        self.has_moments().then(|| Self { moments: None, ..self.clone() })
    }

    /// Returns a normalisation that uses its moments however far the shapes have moved, if it has any.
    pub(crate) fn with_rough_moments(&self) -> Option<Self> {
        self.has_moments().then(|| Self { coarsest: moments::ROUGH, ..self.clone() })
    }

    /// Returns a normalisation whose moments follow the shapes at `point`, if this one's no longer do.
    pub(crate) fn with_moments_at(&self, point: &Point) -> Result<Option<Self>, StreamError> {
        let Some((moments, kept)) = self.moments.as_ref().zip(self.kept.as_ref()) else { return Ok(None) };
        let couplings = self.source.couplings(point);
        if moments.total(self.source, &couplings, &self.sums.gram, point, moments::EXACT).is_some() {
            return Ok(None);
        }
        let moments = moments_at(self.source, &self.mc, kept, point)?;
        Ok(moments.map(|moments| Self { moments: Some(Arc::new(moments)), ..self.clone() }))
    }

    /// Returns the normalisation over the events that were kept for a fit's first steps, if there are any.
    pub(crate) fn for_first_steps(&self, start: &Point) -> Option<Self> {
        let reading = McReading { memory: McMemory::ALL, binning: None, ..self.reading };
        Self::new(self.source, self.for_steps.clone().filter(|_| self.floats())?, reading, start).ok()
    }

    /// Returns a normalisation whose events are those that were kept for the errors, if there are any. At `point`,
    /// which has first derivatives, it has the value and the gradient of the whole sample.
    pub(crate) fn for_errors_at(&self, point: &Point) -> Result<Option<Self>, StreamError> {
        let Some(mc) = self.for_errors.clone() else { return Ok(None) };
        let order = Order::Gradient;
        let logarithm = self.logarithm(&self.source.couplings(point), point, order)?;
        let last = Mutex::new(Some(KnownLogarithm { x: point.x().to_vec(), order, logarithm }));
        Ok(Some(Self { mc, kept: None, for_errors: None, last, ..self.clone() }))
    }

    /// Returns the MC's events with the weights and the columns that the likelihood sees.
    pub fn events(&self) -> &TransformedStream<'a> {
        &self.mc
    }

    /// Returns Σ v I over the MC at `point`, which needs no derivatives.
    pub fn intensity_sum(&self, point: &Point) -> Result<f64, StreamError> {
        let logarithm = self.logarithm(&self.source.couplings(point), point, Order::Value)?;
        Ok(self.sums.totals.weight * logarithm.value.exp())
    }

    /// Returns the amplitudes' overlaps at the starting point.
    pub fn starting_gram(&self) -> &Gram {
        &self.sums.gram
    }

    /// Returns the size of the MC sample.
    pub fn totals(&self) -> WeightTotals {
        self.sums.totals
    }

    /// Returns each background's mean density over the MC.
    pub fn backgrounds(&self) -> impl ExactSizeIterator<Item = f64> {
        self.sums.backgrounds.iter().map(|sum| sum / self.sums.totals.weight)
    }

    /// Returns the amplitudes of a block of the MC or of the data.
    pub(crate) fn amplitudes(&self, block: &CachedBlock, point: &Point) -> Vec<ComplexJet> {
        block.picked_amplitudes(self.source, self.picks, point)
    }

    /// Returns the block that starts at this row, if it is kept.
    pub(crate) fn kept_block(&self, first_row: u64) -> Option<&CachedBlock> {
        let kept = self.kept.as_ref()?;
        // A batch that was cut whole has no block, and may lead the search astray. The block is then made again.
        let batch =
            kept.partition_point(|(_, blocks)| blocks.last().is_none_or(|last| last.first_row < first_row));
        kept.get(batch)?.1.iter().find(|block| block.first_row == first_row)
    }

    /// Transforms and prepares a block of the plain sample.
    pub(crate) fn block(&self, plain: &EventBlock) -> Result<CachedBlock, StreamError> {
        Ok(CachedBlock::with_backgrounds(self.source, &(self.mc.transform)(plain)?, self.reading.backgrounds))
    }

    /// Sums over the sample's blocks, which are prepared again unless they were kept.
    pub(crate) fn sum_blocks<T: PartialSum>(
        &self,
        empty: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &CachedBlock) + Sync,
    ) -> Result<T, StreamError> {
        match &self.kept {
            Some(kept) => sum_kept(kept, self.mc.team().as_deref(), empty, |sums, index| {
                kept[index].1.iter().for_each(|block| add(sums, block))
            }),
            None => sum_batches(&*self.mc.plain, empty, |sums, batch: Batch| {
                batch.blocks.iter().try_for_each(|events| self.block(events).map(|block| add(sums, &block)))
            }),
        }
    }

    /// Returns Σ v I and its derivatives.
    fn total(
        &self,
        couplings: &[ComplexJet],
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        if let Some(total) = self
            .moments
            .as_ref()
            .and_then(|moments| moments.total(self.source, couplings, &self.sums.gram, point, self.coarsest))
        {
            return Ok(Evaluation::from_jet(&total, point.variables()));
        }
        let pass = Pass::new(
            self.source.basis(),
            couplings,
            PassSummand::Intensity(&self.sums.gram),
            order,
            point.variables(),
        );
        let add = |sums: &mut PassSums, block: &CachedBlock| {
            pass.add(sums, &self.amplitudes(block, point), &[], &block.weight)
        };
        let sums = if self.floats() {
            self.sum_blocks(|| pass.empty(), add)?
        } else {
            pass.sums_from(&self.sums.gram)
        };
        Ok(pass.finish(sums))
    }

    /// Returns ln N and its derivatives, for the source's `couplings` at `point`.
    pub(crate) fn logarithm(
        &self,
        couplings: &[ComplexJet],
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = last().as_ref().filter(|known| known.x == point.x() && known.order >= order) {
            return Ok(known.logarithm.clone());
        }
        let Evaluation { value, gradient, mut hessian } = self.total(couplings, point, order)?;
        let gradient = gradient / value;
        if order == Order::Hessian {
            hessian
                .indexed_iter_mut()
                .for_each(|((i, j), entry)| *entry = *entry / value - gradient[i] * gradient[j]);
        }
        let logarithm = Evaluation { value: (value / self.sums.totals.weight).ln(), gradient, hessian };
        *last() = Some(KnownLogarithm { x: point.x().to_vec(), order, logarithm: logarithm.clone() });
        Ok(logarithm)
    }
}
