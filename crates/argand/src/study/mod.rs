//! Studies around a finished fit, and what they have in common.

mod assumptions;
mod binning;
mod branching;
mod budget;
mod candidates;
mod cumulative;
mod derive;
mod followers;
mod input_file;
mod journal;
mod new_states;
mod nominal;
mod observables;
mod pool;
mod profile;
mod reduced;
mod removal;
mod scan;
mod scatter;
mod screening;
mod search;
mod search_result;
mod searcher;
mod significance;
mod state_grid;
mod strong_phases;
mod systematics;
mod tested;
mod thinned_pool;
mod toy_maker;
mod toys;
mod trials;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use argand_core::Progress;
use argand_likelihood::EventLikelihood;
use argand_minimiser::Minimum;
use argand_report::Table;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::cumulative::Cumulative;
pub use self::derive::Derivation;
pub(crate) use self::input_file::InputFile;
use self::journal::Journal;
pub use self::new_states::NewStates;
pub use self::scan::Scan;
pub(crate) use self::scatter::Scattered;
pub use self::search::Search;
pub use self::significance::Significance;
pub use self::systematics::Systematics;
pub use self::toys::Toys;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{Calibration, Fit, Unfolding, minimised_from};
use crate::run::json::warnings_of;
use crate::run::output::distinct_stems;
use crate::run::shards::{Division, Written};
use crate::sample::options::Options;

/// The format of a study's file.
pub(crate) const FORMAT: u64 = 1;
/// The folder, inside a fit's, that holds its studies.
pub(crate) const FOLDER: &str = "studies";

/// How a study is shown, in the terminal and in the report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) heading: String,
    pub(crate) tables: Vec<Table>,
    pub(crate) paragraphs: Vec<String>,
    /// The names of SVG files beside the study's.
    pub(crate) figures: Vec<String>,
}

/// What a study of a fit found. It displays as tables, and [`Folder::add_study`](crate::Folder::add_study) stores it.
#[derive(Clone, Debug)]
pub struct Study {
    /// The stem of its files.
    pub(crate) name: String,
    pub(crate) result: Value,
    pub(crate) view: View,
    pub(crate) inputs: Vec<InputFile>,
    /// By their names, beside the study's own.
    pub(crate) files: Vec<(String, String)>,
    /// Where its finished fits are kept until it is stored.
    pub(crate) journal: Option<PathBuf>,
    /// A shard finds nothing but this.
    pub(crate) shard: Option<Written>,
}

impl Study {
    /// Makes a study whose file is named after `name`, and holds the keys of `result`.
    pub(crate) fn new(name: &str, heading: &str, result: impl Serialize, warnings: Vec<String>) -> Self {
        let mut result = serde_json::json!(result);
        result["format"] = FORMAT.into();
        result["warnings"] = warnings.into();
        Self {
            name: distinct_stems([name]).concat(),
            result,
            view: View { heading: heading.into(), ..View::default() },
            inputs: Vec::new(),
            files: Vec::new(),
            journal: None,
            shard: None,
        }
    }

    fn of_shard(written: Written) -> Self {
        Self { shard: Some(written), ..Self::new("shard", "", Value::Null, Vec::new()) }
    }

    fn table(mut self, table: Table) -> Self {
        self.view.tables.push(table);
        self
    }

    fn paragraph(mut self, text: impl Into<String>) -> Self {
        self.view.paragraphs.push(text.into());
        self
    }

    fn paragraph_if(mut self, text: Option<String>) -> Self {
        self.view.paragraphs.extend(text);
        self
    }

    fn figure(mut self, svg: String) -> Self {
        let name = format!("{}_{}.svg", self.name, self.view.figures.len() + 1);
        self.view.figures.push(name.clone());
        self.files.push((name, svg));
        self
    }

    /// Says what was taken over from an interrupted run.
    fn resuming(mut self, journal: &Journal) -> Self {
        self.journal = journal.path();
        self.result["resumed_fits"] = journal.resumed().into();
        if journal.resumed() > 0 {
            self.paragraph(format!("{} results were taken over from an interrupted run.", journal.resumed()))
        } else {
            self
        }
    }

    /// Its numbers. `docs/studies.md` describes the keys.
    pub fn result(&self) -> &Value {
        &self.result
    }

    /// Whether it found nothing to show.
    pub(crate) fn is_empty(&self) -> bool {
        self.view.tables.iter().all(|table| table.rows.is_empty()) && self.view.figures.is_empty()
    }

    /// Its figures as SVG, each with the name of its file.
    pub fn figures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .filter(|(name, _)| self.view.figures.contains(name))
            .map(|(name, svg)| (name.as_str(), svg.as_str()))
    }

    /// Everything that is doubtful, in words.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        warnings_of(&self.result)
    }

    /// Files that a study reads besides the fit's own, as they are now.
    fn inputs(files: impl IntoIterator<Item = PathBuf>) -> Vec<InputFile> {
        BTreeSet::from_iter(files).iter().filter_map(|file| InputFile::of(file)).collect()
    }
}

/// For the many fits inside a study, which reports its own progress.
pub(crate) fn quietly(options: &Options) -> Options {
    Options {
        division: Division::Whole,
        lists_far_minima: false,
        progress: Arc::new(CancelOnlyProgress(options.progress.clone())),
        ..options.clone()
    }
}

/// Passes on only that work is going on, so that it can still be stopped.
struct CancelOnlyProgress(Arc<dyn Progress>);

impl Progress for CancelOnlyProgress {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) {
        self.0.advance(0);
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or("failed".into(), |value| argand_report::fixed(value, decimals))
}

/// A fit's minimum, found again in the likelihoods that a study works with.
struct Refitted {
    minimum: Minimum,
    calibration: Calibration,
}

impl Fit {
    /// The minimum that the fitted values lead to, with its errors.
    fn refitted(
        &self,
        analysis: &Analysis,
        joint: &FitParameters,
        likelihoods: &[EventLikelihood<'_>],
        options: &Options,
    ) -> Result<Refitted> {
        let minimum = minimised_from(&joint.coordinates.start(), joint, likelihoods, options)
            .map_err(Error::from_stream)?;
        let calibration =
            analysis.calibration(joint, likelihoods, &minimum, Unfolding::All).map_err(Error::from_stream)?;
        let calibration = calibration.filter(|_| minimum.converged).ok_or_else(|| self.without_minimum())?;
        Ok(Refitted { minimum, calibration })
    }
}
