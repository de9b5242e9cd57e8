//! The matrix of overlaps between amplitudes.

use std::ops::AddAssign;

use argand_core::{Basis, Column, ComplexJet};
use ndarray::Array2;
use num_complex::Complex64;

use crate::kernel::{ComplexLanes, panels};

/// So many rows stay in the fastest cache while the others pass by.
const TILE: usize = 3;

/// Which overlaps are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GramEntries {
    /// Every overlap is summed.
    All,
    /// Only the overlaps of two amplitudes that do not float are summed.
    Fixed,
    /// Only the overlaps with a floating amplitude are summed.
    Floating,
}

/// The overlaps of the amplitudes, Gₙₘ = Σⱼ vⱼ Aₙ*(pⱼ) Aₘ(pⱼ), summed over the states. They are zero between
/// different incoherent terms. The summed intensity Σ v I is then c†Gc.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Gram {
    /// Only the entries with n ≤ m are used.
    upper: Array2<Complex64>,
    /// The sum of the events' weights, Σ v.
    pub weight: f64,
}

impl Gram {
    pub fn zeros(size: usize) -> Self {
        Self { upper: Array2::zeros((size, size)), weight: 0.0 }
    }

    /// Returns the overlaps among some of the amplitudes, which are given in rising order.
    pub(crate) fn picked(&self, amplitudes: &[usize]) -> Self {
        Self {
            upper: Array2::from_shape_fn([amplitudes.len(); 2], |(n, m)| {
                self.upper[[amplitudes[n], amplitudes[m]]]
            }),
            weight: self.weight,
        }
    }

    /// Returns the number of amplitudes.
    pub fn size(&self) -> usize {
        self.upper.nrows()
    }

    /// Returns Gₙₘ.
    pub fn get(&self, n: usize, m: usize) -> Complex64 {
        if n <= m { self.upper[[n, m]] } else { self.upper[[m, n]].conj() }
    }

    pub(crate) fn set(&mut self, n: usize, m: usize, value: Complex64) {
        self.upper[[n, m]] = value;
    }

    pub fn is_finite(&self) -> bool {
        self.upper.diag().iter().all(|entry| entry.is_finite())
    }

    /// Adds the overlaps of a block of events with these weights.
    pub fn add_block(
        &mut self,
        basis: &Basis,
        amplitudes: &[ComplexJet],
        weight: &Column,
        entries: GramEntries,
    ) {
        let terms: Vec<usize> = (0..basis.size()).map(|n| basis.term_of(n)).collect();
        let is_wanted =
            |floats: bool| entries == GramEntries::All || floats == (entries == GramEntries::Floating);
        for state in basis.by_state(amplitudes) {
            let rows: Vec<ComplexLanes> = state.iter().map(ComplexLanes::values).collect();
            self.add_rows(&rows, weight, |n, m| {
                is_wanted(basis.floats[n] || basis.floats[m]) && terms[n] == terms[m]
            });
        }
        self.weight += weight.sum();
    }

    /// Adds the overlaps of one state's rows, and leaves the weight as it is.
    pub(crate) fn add_rows(
        &mut self,
        rows: &[ComplexLanes],
        weight: &Column,
        wanted: impl Fn(usize, usize) -> bool,
    ) {
        let tiles = panels(rows.len())
            .flat_map(|panel| (0..panel.end).step_by(TILE).map(move |first| (first, panel.clone())));
        for (first, panel) in tiles {
            let mut weighted = Vec::new();
            for (m, right) in rows[..panel.end].iter().enumerate().skip(first.max(panel.start)) {
                let tile = first..(first + TILE).min(m + 1);
                if !tile.clone().any(|n| wanted(n, m)) {
                    continue;
                }
                weighted.extend(tile.clone().skip(weighted.len()).map(|n| rows[n].scaled(weight)));
                let overlaps = match &weighted[..] {
                    [a, b, c] => &ComplexLanes::dots_of([a, b, c], right)[..],
                    [a, b] => &ComplexLanes::dots_of([a, b], right),
                    one => &[one[0].dot(right)],
                };
                for (n, overlap) in tile.zip(overlaps).filter(|(n, _)| wanted(*n, m)) {
                    self.upper[[n, m]] += overlap;
                }
            }
        }
    }

    /// Adds `scale` times the overlaps of `other`, and leaves the weight as it is.
    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        self.upper.zip_mut_with(&other.upper, |sum, entry| *sum += scale * entry);
    }

    /// Returns Re Σ cₙ* Gₙₘ cₘ over n in `left` and m in `right`.
    pub fn overlap(&self, couplings: &[Complex64], left: &[usize], right: &[usize]) -> f64 {
        let row = |n: &usize| {
            couplings[*n].conj() * right.iter().map(|m| self.get(*n, *m) * couplings[*m]).sum::<Complex64>()
        };
        left.iter().map(|n| row(n).re).sum()
    }

    /// Returns the summed intensity c†Gc.
    pub fn total(&self, couplings: &[Complex64]) -> f64 {
        let present = Vec::from_iter((0..self.size()).filter(|n| couplings[*n] != Complex64::ZERO));
        self.overlap(couplings, &present, &present)
    }
}

impl AddAssign<&Gram> for Gram {
    fn add_assign(&mut self, other: &Self) {
        self.upper += &other.upper;
        self.weight += other.weight;
    }
}
