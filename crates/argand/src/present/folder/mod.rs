//! The folder that a fit writes.

mod adoption;
mod analyse;
mod figures;
mod held_inputs;
mod other_outputs;
mod ownership;
mod planned_studies;

use std::path::{Path, PathBuf};

use serde_json::json;

pub use self::analyse::Analysed;
pub use self::figures::FigureFormat;
use self::figures::{is_plot, is_report};
pub(crate) use self::ownership::{FolderChange, FolderOwnership};
use crate::analysis::Analysis;
use crate::chi2::report::Chi2Report;
use crate::chi2::two_body::FITTED_TABLE;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::fit::projections::Histograms;
use crate::fit::result::FitResult;
use crate::run::folder_record::ReadingTurn;
use crate::run::json::{JsonFile, pretty};
use crate::run::keys::Inputs;
use crate::run::output::{Existing, nearest_folder};
use crate::sample::Sample;
use crate::sample::options::Options;
use crate::study::Study;

pub(crate) const RESULT: &str = "result.json";
pub(crate) const MODEL: &str = "model.json";
pub(crate) const REPORT: &str = "report.html";
pub(crate) const HISTOGRAMS: &str = "histograms.json";
const PLOTS: &str = "plots";
const INPUTS: &str = "inputs";
const PAPER: &str = "paper";

/// Says whether a file belongs to a folder's result, and so goes when that is replaced. Studies and samples stay.
fn is_of_result(name: &str) -> bool {
    let is_part = ["models", "backgrounds", INPUTS, PAPER]
        .iter()
        .any(|subfolder| Path::new(name).starts_with(subfolder));
    is_part || is_plot(name) || is_report(name) || [RESULT, MODEL, FITTED_TABLE, HISTOGRAMS].contains(&name)
}

/// This is a folder that a fit may be written to.
///
/// It keeps a record of the files that argand wrote, and only those are ever replaced or removed; an input of the job
/// is not. Files are written aside and then moved in, so a failure leaves an earlier result as it was, and jobs that
/// write to one folder take turns.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    existing: Existing,
    formats: Vec<FigureFormat>,
    temporary_inputs: Vec<PathBuf>,
}

impl Folder {
    /// Checks that the folder can be made, and has no result unless that may be replaced. It is not created yet.
    pub fn new(path: impl Into<PathBuf>, existing: Existing) -> Result<Self> {
        let folder = Self { path: path.into(), existing, formats: Vec::new(), temporary_inputs: Vec::new() };
        nearest_folder(&folder.path.join(PLOTS))?;
        if existing == Existing::Keep {
            folder.admit(&[RESULT], &[])?;
        }
        Ok(folder)
    }

    /// Refuses names that cannot be written for a job with these `inputs`.
    pub(crate) fn admit(&self, names: &[&str], inputs: &[PathBuf]) -> Result<()> {
        let _turn = ReadingTurn::wait(&self.path);
        let ownership = FolderOwnership::of(&self.path);
        names.iter().try_for_each(|name| ownership.admit(name, self.existing, inputs))
    }

    /// Checks that the fit of an analysis can be written without the loss of one of its inputs or of a file of the
    /// user's. [`Folder::write`] does so too; call this before a long fit.
    pub fn check_for(&self, analysis: &Analysis) -> Result<()> {
        let models = analysis.model_files();
        let names = models
            .iter()
            .map(String::as_str)
            .chain([RESULT])
            .chain(analysis.wants_report().then_some(HISTOGRAMS));
        self.admit(&Vec::from_iter(names), &analysis.input_files())
    }

    /// Has every figure, those of the studies too, written to `plots/` in these formats as well. A folder keeps
    /// the formats that it has.
    #[must_use]
    pub fn with_figures(self, formats: &[FigureFormat]) -> Self {
        Self { formats: formats.into(), ..self }
    }

    /// Has [`Folder::write`] copy to `inputs/` those of these temporary files that the fit's result names, so that
    /// the fit outlives them. Their paths are absolute, and their names differ.
    #[must_use]
    pub fn with_inputs(self, files: &[PathBuf]) -> Self {
        Self { temporary_inputs: files.into(), ..self }
    }

    /// Returns the path of its report, which is numbered if a file of the user's has the usual name.
    pub(crate) fn report(&self) -> PathBuf {
        let ownership = FolderOwnership::of(&self.path);
        let name = ownership.listed().find(|name| is_report(name) && ownership.owns(name));
        self.path.join(name.unwrap_or(REPORT))
    }

    /// Refuses to add anything of `fit` to a folder that another result has been written to.
    fn require_fit(&self, fit: &Fit) -> Result<()> {
        let is_there =
            || FitResult::read(&self.path).is_ok_and(|there| there.is_of_same_analysis(fit.result()));
        if self.path.join(RESULT).exists() && !is_there() {
            return Err(Error::destination(
                &self.path,
                "this folder now holds another fit, so nothing of the earlier one is added to it; run the command again for the new fit",
            ));
        }
        Ok(())
    }

    /// Stores a study of `fit` in `studies/`, and writes the report again. Significances, systematic errors and derived
    /// quantities are added to those of earlier runs, and any other study takes the place of the same one.
    pub fn add_study(&self, fit: &Fit, study: &Study) -> Result<()> {
        self.store_study(fit, study).map(drop)
    }

    /// Stores a study as [`Folder::add_study`] does, and returns a remark if the stored study has more than this run.
    pub(crate) fn store_study(&self, fit: &Fit, study: &Study) -> Result<Option<String>> {
        let remark = FolderChange::make(&self.path, self.existing, &[], |change| {
            self.require_fit(fit)?;
            let mut studies = fit.stored_studies(&self.path);
            let remark = studies.add(fit, study, change)?;
            let formats = change.ownership.formats(&self.formats);
            match change.ownership.histograms(fit) {
                Some(histograms) if !formats.is_empty() => {
                    change.add_figures(fit, &histograms, &studies, &formats)
                }
                histograms => change.add_report(fit, &histograms.unwrap_or_else(Histograms::empty), &studies),
            }?;
            Ok(remark)
        })?;
        study.journal.iter().for_each(|journal| drop(std::fs::remove_file(journal)));
        Ok(remark)
    }

    /// Adds a fit's files to a change. The result comes last, so a folder that has one is complete.
    fn add_fit(&self, change: &mut FolderChange, fit: &Fit, histograms: Option<&Histograms>) -> Result<()> {
        if let Some(histograms) = histograms {
            let formats = change.ownership.formats(&self.formats);
            change.add_figures(fit, histograms, &fit.stored_studies(&self.path), &formats)?;
        }
        for (name, shape) in fit.analysis.iter().flat_map(Analysis::learned_shapes).flatten() {
            change.files.add(&name, shape)?;
        }
        for ((_, name), channel) in fit.result.model_files().into_iter().zip(&fit.channels) {
            change.files.add(&name, channel.model.to_json())?;
        }
        change.retire(is_of_result);
        change.anchor();
        change.files.add(RESULT, fit.result().to_json())
    }

    /// Writes `result.json`, the fitted models and the learned backgrounds. With `histograms` it also writes them,
    /// `plots/` and `report.html`; without, those of an earlier fit are removed. Samples and a model that were
    /// [in memory](crate::InMemory) are written to `inputs/`, and the result names those files.
    pub fn write(&self, fit: &Fit, histograms: Option<&Histograms>) -> Result<()> {
        let mut fit = fit.clone();
        let mut kept = Vec::new();
        for file in &self.temporary_inputs {
            let name = format!("{INPUTS}/{}", file.file_name().unwrap_or_default().display());
            kept.extend(fit.result.rename(&file.to_string_lossy(), &name).then_some((name, file)));
        }
        let inputs = fit.analysis.as_ref().map(Analysis::input_files).unwrap_or_default();
        FolderChange::make(&self.path, self.existing, &inputs, |change| {
            kept.iter().try_for_each(|(name, file)| change.files.copy(name, file))?;
            let mut fit = fit.clone();
            if let Some(analysis) = &fit.analysis {
                change.add_held_inputs(analysis, &mut fit.result)?;
            }
            self.add_fit(change, &fit, histograms)
        })
    }

    /// Writes a fit of one generated data sample and its generated MC, as [`Folder::write`] does. They are stored too,
    /// as `data.parquet` and `mc.parquet`.
    pub(crate) fn write_with_samples(
        &self,
        fit: &Fit,
        histograms: Option<&Histograms>,
        options: &Options,
    ) -> Result<()> {
        let analysis = fit.analysis()?;
        FolderChange::make(&self.path, self.existing, &[], |change| {
            let mut fit = fit.clone();
            for (index, (role, sample)) in analysis.datasets[0].samples().take(2).enumerate() {
                let name = format!("{role}.parquet");
                let file = change.files.reserve(&name);
                sample.write(&file, Existing::Keep, options)?;
                fit.result.provenance.samples[index].content =
                    Sample::open(file, fit.model(), &Inputs::default())?.content()?;
                fit.result.move_sample(role, name);
            }
            self.add_fit(change, &fit, histograms)
        })
    }

    /// Writes a χ² fit's `result.json`, `plots/` and `report.html`, and the model or the table that was fitted.
    pub fn write_report(&self, report: &Chi2Report) -> Result<()> {
        FolderChange::make(&self.path, self.existing, &report.inputs, |change| {
            change.retire(is_of_result);
            report.files().into_iter().try_for_each(|(name, text)| change.files.add(&name, text))
        })
    }

    /// Adds projections to those that the folder of `fit` has, replacing any of the same variable and
    /// extent, and draws the plots and the report again.
    pub fn update(&self, fit: &Fit, histograms: &Histograms) -> Result<()> {
        FolderChange::make(&self.path, self.existing, &[], |change| {
            self.require_fit(fit)?;
            let mut all = change.ownership.histograms(fit).unwrap_or_else(Histograms::empty);
            all.add(histograms, fit);
            let formats = change.ownership.formats(&self.formats);
            change.add_figures(fit, &all, &fit.stored_studies(&self.path), &formats)
        })
    }

    /// Stores where the samples of `fit` are now, so that later commands find them too.
    pub(crate) fn remember_samples(&self, fit: &Fit) -> Result<()> {
        FolderChange::make(&self.path, self.existing, &[], |change| {
            self.require_fit(fit)?;
            let mut stored = JsonFile::read(&self.path.join(RESULT))?.value;
            stored["provenance"]["samples"] = json!(fit.result.provenance.samples);
            stored["provenance"]["analysis"] = fit.result.provenance.analysis.clone();
            change.amend(RESULT, pretty(&stored))
        })
    }
}
