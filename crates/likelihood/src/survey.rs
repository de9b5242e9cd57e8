//! The second look at the MC, at the minimum: how its own fluctuations move the objective's gradient, and what the
//! fit expects in each bin.
//!
//! An MC event enters through ν = ln N, ∇ν and each ln N_b. With O the objective in those, and m the change of
//! its gradient with a logarithm, event j moves the gradient by
//!
//! uⱼ = vⱼ [O_ν (∇Iⱼ − Iⱼ∇ν) + m_ν Iⱼ] / Σ v I + Σ_b m_b vⱼ Bⱼ / Σ v B.

use argand_core::{BLOCK, Batch, Column, EventStream, Order, Partial, Point, StreamError, sum_batches};
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::cache::{CachedBlock, Held, sum_kept};
use crate::event_likelihood::EventLikelihood;
use crate::expectation::Weigher;
use crate::products::{Products, paired};
use crate::rows::{Rows, parts};

/// What the MC says of one data set at the minimum.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// In each bin, the share of the data that is expected and its variance. Empty without a binning.
    pub expected: Vec<[f64; 2]>,
    /// The direct sum for the normalisation, over the value that the fit had. Only moments can make it differ from 1.
    pub normalisation: f64,
    /// What the direct sum adds to the objective.
    pub correction: f64,
}

#[derive(Serialize, Deserialize)]
struct Sums(Products, Vec<Survey>);

impl Partial for Sums {
    fn absorb(&mut self, later: Self) {
        self.0 += &later.0;
        for (sum, part) in self.1.iter_mut().zip(later.1) {
            sum.normalisation += part.normalisation;
            sum.expected
                .as_flattened_mut()
                .iter_mut()
                .zip(part.expected.as_flattened())
                .for_each(|(sum, part)| *sum += part);
        }
    }
}

/// The factors of ∇I, I and each B in one data set's u/v.
struct Lever<'a> {
    set: &'a EventLikelihood<'a>,
    rows: Rows<'a>,
    weigher: Weigher,
    /// Σ v I.
    sum: f64,
    of_slope: f64,
    of_intensity: Array1<f64>,
    of_backgrounds: Vec<Array1<f64>>,
}

impl<'a> Lever<'a> {
    fn new(set: &'a EventLikelihood<'a>, point: &Point) -> Result<Self, StreamError> {
        let (at, own) = (set.normalised(point, Order::Hessian, true)?, point.variables());
        let (objective, weight) =
            (set.unchained(&at, point, Order::Hessian)?, set.normalisation.totals().weight);
        let moves = objective.hessian.slice_axis(Axis(0), (own..).into()).dot(&at.jacobian());
        let (slope, sum) = (objective.gradient[own], weight * at.logarithm.value.exp());
        let backgrounds = set.normalisation.backgrounds().zip(moves.rows().into_iter().skip(1));
        Ok(Self {
            set,
            rows: Rows::new(set.source().basis(), &set.source().couplings(point), own),
            weigher: set.weigher(point, at.logarithm.value),
            sum,
            of_slope: slope / sum,
            of_intensity: (&moves.row(0) - &at.logarithm.gradient * slope) / sum,
            of_backgrounds: backgrounds.map(|(mean, moves)| &moves / (weight * mean)).collect(),
        })
    }

    fn moves(&self, variable: usize) -> bool {
        let factors = self.of_backgrounds.iter().chain([&self.of_intensity]).map(|factors| factors[variable]);
        factors.chain(self.rows.directions.column(variable).to_vec()).any(|factor| factor != 0.0)
    }

    /// Adds this data set's u for the `moved` variables, and its expectation.
    fn add(
        &self,
        shifts: &mut [Column],
        survey: &mut Survey,
        moved: &[usize],
        block: &CachedBlock,
        point: &Point,
    ) {
        let normalisation = &self.set.normalisation;
        let (intensity, scores) = match &block.held {
            Held::Packed(packed) if self.rows.basis.terms.len() == 1 && normalisation.picks.is_none() => {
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
        survey.normalisation += intensity.product(1.0, &block.weight).sum() / self.sum;
        if let Some(places) = &block.places {
            let shares: &[f64; BLOCK] = &self.weigher.shares(&intensity, block).lanes();
            for (place, share) in places.iter().zip(shares) {
                let [sum, variance] = &mut survey.expected[usize::from(*place)];
                (*sum, *variance) = (*sum + share, *variance + share * share);
            }
        }
    }
}

/// Σⱼ uⱼuⱼᵀ over one MC sample, where uⱼ adds those of the data sets that it normalises, and each one's survey. The points
/// are the same, with second derivatives and with first ones alone.
pub(crate) fn survey<'a>(
    sets: &[&'a EventLikelihood<'a>],
    [jets, slopes]: [&Point; 2],
) -> Result<(Array2<f64>, Vec<Survey>), StreamError> {
    let levers: Vec<Lever<'_>> = sets.iter().map(|set| Lever::new(set, jets)).collect::<Result<_, _>>()?;
    let moved: Vec<usize> =
        (0..jets.variables()).filter(|variable| levers.iter().any(|lever| lever.moves(*variable))).collect();
    let empty = || {
        let bins =
            sets.iter().map(|set| set.normalisation.reading.binning.map_or(0, |binning| binning.bins()));
        Sums(
            Products::zeros(moved.len()),
            bins.map(|bins| Survey { expected: vec![[0.0; 2]; bins], ..Survey::default() }).collect(),
        )
    };
    let add = |Sums(products, surveys): &mut Sums, blocks: Vec<&CachedBlock>| {
        let mut shifts = vec![Column::ZERO; moved.len()];
        for ((lever, survey), block) in levers.iter().zip(surveys).zip(blocks) {
            lever.add(&mut shifts, survey, &moved, block, slopes);
        }
        products.add(&paired(&shifts), &Column::ONE);
    };
    let mc = &sets[0].normalisation.mc;
    let Sums(products, mut surveys) = match sets
        .iter()
        .map(|set| set.normalisation.kept.as_deref())
        .collect::<Option<Vec<_>>>()
    {
        Some(kept) => sum_kept(kept[0], mc.team().as_deref(), empty, |sums, index| {
            (0..kept[0][index].1.len())
                .for_each(|block| add(sums, kept.iter().map(|own| &own[index].1[block]).collect()));
        })?,
        None => sum_batches(&*mc.plain, empty, |sums, batch: Batch| {
            for events in &batch.blocks {
                let block = |set: &&EventLikelihood<'_>| {
                    let places = set.normalisation.reading.binning.map(|binning| binning.places(events));
                    Ok(CachedBlock { places, ..set.normalisation.block(events)? })
                };
                add(sums, sets.iter().map(block).collect::<Result<Vec<_>, StreamError>>()?.iter().collect());
            }
            Ok(())
        })?,
    };
    for (lever, survey) in
        levers.iter().zip(&mut surveys).filter(|(own, _)| own.set.normalisation.has_moments())
    {
        survey.correction = lever.of_slope * lever.sum * survey.normalisation.ln();
    }
    Ok((products.scattered(&moved, jets.variables()), surveys))
}
