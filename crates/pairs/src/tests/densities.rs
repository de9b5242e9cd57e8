//! The sources, event by event and through the likelihood.

use std::sync::LazyLock;

use argand_likelihood::{Composition, EventLikelihood, Normalisation};
use proptest::prelude::*;

use super::*;

static EVENTS: LazyLock<EventBlock> = LazyLock::new(|| block(&KS_PI_PI, 1));

/// The events in the given order of particles, with the three-momenta multiplied by `sign`.
fn rearranged(events: &EventBlock, order: &[usize], sign: f64) -> EventBlock {
    let momentum = |slot: &usize| {
        std::array::from_fn(|axis| events.momenta[*slot][axis].map(|p| if axis == 0 { p } else { sign * p }))
    };
    EventBlock::new(order.iter().map(momentum).collect(), 0, events.rows)
}

/// A and Ā of K_S π⁺π⁻, without this crate.
fn both(model: &Source, events: &EventBlock, point: &Point) -> [ComplexJet; 2] {
    [events, &rearranged(events, &[0, 2, 1], 1.0)].map(|events| amplitude(&**model, events, point))
}

#[track_caller]
fn assert_intensity(
    source: &dyn AmplitudeSource,
    events: &EventBlock,
    point: &Point,
    expected: impl Fn(usize) -> f64,
) {
    let found = intensity(source, events, point);
    (0..BLOCK).for_each(|lane| assert_near(found.get(lane), expected(lane), 1e-9 * (1.0 + expected(lane))));
    let basis = source.basis();
    let mut held: Vec<usize> =
        basis.components.iter().flat_map(|component| component.amplitudes.clone()).collect();
    held.sort_unstable();
    assert_eq!(held, (0..basis.size()).collect::<Vec<_>>());
    assert_eq!(basis.terms.last().unwrap().end, basis.size());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default()
    })]

    #[test]
    fn a_tag_is_the_pair_summed_over_the_other_side(other in prop::array::uniform8(-1.0..1.0f64)) {
        // The other meson has two final states, each with its A and Ā.
        let states = [0, 4].map(|at| [0, 2].map(|k| Complex64::new(other[at + k], other[at + k + 1])));
        let norms = [0, 1].map(|flavour| states.iter().map(|g| g[flavour].norm_sqr()).sum::<f64>());
        let turn = states.iter().map(|g| g[0] * g[1].conj()).sum::<Complex64>() / (norms[0] * norms[1]).sqrt();
        let values = [("r", (norms[0] / norms[1]).sqrt()), ("R", turn.norm()), ("delta", -turn.arg())];
        let bench = Bench::new(&[], &values);
        let model = bench.model(&KS_PI_PI, &DALITZ);
let point = bench.values();
        let [a, a_bar] = both(&model, &EVENTS, &point);
        let tagged = Tagged::new(MesonAmplitudes::mirrored(model).unwrap(), bench.flavour_tag(), &point).unwrap();
        assert_intensity(&tagged, &EVENTS, &point, |lane| {
            states.iter().map(|g| (a.get(lane) * g[1] - a_bar.get(lane) * g[0]).norm_sqr()).sum::<f64>() / norms[1]
        });
    }

    #[test]
    fn a_cp_tag_mixes_the_two_eigenstates(even in prop_oneof![Just(0.0), Just(0.5), Just(1.0), 0.0..1.0f64]) {
        let bench = Bench::new(&[], &[("F", even)]);
        let model = bench.model(&KS_PI_PI, &DALITZ);
let point = bench.values();
        let [a, a_bar] = both(&model, &EVENTS, &point);
        let tagged = Tagged::new(MesonAmplitudes::mirrored(model).unwrap(), bench.cp_tag(), &point).unwrap();
        prop_assert_eq!(tagged.basis().terms.len(), if even == 0.0 || even == 1.0 { 1 } else { 2 });
        assert_intensity(&tagged, &EVENTS, &point, |lane| {
            let a = a.get(lane);
let a_bar = a_bar.get(lane);
            even * (a - a_bar).norm_sqr() + (1.0 - even) * (a + a_bar).norm_sqr()
        });
    }

    #[test]
    fn a_pair_cannot_decay_to_one_point(re in -2.0..2.0f64, im in -2.0..2.0f64) {
        let bench = Bench::new(&["rho.re"], &[("rho.re", re), ("f0.im", im)]);
        let meson = bench.meson(&KS_PI_PI, &DALITZ);
        let events = EventBlock { partner: EVENTS.momenta.clone(), ..EVENTS.clone() };
        assert_intensity(&DoubleTagged::new(meson.clone(), meson, &bench.jets()), &events, &bench.values(), |_| 0.0);
    }
}

#[test]
fn a_tag_without_r_leaves_the_model_as_it_is() {
    let bench = Bench::new(&[], &[("r", 0.0)]);
    let model = bench.model(&KS_PI_PI, &DALITZ);
    let point = bench.values();
    let plain = intensity(&*model, &EVENTS, &point);
    let tagged = Tagged::new(MesonAmplitudes::mirrored(model).unwrap(), bench.flavour_tag(), &point).unwrap();
    assert_intensity(&tagged, &EVENTS, &point, |lane| plain.get(lane));
}

#[test]
fn a_second_model_shares_the_components_that_it_names_alike() {
    let bench = Bench::new(&[], &[]);
    let direct = ["rho", "f0", "favoured"];
    let conjugate = ["suppressed", "rho"];
    let point = bench.values();
    let events = block(&K_PI_PI0, 1);
    let [a, a_bar] =
        [&direct[..], &conjugate].map(|names| amplitude(&*bench.model(&K_PI_PI0, names), &events, &point));
    let tagged = Tagged::new(bench.flavoured(&direct, &conjugate), bench.flavour_tag(), &point).unwrap();
    assert_intensity(&tagged, &events, &point, |lane| {
        let a = a.get(lane);
        let a_bar = a_bar.get(lane);
        a.norm_sqr() + 0.09 * a_bar.norm_sqr()
            - 2.0 * (a.conj() * a_bar * Complex64::from_polar(0.21, -2.9)).re
    });
    let members: Vec<&[usize]> =
        tagged.basis().reported().map(|component| component.amplitudes.as_slice()).collect();
    assert_eq!(members, [&[0, 4, 6][..], &[1], &[2], &[3, 5], &[0, 3, 5]]);
}

#[test]
fn an_eigenstate_vanishes_against_a_tag_of_its_own_cp() {
    let cases: [(&[&str], &str, f64); 9] = [
        (&KS_PI_PI, "rho", 0.0),
        (&KS_PI_PI, "omega", 0.0),
        (&KS_PI_PI, "f0", 1.0),
        (&["KL", "pi+", "pi-"], "rho", 1.0),
        (&["pi0", "pi+", "pi-"], "rho", 1.0),
        (&["KS", "pi0", "pi0"], "f0", 1.0),
        // Two vectors have CP (−1)^L, for which the P wave needs the momenta reversed.
        (&FOUR_PI, "S", 1.0),
        (&FOUR_PI, "P", 0.0),
        (&FOUR_PI, "D", 1.0),
    ];
    for (finals, name, signal_even) in cases {
        let events = block(finals, 2);
        for (even, factor) in [(signal_even, 0.0), (1.0 - signal_even, 4.0)] {
            let bench = Bench::new(&[], &[("F", even)]);
            let plain = intensity(&*bench.model(finals, &[name]), &events, &bench.values());
            let tagged = Tagged::new(bench.meson(finals, &[name]), bench.cp_tag(), &bench.values()).unwrap();
            assert!(plain.sum() > 1e-3, "{name}");
            assert_intensity(&tagged, &events, &bench.values(), |lane| factor * plain.get(lane));
        }
    }
}

#[test]
fn a_four_body_mirror_swaps_reflects_and_moves_the_peaks() {
    let bench = Bench::new(&[], &[]);
    let finals = ["pi+", "pi-", "pi0", "KS"];
    let model = bench.model(&finals, &["cascade", "S", "P"]);
    let point = bench.values();
    let events = block(&finals, 3);
    let mirrored = Mirrored::new(model.clone()).unwrap();
    let found = amplitude(&mirrored, &events, &point);
    let distance = |sign: f64| {
        let image = amplitude(&*model, &rearranged(&events, &[1, 0, 2, 3], sign), &point);
        (found.clone() + &image).norm_sqr().value().sum()
    };
    assert!(distance(-1.0) < 1e-20 && distance(1.0) > 1.0);

    let model = bench.model(&KS_PI_PI, &["favoured", "rho"]);
    let subsets = |source: &dyn AmplitudeSource| -> Vec<Subset> {
        source.channels(&point).iter().flat_map(SamplingChannel::peaks).map(|(subset, _)| subset).collect()
    };
    assert_eq!(subsets(&Mirrored::new(model.clone()).unwrap()), [[0, 1], [1, 2]].map(Subset::of));
    assert_eq!(subsets(&MesonAmplitudes::mirrored(model).unwrap()), [[0, 2], [1, 2], [0, 1]].map(Subset::of));
}

#[test]
fn what_cannot_be_paired_is_refused_by_name() {
    let bench = Bench::new(&[], &[("R", 1.2), ("F", -0.1)]);
    let flat = |finals: &[&str]| bench.model(finals, &["flat"]);
    let refusal = |finals: &[&str]| MesonAmplitudes::mirrored(flat(finals)).unwrap_err().to_string();
    let tag =
        |tag| Tagged::new(bench.meson(&KS_PI_PI, &DALITZ), tag, &bench.values()).unwrap_err().to_string();
    let untagged = Arc::new(bench.meson(&KS_PI_PI, &DALITZ));
    let cases = [
        (refusal(&K_PI_PI0), "no antiparticle for K- and pi+; "),
        (refusal(&K_PI_PI0), "`conjugate_model`"),
        (refusal(&["K0", "pi+", "pi-"]), "no antiparticle for K0; "),
        (refusal(&["pi+", "pi+", "pi-"]), "no antiparticle for pi+; "),
        (refusal(&["X", "pi+", "pi-"]), "CP sign of `X`"),
        (
            MesonAmplitudes::with_conjugate(flat(&K_PI_PI0), flat(&KS_PI_PI)).unwrap_err().to_string(),
            "KS pi+ pi- where",
        ),
        (MesonAmplitudes::mirrored(untagged).unwrap_err().to_string(), "2 incoherent terms"),
        (tag(bench.flavour_tag()), "`coherence` is 1.2"),
        (tag(bench.cp_tag()), "`cp_even_fraction` is -0.1"),
    ];
    cases.iter().for_each(|(message, part)| assert!(message.contains(part), "{message}"));
    assert!(
        [["K0", "K0bar", "pi0"], ["X+", "X-", "eta"]]
            .iter()
            .all(|finals| MesonAmplitudes::mirrored(flat(finals)).is_ok())
    );
}

#[test]
fn every_form_of_a_double_tag_is_the_antisymmetric_product() {
    let second = ["omega", "flat"];
    let conjugate = ["flat", "turned rho"];
    let events = EventBlock { partner: block(&K_PI_PI0, 4).momenta, ..EVENTS.clone() };
    let cases: [(&[&str], usize, usize); 5] = [
        (&[], MAX_PRODUCTS, 4),
        (&["f0.re"], MAX_PRODUCTS, 4),
        (&["omega.re"], MAX_PRODUCTS, 4),
        (&["f0.re", "omega.re"], MAX_PRODUCTS, 16),
        (&["f0.re", "omega.re"], 15, 4),
    ];
    for (free, most, size) in cases {
        let bench = Bench::new(free, &[]);
        let point = bench.values();
        let q = EventBlock::new(events.partner.clone(), 0, BLOCK);
        // With a K_L, η is −1.
        let model = bench.model(&["KL", "pi+", "pi-"], &DALITZ);
        let [a, a_bar] = both(&model, &events, &point);
        let [b, b_bar] =
            [second, conjugate].map(|names| amplitude(&*bench.model(&K_PI_PI0, &names), &q, &point));
        let expected = |lane| (a.get(lane) * b_bar.get(lane) + a_bar.get(lane) * b.get(lane)).norm_sqr();
        let mesons = [MesonAmplitudes::mirrored(model).unwrap(), bench.flavoured(&second, &conjugate)];
        let source = DoubleTagged::within(most, mesons.clone(), &bench.jets());
        assert_eq!(source.basis().size(), size);
        assert_intensity(&source, &events, &point, expected);
        assert!(intensity(&source, &EVENTS, &point).get(0).is_nan());

        let [first, second] = mesons;
        let swapped = EventBlock { partner: events.momenta.clone(), ..q };
        assert_intensity(
            &DoubleTagged::within(most, [second, first], &bench.jets()),
            &swapped,
            &point,
            expected,
        );
    }
}

#[test]
fn the_charges_have_opposite_shifts_of_one_coupling() {
    let bench = Bench::new(&[], &[]);
    for (charge, sign) in [(Charge::Plus, 1.0), (Charge::Minus, -1.0)] {
        let shifted = Bench::new(&[], &[("rho.re", 1.0 + sign * 0.05), ("rho.im", sign * -0.1)]);
        let source = bench.model(&KS_PI_PI, &DALITZ);
        let expected = intensity(&*source, &EVENTS, &shifted.values());
        let charged = Charged { source, violations: bench.violation(2), charge };
        assert_intensity(&charged, &EVENTS, &bench.values(), |lane| expected.get(lane));
    }
}

/// Compares the likelihood's gradient and Hessian with differences taken below each variable's value.
fn assert_exact_derivatives(bench: &Bench, source: &dyn AmplitudeSource) {
    let [data, mc] = [5, 6].map(|seed| flat_pairs([source.decay(); 2], 700, seed).unwrap());
    let normalisation = Normalisation::new(
        source,
        TransformedStream::unchanged(mc),
        argand_likelihood::McReading {
            backgrounds: 0,
            memory: argand_likelihood::McMemory::ALL,
            binning: None,
        },
        &bench.values(),
    )
    .unwrap();
    let likelihood =
        EventLikelihood::new(&data, Composition::Subtracted(Vec::new()), normalisation, &bench.values())
            .unwrap();
    let at = |x: &[f64]| likelihood.evaluate(&bench.coordinates.jets(x), Order::Hessian).unwrap();
    let centre = at(&bench.start);
    let step = 1e-7;
    for variable in 0..bench.start.len() {
        let [near, far] = [1.0, 2.0].map(|steps| at(&bench.moved(variable, -steps * step)));
        let check = |exact: f64, of: &dyn Fn(&Evaluation) -> f64| {
            let difference = (3.0 * of(&centre) - 4.0 * of(&near) + of(&far)) / (2.0 * step);
            assert_near(exact, difference, 1e-4 * (10.0 + exact.abs()));
        };
        check(centre.gradient[variable], &|evaluation| evaluation.value);
        (0..bench.start.len()).for_each(|other| {
            check(centre.hessian[[variable, other]], &|evaluation| evaluation.gradient[other])
        });
    }
}

#[test]
fn the_likelihood_of_a_tag_has_exact_derivatives_up_to_full_coherence() {
    for coherence in [0.7, 1.0] {
        let bench = Bench::new(&["r", "R", "delta", "f0.re", "Kst.mass"], &[("R", coherence)]);
        let tagged =
            Tagged::new(bench.meson(&KS_PI_PI, &DALITZ), bench.flavour_tag(), &bench.jets()).unwrap();
        assert_exact_derivatives(&bench, &tagged);
    }
    let bench = Bench::new(&["F", "e.re", "e.im", "f0.re"], &[]);
    let charged = |charge| -> Source {
        Arc::new(Charged { source: bench.model(&KS_PI_PI, &DALITZ), violations: bench.violation(3), charge })
    };
    let conjugate = Arc::new(Mirrored::new(charged(Charge::Minus)).unwrap());
    let meson = MesonAmplitudes::with_conjugate(charged(Charge::Plus), conjugate).unwrap();
    assert_exact_derivatives(&bench, &Tagged::new(meson, bench.cp_tag(), &bench.jets()).unwrap());
}

#[test]
fn a_free_even_fraction_may_sit_on_either_bound() {
    for even in [0.0, 1.0] {
        let bench = Bench::new(&["F"], &[("F", even)]);
        let model = bench.model(&KS_PI_PI, &DALITZ);
        let point = bench.jets();
        let [a, a_bar] = both(&model, &EVENTS, &point);
        let tagged = Tagged::new(MesonAmplitudes::mirrored(model).unwrap(), bench.cp_tag(), &point).unwrap();
        let found = tagged.intensity(&EVENTS, &tagged.couplings(&point), &point);
        for lane in 0..BLOCK {
            // The intensity is linear in F.
            let a = a.get(lane);
            let a_bar = a_bar.get(lane);
            let tolerance = 1e-6 * (a.norm_sqr() + a_bar.norm_sqr());
            assert_near(found.terms()[0].1.get(lane), -4.0 * (a * a_bar.conj()).re, tolerance);
            assert_near(found.terms()[1].1.get(lane), 0.0, tolerance);
        }
    }
}

#[test]
fn the_likelihood_of_a_double_tag_has_exact_derivatives() {
    let bench = Bench::new(&["f0.re", "favoured.im", "rho.width"], &[]);
    for most in [MAX_PRODUCTS, 1] {
        let mesons = [bench.meson(&KS_PI_PI, &DALITZ), bench.meson(&KS_PI_PI, &DALITZ)];
        assert_exact_derivatives(&bench, &DoubleTagged::within(most, mesons, &bench.jets()));
    }
}
