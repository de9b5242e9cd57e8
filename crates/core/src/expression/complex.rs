//! Formulas of complex numbers, in which roots, logarithms and powers take their principal values.

use super::operators::BinaryOperation;
use super::tree::{Prefix, SyntaxTree};
use super::words::{self, SymbolResolver};
use super::{Expression, ExpressionError};
use crate::column::Column;
use crate::complex::ComplexJet;
use crate::jet::Jet;

/// A whole exponent up to this is worked out by multiplying.
const MOST_FACTORS: f64 = 16.0;

/// A parsed formula in numbered complex inputs. An operation that only real numbers have gives NaN for any others.
#[derive(Clone, Debug)]
pub struct ComplexExpression(Expression);

impl ComplexExpression {
    /// Parses `text`, and asks `resolve` which input each name stands for. As in mathematics, `-a^b` is −(aᵇ), and
    /// `a^b^c` is read from the right.
    pub fn parse(text: &str, resolve: &mut SymbolResolver<'_>) -> Result<Self, ExpressionError> {
        let tree = with_powers_first(Expression::tree_of(&words::split(text, &[], resolve)?)?);
        tree.nodes().into_iter().try_for_each(SyntaxTree::require_one_reading)?;
        Ok(Self(Expression(tree)))
    }

    /// Lists the inputs that the formula reads.
    pub fn inputs(&self) -> Vec<usize> {
        self.0.inputs()
    }

    /// Writes the formula in the plain arithmetic that other programs read, with these texts for its inputs. That has
    /// no comparisons, and no function of two arguments.
    pub fn plain_text(&self, inputs: &[String]) -> Option<String> {
        plain_text(&self.0.0, inputs)
    }

    /// Evaluates the formula with its derivatives.
    pub fn evaluate(&self, inputs: &[ComplexJet]) -> ComplexJet {
        evaluate(&self.0.0, inputs)
    }
}

/// Brackets the powers of a tree anew. The parser binds a sign tighter than `^`, and reads `^` from the left.
fn with_powers_first(tree: SyntaxTree) -> SyntaxTree {
    match tree {
        SyntaxTree::Unary(prefix, inner) => prefix.of(with_powers_first(*inner)),
        SyntaxTree::Binary(operation, parts) => {
            let [left, right] = parts.map(with_powers_first);
            if operation == BinaryOperation::Power {
                raised(left, right)
            } else {
                SyntaxTree::binary(operation, left, right)
            }
        }
        leaf => leaf,
    }
}

fn raised(base: SyntaxTree, exponent: SyntaxTree) -> SyntaxTree {
    match base {
        SyntaxTree::Unary(Prefix::Minus, inner) => Prefix::Minus.of(raised(*inner, exponent)),
        SyntaxTree::Binary(BinaryOperation::Power, parts) => {
            let [base, lower] = *parts;
            SyntaxTree::binary(BinaryOperation::Power, base, raised(lower, exponent))
        }
        base => SyntaxTree::binary(BinaryOperation::Power, base, exponent),
    }
}

fn evaluate(tree: &SyntaxTree, inputs: &[ComplexJet]) -> ComplexJet {
    match tree {
        SyntaxTree::Empty | SyntaxTree::Number(_) | SyntaxTree::Whole(_) => {
            tree.evaluate_with(&|_| f64::NAN.into()).into()
        }
        SyntaxTree::Input(index) => inputs[*index].clone(),
        SyntaxTree::Unary(prefix, inner) => {
            let z = evaluate(inner, inputs);
            match prefix {
                Prefix::Brackets => z,
                Prefix::Minus => ComplexJet::default() - &z,
                Prefix::Abs => modulus(&z).into(),
                Prefix::Function(_, _, Some(continued)) => continued(&z),
                _ => prefix.apply(real(z)).into(),
            }
        }
        SyntaxTree::Binary(operation, parts) => {
            let [left, right] = [&parts[0], &parts[1]].map(|part| evaluate(part, inputs));
            match (operation, &parts[0]) {
                (BinaryOperation::Add, _) => left + &right,
                (BinaryOperation::Subtract, _) => left - &right,
                (BinaryOperation::Multiply, _) => &left * &right,
                (BinaryOperation::Divide, _) => &left * &reciprocal(&right),
                (BinaryOperation::Power, _) => power(&left, &right),
                (_, SyntaxTree::Binary(earlier, terms))
                    if operation.is_ordering() && earlier.is_ordering() =>
                {
                    &left * &operation.apply(real(evaluate(&terms[1], inputs)), real(right))
                }
                _ => operation.apply(real(left), real(right)).into(),
            }
        }
    }
}

fn plain_text(tree: &SyntaxTree, inputs: &[String]) -> Option<String> {
    Some(match tree {
        SyntaxTree::Empty => return None,
        SyntaxTree::Number(number) => format!("{number:?}"),
        SyntaxTree::Whole(number) => number.to_string(),
        SyntaxTree::Input(index) => inputs[*index].clone(),
        SyntaxTree::Unary(prefix, inner) => {
            let inner = plain_text(inner, inputs)?;
            match prefix {
                Prefix::Brackets => inner,
                Prefix::Minus => format!("(-{inner})"),
                Prefix::Abs => format!("abs({inner})"),
                Prefix::Function("ln", ..) => format!("log({inner})"),
                Prefix::Function(name, ..) => format!("{name}({inner})"),
                Prefix::Not | Prefix::Tilde | Prefix::Complement => return None,
            }
        }
        SyntaxTree::Binary(operation, parts) => {
            let sign = match operation {
                BinaryOperation::Add => " + ",
                BinaryOperation::Subtract => " - ",
                BinaryOperation::Multiply => "*",
                BinaryOperation::Divide => "/",
                BinaryOperation::Power => "^",
                _ => return None,
            };
            format!("({}{sign}{})", plain_text(&parts[0], inputs)?, plain_text(&parts[1], inputs)?)
        }
    })
}

fn is_real(z: &ComplexJet) -> bool {
    z.im.value().is_zero() && !z.im.varies()
}

/// Returns a number that must be real, or NaN where it is not.
fn real(z: ComplexJet) -> Jet {
    z.re + Jet::from(z.im.value().map(|im| if im == 0.0 { 0.0 } else { f64::NAN }))
}

fn modulus(z: &ComplexJet) -> Jet {
    if is_real(z) { z.re.abs() } else { z.norm_sqr().sqrt() }
}

fn reciprocal(z: &ComplexJet) -> ComplexJet {
    if is_real(z) { z.re.recip().into() } else { z.recip() }
}

fn power(base: &ComplexJet, exponent: &ComplexJet) -> ComplexJet {
    match *exponent.re.value() {
        Column::Uniform(number) if is_real(exponent) && !exponent.varies() => {
            if number.fract() != 0.0 || number.abs() > MOST_FACTORS {
                return &ComplexJet::turn(&(base.arg() * number)) * &modulus(base).powf(number);
            }
            let product = (0..number.abs() as usize).fold(ComplexJet::one(), |product, _| &product * base);
            if number < 0.0 { reciprocal(&product) } else { product }
        }
        _ => {
            // Zero has no logarithm, but its positive powers are zero whatever the exponent does.
            let parts = [base.re.value(), base.im.value(), exponent.re.value()];
            let is_zero =
                Column::combine(parts, |[re, im, power]| f64::from(re == 0.0 && im == 0.0 && power > 0.0));
            let kept = Jet::from(is_zero.map(|is_zero| 1.0 - is_zero));
            &exp(&(&ln(&(base.clone() + &ComplexJet::from(Jet::from(is_zero)))) * exponent)) * &kept
        }
    }
}

pub(super) fn sqrt(z: &ComplexJet) -> ComplexJet {
    if is_real(z) {
        return ComplexJet::new(z.re.sqrt(), (-&z.re).sqrt());
    }
    &ComplexJet::turn(&(z.arg() * 0.5)) * &modulus(z).sqrt()
}

pub(super) fn exp(z: &ComplexJet) -> ComplexJet {
    &ComplexJet::turn(&z.im) * &z.re.exp()
}

pub(super) fn ln(z: &ComplexJet) -> ComplexJet {
    ComplexJet::new(modulus(z).ln(), z.arg())
}

/// Returns cosh y and sinh y.
fn hyperbolic(y: &Jet) -> [Jet; 2] {
    let rising = y.exp() * 0.5;
    let falling = (-y).exp() * 0.5;
    [&rising + &falling, rising - falling]
}

pub(super) fn sin(z: &ComplexJet) -> ComplexJet {
    let [cosh, sinh] = hyperbolic(&z.im);
    ComplexJet::new(z.re.sin() * cosh, z.re.cos() * sinh)
}

pub(super) fn cos(z: &ComplexJet) -> ComplexJet {
    let [cosh, sinh] = hyperbolic(&z.im);
    ComplexJet::new(z.re.cos() * cosh, -z.re.sin() * sinh)
}

pub(super) fn atan(z: &ComplexJet) -> ComplexJet {
    let turned = z.times_i();
    let difference = ln(&(ComplexJet::one() - &turned)) - &ln(&(ComplexJet::one() + &turned));
    &difference.times_i() * &Jet::from(0.5)
}
