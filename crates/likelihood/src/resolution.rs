//! A source's intensity, convolved with a Gaussian in one invariant mass.

use std::f64::consts::TAU;
use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Decay, EventBlock, FourVector, Jet, Observable, Peak, Point,
    PreparedBlock, SamplingChannel, Subset, Variable,
};

use crate::mass_shift::SubsystemFrames;

/// The Gaussian is followed to so many σ.
const REACH: f64 = 4.2;
/// The grid's relative error is e to the minus this.
const ACCURACY: f64 = 9.0;
/// Widths are rounded down to so many steps for each factor of two, so that fits that end near each other have the
/// same grid, and likelihoods that can be compared.
const WIDTHS_PER_OCTAVE: f64 = 2.0;

/// Finds the narrowest peak in the mass of `subset` that lies in or near its range.
pub fn narrowest_peak(source: &dyn AmplitudeSource, point: &Point, subset: Subset) -> Option<Peak> {
    let [low, high] = source.decay().mass_range(subset);
    let peaks = source.channels(point).into_iter().flat_map(|channel| channel.peaks());
    let near = peaks.filter(|(of_peak, peak)| {
        *of_peak == subset && (low - peak.width..high + peak.width).contains(&peak.mass)
    });
    near.map(|(_, peak)| peak).min_by(|left, right| left.width.total_cmp(&right.width))
}

/// A grid of equally spaced masses about an event's own, on which the resolution is summed. On a Gaussian times a
/// function with a pole a distance a from the real axis, its error is exp(a²/2σ² − 2πa/h) for a step h. The error
/// of Gauss-Hermite points falls far more slowly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SmearingGrid {
    subset: Subset,
    sigma: f64,
    /// The narrowest peak's mass, if identical particles are told apart by it.
    centre: f64,
    step: f64,
}

impl SmearingGrid {
    /// Makes a grid for a resolution `sigma` that is fine enough for the narrowest peak at `point`.
    pub fn new(source: &dyn AmplitudeSource, point: &Point, subset: Subset, sigma: f64) -> Self {
        let peak = narrowest_peak(source, point, subset).map(|Peak { mass, width }| {
            let width = ((width.log2() * WIDTHS_PER_OCTAVE).floor() / WIDTHS_PER_OCTAVE).exp2();
            Peak { mass: (mass / width).round() * width, width }
        });
        let centre = peak.filter(|_| source.decay().permutations().len() > 1).map_or(0.0, |peak| peak.mass);
        // A pole further out than this limits the step less than the Gaussian itself does.
        let distance =
            peak.map_or(f64::INFINITY, |peak| peak.width / 2.0).min((2.0 * ACCURACY).sqrt() * sigma);
        Self { subset, sigma, centre, step: TAU * distance / (ACCURACY + 0.5 * (distance / sigma).powi(2)) }
    }

    /// Returns the number of masses, each of which costs what the whole model costs without resolution.
    pub fn size(&self) -> usize {
        2 * (REACH * self.sigma / self.step).ceil().min(1e9) as usize + 1
    }
}

/// A source whose intensity is convolved with a Gaussian in one mass. Each mass of the grid is a state of its own,
/// weighted by the Gaussian and by phase space.
#[derive(Debug)]
pub struct Convolved {
    source: Arc<dyn AmplitudeSource>,
    grid: SmearingGrid,
    basis: Basis,
}

/// Takes, for each event, `first` where `choice` is positive and `second` elsewhere.
fn select(choice: &Column, first: &[FourVector], second: &[FourVector]) -> Vec<FourVector> {
    let pick = |first, second| {
        Column::combine(
            [choice, first, second],
            |[choice, first, second]| if choice > 0.0 { first } else { second },
        )
    };
    first
        .iter()
        .zip(second)
        .map(|(first, second)| [0, 1, 2, 3].map(|axis| pick(&first[axis], &second[axis])))
        .collect()
}

impl Convolved {
    pub fn new(source: Arc<dyn AmplitudeSource>, grid: SmearingGrid) -> Self {
        let inner = source.basis();
        let basis = Basis { states: inner.states * grid.size(), ..inner.clone() };
        Self { source, grid, basis }
    }

    /// Relabels identical particles so that the smeared mass is the combination nearest the peak.
    fn nearest_image(&self, events: &EventBlock) -> EventBlock {
        let centre = self.grid.centre;
        let block = |momenta| EventBlock::new(momenta, events.first_row, events.rows);
        self.decay().permutations().iter().skip(1).fold(block(events.momenta.clone()), |best, order| {
            let image = block(order.iter().map(|particle| events.momenta[*particle].clone()).collect());
            let masses = [&best, &image].map(|events| Observable::Mass(self.grid.subset).evaluate(events));
            let gain = Column::combine(masses.each_ref(), |[best, image]| {
                (best - centre).abs() - (image - centre).abs()
            });
            block(select(&gain, &image.momenta, &best.momenta))
        })
    }
}

impl AmplitudeSource for Convolved {
    fn decay(&self) -> &Decay {
        self.source.decay()
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        self.source.couplings(point)
    }

    /// Prepares the source at each mass in turn, and appends the roots of the masses' weights.
    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        let events = self.nearest_image(events);
        let SmearingGrid { subset, sigma, step, .. } = self.grid;
        let frames = SubsystemFrames::new(&events, subset, self.decay());
        let mut prepared = Vec::new();
        let mut weights = Vec::new();
        let mut total = Column::ZERO;
        for node in 0..self.grid.size() {
            let shift = step * (node as f64 - (self.grid.size() / 2) as f64);
            let (momenta, density) = frames.at(&frames.mass.map(|mass| mass + shift));
            // An event on the boundary has no angles to keep, and is left with its own mass.
            let gaussian = (-0.5 * (shift / sigma).powi(2)).exp();
            let least = if shift == 0.0 { 1e-200 } else { 0.0 };
            let exists = Column::combine([&density, &momenta[0][0]], |[density, energy]| {
                f64::from(density > 0.0 && (density * energy) < f64::MAX)
            });
            let weight =
                Column::combine(
                    [&exists, &density],
                    |[exists, density]| if exists > 0.0 { gaussian * density } else { least },
                );
            let momenta =
                Vec::from_iter(momenta.iter().map(|momentum| self.decay().frame.in_laboratory(momentum)));
            let moved =
                EventBlock::new(select(&exists, &momenta, &events.momenta), events.first_row, events.rows);
            prepared.extend(self.source.prepare(&moved).0);
            total.add_scaled(1.0, &weight);
            weights.push(weight);
        }
        let root = |weight: &Column| {
            Jet::from(Column::combine([weight, &total], |[weight, total]| (weight / total).sqrt()))
        };
        prepared.push(weights.iter().map(root).collect());
        PreparedBlock(prepared)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let (nodes, roots) = prepared.0.split_at(prepared.0.len() - 1);
        let at_node = |(values, root): (&[Vec<Jet>], &Jet)| {
            self.source
                .amplitudes(&PreparedBlock(values.to_vec()), point)
                .iter()
                .map(|amplitude| amplitude * root)
                .collect::<Vec<_>>()
        };
        nodes.chunks(nodes.len() / self.grid.size()).zip(&roots[0]).flat_map(at_node).collect()
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        self.source.channels(point)
    }

    fn variables(&self) -> Vec<Variable> {
        self.source.variables()
    }
}
