//! TF-PWA's variables: their values from the file of parameters, and what `constrains` says of them.

use argand_spec::ConstraintSpec;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::Translation;
use super::states::State;
use crate::parameters::{Coupling, ParameterRef, Real};
use crate::remarks::{Remarks, some_of};
use crate::{Source, yaml};

/// Spells a text as the names of variables have it.
pub(super) fn in_variable_name(text: &str) -> String {
    text.replace('+', ".").replace(':', "/").replace([',', '[', ']', ' '], "")
}

/// A state's mass or width.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PoleKey {
    Mass,
    Width,
}

impl PoleKey {
    fn key(self) -> &'static str {
        if self == Self::Mass { "mass" } else { "width" }
    }

    /// Returns the letter that stands for it in `float` and the like.
    fn letter(self) -> &'static str {
        if self == Self::Mass { "m" } else { "g" }
    }
}

#[derive(Debug, Default)]
pub(super) struct Variables {
    /// The file of parameters, if there is one.
    values: Option<IndexMap<String, f64>>,
    /// One without a value stays where it is.
    fixed: IndexMap<String, Option<f64>>,
    freed: Vec<String>,
    ranges: IndexMap<String, [Option<f64>; 2]>,
    constraints: IndexMap<String, ConstraintSpec>,
    /// The members of each group are one variable.
    equal: Vec<Vec<String>>,
    /// The variables that the model has.
    taken: IndexSet<String>,
    /// Those that float, but have no value anywhere.
    guessed: IndexSet<String>,
}

fn names(list: &Value) -> Vec<String> {
    yaml::items(list).iter().filter_map(Value::as_str).map(Into::into).collect()
}

fn read_values(text: &str) -> Result<IndexMap<String, f64>, String> {
    // Python writes an error that it could not find as NaN, which JSON does not have.
    let file: Value = serde_json::from_str(&text.replace(": NaN", ": null").replace(": Infinity", ": null"))
        .map_err(|error| error.to_string())?;
    let values = if file["value"].is_object() { &file["value"] } else { &file };
    let value = |(name, value): (&String, &Value)| {
        Ok((name.clone(), value.as_f64().ok_or(format!("`{name}` is {value}, and not a number"))?))
    };
    yaml::entries(values).map(value).collect()
}

impl Variables {
    pub(super) fn read(constrains: &Value, source: &Source<'_>) -> Result<Self, String> {
        let mut variables = Self { freed: names(&constrains["free_var"]), ..Self::default() };
        if let Some(path) = &source.options.parameters {
            let values = read_values(&(source.read)(path)?);
            variables.values = Some(values.map_err(|fault| {
                format!("{}: {fault}; give the JSON file that TF-PWA saved", path.display())
            })?);
        }
        let pair = |value: &Value| [0, 1].map(|index| yaml::number(&value[index]));
        for (name, value) in yaml::entries(&constrains["fix_var"]) {
            let number = yaml::number(value);
            if number.is_none() && !value.is_null() {
                return Err(format!("`constrains.fix_var.{name}` must be a number"));
            }
            variables.fixed.insert(name.clone(), number);
        }
        variables.ranges = yaml::entries(&constrains["var_range"])
            .map(|(name, range)| (name.clone(), pair(range)))
            .collect();
        for (name, value) in yaml::entries(&constrains["gauss_constr"]) {
            let [Some(mean), Some(sigma)] = pair(value) else {
                return Err(format!("`constrains.gauss_constr.{name}` must be a mean and a σ"));
            };
            variables.constraints.insert(name.clone(), ConstraintSpec { mean, sigma });
        }
        yaml::items(&constrains["var_equal"]).iter().for_each(|group| variables.make_equal(names(group)));
        for (key, groups) in yaml::entries(&constrains["particle"]["equal"]) {
            for states in yaml::items(groups).iter().map(names) {
                variables.make_equal(
                    states.iter().map(|state| in_variable_name(&format!("{state}_{key}"))).collect(),
                );
            }
        }
        Ok(variables)
    }

    fn make_equal(&mut self, group: Vec<String>) {
        let joined =
            self.equal.extract_if(.., |earlier| earlier.iter().any(|name| group.contains(name))).flatten();
        let joined = joined.chain(group.clone()).collect();
        self.equal.push(joined);
    }

    fn constrained_names(&self) -> impl Iterator<Item = &String> {
        let listed = self.freed.iter().chain(self.equal.iter().flatten());
        listed.chain(self.fixed.keys()).chain(self.ranges.keys()).chain(self.constraints.keys())
    }

    fn stored(&self, name: &str) -> Option<f64> {
        self.values.as_ref()?.get(name).copied()
    }

    /// Whether either file says anything of a coupling.
    pub(super) fn mentions_coupling(&self, name: &str) -> bool {
        let parts = [format!("{name}r"), format!("{name}i")];
        self.constrained_names().any(|name| parts.contains(name)) || self.stored(&parts[0]).is_some()
    }

    fn group_of(&self, name: &str) -> Option<&[String]> {
        self.equal.iter().map(Vec::as_slice).find(|group| group.iter().any(|member| member == name))
    }

    /// Applies `constrains` to a variable. What fixes or frees one of a group does so to all.
    fn constrained(&self, name: &str, mut real: Real) -> Real {
        let alone = [name.to_owned()];
        let group = self.group_of(name).unwrap_or(&alone);
        if let Some(value) = group.iter().find_map(|member| self.fixed.get(member)) {
            real = Real::fixed(value.unwrap_or(real.value));
        }
        real.is_free |= group.iter().any(|member| self.freed.contains(member));
        [real.min, real.max] = self.ranges.get(name).copied().unwrap_or([real.min, real.max]);
        real.constraint = self.constraints.get(name).copied().or(real.constraint);
        real
    }

    /// Tells of the names that the files have and the model lacks, and the other way round.
    pub(super) fn report(&self, remarks: &mut Remarks) {
        let is_stray = |name: &&String| !self.taken.contains(*name);
        let constrained = Vec::from_iter(self.constrained_names().filter(is_stray));
        if !constrained.is_empty() {
            remarks.warn(format!(
                "`constrains` names {}, which the model does not have; check the spelling",
                some_of(&constrained)
            ));
        }
        let guessed = Vec::from_iter(&self.guessed);
        let Some(values) = &self.values else {
            return remarks
                .note("without `--parameters` the couplings have no values yet, and a fit will find them");
        };
        let stored = Vec::from_iter(values.keys().filter(is_stray));
        if !stored.is_empty() {
            remarks.warn(format!(
                "the file of parameters has {}, which the model does not; check that the two belong together",
                some_of(&stored)
            ));
        }
        if !guessed.is_empty() {
            remarks.warn(format!(
                "the file of parameters lacks {}, so these have arbitrary values until a fit finds them",
                some_of(&guessed)
            ));
        }
    }
}

/// Applies what a state says of one of its parameters. In `gauss_constr` that may go by a `short` name.
fn configured(state: State<'_>, key: &str, short: &str, otherwise: Real) -> Real {
    let setting = |ending: &str| state.setting(&format!("{key}{ending}"));
    let value = yaml::number(state.setting(key)).unwrap_or(otherwise.value);
    let listed = [short, key].into_iter().find_map(|name| yaml::number(&state.keys["gauss_constr"][name]));
    let sigma = listed.or(yaml::number(setting("_sigma")).filter(|_| yaml::is_set(setting("_constr"))));
    let [min, max] = [(0, "_min"), (1, "_max")]
        .map(|(side, ending)| yaml::number(&setting("_range")[side]).or(yaml::number(setting(ending))));
    Real {
        value,
        is_free: setting("_free").as_bool().unwrap_or(otherwise.is_free),
        min,
        max,
        constraint: sigma.map(|sigma| ConstraintSpec { mean: value, sigma }),
        expression: None,
    }
}

impl Translation<'_> {
    /// Enters a variable whose value is settled. One that equals others is fixed if any of them is.
    fn enter(&mut self, name: &str, real: Real) -> ParameterRef {
        let head = self.variables.group_of(name).map_or(name, |group| &group[0]).to_owned();
        let parameter = self.draft.parameters.add(&head, real.clone());
        if !self.variables.taken.insert(name.into()) {
            return parameter;
        }
        let shared = &mut self.draft.parameters[parameter];
        shared.is_free &= real.is_free;
        shared.min = shared.min.or(real.min);
        shared.max = shared.max.or(real.max);
        shared.constraint = shared.constraint.or(real.constraint);
        if shared.value != real.value {
            match self.variables.stored(name) {
                Some(stored) => shared.value = stored,
                None if shared.is_free => {}
                None => self.remarks.refuse(format!(
                    "`{head}` and the variables that equal it are fixed, but start at {} and at {}; give them one value, or add `--parameters`",
                    shared.value, real.value
                )),
            }
        }
        parameter
    }

    /// Returns a variable, which is `otherwise` where neither file says more.
    pub(super) fn variable(&mut self, name: &str, otherwise: Real) -> ParameterRef {
        let name = in_variable_name(name);
        let mut real = self.variables.constrained(&name, otherwise);
        match self.variables.stored(&name) {
            Some(stored) => real.value = stored,
            None if real.is_free => _ = self.variables.guessed.insert(name.clone()),
            None => {}
        }
        self.enter(&name, real)
    }

    pub(super) fn coupling(
        &mut self,
        name: &str,
        [first, second]: [Real; 2],
        is_cartesian: bool,
    ) -> Coupling {
        Coupling {
            parts: [self.variable(&format!("{name}r"), first), self.variable(&format!("{name}i"), second)],
            is_cartesian,
        }
    }

    /// Returns a parameter of a state's lineshape. It floats, and starts at what the state's `params` give or else at `start`.
    pub(super) fn shape_variable(&mut self, state: State<'_>, key: &str, start: f64) -> ParameterRef {
        self.variable(&format!("{}_{key}", state.name), configured(state, key, key, Real::free(start)))
    }

    /// Returns a parameter that is fixed if the state gives it and `float` does not list it, and else floats from `start`.
    pub(super) fn given_or_floating(
        &mut self,
        state: State<'_>,
        key: &str,
        start: f64,
    ) -> Result<ParameterRef, String> {
        let is_free = yaml::items(&state.keys["float"]).contains(&key.into());
        let real =
            state.number(key)?.map_or(Real::free(start), |given| Real { is_free, ..Real::fixed(given) });
        Ok(self.variable(&format!("{}_{key}", state.name), configured(state, key, key, real)))
    }

    /// Returns a state's mass or width. Only one that floats, or is in `float`, takes its value from the file of parameters.
    pub(super) fn pole_variable(&mut self, state: State<'_>, pole: PoleKey) -> Result<ParameterRef, String> {
        let key = pole.key();
        let letter = pole.letter();
        let name = in_variable_name(&format!("{}_{key}", state.name));
        let value = match pole {
            PoleKey::Mass => state.mass()?,
            PoleKey::Width => {
                state.number(key)?.ok_or_else(|| format!("`{}` needs a `width`", state.name))?
            }
        };
        let mut configured = configured(state, key, letter, Real::fixed(value));
        configured.is_free |= state.floats(letter);
        let mut real = self.variables.constrained(&name, configured);
        match self.variables.stored(&name) {
            Some(stored) if real.is_free || state.floats(letter) => real.value = stored,
            Some(_) if self.variables.group_of(&name).is_some() => {}
            Some(stored) if (stored - real.value).abs() > 1e-9 => self.remarks.warn(format!(
                "`{name}` is {stored} in the file of parameters, but is fixed, so it has the configuration's {}, as in TF-PWA",
                real.value
            )),
            _ => {}
        }
        Ok(self.enter(&name, real))
    }
}
