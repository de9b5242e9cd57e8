//! The operators and functions of an expression.

use std::f64::consts::{LOG10_E, PI};

use exmex::{BinOp, MakeOperators, MatchLiteral, Operator};

use super::tree::{Prefix, SyntaxTree, whole_number};
use super::{complex, exact};
use crate::column::Column;
use crate::jet::Jet;

/// An operation on two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BinaryOperation {
    Or,
    And,
    /// Both are true, or both false.
    Agree,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    BitOr,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
    Atan2,
}

impl BinaryOperation {
    pub(super) fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Greater | Self::AtLeast)
    }

    /// Whether the operation gives 1 or 0.
    pub(super) fn is_test(self) -> bool {
        self.is_ordering() || matches!(self, Self::Or | Self::And | Self::Agree | Self::Equal | Self::Unequal)
    }

    pub(super) fn is_bitwise(self) -> bool {
        matches!(self, Self::BitOr | Self::BitAnd | Self::ShiftLeft | Self::ShiftRight)
    }

    pub(super) fn apply(self, a: Jet, b: Jet) -> Jet {
        match self {
            Self::Or => test(&a, &b, |a, b| is_true(a) | is_true(b)),
            Self::And => test(&a, &b, |a, b| is_true(a) & is_true(b)),
            Self::Agree => test(&a, &b, |a, b| is_true(a) == is_true(b)),
            Self::Equal => test(&a, &b, |a, b| a == b),
            Self::Unequal => test(&a, &b, |a, b| a != b),
            Self::Less => test(&a, &b, |a, b| a < b),
            Self::AtMost => test(&a, &b, |a, b| a <= b),
            Self::Greater => test(&a, &b, |a, b| a > b),
            Self::AtLeast => test(&a, &b, |a, b| a >= b),
            Self::BitOr | Self::BitAnd | Self::ShiftLeft | Self::ShiftRight => {
                values(&a, &b, |a, b| exact::bits_or_nan(self, a, b))
            }
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => divide(a, b),
            Self::Remainder => remainder(a, b),
            Self::Power if b.varies() => (a.ln() * b).exp(),
            Self::Power if is_per_event(&b) => values(&a, &b, f64::powf),
            Self::Power => a.powf(b.number()),
            Self::Min => -larger(-a, -b),
            Self::Max => larger(a, b),
            Self::Atan2 => angle(&a, &b),
        }
    }
}

#[inline(always)]
pub(super) fn is_true(value: f64) -> bool {
    value.abs() > 0.0
}

fn is_per_event(jet: &Jet) -> bool {
    matches!(jet.value(), Column::Varying(_)) && !jet.varies()
}

/// Applies a function to two values, without derivatives.
fn values(a: &Jet, b: &Jet, function: impl Fn(f64, f64) -> f64) -> Jet {
    Column::combine([a.value(), b.value()], |[a, b]| function(a, b)).into()
}

fn test(a: &Jet, b: &Jet, holds: impl Fn(f64, f64) -> bool) -> Jet {
    values(a, b, |a, b| f64::from(holds(a, b)))
}

/// Divides two jets. Their own division multiplies by the reciprocal, whose rounding would fail a cut such as `run
/// / 49 == 1`.
fn divide(a: Jet, b: Jet) -> Jet {
    if is_per_event(&a) && !b.varies() { values(&a, &b, |a, b| a / b) } else { a / b }
}

fn remainder(a: Jet, b: Jet) -> Jet {
    let whole = values(&a, &b, |a, b| (a / b).trunc());
    a - whole * b
}

/// Returns the larger of two values. The smaller is left out and not multiplied by 0, since it may be infinite. A
/// NaN is never left out.
fn larger(a: Jet, b: Jet) -> Jet {
    let unless =
        |jet: &Jet, is_smaller: Jet| {
            let value = Column::combine([jet.value(), is_smaller.value()], |[value, is_smaller]| {
                if is_smaller == 0.0 { value } else { 0.0 }
            });
            jet.compose(value, |_| [is_smaller.value().map(|is_smaller| 1.0 - is_smaller), Column::ZERO])
        };
    unless(&a, test(&a, &b, |a, b| a < b)) + unless(&b, test(&a, &b, |a, b| a >= b))
}

/// Returns atan2(y, x). Its derivatives are those of the angle by which (x, y) turns away from its present value.
fn angle(y: &Jet, x: &Jet) -> Jet {
    let present = values(y, x, f64::atan2);
    if !y.varies() && !x.varies() {
        return present;
    }
    let [y0, x0] = [y, x].map(|jet| Jet::from(jet.value().clone()));
    present + ((&x0 * y - &y0 * x) / (&x0 * x + &y0 * y)).atan()
}

/// Applies a function to one value, given its first and second derivatives.
fn smooth(x: &Jet, [function, first, second]: [fn(f64) -> f64; 3]) -> Jet {
    x.compose(x.value().map(function), |_| [x.value().map(first), x.value().map(second)])
}

/// Returns the logarithm. Unlike [`Jet::ln`], this is −∞ at 0.
fn ln(x: &Jet) -> Jet {
    smooth(x, [f64::ln, f64::recip, |x| -x.powi(-2)])
}

fn asin(x: &Jet) -> Jet {
    smooth(x, [f64::asin, |x| (1.0 - x * x).powf(-0.5), |x| x * (1.0 - x * x).powf(-1.5)])
}

fn acos(x: &Jet) -> Jet {
    smooth(x, [f64::acos, |x| -(1.0 - x * x).powf(-0.5), |x| -x * (1.0 - x * x).powf(-1.5)])
}

fn tanh(x: &Jet) -> Jet {
    smooth(x, [f64::tanh, |x| x.cosh().powi(-2), |x| -2.0 * x.tanh() * x.cosh().powi(-2)])
}

#[derive(Clone, Debug)]
pub(super) struct Literal;

impl MatchLiteral for Literal {
    fn is_literal(text: &str) -> Option<&str> {
        /// The longest literal is `0b` and 64 bits.
        const LONGEST: usize = 66;
        text.starts_with(|character: char| character.is_ascii_digit() || character == '.').then_some(())?;
        (1..=text.len().min(LONGEST))
            .rev()
            .filter_map(|end| text.get(..end))
            .find(|front| front.parse::<f64>().is_ok() || whole_number(front).is_some())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Operators;

impl MakeOperators<SyntaxTree> for Operators {
    fn make<'a>() -> Vec<Operator<'a, SyntaxTree>> {
        macro_rules! binary {
            ($priority:literal, $operation:ident) => {
                BinOp {
                    apply: |a, b| SyntaxTree::binary(BinaryOperation::$operation, a, b),
                    prio: $priority,
                    is_commutative: false,
                }
            };
        }
        macro_rules! function {
            ($name:literal, $function:expr) => {
                Operator::make_unary($name, |a| Prefix::Function($name, $function, None).of(a))
            };
            ($name:literal, $function:expr, $continued:expr) => {
                Operator::make_unary($name, |a| Prefix::Function($name, $function, Some($continued)).of(a))
            };
        }
        vec![
            Operator::make_bin("||", binary!(0, Or)),
            Operator::make_bin("&&", binary!(1, And)),
            Operator::make_bin("|", binary!(2, BitOr)),
            Operator::make_bin("&", binary!(3, BitAnd)),
            // The parser binds every prefix tightly, but `not` must take a whole comparison. So `not x` is
            // written as "0 is as true as x".
            Operator::make_bin("agrees", binary!(4, Agree)),
            Operator::make_bin("==", binary!(5, Equal)),
            Operator::make_bin("!=", binary!(5, Unequal)),
            Operator::make_bin("<", binary!(6, Less)),
            Operator::make_bin("<=", binary!(6, AtMost)),
            Operator::make_bin(">", binary!(6, Greater)),
            Operator::make_bin(">=", binary!(6, AtLeast)),
            Operator::make_bin("<<", binary!(7, ShiftLeft)),
            Operator::make_bin(">>", binary!(7, ShiftRight)),
            Operator::make_bin_unary("+", binary!(8, Add), |a| a),
            Operator::make_bin_unary("-", binary!(8, Subtract), |a| Prefix::Minus.of(a)),
            Operator::make_bin("*", binary!(9, Multiply)),
            Operator::make_bin("/", binary!(9, Divide)),
            Operator::make_bin("%", binary!(9, Remainder)),
            Operator::make_bin("^", binary!(10, Power)),
            Operator::make_bin("**", binary!(10, Power)),
            Operator::make_bin("min", binary!(11, Min)),
            Operator::make_bin("max", binary!(11, Max)),
            Operator::make_bin("atan2", binary!(11, Atan2)),
            Operator::make_unary("brackets", |a| Prefix::Brackets.of(a)),
            Operator::make_unary("!", |a| Prefix::Not.of(a)),
            Operator::make_unary("~", |a| Prefix::Tilde.of(a)),
            Operator::make_unary("abs", |a| Prefix::Abs.of(a)),
            function!("sqrt", |x| x.powf(0.5), complex::sqrt),
            function!("exp", Jet::exp, complex::exp),
            function!("ln", ln, complex::ln),
            function!("log", ln, complex::ln),
            function!("log10", |x| ln(x) * Jet::from(LOG10_E)),
            function!("sin", Jet::sin, complex::sin),
            function!("cos", Jet::cos, complex::cos),
            function!("tan", |x| x.sin() / x.cos()),
            function!("asin", asin),
            function!("acos", acos),
            function!("atan", Jet::atan, complex::atan),
            function!("sinh", |x| smooth(x, [f64::sinh, f64::cosh, f64::sinh])),
            function!("cosh", |x| smooth(x, [f64::cosh, f64::sinh, f64::cosh])),
            function!("tanh", tanh),
            Operator::make_constant("pi", SyntaxTree::Number(PI)),
        ]
    }
}
