//! Random starting points for a fit.

use std::f64::consts::PI;

use argand_core::random::{Purpose, stream};
use argand_core::{ComplexJet, Coordinates, Coupling, CouplingId};
use argand_likelihood::EventLikelihood;
use num_complex::Complex64;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

/// The most that the phase of a polar spline is made to wander from one knot to the next, in radians.
const LARGEST_KNOT_STEP: f64 = 0.6;
/// The scatter of the logarithm of a knot's magnitude.
const KNOT_SCATTER: f64 = 0.3;

/// The couplings that starts vary, which are all but the ε of CP violation.
fn couplings(coordinates: &Coordinates) -> impl Iterator<Item = (CouplingId, &Coupling)> {
    let all = coordinates.parameters().couplings().iter().enumerate();
    all.filter(|(_, coupling)| !coupling.name.ends_with(".cp"))
        .map(|(index, coupling)| (CouplingId(index), coupling))
}

/// The variables that starts vary.
pub(super) fn varied(coordinates: &Coordinates) -> Vec<usize> {
    let parts = couplings(coordinates).flat_map(|(_, coupling)| coupling.parts);
    parts.filter_map(|part| coordinates.variable(part)).collect()
}

/// Finds for each variable the value at which it alone gives an ordinary share of the first intensity that it moves.
fn natural_sizes(
    coordinates: &Coordinates,
    likelihoods: &[EventLikelihood<'_>],
    x: &[f64],
) -> Vec<Option<f64>> {
    let point = coordinates.slopes(x);
    let mut sizes = vec![None; x.len()];
    for likelihood in likelihoods {
        let couplings = likelihood.source().couplings(&point);
        let gram = likelihood.normalisation().starting_gram();
        let slopes: Vec<Vec<Complex64>> =
            couplings.iter().map(|coupling| coupling.gradient(x.len())).collect();
        let amplitudes = likelihood.source().basis().terms.first().map_or(1, ExactSizeIterator::len);
        let mean_share =
            gram.total(&Vec::from_iter(couplings.iter().map(ComplexJet::number))) / amplitudes as f64;
        for (variable, size) in sizes.iter_mut().enumerate() {
            let intensity_of_unit = gram.total(&Vec::from_iter(slopes.iter().map(|slopes| slopes[variable])));
            *size = size.or((intensity_of_unit > 0.0).then(|| (mean_share / intensity_of_unit).sqrt()));
        }
    }
    sizes
}

/// A smooth random change along the knots of a polar spline. Independent phases would tie its curve in loops.
struct Wander {
    /// Whether it is added to the written phases, and does not replace them.
    keeps_phases: bool,
    scale: f64,
    phase: f64,
    step: f64,
}

impl Wander {
    fn new(generator: &mut ChaCha8Rng) -> Self {
        Self {
            keeps_phases: generator.random(),
            scale: generator.sample::<f64, _>(Exp1).sqrt().max(0.3),
            phase: generator.random_range(-PI..PI),
            step: generator.random_range(0.0..LARGEST_KNOT_STEP),
        }
    }

    /// The next knot's magnitude and phase.
    fn moved(&mut self, [magnitude, phase]: [f64; 2], generator: &mut ChaCha8Rng) -> [f64; 2] {
        self.phase += self.step * generator.sample::<f64, _>(StandardNormal);
        let scatter = (KNOT_SCATTER * generator.sample::<f64, _>(StandardNormal)).exp();
        [magnitude * self.scale * scatter, self.phase + if self.keeps_phases { phase } else { 0.0 }]
    }
}

/// The starts of a fit. The first is its origin. In the others each free coupling has a random phase, and a size that
/// gives it a random share of the intensity; masses, widths and ε stay where the origin has them.
pub(crate) struct Starts<'a> {
    coordinates: &'a Coordinates,
    origin: Vec<f64>,
    natural_sizes: Vec<Option<f64>>,
    seed: u64,
}

impl<'a> Starts<'a> {
    pub(crate) fn new(
        coordinates: &'a Coordinates,
        likelihoods: &[EventLikelihood<'_>],
        origin: &[f64],
        seed: u64,
    ) -> Self {
        Self {
            coordinates,
            origin: origin.to_vec(),
            natural_sizes: natural_sizes(coordinates, likelihoods, origin),
            seed,
        }
    }

    /// Returns start number `index`.
    pub(crate) fn get(&self, index: u64) -> Vec<f64> {
        let Self { coordinates, origin, natural_sizes: sizes, seed } = self;
        let mut x = origin.clone();
        if index == 0 {
            return x;
        }
        let point = coordinates.values(origin);
        let bounds = coordinates.bounds();
        let mut generator = stream(*seed, Purpose::Starts, index);
        let mut wander = None;
        for (id, coupling) in couplings(coordinates) {
            let variables = coupling.parts.map(|part| coordinates.variable(part));
            let is_cartesian = coordinates.is_cartesian(id);
            let is_knot = !is_cartesian && !coordinates.parameters()[coupling.parts[1]].periodic;
            let values = if is_knot {
                let written = coupling.parts.map(|part| point[part].number());
                wander.get_or_insert_with(|| Wander::new(&mut generator)).moved(written, &mut generator)
            } else {
                wander = None;
                let natural = variables.iter().flatten().next().and_then(|variable| sizes[*variable]);
                let size =
                    natural.or(Some(point[id].number().norm()).filter(|size| *size > 0.0)).unwrap_or(1.0);
                let magnitude = size * generator.sample::<f64, _>(Exp1).sqrt();
                let phase = generator.random_range(-PI..PI);
                if is_cartesian {
                    [magnitude * phase.cos(), magnitude * phase.sin()]
                } else {
                    [magnitude, phase]
                }
            };
            for (variable, value) in variables.into_iter().zip(values) {
                let Some(variable) = variable else { continue };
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
}
