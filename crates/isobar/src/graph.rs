//! The steps from a block of events to its amplitudes, each taken once however many chains share it.

use std::collections::HashMap;

use argand_core::kinematics::{dot, in_rest_frame, open_breakups_squared};
use argand_core::{ComplexJet, FourVector, Jet, ParameterId, Point, Prepared};
use argand_propagators::{BarrierForm, Vertex};
use num_complex::Complex64;

use crate::definition::{Definition, SpinFactor};
use crate::tensor;
use crate::three_body::Invariants;

/// A number that can be compared and hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bits(u64);

impl Bits {
    pub(crate) fn of(value: f64) -> Self {
        Self(value.to_bits())
    }

    fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// The decay of a resonance, apart from the quantities that are a step's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) resonance: usize,
    pub(crate) l: usize,
    pub(crate) highest: Bits,
}

/// What a step computes, with its inputs in brackets. Every value is a list of jets: one for a real number,
/// two for a complex one, or the components of a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Constant(Bits),
    Parameter(ParameterId),
    /// A particle's momentum as the sample has it.
    Momentum(usize),
    /// Values of a squared mass that belong to no event. They stand where the first particle's energy would.
    Given,
    /// A weighted sum of the inputs.
    Sum(Vec<Bits>),
    /// `[a, b]`, each real or complex.
    Product,
    /// `[x]`
    Root,
    /// `[p, q]`
    Dot,
    /// `[p, frame]`
    InRestFrame,
    /// `[mass]`
    AtRest,
    /// `[p, p²]`: p/p².
    Dual,
    /// `[p, dual]`
    TransverseMetric,
    /// `[tensor, p, dual]`
    Transverse,
    /// `[tensor, transverse metric]`
    Traceless,
    /// `[a, b, frame if needed]`, to this rank.
    Couple(usize),
    /// The fields of [`Invariants`], in their order.
    ThreeBody(SpinFactor, usize),
    /// `[s, m₁, m₂]`: q².
    Breakup,
    /// `[m₀, m₁, m₂]`: q₀², given the highest mass that m₀'s owner can have.
    Reference(Option<Bits>),
    /// `[q², radius]`
    BarrierShape(BarrierForm, usize),
    /// `[q₀², radius]`
    PoleNormalisation(usize),
    /// `[s, m₁, m₂, radius, parameters…]`
    EventTerms(Place),
    /// `[s, m₁, m₂, radius, event terms, parameters…]`
    Parts(Place),
    /// `[parts]`: the sum of some, with complex weights.
    Fold(Vec<(usize, [Bits; 2])>),
}

pub(crate) type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    operation: Operation,
    inputs: Vec<NodeId>,
}

fn complex(value: &[Jet]) -> ComplexJet {
    ComplexJet::new(value[0].clone(), value.get(1).cloned().unwrap_or_default())
}

fn four_vector(value: &[Jet]) -> FourVector {
    [0, 1, 2, 3].map(|axis| value[axis].value().clone())
}

/// What steps read besides their inputs.
struct Context<'a> {
    definition: &'a Definition,
    point: &'a Point,
    momenta: &'a [FourVector],
}

impl Node {
    fn evaluate(&self, values: &[Vec<Jet>], context: &Context<'_>) -> Vec<Jet> {
        let input = |position: usize| self.inputs.get(position).map_or(&[][..], |id| &values[*id]);
        let real = |position: usize| &input(position)[0];
        let (definition, point) = (context.definition, context.point);
        let vertex = |place: &Place| Vertex {
            s: real(0).clone(),
            masses: [real(1).clone(), real(2).clone()],
            l: place.l,
            radius: real(3).clone(),
            sub_threshold: definition.sub_threshold,
            highest: place.highest.get(),
        };
        let lineshape = |place: &Place| &definition.resonances[place.resonance].lineshape;
        let pair = |value: ComplexJet| vec![value.re, value.im];
        match &self.operation {
            Operation::Constant(value) => vec![value.get().into()],
            Operation::Parameter(id) => vec![point[*id].clone()],
            Operation::Momentum(index) => context.momenta[*index].clone().map(Jet::from).into(),
            Operation::Given => vec![context.momenta[0][0].clone().into()],
            Operation::Sum(weights) => {
                let size = self.inputs.iter().map(|id| values[*id].len()).max().unwrap_or(1);
                let terms = |part: usize| {
                    weights
                        .iter()
                        .zip(&self.inputs)
                        .filter_map(move |(weight, id)| Some((weight.get(), values[*id].get(part)?)))
                };
                (0..size).map(|part| Jet::weighted_sum(terms(part))).collect()
            }
            Operation::Product => match (input(0), input(1)) {
                ([factor], other) | (other, [factor]) => other.iter().map(|part| part * factor).collect(),
                (a, b) => {
                    pair(ComplexJet::sum_of_products(std::iter::once((1.0, [&a[0], &a[1]], [&b[0], &b[1]]))))
                }
            },
            Operation::Root => vec![real(0).sqrt()],
            Operation::Dot => vec![dot(&four_vector(input(0)), &four_vector(input(1))).into()],
            Operation::InRestFrame => {
                in_rest_frame(&four_vector(input(0)), &four_vector(input(1))).map(Jet::from).into()
            }
            Operation::AtRest => vec![real(0).clone(), Jet::default(), Jet::default(), Jet::default()],
            Operation::Dual => {
                let inverse = real(1).recip();
                input(0).iter().map(|component| component * &inverse).collect()
            }
            Operation::TransverseMetric => tensor::transverse_metric(input(0), input(1)),
            Operation::Transverse => tensor::transverse(input(0), input(1), input(2)),
            Operation::Traceless => tensor::traceless(input(0), input(1)),
            Operation::Couple(rank) => tensor::couple(input(0), input(1), *rank, input(2)),
            Operation::ThreeBody(kind, l) => {
                let particles = [1, 2, 3].map(real);
                let invariants = Invariants {
                    parent: real(0),
                    particles,
                    ab: real(4),
                    asymmetry: real(5),
                    projector: real(6),
                };
                vec![invariants.spin_factor(*kind, *l)]
            }
            Operation::Breakup => {
                vec![open_breakups_squared(real(0).value(), real(1).value(), real(2).value()).into()]
            }
            Operation::Reference(highest) => {
                vec![definition.sub_threshold.reference_q2(
                    real(0),
                    [real(1), real(2)],
                    highest.map(Bits::get),
                )]
            }
            Operation::BarrierShape(form, l) => vec![form.shape(*l, real(0), real(1))],
            Operation::PoleNormalisation(l) => vec![BarrierForm::pole_normalisation(*l, real(0), real(1))],
            Operation::EventTerms(place) => lineshape(place).event_terms(&vertex(place), point),
            Operation::Parts(place) => lineshape(place)
                .parts(&vertex(place), input(4), point)
                .into_iter()
                .flat_map(|part| [part.re, part.im])
                .collect(),
            Operation::Fold(weights) => {
                if let [(part, weight)] = weights[..]
                    && weight == [1.0, 0.0].map(Bits::of)
                {
                    return input(0)[2 * part..][..2].to_vec();
                }
                let mut sum = ComplexJet::default();
                for (part, [re, im]) in weights {
                    sum.add_product(
                        1.0,
                        &Complex64::new(re.get(), im.get()).into(),
                        &complex(&input(0)[2 * part..]),
                    );
                }
                pair(sum)
            }
        }
    }
}

/// A graph under construction. Adding a step that exists already returns the old one.
#[derive(Default)]
pub(crate) struct Builder {
    nodes: Vec<Node>,
    floats: Vec<bool>,
    reads_events: Vec<bool>,
    known: HashMap<Node, NodeId>,
}

impl Builder {
    pub(crate) fn add(&mut self, operation: Operation, inputs: &[NodeId]) -> NodeId {
        *self.known.entry(Node { operation, inputs: inputs.to_vec() }).or_insert_with_key(|node| {
            self.floats.push(inputs.iter().any(|id| self.floats[*id]));
            self.reads_events.push(
                matches!(node.operation, Operation::Momentum(_) | Operation::Given)
                    || inputs.iter().any(|id| self.reads_events[*id]),
            );
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub(crate) fn parameter(&mut self, id: ParameterId, point: &Point) -> NodeId {
        let node = self.add(Operation::Parameter(id), &[]);
        self.floats[node] = point[id].varies();
        node
    }

    pub(crate) fn floats(&self, node: NodeId) -> bool {
        self.floats[node]
    }

    pub(crate) fn is_lineshape(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].operation, Operation::Fold(_))
    }

    pub(crate) fn reads_events(&self, node: NodeId) -> bool {
        self.reads_events[node]
    }

    /// `node` as a function of [`Operation::Given`] values of `variable`, if it reads nothing else of the event.
    pub(crate) fn in_terms_of(&mut self, node: NodeId, variable: NodeId) -> Option<NodeId> {
        let Node { operation, inputs } = self.nodes[node].clone();
        match operation {
            _ if node == variable => Some(self.add(Operation::Given, &[])),
            _ if !self.reads_events[node] => Some(node),
            Operation::Momentum(_) => None,
            _ => {
                let inputs: Vec<NodeId> =
                    inputs.iter().map(|input| self.in_terms_of(*input, variable)).collect::<Option<_>>()?;
                Some(self.add(operation, &inputs))
            }
        }
    }

    /// The parameters that the steps read.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = ParameterId> {
        self.nodes
            .iter()
            .filter_map(|node| if let Operation::Parameter(id) = node.operation { Some(id) } else { None })
    }

    /// The steps that lead to `outputs`, split into those that a fit takes once and those that it repeats. The fixed
    /// values `also_kept` can be had from [`Graph::kept_value`].
    pub(crate) fn graph(&self, outputs: Vec<NodeId>, also_kept: &[NodeId]) -> Graph {
        let mut needed = vec![false; self.nodes.len()];
        outputs.iter().chain(also_kept).for_each(|id| needed[*id] = true);
        let repeated = self.schedule(&mut needed, true);
        let kept = (0..needed.len()).filter(|id| needed[*id] && !self.floats[*id]).collect();
        let once = self.schedule(&mut needed, false);
        Graph { nodes: self.nodes.clone(), once, kept, repeated, outputs }
    }

    /// The needed steps of one kind, in order. Marks their inputs as needed.
    fn schedule(&self, needed: &mut [bool], floating: bool) -> Vec<Step> {
        let mut steps = Vec::new();
        for id in (0..self.nodes.len()).rev() {
            if needed[id] && self.floats[id] == floating {
                // Going backwards, the first use of an input is its last.
                let last_uses = self.nodes[id]
                    .inputs
                    .iter()
                    .copied()
                    .filter(|input| !std::mem::replace(&mut needed[*input], true));
                steps.push(Step { node: id, finished: last_uses.collect() });
            }
        }
        steps.reverse();
        steps
    }
}

#[derive(Debug)]
struct Step {
    node: NodeId,
    /// Values that nothing reads after this step. Dropping them keeps the working set in the processor's cache.
    finished: Vec<NodeId>,
}

#[derive(Debug)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    once: Vec<Step>,
    /// The values that `once` hands on.
    kept: Vec<NodeId>,
    repeated: Vec<Step>,
    outputs: Vec<NodeId>,
}

impl Graph {
    fn no_values(&self) -> Vec<Vec<Jet>> {
        self.nodes.iter().map(|_| Vec::new()).collect()
    }

    fn run(&self, steps: &[Step], values: &mut [Vec<Jet>], context: &Context<'_>) {
        for step in steps {
            values[step.node] = self.nodes[step.node].evaluate(values, context);
            step.finished.iter().for_each(|id| values[*id] = Vec::new());
        }
    }

    pub(crate) fn prepare(&self, definition: &Definition, momenta: &[FourVector], point: &Point) -> Prepared {
        let mut values = self.no_values();
        self.run(&self.once, &mut values, &Context { definition, point, momenta });
        Prepared(self.kept.iter().map(|id| std::mem::take(&mut values[*id])).collect())
    }

    pub(crate) fn kept_value(&self, prepared: &Prepared, node: NodeId) -> ComplexJet {
        complex(&prepared.0[self.kept.partition_point(|other| *other < node)])
    }

    pub(crate) fn outputs(
        &self,
        definition: &Definition,
        prepared: &Prepared,
        point: &Point,
    ) -> Vec<ComplexJet> {
        let mut values = Vec::new();
        if !self.repeated.is_empty() {
            values = self.no_values();
            self.kept.iter().zip(&prepared.0).for_each(|(id, value)| values[*id] = value.clone());
            self.run(&self.repeated, &mut values, &Context { definition, point, momenta: &[] });
        }
        let value = |id: &NodeId| {
            self.kept.binary_search(id).map_or_else(|_| &values[*id], |position| &prepared.0[position])
        };
        self.outputs.iter().map(|id| complex(value(id))).collect()
    }
}
