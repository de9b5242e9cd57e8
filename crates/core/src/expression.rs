//! Arithmetic that users write, such as a parameter tied to others.

use std::num::ParseFloatError;
use std::str::FromStr;

use exmex::{BinOp, Express, FlatEx, MakeOperators, MatchLiteral, Operator};

use crate::jet::Jet;
use crate::spelling::hint;

const MAX_LENGTH: usize = 1000;
const MAX_NESTING: usize = 32;

/// Why an expression was refused.
#[derive(Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error(
        "the expression is longer than {MAX_LENGTH} characters or {MAX_NESTING} levels of brackets; split it over several parameters"
    )]
    TooLarge,
    #[error("`{name}` is not a parameter or a function; {hint}")]
    UnknownName { name: String, hint: String },
    #[error(
        "this is not arithmetic that can be read; use numbers, parameter names, + - * / ^, brackets, pi, and sqrt, exp, ln, sin, cos, tan, atan or abs"
    )]
    Syntax,
    #[error("-a^b and a^b^c can each be read in two ways; write -(a^b) or a^(b^c)")]
    AmbiguousPower,
}

/// A parsed formula in numbered inputs.
#[derive(Clone, Debug)]
pub struct Expression(Tree);

#[derive(Clone, Debug, Default)]
enum Tree {
    #[default]
    Empty,
    Number(f64),
    Input(usize),
    Negated(Box<Tree>),
    Power(Box<[Tree; 2]>),
    Unary(fn(&Jet) -> Jet, Box<Tree>),
    Binary(fn(Jet, Jet) -> Jet, Box<[Tree; 2]>),
}

impl Expression {
    /// Parses `text`, whose inputs are positions in `names`. A name may stand bare, even if it holds
    /// brackets or signs, or in single quotes.
    pub fn parse(text: &str, names: &[&str]) -> Result<Self, ExpressionError> {
        let depths = text.chars().scan(0usize, |depth, c| {
            *depth = (*depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            Some(*depth)
        });
        if text.len() > MAX_LENGTH || depths.max().unwrap_or(0) > MAX_NESTING {
            return Err(ExpressionError::TooLarge);
        }
        let numbered = number_the_names(text, names)?;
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
        self.0.evaluate(inputs)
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

impl Tree {
    fn renumber(&mut self, position: &impl Fn(usize) -> usize) {
        match self {
            Self::Input(index) => *index = position(*index),
            Self::Negated(inner) | Self::Unary(_, inner) => inner.renumber(position),
            Self::Power(parts) | Self::Binary(_, parts) => {
                parts.iter_mut().for_each(|part| part.renumber(position))
            }
            Self::Empty | Self::Number(_) => {}
        }
    }

    fn nodes(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        match self {
            Self::Negated(inner) | Self::Unary(_, inner) => nodes.extend(inner.nodes()),
            Self::Power(parts) | Self::Binary(_, parts) => nodes.extend(parts.iter().flat_map(Self::nodes)),
            Self::Empty | Self::Number(_) | Self::Input(_) => {}
        }
        nodes
    }

    fn evaluate(&self, inputs: &[Jet]) -> Jet {
        match self {
            Self::Empty => f64::NAN.into(),
            Self::Number(value) => (*value).into(),
            Self::Input(index) => inputs[*index].clone(),
            Self::Negated(inner) => -inner.evaluate(inputs),
            Self::Unary(function, inner) => function(&inner.evaluate(inputs)),
            Self::Binary(function, parts) => function(parts[0].evaluate(inputs), parts[1].evaluate(inputs)),
            Self::Power(parts) => {
                let [base, exponent] = parts.each_ref().map(|part| part.evaluate(inputs));
                if exponent.varies() { (base.ln() * exponent).exp() } else { base.powf(exponent.number()) }
            }
        }
    }
}

impl FromStr for Tree {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self::Number)
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Replaces each name by `{position}`, the parser's form for a variable.
fn number_the_names(text: &str, names: &[&str]) -> Result<String, ExpressionError> {
    let operators = Operators::make();
    let mut numbered = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length_at_front = |name: &str| {
            let quoted =
                rest.strip_prefix('\'').and_then(|inner| inner.strip_prefix(name)?.strip_prefix('\''));
            let bare = rest.strip_prefix(name).filter(|after| !after.starts_with(is_word));
            quoted.or(bare).map(|after| rest.len() - after.len()).filter(|length| *length > 0)
        };
        let longest =
            names.iter().enumerate().filter_map(|(index, name)| Some((length_at_front(name)?, index))).max();
        let (length, piece) = if let Some((length, index)) = longest {
            (length, format!("{{{index}}}"))
        } else if let Some(number) = Literal::is_literal(rest) {
            (number.len(), number.to_owned())
        } else if is_word(first) || first == '\'' {
            let word = match rest.strip_prefix('\'') {
                Some(quoted) => quoted.split('\'').next(),
                None => rest.split(|c| !is_word(c) && c != '.').next(),
            };
            let word = word.unwrap_or(rest);
            if first == '\'' || operators.iter().all(|operator| operator.repr() != word) {
                return Err(ExpressionError::UnknownName { name: word.into(), hint: hint(word, names) });
            }
            (word.len(), word.to_owned())
        } else if first == '{' {
            return Err(ExpressionError::Syntax);
        } else {
            (first.len_utf8(), if first.is_whitespace() { ' ' } else { first }.to_string())
        };
        numbered += &piece;
        rest = &rest[length..];
    }
    Ok(numbered)
}

#[derive(Clone, Debug)]
struct Literal;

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
struct Operators;

impl MakeOperators<Tree> for Operators {
    fn make<'a>() -> Vec<Operator<'a, Tree>> {
        let binary = |prio, apply| BinOp { apply, prio, is_commutative: false };
        let power = || binary(3, |a, b| Tree::Power(Box::new([a, b])));
        vec![
            Operator::make_bin_unary(
                "+",
                binary(1, |a, b| Tree::Binary(|a, b| a + b, Box::new([a, b]))),
                |a| a,
            ),
            Operator::make_bin_unary(
                "-",
                binary(1, |a, b| Tree::Binary(|a, b| a - b, Box::new([a, b]))),
                |a| Tree::Negated(Box::new(a)),
            ),
            Operator::make_bin("*", binary(2, |a, b| Tree::Binary(|a, b| a * b, Box::new([a, b])))),
            Operator::make_bin("/", binary(2, |a, b| Tree::Binary(|a, b| a / b, Box::new([a, b])))),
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
            Operator::make_constant("pi", Tree::Number(std::f64::consts::PI)),
        ]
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
        fn any_text_is_refused_or_reads_only_known_inputs(text in "(m|1|2\\.5|sqrt|pi|é|[-+*/^(),' .}]){0,9}") {
            if let Ok(expression) = Expression::parse(&text, &NAMES) {
                prop_assert!(expression.inputs().iter().all(|input| *input == 0));
            }
        }
    }
}
