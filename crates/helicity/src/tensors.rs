//! The angular tensor of a tree of decays: its amplitude for each spin of the mother and each helicity of its leaves.

use std::collections::HashMap;
use std::f64::consts::FRAC_1_SQRT_2;
use std::rc::Rc;

use argand_chains::sign_of;
use argand_core::tape::TapeValue;
use argand_core::{Species, Subset};
use ndarray::Array2;

use crate::algebra::{Algebra, Spinor, TapeComplex, TapeMomentum};
use crate::covariant::{self, Motion};
use crate::definition::{Tree, WaveForm};

/// All that a tree's angular tensor depends on. Resonances of one spin share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AngularTree {
    Particle(usize),
    Decay { twice_spin: usize, form: WaveForm, daughters: Vec<AngularTree> },
}

/// A particle at the end of a tree.
pub(crate) struct Leaf {
    pub(crate) species: Species,
    pub(crate) momentum: TapeMomentum,
    pub(crate) mass: TapeValue,
    /// How far its next helicity lies from this one, among the states of all the leaves.
    pub(crate) stride: usize,
}

/// The amplitudes of a tree, with a row for each projection of the mother's spin.
pub(crate) struct Tensor {
    /// For each column, the position of its helicities among the states of all the leaves.
    states: Vec<usize>,
    values: Array2<TapeComplex>,
}

/// A position among the frames that have been reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FrameId(usize);

/// A decay in two, as seen from one frame.
#[derive(Clone, Copy)]
struct Split {
    /// The rotation that takes z to the first daughter's direction.
    rotation: Spinor,
    momentum: TapeValue,
    /// Each daughter's helicity frame.
    frames: [FrameId; 2],
}

/// This records the tensors of trees over one set of leaves, and each frame and subtree only once.
pub(crate) struct TensorRecorder {
    leaves: Vec<Leaf>,
    frames: Vec<Spinor>,
    splits: HashMap<(FrameId, [Subset; 2]), Split>,
    wigners: HashMap<(FrameId, usize), Rc<[Vec<TapeComplex>]>>,
    tensors: HashMap<(FrameId, AngularTree), Rc<Tensor>>,
    /// The frame in which each leaf's helicity is counted, which is the first in which a tree reached it.
    references: HashMap<usize, FrameId>,
}

impl AngularTree {
    /// Takes the wave that `choices` gives at each vertex in turn.
    pub(crate) fn new(tree: &Tree, choices: &mut impl Iterator<Item = usize>) -> Self {
        match tree {
            Tree::Particle(position) => Self::Particle(*position),
            Tree::Decay(vertex, daughters) => Self::Decay {
                twice_spin: vertex.mother.spin_parity.twice_spin,
                form: vertex.waves[choices.next().unwrap_or_default()].form.clone(),
                daughters: daughters.iter().map(|daughter| Self::new(daughter, choices)).collect(),
            },
        }
    }

    fn subset(&self) -> Subset {
        match self {
            Self::Particle(position) => Subset::of([*position]),
            Self::Decay { daughters, .. } => daughters.iter().map(Self::subset).collect(),
        }
    }
}

impl Tensor {
    /// Lists the states of two tensors together, the second's running faster.
    fn joint_states(&self, other: &Self) -> Vec<usize> {
        self.states.iter().flat_map(|first| other.states.iter().map(move |second| first + second)).collect()
    }
}

impl TensorRecorder {
    /// Starts from the frame that `root` takes the leaves' momenta into, in which their mother is at rest.
    pub(crate) fn new(leaves: Vec<Leaf>, root: Spinor) -> Self {
        Self {
            leaves,
            frames: vec![root],
            splits: HashMap::new(),
            wigners: HashMap::new(),
            tensors: HashMap::new(),
            references: HashMap::new(),
        }
    }

    /// Records a whole tree's amplitudes. The columns are the leaves' states in their order.
    pub(crate) fn amplitudes(&mut self, algebra: &mut Algebra, tree: &AngularTree) -> Array2<TapeComplex> {
        let tensor = self.tensor(algebra, FrameId(0), tree);
        let mut ordered = tensor.values.clone();
        for (column, state) in tensor.values.columns().into_iter().zip(&tensor.states) {
            ordered.column_mut(*state).assign(&column);
        }
        ordered
    }

    /// Returns the frame that a leaf's helicity refers to, once a tree has reached it.
    pub(crate) fn reference_frame(&self, leaf: usize) -> Spinor {
        self.references.get(&leaf).map_or(Spinor::IDENTITY, |frame| self.frames[frame.0])
    }

    fn momentum(&self, algebra: &mut Algebra, subset: Subset) -> TapeMomentum {
        algebra.total(&Vec::from_iter(subset.members().map(|leaf| self.leaves[leaf].momentum)))
    }

    fn mass(&self, algebra: &mut Algebra, subset: Subset) -> TapeValue {
        if let [leaf] = Vec::from_iter(subset.members())[..] {
            return self.leaves[leaf].mass;
        }
        let momentum = self.momentum(algebra, subset);
        algebra.mass(momentum)
    }

    fn three_momentum(&self, algebra: &mut Algebra, frame: FrameId, subset: Subset) -> [TapeValue; 3] {
        let momentum = self.momentum(algebra, subset);
        let [_, space @ ..] = algebra.in_frame(self.frames[frame.0], momentum);
        space
    }

    fn split(&mut self, algebra: &mut Algebra, frame: FrameId, daughters: [Subset; 2]) -> Split {
        if let Some(known) = self.splits.get(&(frame, daughters)) {
            return *known;
        }
        let direction = self.three_momentum(algebra, frame, daughters[0]);
        let rotation = algebra.pointing(direction);
        let momentum = algebra.length(&direction);
        let frames =
            [(daughters[0], rotation), (daughters[1], rotation.reversed())].map(|(daughter, pointing)| {
                let turned = algebra.then(self.frames[frame.0], pointing.inverse());
                let mass = self.mass(algebra, daughter);
                let boost = if mass.is_zero() { Spinor::IDENTITY } else { algebra.stopping(momentum, mass) };
                self.frames.push(algebra.then(turned, boost));
                FrameId(self.frames.len() - 1)
            });
        *self.splits.entry((frame, daughters)).or_insert(Split { rotation, momentum, frames })
    }

    fn tensor(&mut self, algebra: &mut Algebra, frame: FrameId, tree: &AngularTree) -> Rc<Tensor> {
        let key = (frame, tree.clone());
        if let Some(known) = self.tensors.get(&key) {
            return known.clone();
        }
        let tensor = match tree {
            AngularTree::Particle(leaf) => self.aligned(algebra, frame, *leaf),
            AngularTree::Decay { twice_spin, form, daughters } => match &daughters[..] {
                [first, second] => self.two_body(algebra, frame, *twice_spin, form, [first, second]),
                _ => self.direct(algebra, frame, *twice_spin, daughters),
            },
        };
        self.tensors.entry(key).or_insert(tensor.into()).clone()
    }

    /// Turns a leaf's helicity in one tree's frame into that in its reference frame. The two differ by a rotation, or
    /// for a massless particle by a phase.
    fn aligned(&mut self, algebra: &mut Algebra, frame: FrameId, leaf: usize) -> Tensor {
        let reference = *self.references.entry(leaf).or_insert(frame);
        let Leaf { species, stride, .. } = &self.leaves[leaf];
        let twice_spin = species.spin_parity.twice_spin;
        let mut turn = Spinor::IDENTITY;
        if reference != frame && twice_spin > 0 {
            turn = algebra.then(self.frames[frame.0].inverse(), self.frames[reference.0]);
        }
        if species.is_massless {
            let corner = turn.0[0][0];
            let size = algebra.length(&[corner.re, corner.im]);
            let phase =
                TapeComplex { re: algebra.ratio(corner.re, size), im: algebra.ratio(corner.im, size) };
            turn = Spinor::diagonal(phase, phase.conj());
        }
        let wigner = algebra.wigner(twice_spin, turn);
        let kept = Vec::from_iter(
            species.projections().zip(wigner).filter(|(helicity, _)| species.has_helicity(*helicity)),
        );
        Tensor {
            states: (0..kept.len()).map(|helicity| helicity * stride).collect(),
            values: Array2::from_shape_fn((twice_spin + 1, kept.len()), |(in_tree, column)| {
                kept[column].1[in_tree]
            }),
        }
    }

    fn motion(&self, algebra: &mut Algebra, daughters: [Subset; 2], momentum: TapeValue) -> Motion {
        let velocities = daughters.map(|daughter| {
            let mass = self.mass(algebra, daughter);
            algebra.ratio(momentum, mass)
        });
        let gammas = velocities.map(|velocity| algebra.length(&[TapeValue::ONE, velocity]));
        Motion {
            mother_mass: self.mass(algebra, daughters[0].union(daughters[1])),
            gammas,
            relative_gamma: algebra
                .recorder
                .sum([(1.0, gammas[0], gammas[1]), (1.0, velocities[0], velocities[1])]),
        }
    }

    /// Records T\[m\] = Σ D*\[m, λ_b − λ_c\] H\[λ_b, λ_c\] (−1)^(j_c − λ_c) T_b\[λ_b\] T_c\[λ_c\].
    fn two_body(
        &mut self,
        algebra: &mut Algebra,
        frame: FrameId,
        twice_spin: usize,
        form: &WaveForm,
        daughters: [&AngularTree; 2],
    ) -> Tensor {
        let subsets = daughters.map(AngularTree::subset);
        let split = self.split(algebra, frame, subsets);
        let [first, second] = [0, 1].map(|side| self.tensor(algebra, split.frames[side], daughters[side]));
        let spins = [&first, &second].map(|tensor| tensor.values.nrows() - 1);
        let couplings = match form {
            WaveForm::Covariant(wave) => {
                let motion = self.motion(algebra, subsets, split.momentum);
                covariant::couplings(algebra, *wave, twice_spin / 2, spins.map(|spin| spin / 2), motion)
            }
            WaveForm::Matrix(entries) => {
                Array2::from_shape_fn(spins.map(|spin| spin + 1), |(row, column)| {
                    TapeValue::constant(entries[row * (spins[1] + 1) + column].get()).into()
                })
            }
            WaveForm::Direct => Array2::default(spins.map(|spin| spin + 1)),
        };
        let wigner = self.wigners.entry((split.frames[0], twice_spin));
        let wigner = wigner.or_insert_with(|| algebra.wigner(twice_spin, split.rotation).into()).clone();

        let states = first.joint_states(&second);
        let mut values = Array2::default((twice_spin + 1, states.len()));
        for (mut amplitudes, rotated) in values.rows_mut().into_iter().zip(wigner.iter()) {
            let vertex = Array2::from_shape_fn(couplings.dim(), |(row, column)| {
                let difference = (twice_spin + spins[1] + 2 * row).checked_sub(spins[0] + 2 * column);
                let entry = difference
                    .and_then(|twice_index| rotated.get(twice_index / 2))
                    .copied()
                    .unwrap_or_default();
                algebra.product(entry.conj().scaled(sign_of(column as i32)), couplings[[row, column]])
            });
            let with_first = algebra.matrix_product(first.values.t(), vertex.view());
            let with_both = algebra.matrix_product(with_first.view(), second.values.view());
            amplitudes.iter_mut().zip(with_both).for_each(|(amplitude, value)| *amplitude = value);
        }
        Tensor { states, values }
    }

    /// Records a decay to three spinless daughters: 1 for a spinless mother, and for a vector of mass M its
    /// polarisation along M p₁ × p₂.
    fn direct(
        &mut self,
        algebra: &mut Algebra,
        frame: FrameId,
        twice_spin: usize,
        daughters: &[AngularTree],
    ) -> Tensor {
        let all: Subset = daughters.iter().map(AngularTree::subset).collect();
        let mut vertex = vec![TapeComplex::ONE];
        if twice_spin > 0 {
            let [a, b] =
                [0, 1].map(|daughter| self.three_momentum(algebra, frame, daughters[daughter].subset()));
            let mass = self.mass(algebra, all);
            let [x, y, z] = [[1, 2], [2, 0], [0, 1]].map(|[i, j]| {
                let normal = algebra.recorder.sum([(1.0, a[i], b[j]), (-1.0, a[j], b[i])]);
                algebra.recorder.product(mass, normal)
            });
            let across = TapeComplex { re: x, im: y }.scaled(FRAC_1_SQRT_2);
            vertex = vec![across.scaled(-1.0), z.into(), across.conj()];
        }
        let mut whole = Tensor {
            states: vec![0],
            values: Array2::from_shape_fn((vertex.len(), 1), |(row, _)| vertex[row]),
        };
        for daughter in daughters {
            let split = self.split(algebra, frame, [daughter.subset(), all.without(daughter.subset())]);
            let inner = self.tensor(algebra, split.frames[0], daughter);
            let states = whole.joint_states(&inner);
            let width = inner.states.len();
            let values = Array2::from_shape_fn((vertex.len(), states.len()), |(row, column)| {
                algebra.product(whole.values[[row, column / width]], inner.values[[0, column % width]])
            });
            whole = Tensor { states, values };
        }
        whole
    }
}
