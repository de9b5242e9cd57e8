//! One or more files as a stream of events.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use argand_core::{
    BATCH, BLOCK, Batch, Communicator, Decay, EventStream, StreamError, Visitor, combined, fold_batches,
};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::catalogue::TREE_WEIGHT;
use crate::content::{Checksums, checksum};
use crate::decode::{BlockContext, DecodedBlock, Decoder, RowTally};
use crate::error::{SampleError, SampleProblem};
use crate::held::{HeldBatches, HeldSample};
use crate::layout::Extras;
use crate::location::{Location, locate, require_distinct};
use crate::masses::MassCheck;
use crate::member::MemberFile;
use crate::memory::MemoryTable;
use crate::momentum::StoredKinematics;
use crate::reading::Reading;
use crate::repeats::{MarkIndex, marks};
use crate::table::{ColumnBatch, IN_MEMORY};

/// Rows of one file that one thread reads in turn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FilePart {
    pub(crate) member: usize,
    /// The part's position among those of its file.
    pub(crate) index: usize,
    pub(crate) first_batch: usize,
}

/// These are the tallies, by position, of the batches that have been read and have lost or moved an event.
type BatchTallies = BTreeMap<usize, RowTally>;

/// An open sample. Its events are read when they are visited, and held only if that happens often and they are few.
///
/// An event that is cut, vetoed or dropped leaves a lane of weight 0, and a block of only such is left out.
#[derive(Debug)]
pub struct SampleFile {
    /// The sample's path as the user wrote it, with its pattern and tree.
    name: PathBuf,
    /// The locations of all its files, empty ones included.
    locations: Vec<Location>,
    pub(crate) decay: Decay,
    reading: Reading,
    pub(crate) extras: Extras,
    pub(crate) members: Vec<MemberFile>,
    pub(crate) parts: Vec<FilePart>,
    /// The index by which repeated events are found. It is `None` if there is only one file.
    register: Option<MarkIndex>,
    counts: Mutex<BatchTallies>,
    checksums: Mutex<Checksums>,
    held: HeldBatches,
}

impl SampleFile {
    /// Finds the files and their columns, and checks the masses of their first events against the decay. Each
    /// path is `PATH[:TREE]`, where PATH may be a pattern.
    pub fn open(
        paths: &[impl AsRef<Path>],
        decay: &Decay,
        reading: &Reading,
        extras: &Extras,
    ) -> Result<Self, SampleError> {
        let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().into()).collect();
        let locations = locate(&paths)?;
        Self::from_locations(sample_name(&paths[0], paths.len()), locations, decay, reading, extras)
    }

    /// Opens tables in memory as one sample, exactly as [`Self::open`] opens files.
    pub fn open_in_memory(
        tables: &[MemoryTable],
        decay: &Decay,
        reading: &Reading,
        extras: &Extras,
    ) -> Result<Self, SampleError> {
        let locations = require_distinct(tables.iter().map(Location::in_memory).collect())?;
        let name = sample_name(&locations[0].path, locations.len());
        Self::from_locations(name, locations, decay, reading, extras)
    }

    /// Returns the tables in memory that the sample reads. There are none if it was opened from files.
    pub fn memory_tables(&self) -> impl Iterator<Item = &MemoryTable> {
        self.locations.iter().filter_map(|location| location.memory.as_ref())
    }

    /// Opens the same events again, with other further columns.
    pub fn with_extras(&self, extras: &Extras) -> Result<Self, SampleError> {
        Self::from_locations(self.name.clone(), self.locations.clone(), &self.decay, &self.reading, extras)
    }

    /// Opens the same files again, to be read in another way.
    pub fn with_reading(&self, reading: &Reading) -> Result<Self, SampleError> {
        Self::from_locations(self.name.clone(), self.locations.clone(), &self.decay, reading, &self.extras)
    }

    fn from_locations(
        name: PathBuf,
        locations: Vec<Location>,
        decay: &Decay,
        reading: &Reading,
        extras: &Extras,
    ) -> Result<Self, SampleError> {
        let of_all = |problem| SampleError { path: name.clone(), problem };
        if !(2..=8).contains(&decay.finals.len()) {
            return Err(of_all(SampleProblem::ParticleCount(decay.finals.len())));
        }
        let open = |location: &Location| {
            MemberFile::open(location, decay, reading, extras).map_err(|problem| location.error(problem))
        };
        // Collected before any error is looked at, so that it is always the first that is reported.
        let opened: Vec<_> = locations.par_iter().map(open).collect();
        let mut members: Vec<MemberFile> =
            opened.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        if members.is_empty() {
            return Err(of_all(SampleProblem::NoEvents));
        }
        share_convention(&mut members)?;
        let parts = lay_end_to_end(&mut members);
        require_alike(&members)?;
        let register = (members.len() > 1)
            .then(|| MarkIndex::new(members.iter().map(|member| (member.start, member.marks.as_slice()))));
        Ok(Self {
            name,
            locations,
            decay: decay.clone(),
            reading: reading.clone(),
            extras: extras.clone(),
            members,
            parts,
            register,
            counts: Mutex::default(),
            checksums: Mutex::default(),
            held: HeldBatches::default(),
        })
    }

    /// Returns what the sample is called in messages: its path as written, or the name of its table in memory.
    pub fn path(&self) -> &Path {
        &self.name
    }

    /// Lists every file that the sample reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let friends = self.members.iter().flat_map(|member| &member.table.friend_files);
        let on_disk = self.locations.iter().filter(|location| location.memory.is_none());
        on_disk.map(|location| &location.path).chain(friends).map(PathBuf::as_path)
    }

    /// Returns the settings with which the sample is read.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// Returns the expression that gives the sample's weights, if it needs one. A tree's own weight multiplies it.
    pub fn weight(&self) -> Option<String> {
        if self.reading.ignores_weights() && self.members.iter().any(|member| member.table.weight != 1.0) {
            return Some(format!("1 / '{TREE_WEIGHT}'"));
        }
        self.reading
            .weight
            .clone()
            .or_else(|| Some(format!("'{}'", self.members[0].layout.weight.as_ref()?.text)))
    }

    /// Refuses files of invariants alone, if the `decay` depends on the particles' directions.
    pub fn require_directions(&self, decay: &Decay) -> Result<(), SampleError> {
        let lacks_them =
            |member: &MemberFile| matches!(member.layout.kinematics, StoredKinematics::Invariants(_));
        if decay.is_oriented() && self.members.iter().any(lacks_them) {
            return Err(SampleError { path: self.name.clone(), problem: SampleProblem::NoDirections });
        }
        Ok(())
    }

    /// Whether the sample's events have a charge.
    pub fn has_charge(&self) -> bool {
        self.members[0].layout.charge.is_some()
    }

    /// Returns how many of the events that were [`Self::cut`] only had the other charge.
    pub fn of_other_charge(&self) -> u64 {
        self.extras.only_charge.and_then(|_| self.tally().removed.pop()).unwrap_or(0)
    }

    /// Whether blocks come with their generated momenta.
    pub fn has_generated(&self) -> bool {
        !self.members[0].layout.generated.is_empty()
    }

    /// Describes the format, the columns, the units and the order in one line.
    pub fn layout(&self) -> String {
        let mut lines: Vec<String> = Vec::new();
        for line in self.members.iter().map(|member| member.describe(&self.reading)) {
            lines.extend(Some(line).filter(|line| !lines.contains(line)));
        }
        let count = Some(self.locations.len()).filter(|count| *count > 1);
        count.map_or(String::new(), |count| format!("{count} files, ")) + &lines.join("; also ")
    }

    /// Lists what the sample holds that is not used, but changes what its events mean.
    pub fn notes(&self) -> &[String] {
        &self.members[0].layout.notes
    }

    /// Whether every table is Parquet or in memory, in GeV and with the standard names, so that there is nothing to
    /// say about its layout.
    pub fn is_standard(&self) -> bool {
        let names: Vec<String> = self
            .decay
            .finals
            .iter()
            .flat_map(|particle| crate::naming::COMPONENTS.map(|axis| format!("{}_{axis}", particle.label)))
            .collect();
        self.members.iter().all(|member| {
            let is_named = member
                .layout
                .kinematic_elements()
                .iter()
                .all(|element| names.contains(&member.layout.elements[*element].name()));
            is_named
                && ["Parquet", IN_MEMORY].contains(&member.table.format.as_str())
                && member.convention.units == crate::Units::GeV
        })
    }

    /// Returns the median masses of the first events: one for each particle whose energy is stored, and then the
    /// parent's.
    pub fn masses(&self) -> &[MassCheck] {
        self.members
            .iter()
            .map(|member| member.masses.as_slice())
            .find(|masses| !masses.is_empty())
            .unwrap_or_default()
    }

    /// Returns a CRC-32 of the first momenta of each file.
    pub fn checksum(&self) -> u32 {
        let join = |sum: u32, next: u32| crc32fast::hash(&[sum.to_le_bytes(), next.to_le_bytes()].concat());
        self.members.iter().map(|member| member.checksum).reduce(join).unwrap_or(0)
    }

    /// Returns a checksum of all the numbers that are read from the sample, once every event has been read.
    pub fn known_content(&self) -> Option<u64> {
        let checksums = self.checksums();
        (checksums.len() == self.batches()).then(|| checksums.values().copied().fold(0, u64::wrapping_add))
    }

    /// Returns the checksum of [`Self::known_content`], after reading the events if that is needed.
    pub fn content(&self) -> Result<u64, StreamError> {
        if self.known_content().is_none() {
            fold_batches(self, (), |_| Ok(()), |(), ()| Ok(()))?;
        }
        Ok(self.known_content().unwrap_or_default())
    }

    fn checksums(&self) -> MutexGuard<'_, Checksums> {
        self.checksums.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the sample's events, and refuses one that is among the first events of a file of the `others`.
    pub fn require_apart_from(&self, others: &[&Self]) -> Result<(), SampleError> {
        let theirs: Vec<&MemberFile> = others.iter().flat_map(|other| &other.members).collect();
        let register =
            MarkIndex::new((0..).zip(&theirs).map(|(index, member)| (index, member.marks.as_slice())));
        let search = |part: &FilePart| {
            let member = &self.members[part.member];
            let columns = &member.layout.table_columns;
            for (position, (first_row, rows)) in
                (part.first_batch..).zip(member.table.read(part.index, columns))
            {
                for block in self.decode(member, position, (first_row, &rows?), columns)? {
                    let elsewhere = |(lane, mark)| Some((lane, register.other_file(mark, u64::MAX)?));
                    if let Some((lane, index)) = marks(&block, &member.layout).into_iter().find_map(elsewhere)
                    {
                        let row = block.events.first_row - member.start + lane as u64;
                        return Err(SampleProblem::RepeatedEvents {
                            row,
                            other: theirs[index as usize].location.to_string(),
                        });
                    }
                }
            }
            Ok(())
        };
        let fault = |part: &FilePart| Some(self.members[part.member].location.error(search(part).err()?));
        self.parts.par_iter().find_map_first(fault).map_or(Ok(()), Err)
    }

    /// Returns how many of the events read so far were bad and dropped, and the row of the first.
    pub fn dropped(&self) -> Option<(u64, u64)> {
        let tally = self.tally();
        Some((tally.dropped, tally.first_dropped?))
    }

    /// Returns how many of the events read so far were cut or vetoed.
    pub fn cut(&self) -> u64 {
        self.tally().removed.iter().sum()
    }

    /// Describes the sample as an analysis file would, from any folder: by `path`, which is a list if there are
    /// several files, and by the keys of its [`Reading`] that are set. A table in memory has its name in place of a
    /// path.
    pub fn to_json(&self) -> Value {
        let paths: Vec<String> = self.locations.iter().map(Location::absolute).collect();
        let mut keys =
            json!({"path": if let [only] = paths.as_slice() { json!(only) } else { json!(paths) }});
        if let (Value::Object(keys), Value::Object(reading)) = (&mut keys, json!(self.reading)) {
            keys.extend(reading);
        }
        keys
    }

    /// Whether both give the same events with the same weights, however their paths are written.
    pub fn is_same(&self, other: &Self) -> bool {
        let files = |sample: &Self| -> Vec<_> {
            sample.members.iter().map(|member| (member.location.resolved(), member.convention)).collect()
        };
        let choices = |sample: &Self| Reading { order: None, units: None, ..sample.reading.clone() };
        (&self.decay, &self.extras.partner, self.extras.only_charge)
            == (&other.decay, &other.extras.partner, other.extras.only_charge)
            && choices(self) == choices(other)
            && files(self) == files(other)
    }

    fn counts(&self) -> MutexGuard<'_, BatchTallies> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn tally(&self) -> RowTally {
        let mut total = RowTally::default();
        self.counts().values().for_each(|tally| total.add(tally));
        total
    }

    /// Takes over what the other processes counted in their shares.
    pub fn pool_counts(&self, team: &dyn Communicator) -> Result<(), StreamError> {
        let counts = self.counts().clone();
        *self.counts() =
            combined(Some(team), counts, |counts, others| counts.into_iter().chain(others).collect())?;
        let checksums = self.checksums().clone();
        *self.checksums() = combined(Some(team), checksums, |checksums, others| {
            checksums.into_iter().chain(others).collect()
        })?;
        Ok(())
    }

    fn positions(&self, part: &FilePart) -> Range<usize> {
        let rows = &self.members[part.member].table.parts[part.index];
        part.first_batch..part.first_batch + (rows.end - rows.start).div_ceil(BATCH as u64) as usize
    }

    /// Takes over what a full reading of the same files counted.
    pub(crate) fn adopt_counts(&self, other: &Self) {
        *self.counts() = other.counts().clone();
    }

    fn require_in_no_other_file(
        &self,
        member: &MemberFile,
        block: &DecodedBlock,
    ) -> Result<(), SampleProblem> {
        let Some(register) = &self.register else { return Ok(()) };
        let elsewhere = |(lane, mark)| Some((lane, register.other_file(mark, member.start)?));
        let Some((lane, start)) = marks(block, &member.layout).into_iter().find_map(elsewhere) else {
            return Ok(());
        };
        let other = &self.members[self.members.partition_point(|other| other.start < start)];
        let row = block.events.first_row - member.start + lane as u64;
        Err(SampleProblem::RepeatedEvents { row, other: other.location.to_string() })
    }

    /// Returns about how many bytes its events take in memory.
    fn bytes(&self) -> u64 {
        let partners = self.extras.partner.as_ref().map_or(0, |partner| partner.finals.len());
        let particles = self.decay.finals.len() * (1 + usize::from(self.has_generated())) + partners;
        8 * (4 * particles + 2 + self.extras.columns.len()) as u64 * self.rows()
    }

    /// Reads the batches at these positions from the files.
    fn read(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        let parts = self
            .parts
            .iter()
            .filter(|part| self.positions(part).end > positions.start && part.first_batch < positions.end);
        // Threads that find no part left to read help with the batches of another.
        let _: ControlFlow<()> = parts.par_bridge().try_for_each(|part| {
            let member = &self.members[part.member];
            let columns = &member.layout.table_columns;
            let batches = (part.first_batch..positions.end).zip(member.table.read(part.index, columns));
            batches.filter(|(position, _)| *position >= positions.start).par_bridge().try_for_each(
                |(position, (first_row, rows))| {
                    let blocks =
                        rows.and_then(|rows| self.decode(member, position, (first_row, &rows), columns));
                    let batch = blocks.map(|blocks| Batch {
                        blocks: blocks.into_iter().map(|block| block.events).collect(),
                    });
                    visitor(position, batch.map_err(|problem| member.location.error(problem).into()))
                },
            )
        });
    }

    /// Decodes the blocks of the batch at `position`, whose `rows` hold the table's `columns`.
    pub(crate) fn decode(
        &self,
        member: &MemberFile,
        position: usize,
        (first_row, rows): (u64, &ColumnBatch),
        columns: &[usize],
    ) -> Result<Vec<DecodedBlock>, SampleProblem> {
        let MemberFile { layout, convention, start, experiment, .. } = member;
        let numbers = &layout.numbers(rows, columns, first_row)?;
        let mut tally = RowTally::default();
        let content = checksum(numbers, start + first_row, layout.tree_weight);
        if *self.checksums().entry(position).or_insert(content) != content {
            return Err(SampleProblem::Changed(first_row));
        }
        let setting = BlockContext {
            file_start: *start,
            first_row,
            bad_events: self.reading.bad_events,
            unphysical: self.extras.unphysical,
            experiment: *experiment,
        };
        let block = |offset| {
            Decoder { decay: &self.decay, layout, convention: *convention, numbers, offset }
                .block(&setting, &mut tally)
                .transpose()
        };
        let blocks: Vec<_> = (0..numbers.rows).step_by(BLOCK).filter_map(block).collect::<Result<_, _>>()?;
        blocks.iter().try_for_each(|block| self.require_in_no_other_file(member, block))?;
        if tally.dropped + tally.moved + tally.removed.iter().sum::<u64>() > 0 {
            self.counts().insert(position, tally);
        }
        Ok(blocks)
    }
}

/// Names a sample of `count` paths or tables after the first of them.
fn sample_name(first: &Path, count: usize) -> PathBuf {
    if count == 1 { first.into() } else { format!("{} and {} more", first.display(), count - 1).into() }
}

/// Gives the files with too few events to settle their units and order those of the first file that has enough.
fn share_convention(members: &mut [MemberFile]) -> Result<(), SampleError> {
    let settled = members.iter().find(|member| !member.masses.is_empty()).map(|member| member.convention);
    for member in members {
        match (settled, member.doubt.take()) {
            (None, Some(problem)) => return Err(member.location.error(problem)),
            (Some(convention), _) if member.masses.is_empty() => member.convention = convention,
            _ => {}
        }
    }
    Ok(())
}

/// Numbers the rows and the batches of the files one after another, and lists their parts.
fn lay_end_to_end(members: &mut [MemberFile]) -> Vec<FilePart> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut first_batch = 0;
    for (position, member) in members.iter_mut().enumerate() {
        member.start = start;
        start += member.table.rows();
        for (index, rows) in member.table.parts.iter().enumerate() {
            parts.push(FilePart { member: position, index, first_batch });
            first_batch += (rows.end - rows.start).div_ceil(BATCH as u64) as usize;
        }
    }
    parts
}

/// Refuses a file that lacks the others' weights, charges or generated momenta, since it would be misread silently.
fn require_alike(members: &[MemberFile]) -> Result<(), SampleError> {
    let has = |member: &MemberFile| {
        [member.layout.weight.is_some(), member.layout.charge.is_some(), !member.layout.generated.is_empty()]
    };
    for (index, (key, what)) in
        [("weight", "weights"), ("charge", "charges"), ("map", "generated momenta")].into_iter().enumerate()
    {
        if let [Some(with), Some(without)] =
            [true, false].map(|wanted| members.iter().find(|member| has(member)[index] == wanted))
        {
            let message = format!(
                "this file has no {what}, but {} has; give the files of one sample the same columns",
                with.location.path.display()
            );
            return Err(without.location.error(SampleProblem::of_key(key, message)));
        }
    }
    Ok(())
}

impl EventStream for SampleFile {
    fn rows(&self) -> u64 {
        self.members.last().map_or(0, |last| last.start + last.table.rows())
    }

    fn batches(&self) -> usize {
        self.parts.last().map_or(0, |last| self.positions(last).end)
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        if self.memory_tables().next().is_some() {
            return self.read(positions, visitor);
        }
        let sample =
            HeldSample { files: self.files().collect(), batches: self.batches(), bytes: self.bytes() };
        self.held.visit(&sample, positions, visitor, |positions, visitor| self.read(positions, visitor));
    }
}
