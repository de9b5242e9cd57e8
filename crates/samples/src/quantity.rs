//! An expression in an event's kinematics and in its file's columns, for plotting.

use argand_core::{Column, Decay, EventBlock, Expression, ExpressionError, Symbol};

use crate::condition::KinematicVariable;

#[derive(Clone, Debug)]
enum QuantityInput {
    Kinematic(KinematicVariable),
    Column(String),
}

/// A number that each event has, such as `p_lab(pi0)` or `mDs - 1.968`.
#[derive(Clone, Debug)]
pub struct Quantity {
    expression: Expression,
    inputs: Vec<QuantityInput>,
}

impl Quantity {
    /// Reads an expression. Each name in it that is no kinematic variable is taken for a column.
    pub fn parse(text: &str, decay: &Decay) -> Result<Self, ExpressionError> {
        let mut inputs = Vec::new();
        let expression = Expression::parse_with(text, &[], &mut |symbol| {
            inputs.push(match symbol {
                Symbol::Call { function, arguments } => {
                    QuantityInput::Kinematic(KinematicVariable::parse(function, &arguments, decay)?)
                }
                Symbol::Name { name, indices } => QuantityInput::Column(
                    indices.iter().fold(name.into(), |text, index| format!("{text}[{index}]")),
                ),
            });
            Ok(inputs.len() - 1)
        })?;
        Ok(Self { expression, inputs })
    }

    /// Names the columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.inputs
            .iter()
            .filter_map(|input| if let QuantityInput::Column(name) = input { Some(name) } else { None })
    }

    /// Computes it for a block, whose columns `column` finds by their names.
    pub fn value(&self, events: &EventBlock, column: impl Fn(&str) -> Column) -> Column {
        let inputs = self.inputs.iter().map(|input| match input {
            QuantityInput::Kinematic(variable) => variable.evaluate(events).into(),
            QuantityInput::Column(name) => column(name).into(),
        });
        self.expression.evaluate(&Vec::from_iter(inputs)).value().clone()
    }
}
