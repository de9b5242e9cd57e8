//! The mean intensity over flat phase space and over a part of it, with derivatives.

use argand_core::{AmplitudeSource, EventBlock, Jet, Point, Term, tree_reduce};
use ndarray::Array3;

use crate::error::SamplingError;
use crate::points::{IntegrationPoints, SharedPoints};
use crate::region::RegionIndicator;

/// The means take this many times the smallest set of integration points, which makes about two million.
const MULTIPLES: usize = 512;
/// Coarse means take this many times.
const COARSE_MULTIPLES: usize = 32;

/// These are means over flat phase space: first of the whole intensity, and then of each component's and each
/// group's alone.
pub struct MeanIntensities {
    /// The means over all of phase space.
    pub everywhere: Vec<Jet>,
    /// The means of the intensities with everything outside the region set to zero.
    pub inside: Vec<Jet>,
}

impl MeanIntensities {
    /// Integrates a source, given one point without derivatives and with them. `region` is 1 for events inside it,
    /// and otherwise 0. Second derivatives in `point` are ignored.
    pub fn new(
        source: &dyn AmplitudeSource,
        points: [&Point; 2],
        region: &RegionIndicator<'_>,
    ) -> Result<Self, SamplingError> {
        Self::over(MULTIPLES, source, points, region)
    }

    /// Integrates as [`Self::new`] does, over fewer points. They are the same for like models, so differences stay precise.
    pub fn coarse(
        source: &dyn AmplitudeSource,
        points: [&Point; 2],
        region: &RegionIndicator<'_>,
    ) -> Result<Self, SamplingError> {
        Self::over(COARSE_MULTIPLES, source, points, region)
    }

    fn over(
        multiples: usize,
        source: &dyn AmplitudeSource,
        [values, point]: [&Point; 2],
        region: &RegionIndicator<'_>,
    ) -> Result<Self, SamplingError> {
        let points = IntegrationPoints::new(source, values)?;
        Self::over_tasks(source, point, region, &points.tasks(0..multiples), |task| points.events(task, 0))
    }

    /// Integrates over points that other models share, if they are of this decay, and otherwise coarsely.
    pub fn over_shared(
        shared: &SharedPoints,
        source: &dyn AmplitudeSource,
        points: [&Point; 2],
        region: &RegionIndicator<'_>,
    ) -> Result<Self, SamplingError> {
        if !shared.are_of(source.decay()) {
            return Self::coarse(source, points, region);
        }
        Self::over_tasks(source, points[1], region, &shared.blocks, EventBlock::clone)
    }

    /// Integrates over the block of `events` that each of some tasks stands for.
    fn over_tasks<Task: Sync>(
        source: &dyn AmplitudeSource,
        point: &Point,
        region: &RegionIndicator<'_>,
        tasks: &[Task],
        events: impl Fn(&Task) -> EventBlock + Sync,
    ) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let couplings = source.couplings(point);
        let sum_tasks = |tasks: &[Task]| {
            let mut sums = Array3::<f64>::zeros((2, 1 + basis.reported().count(), 1 + point.variables()));
            let mut weight = 0.0;
            for events in tasks.iter().map(&events) {
                let amplitudes = source.amplitudes(&source.prepare(&events), point);
                let weights = [events.weight.clone(), events.weight.product(1.0, &region(&events))];
                let parts = basis
                    .reported()
                    .map(|component| basis.partial_intensity(component, &couplings, &amplitudes));
                for (row, intensity) in
                    std::iter::once(basis.intensity(&couplings, &amplitudes)).chain(parts).enumerate()
                {
                    for (column, values) in intensity
                        .slopes()
                        .map(|(variable, slope)| (1 + variable, slope))
                        .chain([(0, intensity.value())])
                    {
                        weights.iter().enumerate().for_each(|(kind, weight)| {
                            sums[[kind, row, column]] += values.product(1.0, weight).sum()
                        });
                    }
                }
                weight += events.weight.sum();
            }
            (sums, weight)
        };
        let (sums, weight) =
            tree_reduce(tasks, 8, &sum_tasks, &|(sums, weight), (later_sums, later_weight)| {
                (sums + later_sums, weight + later_weight)
            });
        let means = sums / weight;
        if !means.iter().all(|mean| mean.is_finite()) {
            return Err(SamplingError::NotFinite);
        }
        let jet = |row: ndarray::ArrayView1<'_, f64>| {
            let mut jet = Jet::from(row[0]);
            (0..)
                .zip(row.iter().skip(1))
                .for_each(|(variable, slope)| jet.set_term(Term::First(variable), *slope));
            jet
        };
        let [everywhere, inside] =
            [0, 1].map(|kind| means.index_axis(ndarray::Axis(0), kind).rows().into_iter().map(jet).collect());
        Ok(Self { everywhere, inside })
    }
}
