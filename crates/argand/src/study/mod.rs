//! Studies around a finished fit, and what they have in common.

mod asymmetries;
mod binning;
mod branching;
mod derive;
mod draws;
mod journal;
mod observables;
mod scan;
mod search;
mod significance;
mod strong_phases;
mod systematics;
mod toy_maker;
mod toys;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use argand_core::Progress;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::derive::Derivation;
pub(crate) use self::derive::parse as parse_derived;
use self::journal::Journal;
pub use self::scan::Scan;
pub use self::search::Search;
pub use self::significance::Significance;
pub use self::systematics::Systematics;
pub(crate) use self::systematics::check_sources;
pub use self::toys::Toys;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::findings::warnings_of;
use crate::fit::Fit;
use crate::json::JsonFile;
use crate::options::Options;
use crate::output::distinct_stems;
use crate::shards::{Division, Written};
use crate::tables::Table;

/// The format of a study's file.
const FORMAT: u64 = 1;
/// The folder, inside a fit's, that holds its studies.
const FOLDER: &str = "studies";

/// How a study is shown, in the terminal and in the report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) heading: String,
    pub(crate) tables: Vec<Table>,
    pub(crate) paragraphs: Vec<String>,
    /// The names of SVG files beside the study's.
    pub(crate) figures: Vec<String>,
}

/// A stored study, as the report shows it.
pub(crate) struct Shown {
    pub(crate) view: View,
    pub(crate) warnings: Vec<String>,
    /// The name and the text of each.
    pub(crate) figures: Vec<(PathBuf, String)>,
}

/// What a study of a fit found. It displays as tables, and [`Folder::add_study`](crate::Folder::add_study) stores it.
#[derive(Clone, Debug)]
pub struct Study {
    /// The stem of its files.
    name: String,
    result: Value,
    view: View,
    /// By their names, beside the study's own.
    files: Vec<(String, String)>,
    /// Where its finished fits are kept until it is stored.
    pub(crate) journal: Option<PathBuf>,
    /// A shard finds nothing but this.
    pub(crate) shard: Option<Written>,
}

impl Study {
    fn new(name: &str, heading: &str, mut result: Value, warnings: Vec<String>) -> Self {
        (result["format"], result["warnings"]) = (FORMAT.into(), warnings.into());
        Self {
            name: distinct_stems([name]).concat(),
            result,
            view: View { heading: heading.into(), ..View::default() },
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
        (self.journal, self.result["resumed_fits"]) = (journal.path(), journal.resumed().into());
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

    /// By their paths in the fit's folder. The first is the study's own.
    pub(crate) fn files(&self, fit: &Fit) -> Vec<(PathBuf, String)> {
        let mut stored = self.result.clone();
        (stored["fit"], stored["view"]) = (fit.fingerprint().into(), serde_json::json!(self.view));
        let files = std::iter::once((format!("{}.json", self.name), crate::json::pretty(&stored)))
            .chain(self.files.clone());
        files.map(|(name, text)| (PathBuf::from(FOLDER).join(name), text)).collect()
    }
}

impl fmt::Display for Study {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.tables.iter().try_for_each(|table| writeln!(f, "{table}"))?;
        self.view
            .paragraphs
            .iter()
            .try_for_each(|text| writeln!(f, "{}", text.replace(char::is_control, " ")))
    }
}

/// For the many fits inside a study, which reports its own progress.
fn quietly(options: &Options) -> Options {
    Options {
        division: Division::Whole,
        progress: Arc::new(SignsOfLife(options.progress.clone())),
        ..options.clone()
    }
}

/// Passes on only that work is going on, so that it can still be stopped.
struct SignsOfLife(Arc<dyn Progress>);

impl Progress for SignsOfLife {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) {
        self.0.advance(0);
    }
}

/// Whether a parameter's name is that of a coupling's part.
fn is_coupling(name: &str) -> bool {
    crate::model::coupling_of(name).is_some()
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or("failed".into(), |value| argand_report::fixed(value, decimals))
}

impl Fit {
    /// Tells this fit's studies from those of an earlier one in its folder.
    pub(crate) fn fingerprint(&self) -> u32 {
        crc32fast::hash(
            serde_json::json!([self.result.nll, self.result.parameters, self.result.provenance.probes])
                .to_string()
                .as_bytes(),
        )
    }

    /// The analysis that a study starts from, once it has given the fit's likelihood again.
    fn baseline(&self, options: &Options) -> Result<Analysis> {
        let place = self.folder().display();
        if !self.result.status.has_covariance() {
            return Err(Error::file(
                place,
                "this fit found no sound minimum, so there is nothing to study; mend what its warnings name, and fit again",
            ));
        }
        let analysis = self.analysis()?;
        analysis.prepare_backgrounds(options)?;
        let lowest = analysis.lowest(&Options { starts: 1, division: Division::Whole, ..options.clone() })?;
        // Where shapes float the fit reported the direct sum, from which moments differ a little for each event.
        let floats = self.models().any(|(_, model)| model.source().basis().floats.contains(&true));
        let events: u64 = self.result.datasets.iter().map(|set| set.events).sum();
        let allowed = 1e-3 + if floats { 1e-7 * events as f64 } else { 0.0 };
        if lowest.is_none_or(|(nll, _)| (nll - self.result.nll).abs() > allowed) {
            return Err(Error::file(
                place,
                "the samples no longer give this fit's likelihood, so one of them has changed since the fit; put it back, or fit again",
            ));
        }
        Ok(analysis)
    }

    /// The studies of this fit that a folder holds, in the order of their files' names.
    pub(crate) fn stored_studies(&self, folder: &Path) -> Vec<Value> {
        let paths: BTreeSet<PathBuf> = fs::read_dir(folder.join(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        let files = paths
            .iter()
            .filter(|path| path.extension().is_some_and(|own| own == "json"))
            .filter_map(|path| JsonFile::read(path).ok());
        files
            .map(|file| file.value)
            .filter(|study| study["fit"] == self.fingerprint() && study["format"] == FORMAT)
            .collect()
    }

    pub(crate) fn shown_studies(&self, folder: &Path) -> Vec<Shown> {
        let figure = |name: &String| {
            let name = Path::new(name).file_name()?;
            Some((name.into(), fs::read_to_string(folder.join(FOLDER).join(name)).ok()?))
        };
        let shown = |study: &Value| {
            let view = View::deserialize(&study["view"]).ok()?;
            Some(Shown {
                figures: view.figures.iter().filter_map(figure).collect(),
                warnings: warnings_of(study).map(str::to_owned).collect(),
                view,
            })
        };
        self.stored_studies(folder).iter().filter_map(shown).collect()
    }
}
