//! The key `studies`, which says what `analyse` runs. A study's options are named as its flags are.

use argand_core::hint;
use serde::Deserialize;
use serde_json::json;

use crate::analysis::spec::Texts;
use crate::error::Result;
use crate::fit::Fit;
use crate::run::json::JsonFile;
use crate::run::keys::KeyEntry;
use crate::sample::options::Options;
use crate::study::{Derivation, NewStates, Scan, Search, Significance, Study, Systematics, Toys};

/// In the order in which they are made. The systematic errors take in the toys and the derived quantities.
const NAMES: [&str; 7] = ["search", "new-states", "significance", "scan", "toys", "derive", "systematics"];
const USUAL: [&str; 4] = ["significance", "toys", "derive", "systematics"];

/// The options of every study. Each takes only its own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StudyOptions {
    starts: Option<u64>,
    #[serde(alias = "count")]
    toys: Option<u64>,
    component: Option<Texts>,
    parameter: Option<Texts>,
    range: Vec<[f64; 2]>,
    points: Option<u64>,
    bins: Option<usize>,
    binning: Option<String>,
    threshold: Option<f64>,
    chain: Option<Texts>,
    only: Option<Texts>,
    without: Option<Texts>,
    max_spin: Option<f64>,
    max_wave: Option<usize>,
    jp: Option<Texts>,
}

fn option_names(study: &str) -> &'static [&'static str] {
    match study {
        "search" => &["threshold", "chain", "only", "without", "max_spin", "max_wave"],
        "new-states" => &["jp"],
        "significance" => &["component", "starts", "toys"],
        "scan" => &["parameter", "range", "points"],
        "toys" => &["toys", "count", "starts"],
        "derive" => &["bins", "binning"],
        _ => &["starts"],
    }
}

fn listed(texts: &Option<Texts>) -> Vec<String> {
    match texts {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text.clone()],
        Some(Texts::Several(texts)) => texts.clone(),
    }
}

pub(super) struct PlannedStudy {
    pub(super) name: &'static str,
    options: StudyOptions,
    /// The place where it was asked for, which holds its options.
    entry: KeyEntry,
    /// Whether the user asked for it, so that it must not be passed over.
    pub(super) is_requested: bool,
}

impl PlannedStudy {
    fn read(written: &str, mut entry: KeyEntry, is_requested: bool) -> Result<Self> {
        let unknown = || entry.error(format!("`{written}` is not a study; {}", hint(written, &NAMES)));
        let name = NAMES.into_iter().find(|name| *name == written.replace('_', "-")).ok_or_else(unknown)?;
        if name == "toys" && entry.value.is_number() {
            entry.value = json!({"toys": entry.value});
        } else if entry.value == true || entry.value == written {
            entry.value = json!({});
        }
        entry.allow(option_names(name))?;
        Ok(Self { name, options: entry.typed()?, entry, is_requested })
    }

    /// Reads a study's name, an object of studies with their options, or a list of either.
    fn all_in(entry: &KeyEntry, is_requested: bool) -> Result<Vec<Self>> {
        let mut studies = Vec::new();
        if let Some(name) = entry.value.as_str() {
            studies.push(Self::read(name, entry.clone(), is_requested)?);
        } else if let Some(named) = entry.value.as_object() {
            for (name, options) in named
                .keys()
                .filter_map(|name| Some((name, entry.get(name).filter(|options| options.value != false)?)))
            {
                for run in if options.value.is_array() { options.items(100)? } else { vec![options] } {
                    studies.push(Self::read(name, run, is_requested)?);
                }
            }
        } else {
            for item in entry.items(100)? {
                studies.extend(Self::all_in(&item, is_requested)?);
            }
        }
        Ok(studies)
    }

    /// Reads the key, or without one gives the usual studies.
    pub(super) fn plan(entry: Option<&KeyEntry>) -> Result<Vec<Self>> {
        let usual = KeyEntry::whole(JsonFile::of_value("studies".into(), json!(USUAL)), "".as_ref());
        let mut studies = Self::all_in(entry.unwrap_or(&usual), entry.is_some())?;
        studies.sort_by_key(|study| NAMES.iter().position(|name| *name == study.name));
        Ok(studies)
    }

    /// Returns a text that is the same for the same study with the same options and the same seed.
    pub(super) fn identity(&self, seed: u64) -> String {
        format!("{} {}, seed {seed}", self.name, self.entry.value)
    }

    pub(super) fn run(&self, fit: &Fit, options: &Options) -> Result<Study> {
        let keys = &self.options;
        let options =
            &Options { starts: keys.starts.unwrap_or(Options::AUTOMATIC_STARTS), ..options.clone() };
        match self.name {
            "search" => {
                let usual = Search::default();
                let threshold = keys.threshold.unwrap_or(usual.threshold);
                let [chains, only, without] = [&keys.chain, &keys.only, &keys.without].map(listed);
                fit.search(
                    &Search {
                        threshold,
                        chains,
                        only,
                        without,
                        max_spin: keys.max_spin,
                        max_wave: keys.max_wave,
                        ..usual
                    },
                    options,
                )
            }
            "new-states" => fit.new_states(&NewStates { jp: listed(&keys.jp) }, options),
            "significance" => {
                let components = if keys.component.is_some() {
                    listed(&keys.component)
                } else {
                    fit.components_and_groups()
                };
                fit.significance(&Significance { components, toys: keys.toys.unwrap_or(0) }, options)
            }
            "scan" => fit.scan(
                &Scan {
                    parameters: listed(&keys.parameter),
                    ranges: keys.range.clone(),
                    points: keys.points,
                },
                options,
            ),
            "toys" => fit.toys(&keys.toys.map_or_else(Toys::default, |count| Toys { count }), options),
            "derive" => {
                let file = keys
                    .binning
                    .as_ref()
                    .map(|text| self.entry.folder.join(text))
                    .filter(|path| path.is_file());
                let binning = file.map(|path| path.display().to_string()).or(keys.binning.clone());
                fit.derive(&Derivation { bins: keys.bins, binning, ..Derivation::default() }, options)
            }
            _ => fit.systematics(&Systematics::default(), options),
        }
    }
}
