//! Turns chains into steps of the graph: kinematics, barriers and lineshapes.

use std::collections::BTreeMap;

use argand_core::tape::Bits;
use argand_core::{Point, Subset};
use argand_propagators::BarrierForm;

use crate::SpinFactor;
use crate::chain::{Chain, Split};
use crate::definition::IsobarDefinition;
use crate::graph::GraphBuilder;
use crate::operation::{GraphOperation, NodeId, ResonanceDecay};

/// For each resonance of a chain, the part of its lineshape that is meant. `None` is the sum of those
/// parts whose coefficients are fixed.
pub(crate) type PartSelection = [Option<usize>];

pub(crate) struct ChainCompiler<'a> {
    pub(crate) definition: &'a IsobarDefinition,
    /// The derivatives of these values show which parameters float.
    pub(crate) point: &'a Point,
    pub(crate) graph: GraphBuilder,
    /// The squared masses that have been added, which nearly every step asks for again.
    pub(crate) squared_masses: BTreeMap<Subset, NodeId>,
}

impl ChainCompiler<'_> {
    pub(crate) fn constant(&mut self, value: f64) -> NodeId {
        self.graph.add(GraphOperation::Constant(Bits::of(value)), &[])
    }

    pub(crate) fn sum(&mut self, terms: &[(f64, NodeId)]) -> NodeId {
        if let [(1.0, only)] = terms {
            return *only;
        }
        let (weights, inputs): (Vec<Bits>, Vec<NodeId>) =
            terms.iter().map(|(weight, id)| (Bits::of(*weight), *id)).unzip();
        self.graph.add(GraphOperation::Sum(weights), &inputs)
    }

    /// Built from the particles' masses and their products in pairs, which all subsets share.
    pub(crate) fn mass_squared(&mut self, subset: Subset) -> NodeId {
        if let Some(known) = self.squared_masses.get(&subset) {
            return *known;
        }
        let mass_terms =
            subset.members().map(|member| self.definition.decay.finals[member].mass.powi(2)).sum();
        let mut terms = vec![(1.0, self.constant(mass_terms))];
        for second in subset.members() {
            for first in subset.members().take_while(|first| *first < second) {
                let momenta =
                    [first, second].map(|member| self.graph.add(GraphOperation::Momentum(member), &[]));
                terms.push((2.0, self.graph.add(GraphOperation::Dot, &momenta)));
            }
        }
        let squared = self.sum(&terms);
        *self.squared_masses.entry(subset).or_insert(squared)
    }

    pub(crate) fn mass(&mut self, subset: Subset) -> NodeId {
        if subset.size() == 1 {
            return self.constant(self.definition.decay.threshold(subset));
        }
        let squared = self.mass_squared(subset);
        self.graph.add(GraphOperation::Root, &[squared])
    }

    pub(crate) fn nominal_mass(&mut self, chain: &Chain) -> Option<NodeId> {
        match chain {
            Chain::Particle(_) => Some(self.mass(chain.subset())),
            Chain::Split(split) => self.pole_mass(split),
        }
    }

    pub(crate) fn pole_mass(&mut self, split: &Split) -> Option<NodeId> {
        match split.resonance {
            Some(index) => Some(
                self.graph.parameter(self.definition.resonances[index].lineshape.nominal_mass()?, self.point),
            ),
            None => Some(self.constant(self.definition.decay.parent_mass)),
        }
    }

    /// s and the daughters' masses in the event.
    fn kinematics(&mut self, split: &Split) -> [NodeId; 3] {
        [
            self.mass_squared(split.subset()),
            self.mass(split.daughters[0].subset()),
            self.mass(split.daughters[1].subset()),
        ]
    }

    fn highest(&self, split: &Split) -> Bits {
        Bits::of(self.definition.decay.mass_range(split.subset())[1])
    }

    /// q₀². A resonance takes its daughters' masses from the event, and the parent their nominal ones.
    fn reference(&mut self, split: &Split) -> Option<NodeId> {
        let pole_mass = self.pole_mass(split)?;
        if split.resonance.is_some() {
            let [_, first, second] = self.kinematics(split);
            return Some(
                self.graph
                    .add(GraphOperation::Reference(Some(self.highest(split))), &[pole_mass, first, second]),
            );
        }
        let first = self.nominal_mass(&split.daughters[0])?;
        let second = self.nominal_mass(&split.daughters[1])?;
        Some(self.graph.add(GraphOperation::Reference(None), &[pole_mass, first, second]))
    }

    fn barrier(&mut self, split: &Split) -> Vec<NodeId> {
        let barrier = split
            .resonance
            .map_or(self.definition.parent_barrier, |index| self.definition.resonances[index].barrier);
        if !barrier.form.acts_on(split.l) {
            return Vec::new();
        }
        let radius = self.graph.parameter(barrier.radius, self.point);
        let kinematics = self.kinematics(split);
        let q2 = self.graph.add(GraphOperation::Breakup, &kinematics);
        let mut factors =
            vec![self.graph.add(GraphOperation::BarrierShape(barrier.form, split.l), &[q2, radius])];
        if barrier.form == BarrierForm::Pole {
            let reference = self.reference(split).unwrap_or_else(|| self.constant(0.0));
            factors.push(self.graph.add(GraphOperation::PoleNormalisation(split.l), &[reference, radius]));
        }
        factors
    }

    fn lineshape(&mut self, index: usize, split: &Split, part: Option<usize>) -> NodeId {
        let resonance = &self.definition.resonances[index];
        let point = self.point;
        let place = ResonanceDecay { resonance: index, l: split.l, highest: self.highest(split) };
        let radius = if split.l == 0 {
            self.constant(0.0)
        } else {
            self.graph.parameter(resonance.barrier.radius, point)
        };
        let vertex = [&self.kinematics(split)[..], &[radius]].concat();

        let mut inputs = vertex.clone();
        inputs.extend(
            resonance.lineshape.event_term_parameters().into_iter().map(|id| self.graph.parameter(id, point)),
        );
        let key = resonance.lineshape.event_term_key();
        let twin = self
            .definition
            .resonances
            .iter()
            .position(|other| key.is_some() && other.lineshape.event_term_key() == key);
        let terms = self.graph.add(
            GraphOperation::EventTerms(ResonanceDecay { resonance: twin.unwrap_or(index), ..place }),
            &inputs,
        );
        let mut inputs = [vertex, vec![terms]].concat();
        inputs.extend(resonance.lineshape.parameters().into_iter().map(|id| self.graph.parameter(id, point)));
        let parts = self.graph.add(GraphOperation::Parts(place), &inputs);

        let weights = match part {
            Some(part) => vec![(part, [1.0, 0.0].map(Bits::of))],
            None => {
                let fixed = resonance
                    .lineshape
                    .coefficients(point)
                    .into_iter()
                    .enumerate()
                    .filter(|(_, coefficient)| !coefficient.varies());
                fixed
                    .map(|(part, coefficient)| {
                        (part, [coefficient.re.number(), coefficient.im.number()].map(Bits::of))
                    })
                    .collect()
            }
        };
        self.graph.add(GraphOperation::Fold(weights), &[parts])
    }

    /// The factors of one chain, for one assignment of the identical particles: first those that depend on
    /// the event, then those that do not.
    pub(crate) fn factors(
        &mut self,
        root: &Split,
        spin_factor: SpinFactor,
        selection: &PartSelection,
    ) -> [Vec<NodeId>; 2] {
        let mut factors: Vec<NodeId> = self.spin_factor(root, spin_factor).into_iter().collect();
        for split in root.vertices() {
            factors.extend(self.barrier(split));
        }
        for ((index, split), part) in root.resonances().into_iter().zip(selection) {
            factors.push(self.lineshape(index, split, *part));
        }
        let (of_event, constant) = factors.into_iter().partition(|factor| self.graph.reads_events(*factor));
        [of_event, constant]
    }

    /// Adds the weighted sum of some products. Where factors float, their product is kept apart from the fixed one,
    /// since it has many derivatives and other amplitudes can share it.
    pub(crate) fn sum_of_terms(&mut self, terms: &[(f64, Vec<NodeId>)]) -> NodeId {
        if !terms.iter().flat_map(|(_, factors)| factors).any(|factor| self.graph.floats(*factor)) {
            let products = Vec::from_iter(
                terms.iter().map(|(weight, factors)| (*weight, self.product(factors.clone()))),
            );
            return self.sum(&products);
        }
        let mut inputs = Vec::new();
        for (_, factors) in terms {
            let (mut floating, fixed): (Vec<NodeId>, _) =
                factors.iter().partition(|factor| self.graph.floats(**factor));
            floating.sort_unstable();
            inputs.extend([self.product(fixed), self.product(floating)]);
        }
        let weights = terms.iter().map(|(weight, _)| Bits::of(*weight)).collect();
        self.graph.add(GraphOperation::SumOfProducts(weights), &inputs)
    }

    /// All that is fixed comes first, and so is multiplied once, before the fit. Real factors come before complex ones,
    /// which halves their cost.
    pub(crate) fn product(&mut self, mut factors: Vec<NodeId>) -> NodeId {
        factors.sort_by_key(|factor| (self.graph.floats(*factor), self.graph.is_lineshape(*factor)));
        let product = factors
            .into_iter()
            .reduce(|product, factor| self.graph.add(GraphOperation::Product, &[product, factor]));
        product.unwrap_or_else(|| self.constant(1.0))
    }
}
