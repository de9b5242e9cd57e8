//! The whole way from an analysis to its paper, which repeats only the steps that an edit has made stale.

use std::path::{Path, PathBuf};

use argand_report::to_pdf;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::planned_studies::PlannedStudy;
use super::{Folder, FolderChange, HISTOGRAMS, PAPER, RESULT};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::fit::projections::Selection;
use crate::present::paper::{PaperFigure, PaperSources};
use crate::run::json::{JsonFile, pretty};
use crate::run::output::Existing;
use crate::sample::options::Options;

const PROGRESS: &str = "analysed.json";
/// The keys of an analysis on which its fit does not depend.
const BESIDE_THE_FIT: [&str; 5] = ["title", "systematics", "generated", "yields", "figures"];

/// What [`Folder::analyse`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Analysed {
    /// The fit, as its folder holds it.
    pub fit: Fit,
    /// The steps that were taken now.
    pub made: Vec<String>,
    /// The steps whose earlier results still hold.
    pub kept: Vec<String>,
    /// The path of the LaTeX note, unless the fit found no minimum.
    pub note: Option<PathBuf>,
    /// What is doubtful about the studies.
    pub warnings: Vec<String>,
}

/// What a folder's results were made from.
#[derive(Default, Serialize, Deserialize)]
struct StepRecord {
    /// The checksum of the fit's inputs.
    inputs: u32,
    /// The fingerprint of its result.
    result: u32,
    /// The heading of each study that was made, by its name and options.
    studies: IndexMap<String, String>,
}

impl FolderChange {
    /// Adds figures to `paper/`, and returns the name that each one's PDF file has there.
    fn add_paper_figures(&mut self, figures: &[PaperFigure]) -> Result<Vec<String>> {
        let mut add = |figure: &PaperFigure| {
            let stem = format!("{PAPER}/{}", figure.name);
            self.add_beside(&format!("{stem}.svg"), &figure.svg)?;
            let pdf = to_pdf(&figure.svg).map_err(|error| Error::file(&stem, error))?;
            Ok(self.add_beside(&format!("{stem}.pdf"), pdf)?.split_off(PAPER.len() + 1))
        };
        figures.iter().map(&mut add).collect()
    }
}

impl Folder {
    /// Writes what [`Fit::paper_figures`] drew to `paper/`, as PDF and as SVG.
    pub fn write_figures(&self, figures: &[PaperFigure]) -> Result<()> {
        FolderChange::make(&self.path, Existing::Replace, &[], |change| {
            change.add_paper_figures(figures).map(drop)
        })
    }

    fn write_record(&self, record: &StepRecord) -> Result<()> {
        FolderChange::make(&self.path, Existing::Replace, &[], |change| {
            change.files.add(PROGRESS, pretty(record))
        })
    }

    /// Gives the stored fit those keys of the analysis on which it does not depend.
    fn restate(&self, analysis: &Analysis) -> Result<()> {
        let spec = json!(analysis.to_spec());
        FolderChange::make(&self.path, Existing::Replace, &[], |change| {
            let mut stored = JsonFile::read(&self.path.join(RESULT))?.value;
            let before = stored.clone();
            if let Some(keys) = stored["provenance"]["analysis"].as_object_mut() {
                for key in BESIDE_THE_FIT {
                    match spec.get(key) {
                        Some(value) => keys.insert(key.into(), value.clone()),
                        None => keys.shift_remove(key),
                    };
                }
            }
            analysis
                .systematics_folder()
                .into_iter()
                .for_each(|folder| stored["provenance"]["systematics_folder"] = folder.into());
            if stored == before { Ok(()) } else { change.amend(RESULT, pretty(&stored)) }
        })
    }

    /// Writes `paper/`, and the report as it stands now. It returns the note's path and the studies' warnings.
    fn write_paper(&self, fit: &Fit, options: &Options) -> Result<(PathBuf, Vec<String>)> {
        let sources = PaperSources::read(&self.path)?;
        let figures = [fit.paper_figures(options)?, sources.study_figures()].concat();
        let archive = sources.hepdata().map_err(|error| Error::write(&self.path.join(PAPER), error))?;
        let note = FolderChange::make(&self.path, Existing::Replace, &[], |change| {
            self.require_fit(fit)?;
            change.retire(|name| Path::new(name).starts_with(PAPER));
            let files = change.add_paper_figures(&figures)?;
            change.add_beside(&format!("{PAPER}/hepdata.zip"), &archive)?;
            if let Some(histograms) = change.ownership.histograms(fit) {
                change.add_report(fit, &histograms, &fit.stored_studies(&self.path))?;
            }
            change.add_beside(
                &format!("{PAPER}/note.tex"),
                sources.note(&Vec::from_iter(files.into_iter().zip(&figures))),
            )
        })?;
        Ok((self.path.join(note), sources.warnings))
    }

    /// Makes the fit unless the folder has it, and says whether it had.
    fn ensure_fit(&self, analysis: &Analysis, record: &mut StepRecord, options: &Options) -> Result<bool> {
        let settings = json!([
            analysis.fingerprint_of_fit()?,
            options.seed,
            options.starts,
            options.draws,
            env!("CARGO_PKG_VERSION")
        ]);
        let inputs = crc32fast::hash(settings.to_string().as_bytes());
        let is_stored = |fit: Fit| {
            fit.result.fingerprint() == record.result
                && fit.analysis().is_ok()
                && self.path.join(HISTOGRAMS).exists()
        };
        if record.inputs == inputs && Fit::open(&self.path).is_ok_and(is_stored) {
            return self.restate(analysis).map(|()| true);
        }
        self.check_for(analysis)?;
        let fit = analysis.fit(options)?;
        self.write(&fit, Some(&fit.project(&Selection::default(), options)?))?;
        record.inputs = inputs;
        record.result = Fit::open(&self.path)?.result.fingerprint();
        self.write_record(record).map(|()| false)
    }

    /// Fits an analysis, makes its `studies`, and writes `paper/` with a LaTeX note, its figures and a submission to
    /// HEPData. It keeps whatever an earlier call made and that still holds, and replaces the rest. `existing` says
    /// whether it may also replace a fit that it did not make.
    pub fn analyse(
        path: impl AsRef<Path>,
        existing: Existing,
        analysis: &Analysis,
        options: &Options,
    ) -> Result<Analysed> {
        let path = path.as_ref();
        let plan = PlannedStudy::plan(analysis.studies())?;
        let earlier: Option<StepRecord> =
            JsonFile::read(&path.join(PROGRESS)).and_then(|file| file.typed()).ok();
        let is_own = |record: &StepRecord| {
            crate::fit::result::FitResult::read(path)
                .is_ok_and(|result| result.fingerprint() == record.result)
        };
        let first =
            Self::new(path, if earlier.as_ref().is_some_and(is_own) { Existing::Replace } else { existing })?;
        first.admit(&[PROGRESS], &[]).or_else(|refusal| earlier.as_ref().map(drop).ok_or(refusal))?;
        let mut record = earlier.unwrap_or_default();
        let was_fitted = first.ensure_fit(analysis, &mut record, options)?;

        let folder = Self::new(path, Existing::Replace)?;
        let mut fit = Fit::open(path)?;
        fit.analysis = Some(fit.analysis()?);
        let mut done = Analysed {
            fit: fit.clone(),
            made: Vec::new(),
            kept: Vec::new(),
            note: None,
            warnings: Vec::new(),
        };
        if was_fitted { &mut done.kept } else { &mut done.made }.push("fit".into());
        if !fit.result.status.has_covariance() {
            return Ok(done);
        }
        for planned in &plan {
            let stored = fit.stored_studies(path);
            if record
                .studies
                .get(&planned.identity(options.seed))
                .is_some_and(|heading| stored.is_whole(heading))
            {
                done.kept.push(planned.name.into());
                continue;
            }
            match planned.run(&fit, options) {
                Ok(study) if !planned.is_requested && study.is_empty() => {}
                Ok(study) => {
                    folder.add_study(&fit, &study)?;
                    record.studies.retain(|_, heading| *heading != study.view.heading);
                    record.studies.insert(planned.identity(options.seed), study.view.heading);
                    folder.write_record(&record)?;
                    done.made.push(planned.name.into());
                }
                Err(error) if error.is_bad_input() && !planned.is_requested && planned.name != "derive" => {
                    done.warnings.push(format!("`{}` was left out: {error}", planned.name));
                }
                Err(error) => return Err(error),
            }
        }
        let (note, warnings) = folder.write_paper(&fit, options)?;
        done.made.push("paper".into());
        done.warnings.extend(warnings);
        Ok(Analysed { note: Some(note), ..done })
    }
}
