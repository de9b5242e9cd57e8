//! Quantities that take an integral of the fitted model, with their derivatives in the variables.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Batch, Column, EventBlock, Jet, Observable, Point, Subset, Term, fold_batches,
};
use argand_fractions::{MeanIntensities, RegionIndicator, SamplingError};
use argand_spec::VectorPair;
use ndarray::Array1;

use crate::analysis::{DataSet, Generating};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::sample::options::Options;

/// A correction to the efficiency does not change it by more than this factor.
const LARGEST_CORRECTION: f64 = 2.5;

/// A way to take means over phase space: [`MeanIntensities::new`], or a coarser one for the shifts of many variations.
pub(super) type Integrator<'a> = dyn Fn(&dyn AmplitudeSource, [&Point; 2], &RegionIndicator<'_>) -> Result<MeanIntensities, SamplingError>
    + 'a;

pub(super) fn mean_intensity(
    model: &Model,
    source: &dyn AmplitudeSource,
    points: [&Point; 2],
    integrate: &Integrator<'_>,
) -> Result<Jet> {
    Ok(integrate(source, points, &|_| Column::ZERO)
        .map_err(|error| model.error(error))?
        .everywhere
        .swap_remove(0))
}

/// The sum of weight times intensity over a data set's MC, over the mean intensity in flat phase space. This is the
/// efficiency up to a factor that does not depend on the model.
pub(super) struct SelectedRate {
    pub(super) sum: Jet,
    /// The sum of the terms' squares.
    squares: f64,
}

/// Sums weight times intensity over a data set's MC, and the squares of those terms.
pub(super) fn mc_sums(
    set: &DataSet,
    source: &dyn AmplitudeSource,
    point: &Point,
    options: &Options,
) -> Result<(Jet, f64)> {
    let couplings = source.couplings(point);
    let size = point.variables();
    // The sum's slopes, the sum, and the sum of squares.
    let add = |mut sums: Array1<f64>, events: &EventBlock| {
        let intensity = source.intensity(events, &couplings, point);
        let weighted = intensity.value().product(1.0, &events.weight);
        intensity
            .slopes()
            .for_each(|(variable, slope)| sums[variable] += slope.product(1.0, &events.weight).sum());
        sums[size] += weighted.sum();
        sums[size + 1] += weighted.product(1.0, &weighted).sum();
        sums
    };
    let mc = DataSet { backgrounds: Vec::new(), ..set.clone() }
        .transformed_mc(Arc::new(set.mc.watched("reading MC", options)));
    let sums = fold_batches(
        &mc,
        Array1::zeros(size + 2),
        |batch: Batch| Ok(batch.blocks.iter().fold(Array1::zeros(size + 2), add)),
        |sums, part| {
            *sums += &part;
            Ok(())
        },
    )
    .map_err(Error::from_stream)?;
    let mut selected = Jet::from(sums[size]);
    (0..size).for_each(|variable| selected.set_term(Term::First(variable as _), sums[variable]));
    Ok((selected, sums[size + 1]))
}

/// Sums a model over a data set's MC. The `points` are the same, without and with derivatives.
pub(super) fn selected_rate(
    set: &DataSet,
    (model, source): (&Model, &dyn AmplitudeSource),
    points: [&Point; 2],
    options: &Options,
) -> Result<SelectedRate> {
    let (selected, squares) = mc_sums(set, source, points[1], options)?;
    let mean = mean_intensity(model, source, points, &MeanIntensities::new)?;
    Ok(SelectedRate { sum: selected / &mean, squares: squares / mean.number().powi(2) })
}

/// The efficiency for events that follow the model, and its error from the MC's size. So many events were
/// `generated` for the data set's MC.
pub(super) fn efficiency(
    set: &DataSet,
    rate: &SelectedRate,
    generated: u64,
    options: &Options,
) -> Result<(Jet, f64)> {
    let generating = match &set.generating {
        None => 1.0,
        Some(Generating::Model(generator)) => {
            let model = &generator.model;
            mean_intensity(model, model.frozen_source(), [&model.point(); 2], &MeanIntensities::new)?.number()
        }
        Some(Generating::Column(_)) => return Err(set.mc.error("the scale of a column of generating densities is not known, so there is no efficiency; fit with `--mc-model`")),
    };
    if generated < set.mc.kept() {
        return Err(Error::option(
            "--generated",
            format!(
                "the MC holds {} events, more than {generated}; give the number that were generated before any selection",
                set.mc.kept()
            ),
        ));
    }
    let mean_weight = set
        .mc
        .file()
        .map(|_| set.mc.audit(options))
        .transpose()?
        .map(|audit| audit.sum_of_weights / audit.kept as f64);
    if let Some(mean) =
        mean_weight.filter(|mean| !(1.0 / LARGEST_CORRECTION..=LARGEST_CORRECTION).contains(mean))
    {
        return Err(set.mc.error(format!(
            "its weights average {mean:.3}, and would multiply the efficiency by that; they must be corrections near 1, so divide any normalisation out of them and fit again"
        )));
    }
    let scale = generating / generated as f64;
    // Only the selected events are at hand, so the model's scatter over the generated ones is in the error too.
    let error = (rate.squares - rate.sum.number().powi(2) / generated as f64).max(0.0).sqrt() * scale;
    let efficiency = rate.sum.clone() * scale;
    if efficiency.number() > 1.01 + 5.0 * error {
        return Err(Error::option(
            "--generated",
            format!(
                "this gives an efficiency of {:.2}, which is above 1; check the number, the MC's weights, and that the MC is flat or has its `--mc-model`",
                efficiency.number()
            ),
        ));
    }
    Ok((efficiency, error))
}

/// For each pair of vectors that the parent decays to: its name, and its longitudinal, parallel and perpendicular shares.
///
/// They follow from two angular moments of the pair's coherent sum, ⟨cos²θ⟩ = (1 + 2f_L)/5 and
/// ⟨cos 2φ⟩ = (f_∥ − f_⊥)/2. Identical particles are told apart for this, or no angle would belong to one vector.
pub(super) fn polarisations(
    model: &Model,
    points: [&Point; 2],
    integrate: &Integrator<'_>,
) -> Result<Vec<(String, [Jet; 3])>> {
    let of_pair = |VectorPair { name, source, daughters }: VectorPair| {
        let moment = |angle: Observable, of: fn(f64) -> f64| {
            let means = integrate(&*source, points, &|events| angle.evaluate(events).map(of))
                .map_err(|error| model.error(error))?;
            Ok::<_, Error>(&means.inside[0] / &means.everywhere[0])
        };
        let helicity = Observable::helicity_of([daughters[0], daughters[1]], source.decay());
        let longitudinal = (moment(helicity, |cos| cos * cos)? * 5.0 - 1.0) * 0.5;
        let transverse = (1.0 - &longitudinal) * 0.5;
        let difference =
            moment(Observable::PlaneAngle(daughters.map(|daughter| Subset::of([daughter]))), |angle| {
                (2.0 * angle).cos()
            })?;
        Ok((name, [longitudinal, &transverse + &difference, transverse - difference]))
    };
    model.source_model().vector_pairs(points[1]).into_iter().map(of_pair).collect()
}
