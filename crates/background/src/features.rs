//! What the trees are shown of an event.

use argand_core::kinematics::dot;
use argand_core::{Column, Decay, EventBlock, Observable, Subset};

/// Kinematic variables, in the single precision that trees compare in.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    pub(crate) observables: Vec<Observable>,
    /// Pairs of identical particles. Putting each in order, one after another, sorts them all.
    twins: Vec<[usize; 2]>,
}

impl Features {
    /// Every sub-system's mass, every pair's helicity angle, and the angles between decay planes. A momentum
    /// in the parent's frame falls as the others' mass rises, so it would offer a tree no new cut.
    pub(crate) fn standard(decay: &Decay) -> Vec<Observable> {
        let all = decay.all();
        let parts = || all.subsets().into_iter().filter(|subset| (2..all.size()).contains(&subset.size()));
        let mut observables: Vec<Observable> = parts().map(Observable::Mass).collect();
        for pair in parts().filter(|subset| subset.size() == 2) {
            let order: Vec<usize> = pair.members().chain(all.without(pair).members()).collect();
            observables.push(Observable::CosHelicity { a: order[0], b: order[1], mother: all });
            if let &[0, b, c, d] = order.as_slice() {
                observables.push(Observable::PlaneAngle([0, b, c, d]));
            }
        }
        observables
    }

    /// With `is_symmetric`, identical particles are sorted by energy first, so their labels do not matter.
    pub(crate) fn new(observables: Vec<Observable>, decay: &Decay, is_symmetric: bool) -> Self {
        let pairs = (0..decay.finals.len()).flat_map(|a| (a + 1..decay.finals.len()).map(move |b| [a, b]));
        let are_twins =
            |[a, b]: &[usize; 2]| is_symmetric && decay.finals[*a].particle == decay.finals[*b].particle;
        Self { observables, twins: pairs.filter(are_twins).collect() }
    }

    /// A row of features for each of the block's rows.
    pub(crate) fn of(&self, events: &EventBlock) -> Vec<f32> {
        let mut sorted = EventBlock::new(events.momenta.clone(), events.first_row, events.rows);
        for &[a, b] in &self.twins {
            let parent = sorted.momentum(Subset::of(0..events.momenta.len()));
            let [first, second] = [a, b].map(|twin| sorted.momenta[twin].clone());
            let lead = Column::combine([&dot(&first, &parent), &dot(&second, &parent)], |[a, b]| a - b);
            let pick = |ahead: &Column, behind: &Column| {
                Column::combine(
                    [&lead, ahead, behind],
                    |[lead, ahead, behind]| if lead >= 0.0 { ahead } else { behind },
                )
            };
            sorted.momenta[a] = [0, 1, 2, 3].map(|axis| pick(&first[axis], &second[axis]));
            sorted.momenta[b] = [0, 1, 2, 3].map(|axis| pick(&second[axis], &first[axis]));
        }
        let columns: Vec<Column> =
            self.observables.iter().map(|observable| observable.evaluate(&sorted)).collect();
        (0..events.rows).flat_map(|lane| columns.iter().map(move |column| column.get(lane) as f32)).collect()
    }
}

/// Which of `count` folds holds an event out. It follows from the event alone, so it is the same in every file.
pub(crate) fn fold_of(features: &[f32], count: usize) -> usize {
    let mut hash = crc32fast::Hasher::new();
    features.iter().take(2).for_each(|feature| hash.update(&feature.to_le_bytes()));
    hash.finalize() as usize % count
}
