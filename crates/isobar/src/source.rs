//! An isobar model as an amplitude source.

use std::collections::BTreeMap;

use argand_chains::{channels_through, combinations};
use argand_core::{
    AmplitudeSource, Basis, Column, ComplexJet, Component, Decay, EventBlock, Point, PreparedBlock,
    SamplingChannel, Separable, SeparableProduct, Variable,
};

use crate::chain::{Chain, Split};
use crate::compile::ChainCompiler;
use crate::definition::{ComponentDefinition, IsobarDefinition};
use crate::graph::Graph;
use crate::operation::NodeId;
use crate::separation::{Separation, Terms};

/// The lineshape parts, as (resonance, part), whose floating coefficients multiply a basis amplitude.
type Signature = Vec<(usize, usize)>;

/// A compiled isobar model.
///
/// A component is one basis amplitude, unless a lineshape in it has floating coefficients, as a K-matrix
/// does: it then has one for each. Fixed coefficients are folded into the amplitudes.
#[derive(Debug)]
pub struct Isobar {
    definition: IsobarDefinition,
    fixed: Point,
    graph: Graph,
    /// Gives each amplitude's [`CompiledAmplitude::scale`].
    scales: Graph,
    /// This is the part of the scales that no fitted variable changes.
    prepared_scales: PreparedBlock,
    /// The separation is empty if the amplitudes cannot be separated.
    separation: Separation,
    basis: Basis,
    signatures: Vec<Signature>,
}

/// A chain's weight, and the output of [`ChainCompiler::factors`].
type WeightedFactors = (f64, [Vec<NodeId>; 2]);

/// A basis amplitude of a component.
struct CompiledAmplitude {
    signature: Signature,
    amplitude: NodeId,
    terms: Terms,
    /// The barrier normalisations that all its terms share. They go into the coupling, where a floating
    /// mass costs nothing for each event.
    scale: NodeId,
}

fn compile_component(
    compiler: &mut ChainCompiler<'_>,
    component: &ComponentDefinition,
) -> Vec<CompiledAmplitude> {
    let definition = compiler.definition;
    let point = compiler.point;
    let mut sums: BTreeMap<Signature, Vec<_>> = BTreeMap::new();
    for chain in &component.chains {
        let resonances: Vec<usize> = chain.root.resonances().iter().map(|(index, _)| *index).collect();
        for selection in
            combinations(resonances.iter().map(|index| definition.resonances[*index].selectable_parts(point)))
        {
            let mut signature: Signature = resonances
                .iter()
                .zip(&selection)
                .filter_map(|(index, part)| Some((*index, (*part)?)))
                .collect();
            signature.sort_unstable();
            let terms = sums.entry(signature).or_default();
            for permutation in definition.decay.permutations() {
                terms.push((
                    chain.weight,
                    compiler.factors(&chain.root.permuted(&permutation), chain.spin_factor, &selection),
                ));
            }
        }
    }
    let compile = |(signature, terms): (Signature, Vec<WeightedFactors>)| {
        let shared = Some(terms[0].1[1].clone())
            .filter(|first| terms.iter().all(|(_, [_, constant])| constant == first));
        let remaining =
            |factors: [Vec<NodeId>; 2]| if shared.is_some() { factors[0].clone() } else { factors.concat() };
        let terms: Terms = terms.into_iter().map(|(weight, factors)| (weight, remaining(factors))).collect();
        CompiledAmplitude {
            signature,
            amplitude: compiler.sum_of_terms(&terms),
            terms,
            scale: compiler.product(shared.unwrap_or_default()),
        }
    };
    sums.into_iter().map(compile).collect()
}

impl Isobar {
    /// How many products of lineshape parts a definition expands to, which bounds the cost of [`Self::new`].
    pub(crate) fn expanded_size(definition: &IsobarDefinition, point: &Point) -> usize {
        let parts =
            |(index, _): &(usize, &Split)| definition.resonances[*index].selectable_parts(point).len();
        definition.chains().map(|chain| chain.root.resonances().iter().map(parts).product::<usize>()).sum()
    }

    /// `point` holds the fixed values, and its derivatives show which parameters float.
    pub fn new(definition: IsobarDefinition, point: Point) -> Self {
        let mut compiler = ChainCompiler {
            definition: &definition,
            point: &point,
            graph: Default::default(),
            squared_masses: BTreeMap::new(),
        };
        let mut components = Vec::new();
        let mut signatures = Vec::new();
        let mut outputs = Vec::new();
        let mut scales = Vec::new();
        for component in &definition.components {
            let first = outputs.len();
            for compiled in compile_component(&mut compiler, component) {
                signatures.push(compiled.signature);
                outputs.push((compiled.amplitude, compiled.terms));
                scales.push(compiled.scale);
            }
            components.push(Component {
                label: component.label.clone(),
                amplitudes: (first..outputs.len()).collect(),
            });
        }
        let separation = Separation::new(&mut compiler, &outputs).unwrap_or_default();
        let outputs: Vec<NodeId> = outputs.into_iter().map(|(node, _)| node).collect();
        let group = |(label, members): &(_, Vec<usize>)| Component {
            label: Clone::clone(label),
            amplitudes: members.iter().flat_map(|member| components[*member].amplitudes.clone()).collect(),
        };
        let mut shape_variables: Vec<usize> = compiler
            .graph
            .parameters()
            .flat_map(|id| point[id].slopes().map(|(variable, _)| variable))
            .collect();
        shape_variables.sort_unstable();
        shape_variables.dedup();
        let basis = Basis {
            states: 1,
            terms: std::iter::once(0..outputs.len()).collect(),
            floats: outputs.iter().map(|node| compiler.graph.floats(*node)).collect(),
            shape_variables,
            groups: definition.groups.iter().map(group).collect(),
            components,
        };
        let graph = compiler.graph.graph(outputs, &[&separation.variables[..], &separation.factors].concat());
        let scales = compiler.graph.graph(scales, &[]);
        let prepared_scales = scales.prepare(&definition, &[], &point);
        Self { graph, scales, prepared_scales, separation, definition, fixed: point, basis, signatures }
    }

    pub fn definition(&self) -> &IsobarDefinition {
        &self.definition
    }

    fn component_coupling(component: &ComponentDefinition, point: &Point) -> ComplexJet {
        component.factors.iter().fold(ComplexJet::one(), |product, id| &product * &point[*id])
    }

    /// The products of couplings that the amplitude is made of. A change of the parameters that multiplies
    /// them all by one complex number cannot be measured.
    pub(crate) fn measurable_products(&self, point: &Point) -> Vec<ComplexJet> {
        let mut products = Vec::new();
        for component in &self.definition.components {
            let coupling = Self::component_coupling(component, point);
            for chain in &component.chains {
                let lineshapes = chain
                    .root
                    .resonances()
                    .into_iter()
                    .map(|(index, _)| &self.definition.resonances[index].lineshape);
                let lists = lineshapes
                    .flat_map(|lineshape| [lineshape.coefficients(point), lineshape.scale_markers(point)]);
                products.extend(combinations(lists).iter().map(|factors| {
                    factors.iter().fold(coupling.clone(), |product, factor| &product * factor)
                }));
            }
        }
        products
    }

    fn channels_of(&self, split: &Split, point: &Point) -> Vec<SamplingChannel> {
        let daughters = split.daughters.each_ref().map(|daughter| match daughter {
            Chain::Particle(index) => vec![SamplingChannel::Particle(*index)],
            Chain::Split(split) => self.channels_of(split, point),
        });
        channels_through(split.resonance.map(|index| &self.definition.resonances[index]), daughters, point)
    }
}

impl AmplitudeSource for Isobar {
    fn decay(&self) -> &Decay {
        &self.definition.decay
    }

    fn basis(&self) -> &Basis {
        &self.basis
    }

    fn couplings(&self, point: &Point) -> Vec<ComplexJet> {
        let coefficients: Vec<_> = self
            .definition
            .resonances
            .iter()
            .map(|resonance| resonance.lineshape.coefficients(point))
            .collect();
        let scales = self.scales.outputs(&self.definition, &self.prepared_scales, point);
        let mut couplings = Vec::new();
        for (definition, component) in self.definition.components.iter().zip(&self.basis.components) {
            let coupling = Self::component_coupling(definition, point);
            couplings.extend(component.amplitudes.iter().map(|amplitude| {
                self.signatures[*amplitude]
                    .iter()
                    .fold(&coupling * &scales[*amplitude], |product, (index, part)| {
                        &product * &coefficients[*index][*part]
                    })
            }));
        }
        couplings
    }

    fn prepare(&self, events: &EventBlock) -> PreparedBlock {
        self.graph.prepare(&self.definition, &events.momenta, &self.fixed)
    }

    fn amplitudes(&self, prepared: &PreparedBlock, point: &Point) -> Vec<ComplexJet> {
        self.graph.outputs(&self.definition, prepared, point)
    }

    fn channels(&self, point: &Point) -> Vec<SamplingChannel> {
        let mut channels = Vec::new();
        for chain in self.definition.chains() {
            for permutation in self.decay().permutations() {
                for channel in self.channels_of(&chain.root.permuted(&permutation), point) {
                    if !channels.contains(&channel) {
                        channels.push(channel);
                    }
                }
            }
        }
        channels
    }

    fn variables(&self) -> Vec<Variable> {
        Variable::standard(self.decay())
    }

    fn separable(&self) -> Option<&dyn Separable> {
        (!self.separation.products.is_empty()).then_some(self)
    }
}

impl Separable for Isobar {
    fn ranges(&self) -> &[[f64; 2]] {
        &self.separation.ranges
    }

    fn products(&self) -> &[SeparableProduct] {
        &self.separation.products
    }

    fn factors(&self, prepared: &PreparedBlock) -> (Vec<Column>, Vec<ComplexJet>) {
        let value = |node: &NodeId| self.graph.kept_value(prepared, *node);
        (
            self.separation.variables.iter().map(|node| value(node).re.value().clone()).collect(),
            self.separation.factors.iter().map(value).collect(),
        )
    }

    fn shapes(&self, variable: usize, s: &Column, point: &Point) -> Vec<ComplexJet> {
        let graph = &self.separation.shapes[variable];
        let given = [s.clone(), Column::ZERO, Column::ZERO, Column::ZERO];
        graph.outputs(&self.definition, &graph.prepare(&self.definition, &[given], &self.fixed), point)
    }
}
