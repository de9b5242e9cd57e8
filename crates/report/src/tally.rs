//! Counting data and what a fit expects, for one data set or the sum of several.
//!
//! The signal is the reconstructed MC weighted by its intensity, so it includes the efficiency. It and each
//! background are scaled to their shares of the data's sum of weights.

use argand_core::{
    AmplitudeSource, Column, Component, Decay, EventBlock, EventStream, Observable, Point, StreamError,
    Subset,
};
use ndarray::{Array1, Array2, Axis};

use crate::fill::{EventFilter, HistogramLayout, fill};
use crate::histograms::{Dalitz, Moment, Projection, Series};
use crate::plan::{HistogramPlan, HistogramRequest, binnings};

/// The fitted signal.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    pub source: &'a dyn AmplitudeSource,
    pub point: &'a Point,
    /// These components have their curves drawn.
    pub components: &'a [Component],
    /// Whether each MC event is weighted at its generated momenta, with their weight.
    pub at_generated: bool,
}

/// One background of a data set.
pub struct ProjectedBackground<'a> {
    pub name: &'a str,
    pub share: f64,
    /// The events that are subtracted. Without them, the next of the MC's columns is its density.
    pub sample: Option<&'a dyn EventStream>,
}

/// One data set and what is expected of it.
pub struct ProjectedDataSet<'a> {
    pub data: &'a dyn EventStream,
    pub mc: &'a dyn EventStream,
    /// The signal has the share that the backgrounds leave.
    pub signal: Option<Signal<'a>>,
    pub backgrounds: Vec<ProjectedBackground<'a>>,
    /// Only events in this region are shown, but the scale is always that of the whole data set.
    pub region: Option<&'a EventFilter<'a>>,
}

/// One histogram's bins.
#[derive(Clone)]
struct ProjectionCounts {
    /// The sum of weights, and its variance.
    data: [Array1<f64>; 2],
    fit: [Array1<f64>; 2],
    /// Each component has one column.
    components: Array2<f64>,
    backgrounds: Vec<(String, Array1<f64>)>,
}

impl ProjectionCounts {
    /// Backgrounds of one name are one curve.
    fn add_background(&mut self, name: &str, values: Array1<f64>) {
        match self.backgrounds.iter_mut().find(|(known, _)| known == name) {
            Some((_, sum)) => *sum += &values,
            None => self.backgrounds.push((name.into(), values)),
        }
    }

    /// The signed root of each bin's Poisson deviance, which is a fair pull even for a few events. Weighted
    /// counts are scaled to effective ones, and with negative weights the pull is Gaussian.
    fn pulls(&self) -> Vec<Option<f64>> {
        let spread = self.data[1].sum() / self.data[0].sum();
        let is_signed = self.data[0].iter().any(|count| *count < 0.0);
        let pull = |bin: usize| {
            let seen = self.data[0][bin];
            let expected = self.fit[0][bin];
            let mc_variance = self.fit[1][bin];
            let pull = if is_signed {
                (seen - expected) / (self.data[1][bin].max(spread * expected) + mc_variance).sqrt()
            } else {
                let deviance =
                    2.0 * (expected - seen + if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 });
                (deviance.max(0.0) / (spread + mc_variance / expected)).sqrt().copysign(seen - expected)
            };
            Some(pull).filter(|pull| expected > 0.0 && pull.is_finite())
        };
        (0..self.data[0].len()).map(pull).collect()
    }
}

/// The histograms of a [`HistogramPlan`], filled.
#[derive(Clone)]
pub struct FilledHistograms {
    counts: Vec<ProjectionCounts>,
    /// The names of the components and groups.
    names: Vec<String>,
}

impl Signal<'_> {
    /// The weights of the whole, and then of each component and group.
    fn weights(&self, couplings: &[argand_core::ComplexJet], events: &EventBlock) -> Vec<Column> {
        let basis = self.source.basis();
        let events = events.generated.as_deref().filter(|_| self.at_generated).unwrap_or(events);
        let amplitudes = self.source.amplitudes(&self.source.prepare(events), self.point);
        let parts = self
            .components
            .iter()
            .map(|component| basis.partial_intensity(component, couplings, &amplitudes));
        std::iter::once(basis.intensity(couplings, &amplitudes))
            .chain(parts)
            .map(|intensity| intensity.value().product(1.0, &events.weight))
            .collect()
    }
}

/// Returns a series' sum over all events, which the last of the binnings holds.
fn total(sums: &[Array2<f64>], series: usize) -> f64 {
    sums[sums.len() - 1][[0, series]]
}

impl ProjectionCounts {
    /// Takes the sums of the data and of the MC in one histogram. The MC's series are the densities of the backgrounds
    /// in `density_names` and any signal, which have the `scales`, and then the signal's components.
    fn new(seen: &Array2<f64>, expected: &Array2<f64>, scales: &Array1<f64>, density_names: &[&str]) -> Self {
        let varied = scales.len();
        let pair_scales: Array1<f64> =
            scales.iter().flat_map(|row| scales.iter().map(move |column| row * column)).collect();
        let (sums, products) = expected.view().split_at(Axis(1), expected.ncols() - varied * varied);
        let (wholes, components) = sums.split_at(Axis(1), varied);
        let mut counts = Self {
            data: [0, 1].map(|column| seen.column(column).to_owned()),
            fit: [wholes.dot(scales), products.dot(&pair_scales)],
            components: &components * scales[varied - 1],
            backgrounds: Vec::new(),
        };
        for (series, name) in density_names.iter().enumerate() {
            counts.add_background(name, &wholes.column(series) * scales[series]);
        }
        counts
    }

    /// Adds the `sums` of a subtracted background's sample to what the fit expects.
    fn add_sample(&mut self, name: &str, sums: &Array2<f64>, scale: f64) {
        self.fit[0].scaled_add(scale, &sums.column(0));
        self.fit[1].scaled_add(scale * scale, &sums.column(1));
        self.add_background(name, &sums.column(0) * scale);
    }
}

impl ProjectedDataSet<'_> {
    /// Lists the backgrounds whose densities are columns of the MC.
    fn densities(&self) -> impl Iterator<Item = &ProjectedBackground<'_>> {
        self.backgrounds.iter().filter(|background| background.sample.is_none())
    }

    /// Gives the share of the data that each of those backgrounds has, and then that of any signal.
    fn shares(&self) -> Vec<f64> {
        let of_backgrounds: f64 = self.backgrounds.iter().map(|background| background.share).sum();
        self.densities()
            .map(|background| background.share)
            .chain(self.signal.map(|_| 1.0 - of_backgrounds))
            .collect()
    }

    /// Sums the MC weighted by each density, by the signal, and by each of its components.
    fn fill_mc(&self, binnings: &[HistogramLayout]) -> Result<Vec<Array2<f64>>, StreamError> {
        let densities = self.densities().count();
        let signal = self.signal.map(|signal| (signal, signal.source.couplings(signal.point)));
        fill(self.mc, binnings, self.region, |events| {
            let columns = events.columns[..densities].iter();
            let mut weights: Vec<Column> =
                columns.map(|density| density.product(1.0, &events.weight)).collect();
            if let Some((signal, couplings)) = &signal {
                weights.extend(signal.weights(couplings, events));
            }
            weights
        })
    }
}

impl FilledHistograms {
    /// Fills the histograms of a plan, reading each sample once.
    pub fn new(
        prediction: &ProjectedDataSet<'_>,
        plan: &HistogramPlan,
        decay: &Decay,
    ) -> Result<Self, StreamError> {
        let count = |sample| {
            fill(sample, &binnings(plan, decay, [1, 1]), prediction.region, |events| {
                vec![events.weight.clone()]
            })
        };
        let components = prediction.signal.iter().flat_map(|signal| signal.components);
        let names: Vec<String> = components.map(|component| component.label.name.clone()).collect();
        let shares = prediction.shares();

        let seen = count(prediction.data)?;
        let expected =
            prediction.fill_mc(&binnings(plan, decay, [shares.len(), shares.len() + names.len()]))?;
        let scale = |(series, share): (usize, &f64)| share * total(&seen, 0) / total(&expected, series);
        let scales: Array1<f64> = shares.iter().enumerate().map(scale).collect();
        let density_names = Vec::from_iter(prediction.densities().map(|background| background.name));
        let mut counts: Vec<ProjectionCounts> = seen
            .iter()
            .zip(&expected)
            .map(|(seen, expected)| ProjectionCounts::new(seen, expected, &scales, &density_names))
            .collect();

        for background in prediction.backgrounds.iter().filter(|background| background.share > 0.0) {
            let Some(sample) = background.sample else { continue };
            let sums = count(sample)?;
            let scale = background.share * total(&seen, 0) / total(&sums, 0);
            for (counts, sums) in counts.iter_mut().zip(&sums) {
                counts.add_sample(background.name, sums, scale);
            }
        }
        Ok(Self { counts, names })
    }

    /// The sum with another data set of the same model and plan.
    pub fn merge(mut self, other: Self) -> Self {
        for (sum, part) in self.counts.iter_mut().zip(other.counts) {
            sum.data
                .iter_mut()
                .chain(&mut sum.fit)
                .zip(part.data.iter().chain(&part.fit))
                .for_each(|(sum, part)| *sum += part);
            sum.components += &part.components;
            part.backgrounds.into_iter().for_each(|(name, values)| sum.add_background(&name, values));
        }
        self
    }

    fn projection(&self, index: usize, variable: String, layout: &[HistogramLayout]) -> Projection {
        let counts = &self.counts[index];
        Projection {
            variable,
            edges: layout[index].axes[0].edges(),
            data: counts.data[0].to_vec(),
            data_error: counts.data[1].iter().map(|variance| variance.max(0.0).sqrt()).collect(),
            fit: counts.fit[0].to_vec(),
            fit_error: counts.fit[1].iter().map(|variance| variance.max(0.0).sqrt()).collect(),
            pulls: counts.pulls(),
            components: self
                .names
                .iter()
                .zip(counts.components.columns())
                .map(|(name, values)| Series { name: name.clone(), values: values.to_vec() })
                .collect(),
            backgrounds: counts
                .backgrounds
                .iter()
                .map(|(name, values)| Series { name: name.clone(), values: values.to_vec() })
                .collect(),
        }
    }

    /// Returns the projection on the plan's carried quantity, which has this name.
    pub fn carried(&self, plan: &HistogramPlan, decay: &Decay, name: &str) -> Option<Projection> {
        plan.carried
            .map(|_| self.projection(self.counts.len() - 2, name.into(), &binnings(plan, decay, [1, 1])))
    }

    pub fn moments(&self, plan: &HistogramPlan, decay: &Decay) -> Vec<Moment> {
        let layout = binnings(plan, decay, [1, 1]);
        let first = plan.requests.len() + plan.dalitz.iter().len();
        let moment = |(index, &(pair, order, _)): (usize, &([Subset; 2], usize, usize))| {
            let sums = self.projection(index, Observable::Mass(pair[0].union(pair[1])).name(decay), &layout);
            let pull = |bin: usize| {
                (sums.data_error[bin] > 0.0).then(|| {
                    (sums.data[bin] - sums.fit[bin]) / sums.data_error[bin].hypot(sums.fit_error[bin])
                })
            };
            Moment {
                order,
                projection: Projection { pulls: (0..sums.data.len()).map(pull).collect(), ..sums },
            }
        };
        (first..).zip(&plan.moments).map(moment).collect()
    }

    pub fn histograms(&self, plan: &HistogramPlan, decay: &Decay) -> (Vec<Projection>, Option<Dalitz>) {
        let layout = binnings(plan, decay, [1, 1]);
        let projection = |(index, request): (usize, &HistogramRequest)| {
            self.projection(index, request.variable.observable.name(decay), &layout)
        };
        let dalitz = plan.dalitz.map(|(pairs, bins)| {
            let counts = &self.counts[plan.requests.len()];
            let axes = &layout[plan.requests.len()].axes;
            let table = |values: &Array1<f64>| values.to_vec().chunks(bins).map(<[f64]>::to_vec).collect();
            let background =
                counts.backgrounds.iter().map(|(_, values)| values.clone()).reduce(|sum, part| sum + part);
            Dalitz {
                variables: pairs.map(|pair| Observable::MassSquared(pair).name(decay)),
                edges: [0, 1].map(|axis| axes[axis].edges()),
                data: table(&counts.data[0]),
                fit: table(&counts.fit[0]),
                background: background.as_ref().map(table),
                pulls: counts.pulls().chunks(bins).map(<[_]>::to_vec).collect(),
            }
        });
        (plan.requests.iter().enumerate().map(projection).collect(), dalitz)
    }
}
