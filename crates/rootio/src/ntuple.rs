//! An RNTuple's description, in version 1 of the format: its fields, columns and clusters.

use std::ops::Range;

use arrow_schema::{DataType, Field};

use crate::arrays::{Nesting, nested_type, opaque};
use crate::compression::inflate;
use crate::cursor::Cursor;
use crate::file::RootFile;
use crate::pages::{Encoding, NtuplePage};
use crate::{Error, Result, damaged, require};

const MAX_DEPTH: usize = 8;
const MAX_NAME: u64 = 4096;

struct StoredField {
    name: String,
    class: String,
    role: u64,
    repeats: Option<u64>,
    children: Vec<usize>,
    /// The field's first column in each of its representations.
    columns: Vec<usize>,
}

impl StoredField {
    fn is_count(&self) -> bool {
        self.class.starts_with("ROOT::") && self.class.contains("RNTupleCardinality<")
    }
}

/// One level of a column's type, from the outside in.
#[derive(Clone, Debug)]
pub(crate) enum NestingLevel {
    /// This level is an array of a fixed length.
    Array(usize),
    /// This level is a list of any length, whose offsets are in one of these columns.
    List(Vec<usize>),
    /// This level is a list of at most one element, which stands for that element or a missing value.
    Optional(Vec<usize>),
}

/// One number inside an RNTuple's field, which is read as a column of its own.
#[derive(Debug)]
pub(crate) struct NtupleLeaf {
    pub(crate) field: Field,
    pub(crate) levels: Vec<NestingLevel>,
    pub(crate) number: DataType,
    /// One of these stored columns holds the numbers in each cluster. The list is empty if the field holds no
    /// numbers.
    pub(crate) columns: Vec<usize>,
    /// Whether the numbers are the lengths of the lists whose offsets the columns hold.
    pub(crate) is_count: bool,
}

#[derive(Debug)]
pub(crate) struct Cluster {
    pub(crate) rows: Range<u64>,
    /// The pages of each column, or `None` where another representation is in use.
    pub(crate) pages: Vec<Option<Vec<NtuplePage>>>,
}

#[derive(Debug, Default)]
pub(crate) struct Ntuple {
    pub(crate) leaves: Vec<NtupleLeaf>,
    pub(crate) encodings: Vec<Encoding>,
    pub(crate) clusters: Vec<Cluster>,
}

/// Returns the contents of an envelope, between its preamble and its checksum.
fn envelope(file: &RootFile, [place, stored, length]: [u64; 3]) -> Result<Vec<u8>> {
    let bytes = inflate(file.bytes(place, stored)?, length)?;
    let (body, checksum) =
        bytes.split_last_chunk().filter(|_| length >= 16).ok_or_else(|| damaged("an index is empty"))?;
    // A fuzzer cannot forge checksums, and would never get past them.
    let is_intact = twox_hash::XxHash3_64::oneshot(body) == u64::from_le_bytes(*checksum) || cfg!(fuzzing);
    require(is_intact, "a checksum is wrong").map(|()| body[8..].to_vec())
}

/// Passes a frame and gives its contents. A list's size is stored negated.
fn frame<'a>(cursor: &mut Cursor<'a>) -> Result<Cursor<'a>> {
    let size = (cursor.little(8)? as i64).unsigned_abs();
    Ok(Cursor::new(cursor.take(size.checked_sub(8).ok_or_else(|| damaged("a frame is too short"))?)?))
}

fn frames<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<Cursor<'a>>> {
    let mut list = frame(cursor)?;
    (0..list.little(4)?).map(|_| frame(&mut list)).collect()
}

fn string(cursor: &mut Cursor<'_>) -> Result<String> {
    let length = cursor.little(4)?;
    let mut text = Cursor::new(cursor.take(length)?);
    text.text(length.min(MAX_NAME))
}

/// Returns a place in the file and the bytes stored there.
fn locator(cursor: &mut Cursor<'_>) -> Result<(u64, u64)> {
    let stored = u64::try_from(cursor.little(4)? as i32);
    let stored = stored.map_err(|_| Error::Unsupported("an RNTuple page of more than 2 GiB".into()))?;
    Ok((cursor.little(8)?, stored))
}

fn no_features(cursor: &mut Cursor<'_>) -> Result<()> {
    match cursor.little(8)? {
        0 => Ok(()),
        flags => Err(Error::Unsupported(format!("the RNTuple features {flags:#x}"))),
    }
}

fn unknown_field() -> Error {
    damaged("an index names a field that is not there")
}

impl Ntuple {
    pub(crate) fn read(file: &RootFile, anchor: &[u8]) -> Result<Self> {
        let mut anchor = Cursor::new(anchor);
        let epoch = anchor.skip(6)?.big(2)?;
        if epoch != 1 {
            return Err(Error::Unsupported(
                "a form of RNTuple other than version 1, which came with ROOT 6.34".into(),
            ));
        }
        anchor.skip(6)?;
        let mut linked = || envelope(file, [anchor.big(8)?, anchor.big(8)?, anchor.big(8)?]);
        let header = linked()?;
        let footer = linked()?;
        let mut header = Cursor::new(&header);
        let mut footer = Cursor::new(&footer);
        no_features(&mut header).and_then(|()| no_features(&mut footer))?;
        // Its name, its description and its writer.
        (0..3).try_for_each(|_| string(&mut header).map(drop))?;

        let mut ntuple = Self::default();
        let mut fields = Vec::new();
        let mut tops = Vec::new();
        for mut schema in [header, frame(footer.skip(8)?)?] {
            if schema.at < schema.bytes.len() {
                ntuple.read_schema(&mut schema, &mut fields, &mut tops)?;
            }
        }
        tops.iter().for_each(|top| ntuple.add(&fields, *top, fields[*top].name.clone(), Vec::new(), 0));
        for mut group in frames(&mut footer)? {
            let length = group.skip(20)?.little(8)?;
            let (place, stored) = locator(&mut group)?;
            ntuple.read_clusters(&envelope(file, [place, stored, length])?)?;
        }
        Ok(ntuple)
    }

    /// Reads the fields of a schema, and then the columns that hold them.
    fn read_schema(
        &mut self,
        schema: &mut Cursor<'_>,
        fields: &mut Vec<StoredField>,
        tops: &mut Vec<usize>,
    ) -> Result<()> {
        Self::read_fields(schema, fields, tops)?;
        self.read_columns(schema, fields)
    }

    /// Appends a schema's fields, and notes the outermost ones in `tops`.
    fn read_fields(
        schema: &mut Cursor<'_>,
        fields: &mut Vec<StoredField>,
        tops: &mut Vec<usize>,
    ) -> Result<()> {
        let first = fields.len();
        let mut parents = Vec::new();
        for mut record in frames(schema)? {
            parents.push(record.skip(8)?.little(4)? as usize);
            let role = record.little(2)?;
            let flags = record.little(2)?;
            let name = string(&mut record)?;
            let class = string(&mut record)?;
            let _alias = string(&mut record)?;
            let _description = string(&mut record)?;
            let repeats = (flags & 1 != 0).then(|| record.little(8)).transpose()?;
            fields.push(StoredField {
                name,
                class,
                role,
                repeats,
                children: Vec::new(),
                columns: Vec::new(),
            });
        }
        for (field, parent) in (first..).zip(parents) {
            let siblings = if parent == field {
                &mut *tops
            } else {
                &mut fields.get_mut(parent).ok_or_else(unknown_field)?.children
            };
            siblings.push(field);
        }
        Ok(())
    }

    /// Reads how each column is encoded, and gives it to its field.
    fn read_columns(&mut self, schema: &mut Cursor<'_>, fields: &mut [StoredField]) -> Result<()> {
        for mut record in frames(schema)? {
            let code = record.little(2)?;
            let bits = record.little(2)?;
            let field = record.little(4)?;
            let flags = record.little(2)?;
            let _representation = record.little(2)?;
            let first_element = if flags & 1 == 0 { 0 } else { (record.little(8)? as i64).unsigned_abs() };
            let mut limit = || if flags & 2 != 0 { record.little(8).map(f64::from_bits) } else { Ok(0.0) };
            let range = [limit()?, limit()?];
            fields.get_mut(field as usize).ok_or_else(unknown_field)?.columns.push(self.encodings.len());
            self.encodings.push(Encoding { code, bits, range, first_element });
        }
        // A projected field reads another's columns.
        for mut record in frames(schema)? {
            let column = record.little(4)? as usize;
            let field = record.little(4)? as usize;
            fields
                .get_mut(field)
                .filter(|_| column < self.encodings.len())
                .ok_or_else(unknown_field)?
                .columns
                .push(column);
        }
        Ok(())
    }

    /// Adds each number inside a field as a column of its own, named `field.member`.
    fn add(
        &mut self,
        fields: &[StoredField],
        index: usize,
        name: String,
        mut levels: Vec<NestingLevel>,
        depth: usize,
    ) {
        const PLAIN: u64 = 0;
        const COLLECTION: u64 = 1;
        const RECORD: u64 = 2;
        let field = &fields[index];
        let encodings = || field.columns.iter().map(|column| &self.encodings[*column]);
        let number =
            encodings().map(Encoding::number).collect::<Option<Vec<_>>>().filter(|_| field.repeats.is_none());
        let number = number.and_then(|kinds| kinds.into_iter().max_by_key(DataType::primitive_width));
        let is_list = field.role == COLLECTION && encodings().all(Encoding::is_index);
        match (field.repeats, field.children.as_slice(), number) {
            _ if depth > MAX_DEPTH => self.add_opaque(&name, field),
            (Some(size @ 1..=0xFF_FFFF), &[child], _) => {
                levels.push(NestingLevel::Array(size as usize));
                self.add(fields, child, name, levels, depth + 1);
            }
            (None, &[child], _) if is_list => {
                let is_optional =
                    ["std::optional<", "std::unique_ptr<"].iter().any(|class| field.class.starts_with(class));
                let level = if is_optional { NestingLevel::Optional } else { NestingLevel::List };
                levels.push(level(field.columns.clone()));
                self.add(fields, child, name, levels, depth + 1);
            }
            (None, children @ [_, ..], _) if field.role == RECORD => {
                // Base classes are called `:_0` and so on.
                for child in children {
                    let member = &fields[*child].name;
                    let name =
                        if member.starts_with(':') { name.clone() } else { format!("{name}.{member}") };
                    self.add(fields, *child, name, levels.clone(), depth + 1);
                }
            }
            // An enumeration or an atomic has one field inside it.
            (None, &[child], _) if field.role == PLAIN && field.columns.is_empty() => {
                self.add(fields, child, name, levels, depth + 1);
            }
            (None, [], Some(number)) => self.add_number(name, field, levels, number),
            (None, [], None) if field.is_count() && encodings().all(Encoding::is_index) => {
                self.add_number(name, field, levels, DataType::Int64);
            }
            _ => self.add_opaque(&name, field),
        }
    }

    fn add_number(&mut self, name: String, field: &StoredField, levels: Vec<NestingLevel>, number: DataType) {
        let nesting = levels.iter().filter_map(|level| match level {
            NestingLevel::Array(size) => Some(Nesting::Array(*size)),
            NestingLevel::List(_) => Some(Nesting::List),
            NestingLevel::Optional(_) => None,
        });
        let kind = nested_type(&number, &Vec::from_iter(nesting));
        self.leaves.push(NtupleLeaf {
            field: Field::new(crate::branches::component_name(name), kind, true),
            levels,
            number,
            columns: field.columns.clone(),
            is_count: field.is_count(),
        });
    }

    fn add_opaque(&mut self, name: &str, field: &StoredField) {
        let field = opaque(name, &field.class);
        self.leaves.push(NtupleLeaf {
            field,
            levels: Vec::new(),
            number: DataType::Null,
            columns: Vec::new(),
            is_count: false,
        });
    }

    fn read_clusters(&mut self, list: &[u8]) -> Result<()> {
        let mut list = Cursor::new(list);
        let summaries = frames(list.skip(8)?)?;
        let clusters = {
            let mut outer = frame(&mut list)?;
            (0..outer.little(4)?).map(|_| frames(&mut outer)).collect::<Result<Vec<_>>>()?
        };
        require(summaries.len() == clusters.len(), "a cluster has no pages")?;
        for (mut summary, columns) in summaries.into_iter().zip(clusters) {
            let first = summary.little(8)?;
            let rows = summary.little(8)?;
            let expected = self.clusters.last().map_or(0, |last| last.rows.end);
            require(first == expected && rows < 1 << 32, "its clusters are out of order")?;
            let column = |mut column: Cursor<'_>| {
                let page = |column: &mut Cursor<'_>| {
                    let count = column.little(4)? as i32;
                    let (place, stored) = locator(column)?;
                    Ok(NtuplePage {
                        elements: count.unsigned_abs().into(),
                        has_checksum: count < 0,
                        place,
                        stored,
                    })
                };
                let pages = (0..column.little(4)?).map(|_| page(&mut column)).collect::<Result<Vec<_>>>()?;
                Ok((column.little(8)? as i64 >= 0).then_some(pages))
            };
            let pages = columns.into_iter().map(column).collect::<Result<_>>()?;
            self.clusters.push(Cluster { rows: first..first + rows, pages });
        }
        Ok(())
    }

    pub(crate) fn fields(&self) -> Vec<Field> {
        self.leaves.iter().map(|leaf| leaf.field.clone()).collect()
    }

    /// Joins whole clusters into parts of at least `unit` rows.
    pub(crate) fn parts(&self, unit: u64) -> Vec<Range<u64>> {
        let mut parts: Vec<Range<u64>> = Vec::new();
        for cluster in self.clusters.iter().filter(|cluster| !cluster.rows.is_empty()) {
            match parts.last_mut() {
                Some(last) if last.end - last.start < unit => last.end = cluster.rows.end,
                _ => parts.push(cluster.rows.clone()),
            }
        }
        parts
    }
}
