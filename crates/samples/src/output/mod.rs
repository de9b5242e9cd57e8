//! Writing tables of events, in the format that a file's extension names.

mod columnar;
mod numpy;
mod plain;
mod text;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use argand_core::{BLOCK, Batch, Column, Decay, EventBlock, EventStream, fold_batches};
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_schema::{DataType, Field};
use plain::FlatColumns;

use crate::decode::conjugate;
use crate::error::WriteError;
use crate::layout::PARTNER;
use crate::naming::COMPONENTS;

/// The standard layout's order of (E, px, py, pz).
const STANDARD_AXES: [usize; 4] = [1, 2, 3, 0];

/// A format in which events can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Parquet,
    Arrow,
    Csv,
    Tsv,
    /// A line for each particle, as TF-PWA reads it or, with weights, Pawian. Any other table has a header.
    Text,
    /// An array of shape (events, particles, 4) with E first. Any other table is an array of records.
    Npy,
    /// An array for each column.
    Npz,
    /// A TTree called `events`.
    Root,
}

impl Format {
    /// These are the extensions that [`Self::of`] knows, for use in messages.
    pub const EXTENSIONS: &str = ".parquet, .arrow, .feather, .csv, .tsv, .dat, .txt, .npy, .npz or .root";

    /// Returns the format that a path's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "feather" => Self::Arrow,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "dat" | "txt" => Self::Text,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "root" => Self::Root,
            _ => return None,
        })
    }
}

/// Where events are written. After an error the file is unfinished, and is the caller's to remove.
#[derive(Debug)]
pub struct Output<'a> {
    /// The file to write to, which must be new and empty.
    pub file: File,
    pub format: Format,
    /// Where the events come from. It is stored in the formats that have a place for it.
    pub origin: &'a str,
}

/// Events go either to a file or to the caller's memory.
#[derive(Debug)]
pub enum EventDestination<'a> {
    File(Output<'a>),
    /// The batches are sent in their order. They have the columns that a .npz file would have.
    Memory(Sender<RecordBatch>),
}

impl<'a> From<Output<'a>> for EventDestination<'a> {
    fn from(output: Output<'a>) -> Self {
        Self::File(output)
    }
}

/// This reports what was written to a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteSummary {
    pub rows: u64,
    /// Columns of the input that were to be kept, but that the format cannot hold or not every file has.
    pub left_out: Vec<String>,
}

/// Marks a table that holds the standard momenta, then perhaps `weight`, and nothing else.
#[derive(Clone, Copy)]
pub(crate) struct StandardLayout {
    pub(crate) particles: usize,
    pub(crate) has_weight: bool,
}

/// A sink writes batches of columns in one format.
trait Sink: Send {
    fn write(&mut self, columns: Vec<ArrayRef>) -> io::Result<()>;
    fn finish(self: Box<Self>, rows: u64) -> io::Result<()>;
}

/// A writer sends batches of columns to a file of any format.
pub(crate) struct TableWriter {
    sink: Box<dyn Sink>,
    /// This flattens the columns, for the formats that hold only single values.
    plain: Option<FlatColumns>,
    rows: u64,
}

impl TableWriter {
    pub(crate) fn new<'a>(
        output: impl Into<EventDestination<'a>>,
        fields: Vec<Field>,
        standard: Option<StandardLayout>,
    ) -> io::Result<Self> {
        let Output { file, format, origin } = match output.into() {
            EventDestination::File(output) => output,
            EventDestination::Memory(sender) => {
                let plain = FlatColumns::new(&fields, false);
                let sink = columnar::memory(sender, plain.fields.clone());
                return Ok(Self { sink, plain: Some(plain), rows: 0 });
            }
        };
        let is_text = matches!(format, Format::Csv | Format::Tsv | Format::Text);
        let plain =
            (!matches!(format, Format::Parquet | Format::Arrow)).then(|| FlatColumns::new(&fields, is_text));
        let fields = plain.as_ref().map_or(fields, |plain| plain.fields.clone());
        let sink = match (format, standard) {
            (Format::Parquet, _) => columnar::parquet(file, fields, origin)?,
            (Format::Arrow, _) => columnar::arrow(file, fields, origin)?,
            (Format::Root, _) => columnar::root(file, fields, origin)?,
            (Format::Text, Some(standard)) => text::particle_lines(file, standard),
            (Format::Csv, _) => text::table(file, &fields, b',')?,
            (Format::Tsv | Format::Text, _) => text::table(file, &fields, b'\t')?,
            (Format::Npy, _) => {
                numpy::array(file, &fields, standard.filter(|standard| !standard.has_weight))?
            }
            (Format::Npz, _) => numpy::archive(file, fields)?,
        };
        Ok(Self { sink, plain, rows: 0 })
    }

    pub(crate) fn write(&mut self, columns: Vec<ArrayRef>) -> io::Result<()> {
        let rows = columns.first().map_or(0, |column| column.len());
        self.rows += rows as u64;
        match &self.plain {
            _ if rows == 0 => Ok(()),
            Some(plain) => self.sink.write(plain.columns(&columns)?),
            None => self.sink.write(columns),
        }
    }

    pub(crate) fn finish(self) -> io::Result<WriteSummary> {
        self.sink.finish(self.rows)?;
        Ok(WriteSummary { rows: self.rows, left_out: self.plain.map_or(Vec::new(), |plain| plain.left_out) })
    }
}

/// Returns the names `LABEL{infix}_px` and so on, in the standard order.
pub(crate) fn momentum_names(decay: &Decay, infix: &str) -> Vec<String> {
    decay
        .labels()
        .iter()
        .flat_map(|label| STANDARD_AXES.map(|axis| format!("{label}{infix}_{}", COMPONENTS[axis])))
        .collect()
}

pub(crate) fn momentum_columns(events: &EventBlock) -> Vec<Column> {
    events.momenta.iter().flat_map(|momentum| STANDARD_AXES.map(|axis| momentum[axis].clone())).collect()
}

pub(crate) fn partner_names(decay: Option<&Decay>) -> impl Iterator<Item = String> {
    decay.into_iter().flat_map(|decay| momentum_names(decay, "")).map(|name| format!("{PARTNER}{name}"))
}

pub(crate) fn partner_columns(events: &EventBlock) -> Vec<Column> {
    momentum_columns(&EventBlock::new(events.partner.clone(), 0, events.rows))
}

/// Joins the `count` columns of some blocks, each of which comes with a column that is 0 in the lanes to leave out.
pub(crate) fn gather(blocks: &[(Vec<Column>, Column)], count: usize) -> Vec<ArrayRef> {
    let array = |index: usize| -> ArrayRef {
        let mut values = Vec::with_capacity(blocks.len() * BLOCK);
        for (columns, kept) in blocks {
            let lanes = columns[index].lanes();
            match kept {
                Column::Uniform(1.0) => values.extend_from_slice(&lanes[..]),
                _ => values.extend((0..BLOCK).filter(|lane| kept.get(*lane) != 0.0).map(|lane| lanes[lane])),
            }
        }
        Arc::new(Float64Array::from(values))
    };
    (0..count).map(array).collect()
}

/// This says what the generated events hold that are to be written.
#[derive(Clone, Copy, Debug)]
pub struct EventContents<'a> {
    pub decay: &'a Decay,
    /// The other meson's decay, if the events are pairs.
    pub partner: Option<&'a Decay>,
    pub has_charge: bool,
}

/// Writes unweighted events in the standard layout. Events of weight 0 are left out.
pub fn write_events<'a>(
    events: &dyn EventStream,
    contents: EventContents<'_>,
    output: impl Into<EventDestination<'a>>,
) -> Result<WriteSummary, WriteError> {
    let EventContents { decay, partner, has_charge } = contents;
    let names = momentum_names(decay, "")
        .into_iter()
        .chain(partner_names(partner))
        .chain(has_charge.then(|| "charge".into()));
    let fields: Vec<Field> = names.map(|name| Field::new(name, DataType::Float64, false)).collect();
    let count = fields.len();
    let particles = decay.finals.len();
    let standard = (count == 4 * particles).then_some(StandardLayout { particles, has_weight: false });
    let columns = |mut events: EventBlock| {
        conjugate(&mut events, decay);
        ([momentum_columns(&events), partner_columns(&events), vec![events.charge]].concat(), events.weight)
    };
    let to_rows = |batch: Batch| Ok(gather(&Vec::from_iter(batch.blocks.into_iter().map(columns)), count));
    let write = |writer: &mut TableWriter, rows| Ok(writer.write(rows).map_err(WriteError::Output)?);
    Ok(fold_batches(events, TableWriter::new(output, fields, standard)?, to_rows, write)?.finish()?)
}
