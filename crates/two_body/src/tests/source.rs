use argand_core::kinematics::open_breakup_squared;
use argand_core::{
    AmplitudeSource, Coordinates, Decay, EventBlock, FinalParticle, Jet, Observable, Subset, Term,
    fold_batches, particle,
};
use argand_fractions::{GeneratedSample, GeneratingDensity, Integrals, Precision, ordinary_event};
use argand_spec::{Fault, Registry, typed};
use serde_json::json;

use super::*;
use crate::spectral::nodes;
use crate::{FiniteWidth, FiniteWidthSpec};

/// Every parameter floats. The particles are labelled `a`, `b` and `c`.
fn model(
    parent: &str,
    finals: [&str; 3],
    mut components: Value,
) -> Result<(FiniteWidth, Coordinates), Fault> {
    let mass = |name: &str| particle(name).unwrap().mass.unwrap();
    let labelled = |(label, name): (&str, &str)| FinalParticle {
        label: label.into(),
        particle: name.into(),
        mass: mass(name),
    };
    let decay = Decay {
        parent: parent.into(),
        parent_mass: mass(parent),
        finals: ["a", "b", "c"].into_iter().zip(finals).map(labelled).collect(),
        ..Decay::default()
    };
    for component in components.as_array_mut().unwrap() {
        for key in ["mass", "width", "magnitude", "phase"] {
            component[key] = json!({"value": component[key], "free": true});
        }
    }
    let mut registry = Registry::default();
    let definition =
        typed::<FiniteWidthSpec>(&json!({"components": components}))?.define(decay, &mut registry)?;
    let coordinates = registry.finish()?.coordinates;
    Ok((definition.source(&coordinates.jets(&coordinates.start())), coordinates))
}

fn component(name: &str, daughters: [&str; 2], mass: f64, width: f64) -> Value {
    json!({"name": name, "daughters": daughters, "mass": mass, "width": width, "magnitude": 2.0, "phase": 0.4})
}

/// The event with this s of `a` and `b` and this helicity angle, in their rest frame.
fn event(decay: &Decay, s: f64, cosine: f64) -> [[f64; 4]; 3] {
    let [a, b, c] = [0, 1, 2].map(|i| decay.finals[i].mass);
    let parent = decay.parent_mass;
    let q = open_breakup_squared(s, a, b).sqrt();
    let p = parent * (open_breakup_squared(parent * parent, s.sqrt(), c) / s).sqrt();
    let x = q * (1.0 - cosine * cosine).sqrt();
    let z = q * cosine;
    [[a.hypot(q), x, 0.0, z], [b.hypot(q), -x, 0.0, -z], [c.hypot(p), 0.0, 0.0, p]]
}

#[test]
fn the_dalitz_integral_is_the_spectral_rate() {
    let modes = [
        ("D0 -> K- rho+", ["pi+", "pi0", "K-"], 0.77526, 0.1491),
        ("D0 -> K*- pi+", ["K0bar", "pi-", "pi+"], 0.8955, 0.0514),
        ("D0 -> K*0bar eta'", ["K-", "pi+", "eta'"], 0.89555, 0.0473),
        ("Ds+ -> rho+ eta'", ["pi+", "pi0", "eta'"], 0.77526, 0.1491),
    ];
    for ((name, finals, mass, width), (scheme, radius)) in modes
        .into_iter()
        .flat_map(|mode| [(mode, ("spectral_running", 0.0)), (mode, ("spectral_barrier", 1.5))])
    {
        let mut spec = component("V", ["a", "b"], mass, width);
        spec["radius"] = radius.into();
        spec["decay_fraction"] = 0.5.into();
        let (source, coordinates) = model(name.split(' ').next().unwrap(), finals, json!([spec])).unwrap();
        let decay = source.decay();
        let point = coordinates.values(&coordinates.start());
        let mut integral = 0.0;
        let mut area = 0.0;
        for chunk in
            nodes(decay.mass_range(Subset::of([0, 1])), &[argand_core::Peak { mass, width }]).chunks(512)
        {
            // The intensity is a square in the cosine, so one point of each angle's Gauss pair is exact.
            let events: Vec<_> = chunk.iter().map(|(s, _)| event(decay, *s, 3f64.powf(-0.5))).collect();
            let intensity =
                source.intensity(&EventBlock::from_events(&events, 3, 0), &source.couplings(&point), &point);
            for (lane, ((_, ds), [a, _, c])) in chunk.iter().zip(&events).enumerate() {
                let element = 4.0 * a[1].hypot(a[3]) * c[3] * ds;
                (integral, area) = (integral + element * intensity.value().get(lane), area + element);
            }
        }
        let expected = 4e-12 * values()["factors"][name][scheme][0].as_f64().unwrap();
        assert_near(
            integral / (256.0 * (std::f64::consts::PI * decay.parent_mass).powi(3)) / expected,
            0.5,
            1e-9,
        );
        assert_near(source.width_per_mean_intensity() * integral / area / expected, 0.5, 1e-9);
        assert_near(source.quasi_two_body_widths(&point)[0].number() / expected, 1.0, 1e-9);
    }
}

#[test]
fn the_example_has_the_measured_branching_fraction_by_the_engines_integrator() {
    let mut components =
        json(include_str!("../../../../models/finite_width_D0_Krho.json"))["finite_width"]["components"]
            .clone();
    ["mass", "width"].iter().for_each(|key| components[0][key] = components[0][key]["value"].clone());
    components[0]["daughters"] = json!(["b", "c"]);
    let (source, coordinates) = model("D0", ["K-", "pi+", "pi0"], components).unwrap();
    let point = coordinates.values(&coordinates.start());
    let gram = Integrals::internal(&source, &point, Precision::Full).unwrap().gram();
    let width =
        source.width_per_mean_intensity() * gram.total(&[source.couplings(&point)[0].number()]) / gram.weight;
    assert_near(width / source.quasi_two_body_widths(&point)[0].number(), 1.0, 2e-4);
    assert_near(width / source.parent_width().unwrap(), 0.112, 1e-4);

    // A P wave goes as cos²θ, whose mean square is then 3/5.
    let events = GeneratedSample::new(GeneratingDensity::Model(&source, &point), 20_000, 1, &Silent).unwrap();
    let angle = Observable::helicity_of([1, 2], source.decay());
    let squares = |block: &EventBlock| {
        angle.evaluate(block).map(|cosine| cosine * cosine).product(1.0, &block.weight).sum()
    };
    let sum = fold_batches(
        &events,
        0.0,
        |batch| Ok(batch.blocks.iter().map(squares).sum::<f64>()),
        |sum, part| {
            *sum += part;
            Ok(())
        },
    );
    assert_near(sum.unwrap() / 20_000.0, 0.6, 0.007);
}

#[test]
fn identical_particles_are_symmetrised_and_counted_once() {
    let (source, coordinates) =
        model("D+", ["K-", "pi+", "pi+"], json!([component("V", ["a", "b"], 0.8955, 0.001)])).unwrap();
    let point = coordinates.values(&coordinates.start());
    let event = ordinary_event(source.decay());
    let block = EventBlock::from_events(&[event.clone(), vec![event[0], event[2], event[1]]], 3, 0);
    let intensity = source.intensity(&block, &source.couplings(&point), &point);
    assert_near(intensity.value().get(0) / intensity.value().get(1), 1.0, 1e-12);
    // The two narrow bands hardly interfere.
    let gram = Integrals::internal(&source, &point, Precision::Full).unwrap().gram();
    let width =
        source.width_per_mean_intensity() * gram.total(&[source.couplings(&point)[0].number()]) / gram.weight;
    assert_near(width / source.quasi_two_body_widths(&point)[0].number(), 1.0, 0.01);
}

#[test]
fn derivatives_match_finite_differences() {
    let mut components =
        json!([component("rho", ["b", "c"], 0.775, 0.15), component("K*", ["a", "c"], 0.89, 0.05)]);
    components[0]["radius"] = 1.5.into();
    let (source, coordinates) = model("D0", ["K-", "pi+", "pi0"], components).unwrap();
    assert_eq!(source.basis().shape_variables, [0, 1, 4, 5]);
    let block = EventBlock::from_events(&[ordinary_event(source.decay())], 3, 0);
    let quantities = |x: &[f64]| {
        let point = coordinates.jets(x);
        [
            source.intensity(&block, &source.couplings(&point), &point),
            source.quasi_two_body_widths(&point).remove(0),
        ]
    };
    let term = |jet: &Jet, wanted: Term| {
        jet.terms().iter().find(|(term, _)| *term == wanted).map_or(0.0, |(_, column)| column.get(0))
    };
    let centre = quantities(&coordinates.start());
    for i in 0..8u32 {
        let [up, down] = [1e-6, -1e-6].map(|step| {
            let mut x = coordinates.start();
            x[i as usize] += step;
            quantities(&x)
        });
        for ((centre, up), down) in centre.iter().zip(&up).zip(&down) {
            assert_near(
                (up.number() - down.number()) / 2e-6,
                term(centre, Term::First(i)),
                1e-6 * centre.number(),
            );
            for j in i..8 {
                let curvature = term(centre, Term::Second(i, j)) * if i == j { 2.0 } else { 1.0 };
                assert_near(
                    (term(up, Term::First(j)) - term(down, Term::First(j))) / 2e-6,
                    curvature,
                    1e-5 * centre.number(),
                );
            }
        }
    }
}

#[test]
fn impossible_daughters_are_refused() {
    for (daughters, words) in
        [(["a", "x"], "`x` is not a label"), (["b", "c"], "identical"), (["a", "a"], "identical")]
    {
        let error =
            model("D+", ["K-", "pi+", "pi+"], json!([component("V", daughters, 0.9, 0.05)])).unwrap_err();
        assert!(
            error.place.to_string() == "finite_width.components[0].daughters"
                && error.to_string().contains(words),
            "{error}"
        );
    }
}
