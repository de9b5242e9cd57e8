//! Formulas that users write: tied parameters, derived quantities, cuts and weights.

mod operators;
mod words;

use exmex::{Express, FlatEx};

use crate::column::Column;
use crate::jet::Jet;
use crate::spelling::hint;
use operators::{Literal, Operators, Tree};
pub use words::Symbol;
use words::{Piece, Resolver};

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
        "this is not arithmetic that can be read; use numbers with a decimal point, names, + - * / % ^, brackets, < <= > >= == !=, and, or, not, pi, and sqrt, exp, ln, log10, sin, cos, tan, atan, abs, min or max"
    )]
    Syntax,
    #[error("-a^b and a^b^c can each be read in two ways; write -(a^b) or a^(b^c)")]
    AmbiguousPower,
    /// The caller's reason for refusing a [`Symbol`].
    #[error("{0}")]
    Refused(String),
}

/// A parsed formula in numbered inputs. A comparison is 1 or 0, and any value but 0 and NaN is true.
#[derive(Clone, Debug)]
pub struct Expression(Tree);

impl Expression {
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
        resolve: &mut Resolver<'_>,
    ) -> Result<Self, ExpressionError> {
        Self::from_pieces(&words::split(text, names, resolve)?)
    }

    /// Like [`Self::parse_with`], but gives `a and b and c` as its clauses, each with its own text.
    pub fn parse_clauses<'a>(
        text: &'a str,
        names: &[&str],
        resolve: &mut Resolver<'_>,
    ) -> Result<Vec<(&'a str, Self)>, ExpressionError> {
        let pieces = words::split(text, names, resolve)?;
        let is_outer = |piece: &Piece, operator: &str| piece.depth == 0 && piece.text == operator;
        let is_whole = pieces.iter().any(|piece| is_outer(piece, "||"));
        let clause = |pieces: &[Piece]| {
            let (first, last) = pieces.first().zip(pieces.last()).ok_or(ExpressionError::Syntax)?;
            Ok((&text[first.place.start..last.place.end], Self::from_pieces(pieces)?))
        };
        pieces.split(|piece| !is_whole && is_outer(piece, "&&")).map(clause).collect()
    }

    fn from_pieces(pieces: &[Piece]) -> Result<Self, ExpressionError> {
        let numbered = pieces.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>().join(" ");
        let parsed =
            FlatEx::<Tree, Operators, Literal>::parse(&numbered).map_err(|_| ExpressionError::Syntax)?;
        let inputs: Result<Vec<Tree>, _> =
            parsed.var_names().iter().map(|name| name.parse().map(Tree::Input)).collect();
        let tree = parsed
            .eval(&inputs.map_err(|_| ExpressionError::Syntax)?)
            .map_err(|_| ExpressionError::Syntax)?;
        // The parser binds a sign more tightly than a power, unlike mathematics, and drops the brackets.
        let ambiguous = |tree: &Tree| matches!(tree, Tree::Power(parts) if matches!(parts[0], Tree::Negated(_) | Tree::Power(_)));
        if tree.nodes().into_iter().any(ambiguous) {
            return Err(ExpressionError::AmbiguousPower);
        }
        Ok(Self(tree))
    }

    /// The inputs that the formula reads.
    pub fn inputs(&self) -> Vec<usize> {
        let input = |tree: &Tree| if let Tree::Input(index) = tree { Some(*index) } else { None };
        self.0.nodes().into_iter().filter_map(input).collect()
    }

    pub fn evaluate(&self, inputs: &[Jet]) -> Jet {
        self.0.evaluate_with(&|index| inputs[index].clone())
    }

    /// The value for each event of a block.
    pub fn evaluate_columns(&self, inputs: &[Column]) -> Column {
        self.0.evaluate_with(&|index| inputs[index].clone().into()).value().clone()
    }

    /// 1 for each event of a block of which the formula is true, and 0 for the others.
    pub fn holds(&self, inputs: &[Column]) -> Column {
        self.evaluate_columns(inputs).map(|value| f64::from(operators::is_true(value)))
    }

    /// The same formula, reading input `position(i)` in place of input i.
    pub fn renumbered(mut self, position: &impl Fn(usize) -> usize) -> Self {
        self.0.renumber(position);
        self
    }

    /// 1 less the sum of some inputs.
    pub fn remainder(inputs: impl IntoIterator<Item = usize>) -> Self {
        let less = |rest, input| Tree::Binary(|a, b| a - b, Box::new([rest, Tree::Input(input)]));
        Self(inputs.into_iter().fold(Tree::Number(1.0), less))
    }
}

impl Symbol<'_> {
    /// Where a plain name stands in `names`: what a resolver falls back on.
    pub fn position_in(&self, names: &[&str]) -> Result<usize, ExpressionError> {
        let (Self::Name { name, .. } | Self::Call { function: name, .. }) = self;
        match (self, names.iter().rposition(|own| own == name)) {
            (Self::Name { indices, .. }, Some(position)) if indices.is_empty() => Ok(position),
            (_, Some(_)) => Err(ExpressionError::Syntax),
            (_, None) => Err(ExpressionError::UnknownName { name: (*name).into(), hint: hint(name, names) }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: [&str; 4] = ["m", "K*(892).mass", "sin_x", "eta'.width"];

    fn value(text: &str) -> Result<f64, ExpressionError> {
        Ok(Expression::parse(text, &NAMES)?.evaluate(&[2.0, 3.0, 5.0, 7.0].map(Jet::from)).number())
    }

    #[test]
    fn follows_the_usual_precedence() {
        let cases = [
            ("m + 2*K*(892).mass", 8.0),
            ("'K*(892).mass' - m - 1", 0.0),
            ("12 / m / 3 * sin_x", 10.0),
            ("1 - m^2 + 1e-1", -2.9),
            ("1 - 2 + m - 4 + 5", 2.0),
            ("-(m**2) * -eta'.width", 28.0),
            ("sqrt(m + eta'.width) * cos(pi) + sin(m)^2 + cos(m)^2", -2.0),
        ];
        for (text, expected) in cases {
            assert!((value(text).unwrap() - expected).abs() < 1e-14, "{text}");
        }
    }

    #[test]
    fn logic_reads_as_in_python_and_in_c() {
        let cases = [
            ("m < 3 && sin_x >= 5", 1.0),
            ("m > 3 and sin_x >= 5 or m == 2", 1.0),
            ("m == 2 || m > 3 && m > 4", 1.0),
            ("not m > 3", 1.0),
            ("m > 1 AND not not m != 2", 0.0),
            ("not m > 3 and m > 3", 0.0),
            ("!(m > 1) | (m % 2 == 1)", 0.0),
            ("1 < m < 1.5", 0.0),
            ("1 < m <= 2 < sin_x", 1.0),
            ("m > -1", 1.0),
            ("max(m, min(1 + sin_x, max(9, 8))) * 2", 12.0),
            ("ln(-m) < 1 or ln(-m) >= 1 or ln(-m)", 0.0),
        ];
        for (text, expected) in cases {
            assert_eq!(value(text).unwrap(), expected, "{text}");
        }
        for text in ["m = 2", "max(m)", "max(1, 2, 3)", "m max 2", "m not 2", "m and", "m[0]"] {
            assert!(value(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_caller_resolves_calls_and_elements() {
        let mut seen = Vec::new();
        let text = "fraction('eta' K*(892), x') / m(pi+, eta') > p4[7][0] and (m or 'a b')";
        let mut resolve = |symbol: Symbol<'_>| {
            seen.push(match symbol {
                Symbol::Call { function, arguments } => format!("{function}:{}", arguments.join("|")),
                Symbol::Name { name, indices } => format!("{name}{indices:?}"),
            });
            Ok(seen.len() - 1)
        };
        let clauses = Expression::parse_clauses(text, &["m"], &mut resolve).unwrap();
        assert_eq!(seen, ["fraction:eta' K*(892), x", "m:pi+|eta'", "p4[7, 0]", "m[]", "a b[]"]);
        assert_eq!((clauses[1].0, clauses[1].1.inputs()), ("(m or 'a b')", vec![3, 4]));
    }

    #[test]
    fn columns_are_evaluated_event_by_event() {
        let inputs = [Column::from_slice(&[2.0, -3.0, 49.0]), Column::from_slice(&[3.0, 2.0, 1.0])];
        let lanes = |text| Expression::parse(text, &["a", "b"]).unwrap().evaluate_columns(&inputs).lanes();
        assert_eq!(lanes("a^b")[..3], [8.0, 9.0, 49.0]);
        assert_eq!(lanes("a / 49 == 1 or max(a, b) == 2")[..3], [0.0, 1.0, 1.0]);
    }

    #[test]
    fn refuses_what_could_be_misread() {
        assert!(matches!(value("-m^2"), Err(ExpressionError::AmbiguousPower)));
        assert!(matches!(value("m^2^3"), Err(ExpressionError::AmbiguousPower)));
        assert!(value("sin_y").unwrap_err().to_string().contains("`sin_x`"));
        for text in ["", "m +", "(m", "m m", "2 m", "1,5", "{0}"] {
            assert!(value(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_refused_or_reads_only_known_inputs(text in "(m|1|2\\.5|sqrt|pi|é|max|not|\\[0]|[-+*/^(),' .}<=&!]){0,9}") {
            if let Ok(expression) = Expression::parse(&text, &NAMES) {
                prop_assert!(expression.inputs().iter().all(|input| *input == 0));
            }
        }
    }
}
