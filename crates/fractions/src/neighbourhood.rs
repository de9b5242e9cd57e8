//! The fractions that parameters near a fit's give.

use argand_core::{AmplitudeSource, Point, Progress, tree_reduce};
use argand_likelihood::{CachedBlock, Gram, GramEntries};
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::fractions::{DrawnFractions, FractionValues};
use crate::integrals::numbers;
use crate::points::IntegrationPoints;
use crate::shape_series::ShapeSeries;
use crate::uncertainty::{Draw, Uncertainty};

/// One thread takes so many draws at a time.
const DRAWS_IN_TURN: usize = 16;
/// A series in the shapes is tried on so many draws.
const TRIAL_DRAWS: u64 = 12;
/// It may miss a fraction's spread over them by this share. The miss is mostly of third order, and changes the spread
/// itself much less.
const SERIES_TOLERANCE: f64 = 0.05;

/// A model's fractions near one point.
///
/// Each is the central value plus the change on about ten thousand points. The error of those points cancels
/// in the difference, so a draw costs little even when shapes float.
pub struct Neighbourhood<'a> {
    source: &'a dyn AmplitudeSource,
    central: FractionValues,
    blocks: Vec<CachedBlock>,
    /// The overlaps over the blocks that no parameter moves.
    fixed: Gram,
    /// The fractions that the blocks give at the centre.
    coarse: FractionValues,
    series: Option<ShapeSeries>,
}

impl<'a> Neighbourhood<'a> {
    /// Prepares the neighbourhood of `centre`, at which the precise fractions are `central`.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        centre: &Point,
        central: &FractionValues,
    ) -> Result<Self, SamplingError> {
        Ok(Self::on(source, centre, &IntegrationPoints::new(source, centre)?).with_central(central))
    }

    /// Prepares the neighbourhood of `centre` on some `points`. Its fractions are rough, but their changes are not.
    pub fn on(source: &'a dyn AmplitudeSource, centre: &Point, points: &IntegrationPoints) -> Self {
        Self::over(source, centre, points.coarse_blocks(source))
    }

    /// Gives it the precise fractions at its centre.
    #[must_use]
    pub fn with_central(self, central: &FractionValues) -> Self {
        Self { central: central.clone(), ..self }
    }

    /// Lets a series in the floating shapes stand for their amplitudes, if it gives the same fractions over the
    /// `uncertainty`. It does so unless a shape's error is a large part of its width.
    #[must_use]
    pub fn interpolated_over(self, uncertainty: &Uncertainty<'_>) -> Self {
        let basis = self.source.basis();
        if !basis.floats.contains(&true) {
            return self;
        }
        let series = ShapeSeries::new(uncertainty, &basis.shape_variables, |point| {
            self.gram(point, GramEntries::Floating)
        });
        Self { series: series.filter(|series| self.is_described_by(series, uncertainty)), ..self }
    }

    fn is_described_by(&self, series: &ShapeSeries, uncertainty: &Uncertainty<'_>) -> bool {
        let trial = |index: u64| {
            let point = uncertainty.draw(0, index).point;
            let couplings = numbers(self.source, &point);
            let by_series = FractionValues::new(self.source.basis(), &series.at(point.x())?, &couplings);
            Some([self.on_blocks(&point).fractions, by_series.fractions])
        };
        let Some(trials) = (0..TRIAL_DRAWS).into_par_iter().map(trial).collect::<Option<Vec<_>>>() else {
            return false;
        };
        self.coarse.fractions.iter().enumerate().all(|(index, central)| {
            let spread: f64 = trials.iter().map(|[direct, _]| (direct[index] - central).powi(2)).sum();
            let miss: f64 =
                trials.iter().map(|[direct, by_series]| (direct[index] - by_series[index]).powi(2)).sum();
            miss <= SERIES_TOLERANCE.powi(2) * spread + f64::EPSILON.powi(2) * 1e6
        })
    }

    /// Makes a neighbourhood whose fractions are those that these points give by themselves.
    pub(crate) fn over(source: &'a dyn AmplitudeSource, centre: &Point, blocks: Vec<CachedBlock>) -> Self {
        let none = FractionValues { fractions: Vec::new(), interference: Vec::new() };
        let fixed = Gram::zeros(source.basis().size());
        let mut neighbourhood =
            Self { source, central: none.clone(), blocks, fixed, coarse: none, series: None };
        neighbourhood.fixed = neighbourhood.gram(centre, GramEntries::Fixed);
        neighbourhood.coarse = neighbourhood.on_blocks(centre);
        neighbourhood.central = neighbourhood.coarse.clone();
        neighbourhood
    }

    fn gram(&self, point: &Point, entries: GramEntries) -> Gram {
        let mut gram = self.fixed.clone();
        for block in &self.blocks {
            gram.add_block(
                self.source.basis(),
                &block.amplitudes(self.source, point),
                &block.weight,
                entries,
            );
        }
        gram
    }

    fn on_blocks(&self, point: &Point) -> FractionValues {
        let moved = self.source.basis().floats.contains(&true).then(|| {
            let by_series = self.series.as_ref().and_then(|series| series.at(point.x()));
            by_series.unwrap_or_else(|| self.gram(point, GramEntries::Floating))
        });
        FractionValues::new(
            self.source.basis(),
            moved.as_ref().unwrap_or(&self.fixed),
            &numbers(self.source, point),
        )
    }

    /// Returns the fractions at `point`, or `None` where the model does not exist.
    pub fn at(&self, point: &Point) -> Option<FractionValues> {
        let mut values = self.on_blocks(point);
        let moved = values.fractions.iter_mut().chain(&mut values.interference);
        moved
            .zip(self.central.all().zip(self.coarse.all()))
            .for_each(|(value, (central, coarse))| *value = central + (*value - coarse));
        // The shift can take a fraction that is nearly zero just below it.
        values.fractions.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        Some(values).filter(|values| values.all().all(f64::is_finite))
    }

    /// Returns the fractions of `count` draws, less any at which the model does not exist.
    pub fn draws(
        &self,
        uncertainty: &Uncertainty<'_>,
        seed: u64,
        count: u64,
        progress: &dyn Progress,
    ) -> DrawnFractions {
        progress.begin("drawing pseudoexperiments", count);
        let of_draws = |indices: &[u64]| {
            let mut drawn = DrawnFractions::about(&self.central);
            for index in indices {
                progress.advance(1);
                self.at(&uncertainty.draw(seed, *index).point)
                    .into_iter()
                    .for_each(|values| drawn.push(values, &self.central));
            }
            drawn
        };
        tree_reduce(&Vec::from_iter(0..count), DRAWS_IN_TURN, &of_draws, &DrawnFractions::followed_by)
    }

    /// Returns the error of each fraction and interference term, to first order.
    pub fn linear_errors(&self, uncertainty: &Uncertainty<'_>) -> Option<FractionValues> {
        let centre = self.at(&uncertainty.centre().point)?;
        let of_steps = |steps: &[Draw]| {
            let mut squares = vec![0.0; centre.all().count()];
            for step in steps {
                let moved = self.at(&step.point)?;
                let changes = moved.all().zip(centre.all()).map(|(moved, central)| moved - central);
                squares.iter_mut().zip(changes).for_each(|(sum, change)| *sum += change * change);
            }
            Some(squares)
        };
        let add = |first: Option<Vec<f64>>, second: Option<Vec<f64>>| {
            Some(first?.into_iter().zip(second?).map(|(first, second)| first + second).collect())
        };
        let squares = tree_reduce(&uncertainty.steps(), DRAWS_IN_TURN, &of_steps, &add)?;
        let mut fractions =
            Vec::from_iter(squares.into_iter().map(|square| square.sqrt() / Uncertainty::STEP));
        let interference = fractions.split_off(centre.fractions.len());
        Some(FractionValues { fractions, interference })
    }
}
