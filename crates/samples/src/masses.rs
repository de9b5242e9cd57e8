//! Whether a file's particles are those that the model says, and in which units and order.

use std::fmt;

use argand_core::kinematics::dot;
use argand_core::{BLOCK, Column, Decay, FinalParticle};
use serde::Serialize;

use crate::dalitz;
use crate::decode::Decoder;
use crate::error::SampleProblem;
use crate::formula::FormulaInputs;
use crate::layout::{ColumnLayout, ElementValues};
use crate::momentum::StoredKinematics;
use crate::reading::{ComponentOrder, Reading, Units};

/// A particle's median mass may be this far from the model's, in GeV.
const PARTICLE_TOLERANCE: f64 = 0.015;
/// A median this close to another label's mass, and not to its own, means that two labels were swapped.
const EXACT: f64 = 0.001;
/// Below this mass, in GeV, noise in E and p outweighs the mass itself.
pub(crate) const LIGHT: f64 = 0.01;
/// A light particle's median m² may be this far from the model's, in GeV²: half way to the muon.
const LIGHT_TOLERANCE: f64 = 0.0055;
/// The final state's median mass may be this share away from the parent's.
const PARENT_TOLERANCE: f64 = 0.025;

/// A median mass found in a sample, beside the model's, in GeV.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MassCheck {
    /// The particle's label, or the parent's name.
    pub label: String,
    /// The median in the sample. It is negative if the stored four-vectors are spacelike.
    pub found: f64,
    /// The mass that the model has.
    pub expected: f64,
}

/// A convention is what a file's numbers leave unsaid: their units, and the order of their components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Convention {
    pub(crate) units: Units,
    pub(crate) order: ComponentOrder,
}

impl Convention {
    /// Takes what the user gave, and the standard for the rest.
    pub(crate) fn given(reading: &Reading) -> Self {
        Self {
            units: reading.units.unwrap_or(Units::GeV),
            order: reading.order.unwrap_or(ComponentOrder::ENERGY_FIRST),
        }
    }
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {:?}", self.order, self.units)
    }
}

pub(crate) fn signed_root(squared: f64) -> f64 {
    squared.abs().sqrt().copysign(squared)
}

/// Returns the root of the median of some squared masses, or NaN if none is finite.
fn median_mass(mut squares: Vec<f64>) -> f64 {
    squares.retain(|square| square.is_finite());
    let middle = squares.len() / 2;
    if squares.is_empty() {
        f64::NAN
    } else {
        signed_root(*squares.select_nth_unstable_by(middle, f64::total_cmp).1)
    }
}

fn fits(found: f64, particle: &FinalParticle) -> bool {
    if particle.mass < LIGHT {
        (found * found.abs() - particle.mass.powi(2)).abs() <= LIGHT_TOLERANCE
    } else {
        (found - particle.mass).abs() <= PARTICLE_TOLERANCE
    }
}

/// A file's first events that pass the cuts on its columns, under one convention.
struct MassTrial<'a> {
    decay: &'a Decay,
    convention: Convention,
    /// The median masses of the particles whose energies are stored.
    particles: Vec<Option<f64>>,
    parent: f64,
    /// Whether most points lie in the Dalitz plot. This can be false only for a sample of invariants.
    is_inside: bool,
}

impl<'a> MassTrial<'a> {
    fn new(numbers: &ElementValues, layout: &ColumnLayout, decay: &'a Decay, convention: Convention) -> Self {
        let mut particles = vec![Vec::new(); decay.finals.len()];
        let mut parent = Vec::new();
        let mut selected = Vec::new();
        let mut inside = 0;
        for offset in (0..numbers.rows).step_by(BLOCK) {
            let decoder = Decoder { decay, layout, convention, numbers, offset };
            let events = decoder.plain_events();
            let rows = decoder.rows();
            let total = match &layout.kinematics {
                StoredKinematics::Momenta(stored) => {
                    for (squares, stored) in particles.iter_mut().zip(stored) {
                        let (Some(energy), [_, x, y, z]) = decoder.particle(stored, 0.0) else { continue };
                        let momentum = [energy, x, y, z];
                        squares.extend(&dot(&momentum, &momentum).lanes()[..rows]);
                    }
                    inside += rows;
                    let total = events.momentum(decay.all());
                    dot(&total, &total)
                }
                StoredKinematics::Invariants(invariants) => {
                    let invariants = decoder.invariants(invariants);
                    inside += dalitz::place(&invariants, decay).outside.lanes()[..rows]
                        .iter()
                        .filter(|outside| **outside < 1.0)
                        .count();
                    dalitz::parent_squared(&invariants, decay)
                }
            };
            // These events have passed the other cuts, and a faulty cut is reported when all are read.
            let block = FormulaInputs {
                numbers: decoder.numbers,
                offset: decoder.offset,
                first_row: 0,
                events: &events,
            };
            let cuts = layout.cuts.iter().filter(|cut| cut.formula.is_kinematic());
            let passes =
                cuts.fold(Column::ONE, |passes, cut| cut.survivors(block, &passes).unwrap_or(passes));
            parent.extend(&total.lanes()[..rows]);
            selected.extend((0..rows).filter(|lane| passes.get(*lane) != 0.0).map(|lane| total.get(lane)));
        }
        let particles = particles
            .into_iter()
            .map(|squares| (!squares.is_empty()).then(|| median_mass(squares)))
            .collect();
        let parent = median_mass(if selected.is_empty() { parent } else { selected });
        Self { decay, convention, particles, parent, is_inside: 2 * inside >= numbers.rows }
    }

    fn measured(&self) -> impl Iterator<Item = (f64, &'a FinalParticle)> {
        self.particles
            .iter()
            .zip(&self.decay.finals)
            .filter_map(|(found, particle)| Some(((*found)?, particle)))
    }

    /// Finds another label whose mass `found` is, and says whether it is so exactly that the two must be swapped.
    fn twin(&self, found: f64, particle: &FinalParticle) -> Option<(&'a FinalParticle, bool)> {
        let gap = |other: &FinalParticle| (found - other.mass).abs();
        let twin = self
            .decay
            .finals
            .iter()
            .filter(|other| fits(found, other))
            .min_by(|left, right| gap(left).total_cmp(&gap(right)))?;
        let is_exact = if particle.mass < LIGHT && twin.mass < LIGHT {
            // Noise can give a neutrino any small mass, but hardly the electron's to four digits.
            twin.mass > particle.mass && gap(twin) < 1e-4 * twin.mass
        } else {
            gap(twin) < EXACT && gap(particle) > 3.0 * EXACT
        };
        Some((twin, is_exact))
    }

    /// Checks the masses that were found against the model's.
    fn verdict(&self) -> Result<(), SampleProblem> {
        let decay = self.decay;
        for (found, particle) in self.measured() {
            let twin = self.twin(found, particle);
            if fits(found, particle) && !twin.is_some_and(|(_, is_exact)| is_exact) {
                continue;
            }
            let remedy = match twin {
                Some((twin, _)) => format!("that is the mass of `{}`, so the labels seem to be swapped: say where each is with `--map`", twin.label),
                None => "check that the columns hold this particle's px, py, pz and E, and cut rows that were never filled".into(),
            };
            return Err(SampleProblem::WrongMass {
                what: format!("`{}`", particle.label),
                particle: particle.particle.clone(),
                found,
                expected: particle.mass,
                remedy,
            });
        }
        if (self.parent - decay.parent_mass).abs() > PARENT_TOLERANCE * decay.parent_mass
            || self.parent.is_nan()
        {
            return Err(SampleProblem::WrongMass {
                what: "the final state".into(),
                particle: decay.parent.clone(),
                found: self.parent,
                expected: decay.parent_mass,
                remedy: "check that the sample is of this decay, with all momenta in one frame".into(),
            });
        }
        if self.is_inside {
            return Ok(());
        }
        let message = format!(
            "most points lie outside the Dalitz plot of {}; say which pair each column is of, as in `s(a,b)=COLUMN`",
            decay.parent
        );
        Err(SampleProblem::of_key("map", message))
    }

    /// Returns how far the masses are from the model's, on a scale that treats GeV and MeV alike.
    fn distance(&self) -> f64 {
        let masses = self
            .measured()
            .map(|(found, particle)| (found, particle.mass))
            .chain([(self.parent, self.decay.parent_mass)]);
        let apart = |(found, expected): (f64, f64)| {
            ((found.abs() + LIGHT) / (expected + LIGHT)).ln().abs() + f64::from(found < -0.1) * 3.0
        };
        masses.map(apart).sum()
    }

    fn masses(&self) -> Vec<MassCheck> {
        let particles = self.measured().map(|(found, particle)| MassCheck {
            label: particle.label.clone(),
            found,
            expected: particle.mass,
        });
        particles
            .chain([MassCheck {
                label: self.decay.parent.clone(),
                found: self.parent,
                expected: self.decay.parent_mass,
            }])
            .collect()
    }
}

/// Lists the conventions that are worth a trial, with the given one first.
fn candidates(given: Convention, is_ordered: bool) -> Vec<Convention> {
    let orders = [given.order, ComponentOrder::ENERGY_FIRST, ComponentOrder::ENERGY_LAST];
    let mut conventions = vec![given];
    for &order in &orders[..if is_ordered { 1 } else { orders.len() }] {
        for convention in [Units::GeV, Units::MeV].map(|units| Convention { units, order }) {
            conventions.extend(Some(convention).filter(|convention| !conventions.contains(convention)));
        }
    }
    conventions
}

/// Finds the one convention under which `numbers` have the model's masses, and returns it with those masses. There
/// must be at least one row.
pub(crate) fn settle(
    numbers: &ElementValues,
    layout: &ColumnLayout,
    decay: &Decay,
    reading: &Reading,
) -> Result<(Convention, Vec<MassCheck>), SampleProblem> {
    let is_ordered = !layout.has_unnamed_components();
    let conventions = candidates(Convention::given(reading), is_ordered);
    let trials = conventions.into_iter().map(|convention| MassTrial::new(numbers, layout, decay, convention));
    let (allowed, excluded): (Vec<MassTrial<'_>>, Vec<_>) =
        trials.partition(|MassTrial { convention, .. }| {
            reading.units.is_none_or(|units| units == convention.units)
                && reading.order.is_none_or(|order| order == convention.order)
        });
    let mut fitting = allowed.iter().filter(|trial| trial.verdict().is_ok());
    let key =
        |first: Convention, second: Convention| if first.units == second.units { "order" } else { "units" };
    match (fitting.next(), fitting.next(), excluded.iter().find(|trial| trial.verdict().is_ok())) {
        (Some(only), None, _) => {
            if let Some((decay, momenta)) = &layout.partner {
                // Cuts are written in the first meson's labels.
                let partner_layout = ColumnLayout {
                    kinematics: StoredKinematics::Momenta(momenta.clone()),
                    cuts: Vec::new(),
                    ..layout.clone()
                };
                MassTrial::new(numbers, &partner_layout, decay, only.convention).verdict()?;
            }
            Ok((only.convention, only.masses()))
        }
        (Some(first), Some(second), _) => {
            let key = key(first.convention, second.convention);
            let [first, second] = [first.convention, second.convention].map(|convention| {
                if is_ordered { format!("{:?}", convention.units) } else { convention.to_string() }
            });
            Err(SampleProblem::TwoReadings { key, first, second })
        }
        (None, _, Some(MassTrial { convention, .. })) => {
            let (key, value) = match reading.units {
                Some(units) if units != convention.units => ("units", format!("{:?}", convention.units)),
                _ => ("order", convention.order.to_string()),
            };
            Err(SampleProblem::of_key(
                key,
                format!("the masses are not the model's as given, but are with `--{key} {value}`"),
            ))
        }
        (None, ..) => {
            let nearest = allowed.iter().min_by(|left, right| left.distance().total_cmp(&right.distance()));
            Err(nearest.and_then(|trial| trial.verdict().err()).unwrap_or(SampleProblem::NoEvents))
        }
    }
}
