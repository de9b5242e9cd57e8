//! Copying some events out of their blocks into full new ones, as thinning and resampling do.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::column::{BLOCK, Column, Lanes};
use crate::events::{Batch, EventBlock, FourVector};
use crate::parallel::PartialSum;
use crate::random::uniform_of_rows;

/// Lists the lanes that are taken from a block, when each has its own `chance`. The outcome depends on an event's row
/// and on the `series` alone, and series are independent.
pub fn lanes_by_chance(chance: &Column, first_row: u64, series: u64) -> Vec<usize> {
    let mut taken = vec![0; BLOCK];
    let mut count = 0;
    let thresholds = uniform_of_rows(first_row, series);
    for (lane, (chance, threshold)) in chance.lanes().iter().zip(thresholds.iter()).enumerate() {
        taken[count] = lane;
        count += usize::from(threshold < chance);
    }
    taken.truncate(count);
    taken
}

/// The values that were taken from one block, one column after another.
#[derive(Serialize, Deserialize)]
struct Piece {
    rows: usize,
    values: Vec<f64>,
}

/// The values of some events in several columns.
#[derive(Default, Serialize, Deserialize)]
pub struct GatheredColumns(Vec<Piece>);

impl PartialSum for GatheredColumns {
    fn absorb(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

impl GatheredColumns {
    /// Adds some `lanes` of a block. Every call must give equally many columns.
    pub fn push<'a>(&mut self, columns: impl IntoIterator<Item = &'a Column>, lanes: &[usize]) {
        let columns = Vec::from_iter(columns);
        let mut values = Vec::with_capacity(columns.len() * lanes.len());
        for column in columns {
            let all: &[f64; BLOCK] = &column.lanes();
            values.extend(lanes.iter().map(|lane| all[lane % BLOCK]));
        }
        self.0.extend((!lanes.is_empty()).then_some(Piece { rows: lanes.len(), values }));
    }

    /// Hands each new block's columns and its number of rows to `build`. The last is padded with its first event.
    pub fn into_blocks<T: Send>(self, build: impl Fn(Vec<Column>, usize) -> T + Sync) -> Vec<T> {
        let mut ends = vec![0];
        self.0.iter().for_each(|piece| ends.push(ends[ends.len() - 1] + piece.rows));
        let total = ends[ends.len() - 1];
        let block = |index: usize| {
            let first = index * BLOCK;
            let rows = BLOCK.min(total - first);
            let first_piece = ends.partition_point(|end| *end <= first) - 1;
            let column = |column: usize| {
                let mut lanes = Lanes::scratch();
                let mut filled = 0;
                for (piece, start) in self.0.iter().zip(&ends).skip(first_piece) {
                    let values = &piece.values[column * piece.rows..][first + filled - start..piece.rows];
                    let count = values.len().min(rows - filled);
                    lanes[filled..][..count].copy_from_slice(&values[..count]);
                    filled += count;
                    if filled == rows {
                        break;
                    }
                }
                let padding = lanes[0];
                lanes[rows..].fill(padding);
                Column::Varying(lanes)
            };
            build((0..self.0[0].values.len() / self.0[0].rows).map(column).collect(), rows)
        };
        (0..total.div_ceil(BLOCK)).into_par_iter().map(block).collect()
    }
}

/// How many columns of each kind a sample's blocks have.
#[derive(Serialize, Deserialize)]
struct BlockShape {
    particles: usize,
    partners: usize,
    further_columns: usize,
    generated: Option<Box<BlockShape>>,
}

impl BlockShape {
    fn of(events: &EventBlock) -> Self {
        Self {
            particles: events.momenta.len(),
            partners: events.partner.len(),
            further_columns: events.columns.len(),
            generated: events.generated.as_deref().map(|generated| Box::new(Self::of(generated))),
        }
    }

    /// Makes a block of the `columns`, which come in the order of [`all_columns`].
    fn block(&self, columns: &mut impl Iterator<Item = Column>, rows: usize) -> EventBlock {
        let mut next = || columns.next().unwrap_or_default();
        let mut vectors =
            |count: usize| Vec::<FourVector>::from_iter((0..count).map(|_| std::array::from_fn(|_| next())));
        EventBlock {
            momenta: vectors(self.particles),
            partner: vectors(self.partners),
            weight: next().product(1.0, &EventBlock::unit_weight(rows)),
            copies: next(),
            charge: next(),
            columns: (0..self.further_columns).map(|_| next()).collect(),
            generated: self.generated.as_ref().map(|shape| Box::new(shape.block(columns, rows))),
            first_row: 0,
            rows,
        }
    }
}

fn all_columns(events: &EventBlock) -> Vec<&Column> {
    let momenta = events.momenta.iter().chain(&events.partner).flatten();
    let generated = events.generated.iter().flat_map(|generated| all_columns(generated));
    momenta
        .chain([&events.weight, &events.copies, &events.charge])
        .chain(&events.columns)
        .chain(generated)
        .collect()
}

/// Some events of one sample, with all that their blocks hold.
#[derive(Default, Serialize, Deserialize)]
pub struct GatheredEvents {
    shape: Option<BlockShape>,
    values: GatheredColumns,
}

impl PartialSum for GatheredEvents {
    fn absorb(&mut self, later: Self) {
        self.shape = self.shape.take().or(later.shape);
        self.values.absorb(later.values);
    }
}

impl GatheredEvents {
    /// Adds some `lanes` of a block as they are.
    pub fn push(&mut self, events: &EventBlock, lanes: &[usize]) {
        self.shape.get_or_insert_with(|| BlockShape::of(events));
        self.values.push(all_columns(events), lanes);
    }

    /// Adds each event of a block with its own `chance`, which is at most 1. Those that are taken stand for the others
    /// too, so any sum keeps its expectation. `series` is as for [`lanes_by_chance`].
    pub fn push_thinned(&mut self, events: &EventBlock, chance: &Column, series: u64) {
        let copies = Column::combine([&events.copies, chance], |[copies, chance]| copies / chance);
        self.push(&events.with_copies(&copies), &lanes_by_chance(chance, events.first_row, series));
    }

    /// Returns the events in the order in which they were added. Their rows are not numbered.
    pub fn into_blocks(self) -> Vec<EventBlock> {
        let Some(shape) = self.shape else { return Vec::new() };
        self.values.into_blocks(|columns, rows| shape.block(&mut columns.into_iter(), rows))
    }

    /// Returns the events as a sample of their own.
    pub fn into_batches(self) -> Vec<Batch> {
        Batch::all_of(self.into_blocks())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Makes a block in which every value is the event's row, or a fixed multiple of it.
    fn numbered(index: usize) -> EventBlock {
        let row = Column::Varying(Lanes::from_fn(|lane| (index * BLOCK + lane) as f64));
        let plain =
            EventBlock::new(vec![[1.0, 2.0, 3.0, 4.0].map(|times| row.map(|row| times * row))], 0, BLOCK);
        EventBlock {
            first_row: (index * BLOCK) as u64,
            columns: vec![row],
            generated: Some(Box::new(plain.clone())),
            ..plain
        }
    }

    #[test]
    fn a_thinned_sample_keeps_the_sums_of_the_whole_and_tells_their_variance() {
        let mut thinned = GatheredEvents::default();
        for events in (0..200).map(numbered) {
            thinned.push_thinned(&events, &events.columns[0].map(|row| 0.05 + 0.1 * (row % 7.0)), 3);
        }
        let blocks = thinned.into_blocks();
        let sum =
            |of: &dyn Fn(&EventBlock) -> Column| blocks.iter().map(|events| of(events).sum()).sum::<f64>();
        let rows = (200 * BLOCK) as f64;
        let spread = sum(&|events| events.weight.map(|weight| weight * (weight - 1.0))).sqrt();
        assert!((sum(&|events| events.weight.clone()) - rows).abs() < 4.0 * spread);
        assert!((blocks.len() as f64 / 200.0 - 0.35).abs() < 0.01);
        for events in &blocks {
            let generated = events.generated.as_deref().unwrap();
            for lane in 0..events.rows {
                assert_eq!(
                    [events.copies.get(lane), generated.weight.get(lane)],
                    [events.weight.get(lane); 2]
                );
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn gathered_events_keep_their_order_and_every_value(
            picks in prop::collection::vec(prop::collection::vec(0..BLOCK, 0..700), 0..6),
        ) {
            let mut gathered = GatheredEvents::default();
            let mut expected = Vec::new();
            for (index, lanes) in picks.iter().enumerate() {
                gathered.push(&numbered(index), lanes);
                expected.extend(lanes.iter().map(|lane| (index * BLOCK + lane) as f64));
            }
            let mut found = Vec::new();
            for events in gathered.into_blocks() {
                prop_assert_eq!(events.weight.sum(), events.rows as f64);
                for lane in 0..events.rows {
                    let row = events.columns[0].get(lane);
                    prop_assert_eq!(events.momenta[0][2].get(lane), 3.0 * row);
                    prop_assert_eq!(events.generated.as_ref().unwrap().momenta[0][3].get(lane), 4.0 * row);
                    found.push(row);
                }
            }
            prop_assert_eq!(found, expected);
        }
    }
}
