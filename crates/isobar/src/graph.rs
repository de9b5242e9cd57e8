//! The steps from a block of events to its amplitudes, each taken once however many chains share it.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use argand_core::{Column, ComplexJet, FourVector, Jet, ParameterId, Point, PreparedBlock};

use crate::definition::IsobarDefinition;
use crate::operation::{GraphNode, GraphOperation, NodeId, StepContext, complex};
use argand_core::tape::{Recorder, Tape, TapeValue};

/// A graph under construction. Adding a step that exists already returns the old one.
#[derive(Default)]
pub(crate) struct GraphBuilder {
    nodes: Vec<GraphNode>,
    floats: Vec<bool>,
    reads_events: Vec<bool>,
    known: HashMap<GraphNode, NodeId>,
}

impl GraphBuilder {
    pub(crate) fn add(&mut self, operation: GraphOperation, inputs: &[NodeId]) -> NodeId {
        *self.known.entry(GraphNode { operation, inputs: inputs.to_vec() }).or_insert_with_key(|node| {
            self.floats.push(inputs.iter().any(|id| self.floats[*id]));
            self.reads_events.push(
                matches!(node.operation, GraphOperation::Momentum(_) | GraphOperation::Given)
                    || inputs.iter().any(|id| self.reads_events[*id]),
            );
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub(crate) fn parameter(&mut self, id: ParameterId, point: &Point) -> NodeId {
        let node = self.add(GraphOperation::Parameter(id), &[]);
        self.floats[node] = point[id].varies();
        node
    }

    pub(crate) fn floats(&self, node: NodeId) -> bool {
        self.floats[node]
    }

    pub(crate) fn is_lineshape(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].operation, GraphOperation::Fold(_))
    }

    pub(crate) fn reads_events(&self, node: NodeId) -> bool {
        self.reads_events[node]
    }

    /// `node` as a function of [`GraphOperation::Given`] values of `variable`, if it reads nothing else of the event.
    pub(crate) fn in_terms_of(&mut self, node: NodeId, variable: NodeId) -> Option<NodeId> {
        let GraphNode { operation, inputs } = self.nodes[node].clone();
        match operation {
            _ if node == variable => Some(self.add(GraphOperation::Given, &[])),
            _ if !self.reads_events[node] => Some(node),
            GraphOperation::Momentum(_) => None,
            _ => {
                let inputs: Vec<NodeId> =
                    inputs.iter().map(|input| self.in_terms_of(*input, variable)).collect::<Option<_>>()?;
                Some(self.add(operation, &inputs))
            }
        }
    }

    /// The parameters that the steps read.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = ParameterId> {
        self.nodes.iter().filter_map(|node| {
            if let GraphOperation::Parameter(id) = node.operation { Some(id) } else { None }
        })
    }

    /// The steps that lead to `outputs`, split into those that a fit takes once and those that it repeats. The fixed
    /// values `also_kept` can be had from [`Graph::kept_value`].
    pub(crate) fn graph(&self, outputs: Vec<NodeId>, also_kept: &[NodeId]) -> Graph {
        let mut needed = vec![false; self.nodes.len()];
        outputs.iter().chain(also_kept).for_each(|id| needed[*id] = true);
        let repeated = self.schedule(&mut needed, true);
        let kept: Vec<NodeId> = (0..needed.len()).filter(|id| needed[*id] && !self.floats[*id]).collect();
        let once = self.stages(&self.schedule(&mut needed, false), &kept);
        Graph {
            nodes: self.nodes.clone(),
            reads_events: self.reads_events.clone(),
            once,
            kept,
            repeated,
            outputs,
        }
    }

    /// Sorts fixed steps into as few stages as there can be. Those that are `kept` are read after the last.
    fn stages(&self, steps: &[ScheduledStep], kept: &[NodeId]) -> Vec<Stage> {
        // Steps on jets have even levels, and those on a tape odd ones.
        let mut levels = vec![0; self.nodes.len()];
        let mut stages = Vec::<Stage>::new();
        let mut handed_on: BTreeSet<NodeId> = kept.iter().copied().collect();
        for &ScheduledStep { node: id, .. } in steps {
            let node = &self.nodes[id];
            let is_taped = self.nodes[id].is_arithmetic() && self.reads_events[id];
            let lowest = node.inputs.iter().map(|input| levels[*input]).max().unwrap_or(0);
            levels[id] = lowest + usize::from((lowest % 2 == 1) != is_taped);
            handed_on.extend(node.inputs.iter().filter(|input| levels[**input] < levels[id]));
            stages.resize_with(stages.len().max(levels[id] / 2 + 1), Stage::default);
            let stage = &mut stages[levels[id] / 2];
            if is_taped { &mut stage.taped } else { &mut stage.on_jets }.push(id);
        }
        for stage in &mut stages {
            stage.handed_on = stage.taped.iter().copied().filter(|id| handed_on.contains(id)).collect();
        }
        stages
    }

    /// The needed steps of one kind, in order. Marks their inputs as needed.
    fn schedule(&self, needed: &mut [bool], floating: bool) -> Vec<ScheduledStep> {
        let mut steps = Vec::new();
        for id in (0..self.nodes.len()).rev() {
            if needed[id] && self.floats[id] == floating {
                // Going backwards, the first use of an input is its last.
                let last_uses = self.nodes[id]
                    .inputs
                    .iter()
                    .copied()
                    .filter(|input| !std::mem::replace(&mut needed[*input], true));
                steps.push(ScheduledStep { node: id, finished: last_uses.collect() });
            }
        }
        steps.reverse();
        steps
    }
}

#[derive(Debug)]
struct ScheduledStep {
    node: NodeId,
    /// Values that nothing reads after this step. Dropping them keeps the working set in the processor's cache.
    finished: Vec<NodeId>,
}

/// Some fixed steps on jets, and then all the arithmetic that they allow.
#[derive(Debug, Default)]
struct Stage {
    on_jets: Vec<NodeId>,
    taped: Vec<NodeId>,
    /// Something outside the tape reads these of the taped steps.
    handed_on: Vec<NodeId>,
    /// Written down when it is first needed.
    recording: OnceLock<Recording>,
}

#[derive(Debug)]
struct Recording {
    tape: Tape,
    /// The step and the component that each input is.
    inputs: Vec<(NodeId, usize)>,
    /// The components of each step that is handed on.
    sizes: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Graph {
    nodes: Vec<GraphNode>,
    reads_events: Vec<bool>,
    once: Vec<Stage>,
    /// The values that `once` hands on.
    kept: Vec<NodeId>,
    repeated: Vec<ScheduledStep>,
    outputs: Vec<NodeId>,
}

impl Graph {
    fn no_values(&self) -> Vec<Vec<Jet>> {
        self.nodes.iter().map(|_| Vec::new()).collect()
    }

    fn run(&self, steps: &[ScheduledStep], values: &mut [Vec<Jet>], context: &StepContext<'_>) {
        for step in steps {
            values[step.node] = self.nodes[step.node].evaluate(values, context);
            step.finished.iter().for_each(|id| values[*id] = Vec::new());
        }
    }

    /// `known` holds the values of all earlier steps. Those that no event enters become constants.
    fn record(&self, stage: &Stage, known: &[Vec<Jet>]) -> Recording {
        let mut tape = Recorder::default();
        let mut values = vec![Vec::new(); known.len()];
        let mut inputs = Vec::new();
        let mut sizes = Vec::new();
        for id in &stage.taped {
            for input in &self.nodes[*id].inputs {
                for (part, component) in known[*input].iter().enumerate().skip(values[*input].len()) {
                    values[*input].push(if self.reads_events[*input] {
                        inputs.push((*input, part));
                        tape.input(inputs.len() - 1)
                    } else {
                        TapeValue::constant(component.number())
                    });
                }
            }
            values[*id] = self.nodes[*id].record(&values, &mut tape);
            if stage.handed_on.contains(id) {
                sizes.push(values[*id].len());
                values[*id].iter().for_each(|value| tape.output(*value));
            }
        }
        Recording { tape: tape.finish(), inputs, sizes }
    }

    /// `point` is the same in every call.
    pub(crate) fn prepare(
        &self,
        definition: &IsobarDefinition,
        momenta: &[FourVector],
        point: &Point,
    ) -> PreparedBlock {
        let mut values = self.no_values();
        for stage in &self.once {
            for id in &stage.on_jets {
                values[*id] = self.nodes[*id].evaluate(&values, &StepContext { definition, point, momenta });
            }
            let Recording { tape, inputs, sizes } =
                stage.recording.get_or_init(|| self.record(stage, &values));
            let inputs: Vec<&Column> = inputs.iter().map(|(id, part)| values[*id][*part].value()).collect();
            let mut outputs = tape.run(&inputs).into_iter().map(Jet::from);
            stage
                .handed_on
                .iter()
                .zip(sizes)
                .for_each(|(id, size)| values[*id] = outputs.by_ref().take(*size).collect());
        }
        PreparedBlock(self.kept.iter().map(|id| std::mem::take(&mut values[*id])).collect())
    }

    pub(crate) fn kept_value(&self, prepared: &PreparedBlock, node: NodeId) -> ComplexJet {
        complex(&prepared.0[self.kept.partition_point(|other| *other < node)])
    }

    pub(crate) fn outputs(
        &self,
        definition: &IsobarDefinition,
        prepared: &PreparedBlock,
        point: &Point,
    ) -> Vec<ComplexJet> {
        let mut values = Vec::new();
        if !self.repeated.is_empty() {
            values = self.no_values();
            self.kept.iter().zip(&prepared.0).for_each(|(id, value)| values[*id] = value.clone());
            self.run(&self.repeated, &mut values, &StepContext { definition, point, momenta: &[] });
        }
        let value = |id: &NodeId| {
            self.kept.binary_search(id).map_or_else(|_| &values[*id], |position| &prepared.0[position])
        };
        self.outputs.iter().map(|id| complex(value(id))).collect()
    }
}
