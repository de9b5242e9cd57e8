//! Formulas that users write: tied parameters, derived quantities, cuts and weights.

mod complex;
mod exact;
mod operators;
#[cfg(test)]
mod tests;
mod tree;
mod words;

use exmex::{Express, FlatEx};

use crate::column::{BLOCK, Column, Lanes};
use crate::jet::Jet;
use crate::spelling::hint;
pub use complex::ComplexExpression;
use exact::Number;
pub use exact::OperandError;
use operators::{BinaryOperation, Literal, Operators};
use tree::{Prefix, SyntaxTree};
pub use words::Symbol;
use words::{SymbolResolver, Token};

const MAX_LENGTH: usize = 1000;
const MAX_NESTING: usize = 32;

/// Why an expression was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExpressionError {
    #[error(
        "the expression is longer than {MAX_LENGTH} characters or {MAX_NESTING} levels of brackets; split it into several"
    )]
    TooLarge,
    #[error("`{name}` is not a parameter or a function; {hint}")]
    UnknownName { name: String, hint: String },
    #[error(
        "this is not arithmetic that can be read; use numbers with a decimal point, names, + - * / % ^ with no * left out, brackets, < <= > >= == !=, and, or, not, & | << >>, pi, and {}",
        Expression::FUNCTIONS
    )]
    Syntax,
    #[error("-a^b and a^b^c can each be read in two ways; write -(a^b) or (-a)^b, and a^(b^c) or (a^b)^c")]
    AmbiguousPower,
    #[error(
        "C and Python read `a & 4 != 0` in different ways; put the bit test in brackets, as in `(a & 4) != 0`"
    )]
    AmbiguousBitTest,
    #[error("`a and b | c` can be read in two ways; write `a and (b or c)` or `(a and b) or c`")]
    AmbiguousOr,
    #[error("`{0}` is not known here as a function; put a * before its bracket, or use {functions}", functions = Expression::FUNCTIONS)]
    UnknownFunction(String),
    /// The caller's reason for refusing a [`Symbol`].
    #[error("{0}")]
    Refused(String),
}

/// The first event of a block for which an operator met a value that it cannot take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnfitOperand {
    pub lane: usize,
    pub error: OperandError,
}

/// A parsed formula in numbered inputs. A comparison is 1 or 0, and any value but 0 and NaN is true.
#[derive(Clone, Debug)]
pub struct Expression(SyntaxTree);

impl Expression {
    /// This lists the functions of arithmetic, for messages.
    pub const FUNCTIONS: &str = "sqrt, exp, ln, log10, pow, sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, abs, min or max";

    /// Parses `text`, whose inputs are positions in `names`. A name may stand bare, even if it holds
    /// brackets or signs, or in quotes.
    pub fn parse(text: &str, names: &[&str]) -> Result<Self, ExpressionError> {
        Self::parse_with(text, names, &mut |symbol| symbol.position_in(names))
    }

    /// Parses `text`, and asks `resolve` which input each name and each unknown function stands for.
    /// `names` are those that may stand bare although they hold brackets or signs.
    pub fn parse_with(
        text: &str,
        names: &[&str],
        resolve: &mut SymbolResolver<'_>,
    ) -> Result<Self, ExpressionError> {
        Self::from_pieces(&words::split(text, names, resolve)?)
    }

    /// Parses as [`Self::parse_with`] does, but gives `a and b and c` as its clauses, each with its own text.
    pub fn parse_clauses<'a>(
        text: &'a str,
        names: &[&str],
        resolve: &mut SymbolResolver<'_>,
    ) -> Result<Vec<(&'a str, Self)>, ExpressionError> {
        let pieces = words::split(text, names, resolve)?;
        let clause = |pieces: &[Token]| {
            let (first, last) = pieces.first().zip(pieces.last()).ok_or(ExpressionError::Syntax)?;
            Ok((&text[first.place.start..last.place.end], Self::from_pieces(pieces)?))
        };
        let whole = clause(&pieces)?;
        if pieces.iter().any(|piece| piece.is_outer("||")) {
            return Ok(vec![whole]);
        }
        let mut clauses = Vec::new();
        for pieces in pieces.split(|piece| piece.is_outer("&&")) {
            let (text, expression) = clause(pieces)?;
            // Between conditions, `&` is `and`.
            if expression.0.is_truth() && !pieces.iter().any(|piece| piece.is_outer("|")) {
                for pieces in pieces.split(|piece| piece.is_outer("&")) {
                    clauses.push(clause(pieces)?);
                }
            } else {
                clauses.push((text, expression));
            }
        }
        Ok(clauses)
    }

    fn from_pieces(pieces: &[Token]) -> Result<Self, ExpressionError> {
        let tree = Self::tree_of(pieces)?;
        tree.nodes().into_iter().try_for_each(SyntaxTree::require_one_reading)?;
        Ok(Self(tree))
    }

    fn tree_of(pieces: &[Token]) -> Result<SyntaxTree, ExpressionError> {
        let numbered = pieces.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>().join(" ");
        // The parser drops brackets, which tell `(-a)^2` from `-a^2`. As a function, they stay in the tree.
        let numbered = numbered.replace('(', " brackets (");
        let parsed = FlatEx::<SyntaxTree, Operators, Literal>::parse(&numbered)
            .map_err(|_| ExpressionError::Syntax)?;
        let inputs: Result<Vec<SyntaxTree>, _> =
            parsed.var_names().iter().map(|name| name.parse().map(SyntaxTree::Input)).collect();
        parsed.eval(&inputs.map_err(|_| ExpressionError::Syntax)?).map_err(|_| ExpressionError::Syntax)
    }

    /// Lists the inputs that the formula reads.
    pub fn inputs(&self) -> Vec<usize> {
        let input = |tree: &SyntaxTree| if let SyntaxTree::Input(index) = tree { Some(*index) } else { None };
        self.0.nodes().into_iter().filter_map(input).collect()
    }

    /// Evaluates the formula with its derivatives.
    pub fn evaluate(&self, inputs: &[Jet]) -> Jet {
        self.0.evaluate_with(&|index| inputs[index].clone())
    }

    /// Returns the value for each event of a block.
    pub fn evaluate_columns(&self, inputs: &[Column]) -> Column {
        self.0.evaluate_with(&|index| inputs[index].clone().into()).value().clone()
    }

    /// Evaluates as [`Self::evaluate_columns`] does, but whole numbers keep all their digits. `residues` holds what
    /// rounding to a float took from each input. Only the events for which `wanted` is not 0 can cause an error.
    pub fn evaluate_exactly(
        &self,
        inputs: &[Column],
        residues: &[Column],
        wanted: &Column,
    ) -> Result<Column, UnfitOperand> {
        if residues.iter().all(Column::is_zero) && !self.0.needs_exactness() {
            return Ok(self.evaluate_columns(inputs));
        }
        let mut values = Lanes::scratch();
        for lane in 0..BLOCK {
            let input = |index: usize| Number::stored(inputs[index].get(lane), residues[index].get(lane));
            values[lane] = match self.0.exact(&input) {
                Ok(value) => value.float(),
                Err(_) if wanted.get(lane) == 0.0 => f64::NAN,
                Err(error) => return Err(UnfitOperand { lane, error }),
            };
        }
        Ok(Column::Varying(values))
    }

    /// Returns 1 for each event of a block of which the formula is true, and 0 for the others.
    pub fn holds(&self, inputs: &[Column]) -> Column {
        self.evaluate_columns(inputs).map(|value| f64::from(operators::is_true(value)))
    }

    /// Returns the same formula, reading input `position(i)` in place of input i.
    pub fn renumbered(mut self, position: &impl Fn(usize) -> usize) -> Self {
        self.0.replace_inputs(&|input| SyntaxTree::Input(position(input)));
        self
    }

    /// Returns the same formula, with `meaning(i)` in place of each input i that has one.
    pub fn substituted<'a>(mut self, meaning: &impl Fn(usize) -> Option<&'a Self>) -> Self {
        self.0.replace_inputs(&|input| {
            meaning(input).map_or(SyntaxTree::Input(input), |formula| Prefix::Brackets.of(formula.0.clone()))
        });
        self
    }

    /// Makes the formula for 1 less the sum of some inputs.
    pub fn remainder(inputs: impl IntoIterator<Item = usize>) -> Self {
        let less =
            |rest, input| SyntaxTree::binary(BinaryOperation::Subtract, rest, SyntaxTree::Input(input));
        Self(inputs.into_iter().fold(SyntaxTree::Number(1.0), less))
    }
}

impl Symbol<'_> {
    /// Finds where a plain name stands in `names`. A resolver falls back on this.
    pub fn position_in(&self, names: &[&str]) -> Result<usize, ExpressionError> {
        let (Self::Name { name, .. } | Self::Call { function: name, .. }) = self;
        match (self, names.iter().rposition(|known| known == name)) {
            (Self::Name { indices, .. }, Some(position)) if indices.is_empty() => Ok(position),
            (_, Some(_)) => Err(ExpressionError::Syntax),
            (_, None) => Err(ExpressionError::UnknownName { name: (*name).into(), hint: hint(name, names) }),
        }
    }
}
