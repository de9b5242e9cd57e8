//! Data beside the fitted model, as histograms.
//!
//! The model is the reconstructed MC weighted by its intensity and scaled to the data's sum of weights,
//! so it includes the efficiency.

use argand_core::{
    AmplitudeSource, Decay, EventBlock, EventStream, Observable, Point, StreamError, Subset, Variable,
};
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::fill::{Axis, Binning, fill};

/// One histogram to make.
#[derive(Clone, Debug)]
pub struct Request {
    pub variable: Variable,
    /// `None` for the kinematic limits.
    pub range: Option<[f64; 2]>,
    pub bins: usize,
}

/// All the histograms to make.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub requests: Vec<Request>,
    /// The pairs on a Dalitz plot's axes, and the bins on each.
    pub dalitz: Option<([Subset; 2], usize)>,
}

impl Plan {
    /// The source's variables, a close-up of each peak too narrow for them, and for three bodies the
    /// Dalitz plot. Without `bins`, their number follows that of the `events`.
    pub fn standard(source: &dyn AmplitudeSource, point: &Point, events: u64, bins: Option<usize>) -> Self {
        let (decay, channels) = (source.decay(), source.channels(point));
        let mut peaks: Vec<_> = channels.iter().flat_map(|channel| channel.peaks()).collect();
        peaks.sort_by(|a, b| a.1.width.total_cmp(&b.1.width));
        let bins = bins.unwrap_or(Self::bins_for(events));
        let mut requests = Vec::new();
        for variable in source.variables() {
            let [low, high] = variable.range;
            let is_inside = |(subset, peak): &&(Subset, argand_core::Peak)| {
                variable.observable == Observable::Mass(*subset) && (low..high).contains(&peak.mass)
            };
            let narrowest = peaks
                .iter()
                .find(is_inside)
                .map(|(_, peak)| peak)
                .filter(|peak| peak.width < (high - low) / 70.0);
            let close_up = narrowest
                .map(|peak| [low.max(peak.mass - 7.0 * peak.width), high.min(peak.mass + 7.0 * peak.width)]);
            requests.push(Request { variable: variable.clone(), range: None, bins });
            requests.extend(close_up.map(|range| Request {
                variable,
                range: Some(range),
                bins: bins.min(60),
            }));
        }
        // The axes are the two pairs that hold most of the peaks.
        let mut pairs: Vec<Subset> =
            decay.all().subsets().into_iter().filter(|subset| subset.size() == 2).collect();
        pairs
            .sort_by_key(|pair| std::cmp::Reverse(peaks.iter().filter(|(subset, _)| subset == pair).count()));
        let dalitz_bins = ((events as f64 / 8.0).sqrt() as usize).clamp(12, 64);
        Self {
            requests,
            dalitz: (pairs.len() == 3)
                .then(|| ([pairs[0].min(pairs[1]), pairs[0].max(pairs[1])], dalitz_bins)),
        }
    }

    /// A number of bins that suits so many events.
    pub fn bins_for(events: u64) -> usize {
        10 * (((events as f64).sqrt() / 12.0).round() as usize).clamp(2, 10)
    }
}

/// One curve of a projection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// The component's or the group's name.
    pub name: String,
    /// Its expected events in each bin, without interference.
    pub values: Vec<f64>,
}

/// Data and fit in bins of one variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Projection {
    /// Such as `m(Km,Kp)`.
    pub variable: String,
    /// One more than there are bins.
    pub edges: Vec<f64>,
    /// The sum of the data's weights in each bin.
    pub data: Vec<f64>,
    /// Its statistical error.
    pub data_error: Vec<f64>,
    /// The events that the fitted model expects.
    pub fit: Vec<f64>,
    /// Their error from the size of the MC sample.
    pub fit_error: Vec<f64>,
    /// Data minus fit in standard deviations, both errors included; `None` where the fit expects nothing.
    pub pulls: Vec<Option<f64>>,
    /// The components, and then the groups.
    pub components: Vec<Series>,
}

/// Data and fit on the Dalitz plot. The tables are indexed by the bin in x, then that in y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dalitz {
    /// The squared masses along x and y, such as `s(Km,Kp)`.
    pub variables: [String; 2],
    /// The bin edges along x and y.
    pub edges: [Vec<f64>; 2],
    /// As in [`Projection`].
    pub data: Vec<Vec<f64>>,
    /// As in [`Projection`].
    pub fit: Vec<Vec<f64>>,
    /// As in [`Projection`].
    pub pulls: Vec<Vec<Option<f64>>>,
}

/// The signed root of each bin's Poisson deviance, which is a fair pull even for a few events. Weighted
/// counts are scaled to effective ones, and with negative weights the pull is Gaussian.
fn pulls(data: &Array2<f64>, fit: &Array2<f64>) -> Vec<Option<f64>> {
    let spread = data.column(1).sum() / data.column(0).sum();
    let is_signed = data.rows().into_iter().any(|bin| bin[0] < 0.0);
    let pull = |(data, fit): (ArrayView1<f64>, ArrayView1<f64>)| {
        let (seen, expected, mc_variance) = (data[0], fit[0], fit[fit.len() - 1]);
        let pull = if is_signed {
            (seen - expected) / (data[1].max(spread * expected) + mc_variance).sqrt()
        } else {
            let deviance =
                2.0 * (expected - seen + if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 });
            (deviance.max(0.0) / (spread + mc_variance / expected)).sqrt().copysign(seen - expected)
        };
        Some(pull).filter(|pull| expected > 0.0 && pull.is_finite())
    };
    data.rows().into_iter().zip(fit.rows()).map(pull).collect()
}

fn binnings(plan: &Plan, decay: &Decay, series: usize) -> Vec<Binning> {
    let projection = |request: &Request| {
        let (limits, range) = (request.variable.range, request.range.unwrap_or(request.variable.range));
        let axis =
            Axis { range, bins: request.bins, is_limit: [range[0] == limits[0], range[1] == limits[1]] };
        Binning {
            axes: vec![axis],
            images: request.variable.images.iter().map(|image| vec![*image]).collect(),
            series,
        }
    };
    let dalitz = plan.dalitz.map(|(pairs, bins)| Binning {
        axes: pairs
            .map(|pair| Axis { range: Observable::MassSquared(pair).range(decay), bins, is_limit: [true; 2] })
            .into(),
        images: decay
            .permutations()
            .iter()
            .map(|permutation| pairs.map(|pair| Observable::MassSquared(pair.permuted(permutation))).into())
            .collect(),
        series: 1,
    });
    // One bin that holds every event gives the scale.
    let everything = Binning { axes: Vec::new(), images: vec![Vec::new()], series: 1 };
    plan.requests.iter().map(projection).chain(dalitz).chain([everything]).collect()
}

/// Reads both samples once.
pub fn project(
    source: &dyn AmplitudeSource,
    point: &Point,
    [data, mc]: [&dyn EventStream; 2],
    plan: &Plan,
) -> Result<(Vec<Projection>, Option<Dalitz>), StreamError> {
    let (decay, basis, couplings) = (source.decay(), source.basis(), source.couplings(point));
    let weigh = |events: &EventBlock| {
        let amplitudes = source.amplitudes(&source.prepare(events), point);
        let parts =
            basis.reported().map(|component| basis.partial_intensity(component, &couplings, &amplitudes));
        std::iter::once(basis.intensity(&couplings, &amplitudes))
            .chain(parts)
            .map(|intensity| intensity.value().product(1.0, &events.weight))
            .collect()
    };
    let layout = binnings(plan, decay, 1 + basis.reported().count());
    let (seen, mut expected) = (
        fill(data, &binnings(plan, decay, 1), |events| vec![events.weight.clone()])?,
        fill(mc, &layout, weigh)?,
    );
    let scale = seen[layout.len() - 1][[0, 0]] / expected[layout.len() - 1][[0, 0]];
    for sums in &mut expected {
        let variance = sums.ncols() - 1;
        *sums *= scale;
        sums.column_mut(variance).map_inplace(|variance| *variance *= scale);
    }

    let errors =
        |sums: &Array2<f64>| sums.column(sums.ncols() - 1).iter().map(|variance| variance.sqrt()).collect();
    let projection = |(index, request): (usize, &Request)| {
        let (seen, expected) = (&seen[index], &expected[index]);
        let series = |(column, component): (usize, &argand_core::Component)| Series {
            name: component.label.name.clone(),
            values: expected.column(column).to_vec(),
        };
        Projection {
            variable: request.variable.observable.name(decay),
            edges: layout[index].axes[0].edges(),
            data: seen.column(0).to_vec(),
            data_error: errors(seen),
            fit: expected.column(0).to_vec(),
            fit_error: errors(expected),
            pulls: pulls(seen, expected),
            components: (1..).zip(basis.reported()).map(series).collect(),
        }
    };
    let dalitz = plan.dalitz.map(|(pairs, bins)| {
        let index = plan.requests.len();
        let table = |sums: &Array2<f64>| sums.column(0).to_vec().chunks(bins).map(<[f64]>::to_vec).collect();
        Dalitz {
            variables: pairs.map(|pair| Observable::MassSquared(pair).name(decay)),
            edges: [0, 1].map(|axis| layout[index].axes[axis].edges()),
            data: table(&seen[index]),
            fit: table(&expected[index]),
            pulls: pulls(&seen[index], &expected[index]).chunks(bins).map(<[_]>::to_vec).collect(),
        }
    });
    Ok((plan.requests.iter().enumerate().map(projection).collect(), dalitz))
}
