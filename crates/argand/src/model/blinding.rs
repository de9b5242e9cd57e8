//! Values that files and results show only behind an offset. In memory a model always holds the true ones.

use serde_json::{Map, Value};

use super::{Model, ModelSpec, coupling_of};
use crate::json::{Fault, typed};

/// The offset's size, as a share of the value that a parameter was first written with; or itself, for a value of 0.
const SCALE: f64 = 0.25;

/// From 0.3 to 1 times the scale, with either sign.
pub(super) fn offset(key: &str, scale: f64) -> f64 {
    let share = f64::from(crc32fast::hash(format!("argand {key}").as_bytes()).wrapping_mul(0x9e37_79b1))
        / f64::from(u32::MAX)
        * 2.0
        - 1.0;
    scale * (0.3 + 0.7 * share.abs()).copysign(share)
}

fn for_each_blind(value: &mut Value, change: &impl Fn(&mut Map<String, Value>, &str, f64)) {
    match value {
        Value::Object(object) => match (
            object.get("blind").and_then(Value::as_str).map(str::to_owned),
            object.get("value").and_then(Value::as_f64),
        ) {
            (Some(key), Some(value)) => change(object, &key, value),
            _ => object.values_mut().for_each(|inner| for_each_blind(inner, change)),
        },
        Value::Array(list) => list.iter_mut().for_each(|inner| for_each_blind(inner, change)),
        _ => {}
    }
}

/// A value that stands beside a `blind_scale` has been blinded. One without is a plain starting value, and gets its scale.
pub(super) fn revealed(spec: &ModelSpec) -> Result<ModelSpec, Fault> {
    let mut document = serde_json::to_value(spec).unwrap_or_default();
    for_each_blind(&mut document, &|object, key, value| match object
        .get("blind_scale")
        .and_then(Value::as_f64)
    {
        Some(scale) => object["value"] = (value - offset(key, scale)).into(),
        None => drop(
            object
                .insert("blind_scale".into(), (SCALE * if value == 0.0 { 1.0 } else { value.abs() }).into()),
        ),
    });
    typed(&document)
}

pub(super) fn hide(document: &mut Value) {
    for_each_blind(document, &|object, key, value| {
        object["value"] = (value + offset(key, object["blind_scale"].as_f64().unwrap_or(0.0))).into()
    });
}

impl Model {
    /// Whether a parameter is blinded that a plot of a lineshape or a form factor might show: any but a component's coupling.
    pub(crate) fn hides_shapes(&self) -> bool {
        let is_coupling = |name: &str| {
            self.source().basis().components.iter().any(|own| coupling_of(name) == Some(&own.label.name))
        };
        self.coordinates().parameters().iter().any(|(_, own)| own.offset != 0.0 && !is_coupling(&own.name))
    }
}
