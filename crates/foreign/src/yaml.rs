//! YAML as Python programs read it: version 1.1, with anchors and `<<`, and with the last of a repeated key.

use std::collections::HashMap;

use serde_json::{Map, Value};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MAX_DEPTH: usize = 32;
/// A document may hold so many values and characters together, with its aliases written out.
const MAX_SIZE: usize = 2_000_000;

/// A value with an anchor.
struct Anchored {
    value: Value,
    size: usize,
}

struct Loader<'a> {
    parser: Parser<std::str::Chars<'a>>,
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
    let inner =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
    inner.map(|inner| 1 + depth_of(inner)).max().unwrap_or(0)
}

impl Loader<'_> {
    fn fault(&self, message: impl std::fmt::Display) -> String {
        format!("line {}: {message}", self.line)
    }

    fn next(&mut self) -> Result<Event, String> {
        let (event, place) = self.parser.next_token().map_err(|error| {
            format!(
                "line {}: this is not YAML: {}; check the brackets and the indentation",
                error.marker().line(),
                error.info()
            )
        })?;
        self.line = place.line();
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
    fn value(&mut self, event: Event, depth: usize) -> Result<Value, String> {
        let before = self.size;
        self.grow(1, depth)?;
        let (value, anchor) = match event {
            Event::Alias(anchor) => {
                let known = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| self.fault("an alias stands inside its own anchor; write it out"))?;
                self.grow(known.size, depth + depth_of(&known.value))?;
                return Ok(self.anchors[&anchor].value.clone());
            }
            Event::Scalar(text, style, anchor, _) => {
                self.grow(text.len(), depth)?;
                (if style == TScalarStyle::Plain { plain_scalar(text) } else { text.into() }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?.into(), anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?.into(), anchor),
            _ => return Err(self.fault("the file ends too early; check its brackets")),
        };
        if anchor > 0 {
            self.anchors.insert(anchor, Anchored { value: value.clone(), size: self.size - before });
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items),
                event => items.push(self.value(event, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let mut entries = Map::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(entries),
                Event::Scalar(key, ..) => key,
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

/// Indents each closing bracket that starts a line. Python accepts it there, but the specification does not.
fn with_closing_brackets_indented(text: &str) -> String {
    let mut indentation = 0;
    let indented = |line: &str| {
        let content = line.trim_start();
        if content.starts_with(['}', ']']) {
            return format!("{:indentation$} {content}\n", "");
        }
        if !content.is_empty() && !content.starts_with('#') {
            indentation = (line.len() - content.len()).min(2 * MAX_DEPTH);
        }
        format!("{line}\n")
    };
    text.lines().map(indented).collect()
}

/// Reads the first document of a text.
pub(crate) fn read(text: &str) -> Result<Value, String> {
    let text = with_closing_brackets_indented(text);
    let mut loader =
        Loader { parser: Parser::new_from_str(&text), anchors: HashMap::new(), size: 0, line: 1 };
    loop {
        match loader.next()? {
            Event::StreamStart | Event::DocumentStart => {}
            Event::StreamEnd => return Ok(Value::Null),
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

/// Reads a number, which may be a fraction in text or have a typographic minus.
pub(crate) fn number(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let text = text.replace('−', "-");
    let (numerator, denominator) = text.split_once('/').unwrap_or((&text, "1"));
    let quotient = numerator.trim().parse::<f64>().ok()? / denominator.trim().parse::<f64>().ok()?;
    quotient.is_finite().then_some(quotient)
}
