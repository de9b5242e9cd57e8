//! Whether a chain is one of its model's decay.

use argand_core::{Decay, Subset, hint};

use crate::syntax::ChainText;

/// Why a chain does not lead from the parent to the prompt particles.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LabelError {
    #[error("the chain must start from the parent, as `{parent}{{…, …}}`, not from `{found}`")]
    WrongParent { found: String, parent: String },
    #[error("`{label}` is not a label of the final state; {hint}")]
    Unknown { label: String, hint: String },
    #[error(
        "`{label}` is a daughter of the narrow particle `{mother}`, whose own label takes its place in a chain"
    )]
    NotPrompt { label: String, mother: String },
    #[error("`{label}` appears {times} times; every final-state label must appear exactly once")]
    Count { label: String, times: usize },
}

impl ChainText {
    /// Returns the final-state particles that it ends in. An unknown label adds none.
    pub fn subset(&self, decay: &Decay) -> Subset {
        let label = decay.labelled(&self.name).filter(|_| self.daughters.is_empty());
        self.daughters.iter().map(|daughter| daughter.subset(decay)).chain(label).collect()
    }

    /// Checks that the chain starts from the parent, and holds each prompt particle once.
    pub fn check_labels(&self, decay: &Decay) -> Result<(), LabelError> {
        if self.daughters.is_empty() || self.name != decay.parent {
            return Err(LabelError::WrongParent { found: self.name.clone(), parent: decay.parent.clone() });
        }
        let daughters = self.vertices().into_iter().flat_map(|vertex| &vertex.daughters);
        let mut leaves = Vec::new();
        for Self { name, .. } in daughters.filter(|daughter| daughter.daughters.is_empty()) {
            let unknown =
                || LabelError::Unknown { label: name.clone(), hint: hint(name, &decay.all_labels()) };
            let particle = decay.labelled(name).ok_or_else(unknown)?;
            if let Some(mother) = decay.narrow_around(particle) {
                return Err(LabelError::NotPrompt { label: name.clone(), mother: mother.label.clone() });
            }
            leaves.push(particle);
        }
        let counts = decay
            .prompt()
            .into_iter()
            .map(|prompt| (prompt, leaves.iter().filter(|leaf| **leaf == prompt).count()));
        match counts.filter(|(_, times)| *times != 1).max_by_key(|(_, times)| *times) {
            Some((particle, times)) => {
                Err(LabelError::Count { label: decay.particle(particle).label, times })
            }
            None => Ok(()),
        }
    }
}
