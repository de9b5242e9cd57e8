//! How the MC's own fluctuations move the objective's gradient.
//!
//! An MC event enters through ν = ln N, ∇ν and each ln N_b. With O the objective in those, and m the change of
//! its gradient with a logarithm, event j moves the gradient by
//!
//! uⱼ = vⱼ [O_ν (∇Iⱼ − Iⱼ∇ν) + m_ν Iⱼ] / Σ v I + Σ_b m_b vⱼ Bⱼ / Σ v B.

use argand_core::{Batch, Column, EventBlock, Order, Point, StreamError, fold_batches, tree_reduce};
use ndarray::{Array1, Array2, Axis};

use crate::cache::{BLOCKS_PER_TASK, CachedBlock};
use crate::event_likelihood::EventLikelihood;
use crate::products::{Products, paired};
use crate::rows::Rows;

/// The factors of ∇I, I and each B in one data set's u/v.
struct Lever<'a> {
    set: &'a EventLikelihood<'a>,
    rows: Rows<'a>,
    of_slope: f64,
    of_intensity: Array1<f64>,
    of_backgrounds: Vec<Array1<f64>>,
}

impl<'a> Lever<'a> {
    fn new(set: &'a EventLikelihood<'a>, point: &Point) -> Result<Self, StreamError> {
        let (at, own) = (set.normalised(point, Order::Hessian, true)?, point.variables());
        let (objective, weight) =
            (set.unchained(&at, point, Order::Hessian), set.normalisation.totals().weight);
        let moves = objective.hessian.slice_axis(Axis(0), (own..).into()).dot(&at.jacobian());
        let (slope, sum) = (objective.gradient[own], weight * at.logarithm.value.exp());
        let backgrounds = set.normalisation.backgrounds().zip(moves.rows().into_iter().skip(1));
        Ok(Self {
            set,
            rows: Rows::new(set.source().basis(), &set.source().couplings(point), own),
            of_slope: slope / sum,
            of_intensity: (&moves.row(0) - &at.logarithm.gradient * slope) / sum,
            of_backgrounds: backgrounds.map(|(mean, moves)| &moves / (weight * mean)).collect(),
        })
    }

    fn moves(&self, variable: usize) -> bool {
        let factors = self.of_backgrounds.iter().chain([&self.of_intensity]).map(|factors| factors[variable]);
        factors.chain(self.rows.directions.column(variable).to_vec()).any(|factor| factor != 0.0)
    }

    /// Adds this data set's u, for the `moved` variables.
    fn add(&self, shifts: &mut [Column], moved: &[usize], block: &CachedBlock, point: &Point) {
        let (intensity, mut slopes) =
            self.rows.slopes(&self.set.source().amplitudes(&block.prepared, point), self.of_slope);
        for (shift, &variable) in shifts.iter_mut().zip(moved) {
            let mut own = std::mem::take(&mut slopes[variable]);
            own.add_scaled(self.of_intensity[variable], &intensity);
            self.of_backgrounds
                .iter()
                .zip(&block.backgrounds)
                .for_each(|(factors, density)| own.add_scaled(factors[variable], density));
            shift.add_product(1.0, &own, &block.weight);
        }
    }
}

/// Σⱼ uⱼuⱼᵀ over one MC sample, where uⱼ adds those of the data sets that it normalises. The points are the
/// same, with second derivatives and with first ones alone.
pub(crate) fn gradient_variance<'a>(
    sets: &[&'a EventLikelihood<'a>],
    [jets, slopes]: [&Point; 2],
) -> Result<Array2<f64>, StreamError> {
    let levers: Vec<Lever<'_>> = sets.iter().map(|set| Lever::new(set, jets)).collect::<Result<_, _>>()?;
    let moved: Vec<usize> =
        (0..jets.variables()).filter(|variable| levers.iter().any(|lever| lever.moves(*variable))).collect();
    let empty = || Products::zeros(moved.len());
    let add = |mut sums: Products, blocks: Vec<&CachedBlock>| {
        let mut shifts = vec![Column::ZERO; moved.len()];
        levers.iter().zip(blocks).for_each(|(lever, block)| lever.add(&mut shifts, &moved, block, slopes));
        sums.add(&paired(&shifts), &Column::ONE);
        sums
    };
    let sums = match sets.iter().map(|set| set.normalisation.kept.as_ref()).collect::<Option<Vec<_>>>() {
        _ if moved.is_empty() => empty(),
        Some(kept) => {
            let side_by_side =
                |sums, index: &usize| add(sums, kept.iter().map(|blocks| &blocks[*index]).collect());
            let indices: Vec<usize> = (0..kept[0].len()).collect();
            tree_reduce(
                &indices,
                BLOCKS_PER_TASK,
                &|indices| indices.iter().fold(empty(), side_by_side),
                &|mut sums, part| {
                    sums += &part;
                    sums
                },
            )
        }
        None => {
            let side_by_side = |sums, events: &EventBlock| {
                let blocks: Vec<CachedBlock> =
                    sets.iter().map(|set| set.normalisation.block(events)).collect::<Result<_, _>>()?;
                Ok(add(sums, blocks.iter().collect()))
            };
            let sum_batch = |batch: Batch| batch.blocks.iter().try_fold(empty(), side_by_side);
            fold_batches(&*sets[0].normalisation.mc.plain, empty(), sum_batch, |sums, part| {
                *sums += &part;
                Ok(())
            })?
        }
    };
    Ok(sums.scattered(&moved, jets.variables()))
}
