//! Sums over events of the products of several quantities with each other.

use std::ops::AddAssign;

use argand_core::Column;
use ndarray::Array2;
use num_complex::Complex64;

use crate::kernel::Pair;

/// Σ w s sᵀ, of which the upper triangle is kept.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Products(Array2<f64>);

/// Quantities two by two, as the kernel takes them.
pub(crate) fn paired(columns: &[Column]) -> Vec<Pair> {
    columns.chunks(2).map(|two| Pair::new([&two[0], &two[two.len() - 1]])).collect()
}

impl Products {
    pub(crate) fn zeros(size: usize) -> Self {
        Self(Array2::zeros([size.next_multiple_of(2); 2]))
    }

    pub(crate) fn add(&mut self, quantities: &[Pair], weight: &Column) {
        for (n, row) in quantities.iter().enumerate() {
            let weighted = row.scaled(weight);
            for (m, other) in quantities.iter().enumerate().skip(n) {
                for (a, products) in weighted.products(other).iter().enumerate() {
                    self.0[[2 * n + a, 2 * m]] += products[0];
                    self.0[[2 * n + a, 2 * m + 1]] += products[1];
                }
            }
        }
    }

    /// Σ w sₙ* sₘ for n ≤ m, where each pair is a complex number.
    pub(crate) fn hermitian(&self, n: usize, m: usize) -> Complex64 {
        let at = |a: usize, b: usize| self.0[[2 * n + a, 2 * m + b]];
        Complex64::new(at(0, 0) + at(1, 1), if n == m { 0.0 } else { at(0, 1) - at(1, 0) })
    }

    /// The symmetric matrix of the first `size` quantities.
    pub(crate) fn matrix(&self, size: usize) -> Array2<f64> {
        Array2::from_shape_fn((size, size), |(a, b)| self.0[[a.min(b), a.max(b)]])
    }

    /// The same, where the quantities belong to the `moved` ones among so many variables.
    pub(crate) fn scattered(&self, moved: &[usize], variables: usize) -> Array2<f64> {
        let mut whole = Array2::zeros((variables, variables));
        self.matrix(moved.len())
            .indexed_iter()
            .for_each(|((a, b), entry)| whole[[moved[a], moved[b]]] = *entry);
        whole
    }
}

impl AddAssign<&Products> for Products {
    fn add_assign(&mut self, other: &Self) {
        self.0 += &other.0;
    }
}
