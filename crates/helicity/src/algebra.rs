//! Complex numbers, 2×2 matrices and Wigner's D on a tape. What is real stays real, and costs a quarter.

use argand_chains::binomial;
use argand_core::tape::{Recorder, TapeValue};
use ndarray::{Array2, ArrayView2};
use num_complex::Complex64;

/// Something that cannot underflow when squared. It gives a vector of no length a direction.
const TINY: f64 = 1e-100;

/// A four-vector on the tape, as (E, px, py, pz).
pub(crate) type TapeMomentum = [TapeValue; 4];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TapeComplex {
    pub(crate) re: TapeValue,
    pub(crate) im: TapeValue,
}

/// A Lorentz transformation, as the matrix W of determinant 1 that takes X = E + p·σ to W X W†. Unlike angles it keeps
/// the sign that a turn by 2π gives a fermion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spinor(pub(crate) [[TapeComplex; 2]; 2]);

impl From<TapeValue> for TapeComplex {
    fn from(re: TapeValue) -> Self {
        Self { re, im: TapeValue::ZERO }
    }
}

impl From<Complex64> for TapeComplex {
    fn from(value: Complex64) -> Self {
        Self { re: TapeValue::constant(value.re), im: TapeValue::constant(value.im) }
    }
}

impl TapeComplex {
    pub(crate) const ZERO: Self = Self { re: TapeValue::ZERO, im: TapeValue::ZERO };
    pub(crate) const ONE: Self = Self { re: TapeValue::ONE, im: TapeValue::ZERO };

    pub(crate) fn conj(self) -> Self {
        Self { im: self.im.scaled(-1.0), ..self }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self { re: self.re.scaled(factor), im: self.im.scaled(factor) }
    }
}

impl Spinor {
    pub(crate) const IDENTITY: Self = Self::diagonal(TapeComplex::ONE, TapeComplex::ONE);

    pub(crate) const fn diagonal(first: TapeComplex, second: TapeComplex) -> Self {
        Self([[first, TapeComplex::ZERO], [TapeComplex::ZERO, second]])
    }

    pub(crate) fn inverse(self) -> Self {
        let [[a, b], [c, d]] = self.0;
        Self([[d, b.scaled(-1.0)], [c.scaled(-1.0), a]])
    }

    /// Returns this rotation after a half turn about y, so that it takes z to the opposite direction.
    pub(crate) fn reversed(self) -> Self {
        Self(self.0.map(|[first, second]| [second, first.scaled(-1.0)]))
    }
}

/// This records the arithmetic of amplitudes.
#[derive(Default)]
pub(crate) struct Algebra {
    pub(crate) recorder: Recorder,
}

impl Algebra {
    /// Records Σ a b.
    pub(crate) fn dot(&mut self, pairs: impl IntoIterator<Item = (TapeComplex, TapeComplex)>) -> TapeComplex {
        let pairs = Vec::from_iter(pairs);
        TapeComplex {
            re: self.recorder.sum(pairs.iter().flat_map(|(a, b)| [(1.0, a.re, b.re), (-1.0, a.im, b.im)])),
            im: self.recorder.sum(pairs.iter().flat_map(|(a, b)| [(1.0, a.re, b.im), (1.0, a.im, b.re)])),
        }
    }

    pub(crate) fn product(&mut self, a: TapeComplex, b: TapeComplex) -> TapeComplex {
        self.dot([(a, b)])
    }

    pub(crate) fn matrix_product(
        &mut self,
        left: ArrayView2<'_, TapeComplex>,
        right: ArrayView2<'_, TapeComplex>,
    ) -> Array2<TapeComplex> {
        Array2::from_shape_fn((left.nrows(), right.ncols()), |(row, column)| {
            self.dot(left.row(row).into_iter().copied().zip(right.column(column).into_iter().copied()))
        })
    }

    pub(crate) fn sum(&mut self, terms: impl IntoIterator<Item = TapeValue>) -> TapeValue {
        self.recorder.sum(terms.into_iter().map(|term| (1.0, term, TapeValue::ONE)))
    }

    pub(crate) fn ratio(&mut self, numerator: TapeValue, denominator: TapeValue) -> TapeValue {
        let inverse = self.recorder.inverse(denominator);
        self.recorder.product(numerator, inverse)
    }

    /// Records the root of the sum of some squares.
    pub(crate) fn length(&mut self, parts: &[TapeValue]) -> TapeValue {
        let square = self.recorder.sum(parts.iter().map(|part| (1.0, *part, *part)));
        self.recorder.root(square)
    }

    pub(crate) fn total(&mut self, momenta: &[TapeMomentum]) -> TapeMomentum {
        [0, 1, 2, 3].map(|axis| self.sum(momenta.iter().map(|momentum| momentum[axis])))
    }

    pub(crate) fn mass(&mut self, [energy, x, y, z]: TapeMomentum) -> TapeValue {
        let square = self.recorder.sum([(1.0, energy, energy), (-1.0, x, x), (-1.0, y, y), (-1.0, z, z)]);
        self.recorder.root(square)
    }

    /// Records the transformation that is `first` and then `second`.
    pub(crate) fn then(&mut self, first: Spinor, second: Spinor) -> Spinor {
        Spinor(second.0.map(|row| {
            [0, 1].map(|column| self.dot([0, 1].map(|inner| (row[inner], first.0[inner][column]))))
        }))
    }

    /// Records a momentum as it is in a frame.
    pub(crate) fn in_frame(&mut self, frame: Spinor, [energy, x, y, z]: TapeMomentum) -> TapeMomentum {
        let across = TapeComplex { re: x, im: y };
        let [forward, backward] = [1.0, -1.0].map(|sign| self.sum([energy, z.scaled(sign)]).into());
        let half = self.then(Spinor([[forward, across.conj()], [across, backward]]), frame).0;
        let mut entry = |row: usize, column: usize| {
            self.dot([0, 1].map(|inner| (half[row][inner], frame.0[column][inner].conj())))
        };
        let across = entry(1, 0);
        let [forward, backward] = [0, 1].map(|row| entry(row, row).re.scaled(0.5));
        [self.sum([forward, backward]), across.re, across.im, self.sum([forward, backward.scaled(-1.0)])]
    }

    /// Records a rotation that takes z to the direction of a vector. Any such rotation gives the same amplitude, as
    /// long as the daughters' frames share it, so each hemisphere takes the one that loses no digits there.
    pub(crate) fn pointing(&mut self, [x, y, z]: [TapeValue; 3]) -> Spinor {
        let north = self.recorder.step(z);
        let south = self.sum([TapeValue::ONE, north.scaled(-1.0)]);
        let length = self.length(&[x, y, z]);
        let one = TapeValue::ONE;
        let along =
            self.recorder.sum([(1.0, length, one), (2.0, north, z), (-1.0, z, one), (TINY, one, one)]);
        let norm = self.length(&[along, x, y]);
        let [along, x, y] = [along, x, y].map(|part| self.ratio(part, norm));
        let across = TapeComplex { re: x, im: y };
        let upper = self.dot([(north.into(), along.into()), (south.into(), across.conj())]);
        let lower = self.dot([(north.into(), across), (south.into(), along.into())]);
        Spinor([[upper, lower.conj().scaled(-1.0)], [lower, upper.conj()]])
    }

    /// Records the boost that stops a particle of this `momentum` along z.
    pub(crate) fn stopping(&mut self, momentum: TapeValue, mass: TapeValue) -> Spinor {
        let energy = self.length(&[mass, momentum]);
        let forward = self.sum([energy, momentum]);
        let square = self.ratio(forward, mass);
        let stretch = self.recorder.root(square);
        Spinor::diagonal(self.recorder.inverse(stretch).into(), stretch.into())
    }

    pub(crate) fn powers(&mut self, base: TapeComplex, highest: usize) -> Vec<TapeComplex> {
        let mut powers = vec![TapeComplex::ONE];
        (0..highest).for_each(|power| {
            let next = self.product(powers[power], base);
            powers.push(next);
        });
        powers
    }

    /// Records Wigner's matrix of a rotation, as a polynomial in that one's entries. Indices run from +j down to −j.
    pub(crate) fn wigner(&mut self, twice_spin: usize, rotation: Spinor) -> Vec<Vec<TapeComplex>> {
        let [[a, b], [c, d]] = rotation.0.map(|row| row.map(|entry| self.powers(entry, twice_spin)));
        let choose = |n: usize, k: usize| binomial(n as i32, k as i32);
        let mut entry = |row: usize, column: usize| {
            let rest = twice_spin - column;
            let norm = (choose(twice_spin, column) / choose(twice_spin, row)).sqrt();
            let terms = Vec::from_iter((row.saturating_sub(column)..=row.min(rest)).map(|step| {
                let left = self.product(a[rest - step], c[step]);
                let right = self.product(b[column + step - row], d[row - step]);
                (left.scaled(norm * choose(rest, step) * choose(column, row - step)), right)
            }));
            self.dot(terms)
        };
        (0..=twice_spin).map(|row| (0..=twice_spin).map(|column| entry(row, column)).collect()).collect()
    }
}
