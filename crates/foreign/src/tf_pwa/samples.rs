//! The `data` section.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::remarks::Refusal;
use crate::{DataSetRows, SampleRows, Samples, SideValues, Source, yaml};

/// These change the likelihood or the files in ways that argand does not follow.
const REFUSED: [&str; 12] = [
    "resolution_size",
    "inmc",
    "extra_var",
    "data_eff_value",
    "phsp_eff_value",
    "weight_scale",
    "data_weight_smear",
    "phsp_weight_smear",
    "bg_weight_smear",
    "bg_function",
    "eff_function",
    "negtive_idx",
];

struct DataSection<'a> {
    keys: &'a Value,
    source: &'a Source<'a>,
}

impl DataSection<'_> {
    fn paths(&self, list: &Value, key: &str) -> Result<Vec<PathBuf>, String> {
        let path = |item: &Value| Some(self.source.locate(Path::new(item.as_str()?)));
        yaml::items(list)
            .iter()
            .map(path)
            .collect::<Option<_>>()
            .ok_or_else(|| format!("`data.{key}` must name files"))
    }

    /// Lists a sample's files for each data set. Only a list of lists is several.
    fn data_sets(&self, key: &str) -> &[Value] {
        let listed = yaml::items(&self.keys[key]);
        if listed.iter().all(Value::is_array) { listed } else { std::slice::from_ref(&self.keys[key]) }
    }

    /// Returns what a key says of one data set. A value that is no list holds for all.
    fn of_data_set(&self, key: &str, index: usize) -> Result<&Value, String> {
        match &self.keys[key] {
            Value::Array(each) => {
                each.get(index).ok_or_else(|| format!("`data.{key}` needs an entry for each data set"))
            }
            all => Ok(all),
        }
    }

    fn side_values(&self, key: &str, index: usize) -> Result<Option<SideValues>, String> {
        Ok(match self.of_data_set(key, index)? {
            Value::Null => None,
            Value::Number(number) => number.as_f64().map(SideValues::Constant),
            files => Some(SideValues::Files(self.paths(files, key)?)),
        })
    }

    fn sample(&self, key: &str, index: usize, has_density: bool) -> Result<SampleRows, String> {
        let files = self
            .data_sets(key)
            .get(index)
            .ok_or_else(|| format!("`data.{key}` needs files for each data set"))?;
        let side = |ending: &str| self.side_values(&format!("{key}_{ending}"), index);
        Ok(SampleRows {
            paths: self.paths(files, key)?,
            weight: side("weight")?.unwrap_or(SideValues::Constant(1.0)),
            charge: side("charge")?.unwrap_or(SideValues::Constant(1.0)),
            background_density: has_density.then_some(side("bg_value")?.unwrap_or(SideValues::Constant(1.0))),
        })
    }

    fn data_set(&self, index: usize) -> Result<DataSetRows, String> {
        let has_density = self.keys["model"] == "cfit";
        let background_share = || {
            yaml::number(self.of_data_set("bg_frac", index)?)
                .ok_or_else(|| "`model: cfit` needs a `bg_frac`".to_owned())
        };
        let is_subtracted = !has_density && yaml::is_set(&self.keys["bg"]);
        if is_subtracted && self.keys["bg_weight"].is_null() {
            return Err("`data.bg` needs a `bg_weight`".into());
        }
        Ok(DataSetRows {
            data: self.sample("data", index, has_density)?,
            mc: self.sample("phsp", index, has_density)?,
            subtracted: is_subtracted.then(|| self.sample("bg", index, false)).transpose()?,
            purity: has_density.then(background_share).transpose()?.map(|share| 1.0 - share),
        })
    }

    /// Lists the settings under which TF-PWA would make another fit of the same files.
    fn refusals(&self) -> Vec<String> {
        let keys = self.keys;
        let is_unusual =
            |key: &str, usual: &[&str]| keys[key].as_str().is_some_and(|value| !usual.contains(&value));
        let set = REFUSED
            .into_iter()
            .filter(|key| yaml::is_set(&keys[key]) && (*key, &keys[key]) != ("resolution_size", &1.0.into()));
        let others = [
            ("format", is_unusual("format", &["simple", "multi"])),
            ("model", is_unusual("model", &["auto", "default", "cfit", "cached_int", "cached_amp"])),
        ];
        let refused = set.chain(others.into_iter().filter_map(|(key, is_refused)| is_refused.then_some(key)));
        refused.map(|key| format!("`data.{key}` is {}, which an analysis file cannot say; import the model without `--analysis`", keys[key])).collect()
    }
}

/// Reads the samples of a decay to these `finals`.
pub(super) fn read(keys: &Value, finals: &[String], source: &Source<'_>) -> Result<Samples, Refusal> {
    let section = DataSection { keys, source };
    Refusal::of_any(section.refusals())?;
    let listed = yaml::items(&keys["dat_order"]);
    if !listed.is_empty()
        && let Some(missing) = finals.iter().find(|name| !listed.contains(&name.as_str().into()))
    {
        return Err(format!("`data.dat_order` lacks `{missing}`").into());
    }
    let order = match listed {
        [] => (0..finals.len()).map(Some).collect(),
        _ => listed.iter().map(|name| finals.iter().position(|known| name == known)).collect(),
    };
    let count = section.data_sets("data").len();
    if count == 0 {
        return Err("the file names no `data.data`; import the model without `--analysis`".into());
    }
    Ok(Samples::Rows {
        order,
        data_sets: (0..count).map(|index| section.data_set(index)).collect::<Result<_, _>>()?,
    })
}
