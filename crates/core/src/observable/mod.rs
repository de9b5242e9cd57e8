//! Kinematic variables to plot and to cut on: masses, decay angles and production angles.

mod angles;
mod standard;
#[cfg(test)]
mod tests;

use std::f64::consts::PI;

pub use self::standard::Variable;
use crate::column::Column;
use crate::decay::{Decay, Subset};
use crate::events::EventBlock;
use crate::frame::ParentFrame;
use crate::kinematics::dot;
use crate::spelling::hint;

/// A function of an event's momenta. In a name, each argument is a label, or several with spaces between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observable {
    /// `m(a,b,…)` is the invariant mass of some particles.
    Mass(Subset),
    /// `s(a,b,…)` is their squared invariant mass.
    MassSquared(Subset),
    /// `cos_helicity(a,b)`: the cosine of the angle, in the rest frame of the pair, between `a` and the
    /// pair's line of flight in the rest frame of `mother`. That is the parent, or (a,b,c) for `cos_helicity(a,b,c)`.
    CosHelicity { a: Subset, b: Subset, mother: Subset },
    /// `plane_angle(a,b,c,d)`: the angle from a × b to c × d about a + b, in the rest frame of all four.
    PlaneAngle([Subset; 4]),
    /// `chi(a,b,c,d)`: the azimuth of a minus that of c, about a + b in the parent's rest frame. This is the
    /// χ of a semileptonic decay, and π minus the plane angle.
    Chi([Subset; 4]),
    /// `cos_theta(a)`: the cosine of a's polar angle in the parent's frame.
    CosTheta(Subset, ParentFrame),
    /// `phi(a)`: a's azimuth in the parent's frame.
    Phi(Subset, ParentFrame),
    /// `phi_helicity(a,b)`: the azimuth of a about the pair's line of flight in the parent's frame, with y along
    /// z × flight.
    PhiHelicity([Subset; 2], ParentFrame),
    /// `cos_normal(a,b,c)`: the cosine of the angle, in the rest frame of the three, between a × b and their line of
    /// flight in the parent's frame. If they are the whole final state, z takes the place of that line.
    CosNormal([Subset; 3], ParentFrame),
}

/// Why a variable's name was refused.
#[derive(Debug, thiserror::Error)]
pub enum ObservableError {
    #[error(
        "write m(a,b), s(a,b) or cos_helicity(a,b) with different labels; for more bodies also m(a,b,c), s(a,b,c), cos_helicity(a,b,c), plane_angle(a,b,c,d) or chi(a,b,c,d); \
         and for production angles cos_theta(a), phi(a), phi_helicity(a,b) or cos_normal(a,b,c)"
    )]
    Syntax,
    #[error("`{label}` is not a label of this decay; {hint}")]
    UnknownLabel { label: String, hint: String },
}

/// Reads the arguments of a name, in which no particle may stand twice.
fn arguments(text: &str, decay: &Decay) -> Result<Vec<Subset>, ObservableError> {
    let mut arguments = Vec::new();
    let mut used = Subset::of([]);
    for argument in text.split(',') {
        let before = used;
        for label in argument.split_whitespace() {
            let unknown = || ObservableError::UnknownLabel {
                label: label.into(),
                hint: hint(label, &decay.all_labels()),
            };
            let particle = decay.labelled(label).ok_or_else(unknown)?;
            if used.without(particle) != used {
                return Err(ObservableError::Syntax);
            }
            used = used.union(particle);
        }
        if used == before {
            return Err(ObservableError::Syntax);
        }
        arguments.push(used.without(before));
    }
    Ok(arguments)
}

impl Observable {
    /// These are the functions that [`Self::parse`] knows.
    pub const FUNCTIONS: [&str; 9] =
        ["m", "s", "cos_helicity", "plane_angle", "chi", "cos_theta", "phi", "phi_helicity", "cos_normal"];

    /// Makes `cos_helicity(a,b)` of the final-state particles at two positions.
    pub fn helicity_of([a, b]: [usize; 2], decay: &Decay) -> Self {
        Self::CosHelicity { a: Subset::of([a]), b: Subset::of([b]), mother: decay.all() }
    }

    /// Reads a name such as `m(a,b)`, whose arguments are labels of the decay.
    pub fn parse(text: &str, decay: &Decay) -> Result<Self, ObservableError> {
        let call = text.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let (function, text) = call.ok_or(ObservableError::Syntax)?;
        let arguments = arguments(text, decay)?;
        let subset: Subset = arguments.iter().copied().collect();
        let is_part = subset != decay.all();
        match (function.trim(), arguments.as_slice()) {
            ("m", _) if is_part && subset.size() > 1 => Ok(Self::Mass(subset)),
            ("s", _) if is_part && subset.size() > 1 => Ok(Self::MassSquared(subset)),
            ("cos_helicity", &[a, b]) if is_part => Ok(Self::CosHelicity { a, b, mother: decay.all() }),
            ("cos_helicity", &[a, b, _]) => Ok(Self::CosHelicity { a, b, mother: subset }),
            ("plane_angle", &[a, b, c, d]) => Ok(Self::PlaneAngle([a, b, c, d])),
            ("chi", &[a, b, c, d]) => Ok(Self::Chi([a, b, c, d])),
            ("cos_theta", _) if is_part => Ok(Self::CosTheta(subset, decay.frame)),
            ("phi", _) if is_part => Ok(Self::Phi(subset, decay.frame)),
            ("phi_helicity", &[a, b]) if is_part => Ok(Self::PhiHelicity([a, b], decay.frame)),
            ("cos_normal", &[a, b, c]) => Ok(Self::CosNormal([a, b, c], decay.frame)),
            _ => Err(ObservableError::Syntax),
        }
    }

    /// Returns the function's name and its arguments.
    pub fn call(&self, decay: &Decay) -> (&'static str, Vec<Subset>) {
        match *self {
            Self::Mass(subset) => ("m", decay.parts(subset)),
            Self::MassSquared(subset) => ("s", decay.parts(subset)),
            Self::CosHelicity { a, b, mother } => {
                let third = (mother != decay.all()).then(|| mother.without(a.union(b)));
                ("cos_helicity", [a, b].into_iter().chain(third).collect())
            }
            Self::PlaneAngle(arguments) => ("plane_angle", arguments.into()),
            Self::Chi(arguments) => ("chi", arguments.into()),
            Self::CosTheta(subset, _) => ("cos_theta", decay.parts(subset)),
            Self::Phi(subset, _) => ("phi", decay.parts(subset)),
            Self::PhiHelicity(arguments, _) => ("phi_helicity", arguments.into()),
            Self::CosNormal(arguments, _) => ("cos_normal", arguments.into()),
        }
    }

    /// Returns the name that [`Self::parse`] reads.
    pub fn name(&self, decay: &Decay) -> String {
        let (function, arguments) = self.call(decay);
        let labels = |argument: Subset| {
            Vec::from_iter(decay.parts(argument).into_iter().map(|part| decay.particle(part).label)).join(" ")
        };
        format!("{function}({})", Vec::from_iter(arguments.into_iter().map(labels)).join(","))
    }

    /// Whether this is an angle in radians.
    pub fn is_azimuth(&self) -> bool {
        matches!(self, Self::PlaneAngle(_) | Self::Chi(_) | Self::Phi(..) | Self::PhiHelicity(..))
    }

    /// Whether this changes when the whole event is turned.
    pub fn needs_orientation(&self, decay: &Decay) -> bool {
        match self {
            Self::CosNormal(arguments, _) => Subset::from_iter(*arguments) == decay.all(),
            _ => matches!(self, Self::CosTheta(..) | Self::Phi(..) | Self::PhiHelicity(..)),
        }
    }

    /// Returns the kinematic limits.
    pub fn range(&self, decay: &Decay) -> [f64; 2] {
        /// A narrow particle's own mass is shown to so many GeV on either side.
        const WINDOW: f64 = 0.03;
        let masses = |subset: Subset| match decay.narrow_at(subset) {
            Some(narrow) => [narrow.mass - WINDOW, narrow.mass + WINDOW],
            None => decay.mass_range(subset),
        };
        match *self {
            Self::Mass(subset) => masses(subset),
            Self::MassSquared(subset) => masses(subset).map(|mass| mass * mass),
            _ if self.is_azimuth() => [-PI, PI],
            _ => [-1.0, 1.0],
        }
    }

    /// Returns the same variable of other particles, with `permutation[i]` in place of particle i.
    pub fn permuted(&self, permutation: &[usize]) -> Self {
        let image = |subset: Subset| subset.permuted(permutation);
        match *self {
            Self::Mass(subset) => Self::Mass(image(subset)),
            Self::MassSquared(subset) => Self::MassSquared(image(subset)),
            Self::CosHelicity { a, b, mother } => {
                Self::CosHelicity { a: image(a), b: image(b), mother: image(mother) }
            }
            Self::PlaneAngle(arguments) => Self::PlaneAngle(arguments.map(image)),
            Self::Chi(arguments) => Self::Chi(arguments.map(image)),
            Self::CosTheta(subset, frame) => Self::CosTheta(image(subset), frame),
            Self::Phi(subset, frame) => Self::Phi(image(subset), frame),
            Self::PhiHelicity(arguments, frame) => Self::PhiHelicity(arguments.map(image), frame),
            Self::CosNormal(arguments, frame) => Self::CosNormal(arguments.map(image), frame),
        }
    }

    /// Returns the value for each event of a block.
    pub fn evaluate(&self, events: &EventBlock) -> Column {
        let squared_mass = |subset: Subset| {
            let momentum = events.momentum(subset);
            dot(&momentum, &momentum)
        };
        match *self {
            // Rounding can put two massless particles that fly together below s = 0.
            Self::Mass(subset) => squared_mass(subset).map(|s| if s < 0.0 { 0.0 } else { s }.sqrt()),
            Self::MassSquared(subset) => squared_mass(subset),
            Self::CosHelicity { a, b, mother } => angles::cos_helicity(events, [a, b], mother),
            Self::PlaneAngle(arguments) => angles::plane_angle(events, arguments),
            Self::Chi(arguments) => {
                angles::plane_angle(events, arguments).map(|angle| PI.copysign(angle) - angle)
            }
            Self::CosTheta(subset, frame) => angles::cos_theta(events, subset, frame),
            Self::Phi(subset, frame) => angles::phi(events, subset, frame),
            Self::PhiHelicity(arguments, frame) => angles::phi_helicity(events, arguments, frame),
            Self::CosNormal(arguments, frame) => angles::cos_normal(events, arguments, frame),
        }
    }
}
