use argand_core::{Column, Jet};
use num_complex::Complex64;
use proptest::prelude::*;

use super::cases::scattering;
use super::{Bench, vertex};
use crate::k_matrix::KMatrix;
use crate::*;

const K_PI: [f64; 2] = [0.493677, 0.13957];

fn value(build: impl FnOnce(&mut Bench) -> Box<dyn Lineshape>, vertex: &Vertex) -> Complex64 {
    let mut bench = Bench::default();
    let lineshape = build(&mut bench);
    let coordinates = bench.finish();
    lineshape.value(vertex, &coordinates.values(&coordinates.start())).get(0)
}

/// The largest departure from T = Tᵀ and Im T = T* Re(ρ) T.
fn unitarity_gap(matrix: &KMatrix) -> f64 {
    let channels = matrix.phase_space.len();
    let t = Vec::from_iter(
        (0..channels).map(|i| Vec::from_iter((0..channels).map(|j| scattering(matrix, i, j).get(0)))),
    );
    let gap = |i: usize, j: usize| {
        let flux: Complex64 =
            (0..channels).map(|k| t[i][k].conj() * matrix.phase_space[k].get(0).re * t[k][j]).sum();
        (flux - t[i][j].im).norm() + (t[i][j] - t[j][i]).norm()
    };
    (0..channels * channels).map(|index| gap(index / channels, index % channels)).fold(0.0, f64::max)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_breit_wigner_is_imaginary_at_its_mass(mass in 0.7..2.0f64, width in 0.001..0.5f64, l in 0..4usize) {
        let at_mass = value(|b| Box::new(BreitWigner::new(b.real(mass), b.real(width))), &vertex(&[mass], K_PI, l));
        prop_assert!((at_mass * mass * width - Complex64::I).norm() < 1e-11);
    }

    #[test]
    fn a_one_channel_flatte_is_an_s_wave_breit_wigner(m in 0.64..2.0f64, mass in 0.7..2.0f64, width in 0.01..0.5f64) {
        let rho = 2.0 * argand_core::kinematics::breakup_squared(mass * mass, K_PI[0], K_PI[1]).sqrt() / mass;
        let flatte = |b: &mut Bench| -> Box<dyn Lineshape> {
            let channels = vec![CoupledChannel { g: b.real(mass * width / rho), masses: K_PI }];
            Box::new(Flatte { mass: b.real(mass), channels, modulus: false, below_pseudothreshold: Default::default() })
        };
        let vertex = vertex(&[m], K_PI, 0);
        let breit_wigner = value(|b| Box::new(BreitWigner::new(b.real(mass), b.real(width))), &vertex);
        prop_assert!((value(flatte, &vertex) / breit_wigner - 1.0).norm() < 1e-12);
    }

    #[test]
    fn lass_with_unit_strengths_is_unitary(m in 0.64..1.9f64, phi_f in -3.0..3.0f64, phi_r in -3.0..3.0f64) {
        let lass = |b: &mut Bench| -> Box<dyn Lineshape> {
            Box::new(Lass {
                mass: b.real(1.43), width: b.real(0.27), scattering_length: b.real(2.07), effective_range: b.real(3.32),
                background: [b.real(1.0), b.real(phi_f)], resonance: [b.real(1.0), b.real(phi_r)],
                phase_inside_sine: true, times_m_over_q: false,
            })
        };
        prop_assert!(((1.0 + 2.0 * Complex64::I * value(lass, &vertex(&[m], K_PI, 0))).norm() - 1.0).abs() < 1e-13);
    }

    #[test]
    fn both_k_matrices_are_unitary(m in prop_oneof![0.28..2.0f64, Just(0.651), Just(1.2036), Just(1.21), Just(1.55817)]) {
        let mut b = Bench::default();
        let zero = b.complex([0.0; 2]);
        let pipi = PipiKMatrix {
            beta: [zero; 5], f_prod: [zero; 5], s0_prod: b.real(-0.07), four_pions: FourPions::Laura, eta_mass: 0.54775,
            eta_prime_mass: 0.95778, channel: 0,
        };
        prop_assert!(unitarity_gap(&pipi.matrix(&Jet::from(m * m))) < 1e-10);
        prop_assert!(unitarity_gap(&shapes::isospin_half(&Jet::from((m + 0.36).powi(2)))) < 1e-10);
    }

    #[test]
    fn a_not_a_knot_spline_reproduces_a_cubic(x in 0.3..1.8f64, c in prop::array::uniform4(-2.0..2.0f64)) {
        let knots = [0.3, 0.5, 0.6, 1.0, 1.5, 1.8];
        let cubic = |x: f64| Jet::from(x).polynomial(&c).number();
        let cardinals = cubic::Cardinals::new(knots.to_vec(), Ends::NotAKnot).unwrap().at(&Column::Uniform(x), Some(f64::NAN));
        let spline: f64 = cardinals.iter().zip(knots).map(|(cardinal, knot)| cardinal.number() * cubic(knot)).sum();
        prop_assert!((spline - cubic(x)).abs() < 1e-12);
    }
}

#[test]
fn a_tabulated_width_is_linear_between_points_and_constant_beyond() {
    let table = |b: &mut Bench| -> Box<dyn Lineshape> {
        Box::new(
            TabulatedWidth::new(b.real(1.0), b.real(0.3), vec![0.5, 1.5, 2.0], vec![1.0, 3.0, 7.0]).unwrap(),
        )
    };
    for (s, shape) in [(0.25f64, 1.0), (1.75, 5.0), (4.0, 7.0)] {
        let expected = Complex64::new(1.0 - s, -s.sqrt() * 0.3 * shape / 2.0).inv();
        assert!((value(table, &vertex(&[s.sqrt()], K_PI, 0)) - expected).norm() < 1e-14);
    }
}

#[test]
fn a_spline_is_not_extrapolated() {
    let cardinals = cubic::Cardinals::new(vec![0.3, 1.0], Ends::Natural).unwrap();
    let values = cardinals.at(&Column::from_slice(&[1.0 + 1e-10, 1.0 + 1e-8]), Some(f64::NAN));
    assert!(values[1].value().get(0).is_finite() && values[1].value().get(1).is_nan());
}
