//! The flat program that takes an event's momenta and fixed factors to each product's amplitudes.
//!
//! The event is first turned so that one prompt particle lies along z and another in the xz plane. With three of them
//! every frame, and so every angular tensor, is then real. The turn itself goes into the parent's spin density.

use argand_chains::sign_of;
use argand_core::tape::{Tape, TapeValue};
use argand_core::{Decay, Subset};
use ndarray::{Array2, Axis, Slice};
use num_complex::Complex64;

use crate::algebra::{Algebra, Spinor, TapeComplex, TapeMomentum};
use crate::definition::{HelicityDefinition, Tree, final_species};
use crate::expansion::{EndingTerm, Expansion, Product};
use crate::factors::Factor;
use crate::spin_states::{BasisCopy, ParentStates, SpinStates};
use crate::tensors::{Leaf, TensorRecorder};

/// This is added to a pivot, so that one which rounding has left near zero does no harm.
const PIVOT_FLOOR: f64 = 1e-13;

/// Turns some momenta that sum to zero into their standard orientation. Returns them, and the rotation that undoes it.
fn turned(algebra: &mut Algebra, momenta: &[TapeMomentum]) -> (Vec<TapeMomentum>, Spinor) {
    let [_, first @ ..] = momenta[0];
    let mut rotation = algebra.pointing(first);
    if momenta.len() > 2 {
        let [_, x, y, _] = algebra.in_frame(rotation.inverse(), momenta[1]);
        // The turn about y that takes z to (y, 0, x) has the cosine and the sine of half the azimuth.
        let [[cosine, _], [sine, _]] = algebra.pointing([y, TapeValue::ZERO, x]).0;
        let half_turn = TapeComplex { re: cosine.re, im: sine.re };
        rotation = algebra.then(Spinor::diagonal(half_turn.conj(), half_turn), rotation);
    }
    let mut turned =
        Vec::from_iter(momenta.iter().map(|momentum| algebra.in_frame(rotation.inverse(), *momentum)));
    // These components are zero but for rounding, and saying so takes them out of the program.
    for (position, momentum) in turned.iter_mut().enumerate() {
        if position == 0 || momenta.len() == 2 {
            momentum[1] = TapeValue::ZERO;
        }
        if position < 2 || momenta.len() == 3 {
            momentum[2] = TapeValue::ZERO;
        }
    }
    (turned, rotation)
}

/// Describes a decay's final particles as leaves. Only the `members` have states, in which the last runs fastest.
fn leaves(decay: &Decay, momenta: &[TapeMomentum], members: Subset) -> Vec<Leaf> {
    let species = final_species(decay);
    let leaf = |(position, momentum): (usize, &TapeMomentum)| Leaf {
        species: species[position].clone(),
        momentum: *momentum,
        mass: TapeValue::constant(decay.finals[position].mass),
        stride: members
            .members()
            .filter(|later| *later > position)
            .map(|later| species[later].helicities().len())
            .product(),
    };
    momenta.iter().enumerate().map(leaf).collect()
}

/// Returns rows u with Σ u u† equal to that of the given `rows` plus its mirror image, by Cholesky's method.
fn with_mirror_image(algebra: &mut Algebra, rows: &Array2<TapeComplex>) -> Array2<TapeComplex> {
    let size = rows.ncols();
    let mut factor = Array2::<TapeComplex>::default((size, size));
    for pivot in 0..size {
        let rest = Vec::from_iter((pivot..size).map(|other| {
            let sign = sign_of((other - pivot) as i32);
            let direct = rows.rows().into_iter().map(|row| (row[other], row[pivot].conj()));
            let mirrored = rows
                .rows()
                .into_iter()
                .map(|row| (row[size - 1 - other].scaled(sign), row[size - 1 - pivot].conj()));
            let taken =
                factor.rows().into_iter().take(pivot).map(|row| (row[other].scaled(-1.0), row[pivot].conj()));
            algebra.dot(direct.chain(mirrored).chain(taken))
        }));
        let square = algebra.sum([rest[0].re, TapeValue::constant(PIVOT_FLOOR)]);
        let root = algebra.recorder.root(square);
        let inverse = algebra.recorder.inverse(root);
        factor[[pivot, pivot]] = root.into();
        for (other, entry) in (pivot..size).zip(rest).skip(1) {
            factor[[pivot, other]] = algebra.product(entry, inverse.into());
        }
    }
    factor
}

struct ProgramRecorder<'a> {
    definition: &'a HelicityDefinition,
    states: &'a SpinStates,
    algebra: Algebra,
    /// The final particles' momenta in the parent's frame.
    finals: Vec<TapeMomentum>,
    /// The rotation from the standard orientation to the parent's frame.
    orientation: Spinor,
    chains: TensorRecorder,
    factors: Vec<TapeComplex>,
}

impl<'a> ProgramRecorder<'a> {
    fn new(definition: &'a HelicityDefinition, states: &'a SpinStates, factors: &[Factor]) -> Self {
        let mut algebra = Algebra::default();
        let decay = &definition.decay;
        let mut inputs = 0..;
        let mut input = || algebra.recorder.input(inputs.next().unwrap_or_default());
        let finals: Vec<TapeMomentum> = decay.finals.iter().map(|_| [(); 4].map(|()| input())).collect();
        let factors = Vec::from_iter(factors.iter().map(|factor| {
            let value = TapeComplex { re: input(), im: input() };
            if matches!(factor, Factor::Lineshape { .. }) { value } else { value.re.into() }
        }));
        let of_particle = |particle: Subset| {
            algebra.total(&Vec::from_iter(particle.members().map(|member| finals[member])))
        };
        let momenta = Vec::from_iter(decay.prompt().into_iter().map(of_particle));
        let (standard, orientation) = turned(&mut algebra, &momenta);
        let mut prompt = leaves(&definition.prompt, &standard, definition.prompt.all());
        for ((leaf, ending), momentum) in prompt.iter_mut().zip(&definition.endings).zip(momenta) {
            // A narrow particle is brought to rest with the mass that its daughters have.
            if matches!(ending, Tree::Decay(..)) {
                leaf.mass = algebra.mass(momentum);
            }
        }
        let chains = TensorRecorder::new(prompt, Spinor::IDENTITY);
        Self { definition, states, algebra, finals, orientation, chains, factors }
    }

    /// Returns the rows that take the parent's spin states in the standard orientation to the states that are summed.
    /// If the density floats, those are its spin states in its own frame.
    fn parent_rows(&mut self) -> Array2<TapeComplex> {
        let size = self.definition.parent_states();
        let turn = if self.definition.decay.is_oriented() { self.orientation } else { Spinor::IDENTITY };
        let wigner = self.algebra.wigner(size - 1, turn);
        let turned = Array2::from_shape_fn((size, size), |(row, column)| wigner[row][column].conj());
        let mut along = |vectors: &[Vec<Complex64>]| {
            let vectors =
                Array2::from_shape_fn((vectors.len(), size), |(row, column)| vectors[row][column].into());
            self.algebra.matrix_product(vectors.view(), turned.view())
        };
        match &self.states.parent {
            ParentStates::Floating => turned,
            ParentStates::Vectors(vectors) => along(vectors),
            ParentStates::Mirrored(vectors) => {
                let rows = along(vectors);
                with_mirror_image(&mut self.algebra, &rows)
            }
        }
    }

    /// Records Σ weight × tensor, over tensors of one shape.
    fn weighted_sum(&mut self, summands: &[(TapeComplex, Array2<TapeComplex>)]) -> Array2<TapeComplex> {
        Array2::from_shape_fn(summands[0].1.dim(), |index| {
            self.algebra.dot(summands.iter().map(|(weight, tensor)| (*weight, tensor[index])))
        })
    }

    /// Records a product's amplitudes for each spin state of the parent and each state of the prompt particles.
    fn prompt_amplitudes(&mut self, product: &Product) -> Array2<TapeComplex> {
        let mut summands = Vec::new();
        for summand in &product.summands {
            let factors = summand.factors.iter().map(|factor| self.factors[*factor]);
            let scalar =
                factors.fold(TapeComplex::ONE, |scalar, factor| self.algebra.product(scalar, factor));
            summands.push((
                scalar.scaled(summand.weight),
                self.chains.amplitudes(&mut self.algebra, &summand.tree),
            ));
        }
        let mut amplitudes = self.weighted_sum(&summands);
        if matches!(self.states.parent, ParentStates::Mirrored(_)) {
            let count = amplitudes.ncols();
            // A state without any helicity is its own image, and must not count twice.
            if count % 2 == 1 {
                amplitudes.column_mut(count / 2).mapv_inplace(|amplitude| amplitude.scaled(0.5f64.sqrt()));
            }
            amplitudes.slice_axis_inplace(Axis(1), Slice::from(..count.div_ceil(2)));
        }
        amplitudes
    }

    /// Records for each term of a narrow particle's decays the matrix from its helicity to its daughters'. All chains
    /// share it, so the daughters need no alignment.
    fn narrow_matrices(&mut self, particle: usize) -> Vec<Array2<TapeComplex>> {
        let ending = &self.definition.endings[particle];
        let terms = &self.states.endings[particle];
        let frame = self.algebra.then(self.orientation.inverse(), self.chains.reference_frame(particle));
        let mut recorder =
            TensorRecorder::new(leaves(&self.definition.decay, &self.finals, ending.subset()), frame);
        let matrix = |term: &EndingTerm| {
            let summands = term
                .summands
                .iter()
                .map(|(weight, tree)| ((*weight).into(), recorder.amplitudes(&mut self.algebra, tree)));
            let summands = Vec::from_iter(summands);
            self.weighted_sum(&summands)
        };
        let is_narrow = matches!(ending, Tree::Decay(..));
        terms.iter().filter(|_| is_narrow).map(matrix).collect()
    }

    /// Replaces each narrow particle's helicity by its daughters', given the `matrices` of each prompt particle.
    fn with_narrow_decays(
        &mut self,
        amplitudes: Vec<TapeComplex>,
        matrices: &[Vec<Array2<TapeComplex>>],
        copy: &BasisCopy,
    ) -> Vec<TapeComplex> {
        let sizes = Vec::from_iter(
            final_species(&self.definition.prompt).iter().map(|species| species.helicities().len()),
        );
        let mut amplitudes = amplitudes;
        for (particle, (terms, term)) in matrices.iter().zip(&copy.endings).enumerate() {
            let Some(matrix) = terms.get(*term) else { continue };
            // The daughters' states become the slowest index, so that the particle's own keeps its place with one value.
            let inner: usize = if matrix.nrows() == 1 { 1 } else { sizes[particle + 1..].iter().product() };
            let mut decayed = Vec::new();
            for column in matrix.columns() {
                for group in amplitudes.chunks(matrix.nrows() * inner) {
                    let helicities = |offset: usize| {
                        group.iter().skip(offset).step_by(inner).copied().zip(column.iter().copied())
                    };
                    decayed.extend((0..inner).map(|offset| self.algebra.dot(helicities(offset))));
                }
            }
            amplitudes = decayed;
        }
        amplitudes
    }
}

/// Records the program. Its inputs are the final particles' momenta in the parent's frame, and then both parts of each
/// fixed factor. Its outputs are both parts of each state, of each copy, of each product.
pub(crate) fn record(definition: &HelicityDefinition, expansion: &Expansion, states: &SpinStates) -> Tape {
    let mut recorder = ProgramRecorder::new(definition, states, &expansion.fixed_factors);
    let rows = recorder.parent_rows();
    let mut matrices = None;
    for product in &expansion.products {
        let prompt = recorder.prompt_amplitudes(product);
        let summed = recorder.algebra.matrix_product(rows.view(), prompt.view());
        // The first chain has chosen the frames in which the narrow particles decay.
        let matrices = matrices.get_or_insert_with(|| {
            Vec::from_iter((0..definition.endings.len()).map(|particle| recorder.narrow_matrices(particle)))
        });
        for copy in &states.copies {
            let amplitudes = copy
                .entry
                .map_or_else(|| summed.iter().copied().collect(), |[_, spin]| summed.row(spin).to_vec());
            for amplitude in recorder.with_narrow_decays(amplitudes, matrices, copy) {
                recorder.algebra.recorder.output(amplitude.re);
                recorder.algebra.recorder.output(amplitude.im);
            }
        }
    }
    recorder.algebra.recorder.finish()
}
