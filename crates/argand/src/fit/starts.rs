//! Random starting points for a fit.

use std::f64::consts::PI;

use argand_core::random::{Purpose, stream};
use argand_core::{ComplexJet, Coordinates, CouplingId};
use argand_likelihood::EventLikelihood;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::Exp1;

/// Start number `index`. The first is the model's own. In the others each free coupling has a random phase,
/// and a size that gives it a random share of the intensity; shapes and ε stay where the model has them.
pub(crate) fn start(
    coordinates: &Coordinates,
    likelihoods: &[EventLikelihood<'_>],
    seed: u64,
    index: u64,
) -> Vec<f64> {
    let mut x = coordinates.start();
    if index == 0 {
        return x;
    }
    let point = coordinates.jets(&x);
    // For each variable, the value at which it alone gives an ordinary share of the first intensity that it moves.
    let mut sizes: Vec<Option<f64>> = vec![None; x.len()];
    for likelihood in likelihoods {
        let (couplings, gram) =
            (likelihood.source().couplings(&point), likelihood.normalisation().starting_gram());
        let slopes: Vec<Vec<Complex64>> =
            couplings.iter().map(|coupling| coupling.gradient(x.len())).collect();
        let amplitudes = likelihood.source().basis().terms.first().map_or(1, ExactSizeIterator::len);
        let mean_share =
            gram.total(&couplings.iter().map(ComplexJet::number).collect::<Vec<_>>()) / amplitudes as f64;
        for (variable, size) in sizes.iter_mut().enumerate() {
            let intensity_of_unit =
                gram.total(&slopes.iter().map(|slopes| slopes[variable]).collect::<Vec<_>>());
            *size = size.or((intensity_of_unit > 0.0).then(|| (mean_share / intensity_of_unit).sqrt()));
        }
    }
    let is_shape = |variable: &usize| {
        likelihoods.iter().any(|own| own.source().basis().shape_variables.contains(variable))
    };
    let (mut generator, bounds) = (stream(seed, Purpose::Starts, index), coordinates.bounds());

    for (position, coupling) in
        coordinates.parameters().couplings().iter().enumerate().filter(|(_, own)| !own.name.ends_with(".cp"))
    {
        let variables = coupling.parts.map(|part| coordinates.variable(part).filter(|own| !is_shape(own)));
        let size = variables.iter().flatten().next().and_then(|own| sizes[*own]).unwrap_or(1.0);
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
