//! What building a model asks of whoever reads its file.

use argand_core::{CouplingId, ParameterId};

use crate::definition::DefinitionError;

/// One step on the way from the top of a file to a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The name of a parameter or a coupling, and its place in the model file.
#[derive(Clone, Debug)]
pub struct Slot {
    pub name: String,
    pub path: Vec<Step>,
}

impl Slot {
    /// A place without a name.
    pub(crate) fn at(keys: &[&str]) -> Self {
        keys.iter().fold(Self { name: String::new(), path: Vec::new() }, |slot, key| slot.inside(key))
    }

    fn then(&self, step: Step) -> Self {
        Self { name: self.name.clone(), path: [self.path.as_slice(), &[step]].concat() }
    }

    /// One level down in the file, under the same name.
    pub(crate) fn inside(&self, key: &str) -> Self {
        self.then(Step::Key(key.into()))
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// One level down in the file and in the name.
    pub(crate) fn key(&self, key: &str) -> Self {
        let separator = if self.name.is_empty() { "" } else { "." };
        self.inside(key).named(&format!("{}{separator}{key}", self.name))
    }
}

/// The keys of a coupling, which stand directly at its slot. A part that is missing may be written in.
#[derive(Debug)]
pub struct WrittenCoupling<'a, P> {
    pub magnitude: &'a mut Option<P>,
    pub phase: &'a mut Option<P>,
    pub re: &'a mut Option<P>,
    pub im: &'a mut Option<P>,
    pub fixed: Option<bool>,
}

/// Collects the parameters of a model, where `P` is a parameter as written.
pub trait Registrar<P> {
    type Error;

    /// Adds a real parameter that is fixed unless it says otherwise.
    fn real(&mut self, slot: &Slot, written: &P) -> Result<ParameterId, Self::Error>;

    /// Adds a coupling that floats unless it says otherwise.
    fn coupling(&mut self, slot: &Slot, written: WrittenCoupling<'_, P>) -> Result<CouplingId, Self::Error>;

    /// Notes the range in which the model exists. It should refuse a value outside it, and bound a fit.
    fn restrict(&mut self, parameter: ParameterId, range: [f64; 2]);

    /// The error for a problem at a place in the file.
    fn refusal(&self, path: &[Step], problem: DefinitionError) -> Self::Error;
}
