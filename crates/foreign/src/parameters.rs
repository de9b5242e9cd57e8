//! A foreign model's real parameters. Each is written where it is used, or under `parameters` if it serves several places.

use argand_spec::{ConstraintSpec, ParameterObject};
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// Until the model is finished, an object with one of these keys stands for a parameter or for a coupling's two.
const PARAMETER_MARK: &str = "$parameter";
const COUPLING_MARK: &str = "$coupling";

/// One real parameter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Real {
    pub(crate) value: f64,
    /// For one that has an expression, this says whether anything in that floats.
    pub(crate) is_free: bool,
    pub(crate) min: Option<f64>,
    pub(crate) max: Option<f64>,
    pub(crate) constraint: Option<ConstraintSpec>,
    pub(crate) expression: Option<String>,
}

impl Real {
    pub(crate) fn fixed(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

    pub(crate) fn free(value: f64) -> Self {
        Self { is_free: true, ..Self::fixed(value) }
    }

    /// Whether its value, and whether it floats, say all about it.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_free
            || self.min.or(self.max).is_none() && self.constraint.is_none() && self.expression.is_none()
    }

    fn as_object(&self) -> Value {
        let blank = ParameterObject::default();
        json!(match (&self.expression, self.is_free) {
            (_, false) => ParameterObject { value: Some(self.value), free: Some(false), ..blank },
            (Some(_), true) => ParameterObject { expression: self.expression.clone(), ..blank },
            (None, true) => ParameterObject {
                value: Some(self.value),
                free: Some(true),
                min: self.min,
                max: self.max,
                constraint: self.constraint,
                ..blank
            },
        })
    }

    fn outside_coupling(&self) -> Value {
        if self.is_free { self.as_object() } else { self.value.into() }
    }
}

/// A parameter of a [`ParameterTable`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ParameterRef(usize);

impl Serialize for ParameterRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({ PARAMETER_MARK: self.0 }).serialize(serializer)
    }
}

/// A complex parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Coupling {
    pub(crate) parts: [ParameterRef; 2],
    pub(crate) is_cartesian: bool,
}

impl Serialize for Coupling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [first, second] = if self.is_cartesian { ["re", "im"] } else { ["magnitude", "phase"] };
        json!({ COUPLING_MARK: { first: self.parts[0], second: self.parts[1] } }).serialize(serializer)
    }
}

#[derive(Debug)]
struct Entry {
    real: Real,
    is_in_expression: bool,
    uses: usize,
}

impl Entry {
    fn is_shared(&self) -> bool {
        self.is_in_expression || self.uses > 1
    }
}

/// The parameters, by the names that the source has for them.
#[derive(Debug, Default)]
pub(crate) struct ParameterTable(IndexMap<String, Entry>);

fn marked_position(value: &Value) -> Option<usize> {
    Some(value.get(PARAMETER_MARK)?.as_u64()? as usize)
}

impl ParameterTable {
    pub(crate) fn find(&self, name: &str) -> Option<ParameterRef> {
        self.0.get_index_of(name).map(ParameterRef)
    }

    /// Adds a parameter, unless there is one of that name.
    pub(crate) fn add(&mut self, name: &str, real: Real) -> ParameterRef {
        let entry = self.0.entry(name.into());
        let position = entry.index();
        entry.or_insert(Entry { real, is_in_expression: false, uses: 0 });
        ParameterRef(position)
    }

    /// Makes a coupling of two new parameters.
    pub(crate) fn coupling(&mut self, name: &str, parts: [Real; 2], is_cartesian: bool) -> Coupling {
        let [first, second] = parts;
        Coupling {
            parts: [self.add(&format!("{name} 1"), first), self.add(&format!("{name} 2"), second)],
            is_cartesian,
        }
    }

    /// Returns the name that a parameter has in the model file, where expressions put it in quotes.
    fn shared_name(&self, position: usize) -> String {
        self.0.get_index(position).map_or(String::new(), |(name, _)| name.replace('\'', "′"))
    }

    /// Returns what stands for a parameter in another's expression.
    pub(crate) fn in_expression(&mut self, parameter: ParameterRef) -> String {
        if !self[parameter].is_free {
            return argand_propagators::number_text(self[parameter].value);
        }
        self.0[parameter.0].is_in_expression = true;
        format!("'{}'", self.shared_name(parameter.0))
    }

    fn count_uses(&mut self, value: &Value) {
        if let Some(position) = marked_position(value) {
            self.0[position].uses += 1;
        }
        crate::yaml::children(value).for_each(|child| self.count_uses(child));
    }

    /// Writes the keys of a coupling. A plain number floats there, unless the coupling says `fixed`.
    fn coupling_keys(&self, marks: Map<String, Value>) -> Map<String, Value> {
        let positions = Vec::from_iter(marks.values().filter_map(marked_position));
        let entries = || positions.iter().map(|position| &self.0[*position]);
        let is_fixed = entries().all(|entry| !entry.real.is_free && !entry.is_shared());
        let written = |position: &usize| match &self.0[*position] {
            entry if entry.is_shared() => self.shared_name(*position).into(),
            Entry { real, .. } if is_fixed || real.is_free && real.is_plain() => real.value.into(),
            Entry { real, .. } => real.as_object(),
        };
        let parts = marks.keys().cloned().zip(positions.iter().map(written));
        parts.chain(is_fixed.then(|| ("fixed".into(), true.into()))).collect()
    }

    fn written(&self, value: Value) -> Value {
        if let Some(position) = marked_position(&value) {
            let entry = &self.0[position];
            return if entry.is_shared() {
                self.shared_name(position).into()
            } else {
                entry.real.outside_coupling()
            };
        }
        let entries = |(key, inner): (String, Value)| match inner {
            Value::Object(marks) if key == COUPLING_MARK => self.coupling_keys(marks),
            inner => Map::from_iter([(key, self.written(inner))]),
        };
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.written(item)).collect(),
            Value::Object(object) => object.into_iter().flat_map(entries).collect(),
            other => other,
        }
    }

    /// Writes the parameters into a `section`, and returns it after those that it shares.
    pub(crate) fn write_into(mut self, section: Value) -> (Map<String, Value>, Value) {
        self.count_uses(&section);
        let shared = self.0.values().enumerate().filter(|(_, entry)| entry.is_shared());
        let shared =
            shared.map(|(position, entry)| (self.shared_name(position), entry.real.outside_coupling()));
        (shared.collect(), self.written(section))
    }
}

impl std::ops::Index<ParameterRef> for ParameterTable {
    type Output = Real;

    fn index(&self, parameter: ParameterRef) -> &Real {
        &self.0[parameter.0].real
    }
}

impl std::ops::IndexMut<ParameterRef> for ParameterTable {
    fn index_mut(&mut self, parameter: ParameterRef) -> &mut Real {
        &mut self.0[parameter.0].real
    }
}
