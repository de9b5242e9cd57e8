//! The quantum numbers that selection rules ask for.

use crate::particles::{Conjugate, particle, strong_parity};
use crate::spin::SpinParity;

/// One kind of particle or resonance, as a vertex sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Species {
    pub name: String,
    pub spin_parity: SpinParity,
    /// The C parity, +1 or −1, of one that is its own antiparticle.
    pub c_parity: Option<i8>,
    pub antiparticle: Option<String>,
    pub decays_weakly: bool,
    pub is_massless: bool,
}

impl Species {
    /// Looks a particle up in the table. An unknown one is spinless, and mostly a pseudoscalar that decays weakly.
    pub fn named(name: &str) -> Self {
        let known = particle(name);
        let is_scalar = strong_parity(name);
        let otherwise = SpinParity::whole(0, if is_scalar == Some(true) { 1 } else { -1 });
        let (c_parity, antiparticle) = match known.map(|known| known.conjugate) {
            Some(Conjugate::Itself(c_parity)) => (Some(c_parity), None),
            Some(Conjugate::Antiparticle(name)) => (None, Some(name.into())),
            Some(Conjugate::Mixture) | None => (None, None),
        };
        Self {
            name: name.into(),
            spin_parity: known.map_or(otherwise, |known| known.spin_parity),
            c_parity,
            antiparticle,
            decays_weakly: known.map_or(is_scalar.is_none(), |known| known.decays_weakly),
            is_massless: known.is_some_and(|known| known.mass == Some(0.0)),
        }
    }

    /// Lists twice each projection of the spin, from +j down to −j.
    pub fn projections(&self) -> impl Iterator<Item = i32> + Clone + use<> {
        let twice_spin = self.spin_parity.twice_spin as i32;
        (0..=twice_spin).map(move |step| twice_spin - 2 * step)
    }

    /// Whether the particle can have twice this helicity. A massless one has only the two largest.
    pub fn has_helicity(&self, twice_helicity: i32) -> bool {
        !self.is_massless || twice_helicity.unsigned_abs() as usize == self.spin_parity.twice_spin
    }

    /// Lists twice each helicity that the particle can have.
    pub fn helicities(&self) -> Vec<i32> {
        self.projections().filter(|helicity| self.has_helicity(*helicity)).collect()
    }
}
