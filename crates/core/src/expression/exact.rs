//! The value of an expression for one event, with whole numbers kept to their last digit.

use std::cmp::Ordering;

use super::operators::{BinaryOperation, is_true};
use super::tree::{Prefix, SyntaxTree};

/// Up to this size, a float holds every whole number.
const WIDEST: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A value that an operator cannot take.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OperandError {
    #[error("{0} is not a whole number, and so has no bits to test; join conditions with `and` and `or`")]
    Fraction(f64),
    #[error("{0:e} has lost its last digits to rounding; take remainders and bits before dividing")]
    Rounded(f64),
    #[error(
        "{0} stands where `&`, `|` or `~` needs 1 or 0; compare it, as in `(flags & 4) != 0`, or use `and`, `or` and `not`"
    )]
    NoTruth(f64),
    #[error("bits cannot be shifted by {0} places; shift by 0 to 63")]
    Shift(f64),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Whole(i128),
    /// A fraction, a missing value, or a result that was rounded.
    Real(f64),
}

impl Number {
    /// Returns a number as a file holds it: the nearest float, and what rounding took from it.
    pub(super) fn stored(nearest: f64, residue: f64) -> Self {
        if nearest.fract() == 0.0 && nearest.abs() < 1e38 {
            Self::Whole(nearest as i128 + residue as i128)
        } else {
            Self::Real(nearest)
        }
    }

    /// Returns the result of an operation in floating point.
    fn computed(value: f64) -> Self {
        if value.abs() < WIDEST { Self::stored(value, 0.0) } else { Self::Real(value) }
    }

    fn of_truth(holds: bool) -> Self {
        Self::Whole(holds.into())
    }

    pub(super) fn float(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// Returns the number as a pattern of bits, or `None` if it is missing.
    fn bits(self) -> Result<Option<i128>, OperandError> {
        match self {
            Self::Whole(value) => Ok(Some(value)),
            Self::Real(value) if value.is_nan() => Ok(None),
            Self::Real(value) if value.fract() == 0.0 => Err(OperandError::Rounded(value)),
            Self::Real(value) => Err(OperandError::Fraction(value)),
        }
    }

    /// Reads the number as 1 or 0. A missing value is false.
    fn truth(self) -> Result<bool, OperandError> {
        match self.float() {
            1.0 => Ok(true),
            value if is_true(value) => Err(OperandError::NoTruth(value)),
            _ => Ok(false),
        }
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Some(a.cmp(&b)),
            _ => self.float().partial_cmp(&other.float()),
        }
    }
}

fn bits(operation: BinaryOperation, a: Number, b: Number) -> Result<Number, OperandError> {
    let (Some(a), Some(b)) = (a.bits()?, b.bits()?) else { return Ok(Number::Real(f64::NAN)) };
    match operation {
        BinaryOperation::BitAnd => Ok(Number::Whole(a & b)),
        BinaryOperation::BitOr => Ok(Number::Whole(a | b)),
        _ if !(0..64).contains(&b) => Err(OperandError::Shift(b as f64)),
        BinaryOperation::ShiftRight => Ok(Number::Whole(a >> b)),
        _ => combine(BinaryOperation::Multiply, Number::Whole(a), Number::Whole(1 << b)),
    }
}

pub(super) fn bits_or_nan(operation: BinaryOperation, a: f64, b: f64) -> f64 {
    bits(operation, Number::computed(a), Number::computed(b)).map_or(f64::NAN, Number::float)
}

/// Applies an operation to whole numbers. The result is `None` unless it is whole too.
fn of_wholes(operation: BinaryOperation, a: i128, b: i128) -> Option<i128> {
    match operation {
        BinaryOperation::Add => a.checked_add(b),
        BinaryOperation::Subtract => a.checked_sub(b),
        BinaryOperation::Multiply => a.checked_mul(b),
        BinaryOperation::Divide => a.checked_div(b).filter(|quotient| quotient * b == a),
        BinaryOperation::Remainder => a.checked_rem(b),
        BinaryOperation::Power => a.checked_pow(b.try_into().ok()?),
        BinaryOperation::Min => Some(a.min(b)),
        BinaryOperation::Max => Some(a.max(b)),
        _ => None,
    }
}

fn combine(operation: BinaryOperation, a: Number, b: Number) -> Result<Number, OperandError> {
    if let (Number::Whole(a), Number::Whole(b)) = (a, b)
        && let Some(whole) = of_wholes(operation, a, b)
    {
        return Ok(Number::Whole(whole));
    }
    let is = |wanted: fn(Ordering) -> bool| a.compare(b).is_some_and(wanted);
    Ok(match (operation, a) {
        _ if operation.is_bitwise() => bits(operation, a, b)?,
        (BinaryOperation::Equal, _) => Number::of_truth(is(Ordering::is_eq)),
        (BinaryOperation::Unequal, _) => Number::of_truth(!is(Ordering::is_eq)),
        (BinaryOperation::Less, _) => Number::of_truth(is(Ordering::is_lt)),
        (BinaryOperation::AtMost, _) => Number::of_truth(is(Ordering::is_le)),
        (BinaryOperation::Greater, _) => Number::of_truth(is(Ordering::is_gt)),
        (BinaryOperation::AtLeast, _) => Number::of_truth(is(Ordering::is_ge)),
        (BinaryOperation::Divide, _) => Number::computed(a.float() / b.float()),
        (BinaryOperation::Remainder, Number::Real(value)) if value.is_finite() && value.abs() >= WIDEST => {
            return Err(OperandError::Rounded(value));
        }
        _ => Number::computed(operation.apply(a.float().into(), b.float().into()).number()),
    })
}

impl SyntaxTree {
    /// Whether floating point could spoil the value although no input was rounded.
    pub(super) fn needs_exactness(&self) -> bool {
        self.nodes().into_iter().any(|node| match node {
            Self::Whole(value) => *value as f64 >= WIDEST,
            Self::Unary(Prefix::Tilde, _) => !node.is_truth(),
            Self::Binary(operation, _) => {
                *operation == BinaryOperation::Remainder || (operation.is_bitwise() && !node.is_truth())
            }
            _ => false,
        })
    }

    /// Whether a row of orderings holds, and its last term.
    fn exact_chain(&self, input: &dyn Fn(usize) -> Number) -> Result<(bool, Number), OperandError> {
        match self {
            Self::Binary(operation, parts) if operation.is_ordering() => {
                let (holds, left) = parts[0].exact_chain(input)?;
                let right = parts[1].exact(input)?;
                Ok((holds && combine(*operation, left, right)?.truth()?, right))
            }
            _ => Ok((true, self.exact(input)?)),
        }
    }

    pub(super) fn exact(&self, input: &dyn Fn(usize) -> Number) -> Result<Number, OperandError> {
        Ok(match self {
            Self::Empty => Number::Real(f64::NAN),
            Self::Number(value) => Number::stored(*value, 0.0),
            Self::Whole(value) => Number::Whole(*value),
            Self::Input(index) => input(*index),
            Self::Unary(prefix, inner) => match (prefix, inner.exact(input)?) {
                (Prefix::Brackets, operand) => operand,
                (Prefix::Minus, operand) => combine(BinaryOperation::Subtract, Number::Whole(0), operand)?,
                (Prefix::Not, operand) => Number::of_truth(!is_true(operand.float())),
                (Prefix::Tilde, operand) => Number::of_truth(!operand.truth()?),
                (Prefix::Complement, operand) => operand.bits()?.map_or(operand, |bits| Number::Whole(!bits)),
                (Prefix::Abs, Number::Whole(operand)) => Number::Whole(operand.saturating_abs()),
                (Prefix::Abs, Number::Real(operand)) => Number::Real(operand.abs()),
                (Prefix::Function(_, function, _), operand) => {
                    Number::computed(function(&operand.float().into()).number())
                }
            },
            Self::Binary(operation, _) if operation.is_ordering() => {
                Number::of_truth(self.exact_chain(input)?.0)
            }
            Self::Binary(operation, parts) => {
                let left = parts[0].exact(input)?;
                let holds = is_true(left.float());
                if matches!((operation, holds), (BinaryOperation::And, false) | (BinaryOperation::Or, true)) {
                    return Ok(Number::of_truth(holds));
                }
                let right = parts[1].exact(input)?;
                let joins_condition = || parts.iter().any(Self::is_truth);
                match operation {
                    BinaryOperation::BitAnd if joins_condition() => {
                        Number::of_truth(left.truth()? & right.truth()?)
                    }
                    BinaryOperation::BitOr if joins_condition() => {
                        Number::of_truth(left.truth()? | right.truth()?)
                    }
                    _ => combine(*operation, left, right)?,
                }
            }
        })
    }
}
