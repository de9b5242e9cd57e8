//! The format's three topologies, and its events.

use argand_chains::sign_of;
use argand_core::kinematics::open_breakup_squared;
use serde_json::{Value, json};

/// A decay in which particles i and j form a pair and k recoils. (i, j, k) is cyclic, and counts from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Topology {
    pub(super) bachelor: usize,
}

impl Topology {
    pub(super) const ALL: [Self; 3] = [Self { bachelor: 0 }, Self { bachelor: 1 }, Self { bachelor: 2 }];

    pub(super) fn pair(self) -> [usize; 2] {
        [(self.bachelor + 1) % 3, (self.bachelor + 2) % 3]
    }

    pub(super) fn pair_node(self) -> Value {
        json!(self.pair().map(|particle| particle + 1))
    }

    pub(super) fn node(self) -> Value {
        json!([self.pair_node(), self.bachelor + 1])
    }

    /// Returns the sign between a chain of the format and the same one of argand, given twice each final spin.
    ///
    /// The format aligns spins by angles of less than a half turn. In two topologies, one particle's frame has thereby
    /// lost a full turn, which argand keeps.
    pub(super) fn alignment_sign(self, twice_spins: [usize; 3]) -> f64 {
        sign_of([0, twice_spins[2], twice_spins[1]][self.bachelor] as i32)
    }

    /// Makes the event in which the pair has this mass, and its first particle this helicity angle.
    pub(super) fn event(
        self,
        parent_mass: f64,
        masses: [f64; 3],
        pair_mass: f64,
        cos_theta: f64,
    ) -> [[f64; 4]; 3] {
        let [first, second] = self.pair();
        let recoil = open_breakup_squared(parent_mass.powi(2), pair_mass, masses[self.bachelor]).sqrt();
        let q = open_breakup_squared(pair_mass.powi(2), masses[first], masses[second]).sqrt();
        let gamma = recoil.hypot(pair_mass) / pair_mass;
        let boosted = |mass: f64, side: f64| {
            let energy = q.hypot(mass);
            let along = side * q * cos_theta;
            let across = side * q * (1.0 - cos_theta * cos_theta).sqrt();
            [
                gamma * energy + recoil / pair_mass * along,
                across,
                0.0,
                gamma * along + recoil / pair_mass * energy,
            ]
        };
        let mut momenta = [[recoil.hypot(masses[self.bachelor]), 0.0, 0.0, -recoil]; 3];
        momenta[first] = boosted(masses[first], 1.0);
        momenta[second] = boosted(masses[second], -1.0);
        momenta
    }
}
