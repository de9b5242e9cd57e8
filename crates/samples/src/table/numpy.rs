//! NumPy's arrays (.npy) and archives of them (.npz), read in pieces.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use argand_core::BATCH;
use argand_rootio::{fixed_lists, numbers};
use arrow_array::{ArrayRef, NullArray};
use arrow_schema::Field;
use zip::CompressionMethod;

use super::npy_header::{NpyField, NpyHeader, product};
use super::{
    ColumnBatches, EventTable, TableStorage, UNNAMED, equal_parts, one_part, opaque, shaped, side_by_side,
};
use crate::error::SampleProblem;

/// One event may take this many bytes in one array.
const MAX_EVENT: usize = 1 << 16;
/// An array in Fortran's order is read at one place for each number of a row.
const MAX_PLACES: usize = 128;

#[derive(Clone, Debug)]
struct NpyArray {
    name: String,
    header: NpyHeader,
    /// The position in the file at which the array's header starts.
    place: u64,
    is_deflated: bool,
    /// The steps along its first axis that make one event.
    steps: usize,
    /// The shape of one event's elements.
    event: Vec<usize>,
}

#[derive(Debug)]
struct NumpyFile {
    path: PathBuf,
    arrays: Vec<NpyArray>,
    /// Each column's array, and the item of it unless the column is only listed.
    columns: Vec<(usize, Option<NpyField>)>,
}

/// Says how many steps along the first axis make one event, for an array of four-vectors that is flat or has the
/// shape (N·n, 4) or (N, 4n). The result is `None` for any other shape.
pub(crate) fn steps_per_event(shape: &[usize], particles: usize) -> Result<Option<usize>, SampleProblem> {
    let (steps, what) = match *shape {
        [_] => (4 * particles, "numbers"),
        [_, 4] => (particles, "four-vectors"),
        [_, width] if width == 4 * particles => (1, "rows"),
        _ => return Ok(None),
    };
    if !shape[0].is_multiple_of(steps) {
        return Err(SampleProblem::BrokenEvent { found: shape[0] as u64, what, particles });
    }
    Ok(Some(steps))
}

impl NpyArray {
    /// Reads an array's header. `size` is the number of bytes of the header and the elements together.
    fn new(name: &str, input: &mut dyn Read, size: u64, place: u64) -> Result<Self, SampleProblem> {
        let header = NpyHeader::read(input)?;
        let bytes = product(&header.shape).and_then(|count| count.checked_mul(header.element));
        if bytes.is_none_or(|bytes| header.length.saturating_add(bytes as u64) > size) {
            return Err(SampleProblem::damaged("an array is shorter than its header says"));
        }
        let event = header.shape.iter().skip(1).copied().collect();
        Ok(Self { name: name.into(), header, place, is_deflated: false, steps: 1, event })
    }

    fn events(&self) -> u64 {
        self.header.shape.first().map_or(0, |length| (length / self.steps) as u64)
    }

    fn is_readable(&self) -> bool {
        let size = product(&self.event).and_then(|count| count.checked_mul(self.header.element));
        let is_pickled = self.header.items.iter().any(|item| item.code.contains('O'));
        !self.header.shape.is_empty()
            && !is_pickled
            && size.is_some_and(|size| (1..=MAX_EVENT).contains(&size))
    }

    /// Counts the numbers of one event that could be coordinates. A matrix or a histogram counts as one.
    fn coordinates(&self) -> usize {
        let is_square = matches!(*self.header.shape, [rows, columns] if rows == columns);
        let of_item = |item: &NpyField| {
            let shape = [self.event.as_slice(), &item.shape].concat();
            if matches!(shape.last(), Some(3 | 4)) && !is_square { product(&shape).unwrap_or(1) } else { 1 }
        };
        self.header.items.iter().filter(|item| item.kind.is_some()).map(of_item).sum()
    }

    /// Takes (N·n, 4), (N, 4n) and a flat array as (N, n, 4).
    fn group(&mut self, particles: usize) -> Result<(), SampleProblem> {
        let is_of_records = self.header.items[0].name.is_some();
        if !is_of_records && let Some(steps) = steps_per_event(&self.header.shape, particles)? {
            self.steps = steps;
            self.event = vec![particles, 4];
        }
        Ok(())
    }

    fn open_at(&self, path: &Path, element: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(path)?;
        let offset = self.header.length + element * self.header.element as u64;
        file.seek(SeekFrom::Start(self.place + if self.is_deflated { 0 } else { offset }))?;
        if !self.is_deflated {
            return Ok(Box::new(file));
        }
        let mut input = flate2::read::DeflateDecoder::new(file);
        io::copy(&mut (&mut input).take(offset), &mut io::sink())?;
        Ok(Box::new(input))
    }

    /// Reads the bytes of batches of events, row by row whatever the array's order.
    fn batches(
        &self,
        path: &Path,
        rows: Range<u64>,
    ) -> Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>, SampleProblem> {
        let NpyHeader { shape, element, is_fortran, .. } = &self.header;
        let inner = shape[1..].iter().product::<usize>();
        let steps = self.steps;
        let (places, run) = if *is_fortran { (inner, *element) } else { (1, inner * element) };
        if places > MAX_PLACES {
            return Err(SampleProblem::Unsupported(format!(
                "rows of more than {MAX_PLACES} numbers in Fortran's order"
            )));
        }
        let open = |position: usize| {
            let reversed = shape[1..]
                .iter()
                .rev()
                .fold((0, position), |(index, rest), size| (index * size + rest % size, rest / size));
            let first = rows.start * (steps * inner / places) as u64;
            self.open_at(path, reversed.0 as u64 * shape[0] as u64 + first)
        };
        let mut inputs =
            (0..places).map(open).collect::<io::Result<Vec<_>>>().map_err(SampleProblem::damaged)?;
        Ok(rows.clone().step_by(BATCH).map(move |first| {
            let count = (rows.end - first).min(BATCH as u64) as usize * steps;
            let mut bytes = vec![0; count * run];
            let mut whole = vec![0; count * run * places];
            for (position, input) in inputs.iter_mut().enumerate() {
                input.read_exact(&mut bytes)?;
                let slots = whole.chunks_exact_mut(run).skip(position).step_by(places);
                slots.zip(bytes.chunks_exact(run)).for_each(|(slot, stored)| slot.copy_from_slice(stored));
            }
            Ok(whole)
        }))
    }

    fn column(&self, item: &NpyField, bytes: &[u8]) -> Result<ArrayRef, SampleProblem> {
        let mut picked = Vec::new();
        if self.header.items.len() > 1 {
            let runs = item.runs();
            for element in bytes.chunks_exact(self.header.element) {
                runs.iter().for_each(|run| picked.extend(&element[run.clone()]));
            }
        }
        let kind = item.kind.as_ref().ok_or_else(|| SampleProblem::damaged("a column holds no numbers"))?;
        numbers(kind, if picked.is_empty() { bytes } else { &picked }, item.code.starts_with('>'))
            .and_then(|values| fixed_lists(values, &[self.event.as_slice(), &item.shape].concat()))
            .map_err(SampleProblem::damaged)
    }
}

pub(super) fn open_array(path: &Path, particles: Option<usize>) -> Result<EventTable, SampleProblem> {
    let mut file = File::open(path).map_err(SampleProblem::Open)?;
    let size = file.metadata().map_err(SampleProblem::Open)?.len();
    table(path, "NumPy array", vec![NpyArray::new(UNNAMED, &mut file, size, 0)?], particles)
}

pub(super) fn open_archive(path: &Path, particles: Option<usize>) -> Result<EventTable, SampleProblem> {
    let file = BufReader::new(File::open(path).map_err(SampleProblem::Open)?);
    let mut archive = zip::ZipArchive::new(file).map_err(SampleProblem::damaged)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(SampleProblem::damaged)?;
        let name = entry.name().strip_suffix(".npy").ok_or(SampleProblem::UnknownFormat)?.to_owned();
        let size = entry.size();
        let place = entry.data_start().ok_or(SampleProblem::UnknownFormat)?;
        let array = NpyArray::new(&name, &mut entry, size, place)?;
        // Reading an entry to its end checks its CRC.
        if array.header.length + io::copy(&mut entry, &mut io::sink()).map_err(SampleProblem::damaged)?
            != size
        {
            return Err(SampleProblem::damaged("an array is shorter than the archive says"));
        }
        arrays.push(NpyArray { is_deflated: entry.compression() != CompressionMethod::Stored, ..array });
    }
    table(path, "NumPy archive", arrays, particles)
}

/// Returns the length of the arrays that run over the events. Of the lengths whose arrays could hold momenta, or
/// failing that invariants, it is the greatest.
fn event_count(arrays: &[NpyArray]) -> Option<u64> {
    let mut coordinates = BTreeMap::<u64, usize>::new();
    for array in arrays.iter().filter(|array| array.is_readable()) {
        *coordinates.entry(array.events()).or_default() += array.coordinates();
    }
    coordinates.into_iter().max_by_key(|&(rows, count)| (count >= 6, count >= 2, rows)).map(|(rows, _)| rows)
}

fn table(
    path: &Path,
    format: &str,
    mut arrays: Vec<NpyArray>,
    particles: Option<usize>,
) -> Result<EventTable, SampleProblem> {
    let is_alone = arrays.len() == 1;
    let mut momenta = arrays.iter_mut().filter(|array| is_alone || array.header.shape.len() > 1);
    if let (Some(only), None, Some(particles)) = (momenta.next(), momenta.next(), particles) {
        only.group(particles)?;
    }
    let rows = event_count(&arrays).ok_or_else(|| {
        SampleProblem::Unsupported(
            "pickled objects, or arrays whose first axis does not run over the events".into(),
        )
    })?;
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (index, array) in arrays.iter().enumerate() {
        for item in &array.header.items {
            let name = match &item.name {
                Some(field) if is_alone => field.clone(),
                Some(field) => format!("{}.{field}", array.name),
                None => array.name.clone(),
            };
            let kind = item.kind.clone().filter(|_| array.is_readable() && array.events() == rows);
            columns.push((index, kind.is_some().then(|| item.clone())));
            fields.push(match kind {
                Some(kind) => {
                    Field::new(name, shaped(kind, &[array.event.as_slice(), &item.shape].concat()), true)
                }
                None => opaque(&name, format!("{} of shape {:?}", item.code, array.header.shape)),
            });
        }
    }
    let parts = if arrays.iter().any(|array| array.is_deflated) { one_part(rows) } else { equal_parts(rows) };
    Ok(EventTable::new(format, fields, parts, NumpyFile { path: path.into(), arrays, columns }))
}

impl TableStorage for NumpyFile {
    fn read(&self, _: usize, rows: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem> {
        let source = |columns: &[usize]| -> Result<ColumnBatches, SampleProblem> {
            let array = self.arrays[self.columns[columns[0]].0].clone();
            let rows = rows.clone();
            let items: Vec<NpyField> =
                columns.iter().filter_map(|column| self.columns[*column].1.clone()).collect();
            if items.is_empty() {
                let nulls = move |first: u64| {
                    Arc::new(NullArray::new(BATCH.min((rows.end - first) as usize))) as ArrayRef
                };
                return Ok(Box::new(rows.step_by(BATCH).map(move |first| Ok(vec![nulls(first)]))));
            }
            Ok(Box::new(array.batches(&self.path, rows)?.map(move |bytes| {
                let bytes = bytes.map_err(SampleProblem::damaged)?;
                items.iter().map(|item| array.column(item, &bytes)).collect()
            })))
        };
        let array_of = |column: usize| self.columns[column].1.is_some().then_some(self.columns[column].0);
        let are_read_together =
            |left: &usize, right: &usize| array_of(*left).is_some() && array_of(*left) == array_of(*right);
        Ok(side_by_side(columns.chunk_by(are_read_together).map(source).collect::<Result<_, _>>()?))
    }
}
