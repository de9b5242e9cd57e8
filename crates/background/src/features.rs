//! What the trees are shown of an event.

use argand_core::{Column, Decay, EventBlock, Observable, Twins};

/// Kinematic variables, in the single precision that trees compare in.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    pub(crate) observables: Vec<Observable>,
    twins: Vec<Twins>,
}

impl Features {
    /// Returns every sub-system's mass, every pair's helicity angle, the angles between decay planes, and those of
    /// narrow decays and of production. A momentum in the parent's frame falls as the others' mass rises, so it would
    /// offer a tree no new cut.
    pub(crate) fn standard(decay: &Decay) -> Vec<Observable> {
        let all = decay.all();
        let mut observables: Vec<Observable> = decay.subsystems().into_iter().map(Observable::Mass).collect();
        for pair in decay.subsystems() {
            let [a, b] = decay.parts(pair)[..] else { continue };
            observables.push(Observable::CosHelicity { a, b, mother: all });
            match decay.parts(all.without(pair))[..] {
                [c, d] if a == decay.prompt()[0] => observables.push(Observable::PlaneAngle([a, b, c, d])),
                [_] if decay.is_oriented() => observables.push(Observable::PhiHelicity([a, b], decay.frame)),
                _ => {}
            }
        }
        [observables, Observable::narrow_angles(decay), Observable::production_angles(decay)].concat()
    }

    /// Makes features of these variables. With `is_symmetric`, identical particles are sorted by energy first, so
    /// their labels do not matter.
    pub(crate) fn new(observables: Vec<Observable>, decay: &Decay, is_symmetric: bool) -> Self {
        Self { observables, twins: if is_symmetric { decay.twins() } else { Vec::new() } }
    }

    /// Returns a row of features for each of the block's events.
    pub(crate) fn of(&self, events: &EventBlock) -> Vec<f32> {
        let sorted = events.sorted(&self.twins);
        let columns: Vec<Column> =
            self.observables.iter().map(|observable| observable.evaluate(&sorted)).collect();
        (0..events.rows).flat_map(|lane| columns.iter().map(move |column| column.get(lane) as f32)).collect()
    }
}

/// Returns which of `count` folds holds an event out. The event alone decides, so it is the same in every file.
pub(crate) fn fold_of(features: &[f32], count: usize) -> usize {
    let mut hash = crc32fast::Hasher::new();
    features.iter().take(2).for_each(|feature| hash.update(&feature.to_le_bytes()));
    hash.finalize() as usize % count
}
