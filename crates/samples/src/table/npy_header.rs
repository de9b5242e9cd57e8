//! The header of a NumPy array: a Python dictionary, which is all but JSON.

use std::io::Read;
use std::ops::Range;

use arrow_schema::DataType;
use serde_json::Value;

use crate::error::SampleProblem;

const MAX_HEADER: u64 = 1 << 20;
/// Records may lie this deep in each other.
const MAX_DEPTH: usize = 8;

/// One field of a record, or the only number of a plain array's element.
#[derive(Clone, Debug)]
pub(super) struct NpyField {
    pub(super) name: Option<String>,
    /// The type's code as NumPy writes it, such as `<f8`.
    pub(super) code: String,
    /// The type in Arrow's terms. It is `None` unless the item holds real numbers.
    pub(super) kind: Option<DataType>,
    pub(super) shape: Vec<usize>,
    /// Where its first numbers lie in an element.
    bytes: Range<usize>,
    /// The arrays of records that hold it, from the inside out, each as its length and the bytes of one record.
    repeats: Vec<(usize, usize)>,
}

impl NpyField {
    /// Lists where all its numbers lie in an element.
    pub(super) fn runs(&self) -> Vec<Range<usize>> {
        self.repeats.iter().fold(vec![self.bytes.clone()], |runs, &(count, stride)| {
            let shifted = |shift: usize| runs.iter().map(move |run| run.start + shift..run.end + shift);
            (0..count).flat_map(|index| shifted(index * stride)).collect()
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct NpyHeader {
    /// The length of the header in bytes.
    pub(super) length: u64,
    /// The length of one element in bytes.
    pub(super) element: usize,
    pub(super) items: Vec<NpyField>,
    pub(super) shape: Vec<usize>,
    pub(super) is_fortran: bool,
}

/// Rewrites the Python literal of a header as JSON.
fn to_json(python: &str) -> String {
    let mut json = String::new();
    let mut quote = None;
    for character in python.chars() {
        match (quote, character) {
            (Some(open), _) if character == open => {
                quote = None;
                json.push('"');
            }
            (Some(_), '"' | '\\') => json.extend(['\\', character]),
            (Some(_), _) => json.push(character),
            (None, '\'' | '"') => {
                quote = Some(character);
                json.push('"');
            }
            (None, '(') => json.push('['),
            (None, ')' | ']' | '}') => {
                json.truncate(json.trim_end_matches(',').len());
                json.push(if character == '}' { character } else { ']' });
            }
            // Python 2 ended long integers with an L.
            (None, ' ' | 'L') => {}
            (None, _) => json.push(character.to_ascii_lowercase()),
        }
    }
    json
}

fn sizes(shape: &Value) -> Option<Vec<usize>> {
    shape
        .as_array()
        .filter(|shape| shape.len() <= 8)?
        .iter()
        .map(|size| size.as_u64()?.try_into().ok())
        .collect()
}

pub(super) fn product(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1, |product: usize, size| product.checked_mul(*size))
}

fn item(name: Option<&str>, code: &str, shape: Vec<usize>, start: usize) -> Option<NpyField> {
    let (letter, size) = code.get(1..)?.split('[').next()?.split_at_checked(1)?;
    let size: usize = if letter == "O" { 0 } else { size.parse().ok()? };
    let kinds = [
        ("b", DataType::Boolean),
        ("i", DataType::Int8),
        ("i", DataType::Int16),
        ("i", DataType::Int32),
        ("i", DataType::Int64),
        ("u", DataType::UInt8),
        ("u", DataType::UInt16),
        ("u", DataType::UInt32),
        ("u", DataType::UInt64),
        ("f", DataType::Float16),
        ("f", DataType::Float32),
        ("f", DataType::Float64),
    ];
    let kind = kinds
        .into_iter()
        .find(|(known, kind)| *known == letter && kind.primitive_width().unwrap_or(1) == size);
    let length = product(&shape)?.checked_mul(size)?.checked_mul(if letter == "U" { 4 } else { 1 })?;
    let name = name.map(Into::into);
    let kind = kind.map(|(_, kind)| kind).filter(|_| length > 0);
    Some(NpyField {
        name,
        code: code.into(),
        kind,
        shape,
        bytes: start..start.checked_add(length)?,
        repeats: Vec::new(),
    })
}

/// Returns the fields of a record that lies from byte `start` on, and where it ends. Those of an inner record are
/// called `outer.inner`.
fn record(fields: &Value, start: usize, depth: usize) -> Option<(Vec<NpyField>, usize)> {
    let mut items = Vec::new();
    let mut end = start;
    for field in fields.as_array().filter(|_| depth <= MAX_DEPTH)? {
        // A field that has a title gives both.
        let name = field.get(0).and_then(|name| name.get(1).unwrap_or(name).as_str())?;
        let shape = field.get(2).map_or(Some(Vec::new()), sizes)?;
        if let Some(code) = field.get(1)?.as_str() {
            let item = item(Some(name), code, shape, end)?;
            end = item.bytes.end;
            items.push(item);
            continue;
        }
        let (members, first_end) = record(field.get(1)?, end, depth + 1)?;
        let stride = first_end - end;
        let count = product(&shape)?;
        end = end.checked_add(count.checked_mul(stride)?)?;
        items.extend(members.into_iter().map(|member| NpyField {
            name: member.name.map(|member| format!("{name:.200}.{member}")),
            kind: member.kind.filter(|_| count > 0),
            shape: [shape.clone(), member.shape].concat(),
            repeats: [member.repeats, vec![(count, stride)]].concat(),
            ..member
        }));
    }
    Some((items, end))
}

impl NpyHeader {
    pub(super) fn read(input: &mut dyn Read) -> Result<Self, SampleProblem> {
        let mut start = [0; 8];
        let mut length = [0; 4];
        input.read_exact(&mut start).map_err(SampleProblem::damaged)?;
        let width = if start[6] == 1 { 2 } else { 4 };
        input.read_exact(&mut length[..width]).map_err(SampleProblem::damaged)?;
        let length = u64::from(u32::from_le_bytes(length));
        let mut text = Vec::new();
        input.take(length.min(MAX_HEADER)).read_to_end(&mut text).map_err(SampleProblem::damaged)?;
        let is_whole = start.starts_with(b"\x93NUMPY") && text.len() as u64 == length;
        let header =
            Self::parse(&String::from_utf8_lossy(&text), 8 + width as u64 + length).filter(|_| is_whole);
        header.ok_or_else(|| SampleProblem::damaged("an array's header cannot be read"))
    }

    fn parse(text: &str, length: u64) -> Option<Self> {
        let header: Value = serde_json::from_str(&to_json(text)).ok()?;
        let (items, element) = match header.get("descr")? {
            Value::String(code) => {
                item(None, code, Vec::new(), 0).map(|item| (vec![item.clone()], item.bytes.end))?
            }
            fields => record(fields, 0, 0).filter(|(items, _)| !items.is_empty())?,
        };
        let shape = sizes(header.get("shape")?)?;
        let is_fortran = header.get("fortran_order")?.as_bool()?;
        Some(Self { length, element, items, shape, is_fortran })
    }
}
