//! A lineshape as a formula in s with numbers for all else, which another program can evaluate.

use argand_core::Jet;

use crate::Vertex;
use crate::barrier::barrier_polynomial_text;

/// A lineshape at one vertex of fixed masses, and at fixed values of its parameters.
#[derive(Clone, Debug)]
pub struct WrittenOut {
    /// Its only names are `s`, `i` and those of functions.
    pub formula: String,
    /// The same function, if it is an ordinary Breit-Wigner.
    pub breit_wigner: Option<PlainBreitWigner>,
}

/// A Breit-Wigner with a running width, whose mass lies above its threshold.
#[derive(Clone, Copy, Debug)]
pub struct PlainBreitWigner {
    pub mass: f64,
    pub width: f64,
    pub daughters: [f64; 2],
    pub l: usize,
    pub radius: f64,
}

impl From<String> for WrittenOut {
    fn from(formula: String) -> Self {
        Self { formula, breit_wigner: None }
    }
}

/// Writes a number with all its digits, so that it can stand anywhere in a formula.
pub fn number_text(value: f64) -> String {
    if value.is_sign_negative() { format!("({value:?})") } else { format!("{value:?}") }
}

pub(crate) fn text_of(jet: &Jet) -> String {
    number_text(jet.number())
}

/// Writes q² of two masses as a formula in the text `s`.
pub fn breakup_squared_text(s: &str, [a, b]: [f64; 2]) -> String {
    if a == b {
        return format!("({s}/4 - {a:?}^2)");
    }
    format!("(({s} - ({a:?} + {b:?})^2)*({s} - ({a:?} - {b:?})^2)/(4*{s}))")
}

impl Vertex {
    pub(crate) fn daughter_masses(&self) -> [f64; 2] {
        self.masses.each_ref().map(Jet::number)
    }

    pub(crate) fn q2_text(&self) -> String {
        breakup_squared_text("s", self.daughter_masses())
    }

    /// Writes [`Self::mass_times_width`].
    pub(crate) fn mass_times_width_text(&self, mass: &Jet, width: &Jet) -> String {
        let scale = text_of(&self.mass_times_width(&1.0.into(), mass, width));
        let q2 = self.q2_text();
        let barrier = barrier_polynomial_text(self.l, &format!("({}^2*{q2})", text_of(&self.radius)));
        format!("{scale}*sqrt({q2})^{}/sqrt(s)/{barrier}", 2 * self.l + 1)
    }
}

/// Writes 1/(m₀² − s − i·`absorptive`).
pub(crate) fn propagator_text(mass: &Jet, absorptive: &str) -> String {
    format!("1/({}^2 - s - i*{absorptive})", text_of(mass))
}
