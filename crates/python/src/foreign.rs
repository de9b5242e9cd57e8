//! Other programs' models in, and ours out.

use std::path::PathBuf;

use argand::{ImportOptions, ImportedModel};
use pyo3::prelude::*;

use crate::exchange::{Answer, OutputPath, answer, existing, spelled};
use crate::job::Job;
use crate::model::PyModel;

/// Python gives the fields of [`ImportOptions`] as a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct ImportKeys {
    parameters: Option<PathBuf>,
    cartesian: bool,
    masses: Vec<(String, f64)>,
    lineshapes: Vec<(String, String)>,
    event_type: Option<String>,
    distribution: Option<String>,
}

impl From<ImportKeys> for ImportOptions {
    fn from(keys: ImportKeys) -> Self {
        let mut options = Self::default();
        options.parameters = keys.parameters;
        options.is_cartesian = keys.cartesian;
        options.masses = keys.masses;
        options.lineshapes = keys.lineshapes;
        options.event_type = keys.event_type;
        options.distribution = keys.distribution;
        options
    }
}

#[pyfunction]
pub(crate) fn import_model(
    job: &Job,
    path: PathBuf,
    keys: ImportKeys,
    out: Option<OutputPath>,
    analysis: Option<PathBuf>,
) -> PyResult<(Answer, PyModel)> {
    job.run(|_| {
        let imported = ImportedModel::read(path, &keys.into())?;
        let mut summary = match out {
            Some((out, force)) => imported.write(&out, analysis.as_deref(), existing(force))?,
            None => imported.summary(),
        };
        summary.notes = spelled(summary.notes);
        Ok((answer(&summary), PyModel(imported.model().clone())))
    })
}

#[pyfunction]
pub(crate) fn export_serialization(job: &Job, model: &PyModel, out: OutputPath) -> PyResult<Answer> {
    let (path, force) = out;
    job.run(|_| Ok(answer(&argand::export_serialization(&model.0, &path, existing(force))?)))
}

#[pyfunction]
pub(crate) fn export_evtgen(job: &Job, model: &PyModel, out: OutputPath) -> PyResult<Answer> {
    let (path, force) = out;
    job.run(|_| Ok(answer(&argand::export_evtgen(&model.0, &path, existing(force))?)))
}

#[pyfunction]
pub(crate) fn export_hepdata(job: &Job, folder: PathBuf, out: OutputPath) -> PyResult<Answer> {
    let (path, force) = out;
    job.run(|_| Ok(answer(&argand::export_hepdata(&folder, &path, existing(force))?)))
}
