//! Samples of events, from files or from the generator.

mod evaluate;
pub(crate) mod generation;
pub(crate) mod notes;
pub(crate) mod opening;
pub(crate) mod options;
mod record;
mod selection;
mod watched;
mod writing;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use argand_core::{Column, Decay, EventBlock, EventStream};
use argand_pairs::Charge;
use argand_samples::{
    Audit, Clause, Extras, Inspection, MemoryTable, Reading, SampleError, SampleFile, SampleProblem,
};
use argand_spec::{Lepton, check_lepton};
use serde_json::{Value, json};

pub use self::evaluate::{
    Evaluated, InputColumns, evaluate, evaluate_in_memory, reweight, reweight_in_memory,
};
pub use self::record::SampleRecord;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::run::keys::Inputs;
use crate::run::memory::InMemory;
use crate::run::output;
use crate::sample::generation::{EventDistribution, Generation};
use crate::sample::options::Options;

#[derive(Debug)]
enum SampleEvents {
    File(Box<SampleFile>),
    Generated(Generation),
}

/// A sample holds events of one decay. They are read from their files or tables, or generated again, whenever they
/// are needed, so cloning a sample is cheap.
#[derive(Clone, Debug)]
pub struct Sample {
    events: Arc<SampleEvents>,
    decay: Decay,
    /// This is its path, or how it was generated.
    origin: String,
    extras: Extras,
    /// These say what was asked of its reading, and could not be done.
    pub(crate) remarks: Vec<String>,
    /// These are the clauses that were written for another sample of its data set, and that it has taken on.
    shared_clauses: Vec<Clause>,
    pub(crate) opening_time: Duration,
}

/// Says what the files of a sample hold, whatever their decay. Each path is `PATH[:TREE]`, and PATH may be a pattern.
pub fn inspect(paths: &[impl AsRef<Path>]) -> Result<Inspection> {
    argand_samples::inspect(paths).map_err(Error::from_sample)
}

impl Sample {
    /// Opens `PATH[:TREE]`, where PATH may be a pattern, and checks its columns and its particles' masses
    /// against the model's decay. `reading` may hold `map`, `order`, `units`, `weight`, `charge`, `cut`, `veto`
    /// and `bad_events`. The path may also be the name of a table that `reading` has [in memory](InMemory).
    pub fn open(path: impl AsRef<Path>, model: &Model, reading: &Inputs) -> Result<Self> {
        Self::open_all(&[path], model, reading)
    }

    /// Opens several files that form one sample, as [`Sample::open`] opens one.
    pub fn open_all(paths: &[impl AsRef<Path>], model: &Model, reading: &Inputs) -> Result<Self> {
        opening::lone_sample(
            &paths.iter().map(|path| path.as_ref().into()).collect::<Vec<PathBuf>>(),
            model,
            reading,
        )
    }

    pub(crate) fn read(
        paths: &[PathBuf],
        memory: &InMemory,
        model: &Model,
        reading: &Reading,
    ) -> Result<Self, SampleError> {
        let decay = model.source().decay();
        let start = Instant::now();
        let unphysical = model.source_model().event_check();
        let extras = Extras { partner: model.partner_decay().cloned(), unphysical, ..Extras::default() };
        let tables: Option<Result<Vec<_>, _>> =
            paths.iter().map(|name| memory.table(name, Some(decay.finals.len()))).collect();
        let file = match tables.filter(|_| !paths.is_empty()) {
            Some(tables) => SampleFile::open_in_memory(&tables?, decay, reading, &extras),
            None => SampleFile::open(paths, decay, reading, &extras),
        };
        let file = file.map_err(|mut error| {
            if let SampleProblem::WrongMass { particle, found, remedy, .. } = &mut error.problem
                && Lepton::named(particle).is_some()
                && let Err(lepton) = check_lepton(decay, *found)
            {
                *remedy = lepton.to_string();
            }
            error
        })?;
        file.require_directions(decay)?;
        Ok(Self {
            origin: file.path().display().to_string(),
            events: Arc::new(SampleEvents::File(Box::new(file))),
            decay: decay.clone(),
            extras,
            remarks: Vec::new(),
            shared_clauses: Vec::new(),
            opening_time: start.elapsed(),
        })
    }

    /// Returns the same events, with more of their file's columns, and perhaps their generated momenta.
    pub(crate) fn with_extras(&self, columns: Vec<String>, generated: bool) -> Result<Self> {
        if !generated && columns.is_empty() {
            return Ok(self.clone());
        }
        self.reopened(Extras { columns, generated, ..self.extras.clone() })
    }

    /// Returns the same events with their generated momenta, if the file has any. Ones that cannot be read are
    /// remarked on.
    pub(crate) fn with_any_generated(&self) -> Self {
        match self.reopened(Extras { generated: true, ..self.extras.clone() }) {
            Ok(sample) if sample.has_generated() => sample,
            Ok(_) => self.clone(),
            Err(error) => {
                let remark =
                    format!("its generated momenta are not used, so no resolution is folded in: {error}");
                Self { remarks: [self.remarks.clone(), vec![remark]].concat(), ..self.clone() }
            }
        }
    }

    /// Returns the same events without their generated momenta.
    pub(crate) fn without_generated(&self) -> Result<Self> {
        self.reopened(Extras { generated: false, ..self.extras.clone() })
    }

    /// Returns the names of the further columns that its blocks have.
    pub(crate) fn column_names(&self) -> &[String] {
        &self.extras.columns
    }

    fn reopened(&self, extras: Extras) -> Result<Self> {
        let Some(file) = self.file() else { return Ok(self.clone()) };
        let events =
            Arc::new(SampleEvents::File(Box::new(file.with_extras(&extras).map_err(Error::from_sample)?)));
        Ok(Self { events, extras, ..self.clone() })
    }

    /// Returns a checksum of every number that is read from its files, which are read for it if need be.
    pub(crate) fn content(&self) -> Result<Option<String>> {
        let content = self.file().map(SampleFile::content).transpose().map_err(Error::from_stream)?;
        Ok(content.map(in_hexadecimal))
    }

    /// Returns the same events, with the momenta of the pair's other meson.
    pub(crate) fn with_partner(&self, decay: &Decay) -> Result<Self> {
        self.reopened(Extras { partner: Some(decay.clone()), ..self.extras.clone() })
    }

    pub(crate) fn require_charge(&self) -> Result<()> {
        let has_charge = match &*self.events {
            SampleEvents::File(file) => file.has_charge(),
            SampleEvents::Generated(events) => matches!(events, Generation::Charges(_)),
        };
        has_charge.then_some(()).ok_or_else(|| self.error("`cp` parameters and `only_charge` need each event's charge, but this sample has no `charge`; \
                 add a column of 1 and -1, or name one with `--charge`"))
    }

    /// Returns its events of one charge.
    pub(crate) fn of_charge(&self, charge: Charge) -> Result<Self> {
        self.require_charge()?;
        match &*self.events {
            SampleEvents::Generated(events) => Ok(Self {
                events: Arc::new(SampleEvents::Generated(events.of_charge(charge))),
                ..self.clone()
            }),
            SampleEvents::File(_) => {
                self.reopened(Extras { only_charge: Some(charge.sign()), ..self.extras.clone() })
            }
        }
    }

    /// Finds one of the columns that [`Sample::with_extras`] asked for, in one of this sample's blocks.
    pub(crate) fn column<'a>(&self, events: &'a EventBlock, name: &str) -> &'a Column {
        &events.columns[self.extras.columns.iter().take_while(|other| *other != name).count()]
    }

    /// Says whether both give the same events.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.events, &other.events)
            || self.file().zip(other.file()).is_some_and(|(file, other)| file.is_same(other))
    }

    /// Says whether some of its events may be the other's too.
    pub(crate) fn shares_files_with(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.file().zip(other.file()) else { return self.is_same(other) };
        ours.files().any(|file| theirs.files().any(|other| output::is_same_file(file, other)))
            || ours.memory_tables().any(|table| theirs.memory_tables().any(|other| table == other))
    }

    /// Says whether it has as many rows as the other, and the same cuts and vetoes.
    pub(crate) fn is_selected_like(&self, other: &Self) -> bool {
        let selection = |sample: &Self| {
            sample.file().map(|file| (file.reading().cut.clone(), file.reading().veto.clone()))
        };
        self.events() == other.events() && selection(self) == selection(other)
    }

    /// Says whether its blocks come with their generated momenta.
    pub(crate) fn has_generated(&self) -> bool {
        self.file().is_some_and(SampleFile::has_generated)
    }

    /// Generates unweighted events that follow the model with any tag, in the parent's rest frame. With CP violation,
    /// the first half has charge +1 and the second −1.
    pub fn generate(model: &Model, events: u64, options: &Options) -> Result<Self> {
        Self::generated(model, EventDistribution::Model, events, options)
    }

    /// Generates unweighted events that are flat in the phase space of the model's decay. They share nothing with
    /// those that [`Sample::generate`] makes from the same seed.
    pub fn generate_flat(model: &Model, events: u64, options: &Options) -> Result<Self> {
        Self::generated(model, EventDistribution::PhaseSpace, events, options)
    }

    fn generated(
        model: &Model,
        distribution: EventDistribution,
        events: u64,
        options: &Options,
    ) -> Result<Self> {
        let generated = Generation::new(model, distribution, events, options)?;
        let kind = if distribution == EventDistribution::PhaseSpace { "flat phase space" } else { "events" };
        Ok(Self {
            events: Arc::new(SampleEvents::Generated(generated)),
            decay: model.source().decay().clone(),
            origin: format!("{kind} of {}, generated with seed {}", model.title(), options.seed),
            extras: Extras { partner: model.partner_decay().cloned(), ..Extras::default() },
            remarks: Vec::new(),
            shared_clauses: Vec::new(),
            opening_time: Duration::ZERO,
        })
    }

    /// Returns the number of events, with those that are cut or bad.
    pub fn events(&self) -> u64 {
        self.stream().rows()
    }

    /// Reads every event of a file, and so finds any that is bad.
    pub fn audit(&self, options: &Options) -> Result<Audit> {
        let file = self
            .file()
            .ok_or_else(|| self.error("only a file can be audited; write the sample and open it"))?;
        file.audit(&*options.progress).map_err(Error::from_stream)
    }

    /// Says how a file was read, unless it has the standard layout, and how many events were cut in the readings so
    /// far.
    pub fn notes(&self) -> Vec<String> {
        notes::merged(&[self])
    }

    /// Says what could not be applied to it, and how many bad events were left out in the readings so far.
    pub fn warnings(&self) -> Vec<String> {
        let dropped = self.file().and_then(SampleFile::dropped).map(|(count, first)| {
            format!(
                "dropped {count} bad event{} of {}, the first in row {first}",
                if count == 1 { "" } else { "s" },
                self.events()
            )
        });
        let remarks = self.remarks.iter().chain(&dropped).map(|warning| self.error(warning));
        remarks.chain(self.require_events().err()).map(|warning| warning.to_string()).collect()
    }

    /// Returns every file that it reads.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.file().into_iter().flat_map(SampleFile::files).map(Into::into).collect()
    }

    /// Lists the tables in memory that it reads.
    pub(crate) fn memory_tables(&self) -> impl Iterator<Item = &MemoryTable> {
        self.file().into_iter().flat_map(SampleFile::memory_tables)
    }

    pub(crate) fn file(&self) -> Option<&SampleFile> {
        if let SampleEvents::File(file) = &*self.events { Some(file) } else { None }
    }

    fn stream(&self) -> &dyn EventStream {
        match &*self.events {
            SampleEvents::File(file) => &**file,
            SampleEvents::Generated(generated) => generated,
        }
    }

    /// Energies were rebuilt from the masses of the model that the sample was opened with.
    pub(crate) fn require_decay_of(&self, model: &Model) -> Result<()> {
        self.file()
            .map_or(Ok(()), |file| file.require_directions(model.source().decay()))
            .map_err(Error::from_sample)?;
        if self.decay.reads_like(model.source().decay())
            && model.partner_decay().is_none_or(|partner| Some(partner) == self.extras.partner.as_ref())
        {
            return Ok(());
        }
        Err(self.error(format!("the sample was opened or generated for other labels or masses than those of {}; open it with that model", model.name())))
    }

    /// Counts the events that were neither cut nor dropped, once all have been read.
    pub(crate) fn kept(&self) -> u64 {
        let record = self.record("", "");
        record.events - record.cut - record.dropped
    }

    pub(crate) fn record(&self, role: &str, dataset: &str) -> SampleRecord {
        let file = self.file();
        let is_in_memory = self.memory_tables().next().is_some();
        let path = |file: &SampleFile| {
            if is_in_memory { self.origin.clone() } else { output::absolute(file.path()) }
        };
        SampleRecord {
            dataset: dataset.into(),
            role: role.into(),
            path: file.map(path),
            generated: file.is_none().then(|| self.origin.clone()),
            layout: file.map(SampleFile::layout),
            events: self.events(),
            cut: file.map_or(0, SampleFile::cut),
            dropped: file.and_then(SampleFile::dropped).map_or(0, |(count, _)| count),
            checksum: file.map(SampleFile::checksum),
            content: file.and_then(SampleFile::known_content).map(in_hexadecimal),
        }
    }

    /// Describes the sample as an analysis file would. A generated sample has no path.
    pub(crate) fn to_json(&self) -> Value {
        self.file().map_or_else(|| json!({"path": null}), SampleFile::to_json)
    }

    /// Returns its path, or how it was generated.
    pub(crate) fn name(&self) -> &str {
        &self.origin
    }

    pub(crate) fn error(&self, message: impl ToString) -> Error {
        Error::sample(&self.origin, message)
    }
}

/// Many readers of JSON would round a number of 64 bits.
fn in_hexadecimal(checksum: u64) -> String {
    format!("{checksum:016x}")
}
