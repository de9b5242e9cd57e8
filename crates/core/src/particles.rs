//! The particles that a decay may name without giving a mass, and the names of others that have spin.
//!
//! Masses are those of the Review of Particle Physics.

use std::sync::LazyLock;

use crate::spin::SpinParity;

/// What charge conjugation makes of a particle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conjugate {
    /// The particle is its own antiparticle, with this C parity.
    Itself(i8),
    Antiparticle(&'static str),
    /// K_S and K_L have neither.
    Mixture,
}

/// A particle of the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    pub name: &'static str,
    /// The mass in GeV. A virtual photon has none of its own.
    pub mass: Option<f64>,
    pub spin_parity: SpinParity,
    pub charge: i8,
    pub baryon_number: i8,
    /// The strangeness. It is `None` for K_S and K_L, which are mixtures of +1 and −1.
    pub strangeness: Option<i8>,
    /// Whether it has open charm or beauty, which no light resonance can pass on.
    pub is_heavy: bool,
    /// Photons and leptons have no isospin.
    pub twice_isospin: Option<i8>,
    pub conjugate: Conjugate,
    pub decays_weakly: bool,
}

impl Particle {
    /// Returns the G parity, C (−1)^I, which a pion shares with its neutral partner.
    pub fn g_parity(&self) -> Option<i8> {
        match (self.conjugate, self.twice_isospin?) {
            (Conjugate::Itself(c_parity), 0) => Some(c_parity),
            (_, 2) if self.baryon_number == 0 => Some(-1),
            _ => None,
        }
    }

    fn antiparticle(&self) -> Option<Self> {
        let Conjugate::Antiparticle(name) = self.conjugate else { return None };
        Some(Self {
            name,
            spin_parity: self.spin_parity.of_antiparticle(),
            charge: -self.charge,
            baryon_number: -self.baryon_number,
            strangeness: self.strangeness.map(|strangeness| -strangeness),
            conjugate: Conjugate::Antiparticle(self.name),
            ..*self
        })
    }
}

/// Describes an isoscalar meson that is its own antiparticle.
fn neutral(name: &'static str, mass: f64, spin: usize, parity: i8, c_parity: i8) -> Particle {
    Particle {
        name,
        mass: Some(mass),
        spin_parity: SpinParity::whole(spin, parity),
        charge: 0,
        baryon_number: 0,
        strangeness: Some(0),
        is_heavy: false,
        twice_isospin: Some(0),
        conjugate: Conjugate::Itself(c_parity),
        decays_weakly: false,
    }
}

/// Describes a pseudoscalar that decays weakly.
fn meson(
    [name, anti]: [&'static str; 2],
    mass: f64,
    charge: i8,
    strangeness: i8,
    twice_isospin: i8,
) -> Particle {
    Particle {
        charge,
        strangeness: Some(strangeness),
        is_heavy: mass > 1.8,
        twice_isospin: Some(twice_isospin),
        conjugate: Conjugate::Antiparticle(anti),
        decays_weakly: true,
        ..neutral(name, mass, 0, -1, 1)
    }
}

/// Describes a baryon of spin ½ that decays weakly.
fn baryon(names: [&'static str; 2], mass: f64, charge: i8, strangeness: i8, twice_isospin: i8) -> Particle {
    let spin_parity = SpinParity { twice_spin: 1, parity: 1 };
    Particle { spin_parity, baryon_number: 1, ..meson(names, mass, charge, strangeness, twice_isospin) }
}

fn lepton(names: [&'static str; 2], mass: f64) -> Particle {
    Particle { baryon_number: 0, twice_isospin: None, ..baryon(names, mass, -1, 0, 0) }
}

fn excited(ground_state: Particle) -> Particle {
    Particle { spin_parity: SpinParity::whole(1, -1), decays_weakly: false, ..ground_state }
}

static TABLE: LazyLock<Vec<Particle>> = LazyLock::new(|| {
    let kaon = meson(["K0", "K0bar"], 0.497611, 0, 1, 1);
    let mixed_kaon = Particle { strangeness: None, conjugate: Conjugate::Mixture, ..kaon };
    let photon = Particle { twice_isospin: None, ..neutral("gamma", 0.0, 1, -1, -1) };
    let omega_baryon = baryon(["Omega-", "Omegabar+"], 1.67245, -1, -3, 0);
    let particles = [
        meson(["pi+", "pi-"], 0.13957039, 1, 0, 2),
        Particle { twice_isospin: Some(2), ..neutral("pi0", 0.1349768, 0, -1, 1) },
        neutral("eta", 0.547862, 0, -1, 1),
        neutral("eta'", 0.95778, 0, -1, 1),
        neutral("eta_c", 2.98409, 0, -1, 1),
        meson(["K+", "K-"], 0.493677, 1, 1, 1),
        kaon,
        Particle { name: "KS", ..mixed_kaon },
        Particle { name: "KL", ..mixed_kaon },
        meson(["D+", "D-"], 1.86966, 1, 0, 1),
        meson(["D0", "D0bar"], 1.86484, 0, 0, 1),
        meson(["Ds+", "Ds-"], 1.96835, 1, 1, 0),
        meson(["B+", "B-"], 5.27941, 1, 0, 1),
        meson(["B0", "B0bar"], 5.27972, 0, 0, 1),
        meson(["Bs0", "Bs0bar"], 5.36693, 0, 1, 0),
        photon,
        Particle { name: "gamma*", mass: None, ..photon },
        Particle { decays_weakly: false, ..lepton(["e-", "e+"], 0.00051099895) },
        lepton(["mu-", "mu+"], 0.1056583755),
        neutral("omega", 0.78266, 1, -1, -1),
        neutral("phi", 1.019461, 1, -1, -1),
        excited(meson(["D*+", "D*-"], 2.01026, 1, 0, 1)),
        excited(meson(["D*0", "D*0bar"], 2.00685, 0, 0, 1)),
        excited(meson(["Ds*+", "Ds*-"], 2.1122, 1, 1, 0)),
        neutral("J/psi", 3.0969, 1, -1, -1),
        neutral("psi(2S)", 3.686097, 1, -1, -1),
        neutral("psi(3770)", 3.7737, 1, -1, -1),
        neutral("eta_c(2S)", 3.6378, 0, -1, 1),
        neutral("chi_c0", 3.41471, 0, 1, 1),
        neutral("chi_c1", 3.51067, 1, 1, 1),
        neutral("chi_c2", 3.55617, 2, 1, 1),
        neutral("h_c", 3.52537, 1, 1, -1),
        Particle { decays_weakly: false, ..baryon(["p", "pbar"], 0.93827208816, 1, 0, 1) },
        baryon(["n", "nbar"], 0.9395654205, 0, 0, 1),
        baryon(["Lambda", "Lambdabar"], 1.115683, 0, -1, 0),
        baryon(["Sigma+", "Sigmabar-"], 1.18937, 1, -1, 2),
        Particle { decays_weakly: false, ..baryon(["Sigma0", "Sigmabar0"], 1.192642, 0, -1, 2) },
        baryon(["Sigma-", "Sigmabar+"], 1.197449, -1, -1, 2),
        baryon(["Xi0", "Xibar0"], 1.31486, 0, -2, 1),
        baryon(["Xi-", "Xibar+"], 1.32171, -1, -2, 1),
        Particle { spin_parity: SpinParity { twice_spin: 3, parity: 1 }, ..omega_baryon },
        baryon(["Lambda_c+", "Lambda_cbar-"], 2.28646, 1, 0, 0),
        baryon(["Xi_c+", "Xi_cbar-"], 2.46779, 1, -1, 1),
        baryon(["Xi_c0", "Xi_cbar0"], 2.4705, 0, -1, 1),
        baryon(["Lambda_b0", "Lambda_bbar0"], 5.6196, 0, 0, 0),
    ];
    particles.iter().flat_map(|particle| [Some(*particle), particle.antiparticle()]).flatten().collect()
});

/// Returns the whole table.
pub fn particles() -> &'static [Particle] {
    &TABLE
}

/// Finds the table's entry for `name`.
pub fn particle(name: &str) -> Option<&'static Particle> {
    TABLE.iter().find(|particle| particle.name == name)
}

/// Finds the table's entry for `name`, if that is a pseudoscalar meson.
pub fn pseudoscalar(name: &str) -> Option<&'static Particle> {
    particle(name).filter(|particle| particle.spin_parity == SpinParity::PSEUDOSCALAR)
}

/// A family of particles that have spin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spinning {
    Photon,
    Lepton,
    Baryon,
    Meson,
}

const LEPTONS: [&str; 9] = ["e", "mu", "tau", "electron", "positron", "muon", "lepton", "nu", "neutrino"];
const NUCLEONS: [&str; 5] = ["p", "n", "proton", "neutron", "deuteron"];
const OTHER_BARYONS: [&str; 4] = ["lambda", "sigma", "xi", "delta"];
const VECTORS: [&str; 9] = ["jpsi", "psi", "upsilon", "rho", "omega", "phi", "hc", "hb", "zc"];
/// Mesons whose spin follows their letters, as in `f2(1270)`, `K1(1270)` and `chi_c1`.
const NUMBERED: [&str; 13] = ["a", "b", "f", "h", "k", "d", "ds", "bs", "pi", "eta", "etac", "chic", "chib"];

/// Finds the family of a particle with spin that goes by this name, however its charge, its bar and its mass are
/// written.
pub fn spinning(name: &str) -> Option<Spinning> {
    let family = name.split('(').next().unwrap_or(name);
    let spelled =
        family.replace('γ', "gamma").replace('ψ', "psi").replace('Λ', "Lambda").replace('ω', "omega");
    let plain = spelled.to_lowercase().replace("anti", "").replace("bar", "").replace("star", "*");
    let plain =
        plain.replace("prime", "").replace(|sign: char| !sign.is_ascii_alphanumeric() && sign != '*', "");
    let stem = plain.trim_end_matches(['0', '*']);
    let is_one_of = |names: &[&str], endings: &[&str]| {
        names.iter().any(|name| stem.strip_prefix(name).is_some_and(|ending| endings.contains(&ending)))
    };
    // The spin of `K0*` stands before the star, and the charge of `K*0` after it.
    let is_starred_vector = !family.contains("*_0")
        && plain.split_once('*').is_some_and(|(letters, _)| ["k", "d", "ds", "b", "bs"].contains(&letters));
    let has_spin_digit = NUMBERED.iter().any(|letters| {
        let rest = plain.strip_prefix(letters).map(|rest| rest.trim_start_matches('*'));
        rest.is_some_and(|rest| {
            rest.starts_with(['1', '2', '3', '4']) && rest.trim_end_matches(['0', '*']).len() == 1
        })
    });
    if particle(name).is_some_and(|known| known.spin_parity.twice_spin == 0) {
        None
    } else if is_one_of(&["gamma", "photon"], &[""]) {
        Some(Spinning::Photon)
    } else if is_one_of(&LEPTONS, &["", "plus", "minus"]) || is_one_of(&["nu"], &["e", "mu", "tau"]) {
        Some(Spinning::Lepton)
    } else if family.starts_with("Omega") || is_one_of(&OTHER_BARYONS, &["", "c", "b", "cc"]) {
        (family != "sigma").then_some(Spinning::Baryon)
    } else if is_one_of(&NUCLEONS, &[""]) {
        (family != "P").then_some(Spinning::Baryon)
    } else {
        let is_vector = is_one_of(&VECTORS, &["", "2", "3", "2s", "3770"]);
        (is_vector || is_starred_vector || has_spin_digit).then_some(Spinning::Meson)
    }
}

/// Whether the parity is positive, for a spinless particle whose decays conserve it.
pub fn strong_parity(name: &str) -> Option<bool> {
    let family = name.split('(').next().unwrap_or(name).to_lowercase().replace(['_', ' '], "");
    match family.as_str() {
        "eta" | "eta'" | "etac" | "etab" => Some(false),
        "chic0" | "chib0" => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn particles_with_spin_are_known_by_their_usual_names() {
        let with_spin = "J/psi Jpsi J/ψ psi(2S) psi' psi(3770) Upsilon(4S) chi_c1 chi_c2(1P) h_c omega omega(782) phi rho0 rho+ \
            K*(892)0 K*0 K*+ Kstar0 K1(1270)+ K2*(1430) K_2*+ D*+ D*0 Ds*+ D_s*+ Ds1(2460)+ a1(1260)+ f2(1270) gamma photon \
            e+ mu- tau+ nu_e anti-nu_mu p p+ pbar anti-p- n n0 N(1440) Lambda Lambda0 Lambdabar Lambda_c+ Lambda_b0 Sigma+ \
            Sigma0 Sigma*+ Xi- Xi_c0 Omega- Omega_c0 Delta++";
        for name in with_spin.split_whitespace() {
            assert!(spinning(name).is_some(), "{name}");
        }
        let spinless = "X Y P A B D K M0 chi_c0 eta_c(2S) eta(1405) pi(1300) f0(980) a0(980)+ K0*(1430) K0*(700)0 D0*(2300) \
            Ds0*(2317)+ Bc+ K_S0 KS0 sigma kappa pi pip Kp";
        for name in spinless.split_whitespace() {
            assert_eq!(spinning(name), None, "{name}");
        }
        for Particle { name, spin_parity, .. } in particles() {
            assert_eq!(spinning(name).is_some(), spin_parity.twice_spin > 0, "{name}");
        }
    }
}
