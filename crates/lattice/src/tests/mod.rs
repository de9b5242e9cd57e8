//! `values.json` comes from an independent NumPy program.

mod closure;
mod files;
mod published;

use serde_json::Value;

fn values() -> Value {
    serde_json::from_str(include_str!("values.json")).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
