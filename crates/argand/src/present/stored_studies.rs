//! The studies in a fit's folder. One is shown only while all that it was computed from is as it was.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::error::Result;
use crate::fit::Fit;
use crate::present::folder::{FolderChange, FolderOwnership};
use crate::run::json::{JsonFile, pretty};
use crate::run::places::{normalised, relative};
use crate::study::{Cumulative, FOLDER, FORMAT, InputFile, Study, View};

/// This says what one command added to a cumulative study.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct StudyRun {
    inputs: Vec<InputFile>,
    result: Value,
}

/// These are the keys that a study's file has besides its result.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct StudyEnvelope {
    /// This is the fingerprint of its fit's result.
    fit: u32,
    /// This is the checksum of the fit's assumptions, if the study depends on them.
    assumptions: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runs: Vec<StudyRun>,
    view: View,
}

/// This is one file in `studies/`, whichever fit it is of.
struct StudyFile {
    stem: String,
    envelope: StudyEnvelope,
    result: Value,
}

fn in_folder(name: &str) -> String {
    format!("{FOLDER}/{name}")
}

impl StudyFile {
    fn read(path: &Path, folder: &Path) -> Option<Self> {
        let stem = path.file_name()?.to_str()?.strip_suffix(".json")?.into();
        let mut result = JsonFile::read(path).ok().filter(|file| file.value["format"] == FORMAT)?.value;
        let mut envelope = StudyEnvelope::deserialize(&result).ok()?;
        result
            .as_object_mut()?
            .retain(|key, _| !["fit", "assumptions", "runs", "view"].contains(&key.as_str()));
        if envelope.runs.is_empty() {
            envelope.runs.push(StudyRun { inputs: Vec::new(), result: result.clone() });
        }
        for input in envelope.runs.iter_mut().flat_map(|run| &mut run.inputs) {
            input.path = normalised(&folder.join(&input.path));
        }
        Some(Self { stem, envelope, result })
    }

    fn name(&self) -> String {
        in_folder(&format!("{}.json", self.stem))
    }

    fn heading(&self) -> &str {
        &self.envelope.view.heading
    }

    fn has_assumptions_of(&self, fit: &Fit) -> bool {
        self.envelope.assumptions.is_none()
            || self.envelope.assumptions
                == Cumulative::of(self.heading()).and_then(|kind| kind.assumptions(fit))
    }

    /// Its runs whose input files are as they were.
    fn valid_runs(&self) -> Vec<StudyRun> {
        self.envelope
            .runs
            .iter()
            .filter(|run| !run.inputs.iter().any(InputFile::has_changed))
            .cloned()
            .collect()
    }

    fn as_stored(&self, folder: &Path) -> Study {
        let figure = |name: &String| {
            let text = fs::read_to_string(folder.join(FOLDER).join(Path::new(name).file_name()?)).ok()?;
            Some((name.clone(), text))
        };
        Study {
            result: self.result.clone(),
            view: self.envelope.view.clone(),
            files: self.envelope.view.figures.iter().filter_map(figure).collect(),
            ..Study::new(&self.stem, "", json!({}), Vec::new())
        }
    }
}

/// These are the studies of one fit that a folder holds.
#[derive(Default)]
pub(crate) struct StoredStudies {
    /// These studies are up to date. They stand in the order of their files' names.
    pub(crate) current: Vec<Study>,
    /// There is a warning here for each study that is left out, in whole or in part.
    pub(crate) outdated: Vec<String>,
    files: Vec<StudyFile>,
    /// This is the position of the file that holds each study of this fit.
    of_fit: Vec<usize>,
}

impl Fit {
    pub(crate) fn stored_studies(&self, folder: &Path) -> StoredStudies {
        let entries = fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten();
        let paths: BTreeSet<PathBuf> = entries.map(|entry| entry.path()).collect();
        let files = Vec::from_iter(paths.iter().filter_map(|path| StudyFile::read(path, folder)));
        let fingerprint = self.result.fingerprint();
        let mut of_fit =
            Vec::from_iter((0..files.len()).filter(|index| files[*index].envelope.fit == fingerprint));

        // Beside the file that argand wrote, a user may keep a copy of an earlier run.
        let ownership = FolderOwnership::of(folder);
        of_fit.sort_by_cached_key(|index| !ownership.owns(&files[*index].name()));
        let mut headings = BTreeSet::new();
        of_fit.retain(|index| headings.insert(files[*index].heading()));
        of_fit.sort_unstable();

        let mut studies = StoredStudies { files, of_fit, ..StoredStudies::default() };
        for file in studies.of_fit.iter().map(|index| &studies.files[*index]) {
            let left_out = |what: &str, cause: String| {
                format!(
                    "{what} `{}` is left out, since {cause} after it was made; run that study again",
                    file.name()
                )
            };
            let mut inputs = file.envelope.runs.iter().flat_map(|run| &run.inputs);
            if !file.has_assumptions_of(self) {
                studies.outdated.push(left_out("the study", "the analysis was changed".into()));
            } else if let Some(changed) = inputs.find(|input| input.has_changed()) {
                let rest = combined(self, file.heading(), &file.valid_runs());
                let what = if rest.is_some() { "a part of" } else { "the study" };
                studies.outdated.push(left_out(what, format!("{} was changed", changed.path.display())));
                studies.current.extend(rest);
            } else {
                studies.current.push(file.as_stored(folder));
            }
        }
        studies.complete_systematics(self);
        studies
    }
}

/// Returns the study that some runs of a cumulative one amount to.
fn combined(fit: &Fit, heading: &str, runs: &[StudyRun]) -> Option<Study> {
    Cumulative::of(heading)?.combined(fit, &Vec::from_iter(runs.iter().map(|run| &run.result)))
}

impl Study {
    /// Returns the text of the model file that a search arrived at. Other studies have none.
    pub fn model_json(&self) -> Option<&str> {
        let path = self.result.get("model")?.as_str()?;
        self.files.iter().find(|(name, _)| in_folder(name) == path).map(|(_, text)| text.as_str())
    }

    /// Returns the study with its files named after another stem.
    fn renamed(mut self, stem: &str) -> Self {
        let rename = |name: &mut String| *name = name.replacen(&self.name, stem, 1);
        self.view.figures.iter_mut().for_each(rename);
        self.files.iter_mut().map(|(name, _)| name).for_each(rename);
        if let Some(Value::String(model)) = self.result.get_mut("model") {
            rename(model);
        }
        for text in &mut self.view.paragraphs {
            *text = text.replace(&in_folder(&self.name), &in_folder(stem));
        }
        Self { name: stem.into(), ..self }
    }

    fn file_names(&self) -> impl Iterator<Item = String> {
        let others = self.files.iter().map(|(name, _)| name.clone());
        others.chain([format!("{}.json", self.name)]).map(|name| in_folder(&name))
    }
}

impl StoredStudies {
    fn complete_systematics(&mut self, fit: &Fit) {
        let Some(completed) = fit.completed_systematics(&self.current) else { return };
        self.current
            .iter_mut()
            .filter(|study| study.view.heading == completed.view.heading)
            .for_each(|study| *study = completed.clone());
    }

    /// Whether the study that has this heading is there, and no part of it is out of date.
    pub(crate) fn is_whole(&self, heading: &str) -> bool {
        let mut files =
            self.of_fit.iter().map(|index| &self.files[*index]).filter(|file| file.heading() == heading);
        files.any(|file| self.outdated.iter().all(|warning| !warning.contains(&file.name())))
    }

    /// Returns a new study with what these add to it.
    pub(crate) fn completing(&self, fit: &Fit, study: &Study) -> Study {
        let others = self.current.iter().filter(|other| other.view.heading != study.view.heading);
        let completed = fit.completed_systematics(&Vec::from_iter(others.chain([study]).cloned()));
        completed
            .filter(|completed| completed.view.heading == study.view.heading)
            .unwrap_or_else(|| study.clone())
    }

    /// Returns the valid earlier runs of a cumulative study that a new one leaves something of.
    fn runs_before(&self, fit: &Fit, study: &Study, kind: Cumulative) -> Vec<StudyRun> {
        let mut files = self.of_fit.iter().map(|index| &self.files[*index]);
        let earlier = files.find(|file| file.heading() == study.view.heading && file.has_assumptions_of(fit));
        let mut runs = earlier.map(StudyFile::valid_runs).unwrap_or_default();
        let mut replaced = kind.entries(&study.result);
        for index in (0..runs.len()).rev() {
            let entries = kind.entries(&runs[index].result);
            if entries.is_subset(&replaced) {
                runs.remove(index);
            }
            replaced.extend(entries);
        }
        runs
    }

    /// Returns the study under a name that neither another study nor a user's file has, also where case is ignored.
    fn with_free_name(&self, study: &Study, ownership: &FolderOwnership) -> Study {
        let is_free = |renamed: &Study| {
            let is_another = |file: &StudyFile| {
                file.stem.eq_ignore_ascii_case(&renamed.name) && file.heading() != study.view.heading
            };
            !self.files.iter().any(is_another) && renamed.file_names().all(|name| ownership.is_free(&name))
        };
        let earlier = self
            .files
            .iter()
            .filter(|file| file.heading() == study.view.heading && ownership.owns(&file.name()));
        let numbered = (2u32..).map(|number| format!("{}.{number}", study.name));
        let stems = earlier.map(|file| file.stem.clone()).chain([study.name.clone()]).chain(numbered);
        stems.map(|stem| study.clone().renamed(&stem)).find(is_free).unwrap_or_else(|| study.clone())
    }

    /// Adds a study to these and to a change of their folder. It returns a remark if earlier runs are kept in it.
    pub(crate) fn add(
        &mut self,
        fit: &Fit,
        run: &Study,
        change: &mut FolderChange,
    ) -> Result<Option<String>> {
        let heading = &run.view.heading;
        let kind = Cumulative::of(heading);
        let earlier = kind.map(|kind| self.runs_before(fit, run, kind)).unwrap_or_default();
        let new_run = kind.map(|_| StudyRun { inputs: run.inputs.clone(), result: run.result.clone() });
        let mut runs = Vec::from_iter(earlier.into_iter().chain(new_run));
        let whole = (runs.len() > 1).then(|| combined(fit, heading, &runs)).flatten();
        let study =
            self.with_free_name(&self.completing(fit, whole.as_ref().unwrap_or(run)), &change.ownership);
        let name = in_folder(&format!("{}.json", study.name));

        for input in runs.iter_mut().flat_map(|run| &mut run.inputs) {
            input.path = relative(&input.path, &change.ownership.folder);
        }
        let envelope = StudyEnvelope {
            fit: fit.result.fingerprint(),
            assumptions: kind.and_then(|kind| kind.assumptions(fit)),
            runs,
            view: study.view.clone(),
        };
        let mut stored = study.result.clone();
        if let Value::Object(keys) = &mut stored
            && let Value::Object(more) = json!(envelope)
        {
            keys.extend(more);
        }
        for (file, text) in &study.files {
            change.files.add(&in_folder(file), text)?;
        }
        change.files.add(&name, pretty(&stored))?;

        let replaced = Vec::from_iter(self.files.iter().filter(|file| file.heading() == heading));
        let old_figures = Vec::from_iter(
            replaced.iter().flat_map(|file| &file.envelope.view.figures).map(|name| in_folder(name)),
        );
        change.retire(|name| {
            old_figures.iter().any(|figure| figure == name) || replaced.iter().any(|file| file.name() == name)
        });
        self.outdated.retain(|warning| replaced.iter().all(|file| !warning.contains(&file.name())));
        self.current.retain(|other| other.view.heading != *heading);
        self.current.push(study);
        self.complete_systematics(fit);
        self.current.sort_by_cached_key(|study| format!("{}.json", study.name));
        Ok(whole.map(|_| format!("the report and the tables also keep the other rows of earlier runs; delete `{name}` to start afresh")))
    }
}
