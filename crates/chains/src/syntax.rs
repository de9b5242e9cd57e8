//! The text of a chain, such as `D0[P]{K*(892){Km, pip1}, rho(770){pip2, pim}}`.

use std::fmt;
use std::str::FromStr;

use argand_core::HalfInteger;
use argand_propagators::HIGHEST_L;

/// The letter of each orbital momentum.
pub const WAVES: [&str; HIGHEST_L + 1] = ["S", "P", "D", "F", "G", "H", "I", "K"];

/// The description of a chain ends in this if its charge conjugate is added to it.
pub const WITH_CONJUGATE: &str = " + c.c.";
const MAX_DEPTH: usize = 8;

/// An orbital momentum L with the daughters' total spin S.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OrbitalWave {
    pub l: usize,
    pub spin: HalfInteger,
}

/// One wave of a vertex, as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveName {
    /// `D` or `D,3/2`. Without a total spin, the lowest that is allowed is meant.
    Orbital { l: usize, spin: Option<HalfInteger> },
    /// `+1/2,-1`: the two daughters' helicities.
    Helicities([HalfInteger; 2]),
    /// `E1` or `M2`.
    Multipole { is_electric: bool, order: usize },
}

/// What a chain has in brackets at one vertex.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum VertexText {
    /// There is nothing, which means the lowest wave that is allowed.
    #[default]
    Lowest,
    Wave(WaveName),
    /// `@name` is the entry of `vertices` that has this name.
    Named(String),
    /// `all` is a shorthand for a named vertex that has every wave.
    All,
}

/// A chain as written: names that have not been looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainText {
    pub name: String,
    pub vertex: VertexText,
    /// A label has no daughters, and a decay two or three.
    pub daughters: Vec<ChainText>,
}

impl From<OrbitalWave> for WaveName {
    fn from(OrbitalWave { l, spin }: OrbitalWave) -> Self {
        Self::Orbital { l, spin: Some(spin) }
    }
}

impl WaveName {
    /// These are the forms that a wave can have, for messages.
    pub const FORMS: &str =
        "a wave such as `D` or `D,3/2`, two helicities such as `+1/2,0`, or a multipole such as `E1`";

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let (first, second) =
            text.split_once(',').map_or((&text[..], None), |(first, second)| (first, Some(second)));
        let second = second.map_or(Some(None), |second| HalfInteger::parse(second).map(Some))?;
        if let Some(l) = WAVES.iter().position(|letter| *letter == first.trim()) {
            return Some(Self::Orbital { l, spin: second });
        }
        let Some(second) = second else {
            let order = first
                .strip_prefix(['E', 'M'])?
                .parse()
                .ok()
                .filter(|order| (1..=HIGHEST_L).contains(order))?;
            return Some(Self::Multipole { is_electric: first.starts_with('E'), order });
        };
        Some(Self::Helicities([HalfInteger::parse(first)?, second]))
    }
}

impl VertexText {
    /// Reads what stands between the brackets.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            "" => Some(Self::Lowest),
            "all" => Some(Self::All),
            text => match text.strip_prefix('@') {
                Some(name) => Some(Self::Named(name.trim().into())),
                None => WaveName::parse(text).map(Self::Wave),
            },
        }
    }

    /// Writes an orbital momentum alone.
    pub fn orbital(l: usize) -> Self {
        Self::Wave(WaveName::Orbital { l, spin: None })
    }
}

impl ChainText {
    /// Writes a particle that does not decay in the chain.
    pub fn label(label: impl Into<String>) -> Self {
        Self { name: label.into(), vertex: VertexText::Lowest, daughters: Vec::new() }
    }

    /// Lists this name, if it decays, and every decaying name below it.
    pub fn vertices(&self) -> Vec<&Self> {
        let this = (!self.daughters.is_empty()).then_some(self);
        this.into_iter().chain(self.resonances()).collect()
    }

    /// Lists every decaying name below this one.
    pub fn resonances(&self) -> Vec<&Self> {
        self.daughters.iter().flat_map(Self::vertices).collect()
    }
}

/// Where a chain's text stops making sense.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "expected {expected} at character {position}; a chain looks like `D0{{rho(770){{pip, pim}}, KS}}`, with two daughters in each pair of braces (or three pions for an ω, η or φ), and `NR` in place of the resonance for a nonresonant term"
)]
pub struct SyntaxError {
    expected: &'static str,
    position: usize,
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn error(&self, expected: &'static str) -> SyntaxError {
        SyntaxError { expected, position: self.text.chars().count() - self.rest.chars().count() + 1 }
    }

    fn take(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).inspect(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, mark: char, expected: &'static str) -> Result<(), SyntaxError> {
        if self.take(mark) { Ok(()) } else { Err(self.error(expected)) }
    }

    fn until(&mut self, marks: &[char]) -> &'a str {
        let (word, rest) = self.rest.split_at(self.rest.find(marks).unwrap_or(self.rest.len()));
        self.rest = rest;
        word.trim()
    }

    fn chain(&mut self, depth: usize) -> Result<ChainText, SyntaxError> {
        let name = self.until(&['{', '}', '[', ']', ',']).to_owned();
        if name.is_empty() {
            return Err(self.error("a name"));
        }
        let mut vertex = VertexText::Lowest;
        if self.take('[') {
            let error =
                self.error("a wave such as S, P, D, `D,3/2`, `+1/2,0` or E1, or else `all` or `@name`");
            vertex = VertexText::parse(self.until(&['{', '}', '[', ']'])).ok_or(error)?;
            self.require(']', "`]`")?;
            self.require('{', "`{`")?;
        } else if !self.take('{') {
            return Ok(ChainText::label(name));
        }
        if depth == MAX_DEPTH {
            return Err(self.error("fewer levels of braces"));
        }
        let mut daughters = vec![self.chain(depth + 1)?];
        self.require(',', "`,` and a second daughter")?;
        daughters.push(self.chain(depth + 1)?);
        if self.take(',') {
            daughters.push(self.chain(depth + 1)?);
        }
        self.require('}', "`}`")?;
        Ok(ChainText { name, vertex, daughters })
    }
}

impl FromStr for ChainText {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut parser = Parser { text, rest: text };
        let chain = parser.chain(0)?;
        if parser.rest.trim().is_empty() { Ok(chain) } else { Err(parser.error("the end")) }
    }
}

impl fmt::Display for WaveName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Orbital { l, spin: None } => f.write_str(WAVES[*l]),
            Self::Orbital { l, spin: Some(spin) } => write!(f, "{},{spin}", WAVES[*l]),
            Self::Helicities([first, second]) => write!(f, "{first:+},{second:+}"),
            Self::Multipole { is_electric, order } => {
                write!(f, "{}{order}", if *is_electric { 'E' } else { 'M' })
            }
        }
    }
}

/// The brackets are included.
impl fmt::Display for VertexText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lowest => Ok(()),
            Self::Wave(wave) => write!(f, "[{wave}]"),
            Self::Named(name) => write!(f, "[@{name}]"),
            Self::All => f.write_str("[all]"),
        }
    }
}

impl fmt::Display for ChainText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.vertex)?;
        if self.daughters.is_empty() {
            return Ok(());
        }
        write!(f, "{{{}}}", Vec::from_iter(self.daughters.iter().map(Self::to_string)).join(", "))
    }
}
