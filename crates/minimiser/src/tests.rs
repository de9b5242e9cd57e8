use argand_core::{Evaluation, Jet};
use proptest::prelude::*;

use crate::*;

const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

fn run(formula: impl Fn(&[Jet]) -> Jet, start: &[f64], bounds: &[[f64; 2]]) -> Minimum {
    let function = |x: &[f64]| {
        let variables: Vec<Jet> = x.iter().enumerate().map(|(index, x)| Jet::variable(index, *x)).collect();
        Ok(Evaluation::from_jet(&formula(&variables), x.len()))
    };
    minimise(&function, start, bounds).unwrap()
}

fn assert_at(minimum: &Minimum, expected: &[f64]) {
    assert!(
        minimum.converged && minimum.x.iter().zip(expected).all(|(x, expected)| (x - expected).abs() < 1e-4),
        "{minimum:?}"
    );
}

#[test]
fn follows_a_curved_valley() {
    assert_at(
        &run(|x| (1.0 - &x[0]).square() + (&x[1] - x[0].square()).square() * 100.0, &[-1.2, 1.0], &[FREE; 2]),
        &[1.0, 1.0],
    );
}

#[test]
fn leaves_a_saddle_from_its_symmetry_axis() {
    let minimum = run(|x| x[0].square() + (x[1].square() - 1.0).square(), &[0.5, 0.0], &[FREE; 2]);
    assert!(minimum.converged && minimum.value < 1e-9, "{minimum:?}");
}

#[test]
fn steps_back_from_where_the_function_does_not_exist() {
    assert_at(&run(|x| &x[0] * 10.0 - x[0].ln(), &[5.0], &[FREE]), &[0.1]);
}

#[test]
fn the_covariance_does_not_depend_on_units_or_far_bounds() {
    // Errors of 10⁻⁶ and 10⁴, with a correlation of ½.
    let formula = |x: &[Jet]| {
        let u = (&x[0] - 4e-3) / 1e-6;
        let v = &x[1] / 1e4;
        (u.square() - &u * &v + v.square()) / 1.5
    };
    let covariance = run(formula, &[5e-3, 1e6], &[[1e-15, 1e9], FREE]).inverse_hessian.unwrap();
    for (entry, expected) in covariance.iter().zip([1e-12, 5e-3, 5e-3, 1e8]) {
        assert!((entry / expected - 1.0).abs() < 1e-10);
    }
}

#[test]
fn a_bound_holds_a_variable_only_if_the_minimum_lies_beyond_it() {
    let formula = |x: &[Jet]| (&x[0] - 2.0).square() + (&x[1] - &x[0]).square();
    let held = run(formula, &[0.0, 0.0], &[[0.0, 1.0], FREE]);
    assert_at(&held, &[1.0, 1.0]);
    assert_eq!(held.at_bound, [(0, Bound::Upper)]);
    assert_eq!(held.inverse_hessian.unwrap().row(0).sum(), 0.0);
    let released = run(formula, &[3.0, 0.0], &[[0.0, 3.0], [0.0, 9.0]]);
    assert_at(&released, &[2.0, 2.0]);
    assert!(released.at_bound.is_empty());
}

#[test]
fn flat_directions_are_named_whether_straight_or_curved() {
    let straight = run(|x| (&x[0] + &x[2] - 1.0).square() + x[1].square(), &[3.0, 1.0, 2.0, 7.0], &[FREE; 4]);
    assert_eq!((straight.converged, straight.flat), (true, vec![0, 2, 3]));
    let curved =
        run(|x| (&x[0] * &x[2] - 2.0).square() * 1e3 + x[1].square() + 1e5, &[3.0, 1.0, 2.0], &[FREE; 3]);
    assert_eq!((curved.converged, curved.flat), (true, vec![0, 2]));
}

#[test]
fn a_function_without_a_minimum_does_not_converge() {
    assert!(!run(|x| x[0].square() - x[1].square(), &[1.0, 0.1], &[FREE; 2]).converged);
    assert!(!run(|x| x[0].ln(), &[1.0], &[FREE]).converged);
    assert!(!run(|x| x[0].ln(), &[-1.0], &[FREE]).converged);
}

#[test]
fn several_starts_are_grouped_by_their_minima() {
    let minima = [1.5, -2.0, 0.7]
        .map(|start| run(|x| (x[0].square() - 1.0).square() + &x[0] * 0.1, &[start], &[FREE]));
    assert_eq!(distinct_minima(&minima).iter().map(|minimum| minimum.count).collect::<Vec<_>>(), [1, 2]);
    assert!(Minimum::best(minima.iter()).unwrap().x[0] < 0.0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_convex_problem_in_a_box_ends_where_no_feasible_move_descends(
        rows in prop::array::uniform6(prop::array::uniform5(-2.0..2.0f64)), start in prop::array::uniform4(-0.5..0.5f64),
    ) {
        let formula = |x: &[Jet]| {
            let residual = |row: &[f64; 5]| x.iter().zip(row).fold(Jet::from(row[4]), |sum, (x, factor)| sum + x * *factor);
            rows.iter().fold(Jet::default(), |sum, row| sum + residual(row).square())
        };
        let minimum = run(formula, &start, &[[-0.5, 0.5]; 4]);
        prop_assert!(minimum.converged);
        for (index, step) in (0..4).flat_map(|index| [(index, 1e-3), (index, -1e-3)]) {
            let mut x = minimum.x.clone();
            x[index] = (x[index] + step).clamp(-0.5, 0.5);
            prop_assert!(formula(&x.into_iter().map(Jet::from).collect::<Vec<_>>()).number() >= minimum.value - 1e-9);
        }
    }
}

#[test]
fn a_minimum_on_a_kink_converges_with_the_errors_of_the_smooth_part() {
    // The smooth part has errors of 0.01 and 1, and its minimum a tenth of an error beyond the kink.
    let function = |x: &[f64]| {
        let [mass, other] = [0, 1].map(|index| Jet::variable(index, x[index]));
        let smooth = (((&mass - 1.301) * 100.0).square() + (other - &mass).square()) * 0.5;
        let kink = if x[0] > 1.3 { (mass - 1.3).sqrt() * 0.5 } else { Jet::default() };
        Ok(Evaluation::from_jet(&(smooth + kink), 2))
    };
    let stalled = minimise(&function, &[1.25, 4.0], &[FREE; 2]).unwrap();
    assert!(!stalled.converged);
    let minimum = across_kinks(&function, stalled, &[FREE; 2], &[0]).unwrap();
    assert_at(&minimum, &[1.3, 1.3]);
    let errors = minimum.inverse_hessian.unwrap().diag().mapv(f64::sqrt);
    assert!((errors[0] / 0.01 - 1.0).abs() < 0.1 && (errors[1] - 1.0).abs() < 0.01, "{errors}");
}

#[test]
fn a_stand_in_leads_to_the_costly_functions_own_minimum_in_a_few_evaluations() {
    let evaluated = |x: &[f64], remainder: f64| {
        let [a, b] = [0, 1].map(|index| Jet::variable(index, x[index]));
        let valley = (1.0 - &a).square() * 400.0 + (&b - a.square()).square() * 4000.0;
        Ok(Evaluation::from_jet(&(valley + (a * 2.0 + b * 3.0).sin() * remainder), 2))
    };
    let calls = std::cell::Cell::new(0);
    let costly = |x: &[f64], _| {
        calls.set(calls.get() + 1);
        evaluated(x, 3.0)
    };
    let stand_in =
        StandIn { costly: &costly, cheap: &|x| evaluated(x, 0.0), bounds: &[FREE; 2], kinked: &[] };
    let found = stand_in.minimise(&[-1.2, 1.0]).unwrap();
    let direct = minimise(&|x| evaluated(x, 3.0), &[1.0, 1.0], &[FREE; 2]).unwrap();
    assert!(found.converged && (found.value - direct.value).abs() < 2e-5, "{found:?} against {direct:?}");
    assert!(calls.get() <= 4 && found.steps > 10, "{} calls in {} steps", calls.get(), found.steps);
    let ratios = found.inverse_hessian.unwrap() / direct.inverse_hessian.unwrap();
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.01), "{ratios}");
}

#[test]
fn a_ruffled_valley_has_the_errors_of_its_smooth_floor() {
    // The smooth part gives the mass an error of 0.01, nearly all of it through the other variable.
    let evaluated = |x: &[f64], ruffle: f64| {
        let [mass, other] = [0, 1].map(|index| Jet::variable(index, x[index]));
        let smooth = (((&mass - 1.3) * 100.0).square() + ((other - &mass) * 1000.0).square()) * 0.5;
        let kinks = [(1.2985, 0.1), (1.2988, -0.1), (1.299, 1.0), (1.301, -1.0)];
        let rough =
            kinks.iter().fold(smooth, |sum, (place, size)| sum + (&mass - *place).sqrt() * (size * ruffle));
        Ok(Evaluation::from_jet(&rough, 2))
    };
    let direct = |x: &[f64]| evaluated(x, 1.0);
    let stalled = minimise(&direct, &[1.29899, 1.29899], &[FREE; 2]).unwrap();
    assert!(!stalled.converged);
    let stand_in = StandIn {
        costly: &|x, _| direct(x),
        cheap: &|x| evaluated(x, 0.0),
        bounds: &[FREE; 2],
        kinked: &[0],
    };
    for found in [across_kinks(&direct, stalled, &[FREE; 2], &[0]), stand_in.minimise(&[1.28, 1.28])] {
        let found = found.unwrap();
        assert!(found.converged && (found.x[0] - 1.3).abs() < 0.003, "{found:?}");
        let error = found.inverse_hessian.unwrap()[[0, 0]].sqrt();
        assert!((error / 0.01 - 1.0).abs() < 0.05, "{error}");
    }
}
