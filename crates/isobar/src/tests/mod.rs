//! Spin factors against reference values and symmetries, and the selection rules.
//!
//! `values.json` comes from an independent NumPy implementation with dense tensors; most of its rows were
//! also compared with AmpGen, GooFit, EvtGen or BESIII's generator models.

use std::sync::Arc;

use argand_chains::SyntaxError;
use argand_core::kinematics::{breakup_squared, in_rest_frame};
use argand_core::*;
use argand_propagators::{BarrierForm, ConstantWidth, Flat, SubThreshold};
use proptest::prelude::*;
use serde_json::Value;

use crate::compile::ChainCompiler;
use crate::*;

type Event = Vec<[f64; 4]>;

#[derive(serde::Deserialize)]
struct Table {
    masses: Vec<f64>,
    events: Vec<Event>,
    factors: Vec<Row>,
}

#[derive(serde::Deserialize)]
struct Row {
    name: String,
    kind: String,
    tree: Value,
    pole_mass: Option<f64>,
    parity: f64,
    values: Vec<f64>,
}

fn tables() -> Vec<Table> {
    serde_json::from_str(include_str!("values.json")).unwrap()
}

fn split(tree: &Value, resonance: Option<usize>) -> Split {
    let number = |key: &str| tree[key].as_u64().unwrap() as usize;
    let daughter = |index: usize| match tree["daughters"][index].as_u64() {
        Some(particle) => Chain::Particle(particle as usize),
        None => Chain::Split(Box::new(split(&tree["daughters"][index], Some(0)))),
    };
    Split {
        resonance,
        spin: number("J"),
        l: number("L"),
        s: number("S"),
        daughters: [daughter(0), daughter(1)],
    }
}

fn decay(finals: &[(&str, &str, f64)]) -> Decay {
    let particle = |&(label, particle, mass): &(&str, &str, f64)| FinalParticle {
        label: label.into(),
        particle: particle.into(),
        mass,
    };
    Decay {
        parent: "D".into(),
        parent_mass: 1.96835,
        finals: finals.iter().map(particle).collect(),
        ..Decay::default()
    }
}

const NO_BARRIER: Barrier = Barrier { form: BarrierForm::None, radius: ParameterId(0) };

fn spin_factor(masses: &[f64], root: &Split, kind: SpinFactor, pole_mass: f64, events: &[Event]) -> Vec<f64> {
    let mut parameters = ParameterSet::default();
    let mass = parameters.add(Parameter::new("", pole_mass, Role::Fixed));
    let point = Coordinates::new(parameters).unwrap().values(&[]);
    let lineshape = Arc::new(ConstantWidth { mass, width: mass });
    let definition = IsobarDefinition {
        decay: decay(&masses.iter().map(|mass| ("", "", *mass)).collect::<Vec<_>>()),
        parent_barrier: NO_BARRIER,
        sub_threshold: SubThreshold::Absolute,
        resonances: vec![Resonance {
            species: Species::named("R"),
            width_l: None,
            lineshape,
            barrier: NO_BARRIER,
        }],
        components: Vec::new(),
        groups: Vec::new(),
    };
    let mut compiler = ChainCompiler {
        definition: &definition,
        point: &point,
        graph: Default::default(),
        squared_masses: Default::default(),
    };
    let node = compiler.spin_factor(root, kind).unwrap_or_else(|| compiler.constant(1.0));
    let graph = compiler.graph.graph(vec![node], &[]);
    let prepared =
        graph.prepare(&definition, &EventBlock::from_events(events, masses.len(), 0).momenta, &point);
    let factor = graph.outputs(&definition, &prepared, &point).remove(0);
    (0..events.len()).map(|lane| factor.get(lane).re).collect()
}

impl Row {
    fn kind(&self) -> SpinFactor {
        match (self.kind.as_str(), self.pole_mass) {
            ("zemach", None) => SpinFactor::ZemachRunning,
            ("zemach", Some(_)) => SpinFactor::ZemachPole,
            (kind, _) => serde_json::from_value(kind.into()).unwrap(),
        }
    }

    fn assert_gives(&self, table: &Table, root: &Split, events: &[Event], sign: f64) {
        let largest = self.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let found = spin_factor(&table.masses, root, self.kind(), self.pole_mass.unwrap_or(1.0), events);
        for (found, expected) in found.iter().zip(&self.values) {
            assert!(
                (found - sign * expected).abs() <= 1e-12 * largest,
                "{}: {found} is not {sign} × {expected}",
                self.name
            );
        }
    }
}

#[test]
fn every_reference_value_is_reproduced() {
    for table in tables() {
        table
            .factors
            .iter()
            .for_each(|row| row.assert_gives(&table, &split(&row.tree, None), &table.events, 1.0));
    }
}

#[test]
fn a_reflection_flips_only_the_odd_factors() {
    for table in tables() {
        let reflect = |event: &Event| event.iter().map(|[e, x, y, z]| [*e, -x, -y, -z]).collect();
        let events: Vec<Event> = table.events.iter().map(reflect).collect();
        table
            .factors
            .iter()
            .for_each(|row| row.assert_gives(&table, &split(&row.tree, None), &events, row.parity));
    }
}

#[test]
fn exchanging_daughters_gives_the_sign_of_the_waves() {
    /// Swaps the daughters of vertex number `target`, and returns the expected sign.
    fn swap(split: &mut Split, target: &mut i32) -> f64 {
        *target -= 1;
        if *target == -1 {
            let spins: usize =
                split.daughters.iter().filter_map(Chain::split).map(|daughter| daughter.spin).sum();
            split.daughters.reverse();
            return (-1f64).powi((split.l + spins - split.s) as i32);
        }
        split
            .daughters
            .iter_mut()
            .map(|chain| if let Chain::Split(split) = chain { swap(split, target) } else { 1.0 })
            .product()
    }
    for table in tables() {
        for (row, mut target) in table.factors.iter().flat_map(|row| [(row, 0), (row, 1), (row, 2)]) {
            let mut root = split(&row.tree, None);
            let sign = swap(&mut root, &mut target);
            row.assert_gives(&table, &root, &table.events, sign);
        }
    }
}

#[test]
fn three_body_factors_equal_their_angular_forms() {
    let table = tables().remove(0);
    let block = EventBlock::from_events(&table.events, 3, 0);
    let [ma, mb, mc] = [0, 1, 2].map(|index| table.masses[index]);
    let cosine = Observable::CosHelicity { a: Subset::of([0]), b: Subset::of([1]), mother: Subset::of(0..3) }
        .evaluate(&block);
    let pair = Observable::Mass(Subset::of(0..2)).evaluate(&block);
    let parent = Observable::Mass(Subset::of(0..3)).evaluate(&block);
    for (l, lane) in (1..=3).flat_map(|l| [(l, 0), (l, 1), (l, 2)]) {
        let x = cosine.get(lane);
        let m = pair.get(lane);
        let big_m = parent.get(lane);
        let q = breakup_squared(m * m, ma, mb).sqrt();
        let k = breakup_squared(big_m * big_m, m, mc).sqrt();
        let gamma = k.hypot(m) / m;
        let helicity = (k * q).powi(l as i32) * [x, 1.5 * x * x - 0.5, 2.5 * x.powi(3) - 1.5 * x][l - 1];
        let boost = [
            gamma,
            2.0 * (2.0 * gamma * gamma + 1.0) / 9.0,
            2.0 * gamma * (2.0 * gamma * gamma + 3.0) / 25.0,
        ][l - 1];
        let root = split(&table.factors[l].tree, None);
        for (kind, expected) in [
            (SpinFactor::Helicity, helicity),
            (SpinFactor::Covariant, (-4f64).powi(l as i32) * boost * helicity),
        ] {
            let found = spin_factor(&table.masses, &root, kind, 1.0, &table.events)[lane];
            assert!((found / expected - 1.0).abs() < 1e-11, "{kind} with L = {l}: {found} is not {expected}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn boosts_and_rotations_change_nothing(velocity in prop::array::uniform3(-0.4..0.4f64), angle in 0.0..6.0f64) {
        let frame = [1.0, velocity[0], velocity[1], velocity[2]].map(Column::Uniform);
        let moved = |p: &[f64; 4]| {
            let [e, x, y, z] = in_rest_frame(&p.map(Column::Uniform), &frame).map(|column| column.get(0));
            [e, x * angle.cos() - z * angle.sin(), y, x * angle.sin() + z * angle.cos()]
        };
        for table in tables() {
            let events: Vec<Event> = table.events.iter().map(|event| event.iter().map(moved).collect()).collect();
            table.factors.iter().for_each(|row| row.assert_gives(&table, &split(&row.tree, None), &events, 1.0));
        }
    }
}

fn resolve(text: &str) -> Result<String, String> {
    let decay = decay(&[("K", "K-", 0.49), ("p1", "pi+", 0.14), ("p2", "pi+", 0.14), ("m", "pi-", 0.14)]);
    let resonances = [("S", "0+"), ("V", "1-"), ("A", "1+"), ("T", "2+")].map(|(name, jp)| Resonance {
        species: Species { spin_parity: jp.parse().unwrap(), decays_weakly: false, ..Species::named(name) },
        width_l: None,
        lineshape: Arc::new(Flat),
        barrier: NO_BARRIER,
    });
    let text: ChainText = text.parse().map_err(|error: SyntaxError| error.to_string())?;
    let root = Split::resolve(&text, &decay, &resonances).map_err(|error| error.to_string())?;
    Ok(root.text(&decay, &resonances).to_string())
}

#[test]
fn the_lowest_allowed_wave_is_the_default() {
    assert_eq!(resolve("D{A{V{p1, m}, p2}, K}").unwrap(), "D[P]{A[S]{V[P]{p1, m}, p2}, K}");
    assert_eq!(resolve("D{T{V{p1,m},K},p2}").unwrap(), "D[D]{T[D]{V[P]{p1, m}, K}, p2}");
    assert_eq!(resolve(" D { T{K, p1}, V{p2, m} } ").unwrap(), "D[P]{T[D]{K, p1}, V[P]{p2, m}}");
}

#[test]
fn a_refusal_names_the_rule_and_the_allowed_waves() {
    let cases = [
        ("D{A[P]{V{p1, m}, p2}, K}", ["parity", "waves are: S, D"]),
        ("D[F]{V{K, p1}, V{p2, m}}", ["angular momentum", "waves are: S, P, D"]),
        ("D{S{V{p1, m}, p2}, K}", ["parity", "no wave is allowed"]),
        ("D{V{p1, p2}, V{K, m}}", ["identical", "no wave is allowed"]),
        ("D{V{K, p1}, V{p1, m}}", ["`p1` appears 2 times", "exactly once"]),
        ("D{V{K, p1}, V{p2, mm}}", ["`mm`", "`m`"]),
        ("B{V{K, p1}, V{p2, m}}", ["parent", "`B`"]),
        ("D{V{K, p1}, p2, m}", ["`D`", "two daughters"]),
    ];
    for (text, words) in cases {
        let message = resolve(text).unwrap_err();
        assert!(words.iter().all(|word| message.contains(word)), "{text}: {message}");
    }
}
