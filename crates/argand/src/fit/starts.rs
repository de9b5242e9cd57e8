//! Random starting points for a fit.

use std::f64::consts::PI;

use argand_core::random::{Purpose, stream};
use argand_core::{ComplexJet, CouplingId};
use argand_likelihood::Gram;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::Exp1;

use crate::model::Model;

/// Start number `index`. The first is the model's own. In the others each free coupling has a random phase,
/// and a size that gives it a random share of the intensity; shapes stay where the model has them.
pub(super) fn start(model: &Model, gram: &Gram, seed: u64, index: u64) -> Vec<f64> {
    let (coordinates, parameters) = (model.coordinates(), model.coordinates().parameters());
    let mut x = coordinates.start();
    if index == 0 {
        return x;
    }
    let couplings = model.source().couplings(&coordinates.jets(&x));
    let slopes: Vec<Vec<Complex64>> = couplings.iter().map(|coupling| coupling.gradient(x.len())).collect();
    let mean_share =
        gram.total(&couplings.iter().map(ComplexJet::number).collect::<Vec<_>>()) / couplings.len() as f64;
    let (mut generator, bounds) = (stream(seed, Purpose::Starts, index), coordinates.bounds());

    for (position, coupling) in parameters.couplings().iter().enumerate() {
        let variables = coupling.parts.map(|part| {
            coordinates.variable(part).filter(|own| !model.source().basis().shape_variables.contains(own))
        });
        let intensity_of_unit = variables
            .iter()
            .flatten()
            .next()
            .map_or(0.0, |own| gram.total(&slopes.iter().map(|slopes| slopes[*own]).collect::<Vec<_>>()));
        let size = if intensity_of_unit > 0.0 { (mean_share / intensity_of_unit).sqrt() } else { 1.0 };
        let (magnitude, phase) =
            (size * generator.sample::<f64, _>(Exp1).sqrt(), generator.random_range(-PI..PI));
        let values = if coordinates.is_cartesian(CouplingId(position)) {
            [magnitude * phase.cos(), magnitude * phase.sin()]
        } else {
            [magnitude, phase]
        };
        for (variable, value) in
            variables.into_iter().zip(values).filter_map(|(variable, value)| Some((variable?, value)))
        {
            let [low, high] = bounds[variable];
            x[variable] = if high - low <= 2.0 * PI {
                generator.random_range(low..=high)
            } else {
                value.max(low).min(high)
            };
        }
    }
    x
}
