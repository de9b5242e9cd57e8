//! Floating shapes, polarisations and decay parameters, against finite differences and against the fixed model.

use argand_core::{ComplexJet, Term};

use super::*;

fn float(value: &mut Value) {
    *value = json!({"value": value.clone(), "free": true});
}

/// Returns a model of each kind in which much floats, with the same model in which it does not.
fn floating_models() -> Vec<[TestModel; 2]> {
    let cases = [
        (
            "Lc_Lambda_pipi0",
            &[
                "/resonances/Sigma(1750)/lineshape/breit_wigner/mass",
                "/vertices/Lambda/alpha",
                "/polarisation/vector/2",
            ][..],
        ),
        (
            "jpsi_ppbar_eta",
            &[
                "/resonances/N(1675)/lineshape/breit_wigner/mass",
                "/resonances/N(1675)/lineshape/breit_wigner/width",
            ],
        ),
        (
            "Dp_K4pi",
            &["/resonances/rho(770)/lineshape/breit_wigner/mass", "/conventions/resonance_barrier/radius"],
        ),
        (CASCADES, &["/vertices/Xi/alpha", "/vertices/Xi/phi", "/vertices/Lambdabar/alpha"]),
    ];
    let pair = |(name, places): (&str, &[&str])| {
        let mut file = file_of(name);
        places.iter().for_each(|place| float(file["helicity"].pointer_mut(place).unwrap()));
        [file, file_of(name)].map(TestModel::new)
    };
    cases.map(pair).into()
}

#[test]
fn the_series_of_the_intensity_predicts_a_displaced_one() {
    for [floating, fixed] in floating_models() {
        let event = &floating.events()[3];
        assert_near(floating.intensity(event), fixed.intensity(event), 1e-10);
        let coordinates = &floating.registered.coordinates;
        let events = EventBlock::from_events(&[event], event.len(), 0);
        let at = |point| floating.source.intensity(&events, &floating.source.couplings(&point), &point);
        let start = coordinates.start();
        let step = Vec::from_iter((0..start.len()).map(|variable| 2e-5 * (variable as f64 + 1.0).sin()));
        let series = at(coordinates.jets(&start));
        let change = |(term, coefficient): &(Term, argand_core::Column)| match *term {
            Term::First(i) => coefficient.get(0) * step[i as usize],
            Term::Second(i, j) => coefficient.get(0) * step[i as usize] * step[j as usize],
        };
        let displaced =
            at(coordinates.values(&Vec::from_iter(start.iter().zip(&step).map(|(x, step)| x + step))));
        assert_near(
            series.number() + series.terms().iter().map(change).sum::<f64>(),
            displaced.number(),
            1e-10,
        );
    }
}

#[test]
fn separated_products_add_up_to_the_amplitudes() {
    let mut separable = 0;
    for [model, _] in floating_models() {
        let Some(parts) = model.source.separable() else { continue };
        separable += 1;
        let point = model.registered.values();
        let prepared = model.source.prepare(&probe_events(model.source.decay(), 0));
        let (masses, factors) = parts.factors(&prepared);
        let basis = model.source.basis();
        let mut sums = vec![ComplexJet::default(); basis.states * basis.size()];
        for (state, factors) in factors.chunks(parts.products().len()).enumerate() {
            let mut shapes = Vec::from_iter(
                masses.iter().enumerate().map(|(variable, s)| parts.shapes(variable, s, &point).into_iter()),
            );
            for (product, factor) in parts.products().iter().zip(factors) {
                let shape = product
                    .variable
                    .map_or_else(ComplexJet::one, |variable| shapes[variable].next().unwrap());
                sums[state * basis.size() + product.amplitude].add_product(1.0, factor, &shape);
            }
        }
        for (sum, amplitude) in sums.iter().zip(model.source.amplitudes(&prepared, &point)) {
            assert!((sum.get(7) - amplitude.get(7)).norm() <= 1e-12 * amplitude.get(7).norm());
        }
    }
    assert_eq!(separable, 2);
}
