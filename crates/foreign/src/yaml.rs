//! YAML as Python programs read it: version 1.1, with anchors and `<<`, and with the last of a repeated key.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;
/// A document may hold so many values and characters together, with its aliases written out.
const MAX_SIZE: usize = 2_000_000;
const ENDS_EARLY: &str = "the file ends too early; check its brackets";

/// A value with an anchor.
struct Anchored {
    value: Value,
    size: usize,
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    size: usize,
    line: usize,
}

fn plain_scalar(text: String) -> Value {
    match text.to_lowercase().as_str() {
        "" | "~" | "null" => Value::Null,
        "true" | "yes" | "on" => true.into(),
        "false" | "no" | "off" => false.into(),
        _ => text.parse().ok().filter(|number: &f64| number.is_finite()).map_or(text.into(), Value::from),
    }
}

fn depth_of(value: &Value) -> usize {
    children(value).map(|child| 1 + depth_of(child)).max().unwrap_or(0)
}

impl<'a> Loader<'a> {
    fn fault(&self, message: impl std::fmt::Display) -> String {
        format!("line {}: {message}", self.line)
    }

    fn next(&mut self) -> Result<Event<'a>, String> {
        let parsed = self.parser.next().ok_or_else(|| self.fault(ENDS_EARLY))?;
        let (event, span) = parsed.map_err(|error| {
            format!(
                "line {}: this is not YAML: {}; check the brackets and the indentation",
                error.marker().line(),
                error.info()
            )
        })?;
        self.line = span.start.line();
        Ok(event)
    }

    fn grow(&mut self, size: usize, depth: usize) -> Result<(), String> {
        self.size += size;
        if self.size > MAX_SIZE || depth > MAX_DEPTH {
            return Err(self.fault(format!(
                "with its aliases written out, the file has more than {MAX_SIZE} characters or {MAX_DEPTH} levels, which are the limits; check its anchors"
            )));
        }
        Ok(())
    }

    /// Reads the value that `event` begins.
    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value, String> {
        let before = self.size;
        self.grow(1, depth)?;
        let (value, anchor_id) = match event {
            Event::Alias { anchor_id, .. } => {
                let known = self.anchors.get(&anchor_id).ok_or_else(|| {
                    self.fault("this alias has no anchor that ends before it; check its name")
                })?;
                self.grow(known.size, depth + depth_of(&known.value))?;
                return Ok(self.anchors[&anchor_id].value.clone());
            }
            Event::Scalar { value: text, style, anchor_id, .. } => {
                self.grow(text.len(), depth)?;
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                (if is_plain { plain_scalar(text.into()) } else { text.into() }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => (self.list(depth)?.into(), anchor_id),
            Event::MappingStart { anchor_id, .. } => (self.map(depth)?.into(), anchor_id),
            _ => return Err(self.fault(ENDS_EARLY)),
        };
        if anchor_id != 0 {
            self.anchors.insert(anchor_id, Anchored { value: value.clone(), size: self.size - before });
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(items),
                event => items.push(self.value(event, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let mut entries = Map::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(entries),
                Event::Scalar { value, .. } => value.into_owned(),
                _ => return Err(self.fault("a key must be plain text; put it in quotes")),
            };
            self.grow(key.len(), depth)?;
            let event = self.next()?;
            let value = self.value(event, depth + 1)?;
            if key != "<<" {
                entries.insert(key, value);
                continue;
            }
            for (key, inherited) in items(&value).iter().filter_map(Value::as_object).flatten() {
                entries.entry(key).or_insert_with(|| inherited.clone());
            }
        }
    }
}

/// Reads the first document of a text.
pub(crate) fn read(text: &str) -> Result<Value, String> {
    let mut loader = Loader { parser: Parser::new_from_str(text), anchors: HashMap::new(), size: 0, line: 1 };
    loop {
        match loader.next()? {
            Event::StreamStart { .. } | Event::DocumentStart { .. } => {}
            Event::StreamEnd { .. } => return Ok(Value::Null),
            event => return loader.value(event, 0),
        }
    }
}

/// Returns the items of a list. Any other value but null stands for a list of one.
pub(crate) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

/// Lists the entries of a map. Any other value has none.
pub(crate) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Joins some maps into one. Of a repeated key the last value counts, in the first one's place.
pub(crate) fn merged<'a>(maps: impl IntoIterator<Item = &'a Value>) -> Value {
    maps.into_iter().flat_map(entries).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Lists the values that a list or a map holds.
pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(entries(value).map(|(_, child)| child))
}

/// Whether Python takes a value as true.
pub(crate) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(switch) => *switch,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    }
}

/// Whether a value is given, and Python takes it as false.
pub(crate) fn is_off(value: &Value) -> bool {
    !value.is_null() && !is_set(value)
}

/// Reads a number, which may be a fraction in text or have a typographic minus.
pub(crate) fn number(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let text = text.replace('−', "-");
    let (numerator, denominator) = text.split_once('/').unwrap_or((&text, "1"));
    let quotient = numerator.trim().parse::<f64>().ok()? / denominator.trim().parse::<f64>().ok()?;
    quotient.is_finite().then_some(quotient)
}
