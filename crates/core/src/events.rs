//! Blocks of events, and samples as streams of them.

use std::error::Error;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crate::column::{BLOCK, Column, Lanes};
use crate::communicator::Communicator;
use crate::decay::{Subset, Twins};
use crate::kinematics::dot;

/// A batch, the unit of work that one thread takes, holds this many events.
pub const BATCH: usize = 4096;

/// A four-vector is (E, px, py, pz) in GeV, for each event of a block.
pub type FourVector = [Column; 4];

/// A block holds up to [`BLOCK`] events, on their mass shells.
///
/// Every lane holds a valid event, so formulas need no masks. Lanes that pad a short block, or stand in
/// for a dropped event, have weight zero.
#[derive(Clone, Debug)]
pub struct EventBlock {
    /// The four-momentum of each final-state particle.
    pub momenta: Vec<FourVector>,
    /// The four-momenta of the other meson's final state, where an event holds both mesons of a pair.
    pub partner: Vec<FourVector>,
    /// Each event's weight.
    pub weight: Column,
    /// How many equal events each lane stands for, in a sample that was thinned or resampled. Its weight is the sum
    /// of theirs, so the variance of a sum over the sample has the squared weight divided by this.
    pub copies: Column,
    /// Each event's charge: −1 for a conjugate decay, whose three-momenta have been reversed, and otherwise 1.
    pub charge: Column,
    /// The first event's row in its sample.
    pub first_row: u64,
    /// The number of rows that the block covers.
    pub rows: usize,
    /// Further values of each event, whose meaning is up to whoever asked for them.
    pub columns: Vec<Column>,
    /// The same events before the detector, if the sample has them and they were asked for.
    pub generated: Option<Box<EventBlock>>,
}

impl EventBlock {
    /// Makes a block of events of weight 1. Each holds one (E, px, py, pz) for each of the `particles`.
    pub fn from_events<E: AsRef<[[f64; 4]]>>(events: &[E], particles: usize, first_row: u64) -> Self {
        let component = |particle: usize, axis: usize| {
            let values: Vec<f64> = events.iter().map(|event| event.as_ref()[particle][axis]).collect();
            Column::from_slice(&values)
        };
        let momenta =
            (0..particles).map(|particle| [0, 1, 2, 3].map(|axis| component(particle, axis))).collect();
        Self::new(momenta, first_row, events.len())
    }

    /// Takes the first `rows` lanes of the momenta as events of weight 1.
    pub fn new(momenta: Vec<FourVector>, first_row: u64, rows: usize) -> Self {
        Self {
            momenta,
            partner: Vec::new(),
            weight: Self::unit_weight(rows),
            copies: Column::ONE,
            charge: Column::ONE,
            first_row,
            rows,
            columns: Vec::new(),
            generated: None,
        }
    }

    /// Returns 1 in the first `rows` lanes, and 0 in the rest.
    pub fn unit_weight(rows: usize) -> Column {
        if rows >= BLOCK {
            Column::ONE
        } else {
            Column::Varying(Lanes::from_fn(|lane| f64::from(lane < rows)))
        }
    }

    /// Returns the block with other numbers of [`copies`](Self::copies), and weights to match. A lane that has none
    /// is left without weight.
    #[must_use]
    pub fn with_copies(&self, copies: &Column) -> Self {
        let weight =
            Column::combine([&self.weight, copies, &self.copies], |[weight, new, old]| weight / old * new);
        Self {
            weight,
            copies: copies.map(|copies| if copies == 0.0 { 1.0 } else { copies }),
            generated: self.generated.as_ref().map(|generated| Box::new(generated.with_copies(copies))),
            ..self.clone()
        }
    }

    /// Finds the row and the value of the first event that has weight, and whose value fails `is_valid`.
    pub fn first_invalid(&self, values: &Column, is_valid: impl Fn(f64) -> bool) -> Option<(u64, f64)> {
        let is_at_fault = |lane: &usize| !is_valid(values.get(*lane)) && self.weight.get(*lane) != 0.0;
        (0..self.rows).find(is_at_fault).map(|lane| (self.first_row + lane as u64, values.get(lane)))
    }

    /// Returns the momenta alone, with each of the pairs of `twins` in turn put in order of falling energy in the
    /// parent's frame.
    pub fn sorted(&self, twins: &[Twins]) -> Self {
        let mut sorted = Self::new(self.momenta.clone(), self.first_row, self.rows);
        for Twins { pair, exchanged } in twins {
            let parent = sorted.momentum(Subset::of(0..self.momenta.len()));
            let energies = pair.map(|twin| dot(&sorted.momentum(twin), &parent));
            let lead = Column::combine(energies.each_ref(), |[first, second]| first - second);
            let pick = |ahead: &Column, behind: &Column| {
                Column::combine(
                    [&lead, ahead, behind],
                    |[lead, ahead, behind]| if lead >= 0.0 { ahead } else { behind },
                )
            };
            let before = sorted.momenta.clone();
            for member in pair[0].union(pair[1]).members() {
                sorted.momenta[member] =
                    [0, 1, 2, 3].map(|axis| pick(&before[member][axis], &before[exchanged[member]][axis]));
            }
        }
        sorted
    }

    /// Returns the total four-momentum of `subset`.
    pub fn momentum(&self, subset: Subset) -> FourVector {
        [0, 1, 2, 3].map(|axis| {
            Column::sum_of_products(
                subset.members().map(|member| (1.0, &self.momenta[member][axis], &Column::ONE)),
            )
        })
    }
}

/// Consecutive blocks of a sample.
#[derive(Clone, Debug)]
pub struct Batch {
    pub blocks: Vec<EventBlock>,
}

impl Batch {
    /// Makes a sample of some blocks, whose rows are numbered afresh.
    pub fn all_of(mut blocks: Vec<EventBlock>) -> Vec<Self> {
        for (index, events) in blocks.iter_mut().enumerate() {
            events.first_row = (index * BLOCK) as u64;
        }
        blocks.chunks(BATCH / BLOCK).map(|blocks| Self { blocks: blocks.to_vec() }).collect()
    }
}

/// Why a sample could not be read. Whoever made the stream knows the type inside.
pub type StreamError = Box<dyn Error + Send + Sync>;

/// A visitor takes a batch and its position in the sample, and says whether to go on.
pub type Visitor<'a> = dyn Fn(usize, Result<Batch, StreamError>) -> ControlFlow<()> + Sync + 'a;

/// A sample that can be read any number of times, and need not fit in memory.
pub trait EventStream: Sync {
    /// Returns the number of rows.
    fn rows(&self) -> u64;

    /// Returns the number of batches, which does not depend on the number of threads.
    fn batches(&self) -> usize;

    /// Hands the batches at these positions to `visitor`, from several threads and roughly in order, until it asks
    /// to stop.
    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>);

    /// Returns the processes among which sums over the sample are divided, if there are several.
    fn team(&self) -> Option<Arc<dyn Communicator>> {
        None
    }
}

impl EventStream for Vec<Batch> {
    fn rows(&self) -> u64 {
        self.iter().flat_map(|batch| &batch.blocks).map(|block| block.rows as u64).sum()
    }

    fn batches(&self) -> usize {
        self.len()
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        use rayon::prelude::*;
        let _ = positions.par_bridge().try_for_each(|position| visitor(position, Ok(self[position].clone())));
    }
}

/// The first eight batches of a sample, which every process reads for itself.
pub struct FirstBatches<'a>(pub &'a dyn EventStream);

impl FirstBatches<'_> {
    pub const BATCHES: usize = 8;
}

impl EventStream for FirstBatches<'_> {
    fn rows(&self) -> u64 {
        self.0.rows().min((Self::BATCHES * BATCH) as u64)
    }

    fn batches(&self) -> usize {
        self.0.batches().min(Self::BATCHES)
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        self.0.visit(positions, visitor);
    }
}

/// A transform gives a block other weights and columns.
pub type BlockTransform<'a> = dyn Fn(&EventBlock) -> Result<EventBlock, StreamError> + Send + Sync + 'a;

/// A sample as one use of it sees it. Uses that share the plain sample can be read side by side.
#[derive(Clone)]
pub struct TransformedStream<'a> {
    pub plain: Arc<dyn EventStream + Send + 'a>,
    pub transform: Arc<BlockTransform<'a>>,
}

impl<'a> TransformedStream<'a> {
    /// Wraps a sample without changing its blocks.
    pub fn unchanged(plain: impl EventStream + Send + 'a) -> Self {
        Self { plain: Arc::new(plain), transform: Arc::new(|events| Ok(events.clone())) }
    }
}

impl EventStream for TransformedStream<'_> {
    fn rows(&self) -> u64 {
        self.plain.rows()
    }

    fn batches(&self) -> usize {
        self.plain.batches()
    }

    fn team(&self) -> Option<Arc<dyn Communicator>> {
        self.plain.team()
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        self.plain.visit(positions, &|position, batch| {
            let blocks = batch.and_then(|batch| batch.blocks.iter().map(&*self.transform).collect());
            visitor(position, blocks.map(|blocks| Batch { blocks }))
        });
    }
}
