//! A function's local quadratic model.

use argand_core::Evaluation;
use nalgebra::{DMatrix, DVector};

use crate::cholesky::Cholesky;

/// With the Hessian scaled to a unit diagonal, an eigenvalue this small is a direction that the data do not fix.
pub(crate) const FLAT: f64 = 1e-9;

/// The model over some of the variables, each multiplied by its scale.
pub(crate) struct Curvature {
    pub(crate) variables: Vec<usize>,
    pub(crate) scales: Vec<f64>,
    pub(crate) hessian: DMatrix<f64>,
    pub(crate) gradient: DVector<f64>,
}

/// The model in the eigenvectors of its Hessian. They are costly, and needed only at saddles and in flat valleys.
pub(crate) struct Spectrum {
    pub(crate) eigenvalues: DVector<f64>,
    /// Each column is one eigenvector.
    pub(crate) eigenvectors: DMatrix<f64>,
    /// The gradient along each eigenvector.
    pub(crate) slopes: DVector<f64>,
}

/// Gives each variable the scale √|Hᵢᵢ|, or 1 if it has no effect.
pub(crate) fn natural_scales(evaluation: &Evaluation) -> Vec<f64> {
    evaluation
        .hessian
        .diag()
        .iter()
        .map(|entry| if entry.is_normal() { entry.abs().sqrt() } else { 1.0 })
        .collect()
}

impl Curvature {
    /// The evaluation must be finite. `all_scales` has an entry for every variable.
    pub(crate) fn new(evaluation: &Evaluation, variables: Vec<usize>, all_scales: &[f64]) -> Self {
        let size = variables.len();
        let scales: Vec<f64> = variables.iter().map(|variable| all_scales[*variable]).collect();
        let hessian = DMatrix::from_fn(size, size, |i, j| {
            evaluation.hessian[[variables[i], variables[j]]] / scales[i] / scales[j]
        });
        let gradient = DVector::from_fn(size, |i, _| evaluation.gradient[variables[i]] / scales[i]);
        Self { variables, scales, hessian, gradient }
    }

    /// Factorises the Hessian with `shift` added to each eigenvalue, if all are then positive.
    pub(crate) fn factorised(&self, shift: f64) -> Option<Cholesky> {
        Cholesky::new(&self.hessian, shift)
    }

    /// Whether every eigenvalue is above `least`.
    pub(crate) fn is_above(&self, least: f64) -> bool {
        self.factorised(-least).is_some()
    }

    pub(crate) fn spectrum(&self) -> Spectrum {
        let size = self.variables.len();
        let decomposed =
            (size > 0).then(|| self.hessian.clone().try_symmetric_eigen(f64::EPSILON, 1000 * size));
        let (eigenvalues, eigenvectors) = decomposed.flatten().map_or_else(
            || (DVector::zeros(size), DMatrix::identity(size, size)),
            |eigen| (eigen.eigenvalues, eigen.eigenvectors),
        );
        Spectrum { slopes: eigenvectors.tr_mul(&self.gradient), eigenvalues, eigenvectors }
    }

    /// Returns ½ gᵀ(H + `shift`)⁻¹g, if that matrix is positive definite.
    pub(crate) fn shifted_distance(&self, shift: f64) -> Option<f64> {
        Some(0.5 * self.factorised(shift)?.whitened(&self.gradient).norm_squared())
    }

    /// The estimated distance to the minimum, ½ gᵀ|H|⁻¹g, in units of the function.
    pub(crate) fn distance(&self) -> f64 {
        self.shifted_distance(0.0)
            .filter(|_| self.is_above(FLAT))
            .unwrap_or_else(|| self.spectrum().distance())
    }
}

impl Spectrum {
    /// The smallest eigenvalue, or infinity without variables.
    pub(crate) fn lowest(&self) -> f64 {
        self.eigenvalues.iter().copied().fold(f64::INFINITY, f64::min)
    }

    fn distance(&self) -> f64 {
        self.slopes
            .iter()
            .zip(&self.eigenvalues)
            .map(|(slope, eigenvalue)| 0.5 * slope * slope / eigenvalue.abs().max(FLAT))
            .sum()
    }
}
