//! Whether a sample's events are turned every way, as those of a polarised parent must be.

use argand_core::{
    Batch, Column, Decay, EventBlock, EventStream, FirstBatches, StreamError, Subset, fold_batches,
};

/// The determinant of ⟨n nᵀ⟩ is 1/27 for isotropic directions n, and 0 for those in one plane. Even a detector that
/// saw only |cos θ| < 0.2 would give more than this.
const FLATTEST: f64 = 1e-3;
/// Fewer events say nothing.
const FEWEST_EVENTS: f64 = 20.0;

/// A direction that lies in one plane in all events of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confined {
    /// The direction of this prompt particle.
    Particle(Subset),
    /// The normal of the plane of these two.
    Normal([Subset; 2]),
}

/// The sums of n nᵀ.
type Moments = [[f64; 3]; 3];

impl Confined {
    fn moments(self, events: &EventBlock, decay: &Decay) -> Moments {
        let particles = match self {
            Self::Particle(particle) => vec![events.momentum(particle)],
            Self::Normal(pair) => pair.map(|particle| events.momentum(particle)).into(),
        };
        let vector = match &decay.frame.at_rest(&particles, &events.momentum(decay.all()))[..] {
            [a, b] => [[2, 3], [3, 1], [1, 2]]
                .map(|[i, j]| Column::sum_of_products([(1.0, &a[i], &b[j]), (-1.0, &a[j], &b[i])])),
            momenta => [1, 2, 3].map(|axis| momenta[0][axis].clone()),
        };
        let square = Column::sum_of_products(vector.iter().map(|part| (1.0, part, part)));
        let scale = Column::combine([&square, &events.weight], |[square, weight]| {
            if square * weight != 0.0 { 1.0 / square } else { 0.0 }
        });
        vector
            .each_ref()
            .map(|row| vector.each_ref().map(|column| row.product(1.0, column).product(1.0, &scale).sum()))
    }

    fn holds_in(self, sample: &dyn EventStream, decay: &Decay) -> Result<bool, StreamError> {
        let of_batch =
            |batch: Batch| Ok(Vec::from_iter(batch.blocks.iter().map(|events| self.moments(events, decay))));
        let [a, b, c] = fold_batches(sample, Moments::default(), of_batch, |sums, blocks| {
            for block in blocks {
                sums.as_flattened_mut()
                    .iter_mut()
                    .zip(block.as_flattened())
                    .for_each(|(sum, part)| *sum += part);
            }
            Ok(())
        })?;
        let events = a[0] + b[1] + c[2];
        let determinant: f64 = [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
            .iter()
            .map(|&[i, j, k]| a[i] * (b[j] * c[k] - b[k] * c[j]))
            .sum();
        Ok(events > FEWEST_EVENTS && determinant < FLATTEST * events.powi(3))
    }
}

/// Finds a direction in the parent's frame that never leaves one plane, as happens when a generator does not turn its
/// events at random. Only a sample whose first events show one is read whole.
pub fn confined_direction(sample: &dyn EventStream, decay: &Decay) -> Result<Option<Confined>, StreamError> {
    let prompt = decay.prompt();
    let normals = (1..prompt.len())
        .filter(|_| prompt.len() > 2)
        .map(|second| Confined::Normal([prompt[second - 1], prompt[second]]));
    let first_events = fold_batches(&FirstBatches(sample), Vec::new(), Ok, |batches, batch| {
        batches.push(batch);
        Ok(())
    })?;
    for direction in prompt.iter().copied().map(Confined::Particle).chain(normals) {
        if direction.holds_in(&first_events, decay)? && direction.holds_in(sample, decay)? {
            return Ok(Some(direction));
        }
    }
    Ok(None)
}
