//! The second look at the MC, at the minimum: how its own fluctuations move the objective's gradient, and what the
//! fit expects in each bin.
//!
//! An MC event enters through ν = ln N, ∇ν and each ln N_b. With O the objective in those, and m the change of
//! its gradient with a logarithm, event j moves the gradient by
//!
//! uⱼ = vⱼ [O_ν (∇Iⱼ − Iⱼ∇ν) + m_ν Iⱼ] / Σ v I + Σ_b m_b vⱼ Bⱼ / Σ v B.
//!
//! Where a correction has replaced the likelihood's own mean scores, those are all that the MC gives, and
//!
//! uⱼ = α Σ f vⱼ Xⱼ (gⱼ − ⟨g⟩) / Σ v X,
//!
//! summed over the kinds of event that have no sample of their own, each with its share f and its density X.

use argand_core::{
    BLOCK, Batch, Column, EventBlock, EventStream, Order, PartialSum, Point, StreamError, sum_batches,
};
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::cache::{AmplitudeCache, CachedBlock, sum_kept};
use crate::event_likelihood::EventLikelihood;
use crate::expectation::Weigher;
use crate::folding::FoldedScore;
use crate::products::{Products, paired};
use crate::rows::{AmplitudeRows, parts};
use crate::scores::{MeanScores, Scorer};

/// What the MC says of one data set at the minimum.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct McPass {
    /// In each bin, the share of the data that is expected and its variance. Empty without a binning. A background
    /// whose sample corrects the likelihood is left out.
    pub expected: Vec<[f64; 2]>,
    /// For each such background, the share of its learned shape that lies in each bin.
    pub shapes: Vec<Vec<f64>>,
    /// The direct sum for the normalisation, over the value that the fit had. Only moments can make it differ from 1.
    pub normalisation: f64,
    /// What the direct sum for the normalisation adds to the objective.
    pub correction: f64,
    /// The objective's slope in the logarithm of the normalisation.
    slope: f64,
}

impl McPass {
    fn with_direct_sum(self, ratio: f64) -> Self {
        Self { normalisation: ratio, correction: self.slope * ratio.ln(), ..self }
    }

    /// Replaces what a thinned sample says of the direct sum by what the whole one does, at `point`.
    pub(crate) fn checked_on_whole_sample(
        self,
        set: &EventLikelihood<'_>,
        point: &Point,
    ) -> Result<Self, StreamError> {
        let Some(direct) = set.normalisation.without_moments() else { return Ok(self.with_direct_sum(1.0)) };
        let values = point.without_derivatives();
        Ok(self.with_direct_sum(direct.intensity_sum(&values)? / set.normalisation.intensity_sum(&values)?))
    }
}

#[derive(Serialize, Deserialize)]
struct McPassSums(Products, Vec<McPass>);

impl PartialSum for McPassSums {
    fn absorb(&mut self, later: Self) {
        self.0 += &later.0;
        for (sum, part) in self.1.iter_mut().zip(later.1) {
            sum.normalisation += part.normalisation;
            sum.expected
                .as_flattened_mut()
                .iter_mut()
                .zip(part.expected.as_flattened())
                .for_each(|(sum, part)| *sum += part);
            sum.shapes
                .iter_mut()
                .flatten()
                .zip(part.shapes.iter().flatten())
                .for_each(|(sum, part)| *sum += part);
        }
    }
}

/// A data set whose fit rests on mean scores.
pub(crate) struct ScoredSet<'a> {
    pub(crate) scorer: Scorer<'a>,
    pub(crate) means: MeanScores,
    /// The expected mean score, if the data set's resolution is folded in from flat MC.
    pub(crate) folded: Option<FoldedScore>,
}

/// A data set, with its scores if it is corrected in any way.
pub(crate) type SetWithScores<'a> = (&'a EventLikelihood<'a>, Option<&'a ScoredSet<'a>>);

/// An MC block as one data set sees it.
struct McBlockView<'a> {
    block: &'a CachedBlock,
    /// The intensity at the generated momenta, if the data set folds in resolution.
    true_intensity: Option<Column>,
}

/// This says how an MC event moves one data set's gradient: it holds the factors of ∇I, I and each B in u/v.
struct McInfluence<'a> {
    set: &'a EventLikelihood<'a>,
    scored: Option<&'a ScoredSet<'a>>,
    rows: AmplitudeRows<'a>,
    weigher: Weigher,
    /// The summed intensity Σ v I.
    sum: f64,
    of_slope: f64,
    of_intensity: Array1<f64>,
    of_backgrounds: Vec<Array1<f64>>,
}

impl<'a> McInfluence<'a> {
    fn new((set, scored): SetWithScores<'a>, point: &Point) -> Result<Self, StreamError> {
        let plain = set.uncorrected();
        let factors = plain.normalised_for_scores(point, true)?;
        let variables = point.variables();
        let objective = plain.unchained(&factors, point, Order::Hessian)?;
        let weight = set.normalisation.totals().weight;
        let moves = objective.hessian.slice_axis(Axis(0), (variables..).into()).dot(&factors.jacobian());
        let slope = objective.gradient[variables];
        let sum = weight * factors.logarithm.value.exp();
        let backgrounds = set.normalisation.backgrounds().zip(moves.rows().into_iter().skip(1));
        let weigher = match scored.and_then(|scored| scored.folded.as_ref()) {
            Some(folded) => set.weigher(&folded.shares, folded.intensity_sum, true),
            None => set.weigher(&set.mean_shares(point), sum, true),
        };
        Ok(Self {
            set,
            scored,
            rows: AmplitudeRows::new(set.source().basis(), &set.source().couplings(point), variables),
            weigher,
            sum,
            of_slope: slope / sum,
            of_intensity: (&moves.row(0) - &factors.logarithm.gradient * slope) / sum,
            of_backgrounds: backgrounds.map(|(mean, moves)| &moves / (weight * mean)).collect(),
        })
    }

    fn moves(&self, variable: usize) -> bool {
        let factors = self.of_backgrounds.iter().chain([&self.of_intensity]).map(|factors| factors[variable]);
        factors.chain(self.rows.directions.column(variable).to_vec()).any(|factor| factor != 0.0)
    }

    fn folded(&self) -> Option<&FoldedScore> {
        self.scored?.folded.as_ref()
    }

    /// Adds u by the second formula above, and returns I.
    fn add_by_scores(
        &self,
        shifts: &mut [Column],
        moved: &[usize],
        view: &McBlockView<'_>,
        scored: &ScoredSet<'_>,
    ) -> Column {
        let ScoredSet { scorer, means, folded } = scored;
        let McBlockView { block, true_intensity } = view;
        let (density, scores) = scorer.of_block(block);
        let mc_weight = self.set.normalisation.totals().weight;
        let intensity = density.value.product(self.sum / mc_weight, &Column::ONE);
        let mut add_kind = |factor: f64, density: &Column, scores: &[Column], mean: &Array1<f64>| {
            let weight = density.product(self.set.alpha() * factor, &block.weight);
            for (shift, &variable) in shifts.iter_mut().zip(moved) {
                let mean = mean[variable];
                shift.add_product(1.0, &weight, &scores[variable].map(|score| score - mean));
            }
        };
        let shares = folded.as_ref().map_or(&scorer.shares, |folded| &folded.shares);
        let purity = shares.signal.number();
        match folded.as_ref().zip(true_intensity.as_ref()) {
            Some((folded, truth)) => {
                add_kind(purity / folded.intensity_sum, truth, &scores.as_signal, &folded.signal_score)
            }
            None => add_kind(purity / self.sum, &intensity, &scores.as_signal, &means.signal),
        }
        for (index, mean) in self.set.normalisation.backgrounds().enumerate() {
            if self.set.sideband_events(index).is_none() {
                let factor = shares.backgrounds[index].number() / (mc_weight * mean);
                add_kind(factor, &block.backgrounds[index], &scores.as_background, &means.of_shapes[index]);
            }
        }
        intensity
    }

    /// Adds u by the first formula above, and returns I.
    fn add_by_sums(
        &self,
        shifts: &mut [Column],
        moved: &[usize],
        block: &CachedBlock,
        point: &Point,
    ) -> Column {
        let normalisation = &self.set.normalisation;
        let (intensity, scores) = match &block.held {
            AmplitudeCache::Packed(packed)
                if self.rows.basis.is_coherent() && normalisation.picks.is_none() =>
            {
                packed.intensity_and_scores(&self.rows.values)
            }
            _ => self.rows.intensity_and_scores(&normalisation.amplitudes(block, point)),
        };
        let parts = parts(scores);
        for (shift, &variable) in shifts.iter_mut().zip(moved) {
            let slopes = self
                .rows
                .directions
                .column(variable)
                .into_iter()
                .zip(&parts)
                .filter(|(factor, _)| **factor != 0.0);
            let terms = slopes
                .map(|(factor, part)| (2.0 * self.of_slope * factor, part))
                .chain([(self.of_intensity[variable], &intensity)]);
            let terms = terms
                .chain(self.of_backgrounds.iter().map(|factors| factors[variable]).zip(&block.backgrounds));
            let weighted = terms.map(|(factor, column)| (factor, column, &block.weight));
            *shift = Column::sum_of_products(weighted.chain([(1.0, &*shift, &Column::ONE)]));
        }
        intensity
    }

    /// Adds this data set's u for the `moved` variables, and its expectation.
    fn add(
        &self,
        shifts: &mut [Column],
        survey: &mut McPass,
        moved: &[usize],
        view: &McBlockView<'_>,
        point: &Point,
    ) {
        let block = view.block;
        let intensity = match self.scored {
            Some(scored) => self.add_by_scores(shifts, moved, view, scored),
            None => self.add_by_sums(shifts, moved, block, point),
        };
        survey.normalisation += intensity.product(1.0, &block.weight).sum() / self.sum;
        let Some(places) = &block.places else { return };
        let signal = view.true_intensity.as_ref().unwrap_or(&intensity);
        let shares: &[f64; BLOCK] = &self.weigher.shares(signal, &block.backgrounds, &block.weight).lanes();
        for (place, share) in places.iter().zip(shares) {
            let [sum, variance] = &mut survey.expected[usize::from(*place)];
            *sum += share;
            *variance += share * share;
        }
        let normalisation = &self.set.normalisation;
        for (bins, sideband) in survey.shapes.iter_mut().zip(self.set.sidebands()) {
            let mean = normalisation.backgrounds().nth(sideband.background).unwrap_or(1.0);
            let scale = (mean * normalisation.totals().weight).recip();
            let shares = block.backgrounds[sideband.background].product(scale, &block.weight).lanes();
            places.iter().zip(shares.iter()).for_each(|(place, share)| bins[usize::from(*place)] += share);
        }
    }

    fn empty_survey(&self) -> McPass {
        let bins = self.set.normalisation.reading.binning.map_or(0, |binning| binning.bins());
        McPass {
            expected: vec![[0.0; 2]; bins],
            shapes: vec![vec![0.0; bins]; self.set.sidebands().len()],
            slope: self.of_slope * self.sum,
            ..McPass::default()
        }
    }
}

/// Returns Σⱼ uⱼuⱼᵀ over one MC sample, where uⱼ adds those of the data sets that it normalises, and what the MC
/// expects of each data set. The minimum is given twice: with second derivatives, and with first ones alone.
pub(crate) fn survey<'a>(
    sets: &[SetWithScores<'a>],
    [jets, slopes]: [&Point; 2],
) -> Result<(Array2<f64>, Vec<McPass>), StreamError> {
    let influences: Vec<McInfluence<'_>> =
        sets.iter().map(|set| McInfluence::new(*set, jets)).collect::<Result<_, _>>()?;
    let moved: Vec<usize> = (0..jets.variables())
        .filter(|variable| influences.iter().any(|influence| influence.moves(*variable)))
        .collect();
    let empty = || {
        McPassSums(Products::zeros(moved.len()), influences.iter().map(McInfluence::empty_survey).collect())
    };
    let add = |McPassSums(products, surveys): &mut McPassSums, blocks: Vec<McBlockView<'_>>| {
        let mut shifts = vec![Column::ZERO; moved.len()];
        let per_copy = blocks[0].block.copies.map(f64::recip);
        for ((influence, survey), view) in influences.iter().zip(surveys).zip(blocks) {
            influence.add(&mut shifts, survey, &moved, &view, slopes);
        }
        products.add(&paired(&shifts), &per_copy);
    };
    let add_afresh = |sums: &mut McPassSums, events: &EventBlock| {
        let prepare = |influence: &McInfluence<'_>| {
            let normalisation = &influence.set.normalisation;
            let places = normalisation.reading.binning.map(|binning| binning.places(events));
            Ok(CachedBlock { places, ..normalisation.block(events)? })
        };
        let blocks = influences.iter().map(prepare).collect::<Result<Vec<_>, StreamError>>()?;
        let view = influences.iter().zip(&blocks).map(|(influence, block)| McBlockView {
            block,
            true_intensity: influence
                .folded()
                .map(|folded| influence.set.true_intensity(events, &folded.truth)),
        });
        add(sums, view.collect());
        Ok(())
    };
    // Kept blocks do not have their generated momenta.
    let kept: Option<Vec<_>> = influences
        .iter()
        .map(|influence| influence.set.normalisation.kept.as_deref().filter(|_| influence.folded().is_none()))
        .collect();
    let mc = &influences[0].set.normalisation.mc;
    let McPassSums(products, surveys) = match kept {
        Some(kept) => sum_kept(kept[0], mc.team().as_deref(), empty, |sums, batch| {
            for position in 0..kept[0][batch].1.len() {
                let view = kept
                    .iter()
                    .map(|all| McBlockView { block: &all[batch].1[position], true_intensity: None });
                add(sums, view.collect());
            }
        })?,
        None => sum_batches(&*mc.plain, empty, |sums, batch: Batch| {
            batch.blocks.iter().try_for_each(|events| add_afresh(sums, events))
        })?,
    };
    let checked = |(influence, survey): (&McInfluence<'_>, McPass)| {
        let ratio = if influence.set.normalisation.has_moments() { survey.normalisation } else { 1.0 };
        survey.with_direct_sum(ratio)
    };
    let surveys = influences.iter().zip(surveys).map(checked).collect();
    Ok((products.scattered(&moved, jets.variables()), surveys))
}
