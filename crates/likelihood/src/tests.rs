//! The likelihood of a made-up source with two incoherent terms, products of couplings and floating shapes.

use argand_core::*;
use rand::RngExt;

use crate::*;

const START: [f64; 5] = [0.7, -0.4, 1.3, 0.9, 0.35];

#[derive(Debug)]
struct Toy {
    decay: Decay,
    basis: Basis,
}

impl Toy {
    fn new(shapes_float: bool) -> (Self, Coordinates) {
        let mut parameters = ParameterSet::default();
        for (index, value) in START.into_iter().enumerate() {
            parameters.add(Parameter::new(
                "",
                value,
                if index < 3 || shapes_float { Role::Free } else { Role::Fixed },
            ));
        }
        let basis = Basis {
            terms: vec![0..3, 3..5],
            floats: [false, true, false, true, false].map(|floats| floats && shapes_float).into(),
            shape_variables: if shapes_float { vec![3, 4] } else { Vec::new() },
            components: Vec::new(),
            groups: Vec::new(),
        };
        (
            Self { decay: Decay { parent: String::new(), parent_mass: 1.0, finals: Vec::new() }, basis },
            Coordinates::new(parameters).unwrap(),
        )
    }
}

impl AmplitudeSource for Toy {
    fn decay(&self) -> &Decay {
        &self.decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let [a, b, c, mass] = [0, 1, 2, 3].map(|index| point[ParameterId(index)].clone());
        let first = ComplexJet::new(a, b);
        vec![
            ComplexJet::one(),
            first.clone(),
            &first * &ComplexJet::turn(&c),
            (mass * &c).into(),
            ComplexJet::new(0.2, c),
        ]
    }

    fn prepare(&self, events: &EventBlock) -> Prepared {
        Prepared(vec![vec![events.momenta[0][0].clone().into()]])
    }

    fn amplitudes(&self, prepared: &Prepared, point: &Point) -> Vec<ComplexJet> {
        let (x, mass, width) = (&prepared.0[0][0], &point[ParameterId(3)], &point[ParameterId(4)]);
        let peak = ComplexJet::new(mass - x, -width).recip();
        vec![
            ComplexJet::one(),
            peak,
            ComplexJet::turn(x),
            (x * width).sin().into(),
            ComplexJet::new(x.clone(), 0.5),
        ]
    }

    fn channels(&self, _: &Point) -> Vec<Channel> {
        Vec::new()
    }

    fn variables(&self) -> Vec<Variable> {
        Vec::new()
    }
}

/// Events (x, weight), and the same as a stream.
fn sample(seed: u64, size: usize, weighted: bool) -> (Vec<(f64, f64)>, Vec<Batch>) {
    let mut generator = random::stream(seed, random::Purpose::Probes, 0);
    let events: Vec<(f64, f64)> = (0..size)
        .map(|_| {
            (generator.random_range(0.0..2.0), if weighted { generator.random_range(-0.3..2.0) } else { 1.0 })
        })
        .collect();
    let batch = |chunk: &[(f64, f64)]| {
        let mut block =
            EventBlock::from_events(&chunk.iter().map(|(x, _)| [[*x; 4]]).collect::<Vec<_>>(), 1, 0);
        if weighted {
            block.weight = block.weight.product(
                1.0,
                &Column::from_slice(&chunk.iter().map(|(_, weight)| *weight).collect::<Vec<_>>()),
            );
        }
        Batch { blocks: vec![block] }
    };
    let batches = events.chunks(BLOCK).map(batch).collect();
    (events, batches)
}

/// ln(I/N) of each data event, in plain complex arithmetic.
fn log_densities(p: &[f64], data: &[(f64, f64)], mc: &[(f64, f64)]) -> Vec<f64> {
    use num_complex::Complex64 as C;
    let intensity = |x: f64| {
        let first = 1.0 + C::new(p[0], p[1]) * (C::new(p[3] - x, -p[4]).inv() + C::cis(p[2] + x));
        first.norm_sqr() + (p[3] * p[2] * (x * p[4]).sin() + C::new(0.2, p[2]) * C::new(x, 0.5)).norm_sqr()
    };
    let mean =
        mc.iter().map(|(x, v)| v * intensity(*x)).sum::<f64>() / mc.iter().map(|(_, v)| v).sum::<f64>();
    data.iter().map(|(x, _)| (intensity(*x) / mean).ln()).collect()
}

fn moved(x: &[f64], index: usize, step: f64) -> Vec<f64> {
    let mut x = x.to_vec();
    x[index] += step;
    x
}

#[test]
fn value_gradient_and_hessian_match_a_direct_sum_and_its_differences() {
    for (shapes_float, weighted, cache) in [
        (false, false, 0),
        (false, true, 0),
        (true, false, MC_CACHE_BYTES),
        (true, true, MC_CACHE_BYTES),
        (true, true, 0),
    ] {
        let ((toy, coordinates), (data, data_stream), (mc, mc_stream)) =
            (Toy::new(shapes_float), sample(1, 700, weighted), sample(2, 9000, weighted));
        let start = coordinates.values(&coordinates.start());
        let normalisation = Normalisation::new(&toy, &mc_stream, &start, cache).unwrap();
        let likelihood = EventLikelihood::new(&toy, &data_stream, normalisation, &start).unwrap();

        // Away from the start, so that a stale cache would show.
        let x: Vec<f64> = coordinates.start().iter().map(|x| x * 1.1).collect();
        let all = [&x[..], &START[x.len()..]].concat();
        let alpha = data.iter().map(|(_, w)| w).sum::<f64>() / data.iter().map(|(_, w)| w * w).sum::<f64>();
        let direct = |p: &[f64]| {
            -alpha * log_densities(p, &data, &mc).iter().zip(&data).map(|(log, (_, w))| w * log).sum::<f64>()
        };
        let found = likelihood.evaluate(&coordinates.jets(&x), Order::Hessian).unwrap();
        assert!((found.value - direct(&all)).abs() < 1e-9);
        assert_eq!(found.value, likelihood.evaluate(&coordinates.values(&x), Order::Value).unwrap().value);

        let step = 1e-5;
        for i in 0..x.len() {
            let slope = (direct(&moved(&all, i, step)) - direct(&moved(&all, i, -step))) / (2.0 * step);
            assert!(
                (found.gradient[i] - slope).abs() < 1e-5,
                "gradient {i}: {} against {slope}",
                found.gradient[i]
            );
            let gradient = |step| {
                likelihood.evaluate(&coordinates.jets(&moved(&x, i, step)), Order::Gradient).unwrap().gradient
            };
            let gap = (gradient(step) - gradient(-step)) / (2.0 * step) - found.hessian.row(i);
            assert!(gap.iter().all(|gap| gap.abs() < 1e-4), "Hessian row {i} is off by {gap}");
        }

        let excess = likelihood.excess_variance(&coordinates.jets(&x)).unwrap();
        assert_eq!(excess.is_some(), weighted);
        if let Some(excess) = excess {
            let scores = |i| {
                let [above, below] =
                    [step, -step].map(|step| log_densities(&moved(&all, i, step), &data, &mc));
                above
                    .iter()
                    .zip(below)
                    .zip(&data)
                    .map(|((above, below), (_, w))| alpha * w * (above - below) / (2.0 * step))
                    .collect::<Vec<_>>()
            };
            let last = x.len() - 1;
            let expected: f64 = scores(0).iter().zip(scores(last)).map(|(a, b)| a * b).sum();
            assert!((excess[[0, last]] + found.hessian[[0, last]] - expected).abs() < 1e-5);
        }
    }
}

#[test]
fn weights_that_cancel_are_refused() {
    let ((toy, coordinates), (_, mut stream)) = (Toy::new(false), sample(1, 2 * BLOCK, false));
    stream[1].blocks[0].weight = Column::Uniform(-1.0);
    let error =
        Normalisation::new(&toy, &stream, &coordinates.values(&coordinates.start()), 0).err().unwrap();
    assert!(matches!(error, LikelihoodError::NoWeight { sample: SampleRole::Mc, .. }));
}
