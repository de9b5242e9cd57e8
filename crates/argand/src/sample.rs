//! Samples of events, from files or from the generator.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use argand_core::{Column, Decay, EventBlock, EventStream, Progress, Visitor, fold_batches};
use argand_fractions::{Density, Generated};
use argand_likelihood::Totals;
use argand_samples::{BadEvents, Extras, SampleFile, write_events};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result, require_within};
use crate::model::Model;
use crate::options::Options;
use crate::output::{self, Existing};
use crate::result::SampleRecord;

const MAX_GENERATED: u64 = 500_000_000;

#[derive(Debug)]
enum Events {
    File(Box<SampleFile>),
    Generated(Generated),
}

/// Events of one decay. They are not held in memory, but read or made again whenever they are needed, so
/// cloning a sample is cheap.
#[derive(Clone, Debug)]
pub struct Sample {
    events: Arc<Events>,
    decay: Decay,
    /// Its path, or how it was generated.
    origin: String,
    extras: Extras,
    pub(crate) opening_time: Duration,
}

/// What a full reading of a sample found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SampleAudit {
    /// Its path, or how it was generated.
    pub sample: String,
    /// The rows that it holds.
    pub events: u64,
    /// Those of them that were bad and left out.
    pub dropped: u64,
    /// The sum of the others' weights.
    pub sum_of_weights: f64,
    /// (Σw)²/Σw².
    pub effective_events: f64,
    /// The column of weights, if there is one.
    pub weight_column: Option<String>,
    /// The column that marks conjugate decays, if there is one.
    pub charge_column: Option<String>,
    /// For each particle and then the parent, over a file's first events.
    pub masses: Vec<MedianMass>,
}

/// A mass found in a sample beside the model's, in GeV.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MedianMass {
    /// The particle's label, or the parent's name.
    pub label: String,
    /// The median in the sample.
    pub found: f64,
    /// The model's.
    pub expected: f64,
}

impl Sample {
    /// Opens a Parquet file of the model's decay, and checks its columns and its particles' masses.
    pub fn open(path: impl AsRef<Path>, model: &Model, bad_events: BadEvents) -> Result<Self> {
        Self::read(path.as_ref(), model.source().decay(), bad_events, &Extras::default())
    }

    fn read(path: &Path, decay: &Decay, bad_events: BadEvents, extras: &Extras) -> Result<Self> {
        let start = Instant::now();
        let file = SampleFile::open(path, decay, bad_events, extras).map_err(Error::from_sample)?;
        Ok(Self {
            events: Arc::new(Events::File(Box::new(file))),
            decay: decay.clone(),
            origin: path.display().to_string(),
            extras: extras.clone(),
            opening_time: start.elapsed(),
        })
    }

    /// The same events, with more of their file's columns.
    pub(crate) fn with_extras(&self, extras: &Extras) -> Result<Self> {
        match self.file().filter(|_| *extras != self.extras) {
            Some(file) => Self::read(file.path(), &self.decay, file.bad_events(), extras),
            None => Ok(self.clone()),
        }
    }

    /// One of the columns that [`Sample::with_extras`] asked for, in one of this sample's blocks.
    pub(crate) fn column<'a>(&self, events: &'a EventBlock, name: &str) -> &'a Column {
        &events.columns[self.extras.columns.iter().take_while(|own| *own != name).count()]
    }

    /// Whether both give the same events.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let is_same_file = |(a, b): (&SampleFile, &SampleFile)| {
            output::is_same_file(a.path(), b.path()) && a.bad_events() == b.bad_events()
        };
        self.decay == other.decay
            && (Arc::ptr_eq(&self.events, &other.events)
                || self.file().zip(other.file()).is_some_and(is_same_file))
    }

    /// Whether its blocks come with their generated momenta.
    pub(crate) fn has_generated(&self) -> bool {
        self.file().is_some_and(SampleFile::has_generated)
    }

    /// Unweighted events that follow the model, in the parent's rest frame.
    pub fn generate(model: &Model, events: u64, options: &Options) -> Result<Self> {
        Self::generated(model, Density::Model(model.frozen_source(), &model.point()), events, options)
    }

    /// Unweighted events that are flat in the phase space of the model's decay. They share nothing with
    /// those that [`Sample::generate`] makes from the same seed.
    pub fn generate_flat(model: &Model, events: u64, options: &Options) -> Result<Self> {
        Self::generated(model, Density::Flat(model.source().decay()), events, options)
    }

    fn generated(model: &Model, density: Density<'_>, events: u64, options: &Options) -> Result<Self> {
        require_within("--events", events, [1, MAX_GENERATED])?;
        let generated = Generated::new(density, events, options.seed, &*options.progress)
            .map_err(|error| model.error(error))?;
        let kind = if matches!(density, Density::Flat(_)) { "flat phase space" } else { "events" };
        let origin = format!("{kind} of {}, generated with seed {}", model.title(), options.seed);
        Ok(Self {
            events: Arc::new(Events::Generated(generated)),
            decay: model.source().decay().clone(),
            origin,
            extras: Extras::default(),
            opening_time: Duration::ZERO,
        })
    }

    /// The number of events, bad ones included.
    pub fn events(&self) -> u64 {
        self.stream().rows()
    }

    /// Checks that [`Sample::write`] or [`evaluate`](crate::evaluate) may write to `path`, before work is spent on it.
    pub fn check_destination(path: impl AsRef<Path>, existing: Existing) -> Result<()> {
        output::admit_file(path.as_ref(), "parquet", existing)
    }

    /// Writes generated events as Parquet, in the standard layout.
    pub fn write(&self, path: impl AsRef<Path>, existing: Existing, options: &Options) -> Result<()> {
        let path = path.as_ref();
        if self.file().is_some() {
            return Err(Error::sample(
                &self.origin,
                "only generated samples are written; copy this file instead",
            ));
        }
        let events = self.watched("writing events", options);
        output::write_file(path, "parquet", existing, |file| {
            write_events(&events, &self.decay, file, &self.origin)
                .map_err(|error| Error::from_writer(path, error))
        })
    }

    /// Reads every event, and so finds any that is bad.
    pub fn audit(&self, options: &Options) -> Result<SampleAudit> {
        let weigh = |batch: argand_core::Batch| {
            Ok(batch.blocks.iter().map(|block| Totals::of(&block.weight)).collect::<Vec<_>>())
        };
        let totals =
            fold_batches(&self.watched("reading events", options), Totals::default(), weigh, |sum, parts| {
                parts.into_iter().for_each(|part| *sum += part);
                Ok(())
            });
        let (totals, audit) = (totals.map_err(Error::from_stream)?, self.file().map(SampleFile::audit));
        let masses = audit.iter().flat_map(|audit| &audit.masses);
        Ok(SampleAudit {
            sample: self.origin.clone(),
            events: self.events(),
            dropped: self.dropped(),
            sum_of_weights: totals.weight,
            effective_events: totals.effective_events(),
            weight_column: audit.and_then(|audit| audit.weight_column.clone()),
            charge_column: audit.and_then(|audit| audit.charge_column.clone()),
            masses: masses
                .map(|mass| MedianMass {
                    label: mass.label.clone(),
                    found: mass.found,
                    expected: mass.expected,
                })
                .collect(),
        })
    }

    /// Says how many bad events were left out in the readings so far, if any were.
    pub fn warning(&self) -> Option<String> {
        let (count, first) = self.file()?.dropped()?;
        Some(format!(
            "{}: dropped {count} bad event{} of {}, the first in row {first}",
            self.origin,
            if count == 1 { "" } else { "s" },
            self.events()
        ))
    }

    pub(crate) fn file(&self) -> Option<&SampleFile> {
        if let Events::File(file) = &*self.events { Some(file) } else { None }
    }

    fn stream(&self) -> &dyn EventStream {
        match &*self.events {
            Events::File(file) => &**file,
            Events::Generated(generated) => generated,
        }
    }

    /// The events, as a stream that reports each reading as a task.
    pub(crate) fn watched(&self, task: &'static str, options: &Options) -> Watched {
        Watched { sample: self.clone(), task, progress: options.progress.clone() }
    }

    /// Energies were rebuilt from the masses of the model that the sample was opened with.
    pub(crate) fn require_decay_of(&self, model: &Model) -> Result<()> {
        if self.decay == *model.source().decay() {
            return Ok(());
        }
        Err(self.error(format!("the sample was opened or generated for other labels or masses than those of {}; open it with that model", model.name())))
    }

    /// The bad events that were left out in the readings so far.
    pub(crate) fn dropped(&self) -> u64 {
        self.file().and_then(SampleFile::dropped).map_or(0, |(count, _)| count)
    }

    pub(crate) fn record(&self, role: &str, dataset: &str) -> SampleRecord {
        let path = self.file().map(|file| output::absolute(file.path()));
        SampleRecord {
            dataset: dataset.into(),
            role: role.into(),
            generated: path.is_none().then(|| self.origin.clone()),
            path,
            events: self.events(),
            dropped: self.dropped(),
            checksum: self.file().map(|file| file.audit().checksum),
        }
    }

    /// As an analysis file names it. A generated sample has no path.
    pub(crate) fn to_json(&self) -> Value {
        let mut keys = json!({"path": self.file().map(|file| output::absolute(file.path()))});
        if self.file().is_some_and(|file| file.bad_events() == BadEvents::Drop) {
            keys["bad_events"] = "drop".into();
        }
        keys
    }

    pub(crate) fn error(&self, message: impl ToString) -> Error {
        Error::sample(&self.origin, message)
    }
}

pub(crate) struct Watched {
    sample: Sample,
    task: &'static str,
    progress: Arc<dyn Progress>,
}

impl EventStream for Watched {
    fn rows(&self) -> u64 {
        self.sample.events()
    }

    fn visit(&self, visitor: &Visitor<'_>) {
        self.progress.begin(self.task, self.rows());
        self.sample.stream().visit(&|position, batch| {
            self.progress
                .advance(batch.iter().flat_map(|batch| &batch.blocks).map(|block| block.rows as u64).sum());
            visitor(position, batch)
        });
    }
}
