//! Symmetric Lorentz tensors up to rank 3, whose components are quantities on a tape.
//!
//! A tensor holds its independent components with upper indices: 1, 4, 10 or 20 of them, ordered as their
//! sorted index lists are. The metric is (+, −, −, −) and ε₀₁₂₃ = −1.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use argand_core::Subset;

use argand_core::tape::{Recorder, TapeValue};

const SIZES: [usize; 4] = [1, 4, 10, 20];
const METRIC: [f64; 4] = [1.0, -1.0, -1.0, -1.0];

fn rank(tensor: &[TapeValue]) -> usize {
    SIZES.partition_point(|size| *size < tensor.len())
}

/// All index lists of one length.
fn index_lists(length: usize) -> Vec<Vec<usize>> {
    (0..1usize << (2 * length))
        .map(|code| (0..length).rev().map(|place| code >> (2 * place) & 3).collect())
        .collect()
}

fn levi_civita(indices: [usize; 4]) -> f64 {
    let order = |(i, j): (usize, usize)| f64::from(indices[j].cmp(&indices[i]) as i8);
    -(0..4).flat_map(|j| (0..j).map(move |i| (i, j))).map(order).product::<f64>()
}

/// `out[output] += coefficient · a[first] · b[second]`, times the frame's component `axis` in a cross product.
struct CouplingTerm {
    output: usize,
    axis: usize,
    first: usize,
    second: usize,
    coefficient: f64,
}

/// The terms of the symmetrised product of two tensors that has rank `j`.
fn build_table(ja: usize, jb: usize, j: usize) -> Vec<CouplingTerm> {
    let pairs = (ja + jb - j) / 2;
    let crossed = (ja + jb - j) % 2;
    let sorted: Vec<Vec<Vec<usize>>> =
        (0..4).map(|rank| index_lists(rank).into_iter().filter(|list| list.is_sorted()).collect()).collect();
    let position = |parts: &[&[usize]]| {
        let mut list = parts.concat();
        list.sort_unstable();
        sorted[list.len()].partition_point(|other| *other < list)
    };
    let outputs = index_lists(j);
    let mut sums = BTreeMap::new();
    for output in &outputs {
        let orderings = outputs.iter().filter(|other| position(&[other]) == position(&[output])).count();
        let (of_a, of_b) = output[crossed..].split_at(ja - pairs - crossed);
        for summed in index_lists(pairs + 3 * crossed) {
            let (shared, joined) = summed.split_at(pairs);
            let mut coefficient =
                shared.iter().map(|index| METRIC[*index]).product::<f64>() / orderings as f64;
            let mut axis = 0;
            let mut alpha = &[][..];
            let mut beta = &[][..];
            if crossed == 1 {
                coefficient *= METRIC[output[0]] * levi_civita([joined[0], output[0], joined[1], joined[2]]);
                axis = joined[0];
                alpha = &joined[1..2];
                beta = &joined[2..];
            }
            let key = (
                position(&[output]),
                axis,
                position(&[of_a, shared, alpha]),
                position(&[of_b, shared, beta]),
            );
            *sums.entry(key).or_insert(0.0) += coefficient;
        }
    }
    let entries = sums.into_iter().map(|((output, axis, first, second), coefficient)| CouplingTerm {
        output,
        axis,
        first,
        second,
        coefficient,
    });
    entries.filter(|entry| entry.coefficient.abs() > 1e-9).collect()
}

fn metric() -> Vec<TapeValue> {
    [1.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, -1.0, 0.0, -1.0].map(TapeValue::constant).to_vec()
}

fn is_at_rest(p: &[TapeValue]) -> bool {
    p[1..].iter().all(|component| component.is_zero())
}

/// Tensor algebra on a tape.
pub(crate) trait TensorTape {
    fn tape(&mut self) -> &mut Recorder;

    /// Couples `a` and `b` to rank `j` and symmetrises, but does not project. With n = rank a + rank b − j,
    /// ⌊n/2⌋ pairs of indices are contracted, and if n is odd one more pair is joined by ε_{νμαβ} pᵛ aᵅ bᵝ.
    /// Only that case reads `frame`.
    fn couple(&mut self, a: &[TapeValue], b: &[TapeValue], j: usize, frame: &[TapeValue]) -> Vec<TapeValue> {
        static TABLES: [OnceLock<Vec<CouplingTerm>>; 64] = [const { OnceLock::new() }; 64];
        let ja = rank(a);
        let jb = rank(b);
        let table = TABLES[16 * ja + 4 * jb + j].get_or_init(|| build_table(ja, jb, j));
        let mut out = vec![TapeValue::default(); SIZES[j]];
        for entries in table.chunk_by(|entry, next| entry.output == next.output) {
            let of_axis = |entries: &[CouplingTerm]| {
                let sum = self
                    .tape()
                    .sum(entries.iter().map(|entry| (entry.coefficient, a[entry.first], b[entry.second])));
                (1.0, sum, if (ja + jb - j) % 2 == 1 { frame[entries[0].axis] } else { TapeValue::ONE })
            };
            let terms: Vec<_> =
                entries.chunk_by(|entry, next| entry.axis == next.axis).map(of_axis).collect();
            out[entries[0].output] = self.tape().sum(terms);
        }
        out
    }

    /// The Minkowski product of two vectors.
    fn dot(&mut self, a: &[TapeValue], b: &[TapeValue]) -> TapeValue {
        self.couple(a, b, 0, &[])[0]
    }

    /// The symmetrised outer product.
    fn outer(&mut self, a: &[TapeValue], b: &[TapeValue]) -> Vec<TapeValue> {
        self.couple(a, b, rank(a) + rank(b), &[])
    }

    /// A component that a term lacks counts as zero.
    fn weighted_sum(&mut self, terms: &[(f64, &[TapeValue])]) -> Vec<TapeValue> {
        let size = terms.iter().map(|(_, tensor)| tensor.len()).max().unwrap_or(1);
        (0..size)
            .map(|part| {
                self.tape().sum(
                    terms
                        .iter()
                        .filter_map(|(weight, tensor)| Some((*weight, *tensor.get(part)?, TapeValue::ONE))),
                )
            })
            .collect()
    }

    /// `p` as seen in the rest frame of `frame`, which is reached without a rotation.
    fn in_rest_frame(&mut self, p: &[TapeValue], frame: &[TapeValue]) -> Vec<TapeValue> {
        let squared = self.dot(frame, frame);
        let along = self.dot(p, frame);
        let mass = self.tape().root(squared);
        let total = self.tape().sum([frame[0], mass].map(|part| (1.0, part, TapeValue::ONE)));
        let per_mass = self.tape().inverse(mass);
        let per_total = self.tape().inverse(total);
        let energy = self.tape().product(along, per_mass);
        let drag = self.tape().sum([p[0], energy].map(|part| (1.0, part, per_total)));
        std::iter::once(energy)
            .chain(
                (1..4)
                    .map(|axis| self.tape().sum([(1.0, p[axis], TapeValue::ONE), (-1.0, drag, frame[axis])])),
            )
            .collect()
    }

    /// The momenta, turned so that the first lies along z and the second in the xz plane. Their zeros
    /// spare a third of a spin factor's products.
    fn aligned(&mut self, mut momenta: Vec<Vec<TapeValue>>) -> Vec<Vec<TapeValue>> {
        /// It gives a direction to a momentum that has none, and changes no other.
        const NUDGE: f64 = 1e-150;
        for (guide, kept, cleared) in [(0, 1, 2), (0, 3, 1), (1, 1, 2)] {
            let along = self.tape().sum(
                [momenta[guide][kept], TapeValue::constant(NUDGE)].map(|part| (1.0, part, TapeValue::ONE)),
            );
            let sides = [along, momenta[guide][cleared]];
            let squared = self.tape().sum(sides.map(|side| (1.0, side, side)));
            let length = self.tape().root(squared);
            let inverse = self.tape().inverse(length);
            let [cosine, sine] = sides.map(|side| self.tape().product(side, inverse));
            for p in &mut momenta[guide + 1..] {
                let along_kept = p[kept];
                let along_cleared = p[cleared];
                p[kept] = self.tape().sum([(1.0, cosine, along_kept), (1.0, sine, along_cleared)]);
                p[cleared] = self.tape().sum([(1.0, cosine, along_cleared), (-1.0, sine, along_kept)]);
            }
            momenta[guide][kept] = length;
            momenta[guide][cleared] = TapeValue::default();
        }
        momenta
    }

    /// The sum of some of the `momenta`, which add up to rest. The last one's zeros are seen only through the others.
    fn total(&mut self, momenta: &[Vec<TapeValue>], subset: Subset) -> Vec<TapeValue> {
        let is_member = |index: &usize| subset.members().any(|member| member == *index);
        let has_last = is_member(&(momenta.len() - 1));
        let energy =
            self.tape().sum(subset.members().map(|member| (1.0, momenta[member][0], TapeValue::ONE)));
        let sign = if has_last { -1.0 } else { 1.0 };
        let terms = (0..momenta.len()).filter(|index| is_member(index) != has_last);
        let space = (1..4).map(|axis| {
            self.tape().sum(terms.clone().map(|index| (sign, momenta[index][axis], TapeValue::ONE)))
        });
        std::iter::once(energy).chain(space).collect()
    }

    /// Applies g̃ = g − pp/p² to every index. `dual` is p/p².
    fn transverse(&mut self, tensor: &[TapeValue], p: &[TapeValue], dual: &[TapeValue]) -> Vec<TapeValue> {
        let rank = rank(tensor);
        if is_at_rest(p) {
            // The components with a time index come first, and there are as many as the next lower rank has.
            let mut out = tensor.to_vec();
            out[..rank.checked_sub(1).map_or(0, |lower| SIZES[lower])].fill(TapeValue::default());
            return out;
        }
        // Σₖ (−1)ᵏ C(rank, k) dualᵏ ⊗ (tensor·pᵏ), summed by Horner's rule.
        let mut contracted = vec![tensor.to_vec()];
        for k in 0..rank {
            contracted.push(self.couple(&contracted[k], p, rank - k - 1, &[]));
        }
        let mut out = Vec::new();
        for (k, term) in contracted.iter().enumerate().rev() {
            let higher = if k == rank { Vec::new() } else { self.outer(dual, &out) };
            let binomial = if k == 0 || k == rank { 1.0 } else { rank as f64 };
            out = self.weighted_sum(&[(1.0, &higher), (binomial * (-1f64).powi(k as i32), term)]);
        }
        out
    }

    /// g̃ = g − pp/p².
    fn transverse_metric(&mut self, p: &[TapeValue], dual: &[TapeValue]) -> Vec<TapeValue> {
        if is_at_rest(p) {
            return self.transverse(&metric(), p, dual);
        }
        let longitudinal = self.outer(p, dual);
        self.weighted_sum(&[(1.0, &metric()), (-1.0, &longitudinal)])
    }

    /// Removes the trace of a transverse tensor of rank 2 or 3.
    fn traceless(&mut self, tensor: &[TapeValue], transverse_metric: &[TapeValue]) -> Vec<TapeValue> {
        let rank = rank(tensor);
        let trace = self.couple(tensor, &metric(), rank - 2, &[]);
        let spread = self.outer(transverse_metric, &trace);
        self.weighted_sum(&[(1.0, tensor), (if rank == 2 { -1.0 / 3.0 } else { -3.0 / 5.0 }, &spread)])
    }
}

impl TensorTape for Recorder {
    fn tape(&mut self) -> &mut Recorder {
        self
    }
}

#[cfg(test)]
mod tests {
    use argand_core::Column;
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

            /// Most components are 0 or ±1, so momenta often vanish, lie along an axis or are collinear.
            #[test]
            fn aligning_keeps_lengths_angles_and_handedness(
                spaces in prop::array::uniform3(prop::array::uniform3(prop_oneof![3 => Just(0.0), 1 => Just(1.0), 1 => Just(-1.0), 2 => -1.0..1.0f64])),
            ) {
                let inputs = Vec::from_iter(spaces.as_flattened().iter().copied().map(Column::Uniform));
                let mut tape = Recorder::default();
                let momenta = [0, 3, 6].map(|first| vec![TapeValue::ONE, tape.input(first), tape.input(first + 1), tape.input(first + 2)]);
                tape.aligned(momenta.into()).iter().flat_map(|p| &p[1..]).for_each(|value| tape.output(*value));
                let turned = Vec::from_iter(tape.finish().run(&Vec::from_iter(&inputs)).iter().map(|column| column.get(0)));
                let invariants = |all: &[f64]| {
                    let dot = |a: usize, b: usize| (0..3).map(|axis| all[3 * a + axis] * all[3 * b + axis]).sum::<f64>();
                    let volume = (0..3).map(|i| all[i] * (all[3 + (i + 1) % 3] * all[6 + (i + 2) % 3] - all[3 + (i + 2) % 3] * all[6 + (i + 1) % 3]));
                    [dot(0, 0), dot(1, 1), dot(2, 2), dot(0, 1), dot(0, 2), dot(1, 2), volume.sum()]
                };

                prop_assert_eq!([turned[0], turned[1], turned[4]], [0.0; 3]);
                for (before, after) in invariants(spaces.as_flattened()).into_iter().zip(invariants(&turned)) {
                    prop_assert!((before - after).abs() < 1e-14);
                }
            }

            #[test]
            fn orbital_tensors_are_transverse_traceless_and_of_known_length(
                velocity in prop::array::uniform3(-0.5..0.5f64), r in prop::array::uniform4(-1.0..1.0f64), l in 2..=3usize,
            ) {
                let inputs = Vec::from_iter([1.0].into_iter().chain(velocity).chain(r).map(Column::Uniform));
                let mut tape = Recorder::default();
                let [p, r] = [0, 4].map(|first| [0, 1, 2, 3].map(|axis| tape.input(first + axis)));
                let s = tape.dot(&p, &p);
                let inverse = tape.inverse(s);
                let dual = p.map(|component| tape.product(component, inverse));
                let project = |tape: &mut Recorder, tensor: &[TapeValue]| {
                    let transverse = tape.transverse(tensor, &p, &dual);
    let metric = tape.transverse_metric(&p, &dual);
                    tape.traceless(&transverse, &metric)
                };
                let power = (1..l).fold(r.to_vec(), |power, _| tape.outer(&power, &r));
                let orbital = project(&mut tape, &power);
                let again = project(&mut tape, &orbital);
    let t = tape.transverse(&r, &p, &dual);
                let wanted = [
                    tape.couple(&orbital, &p, l - 1, &[]),
                    tape.couple(&orbital, &metric(), l - 2, &[]),
                    tape.weighted_sum(&[(1.0, &again), (-1.0, &orbital)]),
                    vec![tape.dot(&t, &t)],
                    tape.couple(&orbital, &orbital, 0, &[]),
                    orbital,
                ];
                wanted.iter().flatten().for_each(|value| tape.output(*value));
                let mut outputs = tape.finish().run(&Vec::from_iter(&inputs)).into_iter().map(|column| column.get(0));
                let [along, trace, change, t2, length, orbital] = wanted.map(|tensor| Vec::from_iter(outputs.by_ref().take(tensor.len())));
                let size = |tensor: &[f64]| tensor.iter().map(|component| component.abs()).fold(0.0, f64::max);
                let tolerance = 1e-12 * (1.0 + size(&orbital));

                prop_assert!(size(&along) < tolerance && size(&trace) < tolerance);
                prop_assert!(size(&change) < 100.0 * tolerance);
                let expected = [2.0 / 3.0, 2.0 / 5.0][l - 2] * t2[0].powi(l as i32);
                prop_assert!((length[0] - expected).abs() < tolerance * (1.0 + size(&orbital)));
            }
        }
}
