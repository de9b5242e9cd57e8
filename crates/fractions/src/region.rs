//! Fit fractions inside a part of phase space.

use argand_core::{AmplitudeSource, BLOCK, Column, EventBlock, Point};
use argand_likelihood::CachedBlock;
use ndarray::Array1;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::neighbourhood::Neighbourhood;
use crate::points::IntegrationPoints;
use crate::uncertainty::Uncertainty;

/// The integrals are estimated this many times independently, and the scatter is the integration error.
const REPLICAS: usize = 8;
/// Each replica takes points until this many are inside the region.
const POINTS_INSIDE: usize = 8192;
/// A replica gives up after this many times the smallest set of integration points.
const MOST_MULTIPLES: usize = 256;

/// A region is a function that gives 1 for the events of a block that are inside, and 0 for the others.
pub type RegionIndicator<'a> = dyn Fn(&EventBlock) -> Column + Sync + 'a;

/// One fraction inside a region.
#[derive(Clone, Copy, Debug)]
pub struct FractionInside {
    pub value: f64,
    /// The fraction's error, to first order in the parameters and with the integration error included.
    pub error: Option<f64>,
}

/// Returns one replica's points inside the region, packed into blocks.
fn blocks_inside(
    source: &dyn AmplitudeSource,
    points: &IntegrationPoints,
    region: &RegionIndicator<'_>,
    replica: usize,
) -> Vec<CachedBlock> {
    let mut momenta: Vec<Vec<[f64; 4]>> = Vec::new();
    let mut weights = Vec::new();
    for multiple in 0..MOST_MULTIPLES {
        for events in points.tasks(multiple..multiple + 1).iter().map(|task| points.events(task, replica)) {
            let weight = events.weight.product(1.0, &region(&events));
            for lane in (0..events.rows).filter(|lane| weight.get(*lane) != 0.0) {
                momenta.push(
                    events
                        .momenta
                        .iter()
                        .map(|particle| particle.each_ref().map(|axis| axis.get(lane)))
                        .collect(),
                );
                weights.push(weight.get(lane));
            }
        }
        if weights.len() >= POINTS_INSIDE {
            break;
        }
    }
    let block = |(momenta, weights): (&[Vec<[f64; 4]>], &[f64])| {
        let events = EventBlock::from_events(momenta, source.decay().finals.len(), 0);
        let weight = events.weight.product(1.0, &Column::from_slice(weights));
        CachedBlock::new(source, &EventBlock { weight, ..events })
    };
    momenta.chunks(BLOCK).zip(weights.chunks(BLOCK)).map(block).collect()
}

/// Returns the fractions of the components and the groups, with both integrals taken over the region alone. The
/// result is `None` if the region is too small for any point to be found in it.
pub fn fractions_inside(
    source: &dyn AmplitudeSource,
    point: &Point,
    region: &RegionIndicator<'_>,
    uncertainty: Option<&Uncertainty<'_>>,
) -> Result<Option<Vec<FractionInside>>, SamplingError> {
    let points = IntegrationPoints::new(source, point)?;
    let replica =
        |index: usize| Neighbourhood::over(source, point, blocks_inside(source, &points, region, index));
    let replicas: Vec<Neighbourhood<'_>> = (0..REPLICAS).into_par_iter().map(replica).collect();
    let values: Option<Vec<_>> = replicas.iter().map(|replica| replica.at(point)).collect();
    let Some(values) = values else { return Ok(None) };
    let errors = uncertainty.and_then(|uncertainty| replicas[0].linear_errors(uncertainty));
    let fraction = |index: usize| {
        let estimates = Array1::from_iter(values.iter().map(|replica| replica.fractions[index]));
        let integration = estimates.std(1.0) / (REPLICAS as f64).sqrt();
        FractionInside {
            value: estimates.sum() / REPLICAS as f64,
            error: errors.as_ref().map(|errors| errors.fractions[index].hypot(integration)),
        }
    };
    Ok(Some((0..source.basis().reported().count()).map(fraction).collect()))
}
