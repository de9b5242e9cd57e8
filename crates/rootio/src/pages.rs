//! An RNTuple's pages as arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, NullArray};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::arrays::{fixed_lists, lists, numbers, width};
use crate::compression::inflate;
use crate::file::RootFile;
use crate::ntuple::{Cluster, NestingLevel, Ntuple, NtupleLeaf};
use crate::{Error, Pieces, Result, damaged, require};

const BIT: u64 = 0x00;
const TRUNCATED: u64 = 0x1C;
const QUANTISED: u64 = 0x1D;
/// The most values of one cluster that are filled in for a field that was added late.
const MAX_ZEROS: u64 = 1 << 26;

/// How a column's elements are stored.
#[derive(Debug)]
pub(crate) struct Encoding {
    pub(crate) code: u64,
    pub(crate) bits: u64,
    /// What a quantised number's least and greatest values stand for.
    pub(crate) range: [f64; 2],
    /// The number of elements, all zero, that went unwritten because the column was added late.
    pub(crate) first_element: u64,
}

#[derive(Debug)]
pub(crate) struct NtuplePage {
    pub(crate) elements: u64,
    pub(crate) has_checksum: bool,
    pub(crate) place: u64,
    pub(crate) stored: u64,
}

impl Encoding {
    pub(crate) fn is_index(&self) -> bool {
        matches!(self.code, 0x0E | 0x0F | 0x1A | 0x1B)
    }

    /// Returns the type of a column that holds a field's values.
    pub(crate) fn number(&self) -> Option<DataType> {
        self.element().filter(|_| !self.is_index())
    }

    fn element(&self) -> Option<DataType> {
        Some(match self.code {
            BIT => DataType::Boolean,
            0x02 | 0x03 => DataType::Int8,
            0x01 | 0x04 => DataType::UInt8,
            0x05 | 0x11 => DataType::Int16,
            0x06 | 0x12 => DataType::UInt16,
            0x07 | 0x13 | 0x0E | 0x1A => DataType::Int32,
            0x08 | 0x14 => DataType::UInt32,
            0x09 | 0x15 | 0x0F | 0x1B => DataType::Int64,
            0x0A | 0x16 => DataType::UInt64,
            0x0B | 0x17 => DataType::Float16,
            0x0C | 0x18 | TRUNCATED | QUANTISED => DataType::Float32,
            0x0D | 0x19 => DataType::Float64,
            _ => return None,
        })
    }

    /// Returns a page's elements, plain and little-endian.
    fn decode(&self, file: &RootFile, page: &NtuplePage, width: usize) -> Result<Vec<u8>> {
        let is_packed = matches!(self.code, BIT | TRUNCATED | QUANTISED);
        require(
            if is_packed { (1..=32).contains(&self.bits) } else { self.bits == 8 * width as u64 },
            "a column has the wrong width",
        )?;
        let mut stored = file.bytes(page.place, page.stored + 8 * u64::from(page.has_checksum))?;
        let checksum = stored.split_off(page.stored as usize);
        let is_intact = || checksum == twox_hash::XxHash3_64::oneshot(&stored).to_le_bytes() || cfg!(fuzzing);
        require(checksum.is_empty() || is_intact(), "a checksum is wrong")?;
        let bytes = inflate(stored, (page.elements * self.bits).div_ceil(8))?;
        let count = page.elements as usize;
        if is_packed {
            let unpacked = (0..count).map(|index| self.unpack(&bytes, index));
            return Ok(unpacked.flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect());
        }
        if self.code < 0x11 || count == 0 {
            return Ok(bytes);
        }
        // Split columns hold every element's first byte, then every second byte, and so on.
        let mut plain = vec![0; bytes.len()];
        for (position, plane) in bytes.chunks_exact(count).enumerate() {
            plain.chunks_exact_mut(width).zip(plane).for_each(|(element, byte)| element[position] = *byte);
        }
        let is_signed = matches!(self.code, 0x11 | 0x13 | 0x15);
        if is_signed || self.is_index() {
            let mut value = 0u64;
            for element in plain.chunks_exact_mut(width) {
                let stored = little(element);
                // Signed numbers are zigzag-coded, and offsets are stored as differences.
                value = if is_signed {
                    (stored >> 1) ^ (stored & 1).wrapping_neg()
                } else {
                    value.wrapping_add(stored)
                };
                element.copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
        Ok(plain)
    }

    /// Returns the bits of a boolean or a float32.
    fn unpack(&self, bytes: &[u8], index: usize) -> u32 {
        let first = index * self.bits as usize;
        let most = (1u64 << self.bits) - 1;
        let value = little(&bytes[first / 8..bytes.len().min(first / 8 + 5)]) >> (first % 8) & most;
        let [low, high] = self.range;
        match self.code {
            TRUNCATED => (value << (32 - self.bits)) as u32,
            QUANTISED => ((low + value as f64 * (high - low) / most as f64) as f32).to_bits(),
            _ => value as u32,
        }
    }
}

fn little(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

struct ClusterReader<'a> {
    file: &'a RootFile,
    ntuple: &'a Ntuple,
    cluster: &'a Cluster,
}

impl ClusterReader<'_> {
    /// Reads the `count` elements of whichever of `columns` is in use.
    fn elements(&self, columns: &[usize], count: u64, kind: &DataType) -> Result<ArrayRef> {
        let in_use = |column: &usize| {
            Some((&self.ntuple.encodings[*column], self.cluster.pages.get(*column)?.as_deref()?))
        };
        // A cluster that was written before a column was added does not list it.
        let unlisted = || Some((&self.ntuple.encodings[*columns.first()?], &[][..]));
        let (encoding, pages) = columns
            .iter()
            .find_map(in_use)
            .or_else(unlisted)
            .ok_or_else(|| damaged("a field has no column"))?;
        let rows = &self.cluster.rows;
        let first = rows.start.saturating_mul(count.checked_div(rows.end - rows.start).unwrap_or(0));
        let zeros = encoding.first_element.saturating_sub(first).min(count);
        require(
            pages.iter().map(|page| page.elements).sum::<u64>() == count - zeros,
            "a column has the wrong length",
        )?;
        if zeros > MAX_ZEROS {
            return Err(Error::Unsupported(format!(
                "a field that was added more than {MAX_ZEROS} values into a cluster"
            )));
        }
        let stored = encoding.element().ok_or_else(|| damaged("a column has no type"))?;
        let mut bytes = vec![0; zeros as usize * width(&stored)];
        for page in pages {
            bytes.extend(encoding.decode(self.file, page, width(&stored))?);
        }
        Ok(cast(&numbers(&stored, &bytes, false)?, kind)?)
    }

    /// Reads the offsets of `count` lists, and returns the elements that each holds.
    fn spans(&self, columns: &[usize], count: u64) -> Result<Vec<Range<i64>>> {
        let ends = self.elements(columns, count, &DataType::Int64)?;
        let ends = ends.as_primitive::<Int64Type>().values();
        let spans: Vec<Range<i64>> =
            [&0].into_iter().chain(ends).zip(ends).map(|(start, end)| *start..*end).collect();
        require(spans.iter().all(|span| span.start <= span.end), "list lengths are wrong").map(|()| spans)
    }

    fn array(&self, leaf: &NtupleLeaf, levels: &[NestingLevel], count: u64) -> Result<ArrayRef> {
        match levels {
            [] if leaf.columns.is_empty() => Ok(Arc::new(NullArray::new(count as usize))),
            [] if leaf.is_count => {
                let lengths = self.spans(&leaf.columns, count)?.into_iter().map(|span| span.end - span.start);
                Ok(Arc::new(Int64Array::from_iter_values(lengths)))
            }
            [] => self.elements(&leaf.columns, count, &leaf.number),
            [NestingLevel::Array(size), inner @ ..] => {
                Ok(fixed_lists(self.array(leaf, inner, count.saturating_mul(*size as u64))?, &[*size])?)
            }
            [NestingLevel::Optional(columns), inner @ ..] => {
                let spans = self.spans(columns, count)?;
                let values = self.array(leaf, inner, spans.last().map_or(0, |last| last.end as u64))?;
                let places: Int64Array = spans.into_iter().map(|mut span| span.next()).collect();
                Ok(take(&values, &places, None)?)
            }
            [NestingLevel::List(columns), inner @ ..] => {
                let ends = self.elements(columns, count, &DataType::Int64)?;
                let ends = ends.as_primitive::<Int64Type>().values();
                lists(
                    self.array(leaf, inner, ends.last().map_or(0, |end| *end as u64))?,
                    ends.iter().copied(),
                )
            }
        }
    }
}

/// Reads some rows of a column, one array for each cluster.
pub(crate) fn pieces(file: Arc<RootFile>, ntuple: Arc<Ntuple>, leaf: usize, rows: Range<u64>) -> Pieces {
    let [first, end] =
        [rows.start, rows.end].map(|row| ntuple.clusters.partition_point(|cluster| cluster.rows.start < row));
    Box::new((first..end).map(move |cluster| {
        let cluster = &ntuple.clusters[cluster];
        let leaf = &ntuple.leaves[leaf];
        let reader = ClusterReader { file: &file, ntuple: &ntuple, cluster };
        reader.array(leaf, &leaf.levels, cluster.rows.end - cluster.rows.start)
    }))
}
