//! Angular momentum, selection rules and the table, against closed forms.

use argand_core::{Decay, FinalParticle, HalfInteger, Species};
use proptest::prelude::*;

use crate::table::TABLE;
use crate::*;

fn resonance(jp: &str) -> Species {
    Species { spin_parity: jp.parse().unwrap(), decays_weakly: false, ..Species::named("X") }
}

fn decay(parent: &str, finals: &[&str]) -> Decay {
    let mass = |name: &str| argand_core::particle(name).unwrap().mass.unwrap();
    let particle = |(index, name): (usize, &&str)| FinalParticle {
        label: ["a", "b", "c", "d", "e"][index].into(),
        particle: (*name).into(),
        mass: mass(name),
    };
    Decay::new(parent, mass(parent), finals.iter().enumerate().map(particle).collect())
}

#[test]
fn coefficients_have_condon_and_shortleys_signs() {
    let cases = [
        ([2, 0], [1, 1], 1, -(1.0f64 / 3.0).sqrt()),
        ([2, 2], [1, -1], 1, (2.0f64 / 3.0).sqrt()),
        ([2, 0], [2, 0], 2, 0.0),
        ([4, 0], [3, 1], 3, -0.2f64.sqrt()),
        ([4, 2], [4, -2], 8, (8.0f64 / 35.0).sqrt()),
    ];
    for (first, second, total, expected) in cases {
        assert!(
            (clebsch_gordan(first, second, total) - expected).abs() < 1e-15,
            "{first:?} {second:?} {total}"
        );
    }
}

#[test]
fn a_photon_leaves_fewer_independent_waves() {
    let [mother, photon] = ["J/psi", "gamma"].map(Species::named);
    for (jp, expected) in [("0+", "S,1"), ("2+", "S,1 D,1 D,2"), ("4+", "D,3 G,3 G,4")] {
        let daughters = [&photon, &resonance(jp)];
        let vertex = TwoBodyVertex { mother: &mother, daughters, is_weak: false, are_identical: false };
        let names = vertex.independent().into_iter().map(|wave| WaveName::from(wave).to_string());
        assert_eq!(Vec::from_iter(names).join(" "), expected);
    }
}

#[test]
fn the_table_has_errors_for_mesons_baryons_and_charmonia() {
    for name in [
        "rho(770)",
        "f2(2340)",
        "N(1535)",
        "Delta(1232)",
        "Lambda(1520)",
        "Sigma(1385)",
        "chi_c1",
        "Zc(3900)",
    ] {
        assert!(TABLE.iter().any(|multiplet| multiplet.name == name), "{name}");
    }
}

#[test]
fn candidates_keep_c_and_isospin() {
    let list = |parent, finals| {
        allowed_chains(
            &decay(parent, finals),
            Candidates::Helicity,
            true,
            &[],
            &StatePool::new(&Default::default(), &[], &[]),
        )
        .join("\n")
    };
    let radiative = list("J/psi", &["gamma", "pi0", "pi0"]);
    assert!(
        radiative.contains("J/psi{f0(1710){b, c}, a}") && radiative.contains("J/psi[D,2]{f2(1270){b, c}, a}")
    );
    assert!(
        radiative.contains("omega(782){a, b}")
            && !radiative.contains("f2(1270){a")
            && !radiative.contains("a2(1320)")
    );
    let baryonic = list("J/psi", &["p", "pbar", "pi0"]);
    assert!(baryonic.contains("J/psi[P,0]{N(1535)+{a, c}, b}") && baryonic.contains("rho(1700)0"));
    assert!(!baryonic.contains("Delta") && !baryonic.contains("bar-") && !baryonic.contains("omega"));
    let weak = list("Lambda_c+", &["p", "K-", "pi+"]);
    assert!(
        ["Delta(1232)++{a, c}", "Lambda(1520){a, b}", "K*(892)bar0{b, c}"]
            .iter()
            .all(|state| weak.contains(state))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    /// The L-S waves of massive particles are an orthonormal basis of the helicity couplings.
    #[test]
    fn orbital_waves_are_orthonormal_and_complete(first in 0..5i32, second in 0..4i32, whole in 0..3i32) {
        let of_spin = |twice: i32| resonance(&format!("{}+", HalfInteger(twice)));
        let mother = 2 * whole + (first + second) % 2;
        let daughters = [&of_spin(first), &of_spin(second)];
        let vertex = TwoBodyVertex { mother: &of_spin(mother), daughters, is_weak: true, are_identical: false };
        let waves = Vec::from_iter(vertex.allowed().into_iter().map(|wave| vertex.wave(Some(wave.into())).unwrap()));
        let pairs = daughters[0].projections().flat_map(|left| daughters[1].projections().map(move |right| left - right));
        prop_assert_eq!(waves.len(), pairs.filter(|difference| difference.abs() <= mother).count());
        for (left, right) in waves.iter().flat_map(|left| waves.iter().map(move |right| (left, right))) {
            prop_assert!(((&left.matrix * &right.matrix).sum() - f64::from(left.name == right.name)).abs() < 1e-13);
        }
    }

    #[test]
    fn a_chain_that_is_read_is_written_as_it_is_read_again(
        text in r"[A-Z](\[(|[spdE1@x,+/2-]{1,6}|all|\+1/2,-1|D,3/2)\])?\{[a-c ,{}]{1,9}\}"
    ) {
        if let Ok(chain) = text.parse::<ChainText>() {
            prop_assert_eq!(chain.to_string().parse::<ChainText>().unwrap(), chain);
        }
    }
}

fn weights(parent: &str, finals: &[&str], chain: &str) -> Vec<(String, f64)> {
    let states = crate::partners::partners(&chain.parse().unwrap(), &decay(parent, finals));
    states.into_iter().map(|state| (state.chain.to_string(), (1e6 * state.weight).round() / 1e6)).collect()
}

#[test]
fn partners_have_the_weights_of_isospin_and_of_c() {
    let four = |chain| weights("Ds+", &["K-", "K+", "pi+", "pi0"], chain);
    let k1 = four("Ds+{K1(1400){K*(892)bar0{a, c}, d}, b}");
    assert_eq!(k1[1..], [("Ds+{K1(1400){K*(892)-{a, d}, c}, b}".into(), -1.0)]);
    // Exchanging the K⁺ and the K⁻ is C, which is +1 for an f₁ and −1 for an h₁.
    assert_eq!(
        four("Ds+{f1(1420){K*(892){a, d}, b}, c}")[1..],
        [("Ds+{f1(1420){K*(892){b, d}, a}, c}".into(), 1.0)]
    );
    assert_eq!(four("Ds+{h1(1415){K*(892){a, d}, b}, c}")[1].1, -1.0);
    assert_eq!(four("Ds+{phi(1020){a, b}, rho(770){c, d}}").len(), 1);

    // An isoscalar of three pions is antisymmetric in all of them.
    let omega = weights("Ds+", &["pi+", "pi-", "pi0", "eta"], "Ds+{omega(782){rho(770){a, b}, c}, d}");
    let expected = [("{a, b}, c", 1.0), ("{a, c}, b", -1.0), ("{b, c}, a", 1.0)];
    assert_eq!(
        omega,
        expected.map(|(pions, weight)| (format!("Ds+{{omega(782){{rho(770){pions}}}, d}}"), weight))
    );
    assert_eq!(weights("D0", &["K-", "pi+", "pi+", "pi-"], "D0{a1(1260){rho(770){b, d}, c}, a}").len(), 1);

    // A K_S is a K⁰ in both terms, and G decides their relative sign.
    let sign = |state: &str| {
        weights("Ds+", &["KS", "K-", "pi+", "pi+"], &format!("Ds+{{{state}{{K*(892){{a, c}}, b}}, d}}"))[1].1
    };
    assert_eq!([sign("a1(1260)"), sign("b1(1235)")].map(f64::abs), [1.0; 2]);
    assert_eq!(sign("a1(1260)"), -sign("b1(1235)"));
}

#[test]
fn a_candidate_is_listed_once_with_all_its_charge_states() {
    let filter = argand_spec::CandidateFilter {
        only: vec!["f1(1420)".into()],
        highest_wave: Some(1),
        ..Default::default()
    };
    let decay = decay("Ds+", &["K-", "K+", "pi+", "pi0"]);
    let listed = allowed_chains(&decay, Candidates::Isobar, false, &[], &StatePool::new(&filter, &[], &[]));
    let through_kstar = Vec::from_iter(listed.iter().filter(|chain| chain.contains("K*(892)")));
    assert!(matches!(through_kstar[..], [only] if only.ends_with("+ partners")), "{listed:?}");
}
