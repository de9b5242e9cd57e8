//! Finding the events of one file again in another file of the same sample.
//!
//! Each file is marked by some of its first events, and every event that is read is looked up among the marks.
//! A copy, a part of a merged file and the shorter of two jobs with one seed all have their marks in the other.

use argand_core::Column;

use crate::decode::DecodedBlock;
use crate::layout::ColumnLayout;
use crate::momentum::StoredKinematics;

/// Each file has at most this many marks.
pub(crate) const MARKS: usize = 32;
/// Invariants that were saved with few digits coincide by chance, so this many events in a row make a mark.
const RUN_OF_INVARIANTS: usize = 3;

fn mix(hash: u64, next: u64) -> u64 {
    (hash.rotate_left(29) ^ next).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Returns the lane and the mark of each event that is kept. Momenta count as float32, in which a copy may hold
/// them.
pub(crate) fn marks(
    DecodedBlock { events, kept }: &DecodedBlock,
    layout: &ColumnLayout,
) -> Vec<(usize, u64)> {
    let components = events.momenta.iter().chain(&events.partner).flat_map(|momentum| &momentum[1..]);
    let mut hashes = vec![0; events.rows];
    for values in components.chain([&events.charge]).map(Column::lanes) {
        for (hash, value) in hashes.iter_mut().zip(values.iter()) {
            *hash = mix(*hash, (*value as f32).to_bits().into());
        }
    }
    let single: Vec<(usize, u64)> =
        hashes.into_iter().enumerate().filter(|(lane, _)| kept.get(*lane) != 0.0).collect();
    if matches!(layout.kinematics, StoredKinematics::Momenta(_)) {
        return single;
    }
    let of_run = |run: &[(usize, u64)]| (run[0].0, run.iter().map(|(_, hash)| *hash).fold(0, mix));
    single.windows(RUN_OF_INVARIANTS).map(of_run).collect()
}

/// The marks of all the files of a sample.
#[derive(Debug)]
pub(crate) struct MarkIndex {
    /// Each mark with the first row of its file in the sample, in ascending order.
    marks: Vec<(u64, u64)>,
    /// Whether any mark starts with these bits, which spares most events the search.
    is_used: Vec<bool>,
}

impl MarkIndex {
    /// Takes each file's first row in the sample, and its marks.
    pub(crate) fn new<'a>(files: impl Iterator<Item = (u64, &'a [u64])>) -> Self {
        let mut marks: Vec<(u64, u64)> =
            files.flat_map(|(start, marks)| marks.iter().map(move |mark| (*mark, start))).collect();
        marks.sort_unstable();
        let mut register = Self { is_used: vec![false; 16 * marks.len() + 1], marks };
        for index in 0..register.marks.len() {
            let slot = register.slot(register.marks[index].0);
            register.is_used[slot] = true;
        }
        register
    }

    fn slot(&self, mark: u64) -> usize {
        ((u128::from(mark) * self.is_used.len() as u128) >> 64) as usize
    }

    /// Returns the first row of a file that has this mark, other than the file that starts at `start`.
    pub(crate) fn other_file(&self, mark: u64, start: u64) -> Option<u64> {
        if !self.is_used[self.slot(mark)] {
            return None;
        }
        let later = &self.marks[self.marks.partition_point(|(known, _)| *known < mark)..];
        later
            .iter()
            .take_while(|(known, _)| *known == mark)
            .map(|(_, file)| *file)
            .find(|file| *file != start)
    }
}
