//! What must leave the intensity as it is, and what must vanish.

use proptest::prelude::*;

use super::*;

fn turned(event: &Event, [first, second]: [usize; 2], angle: f64) -> Event {
    let turn = |momentum: &[f64; 4]| {
        let mut turned = *momentum;
        turned[first] = angle.cos() * momentum[first] - angle.sin() * momentum[second];
        turned[second] = angle.sin() * momentum[first] + angle.cos() * momentum[second];
        turned
    };
    event.iter().map(turn).collect()
}

fn with_polarisation(name: &str, polarisation: Value) -> TestModel {
    let mut file = file_of(name);
    file["helicity"]["polarisation"] = polarisation;
    file["helicity"]["frame"] = json!({});
    TestModel::new(file)
}

static UNPOLARISED: LazyLock<Vec<TestModel>> = LazyLock::new(|| {
    VALUES.as_object().unwrap().keys().map(|name| with_polarisation(name, json!("none"))).collect()
});

static POLARISED: LazyLock<[TestModel; 2]> =
    LazyLock::new(|| ["jpsi_ppbar_eta", "jpsi_gamma_pi0pi0"].map(|name| TestModel::new(file_of(name))));

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn lorentz_transformations_change_nothing(
        index in 0..12usize, angles in prop::array::uniform2(-3.0..3.0f64), velocity in prop::array::uniform3(-0.5..0.5f64),
    ) {
        let moving = |event: &Event| Vec::from_iter(event.iter().map(|momentum| boosted(*momentum, [1.0, velocity[0], velocity[1], velocity[2]])));
        for model in UNPOLARISED.iter() {
            let event = &model.events()[index];
            let moved = turned(&moving(&turned(event, [1, 3], angles[0])), [2, 3], angles[1]);
            assert_near(model.intensity(&moved), model.intensity(event), 1e-8);
        }
        for model in POLARISED.iter() {
            let event = &model.events()[index];
            let reflected = Vec::from_iter(event.iter().map(|&[energy, x, y, z]| [energy, -x, -y, -z]));
            for other in [moving(event), turned(event, [1, 2], angles[0]), reflected] {
                assert_near(model.intensity(&other), model.intensity(event), 1e-10);
            }
        }
    }

    #[test]
    fn the_polarisation_turns_with_the_event(index in 0..12usize, angle in -3.0..3.0f64) {
        let along = |[_, x, y, z]: [f64; 4]| with_polarisation("Lc_Lambda_pipi0", json!({"vector": [x, y, z]}));
        let vector = [0.0, 0.2, -0.5, 0.6];
        let model = along(vector);
        let event = &model.events()[index];
        let other = along(turned(&vec![vector], [3, 1], angle)[0]);
        assert_near(other.intensity(&turned(event, [3, 1], angle)), model.intensity(event), 1e-10);
    }
}

#[test]
fn events_along_the_axes_are_no_special_case() {
    let model = &POLARISED[0];
    let event = &model.events()[0];
    let [_, x, y, z] = event[0];
    let in_plane = turned(event, [1, 2], -y.atan2(x));
    for extra in [0.0, std::f64::consts::PI] {
        let along_z = turned(&in_plane, [3, 1], extra - x.hypot(y).atan2(z));
        assert_near(model.intensity(&along_z), model.intensity(&turned(&along_z, [2, 3], 1e-9)), 1e-7);
    }
}

#[test]
fn identical_particles_and_the_order_of_chains_change_nothing() {
    for (name, values) in VALUES.as_object().unwrap() {
        let mut file = file_of(name);
        let model = TestModel::new(file.clone());
        // The first chain sets the frames that all others are aligned to.
        file["helicity"]["components"].as_array_mut().unwrap().reverse();
        let reversed = TestModel::new(file);
        let event: Event = serde_json::from_value(values["points"][0]["momenta"].clone()).unwrap();
        for order in model.source.decay().permutations() {
            let exchanged = Vec::from_iter(order.iter().map(|particle| event[*particle]));
            assert_near(reversed.intensity(&exchanged), model.intensity(&event), 1e-9);
        }
    }
}

#[test]
fn exchanging_two_daughters_gives_a_sign() {
    // The sign is (−1)^(L + j_b + j_c − S).
    for (wave, sign) in [("P,1", 1.0), ("P,2", -1.0), ("F,2", -1.0)] {
        let with = |chain: String, weight: f64| {
            let components = json!([{"chain": chain, "weight": weight, "magnitude": 1}, {"chain": "J/psi{N(1535){q, e}, p}", "magnitude": 1}]);
            TestModel::new(file(json!("J/psi"), "p=p q=pbar e=eta", json!({"components": components})))
        };
        let first = with(format!("J/psi[{wave}]{{N(1520){{p, e}}, q}}"), 1.0);
        let second = with(format!("J/psi[{wave}]{{q, N(1520){{p, e}}}}"), sign);
        first.assert_follows(|event| second.intensity(event));
    }
}

#[test]
fn a_chain_that_is_its_own_conjugate_is_doubled_or_refused() {
    for (jp, wave, is_allowed) in [("1-", "S,1", true), ("1+", "P,0", true), ("1+", "P,1", false)] {
        let with = |conjugate: bool| {
            let component = json!({"chain": format!("J/psi{{NR({jp})[{wave}]{{p, q}}, e}}"), "conjugate": conjugate, "magnitude": 1});
            TestModel::try_new(file(json!("J/psi"), "p=p q=pbar e=eta", json!({"components": [component]})))
        };
        let alone = with(false).unwrap();
        let event = &alone.events()[0];
        match with(true) {
            Ok(doubled) if is_allowed => {
                assert_near(doubled.intensity(event), 4.0 * alone.intensity(event), 1e-12)
            }
            outcome => assert!(!is_allowed && outcome.err().unwrap().message.contains("C forbids")),
        }
    }
}

#[test]
fn a_density_means_the_same_in_each_of_its_forms() {
    let same = |name: &str, first: Value, second: Value| {
        let [first, second] = [first, second].map(|polarisation| with_polarisation(name, polarisation));
        first
            .events()
            .iter()
            .for_each(|event| assert_near(first.intensity(event), second.intensity(event), 1e-10));
    };
    let floating = |value: f64| json!({"value": value, "free": true});
    same("jpsi_ppbar_eta", json!("beam"), json!({"diagonal": [floating(3.0), 0, 3]}));
    same("jpsi_gamma_pi0pi0", json!("none"), json!({"re": [[2, 0, 0], [0, 2, 0], [0, 0, 2]]}));
    same("lhcb_Lc_pKpi", json!({"vector": [0.6, 0.0, -0.8]}), json!({"re": [[0.2, 0.6], [0.6, 1.8]]}));
    same(
        "lhcb_Lc_pKpi",
        json!({"vector": [0, 0.4, 0]}),
        json!({"re": [[1, 0], [0, 1]], "im": [[0, -0.4], [0.4, 0]]}),
    );
}

#[test]
fn the_mirror_leaves_fewer_states_and_the_same_intensity() {
    let density = json!({"re": [[3, 1, 0.5], [1, 2, 0], [0.5, 0, 1]], "im": [[0, 0.3, 0], [-0.3, 0, 0.6], [0, -0.6, 0]]});
    let mirrored = with_polarisation("jpsi_ppbar_eta", density.clone());
    let mut file = file_of("jpsi_ppbar_eta");
    file["helicity"]["polarisation"] = density;
    // A weak vertex with the same waves takes the shortcut away.
    file["helicity"]["vertices"]["N1535"]["weak"] = true.into();
    let whole = TestModel::new(file);
    assert_eq!([mirrored.source.basis().states, whole.source.basis().states], [6, 12]);
    whole
        .events()
        .iter()
        .for_each(|event| assert_near(mirrored.intensity(event), whole.intensity(event), 1e-10));
}
