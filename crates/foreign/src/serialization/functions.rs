//! The format's named functions, as lineshapes and as barriers.

use argand_propagators::{
    BarrierForm, HIGHEST_L, LineshapeSpec, SubThreshold, Vertex, barrier_polynomial_text, number_text,
};
use argand_spec::{JsonPath, Registry, Slot, typed};
use num_complex::Complex64;
use serde_json::{Value, json};

use crate::formula::{names_in_formula, with_names_replaced};

/// The functions of one file.
#[derive(Clone, Copy)]
pub(super) struct Functions<'a> {
    pub(super) all: &'a [Value],
    /// Whether a sum over channels has a further factor of the mass, as it had until August 2024.
    pub(super) has_old_channels: bool,
}

/// A form factor, which is `constant` qᴸ times argand's barrier.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FormFactor {
    pub(super) l: usize,
    pub(super) form: BarrierForm,
    pub(super) radius: Option<f64>,
    pub(super) constant: f64,
}

/// The keys of a function, or of one of its channels.
#[derive(Clone, Copy)]
struct FunctionKeys<'a> {
    name: &'a str,
    keys: &'a Value,
}

/// A channel of a Breit-Wigner.
struct Channel {
    masses: [f64; 2],
    l: usize,
    radius: f64,
}

impl Channel {
    /// Writes the break-up momentum at the squared mass `s`. Each root is continued on its own.
    fn momentum_text(&self, s: &str) -> String {
        let [a, b] = self.masses.map(number_text);
        format!("sqrt({s} - ({a} + {b})^2)*sqrt({s} - ({a} - {b})^2)/(2*sqrt({s}))")
    }

    /// Writes (2q/√s) F²(q), given the names of q and √s.
    fn phase_space_text(&self, q: &str, mass: &str) -> String {
        if self.l == 0 {
            return format!("2*{q}/{mass}");
        }
        let z = format!("(({}*{q})^2)", number_text(self.radius));
        format!("2*{q}/{mass}*{z}^{}/{}", self.l, barrier_polynomial_text(self.l, &z))
    }
}

impl FunctionKeys<'_> {
    fn number(&self, key: &str) -> Result<f64, String> {
        self.keys[key].as_f64().ok_or_else(|| {
            format!(
                "`{key}` of the function `{}` is {}, and only a number can be carried over",
                self.name, self.keys[key]
            )
        })
    }

    fn l(&self) -> Result<usize, String> {
        let l = crate::yaml::number(&self.keys["l"])
            .filter(|l| l.fract() == 0.0 && (0.0..=HIGHEST_L as f64).contains(l));
        l.map(|l| l as usize).ok_or_else(|| {
            format!("`l` of the function `{}` must be a whole number up to {HIGHEST_L}", self.name)
        })
    }

    fn channel(&self) -> Result<Channel, String> {
        Ok(Channel {
            masses: [self.number("ma")?, self.number("mb")?],
            l: self.l()?,
            radius: self.number("d")?,
        })
    }

    fn breit_wigner(&self) -> Result<Value, String> {
        let mass = self.number("mass")?;
        let width = self.number("width")?;
        let channel = self.channel()?;
        let [a, b] = channel.masses;
        if a.min(b) > 0.0 && mass > a + b {
            let running_width = json!({"l": channel.l, "radius": channel.radius, "masses": channel.masses});
            return Ok(
                json!({"breit_wigner": {"mass": mass, "width": width, "running_width": running_width}}),
            );
        }
        let running =
            format!("({})/({})", channel.phase_space_text("k", "m"), channel.phase_space_text("k0", "mass"));
        Ok(json!({"formula": {
            "expression": format!("1/(mass^2 - s - i*mass*width*{running})"),
            "where": {"k": channel.momentum_text("s"), "k0": channel.momentum_text("mass^2")}, "mass": mass, "width": width,
        }}))
    }

    fn multichannel(&self, has_old_channels: bool) -> Result<Value, String> {
        let mut formula = json!({"expression": "", "where": {}, "mass": self.number("mass")?});
        let mut terms = Vec::new();
        for (number, keys) in (1..).zip(crate::yaml::items(&self.keys["channels"])) {
            let keys = Self { keys, ..*self };
            let channel = keys.channel()?;
            formula[format!("gsq{number}")] = keys.number("gsq")?.into();
            formula["where"][format!("q{number}")] = channel.momentum_text("s").into();
            terms.push(format!("gsq{number}*{}", channel.phase_space_text(&format!("q{number}"), "m")));
        }
        let factor = if has_old_channels { "mass*" } else { "" };
        formula["expression"] = format!("1/(mass^2 - s - i*{factor}({}))", terms.join(" + ")).into();
        Ok(json!({ "formula": formula }))
    }

    fn polynomial(&self) -> Result<Value, String> {
        let coefficients: Vec<super::keys::ComplexNumber> = typed(&self.keys["coefficients"])
            .map_err(|fault| format!("`coefficients` of `{}`: {}", self.name, fault.message))?;
        let term = |(power, coefficient): (usize, &super::keys::ComplexNumber)| {
            format!("({} + i*{})*s^{power}", number_text(coefficient.0.re), number_text(coefficient.0.im))
        };
        Ok(
            json!({"formula": {"expression": Vec::from_iter(coefficients.iter().enumerate().map(term)).join(" + ")}}),
        )
    }

    /// Writes a formula with its constants put in, and with `s` for its one unknown name.
    fn generic(&self) -> Result<Value, String> {
        let fault = |cause: &dyn std::fmt::Display| format!("the `expression` of `{}`: {cause}", self.name);
        let text = self.keys["expression"].as_str().ok_or_else(|| fault(&"it must be text"))?;
        let text = with_names_replaced(text, |word| {
            let imaginary =
                word.strip_suffix("im").or(word.strip_suffix('i')).and_then(|size| size.parse::<f64>().ok());
            match word {
                _ if self.keys[word].is_number() => self.keys[word].as_f64().map(number_text),
                "im" => Some("i".into()),
                "π" => Some("pi".into()),
                _ => imaginary.map(|size| format!("({size:?}*i)")),
            }
        });
        let mut unknown = names_in_formula(&text).map_err(|error| fault(&error))?;
        unknown.shift_remove("i");
        if unknown.len() > 1 {
            return Err(fault(&format!(
                "both `{}` and `{}` are unknown, and only one can be the squared mass",
                unknown[0], unknown[1]
            )));
        }
        let expression = with_names_replaced(&text, |word| unknown.contains(word).then(|| "s".into()));
        Ok(json!({"formula": {"expression": expression}}))
    }

    fn unknown(&self, role: &str) -> String {
        format!(
            "the function `{}` has the type {}, which argand does not know as {role}",
            self.name, self.keys["type"]
        )
    }
}

impl<'a> Functions<'a> {
    fn find(self, name: &'a str) -> Result<FunctionKeys<'a>, String> {
        let keys = self.all.iter().find(|function| function["name"] == name);
        keys.map(|keys| FunctionKeys { name, keys }).ok_or_else(|| format!("`functions` has no `{name}`"))
    }

    pub(super) fn has(self, name: &'a str) -> bool {
        self.find(name).is_ok()
    }

    pub(super) fn has_sums_over_channels(self) -> bool {
        self.all.iter().any(|function| function["type"] == "MultichannelBreitWigner")
    }

    pub(super) fn lineshape(self, name: &'a str) -> Result<Value, String> {
        if name.is_empty() {
            return Ok("flat".into());
        }
        let function = self.find(name)?;
        match function.keys["type"].as_str() {
            Some("BreitWigner") => function.breit_wigner(),
            Some("MultichannelBreitWigner") => function.multichannel(self.has_old_channels),
            Some("Polynomial") => function.polynomial(),
            Some("generic_function") => function.generic(),
            _ => Err(function.unknown("a lineshape")),
        }
    }

    pub(super) fn form_factor(self, name: &'a str) -> Result<FormFactor, String> {
        let none = FormFactor { l: 0, form: BarrierForm::None, radius: None, constant: 1.0 };
        if name.is_empty() {
            return Ok(none);
        }
        let function = self.find(name)?;
        match function.keys["type"].as_str() {
            Some("BlattWeisskopf" | "MomentumPower") if function.l()? == 0 => Ok(none),
            Some("MomentumPower") => Ok(FormFactor { l: function.l()?, ..none }),
            Some("BlattWeisskopf") => {
                let l = function.l()?;
                let radius = function.number("radius")?;
                Ok(FormFactor {
                    l,
                    form: BarrierForm::Plain,
                    radius: Some(radius),
                    constant: radius.powi(l as i32),
                })
            }
            _ => Err(function.unknown("a form factor")),
        }
    }

    /// Evaluates a function as the lineshape that it becomes. None of those depends on its vertex.
    pub(super) fn value(self, name: &'a str, s: f64) -> Result<Complex64, String> {
        let fault = |fault: argand_spec::Fault| format!("the function `{name}`: {}", fault.message);
        let mut spec: LineshapeSpec = typed(&self.lineshape(name)?).map_err(fault)?;
        let mut registry = Registry::default();
        let lineshape = spec.build(&Slot::new(name, JsonPath::default()), &mut registry).map_err(fault)?;
        let vertex = Vertex {
            s: s.into(),
            masses: [0.0, 0.0].map(Into::into),
            reference_masses: Default::default(),
            l: 0,
            radius: 0.0.into(),
            sub_threshold: SubThreshold::Absolute,
            highest: f64::INFINITY,
        };
        Ok(lineshape.value(&vertex, &registry.finish().map_err(fault)?.values()).number())
    }
}
