//! The vectorised loops over one block. Sums run in eight lanes that are added in a fixed order.

use argand_core::simd::vectorised;
use argand_core::{BLOCK, Column, ComplexJet, Lanes};
use num_complex::Complex64;

pub(crate) const WIDTH: usize = 8;
/// Sums over rows are made for so many events at once, so that they do not wait for each other.
const RUN: usize = 4 * WIDTH;
type Chunk = [f64; WIDTH];

/// Divides some rows into panels, each of which stays in the second-level cache while all earlier rows pass by.
pub(crate) fn panels(rows: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    const ROWS: usize = 48;
    (0..rows).step_by(ROWS).map(move |first| first..rows.min(first + ROWS))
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

    /// Returns Σₙ cₙ rowₙ. The rows may come from memory, so each is read whole before the next.
    pub(crate) fn combination(couplings: &[Complex64], rows: &[ComplexLanes]) -> Self {
        let mut re = Lanes::scratch();
        let mut im = Lanes::scratch();
        let sum_re: &mut [f64; BLOCK] = &mut re;
        let sum_im: &mut [f64; BLOCK] = &mut im;
        vectorised(
            #[inline(always)]
            || {
                sum_re.fill(0.0);
                sum_im.fill(0.0);
                for (c, row) in couplings.iter().zip(rows) {
                    let [re, im] = row.arrays();
                    for lane in 0..BLOCK {
                        sum_re[lane] += c.re * re[lane] - c.im * im[lane];
                        sum_im[lane] += c.re * im[lane] + c.im * re[lane];
                    }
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
    pub(crate) fn conjugate_products<'a>(pairs: impl Iterator<Item = [&'a Self; 2]>) -> Self {
        let pairs = Vec::from_iter(pairs.map(|pair| pair.map(Self::arrays)));
        let mut re = Lanes::scratch();
        let mut im = Lanes::scratch();
        let out_re = re.as_chunks_mut::<RUN>().0;
        let out_im = im.as_chunks_mut::<RUN>().0;
        vectorised(
            #[inline(always)]
            || {
                for run in 0..BLOCK / RUN {
                    let [mut sum_re, mut sum_im] = [[0.0; RUN]; 2];
                    for [[a, b], [c, d]] in &pairs {
                        for lane in 0..RUN {
                            let event = run * RUN + lane;
                            sum_re[lane] += a[event] * c[event] + b[event] * d[event];
                            sum_im[lane] += a[event] * d[event] - b[event] * c[event];
                        }
                    }
                    out_re[run] = sum_re;
                    out_im[run] = sum_im;
                }
            },
        );
        Self([re, im])
    }

    /// Returns the four sums of products of one of these two rows with one of the other's.
    pub(crate) fn products(&self, other: &Self) -> [[f64; 2]; 2] {
        Self::products_of([self], other)[0]
    }

    /// Returns the [products](Self::products) of each of the `left` with `right`, which is then read only once.
    #[inline]
    #[expect(clippy::needless_range_loop, reason = "the lanes of several sums advance together")]
    pub(crate) fn products_of<const N: usize>(left: [&Self; N], right: &Self) -> [[[f64; 2]; 2]; N] {
        let left = left.map(Self::arrays);
        let [c, d] = right.arrays();
        let mut sums = [[[[0.0; WIDTH]; 2]; 2]; N];
        vectorised(
            #[inline(always)]
            || {
                let mut local = [[[[0.0; WIDTH]; 2]; 2]; N];
                for chunk in 0..BLOCK / WIDTH {
                    for row in 0..N {
                        let [a, b] = left[row];
                        for lane in 0..WIDTH {
                            let event = chunk * WIDTH + lane;
                            local[row][0][0][lane] += a[event] * c[event];
                            local[row][0][1][lane] += a[event] * d[event];
                            local[row][1][0][lane] += b[event] * c[event];
                            local[row][1][1][lane] += b[event] * d[event];
                        }
                    }
                }
                sums = local;
            },
        );
        sums.map(|sums| sums.map(|sums| sums.map(total)))
    }

    /// Returns Σ conj(left) · right for each of the `left`, and reads `right` only once.
    #[inline]
    #[expect(clippy::needless_range_loop, reason = "the lanes of several sums advance together")]
    pub(crate) fn dots_of<const N: usize>(left: [&Self; N], right: &Self) -> [Complex64; N] {
        let left = left.map(Self::arrays);
        let [c, d] = right.arrays();
        let mut sums = [[[0.0; WIDTH]; 2]; N];
        vectorised(
            #[inline(always)]
            || {
                let mut local = [[[0.0; WIDTH]; 2]; N];
                for chunk in 0..BLOCK / WIDTH {
                    for row in 0..N {
                        let [a, b] = left[row];
                        for lane in 0..WIDTH {
                            let event = chunk * WIDTH + lane;
                            local[row][0][lane] += a[event] * c[event] + b[event] * d[event];
                            local[row][1][lane] += a[event] * d[event] - b[event] * c[event];
                        }
                    }
                }
                sums = local;
            },
        );
        sums.map(|[re, im]| Complex64::new(total(re), total(im)))
    }

    /// Returns Σ conj(self) · other.
    pub(crate) fn dot(&self, other: &Self) -> Complex64 {
        Self::dots_of([self], other)[0]
    }
}
