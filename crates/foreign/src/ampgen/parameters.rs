//! AmpGen's parameters: their flags, bounds, units and ties.

use std::f64::consts::PI;

use argand_core::Expression;
use argand_propagators::number_text;

use super::Translation;
use super::table::{self, TableState};
use crate::parameters::{Coupling, ParameterRef, Real};
use crate::remarks::some_of;

/// A tie may follow so many others, which also ends any circle.
const MAX_TIES: usize = 16;
/// A radius below this, in GeV⁻¹, was probably meant in MeV⁻¹.
const SMALLEST_RADIUS: f64 = 0.02;
const FUNCTIONS: [&str; 10] = ["abs", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"];

fn number(word: &str) -> Option<f64> {
    if word.eq_ignore_ascii_case("pi") || word == "M_PI" {
        Some(PI)
    } else {
        word.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Reads `flag value step [min max]`. Minuit keeps a parameter fixed if its step is zero.
fn real(name: &str, words: &[String]) -> Result<Real, String> {
    let unreadable = || {
        format!(
            "`{name}` is followed by `{}`; write a flag, a value, a step and any two bounds",
            words.join(" ")
        )
    };
    let (flag, numbers) = words.split_first().ok_or_else(unreadable)?;
    let is_flagged_free = match flag.as_str() {
        "0" | "Free" => true,
        "1" | "Hide" | "2" | "Fix" | "3" | "CompileTimeConstant" => false,
        "4" | "Blind" => {
            return Err(format!(
                "`{name}` is `Blind`, and its offset cannot be carried over; free it, and blind it in the imported model"
            ));
        }
        _ => return Err(unreadable()),
    };
    let numbers =
        Option::<Vec<f64>>::from_iter(numbers.iter().map(|word| number(word))).ok_or_else(unreadable)?;
    let [value, step, ref bounds @ ..] = numbers[..] else { return Err(unreadable()) };
    let real = Real { is_free: is_flagged_free && step != 0.0, ..Real::fixed(value) };
    match *bounds {
        [] | [0.0, 0.0] => Ok(real),
        [min, max] => Ok(Real { min: Some(min), max: Some(max), ..real }),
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
            let other = self.found(word, depth + 1)?.ok_or_else(|| format!("`{name}` is tied to `{word}`, which is no parameter of the options and no function that argand knows; check it, and put spaces between all the words of a tie"))?;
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

    /// Writes the tie of one part of a coupling that is tied as a whole, to a real multiple of another.
    fn part_of_tied_coupling(&self, name: &str) -> Option<Result<Vec<String>, String>> {
        let (decay, part) = name.rsplit_once('_').filter(|(_, part)| ["Re", "Im"].contains(part))?;
        let mut words = self.options.ties.get(decay)?.clone();
        let couplings = Vec::from_iter((0..words.len()).filter(|position| words[*position].ends_with('}')));
        let is_product = words.iter().skip(1).all(|word| !["+", "-", "^", "(", ")"].contains(&word.as_str()));
        Some(match couplings[..] {
            [position] if is_product && (position == 0 || words[position - 1] != "/") => {
                words[position] += &format!("_{part}");
                Ok(if part == "Im" && self.is_polar() { vec![words.remove(position)] } else { words })
            }
            _ => Err(format!(
                "`{decay}` can be tied only to a real multiple of another coupling; tie its `_Re` and `_Im`"
            )),
        })
    }

    /// Warns of the parameters that nothing has used, though they float or seem to be a misspelt state's.
    pub(super) fn report_unused_parameters(&mut self) {
        let is_of_unknown_state = |name: &str| {
            name.rsplit_once('_').is_some_and(|(state, key)| {
                ["mass", "width", "radius"].contains(&key) && !state.starts_with("IS_p") && !table::has(state)
            })
        };
        let is_unused = |(name, words): &(&String, &Vec<String>)| {
            let matters = is_of_unknown_state(name) || real(name, words).is_ok_and(|real| real.is_free);
            matters && !name.contains('{') && self.draft.parameters.find(name).is_none()
        };
        let unused = Vec::from_iter(self.options.lines.iter().filter(is_unused).map(|(name, _)| name));
        if !unused.is_empty() {
            self.remarks
                .warn(format!("nothing uses {}, here or in AmpGen; check the spelling", some_of(&unused)));
        }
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
        let words = self.options.ties.get(name).cloned().map(Ok).or_else(|| self.part_of_tied_coupling(name));
        words.map(|words| self.tie(name, &words?, depth)).transpose()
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

    /// Returns a state's radius if the options give it.
    pub(super) fn radius(&mut self, state: &'static TableState) -> Result<Option<ParameterRef>, String> {
        let radius = self.of_state(state, "radius")?;
        if radius.is_some_and(|radius| {
            (f64::MIN_POSITIVE..SMALLEST_RADIUS).contains(&self.draft.parameters[radius].value)
        }) {
            self.remarks.warn(format!(
                "the radius of `{}` seems to be in MeV⁻¹, but is taken in GeV⁻¹, as in AmpGen",
                state.name
            ));
        }
        Ok(radius)
    }

    pub(super) fn coupling(&mut self, decay: &str) -> Result<Coupling, String> {
        let [first, second] = ["Re", "Im"].map(|part| {
            self.given(&format!("{decay}_{part}"))?
                .ok_or_else(|| format!("`{decay}_{part}` is not given; write both parts of the coupling"))
        });
        Ok(Coupling { parts: [first?, second?], is_cartesian: !self.is_polar() })
    }
}
