//! The names, the standard lists and the values of observables.

use super::*;
use crate::{FinalParticle, NarrowParticle, Orientation};

fn decay(species: &[&str]) -> Decay {
    let particle = |(index, name): (usize, &&str)| FinalParticle {
        label: format!("p{index}"),
        particle: (*name).into(),
        mass: 0.1,
    };
    Decay::new("X", 2.0, species.iter().enumerate().map(particle).collect())
}

#[test]
fn identical_particles_share_their_plots() {
    let decay = decay(&["K", "pi", "pi", "other"]);
    let variables = Variable::standard(&decay);
    let count =
        |function| variables.iter().filter(|variable| variable.observable.call(&decay).0 == function).count();
    assert_eq!([count("m"), count("cos_helicity"), count("plane_angle")], [4 + 3, 4, 2]);
    assert_eq!(variables[0].images.len(), 2);
    for variable in variables {
        assert_eq!(
            Observable::parse(&variable.observable.name(&decay), &decay).unwrap(),
            variable.observable
        );
    }
}

#[test]
fn angles_are_those_that_an_event_was_built_with() {
    // Two massless pairs fly apart along z; a and c have polar angles and azimuths in their pairs' frames.
    let gamma = 1.25;
    let gamma_beta = 0.75;
    let daughter = |cos: f64, azimuth: f64, way: f64| {
        let sin = (1.0 - cos * cos).sqrt();
        [gamma + gamma_beta * cos, sin * azimuth.cos(), sin * azimuth.sin(), way * (gamma_beta + gamma * cos)]
    };
    let event = [
        daughter(0.3, 0.2, 1.0),
        daughter(-0.3, 0.2 + PI, 1.0),
        daughter(-0.6, 1.1, -1.0),
        daughter(0.6, 1.1 + PI, -1.0),
    ];
    let decay = decay(&["a", "b", "c", "d"]);
    let block = EventBlock::from_events(&[event], 4, 0);
    let value = |name| Observable::parse(name, &decay).unwrap().evaluate(&block).get(0);
    let expected = [
        ("m(p0,p1)", 2.0),
        ("cos_helicity(p0,p1)", 0.3),
        ("cos_helicity(p2,p3)", -0.6),
        ("plane_angle(p0,p1,p2,p3)", 0.9 - PI),
        ("chi(p0,p1,p2,p3)", -0.9),
        ("cos_theta(p0,p1)", 1.0),
        ("phi(p2)", 1.1),
    ];
    for (name, expected) in expected {
        assert!((value(name) - expected).abs() < 1e-14, "{name} is {}", value(name));
    }
}

#[test]
fn a_narrow_particle_is_named_and_exchanged_whole() {
    let mut decay = decay(&["pi+", "pi-", "pi+", "pi-", "pi+"]);
    let kaon = |label: &str, first: usize| NarrowParticle {
        label: label.into(),
        particle: "KS".into(),
        mass: 0.5,
        vertex: None,
        daughters: vec![Subset::of([first]), Subset::of([first + 1])],
    };
    decay.narrow = vec![kaon("K1", 0), kaon("K2", 2)];
    decay.orientation = Orientation::Any;
    assert_eq!(decay.permutations(), [[0, 1, 2, 3, 4], [2, 3, 0, 1, 4]]);
    assert_eq!(decay.twins().len(), 1);
    let mass = Observable::parse("m(p0,p1,p4)", &decay).unwrap();
    assert_eq!((mass.name(&decay).as_str(), mass.range(&decay)), ("m(K1,p4)", [0.6, 1.5]));
    for Variable { observable, .. } in Variable::standard(&decay) {
        assert_eq!(Observable::parse(&observable.name(&decay), &decay).unwrap(), observable);
    }
    for name in ["m(K1,p0)", "cos_helicity(K1 K2,p4)", "m(K1,)"] {
        assert!(matches!(Observable::parse(name, &decay), Err(ObservableError::Syntax)), "{name}");
    }
}

#[test]
fn production_angles_are_those_of_the_parents_frame() {
    // Three particles in the xy plane, of which the first two fly together along x.
    let at_rest = [[0.6, 0.3, 0.4, 0.0], [0.6, 0.3, -0.4, 0.0], [0.8, -0.6, 0.0, 0.0]];
    let mut decay = decay(&["a", "b", "c"]);
    let value = |name, decay: &Decay, block: &EventBlock| {
        Observable::parse(name, decay).unwrap().evaluate(block).get(0)
    };
    let block = EventBlock::from_events(&[at_rest], 3, 0);
    assert_eq!(value("cos_normal(p0,p1,p2)", &decay, &block), -1.0);
    assert!((value("phi_helicity(p0,p1)", &decay, &block) - PI / 2.0).abs() < 1e-14);

    let flying = ParentFrame { cms: Some([3.0, -2.0, 0.0, 0.0]), follows_flight: false };
    let block =
        EventBlock::new(block.momenta.iter().map(|momentum| flying.in_laboratory(momentum)).collect(), 0, 1);
    assert!((value("phi(p0)", &decay, &block) - 0.4f64.atan2(0.3)).abs() < 1e-14);
    decay.frame.follows_flight = true;
    assert!((value("cos_theta(p0)", &decay, &block) + 0.6).abs() < 1e-14);
    assert!((value("phi(p0)", &decay, &block) + PI / 2.0).abs() < 1e-14);
}
