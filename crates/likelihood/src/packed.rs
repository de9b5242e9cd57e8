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

/// Σ c A.
#[inline(always)]
fn combination(couplings: &[Complex64], cells: &[Cell]) -> [[f64; WIDTH]; 2] {
    let [mut re, mut im] = [[0.0; WIDTH]; 2];
    for (c, Cell([a, b])) in couplings.iter().zip(cells) {
        for lane in 0..WIDTH {
            re[lane] += c.re * a[lane] - c.im * b[lane];
            im[lane] += c.re * b[lane] + c.im * a[lane];
        }
    }
    [re, im]
}

impl Packed {
    pub(crate) fn new(rows: &[Pair]) -> Self {
        let rows: Vec<_> =
            rows.iter().map(|row| row.arrays().map(|part| part.as_chunks::<WIDTH>().0)).collect();
        let mut cells = Vec::with_capacity(rows.len() * BLOCK / WIDTH);
        vectorised(
            #[inline(always)]
            || {
                for chunk in 0..BLOCK / WIDTH {
                    for [re, im] in &rows {
                        cells.push(Cell([re[chunk], im[chunk]]));
                    }
                }
            },
        );
        Self(cells)
    }

    pub(crate) fn amplitudes(&self) -> usize {
        self.0.len() * WIDTH / BLOCK
    }

    /// The `wanted` amplitudes as rows.
    pub(crate) fn rows(&self, wanted: &[usize]) -> Vec<Pair> {
        let mut rows: Vec<Pair> = wanted.iter().map(|_| Pair([Lanes::scratch(), Lanes::scratch()])).collect();
        let mut parts: Vec<_> =
            rows.iter_mut().map(|row| row.0.each_mut().map(|part| part.as_chunks_mut::<WIDTH>().0)).collect();
        vectorised(
            #[inline(always)]
            || {
                for (chunk, cells) in self.0.chunks_exact(self.amplitudes()).enumerate() {
                    for ([re, im], amplitude) in parts.iter_mut().zip(wanted) {
                        [re[chunk], im[chunk]] = cells[*amplitude].0;
                    }
                }
            },
        );
        rows
    }

    /// |M|² with M = Σ c A, and each A* M.
    pub(crate) fn intensity_and_scores(&self, couplings: &[Complex64]) -> (Column, Vec<Pair>) {
        let (mut intensity, mut scores) = (
            Lanes::scratch(),
            Vec::from_iter(couplings.iter().map(|_| Pair([Lanes::scratch(), Lanes::scratch()]))),
        );
        let mut parts: Vec<_> = scores
            .iter_mut()
            .map(|row| row.0.each_mut().map(|part| part.as_chunks_mut::<WIDTH>().0))
            .collect();
        let squares = intensity.as_chunks_mut::<WIDTH>().0;
        vectorised(
            #[inline(always)]
            || {
                for (chunk, cells) in self.0.chunks_exact(couplings.len()).enumerate() {
                    let ([re, im], mut square) = (combination(couplings, cells), [0.0; WIDTH]);
                    for lane in 0..WIDTH {
                        square[lane] = re[lane] * re[lane] + im[lane] * im[lane];
                    }
                    squares[chunk] = square;
                    for ([out_re, out_im], Cell([a, b])) in parts.iter_mut().zip(cells) {
                        let mut score = [[0.0; WIDTH]; 2];
                        for lane in 0..WIDTH {
                            score[0][lane] = a[lane] * re[lane] + b[lane] * im[lane];
                            score[1][lane] = a[lane] * im[lane] - b[lane] * re[lane];
                        }
                        [out_re[chunk], out_im[chunk]] = score;
                    }
                }
            },
        );
        (Column::Varying(intensity), scores)
    }

    /// Gives T = |M|² + `rest` with M = Σ c A, and adds Σ w M* Aₙ/T to the `overlaps`. T is 1 where there is no weight.
    pub(crate) fn add_slopes(
        &self,
        couplings: &[Complex64],
        rest: &Column,
        weight: &Column,
        overlaps: &mut [Complex64],
    ) -> Column {
        /// Cells of each amplitude that are taken together, so that fewer sums are stored.
        const DEPTH: usize = 4;
        let (size, mut sums, mut totals) =
            (couplings.len(), vec![Cell::default(); couplings.len()], Lanes::scratch());
        let (rest, weight) = (rest.lanes(), weight.lanes());
        let (rest, weight, out): (&[f64; BLOCK], &[f64; BLOCK], &mut [f64; BLOCK]) =
            (&rest, &weight, &mut totals);
        vectorised(
            #[inline(always)]
            || {
                for (cells, first) in self.0.chunks_exact(DEPTH * size).zip((0..BLOCK).step_by(DEPTH * WIDTH))
                {
                    let cells = [
                        &cells[..size],
                        &cells[size..][..size],
                        &cells[2 * size..][..size],
                        &cells[3 * size..][..size],
                    ];
                    let mut probes = [[[0.0; WIDTH]; 2]; DEPTH];
                    for (depth, probe) in probes.iter_mut().enumerate() {
                        let ([mut re, mut im], first) =
                            (combination(couplings, cells[depth]), first + depth * WIDTH);
                        let (rest, weight, mut own) =
                            (&rest[first..][..WIDTH], &weight[first..][..WIDTH], [0.0; WIDTH]);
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
            },
        );
        overlaps
            .iter_mut()
            .zip(sums)
            .for_each(|(overlap, Cell([re, im]))| *overlap += Complex64::new(total(re), total(im)));
        Column::Varying(totals)
    }
}
