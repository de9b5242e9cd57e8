//! Which histograms are made.

use argand_core::{AmplitudeSource, Decay, Observable, Point, Subset, Variable};

use crate::fill::{AxisValue, BinnedAxis, HistogramLayout};

const HIGHEST_MOMENT: usize = 4;

/// One histogram to make.
#[derive(Clone, Debug)]
pub struct HistogramRequest {
    pub variable: Variable,
    /// Without a range, the histogram runs between the kinematic limits.
    pub range: Option<[f64; 2]>,
    pub bins: usize,
}

/// All the histograms to make.
#[derive(Clone, Debug, Default)]
pub struct HistogramPlan {
    pub requests: Vec<HistogramRequest>,
    /// The pairs on a Dalitz plot's axes, and the bins on each.
    pub dalitz: Option<([Subset; 2], usize)>,
    /// Each Legendre moment's pair of particles, order and bins.
    pub moments: Vec<([Subset; 2], usize, usize)>,
    /// The range and the bins of a quantity that every sample carries as its last column.
    pub carried: Option<([f64; 2], usize)>,
}

/// Lists round bin widths, the nearest to `wanted` first.
fn round_widths(wanted: f64) -> Vec<f64> {
    let power = 10f64.powf(wanted.log10().floor());
    let mut widths = Vec::from_iter([0.5, 1.0, 2.0, 2.5, 4.0, 5.0, 10.0, 20.0].map(|step| step * power));
    widths.sort_by(|first, second| (first / wanted).ln().abs().total_cmp(&(second / wanted).ln().abs()));
    widths
}

/// Widens a range to whole bins of a round width, of which there are about so many.
pub fn round_bins([low, high]: [f64; 2], bins: usize) -> ([f64; 2], usize) {
    let width = round_widths((high - low) / bins as f64)[0];
    let [first, last] = [(low / width + 1e-9).floor(), (high / width - 1e-9).ceil()];
    ([first * width, last * width], (last - first).max(1.0) as usize)
}

/// Returns about so many bins that divide a range into a round width, if there are any.
pub fn dividing_bins([low, high]: [f64; 2], bins: usize) -> usize {
    let counts =
        round_widths((high - low) / bins as f64).into_iter().take(3).map(|width| (high - low) / width);
    counts
        .into_iter()
        .find(|count| (count - count.round()).abs() < 1e-6)
        .map_or(bins, |count| count.round() as usize)
}

impl HistogramRequest {
    /// Gives it bins of a round width, for which its range may grow. Those of an azimuth are round fractions of π.
    pub fn rounded(self) -> Self {
        if self.variable.observable.is_azimuth() {
            return self;
        }
        let (range, bins) = round_bins(self.range.unwrap_or(self.variable.range), self.bins);
        Self { range: Some(range), bins, ..self }
    }
}

impl HistogramPlan {
    /// The source's variables, a close-up of each peak too narrow for them, the pairs' moments, and for three
    /// bodies the Dalitz plot. Without `bins`, their number follows that of the `events`.
    pub fn standard(source: &dyn AmplitudeSource, point: &Point, events: u64, bins: Option<usize>) -> Self {
        let decay = source.decay();
        let channels = source.channels(point);
        let mut peaks: Vec<_> = channels.iter().flat_map(|channel| channel.peaks()).collect();
        peaks.sort_by(|(_, first), (_, second)| first.width.total_cmp(&second.width));
        let bins = bins.unwrap_or(Self::bins_for(events));
        let mut requests = Vec::new();
        let mut moments = Vec::new();
        for variable in source.variables() {
            if let Observable::Mass(subset) = variable.observable
                && let [a, b] = decay.parts(subset)[..]
                && decay.narrow_around(subset).is_none()
            {
                // The odd moments of identical particles vanish.
                let orders = (1..=HIGHEST_MOMENT)
                    .filter(|order| order % 2 == 0 || decay.twins().iter().all(|twins| twins.pair != [a, b]));
                moments.extend(orders.map(|order| ([a, b], order, bins.min(50))));
            }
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
            requests.push(HistogramRequest { variable: variable.clone(), range: None, bins });
            requests.extend(close_up.map(|range| HistogramRequest {
                variable,
                range: Some(range),
                bins: bins.min(60),
            }));
        }
        // The axes are the two pairs that hold most of the peaks.
        let mut pairs: Vec<Subset> = decay.subsystems();
        pairs
            .sort_by_key(|pair| std::cmp::Reverse(peaks.iter().filter(|(subset, _)| subset == pair).count()));
        let dalitz_bins = ((events as f64 / 8.0).sqrt() as usize).clamp(12, 64);
        Self {
            requests,
            moments,
            carried: None,
            dalitz: (pairs.len() == 3)
                .then(|| ([pairs[0].min(pairs[1]), pairs[0].max(pairs[1])], dalitz_bins)),
        }
    }

    /// A number of bins that suits so many events.
    pub fn bins_for(events: u64) -> usize {
        10 * (((events as f64).sqrt() / 12.0).round() as usize).clamp(2, 10)
    }
}

/// Lays out the histograms of the requests, of any Dalitz plot, of the moments, of any carried quantity, and of one bin that holds every
/// event. [`HistogramLayout`] explains `varied` and `series`.
pub(crate) fn binnings(
    plan: &HistogramPlan,
    decay: &Decay,
    [varied, series]: [usize; 2],
) -> Vec<HistogramLayout> {
    let projection = |request: &HistogramRequest| {
        let limits = request.variable.range;
        let range = request.range.unwrap_or(request.variable.range);
        let axis = BinnedAxis {
            range,
            bins: request.bins,
            is_limit: [range[0] <= limits[0] + 1e-12, range[1] >= limits[1] - 1e-12],
        };
        HistogramLayout {
            axes: vec![axis],
            images: request.variable.images.iter().map(|image| vec![AxisValue::Observable(*image)]).collect(),
            varied,
            series,
            moment: None,
        }
    };
    let dalitz = plan.dalitz.map(|(pairs, bins)| HistogramLayout {
        axes: pairs
            .map(|pair| BinnedAxis {
                range: Observable::MassSquared(pair).range(decay),
                bins,
                is_limit: [true; 2],
            })
            .into(),
        images: decay
            .permutations()
            .iter()
            .map(|permutation| {
                pairs
                    .map(|pair| AxisValue::Observable(Observable::MassSquared(pair.permuted(permutation))))
                    .into()
            })
            .collect(),
        varied,
        series: varied,
        moment: None,
    });
    let moments = plan.moments.iter().map(|&([a, b], order, bins)| {
        let pairs: Vec<[Subset; 2]> = decay
            .permutations()
            .iter()
            .map(|permutation| [a.permuted(permutation), b.permuted(permutation)])
            .collect();
        let cosines = pairs.iter().map(|&[a, b]| Observable::CosHelicity { a, b, mother: decay.all() });
        HistogramLayout {
            axes: vec![BinnedAxis { range: decay.mass_range(a.union(b)), bins, is_limit: [true; 2] }],
            images: pairs
                .iter()
                .map(|pair| vec![AxisValue::Observable(Observable::Mass(pair[0].union(pair[1])))])
                .collect(),
            varied,
            series: varied,
            moment: Some((order, cosines.collect())),
        }
    });
    let carried = plan.carried.map(|(range, bins)| HistogramLayout {
        axes: vec![BinnedAxis { range, bins, is_limit: [false; 2] }],
        images: vec![vec![AxisValue::LastColumn]],
        varied,
        series,
        moment: None,
    });
    let everything =
        HistogramLayout { axes: Vec::new(), images: vec![Vec::new()], varied, series: varied, moment: None };
    plan.requests
        .iter()
        .map(projection)
        .chain(dalitz)
        .chain(moments)
        .chain(carried)
        .chain([everything])
        .collect()
}
