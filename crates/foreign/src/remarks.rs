//! What an importer has to say: notes, warnings and the reasons for a refusal.

use indexmap::IndexSet;
use serde_json::Value;

use crate::{Format, Imported, Samples};

/// A refusal spells out so many of its reasons.
const MOST_REASONS: usize = 40;

/// Everything that keeps a model from being carried over.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.message())]
pub struct Refusal(Vec<String>);

impl Refusal {
    /// Fails if there is any reason.
    pub(crate) fn of_any(reasons: impl IntoIterator<Item = String>) -> Result<(), Self> {
        let reasons = Vec::from_iter(IndexSet::<String>::from_iter(reasons));
        if reasons.is_empty() { Ok(()) } else { Err(Self(reasons)) }
    }

    fn message(&self) -> String {
        if let [only] = &self.0[..] {
            return only.clone();
        }
        let numbered =
            (1..=MOST_REASONS).zip(&self.0).map(|(number, reason)| format!("({number}) {reason}."));
        format!("{} things cannot be carried over. {}", self.0.len(), Vec::from_iter(numbered).join(" "))
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self(vec![reason])
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

/// The remarks of one import. Each is made once, however often its cause is met.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    notes: IndexSet<String>,
    warnings: IndexSet<String>,
    refusals: IndexSet<String>,
}

impl Remarks {
    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.insert(warning.into());
    }

    pub(crate) fn refuse(&mut self, reason: impl Into<String>) {
        self.refusals.insert(reason.into());
    }

    /// Keeps the reason for a failure, so that the import can go on to find the others.
    pub(crate) fn kept<T>(&mut self, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|reason| self.refuse(reason)).ok()
    }

    /// Notes that a constant of the conventions was taken at the starting value of a state's mass or width.
    pub(crate) fn note_rescaling(&mut self, state: &str) {
        self.note(format!(
            "a constant factor depends on the floating shape of `{state}`, and is taken at its starting values; that only rescales its couplings, so let those float"
        ));
    }

    pub(crate) fn require_no_refusal(&self) -> Result<(), Refusal> {
        Refusal::of_any(self.refusals.iter().cloned())
    }

    /// Ends an import that gave this `model`.
    pub(crate) fn beside(self, format: Format, model: Value, samples: Result<Samples, Refusal>) -> Imported {
        let notes = self.notes.into_iter().collect();
        Imported { format, model, samples, notes, warnings: self.warnings.into_iter().collect() }
    }

    /// Returns the refusal of an import that cannot go on.
    pub(crate) fn ending_with(&self, reason: impl Into<String>) -> Refusal {
        Refusal(self.refusals.iter().cloned().chain([reason.into()]).collect())
    }
}

/// Lists the first few of some names.
pub(crate) fn some_of<Name: AsRef<str>>(names: &[Name]) -> String {
    const SHOWN: usize = 5;
    let shown =
        Vec::from_iter(names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref()))).join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
