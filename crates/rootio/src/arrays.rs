//! Arrow arrays from stored bytes.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, FixedSizeListArray, LargeListArray, make_array};
use arrow_buffer::{MutableBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::ArrowError;
use arrow_schema::{DataType, Field, FieldRef};

use crate::{Result, require};

/// Returns the bytes of one stored number; a boolean takes one.
pub(crate) fn width(kind: &DataType) -> usize {
    kind.primitive_width().unwrap_or(1)
}

/// Reads the numbers of type `kind` that `bytes` holds.
pub fn numbers(
    kind: &DataType,
    bytes: &[u8],
    is_big_endian: bool,
) -> std::result::Result<ArrayRef, ArrowError> {
    if *kind == DataType::Boolean {
        return Ok(Arc::new(BooleanArray::new(bytes.iter().map(|byte| *byte != 0).collect(), None)));
    }
    let mut buffer = MutableBuffer::new(bytes.len());
    buffer.extend_from_slice(bytes);
    if is_big_endian != cfg!(target_endian = "big") {
        match width(kind) {
            8 => buffer.as_chunks_mut::<8>().0.iter_mut().for_each(|number| number.reverse()),
            4 => buffer.as_chunks_mut::<4>().0.iter_mut().for_each(|number| number.reverse()),
            width => buffer.chunks_exact_mut(width).for_each(<[u8]>::reverse),
        }
    }
    let data = ArrayData::builder(kind.clone()).len(bytes.len() / width(kind)).add_buffer(buffer.into());
    Ok(make_array(data.build()?))
}

pub(crate) fn item(kind: &DataType) -> FieldRef {
    Arc::new(Field::new_list_field(kind.clone(), true))
}

/// One level around a column's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nesting {
    Array(usize),
    List,
}

/// Returns the type of numbers inside these levels, given from the outside in.
pub(crate) fn nested_type(number: &DataType, nesting: &[Nesting]) -> DataType {
    nesting.iter().rev().fold(number.clone(), |kind, level| match level {
        Nesting::Array(size) => DataType::FixedSizeList(item(&kind), *size as i32),
        Nesting::List => DataType::LargeList(item(&kind)),
    })
}

/// Groups `values` into arrays of the given `shape`, stored row by row.
pub fn fixed_lists(values: ArrayRef, shape: &[usize]) -> std::result::Result<ArrayRef, ArrowError> {
    shape.iter().rev().try_fold(values, |values, size| {
        let size = i32::try_from(*size).unwrap_or(-1);
        Ok(Arc::new(FixedSizeListArray::try_new(item(values.data_type()), size, values, None)?) as ArrayRef)
    })
}

/// Groups all of `values` into lists that stop at `ends`.
pub(crate) fn lists(values: ArrayRef, ends: impl Iterator<Item = i64>) -> Result<ArrayRef> {
    let offsets: Vec<i64> = std::iter::once(0).chain(ends).collect();
    require(offsets.is_sorted() && offsets.last() == Some(&(values.len() as i64)), "list lengths are wrong")?;
    Ok(Arc::new(LargeListArray::try_new(
        item(values.data_type()),
        OffsetBuffer::new(offsets.into()),
        values,
        None,
    )?))
}

/// Returns a column that is listed but not read.
pub(crate) fn opaque(name: &str, class: &str) -> Field {
    let metadata = std::collections::HashMap::from([("type".to_owned(), class.to_owned())]);
    Field::new(name, DataType::Null, true).with_metadata(metadata)
}
