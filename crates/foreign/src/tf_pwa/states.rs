//! The `particle` section: the parent, the final particles, the slots and the states that fill them.

use std::path::Path;

use argand_core::SpinParity;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use crate::remarks::Remarks;
use crate::{Source, yaml};

const MAX_INCLUDES: usize = 64;
const HIGHEST_SPIN: f64 = 6.0;

/// Other spellings of a key, each before the usual one.
const SPELLINGS: [(&str, &str); 4] = [("Par", "P"), ("m0", "mass"), ("g0", "width"), ("bw", "model")];
/// The name of a parameter with one of these endings says more about it.
const ENDINGS: [&str; 6] = ["_min", "_max", "_range", "_free", "_sigma", "_constr"];
const KNOWN_KEYS: [&str; 28] = [
    "decay_params",
    "production_params",
    "im_sign",
    "J",
    "P",
    "C",
    "mass",
    "width",
    "model",
    "spins",
    "display",
    "curve_style",
    "float",
    "params",
    "gauss_constr",
    "bw_l",
    "running_width",
    "c_daug2Mass",
    "c_daug3Mass",
    "mass_list",
    "points",
    "interp_N",
    "min_m",
    "max_m",
    "with_bound",
    "fix_idx",
    "polar",
    "fix_bug1",
];
/// These change the amplitude in ways that argand does not follow.
pub(super) const REFUSED_KEYS: [&str; 11] = [
    "decay_chain_params",
    "default_params",
    "same_phase",
    "below_threshold",
    "barrier_factor_mass",
    "force_min_l",
    "ls_selector",
    "params_head",
    "coef_head",
    "width_norm",
    "polarization",
];

fn usual_spelling(key: &str) -> String {
    let of_pole = |(letter, word): (&str, &str)| {
        key.strip_prefix(letter)
            .filter(|ending| ENDINGS.contains(ending))
            .map(|ending| format!("{word}{ending}"))
    };
    let listed = SPELLINGS.iter().find(|(other, _)| *other == key).map_or(key, |(_, usual)| usual);
    [("m", "mass"), ("m0", "mass"), ("g", "width"), ("g0", "width")]
        .into_iter()
        .find_map(of_pole)
        .unwrap_or(listed.into())
}

/// Returns the entries of the section and of the files that it includes. The section's keys override a file's, and
/// an earlier file's override a later one's.
fn with_includes(section: &Value, source: &Source<'_>) -> Result<Map<String, Value>, String> {
    let includes = yaml::items(&section["$include"]);
    if includes.len() > MAX_INCLUDES {
        return Err(format!("`$include` names more than {MAX_INCLUDES} files, which is the limit"));
    }
    let mut entries = section.as_object().cloned().unwrap_or_default();
    for include in includes {
        let path = source.locate(Path::new(include.as_str().ok_or("`$include` must name files")?));
        let included =
            yaml::read(&(source.read)(&path)?).map_err(|fault| format!("{}, {fault}", path.display()))?;
        if !included["$include"].is_null() {
            return Err(format!(
                "{} has an `$include` of its own, which TF-PWA does not follow; list all files in the first",
                path.display()
            ));
        }
        for (name, entry) in yaml::entries(&included) {
            let known = entries.entry(name).or_insert_with(|| entry.clone());
            if known.is_object() {
                *known = yaml::merged([entry, known]);
            }
        }
    }
    Ok(entries)
}

/// The keys of one state.
#[derive(Clone, Copy)]
pub(super) struct State<'a> {
    pub(super) name: &'a str,
    pub(super) keys: &'a Value,
}

impl State<'_> {
    /// Reads a key that may be absent, but must otherwise be a number.
    pub(super) fn number(&self, key: &str) -> Result<Option<f64>, String> {
        let value = &self.keys[key];
        let number = yaml::number(value);
        if number.is_none() && !value.is_null() {
            return Err(format!("`particle.{}.{key}` is {value}; write a number", self.name));
        }
        Ok(number)
    }

    /// Returns what the state's `params` say of a parameter. For a mass or a width the state's own keys come first.
    pub(super) fn setting(&self, key: &str) -> &Value {
        let is_of_pole = key.starts_with("mass") || key.starts_with("width");
        if is_of_pole && !self.keys[key].is_null() { &self.keys[key] } else { &self.keys["params"][key] }
    }

    /// Whether `float` has this name, as an item of a list or as a part of a text.
    pub(super) fn floats(&self, name: &str) -> bool {
        let float = &self.keys["float"];
        float
            .as_str()
            .map_or_else(|| yaml::items(float).contains(&name.into()), |letters| letters.contains(name))
    }

    /// Returns the middle of the bounds of a floating mass or width, between which TF-PWA draws one that is not given.
    fn middle(&self, key: &str, letter: &str) -> Option<f64> {
        let [min, max] = ["min", "max"].map(|side| yaml::number(&self.keys[format!("{key}_{side}")]));
        Some((min? + max?) / 2.0).filter(|_| self.floats(letter))
    }

    pub(super) fn spin_parity(&self) -> Result<SpinParity, String> {
        let spin = self.number("J")?.unwrap_or(0.0);
        let parity = self.number("P")?.unwrap_or(-1.0);
        if !(0.0..=HIGHEST_SPIN).contains(&spin) || (2.0 * spin).fract() != 0.0 || parity.abs() != 1.0 {
            return Err(format!(
                "`{}` has J = {spin} and P = {parity}; a spin is a half or whole number up to {HIGHEST_SPIN}, and a parity is 1 or -1",
                self.name
            ));
        }
        Ok(SpinParity { twice_spin: (2.0 * spin) as usize, parity: parity as i8 })
    }

    pub(super) fn mass(&self) -> Result<f64, String> {
        let name = self.name;
        self.number("mass")?.ok_or_else(|| {
            format!(
                "`{name}` has no mass, so TF-PWA takes one from the data or at random; give it as `--mass '{name}=GEV'`"
            )
        })
    }

    pub(super) fn model(&self) -> &str {
        self.keys["model"].as_str().filter(|model| *model != "default").unwrap_or("BWR")
    }

    /// Says of each projection of the spin, from +J down, how often it is summed.
    pub(super) fn projections(&self) -> Result<Vec<f64>, String> {
        let twice_spin = self.spin_parity()?.twice_spin;
        let listed = yaml::items(&self.keys["spins"]);
        let mut counts = vec![f64::from(listed.is_empty()); twice_spin + 1];
        for projection in listed {
            let step = yaml::number(projection).map(|projection| twice_spin as f64 / 2.0 - projection);
            let count = step
                .filter(|step| *step >= 0.0 && step.fract() == 0.0)
                .and_then(|step| counts.get_mut(step as usize));
            *count.ok_or_else(|| {
                format!("`particle.{}.spins` has {projection}, which its spin does not allow", self.name)
            })? += 1.0;
        }
        Ok(counts)
    }

    /// Refuses the keys that cannot be followed, and warns of those that mean nothing.
    pub(super) fn check_keys(&self, is_of_own_lineshape: bool, remarks: &mut Remarks) {
        for (key, value) in yaml::entries(self.keys).filter(|(key, _)| !KNOWN_KEYS.contains(&key.as_str())) {
            let is_channel = key.strip_prefix("g_").is_some_and(|number| number.parse::<usize>().is_ok());
            let is_of_pole = ["mass", "width"]
                .iter()
                .filter_map(|word| key.strip_prefix(word))
                .any(|ending| ENDINGS.contains(&ending));
            if REFUSED_KEYS.contains(&key.as_str()) {
                if yaml::is_set(value) {
                    remarks.refuse(format!(
                        "`{key}` of `{}` changes the amplitude in a way that argand does not have",
                        self.name
                    ));
                }
            } else if key == "same_ratio" {
                if yaml::is_off(value) {
                    remarks.refuse(format!(
                        "`same_ratio: False` of `{}` frees what argand keeps fixed",
                        self.name
                    ));
                }
            } else if !is_channel && !is_of_pole && !is_of_own_lineshape {
                remarks.warn(format!(
                    "`particle.{}.{key}` is not known, and has no effect; check its spelling",
                    self.name
                ));
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct States {
    pub(super) top: String,
    pub(super) finals: Vec<String>,
    keys: IndexMap<String, Value>,
    slots: IndexMap<String, Vec<String>>,
}

impl States {
    /// Gives a state these keys in place of any that it had.
    fn define(&mut self, name: &str, written: &Value) {
        let mut keys =
            Value::from_iter(yaml::entries(written).map(|(key, value)| (usual_spelling(key), value.clone())));
        for (key, letter) in [("mass", "m"), ("width", "g")] {
            if let Some(middle) =
                (State { name, keys: &keys }).middle(key, letter).filter(|_| keys[key].is_null())
            {
                keys[key] = middle.into();
            }
        }
        self.keys.insert(name.into(), keys);
    }

    /// Reads a name, a list of names, or a map from names to their keys.
    fn add_listed(&mut self, listed: &Value, place: &str) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        for item in yaml::items(listed) {
            match item {
                Value::String(name) => names.push(name.clone()),
                Value::Object(states) => {
                    states.iter().for_each(|(name, keys)| self.define(name, keys));
                    names.extend(states.keys().cloned());
                }
                other => return Err(format!("`particle.{place}` holds {other}; write the name of a state")),
            }
        }
        Ok(names)
    }

    /// Adds states and slots. A map in a slot's list defines further ones, but does not put them into the slot.
    fn add_entries(&mut self, entries: &Map<String, Value>) -> Result<(), String> {
        for (name, entry) in entries.iter().filter(|(name, _)| !name.starts_with('$')) {
            let Value::Array(items) = entry else {
                self.define(name, entry);
                continue;
            };
            if items.is_empty() {
                self.slots.insert(name.clone(), Vec::new());
            }
            for item in items {
                match item {
                    Value::String(member) => self.slots.entry(name.clone()).or_default().push(member.clone()),
                    Value::Object(inner) => self.add_entries(inner)?,
                    other => {
                        return Err(format!("`particle.{name}` holds {other}; write the name of a state"));
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds the states that only decay, and those that are only made, for a file that does not name them.
    fn ends_of(&self, decays: &Value) -> [Vec<String>; 2] {
        let mothers =
            IndexSet::<String>::from_iter(yaml::entries(decays).flat_map(|(slot, _)| self.members(slot)));
        let written = yaml::children(decays).flat_map(yaml::items).flat_map(yaml::items);
        let daughters = IndexSet::<String>::from_iter(
            written.filter_map(Value::as_str).flat_map(|slot| self.members(slot)),
        );
        [mothers.difference(&daughters), daughters.difference(&mothers)].map(|names| names.cloned().collect())
    }

    pub(super) fn read(config: &Value, source: &Source<'_>) -> Result<Self, String> {
        let section = &config["particle"];
        let mut states = Self::default();
        states.add_entries(&with_includes(section, source)?)?;
        let mut named = |key: &str, end: usize| match &section[key] {
            Value::Null => Ok(std::mem::take(&mut states.ends_of(&config["decay"])[end])),
            listed => states.add_listed(listed, key),
        };
        let tops = named("$top", 0)?;
        let finals = named("$finals", 1)?;
        let [top] = <[String; 1]>::try_from(tops).map_err(|_| "`particle.$top` must name the one parent")?;
        states.top = top;
        states.finals = finals;
        if !(3..=6).contains(&states.finals.len()) {
            return Err(format!(
                "`particle.$finals` has {} particles, and argand takes 3 to 6",
                states.finals.len()
            ));
        }
        states.add_masses(&source.options.masses)?;
        Ok(states)
    }

    fn add_masses(&mut self, masses: &[(String, f64)]) -> Result<(), String> {
        for (name, mass) in masses {
            let name = if name == "$top" { self.top.clone() } else { name.clone() };
            if !self.keys.contains_key(&name) && name != self.top && !self.finals.contains(&name) {
                let known = Vec::from_iter(self.finals.iter().chain([&self.top]).chain(self.keys.keys()));
                return Err(format!(
                    "`--mass` names `{name}`, which is no particle of the file; {}",
                    argand_core::hint(&name, &known)
                ));
            }
            self.keys.entry(name).or_default()["mass"] = (*mass).into();
        }
        Ok(())
    }

    pub(super) fn get<'a>(&'a self, name: &'a str) -> State<'a> {
        State { name, keys: self.keys.get(name).unwrap_or(&Value::Null) }
    }

    /// Lists the states that a name stands for.
    pub(super) fn members(&self, name: &str) -> Vec<String> {
        self.slots.get(name).cloned().unwrap_or_else(|| vec![name.into()])
    }

    /// Lists the final particles in the order that the samples have them, which without `dat_order` is that of their names.
    pub(super) fn final_order(&self, data: &Value) -> Vec<String> {
        let mut finals = self.finals.clone();
        finals.sort();
        finals.sort_by_key(|name| yaml::items(&data["dat_order"]).iter().position(|listed| listed == name));
        finals
    }
}
