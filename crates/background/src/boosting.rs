//! Gradient boosting of the log-loss, on binned features and with weights of either sign.
//!
//! The trees are grown as XGBoost's histogram method grows them (Chen and Guestrin, KDD 2016). No library is
//! used: those that could be take no negative weight, and compile for longer than all of argand.

use std::ops::{Add, AddAssign, Sub};

use argand_core::Progress;

use crate::tree::Written;

pub(crate) const MAX_TREES: usize = 300;
/// Boosting stops after so many trees without a gain on the held-out events.
const PATIENCE: usize = 20;
const BINS: usize = 256;
const DEPTH: usize = 4;
/// The share of each tree's best step that is taken.
const RATE: f64 = 0.15;
/// Added to a leaf's curvature, to shrink the steps of small leaves. An event adds about a quarter.
const RIDGE: f64 = 5.0;
const LEAST_CURVATURE: f64 = 5.0;

/// For each feature, the rising thresholds between its bins.
pub(crate) struct Cuts(Vec<Vec<f32>>);

impl Cuts {
    /// The quantiles of some rows.
    pub(crate) fn new(rows: &[&[f32]], features: usize) -> Self {
        let of_feature = |feature: usize| {
            let mut values: Vec<f32> = rows.iter().map(|row| row[feature]).collect();
            values.sort_unstable_by(f32::total_cmp);
            let mut cuts: Vec<f32> =
                (1..BINS).filter_map(|bin| values.get(bin * values.len() / BINS).copied()).collect();
            cuts.dedup();
            cuts
        };
        Self((0..features).map(of_feature).collect())
    }
}

/// Events of both kinds.
#[derive(Default)]
pub(crate) struct Set {
    /// A row for each event, with a bin for each feature.
    bins: Vec<u8>,
    is_background: Vec<bool>,
    weights: Vec<f32>,
    margins: Vec<f32>,
}

impl Set {
    pub(crate) fn push(&mut self, cuts: &Cuts, row: &[f32], is_background: bool, weight: f64) {
        self.bins.extend(
            cuts.0.iter().zip(row).map(|(cuts, value)| cuts.partition_point(|cut| cut <= value) as u8),
        );
        self.is_background.push(is_background);
        self.weights.push(weight as f32);
        self.margins.push(0.0);
    }

    fn events(&self) -> impl Iterator<Item = (f32, bool, f32)> {
        self.margins
            .iter()
            .zip(&self.is_background)
            .zip(&self.weights)
            .map(|((margin, class), weight)| (*margin, *class, *weight))
    }

    fn log_loss(&self) -> f64 {
        let loss = |(margin, is_background, weight): (f32, bool, f32)| {
            let wrongness = if is_background { -margin } else { margin };
            f64::from(weight * (wrongness.max(0.0) + (-wrongness.abs()).exp().ln_1p()))
        };
        self.events().map(loss).sum::<f64>() / self.weights.iter().copied().map(f64::from).sum::<f64>()
    }
}

/// The loss's first and second derivative in the margin, summed over events.
#[derive(Clone, Copy, Default)]
struct Slopes(f64, f64);

impl Slopes {
    /// Twice what the best common step gains.
    fn score(self) -> f64 {
        self.0 * self.0 / (self.1 + RIDGE)
    }
}

impl Add for Slopes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl AddAssign for Slopes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Slopes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

type Histograms = Vec<[Slopes; BINS]>;

/// One tree, while it grows.
struct Grower<'a> {
    cuts: &'a Cuts,
    /// The events that are trained on, and those that are held out.
    sets: &'a mut [Set; 2],
    slopes: Vec<Slopes>,
    nodes: Vec<Written>,
}

impl Grower<'_> {
    fn histograms(&self, events: &[u32]) -> Histograms {
        let mut histograms = vec![[Slopes::default(); BINS]; self.cuts.0.len()];
        for event in events.iter().map(|event| *event as usize) {
            let bins = &self.sets[0].bins[event * histograms.len()..];
            histograms
                .iter_mut()
                .zip(bins)
                .for_each(|(histogram, bin)| histogram[usize::from(*bin)] += self.slopes[event]);
        }
        histograms
    }

    /// The feature, and the last bin of the first child.
    fn best_split(&self, histograms: &Histograms, total: Slopes) -> Option<(usize, usize)> {
        let (mut best, mut best_score) = (None, total.score());
        for (feature, (histogram, cuts)) in histograms.iter().zip(&self.cuts.0).enumerate() {
            let mut below = Slopes::default();
            for (bin, slopes) in histogram[..cuts.len()].iter().enumerate() {
                below += *slopes;
                let score = below.score() + (total - below).score();
                if score > best_score && below.1.min(total.1 - below.1) >= LEAST_CURVATURE {
                    (best, best_score) = (Some((feature, bin)), score);
                }
            }
        }
        best
    }

    /// Adds the node that holds these events of each set, with all below it, and returns its position.
    fn grow(&mut self, events: [Vec<u32>; 2], mut histograms: Histograms, depth: usize) -> usize {
        let (position, total) =
            (self.nodes.len(), histograms[0].iter().fold(Slopes::default(), |sum, bin| sum + *bin));
        let step = (-RATE * total.0 / (total.1 + RIDGE)) as f32;
        self.nodes.push(Written::Leaf(step));
        let Some((feature, bin)) = (depth < DEPTH).then(|| self.best_split(&histograms, total)).flatten()
        else {
            self.sets.iter_mut().zip(&events).for_each(|(set, events)| {
                events.iter().for_each(|event| set.margins[*event as usize] += step)
            });
            return position;
        };
        let part = |set: usize| -> (Vec<u32>, Vec<u32>) {
            events[set].iter().partition(|event| {
                usize::from(self.sets[set].bins[**event as usize * histograms.len() + feature]) <= bin
            })
        };
        let [(below, above), (held_below, held_above)] = [0, 1].map(part);
        // Only the smaller child is counted; the other is what it leaves.
        let is_below_smaller = below.len() <= above.len();
        let smaller = self.histograms(if is_below_smaller { &below } else { &above });
        histograms
            .iter_mut()
            .flatten()
            .zip(smaller.iter().flatten())
            .for_each(|(sum, part)| *sum = *sum - *part);
        let [first, second] = if is_below_smaller { [smaller, histograms] } else { [histograms, smaller] };
        let children = [
            self.grow([below, held_below], first, depth + 1),
            self.grow([above, held_above], second, depth + 1),
        ];
        self.nodes[position] = Written::Split { feature, threshold: self.cuts.0[feature][bin], children };
        position
    }
}

/// Trains on the first set. Returns the trees up to the best on the second, and their loss there.
pub(crate) fn boost(mut sets: [Set; 2], cuts: &Cuts, progress: &dyn Progress) -> (Vec<Vec<Written>>, f64) {
    let (mut trees, mut best) = (Vec::new(), (0, f64::INFINITY));
    while trees.len() < MAX_TREES.min(best.0 + PATIENCE) {
        // A negative weight turns the slope round. The curvature stays positive, so that each step goes downhill.
        let slopes = sets[0].events().map(|(margin, is_background, weight)| {
            let probability = 1.0 / (1.0 + (-margin).exp());
            Slopes(
                (weight * (probability - f32::from(is_background))).into(),
                (weight.abs() * probability * (1.0 - probability)).into(),
            )
        });
        let events = sets.each_ref().map(|set| (0..set.weights.len() as u32).collect::<Vec<u32>>());
        let mut grower = Grower { cuts, slopes: slopes.collect(), sets: &mut sets, nodes: Vec::new() };
        let histograms = grower.histograms(&events[0]);
        grower.grow(events, histograms, 0);
        trees.push(grower.nodes);
        let loss = sets[1].log_loss();
        if loss < best.1 {
            best = (trees.len(), loss);
        }
        progress.advance(1);
    }
    progress.advance((MAX_TREES - trees.len()) as u64);
    trees.truncate(best.0);
    (trees, best.1)
}
