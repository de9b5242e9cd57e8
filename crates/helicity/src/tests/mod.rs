//! Models built from their files, and the events that the tests share.

mod closed_forms;
mod derivatives;
mod symmetries;
mod values;

use std::sync::{Arc, LazyLock};

use argand_core::{AmplitudeSource, Decay, EventBlock, Orientation};
use argand_fractions::probe_events;
use argand_spec::{Fault, Registered, Registry, SourceModel, SourceSpec, build_decay, typed};
use serde_json::{Value, json};

use crate::HelicitySpec;

/// The four-momenta of one event.
type Event = Vec<[f64; 4]>;

/// Intensities and fractions from an independent program, which agrees with TF-PWA and with LHCb's amplitudes.
static VALUES: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(include_str!("values.json")).unwrap());

/// This names the model of J/ψ → Ξ⁻Ξ̄⁺ with both cascades.
const CASCADES: &str = "jpsi_XiXibar";

fn file_of(name: &str) -> Value {
    let path = format!("{}/../../models/{name}.json", env!("CARGO_MANIFEST_DIR"));
    VALUES[name]
        .get("model")
        .cloned()
        .unwrap_or_else(|| serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap())
}

/// Writes a model whose final particles are given as `label=particle`.
fn file(parent: Value, finals: &str, section: Value) -> Value {
    let finals = finals.split(' ').map(|entry| entry.split_once('=').unwrap());
    let finals =
        Vec::from_iter(finals.map(|(label, particle)| json!({"label": label, "particle": particle})));
    let parent = if parent.is_string() { json!({"particle": parent}) } else { parent };
    json!({"decay": {"parent": parent, "final": finals}, "helicity": section})
}

struct TestModel {
    model: Arc<dyn SourceModel>,
    registered: Registered,
    source: Arc<dyn AmplitudeSource>,
}

impl TestModel {
    fn try_new(mut file: Value) -> Result<Self, Fault> {
        let decay = build_decay(&mut typed(&file["decay"])?, HelicitySpec::spins())?;
        HelicitySpec::expand_shorthands(&mut file["helicity"]);
        HelicitySpec::complete(&mut file["helicity"], &decay)?;
        let mut registry = Registry::default();
        let model = typed::<HelicitySpec>(&file["helicity"])?.build(decay, &mut registry)?;
        let registered = registry.finish()?;
        model.check(&registered)?;
        Ok(Self { source: model.compile(registered.jets()), model, registered })
    }

    fn new(file: Value) -> Self {
        Self::try_new(file).unwrap()
    }

    fn intensity(&self, event: &[[f64; 4]]) -> f64 {
        let point = self.registered.values();
        let events = EventBlock::from_events(&[event], event.len(), 0);
        self.source.intensity(&events, &self.source.couplings(&point), &point).number()
    }

    /// Returns a few events of every orientation, with the parent at rest.
    fn events(&self) -> Vec<Event> {
        let decay =
            Decay { orientation: Orientation::Any, frame: Default::default(), ..self.source.decay().clone() };
        let block = probe_events(&decay, 0);
        (0..12)
            .map(|lane| {
                block.momenta.iter().map(|momentum| momentum.each_ref().map(|part| part.get(lane))).collect()
            })
            .collect()
    }

    /// Asserts that the intensity is a constant times a `formula`.
    #[track_caller]
    fn assert_follows(&self, formula: impl Fn(&Event) -> f64) {
        let ratios = Vec::from_iter(self.events().iter().map(|event| self.intensity(event) / formula(event)));
        ratios.iter().for_each(|ratio| assert_near(*ratio, ratios[0], 1e-9));
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

fn sum(momenta: &[[f64; 4]]) -> [f64; 4] {
    [0, 1, 2, 3].map(|axis| momenta.iter().map(|momentum| momentum[axis]).sum())
}

fn space([_, space @ ..]: [f64; 4]) -> [f64; 3] {
    space
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(vector: [f64; 3]) -> [f64; 3] {
    vector.map(|part| part / dot(vector, vector).sqrt())
}

/// Takes a momentum into the rest frame of another by a pure boost.
fn boosted(momentum: [f64; 4], frame: [f64; 4]) -> [f64; 4] {
    let [momentum, frame] = [momentum, frame].map(|vector| vector.map(argand_core::Column::Uniform));
    argand_core::kinematics::in_rest_frame(&momentum, &frame).map(|part| part.get(0))
}
