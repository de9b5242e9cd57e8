//! Pulls, bias and coverage from toy experiments.

use std::ops::ControlFlow;

use argand_core::StreamError;
use argand_core::random::{Purpose, stream};
use argand_fractions::{Neighbourhood, Uncertainty};
use argand_likelihood::EventLikelihood;
use argand_report::{Chart, Table, Text, fixed, pull_histogram, with_error};
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::Serialize;
use serde_json::json;

use super::toy_maker::ToyMaker;
use super::{Study, quietly};
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result, require_within};
use crate::fit::{Fit, PreparedDataSet, Unfolding, likelihoods, minimised, wrapped};
use crate::model::ChannelSources;
use crate::sample::options::Options;

pub(super) const HEADING: &str = "Toy experiments";
/// Pull histograms are drawn for so many quantities; the summary has them all.
const MAX_HISTOGRAMS: usize = 60;

/// What [`Fit::toys`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Toys {
    /// By default 200.
    pub count: u64,
}

impl Default for Toys {
    fn default() -> Self {
        Self { count: 200 }
    }
}

/// How one quantity came out in all the toys.
#[derive(Clone, Serialize)]
struct PullSummary {
    name: String,
    /// The mean of fitted less true, and its error.
    bias: f64,
    bias_error: f64,
    pull_mean: f64,
    pull_width: f64,
    /// The share of toys within one error of the truth.
    coverage: f64,
    #[serde(skip)]
    pulls: Array1<f64>,
}

impl PullSummary {
    /// Of each toy's residual and error. `None` for a quantity that has no error.
    fn new(name: String, toys: impl Iterator<Item = [f64; 2]>) -> Option<Self> {
        let (residuals, pulls): (Vec<f64>, Vec<f64>) = toys
            .filter(|[_, error]| *error > 1e-12)
            .map(|[residual, error]| (residual, residual / error))
            .unzip();
        let residuals = Array1::from(residuals);
        let pulls = Array1::from(pulls);
        let count = pulls.len() as f64;
        (count > 1.0).then(|| Self {
            name,
            bias: residuals.sum() / count,
            bias_error: residuals.std(1.0) / count.sqrt(),
            pull_mean: pulls.sum() / count,
            pull_width: pulls.std(1.0),
            coverage: pulls.iter().filter(|pull| pull.abs() < 1.0).count() as f64 / count,
            pulls,
        })
    }

    /// Beyond what matters in practice, and beyond what chance explains.
    fn is_off(&self) -> bool {
        let noise = 3.5 / (self.pulls.len() as f64).sqrt();
        self.pull_mean.abs() > noise.max(0.25)
            || (self.pull_width - 1.0).abs() > (noise / 2f64.sqrt()).max(0.1)
    }

    fn row(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            with_error(self.bias, Some(self.bias_error), 4),
            fixed(self.pull_mean, 2),
            fixed(self.pull_width, 2),
            fixed(100.0 * self.coverage, 1),
        ]
    }

    fn histogram(&self) -> String {
        pull_histogram(Text::particles(&self.name), &self.pulls.to_vec(), "Toys")
    }
}

/// A toy's fitted less true value of one quantity, and its total error.
type ResidualAndError = [f64; 2];

/// A toy's variables and their whole covariance.
type ToyEstimate = (Vec<f64>, Array2<f64>);

/// Makes and fits the toys of one analysis, whose own values are the truth.
struct ToyFitter<'a> {
    analysis: &'a Analysis,
    joint: &'a FitParameters,
    staged: &'a [PreparedDataSet],
    maker: ToyMaker,
    /// For each channel.
    near: Vec<Neighbourhood<'a>>,
    true_fractions: Vec<f64>,
    options: Options,
}

impl ToyFitter<'_> {
    /// `None` unless the minimum is sound.
    fn estimate(
        &self,
        joint: &FitParameters,
        mut terms: Vec<EventLikelihood<'_>>,
    ) -> Result<Option<ToyEstimate>, StreamError> {
        let Some(found) = minimised(joint, &terms, &self.options)? else { return Ok(None) };
        let best = found.settled(joint, &mut terms, &self.options)?.best;
        if !(best.converged && best.flat.is_empty() && best.at_bound.is_empty()) {
            return Ok(None);
        }
        let calibration = self.analysis.calibration(joint, &terms, &best, Unfolding::FlatMcOnly)?;
        let calibration = calibration.filter(|known| known.errors.is_unfolded != Some(false));
        Ok(calibration.map(|known| {
            (best.x.iter().zip(&known.errors.shift).map(|(x, shift)| x + shift).collect(), known.total)
        }))
    }

    /// For each parameter, and then for each fraction.
    fn outcomes(&self, x: &[f64], covariance: &Array2<f64>) -> Option<Vec<ResidualAndError>> {
        let coordinates = &self.joint.coordinates;
        let truth = coordinates.reported(&coordinates.start()).values;
        let reported = coordinates.reported(x);
        let variances = reported.jacobian.dot(covariance).dot(&reported.jacobian.t());
        let parameter = |(index, id): (usize, &argand_core::ParameterId)| {
            let residual = reported.values[index] - truth[index];
            let is_periodic = coordinates.parameters()[*id].periodic;
            [if is_periodic { wrapped(residual) } else { residual }, variances[[index, index]].sqrt()]
        };
        let mut outcomes: Vec<ResidualAndError> =
            coordinates.free().iter().enumerate().map(parameter).collect();
        let uncertainty = Uncertainty::about(coordinates, x.to_vec(), covariance);
        let mut true_fractions = self.true_fractions.iter();
        for near in &self.near {
            let fitted = near
                .at(&coordinates.values(x))?
                .fractions
                .into_iter()
                .zip(near.linear_errors(&uncertainty)?.fractions);
            outcomes.extend(
                fitted.zip(&mut true_fractions).map(|((value, error), truth)| [value - truth, error]),
            );
        }
        Some(outcomes)
    }

    /// Of toy number `index`; `None` if its fit fails. Its constraints' means scatter about the truth, as repeated
    /// measurements would.
    fn fit(&self, index: u64) -> Result<Option<Vec<ResidualAndError>>> {
        let mut joint = self.joint.clone();
        let mut generator = stream(self.options.seed, Purpose::ToyConstraints, index);
        joint.constraints =
            joint.constraints.measured_again(&self.joint.start(), || generator.sample(StandardNormal));
        let staged = Vec::from_iter(
            self.maker.draw(index).iter().zip(self.staged).map(|(toy, real)| toy.staged_like(real)),
        );
        let Ok(terms) = likelihoods(self.analysis, &joint, &staged) else { return Ok(None) };
        let estimate = self.estimate(&joint, terms).map_err(Error::from_stream)?;
        Ok(estimate.and_then(|(x, covariance)| self.outcomes(&x, &covariance)))
    }
}

impl Fit {
    /// Generates experiments like the fitted one, with its efficiency, backgrounds and sizes, and fits each.
    pub fn toys(&self, toys: &Toys, options: &Options) -> Result<Study> {
        require_within("--toys", toys.count, [2, 1_000_000])?;
        let analysis = self.baseline(options)?;
        let joint = analysis.joint()?;
        let mut staged = analysis.staged(&joint, options)?;
        staged.iter_mut().for_each(PreparedDataSet::forgo_errors);
        let uncertainty = Uncertainty::new(&joint.coordinates, &self.covariance_of_variables(&joint));
        let sources = ChannelSources::integrands(
            &analysis.channels,
            &joint.views,
            &joint.coordinates.jets(&joint.coordinates.start()),
        );
        let fitter = ToyFitter {
            analysis: &analysis,
            joint: &joint,
            staged: &staged,
            maker: ToyMaker::new(
                &analysis,
                &joint,
                &staged,
                &likelihoods(&analysis, &joint, &staged)?,
                options.seed,
            )?,
            near: self.neighbourhoods(&sources, &uncertainty)?,
            true_fractions: self.result.fractions.iter().map(|fraction| fraction.value).collect(),
            options: Options { starts: options.fixed_starts().unwrap_or(1), ..quietly(options) },
        };
        let settings = json!([options.seed, fitter.options.starts]);
        let keys = Vec::from_iter((0..toys.count).map(Into::into));
        let (fits, journal) =
            match self.divided(("toys", "fitting toys"), (&settings, &keys), options, |index| {
                fitter.fit(index as u64)
            })? {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let fits: Vec<Vec<ResidualAndError>> = fits.into_iter().flatten().collect();
        let summaries = |first: usize, names: Vec<&str>| -> Vec<PullSummary> {
            let outcomes = |index: usize| fits.iter().filter_map(move |fit| fit.get(index).copied());
            (first..)
                .zip(names)
                .filter_map(|(index, name)| PullSummary::new(name.into(), outcomes(index)))
                .collect()
        };
        let fraction_names = self.result.fractions.iter().map(|fraction| fraction.name.as_str()).collect();
        let result = ToysResult {
            toys: toys.count,
            failed: toys.count - fits.len() as u64,
            seed: options.seed,
            parameters: summaries(0, joint.free_names()),
            fractions: summaries(joint.free_names().len(), fraction_names),
        };
        Ok(result.study(self).resuming(&journal))
    }
}

#[derive(Serialize)]
struct ToysResult {
    toys: u64,
    failed: u64,
    seed: u64,
    parameters: Vec<PullSummary>,
    fractions: Vec<PullSummary>,
}

impl ToysResult {
    /// Lists every quantity, with the fractions marked as such.
    fn quantities(&self) -> Vec<PullSummary> {
        let marked = |fraction: &PullSummary| PullSummary {
            name: format!("{} (fraction)", fraction.name),
            ..fraction.clone()
        };
        self.parameters.iter().cloned().chain(self.fractions.iter().map(marked)).collect()
    }

    fn warnings(&self, fit: &Fit) -> Vec<String> {
        let Self { toys, failed, .. } = self;
        let off = self.quantities().into_iter().filter(PullSummary::is_off);
        let off = Vec::from_iter(off.map(|quantity| format!("`{}`", quantity.name)));
        let is_weighted = fit.result.datasets.iter().any(|set| set.sum_of_weights != set.events as f64);
        let warnings = [
            (*failed > 0).then(|| format!("{failed} of {toys} toys found no sound minimum; they are left out, which can make the others' pulls look too good")),
            (!off.is_empty()).then(|| format!("the pulls of {} are not those of a unit Gaussian; correct for the bias, or take these errors from `scan`", off.join(", "))),
            is_weighted.then(|| "the data are weighted, but the toys are as many unweighted events as the data are worth, so they do not test the weights".into()),
            fit.outdated(),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn study(&self, fit: &Fit) -> Study {
        let Self { toys, failed, .. } = self;
        let quantities = self.quantities();
        let bars = |height: fn(&PullSummary) -> f64| {
            quantities.iter().map(move |quantity| (Text::particles(&quantity.name), height(quantity)))
        };
        let mut chart = Chart::new(format!("Pulls of {} toys", toys - failed), "Mean, and width less 1", "");
        chart.bars("Mean", bars(|quantity| quantity.pull_mean));
        chart.bars("Width − 1", bars(|quantity| quantity.pull_width - 1.0));

        let header = ["Quantity", "Bias", "Pull mean", "Pull width", "Within one error [%]"];
        let about = format!(
            "{toys} toys, of which {failed} failed. Each has its own data, MC and background sample, so they test the total error. Correct errors cover 68.3%."
        );
        let study = Study::new("toys", HEADING, self, self.warnings(fit))
            .table(Table::of_numbers(header, quantities.iter().map(PullSummary::row)))
            .paragraph(about)
            .figure(chart.to_svg());
        quantities.iter().take(MAX_HISTOGRAMS).map(PullSummary::histogram).fold(study, Study::figure)
    }
}
