//! Batches that are read again and again, held in memory.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use argand_core::{Batch, FirstBatches, Visitor};
use rayon::prelude::*;

/// Of a sample that would take more bytes than this, only the first batches are held.
const MOST_BYTES: u64 = 80 << 20;
/// A plain fit and its report read a sample no more often than this. A study reads it for every variation, and would
/// spend most of its time unpacking the files.
const READINGS_BEFORE_HOLDING: usize = 2;

/// The size of a file and the time of its last change.
type FileState = Option<(u64, SystemTime)>;

#[derive(Debug, Default)]
struct Held {
    files: Vec<FileState>,
    batches: Vec<Option<Batch>>,
}

/// Holds a sample's first batches, which several checks look at, and all of a small sample that is read often. They are
/// given up if a file changes, so that the next reading finds that out.
#[derive(Debug, Default)]
pub(crate) struct HeldBatches {
    whole_readings: AtomicUsize,
    held: Mutex<Held>,
}

/// The sample whose batches are held.
pub(crate) struct HeldSample<'a> {
    pub(crate) files: Vec<&'a Path>,
    pub(crate) batches: usize,
    /// Its events would take about so much memory.
    pub(crate) bytes: u64,
}

impl HeldBatches {
    /// Visits some `positions` of the `sample`. Unless they are all held, `read` fetches them.
    pub(crate) fn visit(
        &self,
        sample: &HeldSample<'_>,
        positions: Range<usize>,
        visitor: &Visitor<'_>,
        read: impl FnOnce(Range<usize>, &Visitor<'_>),
    ) {
        let state = |file: &&Path| file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
        let files = Vec::from_iter(sample.files.iter().map(state));
        let lock = || self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let is_held = {
            let mut held = lock();
            if held.files != files {
                *held = Held { files, batches: vec![None; sample.batches] };
            }
            held.batches.get(positions.clone()).is_some_and(|batches| batches.iter().all(Option::is_some))
        };
        if is_held {
            let _ = positions.par_bridge().try_for_each(|position| {
                let batch = lock().batches[position].clone();
                visitor(
                    position,
                    batch.ok_or_else(|| "a file of the sample changed while it was read".into()),
                )
            });
            return;
        }
        let is_whole = positions.len() == sample.batches;
        let readings = self.whole_readings.fetch_add(usize::from(is_whole), Ordering::Relaxed);
        let holds_all = readings >= READINGS_BEFORE_HOLDING && sample.bytes <= MOST_BYTES;
        read(positions, &|position, batch| {
            if holds_all || position < FirstBatches::BATCHES {
                let copy = batch.as_ref().ok().cloned();
                lock().batches[position] = copy;
            }
            visitor(position, batch)
        });
    }
}
