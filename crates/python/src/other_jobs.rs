//! The jobs beside the fit to events: learning a background, and the χ² fits of spectra, tables and correlators.

use std::path::PathBuf;

use argand::{
    Chi2Report, Document, Folder, LearnedBackground, Presentable, SyntheticCorrelators, TwoBodyOptions,
    TwoBodyTable,
};
use pyo3::prelude::*;

use crate::exchange::{Answer, JsonKeys, OutputPath, answer, answer_with, existing, raised};
use crate::fit::PyFit;
use crate::job::Job;
use crate::model::PyModel;

#[pyclass(frozen, name = "LearnedBackground", module = "argand._native")]
pub(crate) struct PyLearnedBackground(LearnedBackground);

#[pymethods]
impl PyLearnedBackground {
    #[new]
    fn new(job: &Job, model: PathBuf, keys: JsonKeys) -> PyResult<Self> {
        let inputs = job.inputs(&keys)?;
        job.run(|options| LearnedBackground::learn(model, &inputs, &options)).map(Self)
    }

    #[staticmethod]
    fn check_destination(path: PathBuf, force: bool) -> PyResult<()> {
        LearnedBackground::check_destination(path, existing(force)).map_err(raised)
    }

    fn answer(&self) -> Answer {
        answer(&self.0)
    }

    fn figures(&self, job: &Job) -> PyResult<Vec<String>> {
        job.run(|_| Ok(self.0.figures().into_iter().map(|(_, svg)| svg).collect()))
    }

    fn write(&self, job: &Job, path: PathBuf, force: bool) -> PyResult<()> {
        job.run(|_| self.0.write(path, existing(force)))
    }
}

#[pyclass(frozen, name = "Chi2Report", module = "argand._native")]
pub(crate) struct PyChi2Report(pub(crate) Chi2Report);

#[pymethods]
impl PyChi2Report {
    #[staticmethod]
    fn check_destination(path: PathBuf, force: bool) -> PyResult<()> {
        Folder::new(path, existing(force)).map(drop).map_err(raised)
    }

    fn answer(&self) -> Answer {
        answer_with(self.0.result(), &self.0.document())
    }

    fn is_trusted(&self) -> bool {
        self.0.is_trusted()
    }

    fn figures(&self) -> Vec<&str> {
        self.0.figures().map(|(_, svg)| svg).collect()
    }

    fn model(&self) -> Option<PyModel> {
        self.0.model().cloned().map(PyModel)
    }

    fn write(&self, job: &Job, path: PathBuf, force: bool) -> PyResult<()> {
        job.run(|_| Folder::new(path, existing(force))?.write_report(&self.0))
    }
}

#[pyfunction]
pub(crate) fn fit_spectra(
    job: &Job,
    model: &PyModel,
    table: PathBuf,
    starts: Option<u64>,
) -> PyResult<PyChi2Report> {
    job.run(|options| argand::fit_spectra(&model.0, table, starts, &options)).map(PyChi2Report)
}

#[pyclass(frozen, name = "TwoBodyTable", module = "argand._native")]
pub(crate) struct PyTwoBodyTable(TwoBodyTable);

#[pymethods]
impl PyTwoBodyTable {
    #[new]
    fn new(job: &Job, path: PathBuf) -> PyResult<Self> {
        job.run(|options| TwoBodyTable::load_with(path, &options.memory)).map(Self)
    }

    fn carry(
        &self,
        mode: &str,
        fit: &PyFit,
        component: &str,
        three_body: [f64; 2],
        vector_decay: [f64; 2],
    ) -> PyResult<Self> {
        self.0.clone().carry(mode, &fit.0, component, three_body, vector_decay).map(Self).map_err(raised)
    }

    fn fit(
        &self,
        job: &Job,
        scheme: Option<String>,
        scale: Option<f64>,
        starts: Option<u64>,
        draws: Option<u64>,
    ) -> PyResult<PyChi2Report> {
        let mut how = TwoBodyOptions::default();
        how.scheme = scheme;
        how.scale = scale;
        how.starts = starts;
        how.draws = draws;
        job.run(|options| self.0.fit(&how, &options)).map(PyChi2Report)
    }
}

#[pyfunction]
pub(crate) fn lattice(job: &Job, manifest: Option<PathBuf>) -> PyResult<PyChi2Report> {
    job.run(|options| argand::lattice(manifest.as_deref(), &options)).map(PyChi2Report)
}

#[pyfunction]
pub(crate) fn synthesise_correlators(
    job: &Job,
    out: OutputPath,
    ensembles: Vec<String>,
    configurations: Option<u64>,
    box_fm: Option<f64>,
    poles: bool,
) -> PyResult<Answer> {
    let (folder, force) = out;
    let mut recipe = SyntheticCorrelators::default();
    recipe.ensembles = ensembles;
    recipe.configurations = configurations;
    recipe.box_fm = box_fm;
    recipe.poles = poles;
    let made = job.run(|options| recipe.write(folder, existing(force), &options))?;
    let mut document = Document::default();
    document.paragraph(format!("Wrote correlators with V_eff(0) = {:.4?}.", made.true_v_eff_0));
    Ok(answer_with(&made, &document))
}
