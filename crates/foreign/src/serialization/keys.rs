//! The keys of an amplitude-serialization file, in its current layout and in its old one.

use argand_core::HalfInteger;
use num_complex::Complex64;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// A spin or a helicity, written as text or as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spin(pub(super) HalfInteger);

impl<'de> Deserialize<'de> for Spin {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let twice = crate::yaml::number(&value)
            .map(|spin| 2.0 * spin)
            .filter(|twice| twice.fract() == 0.0 && twice.abs() <= 14.0);
        let twice = twice.ok_or_else(|| {
            de::Error::custom(format!("{value} is no spin; write it like \"1\" or \"3/2\""))
        })?;
        Ok(Self(HalfInteger(twice as i32)))
    }
}

impl Spin {
    pub(super) fn twice(self) -> usize {
        self.0.0.unsigned_abs() as usize
    }
}

/// A complex number, written as text such as `1.5 - 2e-3i` or as a real number.
#[derive(Clone, Copy, Debug)]
pub(super) struct ComplexNumber(pub(super) Complex64);

impl<'de> Deserialize<'de> for ComplexNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let of_text = |text: &str| text.replace(' ', "").replace("im", "i").replace("+-", "-").parse().ok();
        let number: Option<Complex64> = value.as_f64().map(Into::into).or(value.as_str().and_then(of_text));
        let number = number.filter(|number| number.is_finite());
        number.map(Self).ok_or_else(|| {
            de::Error::custom(format!("{value} is no complex number; write it like \"1.5 - 0.2i\""))
        })
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Workspace {
    /// Each is read only if it is the one that is wanted.
    pub(super) distributions: Vec<Value>,
    #[serde(default)]
    pub(super) functions: Vec<Value>,
    #[serde(default)]
    pub(super) domains: Vec<Value>,
    #[serde(default)]
    pub(super) misc: Misc,
    #[serde(default)]
    pub(super) parameter_points: Vec<Point>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Misc {
    #[serde(default)]
    pub(super) amplitude_model_checksums: Vec<WrittenChecksum>,
}

#[derive(Debug, Deserialize)]
pub(super) struct WrittenChecksum {
    /// The name of a distribution or of a function.
    pub(super) distribution: String,
    pub(super) point: String,
    pub(super) value: ComplexNumber,
}

#[derive(Debug, Deserialize)]
pub(super) struct Point {
    pub(super) name: String,
    pub(super) domain: Option<String>,
    #[serde(default)]
    pub(super) parameters: Vec<NamedValue>,
    #[serde(default)]
    pub(super) final_state: Vec<ParticleAtPoint>,
}

#[derive(Debug, Deserialize)]
pub(super) struct NamedValue {
    pub(super) name: String,
    pub(super) value: f64,
}

#[derive(Debug, Deserialize)]
pub(super) struct ParticleAtPoint {
    pub(super) index: usize,
    pub(super) p: Momentum,
}

#[derive(Debug, Deserialize)]
pub(super) struct Momentum {
    #[serde(rename = "E")]
    pub(super) energy: f64,
    pub(super) px: f64,
    pub(super) py: f64,
    pub(super) pz: f64,
}

#[derive(Debug, Deserialize)]
pub(super) struct Distribution {
    pub(super) name: String,
    pub(super) decay_description: DecayDescription,
    #[serde(default)]
    pub(super) variables: Vec<NodeVariables>,
}

#[derive(Debug, Deserialize)]
pub(super) struct NodeVariables {
    pub(super) node: Value,
    pub(super) mass_phi_costheta: [String; 3],
}

#[derive(Debug, Deserialize)]
pub(super) struct DecayDescription {
    pub(super) kinematics: Kinematics,
    pub(super) chains: Vec<Chain>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Kinematics {
    pub(super) initial_state: State,
    pub(super) final_state: Vec<State>,
}

#[derive(Debug, Deserialize)]
pub(super) struct State {
    pub(super) index: usize,
    pub(super) name: String,
    pub(super) spin: Spin,
    pub(super) mass: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Chain {
    pub(super) name: String,
    pub(super) weight: ComplexNumber,
    pub(super) topology: Value,
    pub(super) propagators: Vec<Propagator>,
    pub(super) vertices: Vec<Vertex>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Propagator {
    pub(super) spin: Spin,
    pub(super) parametrization: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Vertex {
    pub(super) node: Value,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) l: Option<Spin>,
    pub(super) s: Option<Spin>,
    pub(super) helicities: Option<[Spin; 2]>,
    pub(super) parity_factor: Option<Value>,
    #[serde(default)]
    pub(super) formfactor: String,
}

impl Workspace {
    pub(super) fn point(&self, name: &str) -> Result<&Point, String> {
        self.parameter_points
            .iter()
            .find(|point| point.name == name)
            .ok_or_else(|| format!("`parameter_points` has no `{name}`"))
    }
}
