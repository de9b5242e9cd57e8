//! A data set's events with their amplitudes cached, those of subtracted samples among them.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Batch, Column, Communicator, EventBlock, EventStream, Jet, ParameterId, PartialSum,
    Point, StreamError, SumTree, fold_share,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cache::{CachedBlock, KeptBatches, WeightTotals};
use crate::error::{LikelihoodError, SampleRole};

/// A smaller per-event purity is raised to this, which changes no digit of the likelihood.
const SMALLEST_PURITY: f64 = 1e-50;
/// Per-event purities are summed in so many equal bins.
const PURITY_BINS: usize = 6;

/// How much of a data set is signal, and what is done about the rest.
#[derive(Clone)]
pub enum Composition<'a> {
    /// Samples of background are subtracted, each scaled to a share of the data. There may be none.
    Subtracted(Vec<(&'a dyn EventStream, f64)>),
    /// Parameters hold the shares. The first columns of the data's blocks are the backgrounds' densities.
    Mixed { signal: ParameterId, backgrounds: Vec<ParameterId> },
    /// The data's columns are the density of one background, and each event's purity.
    MixedPerEvent,
}

impl Composition<'_> {
    /// Returns the number of backgrounds that are described by densities.
    pub fn densities(&self) -> usize {
        match self {
            Self::Subtracted(_) => 0,
            Self::Mixed { backgrounds, .. } => backgrounds.len(),
            Self::MixedPerEvent => 1,
        }
    }

    /// Returns the factors of the signal's density and of each background's.
    pub(crate) fn shares(&self, point: &Point) -> (Jet, Vec<Jet>) {
        match self {
            Self::Mixed { signal, backgrounds } => {
                (point[*signal].clone(), backgrounds.iter().map(|id| point[*id].clone()).collect())
            }
            _ => (1.0.into(), vec![1.0.into(); self.densities()]),
        }
    }
}

/// The cached events of one sample.
pub(crate) struct CachedSample {
    pub(crate) role: SampleRole,
    pub(crate) batches: KeptBatches,
    pub(crate) team: Option<Arc<dyn Communicator>>,
    pub(crate) sums: SampleSums,
}

/// The sums over one sample's events that no step of a fit repeats.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SampleSums {
    pub(crate) totals: WeightTotals,
    /// Whether any weight is negative.
    pub(crate) is_signed: bool,
    /// With a purity f for each event, f I + (1 − f) B is written f (I + B (1 − f)/f). This is Σ w ln f.
    pub(crate) constant: f64,
    /// The weight of the signal, Σ w f.
    pub(crate) signal: f64,
    /// Σ w and Σ w f in each bin of f, if each event has its own.
    pub(crate) by_purity: [[f64; 2]; PURITY_BINS],
}

impl PartialSum for SampleSums {
    fn absorb(&mut self, later: Self) {
        self.totals += later.totals;
        self.is_signed |= later.is_signed;
        self.constant += later.constant;
        self.signal += later.signal;
        for (sum, part) in self.by_purity.as_flattened_mut().iter_mut().zip(later.by_purity.as_flattened()) {
            *sum += part;
        }
    }
}

fn sums_by_purity(purity: &Column, weight: &Column) -> [[f64; 2]; PURITY_BINS] {
    let mut sums = [[0.0; 2]; PURITY_BINS];
    for (purity, weight) in purity.lanes().iter().zip(weight.lanes().iter()) {
        let bin = &mut sums[((purity * PURITY_BINS as f64) as usize).min(PURITY_BINS - 1)];
        bin[0] += weight;
        bin[1] += weight * purity;
    }
    sums
}

/// Refuses a block in which the model, with its backgrounds, gives some event no usable density.
fn require_density(
    events: &EventBlock,
    block: &CachedBlock,
    intensity: &Jet,
    role: SampleRole,
) -> Result<(), StreamError> {
    let total =
        block.backgrounds.iter().fold(intensity.clone(), |total, density| total + Jet::from(density.clone()));
    if total.value().map(|total| f64::from(!(f64::MIN_POSITIVE..=f64::MAX).contains(&total))).sum() > 0.0 {
        if let Some(lane) = (0..events.rows).find(|lane| !intensity.value().get(*lane).is_finite()) {
            return Err(
                LikelihoodError::NotFinite { sample: role, row: events.first_row + lane as u64 }.into()
            );
        }
        if let Some((row, _)) = events.first_invalid(total.value(), f64::is_normal) {
            return Err(LikelihoodError::ZeroIntensity { sample: role, row }.into());
        }
    }
    Ok(())
}

impl CachedSample {
    /// Reads a sample, and checks that the likelihood exists at `start`.
    pub(crate) fn read(
        source: &dyn AmplitudeSource,
        (sample, role): (&dyn EventStream, SampleRole),
        composition: &Composition<'_>,
        start: &Point,
    ) -> Result<Self, LikelihoodError> {
        let couplings = source.couplings(start);
        let cache = |events: &EventBlock| -> Result<_, StreamError> {
            let mut block = CachedBlock::with_backgrounds(source, events, composition.densities());
            let mut purity = Column::ONE;
            let mut by_purity = Default::default();
            if matches!(composition, Composition::MixedPerEvent) && role == SampleRole::Data {
                purity = events.columns[1].map(|purity| purity.clamp(SMALLEST_PURITY, 1.0));
                by_purity = sums_by_purity(&purity, &events.weight);
                block.backgrounds[0] =
                    Column::combine([&events.columns[0], &purity], |[density, f]| density * (1.0 - f) / f);
            }
            let amplitudes = block.amplitudes(source, start);
            let intensity = source.basis().intensity(&couplings, &amplitudes);
            require_density(events, &block, &intensity, role)?;
            let [constant, signal] =
                [purity.map(f64::ln), purity].map(|column| column.product(1.0, &events.weight).sum());
            let is_signed = events.weight.map(|weight| weight.min(0.0)).sum() < 0.0;
            let sums =
                SampleSums { totals: WeightTotals::of(&block), is_signed, constant, signal, by_purity };
            Ok((block.into_kept(&amplitudes, source), sums))
        };
        let tree = SumTree::default();
        let team = sample.team();
        let cache_batch = |position, batch: Batch| {
            let mut blocks = Vec::new();
            let mut sums = SampleSums::default();
            for events in &batch.blocks {
                let (block, block_sums) = cache(events)?;
                blocks.push(block);
                sums.absorb(block_sums);
            }
            tree.add(position, sums);
            Ok((position, blocks))
        };
        let batches = fold_share(sample, Vec::new(), cache_batch, |all, batch| {
            all.push(batch);
            Ok(())
        })?;
        let sums = tree.total(team.as_deref())?.unwrap_or_default();
        sums.totals.require_weight(role)?;
        Ok(Self { role, batches, team, sums })
    }

    /// Returns the same events with the amplitudes of a source in which nothing floats, but that prepares them
    /// alike.
    pub(crate) fn frozen(&self, source: &dyn AmplitudeSource, point: &Point) -> Self {
        let freeze = |block: &CachedBlock| block.clone().into_kept(&block.amplitudes(source, point), source);
        let batches = self
            .batches
            .par_iter()
            .map(|(position, blocks)| (*position, blocks.iter().map(freeze).collect()));
        Self { role: self.role, batches: batches.collect(), team: self.team.clone(), sums: self.sums }
    }

    /// Scales the weights so that they sum to `total`.
    pub(crate) fn scaled_to(mut self, total: f64) -> Self {
        let factor = total / self.sums.totals.weight;
        let totals = &mut self.sums.totals;
        self.batches
            .iter_mut()
            .flat_map(|(_, blocks)| blocks)
            .for_each(|block| block.weight = block.weight.map(|weight| factor * weight));
        totals.weight = total;
        totals.squared_weight *= factor * factor;
        self
    }
}
