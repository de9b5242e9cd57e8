//! A model's couplings, seen without the convention that one of them is the reference.
//!
//! Multiplying every coupling by one complex number changes no result. A fit removes that freedom by fixing a
//! reference, and if that is a weak wave all the other couplings have large errors in common, which are far from
//! Gaussian. Here the common change λ is the mean relative change of the components, weighted by their fractions,
//! and what remains once it is taken out is the same under any reference.

use argand_core::{AmplitudeSource, ComplexJet, Component, Coordinates, CouplingId, Point};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

/// A gauge holds the couplings of one source's amplitudes, to first order in a fit's variables.
pub struct Gauge {
    couplings: Vec<Complex64>,
    /// For each amplitude, its coupling's derivative in each variable.
    slopes: Vec<Vec<Complex64>>,
    /// The model's components, each with its fit fraction.
    components: Vec<(Component, f64)>,
    shape_variables: Vec<usize>,
    variables: usize,
}

/// Quantities that are zero if a hypothesis holds, to first order in the variables.
pub struct Departure {
    /// The values of the quantities at the fit's minimum.
    pub values: DVector<f64>,
    /// A row for each quantity, and a column for each variable.
    pub slopes: DMatrix<f64>,
}

/// A free coupling that grows with all the others when the reference shrinks.
pub(crate) struct Scaling {
    pub(crate) variables: [usize; 2],
    pub(crate) is_cartesian: bool,
}

impl Gauge {
    /// Linearises the couplings at `point`, which has first derivatives. `fractions` are the components' fit
    /// fractions, in any unit.
    pub fn new(source: &dyn AmplitudeSource, point: &Point, fractions: &[f64]) -> Self {
        let couplings = source.couplings(point);
        let usable = |fraction: &f64| if fraction.is_finite() { fraction.max(0.0) } else { 0.0 };
        Self {
            slopes: couplings.iter().map(|coupling| coupling.gradient(point.variables())).collect(),
            couplings: couplings.iter().map(ComplexJet::number).collect(),
            components: source.basis().components.iter().cloned().zip(fractions.iter().map(usable)).collect(),
            shape_variables: source.basis().shape_variables.clone(),
            variables: point.variables(),
        }
    }

    /// Returns the derivative of λ in each variable, with some components perhaps left out of the mean.
    pub(crate) fn common_change(&self, left_out: &[usize]) -> Vec<Complex64> {
        let mut change = vec![Complex64::ZERO; self.variables];
        let mut total = 0.0;
        for (index, (component, fraction)) in self.components.iter().enumerate() {
            let size: f64 =
                component.amplitudes.iter().map(|amplitude| self.couplings[*amplitude].norm_sqr()).sum();
            if left_out.contains(&index) || size == 0.0 {
                continue;
            }
            total += fraction;
            for &amplitude in &component.amplitudes {
                let factor = self.couplings[amplitude].conj() * (fraction / size);
                change
                    .iter_mut()
                    .zip(&self.slopes[amplitude])
                    .for_each(|(sum, slope)| *sum += factor * slope);
            }
        }
        change.iter().map(|sum| if total > 0.0 { sum / total } else { Complex64::ZERO }).collect()
    }

    fn moves(&self, variable: usize, amplitude: usize) -> bool {
        self.slopes[amplitude][variable] != Complex64::ZERO
    }

    /// Whether a variable acts through the couplings alone.
    pub(crate) fn accounts_for(&self, variable: usize) -> bool {
        !self.shape_variables.contains(&variable)
            && (0..self.couplings.len()).any(|amplitude| self.moves(variable, amplitude))
    }

    /// Returns the derivatives of the relative changes that no reference affects, in an order that the names alone
    /// decide.
    pub(crate) fn invariant_slopes(&self) -> Vec<Vec<f64>> {
        let common = self.common_change(&[]);
        let mut components: Vec<&Component> =
            self.components.iter().map(|(component, _)| component).collect();
        components.sort_by_key(|component| &component.label.name);
        let rows = |&amplitude: &usize| {
            let changes = self.slopes[amplitude].iter().zip(&common);
            let changes: Vec<Complex64> =
                changes.map(|(slope, common)| slope / self.couplings[amplitude] - common).collect();
            [
                changes.iter().map(|change| change.re).collect(),
                changes.iter().map(|change| change.im).collect(),
            ]
        };
        components.iter().flat_map(|component| &component.amplitudes).flat_map(rows).collect()
    }

    /// Chooses free couplings of which each amplitude has at most one as a factor. A component's own coupling is
    /// preferred where it has one.
    pub(crate) fn scalings(&self, coordinates: &Coordinates) -> Vec<Scaling> {
        let mut candidates = Vec::new();
        for (position, coupling) in coordinates.parameters().couplings().iter().enumerate() {
            let variables = coupling.parts.map(|part| coordinates.variable(part));
            let [Some(first), Some(second)] =
                variables.map(|part| part.filter(|part| self.accounts_for(*part)))
            else {
                continue;
            };
            let moved =
                Vec::from_iter((0..self.couplings.len()).filter(|amplitude| self.moves(first, *amplitude)));
            let is_own = self.components.iter().any(|(component, _)| component.label.name == coupling.name);
            let is_cartesian = coordinates.is_cartesian(CouplingId(position));
            candidates.push((is_own, moved, Scaling { variables: [first, second], is_cartesian }));
        }
        candidates.sort_by_key(|(is_own, moved, _)| std::cmp::Reverse((*is_own, moved.len())));
        let mut is_scaled = vec![false; self.couplings.len()];
        let mut scalings = Vec::new();
        for (_, moved, scaling) in candidates {
            if moved.iter().all(|amplitude| !is_scaled[*amplitude]) {
                moved.iter().for_each(|amplitude| is_scaled[*amplitude] = true);
                scalings.push(scaling);
            }
        }
        scalings
    }

    /// Measures how far some components are from being absent, against the others together. `lost` are the
    /// variables that a fit without them does not have.
    pub fn presence(&self, components: &[usize], lost: &[usize]) -> Departure {
        let amplitudes = Vec::from_iter(
            components.iter().flat_map(|component| self.components[*component].0.amplitudes.clone()),
        );
        let stacked = |value_of: &dyn Fn(usize) -> Complex64| {
            let parts = amplitudes
                .iter()
                .map(|amplitude| value_of(*amplitude))
                .flat_map(|value| [value.re, value.im]);
            DVector::from_iterator(2 * amplitudes.len(), parts)
        };
        let couplings = stacked(&|amplitude| self.couplings[amplitude]);
        let mut freedoms: Vec<DVector<f64>> =
            lost.iter().map(|variable| stacked(&|amplitude| self.slopes[amplitude][*variable])).collect();
        // The reference has no variables of its own, and another component loses its two.
        let is_another_lost = lost.iter().any(|variable| {
            (0..self.couplings.len())
                .any(|amplitude| !amplitudes.contains(&amplitude) && self.moves(*variable, amplitude))
        });
        if is_another_lost || freedoms.iter().all(|freedom| freedom.norm() == 0.0) {
            freedoms.push(couplings.clone());
            freedoms.push(stacked(&|amplitude| self.couplings[amplitude] * Complex64::I));
        }
        let directions = orthonormal(freedoms);
        let common = self.common_change(components);
        let changes: Vec<DVector<f64>> = (0..self.variables)
            .map(|variable| {
                stacked(&|amplitude| {
                    self.slopes[amplitude][variable] - self.couplings[amplitude] * common[variable]
                })
            })
            .collect();
        Departure {
            values: DVector::from_fn(directions.len(), |row, _| directions[row].dot(&couplings)),
            slopes: DMatrix::from_fn(directions.len(), self.variables, |row, variable| {
                directions[row].dot(&changes[variable])
            }),
        }
    }
}

/// Returns an orthonormal basis of the space that some vectors span.
fn orthonormal(vectors: Vec<DVector<f64>>) -> Vec<DVector<f64>> {
    let mut basis: Vec<DVector<f64>> = Vec::new();
    for vector in vectors {
        let length = vector.norm();
        let rest = basis.iter().fold(vector, |rest, unit| &rest - unit * unit.dot(&rest));
        if rest.norm() > 1e-8 * length {
            basis.push(rest.normalize());
        }
    }
    basis
}
