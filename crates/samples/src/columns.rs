//! Single numbers out of a table's columns, lists and records.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, StructArray, UInt64Array};
use arrow_buffer::ScalarBuffer;
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, Fields};
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use crate::error::SampleProblem;

/// A column, or a member of a column of records, which is then named `column.member`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TableLeaf {
    pub(crate) name: String,
    /// The position in the table of the column that holds the leaf.
    pub(crate) column: usize,
    members: Vec<usize>,
    /// The lists around its numbers, from the outside in, each with its length if that is fixed.
    pub(crate) shape: Vec<Option<usize>>,
    number: String,
    pub(crate) is_numeric: bool,
}

/// An element is one number of each event: a leaf, with an index into each of its lists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Element {
    pub(crate) leaf: TableLeaf,
    pub(crate) indices: Vec<usize>,
}

/// Splits text such as `p4[7][0]` into a name and its indices.
pub(crate) fn split_indices(text: &str) -> (&str, Vec<usize>) {
    let mut name = text.trim();
    let mut indices = Vec::new();
    while let Some((front, index)) = name.strip_suffix(']').and_then(|open| open.rsplit_once('[')) {
        let Ok(index) = index.trim().parse() else { break };
        indices.insert(0, index);
        name = front;
    }
    (name, indices)
}

fn gather(field: &Field, mut leaf: TableLeaf, leaves: &mut Vec<TableLeaf>) {
    match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            leaf.shape.push(if let DataType::FixedSizeList(_, size) = field.data_type() {
                Some(*size as usize)
            } else {
                None
            });
            gather(item, leaf, leaves);
        }
        DataType::Struct(members) => {
            for (index, member) in members.iter().enumerate() {
                let name = format!("{}.{}", leaf.name, member.name());
                let members = [leaf.members.as_slice(), &[index]].concat();
                gather(member, TableLeaf { name, members, ..leaf.clone() }, leaves);
            }
        }
        kind => {
            let kind = if let DataType::Dictionary(_, values) = kind { values } else { kind };
            let number = match kind {
                DataType::Boolean => "bool".into(),
                DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "string".into(),
                _ => field
                    .metadata()
                    .get("type")
                    .filter(|_| kind.is_null())
                    .cloned()
                    .unwrap_or_else(|| kind.to_string().to_lowercase()),
            };
            leaves.push(TableLeaf {
                number,
                is_numeric: kind.is_numeric() || *kind == DataType::Boolean,
                ..leaf
            });
        }
    }
}

/// Returns the leaves of a table's columns, in their order.
pub(crate) fn leaves(fields: &Fields) -> Vec<TableLeaf> {
    let mut leaves = Vec::new();
    for (column, field) in fields.iter().enumerate() {
        let outermost = TableLeaf {
            name: field.name().clone(),
            column,
            members: Vec::new(),
            shape: Vec::new(),
            number: String::new(),
            is_numeric: false,
        };
        gather(field, outermost, &mut leaves);
    }
    leaves
}

/// These are all the elements of a list column, and a function that gives the range of them that each row holds.
type ListRows<'a> = (&'a ArrayRef, Box<dyn Fn(usize) -> Range<usize> + 'a>);

fn listed(array: &dyn Array) -> Option<ListRows<'_>> {
    if let Some(list) = array.as_fixed_size_list_opt() {
        let size = list.value_length() as usize;
        return Some((list.values(), Box::new(move |row| row * size..(row + 1) * size)));
    }
    if let Some(list) = array.as_list_opt::<i32>() {
        let offsets = list.value_offsets();
        return Some((list.values(), Box::new(|row| offsets[row] as usize..offsets[row + 1] as usize)));
    }
    let list = array.as_list_opt::<i64>()?;
    let offsets = list.value_offsets();
    Some((list.values(), Box::new(|row| offsets[row] as usize..offsets[row + 1] as usize)))
}

/// Converts an array to float64, with NaN for a missing value.
pub(crate) fn floats(array: &dyn Array) -> Result<ScalarBuffer<f64>, ArrowError> {
    // Arrow's casts are compiled without optimisation, so the one that whole samples need is made here.
    let array = match array.as_primitive_opt::<Float32Type>() {
        Some(narrow) => narrow.unary(f64::from),
        None => cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone(),
    };
    Ok(if array.null_count() == 0 {
        array.values().clone()
    } else {
        array.iter().map(|value| value.unwrap_or(f64::NAN)).collect()
    })
}

/// Returns what rounding to `floats` took from each whole number of `array`, or `None` if it took nothing.
pub(crate) fn residues(array: &dyn Array, floats: &[f64]) -> Result<Option<ScalarBuffer<f64>>, ArrowError> {
    const WIDEST: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let kind =
        if let DataType::Dictionary(_, values) = array.data_type() { values } else { array.data_type() };
    let can_be_wide = matches!(
        kind,
        DataType::Int64 | DataType::UInt64 | DataType::Decimal64(_, 0) | DataType::Decimal128(_, 0)
    );
    if !can_be_wide || !floats.iter().any(|value| value.abs() >= WIDEST) {
        return Ok(None);
    }
    let wholes = cast(array, &DataType::Decimal128(38, 0))?;
    let residue =
        |(whole, float): (Option<i128>, &f64)| whole.map_or(0.0, |whole| (whole - *float as i128) as f64);
    Ok(Some(wholes.as_primitive::<Decimal128Type>().iter().zip(floats).map(residue).collect()))
}

/// Returns a record's member, which is missing wherever the record is.
fn member(record: &StructArray, position: Option<&usize>) -> Result<ArrayRef, ArrowError> {
    let member = position.and_then(|position| record.columns().get(*position));
    let member = member.ok_or_else(|| ArrowError::SchemaError("a record lacks a member".into()))?;
    match record.nulls() {
        Some(is_present) => nullif(member, &BooleanArray::new(!is_present.inner(), None)),
        None => Ok(member.clone()),
    }
}

impl TableLeaf {
    /// Describes the leaf's type, for example as `float32[][4]`.
    pub(crate) fn kind(&self) -> String {
        self.number.clone() + &self.axes()
    }

    pub(crate) fn axes(&self) -> String {
        let axis = |size: &Option<usize>| size.map_or("[]".into(), |size| format!("[{size}]"));
        self.shape.iter().map(axis).collect()
    }

    pub(crate) fn at(&self, indices: Vec<usize>) -> Result<Element, SampleProblem> {
        let fits = indices.iter().zip(&self.shape).all(|(index, size)| size.is_none_or(|size| *index < size));
        if self.is_numeric && fits && indices.len() == self.shape.len() {
            return Ok(Element { leaf: self.clone(), indices });
        }
        let example = format!("{}{}", self.name, "[0]".repeat(self.shape.len()));
        if self.is_numeric && !indices.is_empty() {
            let column = Element { leaf: self.clone(), indices }.name();
            let hint = format!("`{}` holds {}, as in `{example}`", self.name, self.kind());
            return Err(SampleProblem::UnknownColumn { column, hint });
        }
        let remedy = if self.is_numeric {
            format!("name an element, such as `{example}`")
        } else {
            "store it as float64".into()
        };
        Err(SampleProblem::NotNumeric { column: self.name.clone(), found: self.kind(), remedy })
    }

    /// Goes down from the leaf's column to its numbers, by `enter` through each list.
    fn descend(
        &self,
        column: &ArrayRef,
        mut enter: impl FnMut(&dyn Array, ListRows<'_>) -> Result<ArrayRef, ArrowError>,
    ) -> Result<ArrayRef, ArrowError> {
        let mut array = column.clone();
        let mut members = self.members.iter();
        loop {
            let inner = match (listed(&array), array.as_struct_opt()) {
                (Some(list), _) => enter(&array, list)?,
                (_, Some(record)) => member(record, members.next())?,
                _ => return Ok(array.clone()),
            };
            array = inner;
        }
    }

    /// Returns every number that the leaf holds in some rows.
    pub(crate) fn all(&self, column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        self.descend(column, |list, (values, of_row)| {
            if list.null_count() > 0 {
                // A missing list has no elements, unless its length is fixed.
                let is_fixed = matches!(list.data_type(), DataType::FixedSizeList(..));
                let rows = (0..list.len()).filter(|row| is_fixed || list.is_valid(*row));
                let places = rows
                    .flat_map(|row| of_row(row).map(move |place| list.is_valid(row).then_some(place as u64)));
                return take(values, &places.collect::<UInt64Array>(), None);
            }
            let span = list.len().checked_sub(1).map_or(0..0, |last| of_row(0).start..of_row(last).end);
            Ok(values.slice(span.start, span.len()))
        })
    }

    /// Returns the greatest length that each of the leaf's lists has in some rows, from the outside in.
    pub(crate) fn longest(&self, column: &ArrayRef) -> Vec<usize> {
        let mut longest = Vec::new();
        let _ = self.descend(column, |list, (values, of_row)| {
            let rows = (0..list.len()).filter(|row| list.is_valid(*row));
            longest.push(rows.map(|row| of_row(row).len()).max().unwrap_or(0));
            Ok(values.clone())
        });
        longest
    }

    pub(crate) fn is_floating(&self) -> bool {
        self.is_numeric && self.number.starts_with("float")
    }
}

impl Element {
    pub(crate) fn name(&self) -> String {
        self.indices.iter().fold(self.leaf.name.clone(), |name, index| format!("{name}[{index}]"))
    }

    /// Returns the element's value in each row of its column. The value is missing where a list is too short.
    pub(crate) fn values(&self, column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let mut indices = self.indices.iter();
        self.leaf.descend(column, |list, (values, of_row)| {
            let index = indices.next().copied().unwrap_or(0);
            let place =
                |row: usize| of_row(row).nth(index).filter(|_| list.is_valid(row)).map(|place| place as u64);
            let places = match list.data_type() {
                &DataType::FixedSizeList(_, size) if list.null_count() == 0 && index < size as usize => {
                    UInt64Array::from_iter_values(
                        (0..list.len() as u64).map(|row| row * size as u64 + index as u64),
                    )
                }
                _ => (0..list.len()).map(place).collect(),
            };
            take(values, &places, None)
        })
    }
}
