//! From an analysis file, or a model and flags, to an analysis.

use std::path::Path;
use std::sync::Arc;

use argand_core::{ExpressionError, ParameterSet};
use argand_samples::Reading;
use indexmap::IndexMap;
use serde_json::json;

use super::constraints::JointConstraint;
use super::dataset::DataSet;
use super::figures::FigurePlan;
use super::set_values::with_set_values;
use super::sharing::{share_divided_mc, share_samples};
use super::spec::{AnalysisSpec, DataSetKeys, DataSetSpec, FitKeys};
use super::systematic_sources::written_sources;
use super::yields::Yields;
use super::{Analysis, FORMAT, FitSettings, parse_derived};
use crate::error::Result;
use crate::model;
use crate::model::named_models::{self, NamedModel};
use crate::model::pairing::EventOrigin;
use crate::model::{is_analysis, model_list};
use crate::run::json::JsonFile;
use crate::run::keys::{Inputs, KeyEntry, Scope};
use crate::run::memory::InMemory;
use crate::sample::Sample;
use crate::sample::opening::{self, SamplePurpose};

const MAX_DATA_SETS: usize = 200;
const MAX_CONSTRAINTS: usize = 1000;

pub(super) fn load(path: &Path, inputs: &Inputs) -> Result<Analysis> {
    let (file, folder) = model::open(path, Path::new(""), &inputs.memory)?;
    let name = file.name.clone();
    let held_document = file.is_held.then(|| Arc::new(file.value.clone()));
    let layers = if is_analysis(&file.value) {
        file.require_format(FORMAT)?;
        let memory = inputs.memory.as_seen_from(&file);
        vec![KeyEntry::flags(inputs), KeyEntry::whole(file, &folder).with_memory(memory)]
    } else {
        vec![KeyEntry::flags(&inputs.clone().with("model", path.to_string_lossy()))]
    };
    Ok(Analysis { held_document, ..read(&name, layers)? })
}

/// Reads the analysis that a result holds, with paths that start at its folder.
pub(crate) fn stored(name: &str, analysis: &AnalysisSpec, folder: &Path) -> Result<Analysis> {
    let origin = format!("{} (provenance.analysis)", folder.join("result.json").display());
    read(
        name,
        vec![
            KeyEntry::flags(&Inputs::default()),
            KeyEntry::whole(JsonFile::of_value(origin, json!(analysis)), folder),
        ],
    )
}

/// Reads a `written` form of the analysis `original`, with keys that override its own as flags would.
pub(super) fn overlaid(original: &Analysis, written: &AnalysisSpec, overlay: KeyEntry) -> Result<Analysis> {
    let name = &original.name;
    let file = JsonFile::of_value(format!("{name}, as varied"), json!(written));
    let memory =
        original.memory_tables()?.into_iter().cloned().fold(InMemory::default(), InMemory::with_table);
    read(name, vec![overlay, KeyEntry::whole(file, Path::new("")).with_memory(memory)])
}

pub(super) fn check_expression(
    text: &str,
    parameters: &ParameterSet,
    channels: &[NamedModel],
) -> Result<(), ExpressionError> {
    let fractions: Vec<String> =
        (0..channels.len()).flat_map(|channel| named_models::fraction_names(channels, channel)).collect();
    parse_derived(text, &parameters.names(), &fractions).map(drop)
}

fn check_derived(list: &KeyEntry, channels: &[NamedModel]) -> Result<()> {
    let merged = named_models::ModelParameters::new(channels)?;
    let expressions: IndexMap<String, String> = list.typed()?;
    expressions.iter().try_for_each(|(name, text)| {
        check_expression(text, &merged.parameters, channels).map_err(|error| list.at(name).error(error))
    })
}

/// Returns each data set's name and keys.
fn data_sets(whole: &Scope) -> Result<Vec<(String, Scope)>> {
    let Some(list) = whole.get("datasets") else { return Ok(vec![("1".into(), whole.clone())]) };
    let mut sets: Vec<(String, Scope)> = Vec::new();
    for (number, entry) in (1u32..).zip(list.items(MAX_DATA_SETS)?) {
        let mut whole_keys = FitKeys::KEYS.iter().chain(&[
            "constraints",
            "derived",
            "systematics",
            "yields",
            "figures",
            "studies",
        ]);
        if let Some(misplaced) = whole_keys.find_map(|key| entry.get(key)) {
            return Err(misplaced.error("this key acts on the whole fit; move it to the top of the file"));
        }
        entry.allow(&[DataSetSpec::KEYS, DataSetKeys::KEYS, &Reading::KEYS].concat())?;
        let name = match entry.get("name") {
            None => number.to_string(),
            // Energy points are named by numbers, and the quotes are easily forgotten.
            Some(name) if name.value.is_number() => name.value.to_string(),
            Some(name) => name.typed()?,
        };
        entry.at("name").require(
            !name.is_empty() && sets.iter().all(|(other, _)| *other != name),
            format!("`{name}` is empty, or names an earlier data set too; give each its own name"),
        )?;
        sets.push((name, whole.within(&entry)));
    }
    list.require(!sets.is_empty(), "there is no data set; add one, with its `data` and `mc`")?;
    Ok(sets)
}

/// These are the data sets, the distinct models that they name, and any generator-level sample of each model.
struct OpenedDataSets {
    datasets: Vec<DataSet>,
    channels: Vec<NamedModel>,
    gen_mc: Vec<Option<Sample>>,
}

/// Reads each data set, and opens its models and its samples.
fn read_data_sets(whole: &Scope, scopes: &[(String, Scope)]) -> Result<OpenedDataSets> {
    let mut channels = model_list::ModelList::default();
    let mut datasets = Vec::new();
    let mut gen_mc: Vec<Option<Sample>> = Vec::new();
    for (name, scope) in scopes {
        let entry = scope.needed("model", "the path of a model file or the name of an embedded model")?;
        let channel = channels.position(&entry, name)?;
        // A tag that stands outside the data sets is one tag for all of them.
        let has_own_tag =
            scope.0.len() > whole.0.len() && scope.depth(&["tag"]) == Some(1) && scopes.len() > 1;
        let tag_name = if has_own_tag { format!("{name}.tag") } else { "tag".into() };
        let origin = EventOrigin::read(channel, [name, &tag_name], scope, &mut channels)?;
        datasets.push(DataSet::read(name.clone(), origin, &channels.list, scope)?);
        gen_mc.resize(channels.list.len(), None);
        if let Some(entry) = scope.get("gen_mc") {
            let sample =
                opening::sample(&entry, scope, SamplePurpose::Generated, &channels.list[channel].model)?;
            entry.require(
                gen_mc[channel].as_ref().is_none_or(|first| first.is_same(&sample)),
                "data sets with one model have one set of fractions; give them the same `gen_mc`",
            )?;
            gen_mc[channel] = Some(sample);
        }
    }
    share_samples(&mut datasets)?;
    if let Some(method) = scopes.iter().find_map(|(_, scope)| scope.get("background_method")) {
        method.require(
            datasets.iter().any(|set| !set.backgrounds.is_empty()),
            format!("there is no background to treat; add {} and a purity", method.spelled("background")),
        )?;
    }
    Ok(OpenedDataSets { datasets, channels: channels.list, gen_mc })
}

/// Returns the events that were generated for each data set's MC, or nothing if they are not given.
fn generated_events(scopes: &[(String, Scope)]) -> Result<Vec<u64>> {
    if scopes.iter().all(|(_, scope)| scope.get("generated").is_none()) {
        return Ok(Vec::new());
    }
    let of_set = |(index, (_, scope)): (usize, &(String, Scope))| {
        let mut entry = scope.needed(
            "generated",
            "the events that were generated for its MC, since another data set has it",
        )?;
        if entry.value.is_array() {
            let items = entry.items(MAX_DATA_SETS)?;
            entry.require(
                items.len() == scopes.len(),
                format!("give one number for each of the {} data sets", scopes.len()),
            )?;
            entry = items[index].clone();
        }
        let count: f64 = entry.typed()?;
        entry
            .require(
                count >= 1.0 && count.fract() == 0.0,
                "write a whole number of events, such as 500000 or 5e5",
            )
            .map(|()| count as u64)
    };
    scopes.iter().enumerate().map(of_set).collect()
}

fn read_settings(whole: &Scope, scopes: &[(String, Scope)], channels: &[NamedModel]) -> Result<FitSettings> {
    if let Some(yields) = whole.get("yields") {
        Yields::read(
            &Yields::entry_behind(&yields)?,
            &Vec::from_iter(scopes.iter().map(|(name, _)| name.as_str())),
        )?;
    }
    whole.get("figures").as_ref().map(FigurePlan::read).transpose()?;
    whole.get("derived").iter().try_for_each(|list| check_derived(list, channels))?;
    whole.get("systematics").as_ref().map(written_sources).transpose()?;
    Ok(FitSettings {
        derived: whole.typed("derived")?,
        systematics: whole.get("systematics"),
        generated: generated_events(scopes)?,
        yields: whole.get("yields"),
        figures: whole.get("figures"),
        studies: whole.get("studies"),
        starts: whole.typed("starts")?,
        draws: whole.typed("draws")?,
        seed: whole.typed("seed")?,
        no_report: whole.typed("no_report")?.unwrap_or(false),
        out: whole.get("out").as_ref().map(KeyEntry::path).transpose()?,
    })
}

/// Divides the data sets whose two charges differ, and refuses a tag that a model cannot have.
fn divided_by_charge(mut analysis: Analysis) -> Result<Analysis> {
    let divided =
        std::mem::take(&mut analysis.datasets).into_iter().map(|set| set.by_charge(&analysis.channels));
    analysis.datasets = divided.collect::<Result<Vec<_>>>()?.concat();
    share_divided_mc(&mut analysis.datasets);
    if analysis.datasets.iter().any(|set| set.origin.tag.is_some()) {
        let joint = analysis.joint()?;
        analysis.seen(&joint, &joint.start())?;
    }
    Ok(analysis)
}

fn read(name: &str, layers: Vec<KeyEntry>) -> Result<Analysis> {
    let known = [DataSetKeys::KEYS, &Reading::KEYS, FitKeys::KEYS, AnalysisSpec::KEYS, &["$schema"]].concat();
    layers.iter().try_for_each(|layer| layer.allow(&known))?;
    let whole = Scope(layers);
    let scopes = data_sets(&whole)?;
    let OpenedDataSets { datasets, mut channels, gen_mc } = read_data_sets(&whole, &scopes)?;

    let entries = whole.get("constraints").map_or(Ok(Vec::new()), |list| list.items(MAX_CONSTRAINTS))?;
    let constraints: Vec<JointConstraint> =
        entries.iter().map(JointConstraint::read).collect::<Result<_>>()?;
    named_models::free_shared_parameters(
        &mut channels,
        &Vec::from_iter(constraints.iter().flat_map(|constraint| &constraint.parameters)),
    )?;
    let settings = read_settings(&whole, &scopes, &channels)?;
    let title = whole.typed("title")?;
    let unconstrained = Analysis {
        name: name.into(),
        title,
        channels,
        gen_mc,
        datasets,
        constraints: Vec::new(),
        held_document: None,
        settings,
    };

    let joint = unconstrained.joint()?;
    for (constraint, entry) in constraints.iter().zip(&entries) {
        constraint.check_names(entry, joint.coordinates.parameters())?;
    }
    divided_by_charge(with_set_values(Analysis { constraints, ..unconstrained }, &whole, &scopes)?)
}
