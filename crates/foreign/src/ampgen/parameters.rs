//! AmpGen's parameters: their flags, bounds, units and ties.

use std::f64::consts::PI;

use argand_core::Expression;
use argand_propagators::number_text;

use super::Translation;
use super::table::TableState;
use crate::parameters::{Coupling, ParameterRef, Real};

/// A tie may follow so many others, which also ends any circle.
const MAX_TIES: usize = 16;
const FUNCTIONS: [&str; 9] = ["sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"];

fn number(word: &str) -> Option<f64> {
    if word.eq_ignore_ascii_case("pi") {
        Some(PI)
    } else {
        word.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Reads `flag value step [min max]`, or a value alone.
fn real(name: &str, words: &[String]) -> Result<Real, String> {
    let unreadable = || {
        format!(
            "`{name}` is followed by `{}`; write a flag, a value, a step and any two bounds",
            words.join(" ")
        )
    };
    let (flag, numbers) = match words {
        [] => return Err(unreadable()),
        [_] => ("Fix", words),
        [flag, numbers @ ..] => (flag.as_str(), numbers),
    };
    let is_free = match flag {
        "0" | "Free" => true,
        "1" | "Hide" | "2" | "Fix" | "3" | "CompileTimeConstant" => false,
        "4" | "Blind" => {
            return Err(format!(
                "`{name}` is `Blind`, and its offset cannot be carried over; free it, and blind it in the imported model"
            ));
        }
        _ => return Err(unreadable()),
    };
    match Option::<Vec<f64>>::from_iter(numbers.iter().map(|word| number(word))).ok_or_else(unreadable)?[..] {
        [value] | [value, _] | [value, _, 0.0, 0.0] => Ok(Real { is_free, ..Real::fixed(value) }),
        [value, _, min, max] => Ok(Real { is_free, min: Some(min), max: Some(max), ..Real::fixed(value) }),
        _ => Err(unreadable()),
    }
}

impl Translation<'_> {
    fn is_polar(&self) -> bool {
        self.options.word("CouplingConstant::Coordinates") == Some("polar")
    }

    /// Returns the size of a parameter's unit, which is a degree for some phases.
    fn unit(&self, name: &str) -> f64 {
        let is_in_degrees = self.options.word("CouplingConstant::AngularUnits") == Some("deg");
        if is_in_degrees && self.is_polar() && name.ends_with("}_Im") { PI / 180.0 } else { 1.0 }
    }

    /// Finds the words of a parameter that is given as a number. A decay's line holds both parts of its coupling.
    fn written(&self, name: &str) -> Option<&[String]> {
        let half = |ending: &str, index: usize| {
            let words = self.options.lines.get(name.strip_suffix(ending)?)?;
            Some(words.chunks(words.len().div_ceil(2).max(1)).nth(index).unwrap_or_default())
        };
        self.options.lines.get(name).map(Vec::as_slice).or_else(|| half("_Re", 0)).or_else(|| half("_Im", 1))
    }

    fn tie(&mut self, name: &str, words: &[String], depth: usize) -> Result<ParameterRef, String> {
        if depth > MAX_TIES {
            return Err(format!(
                "`{name}` follows more than {MAX_TIES} ties; check that they do not form a circle"
            ));
        }
        let unit = self.unit(name);
        let mut formula = Vec::new();
        let mut in_numbers = Vec::new();
        for word in words {
            let is_syntax =
                FUNCTIONS.contains(&word.as_str()) || word.len() == 1 && "+-*/^()".contains(word.as_str());
            if let Some(text) = is_syntax.then(|| word.clone()).or(number(word).map(number_text)) {
                formula.push(text.clone());
                in_numbers.push(text);
                continue;
            }
            let other = self.found(word, depth + 1)?.ok_or_else(|| format!("`{name}` is tied to `{word}`, which the options do not give; put spaces between all the words of a tie"))?;
            let other_unit = self.unit(word);
            if words.len() == 1 && other_unit == unit {
                return Ok(other);
            }
            let text = self.draft.parameters.in_expression(other);
            formula.push(if other_unit == 1.0 { text } else { format!("({text}*180/pi)") });
            in_numbers.push(number_text(self.draft.parameters[other].value / other_unit));
        }
        let value = Expression::parse(&in_numbers.join(" "), &[])
            .map_err(|error| format!("the tie of `{name}`: {error}"))?
            .evaluate(&[])
            .number();
        let formula = formula.join(" ");
        let tied = Real {
            is_free: formula.contains('\''),
            expression: Some(if unit == 1.0 { formula } else { format!("({formula})*pi/180") }),
            ..Real::fixed(value * unit)
        };
        Ok(self.draft.parameters.add(name, tied))
    }

    fn found(&mut self, name: &str, depth: usize) -> Result<Option<ParameterRef>, String> {
        if let Some(known) = self.draft.parameters.find(name) {
            return Ok(Some(known));
        }
        if let Some(words) = self.written(name) {
            let unit = self.unit(name);
            let real = real(name, words)?;
            let [min, max] = [real.min, real.max].map(|bound| bound.map(|bound| bound * unit));
            return Ok(Some(
                self.draft.parameters.add(name, Real { value: real.value * unit, min, max, ..real }),
            ));
        }
        let options = self.options;
        options.ties.get(name).map(|words| self.tie(name, words, depth)).transpose()
    }

    /// Returns a parameter if the options give it.
    pub(super) fn given(&mut self, name: &str) -> Result<Option<ParameterRef>, String> {
        self.found(name, 0)
    }

    /// Returns a parameter, which is fixed at `otherwise` unless the options give it.
    pub(super) fn parameter(&mut self, name: &str, otherwise: f64) -> Result<ParameterRef, String> {
        Ok(self.given(name)?.unwrap_or_else(|| self.draft.parameters.add(name, Real::fixed(otherwise))))
    }

    /// Returns the value of a parameter that must not float, if the options give it.
    pub(super) fn constant(&mut self, name: &str) -> Result<Option<f64>, String> {
        match self.given(name)?.map(|parameter| &self.draft.parameters[parameter]) {
            Some(real) if real.is_free => {
                Err(format!("`{name}` floats, but is a constant in argand; fix it"))
            }
            real => Ok(real.map(|real| real.value)),
        }
    }

    /// Returns a state's `mass`, `width` or `radius` if the options give it, for the state or for its antiparticle.
    pub(super) fn of_state(
        &mut self,
        state: &'static TableState,
        key: &str,
    ) -> Result<Option<ParameterRef>, String> {
        match self.given(&format!("{}_{key}", state.name))? {
            None => self.given(&format!("{}_{key}", state.conjugate().name)),
            own => Ok(own),
        }
    }

    pub(super) fn coupling(&mut self, decay: &str) -> Result<Coupling, String> {
        let [first, second] = ["Re", "Im"].map(|part| {
            self.given(&format!("{decay}_{part}"))?
                .ok_or_else(|| format!("`{decay}_{part}` is not given; write both parts of the coupling"))
        });
        Ok(Coupling { parts: [first?, second?], is_cartesian: !self.is_polar() })
    }
}
