//! The radius d of each decay's barrier, and of each state's width.

use std::collections::HashMap;

use serde_json::Value;

use super::chains::{Chain, Mode};
use crate::yaml;

/// Every radius is this unless the file gives another, in GeV⁻¹.
const RADIUS: f64 = 3.0;

#[derive(Debug)]
pub(super) struct Radii {
    pub(super) usual: f64,
    /// By the titles of the modes.
    of_barriers: HashMap<String, f64>,
    of_widths: HashMap<String, f64>,
}

impl Radii {
    /// Reads `decay_d`. Chains share their decays and states, so these have the radius that the last chain gives them.
    pub(super) fn read(given: &Value, chains: &[Chain<'_>]) -> Self {
        let usual = yaml::number(given).unwrap_or(RADIUS);
        let mut radii = Self { usual, of_barriers: HashMap::new(), of_widths: HashMap::new() };
        // A map, too, reaches only as many decays of a chain as it has entries.
        let reached = chains.iter().flat_map(|chain| chain.modes.iter().zip(yaml::children(given)));
        for (mode, by_position) in reached {
            let written = if given.is_object() { &given[&mode.mother] } else { by_position };
            if let Some(radius) = yaml::number(written) {
                radii.of_barriers.insert(mode.title(), radius);
                radii.of_widths.insert(mode.mother.clone(), radius);
            }
        }
        radii
    }

    pub(super) fn of_barrier(&self, mode: &Mode) -> f64 {
        self.of_barriers.get(&mode.title()).copied().unwrap_or(self.usual)
    }

    pub(super) fn of_width(&self, state: &str) -> f64 {
        self.of_widths.get(state).copied().unwrap_or(self.usual)
    }
}
