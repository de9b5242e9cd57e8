//! The numbers come from an independent NumPy program.

use std::f64::consts::PI;

use argand_core::{
    AmplitudeSource, Coordinates, Evaluation, EventBlock, Jet, Observable, Silent, Subset, fold_batches,
};
use argand_fractions::{GeneratedSample, GeneratingDensity, Integrals, Precision};
use argand_spec::{Fault, Registry, SourceSpec, build_decay, typed};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{ELECTRON_MASS, Radiative, RadiativeSpec, Transition};

const MASSES: Transition = Transition { vector: 2.1122, pseudoscalar: 1.96835 };

/// The embedded model with some keys of its section changed. Only `d1` floats.
fn model(changes: Value) -> Result<(Radiative, Coordinates), Fault> {
    let text = json_strip_comments::StripComments::new(
        include_bytes!("../../../models/dsstar_Ds_ee.json").as_slice(),
    );
    let mut file: Value = serde_json::from_reader(text).unwrap();
    changes.as_object().unwrap().iter().for_each(|(key, value)| file["radiative"][key] = value.clone());
    if let Some(slope) = file["radiative"]["d1"].as_f64().or(file["radiative"]["d1"]["value"].as_f64()) {
        file["radiative"]["d1"] = json!({"value": slope, "free": true});
    }
    for key in ["d0", "d2"] {
        file["radiative"][key] =
            file["radiative"][key].get("value").unwrap_or(&file["radiative"][key]).clone();
    }
    let decay = build_decay(&mut typed(&file["decay"])?, RadiativeSpec::spins())?;
    let mut registry = Registry::default();
    let source = typed::<RadiativeSpec>(&file["radiative"])?.define(decay, &mut registry)?;
    Ok((source, registry.finish()?.coordinates))
}

fn pointlike() -> (Radiative, Coordinates) {
    model(json!({"d0": 1, "d1": null, "d2": null})).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// d²Γ/(dq² dcosθ), from an event in the pair's frame that is boosted along x.
fn rate(source: &Radiative, coordinates: &Coordinates, q2: f64, cosine: f64, rapidity: f64) -> f64 {
    let k = MASSES.photon_momentum(q2);
    let lepton = (q2 / 4.0 - ELECTRON_MASS.powi(2)).sqrt();
    let p = k * MASSES.vector / q2.sqrt();
    let x = lepton * (1.0 - cosine * cosine).sqrt();
    let z = lepton * cosine;
    let event = [
        [p.hypot(MASSES.pseudoscalar), 0.0, 0.0, -p],
        [q2.sqrt() / 2.0, x, 0.0, z],
        [q2.sqrt() / 2.0, -x, 0.0, -z],
    ];
    let cosh = rapidity.cosh();
    let sinh = rapidity.sinh();
    let event = event.map(|[e, x, y, z]| [cosh * e + sinh * x, sinh * e + cosh * x, y, z]);
    let point = coordinates.values(&coordinates.start());
    let intensity =
        source.intensity(&EventBlock::from_events(&[event], 3, 0), &source.couplings(&point), &point);
    intensity.value().get(0) * k * 2.0 * lepton / q2.sqrt() / (256.0 * PI.powi(3) * MASSES.vector.powi(2))
}

fn generate(source: &Radiative, coordinates: &Coordinates, events: u64) -> Vec<EventBlock> {
    let point = coordinates.values(&coordinates.start());
    let sample = GeneratedSample::new(GeneratingDensity::Model(source, &point), events, 1, &Silent).unwrap();
    let keep = |all: &mut Vec<EventBlock>, blocks: Vec<EventBlock>| {
        all.extend(blocks);
        Ok(())
    };
    fold_batches(&sample, Vec::new(), |batch| Ok(batch.blocks), keep).unwrap()
}

#[test]
fn rates_and_widths_match_the_reference() {
    let (source, coordinates) = pointlike();
    for (q2, cosine, expected) in [
        (2e-6, 0.0, 2.394_295_471_410e-4),
        (1e-4, 0.5, 5.654_135_915_421e-6),
        (0.01, -0.9, 3.057_461_353_086e-8),
    ] {
        assert_near(rate(&source, &coordinates, q2, cosine, 0.0) / expected, 1.0, 1e-9);
    }
    assert_near(source.ratio_to_photon(&coordinates.values(&[])).number() / 6.451_744_744_38e-3, 1.0, 1e-9);
    assert_near(MASSES.photon_width(0.178) / 4.967_035_584_607e-8, 1.0, 1e-9);
    let (source, coordinates) = model(json!({})).unwrap();
    assert_near(source.ratio_to_photon(&coordinates.values(&coordinates.start())).number(), 6.4892e-3, 1e-7);
}

#[test]
fn the_engines_integrator_finds_the_width_despite_the_peak() {
    let (source, coordinates) = model(json!({})).unwrap();
    let point = coordinates.values(&coordinates.start());
    let gram = Integrals::internal(&source, &point, Precision::Full).unwrap().gram();
    let couplings: Vec<_> = source.couplings(&point).iter().map(|coupling| coupling.number()).collect();
    assert_near(
        source.width_per_mean_intensity() * gram.total(&couplings)
            / gram.weight
            / source.width(&point).number(),
        1.0,
        3e-4,
    );
}

#[test]
fn generated_events_have_the_reference_moments() {
    const EVENTS: f64 = 200_000.0;
    let (source, coordinates) = pointlike();
    let blocks = generate(&source, &coordinates, EVENTS as u64);
    let check = |observable: Observable, function: &dyn Fn(f64) -> f64, expected: f64| {
        let mean = |power: i32| {
            let sum = |block: &EventBlock| {
                observable.evaluate(block).map(|x| function(x).powi(power)).product(1.0, &block.weight).sum()
            };
            blocks.iter().map(sum).sum::<f64>() / EVENTS
        };
        assert_near(mean(1), expected, 3.5 * ((mean(2) - mean(1).powi(2)) / EVENTS).sqrt());
    };
    let mass = Observable::Mass(Subset::of([1, 2]));
    check(mass, &|mass| mass, 0.020_042_70);
    check(Observable::helicity_of([1, 2], source.decay()), &|cosine| cosine * cosine, 0.392_008);
    for (edge, share) in [(0.002, 0.870_889), (0.01, 0.487_059), (0.05, 0.121_334), (0.1, 0.015_005)] {
        check(mass, &|mass| f64::from(mass > edge), share);
    }
}

#[test]
fn a_fit_to_events_recovers_the_slope() {
    let (source, coordinates) = model(json!({"d1": 15.0})).unwrap();
    let blocks = generate(&source, &coordinates, 50 * 1024);
    let nll = |x: &[f64]| {
        let point = coordinates.jets(x);
        let mut total = Jet::default();
        for block in &blocks {
            let each =
                source.width(&point).ln() - source.intensity(block, &source.couplings(&point), &point).ln();
            let mut sum = Jet::from(each.value().sum());
            each.terms().iter().for_each(|(term, column)| sum.set_term(*term, column.sum()));
            total = total + sum;
        }
        Ok(Evaluation::from_jet(&total, 1))
    };
    let minimum = argand_minimiser::minimise(&nll, &[0.0], &coordinates.bounds()).unwrap();
    let error = minimum.inverse_hessian.unwrap()[[0, 0]].sqrt();
    assert!(minimum.converged && error < 1.5, "{error}");
    assert_near(minimum.x[0], 15.0, 3.0 * error);
}

#[test]
fn leptons_that_are_no_pair_are_refused() {
    for (leptons, path, words) in [
        (["ep", "en"], "leptons[1]", "`en` is not a label"),
        (["ep", "Ds"], "leptons", "pair"),
        (["ep", "ep"], "leptons", "pair"),
    ] {
        let error = model(json!({"leptons": leptons})).unwrap_err();
        assert!(
            error.place.to_string() == format!("radiative.{path}") && error.to_string().contains(words),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_rate_is_the_same_in_any_frame_and_for_either_lepton(
        logarithm in -13.5..-4.0f64, cosine in -1.0..1.0f64, rapidity in -2.0..2.0f64,
    ) {
        let (source, coordinates) = model(json!({})).unwrap();
        let [at_rest, moved] = [(cosine, 0.0), (-cosine, rapidity)].map(|(cosine, rapidity)| rate(&source, &coordinates, logarithm.exp(), cosine, rapidity));
        assert_near(moved / at_rest, 1.0, 1e-9);
    }

    #[test]
    fn the_ratios_derivatives_match_finite_differences(slope in -30.0..30.0f64) {
        let (source, coordinates) = model(json!({})).unwrap();
        let [down, centre, up] = [-0.1, 0.0, 0.1].map(|step| Evaluation::from_jet(&source.ratio_to_photon(&coordinates.jets(&[slope + step])), 1));
        assert_near((up.value - down.value) / 0.2 / centre.gradient[0], 1.0, 1e-8);
        assert_near((up.gradient[0] - down.gradient[0]) / 0.2 / centre.hessian[[0, 0]], 1.0, 1e-8);
    }
}
