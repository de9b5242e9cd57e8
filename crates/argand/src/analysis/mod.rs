//! An analysis: data sets with their models, MC and backgrounds, to be fitted together.

mod backgrounds;
mod constraints;
mod dataset;
mod derived;
pub(crate) mod figures;
mod joint;
mod learning;
mod load;
mod orientation;
mod repeats;
pub(crate) mod schema;
mod selection;
mod set_values;
mod shares;
mod sharing;
pub(crate) mod spec;
mod streams;
mod summary;
pub(crate) mod systematic_sources;
mod variations;
pub(crate) mod yields;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use argand_samples::MemoryTable;
use indexmap::IndexMap;
use serde_json::Value;

pub(crate) use self::backgrounds::{BackgroundDensity, DataSetBackground, Learned};
use self::constraints::JointConstraint;
pub(crate) use self::dataset::{DataSet, Generating};
pub(crate) use self::derived::parse_derived;
pub(crate) use self::joint::{FitParameters, Mixture};
pub(crate) use self::load::stored;
pub(crate) use self::shares::Share;
use self::spec::{AnalysisSpec, DataSetKeys, DataSetSpec};
pub(crate) use self::streams::Trees;
pub use self::summary::{AnalysisSummary, DataSetSummary};
pub(crate) use self::variations::forget_places;
use crate::error::{Error, Result};
use crate::model::{Model, NamedModel, is_analysis};
use crate::run::keys::{Inputs, KeyEntry};
use crate::run::output::distinct_stems;
use crate::sample::options::Options;
use crate::sample::{Sample, SampleRecord};

/// This is the format of analysis files.
const FORMAT: u64 = 1;

/// These are the keys that say how the fit is run.
#[derive(Clone, Debug, Default)]
struct FitSettings {
    starts: Option<u64>,
    draws: Option<u64>,
    seed: Option<u64>,
    no_report: bool,
    out: Option<PathBuf>,
    derived: Option<IndexMap<String, String>>,
    systematics: Option<KeyEntry>,
    /// For each data set, the events that were generated for its MC; or none.
    generated: Vec<u64>,
    yields: Option<KeyEntry>,
    figures: Option<KeyEntry>,
    studies: Option<KeyEntry>,
}

/// An analysis is everything that one fit takes: one or more data sets, each with its model, its MC and its
/// backgrounds. Cloning one is cheap.
///
/// ```no_run
/// use argand::{Analysis, Inputs};
///
/// let inputs = Inputs::default()
///     .with("data", "data.parquet")
///     .with("mc", "mc.parquet")
///     .with("background", "sideband.parquet")
///     .with("purity", "0.9+-0.01");
/// let analysis = Analysis::load("model.json", &inputs)?;
/// println!("{}", analysis.fit(&analysis.options())?.result());
/// # Ok::<(), argand::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Analysis {
    /// This is the path or the embedded name that it was loaded by.
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) channels: Vec<NamedModel>,
    /// Each channel may have a generator-level sample here, which its fractions are taken over.
    pub(crate) gen_mc: Vec<Option<Sample>>,
    pub(crate) datasets: Vec<DataSet>,
    pub(crate) constraints: Vec<JointConstraint>,
    /// This is the document that it was loaded by, if that was in memory and has no file that a result could name.
    pub(crate) held_document: Option<Arc<Value>>,
    settings: FitSettings,
}

impl Analysis {
    /// Reads an analysis file, or a model that `inputs` give samples to, and opens every file that is named.
    /// Any of those paths may name something that `inputs` have [in memory](crate::InMemory).
    pub fn load(path_or_name: impl AsRef<Path>, inputs: &Inputs) -> Result<Self> {
        load::load(path_or_name.as_ref(), inputs)
    }

    /// Makes the analysis of one sample of pure signal, normalised on `mc`: simulated events that are flat in phase
    /// space before the selection, and so carry the efficiency.
    pub fn new(model: &Model, data: &Sample, mc: &Sample) -> Result<Self> {
        [data, mc].iter().try_for_each(|sample| sample.require_decay_of(model))?;
        let paired = model.paired.clone().unwrap_or_default();
        let channels = paired.channels(model);
        Ok(Self {
            name: model.name().into(),
            title: None,
            datasets: DataSet::plain(data.clone(), mc.with_any_generated(), paired.origin())
                .with_one_selection()?
                .by_charge(&channels)?,
            gen_mc: vec![None; channels.len()],
            channels,
            constraints: Vec::new(),
            held_document: None,
            settings: FitSettings::default(),
        })
    }

    /// Makes an analysis in which the background is all that there is, and stands in for the data.
    pub(crate) fn of_background(model: &Path, inputs: &Inputs) -> Result<Self> {
        Model::load_with(model, &inputs.memory)?;
        let sample = inputs
            .get("background")
            .ok_or_else(|| Error::option("--sample", "give a file of background events"))?;
        Self::load(model, &inputs.clone().with("data", sample).with("purity", 1))
    }

    /// Says whether `path` is a JSON file that describes an analysis, and not a model.
    pub(crate) fn is_file(path: impl AsRef<Path>) -> bool {
        crate::run::json::JsonFile::read(path.as_ref()).is_ok_and(|file| is_analysis(&file.value))
    }

    /// Returns the default options, with the analysis's own `starts`, `draws` and `seed`.
    pub fn options(&self) -> Options {
        let default = Options::default();
        let FitSettings { starts, draws, seed, .. } = &self.settings;
        Options {
            starts: starts.unwrap_or(default.starts),
            draws: draws.unwrap_or(default.draws),
            seed: seed.unwrap_or(default.seed),
            ..default
        }
    }

    /// Returns the folder that its key `out` names.
    pub fn out(&self) -> Option<&Path> {
        self.settings.out.as_deref()
    }

    /// Says whether projections and a report are wanted, as they are without `no_report`.
    pub fn wants_report(&self) -> bool {
        !self.settings.no_report
    }

    /// Returns the choices that were made for the user: in its models, and in reading its samples.
    pub fn notes(&self) -> Vec<String> {
        let samples =
            Vec::from_iter(self.datasets.iter().flat_map(DataSet::samples).map(|(_, sample)| sample));
        let samples = crate::sample::notes::merged(&samples);
        let is_ambiguous =
            |set: &DataSet| set.origin.tag.is_some() && matches!(set.generating, Some(Generating::Model(_)));
        let untagged = self.datasets.iter().any(is_ambiguous).then(|| {
            "`mc_model` is taken without a tag; for MC that was generated with one, write its `intensity` with \
             `evaluate --tag … --keep`, and name that column as `mc_density`".into()
        });
        let notes: indexmap::IndexSet<String> =
            self.of_each_model(Model::notes).into_iter().chain(samples).chain(untagged).collect();
        notes.into_iter().collect()
    }

    /// Says what is doubtful about the models, and about the samples as far as they have been read.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let samples =
            self.datasets.iter().flat_map(DataSet::samples).flat_map(|(_, sample)| sample.warnings());
        self.of_each_model(Model::warnings).into_iter().chain(samples).collect()
    }

    fn of_each_model(&self, remarks: impl Fn(&Model) -> Vec<String>) -> Vec<String> {
        let owned = |model: &Model, remark: String| {
            if self.channels.len() > 1 { format!("{}: {remark}", model.name()) } else { remark }
        };
        self.channels
            .iter()
            .flat_map(|channel| {
                remarks(&channel.model).into_iter().map(|remark| owned(&channel.model, remark))
            })
            .collect()
    }

    /// Words a remark about one data set, which is named if there are several.
    pub(crate) fn about(&self, set: &DataSet, remark: String) -> String {
        if self.datasets.len() > 1 { format!("data set `{}`: {remark}", set.name) } else { remark }
    }

    pub(crate) fn model_of(&self, set: &DataSet) -> &Model {
        &self.channels[set.channel].model
    }

    pub(crate) fn error(&self, message: impl ToString) -> Error {
        Error::file(&self.name, message)
    }

    /// Says where in a fit's folder each channel's model is stored.
    pub(crate) fn model_files(&self) -> Vec<String> {
        let stems = distinct_stems(self.channels.iter().map(|channel| channel.name.as_str()));
        stems
            .iter()
            .enumerate()
            .map(|(index, stem)| if index == 0 { "model.json".into() } else { format!("models/{stem}.json") })
            .collect()
    }

    /// Returns every file that it was read from.
    pub(crate) fn input_files(&self) -> Vec<PathBuf> {
        let mut files = vec![PathBuf::from(&self.name)];
        files.extend(self.channels.iter().flat_map(|channel| channel.model.files()));
        files.extend(self.gen_mc.iter().flatten().flat_map(Sample::files));
        for set in &self.datasets {
            files.extend(set.samples().flat_map(|(_, sample)| sample.files()));
            if let Some(Generating::Model(intensity)) = &set.generating {
                files.extend(intensity.model.files());
            }
            for background in &set.backgrounds {
                match &background.density {
                    BackgroundDensity::Saved(path, ..) => files.push(path.clone()),
                    BackgroundDensity::Model(intensity) => files.extend(intensity.model.files()),
                    _ => {}
                }
            }
        }
        files.retain(|file| file.is_file());
        files
    }

    /// Lists the distinct tables in memory that its samples read. A result knows them by their names, which must
    /// differ.
    pub(crate) fn memory_tables(&self) -> Result<Vec<&MemoryTable>> {
        let fitted = self.datasets.iter().flat_map(DataSet::samples).map(|(_, sample)| sample);
        let mut tables: Vec<&MemoryTable> = Vec::new();
        for table in fitted.chain(self.gen_mc.iter().flatten()).flat_map(Sample::memory_tables) {
            match tables.iter().find(|known| known.name() == table.name()) {
                None => tables.push(table),
                Some(known) if *known == table => {}
                Some(_) => {
                    return Err(Error::sample(
                        table.name(),
                        "two tables in memory have this name; give each its own",
                    ));
                }
            }
        }
        Ok(tables)
    }

    /// Returns every sample in use.
    pub(crate) fn records(&self) -> Vec<SampleRecord> {
        let fitted = self
            .datasets
            .iter()
            .flat_map(|set| set.samples().map(|(role, sample)| sample.record(role, &set.name)));
        let generator_level = self.channels.iter().zip(&self.gen_mc);
        fitted
            .chain(
                generator_level
                    .filter_map(|(channel, sample)| Some(sample.as_ref()?.record("gen_mc", &channel.name))),
            )
            .collect()
    }

    /// Writes it as an analysis file in a fit's folder, that needs nothing but that folder's models and the samples.
    pub(crate) fn to_spec(&self) -> AnalysisSpec {
        self.to_spec_with(&Vec::from_iter(self.model_files().into_iter().map(Value::from)))
    }

    /// Returns the data sets as they were written, before any was divided by charge.
    fn written_sets(&self) -> impl Iterator<Item = &DataSet> {
        self.datasets.iter().filter(|set| set.written_name().is_some())
    }

    /// Writes it as an analysis file, given how each channel's model is written.
    fn to_spec_with(&self, models: &[Value]) -> AnalysisSpec {
        let data_set = |set: &DataSet| DataSetSpec {
            name: set.written_name().map(Into::into),
            keys: DataSetKeys {
                gen_mc: self.gen_mc[set.channel].as_ref().and_then(dataset::sample_spec),
                ..set.to_keys(self.model_of(set), models)
            },
            ..DataSetSpec::default()
        };
        AnalysisSpec {
            format: Some(FORMAT),
            title: self.title.clone(),
            datasets: Some(self.written_sets().map(data_set).collect()),
            constraints: (!self.constraints.is_empty())
                .then(|| self.constraints.iter().map(JointConstraint::to_spec).collect()),
            derived: self.settings.derived.clone(),
            systematics: self.settings.systematics.as_ref().map(|sources| sources.value.clone()),
            generated: (!self.settings.generated.is_empty()).then(|| self.settings.generated.clone().into()),
            yields: self.settings.yields.as_ref().map(|yields| yields.value.clone()),
            figures: self.settings.figures.as_ref().map(|figures| figures.value.clone()),
            ..AnalysisSpec::default()
        }
    }

    /// Says where the paths in its `systematics` and its `yields` start.
    pub(crate) fn systematics_folder(&self) -> Option<String> {
        let entry = self.settings.systematics.as_ref().or(self.settings.yields.as_ref())?;
        Some(crate::run::output::absolute(&entry.folder.join(".")))
    }

    /// Whether its events follow the plain models, as an efficiency needs.
    pub(crate) fn has_plain_efficiencies(&self) -> bool {
        self.datasets.iter().all(|set| set.origin.tag.is_none() && set.charge.is_none())
    }

    pub(crate) fn has_figures(&self) -> bool {
        self.settings.figures.is_some()
    }

    /// Returns its key `studies`.
    pub(crate) fn studies(&self) -> Option<&KeyEntry> {
        self.settings.studies.as_ref()
    }

    /// Returns a checksum of all that its fit depends on, which leaves out the keys that only studies and figures read.
    pub(crate) fn fingerprint_of_fit(&self) -> Result<u32> {
        let settings = FitSettings { derived: self.settings.derived.clone(), ..FitSettings::default() };
        Self { settings, title: None, ..self.clone() }.fingerprint()
    }
}
