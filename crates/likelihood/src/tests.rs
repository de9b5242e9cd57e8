//! The likelihood of a made-up source with two incoherent terms, products of couplings and floating shapes.

use argand_core::*;
use rand::RngExt;

use crate::*;

/// Three for couplings, two for shapes, and the purity.
const START: [f64; 6] = [0.7, -0.4, 1.3, 0.9, 0.35, 0.8];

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
        parameters.add(Parameter::new("", 0.0, Role::Tied(Expression::remainder([5]))));
        let basis = Basis {
            states: 1,
            terms: vec![0..3, 3..5],
            floats: [false, true, false, true, false].map(|floats| floats && shapes_float).into(),
            shape_variables: if shapes_float { vec![3, 4] } else { Vec::new() },
            components: Vec::new(),
            groups: Vec::new(),
        };
        (Self { decay: Decay::default(), basis }, Coordinates::new(parameters).unwrap())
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

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        PreparedBlock(vec![vec![events.momenta[0][0].clone().into()]])
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        let x = &prepared.0[0][0];
        let mass = &point[ParameterId(3)];
        let width = &point[ParameterId(4)];
        let peak = ComplexJet::new(mass - x, -width).recip();
        vec![
            ComplexJet::one(),
            peak,
            ComplexJet::turn(x),
            (x * width).sin().into(),
            ComplexJet::new(x.clone(), 0.5),
        ]
    }

    fn channels(&self, _: &Point) -> Vec<SamplingChannel> {
        Vec::new()
    }

    fn variables(&self) -> Vec<Variable> {
        Vec::new()
    }
}

/// x and the weight.
type Events = Vec<(f64, f64)>;

fn sample(seed: u64, size: usize, weighted: bool) -> Events {
    let mut generator = random::stream(seed, random::Purpose::Probes, 0);
    (0..size)
        .map(|_| {
            (generator.random_range(0.0..2.0), if weighted { generator.random_range(-0.3..2.0) } else { 1.0 })
        })
        .collect()
}

fn background(x: f64) -> f64 {
    3.0 + x * x
}

fn own_purity(x: f64) -> f64 {
    0.2 + 0.4 * x
}

fn stream(events: &[(f64, f64)]) -> Vec<Batch> {
    let batch = |chunk: &[(f64, f64)]| {
        let mut block =
            EventBlock::from_events(&chunk.iter().map(|(x, _)| [[*x; 4]]).collect::<Vec<_>>(), 1, 0);
        if chunk.iter().any(|(_, weight)| *weight != 1.0) {
            let weights: Vec<f64> = chunk.iter().map(|(_, weight)| *weight).collect();
            block.weight = block.weight.product(1.0, &Column::from_slice(&weights));
        }
        block.columns = vec![block.momenta[0][0].map(background), block.momenta[0][0].map(own_purity)];
        Batch { blocks: vec![block] }
    };
    events.chunks(BLOCK).map(batch).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Plain,
    Subtracted,
    Mixed,
    PerEvent,
}

const SUBTRACTED_SHARE: f64 = 0.15;

struct Case {
    kind: Kind,
    toy: Toy,
    coordinates: Coordinates,
    data: Events,
    sideband: Events,
    sideband_stream: Vec<Batch>,
    mc: Events,
}

impl Case {
    fn new(kind: Kind, shapes_float: bool, weighted: bool, mc: usize) -> Self {
        let (toy, coordinates) = Toy::new(shapes_float);
        let sideband = sample(3, 300, false);
        let data = sample(1, 700, weighted);
        let mc = sample(2, mc, weighted);
        let sideband_stream = stream(&sideband);
        Self { kind, toy, coordinates, data, sideband, sideband_stream, mc }
    }

    fn likelihood(&self, mc: TransformedStream<'static>, cache: u64) -> EventLikelihood<'_> {
        let composition = match self.kind {
            Kind::Plain => Composition::Subtracted(Vec::new()),
            Kind::Subtracted => Composition::Subtracted(vec![(&self.sideband_stream, SUBTRACTED_SHARE)]),
            Kind::Mixed => Composition::Mixed { signal: ParameterId(5), backgrounds: vec![ParameterId(6)] },
            Kind::PerEvent => Composition::MixedPerEvent,
        };
        let start = self.coordinates.values(&self.coordinates.start());
        let normalisation = Normalisation::new(
            &self.toy,
            mc,
            McReading {
                backgrounds: composition.densities(),
                memory: McMemory { cache_bytes: cache, ..McMemory::default() },
                binning: None,
            },
            &start,
        )
        .unwrap();
        EventLikelihood::new(&stream(&self.data), composition, normalisation, &start).unwrap()
    }

    /// The data and any subtracted events, with α in their weights.
    fn weighted_events(&self) -> Events {
        let weight =
            SUBTRACTED_SHARE * self.data.iter().map(|(_, w)| w).sum::<f64>() / self.sideband.len() as f64;
        let subtracted =
            self.sideband.iter().filter(|_| self.kind == Kind::Subtracted).map(|(x, _)| (*x, -weight));
        let events: Events = self.data.iter().copied().chain(subtracted).collect();
        let alpha =
            events.iter().map(|(_, w)| w).sum::<f64>() / events.iter().map(|(_, w)| w * w).sum::<f64>();
        events.iter().map(|(x, w)| (*x, alpha * w)).collect()
    }

    /// Each event's log-density, in plain complex arithmetic.
    fn logarithms(&self, x: &[f64]) -> Vec<f64> {
        use num_complex::Complex64 as C;
        let p = [x, &START[x.len()..]].concat();
        let intensity = |x: f64| {
            let first = 1.0 + C::new(p[0], p[1]) * (C::new(p[3] - x, -p[4]).inv() + C::cis(p[2] + x));
            first.norm_sqr()
                + (p[3] * p[2] * (x * p[4]).sin() + C::new(0.2, p[2]) * C::new(x, 0.5)).norm_sqr()
        };
        let mean = |of: &dyn Fn(f64) -> f64| {
            self.mc.iter().map(|(x, v)| v * of(*x)).sum::<f64>() / self.mc.iter().map(|(_, v)| v).sum::<f64>()
        };
        let signal = mean(&intensity);
        let rest = mean(&background);
        let logarithm = |(x, _): &(f64, f64)| {
            let purity = match self.kind {
                Kind::Mixed => p[5],
                Kind::PerEvent => own_purity(*x),
                _ => 1.0,
            };
            (purity * intensity(*x) / signal + (1.0 - purity) * background(*x) / rest).ln()
        };
        self.weighted_events().iter().map(logarithm).collect()
    }

    /// The likelihood, corrected with the sideband.
    fn corrected(&self, sideband: &[(f64, f64)], cache: u64) -> EventLikelihood<'_> {
        let sample = BackgroundSample { background: 0, identity: 0, events: &stream(sideband) };
        let start = self.coordinates.values(&self.coordinates.start());
        self.likelihood(TransformedStream::unchanged(stream(&self.mc)), cache)
            .corrected(&[sample], &[], [&start; 2])
            .unwrap()
    }

    fn direct(&self, x: &[f64]) -> f64 {
        -self
            .logarithms(x)
            .iter()
            .zip(self.weighted_events())
            .map(|(logarithm, (_, w))| w * logarithm)
            .sum::<f64>()
    }

    /// Away from the start, so that a stale cache would show.
    fn x(&self) -> Vec<f64> {
        self.coordinates.start().iter().map(|x| x * 1.1).collect()
    }
}

const STEP: f64 = 1e-5;
const KINDS: [Kind; 4] = [Kind::Plain, Kind::Subtracted, Kind::Mixed, Kind::PerEvent];

fn moved(x: &[f64], index: usize, step: f64) -> Vec<f64> {
    let mut x = x.to_vec();
    x[index] += step;
    x
}

#[test]
fn value_gradient_and_hessian_match_a_direct_sum_and_its_differences() {
    let settings = [
        (false, false, 0),
        (false, true, u64::MAX),
        (false, true, 0),
        (true, false, u64::MAX),
        (true, true, u64::MAX),
        (true, true, 0),
    ];
    for (kind, (shapes_float, weighted, cache)) in
        KINDS.into_iter().flat_map(|kind| settings.map(|setting| (kind, setting)))
    {
        let case = Case::new(kind, shapes_float, weighted, 9000);
        let likelihood = case.likelihood(TransformedStream::unchanged(stream(&case.mc)), cache);
        let coordinates = &case.coordinates;
        let x = case.x();
        let found = likelihood.evaluate(&coordinates.jets(&x), Order::Hessian).unwrap();
        assert!((found.value - case.direct(&x)).abs() < 1e-9, "{kind:?}");
        assert_eq!(found.value, likelihood.evaluate(&coordinates.values(&x), Order::Value).unwrap().value);
        for i in 0..x.len() {
            let slope = (case.direct(&moved(&x, i, STEP)) - case.direct(&moved(&x, i, -STEP))) / (2.0 * STEP);
            assert!(
                (found.gradient[i] - slope).abs() < 1e-5,
                "{kind:?} {i}: {} against {slope}",
                found.gradient[i]
            );
            let gradient = |step| {
                likelihood.evaluate(&coordinates.jets(&moved(&x, i, step)), Order::Gradient).unwrap().gradient
            };
            let gap = (gradient(STEP) - gradient(-STEP)) / (2.0 * STEP) - found.hessian.row(i);
            assert!(gap.iter().all(|gap| gap.abs() < 1e-4), "{kind:?}: Hessian row {i} is off by {gap}");
        }
    }
}

#[test]
fn the_gradients_variance_is_that_of_the_weighted_scores_centred_where_samples_are_subtracted() {
    for (kind, weighted) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let case = Case::new(kind, true, weighted, 2000);
        let likelihood = case.likelihood(TransformedStream::unchanged(stream(&case.mc)), u64::MAX);
        let x = case.x();
        let excess = likelihood.excess_variance(&case.coordinates.jets(&x)).unwrap();
        assert_eq!(excess.is_some(), weighted || kind == Kind::Subtracted);
        let Some(excess) = excess else { continue };
        let weights: Vec<f64> = case.weighted_events().iter().map(|(_, w)| *w).collect();
        let scores = |i| {
            let [above, below] = [STEP, -STEP].map(|step| case.logarithms(&moved(&x, i, step)));
            let mut scores: Vec<f64> =
                above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)).collect();
            for part in [0..case.data.len(), case.data.len()..scores.len()]
                .into_iter()
                .filter(|_| kind == Kind::Subtracted)
            {
                let mean = part.clone().map(|k| weights[k] * scores[k]).sum::<f64>()
                    / weights[part.clone()].iter().sum::<f64>();
                scores[part].iter_mut().for_each(|score| *score -= mean);
            }
            scores
        };
        let expected: f64 =
            scores(0).iter().zip(scores(4)).zip(&weights).map(|((a, b), w)| w * w * a * b).sum();
        let hessian = likelihood.evaluate(&case.coordinates.jets(&x), Order::Hessian).unwrap().hessian;
        assert!((excess[[0, 4]] + hessian[[0, 4]] - expected).abs() < 1e-5, "{kind:?}");
    }
}

#[test]
fn the_finite_mc_term_is_the_sum_of_squares_of_what_each_mc_event_does_to_the_gradient() {
    for (kind, cache) in KINDS.into_iter().zip([0, u64::MAX, u64::MAX, 0]) {
        let case = Case::new(kind, true, true, 150);
        let x = case.x();
        let unit = ndarray::Array2::eye(START.len());
        let mut expected = ndarray::Array2::<f64>::zeros(unit.dim());
        for event in 0..case.mc.len() {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut mc = case.mc.clone();
                mc[event].1 *= 1.0 + step;
                case.likelihood(TransformedStream::unchanged(stream(&mc)), cache)
                    .evaluate(&case.coordinates.jets(&x), Order::Gradient)
                    .unwrap()
                    .gradient
            });
            let shift = (above - below) / (2.0 * STEP);
            expected += &event_likelihood::outer(&shift, &shift);
        }
        // Two data sets on one sample are moved together, and on two samples independently.
        let mc = TransformedStream::unchanged(stream(&case.mc));
        let [first, sharing, apart] = [mc.clone(), mc, TransformedStream::unchanged(stream(&case.mc))]
            .map(|mc| case.likelihood(mc, cache));
        for (sets, factor) in
            [(vec![&first], 1.0), (vec![&first, &sharing], 4.0), (vec![&first, &apart], 2.0)]
        {
            let sets: Vec<_> = sets.into_iter().map(|set| (set, None)).collect();
            let found = errors(&sets, &[], &case.coordinates, &x, &unit).unwrap().covariance_mc;
            let gap = (found / factor - &expected).fold(0.0, |most: f64, gap| most.max(gap.abs()));
            assert!(gap < 1e-6 * expected.diag().sum(), "{kind:?}: off by {gap}");
        }
    }
}

#[test]
fn the_corrected_gradient_vanishes_at_the_truth_whatever_the_shape_and_its_derivatives_are_exact() {
    for (kind, shapes_float, cache) in
        [(Kind::Mixed, true, 0), (Kind::Mixed, false, u64::MAX), (Kind::PerEvent, true, u64::MAX)]
    {
        let mut case = Case::new(kind, true, false, 2000);
        case.toy.basis.floats.iter_mut().for_each(|floats| *floats &= shapes_float);
        let x = case.x();
        let point = case.coordinates.jets(&x);
        // The data are the MC itself, weighted by the signal and by a background that is not the assumed one.
        let truth = Case { kind: Kind::Plain, data: case.mc.clone(), ..Case::new(kind, true, false, 2000) };
        let sideband: Events = case.mc.iter().map(|(x, _)| (*x, (-2.0 * x).exp())).collect();
        let mean = sideband.iter().map(|(_, weight)| weight).sum::<f64>() / sideband.len() as f64;
        let densities = truth.logarithms(&START).into_iter().zip(&sideband);
        let data = densities
            .map(|(signal, (x, rest))| (*x, START[5] * signal.exp() + (1.0 - START[5]) * rest / mean));
        let ideal = Case { data: data.collect(), ..Case::new(Kind::Mixed, true, false, 2000) };
        let exact = ideal.corrected(&sideband, cache);
        let [with, without] = [&exact, &exact.uncorrected()]
            .map(|set| set.evaluate(&ideal.coordinates.jets(&START), Order::Gradient).unwrap().gradient);
        assert!(with.dot(&with) < 1e-18 && without.dot(&without) > 1.0, "{with} and {without}");

        let corrected = case.corrected(&case.sideband, cache);
        let found = corrected.evaluate(&point, Order::Hessian).unwrap();
        for i in if shapes_float { 0..x.len() } else { 0..3 } {
            let [above, below] = [STEP, -STEP].map(|step| {
                corrected.evaluate(&case.coordinates.jets(&moved(&x, i, step)), Order::Gradient).unwrap()
            });
            assert!(
                (found.gradient[i] - (above.value - below.value) / (2.0 * STEP)).abs() < 1e-5,
                "{kind:?} {i}"
            );
            let gap = (above.gradient - below.gradient) / (2.0 * STEP) - found.hessian.row(i);
            assert!(gap.iter().all(|gap| gap.abs() < 1e-4), "{kind:?}: Hessian row {i} is off by {gap}");
        }
    }
}

#[test]
fn the_sidebands_term_is_the_sum_of_squares_of_what_each_of_its_events_does_to_the_gradient() {
    let case = Case::new(Kind::PerEvent, true, false, 600);
    // Equal weights keep the sample's effective size, and so the padding, as it is to first order.
    let sideband = &case.sideband[..60];
    let x = case.coordinates.start();
    let unit = ndarray::Array2::eye(x.len());
    let mut expected = ndarray::Array2::<f64>::zeros(unit.dim());
    for event in 0..sideband.len() {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut sideband = sideband.to_vec();
            sideband[event].1 *= 1.0 + step;
            case.corrected(&sideband, u64::MAX)
                .evaluate(&case.coordinates.jets(&x), Order::Gradient)
                .unwrap()
                .gradient
        });
        let shift = (above - below) / (2.0 * STEP);
        expected += &event_likelihood::outer(&shift, &shift);
    }
    // Two data sets with one sideband are moved together.
    let set = case.corrected(sideband, u64::MAX);
    for (sets, factor) in [(vec![(&set, None)], 1.0), (vec![(&set, None); 2], 4.0)] {
        let found = errors(&sets, &[], &case.coordinates, &x, &unit).unwrap().covariance_background.unwrap();
        let gap = (found / factor - &expected).fold(0.0, |most: f64, gap| most.max(gap.abs()));
        assert!(gap < 1e-6 * expected.diag().sum(), "off by {gap}");
    }
}

#[test]
fn weights_that_cancel_are_refused() {
    let (toy, coordinates) = Toy::new(false);
    let mut stream = stream(&sample(1, 2 * BLOCK, false));
    stream[1].blocks[0].weight = Column::Uniform(-1.0);
    let error = Normalisation::new(
        &toy,
        TransformedStream::unchanged(stream),
        McReading { backgrounds: 0, memory: McMemory::default(), binning: None },
        &coordinates.values(&coordinates.start()),
    )
    .err()
    .unwrap();
    assert!(matches!(error, LikelihoodError::NoWeight { sample: SampleRole::Mc, .. }));
}

/// Makes a sample whose rows are numbered, as thinning needs.
fn numbered(events: &[(f64, f64)]) -> Vec<Batch> {
    Batch::all_of(stream(events).into_iter().flat_map(|batch| batch.blocks).collect())
}

impl Case {
    fn likelihood_of(&self, [data, mc]: [Vec<Batch>; 2], memory: McMemory) -> EventLikelihood<'_> {
        let composition = Composition::Mixed { signal: ParameterId(5), backgrounds: vec![ParameterId(6)] };
        let start = self.coordinates.values(&self.coordinates.start());
        let reading = McReading { backgrounds: 1, memory, binning: None };
        let normalisation = Normalisation::new(&self.toy, TransformedStream::unchanged(mc), reading, &start);
        EventLikelihood::new(&data, composition, normalisation.unwrap(), &start).unwrap()
    }

    /// Returns the gradient's variance from the data and from the MC.
    fn variances(&self, likelihood: &EventLikelihood<'_>) -> [ndarray::Array2<f64>; 2] {
        let x = self.x();
        let found = errors(&[(likelihood, None)], &[], &self.coordinates, &x, &ndarray::Array2::eye(x.len()));
        [likelihood.score_variance(&self.coordinates.jets(&x), true).unwrap(), found.unwrap().covariance_mc]
    }
}

/// Returns the largest difference between two covariances, in units of the second one's errors.
fn largest_gap(found: &ndarray::Array2<f64>, expected: &ndarray::Array2<f64>) -> f64 {
    let gap = |((i, j), entry): ((usize, usize), &f64)| {
        (entry - expected[[i, j]]).abs() / (expected[[i, i]] * expected[[j, j]]).sqrt()
    };
    found.indexed_iter().map(gap).fold(0.0, f64::max)
}

#[test]
fn a_lane_with_copies_counts_as_so_many_equal_events() {
    let case = Case::new(Kind::Mixed, true, true, 900);
    let copies = |x: f64| 1.0 + (3.0 * x).floor();
    let repeated = |events: &Events| {
        numbered(&Vec::from_iter(events.iter().flat_map(|event| vec![*event; copies(event.0) as usize])))
    };
    let counted = |events: &Events| {
        let blocks = numbered(events).into_iter().flat_map(|batch| batch.blocks);
        Batch::all_of(blocks.map(|events| events.with_copies(&events.momenta[0][0].map(copies))).collect())
    };
    let apart = case.likelihood_of([&case.data, &case.mc].map(repeated), McMemory::ALL);
    let together = case.likelihood_of([&case.data, &case.mc].map(counted), McMemory::ALL);
    assert_eq!(apart.totals().events, together.totals().events);
    let point = case.coordinates.values(&case.x());
    let [first, second] = [&apart, &together].map(|set| set.evaluate(&point, Order::Value).unwrap().value);
    assert!((first - second).abs() < 1e-9);
    for (found, expected) in case.variances(&together).iter().zip(case.variances(&apart)) {
        assert!(largest_gap(found, &expected) < 1e-10);
    }
}

#[test]
fn a_thinned_mc_gives_the_finite_mc_term_of_the_whole_and_changes_nothing_else() {
    for (shapes_float, weighted) in [(false, false), (true, true)] {
        let case = Case::new(Kind::Mixed, shapes_float, weighted, 200_000);
        let samples = || [&case.data, &case.mc].map(|events| numbered(events));
        let whole = case.likelihood_of(samples(), McMemory::ALL);
        let thinned =
            case.likelihood_of(samples(), McMemory { for_errors: Some(0.2), ..McMemory::default() });
        let point = case.coordinates.jets(&case.x());
        let [first, second] = [&whole, &thinned].map(|set| set.evaluate(&point, Order::Hessian).unwrap());
        assert_eq!((first.value, first.hessian), (second.value, second.hessian));
        let kept = thinned.for_errors_at(&point).unwrap().unwrap().normalisation().events().rows();
        assert!((38_000..42_000).contains(&kept), "{kept}");
        let gap = largest_gap(&case.variances(&thinned)[1], &case.variances(&whole)[1]);
        assert!(gap > 0.0 && gap < 0.03, "{gap}");
    }
}

#[test]
fn a_part_of_sorted_data_stands_for_all_of_it() {
    let mut case = Case::new(Kind::Mixed, false, false, 2000);
    case.data = sample(1, 60_000, false);
    case.data.sort_by(|one, other| one.0.total_cmp(&other.0));
    let whole = case.likelihood_of([&case.data, &case.mc].map(|events| numbered(events)), McMemory::ALL);
    let point = case.coordinates.jets(&case.x());
    let expected = whole.evaluate(&point, Order::Gradient).unwrap().gradient;
    let variance = whole.score_variance(&point, false).unwrap();
    let parts = [1, 2].map(|series| whole.on_part_of_data(2000, series, &point).unwrap().unwrap());
    let gradients = parts.map(|part| part.evaluate(&point, Order::Gradient).unwrap().gradient);
    assert_ne!(gradients[0], gradients[1]);
    for (gradient, i) in gradients.iter().flat_map(|gradient| (0..3).map(move |i| (gradient, i))) {
        // One event in thirty is taken, with thirty times the weight.
        assert!((gradient[i] - expected[i]).abs() < 4.0 * (29.0 * variance[[i, i]]).sqrt());
    }
    let mut with_negative = case.data.clone();
    with_negative[7].1 = -0.5;
    let signed = case.likelihood_of([&with_negative, &case.mc].map(|events| numbered(events)), McMemory::ALL);
    assert!(signed.on_part_of_data(2000, 1, &point).unwrap().is_none());
}
