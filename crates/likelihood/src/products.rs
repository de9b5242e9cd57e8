//! Sums over events of the products of several quantities with each other.

use std::ops::AddAssign;

use argand_core::{Column, PartialSum};
use ndarray::{Array1, Array2};
use num_complex::Complex64;

use crate::kernel::{ComplexLanes, panels};

/// This is the matrix Σ w s sᵀ of some quantities s, of which the upper triangle is kept.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Products(Array2<f64>);

/// Groups quantities two by two, as the kernel takes them.
pub(crate) fn paired(columns: &[Column]) -> Vec<ComplexLanes> {
    columns.chunks(2).map(|two| ComplexLanes::new([&two[0], &two[two.len() - 1]])).collect()
}

impl Products {
    pub(crate) fn zeros(size: usize) -> Self {
        Self(Array2::zeros([size.next_multiple_of(2); 2]))
    }

    pub(crate) fn add(&mut self, quantities: &[ComplexLanes], weight: &Column) {
        for panel in panels(quantities.len()) {
            for first in (0..panel.end).step_by(2) {
                let tile =
                    [first, (first + 1).min(quantities.len() - 1)].map(|n| quantities[n].scaled(weight));
                for (m, other) in quantities[..panel.end].iter().enumerate().skip(panel.start.max(first)) {
                    for (n, products) in (first..=m).zip(ComplexLanes::products_of(tile.each_ref(), other)) {
                        for (a, products) in products.iter().enumerate() {
                            self.0[[2 * n + a, 2 * m]] += products[0];
                            self.0[[2 * n + a, 2 * m + 1]] += products[1];
                        }
                    }
                }
            }
        }
    }

    /// Returns Σ w sₙ* sₘ for n ≤ m, where each pair is a complex number.
    pub(crate) fn hermitian(&self, n: usize, m: usize) -> Complex64 {
        let at = |a: usize, b: usize| self.0[[2 * n + a, 2 * m + b]];
        Complex64::new(at(0, 0) + at(1, 1), if n == m { 0.0 } else { at(0, 1) - at(1, 0) })
    }

    /// Returns the symmetric matrix of the first `size` quantities.
    pub(crate) fn matrix(&self, size: usize) -> Array2<f64> {
        Array2::from_shape_fn((size, size), |(a, b)| self.0[[a.min(b), a.max(b)]])
    }

    /// Returns the symmetric matrix among all `variables`, of which the quantities belong to the `moved` ones.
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

impl PartialSum for Products {
    fn absorb(&mut self, later: Self) {
        *self += &later;
    }
}

/// This is the matrix Σ w a bᵀ of two lists of quantities.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct CrossProducts(Array2<f64>);

impl CrossProducts {
    pub(crate) fn zeros(size: usize) -> Self {
        Self(Array2::zeros([size.next_multiple_of(2); 2]))
    }

    pub(crate) fn add(&mut self, left: &[Column], right: &[Column], weight: &Column) {
        let right = paired(right);
        for (n, weighted) in paired(left).iter().map(|pair| pair.scaled(weight)).enumerate() {
            for (m, other) in right.iter().enumerate() {
                for (place, product) in ndarray::arr2(&weighted.products(other)).indexed_iter() {
                    self.0[[2 * n + place.0, 2 * m + place.1]] += product;
                }
            }
        }
    }

    /// Returns the sum of the weights, if the quantity at position `size` of each list belongs to the weight.
    pub(crate) fn total(&self, size: usize) -> f64 {
        self.0[[size, size]]
    }

    /// Returns the weighted mean of the first `size` quantities a, and their covariance with as many b.
    pub(crate) fn mean_and_covariance(&self, size: usize) -> (Array1<f64>, Array2<f64>) {
        let means = &self.0 / self.total(size);
        let covariance = |(i, j)| means[[i, j]] - means[[i, size]] * means[[size, j]];
        (Array1::from_shape_fn(size, |i| means[[i, size]]), Array2::from_shape_fn((size, size), covariance))
    }
}

impl AddAssign<&CrossProducts> for CrossProducts {
    fn add_assign(&mut self, other: &Self) {
        self.0 += &other.0;
    }
}
