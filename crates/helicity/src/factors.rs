//! The scalar factors of a term: powers of momenta, barriers and lineshapes.

use argand_chains::Barrier;
use argand_core::kinematics::open_breakups_squared;
use argand_core::{Column, ComplexJet, Jet, ParameterId, Point, Subset};
use argand_propagators::{BarrierForm, ReferenceMasses};

use crate::definition::{HelicityDefinition, Tree, Vertex};

/// Where a vertex stands, in terms of the prompt particles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct VertexSite {
    /// The resonance that decays, unless it is the parent.
    pub(crate) resonance: Option<usize>,
    /// The two sides' particles, each with its resonance if it is one. Of three daughters, the last two are one side.
    pub(crate) sides: [(Subset, Option<usize>); 2],
}

/// A resonance's decay at one site, with the orbital momentum of its running width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LineshapeSite {
    pub(crate) site: VertexSite,
    pub(crate) resonance: usize,
    pub(crate) l: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Factor {
    /// qᴸ.
    Momentum { sides: [Subset; 2], l: usize },
    /// The part of a barrier that does not depend on any nominal mass.
    BarrierShape { sides: [Subset; 2], l: usize, barrier: Barrier },
    /// The part of a barrier that makes it 1 at the nominal masses.
    BarrierNormalisation { site: VertexSite, l: usize, barrier: Barrier },
    /// One part of a lineshape, or the sum of those whose coefficients are fixed.
    Lineshape { decay: LineshapeSite, part: Option<usize> },
}

impl VertexSite {
    pub(crate) fn new(vertex: &Vertex, daughters: &[Tree]) -> Self {
        let side = |trees: &[Tree]| {
            (trees.iter().map(Tree::subset).collect(), trees[0].resonance().filter(|_| trees.len() == 1))
        };
        let mut sides = [side(&daughters[..1]), side(&daughters[1..])];
        sides.sort_unstable();
        Self { resonance: vertex.resonance, sides }
    }

    pub(crate) fn subsets(&self) -> [Subset; 2] {
        self.sides.map(|(subset, _)| subset)
    }

    pub(crate) fn subset(&self) -> Subset {
        self.subsets().into_iter().collect()
    }

    /// Lists the factors that a wave of this order has here.
    pub(crate) fn barrier_factors(self, l: usize, barrier: Barrier) -> Vec<Factor> {
        let sides = self.subsets();
        let is_normalised = matches!(barrier.form, BarrierForm::Pole | BarrierForm::PoleNormalised);
        let factors = [
            (l > 0).then_some(Factor::Momentum { sides, l }),
            barrier.form.acts_on(l).then_some(Factor::BarrierShape { sides, l, barrier }),
            (l > 0 && is_normalised).then_some(Factor::BarrierNormalisation { site: self, l, barrier }),
        ];
        factors.into_iter().flatten().collect()
    }
}

impl HelicityDefinition {
    /// Returns the orbital momentum in the running width of a resonance that decays at `vertex`.
    pub(crate) fn width_l(&self, vertex: &Vertex) -> usize {
        let written = vertex.resonance.and_then(|index| self.registered.resonances[index].width_l);
        written.or(vertex.waves.iter().map(|wave| wave.barrier_l).min()).unwrap_or(0)
    }

    fn pole_mass(&self, resonance: Option<usize>) -> Option<ParameterId> {
        self.registered.resonances[resonance?].lineshape.nominal_mass()
    }

    /// Returns the nominal mass of a particle, of a resonance that has one, or of the parent.
    pub(crate) fn nominal_mass(
        &self,
        (subset, resonance): (Subset, Option<usize>),
        point: &Point,
    ) -> Option<Jet> {
        match subset.size() {
            1 => Some(self.prompt.threshold(subset).into()),
            _ if subset == self.prompt.all() => Some(self.prompt.parent_mass.into()),
            _ => Some(point[self.pole_mass(resonance)?].clone()),
        }
    }

    /// Whether q₀ at a site takes the daughters' nominal masses, as the parent's always does.
    pub(crate) fn takes_nominal_daughters(&self, site: &VertexSite) -> bool {
        self.has_nominal_daughters || site.resonance.is_none()
    }

    /// Lists the nominal masses that q₀ at a site depends on.
    fn reference_parameters(&self, site: &VertexSite) -> Vec<ParameterId> {
        let daughters =
            site.sides.iter().filter(|_| self.takes_nominal_daughters(site)).map(|(_, resonance)| *resonance);
        daughters.chain([site.resonance]).filter_map(|resonance| self.pole_mass(resonance)).collect()
    }
}

impl Factor {
    /// Lists the parameters that it depends on.
    pub(crate) fn parameters(&self, definition: &HelicityDefinition) -> Vec<ParameterId> {
        match self {
            Self::Momentum { .. } => Vec::new(),
            Self::BarrierShape { barrier, .. } => vec![barrier.radius],
            Self::BarrierNormalisation { site, barrier, .. } => {
                [definition.reference_parameters(site), vec![barrier.radius]].concat()
            }
            Self::Lineshape { decay, .. } => {
                let resonance = &definition.registered.resonances[decay.resonance];
                let mut parameters = resonance.lineshape.parameters();
                parameters.extend((decay.l > 0).then_some(resonance.barrier.radius));
                if resonance.lineshape.has_running_width() {
                    parameters.extend(definition.reference_parameters(&decay.site));
                }
                parameters
            }
        }
    }

    /// Lists the systems whose masses it takes from the event.
    pub(crate) fn masses(&self, definition: &HelicityDefinition) -> Vec<Subset> {
        let with_mother = |sides: [Subset; 2]| vec![sides[0], sides[1], sides.into_iter().collect()];
        let systems = match self {
            Self::Momentum { sides, .. } | Self::BarrierShape { sides, .. } => with_mother(*sides),
            Self::BarrierNormalisation { site, .. } if definition.takes_nominal_daughters(site) => Vec::new(),
            Self::BarrierNormalisation { site, .. } => site.subsets().into(),
            Self::Lineshape { decay, .. } => with_mother(decay.site.subsets()),
        };
        systems.into_iter().filter(|system| system.size() > 1).collect()
    }
}

/// This evaluates factors on one block, and each lineshape only once.
pub(crate) struct FactorValues<'a> {
    definition: &'a HelicityDefinition,
    point: &'a Point,
    /// The point that the source was built for, whose derivatives show what floats.
    fixed: &'a Point,
    /// Gives the squared mass of two or more prompt particles.
    squared_mass: &'a dyn Fn(Subset) -> Column,
    /// The costly functions of the event that some lineshapes have been given beforehand.
    event_terms: Vec<(LineshapeSite, &'a [Jet])>,
    parts: Vec<(LineshapeSite, Vec<ComplexJet>)>,
}

impl<'a> FactorValues<'a> {
    pub(crate) fn new(
        definition: &'a HelicityDefinition,
        [fixed, point]: [&'a Point; 2],
        squared_mass: &'a dyn Fn(Subset) -> Column,
    ) -> Self {
        Self { definition, point, fixed, squared_mass, event_terms: Vec::new(), parts: Vec::new() }
    }

    pub(crate) fn with_event_terms(self, event_terms: Vec<(LineshapeSite, &'a [Jet])>) -> Self {
        Self { event_terms, ..self }
    }

    fn mass(&self, subset: Subset) -> Column {
        match subset.size() {
            1 => Column::Uniform(self.definition.prompt.threshold(subset)),
            _ => (self.squared_mass)(subset).map(|s| if s < 0.0 { 0.0 } else { s }.sqrt()),
        }
    }

    fn q2(&self, [first, second]: [Subset; 2]) -> Jet {
        open_breakups_squared(
            &(self.squared_mass)(first.union(second)),
            &self.mass(first),
            &self.mass(second),
        )
        .into()
    }

    fn reference_masses(&self, site: &VertexSite) -> ReferenceMasses {
        match site.sides.map(|side| self.definition.nominal_mass(side, self.point)) {
            _ if !self.definition.takes_nominal_daughters(site) => ReferenceMasses::OfEvent,
            [Some(first), Some(second)] => ReferenceMasses::Nominal([first, second]),
            _ => ReferenceMasses::Unknown,
        }
    }

    fn highest(&self, site: &VertexSite) -> f64 {
        self.definition.prompt.mass_range(site.subset())[1]
    }

    /// Returns q₀², which is zero where a nominal mass is lacking.
    fn reference_q2(&self, site: &VertexSite) -> Jet {
        let Some(mass) = self.definition.nominal_mass((site.subset(), site.resonance), self.point) else {
            return 0.0.into();
        };
        let daughters = match self.reference_masses(site) {
            ReferenceMasses::OfEvent => site.subsets().map(|side| self.mass(side).into()),
            ReferenceMasses::Nominal(masses) => masses,
            ReferenceMasses::Unknown => return 0.0.into(),
        };
        let highest = site.resonance.map(|_| self.highest(site));
        self.definition.registered.sub_threshold.reference_q2(&mass, daughters.each_ref(), highest)
    }

    fn vertex(&self, LineshapeSite { site, resonance, l }: &LineshapeSite) -> argand_propagators::Vertex {
        let resonance = &self.definition.registered.resonances[*resonance];
        argand_propagators::Vertex {
            s: (self.squared_mass)(site.subset()).into(),
            masses: site.subsets().map(|side| self.mass(side).into()),
            reference_masses: if resonance.lineshape.has_running_width() {
                self.reference_masses(site)
            } else {
                ReferenceMasses::OfEvent
            },
            l: *l,
            radius: if *l == 0 { 0.0.into() } else { self.point[resonance.barrier.radius].clone() },
            sub_threshold: self.definition.registered.sub_threshold,
            highest: self.highest(site),
        }
    }

    /// Computes the costly functions of the event that a lineshape needs.
    pub(crate) fn event_terms(&self, decay: &LineshapeSite) -> Vec<Jet> {
        self.definition.registered.resonances[decay.resonance]
            .lineshape
            .event_terms(&self.vertex(decay), self.point)
    }

    fn parts(&mut self, decay: &LineshapeSite) -> &[ComplexJet] {
        let position = self.parts.iter().position(|(known, _)| known == decay).unwrap_or_else(|| {
            let lineshape = &self.definition.registered.resonances[decay.resonance].lineshape;
            let given = self.event_terms.iter().find(|(known, _)| known == decay);
            let terms = given.map_or_else(|| self.event_terms(decay), |(_, terms)| terms.to_vec());
            self.parts.push((*decay, lineshape.parts(&self.vertex(decay), &terms, self.point)));
            self.parts.len() - 1
        });
        &self.parts[position].1
    }

    pub(crate) fn value(&mut self, factor: &Factor) -> ComplexJet {
        let point = self.point;
        match *factor {
            Factor::Momentum { sides, l } => self.q2(sides).sqrt().powi(l as u32).into(),
            Factor::BarrierShape { sides, l, barrier } => {
                barrier.form.shape(l, &self.q2(sides), &point[barrier.radius]).into()
            }
            Factor::BarrierNormalisation { site, l, barrier } => {
                let q2 = self.reference_q2(&site);
                let at_pole = BarrierForm::pole_normalisation(l, &q2, &point[barrier.radius]);
                if barrier.form == BarrierForm::Pole { at_pole } else { at_pole / q2.sqrt().powi(l as u32) }
                    .into()
            }
            Factor::Lineshape { decay, part: Some(part) } => self.parts(&decay)[part].clone(),
            Factor::Lineshape { decay, part: None } => {
                let coefficients =
                    self.definition.registered.resonances[decay.resonance].lineshape.coefficients(self.fixed);
                let fixed = coefficients
                    .iter()
                    .zip(self.parts(&decay))
                    .filter(|(coefficient, _)| !coefficient.varies());
                let (coefficients, parts): (Vec<_>, Vec<_>) = fixed.unzip();
                ComplexJet::dot(coefficients, parts)
            }
        }
    }
}
