//! Independent random streams, derived from a seed, a purpose and an index.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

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
