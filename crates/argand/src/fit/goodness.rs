//! How well a fit describes its data.

use argand_core::{EventBlock, Point, StreamError};
use argand_goodness::{BinCounts, Bins, DecayVariables, chi2_tail, mixed_sample_test, pulls};
use argand_likelihood::{ComparisonBins, EventBins, EventLikelihood, Expecting, McPass, surveys};
use argand_report::probability;

use super::calibration::Calibration;
use super::{Fit, PreparedDataSet, Unfolding, likelihoods};
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::projections::PullMap;
use crate::fit::result::{DataSetResult, GoodnessOfFit, NeighbourTest};
use crate::sample::options::Options;

/// A smaller p-value draws a warning.
const UNLIKELY: f64 = 1e-4;
/// With fewer effective MC events a bin's expectation has no usable error, and correct models would be rejected.
const FEWEST_MC: f64 = 5.0;

pub(crate) struct DataBins(Bins);

impl ComparisonBins for DataBins {
    fn bins(&self) -> usize {
        self.0.counts.len()
    }

    fn places(&self, events: &EventBlock) -> EventBins {
        Box::new(self.0.locate(events))
    }
}

impl Analysis {
    /// Prepares the data sets as [`Analysis::staged_near`] does, and adds bins that the data choose.
    pub(super) fn staged_for_comparison(
        &self,
        joint: &FitParameters,
        point: &Point,
        options: &Options,
    ) -> Result<Vec<PreparedDataSet>> {
        let mut staged = self.staged_near(joint, point, options)?;
        for prepared in &mut staged {
            let bins = Bins::new(DecayVariables::new(prepared.source.decay()), &*prepared.data.plain)
                .map_err(Error::from_stream)?;
            prepared.bins = Some(DataBins(bins));
        }
        Ok(staged)
    }
}

impl Fit {
    /// Returns the maps of pulls. Those of a fit that was read from a folder are computed again.
    pub(crate) fn pull_maps(&self, analysis: &Analysis, options: &Options) -> Result<Vec<PullMap>> {
        if let Some(maps) = self.pull_maps.clone().or(self.result.goodness_of_fit.is_none().then(Vec::new)) {
            return Ok(maps);
        }
        let joint = analysis.joint()?;
        let staged = analysis.staged_for_comparison(&joint, &joint.start(), options)?;
        let likelihoods = likelihoods(analysis, &joint, &staged)?;
        let x = joint.coordinates.start();
        let sets = analysis.with_generators(&likelihoods, Unfolding::FlatMcOnly);
        let surveys = surveys(&sets, &joint.coordinates, &x).map_err(Error::from_stream)?;
        let comparison = BinnedComparison {
            analysis,
            joint: &joint,
            staged: &staged,
            likelihoods: &likelihoods,
            surveys: &surveys,
        };
        let compared = comparison.compared_sets(&self.result.datasets).map_err(Error::from_stream)?;
        Ok(compared.iter().map(|set| comparison.pull_map(set)).collect())
    }
}

/// Data sets that were staged for it, with their likelihoods.
pub(super) struct BinnedComparison<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) joint: &'a FitParameters,
    pub(super) staged: &'a [PreparedDataSet],
    pub(super) likelihoods: &'a [EventLikelihood<'a>],
    pub(super) surveys: &'a [McPass],
}

/// One data set beside what the fit expects of it.
struct ComparedSet<'a> {
    index: usize,
    bins: &'a DataBins,
    expected: BinCounts,
    pulls: Vec<Option<f64>>,
}

impl<'a> BinnedComparison<'a> {
    /// What the fit expects in each bin of one data set; nothing where that is not known. A background that has a
    /// sample is taken from that, so that a learned shape's own faults do not count against the model.
    fn expected(&self, index: usize, bins: &Bins, result: &DataSetResult) -> Result<BinCounts, StreamError> {
        let likelihood = &self.likelihoods[index];
        let survey = &self.surveys[index];
        let weight = likelihood.totals().weight;
        let mut expected: BinCounts = survey
            .expected
            .iter()
            .map(|[share, variance]| [weight * share, weight * weight * variance])
            .collect();
        for (number, sample) in self.staged[index].backgrounds.iter().enumerate() {
            let counts = bins.count(&sample.events)?;
            let [sum, squares] = [0, 1].map(|part| counts.iter().map(|bin| bin[part]).sum::<f64>());
            let scale = result.backgrounds[sample.position].fraction * likelihood.data_weight() / sum;
            for (bin, [count, variance]) in counts.into_iter().enumerate() {
                // A bin has few of a small sample's events, so the shape helps to say how much they scatter.
                let smooth = survey.shapes.get(number).map(|shares| shares[bin] * squares);
                expected[bin][0] += scale * count;
                expected[bin][1] +=
                    scale * scale * smooth.map_or(variance, |smooth| (smooth + variance) / 2.0);
            }
        }
        let is_known = |[share, variance]: [f64; 2]| share * share > FEWEST_MC * variance;
        let known = expected.into_iter().zip(&survey.expected);
        Ok(known.map(|(bin, from_mc)| if is_known(*from_mc) { bin } else { [0.0; 2] }).collect())
    }

    /// Compares one data set with the MC weighted by the model at `x`, through each event's nearest neighbours.
    fn neighbour_test(
        &self,
        index: usize,
        bins: &Bins,
        x: &[f64],
        seed: u64,
    ) -> Result<Option<NeighbourTest>, StreamError> {
        let set = &self.analysis.datasets[index];
        let staged = &self.staged[index];
        let point = self.joint.coordinates.values(x);
        let expecting = Expecting { is_folded: set.folds_flat_mc(), omits_sampled: false };
        let thinned = self.likelihoods[index].for_errors_at(&self.joint.coordinates.slopes(x))?;
        let likelihood = thinned.as_ref().unwrap_or(&self.likelihoods[index]);
        let shares = likelihood.expected_shares(&point, expecting)?;
        let test = mixed_sample_test(
            &bins.space,
            [&*staged.data.plain, likelihood.normalisation().events()],
            &shares,
            seed,
        )?;
        Ok(test.map(|test| NeighbourTest {
            dataset: set.name.clone(),
            events: test.events[0],
            model_events: test.events[1],
            pull: test.pull,
            p_value: test.p_value,
        }))
    }

    fn compared_sets(&self, results: &[DataSetResult]) -> Result<Vec<ComparedSet<'a>>, StreamError> {
        let mut sets = Vec::new();
        for (index, (staged, result)) in self.staged.iter().zip(results).enumerate() {
            let Some(bins) = &staged.bins else { continue };
            let expected = self.expected(index, &bins.0, result)?;
            let pulls = pulls(&bins.0.counts, &expected, bins.0.is_signed);
            sets.push(ComparedSet { index, bins, expected, pulls });
        }
        Ok(sets)
    }

    fn pull_map(&self, compared: &ComparedSet<'_>) -> PullMap {
        let DataBins(bins) = compared.bins;
        let set = &self.analysis.datasets[compared.index];
        let decay = self.analysis.model_of(set).source().decay();
        PullMap {
            model: set.channel,
            dataset: set.name.clone(),
            variables: bins.space.observables.iter().map(|observable| observable.name(decay)).collect(),
            bins: (0..compared.pulls.len()).map(|bin| bins.extent(bin)).collect(),
            pulls: compared.pulls.clone(),
        }
    }

    /// Estimates how much of one data set's χ² the fit has taken away. A bin's expectation follows its count by the
    /// share h = αe μᵀH⁻¹μ, which lowers its term by 2h, and the fit's own variance raises it.
    fn absorbed(
        &self,
        compared: &ComparedSet<'_>,
        minimum: &[f64],
        calibration: &Calibration,
    ) -> Result<f64, StreamError> {
        let &ComparedSet { index, bins, ref expected, ref pulls } = compared;
        let likelihood = &self.likelihoods[index];
        let point = self.joint.coordinates.slopes(minimum);
        let slopes = likelihood.bin_slopes(&self.staged[index].data, bins, &point)?;
        let responses = slopes.products(&calibration.inverse_hessian);
        let variances = slopes.products(&calibration.total);
        let share = |bin: usize| {
            let [whole, mc_variance] = expected[bin];
            let signal = likelihood.totals().weight * self.surveys[index].expected[bin][0];
            let fitted = if self.analysis.datasets[index].subtracts() { signal } else { whole };
            let followed = likelihood.alpha() * fitted * responses[bin]?;
            Some(2.0 * followed - variances[bin]? * fitted * fitted / (bins.0.counts[bin][1] + mc_variance))
        };
        let counted = Vec::from_iter((0..pulls.len()).filter(|bin| pulls[*bin].is_some()));
        let shares = Vec::from_iter(counted.iter().copied().filter_map(share));
        Ok(shares.iter().sum::<f64>() * counted.len() as f64 / shares.len().max(1) as f64)
    }

    /// Measures the goodness of fit, and maps its pulls. `minimum` is where the objective is lowest, and `corrected`
    /// has the resolution taken out of it. The nearest-neighbour test is made if there is a `seed` for it.
    pub(super) fn goodness(
        &self,
        [minimum, corrected]: [&[f64]; 2],
        calibration: &Calibration,
        results: &[DataSetResult],
        seed: Option<u64>,
    ) -> Result<(Option<GoodnessOfFit>, Vec<PullMap>), StreamError> {
        let sets = self.compared_sets(results)?;
        let mut absorbed = 0.0;
        let mut neighbours = Vec::new();
        for compared in &sets {
            absorbed += self.absorbed(compared, minimum, calibration)?;
            let DataBins(bins) = compared.bins;
            let set = &self.analysis.datasets[compared.index];
            if let Some(seed) =
                seed.filter(|_| bins.space.observables.len() > 2 && !bins.is_signed && !set.subtracts())
            {
                let x = if set.folds_flat_mc() { corrected } else { minimum };
                neighbours.extend(self.neighbour_test(compared.index, bins, x, seed)?);
            }
        }
        let all = || sets.iter().flat_map(|set| set.pulls.iter().flatten());
        let chi2 = all().map(|pull| pull * pull).sum();
        let bins = all().count();
        let ndf = (bins as f64 - sets.len() as f64 - absorbed.min(minimum.len() as f64)).round();
        Ok((
            (ndf > 0.0).then(|| GoodnessOfFit { chi2, ndf, p_value: chi2_tail(chi2, ndf), bins, neighbours }),
            sets.iter().map(|set| self.pull_map(set)).collect(),
        ))
    }
}

impl GoodnessOfFit {
    pub(super) fn warning(&self) -> Option<String> {
        let least = self.neighbours.iter().map(|test| test.p_value).fold(self.p_value, f64::min);
        (least < UNLIKELY).then(|| format!(
            "the model does not describe the data: χ² = {:.0} for {:.0} degrees of freedom, and {}; look at the pull map, try `argand search`, and check the background and the MC",
            self.chi2, self.ndf, probability(least)
        ))
    }
}
