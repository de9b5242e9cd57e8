//! The likelihood-ratio test that no component violates CP.

use argand_core::StreamError;
use argand_goodness::{chi2_tail, sigmas};
use argand_likelihood::EventLikelihood;
use argand_minimiser::{Minimum, minimise};
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;

use super::objective;
use crate::analysis::{Analysis, Joint};
use crate::result::CpTest;

impl Analysis {
    /// Fits again with every free ε at zero. `covariance` has the finite MC's part and any correction for weights. There is no
    /// test without a free ε, with a blinded one, or if the second fit fails.
    pub(super) fn cp_test(
        &self,
        (joint, likelihoods): (&Joint, &[EventLikelihood<'_>]),
        best: &Minimum,
        covariance: &Array2<f64>,
    ) -> Result<Option<CpTest>, StreamError> {
        let (coordinates, channels) = (&joint.coordinates, self.channels.iter().zip(&joint.views));
        let parts = channels.flat_map(|(channel, view)| {
            channel.model.violations().iter().flat_map(|own| [own.re, own.im]).map(|id| view.reals[id.0])
        });
        let point = coordinates.slopes(&best.x);
        let variables: std::collections::BTreeSet<usize> =
            parts.flat_map(|id| point[id].slopes().map(|(variable, _)| variable)).collect();
        let variables = Vec::from_iter(variables);
        let is_blind =
            variables.iter().any(|own| coordinates.parameters()[coordinates.free()[*own]].offset != 0.0);
        let Some(inverse_hessian) =
            best.inverse_hessian.as_ref().filter(|_| best.converged && !variables.is_empty() && !is_blind)
        else {
            return Ok(None);
        };
        let (mut start, mut bounds, terms) =
            (best.x.clone(), coordinates.bounds(), Vec::from_iter(likelihoods));
        variables.iter().for_each(|own| (start[*own], bounds[*own]) = (0.0, [0.0; 2]));
        let symmetric = minimise(&|x| objective(joint, &terms, x), &start, &bounds)?;

        // The likelihood knows neither the MC's fluctuations nor the weights'. They shrink its ratio as they do Wald's distance.
        let (ndf, values) = (
            variables.len(),
            DVector::from_iterator(variables.len(), variables.iter().map(|own| best.x[*own])),
        );
        let distance = |matrix: &Array2<f64>| {
            Some(
                values.dot(
                    &DMatrix::from_fn(ndf, ndf, |i, j| matrix[[variables[i], variables[j]]])
                        .cholesky()?
                        .solve(&values),
                ),
            )
        };
        let scale = distance(covariance)
            .zip(distance(inverse_hessian))
            .map(|(whole, own)| whole / own)
            .filter(|scale| scale.is_finite());
        let delta_nll = (symmetric.value - best.value).max(0.0);
        let chi2 = 2.0 * delta_nll * scale.unwrap_or(1.0);
        Ok(symmetric.converged.then(|| CpTest {
            delta_nll,
            chi2,
            ndf,
            p_value: chi2_tail(chi2, ndf as f64),
            sigma: sigmas(chi2, ndf as f64),
        }))
    }
}
