//! A fit, from an analysis to a result.

mod cp_test;
mod data_sets;
mod diagnosis;
mod estimate;
mod goodness;
mod likelihoods;
mod minimisation;
mod sample_checks;
mod starts;
mod stored;

use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};
use std::time::Instant;

use argand_minimiser::{Minimum, distinct_minima};
use indexmap::IndexMap;
use ndarray::Array2;

use self::data_sets::Finished;
use self::estimate::Estimate;
use self::goodness::Comparison;
pub(crate) use self::likelihoods::{Staged, likelihoods};
pub(crate) use self::minimisation::{minimised, objective, objective_to};
pub(crate) use self::starts::start as random_start;
use crate::analysis::{Analysis, Channel, Joint, Merged, fraction_names};
use crate::error::{Error, Result};
use crate::fractions::{self, Fractions};
use crate::model::Model;
use crate::options::Options;
use crate::projections::PullMap;
use crate::result::{FORMAT, FitResult, LocalMinimum, Probe, Provenance};
use crate::sample::Sample;

/// So many of the lowest minima have their fractions listed.
const MINIMA_WITH_FRACTIONS: usize = 10;

/// A finished fit: its result, and its models at the fitted values.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) channels: Vec<Channel>,
    pub(crate) merged: Merged,
    pub(crate) result: FitResult,
    /// Where relative paths in the provenance start.
    folder: PathBuf,
    /// `None` for a fit that was read from a folder.
    pub(crate) analysis: Option<Analysis>,
    /// Likewise.
    pull_maps: Option<Vec<PullMap>>,
}

/// Times the stages of a job.
struct Stopwatch {
    lap: Instant,
    stages: IndexMap<String, f64>,
}

impl Stopwatch {
    fn finish(&mut self, stage: &str) {
        self.stages
            .insert(stage.into(), std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f64());
    }
}

/// An angle, between −π and π.
pub(crate) fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// Fits `model` to one sample of pure signal; short for [`Analysis::new`] and [`Analysis::fit`].
pub fn fit(model: &Model, data: &Sample, mc: &Sample, options: &Options) -> Result<Fit> {
    Analysis::new(model, data, mc)?.fit(options)
}

impl Analysis {
    /// Learns every background that has to be learned, and says what is doubtful about them.
    pub(crate) fn prepare_backgrounds(&self, options: &Options) -> Result<Vec<String>> {
        let prepared = self
            .datasets
            .iter()
            .map(|set| set.prepare_backgrounds(self.model_of(set).source().decay(), options));
        Ok(prepared.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Tells each process what the others cut and dropped in their shares.
    fn pool_counts(&self, options: &Options) -> Result<()> {
        let Some(team) = &options.team else { return Ok(()) };
        let mut files =
            self.datasets.iter().flat_map(|set| set.samples()).filter_map(|(_, sample)| sample.file());
        files.try_for_each(|file| file.pool_counts(&**team)).map_err(Error::from_stream)
    }

    /// Finds the likelihood's minimum, its errors, and the fit fractions.
    ///
    /// A fit that ends badly is no error. Look at its [`FitResult::status`] and [`FitResult::warnings`].
    pub fn fit(&self, options: &Options) -> Result<Fit> {
        self.channels
            .iter()
            .try_for_each(|channel| options.check(channel.model.source().basis().components.len()))?;
        options.check_gen_mc(&self.channels)?;
        let ends = self.merged_ends(options)?;
        let opening = self
            .datasets
            .iter()
            .flat_map(|set| set.samples())
            .map(|(_, sample)| sample.opening_time.as_secs_f64())
            .sum();
        let mut watch = Stopwatch { lap: Instant::now(), stages: IndexMap::from([("read".into(), opening)]) };
        let about_backgrounds =
            [self.prepare_backgrounds(options)?, self.closure_warnings(options)?].concat();
        watch.finish("background");

        let joint = self.joint()?;
        let staged = self.staged_for_comparison(&joint, options)?;
        let likelihoods = likelihoods(self, &joint, &staged)?;
        self.pool_counts(options)?;
        watch.finish("prepare");
        let minimised = match ends {
            Some(ends) => minimisation::merged(ends, &joint, &likelihoods, options),
            None => minimised(&joint, &likelihoods, options),
        }
        .map_err(Error::from_stream)?;
        let minimised = minimised.ok_or_else(|| self.error("the likelihood does not exist at the starting values; check the couplings, and that the MC covers the data"))?;
        watch.finish("minimise");

        let (best, estimate) = (
            &minimised.best,
            Estimate::new(self, &joint, &likelihoods, &minimised).map_err(Error::from_stream)?,
        );
        let mut fitted = self.with_values(joint.values_at(&estimate.x))?;
        fitted.channels.iter_mut().for_each(|channel| channel.gen_mc = options.gen_mc_of(channel));
        let finished = Finished {
            analysis: self,
            joint: &joint,
            staged: &staged,
            likelihoods: &likelihoods,
            estimate: &estimate,
        };
        let datasets = finished.results(&best.x).map_err(Error::from_stream)?;
        let about_samples = sample_checks::warnings(self, &joint, &likelihoods, &estimate.parameters);
        let cp_test = self
            .cp_test((&joint, &likelihoods), best, &(&estimate.covariances[0] + &estimate.covariances[1]))
            .map_err(Error::from_stream)?;
        watch.finish("errors");
        let comparison = Comparison {
            analysis: self,
            joint: &joint,
            staged: &staged,
            likelihoods: &likelihoods,
            surveys: &estimate.surveys,
        };
        let judged = (best.converged && !estimate.surveys.is_empty())
            .then(|| comparison.goodness(&best.x, &datasets, self.wants_report().then_some(options.seed)));
        let (goodness_of_fit, pull_maps) =
            judged.transpose().map_err(Error::from_stream)?.unwrap_or_default();
        let warnings = [
            estimate.warnings.clone(),
            fitted.warnings(),
            about_backgrounds,
            about_samples,
            finished.warnings(&datasets),
            goodness_of_fit.iter().filter_map(|own| own.warning()).collect(),
        ]
        .concat();
        drop(likelihoods);
        watch.finish("goodness");

        let [covariance, covariance_mc] =
            estimate.covariances.map(|own| own.rows().into_iter().map(|row| row.to_vec()).collect());
        let result = FitResult {
            format: FORMAT,
            status: estimate.status,
            warnings,
            nll: estimate.surveys.iter().fold(best.value, |nll, own| nll + own.correction),
            edm: best.distance,
            steps: best.steps,
            parameters: estimate.parameters,
            covariance,
            covariance_mc,
            tied: estimate.tied,
            fractions: Vec::new(),
            interference: Vec::new(),
            integration: Default::default(),
            datasets,
            minima: fitted.minima(&joint, &minimised.all, best.value, options),
            goodness_of_fit,
            cp_test,
            derived: Vec::new(),
            timing_s: IndexMap::new(),
            provenance: Provenance {
                version: env!("CARGO_PKG_VERSION").into(),
                model: self.name.clone(),
                samples: Vec::new(),
                seed: options.seed,
                starts: options.starts,
                draws: options.draws,
                analysis: fitted.to_json(),
                systematics_folder: self.systematics_folder(),
                probes: fitted.channels.iter().map(|channel| Probe::of(&channel.model)).collect(),
            },
        };
        let mut fit = Fit {
            merged: Merged::new(&fitted.channels)?,
            channels: fitted.channels.clone(),
            result,
            folder: PathBuf::new(),
            analysis: None,
            pull_maps: Some(pull_maps),
        };
        let Fractions { fractions, interference, integration, warnings } = fit.fractions(options)?;
        watch.finish("fractions");
        let mut warnings = [fit.result.warnings, warnings].concat();
        let mut seen = std::collections::HashSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        fit.result.provenance.samples = fitted.records();
        fit.result = FitResult {
            fractions,
            interference,
            integration,
            warnings,
            timing_s: watch.stages,
            ..fit.result
        };
        let own: Vec<f64> = fit.result.fractions.iter().map(|own| own.value).collect();
        fit.result
            .minima
            .iter_mut()
            .filter(|minimum| minimum.delta_nll == 0.0)
            .for_each(|minimum| minimum.fractions = own.clone());
        fit.result.derived = fit.own_derived(options)?;
        Ok(Fit { analysis: Some(fitted), ..fit })
    }

    /// The distinct minima among the `ends`, with the fractions of those above the `best`.
    fn minima(&self, joint: &Joint, ends: &[Minimum], best: f64, options: &Options) -> Vec<LocalMinimum> {
        let fractions_at = |end: &Minimum| -> Result<Vec<f64>> {
            let there = self.with_values(joint.values_at(&end.x))?;
            let of_channel = |channel: &Channel| {
                fractions::fractions(
                    &channel.model,
                    &Options { gen_mc: channel.gen_mc.clone(), ..options.clone() },
                )
            };
            Ok(there
                .channels
                .iter()
                .map(of_channel)
                .collect::<Result<Vec<_>>>()?
                .iter()
                .flat_map(|own| &own.fractions)
                .map(|own| own.value)
                .collect())
        };
        let listed = distinct_minima(ends).into_iter().enumerate().map(|(index, minimum)| {
            let end = ends
                .iter()
                .find(|end| end.value == minimum.value)
                .filter(|end| end.value > best && index < MINIMA_WITH_FRACTIONS);
            // A minimum at which the model has no fractions must not cost the fit its result.
            let fractions = end
                .and_then(|end| fractions_at(end).ok())
                .filter(|own| own.iter().all(|value| value.is_finite()));
            LocalMinimum {
                delta_nll: (minimum.value - best).max(0.0),
                count: minimum.count,
                fractions: fractions.unwrap_or_default(),
            }
        });
        listed.collect()
    }
}

impl Fit {
    /// What the fit found.
    pub fn result(&self) -> &FitResult {
        &self.result
    }

    /// The model at the fitted values; of several, that of the first data set.
    pub fn model(&self) -> &Model {
        &self.channels[0].model
    }

    /// Each distinct model at the fitted values, with the name of its first data set.
    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        self.channels.iter().map(|channel| (channel.name.as_str(), &channel.model))
    }

    /// The names that the result gives to a channel's components and groups.
    pub(crate) fn fraction_names(&self, channel: usize) -> impl Iterator<Item = String> {
        fraction_names(&self.channels, channel)
    }

    /// The folder that it was read from; empty for a new fit.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The fractions again, with other draws or over a generator-level sample.
    pub fn fractions(&self, options: &Options) -> Result<Fractions> {
        options.check_gen_mc(&self.channels)?;
        let mut all = Fractions::default();
        for (index, channel) in self.channels.iter().enumerate() {
            let options = Options { gen_mc: options.gen_mc_of(channel), ..options.clone() };
            let own = fractions::with_errors(&channel.model, self.covariances(index).as_ref(), &options)?;
            all.append(
                own,
                &self.fraction_names(index).collect::<Vec<_>>(),
                Some(&channel.name).filter(|_| self.channels.len() > 1),
            );
        }
        Ok(all)
    }

    /// Of one channel's own variables: the whole covariance, and its part from the finite MC. `None` if errors
    /// cannot be propagated.
    pub(crate) fn covariances(&self, channel: usize) -> Option<[Array2<f64>; 2]> {
        let (model, result) = (&self.channels[channel].model, &self.result);
        let position = |name: &str| result.parameters.iter().position(|own| own.name == name);
        let positions: Vec<usize> =
            self.merged.free_names(channel, model).map(position).collect::<Option<_>>()?;
        let jacobian = model.coordinates().start_jacobian();
        let [data, mc] = [&result.covariance, &result.covariance_mc].map(|whole| {
            jacobian
                .dot(&Array2::from_shape_fn(jacobian.dim(), |(i, j)| whole[positions[i]][positions[j]]))
                .dot(&jacobian.t())
        });
        result.status.has_covariance().then(|| [data + &mc, mc])
    }
}
