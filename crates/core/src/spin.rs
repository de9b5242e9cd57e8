//! A spin and a parity, as model files write them.

use std::fmt;
use std::str::FromStr;

/// A spin and a parity, Jᴾ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpinParity {
    pub twice_spin: usize,
    /// The parity is +1 or −1.
    pub parity: i8,
}

/// A whole or half number, such as a spin or a helicity, which is held as twice its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HalfInteger(pub i32);

/// A text that is no spin and parity.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` is not a spin from 0 to 6 followed by a parity; write it like \"1-\", \"2+\" or \"3/2-\"")]
pub struct BadSpinParity(String);

impl SpinParity {
    pub const PSEUDOSCALAR: Self = Self::whole(0, -1);
    const HIGHEST_TWICE_SPIN: usize = 12;

    /// Makes that of a boson.
    pub const fn whole(spin: usize, parity: i8) -> Self {
        Self { twice_spin: 2 * spin, parity }
    }

    pub fn is_fermion(self) -> bool {
        self.twice_spin % 2 == 1
    }

    /// Returns that of the antiparticle, whose parity is the opposite for a fermion.
    #[must_use]
    pub fn of_antiparticle(self) -> Self {
        Self { parity: if self.is_fermion() { -self.parity } else { self.parity }, ..self }
    }
}

impl HalfInteger {
    /// Reads a number such as `2`, `+1/2` or `-3/2`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace(['−', '–'], "-").replace(' ', "");
        match text.strip_suffix("/2") {
            Some(odd) => odd.parse::<i8>().ok().filter(|odd| odd % 2 != 0).map(|odd| Self(odd.into())),
            None => text.parse::<i8>().ok().map(|whole| Self(2 * i32::from(whole))),
        }
    }
}

/// The format `{:+}` gives every number but zero its sign.
impl fmt::Display for HalfInteger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if f.sign_plus() && self.0 > 0 { "+" } else { "" };
        if self.0 % 2 == 0 { write!(f, "{sign}{}", self.0 / 2) } else { write!(f, "{sign}{}/2", self.0) }
    }
}

impl FromStr for SpinParity {
    type Err = BadSpinParity;

    fn from_str(text: &str) -> Result<Self, BadSpinParity> {
        let parse = |sign: &[char], parity: i8| {
            let HalfInteger(twice) = HalfInteger::parse(text.trim().strip_suffix(sign)?)?;
            Some(Self { twice_spin: twice.try_into().ok()?, parity })
        };
        let parsed = parse(&['+'], 1).or_else(|| parse(&['-', '−', '–'], -1));
        parsed
            .filter(|parsed| parsed.twice_spin <= Self::HIGHEST_TWICE_SPIN)
            .ok_or_else(|| BadSpinParity(text.into()))
    }
}

impl fmt::Display for SpinParity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", HalfInteger(self.twice_spin as i32), if self.parity > 0 { '+' } else { '-' })
    }
}
