//! The pseudoscalar mesons that a decay may name without giving a mass.
//!
//! Masses are those of the 2026 Review of Particle Physics.

/// A pseudoscalar meson.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    pub name: &'static str,
    /// In GeV.
    pub mass: f64,
    pub charge: i8,
    /// `None` for K_S and K_L, which are mixtures of +1 and −1.
    pub strangeness: Option<i8>,
    pub twice_isospin: i8,
    pub g_parity: Option<i8>,
}

const fn light(name: &'static str, mass: f64, charge: i8, twice_isospin: i8, g_parity: i8) -> Particle {
    Particle { name, mass, charge, strangeness: Some(0), twice_isospin, g_parity: Some(g_parity) }
}

const fn flavoured(
    name: &'static str,
    mass: f64,
    charge: i8,
    strangeness: Option<i8>,
    twice_isospin: i8,
) -> Particle {
    Particle { name, mass, charge, strangeness, twice_isospin, g_parity: None }
}

const TABLE: &[Particle] = &[
    light("pi+", 0.13957039, 1, 2, -1),
    light("pi-", 0.13957039, -1, 2, -1),
    light("pi0", 0.1349768, 0, 2, -1),
    light("eta", 0.547862, 0, 0, 1),
    light("eta'", 0.95778, 0, 0, 1),
    light("eta_c", 2.98409, 0, 0, 1),
    flavoured("K+", 0.493677, 1, Some(1), 1),
    flavoured("K-", 0.493677, -1, Some(-1), 1),
    flavoured("K0", 0.497611, 0, Some(1), 1),
    flavoured("K0bar", 0.497611, 0, Some(-1), 1),
    flavoured("KS", 0.497611, 0, None, 1),
    flavoured("KL", 0.497611, 0, None, 1),
    flavoured("D+", 1.86966, 1, Some(0), 1),
    flavoured("D-", 1.86966, -1, Some(0), 1),
    flavoured("D0", 1.86484, 0, Some(0), 1),
    flavoured("D0bar", 1.86484, 0, Some(0), 1),
    flavoured("Ds+", 1.96835, 1, Some(1), 0),
    flavoured("Ds-", 1.96835, -1, Some(-1), 0),
    flavoured("B+", 5.27941, 1, Some(0), 1),
    flavoured("B-", 5.27941, -1, Some(0), 1),
    flavoured("B0", 5.27972, 0, Some(0), 1),
    flavoured("B0bar", 5.27972, 0, Some(0), 1),
    flavoured("Bs0", 5.36693, 0, Some(1), 0),
    flavoured("Bs0bar", 5.36693, 0, Some(-1), 0),
];

/// The whole table.
pub fn particles() -> &'static [Particle] {
    TABLE
}

/// The table's entry for `name`.
pub fn particle(name: &str) -> Option<&'static Particle> {
    TABLE.iter().find(|particle| particle.name == name)
}
