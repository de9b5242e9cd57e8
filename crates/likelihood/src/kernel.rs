//! The vectorised loops over one block. Sums run in eight lanes that are added in a fixed order.

use argand_core::simd::vectorised;
use argand_core::{BLOCK, Column, ComplexJet, Lanes};
use num_complex::Complex64;

pub(crate) const WIDTH: usize = 8;
type Chunk = [f64; WIDTH];

#[inline(always)]
fn chunks(lanes: &Lanes) -> &[Chunk] {
    lanes.as_chunks().0
}

/// Adds the eight lanes of a sum in a fixed order.
#[inline(always)]
pub(crate) fn total(sums: Chunk) -> f64 {
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// These are two real numbers for each event of a block, most often a real and an imaginary part.
#[derive(Clone)]
pub(crate) struct ComplexLanes(pub(crate) [Lanes; 2]);

impl ComplexLanes {
    pub(crate) fn new(columns: [&Column; 2]) -> Self {
        Self(columns.map(Column::lanes))
    }

    pub(crate) fn values(amplitude: &ComplexJet) -> Self {
        Self::new([amplitude.re.value(), amplitude.im.value()])
    }

    #[inline(always)]
    pub(crate) fn arrays(&self) -> [&[f64; BLOCK]; 2] {
        [&self.0[0], &self.0[1]]
    }

    /// Fills both rows in one loop.
    #[inline(always)]
    fn from_fn(value: impl Fn(usize) -> [f64; 2]) -> Self {
        let mut re = Lanes::scratch();
        let mut im = Lanes::scratch();
        let out_re = re.as_chunks_mut::<WIDTH>().0;
        let out_im = im.as_chunks_mut::<WIDTH>().0;
        vectorised(
            #[inline(always)]
            || {
                for chunk in 0..BLOCK / WIDTH {
                    let [mut re, mut im] = [[0.0; WIDTH]; 2];
                    for lane in 0..WIDTH {
                        [re[lane], im[lane]] = value(chunk * WIDTH + lane);
                    }
                    out_re[chunk] = re;
                    out_im[chunk] = im;
                }
            },
        );
        Self([re, im])
    }

    /// Returns Σₙ cₙ rowₙ.
    pub(crate) fn combination(couplings: &[Complex64], rows: &[ComplexLanes]) -> Self {
        let rows: Vec<[&[f64; BLOCK]; 2]> = rows.iter().map(Self::arrays).collect();
        let mut re = Lanes::scratch();
        let mut im = Lanes::scratch();
        let out_re: &mut [f64; BLOCK] = &mut re;
        let out_im: &mut [f64; BLOCK] = &mut im;
        vectorised(
            #[inline(always)]
            || {
                for first in (0..BLOCK).step_by(2 * WIDTH) {
                    let mut sum_re = [0.0; 2 * WIDTH];
                    let mut sum_im = [0.0; 2 * WIDTH];
                    for (c, [re, im]) in couplings.iter().zip(&rows) {
                        for lane in 0..2 * WIDTH {
                            sum_re[lane] += c.re * re[first + lane] - c.im * im[first + lane];
                            sum_im[lane] += c.re * im[first + lane] + c.im * re[first + lane];
                        }
                    }
                    out_re[first..first + 2 * WIDTH].copy_from_slice(&sum_re);
                    out_im[first..first + 2 * WIDTH].copy_from_slice(&sum_im);
                }
            },
        );
        Self([re, im])
    }

    pub(crate) fn norm_sqr(&self) -> Column {
        let re: &[f64; BLOCK] = &self.0[0];
        let im: &[f64; BLOCK] = &self.0[1];
        Column::Varying(Lanes::from_fn(|lane| re[lane] * re[lane] + im[lane] * im[lane]))
    }

    pub(crate) fn scaled(&self, factor: &Column) -> Self {
        if matches!(factor, Column::Uniform(1.0)) {
            return self.clone();
        }
        let factor = factor.lanes();
        let [re, im] = self.arrays();
        let factor: &[f64; BLOCK] = &factor;
        Self::from_fn(|lane| [re[lane] * factor[lane], im[lane] * factor[lane]])
    }

    /// Returns Σ conj(left) · right over some pairs, event by event.
    pub(crate) fn conjugate_products<'a>(mut pairs: impl Iterator<Item = [&'a Self; 2]>) -> Self {
        let Some([left, right]) = pairs.next() else { return Self::new([&Column::ZERO; 2]) };
        let mut sum = left.conjugate_times(right);
        for [left, right] in pairs {
            let [a, b] = left.arrays();
            let [c, d] = right.arrays();
            let [re, im] = sum.arrays();
            sum = Self::from_fn(|lane| {
                [
                    re[lane] + a[lane] * c[lane] + b[lane] * d[lane],
                    im[lane] + a[lane] * d[lane] - b[lane] * c[lane],
                ]
            });
        }
        sum
    }

    fn conjugate_times(&self, other: &Self) -> Self {
        let [a, b, c, d]: [&[f64; BLOCK]; 4] = [&self.0[0], &self.0[1], &other.0[0], &other.0[1]];
        Self::from_fn(|lane| [a[lane] * c[lane] + b[lane] * d[lane], a[lane] * d[lane] - b[lane] * c[lane]])
    }

    /// Returns the four sums of products of one of these two rows with one of the other's.
    #[inline]
    pub(crate) fn products(&self, other: &Self) -> [[f64; 2]; 2] {
        let left = [chunks(&self.0[0]), chunks(&self.0[1])];
        let right = [chunks(&other.0[0]), chunks(&other.0[1])];
        let mut sums = [[[0.0; WIDTH]; 2]; 2];
        vectorised(
            #[inline(always)]
            || {
                let mut local = [[[0.0; WIDTH]; 2]; 2];
                for ((a, b), (c, d)) in left[0].iter().zip(left[1]).zip(right[0].iter().zip(right[1])) {
                    for lane in 0..WIDTH {
                        local[0][0][lane] += a[lane] * c[lane];
                        local[0][1][lane] += a[lane] * d[lane];
                        local[1][0][lane] += b[lane] * c[lane];
                        local[1][1][lane] += b[lane] * d[lane];
                    }
                }
                sums = local;
            },
        );
        [[total(sums[0][0]), total(sums[0][1])], [total(sums[1][0]), total(sums[1][1])]]
    }

    /// Returns Σ conj(self) · other.
    pub(crate) fn dot(&self, other: &Self) -> Complex64 {
        let [[rr, ri], [ir, ii]] = self.products(other);
        Complex64::new(rr + ii, ri - ir)
    }
}
