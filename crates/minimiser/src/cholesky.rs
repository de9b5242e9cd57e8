//! Cholesky's factorisation, which answers most questions about a Hessian some thirty times sooner than its eigenvectors.

use argand_core::simd::vectorised;
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;

/// The sums for this many entries of a row stay in registers.
const TILE: usize = 32;

/// The upper triangular U of a positive definite matrix UᵀU.
pub(crate) struct Cholesky {
    size: usize,
    /// The rows of U follow each other, each padded to whole tiles.
    tiles: Vec<[f64; TILE]>,
}

impl Cholesky {
    /// Factorises a symmetric `matrix` with `shift` added to its diagonal, if that is positive definite.
    pub(crate) fn new(matrix: &DMatrix<f64>, shift: f64) -> Option<Self> {
        let size = matrix.nrows();
        let across = size.div_ceil(TILE);
        let mut tiles = vec![[0.0; TILE]; size * across];
        let is_positive = vectorised(
            #[inline(always)]
            || {
                for k in 0..size {
                    let (above, rest) = tiles.split_at_mut(k * across);
                    let row = &mut rest[..across];
                    row.as_flattened_mut()[k..size].copy_from_slice(&matrix.as_slice()[k * size..][k..size]);
                    for (tile, entries) in row.iter_mut().enumerate().skip(k / TILE) {
                        let mut sums = *entries;
                        for earlier in above.chunks_exact(across) {
                            let factor = earlier[k / TILE][k % TILE];
                            for (sum, entry) in sums.iter_mut().zip(&earlier[tile]) {
                                *sum -= factor * entry;
                            }
                        }
                        *entries = sums;
                    }
                    let (left, right) = row.as_flattened_mut().split_at_mut(k);
                    left.fill(0.0);
                    right[0] += shift;
                    if !(right[0].is_normal() && right[0] > 0.0) {
                        return false;
                    }
                    let scale = right[0].sqrt().recip();
                    right.iter_mut().for_each(|entry| *entry *= scale);
                }
                true
            },
        );
        is_positive.then_some(Self { size, tiles })
    }

    /// Returns row `k` of U, from its diagonal on.
    fn row(&self, k: usize) -> &[f64] {
        &self.tiles[k * self.size.div_ceil(TILE)..].as_flattened()[k..self.size]
    }

    /// Returns U⁻ᵀb, whose squared length is bᵀ(UᵀU)⁻¹b.
    pub(crate) fn whitened(&self, b: &DVector<f64>) -> DVector<f64> {
        let mut y = b.clone();
        for k in 0..self.size {
            let row = self.row(k);
            let value = y[k] / row[0];
            y[k] = value;
            if value != 0.0 {
                y.as_mut_slice()[k + 1..]
                    .iter_mut()
                    .zip(&row[1..])
                    .for_each(|(y, entry)| *y -= value * entry);
            }
        }
        y
    }

    /// Returns (UᵀU)⁻¹b.
    pub(crate) fn solved(&self, b: &DVector<f64>) -> DVector<f64> {
        let mut x = self.whitened(b);
        for k in (0..self.size).rev() {
            let row = self.row(k);
            let known: f64 = x.as_slice()[k + 1..].iter().zip(&row[1..]).map(|(x, entry)| x * entry).sum();
            x[k] = (x[k] - known) / row[0];
        }
        x
    }

    /// Returns U⁻¹, whose product with its own transpose is the matrix's inverse.
    pub(crate) fn root_of_inverse(&self) -> Array2<f64> {
        let mut root = Array2::zeros([self.size; 2]);
        for (k, mut row) in root.rows_mut().into_iter().enumerate() {
            let solved = self.whitened(&DVector::from_fn(self.size, |i, _| f64::from(i == k)));
            row.iter_mut().zip(&solved).for_each(|(entry, value)| *entry = *value);
        }
        root
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_exists_just_above_the_lowest_eigenvalue_and_inverts_the_matrix(
            entries in (1..70usize).prop_flat_map(|size| prop::collection::vec(-1.0..1.0f64, size * size)),
        ) {
            let size = entries.len().isqrt();
            let half = DMatrix::from_vec(size, size, entries);
            let matrix = &half + half.transpose();
            let lowest = matrix.symmetric_eigenvalues().min();
            prop_assert!(Cholesky::new(&matrix, -lowest - 1e-6).is_none());
            prop_assert!(Cholesky::new(&matrix, -lowest + 1e-6).is_some());

            let factor = Cholesky::new(&matrix, 1.0 - lowest).unwrap();
            let inverse = (matrix + DMatrix::identity(size, size) * (1.0 - lowest)).try_inverse().unwrap();
            let b = half.column(0).into_owned();
            prop_assert!((factor.solved(&b) - &inverse * &b).norm() < 1e-10);
            let root = factor.root_of_inverse();
            prop_assert!(root.dot(&root.t()).indexed_iter().all(|(place, entry)| (entry - inverse[place]).abs() < 1e-10));
        }
    }
}
