//! The places, masses and widths at which a new state is sought.

use argand_chains::{ChainText, NEW_STATE, is_exotic, without_partners};
use argand_core::{Observable, SpinParity};
use argand_report::{MapCell, significance_map};
use argand_spec::CandidateFilter;
use serde_json::{Map, Value, json};

use super::candidates::Candidate;
use crate::model::Model;

/// The widths of the grid in GeV. Its masses are half a width apart.
const WIDTHS: [f64; 3] = [0.04, 0.1, 0.25];
const WIDTH_BOUNDS: [f64; 2] = [0.005, 0.8];
/// Unless others are asked for, every spin up to half of this is tried, with both parities.
const HIGHEST_TWICE_SPIN: usize = 5;

/// One place in the decay for a state of one spin and parity.
pub(super) struct Placement {
    /// The chain, in which the state has the name [`NEW_STATE`].
    chain: String,
    pub(super) spin_parity: SpinParity,
    mass: Observable,
    range: [f64; 2],
    /// Whether it decays to two particles that have masses, so that its width can run.
    has_running_width: bool,
    pub(super) is_exotic: bool,
}

/// A mass and a width in GeV.
#[derive(Clone, Copy)]
pub(super) struct Pole {
    pub(super) mass: f64,
    pub(super) width: f64,
}

impl Placement {
    fn new(chain: String, spin_parity: SpinParity, model: &Model) -> Option<Self> {
        let decay = model.source().decay();
        let text: ChainText = without_partners(&chain).unwrap_or(&chain).parse().ok()?;
        let subset =
            text.resonances().into_iter().find(|resonance| resonance.name == NEW_STATE)?.subset(decay);
        let parts = decay.parts(subset);
        let has_running_width = parts.len() == 2 && parts.iter().all(|part| decay.threshold(*part) > 0.0);
        Some(Self {
            chain,
            spin_parity,
            mass: Observable::Mass(subset),
            range: decay.mass_range(subset),
            has_running_width,
            is_exotic: is_exotic(decay, subset),
        })
    }

    /// Lists the places for states of these spins and parities, or else of the usual ones.
    pub(super) fn all_in(model: &Model, wanted: &[SpinParity]) -> Vec<Self> {
        let usual = (0..=HIGHEST_TWICE_SPIN)
            .flat_map(|twice_spin| [1, -1].map(|parity| SpinParity { twice_spin, parity }));
        let of_kind = |spin_parity: SpinParity| {
            let filter = CandidateFilter { new_state: Some(spin_parity), ..CandidateFilter::default() };
            let chains = model.source_model().candidates(&filter).unwrap_or_default();
            chains.into_iter().filter_map(move |chain| Self::new(chain, spin_parity, model))
        };
        wanted.iter().copied().chain(usual.filter(|_| wanted.is_empty())).flat_map(of_kind).collect()
    }

    pub(super) fn grid(&self) -> Vec<Pole> {
        let [low, high] = self.range;
        let row = |width: f64| {
            let count = (2.0 * (high - low) / width).ceil().max(1.0);
            (0..count as usize)
                .map(move |step| Pole { mass: low + (high - low) * (step as f64 + 0.5) / count, width })
        };
        WIDTHS.into_iter().flat_map(row).collect()
    }

    fn with_shape(&self, name: &str, [mass, width]: [Value; 2]) -> Candidate {
        let kind = if self.has_running_width { "breit_wigner" } else { "constant_width" };
        let entry =
            json!({"jp": self.spin_parity.to_string(), "lineshape": {kind: {"mass": mass, "width": width}}});
        Candidate {
            resonances: Map::from_iter([(name.into(), entry)]),
            ..Candidate::of_chain(&self.chain.replace(NEW_STATE, name))
        }
    }

    /// Makes the candidate in which the state has this name and a fixed pole.
    pub(super) fn fixed_at(&self, name: &str, pole: Pole) -> Candidate {
        self.with_shape(name, [pole.mass.into(), pole.width.into()])
    }

    /// Makes the candidate in which the state has this name and a pole that floats.
    pub(super) fn floating_from(&self, name: &str, pole: Pole) -> Candidate {
        let free =
            |value: f64, [min, max]: [f64; 2]| json!({"value": value, "free": true, "min": min, "max": max});
        self.with_shape(
            name,
            [
                free(pole.mass, [self.range[0] + 1e-3, self.range[1] + WIDTHS[2]]),
                free(pole.width, WIDTH_BOUNDS),
            ],
        )
    }

    /// Draws the score test's χ² at each point of the grid.
    pub(super) fn map(&self, chi2: &[Option<f64>], model: &Model) -> String {
        let grid = self.grid();
        let cell = |(pole, chi2): (&Pole, &Option<f64>)| {
            let row = WIDTHS.iter().position(|width| *width == pole.width)?;
            let half_step = (self.range[1] - self.range[0])
                / grid.iter().filter(|other| other.width == pole.width).count() as f64
                / 2.0;
            Some(MapCell {
                masses: [pole.mass - half_step, pole.mass + half_step],
                row,
                sigma: argand_goodness::sigmas((*chi2)?, 2.0),
            })
        };
        let cells = Vec::from_iter(grid.iter().zip(chi2).filter_map(cell));
        let title =
            format!("{}, with spin and parity {}", self.chain.replace(NEW_STATE, "X"), self.spin_parity);
        significance_map(&cells, &WIDTHS, &self.mass, model.source().decay(), &title)
    }
}
