//! The spin factors of D → R c, R → a b, in closed form from the invariants.

use argand_core::Jet;

use crate::SpinFactor;

/// The squared masses that a three-body spin factor depends on.
pub(crate) struct ThreeBodyInvariants<'a> {
    pub(crate) parent: &'a Jet,
    /// These are the squared masses of a, b and c.
    pub(crate) particles: [&'a Jet; 3],
    pub(crate) ab: &'a Jet,
    /// s_ac − s_bc.
    pub(crate) asymmetry: &'a Jet,
    /// What stands in the projector: s_ab, or the squared nominal mass for `zemach_pole`.
    pub(crate) projector: &'a Jet,
}

impl ThreeBodyInvariants<'_> {
    /// W, which is the square of the largest Z₁ at this mass if the projector has the event's mass.
    fn squared_length(&self) -> Jet {
        let [a, b, c] = self.particles;
        let inverse = self.projector.recip();
        (self.ab - (self.parent + c) * 2.0 + (self.parent - c).square() * &inverse)
            * (self.ab - (a + b) * 2.0 + (b - a).square() * inverse)
    }

    /// Zemach's Z_L, for L from 1 to 3.
    fn zemach(&self, l: usize) -> Jet {
        let [a, b, c] = self.particles;
        let recoil = self.parent - c;
        let imbalance = b - a;
        let mut z = self.asymmetry.clone();
        if !imbalance.value().is_zero() {
            z.add_product(1.0, &(&recoil * &imbalance), &self.projector.recip());
        }
        if l == 1 {
            return z;
        }
        let w = self.squared_length();
        if l == 2 { z.square() - w / 3.0 } else { (z.square() - w * 0.6) * z }
    }

    /// The spin factor of a resonance of spin `l`, from 1 to 3, that is listed before the bachelor.
    pub(crate) fn spin_factor(&self, kind: SpinFactor, l: usize) -> Jet {
        let zemach = self.zemach(l);
        match kind {
            SpinFactor::Covariant => {
                let inverse = self.parent.recip();
                let x = (self.parent + self.ab - self.particles[2]) * &inverse * 0.5;
                let y = self.ab * inverse;
                zemach
                    * match l {
                        1 => -x,
                        2 => (x.square() * 2.0 + y) / 3.0,
                        _ => (x.square() * -0.4 - y * 0.6) * x,
                    }
            }
            SpinFactor::Helicity => {
                zemach * ((self.ab / self.parent).sqrt() * 0.25).powi(l as u32) * [1.0, 1.5, 2.5][l - 1]
            }
            SpinFactor::Legendre => {
                zemach * self.squared_length().sqrt().recip_or_zero().powi(l as u32) * [1.0, 1.5, 2.5][l - 1]
            }
            _ => zemach,
        }
    }
}
