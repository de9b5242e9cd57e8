//! A finished fit, its folder and its studies.

use std::path::PathBuf;

use argand::{
    Existing, FigureFormat, Folder, Fractions, NewStates, Options, Presentable, Scan, Search, Selection,
    Sheet, Significance, Systematics, TableFormat, Toys,
};
use pyo3::prelude::*;

use crate::analysis::PyAnalysis;
use crate::exchange::{
    Answer, DerivationKeys, OutputPath, answer, answer_with, curve_answer, exception, existing, from_json,
    raised, spelled, to_json,
};
use crate::job::Job;
use crate::model::{PyModel, SampleKeys, open};

#[pyclass(frozen, name = "Fit", module = "argand._native")]
pub(crate) struct PyFit(pub(crate) argand::Fit);

#[pyclass(frozen, name = "Study", module = "argand._native")]
pub(crate) struct PyStudy(pub(crate) argand::Study);

#[pymethods]
impl PyStudy {
    fn answer(&self) -> Answer {
        answer_with(self.0.result(), &self.0.document())
    }

    fn model_json(&self) -> Option<&str> {
        self.0.model_json()
    }

    fn figures(&self) -> Vec<&str> {
        self.0.figures().map(|(_, svg)| svg).collect()
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SearchKeys {
    chains: Vec<String>,
    threshold: f64,
    only: Vec<String>,
    without: Vec<String>,
    max_spin: Option<f64>,
    max_wave: Option<usize>,
    new_states: bool,
}

/// Finds the choice that the argument `argument` names.
fn chosen<T: Copy>(argument: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|(known, _)| *known == name).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(known, _)| *known).collect();
        exception("InputError", format!("{argument}: `{name}` is unknown; choose from {}", names.join(", ")))
    })
}

#[pyfunction]
pub(crate) fn check_folder(path: PathBuf, force: bool, analysis: &PyAnalysis) -> PyResult<()> {
    Folder::new(path, existing(force)).and_then(|folder| folder.check_for(&analysis.0)).map_err(raised)
}

/// Returns the text and the warnings.
#[pyfunction]
pub(crate) fn tables(
    job: &Job,
    folders: Vec<PathBuf>,
    format: &str,
    names: Vec<String>,
) -> PyResult<(String, Vec<String>)> {
    let formats = [
        ("markdown", TableFormat::Markdown),
        ("latex", TableFormat::Latex),
        ("latex_document", TableFormat::LatexDocument),
        ("csv", TableFormat::Csv),
    ];
    let format = chosen("format", format, &formats)?;
    let (text, warnings) = job.run(|_| {
        argand::chosen_tables(&folders, format, &Vec::from_iter(names.iter().map(String::as_str)))
    })?;
    Ok((text, spelled(warnings)))
}

impl PyFit {
    /// Runs `work` with the fit's own seed, and its number of draws if it made any.
    fn run<T: Send>(&self, job: &Job, work: impl FnOnce(Options) -> argand::Result<T> + Send) -> PyResult<T> {
        let mut options = Options::default();
        let provenance = &self.0.result().provenance;
        options.seed = provenance.seed;
        options.draws = if provenance.draws > 0 { provenance.draws } else { options.draws };
        job.run_with(options, work)
    }
}

#[pymethods]
impl PyFit {
    #[staticmethod]
    fn open(job: &Job, folder: PathBuf) -> PyResult<Self> {
        job.run(|_| argand::Fit::open(folder)).map(Self)
    }

    fn result(&self) -> Answer {
        answer(self.0.result())
    }

    fn is_trusted(&self) -> bool {
        self.0.result().status.is_trusted()
    }

    fn models(&self) -> Vec<(&str, PyModel)> {
        self.0.models().map(|(name, model)| (name, PyModel(model.clone()))).collect()
    }

    /// Returns the fractions that the result holds.
    fn fitted_fractions(&self) -> Answer {
        let result = self.0.result();
        let mut fractions = Fractions::default();
        fractions.fractions = result.fractions.clone();
        fractions.interference = result.interference.clone();
        fractions.integration = result.integration.clone();
        answer(&fractions)
    }

    /// A generator-level sample is opened for the first model that it suits.
    fn fractions(&self, job: &Job, gen_mc: Option<SampleKeys>) -> PyResult<Answer> {
        let samples =
            gen_mc.iter().flat_map(|sample| self.0.models().map(|(_, model)| open(job, sample, model)));
        let gen_mc =
            samples.reduce(|first, next| first.or_else(|error| next.map_err(|_| error))).transpose()?;
        self.run(job, |mut options| {
            options.gen_mc = gen_mc;
            Ok(answer(&self.0.fractions(&options)?))
        })
    }

    fn rates(&self, job: &Job, cut: Option<&str>) -> PyResult<Answer> {
        job.run(|_| Ok(answer(&self.0.rates(cut)?)))
    }

    fn lineshape(&self, job: &Job, resonance: &str) -> PyResult<(Answer, String)> {
        job.run(|_| Ok(curve_answer(&self.0.lineshape(resonance)?)))
    }

    /// Returns the histograms as JSON.
    fn project(
        &self,
        job: &Job,
        variables: Vec<String>,
        bins: Option<u64>,
        range: Option<[f64; 2]>,
        cut: Option<String>,
    ) -> PyResult<String> {
        let mut selection = Selection::default();
        selection.variables = variables;
        selection.bins = bins;
        selection.range = range;
        selection.cut = cut;
        self.run(job, |options| Ok(to_json(&self.0.project(&selection, &options)?)))
    }

    /// Draws one sheet of histograms, which is given as JSON.
    fn figures(&self, job: &Job, sheet: &str) -> PyResult<Vec<String>> {
        let sheet: Sheet = from_json(sheet)?;
        job.run(|_| Ok(self.0.figures(&sheet)?.into_iter().map(|(_, svg)| svg).collect()))
    }

    fn write(&self, job: &Job, out: OutputPath, report: bool, formats: Vec<String>) -> PyResult<()> {
        let (path, force) = out;
        let known = [("pdf", FigureFormat::Pdf), ("png", FigureFormat::Png)];
        let formats: Vec<_> =
            formats.iter().map(|name| chosen("formats", name, &known)).collect::<PyResult<_>>()?;
        self.run(job, |options| {
            let folder = Folder::new(path, existing(force))?.with_figures(&formats);
            let histograms = report.then(|| self.0.project(&Selection::default(), &options)).transpose()?;
            folder.write(&self.0, histograms.as_ref())
        })
    }

    fn add_study(&self, job: &Job, folder: PathBuf, study: &PyStudy) -> PyResult<()> {
        job.run(|_| Folder::new(folder, Existing::Replace)?.add_study(&self.0, &study.0))
    }

    fn significance(&self, job: &Job, components: Vec<String>, toys: u64) -> PyResult<PyStudy> {
        let mut how = Significance::default();
        how.components = components;
        how.toys = toys;
        self.run(job, |options| self.0.significance(&how, &options)).map(PyStudy)
    }

    fn search(&self, job: &Job, keys: SearchKeys) -> PyResult<PyStudy> {
        let mut how = Search::default();
        how.chains = keys.chains;
        how.threshold = keys.threshold;
        how.only = keys.only;
        how.without = keys.without;
        how.max_spin = keys.max_spin;
        how.max_wave = keys.max_wave;
        how.new_states = keys.new_states;
        self.run(job, |options| self.0.search(&how, &options)).map(PyStudy)
    }

    fn new_states(&self, job: &Job, jp: Vec<String>) -> PyResult<PyStudy> {
        let mut how = NewStates::default();
        how.jp = jp;
        self.run(job, |options| self.0.new_states(&how, &options)).map(PyStudy)
    }

    fn paper_figures(&self, job: &Job) -> PyResult<Vec<(String, String)>> {
        self.run(job, |options| {
            Ok(self.0.paper_figures(&options)?.into_iter().map(|figure| (figure.name, figure.svg)).collect())
        })
    }

    fn scan(
        &self,
        job: &Job,
        parameters: Vec<String>,
        ranges: Vec<[f64; 2]>,
        points: Option<u64>,
    ) -> PyResult<PyStudy> {
        let mut how = Scan::default();
        how.parameters = parameters;
        how.ranges = ranges;
        how.points = points;
        self.run(job, |options| self.0.scan(&how, &options)).map(PyStudy)
    }

    fn toys(&self, job: &Job, count: u64) -> PyResult<PyStudy> {
        let mut how = Toys::default();
        how.count = count;
        self.run(job, |options| self.0.toys(&how, &options)).map(PyStudy)
    }

    fn systematics(&self, job: &Job, variations: Option<PathBuf>) -> PyResult<PyStudy> {
        let mut how = Systematics::default();
        how.variations = variations;
        self.run(job, |options| self.0.systematics(&how, &options)).map(PyStudy)
    }

    fn derive(&self, job: &Job, how: DerivationKeys) -> PyResult<PyStudy> {
        self.run(job, |options| self.0.derive(&how.into(), &options)).map(PyStudy)
    }
}
