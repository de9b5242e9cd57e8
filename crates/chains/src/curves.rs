//! A resonance's lineshape over the masses that its decay allows.

use std::f64::consts::PI;

use argand_core::{BLOCK, Column, ComplexJet, Jet, Point, Subset};
use argand_propagators::{Lineshape, ReferenceMasses, Vertex};
use argand_spec::LineshapePoint;
use ndarray::Array1;

use crate::resonance::{ResonanceUse, ResonancesInUse};

/// So many points are spread evenly over the range, and as many again on each peak.
const POINTS: usize = 160;

/// Chooses the masses of a curve. The ends are left out, since some lineshapes do not exist exactly at threshold.
fn masses(lineshape: &dyn Lineshape, [low, high]: [f64; 2], point: &Point) -> Vec<f64> {
    let shares = || (0..POINTS).map(|step| (step as f64 + 0.5) / POINTS as f64);
    let mut masses: Vec<f64> = shares().map(|share| low + (high - low) * share).collect();
    for peak in lineshape.peaks(point) {
        masses.extend(
            shares()
                .map(|share| peak.mass + peak.width / 2.0 * (PI * (share - 0.5)).tan())
                .filter(|mass| *mass > low && *mass < high),
        );
    }
    for pair in lineshape.knots().windows(2) {
        masses.extend(shares().skip(5).step_by(10).map(|share| pair[0] + (pair[1] - pair[0]) * share));
    }
    masses.extend(lineshape.knots());
    masses.sort_by(f64::total_cmp);
    masses
}

impl ResonancesInUse<'_> {
    /// Returns the mass that stands for a daughter: its nominal one, or else the middle of its range.
    fn typical_mass(&self, (subset, resonance): (Subset, Option<usize>), point: &Point) -> f64 {
        let [low, high] = self.decay.mass_range(subset);
        let nominal = resonance.and_then(|index| self.resonances[index].lineshape.nominal_mass());
        nominal.map_or(if subset.size() == 1 { low } else { (low + high) / 2.0 }, |id| point[id].number())
    }

    /// Returns a resonance's lineshape at the given masses, in one of its decays.
    fn lineshape(&self, used: &ResonanceUse, masses: &Column, point: &Point) -> ComplexJet {
        let resonance = &self.resonances[used.resonance];
        let first = used.daughters[0];
        let second = match used.daughters[1..] {
            [second] => second,
            _ => (used.subset().without(first.0), None),
        };
        let vertex = Vertex {
            s: masses.map(|mass| mass * mass).into(),
            masses: [first, second].map(|daughter| Jet::from(self.typical_mass(daughter, point))),
            reference_masses: ReferenceMasses::OfEvent,
            l: used.l,
            radius: point[resonance.barrier.radius].clone(),
            sub_threshold: self.sub_threshold,
            highest: self.decay.mass_range(used.subset())[1],
        };
        resonance.lineshape.value(&vertex, point)
    }

    /// Traces a resonance's lineshape as it stands in the first chain that has it.
    pub fn trace(&self, resonance: usize, point: &Point) -> Vec<LineshapePoint> {
        let Some(used) = self.uses_of(resonance).next() else { return Vec::new() };
        let lineshape = &*self.resonances[resonance].lineshape;
        let mut points = Vec::new();
        for masses in masses(lineshape, self.decay.mass_range(used.subset()), point).chunks(BLOCK) {
            let value = self.lineshape(used, &Column::from_slice(masses), point);
            for (lane, mass) in masses.iter().enumerate().filter(|(lane, _)| value.get(*lane).is_finite()) {
                let gradients = [&value.re, &value.im].map(|part| {
                    let mut gradient = Array1::zeros(point.variables());
                    part.slopes().for_each(|(variable, slope)| gradient[variable] = slope.get(lane));
                    gradient
                });
                let is_knot = lineshape.knots().contains(mass);
                points.push(LineshapePoint { mass: *mass, value: value.get(lane), gradients, is_knot });
            }
        }
        points
    }
}
