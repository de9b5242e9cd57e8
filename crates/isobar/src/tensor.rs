//! Symmetric Lorentz tensors up to rank 3, over a block of events.
//!
//! A tensor holds its independent components with upper indices: 1, 4, 10 or 20 of them, ordered as their
//! sorted index lists are. The metric is (+, −, −, −) and ε₀₁₂₃ = −1.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use argand_core::Jet;

const SIZES: [usize; 4] = [1, 4, 10, 20];
const METRIC: [f64; 4] = [1.0, -1.0, -1.0, -1.0];

fn rank(tensor: &[Jet]) -> usize {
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
struct Entry {
    output: usize,
    axis: usize,
    first: usize,
    second: usize,
    coefficient: f64,
}

/// The terms of the symmetrised product of two tensors that has rank `j`.
fn build_table(ja: usize, jb: usize, j: usize) -> Vec<Entry> {
    let (pairs, crossed) = ((ja + jb - j) / 2, (ja + jb - j) % 2);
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
            let (mut axis, mut alpha, mut beta) = (0, &[][..], &[][..]);
            if crossed == 1 {
                coefficient *= METRIC[output[0]] * levi_civita([joined[0], output[0], joined[1], joined[2]]);
                (axis, alpha, beta) = (joined[0], &joined[1..2], &joined[2..]);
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
    let entries = sums.into_iter().map(|((output, axis, first, second), coefficient)| Entry {
        output,
        axis,
        first,
        second,
        coefficient,
    });
    entries.filter(|entry| entry.coefficient.abs() > 1e-9).collect()
}

/// Couples `a` and `b` to rank `j` and symmetrises, but does not project. With n = rank a + rank b − j,
/// ⌊n/2⌋ pairs of indices are contracted, and if n is odd one more pair is joined by ε_{νμαβ} pᵛ aᵅ bᵝ.
/// Only that case reads `frame`.
pub(crate) fn couple(a: &[Jet], b: &[Jet], j: usize, frame: &[Jet]) -> Vec<Jet> {
    static TABLES: [OnceLock<Vec<Entry>>; 64] = [const { OnceLock::new() }; 64];
    let (ja, jb) = (rank(a), rank(b));
    let table = TABLES[16 * ja + 4 * jb + j].get_or_init(|| build_table(ja, jb, j));
    let crossed = (ja + jb - j) % 2 == 1;
    let mut out = vec![Jet::default(); SIZES[j]];
    for group in table.chunk_by(|x, y| (x.output, x.axis) == (y.output, y.axis)) {
        let (output, axis) = (group[0].output, group[0].axis);
        if crossed && frame[axis].value().is_zero() {
            continue;
        }
        let sum = Jet::sum_of_products(
            group.iter().map(|entry| (entry.coefficient, &a[entry.first], &b[entry.second])),
        );
        if crossed { out[output].add_product(1.0, &sum, &frame[axis]) } else { out[output] = sum }
    }
    out
}

/// The symmetrised outer product.
pub(crate) fn outer(a: &[Jet], b: &[Jet]) -> Vec<Jet> {
    couple(a, b, rank(a) + rank(b), &[])
}

pub(crate) fn add_scaled(sum: &mut [Jet], scale: f64, tensor: &[Jet]) {
    sum.iter_mut().zip(tensor).for_each(|(sum, component)| sum.add_scaled(scale, component));
}

fn metric() -> Vec<Jet> {
    [1.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, -1.0, 0.0, -1.0].map(Jet::from).to_vec()
}

fn is_at_rest(p: &[Jet]) -> bool {
    p[1..].iter().all(|component| component.value().is_zero())
}

/// Applies g̃ = g − pp/p² to every index. `dual` is p/p².
pub(crate) fn transverse(tensor: &[Jet], p: &[Jet], dual: &[Jet]) -> Vec<Jet> {
    let rank = rank(tensor);
    if is_at_rest(p) {
        // The components with a time index come first, and there are as many as the next lower rank has.
        let mut out = tensor.to_vec();
        out[..rank.checked_sub(1).map_or(0, |lower| SIZES[lower])].fill(Jet::default());
        return out;
    }
    // Σₖ (−1)ᵏ C(rank, k) dualᵏ ⊗ (tensor·pᵏ), summed by Horner's rule.
    let mut contracted = vec![tensor.to_vec()];
    for k in 0..rank {
        contracted.push(couple(&contracted[k], p, rank - k - 1, &[]));
    }
    let mut out = Vec::new();
    for (k, term) in contracted.iter().enumerate().rev() {
        out = if k == rank { vec![Jet::default()] } else { outer(dual, &out) };
        let binomial = if k == 0 || k == rank { 1.0 } else { rank as f64 };
        add_scaled(&mut out, binomial * (-1f64).powi(k as i32), term);
    }
    out
}

/// g̃ = g − pp/p².
pub(crate) fn transverse_metric(p: &[Jet], dual: &[Jet]) -> Vec<Jet> {
    if is_at_rest(p) {
        return transverse(&metric(), p, dual);
    }
    let mut out = metric();
    add_scaled(&mut out, -1.0, &outer(p, dual));
    out
}

/// Removes the trace of a transverse tensor of rank 2 or 3.
pub(crate) fn traceless(tensor: &[Jet], transverse_metric: &[Jet]) -> Vec<Jet> {
    let rank = rank(tensor);
    let trace = couple(tensor, &metric(), rank - 2, &[]);
    let share = if rank == 2 { -1.0 / 3.0 } else { -3.0 / 5.0 };
    let mut out =
        outer(transverse_metric, &trace.iter().map(|component| component * share).collect::<Vec<_>>());
    add_scaled(&mut out, 1.0, tensor);
    out
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn size(tensor: &[Jet]) -> f64 {
        tensor.iter().map(|component| component.number().abs()).fold(0.0, f64::max)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn orbital_tensors_are_transverse_traceless_and_of_known_length(
            velocity in prop::array::uniform3(-0.5..0.5f64), r in prop::array::uniform4(-1.0..1.0f64), l in 2..=3usize,
        ) {
            let p = [1.0, velocity[0], velocity[1], velocity[2]].map(Jet::from);
            let s = couple(&p, &p, 0, &[]).remove(0);
            let dual = p.each_ref().map(|component| component / &s);
            let project = |tensor: &[Jet]| traceless(&transverse(tensor, &p, &dual), &transverse_metric(&p, &dual));
            let r = r.map(Jet::from);
            let orbital = project(&(1..l).fold(r.to_vec(), |power, _| outer(&power, &r)));
            let tolerance = 1e-12 * (1.0 + size(&orbital));

            prop_assert!(size(&couple(&orbital, &p, l - 1, &[])) < tolerance);
            prop_assert!(size(&couple(&orbital, &metric(), l - 2, &[])) < tolerance);
            let mut change = project(&orbital);
            add_scaled(&mut change, -1.0, &orbital);
            prop_assert!(size(&change) < 100.0 * tolerance);
            let t = transverse(&r, &p, &dual);
            let expected = [2.0 / 3.0, 2.0 / 5.0][l - 2] * couple(&t, &t, 0, &[])[0].number().powi(l as i32);
            prop_assert!((couple(&orbital, &orbital, 0, &[])[0].number() - expected).abs() < tolerance * (1.0 + size(&orbital)));
        }
    }
}
