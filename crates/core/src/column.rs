//! One quantity over one block of events.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::ops::{Deref, DerefMut};

// It has no weak references, so writing to a column that is not shared takes no atomic operation.
use triomphe::Arc;

use crate::simd::vectorised;

/// A block holds this many events. Fewer make the bookkeeping of each operation show; more push a formula's
/// temporaries out of the first-level cache.
pub const BLOCK: usize = 512;

/// Each thread keeps this many spare buffers. Formulas make and drop columns far faster than an allocator likes.
const SPARE_BUFFERS: usize = 1024;

thread_local! {
    static SPARE: RefCell<Vec<Arc<Aligned>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone)]
#[repr(align(64))]
struct Aligned([f64; BLOCK]);

/// Lanes hold one value for each event of a block, and an event's position in its block is its lane. Clones share
/// their storage until one is written to.
#[derive(Clone)]
pub struct Lanes(Option<Arc<Aligned>>);

static ZEROS: Aligned = Aligned([0.0; BLOCK]);

impl Lanes {
    /// Returns storage that holds whatever its last user left, to be overwritten whole.
    #[inline]
    pub fn scratch() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        Self(spare.or_else(|| Some(Arc::new(ZEROS.clone()))))
    }

    /// Puts `value(lane)` in every lane, by a vectorised loop.
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> f64) -> Self {
        let mut lanes = Self::scratch();
        lanes.update(
            #[inline(always)]
            |lane, _| value(lane),
        );
        lanes
    }

    #[inline(always)]
    fn update(&mut self, value: impl Fn(usize, f64) -> f64) {
        let out: &mut [f64; BLOCK] = self;
        vectorised(
            #[inline(always)]
            move || {
                for (lane, slot) in out.iter_mut().enumerate() {
                    *slot = value(lane, *slot);
                }
            },
        );
    }
}

impl Deref for Lanes {
    type Target = [f64; BLOCK];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0.as_deref().unwrap_or(&ZEROS).0
    }
}

impl DerefMut for Lanes {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut Arc::make_mut(self.0.get_or_insert_with(|| Arc::new(ZEROS.clone()))).0
    }
}

impl Drop for Lanes {
    #[inline]
    fn drop(&mut self) {
        if let Some(buffer) = self.0.take().filter(Arc::is_unique) {
            // While a thread ends its list is already gone, and the buffer is simply freed.
            let _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < SPARE_BUFFERS {
                    spare.push(buffer);
                }
            });
        }
    }
}

impl fmt::Debug for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}, ...]", self[0], self[1])
    }
}

/// A real quantity over a block. Arithmetic on uniform columns costs one operation, and products
/// with a uniform zero cost nothing, so formulas need no special cases for either.
#[derive(Clone, Debug)]
pub enum Column {
    /// The value is the same for every event.
    Uniform(f64),
    /// The value differs from event to event.
    Varying(Lanes),
}

impl Default for Column {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Column {
    pub const ZERO: Self = Self::Uniform(0.0);
    pub const ONE: Self = Self::Uniform(1.0);

    /// Takes up to [`BLOCK`] values. A short slice is padded with its first value, which keeps formulas finite.
    pub fn from_slice(values: &[f64]) -> Self {
        let mut lanes = Lanes::scratch();
        let (used, padding) = lanes.split_at_mut(values.len().min(BLOCK));
        used.copy_from_slice(&values[..used.len()]);
        padding.fill(values.first().copied().unwrap_or(0.0));
        Self::Varying(lanes)
    }

    /// Returns the value for one event.
    #[inline]
    pub fn get(&self, lane: usize) -> f64 {
        match self {
            Self::Uniform(value) => *value,
            Self::Varying(lanes) => lanes[lane],
        }
    }

    /// Returns the values written out, one for each lane.
    #[inline]
    pub fn lanes(&self) -> Lanes {
        match self {
            Self::Uniform(value) => splat(*value),
            Self::Varying(lanes) => lanes.clone(),
        }
    }

    /// Returns the values as [`Self::lanes`] does, but without counting another owner, which takes as long as a loop.
    #[inline]
    fn borrowed_lanes(&self) -> Cow<'_, Lanes> {
        match self {
            Self::Uniform(value) => Cow::Owned(splat(*value)),
            Self::Varying(lanes) => Cow::Borrowed(lanes),
        }
    }

    /// Whether this is known to be zero without looking at any event.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Uniform(value) if *value == 0.0)
    }

    /// Applies `function` to each value.
    #[inline(always)]
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Uniform(value) => Self::Uniform(function(*value)),
            Self::Varying(lanes) => {
                let values: &[f64; BLOCK] = lanes;
                Self::Varying(Lanes::from_fn(
                    #[inline(always)]
                    move |lane| function(values[lane]),
                ))
            }
        }
    }

    /// Applies `function` to the values of several columns, in one loop.
    #[inline(always)]
    pub fn combine<const N: usize>(columns: [&Self; N], function: impl Fn([f64; N]) -> f64) -> Self {
        if columns.iter().all(|column| matches!(column, Self::Uniform(_))) {
            return Self::Uniform(function(columns.map(|column| column.get(0))));
        }
        let lanes = columns.map(Self::borrowed_lanes);
        let rows: [&[f64; BLOCK]; N] = lanes.each_ref().map(|lanes| &***lanes);
        Self::Varying(Lanes::from_fn(
            #[inline(always)]
            move |lane| {
                let mut arguments = [0.0; N];
                for (argument, row) in arguments.iter_mut().zip(rows) {
                    *argument = row[lane];
                }
                function(arguments)
            },
        ))
    }

    /// Adds `scale * a` to this column.
    pub fn add_scaled(&mut self, scale: f64, a: &Self) {
        if scale == 0.0 || a.is_zero() {
            return;
        }
        match (&mut *self, a) {
            (Self::Uniform(sum), Self::Uniform(a)) => *sum += scale * a,
            (Self::Uniform(sum), Self::Varying(_)) if *sum == 0.0 && scale == 1.0 => *self = a.clone(),
            (_, Self::Uniform(a)) => {
                let shift = scale * a;
                self.accumulate(move |_| shift);
            }
            (_, Self::Varying(a)) => {
                let a: &[f64; BLOCK] = a;
                self.accumulate(move |lane| scale * a[lane]);
            }
        }
    }

    /// Adds `scale * a * b` to this column.
    pub fn add_product(&mut self, scale: f64, a: &Self, b: &Self) {
        match (a, b) {
            (Self::Uniform(factor), other) | (other, Self::Uniform(factor)) => {
                self.add_scaled(scale * factor, other);
            }
            (Self::Varying(a), Self::Varying(b)) => {
                let a: &[f64; BLOCK] = a;
                let b: &[f64; BLOCK] = b;
                self.accumulate(move |lane| scale * a[lane] * b[lane]);
            }
        }
    }

    /// Returns `scale * self * other`.
    pub fn product(&self, scale: f64, other: &Self) -> Self {
        let mut product = Self::ZERO;
        product.add_product(scale, self, other);
        product
    }

    /// Returns the sum over all lanes, added in a fixed order.
    pub fn sum(&self) -> f64 {
        match self {
            Self::Uniform(value) => value * BLOCK as f64,
            Self::Varying(lanes) => {
                let partial = vectorised(
                    #[inline(always)]
                    || {
                        let mut partial = [0.0; 8];
                        for chunk in lanes.as_chunks::<8>().0 {
                            for (sum, value) in partial.iter_mut().zip(chunk) {
                                *sum += value;
                            }
                        }
                        partial
                    },
                );
                partial.iter().sum()
            }
        }
    }

    #[inline(always)]
    fn accumulate(&mut self, term: impl Fn(usize) -> f64) {
        match self {
            Self::Uniform(sum) => {
                let sum = *sum;
                *self = Self::Varying(Lanes::from_fn(move |lane| sum + term(lane)));
            }
            Self::Varying(sums) if sums.0.as_ref().is_some_and(Arc::is_unique) => {
                sums.update(move |lane, sum| sum + term(lane))
            }
            Self::Varying(shared) => {
                let sums: &[f64; BLOCK] = shared;
                *shared = Lanes::from_fn(move |lane| sums[lane] + term(lane));
            }
        }
    }
}

fn splat(value: f64) -> Lanes {
    if value.to_bits() == 0 { Lanes(None) } else { Lanes::from_fn(move |_| value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_to_a_clone_leaves_the_original_alone() {
        let original = Column::from_slice(&[1.0, 2.0]);
        let mut copy = original.clone();
        copy.add_product(2.0, &original, &original);
        assert_eq!([original.get(1), copy.get(1)], [2.0, 10.0]);
    }

    #[test]
    fn a_short_slice_is_padded_with_its_first_value() {
        let column = Column::from_slice(&[3.0, 5.0]);
        assert_eq!(column.sum(), 3.0 * (BLOCK - 1) as f64 + 5.0);
    }
}
