//! Pulls, bias and coverage from toy experiments.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use argand_fractions::Uncertainty;
use argand_report::{Chart, Text, decimals_for, fixed};
use ndarray::Array1;

use serde::Serialize;
use serde_json::json;

use super::toy_maker::ToyMaker;
use super::{Study, quietly};
use crate::error::{Result, require_within};
use crate::fit::{Fit, likelihoods, wrapped};
use crate::options::Options;
use crate::tables::Table;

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

#[derive(Serialize)]
struct Summary {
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

impl Summary {
    /// Of each toy's residual and error. `None` for a quantity that has no error.
    fn new(name: String, toys: impl Iterator<Item = [f64; 2]>) -> Option<Self> {
        let (residuals, pulls): (Vec<f64>, Vec<f64>) = toys
            .filter(|[_, error]| *error > 1e-12)
            .map(|[residual, error]| (residual, residual / error))
            .unzip();
        let (residuals, pulls, count) =
            (Array1::from(residuals), Array1::from(pulls.clone()), pulls.len() as f64);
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
        let decimals = decimals_for(Some(self.bias_error), 4);
        let bias = format!("{} ± {}", fixed(self.bias, decimals), fixed(self.bias_error, decimals));
        vec![
            self.name.clone(),
            bias,
            fixed(self.pull_mean, 2),
            fixed(self.pull_width, 2),
            fixed(100.0 * self.coverage, 1),
        ]
    }

    fn histogram(&self) -> String {
        let count = |bin: i32| {
            self.pulls
                .iter()
                .filter(|pull| (2.0 * **pull).floor().clamp(-10.0, 9.0) == f64::from(bin))
                .count() as f64
        };
        let gaussian = (-100..=100)
            .map(|step| f64::from(step) / 20.0)
            .map(|pull| [pull, 0.5 * self.pulls.len() as f64 * (-pull * pull / 2.0).exp() / TAU.sqrt()]);
        let mut chart = Chart::new(
            Text::particles(&self.name),
            format!("Pull: mean {:.2}, width {:.2}", self.pull_mean, self.pull_width),
            "Toys",
        );
        chart
            .curve("Unit Gaussian", gaussian)
            .points("Toys", (-10..10).map(|bin| [0.5 * f64::from(bin) + 0.25, count(bin), count(bin).sqrt()]))
            .to_svg()
    }
}

impl Fit {
    /// Generates experiments like the fitted one, with its efficiency, backgrounds and sizes, and fits each.
    pub fn toys(&self, toys: &Toys, options: &Options) -> Result<Study> {
        require_within("--toys", toys.count, [2, 1_000_000])?;
        let (analysis, inner) = (self.baseline(options)?, quietly(options));
        let joint = analysis.joint()?;
        let (staged, truth, sources) =
            (analysis.staged(&joint, options)?, joint.start(), analysis.sources(&joint));
        let (likelihoods, coordinates) = (likelihoods(&analysis, &joint, &staged)?, &joint.coordinates);
        let maker = ToyMaker::new(&analysis, &staged, &likelihoods, &truth, options.seed)?;
        let (near, true_values) =
            (self.neighbourhoods(&sources, &truth)?, coordinates.reported(&coordinates.start()).values);

        // The residual and the error of each parameter, and then of each fraction.
        let measure = |index: u64| {
            let fitted = maker.fit(index, &joint, &likelihoods, Some(&truth), &inner)?;
            let Some((best, covariance)) =
                fitted.filter(|(best, _)| best.flat.is_empty() && best.at_bound.is_empty())
            else {
                return Ok(None);
            };
            let (reported, uncertainty) =
                (coordinates.reported(&best.x), Uncertainty::about(coordinates, best.x.clone(), &covariance));
            let variances = reported.jacobian.dot(&covariance).dot(&reported.jacobian.t());
            let parameters = coordinates.free().iter().enumerate().map(|(index, id)| {
                let residual = reported.values[index] - true_values[index];
                [
                    if coordinates.parameters()[*id].periodic { wrapped(residual) } else { residual },
                    variances[[index, index]].sqrt(),
                ]
            });
            let fractions: Option<Vec<_>> = near
                .iter()
                .map(|near| {
                    Some(
                        near.at(&coordinates.values(&best.x))?
                            .fractions
                            .into_iter()
                            .zip(near.linear_errors(&uncertainty)?),
                    )
                })
                .collect();
            Ok(fractions.map(|fractions| {
                let fractions = fractions
                    .into_iter()
                    .flatten()
                    .zip(&self.result.fractions)
                    .map(|((value, error), truth)| [value - truth.value, error]);
                parameters.chain(fractions).collect::<Vec<[f64; 2]>>()
            }))
        };
        let (settings, keys) =
            (json!([options.seed, options.starts]), Vec::from_iter((0..toys.count).map(Into::into)));
        let (fits, journal) =
            match self.divided(("toys", "fitting toys"), (&settings, &keys), options, |index| {
                measure(index as u64)
            })? {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let fits: Vec<Vec<[f64; 2]>> = fits.into_iter().flatten().collect();
        let summaries = |first: usize, names: Vec<String>| -> Vec<Summary> {
            (first..)
                .zip(names)
                .filter_map(|(index, name)| {
                    Summary::new(name, fits.iter().filter_map(|fit| fit.get(index).copied()))
                })
                .collect()
        };
        let parameters = summaries(0, joint.free_names().into_iter().map(str::to_owned).collect());
        let mut fractions =
            summaries(true_values.len(), self.result.fractions.iter().map(|own| own.name.clone()).collect());
        let failed = toys.count - fits.len() as u64;
        let result = json!({"toys": toys.count, "failed": failed, "seed": options.seed, "parameters": parameters, "fractions": fractions});
        fractions.iter_mut().for_each(|own| own.name += " (fraction)");
        let all = || parameters.iter().chain(&fractions);

        let off: Vec<String> =
            all().filter(|own| own.is_off()).map(|own| format!("`{}`", own.name)).collect();
        let is_weighted = self.result.datasets.iter().any(|set| set.sum_of_weights != set.events as f64);
        let warnings = [
            (failed > 0).then(|| format!("{failed} of {} toys found no sound minimum; they are left out, which can make the others' pulls look too good", toys.count)),
            (!off.is_empty()).then(|| format!("the pulls of {} are not those of a unit Gaussian; correct for the bias, or take these errors from `scan`", off.join(", "))),
            is_weighted.then(|| "the data are weighted, but the toys are as many unweighted events as the data are worth, so they do not test the weights".into()),
        ];
        let mut chart = Chart::new(format!("Pulls of {} toys", fits.len()), "Mean, and width less 1", "");
        chart
            .bars("Mean", all().map(|own| (Text::particles(&own.name), own.pull_mean)))
            .bars("Width − 1", all().map(|own| (Text::particles(&own.name), own.pull_width - 1.0)));
        let study = Study::new("toys", "Toy experiments", result, warnings.into_iter().flatten().collect())
            .table(Table::of_numbers(["Quantity", "Bias", "Pull mean", "Pull width", "Within one error [%]"], all().map(Summary::row)))
            .paragraph(format!("{} toys, of which {failed} failed. They are drawn from the fit's own MC, so they test `error` and not `error_mc`. Correct errors cover 68.3%.", toys.count))
            .figure(chart.to_svg());
        Ok(all()
            .take(MAX_HISTOGRAMS)
            .fold(study, |study, own| study.figure(own.histogram()))
            .resuming(&journal))
    }
}
