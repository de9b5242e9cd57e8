//! A data set's events with their amplitudes cached, those of subtracted samples among them.

use argand_core::{
    AmplitudeSource, Batch, Column, EventBlock, EventStream, Jet, ParameterId, Point, StreamError,
    fold_batches,
};

use crate::cache::{CachedBlock, Totals};
use crate::error::{LikelihoodError, SampleRole};

/// A smaller per-event purity is raised to this, which changes no digit of the likelihood.
const SMALLEST_PURITY: f64 = 1e-50;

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
    /// The number of backgrounds that are densities.
    pub fn densities(&self) -> usize {
        match self {
            Self::Subtracted(_) => 0,
            Self::Mixed { backgrounds, .. } => backgrounds.len(),
            Self::MixedPerEvent => 1,
        }
    }

    /// The factors of the signal's density and of each background's.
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
pub(crate) struct Part {
    pub(crate) role: SampleRole,
    pub(crate) blocks: Vec<CachedBlock>,
    pub(crate) totals: Totals,
    /// With a purity f for each event, f I + (1 − f) B is written f (I + B (1 − f)/f). This is Σ w ln f.
    pub(crate) constant: f64,
    /// Σ w f.
    pub(crate) signal: f64,
}

impl Part {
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
            if matches!(composition, Composition::MixedPerEvent) {
                purity = events.columns[1].map(|purity| purity.clamp(SMALLEST_PURITY, 1.0));
                block.backgrounds[0] =
                    Column::combine([&events.columns[0], &purity], |[density, f]| density * (1.0 - f) / f);
            }
            let intensity = source.basis().intensity(&couplings, &source.amplitudes(&block.prepared, start));
            if let Some(lane) = (0..events.rows).find(|lane| !intensity.value().get(*lane).is_finite()) {
                return Err(
                    LikelihoodError::NotFinite { sample: role, row: events.first_row + lane as u64 }.into()
                );
            }
            let total =
                block.backgrounds.iter().fold(intensity, |total, density| total + Jet::from(density.clone()));
            if let Some((row, _)) = events.first_invalid(total.value(), f64::is_normal) {
                return Err(LikelihoodError::ZeroIntensity { sample: role, row }.into());
            }
            Ok((block, [purity.map(f64::ln), purity].map(|column| column.product(1.0, &events.weight).sum())))
        };
        let empty = Self { role, blocks: Vec::new(), totals: Totals::default(), constant: 0.0, signal: 0.0 };
        let cache_batch = |batch: Batch| batch.blocks.iter().map(cache).collect::<Result<Vec<_>, _>>();
        let part = fold_batches(sample, empty, cache_batch, |part, blocks| {
            for (block, [constant, signal]) in blocks {
                part.totals += Totals::of(&block.weight);
                (part.constant, part.signal) = (part.constant + constant, part.signal + signal);
                part.blocks.push(block);
            }
            Ok(())
        })?;
        part.totals.require_weight(role)?;
        Ok(part)
    }

    /// Scales the weights so that they sum to `total`.
    pub(crate) fn scaled_to(mut self, total: f64) -> Self {
        let factor = total / self.totals.weight;
        self.blocks.iter_mut().for_each(|block| block.weight = block.weight.map(|weight| factor * weight));
        self.totals = Totals {
            weight: total,
            squared_weight: factor * factor * self.totals.squared_weight,
            ..self.totals
        };
        self
    }
}
