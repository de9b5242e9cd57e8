//! A fit, from an analysis to a result.

mod data_sets;
mod diagnosis;
mod estimate;
mod likelihoods;
mod minimisation;
mod sample_checks;
mod starts;
mod stored;

use std::f64::consts::{PI, TAU};
use std::path::PathBuf;
use std::time::Instant;

use argand_minimiser::distinct_minima;
use indexmap::IndexMap;
use ndarray::Array2;

use self::data_sets::Finished;
use self::estimate::Estimate;
use crate::analysis::{Analysis, Channel, Merged, qualified};
use crate::error::{Error, Result};
use crate::fractions::{self, Fractions};
use crate::model::Model;
use crate::options::Options;
use crate::result::{FORMAT, FitResult, LocalMinimum, Probe, Provenance};
use crate::sample::Sample;

/// A finished fit: its result, and its models at the fitted values.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) channels: Vec<Channel>,
    merged: Merged,
    pub(crate) result: FitResult,
    /// Where relative paths in the provenance start.
    folder: PathBuf,
    /// `None` for a fit that was read from a folder.
    pub(crate) analysis: Option<Analysis>,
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
fn wrapped(angle: f64) -> f64 {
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

    /// Finds the likelihood's minimum, its errors, and the fit fractions.
    ///
    /// A fit that ends badly is no error. Look at its [`FitResult::status`] and [`FitResult::warnings`].
    pub fn fit(&self, options: &Options) -> Result<Fit> {
        self.channels
            .iter()
            .try_for_each(|channel| options.check(channel.model.source().basis().components.len()))?;
        options.check_gen_mc(&self.channels)?;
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
        let staged = self.staged(&joint, options)?;
        let likelihoods = likelihoods::likelihoods(self, &joint, &staged)?;
        watch.finish("prepare");
        let minimised = minimisation::minimised(&joint, &likelihoods, options).map_err(Error::from_stream)?;
        let minimised = minimised.ok_or_else(|| self.error("the likelihood does not exist at the starting values; check the couplings, and that the MC covers the data"))?;
        watch.finish("minimise");

        let (best, estimate) = (
            &minimised.best,
            Estimate::new(self, &joint, &likelihoods, &minimised).map_err(Error::from_stream)?,
        );
        let mut fitted = self.with_values(estimate.parameters.iter().map(|own| (&own.name, own.value)))?;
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
        let warnings = [
            estimate.warnings.clone(),
            fitted.warnings(),
            about_backgrounds,
            about_samples,
            finished.warnings(&datasets),
        ]
        .concat();
        drop(likelihoods);
        watch.finish("errors");

        let minima = distinct_minima(&minimised.all).into_iter().map(|minimum| LocalMinimum {
            delta_nll: (minimum.value - best.value).max(0.0),
            count: minimum.count,
        });
        let [covariance, covariance_mc] =
            estimate.covariances.map(|own| own.rows().into_iter().map(|row| row.to_vec()).collect());
        let result = FitResult {
            format: FORMAT,
            status: estimate.status,
            warnings,
            nll: best.value,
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
            minima: minima.collect(),
            timing_s: IndexMap::new(),
            provenance: Provenance {
                version: env!("CARGO_PKG_VERSION").into(),
                model: self.name.clone(),
                samples: Vec::new(),
                seed: options.seed,
                starts: options.starts,
                draws: options.draws,
                analysis: fitted.to_json(),
                probes: fitted.channels.iter().map(|channel| Probe::of(&channel.model)).collect(),
            },
        };
        let mut fit = Fit {
            merged: Merged::new(&fitted.channels)?,
            channels: fitted.channels.clone(),
            result,
            folder: PathBuf::new(),
            analysis: None,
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
        Ok(Fit { analysis: Some(fitted), ..fit })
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
        self.channels[channel].model.source().basis().reported().map(move |component| {
            let name = &component.label.name;
            qualified(&self.channels, channel, name, |other| {
                other.source().basis().reported().any(|own| own.label.name == *name)
            })
        })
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
