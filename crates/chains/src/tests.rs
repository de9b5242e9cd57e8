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
    let list =
        |parent, finals| allowed_chains(&decay(parent, finals), Candidates::Helicity, true, &[]).join("\n");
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
