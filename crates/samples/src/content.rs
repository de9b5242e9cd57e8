//! A checksum of every number that is read from a sample, by which it is recognised again.

use std::collections::BTreeMap;

use argand_core::random::scrambled;

use crate::layout::ElementValues;

/// The checksum of each batch that has been read, by its position. They add up to the sample's.
pub(crate) type Checksums = BTreeMap<usize, u64>;

/// Returns the sum of one number for each row, so that it does not depend on how a file divides its rows. Results
/// store it, so the formula must not change. `first_row` counts in the whole sample.
pub(crate) fn checksum(numbers: &ElementValues, first_row: u64, tree_weight: f64) -> u64 {
    let mut rows = vec![tree_weight.to_bits(); numbers.rows];
    for column in numbers.values.iter().chain(numbers.residues.values()) {
        for (row, value) in rows.iter_mut().zip(column.iter()) {
            *row = row.rotate_left(7).wrapping_add(value.to_bits());
        }
    }
    let of_row = |(row, bits): (u64, u64)| scrambled(bits ^ row.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    (first_row..).zip(rows).map(of_row).fold(0, u64::wrapping_add)
}
