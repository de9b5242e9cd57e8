//! Regions in which one sample has no events and another has many, as a cut or a veto on one of them leaves.
//!
//! Both samples are put in order along each mass and angle. Between two neighbouring events of the first lies a gap,
//! which holds some events of the second. A hole is a gap that holds far more than those around it. Such a comparison
//! is local, so the samples need not follow one density.

use argand_core::{
    Batch, Column, Decay, EventBlock, EventStream, FirstBatches, Observable, StreamError, TransformedStream,
    Twins, Variable, fold_batches,
};
use rayon::prelude::*;

/// A larger sample is thinned evenly.
const MOST_EVENTS: u64 = 400_000;
/// A gap is compared with this many others around it.
const SURROUNDING: usize = 40;
/// A gap is also compared with this many nearest ones.
const NEAREST: usize = 12;
/// A hole holds so many times what the nearest gaps do together. A density that falls smoothly to zero does not.
const SHARPNESS: f64 = 3.0;
/// The nearest gaps hold at most this share of the surrounding ones. More means that the sample is petering out.
const EVENNESS: f64 = 0.65;
/// Chance must be so unlikely to fill a gap that much. There are millions of gaps to try.
const CHANCE: f64 = 1e-11;
/// A hole holds at least this share of the other sample, and more at an end of the range, where resolution alone
/// carries some events beyond the limits.
const SMALLEST_SHARE: f64 = 0.002;
const SMALLEST_SHARE_AT_END: f64 = 0.01;
/// A model must expect at least this many events in a hole.
const FEWEST_EXPECTED: f64 = 30.0;
/// A slice across a band falls steeply of itself. So around a box, the nearest gaps hold at most this share of a wider
/// circle, and the model expects at least this share of the surrounding events.
const WIDER_CIRCLE: usize = 120;
const EVENNESS_IN_SLICE: f64 = 0.35;
const LEAST_DESCRIBED: f64 = 0.25;
/// A Dalitz plot is also searched in so many slices along each mass, which finds a missing box or corner.
const SLICES: usize = 8;

/// An expectation gives each event of a block the weight with which it stands for the sample that is searched.
pub type Expectation<'a> = dyn Fn(&EventBlock) -> Column + Sync + 'a;

/// A range of one variable.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub observable: Observable,
    pub range: [f64; 2],
}

/// A hole is a region in which a sample has no events.
#[derive(Clone, Debug)]
pub struct Hole {
    /// The ranges that bound the hole: one for a band, and two for a box.
    pub intervals: Vec<Interval>,
    /// The share of the other sample that lies there.
    pub share: f64,
    /// Whether the sample has events on both sides of the hole.
    pub is_enclosed: bool,
}

/// The events of a sample that have weight.
#[derive(Clone)]
struct SampledValues {
    /// For each variable, each event's value.
    values: Vec<Vec<f32>>,
    weights: Vec<f64>,
    /// For each variable, the events in its rising order.
    orders: Vec<Vec<u32>>,
}

/// A search for holes, which knows the variables along which to look.
pub struct HoleSearch {
    observables: Vec<Observable>,
    twins: Vec<Twins>,
    /// The positions of the variables that are also searched in slices.
    sliced: Vec<usize>,
}

/// What lies between two neighbouring events of the sample that is searched.
#[derive(Clone, Copy, Default)]
struct EventGap {
    events: u32,
    weight: f64,
    extent: [f32; 2],
}

/// Finds the gaps that `edges` leave, with the `others` in them. Both are in rising order, and the others have
/// weights.
fn gaps(edges: &[f32], others: &[(f32, f64)]) -> Vec<EventGap> {
    let mut gaps = vec![EventGap::default(); edges.len() + 1];
    let mut index = 0;
    for &(value, weight) in others {
        while edges.get(index).is_some_and(|edge| *edge < value) {
            index += 1;
        }
        if edges.get(index) != Some(&value) {
            let gap = &mut gaps[index];
            gap.extent = [if gap.events == 0 { value } else { gap.extent[0] }, value];
            gap.events += 1;
            gap.weight += weight;
        }
    }
    gaps
}

/// Sums a `quantity` over the `count` gaps that are nearest to the one at `index`.
fn around(gaps: &[EventGap], index: usize, count: usize, quantity: fn(&EventGap) -> f64) -> f64 {
    let first = index.saturating_sub(count / 2).min(gaps.len() - count - 1);
    gaps[first..=first + count].iter().map(quantity).sum::<f64>() - quantity(&gaps[index])
}

/// What is asked of a gap.
#[derive(Clone, Copy)]
struct Criteria {
    /// The size of the other sample.
    others: f64,
    /// If the other sample's weights follow the one that is searched, this is how many of its events each unit of
    /// weight stands for.
    expected_per_weight: Option<f64>,
    is_in_slice: bool,
}

/// Whether a gap is wider than the surrounding ones together. A narrow peak of the other sample can fill a gap of
/// ordinary width.
fn is_wide(edges: &[f32], gaps: &[EventGap], index: usize) -> bool {
    let first = index.saturating_sub(SURROUNDING / 2).min(edges.len() - SURROUNDING);
    let [low, high] = gaps[index].extent;
    let low = index.checked_sub(1).map_or(low, |before| edges[before]);
    let high = edges.get(index).copied().unwrap_or(high);
    let span = edges[first + SURROUNDING - 1].max(high) - edges[first].min(low);
    high - low > span / 2.0
}

impl Criteria {
    fn is_hole(self, gaps: &[EventGap], index: usize) -> bool {
        let count: fn(&EventGap) -> f64 = |gap| f64::from(gap.events);
        let inside = count(&gaps[index]);
        let is_at_end = index == 0 || index + 1 == gaps.len();
        if inside <= self.others * if is_at_end { SMALLEST_SHARE_AT_END } else { SMALLEST_SHARE } {
            return false;
        }
        let outside = around(gaps, index, SURROUNDING, count);
        // At one density, every order of the two samples' events is as likely as any other.
        let chance: f64 = (1..=SURROUNDING)
            .map(|edge| (outside + edge as f64) / (outside + inside + edge as f64))
            .product();
        let Some(expected_per_weight) = self.expected_per_weight else {
            return chance < CHANCE && inside > SHARPNESS * around(gaps, index, NEAREST, count);
        };
        let weight = gaps[index].weight;
        let [nearest, surrounding] =
            [NEAREST, SURROUNDING].map(|count| around(gaps, index, count, |gap| gap.weight));
        let is_even_around_box = || {
            let wider = around(gaps, index, WIDER_CIRCLE.min(gaps.len() - 1), |gap| gap.weight);
            nearest < EVENNESS_IN_SLICE * wider
                && surrounding * expected_per_weight > LEAST_DESCRIBED * SURROUNDING as f64
        };
        chance < CHANCE
            && weight * expected_per_weight > FEWEST_EXPECTED
            && weight > SHARPNESS * nearest
            && nearest < EVENNESS * surrounding
            && (!self.is_in_slice || is_even_around_box())
    }

    /// Whether any gap could hold enough of the `others` to be a hole. Such a gap holds two that are a stride apart.
    fn may_have_hole(self, edges: &[f32], others: &[(f32, f64)]) -> bool {
        let stride = ((self.others * SMALLEST_SHARE) as usize / 2).max(1);
        let below =
            others.iter().step_by(stride).map(|(value, _)| edges.partition_point(|edge| edge < value));
        stride == 1 || Vec::from_iter(below).windows(2).any(|below| below[0] == below[1])
    }

    /// Returns the fullest hole between the `edges`.
    fn fullest(self, mut edges: Vec<f32>, others: &[(f32, f64)]) -> Option<EventGap> {
        edges.dedup();
        (edges.len() > SURROUNDING && self.may_have_hole(&edges, others)).then_some(())?;
        let gaps = gaps(&edges, others);
        let holes =
            (0..gaps.len()).filter(|index| self.is_hole(&gaps, *index) && is_wide(&edges, &gaps, *index));
        holes.map(|index| gaps[index]).max_by_key(|gap| gap.events)
    }
}

/// Returns the positions of some values, in rising order of the values. They are sorted by 11 bits at a time, which is
/// several times as fast as comparing them.
fn ranking(values: &[f32]) -> Vec<u32> {
    const BITS: u32 = 11;
    // The bits of a float are in its order once those of a negative one are flipped.
    let key = |value: &f32| value.to_bits() ^ if value.is_sign_negative() { u32::MAX } else { 1 << 31 };
    let mut keys = Vec::from_iter((0u32..).zip(values).map(|(index, value)| (key(value), index)));
    let mut sorted = keys.clone();
    for shift in [0, BITS, 2 * BITS] {
        let digit = |key: u32| (key >> shift) as usize % (1 << BITS);
        let mut places = [0u32; 1 << BITS];
        keys.iter().for_each(|(key, _)| places[digit(*key)] += 1);
        places.iter_mut().fold(0, |below, count| below + std::mem::replace(count, below));
        for entry in &keys {
            let place = &mut places[digit(entry.0)];
            sorted[*place as usize] = *entry;
            *place += 1;
        }
        std::mem::swap(&mut keys, &mut sorted);
    }
    keys.into_iter().map(|(_, index)| index).collect()
}

/// Equal slices of one variable's range.
struct Slices {
    low: f32,
    step: f32,
}

impl Slices {
    fn over(values: &[f32]) -> Self {
        let [low, high] = values.iter().fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], &value| {
            [if value < low { value } else { low }, if value > high { value } else { high }]
        });
        Self { low, step: (high - low) / SLICES as f32 }
    }

    fn range(&self, index: usize) -> [f64; 2] {
        [index, index + 1].map(|side| f64::from(self.low + self.step * side as f32))
    }

    /// Divides some `items`, which belong to the events in this `order`, by those events' `values` of the variable.
    fn divide<T: Copy>(&self, items: &[T], order: &[u32], values: &[f32]) -> [Vec<T>; SLICES] {
        let of_events = Vec::from_iter(
            values.iter().map(|value| (((value - self.low) / self.step) as u8).min(SLICES as u8 - 1)),
        );
        let mut counts = [0; SLICES];
        of_events.iter().for_each(|slice| counts[usize::from(*slice)] += 1);
        let mut slices = counts.map(Vec::with_capacity);
        items
            .iter()
            .zip(order)
            .for_each(|(item, event)| slices[usize::from(of_events[*event as usize])].push(*item));
        slices
    }
}

impl HoleSearch {
    /// Prepares a search along all masses and angles. Identical particles are sorted by energy, so that their order
    /// in a file makes no hole.
    pub fn new(decay: &Decay) -> Self {
        let observables: Vec<Observable> =
            Variable::standard(decay).into_iter().flat_map(|variable| variable.images).collect();
        let is_sliced =
            |index: &usize| decay.prompt().len() == 3 && matches!(observables[*index], Observable::Mass(_));
        Self { sliced: (0..observables.len()).filter(is_sliced).collect(), twins: decay.twins(), observables }
    }

    /// Prepares a search along the polar angle and the azimuth of each prompt particle alone.
    pub fn of_directions(decay: &Decay) -> Self {
        let angles =
            |particle| [Observable::CosTheta(particle, decay.frame), Observable::Phi(particle, decay.frame)];
        Self {
            sliced: Vec::new(),
            twins: decay.twins(),
            observables: decay.prompt().into_iter().flat_map(angles).collect(),
        }
    }

    fn points(
        &self,
        sample: &dyn EventStream,
        weight: Option<&Expectation<'_>>,
    ) -> Result<SampledValues, StreamError> {
        let rows = sample.rows();
        let empty = SampledValues {
            values: vec![Vec::new(); self.observables.len()],
            weights: Vec::new(),
            orders: Vec::new(),
        };
        let of_batch = |batch: Batch| {
            let mut points = empty.clone();
            for events in &batch.blocks {
                let is_taken = |lane: &usize| {
                    let row = events.first_row + *lane as u64;
                    events.weight.get(*lane) != 0.0
                        && (rows <= MOST_EVENTS || row * MOST_EVENTS % rows < MOST_EVENTS)
                };
                let lanes = Vec::from_iter((0..events.rows).filter(is_taken));
                let sorted = events.sorted(&self.twins);
                for (values, observable) in points.values.iter_mut().zip(&self.observables) {
                    let column = observable.evaluate(&sorted);
                    values.extend(lanes.iter().map(|lane| column.get(*lane) as f32));
                }
                let weights = weight.map_or(Column::ONE, |weight| weight(events));
                points.weights.extend(lanes.iter().map(|lane| weights.get(*lane)));
            }
            Ok(points)
        };
        let points = fold_batches(sample, empty.clone(), of_batch, |points, more| {
            points.values.iter_mut().zip(more.values).for_each(|(values, more)| values.extend(more));
            points.weights.extend(more.weights);
            Ok(())
        })?;
        Ok(SampledValues {
            orders: points.values.par_iter().map(|values| ranking(values)).collect(),
            ..points
        })
    }

    /// Finds the fullest band in one variable, or else the fullest box in it and a slice of another.
    fn along(
        &self,
        axis: usize,
        [searched, others]: [&SampledValues; 2],
        criteria: Criteria,
    ) -> Option<Hole> {
        let orders = [searched, others].map(|points| &points.orders[axis]);
        let hole = |edges: Vec<f32>, inside: &[(f32, f64)], slice: Option<Interval>| {
            let ends = [*edges.first()?, *edges.last()?];
            let gap = Criteria { is_in_slice: slice.is_some(), ..criteria }.fullest(edges, inside)?;
            let is_enclosed = ends[0] < gap.extent[0] && gap.extent[1] < ends[1];
            let interval = Interval { observable: self.observables[axis], range: gap.extent.map(f64::from) };
            Some(Hole {
                intervals: [interval].into_iter().chain(slice).collect(),
                share: f64::from(gap.events) / criteria.others,
                is_enclosed,
            })
        };
        let edges = Vec::from_iter(orders[0].iter().map(|event| searched.values[axis][*event as usize]));
        let inside = Vec::from_iter(
            orders[1]
                .iter()
                .map(|event| (others.values[axis][*event as usize], others.weights[*event as usize])),
        );
        let boxes = |across: &usize| {
            let slices = Slices::over(&searched.values[*across]);
            let edges = slices.divide(&edges, orders[0], &searched.values[*across]);
            let inside = slices.divide(&inside, orders[1], &others.values[*across]);
            let in_slice = |(index, (edges, inside)): (usize, (_, Vec<_>))| {
                hole(
                    edges,
                    &inside,
                    Some(Interval { observable: self.observables[*across], range: slices.range(index) }),
                )
            };
            Vec::from_iter(edges.into_iter().zip(inside).enumerate().filter_map(in_slice))
        };
        hole(edges.clone(), &inside, None).or_else(|| {
            let across = self.sliced.iter().filter(|across| **across != axis && self.sliced.contains(&axis));
            across.flat_map(boxes).max_by(|left, right| left.share.total_cmp(&right.share))
        })
    }

    /// Finds the clearest hole along any variable. `is_expected` says whether the others' weights follow the sample
    /// that is searched.
    fn among(&self, points: [&SampledValues; 2], is_expected: bool) -> Option<Hole> {
        let [searched, others] = points;
        let criteria = Criteria {
            others: others.weights.len() as f64,
            expected_per_weight: is_expected
                .then(|| searched.weights.len() as f64 / others.weights.iter().sum::<f64>()),
            is_in_slice: false,
        };
        let holes: Vec<Hole> = (0..self.observables.len())
            .into_par_iter()
            .filter_map(|axis| self.along(axis, points, criteria))
            .collect();
        holes.into_iter().min_by(|left, right| {
            left.intervals.len().cmp(&right.intervals.len()).then(right.share.total_cmp(&left.share))
        })
    }

    /// Looks for a region in which the MC has no events but the `sample` has. If there is an `expectation`, which
    /// weights the MC to follow the sample, it also looks for one in which the sample has none.
    pub fn compare(
        &self,
        sample: &dyn EventStream,
        mc: &TransformedStream<'_>,
        expectation: Option<&Expectation<'_>>,
    ) -> Result<Holes, StreamError> {
        // A hole is in every part of a sample, so its first batches show whether the rest is worth reading.
        let first_events = self.points(&FirstBatches(sample), None)?;
        let first_mc = self.points(&FirstBatches(&*mc.plain), None)?;
        let may_lack_mc = self.among([&first_mc, &first_events], false).is_some();
        let may_lack_events =
            expectation.is_some() && self.among([&first_events, &first_mc], false).is_some();
        if !may_lack_mc && !may_lack_events {
            return Ok(Holes::default());
        }
        let events = self.points(sample, None)?;
        let mc = self.points(mc, expectation)?;
        Ok(Holes {
            in_mc: may_lack_mc.then(|| self.among([&mc, &events], false)).flatten(),
            in_sample: may_lack_events.then(|| self.among([&events, &mc], true)).flatten(),
        })
    }
}

/// What the comparison of a sample with its MC found.
#[derive(Clone, Debug, Default)]
pub struct Holes {
    /// A region in which the MC has no events but the sample has.
    pub in_mc: Option<Hole>,
    /// A region in which the sample has no events but the weighted MC expects some.
    pub in_sample: Option<Hole>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the hole that evenly spaced `edges` leave among some other events.
    fn hole(edges: impl Iterator<Item = f32>, others: impl Iterator<Item = f32>) -> Option<[f32; 2]> {
        let mut others = Vec::from_iter(others.map(|value| (value, 1.0)));
        others.sort_by(|left, right| left.0.total_cmp(&right.0));
        let criteria =
            Criteria { others: others.len() as f64, expected_per_weight: None, is_in_slice: false };
        criteria.fullest(edges.collect(), &others).map(|gap| gap.extent)
    }

    #[test]
    fn a_missing_band_is_a_hole_but_a_peak_between_two_events_is_none() {
        let even = |offset: f32| (0..1000).map(move |step| step as f32 + offset);
        let vetoed = even(0.0).filter(|value| !(400.0..500.0).contains(value));
        assert_eq!(hole(vetoed, even(0.5)), Some([399.5, 499.5]));
        let peak = (1..500).map(|step| 400.0 + step as f32 / 500.0);
        assert_eq!(hole(even(0.0), even(0.5).chain(peak)), None);
    }
}
