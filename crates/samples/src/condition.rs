//! Variables and conditions that need only an event's momenta.

use argand_core::kinematics::in_rest_frame;
use argand_core::{Column, Decay, EventBlock, Expression, ExpressionError, Observable, Subset, Symbol, hint};

/// A kinematic variable that an expression can name, such as `m(a,b)` or `p(a)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KinematicVariable {
    Observable(Observable),
    /// The size of some particles' total momentum, in the parent's rest frame or else as stored.
    Momentum {
        of: Subset,
        parent: Option<Subset>,
    },
}

impl KinematicVariable {
    pub(crate) fn parse(function: &str, labels: &[&str], decay: &Decay) -> Result<Self, ExpressionError> {
        let function = function.to_lowercase();
        let refuse = ExpressionError::Refused;
        let functions = [&Observable::FUNCTIONS[..], &["p", "p_lab"]].concat();
        if !functions.contains(&function.as_str()) {
            return Err(refuse(format!("`{function}` is not a function; {}", hint(&function, &functions))));
        }
        let particle = |label: &&str| {
            let unknown = || {
                refuse(format!(
                    "`{label}` is not a label of this decay; {}",
                    hint(label, &decay.all_labels())
                ))
            };
            decay.labelled(label).ok_or_else(unknown)
        };
        let particles = labels.iter().map(particle).collect::<Result<Vec<_>, _>>()?;
        let of: Subset = particles.iter().copied().collect();
        let members: usize = particles.iter().map(|particle| particle.size()).sum();
        Ok(match function.as_str() {
            _ if of.size() < members.max(1) => {
                return Err(refuse(format!("`{function}` takes labels, each of them once")));
            }
            "p" => Self::Momentum { of, parent: Some(decay.all()) },
            "p_lab" => Self::Momentum { of, parent: None },
            "m" if of == decay.all() => Self::Observable(Observable::Mass(of)),
            "s" if of == decay.all() => Self::Observable(Observable::MassSquared(of)),
            _ => {
                let observable = Observable::parse(&format!("{function}({})", labels.join(",")), decay);
                Self::Observable(observable.map_err(|error| refuse(error.to_string()))?)
            }
        })
    }

    pub(crate) fn is_total_mass(&self, decay: &Decay) -> bool {
        matches!(self, Self::Observable(Observable::Mass(of) | Observable::MassSquared(of)) if *of == decay.all())
    }

    pub(crate) fn evaluate(&self, events: &EventBlock) -> Column {
        match *self {
            Self::Observable(observable) => observable.evaluate(events),
            Self::Momentum { of, parent } => {
                let momentum = events.momentum(of);
                let [_, x, y, z] = match parent.map(|parent| events.momentum(parent)) {
                    Some(parent) => in_rest_frame(&momentum, &parent),
                    None => momentum,
                };
                Column::combine([&x, &y, &z], |[x, y, z]| (x * x + y * y + z * z).sqrt())
            }
        }
    }
}

/// A condition on the momenta alone, which can therefore be put to events from any source.
#[derive(Clone, Debug)]
pub struct Condition {
    expression: Expression,
    inputs: Vec<KinematicVariable>,
}

impl Condition {
    /// Reads an expression in `m(a,b)`, `s(a,b)`, `p(a)`, `cos_helicity(a,b)` and so on.
    pub fn parse(text: &str, decay: &Decay) -> Result<Self, ExpressionError> {
        let mut inputs = Vec::new();
        let expression = Expression::parse_with(text, &[], &mut |symbol| match symbol {
            Symbol::Call { function, arguments } => {
                inputs.push(KinematicVariable::parse(function, &arguments, decay)?);
                Ok(inputs.len() - 1)
            }
            Symbol::Name { name, .. } => Err(ExpressionError::Refused(format!(
                "`{name}` is not a kinematic variable, and generated events have no columns; use m(a,b), s(a,b), p(a) or cos_helicity(a,b)"
            ))),
        })?;
        Ok(Self { expression, inputs })
    }

    /// Whether the condition depends on the frame that the momenta are stored in, and so marks no region of phase
    /// space.
    pub fn needs_laboratory(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input, KinematicVariable::Momentum { parent: None, .. }))
    }

    /// Returns 1 for each event that meets the condition, and 0 for the others.
    pub fn holds(&self, events: &EventBlock) -> Column {
        self.expression.holds(&self.inputs.iter().map(|input| input.evaluate(events)).collect::<Vec<_>>())
    }

    /// Returns the value of the expression itself for each event.
    pub fn value(&self, events: &EventBlock) -> Column {
        self.expression
            .evaluate(&Vec::from_iter(self.inputs.iter().map(|input| input.evaluate(events).into())))
            .value()
            .clone()
    }

    /// Returns the condition as a function of the masses of two sub-systems, if it reads nothing else.
    pub fn on_masses(&self, subsets: [Subset; 2]) -> Option<impl Fn([f64; 2]) -> bool> {
        let place = |input: &KinematicVariable| match *input {
            KinematicVariable::Observable(Observable::Mass(of)) => {
                Some((subsets.iter().position(|subset| *subset == of)?, 1))
            }
            KinematicVariable::Observable(Observable::MassSquared(of)) => {
                Some((subsets.iter().position(|subset| *subset == of)?, 2))
            }
            _ => None,
        };
        let places: Vec<(usize, i32)> = self.inputs.iter().map(place).collect::<Option<_>>()?;
        Some(move |masses: [f64; 2]| {
            let inputs: Vec<Column> =
                places.iter().map(|(index, power)| Column::Uniform(masses[*index].powi(*power))).collect();
            self.expression.holds(&inputs).get(0) != 0.0
        })
    }
}
