//! Independent random streams, derived from a seed, a purpose and an index.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::column::Lanes;

/// What a stream is for. One seed gives unrelated numbers for different purposes.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    ModelEvents = 1,
    FlatEvents = 2,
    Starts = 3,
    Draws = 4,
    Probes = 5,
    Toys = 6,
    ToyConstraints = 7,
    Neighbours = 8,
    Inputs = 9,
    Bootstrap = 10,
    ScoreField = 11,
}

/// Returns the random stream for one block, start or draw. ChaCha's output is fixed by its definition, so a seed
/// means the same on every machine.
pub fn stream(seed: u64, purpose: Purpose, index: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8] = purpose as u8;
    let mut generator = ChaCha8Rng::from_seed(key);
    generator.set_stream(index);
    generator
}

/// Applies the last step of SplitMix64, which spreads each bit over all. Stored checksums depend on it.
#[inline(always)]
pub fn scrambled(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// Returns a number from 0 to 1 for each event of a block, which depends on its row and on the `series` alone.
pub(crate) fn uniform_of_rows(first_row: u64, series: u64) -> Lanes {
    let first = scrambled(series).wrapping_add(first_row);
    Lanes::from_fn(move |lane| {
        let bits = scrambled(first.wrapping_add(lane as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0
    })
}
