//! The overlaps of a model's amplitudes over flat phase space, without efficiency.

use argand_core::{
    AmplitudeSource, BLOCK, Batch, ComplexJet, EventBlock, EventStream, Point, SamplingChannel, StreamError,
    fold_batches, tree_reduce,
};
use argand_likelihood::{Gram, GramEntries};
use num_complex::Complex64;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::fractions::FractionValues;
use crate::mixture::REPLICAS;
use crate::points::{IntegrationPoints, ROUGH_MULTIPLES, SharedPoints};

/// However large its tolerance, a fraction is integrated to so many times the error of [`Precision::Full`].
const COARSEST: f64 = 4.0;
/// One replica takes at most this many blocks.
const MAX_BLOCKS: usize = (1 << 19) / BLOCK;

/// How far the engine's own integration goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// A few thousand points are taken, which is enough to choose a scale.
    Rough,
    /// About a hundred thousand points are taken, which is enough to compare one minimum with another.
    Moderate,
    /// Points are added until every fraction's error is under 0.003 percentage points for three bodies, 0.025
    /// for four, or 0.1 for more.
    Full,
}

/// The overlaps of a model's amplitudes at one point of the parameters, from several independent sets of events.
#[derive(Clone, Debug)]
pub struct Integrals {
    replicas: Vec<Gram>,
    /// The number of events used.
    pub events: u64,
}

/// Sums the overlaps over the block of `events` that each of some tasks stands for.
fn overlaps_over<Task: Sync>(
    source: &dyn AmplitudeSource,
    point: &Point,
    tasks: &[Task],
    events: impl Fn(&Task) -> EventBlock + Sync,
) -> Gram {
    let basis = source.basis();
    let sum_tasks = |tasks: &[Task]| {
        let mut sum = Gram::zeros(basis.size());
        for events in tasks.iter().map(&events) {
            sum.add_block(
                basis,
                &source.amplitudes(&source.prepare(&events), point),
                &events.weight,
                GramEntries::All,
            );
        }
        sum
    };
    tree_reduce(tasks, 8, &sum_tasks, &|mut sum, other| {
        sum += &other;
        sum
    })
}

impl Integrals {
    /// Integrates by quasi-random points on the model's peaks. The result depends on the model alone, not on a
    /// seed.
    pub fn internal(
        source: &dyn AmplitudeSource,
        point: &Point,
        precision: Precision,
    ) -> Result<Self, SamplingError> {
        let points = IntegrationPoints::new(source, point)?;
        match precision {
            Precision::Rough => Self::refined(source, point, &points, [1, ROUGH_MULTIPLES], |_| true),
            Precision::Moderate => {
                Self::refined(source, point, &points, [REPLICAS, ROUGH_MULTIPLES], |_| true)
            }
            Precision::Full => Self::within(source, point, &points, &[]),
        }
    }

    /// Integrates to [`Precision::Full`], or until the error of each fraction is within its entry of `tolerances`.
    pub fn within(
        source: &dyn AmplitudeSource,
        point: &Point,
        points: &IntegrationPoints,
        tolerances: &[f64],
    ) -> Result<Self, SamplingError> {
        let finest = match SamplingChannel::dimensions(source.decay()) {
            ..=2 => 3e-5,
            3..=5 => 2.5e-4,
            _ => 1e-3,
        };
        let tolerance = |index: usize| {
            tolerances.get(index).map_or(finest, |tolerance| tolerance.max(finest).min(COARSEST * finest))
        };
        Self::refined(
            source,
            point,
            points,
            [REPLICAS, if tolerances.is_empty() { ROUGH_MULTIPLES } else { 1 }],
            |integrals| {
                let errors = integrals.errors(source, point).fractions;
                errors.iter().enumerate().all(|(index, error)| *error < tolerance(index))
            },
        )
    }

    /// Gives so many replicas so many times the smallest set of points, and doubles that until it `is_enough`.
    fn refined(
        source: &dyn AmplitudeSource,
        point: &Point,
        points: &IntegrationPoints,
        [replicas, first_multiples]: [usize; 2],
        is_enough: impl Fn(&Self) -> bool,
    ) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let mut integrals = Self { replicas: vec![Gram::zeros(basis.size()); replicas], events: 0 };
        let mut multiples = 0..first_multiples;
        loop {
            let tasks = points.tasks(multiples.clone());
            integrals.replicas.par_iter_mut().enumerate().for_each(|(replica, gram)| {
                *gram += &overlaps_over(source, point, &tasks, |task| points.events(task, replica));
            });
            integrals.events += (multiples.len() * points.count() * replicas) as u64;
            if !integrals.gram().is_finite() {
                return Err(SamplingError::NotFinite);
            }
            if 4 * tasks.len() > MAX_BLOCKS || is_enough(&integrals) {
                return Ok(integrals);
            }
            multiples = multiples.end..2 * multiples.end;
        }
    }

    /// Integrates over about a thousand points that are flat in phase space. They may miss a narrow peak.
    pub fn glance(source: &dyn AmplitudeSource, point: &Point) -> Self {
        let points = IntegrationPoints::flat(source.decay());
        let tasks = points.tasks(0..1);
        let gram = overlaps_over(source, point, &tasks, |task| points.events(task, 0));
        Self { replicas: vec![gram], events: (tasks.len() * BLOCK) as u64 }
    }

    /// Integrates over points that other models share. The result has no errors.
    pub fn over_shared(source: &dyn AmplitudeSource, point: &Point, points: &SharedPoints) -> Self {
        let gram = overlaps_over(source, point, &points.blocks, EventBlock::clone);
        Self { replicas: vec![gram], events: (points.blocks.len() * BLOCK) as u64 }
    }

    /// Integrates over generator-level events, which must be flat in phase space once weighted.
    pub fn over_sample(
        source: &dyn AmplitudeSource,
        sample: &dyn EventStream,
        point: &Point,
    ) -> Result<Self, StreamError> {
        let basis = source.basis();
        let sum_blocks = |batch: Batch| {
            let sum_block = |events: &EventBlock| {
                let mut gram = Gram::zeros(basis.size());
                gram.add_block(
                    basis,
                    &source.amplitudes(&source.prepare(events), point),
                    &events.weight,
                    GramEntries::All,
                );
                gram
            };
            Ok(batch.blocks.iter().map(sum_block).collect::<Vec<_>>())
        };
        let mut turns = (0..REPLICAS).cycle();
        let mut replicas = fold_batches(
            sample,
            vec![Gram::zeros(basis.size()); REPLICAS],
            sum_blocks,
            |replicas, grams| {
                grams.iter().zip(&mut turns).for_each(|(gram, turn)| replicas[turn] += gram);
                Ok(())
            },
        )?;
        replicas.retain(|gram| gram.weight != 0.0);
        Ok(Self { replicas, events: sample.rows() })
    }

    /// Returns the overlaps, summed over the replicas.
    pub fn gram(&self) -> Gram {
        let mut sum = Gram::zeros(self.replicas.first().map_or(0, Gram::size));
        self.replicas.iter().for_each(|replica| sum += replica);
        sum
    }

    /// Whether anything can be said: there are events, and the model is finite at all of them.
    pub fn is_usable(&self) -> bool {
        let gram = self.gram();
        gram.weight > 0.0 && gram.is_finite()
    }

    /// Returns the fit fractions and interference fractions for the couplings at `point`.
    pub fn values(&self, source: &dyn AmplitudeSource, point: &Point) -> FractionValues {
        FractionValues::new(source.basis(), &self.gram(), &numbers(source, point))
    }

    /// Returns the jackknife errors of whatever `statistic` computes from the overlaps.
    fn jackknife(&self, statistic: impl Fn(&Gram) -> Vec<f64>) -> Vec<f64> {
        let total = self.gram();
        let count = self.replicas.len() as f64;
        let central = statistic(&total);
        let mut squares = vec![0.0; central.len()];
        for replica in &self.replicas {
            let mut rest = total.clone();
            rest.add_scaled(-1.0, replica);
            rest.weight -= replica.weight;
            squares
                .iter_mut()
                .zip(statistic(&rest).iter().zip(&central))
                .for_each(|(sum, (value, central))| *sum += (value - central).powi(2));
        }
        squares.iter().map(|sum| (sum * (count - 1.0) / count).sqrt()).collect()
    }

    /// Returns the integration error of each of the [`Self::values`]. They are NaN for a sample of a single block.
    pub fn errors(&self, source: &dyn AmplitudeSource, point: &Point) -> FractionValues {
        let basis = source.basis();
        let couplings = numbers(source, point);
        let mut fractions =
            self.jackknife(|gram| FractionValues::new(basis, gram, &couplings).all().collect());
        let interference = fractions.split_off(basis.reported().count());
        FractionValues { fractions, interference }
    }

    /// Returns the largest ratio, either way, between an amplitude's mean square here and in `exact`, among those
    /// that statistics cannot explain. The result is `None` if the sample looks flat.
    pub fn departure_from(&self, exact: &Self) -> Option<f64> {
        let means =
            |gram: &Gram| (0..gram.size()).map(|n| gram.get(n, n).re / gram.weight).collect::<Vec<_>>();
        let found = means(&self.gram());
        let expected = means(&exact.gram());
        let rows =
            found.iter().zip(&expected).zip(self.jackknife(means).into_iter().zip(exact.jackknife(means)));
        // The errors come from few replicas, so their tails are long and the limit is wide.
        let significant = rows.filter(|((found, expected), (error, exact_error))| {
            (*found - *expected).abs() > (8.0 * error.hypot(*exact_error)).max(0.01 * *expected)
        });
        significant.map(|((found, expected), _)| (found / expected).max(expected / found)).reduce(f64::max)
    }
}

/// Returns the values of a source's couplings, without derivatives.
pub(crate) fn numbers(source: &dyn AmplitudeSource, point: &Point) -> Vec<Complex64> {
    source.couplings(point).iter().map(ComplexJet::number).collect()
}
