//! The folder that a fit writes.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::json::{self, JsonFile};
use crate::options::Options;
use crate::output::{Existing, move_all, nearest_folder, staging_area};
use crate::projections::{self, Histograms};
use crate::report::{Plots, is_close_up};
use crate::sample::Sample;

const RESULT: &str = "result.json";
const MODEL: &str = "model.json";
const REPORT: &str = "report.html";
const HISTOGRAMS: &str = "histograms.json";
const PLOTS: &str = "plots";
const SAMPLES: [&str; 2] = ["data.parquet", "mc.parquet"];

/// `histograms.json`. Its list of plots tells ours from files that the user put beside them.
#[derive(Serialize, Deserialize)]
struct Stored {
    plots: Vec<String>,
    #[serde(flatten)]
    histograms: Histograms,
}

/// A folder that a fit may be written to.
///
/// Files are written aside and then moved in, so a failure leaves an earlier result as it was. Files that
/// argand did not write are never touched.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    existing: Existing,
}

impl Folder {
    /// Checks the folder without creating it. Call this before a long fit.
    pub fn new(path: impl Into<PathBuf>, existing: Existing) -> Result<Self> {
        let this = Self { path: path.into(), existing };
        nearest_folder(&this.path.join(PLOTS))?;
        for path in [RESULT, MODEL, REPORT, HISTOGRAMS].map(|name| this.path.join(name)) {
            existing.admit(&path)?;
            if path.is_dir() {
                return Err(Error::destination(
                    &path,
                    "this is a folder, where a fit writes a file; choose another `--out`",
                ));
            }
        }
        if this.path.join(MODEL).exists() && !this.path.join(RESULT).exists() {
            return Err(Error::destination(
                &this.path.join(MODEL),
                "this is not a fit's output, and would be lost; choose another `--out`, or rename the file",
            ));
        }
        Ok(this)
    }

    /// Writes `result.json` and `model.json`. With `histograms` it also writes them, `plots/` and `report.html`;
    /// without, those of an earlier fit are removed.
    pub fn write(&self, fit: &Fit, histograms: Option<&Histograms>) -> Result<()> {
        self.replace(fit_files(fit, histograms), |_| Ok(Vec::new()))
    }

    /// As [`Folder::write`], and stores the generated samples that were fitted, as `data.parquet` and `mc.parquet`.
    pub fn write_with_samples(
        &self,
        fit: &Fit,
        histograms: Option<&Histograms>,
        [data, mc]: [&Sample; 2],
        options: &Options,
    ) -> Result<()> {
        let mut fit = fit.clone();
        [fit.result.provenance.data.path, fit.result.provenance.mc.path] =
            SAMPLES.map(|name| Some(name.into()));
        self.replace(fit_files(&fit, histograms), |staging| {
            for (sample, name) in [data, mc].into_iter().zip(SAMPLES) {
                self.existing.admit(&self.path.join(name))?;
                sample.write(staging.join(name), Existing::Keep, options)?;
            }
            Ok(SAMPLES.map(PathBuf::from).into())
        })
    }

    /// Adds projections to those that the folder of `fit` has, replacing any of the same variable and
    /// extent, and draws the plots and the report again.
    pub fn update(&self, fit: &Fit, histograms: &Histograms) -> Result<()> {
        let decay = fit.model().source().decay();
        let Some(Stored { histograms: mut merged, .. }) =
            self.stored().filter(|stored| is_drawable(&stored.histograms, fit))
        else {
            return self.replace(report_files(fit, histograms), |_| Ok(Vec::new()));
        };
        for projection in &histograms.projections {
            match merged.projections.iter_mut().find(|old| {
                old.variable == projection.variable
                    && is_close_up(old, decay) == is_close_up(projection, decay)
            }) {
                Some(old) => *old = projection.clone(),
                None => merged.projections.push(projection.clone()),
            }
        }
        merged.dalitz = histograms.dalitz.clone().or(merged.dalitz);
        self.replace(report_files(fit, &merged), |_| Ok(Vec::new()))
    }

    fn stored(&self) -> Option<Stored> {
        let file = JsonFile::read(&self.path.join(HISTOGRAMS)).ok()?;
        file.require_format(projections::FORMAT).and_then(|()| file.typed()).ok()
    }

    /// Moves `files`, and any that `stage_more` adds, into the folder, and the earlier report out of it.
    fn replace(
        &self,
        files: Vec<(PathBuf, String)>,
        stage_more: impl FnOnce(&Path) -> Result<Vec<PathBuf>>,
    ) -> Result<()> {
        let (staging, failed) = (staging_area(&self.path)?, |error| Error::write(&self.path, error));
        let [new, old] = ["new", "old"].map(|name| staging.path().join(name));
        for (name, text) in &files {
            let path = new.join(name);
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, text))
                .map_err(failed)?;
        }
        // The result comes last, so a folder that has one is complete.
        let names: Vec<PathBuf> =
            stage_more(&new)?.into_iter().chain(files.into_iter().map(|(name, _)| name)).collect();
        if !self.path.exists() {
            return move_all(&[[new, self.path.clone()]]).map_err(failed);
        }
        names.iter().try_for_each(|name| self.existing.admit(&self.path.join(name)))?;
        let earlier_plots = self
            .stored()
            .into_iter()
            .flat_map(|stored| stored.plots)
            .filter_map(|name| Some(Path::new(PLOTS).join(Path::new(&name).file_name()?)));
        let mut outdated: Vec<PathBuf> =
            names.iter().cloned().chain([REPORT.into(), HISTOGRAMS.into()]).chain(earlier_plots).collect();
        outdated.sort();
        outdated.dedup();
        let out = outdated
            .iter()
            .filter(|name| self.path.join(name).is_file())
            .map(|name| [self.path.join(name), old.join(name)]);
        move_all(
            &out.chain(names.iter().map(|name| [new.join(name), self.path.join(name)])).collect::<Vec<_>>(),
        )
        .map_err(failed)?;
        // This succeeds only if no plot is left.
        let _ = fs::remove_dir(self.path.join(PLOTS));
        Ok(())
    }
}

/// Whether stored histograms have the sizes that the plots of this fit rely on.
fn is_drawable(histograms: &Histograms, fit: &Fit) -> bool {
    let projections_fit = histograms.projections.iter().all(|own| {
        let lengths = [&own.data, &own.data_error, &own.fit, &own.fit_error]
            .into_iter()
            .chain(own.components.iter().map(|series| &series.values));
        own.components.len() == fit.result().fractions.len()
            && own.edges.len() > 1
            && lengths.into_iter().all(|values| values.len() + 1 == own.edges.len())
    });
    let dalitz_fits = histograms.dalitz.iter().all(|own| {
        let fits = |rows: Vec<usize>| {
            own.edges[1].len() > 1
                && !rows.is_empty()
                && rows == vec![own.edges[1].len() - 1; own.edges[0].len().saturating_sub(1)]
        };
        [&own.data, &own.fit].iter().all(|table| fits(table.iter().map(Vec::len).collect()))
            && fits(own.pulls.iter().map(Vec::len).collect())
    });
    projections_fit && dalitz_fits
}

fn report_files(fit: &Fit, histograms: &Histograms) -> Vec<(PathBuf, String)> {
    let plots = Plots::new(fit, histograms);
    let stored = Stored {
        plots: plots.all().map(|plot| format!("{}.svg", plot.stem)).collect(),
        histograms: histograms.clone(),
    };
    let drawn = stored
        .plots
        .iter()
        .zip(plots.all())
        .map(|(name, plot)| (Path::new(PLOTS).join(name), plot.svg.clone()));
    drawn.chain([(HISTOGRAMS.into(), json::pretty(&stored)), (REPORT.into(), plots.page(fit))]).collect()
}

fn fit_files(fit: &Fit, histograms: Option<&Histograms>) -> Vec<(PathBuf, String)> {
    let mut files = histograms.map_or_else(Vec::new, |histograms| report_files(fit, histograms));
    files.extend([(MODEL.into(), fit.model().to_json()), (RESULT.into(), fit.result().to_json())]);
    files
}
