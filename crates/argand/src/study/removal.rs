//! One component's removal from a fit, in the data and in toys that lack it.

use argand_core::StreamError;
use argand_fractions::Gauge;
use argand_likelihood::{EventLikelihood, FrozenShapes};
use argand_minimiser::{Minimum, minimise};

use super::toy_maker::ToyMaker;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{
    Calibration, PreparedDataSet, Unfolding, floating_peaks, likelihoods, minimised, minimised_from,
    objective, shape_variables,
};
use crate::sample::options::Options;

/// A floating mass is tried at no more than so many places in its range.
const MOST_MASSES: usize = 2000;
/// So many of the best of them are fitted with the shapes floating.
const RELEASED_MASSES: usize = 2;

/// A model with a component and without it.
pub(super) struct Removal<'a> {
    pub(super) whole: &'a Analysis,
    pub(super) joint: &'a FitParameters,
    pub(super) channel: usize,
    /// The positions in that channel of the components that are removed.
    pub(super) components: Vec<usize>,
    /// The fractions of that channel's components.
    pub(super) fractions: Vec<f64>,
    /// The variables that the fit without it does not have.
    pub(super) lost: Vec<usize>,
}

/// Masses for one variable, half a width apart over all of its range.
struct MassGrid {
    variable: usize,
    masses: Vec<f64>,
}

impl Removal<'_> {
    /// What turns 2ΔNLL into a χ², given the minimum `x` of the whole model and its errors.
    pub(super) fn scale(&self, x: &[f64], calibration: &Calibration) -> f64 {
        let source = &self.whole.sources(self.joint)[self.channel];
        let gauge = Gauge::new(&**source, &self.joint.coordinates.slopes(x), &self.fractions);
        calibration.scale(&gauge.presence(&self.components, &self.lost))
    }

    /// Lays a grid over each mass that floats, and means nothing without the component.
    fn mass_grids(&self) -> Vec<MassGrid> {
        let coordinates = &self.joint.coordinates;
        let source = &self.whole.sources(self.joint)[self.channel];
        let x = coordinates.start();
        let mut grids = Vec::<MassGrid>::new();
        for floating in floating_peaks(&**source, coordinates, &x) {
            let is_new = grids.iter().all(|grid| grid.variable != floating.variable);
            if !(floating.moves_mass && self.lost.contains(&floating.variable) && is_new) {
                continue;
            }
            let [least, most] = coordinates.bounds()[floating.variable];
            let offset = x[floating.variable] - floating.peak.mass;
            let [low, high] =
                source.decay().mass_range(floating.subset).map(|limit| (limit + offset).clamp(least, most));
            let count = ((2.0 * (high - low) / floating.peak.width).ceil() as usize).clamp(1, MOST_MASSES);
            let masses = (0..count).map(|step| low + (high - low) * (step as f64 + 0.5) / count as f64);
            grids.push(MassGrid { variable: floating.variable, masses: masses.collect() });
        }
        grids
    }

    /// Counts the places at which the component could have fitted a fluctuation, because its masses float. Each count
    /// is rounded up to a power of two, so that it gives no blinded width away.
    pub(super) fn trials(&self) -> u64 {
        let counts = self.mass_grids().into_iter().map(|grid| grid.masses.len().next_power_of_two() as u64);
        counts.fold(1, u64::saturating_mul)
    }

    /// The points with the lowest objective over the grid, each with its couplings fitted and the shapes held.
    fn best_masses(
        &self,
        grid: &MassGrid,
        terms: &[EventLikelihood<'_>],
    ) -> Result<Vec<Vec<f64>>, StreamError> {
        let coordinates = &self.joint.coordinates;
        let mut found: Vec<Minimum> = Vec::new();
        for &mass in &grid.masses {
            let mut x = coordinates.start();
            x[grid.variable] = mass;
            let mut bounds = coordinates.bounds();
            for shape in shape_variables(terms) {
                bounds[shape] = [x[shape]; 2];
            }
            let sources = Vec::from_iter(
                terms.iter().map(|term| FrozenShapes::new(term.source(), coordinates.values(&x))),
            );
            let frozen: Vec<_> = terms
                .iter()
                .zip(&sources)
                .map(|(term, source)| term.frozen(source))
                .collect::<Result<_, _>>()?;
            found.push(minimise(&|x| objective(self.joint, &frozen, x), &x, &bounds)?);
        }
        found.retain(|minimum| minimum.value.is_finite());
        found.sort_by(|a, b| a.value.total_cmp(&b.value));
        Ok(found.into_iter().take(RELEASED_MASSES).map(|minimum| minimum.x).collect())
    }
}

/// Toys in which a component is absent.
pub(super) struct NullToys<'a> {
    removal: &'a Removal<'a>,
    /// The analysis without the component, at its own minimum.
    reduced: &'a Analysis,
    reduced_joint: FitParameters,
    /// Of the whole model, and of the reduced one.
    staged: [Vec<PreparedDataSet>; 2],
    maker: ToyMaker,
    grid: Option<MassGrid>,
    options: Options,
}

impl<'a> NullToys<'a> {
    pub(super) fn new(removal: &'a Removal<'a>, reduced: &'a Analysis, options: &Options) -> Result<Self> {
        let reduced_joint = reduced.joint()?;
        let staged =
            [removal.whole.staged(removal.joint, options)?, reduced.staged(&reduced_joint, options)?];
        let truth = likelihoods(reduced, &reduced_joint, &staged[1])?;
        let maker = ToyMaker::new(reduced, &reduced_joint, &staged[1], &truth, options.seed)?;
        drop(truth);
        let options = Options { starts: options.fixed_starts().unwrap_or(1), ..options.clone() };
        let grid = removal.mass_grids().into_iter().next();
        Ok(Self { removal, reduced, reduced_joint, staged, maker, grid, options })
    }

    fn fitted(
        &self,
        with: &[EventLikelihood<'_>],
        without: &[EventLikelihood<'_>],
    ) -> Result<Option<f64>, StreamError> {
        let Removal { whole, joint, .. } = self.removal;
        let absent = minimised(&self.reduced_joint, without, &self.options)?.map(|found| found.best);
        let mut ends = Vec::from_iter(minimised(joint, with, &self.options)?.map(|found| found.best));
        for start in self
            .grid
            .iter()
            .map(|grid| self.removal.best_masses(grid, with))
            .next()
            .transpose()?
            .unwrap_or_default()
        {
            ends.push(minimised_from(&start, joint, with, &self.options)?);
        }
        let present = Minimum::best(ends.iter().filter(|end| end.converged));
        let Some((present, absent)) = present.zip(absent.filter(|absent| absent.converged)) else {
            return Ok(None);
        };
        let calibration = whole.calibration(joint, with, present, Unfolding::FlatMcOnly)?;
        Ok(calibration
            .map(|known| 2.0 * (absent.value - present.value) * self.removal.scale(&present.x, &known)))
    }

    /// The χ² that the component gains in toy number `index`; `None` if a fit fails.
    pub(super) fn chi2(&self, index: u64) -> Result<Option<f64>> {
        let toy = self.maker.draw(index);
        let staged = self
            .staged
            .each_ref()
            .map(|real| Vec::from_iter(toy.iter().zip(real).map(|(set, staged)| set.staged_like(staged))));
        let with = likelihoods(self.removal.whole, self.removal.joint, &staged[0]);
        let without = likelihoods(self.reduced, &self.reduced_joint, &staged[1]);
        let (Ok(with), Ok(without)) = (with, without) else { return Ok(None) };
        self.fitted(&with, &without).map_err(Error::from_stream)
    }
}
