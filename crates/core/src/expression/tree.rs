//! A parsed expression, and its value in floating point.

use std::num::ParseFloatError;
use std::str::FromStr;

use super::ExpressionError;
use super::operators::{BinaryOperation, is_true};
use crate::complex::ComplexJet;
use crate::jet::Jet;

#[derive(Clone, Debug, Default)]
pub(super) enum SyntaxTree {
    #[default]
    Empty,
    Number(f64),
    /// A number written in digits alone, which keeps all of them.
    Whole(i128),
    Input(usize),
    Unary(Prefix, Box<SyntaxTree>),
    /// Of two orderings in a row, the second compares with the middle term: `a < b < c`.
    Binary(BinaryOperation, Box<[SyntaxTree; 2]>),
}

/// An operation on one value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Prefix {
    Brackets,
    Minus,
    Not,
    /// This is `~` of a truth value.
    Tilde,
    /// This is `~` of a mask, as in `flags & ~4`.
    Complement,
    Abs,
    /// A function of real numbers by its name, with its continuation to complex ones if it has one.
    Function(&'static str, fn(&Jet) -> Jet, Option<fn(&ComplexJet) -> ComplexJet>),
}

impl Prefix {
    pub(super) fn of(self, operand: SyntaxTree) -> SyntaxTree {
        SyntaxTree::Unary(self, Box::new(operand))
    }

    pub(super) fn apply(self, x: Jet) -> Jet {
        let of_value = |function: fn(f64) -> f64| x.value().map(function).into();
        match self {
            Self::Brackets => x,
            Self::Minus => -x,
            Self::Not | Self::Tilde => of_value(|x| f64::from(!is_true(x))),
            Self::Complement => of_value(|x| -x - 1.0),
            Self::Abs => x.abs(),
            Self::Function(_, function, _) => function(&x),
        }
    }
}

impl SyntaxTree {
    pub(super) fn binary(operation: BinaryOperation, left: Self, right: Self) -> Self {
        let mut parts = [left, right];
        let is_tilde = parts.each_ref().map(|part| matches!(part.bare(), Self::Unary(Prefix::Tilde, _)));
        if operation == BinaryOperation::BitAnd
            && is_tilde[0] != is_tilde[1]
            && !parts.iter().any(Self::is_truth)
        {
            parts.iter_mut().for_each(Self::make_mask);
        }
        Self::Binary(operation, Box::new(parts))
    }

    fn make_mask(&mut self) {
        match self {
            Self::Unary(Prefix::Brackets, inner) => inner.make_mask(),
            Self::Unary(prefix @ Prefix::Tilde, _) => *prefix = Prefix::Complement,
            _ => {}
        }
    }

    /// Returns what stands inside any brackets around it.
    fn bare(&self) -> &Self {
        if let Self::Unary(Prefix::Brackets, inner) = self { inner.bare() } else { self }
    }

    /// Puts another tree in the place of each input.
    pub(super) fn replace_inputs(&mut self, replacement: &impl Fn(usize) -> Self) {
        match self {
            Self::Input(index) => *self = replacement(*index),
            Self::Unary(_, inner) => inner.replace_inputs(replacement),
            Self::Binary(_, parts) => parts.iter_mut().for_each(|part| part.replace_inputs(replacement)),
            Self::Empty | Self::Number(_) | Self::Whole(_) => {}
        }
    }

    pub(super) fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        match self {
            Self::Unary(_, inner) => nodes.extend(inner.nodes()),
            Self::Binary(_, parts) => nodes.extend(parts.iter().flat_map(Self::nodes)),
            Self::Empty | Self::Number(_) | Self::Whole(_) | Self::Input(_) => {}
        }
        nodes
    }

    /// Whether the value can only be 1 or 0, whatever the inputs are.
    pub(super) fn is_truth(&self) -> bool {
        match self.bare() {
            Self::Unary(Prefix::Not, _) => true,
            Self::Unary(Prefix::Tilde, inner) => inner.is_truth(),
            Self::Binary(BinaryOperation::BitAnd | BinaryOperation::BitOr, parts) => {
                parts.iter().all(Self::is_truth)
            }
            Self::Binary(operation, _) => operation.is_test(),
            _ => false,
        }
    }

    fn is_constant(&self) -> bool {
        !self.nodes().into_iter().any(|node| matches!(node, Self::Input(_)))
    }

    /// Refuses a node that C, Python and mathematics would not all bracket in the same way.
    pub(super) fn require_one_reading(&self) -> Result<(), ExpressionError> {
        let Self::Binary(operation, parts) = self else { return Ok(()) };
        let is_open_test = |part: &Self| matches!(part, Self::Binary(inner, _) if inner.is_test());
        let splits_bit_test = |test: &Self, other: &Self| {
            is_open_test(test) && !other.is_truth() && (test.is_constant() || other.is_constant())
        };
        let is_open_or = |part: &Self| matches!(part, Self::Binary(BinaryOperation::BitOr, sides) if sides.iter().any(Self::is_truth));
        match (operation, &**parts) {
            (
                BinaryOperation::Power,
                [Self::Unary(Prefix::Minus, _) | Self::Binary(BinaryOperation::Power, _), _],
            ) => Err(ExpressionError::AmbiguousPower),
            (BinaryOperation::BitAnd | BinaryOperation::BitOr, [left, right])
                if splits_bit_test(left, right) || splits_bit_test(right, left) =>
            {
                Err(ExpressionError::AmbiguousBitTest)
            }
            (BinaryOperation::And, sides) if sides.iter().any(is_open_or) => {
                Err(ExpressionError::AmbiguousOr)
            }
            _ => Ok(()),
        }
    }

    /// Whether a row of orderings holds, and its last term. Anything else is a row of one term.
    fn chain(&self, input: &dyn Fn(usize) -> Jet) -> (Jet, Jet) {
        match self {
            Self::Binary(operation, parts) if operation.is_ordering() => {
                let (holds, left) = parts[0].chain(input);
                let right = parts[1].evaluate_with(input);
                (holds * operation.apply(left, right.clone()), right)
            }
            _ => (1.0.into(), self.evaluate_with(input)),
        }
    }

    pub(super) fn evaluate_with(&self, input: &dyn Fn(usize) -> Jet) -> Jet {
        match self {
            Self::Empty => f64::NAN.into(),
            Self::Number(value) => (*value).into(),
            Self::Whole(value) => (*value as f64).into(),
            Self::Input(index) => input(*index),
            Self::Unary(prefix, inner) => prefix.apply(inner.evaluate_with(input)),
            Self::Binary(operation, _) if operation.is_ordering() => self.chain(input).0,
            Self::Binary(operation, parts) => {
                let operation = match operation {
                    BinaryOperation::BitAnd if self.is_truth() => BinaryOperation::And,
                    BinaryOperation::BitOr if self.is_truth() => BinaryOperation::Or,
                    other => *other,
                };
                operation.apply(parts[0].evaluate_with(input), parts[1].evaluate_with(input))
            }
        }
    }
}

/// Returns the value of decimal digits, or of those after `0x` or `0b`.
pub(super) fn whole_number(text: &str) -> Option<i128> {
    let (digits, radix) = match text.get(..2) {
        Some("0x" | "0X") => (&text[2..], 16),
        Some("0b" | "0B") => (&text[2..], 2),
        _ => (text, 10),
    };
    digits.chars().all(|digit| digit.is_digit(radix)).then(|| i128::from_str_radix(digits, radix).ok())?
}

impl FromStr for SyntaxTree {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        whole_number(text).map_or_else(|| text.parse().map(Self::Number), |whole| Ok(Self::Whole(whole)))
    }
}
