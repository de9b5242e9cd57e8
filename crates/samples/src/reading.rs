//! How a sample is to be read.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::error::ReadingError;

/// The fate of an event that holds a NaN or lies far off its mass shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BadEvents {
    /// The sample is refused, with the event's row.
    #[default]
    Error,
    /// The event is left out and counted.
    Drop,
}

/// The unit of a file's momenta.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Units {
    GeV,
    MeV,
}

impl Units {
    pub(crate) fn per_gev(self) -> f64 {
        if self == Self::MeV { 1000.0 } else { 1.0 }
    }
}

/// Where E, px, py and pz stand among four numbers that have no names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ComponentOrder(pub(crate) [usize; 4]);

impl ComponentOrder {
    pub const ENERGY_FIRST: Self = Self([0, 1, 2, 3]);
    pub const ENERGY_LAST: Self = Self([3, 0, 1, 2]);

    fn parse(text: &str) -> Option<Self> {
        let letters: String = text
            .to_lowercase()
            .replace("energy", "e")
            .replace(|character: char| !character.is_alphabetic() || character == 'p', "");
        match letters.as_str() {
            "efirst" => Some(Self::ENERGY_FIRST),
            "elast" => Some(Self::ENERGY_LAST),
            _ if letters.len() != 4 => None,
            _ => Some(Self([
                letters.find(['e', 't'])?,
                letters.find('x')?,
                letters.find('y')?,
                letters.find('z')?,
            ])),
        }
    }
}

impl fmt::Display for ComponentOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = [""; 4];
        self.0.iter().zip(crate::naming::COMPONENTS).for_each(|(place, name)| names[*place] = name);
        f.write_str(&names.join(","))
    }
}

impl Serialize for ComponentOrder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How a sample is to be read. The default recognises the layout, and keeps every event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// The columns or expressions of a label, of `LABEL_true`, or of an invariant such as `s(a,b)`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub map: BTreeMap<String, String>,
    /// The order of components that have no names; by default the masses settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<ComponentOrder>,
    /// The units of the momenta. By default the masses settle them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<Units>,
    /// An expression that replaces the column `weight`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
    /// An expression that replaces the column `charge`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charge: Option<String>,
    /// An event is kept only if it meets all these conditions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut: Vec<String>,
    /// An event is removed if it meets any of these conditions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub veto: Vec<String>,
    /// The fate of bad events that pass the cuts.
    #[serde(skip_serializing_if = "is_default")]
    pub bad_events: BadEvents,
}

fn is_default(fate: &BadEvents) -> bool {
    *fate == BadEvents::default()
}

/// Reads a string or a number, or a list of them, as text.
fn texts(value: &Value) -> Option<Vec<String>> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text).collect()
}

/// Splits text at the first `=` that is no part of a comparison.
fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let mut sides = text.match_indices('=').map(|(place, _)| (&text[..place], &text[place + 1..]));
    sides.find(|(before, after)| !before.ends_with(['=', '<', '>', '!']) && !after.starts_with('='))
}

/// Reads `a=p4[0]`, or several such assignments with spaces, commas or semicolons between them.
fn assignments(text: &str) -> Option<Vec<(String, String)>> {
    let (mut label, mut rest) = split_assignment(text)?;
    let mut pairs = Vec::new();
    while let Some((both, after)) = split_assignment(rest) {
        let both = both.trim_end();
        let mut depth = 0;
        let end = both.rfind(|character: char| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0 && [' ', ',', ';'].contains(&character)
        })?;
        pairs.push((label, both[..end].trim_end_matches([' ', ',', ';'])));
        label = &both[end + 1..];
        rest = after;
    }
    pairs.push((label, rest));
    Some(pairs.into_iter().map(|(label, columns)| (label.trim().into(), columns.trim().into())).collect())
}

/// Reads the labels and columns of `map` from an object, or from text such as `a=p4[0]`.
fn map_entries(value: &Value) -> Option<Vec<(String, String)>> {
    let columns =
        |(label, columns): (&String, &Value)| Some((label.trim().into(), texts(columns)?.join(",")));
    match value {
        Value::Object(pairs) => pairs.iter().map(columns).collect(),
        _ => texts(value).and_then(|texts| {
            Some(texts.iter().map(|text| assignments(text)).collect::<Option<Vec<_>>>()?.concat())
        }),
    }
}

impl Reading {
    /// The keys in an analysis file. A flag has the same name, with a hyphen.
    pub const KEYS: [&str; 8] = ["map", "order", "units", "weight", "charge", "cut", "veto", "bad_events"];

    /// Whether every event is to count once, whatever the files hold.
    pub(crate) fn ignores_weights(&self) -> bool {
        self.weight.as_ref().is_some_and(|weight| weight.parse() == Ok(1.0))
    }

    /// Takes a flag's text or a key's JSON value. `map`, `cut` and `veto` add to what is there, and the
    /// others replace it. Null restores the default.
    pub fn set(&mut self, key: &str, value: &Value) -> Result<(), ReadingError> {
        let Some(key) = Self::KEYS.into_iter().find(|known| *known == key.replace('-', "_")) else {
            let message =
                format!("`{key}` is not a way to read a sample; {}", argand_core::hint(key, &Self::KEYS));
            return Err(ReadingError { key: "sample", message });
        };
        let refuse =
            |form: &str| ReadingError { key, message: format!("{value} cannot be used; write {form}") };
        let given = Some(value).filter(|value| !value.is_null());
        let word = given.map(|value| texts(value).unwrap_or_default().join(",").to_lowercase());
        let expressions = || texts(value).ok_or_else(|| refuse("an expression in quotes"));
        let single = || match given.map(|_| expressions()).transpose()? {
            Some(several) if several.len() != 1 => Err(refuse("one expression")),
            one => Ok(one.and_then(|mut one| one.pop())),
        };
        match (key, word.as_deref()) {
            ("map", None) => self.map.clear(),
            ("map", _) => {
                let pairs = map_entries(value);
                self.map.extend(
                    pairs.ok_or_else(|| refuse("LABEL=COLUMNS, such as Kp=p4[7] or Kp=E1,px1,py1,pz1"))?,
                );
            }
            ("order", None | Some("auto")) => self.order = None,
            ("order", Some(order)) => {
                self.order =
                    Some(ComponentOrder::parse(order).ok_or_else(|| refuse("E,px,py,pz or px,py,pz,E"))?);
            }
            ("units", None | Some("auto")) => self.units = None,
            ("units", Some("gev" | "gev/c")) => self.units = Some(Units::GeV),
            ("units", Some("mev" | "mev/c")) => self.units = Some(Units::MeV),
            ("units", _) => return Err(refuse("GeV or MeV")),
            ("weight", _) => self.weight = single()?,
            ("charge", _) => self.charge = single()?,
            ("cut", None) => self.cut.clear(),
            ("veto", None) => self.veto.clear(),
            ("cut" | "veto", _) => {
                let list = if key == "cut" { &mut self.cut } else { &mut self.veto };
                list.extend(expressions()?.into_iter().filter(|text| !text.is_empty()));
            }
            (_, None | Some("error")) => self.bad_events = BadEvents::Error,
            (_, Some("drop")) => self.bad_events = BadEvents::Drop,
            _ => return Err(refuse("\"error\" or \"drop\"")),
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut reading = Self::default();
        for (key, value) in serde_json::Map::deserialize(deserializer)? {
            reading.set(&key, &value).map_err(serde::de::Error::custom)?;
        }
        Ok(reading)
    }
}
