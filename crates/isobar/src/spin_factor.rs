//! Turns a chain's angular distribution into steps of the graph.
//!
//! Four-body factors follow the general L-S rule: a particle has φ = 1, and at each vertex
//! φ = {t⁽ᴸ⁾, {φ₁, φ₂}_S}_J, where {,} couples two tensors and projects in the vertex's frame.
//! They are worked out in the parent's rest frame, where the root's tensors have no time components,
//! with the first particle along z and the second in the xz plane.

use argand_core::Subset;

use crate::SpinFactor;
use crate::chain::{Chain, Split};
use crate::compile::ChainCompiler;
use crate::operation::{GraphOperation, NodeId};

impl ChainCompiler<'_> {
    /// Adds the steps of a chain's spin factor. `None` stands for a factor of 1.
    pub(crate) fn spin_factor(&mut self, root: &Split, kind: SpinFactor) -> Option<NodeId> {
        match kind {
            _ if root.subset().size() == 3 => self.three_body(root, kind),
            SpinFactor::ShortPVp | SpinFactor::ShortVVp => self.short_form(root, kind),
            _ => self.polarisation(root, kind),
        }
    }

    fn three_body(&mut self, root: &Split, kind: SpinFactor) -> Option<NodeId> {
        let (resonance, bachelor, sign) = root.resonance_and_bachelor().filter(|_| root.l > 0)?;
        let [a, b] = resonance.daughters.each_ref().map(Chain::subset);
        let c = Subset::of([bachelor]);
        let [parent, sa, sb, sc, ab, ac, bc] = [root.subset(), a, b, c, a.union(b), a.union(c), b.union(c)]
            .map(|subset| self.mass_squared(subset));
        let asymmetry = self.sum(&[(1.0, ac), (-1.0, bc)]);
        let pole = if kind == SpinFactor::ZemachPole { self.pole_mass(resonance) } else { None };
        let projector = pole.map_or(ab, |mass| self.graph.add(GraphOperation::Product, &[mass, mass]));
        let factor = self
            .graph
            .add(GraphOperation::ThreeBody(kind, root.l), &[parent, sa, sb, sc, ab, asymmetry, projector]);
        Some(self.sum(&[(sign, factor)]))
    }

    /// Adds the short spin factor of the cascade D → X 4, X → V 3, V → 1 2.
    fn short_form(&mut self, root: &Split, kind: SpinFactor) -> Option<NodeId> {
        let (outer, fourth, outer_sign) = root.resonance_and_bachelor()?;
        let (vector, third, inner_sign) = outer.resonance_and_bachelor()?;
        let third = self.momentum(Subset::of([third]));
        let (scale, pair) = if kind == SpinFactor::ShortPVp {
            (1.0, [third, self.orbital(vector)?])
        } else {
            let [first, second, fourth] =
                [vector.daughters[0].subset(), vector.daughters[1].subset(), Subset::of([fourth])]
                    .map(|subset| self.momentum(subset));
            (4.0, [second, self.graph.add(GraphOperation::Couple(1), &[third, fourth, first])])
        };
        let product = self.graph.add(GraphOperation::Dot, &pair);
        Some(self.sum(&[(scale * outer_sign * inner_sign, product)]))
    }

    fn momentum(&mut self, subset: Subset) -> NodeId {
        let all = self.definition.decay.all();
        if subset == all {
            let mass = self.mass(all);
            return self.graph.add(GraphOperation::AtRest, &[mass]);
        }
        let given: Vec<NodeId> =
            all.members().map(|member| self.graph.add(GraphOperation::Momentum(member), &[])).collect();
        self.graph.add(GraphOperation::InRestFrame(subset), &given)
    }

    /// p and p/p².
    fn frame(&mut self, subset: Subset) -> [NodeId; 2] {
        let p = self.momentum(subset);
        let s = self.mass_squared(subset);
        [p, self.graph.add(GraphOperation::Dual, &[p, s])]
    }

    fn transverse(&mut self, tensor: NodeId, subset: Subset) -> NodeId {
        let [p, dual] = self.frame(subset);
        self.graph.add(GraphOperation::Transverse, &[tensor, p, dual])
    }

    fn traceless(&mut self, tensor: NodeId, rank: usize, subset: Subset) -> NodeId {
        if rank < 2 {
            return tensor;
        }
        let frame = self.frame(subset);
        let metric = self.graph.add(GraphOperation::TransverseMetric, &frame);
        self.graph.add(GraphOperation::Traceless, &[tensor, metric])
    }

    /// t⁽ᴸ⁾, the projected power of p₁ − p₂.
    fn orbital(&mut self, split: &Split) -> Option<NodeId> {
        (split.l > 0).then_some(())?;
        let [first, second] = split.daughters.each_ref().map(|daughter| self.momentum(daughter.subset()));
        let relative = self.sum(&[(1.0, first), (-1.0, second)]);
        let t = self.transverse(relative, split.subset());
        let power =
            (2..=split.l).fold(t, |power, rank| self.graph.add(GraphOperation::Couple(rank), &[power, t]));
        Some(self.traceless(power, split.l, split.subset()))
    }

    fn couple(&mut self, tensors: [Option<NodeId>; 2], rank: usize, subset: Subset) -> Option<NodeId> {
        let [Some(first), Some(second)] = tensors else {
            return tensors[0].or(tensors[1]);
        };
        let frame = self.momentum(subset);
        Some(self.graph.add(GraphOperation::Couple(rank), &[first, second, frame]))
    }

    /// φ of a vertex.
    fn polarisation(&mut self, split: &Split, kind: SpinFactor) -> Option<NodeId> {
        let subset = split.subset();
        let daughters = split.daughters.each_ref().map(|daughter| self.polarisation(daughter.split()?, kind));
        let mut spin = self.couple(daughters, split.s, subset);
        // A full contraction with the orbital tensor, which is projected already, needs no second projection.
        if split.spin + split.s > split.l && split.s > 0 {
            let transverse = self.transverse(spin?, subset);
            let keeps_trace = kind == SpinFactor::CovariantWithTrace;
            spin = Some(if keeps_trace { transverse } else { self.traceless(transverse, split.s, subset) });
        }
        let orbital = self.orbital(split);
        let coupled = self.couple([orbital, spin], split.spin, subset)?;
        // Both factors are transverse, so their product is too.
        Some(if split.l > 0 && split.s > 0 { self.traceless(coupled, split.spin, subset) } else { coupled })
    }
}
