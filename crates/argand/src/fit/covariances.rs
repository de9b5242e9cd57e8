//! A fit's covariance, in the parts that each of its samples causes.

use argand_core::Coordinates;
use argand_likelihood::FitCovariances;
use ndarray::Array2;

use super::Fit;
use super::fitted_models::FittedModels;
use super::result::FitResult;
use crate::analysis::FitParameters;

/// The covariances that the data, the MC and the backgrounds cause, which add up to the whole.
#[derive(Clone, Debug)]
pub(crate) struct Covariances {
    pub(crate) data: Array2<f64>,
    pub(crate) mc: Array2<f64>,
    /// This part comes from the samples of learned backgrounds, if there are any.
    pub(crate) background: Option<Array2<f64>>,
}

impl Covariances {
    pub(super) fn of(errors: &FitCovariances) -> Self {
        Self {
            data: errors.covariance.clone(),
            mc: errors.covariance_mc.clone(),
            background: errors.covariance_background.clone(),
        }
    }

    pub(super) fn of_result(result: &FitResult) -> Self {
        let matrix = |rows: &Vec<Vec<f64>>| Array2::from_shape_fn([rows.len(); 2], |(i, j)| rows[i][j]);
        Self {
            data: matrix(&result.covariance),
            mc: matrix(&result.covariance_mc),
            background: result.covariance_background.as_ref().map(matrix),
        }
    }

    pub(crate) fn total(&self) -> Array2<f64> {
        self.background.iter().fold(&self.data + &self.mc, |sum, part| sum + part)
    }

    pub(super) fn map(&self, change: impl Fn(&Array2<f64>) -> Array2<f64>) -> Self {
        Self {
            data: change(&self.data),
            mc: change(&self.mc),
            background: self.background.as_ref().map(change),
        }
    }

    /// Propagates the covariances to quantities with these derivatives.
    pub(super) fn transformed(&self, jacobian: &Array2<f64>) -> Self {
        self.map(|matrix| jacobian.dot(matrix).dot(&jacobian.t()))
    }
}

/// Lays out a matrix as `result.json` holds it.
pub(super) fn rows(matrix: &Array2<f64>) -> Vec<Vec<f64>> {
    matrix.rows().into_iter().map(|row| row.to_vec()).collect()
}

impl FittedModels<'_> {
    /// Gives the covariances of the variables of `coordinates`, whose free parameters have these positions in the
    /// result. There are none if errors cannot be propagated.
    pub(super) fn covariances_in(
        &self,
        coordinates: &Coordinates,
        positions: &[usize],
    ) -> Option<Covariances> {
        let of_parameters = self.covariances.as_ref()?.map(|whole| {
            Array2::from_shape_fn([positions.len(); 2], |(i, j)| whole[[positions[i], positions[j]]])
        });
        Some(of_parameters.transformed(&coordinates.start_jacobian()))
    }

    /// Gives the covariances of the variables of one channel's model.
    pub(super) fn covariances_of_channel(&self, channel: usize) -> Option<Covariances> {
        let model = &self.channels[channel].model;
        let position = |name: &str| self.parameters.iter().position(|parameter| parameter.name == name);
        let positions: Vec<usize> =
            self.merged.free_names(channel, model).map(position).collect::<Option<_>>()?;
        self.covariances_in(model.coordinates(), &positions)
    }
}

impl Fit {
    /// Gives the whole covariance of the variables of its own analysis, whose parameters are `joint`.
    pub(crate) fn covariance_of_variables(&self, joint: &FitParameters) -> Array2<f64> {
        Covariances::of_result(&self.result).transformed(&joint.coordinates.start_jacobian()).total()
    }

    /// Gives the whole covariance of the variables of one channel's model.
    pub(crate) fn total_covariance(&self, channel: usize) -> Option<Array2<f64>> {
        self.fitted_models().covariances_of_channel(channel).map(|parts| parts.total())
    }
}
