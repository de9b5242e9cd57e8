//! The best step of a quadratic model inside a sphere and a box.

use argand_core::Evaluation;
use nalgebra::DVector;
use ndarray::Array1;

use crate::curvature::{Curvature, FLAT, Spectrum};

/// A step on the sphere may miss its radius by this share.
const RADIUS_TOLERANCE: f64 = 0.05;
/// A curvature below this belongs to a flat valley, or nearly so.
const SLIGHT: f64 = 1e3 * FLAT;
const MAX_FACTORISATIONS: usize = 24;

/// Finds the minimiser of the model within `radius` by the method of Moré and Sorensen (SIAM J. Sci. Stat. Comput. 4,
/// 553), which shifts the eigenvalues until the Newton step has that length. It fails in a flat valley, and on a
/// saddle's axis.
fn by_factorising(model: &Curvature, radius: f64) -> Option<DVector<f64>> {
    let hessian = &model.hessian;
    // No eigenvalue lies outside Gershgorin's circles.
    let depths = hessian.column_iter().enumerate().map(|(i, column)| {
        column.iter().map(|entry| entry.abs()).sum::<f64>() - hessian[(i, i)].abs() - hessian[(i, i)]
    });
    let mut high = depths.fold(0.0, f64::max) + model.gradient.norm() / radius;
    let mut low = hessian.diagonal().iter().fold(0.0, |most: f64, entry| most.max(-entry));
    let between = |low: f64, high: f64| (low * high).sqrt().max(low + 0.1 * (high - low));
    let mut shift = if model.is_above(SLIGHT) { 0.0 } else { between(low, high) };
    for _ in 0..MAX_FACTORISATIONS {
        if shift > 0.0 && high < SLIGHT {
            return None;
        }
        let Some(factor) = model.factorised(shift) else {
            low = shift;
            shift = between(low, high);
            continue;
        };
        let step = -factor.solved(&model.gradient);
        let length = step.norm();
        if shift == 0.0 && length <= radius || (length / radius - 1.0).abs() < RADIUS_TOLERANCE {
            return Some(step * (radius / length).min(1.0));
        }
        *(if length < radius { &mut high } else { &mut low }) = shift;
        let next = shift + (length / factor.whitened(&step).norm()).powi(2) * (length / radius - 1.0);
        shift = if low < next && next < high { next } else { between(low, high) };
    }
    None
}

/// Finds the exact minimiser of the model within `radius`, whatever its Hessian.
fn by_eigenvectors(model: &Spectrum, radius: f64) -> DVector<f64> {
    // Along a flat direction the slope is rounding error, and following it would only wander.
    let is_flat = |eigenvalue: f64, slope: f64| eigenvalue.abs() < FLAT && slope.abs() < 1e-7;
    let shifted = |shift: f64| {
        model.slopes.zip_map(&model.eigenvalues, |slope, eigenvalue| {
            if is_flat(eigenvalue, slope) { 0.0 } else { -slope / (eigenvalue + shift).max(1e-3 * FLAT) }
        })
    };
    let lowest = model.lowest();
    let mut low = (-lowest).max(0.0);
    let mut high = (-lowest).max(0.0) + model.slopes.norm() / radius;
    let mut step = shifted(low);
    if step.norm() > radius {
        for _ in 0..100 {
            let middle = 0.5 * (low + high);
            if shifted(middle).norm() > radius { low = middle } else { high = middle }
        }
        step = shifted(high);
    }
    // On a saddle's symmetry axis the gradient does not point downhill along the negative curvature.
    if lowest < -FLAT {
        let index = model.eigenvalues.argmin().0;
        let room = radius * radius - step.norm_squared() + step[index] * step[index];
        step[index] = room.max(0.0).sqrt().copysign(step[index]);
    }
    &model.eigenvectors * step
}

/// The variables that may move: all but those on a bound which the gradient presses against.
pub(crate) fn movable(x: &[f64], evaluation: &Evaluation, bounds: &[[f64; 2]]) -> Vec<usize> {
    let is_held = |i: usize| {
        x[i] <= bounds[i][0] && evaluation.gradient[i] >= 0.0
            || x[i] >= bounds[i][1] && evaluation.gradient[i] <= 0.0
    };
    (0..x.len()).filter(|i| !is_held(*i)).collect()
}

/// Where to go from `x`. The step is followed until it meets a bound; that variable then stays there, and
/// the others go on with what is left of the radius.
pub(crate) fn propose(
    x: &[f64],
    evaluation: &Evaluation,
    bounds: &[[f64; 2]],
    scales: &[f64],
    mut radius: f64,
) -> Vec<f64> {
    let mut target = x.to_vec();
    let mut local = evaluation.clone();
    let mut variables = movable(x, evaluation, bounds);
    while !variables.is_empty() && radius > 0.0 {
        let model = Curvature::new(&local, variables.clone(), scales);
        let scaled =
            by_factorising(&model, radius).unwrap_or_else(|| by_eigenvectors(&model.spectrum(), radius));
        let mut step = Array1::zeros(x.len());
        variables.iter().zip(&scaled).for_each(|(i, scaled)| step[*i] = scaled / scales[*i]);

        let wall = |i: usize| bounds[i][usize::from(step[i] > 0.0)];
        let reach =
            variables.iter().filter(|i| step[**i] != 0.0).map(|&i| ((wall(i) - target[i]) / step[i], i));
        let blocked =
            reach.filter(|(share, _)| *share < 1.0).min_by(|(first, _), (second, _)| first.total_cmp(second));
        let share = blocked.map_or(1.0, |(share, _)| share);
        variables
            .iter()
            .for_each(|&i| target[i] = (target[i] + share * step[i]).max(bounds[i][0]).min(bounds[i][1]));
        let Some((_, blocked)) = blocked else { break };
        target[blocked] = wall(blocked);
        variables.retain(|i| *i != blocked);
        local.gradient.scaled_add(share, &local.hessian.dot(&step));
        radius -= share * scaled.norm();
    }
    target
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn factorising_gains_nearly_as_much_as_the_exact_step(
            entries in prop::collection::vec(-1.0..1.0f64, 42),
            diagonal in -1.0..5.0f64,
            radius in 0.01..10.0f64,
        ) {
            let half = DMatrix::from_column_slice(6, 6, &entries[..36]);
            let model = Curvature {
                variables: (0..6).collect(),
                scales: vec![1.0; 6],
                hessian: &half + half.transpose() + DMatrix::identity(6, 6) * diagonal,
                gradient: DVector::from_column_slice(&entries[36..]),
            };
            let gain = |step: &DVector<f64>| -step.dot(&(&model.gradient + &model.hessian * step * 0.5));
            let step = by_factorising(&model, radius);
            prop_assume!(step.is_some());
            let step = step.unwrap();
            prop_assert!(step.norm() <= radius * (1.0 + 1e-12));
            prop_assert!(gain(&step) > 0.9 * gain(&by_eigenvectors(&model.spectrum(), radius)));
        }
    }
}
