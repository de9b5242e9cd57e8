//! A fit, from a model and two samples to a result.

mod diagnosis;
mod minimisation;
mod sample_checks;
mod starts;

use std::path::{Path, PathBuf};
use std::time::Instant;

use argand_core::Evaluation;
use argand_minimiser::distinct_minima;
use argand_samples::BadEvents;
use indexmap::IndexMap;
use ndarray::Array2;

use self::minimisation::Minimised;
use crate::error::{Error, Result};
use crate::fractions::{self, Fractions};
use crate::json::JsonFile;
use crate::model::Model;
use crate::options::Options;

use crate::result::{
    FORMAT, FitResult, FittedParameter, LocalMinimum, Probe, Provenance, SampleRecord, Status,
};
use crate::sample::Sample;

/// A finished fit: its result, and the model at the fitted values.
#[derive(Clone, Debug)]
pub struct Fit {
    model: Model,
    pub(crate) result: FitResult,
    /// Where relative paths in the provenance start.
    folder: PathBuf,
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

/// Fits `model` to `data`, normalising on `mc`: simulated events that are flat in phase space before the
/// selection, and so carry the efficiency.
///
/// A fit that ends badly is no error. Look at its [`FitResult::status`] and [`FitResult::warnings`].
pub fn fit(model: &Model, data: &Sample, mc: &Sample, options: &Options) -> Result<Fit> {
    options.check(model.source().basis().components.len())?;
    [data, mc].into_iter().chain(&options.gen_mc).try_for_each(|sample| sample.require_decay_of(model))?;
    let opening = (data.opening_time + mc.opening_time).as_secs_f64();
    let mut watch = Stopwatch { lap: Instant::now(), stages: IndexMap::from([("read".into(), opening)]) };

    let streams =
        [data.watched("reading data", &*options.progress), mc.watched("reading MC", &*options.progress)];
    let likelihood = minimisation::likelihood(model, [data, mc], [&streams[0], &streams[1]])?;
    watch.finish("prepare");
    let Minimised { all, best, covariance } = minimisation::minimised(model, &likelihood, options)?;

    let reported = model.coordinates().reported(&best.x);
    let diagnosis = diagnosis::diagnose(model, &best, &reported.jacobian);
    let fitted = model.with_values(model.free_names().zip(reported.values.iter().copied()))?;
    let rotated = reported.jacobian.dot(&covariance).dot(&reported.jacobian.t());
    let is_valid = |i: usize| diagnosis.has_error[i] && rotated[[i, i]].is_normal() && rotated[[i, i]] > 0.0;
    let covariance = Array2::from_shape_fn(rotated.dim(), |(i, j)| {
        if is_valid(i) && is_valid(j) { rotated[[i.min(j), i.max(j)]] } else { 0.0 }
    });
    let parameter = |(index, name): (usize, &str)| FittedParameter {
        name: name.into(),
        value: reported.values[index],
        error: is_valid(index).then(|| covariance[[index, index]].sqrt()),
    };
    watch.finish("minimise");

    let sample_warnings = sample_checks::warnings(model, [data, mc], &likelihood);

    let usable = usable_covariance(&fitted, diagnosis.status, &covariance);
    let Fractions { fractions, interference, integration, warnings } =
        fractions::with_errors(&fitted, usable.as_ref(), options)?;
    watch.finish("fractions");

    let minima = distinct_minima(&all).into_iter().map(|minimum| LocalMinimum {
        delta_nll: (minimum.value - best.value).max(0.0),
        count: minimum.count,
    });
    let result = FitResult {
        format: FORMAT,
        status: diagnosis.status,
        warnings: [diagnosis.warnings.clone(), fitted.warnings(), sample_warnings, warnings].concat(),
        nll: best.value,
        edm: best.distance,
        steps: best.steps,
        parameters: model.free_names().enumerate().map(parameter).collect(),
        covariance: covariance.rows().into_iter().map(|row| row.to_vec()).collect(),
        tied: tied_parameters(&fitted, usable.as_ref()),
        fractions,
        interference,
        integration,
        minima: minima.collect(),
        timing_s: watch.stages,
        provenance: Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            model: model.name().into(),
            data: data.record(),
            mc: mc.record(),
            gen_mc: options.gen_mc.as_ref().map(Sample::record),
            seed: options.seed,
            starts: options.starts,
            draws: options.draws,
            probe: Probe::of(&fitted),
        },
    };
    Ok(Fit { model: fitted, result, folder: PathBuf::new() })
}

/// The covariance of the fitted model's variables, from that of its free parameters, if errors can be propagated with it.
fn usable_covariance(fitted: &Model, status: Status, covariance: &Array2<f64>) -> Option<Array2<f64>> {
    let jacobian = fitted.coordinates().start_jacobian();
    matches!(status, Status::Converged | Status::AtBound).then(|| jacobian.dot(covariance).dot(&jacobian.t()))
}

fn tied_parameters(fitted: &Model, covariance: Option<&Array2<f64>>) -> Vec<FittedParameter> {
    let coordinates = fitted.coordinates();
    let point = coordinates.jets(&coordinates.start());
    let tied = |id: &argand_core::ParameterId| {
        let Evaluation { value, gradient, .. } = Evaluation::from_jet(&point[*id], point.variables());
        let error = covariance.map(|covariance| gradient.dot(&covariance.dot(&gradient)).max(0.0).sqrt());
        FittedParameter { name: coordinates.parameters()[*id].name.clone(), value, error }
    };
    coordinates.tied().iter().map(tied).collect()
}

impl Fit {
    /// Reads the fit that a folder holds.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let (folder, path) = (folder.as_ref(), folder.as_ref().join("result.json"));
        if !path.is_file() {
            return Err(Error::file(
                folder.display(),
                "there is no result.json here; give the `--out` folder of a fit",
            ));
        }
        let file = JsonFile::read(&path)?;
        file.require_format(FORMAT)?;
        let (result, model): (FitResult, _) = (file.typed()?, Model::load(folder.join("model.json"))?);

        let (summary, basis, size) = (model.summary(), model.source().basis(), result.parameters.len());
        let free = summary
            .parameters
            .iter()
            .filter(|parameter| parameter.free)
            .map(|parameter| (&parameter.name, parameter.value));
        let belongs = free.eq(result.parameters.iter().map(|parameter| (&parameter.name, parameter.value)))
            && basis
                .reported()
                .map(|component| &component.label.name)
                .eq(result.fractions.iter().map(|fraction| &fraction.name))
            && result.interference.len() == argand_fractions::component_pairs(basis.components.len()).count()
            && result.provenance.probe.agrees_with(&model)
            && result.covariance.len() == size
            && result
                .covariance
                .iter()
                .all(|row| row.len() == size && row.iter().all(|entry| entry.abs() < 1e150));
        if !belongs {
            return Err(Error::file(
                path.display(),
                "this is not the result of the model.json beside it, so one of them was edited; run the fit again",
            ));
        }
        Ok(Self { model, result, folder: folder.into() })
    }

    /// What the fit found.
    pub fn result(&self) -> &FitResult {
        &self.result
    }

    /// The model at the fitted values.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The fractions again, with other draws or over a generator-level sample.
    pub fn fractions(&self, options: &Options) -> Result<Fractions> {
        fractions::with_errors(&self.model, self.covariance().as_ref(), options)
    }

    /// Opens the data file that was fitted, or the same events at `moved_to`.
    pub fn open_data(&self, moved_to: Option<&Path>) -> Result<Sample> {
        self.reopen(&self.result.provenance.data, moved_to, "--data")
    }

    /// Opens the MC file that normalised the fit, or the same events at `moved_to`.
    pub fn open_mc(&self, moved_to: Option<&Path>) -> Result<Sample> {
        self.reopen(&self.result.provenance.mc, moved_to, "--mc")
    }

    fn reopen(&self, record: &SampleRecord, moved_to: Option<&Path>, flag: &str) -> Result<Sample> {
        let recorded = record.path.as_ref().map(|path| self.folder.join(path)).filter(|path| path.exists());
        let lost = || {
            Error::sample(
                record.path.as_deref().unwrap_or("the fit's sample"),
                format!("this file of the fit cannot be found; give its place with `{flag}`"),
            )
        };
        let path = moved_to.or(recorded.as_deref()).ok_or_else(lost)?;
        let sample = Sample::open(
            path,
            &self.model,
            if record.dropped > 0 { BadEvents::Drop } else { BadEvents::Error },
        )?;
        if sample.events() != record.events
            || record.checksum.is_some() && sample.record().checksum != record.checksum
        {
            return Err(sample.error(format!("these are not the {} events that were fitted; give the fitted file with `{flag}`, or fit again", record.events)));
        }
        Ok(sample)
    }

    /// Of the model's variables.
    pub(crate) fn covariance(&self) -> Option<Array2<f64>> {
        let size = self.result.parameters.len();
        usable_covariance(
            &self.model,
            self.result.status,
            &Array2::from_shape_fn((size, size), |(i, j)| self.result.covariance[i][j]),
        )
    }
}
