//! The weights and charges that a file holds, which are used without being asked for.

use std::collections::HashSet;

use argand_core::Decay;

use crate::catalogue::Catalogue;
use crate::columns::TableLeaf;
use crate::error::{SampleProblem, quoted};
use crate::stems::{Spellings, stem_of_list};
use crate::table::EventTable;

/// A number that each event may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventQuantity {
    Weight,
    Charge,
}

/// Whether a record is one particle, and not an event that has a vertex or a momentum beside those of its particles.
fn is_particle(record: &str, catalogue: &Catalogue, decay: &Decay) -> bool {
    if decay.position(record).is_some() {
        return true;
    }
    let prefix = format!("{record}.");
    let members = Vec::from_iter(
        catalogue.leaves.iter().filter_map(|leaf| Some((leaf.name.strip_prefix(&prefix)?, leaf))),
    );
    let is_list_of_records = members.iter().all(|(_, leaf)| !leaf.shape.is_empty());
    let mut momenta = HashSet::new();
    let mut has_list_of_momenta = false;
    for (member, leaf) in members {
        match (stem_of_list(member, Spellings::All), leaf.shape.len()) {
            (None | Some(""), 0) => {}
            (Some(stem), 0) => _ = momenta.insert(stem),
            (None, 1) => _ = momenta.insert(member),
            _ => has_list_of_momenta = true,
        }
    }
    let holds_particles = !is_list_of_records && (has_list_of_momenta || momenta.len() >= decay.finals.len());
    let has = |member: &&str| matches!(catalogue.find(&format!("{prefix}{member}")), Ok(Some(_)));
    ["px", "x", "pt"].iter().any(has) && !holds_particles
}

impl EventQuantity {
    /// Returns the key of a [`Reading`](crate::Reading) that replaces the quantity.
    pub(crate) fn key(self) -> &'static str {
        self.names()[0]
    }

    pub(crate) fn names(self) -> [&'static str; 2] {
        match self {
            Self::Weight => ["weight", "evtWeight"],
            Self::Charge => ["charge", "charge_conjugation"],
        }
    }

    /// Whether `name` is one of the quantity's usual names, alone or as the member of a record.
    fn is_called(self, name: &str) -> bool {
        let last = name.rsplit('.').next().unwrap_or(name);
        self.names().iter().any(|usual| usual.eq_ignore_ascii_case(last))
    }

    /// Finds the name under which a file holds the quantity: a column, an alias, or the member of a record or a
    /// leaf list.
    pub(crate) fn find(
        self,
        table: &EventTable,
        catalogue: &Catalogue,
        decay: &Decay,
    ) -> Result<Option<String>, SampleProblem> {
        let key = self.key();
        for name in self.names() {
            let choice = |problem| SampleProblem::of_key(key, format!("{problem}, or choose with `--{key}`"));
            if catalogue.look_up(name).map_err(choice)?.is_some() {
                return Ok(Some(name.into()));
            }
        }
        let is_events = |leaf: &&TableLeaf| {
            let Some((owner, _)) = leaf.name.rsplit_once('.').filter(|_| self.is_called(&leaf.name)) else {
                return false;
            };
            let is_particles = is_particle(owner, catalogue, decay);
            match self {
                Self::Weight => leaf.shape.is_empty() || !is_particles,
                Self::Charge => leaf.shape.is_empty() && !is_particles,
            }
        };
        let mut found: Vec<String> =
            catalogue.leaves.iter().filter(is_events).map(|leaf| leaf.name.clone()).collect();
        if found.len() > 1 {
            let message = format!(
                "{} could each be the {key}; choose with `--{key}`, or give `--{key} 1`",
                quoted(&found)
            );
            return Err(SampleProblem::of_key(key, message));
        }
        if self == Self::Weight && found.is_empty() {
            // A list of this name holds a generator's alternatives.
            let plural = catalogue.element("weights").ok();
            found.extend(plural.map(|element| element.name()));
        }
        let may_hide_it = |names: &Option<Vec<String>>| match names {
            Some(names) => names.iter().any(|name| self.is_called(name)),
            None => self == Self::Weight,
        };
        match table.unread.iter().find(|unread| found.is_empty() && may_hide_it(&unread.names)) {
            Some(unread) => Err(SampleProblem::of_key(
                key,
                format!(
                    "the {key}s may be in {}; {}, or give `--{key} 1` to do without",
                    unread.what, unread.remedy
                ),
            )),
            None => Ok(found.pop()),
        }
    }
}

/// Returns a note on the columns that sound like weights, for a file that is read without any.
pub(crate) fn unused_weights(catalogue: &Catalogue) -> Option<String> {
    let sounds_so = |name: &String| {
        let name = name.to_lowercase();
        name.contains("weight") || name.ends_with("_sw") || ["sw", "wgt"].contains(&name.as_str())
    };
    let names: Vec<String> = catalogue.names().into_iter().filter(sounds_so).collect();
    (!names.is_empty())
        .then(|| format!("no column is used as the weight; to use {}, give `--weight`", quoted(&names)))
}
