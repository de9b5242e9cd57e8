//! Intensities, fractions and flat directions against reference values.

use argand_fractions::{Integrals, Precision};

use super::*;

fn event_of(point: &Value, decay: &Decay) -> Event {
    let momenta: Event = serde_json::from_value(point["momenta"].clone()).unwrap();
    let charge = argand_core::Column::Uniform(point["charge"].as_f64().unwrap_or(1.0));
    let reflected =
        |momentum: [f64; 4]| decay.frame.reflected(&momentum.map(argand_core::Column::Uniform), &charge);
    momenta.into_iter().map(|momentum| reflected(momentum).map(|part| part.get(0))).collect()
}

#[test]
fn every_model_has_its_intensities() {
    for (name, values) in VALUES.as_object().unwrap() {
        let model = TestModel::new(file_of(name));
        for point in values["points"].as_array().unwrap() {
            let found = model.intensity(&event_of(point, model.source.decay()));
            assert!(
                (found / point["intensity"].as_f64().unwrap() - 1.0).abs() < 1e-9,
                "{name}: {found} at {point}"
            );
        }
    }
}

#[test]
fn a_polarised_lambda_c_has_its_intensities_whether_or_not_that_floats() {
    for is_free in [false, true] {
        let mut file = file_of("lhcb_Lc_pKpi");
        file["helicity"]["polarisation"] = json!({"vector": [0.6, {"value": -0.2, "free": is_free}, -0.25]});
        file["helicity"]["frame"] = json!({"axes": "flight"});
        let model = TestModel::new(file);
        let values = &VALUES["lhcb_Lc_pKpi"];
        for (point, expected) in
            values["points"].as_array().unwrap().iter().zip(values["polarised"].as_array().unwrap())
        {
            assert_near(
                model.intensity(&event_of(point, model.source.decay())),
                expected.as_f64().unwrap(),
                1e-9,
            );
        }
    }
}

#[test]
fn every_model_has_its_fractions() {
    for (name, values) in
        VALUES.as_object().unwrap().iter().filter(|(_, values)| values.get("fractions").is_some())
    {
        let model = TestModel::new(file_of(name));
        let point = model.registered.values();
        let source = model.model.compile_integrand(point.clone()).unwrap_or(model.source);
        let integrals = Integrals::internal(&*source, &point, Precision::Moderate).unwrap();
        let [found, errors] = [integrals.values(&*source, &point), integrals.errors(&*source, &point)];
        for (fraction, expected) in values["fractions"].as_object().unwrap() {
            let position =
                source.basis().reported().position(|component| component.label.name == *fraction).unwrap();
            let [value, error]: [f64; 2] = serde_json::from_value(expected.clone()).unwrap();
            let percent = 100.0 * found.fractions[position];
            let tolerance = (4.0 * error.hypot(100.0 * errors.fractions[position])).max(0.02);
            assert!((percent - value).abs() < tolerance, "{name}: {fraction} is {percent}, not {value}");
            if let Some(published) = values["published"][fraction].as_f64() {
                assert!((percent - published).abs() < 0.1, "{fraction} is {percent}, and LHCb's {published}");
            }
        }
    }
}

#[test]
fn only_an_unpolarised_weak_decay_has_flat_directions() {
    let count = |file: Value| {
        let model = TestModel::new(file);
        let parts = |redundancy| match redundancy {
            argand_spec::Redundancy::Flat(argand_spec::Edit::Fix(_)) => 1,
            _ => 2,
        };
        (
            model.model.redundant(&model.registered, &|_| false).into_iter().map(parts).sum::<usize>(),
            model.registered.coordinates.free().len(),
        )
    };
    for name in ["Dp_K4pi", "Lc_Lambda_pipi0", "ee_pipi_jpsi", "jpsi_gamma_pi0pi0", "jpsi_ppbar_eta"] {
        assert_eq!(count(file_of(name)).0, 0, "{name}");
    }
    let mut file = file_of("lhcb_Lc_pKpi");
    assert_eq!(count(file.clone()), (1, 50));
    let mut polarised = file.clone();
    polarised["helicity"]["polarisation"] = json!({"vector": [0, 0, {"value": 0, "free": true}]});
    assert_eq!(count(polarised), (0, 51));
    file["helicity"]["components"].as_array_mut().unwrap().truncate(3);
    assert_eq!(count(file), (6, 14));
}

#[test]
fn an_asymmetry_is_measurable_only_with_a_polarisation_or_a_weak_decay() {
    let unmeasurable = |file: Value| {
        let model = TestModel::new(file);
        model.model.unmeasurable_asymmetries(&model.registered)
    };
    let mut lambda_c = file_of("lhcb_Lc_pKpi");
    assert!(unmeasurable(lambda_c.clone()).contains(&"Delta(1232).alpha".into()));
    lambda_c["helicity"]["polarisation"] = json!({"vector": [0, 0, {"value": 0.5, "free": true}]});
    for file in [lambda_c, file_of("Lc_Lambda_pipi0"), file_of("jpsi_ppbar_eta"), file_of(CASCADES)] {
        assert_eq!(unmeasurable(file), [""; 0]);
    }
}

#[test]
fn asymmetry_parameters_are_those_of_the_helicity_couplings() {
    let value = |file: Value, name: &str| {
        let model = TestModel::new(file);
        model
            .model
            .asymmetry_parameters(&model.registered.values())
            .iter()
            .find(|found| found.name == name)
            .unwrap()
            .value
    };
    let [positive, negative] =
        [6.778191f64.hypot(3.051805), 12.987193f64.hypot(4.528336)].map(|size| size * size);
    assert_near(
        value(file_of("lhcb_Lc_pKpi"), "Delta(1232).alpha"),
        (positive - negative) / (positive + negative),
        1e-12,
    );

    let mut cascade = file_of(CASCADES);
    let waves = json!({"S": {"magnitude": 1}, "P": {"magnitude": 0.4, "phase": 0.3}});
    cascade["helicity"]["vertices"]["Xi"] = json!({"waves": waves});
    assert_near(value(cascade.clone(), "Xi.alpha"), -0.8 * 0.3f64.cos() / 1.16, 1e-12);
    assert_near(value(cascade.clone(), "Xi Xibar.delta_phi"), 2.28, 1e-12);
    let ratio = 2.0 * 0.7249f64.powi(2);
    assert_near(value(cascade.clone(), "Xi Xibar.alpha_psi"), (1.0 - ratio) / (1.0 + ratio), 1e-12);

    // The α and φ that are derived, written as such, give the same distribution.
    let mut written = cascade.clone();
    written["helicity"]["vertices"]["Xi"] =
        json!({"alpha": value(cascade.clone(), "Xi.alpha"), "phi": value(cascade.clone(), "Xi.phi")});
    let by_waves = TestModel::new(cascade);
    TestModel::new(written).assert_follows(|event| by_waves.intensity(event));
}
