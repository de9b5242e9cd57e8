//! N = Σⱼ vⱼ I(pⱼ)/Σⱼ vⱼ over the MC sample, and the same mean of each background.

use std::sync::{Arc, Mutex, PoisonError};

use argand_core::{
    AmplitudeSource, BLOCK, Batch, ComplexJet, Dressed, Evaluation, EventBlock, EventStream, Order, Point,
    StreamError, fold_batches, tree_reduce,
};

use crate::cache::{BLOCKS_PER_TASK, CachedBlock, Totals};
use crate::error::{LikelihoodError, SampleRole};
use crate::gram::{Entries, Gram};
use crate::pass::{Pass, Summand, Sums};
use crate::picked::Picked;

/// Prepared MC events are kept up to so many bytes, and a larger sample is read again when it is needed.
/// With floating shapes that is at each step; otherwise only once, for the errors.
pub fn mc_cache_bytes(source: &dyn AmplitudeSource) -> u64 {
    if source.basis().floats.contains(&true) { 4 << 30 } else { 192 << 20 }
}

/// A thinned sample keeps at least so many events, and at least one in so many.
const FEWEST_THINNED: usize = 40_000;
const MAX_THINNING: usize = 12;

/// The sums over MC events that no step repeats.
#[derive(Clone)]
struct Fixed {
    /// At the starting point.
    gram: Gram,
    totals: Totals,
    /// Σ v B.
    backgrounds: Vec<f64>,
}

impl Fixed {
    fn zeros(source: &dyn AmplitudeSource, backgrounds: usize) -> Self {
        Self {
            gram: Gram::zeros(source.basis().size()),
            totals: Totals::default(),
            backgrounds: vec![0.0; backgrounds],
        }
    }

    fn add(
        &mut self,
        source: &dyn AmplitudeSource,
        block: &CachedBlock,
        start: &Point,
    ) -> Result<(), LikelihoodError> {
        let amplitudes = source.amplitudes(&block.prepared, start);
        self.gram.add_block(source.basis(), &amplitudes, &block.weight, Entries::All);
        if !self.gram.is_finite() {
            let lane =
                (0..BLOCK).find(|lane| amplitudes.iter().any(|a| !a.get(*lane).norm_sqr().is_finite()));
            return Err(LikelihoodError::NotFinite {
                sample: SampleRole::Mc,
                row: block.first_row + lane.unwrap_or(0) as u64,
            });
        }
        self.totals += Totals::of(&block.weight);
        for (sum, density) in self.backgrounds.iter_mut().zip(&block.backgrounds) {
            *sum += density.product(1.0, &block.weight).sum();
        }
        Ok(())
    }
}

/// The mean over an MC sample of a source's intensity and of some backgrounds.
pub struct Normalisation<'a> {
    pub(crate) source: &'a dyn AmplitudeSource,
    /// The first columns of its blocks are the backgrounds' densities.
    pub(crate) mc: Dressed<'a>,
    /// `None` for a sample that is too large.
    pub(crate) kept: Option<Arc<[CachedBlock]>>,
    fixed: Fixed,
    /// The last point at which ln N was found with its Hessian. The errors ask for the minimum again.
    last: Mutex<Option<(Vec<f64>, Evaluation)>>,
}

/// The copy shares the cached events.
impl Clone for Normalisation<'_> {
    fn clone(&self) -> Self {
        Self {
            source: self.source,
            mc: self.mc.clone(),
            kept: self.kept.clone(),
            fixed: self.fixed.clone(),
            last: Mutex::default(),
        }
    }
}

impl<'a> Normalisation<'a> {
    pub(crate) fn picked(&self, source: &'a Picked<'a>) -> Self {
        let fixed = Fixed { gram: self.fixed.gram.picked(&source.amplitudes), ..self.fixed.clone() };
        Self { source, fixed, ..self.clone() }
    }

    /// Reads the sample once. `start` needs no derivatives.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        mc: Dressed<'a>,
        backgrounds: usize,
        start: &Point,
        cache_bytes: u64,
    ) -> Result<Self, LikelihoodError> {
        let fits = |block: &CachedBlock| 8 * block.columns() as u64 * mc.rows() <= cache_bytes;
        let empty = || (Fixed::zeros(source, backgrounds), Vec::new());
        let sum_batch = |batch: Batch| {
            let (mut fixed, mut kept) = empty();
            for events in &batch.blocks {
                let block = CachedBlock::with_backgrounds(source, events, backgrounds);
                fixed.add(source, &block, start)?;
                kept.extend(Some(block).filter(fits));
            }
            Ok((fixed, kept))
        };
        let (fixed, kept) = fold_batches(&mc, empty(), sum_batch, |(sum, all), (part, kept)| {
            sum.gram += &part.gram;
            sum.totals += part.totals;
            sum.backgrounds.iter_mut().zip(part.backgrounds).for_each(|(sum, part)| *sum += part);
            all.extend(kept);
            Ok(())
        })?;
        fixed.totals.require_weight(SampleRole::Mc)?;
        if let Some(index) = fixed.backgrounds.iter().position(|sum| !(sum.is_normal() && *sum > 0.0)) {
            return Err(LikelihoodError::UnnormalisedBackground { index });
        }
        Ok(Self { source, mc, kept: (!kept.is_empty()).then(|| kept.into()), fixed, last: Mutex::default() })
    }

    fn floats(&self) -> bool {
        self.source.basis().floats.contains(&true)
    }

    /// The same over an evenly spread part of a large sample, if steps cost something in its size.
    pub(crate) fn thinned(&self, start: &Point) -> Option<Self> {
        let blocks = self.kept.as_ref().filter(|_| self.floats())?;
        let stride = (blocks.len() * BLOCK / FEWEST_THINNED).min(MAX_THINNING);
        let blocks: Vec<CachedBlock> =
            blocks.iter().step_by(Some(stride).filter(|stride| *stride >= 4)?).cloned().collect();
        let mut fixed = Fixed::zeros(self.source, self.fixed.backgrounds.len());
        blocks.iter().try_for_each(|block| fixed.add(self.source, block, start)).ok()?;
        Some(Self {
            source: self.source,
            mc: self.mc.clone(),
            kept: Some(blocks.into()),
            fixed,
            last: Mutex::default(),
        })
    }

    /// The amplitudes' overlaps at the starting point.
    pub fn starting_gram(&self) -> &Gram {
        &self.fixed.gram
    }

    pub fn totals(&self) -> Totals {
        self.fixed.totals
    }

    /// Each background's mean.
    pub fn backgrounds(&self) -> impl ExactSizeIterator<Item = f64> {
        self.fixed.backgrounds.iter().map(|sum| sum / self.fixed.totals.weight)
    }

    /// A block of the plain sample, as it would have been kept.
    pub(crate) fn block(&self, plain: &EventBlock) -> Result<CachedBlock, StreamError> {
        Ok(CachedBlock::with_backgrounds(self.source, &(self.mc.dress)(plain)?, self.fixed.backgrounds.len()))
    }

    fn sums(&self, pass: &Pass<'_>, point: &Point) -> Result<Sums, StreamError> {
        let add = |mut sums: Sums, block: &CachedBlock| {
            pass.add(&mut sums, &self.source.amplitudes(&block.prepared, point), &[], &block.weight);
            sums
        };
        match &self.kept {
            _ if !self.floats() => Ok(pass.sums_from(&self.fixed.gram)),
            Some(blocks) => Ok(tree_reduce(
                blocks,
                BLOCKS_PER_TASK,
                &|blocks| blocks.iter().fold(pass.empty(), add),
                &Sums::merge,
            )),
            None => fold_batches(
                &*self.mc.plain,
                pass.empty(),
                |batch: Batch| {
                    batch
                        .blocks
                        .iter()
                        .try_fold(pass.empty(), |sums, events| Ok(add(sums, &self.block(events)?)))
                },
                |sums, part| {
                    sums.absorb(&part);
                    Ok(())
                },
            ),
        }
    }

    /// ln N and its derivatives, for the source's `couplings` at `point`.
    pub(crate) fn logarithm(
        &self,
        couplings: &[ComplexJet],
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = last().as_ref().filter(|(x, _)| x == point.x()) {
            return Ok(known.clone());
        }
        let pass = Pass::new(
            self.source.basis(),
            couplings,
            Summand::Intensity(&self.fixed.gram),
            order,
            point.variables(),
        );
        let Evaluation { value, gradient, mut hessian } = pass.finish(self.sums(&pass, point)?);
        let gradient = gradient / value;
        hessian
            .indexed_iter_mut()
            .for_each(|((i, j), entry)| *entry = *entry / value - gradient[i] * gradient[j]);
        let logarithm = Evaluation { value: (value / self.fixed.totals.weight).ln(), gradient, hessian };
        if order == Order::Hessian {
            *last() = Some((point.x().to_vec(), logarithm.clone()));
        }
        Ok(logarithm)
    }
}
