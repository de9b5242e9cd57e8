//! A block's fixed amplitudes in the order that a pass reads them, and the pass for a gradient.

use argand_core::simd::vectorised;
use argand_core::{BLOCK, Column, Lanes};
use num_complex::Complex64;

use crate::kernel::{Pair, WIDTH, total};

/// The real and the imaginary part of one amplitude in a few events.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Cell([[f64; WIDTH]; 2]);

/// Every amplitude of the first few events, then of the next few, and so on. A pass then reads one stream
/// of memory, which the processor fetches ahead.
#[derive(Clone, Debug)]
pub(crate) struct Packed(Vec<Cell>);

impl Packed {
    pub(crate) fn new(rows: &[Pair]) -> Self {
        let rows: Vec<_> = rows.iter().map(|row| row.arrays().map(|part| part.as_chunks::<WIDTH>().0)).collect();
        let mut cells = Vec::with_capacity(rows.len() * BLOCK / WIDTH);
        vectorised(#[inline(always)] || {
            for chunk in 0..BLOCK / WIDTH {
                for [re, im] in &rows {
                    cells.push(Cell([re[chunk], im[chunk]]));
                }
            }
        });
        Self(cells)
    }

    pub(crate) fn amplitudes(&self) -> usize {
        self.0.len() * WIDTH / BLOCK
    }

    /// The `wanted` amplitudes as rows.
    pub(crate) fn rows(&self, wanted: &[usize]) -> Vec<Pair> {
        let mut rows: Vec<Pair> = wanted.iter().map(|_| Pair([Lanes::scratch(), Lanes::scratch()])).collect();
        let mut parts: Vec<_> = rows.iter_mut().map(|row| row.0.each_mut().map(|part| part.as_chunks_mut::<WIDTH>().0)).collect();
        vectorised(#[inline(always)] || {
            for (chunk, cells) in self.0.chunks_exact(self.amplitudes()).enumerate() {
                for ([re, im], amplitude) in parts.iter_mut().zip(wanted) {
                    [re[chunk], im[chunk]] = cells[*amplitude].0;
                }
            }
        });
        rows
    }

    /// Gives T = |M|² + `rest` with M = Σ c A, and adds Σ w M* Aₙ/T to the `overlaps`. T is 1 where there is no weight.
    pub(crate) fn add_slopes(&self, couplings: &[Complex64], rest: &Column, weight: &Column, overlaps: &mut [Complex64]) -> Column {
        /// Cells of each amplitude that are taken together, so that fewer sums are stored.
        const DEPTH: usize = 4;
        let (size, mut sums, mut totals) = (couplings.len(), vec![Cell::default(); couplings.len()], Lanes::scratch());
        let (rest, weight) = (rest.lanes(), weight.lanes());
        let (rest, weight, out): (&[f64; BLOCK], &[f64; BLOCK], &mut [f64; BLOCK]) = (&rest, &weight, &mut totals);
        vectorised(#[inline(always)] || {
            for (cells, first) in self.0.chunks_exact(DEPTH * size).zip((0..BLOCK).step_by(DEPTH * WIDTH)) {
                let cells = [&cells[..size], &cells[size..][..size], &cells[2 * size..][..size], &cells[3 * size..][..size]];
                let mut probes = [[[0.0; WIDTH]; 2]; DEPTH];
                for (depth, probe) in probes.iter_mut().enumerate() {
                    let ([mut re, mut im], first) = ([[0.0; WIDTH]; 2], first + depth * WIDTH);
                    for (c, Cell([a, b])) in couplings.iter().zip(cells[depth]) {
                        for lane in 0..WIDTH {
                            re[lane] += c.re * a[lane] - c.im * b[lane];
                            im[lane] += c.re * b[lane] + c.im * a[lane];
                        }
                    }
                    let (rest, weight, mut own) = (&rest[first..][..WIDTH], &weight[first..][..WIDTH], [0.0; WIDTH]);
                    for lane in 0..WIDTH {
                        let sum = re[lane] * re[lane] + im[lane] * im[lane] + rest[lane];
                        own[lane] = if weight[lane] == 0.0 { 1.0 } else { sum };
                        let slope = weight[lane] / own[lane];
                        (re[lane], im[lane]) = (re[lane] * slope, im[lane] * slope);
                    }
                    out[first..][..WIDTH].copy_from_slice(&own);
                    *probe = [re, im];
                }
                for (n, sum) in sums[..size].iter_mut().enumerate() {
                    let [mut sum_re, mut sum_im] = sum.0;
                    for depth in 0..DEPTH {
                        let ([re, im], [a, b]) = (&probes[depth], &cells[depth][n].0);
                        for lane in 0..WIDTH {
                            sum_re[lane] += re[lane] * a[lane] + im[lane] * b[lane];
                            sum_im[lane] += re[lane] * b[lane] - im[lane] * a[lane];
                        }
                    }
                    sum.0 = [sum_re, sum_im];
                }
            }
        });
        overlaps.iter_mut().zip(sums).for_each(|(overlap, Cell([re, im]))| *overlap += Complex64::new(total(re), total(im)));
        Column::Varying(totals)
    }
}
