//! The components that a search may add.

use std::path::Path;

use argand_chains::is_in_table;
use argand_core::hint;
use argand_spec::CandidateFilter;
use serde_json::{Map, Value, json};

use super::Search;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::run::keys::KeyEntry;
use crate::run::memory::InMemory;

const MOST_LISTED: usize = 100_000;

/// A component that a model lacks.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) name: String,
    /// The component as a model file has it.
    pub(super) entry: Value,
    /// The entries of any resonances that neither the model nor the table has.
    pub(super) resonances: Map<String, Value>,
}

impl Candidate {
    pub(super) fn of_chain(chain: &str) -> Self {
        Self { name: chain.into(), entry: json!({"chain": chain, "enabled": true}), resonances: Map::new() }
    }

    /// Reads a chain, or a component as a model has it.
    fn read(item: &KeyEntry) -> Result<Self> {
        if let Some(chain) = item.value.as_str() {
            return Ok(Self::of_chain(chain));
        }
        let name = ["/name", "/chain", "/chains/0/chain"]
            .into_iter()
            .find_map(|key| item.value.pointer(key)?.as_str());
        let name =
            name.ok_or_else(|| item.error("write a chain, or a component with its `chain` or `chains`"))?;
        let mut entry = item.value.clone();
        entry["enabled"] = true.into();
        Ok(Self { name: name.into(), entry, resonances: Map::new() })
    }
}

impl Model {
    pub(super) fn with_candidates(&self, candidates: &[Candidate]) -> Result<Self> {
        let components = Vec::from_iter(candidates.iter().map(|candidate| &candidate.entry));
        let resonances = Map::from_iter(candidates.iter().flat_map(|candidate| candidate.resonances.clone()));
        self.with_section(json!({"resonances": resonances, "components": components}))
    }
}

/// Reads a JSON list of candidates, or a text file with a chain on each line.
fn read_file(path: &Path, memory: &InMemory) -> Result<Vec<Candidate>> {
    if path.extension().is_none_or(|extension| extension != "txt") {
        return KeyEntry::read(path, memory)?.items(MOST_LISTED)?.iter().map(Candidate::read).collect();
    }
    let text = crate::run::json::read_text(path)?;
    let chains = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(chains.map(Candidate::of_chain).collect())
}

/// Where the candidates of one search come from.
pub(super) enum CandidateSource {
    Listed(Vec<Candidate>),
    Table(CandidateFilter),
}

impl CandidateSource {
    pub(super) fn new(search: &Search, model: &Model, memory: &InMemory) -> Result<Self> {
        let filter = CandidateFilter {
            only: search.only.clone(),
            without: search.without.clone(),
            highest_spin: search.max_spin,
            highest_wave: search.max_wave,
            new_state: None,
        };
        let has_filter = !(filter.only.is_empty() && filter.without.is_empty())
            || filter.highest_spin.is_some()
            || filter.highest_wave.is_some();
        if search.chains.is_empty() && search.candidates.is_none() {
            require_resonances("--only", &filter.only, model)?;
            require_resonances("--without", &filter.without, model)?;
            return Ok(Self::Table(filter));
        }
        if has_filter {
            return Err(Error::option(
                "--candidates",
                "filters narrow the table's candidates, not a list of your own; keep one of the two",
            ));
        }
        let mut listed = Vec::from_iter(search.chains.iter().map(|chain| Candidate::of_chain(chain)));
        listed.extend(
            search
                .candidates
                .iter()
                .map(|path| read_file(path, memory))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        );
        let mut seen = std::collections::HashSet::new();
        listed.retain(|candidate| seen.insert(candidate.name.clone()));
        Ok(Self::Listed(listed))
    }

    /// Whether the user has left the choice of resonances open, so that a new one may be taken too.
    pub(super) fn is_open(&self) -> bool {
        matches!(self, Self::Table(filter) if filter.only.is_empty())
    }

    /// Returns a candidate's position in the user's list, if there is one.
    pub(super) fn position(&self, candidate: &Candidate) -> Option<usize> {
        let Self::Listed(listed) = self else { return None };
        listed.iter().position(|other| other.name == candidate.name)
    }

    pub(super) fn beside(&self, model: &Model) -> Vec<Candidate> {
        let mut candidates = match self {
            Self::Listed(listed) => listed.clone(),
            Self::Table(filter) => model
                .source_model()
                .candidates(filter)
                .iter()
                .flatten()
                .map(|chain| Candidate::of_chain(chain))
                .collect(),
        };
        let present = model.component_names();
        candidates.retain(|candidate| !present.contains(&candidate.name));
        candidates
    }
}

fn require_resonances(flag: &str, names: &[String], model: &Model) -> Result<()> {
    let own = model.source_model().resonances();
    let is_in_candidate = |name: &String| {
        let only = CandidateFilter { only: vec![name.clone()], ..CandidateFilter::default() };
        model.source_model().candidates(&only).is_some_and(|chains| !chains.is_empty())
    };
    let unknown = names
        .iter()
        .find(|name| !is_in_table(name) && !own.contains(&name.as_str()) && !is_in_candidate(name));
    unknown.map_or(Ok(()), |name| {
        Err(Error::option(
            flag,
            format!("`{name}` is neither in the built-in table nor in the model; {}", hint(name, &own)),
        ))
    })
}
