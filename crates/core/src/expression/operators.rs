//! The operators and functions of an expression, and the tree that they build.

use std::f64::consts::{LOG10_E, PI};
use std::num::ParseFloatError;
use std::str::FromStr;

use exmex::{BinOp, MakeOperators, MatchLiteral, Operator};

use crate::column::Column;
use crate::jet::Jet;

#[derive(Clone, Debug, Default)]
pub(super) enum Tree {
    #[default]
    Empty,
    Number(f64),
    Input(usize),
    Negated(Box<Tree>),
    Power(Box<[Tree; 2]>),
    /// Of two orderings in a row, the second compares with the middle term: `a < b < c`.
    Ordering(fn(Jet, Jet) -> Jet, Box<[Tree; 2]>),
    Unary(fn(&Jet) -> Jet, Box<Tree>),
    Binary(fn(Jet, Jet) -> Jet, Box<[Tree; 2]>),
}

impl Tree {
    pub(super) fn renumber(&mut self, position: &impl Fn(usize) -> usize) {
        match self {
            Self::Input(index) => *index = position(*index),
            Self::Negated(inner) | Self::Unary(_, inner) => inner.renumber(position),
            Self::Power(parts) | Self::Ordering(_, parts) | Self::Binary(_, parts) => {
                parts.iter_mut().for_each(|part| part.renumber(position))
            }
            Self::Empty | Self::Number(_) => {}
        }
    }

    pub(super) fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        match self {
            Self::Negated(inner) | Self::Unary(_, inner) => nodes.extend(inner.nodes()),
            Self::Power(parts) | Self::Ordering(_, parts) | Self::Binary(_, parts) => {
                nodes.extend(parts.iter().flat_map(Self::nodes))
            }
            Self::Empty | Self::Number(_) | Self::Input(_) => {}
        }
        nodes
    }

    /// Whether a row of orderings holds, and its last term. Anything else is a row of one term.
    fn chain(&self, input: &dyn Fn(usize) -> Jet) -> (Jet, Jet) {
        let Self::Ordering(function, parts) = self else { return (1.0.into(), self.evaluate_with(input)) };
        let ((holds, left), right) = (parts[0].chain(input), parts[1].evaluate_with(input));
        (holds * function(left, right.clone()), right)
    }

    pub(super) fn evaluate_with(&self, input: &dyn Fn(usize) -> Jet) -> Jet {
        let both = |parts: &[Self; 2]| parts.each_ref().map(|part| part.evaluate_with(input));
        match self {
            Self::Empty => f64::NAN.into(),
            Self::Number(value) => (*value).into(),
            Self::Input(index) => input(*index),
            Self::Negated(inner) => -inner.evaluate_with(input),
            Self::Unary(function, inner) => function(&inner.evaluate_with(input)),
            Self::Ordering(..) => self.chain(input).0,
            Self::Binary(function, parts) => {
                let [left, right] = both(parts);
                function(left, right)
            }
            Self::Power(parts) => match both(parts) {
                [base, exponent] if exponent.varies() => (base.ln() * exponent).exp(),
                [base, exponent] if is_per_event(&exponent) => values(&base, &exponent, f64::powf),
                [base, exponent] => base.powf(exponent.number()),
            },
        }
    }
}

impl FromStr for Tree {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self::Number)
    }
}

#[inline(always)]
pub(super) fn is_true(value: f64) -> bool {
    value.abs() > 0.0
}

fn is_per_event(jet: &Jet) -> bool {
    matches!(jet.value(), Column::Varying(_)) && !jet.varies()
}

/// A function of two values, without derivatives.
fn values(a: &Jet, b: &Jet, function: impl Fn(f64, f64) -> f64) -> Jet {
    Column::combine([a.value(), b.value()], |[a, b]| function(a, b)).into()
}

fn test(a: &Jet, b: &Jet, holds: impl Fn(f64, f64) -> bool) -> Jet {
    values(a, b, |a, b| f64::from(holds(a, b)))
}

/// Jets multiply by the reciprocal, whose rounding would fail a cut such as `run / 49 == 1`.
fn divide(a: Jet, b: Jet) -> Jet {
    if is_per_event(&a) && !b.varies() { values(&a, &b, |a, b| a / b) } else { a / b }
}

fn remainder(a: Jet, b: Jet) -> Jet {
    let whole = values(&a, &b, |a, b| (a / b).trunc());
    a - whole * b
}

fn larger(a: Jet, b: Jet) -> Jet {
    let (first, second) = (test(&a, &b, |a, b| a >= b), test(&a, &b, |a, b| a < b));
    first * a + second * b
}

#[derive(Clone, Debug)]
pub(super) struct Literal;

impl MatchLiteral for Literal {
    fn is_literal(text: &str) -> Option<&str> {
        text.starts_with(|c: char| c.is_ascii_digit() || c == '.').then_some(())?;
        (1..=text.len().min(40))
            .rev()
            .filter_map(|end| text.get(..end))
            .find(|front| front.parse::<f64>().is_ok())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Operators;

impl MakeOperators<Tree> for Operators {
    fn make<'a>() -> Vec<Operator<'a, Tree>> {
        let binary = |prio, apply| BinOp { apply, prio, is_commutative: false };
        let power = || binary(7, |a, b| Tree::Power(Box::new([a, b])));
        macro_rules! logic {
            ($name:literal, $priority:literal, $node:ident, $test:expr) => {
                Operator::make_bin(
                    $name,
                    binary($priority, |a, b| Tree::$node(|a, b| test(&a, &b, $test), Box::new([a, b]))),
                )
            };
        }
        vec![
            logic!("||", 0, Binary, |a, b| is_true(a) | is_true(b)),
            logic!("&&", 1, Binary, |a, b| is_true(a) & is_true(b)),
            // The parser binds every prefix tightly, but `not` must take a whole comparison. So `not x` is
            // written as "0 is as true as x".
            logic!("~", 2, Binary, |a, b| is_true(a) == is_true(b)),
            logic!("==", 3, Binary, |a, b| a == b),
            logic!("!=", 3, Binary, |a, b| a != b),
            logic!("<", 4, Ordering, |a, b| a < b),
            logic!("<=", 4, Ordering, |a, b| a <= b),
            logic!(">", 4, Ordering, |a, b| a > b),
            logic!(">=", 4, Ordering, |a, b| a >= b),
            Operator::make_unary("!", |a| Tree::Unary(|x| test(x, x, |x, _| !is_true(x)), Box::new(a))),
            Operator::make_bin("%", binary(6, |a, b| Tree::Binary(remainder, Box::new([a, b])))),
            Operator::make_bin(
                "min",
                binary(8, |a, b| Tree::Binary(|a, b| -larger(-a, -b), Box::new([a, b]))),
            ),
            Operator::make_bin("max", binary(8, |a, b| Tree::Binary(larger, Box::new([a, b])))),
            Operator::make_unary("log10", |a| Tree::Unary(|x| x.ln() * Jet::from(LOG10_E), Box::new(a))),
            Operator::make_bin_unary(
                "+",
                binary(5, |a, b| Tree::Binary(|a, b| a + b, Box::new([a, b]))),
                |a| a,
            ),
            Operator::make_bin_unary(
                "-",
                binary(5, |a, b| Tree::Binary(|a, b| a - b, Box::new([a, b]))),
                |a| Tree::Negated(Box::new(a)),
            ),
            Operator::make_bin("*", binary(6, |a, b| Tree::Binary(|a, b| a * b, Box::new([a, b])))),
            Operator::make_bin("/", binary(6, |a, b| Tree::Binary(divide, Box::new([a, b])))),
            Operator::make_bin("^", power()),
            Operator::make_bin("**", power()),
            Operator::make_unary("sqrt", |a| Tree::Unary(|x| x.powf(0.5), Box::new(a))),
            Operator::make_unary("exp", |a| Tree::Unary(Jet::exp, Box::new(a))),
            Operator::make_unary("ln", |a| Tree::Unary(Jet::ln, Box::new(a))),
            Operator::make_unary("log", |a| Tree::Unary(Jet::ln, Box::new(a))),
            Operator::make_unary("sin", |a| Tree::Unary(Jet::sin, Box::new(a))),
            Operator::make_unary("cos", |a| Tree::Unary(Jet::cos, Box::new(a))),
            Operator::make_unary("tan", |a| Tree::Unary(|x| x.sin() / x.cos(), Box::new(a))),
            Operator::make_unary("atan", |a| Tree::Unary(Jet::atan, Box::new(a))),
            Operator::make_unary("abs", |a| Tree::Unary(Jet::abs, Box::new(a))),
            Operator::make_constant("pi", Tree::Number(PI)),
        ]
    }
}
