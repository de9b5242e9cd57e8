//! What a fit takes, and its likelihood as a function.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::exchange::{Answer, JsonKeys, OutputPath, answer, answer_with, existing, spelled};
use crate::fit::PyFit;
use crate::job::Job;
use crate::other_jobs::PyChi2Report;

#[pyclass(frozen, name = "Analysis", module = "argand._native")]
pub(crate) struct PyAnalysis(pub(crate) argand::Analysis);

#[pyclass(frozen, name = "Likelihood", module = "argand._native")]
pub(crate) struct PyLikelihood(argand::Likelihood);

#[pyfunction]
pub(crate) fn inspect(job: &Job, paths: Vec<PathBuf>) -> PyResult<Answer> {
    let inspection = job.run(|options| options.memory.inspect(&paths))?;
    let mut document = argand::Document::default();
    document.listing(inspection.to_string());
    Ok(answer_with(&inspection, &document))
}

#[pymethods]
impl PyAnalysis {
    #[new]
    fn new(job: &Job, path: PathBuf, keys: JsonKeys) -> PyResult<Self> {
        let inputs = job.inputs(&keys)?;
        job.run(|_| argand::Analysis::load(path, &inputs)).map(Self)
    }

    fn out(&self) -> Option<PathBuf> {
        self.0.out().map(Into::into)
    }

    fn wants_report(&self) -> bool {
        self.0.wants_report()
    }

    fn notes(&self) -> Vec<String> {
        spelled(self.0.notes())
    }

    fn summary(&self, job: &Job) -> PyResult<Answer> {
        job.run_with(self.0.options(), |options| Ok(answer(&self.0.summary(&options)?)))
    }

    fn fit(&self, job: &Job) -> PyResult<PyFit> {
        job.run_with(self.0.options(), |options| self.0.fit(&options)).map(PyFit)
    }

    fn slices(&self, job: &Job, variable: String, edges: Vec<f64>) -> PyResult<PyChi2Report> {
        job.run_with(self.0.options(), |options| {
            self.0.slices(&argand::Slices::new(variable, edges), &options)
        })
        .map(PyChi2Report)
    }

    /// Returns the warnings of the studies.
    fn analyse(&self, job: &Job, out: OutputPath) -> PyResult<Vec<String>> {
        let (path, force) = out;
        let analysed = job.run_with(self.0.options(), |options| {
            argand::Folder::analyse(path, existing(force), &self.0, &options)
        })?;
        Ok(spelled(analysed.warnings))
    }

    fn likelihood(&self, job: &Job) -> PyResult<PyLikelihood> {
        job.run_with(self.0.options(), |options| self.0.likelihood(&options)).map(PyLikelihood)
    }
}

#[pymethods]
impl PyLikelihood {
    fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    fn start(&self) -> Vec<f64> {
        self.0.start()
    }

    fn bounds(&self) -> Vec<(f64, f64)> {
        self.0.bounds().into_iter().map(Into::into).collect()
    }

    fn value(&self, job: &Job, parameters: Vec<f64>) -> PyResult<f64> {
        job.run(|_| self.0.value(&parameters))
    }

    fn value_and_gradient(&self, job: &Job, parameters: Vec<f64>) -> PyResult<(f64, Vec<f64>)> {
        job.run(|_| self.0.value_and_gradient(&parameters))
    }
}
