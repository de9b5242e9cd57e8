//! The largest intensity in phase space.

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, BLOCK, EventBlock, Point, SamplingChannel};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::mixture::{ChannelMixture, MAX_DIMENSIONS};

/// Each channel is searched from so many starts.
const STARTS: u64 = 4;

/// A climb takes this many steps.
const STEPS: i32 = 40;
/// Each step is shorter than the last by this factor.
const SHRINKING: f64 = 0.8;

/// The search stays this far from the faces of a cube. A running width inside a cascade vanishes at its threshold, so
/// the intensity can rise without bound there, in a region too small to hold an event.
const MARGIN: f64 = 1e-4;

/// A place in a channel's unit cube.
type CubePoint = [f64; MAX_DIMENSIONS];

/// Returns the largest intensity that a search finds, by climbing from the best of a few thousand points in each
/// sampling channel. In its own channel even a narrow peak is broad, and the edges of phase space are the faces of
/// a cube.
pub fn highest(source: &dyn AmplitudeSource, point: &Point) -> Result<f64, SamplingError> {
    let couplings = source.couplings(point);
    let intensity = |events: &EventBlock| source.intensity(events, &couplings, point).value().clone();
    let mixture = ChannelMixture::adapted(source, point, intensity)?;
    let dimensions = SamplingChannel::dimensions(source.decay());
    let climb = |index: u64| {
        let mut generator = stream(0, Purpose::ModelEvents, index);
        let mut best = (0.0, [0.5; MAX_DIMENSIONS]);
        // The first few rounds look everywhere.
        for step in -8..STEPS {
            let near = |generator: &mut ChaCha8Rng, coordinate: f64| match step {
                ..0 => generator.random_range(MARGIN..1.0 - MARGIN),
                _ => (coordinate + 0.2 * SHRINKING.powi(step) * generator.sample::<f64, _>(StandardNormal))
                    .clamp(MARGIN, 1.0 - MARGIN),
            };
            let mut places: Vec<CubePoint> = vec![best.1; BLOCK];
            for coordinate in places.iter_mut().flat_map(|place| &mut place[..dimensions]) {
                *coordinate = near(&mut generator, *coordinate);
            }
            let momenta: Vec<_> =
                places.iter().map(|place| mixture.event((index / STARTS) as usize, place)).collect();
            let values = intensity(&mixture.block(&momenta, 0)).lanes();
            for (value, place) in values.iter().zip(places) {
                if value.is_finite() && *value > best.0 {
                    best = (*value, place);
                }
            }
        }
        best.0
    };
    Ok((0..STARTS * mixture.shares.len() as u64).into_par_iter().map(climb).reduce(|| 0.0, f64::max))
}
