//! The yields from which branching fractions follow.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::run::keys::KeyEntry;

/// A number from outside the fit.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OutsideValue {
    pub(crate) value: f64,
    /// This error goes into the statistical one.
    #[serde(default)]
    pub(crate) error: f64,
    /// This one goes into the systematic one.
    #[serde(default)]
    pub(crate) systematic: f64,
}

/// The single tags of one mode in one data set.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagMode {
    /// A name for the reader.
    #[serde(rename = "name")]
    _name: Option<String>,
    /// The name of its data set, if there are several.
    pub(crate) dataset: Option<Value>,
    #[serde(rename = "yield")]
    pub(crate) events: OutsideValue,
    /// The efficiency for the tag alone.
    pub(crate) efficiency: Option<OutsideValue>,
    /// The efficiency for the tag and the signal together.
    pub(crate) double_tag_efficiency: Option<OutsideValue>,
}

/// The yields of signal and of tags.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Yields {
    #[serde(default, rename = "format")]
    _format: u64,
    /// The double tags of all data sets together.
    pub(crate) signal: OutsideValue,
    /// The single tags: one number, or one for each data set.
    tag: Option<Value>,
    /// The single tags, mode by mode.
    #[serde(default)]
    pub(crate) tags: Vec<TagMode>,
    /// The branching fraction of the final particles' own decays.
    pub(crate) daughters: Option<OutsideValue>,
    /// That of each component's resonances.
    #[serde(default)]
    pub(crate) sub_decays: IndexMap<String, OutsideValue>,
    /// Further relative errors of the branching fraction, by their sources.
    #[serde(default)]
    pub(crate) systematics: IndexMap<String, f64>,
}

impl OutsideValue {
    fn check(self, entry: &KeyEntry, most: f64) -> Result<()> {
        let Self { value, error, systematic } = self;
        entry.require(
            value > 0.0 && value <= most && error >= 0.0 && systematic >= 0.0,
            format!("{value} ± {error} is impossible; yields are positive, and branching fractions and efficiencies run from 0 to 1"),
        )
    }
}

impl TagMode {
    /// Finds its data set among those of these `names`.
    pub(crate) fn position_among(&self, names: &[&str]) -> Option<usize> {
        let Some(written) = &self.dataset else { return (names.len() == 1).then_some(0) };
        let name = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
        names.iter().position(|known| *known == name)
    }

    fn check(&self, entry: &KeyEntry, names: &[&str]) -> Result<()> {
        entry.require(
            self.position_among(names).is_some(),
            format!("give it the `dataset` that it belongs to, one of {}", names.join(", ")),
        )?;
        self.events.check(&entry.at("yield"), f64::MAX)?;
        match (self.efficiency, self.double_tag_efficiency) {
            (None, None) => Ok(()),
            (Some(single), Some(double)) => {
                single.check(&entry.at("efficiency"), 1.0)?;
                double.check(&entry.at("double_tag_efficiency"), 1.0)?;
                entry.require(double.value <= single.value, "`double_tag_efficiency` is above `efficiency`, though it includes the tag's; check that they are not exchanged")
            }
            _ => Err(entry.error("only the ratio of `double_tag_efficiency` to `efficiency` counts; give both, or neither for the MC's own efficiency")),
        }
    }
}

impl Yields {
    /// Follows an entry that is the path of a file to that file's contents.
    pub(crate) fn entry_behind(entry: &KeyEntry) -> Result<KeyEntry> {
        if entry.value.is_string() {
            KeyEntry::read(&entry.path()?, &entry.memory)
        } else {
            Ok(entry.clone())
        }
    }

    /// Reads the yields of data sets that have these `names`. Those of the key `tag` become `tags`.
    pub(crate) fn read(entry: &KeyEntry, names: &[&str]) -> Result<Self> {
        entry.at("format").require(
            entry.get("format").is_none_or(|format| format.value == 1),
            "this argand reads format 1; use a newer one",
        )?;
        let mut yields: Self = entry.typed()?;
        yields.signal.check(&entry.at("signal"), f64::MAX)?;
        entry.require(
            yields.tag.is_some() == yields.tags.is_empty(),
            "give the single tags either as `tag` or, mode by mode, as `tags`",
        )?;
        for (mode, item) in
            yields.tags.iter().zip(entry.get("tags").map_or(Ok(Vec::new()), |tags| tags.items(10_000))?)
        {
            mode.check(&item, names)?;
        }
        if let Some(tag) = entry.get("tag") {
            let items = if tag.value.is_array() { tag.items(10_000)? } else { vec![tag.clone()] };
            tag.require(
                items.len() == names.len(),
                format!(
                    "give one tag yield for each of the {} data sets, which must have one model",
                    names.len()
                ),
            )?;
            for (item, name) in items.iter().zip(names) {
                let mode = TagMode {
                    _name: None,
                    dataset: Some((*name).into()),
                    events: item.typed()?,
                    efficiency: None,
                    double_tag_efficiency: None,
                };
                mode.events.check(item, f64::MAX)?;
                yields.tags.push(mode);
            }
        }
        yields.daughters.iter().try_for_each(|daughters| daughters.check(&entry.at("daughters"), 1.0))?;
        yields
            .sub_decays
            .iter()
            .try_for_each(|(name, value)| value.check(&entry.at("sub_decays").at(name), 1.0))?;
        for (source, error) in &yields.systematics {
            let is_sound = (0.0..0.5).contains(error) && source != "Total";
            entry
                .at("systematics")
                .at(source)
                .require(is_sound, "give a source's relative error, such as 0.02 for 2%, below 0.5")?;
        }
        Ok(yields)
    }
}
