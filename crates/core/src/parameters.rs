//! A model's parameters: fixed, free, bounded, constrained or tied.

use std::ops::{Index, IndexMut};

use crate::blinding::Blinding;
use crate::expression::Expression;

/// A position in a [`ParameterSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ParameterId(pub usize);

/// A position among the couplings of a [`ParameterSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CouplingId(pub usize);

/// What a fit does with a parameter.
#[derive(Clone, Debug)]
pub enum Role {
    Fixed,
    Free,
    /// Computed from others; the expression's inputs are positions in the set.
    Tied(Expression),
}

/// A Gaussian penalty ½((x − mean)/σ)².
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constraint {
    pub mean: f64,
    pub sigma: f64,
}

/// What a parameter stands for. Code asks this, and never takes a name apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ParameterKind {
    Magnitude,
    Phase,
    RealPart,
    ImaginaryPart,
    /// The radius of a barrier factor.
    Radius,
    #[default]
    Other,
}

impl ParameterKind {
    /// Says whether this is one of the two parts of a coupling.
    pub fn is_coupling(self) -> bool {
        matches!(self, Self::Magnitude | Self::Phase | Self::RealPart | Self::ImaginaryPart)
    }
}

/// One real parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    /// The name, within its own model, of the coupling or the resonance that the parameter belongs to.
    pub owner: Option<String>,
    pub value: f64,
    pub role: Role,
    /// Infinite where there is no bound.
    pub min: f64,
    pub max: f64,
    pub constraint: Option<Constraint>,
    /// Whether the model is unchanged by adding 2π.
    pub periodic: bool,
    /// Whether it must be moved and reported as written, because more than one coupling depends on it.
    pub verbatim: bool,
    /// Whether it may move a threshold or an edge across the events, each of which then puts a kink into the likelihood.
    pub may_kink: bool,
    /// The known error of a fixed value.
    pub uncertainty: Option<f64>,
    /// Its value passes through this wherever it is shown.
    pub blinding: Blinding,
}

impl Parameter {
    pub fn new(name: impl Into<String>, value: f64, role: Role) -> Self {
        let min = f64::NEG_INFINITY;
        let max = f64::INFINITY;
        Self {
            name: name.into(),
            kind: ParameterKind::Other,
            owner: None,
            value,
            role,
            min,
            max,
            constraint: None,
            periodic: false,
            verbatim: false,
            may_kink: false,
            uncertainty: None,
            blinding: Blinding::default(),
        }
    }

    pub fn is_free(&self) -> bool {
        matches!(self.role, Role::Free)
    }

    /// Says whether this is a part of the coupling that has this name.
    pub fn is_part_of(&self, coupling: &str) -> bool {
        self.kind.is_coupling() && self.owner.as_deref() == Some(coupling)
    }
}

/// How two real parameters make a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CouplingForm {
    /// Magnitude and phase.
    Polar,
    /// Real and imaginary part.
    Cartesian,
}

/// One complex parameter.
#[derive(Clone, Debug)]
pub struct Coupling {
    pub name: String,
    pub form: CouplingForm,
    pub parts: [ParameterId; 2],
}

/// Tied parameters that depend on each other in a circle; holds one of them.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("tied parameters depend on each other in a circle")]
pub struct TieLoop(pub ParameterId);

/// All the parameters of a model.
#[derive(Clone, Debug, Default)]
pub struct ParameterSet {
    parameters: Vec<Parameter>,
    couplings: Vec<Coupling>,
}

impl ParameterSet {
    pub fn add(&mut self, parameter: Parameter) -> ParameterId {
        self.parameters.push(parameter);
        ParameterId(self.parameters.len() - 1)
    }

    pub fn add_coupling(&mut self, coupling: Coupling) -> CouplingId {
        self.couplings.push(coupling);
        CouplingId(self.couplings.len() - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ParameterId, &Parameter)> {
        self.parameters.iter().enumerate().map(|(index, parameter)| (ParameterId(index), parameter))
    }

    pub fn couplings(&self) -> &[Coupling] {
        &self.couplings
    }

    pub fn find(&self, name: &str) -> Option<ParameterId> {
        self.iter().find(|(_, parameter)| parameter.name == name).map(|(id, _)| id)
    }

    pub fn names(&self) -> Vec<&str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str()).collect()
    }

    /// The parameters that `id` is computed from directly.
    pub fn inputs(&self, id: ParameterId) -> Vec<ParameterId> {
        match &self[id].role {
            Role::Tied(expression) => expression.inputs().into_iter().map(ParameterId).collect(),
            Role::Fixed | Role::Free => Vec::new(),
        }
    }

    /// The blinding of `id`, or of any parameter that it is computed from.
    pub fn blinding_behind(&self, id: ParameterId) -> Blinding {
        let mut sources = vec![id];
        let mut next = 0;
        while let Some(&source) = sources.get(next) {
            if self[source].blinding.is_on() {
                return self[source].blinding;
            }
            let inputs =
                Vec::from_iter(self.inputs(source).into_iter().filter(|input| !sources.contains(input)));
            sources.extend(inputs);
            next += 1;
        }
        Blinding::default()
    }

    /// The tied parameters, each after those that it reads.
    pub(crate) fn tie_order(&self) -> Result<Vec<ParameterId>, TieLoop> {
        let mut waiting: Vec<ParameterId> = self
            .iter()
            .filter(|(_, parameter)| matches!(parameter.role, Role::Tied(_)))
            .map(|(id, _)| id)
            .collect();
        let mut order = Vec::new();
        while let Some(&first) = waiting.first() {
            let is_ready = |id: &ParameterId| self.inputs(*id).iter().all(|input| !waiting.contains(input));
            let (ready, rest): (Vec<_>, Vec<_>) = waiting.iter().copied().partition(is_ready);
            if ready.is_empty() {
                return Err(TieLoop(first));
            }
            order.extend(ready);
            waiting = rest;
        }
        Ok(order)
    }
}

impl Index<ParameterId> for ParameterSet {
    type Output = Parameter;

    fn index(&self, id: ParameterId) -> &Parameter {
        &self.parameters[id.0]
    }
}

impl IndexMut<ParameterId> for ParameterSet {
    fn index_mut(&mut self, id: ParameterId) -> &mut Parameter {
        &mut self.parameters[id.0]
    }
}

impl Index<CouplingId> for ParameterSet {
    type Output = Coupling;

    fn index(&self, id: CouplingId) -> &Coupling {
        &self.couplings[id.0]
    }
}
