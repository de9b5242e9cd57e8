//! Finding each particle's momentum among a file's columns.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use argand_core::{Decay, FinalParticle, hint};

use crate::captions::require_same_order;
use crate::catalogue::Catalogue;
use crate::columns::{TableLeaf, split_indices};
use crate::dalitz;
use crate::error::SampleProblem;
use crate::layout::PARTNER;
use crate::mapping::{coordinate, listed_momentum};
use crate::momentum::{Coordinate, StoredKinematics, StoredMomentum};
use crate::reading::{ComponentOrder, Reading};
use crate::stems::{Spellings, stem_of_list};
use crate::table::{EventTable, UNNAMED};

/// The suffixes of a particle's columns, in the order (E, px, py, pz).
pub(crate) const COMPONENTS: [&str; 4] = ["E", "px", "py", "pz"];

/// A list of a list may be a momentum if it has so many numbers.
const ROW_LENGTHS: RangeInclusive<usize> = 3..=9;

/// A momentum, and what people would call its columns.
pub(crate) type FoundMomentum = (StoredMomentum<Coordinate>, String);

/// A finder looks for each particle's momentum among a file's columns.
#[derive(Clone, Copy)]
pub(crate) struct MomentumFinder<'a> {
    pub(crate) table: &'a EventTable,
    pub(crate) catalogue: &'a Catalogue,
    pub(crate) decay: &'a Decay,
    pub(crate) reading: &'a Reading,
    pub(crate) spellings: Spellings,
    /// The record or leaf list whose members are tried after the columns themselves.
    pub(crate) record: Option<&'a str>,
}

impl<'a> MomentumFinder<'a> {
    /// Names the record whose members are called after the particles, unless there are several.
    fn only_record(&self) -> Option<&'a str> {
        let owners = |leaf: &'a TableLeaf| leaf.name.match_indices('.').map(|(end, _)| &leaf.name[..end]);
        let records: BTreeSet<&str> = self.catalogue.leaves.iter().flat_map(owners).collect();
        let holds_all = |record: &&'a str| {
            let finder = Self { record: Some(record), ..*self };
            let is_found = |label: &&str| {
                self.reading.map.contains_key(*label) || matches!(finder.by_stem(label), Ok(Some(_)))
            };
            self.decay.labels().iter().all(is_found)
        };
        let mut holders = records.into_iter().filter(holds_all);
        holders.next().filter(|_| holders.next().is_none())
    }

    /// Returns the length of a leaf's outermost list, at the start of the file.
    pub(crate) fn longest(&self, leaf: &TableLeaf) -> Result<usize, SampleProblem> {
        self.longest_at(leaf, 0)
    }

    /// Returns the length of the list that lies within so many others of a leaf, at the start of the file.
    fn longest_at(&self, leaf: &TableLeaf, depth: usize) -> Result<usize, SampleProblem> {
        if let Some(Some(length)) = leaf.shape.get(depth) {
            return Ok(*length);
        }
        let first = self.table.read_all(&[leaf.column]).next().map(|(_, rows)| rows).transpose()?;
        Ok(first.and_then(|rows| leaf.longest(&rows[0]).get(depth).copied()).unwrap_or(0))
    }

    /// Whether a leaf is a matrix whose rows could be momenta. Lists of hits, of indices or of covariances are not.
    fn is_matrix(&self, leaf: &TableLeaf) -> bool {
        match *leaf.shape {
            [_, Some(_)] => leaf.is_numeric,
            [_, None] => {
                leaf.is_floating()
                    && self.longest_at(leaf, 1).map_or(true, |length| ROW_LENGTHS.contains(&length))
            }
            _ => false,
        }
    }

    /// Names the array that holds the generated momenta of this one, as `p4_truth` does for `p4`.
    fn truth_of(&self, array: &str) -> Option<String> {
        let names = ["_truth", "_true"].map(|ending| format!("{array}{ending}"));
        names.into_iter().find(|name| self.catalogue.leaves.iter().any(|leaf| leaf.name == *name))
    }

    /// Names the array that has a row for each particle: that of `*=ARRAY`, or in a file that needs no other
    /// mapping the only one that has its truth beside it.
    fn array_of_all(&self) -> Option<String> {
        let is_open =
            self.reading.map.is_empty() && matches!(self.by_stem(&self.decay.finals[0].label), Ok(None));
        let matrices =
            Vec::from_iter(self.catalogue.leaves.iter().filter(|leaf| is_open && self.is_matrix(leaf)));
        let is_paired = |leaf: &&&TableLeaf| {
            matrices.len() == 2
                && self.truth_of(&leaf.name).is_some()
                && self.longest(leaf).is_ok_and(|rows| rows == self.decay.finals.len())
        };
        self.reading.map.get("*").or_else(|| Some(&matrices.iter().find(is_paired)?.name)).cloned()
    }

    /// Returns a label's row of the array of all particles, or its generated momentum's row of that array's truth.
    fn mapped_by_row(&self, label: &str) -> Option<String> {
        if let Some(row) = self.decay.position(label) {
            return Some(format!("{}[{row}]", self.array_of_all()?));
        }
        let particle = label.strip_suffix("_true")?;
        let beside =
            || self.truth_of(&self.array_of_all().filter(|_| self.reading.map.keys().all(|key| key == "*"))?);
        let truth = self.reading.map.get("*_true").cloned().or_else(beside)?;
        Some(format!("{truth}[{}]", self.decay.position(particle)?))
    }

    /// Finds the momentum that `--map` gives for a label, if it gives one.
    fn mapped(&self, label: &str) -> Result<Option<FoundMomentum>, SampleProblem> {
        let Some(written) = self.reading.map.get(label).cloned().or_else(|| self.mapped_by_row(label)) else {
            return Ok(None);
        };
        let find = || match listed_momentum(label, &written)? {
            Some(listed) => Ok((listed.try_map(|text| coordinate(self.catalogue, text))?, written.clone())),
            None => {
                let finder = Self { spellings: Spellings::All, ..*self };
                finder.by_stem(&written)?.ok_or_else(|| self.no_momentum(&written))
            }
        };
        find().map(Some).map_err(|problem| match problem {
            SampleProblem::UnknownColumn { .. }
            | SampleProblem::NotNumeric { .. }
            | SampleProblem::AmbiguousColumn(_) => {
                SampleProblem::of_key("map", format!("`{label}={written}`: {problem}"))
            }
            other => other,
        })
    }

    fn no_momentum(&self, written: &str) -> SampleProblem {
        let (stem, _) = split_indices(written);
        let Ok(Some(leaf)) = self.catalogue.find(stem) else { return self.catalogue.unknown(stem) };
        let message = format!(
            "`{written}` is not one four-vector, since `{stem}` holds {}; name one row of a matrix, as in `p4[7]`, or four columns",
            leaf.kind()
        );
        SampleProblem::of_key("map", message)
    }

    fn stems(&self, stem: &dyn Fn(usize, &FinalParticle) -> String) -> Vec<String> {
        self.decay.finals.iter().enumerate().map(|(index, particle)| stem(index, particle)).collect()
    }

    /// Returns each particle's stem, in each of the namings that go by its species.
    fn namings_by_species(&self) -> Vec<Vec<String>> {
        let finals = &self.decay.finals;
        let by_species = |index: usize, particle: &FinalParticle, name: String| {
            let count = |others: &[FinalParticle]| {
                others.iter().filter(|other| other.particle == particle.particle).count()
            };
            if count(finals) > 1 { format!("{name}{}", count(&finals[..index])) } else { name }
        };
        let mut namings = vec![
            self.stems(&|index, particle| by_species(index, particle, particle.particle.clone())),
            self.stems(&|index, particle| {
                by_species(index, particle, particle.particle.replace('+', "p").replace('-', "m"))
            }),
        ];
        namings.extend(self.ampgen());
        namings
    }

    /// Returns each particle's stem, in each of the namings that go by its position.
    fn namings_by_position(&self) -> Result<Vec<Vec<String>>, SampleProblem> {
        let finals = &self.decay.finals;
        let mut namings = Vec::new();
        // Numbers give the order only if the file has just as many particles as the decay.
        for prefix in ["P", "H", "", "p4_"] {
            let has = |number: usize| matches!(self.by_stem(&format!("{prefix}{number}")), Ok(Some(_)));
            // laddu's particle 0 is the beam.
            let first = usize::from(!has(0) || (prefix == "p4_" && has(finals.len())));
            if !has(first + finals.len()) {
                namings.push(self.stems(&|index, _| format!("{prefix}{}", first + index)));
            }
        }
        let matrices: Vec<&TableLeaf> =
            self.catalogue.leaves.iter().filter(|leaf| self.is_matrix(leaf)).collect();
        let mut arrays: Vec<_> = matrices.into_iter().map(|leaf| (leaf.name.as_str(), leaf)).collect();
        let lists = self.catalogue.leaves.iter().filter(|leaf| leaf.shape.len() == 1);
        let is_momentum = |stem: &str| {
            self.spellings == Spellings::Usual || matches!(self.by_stem(&format!("{stem}[0]")), Ok(Some(_)))
        };
        for leaf in lists.clone() {
            let stem = stem_of_list(&leaf.name, self.spellings).filter(|stem| is_momentum(stem));
            // One object may have both px and pt.
            let is_new = |stem: &&str| {
                self.spellings == Spellings::Usual || arrays.iter().all(|(known, _)| known != stem)
            };
            arrays.extend(stem.filter(is_new).map(|stem| (stem, leaf)));
        }
        if arrays.is_empty() {
            // Any list of varying length may by chance have four numbers for each particle at most.
            let is_alone = lists.clone().count() == 1;
            let may_be_flat = |leaf: &&TableLeaf| {
                is_alone || leaf.shape[0].is_some() || leaf.name.eq_ignore_ascii_case(UNNAMED)
            };
            for leaf in lists.filter(may_be_flat) {
                arrays.extend(self.is_flat_array(leaf)?.then_some((leaf.name.as_str(), leaf)));
            }
        }
        if arrays.is_empty() && self.spellings == Spellings::All {
            let matrices =
                self.catalogue.leaves.iter().filter(|leaf| leaf.is_numeric && leaf.shape.len() == 2);
            arrays.extend(matrices.map(|leaf| (leaf.name.as_str(), leaf)));
        }
        // A tree's own arrays go before its friends'.
        if let Some(first) = self.table.first_friend_column
            && arrays.iter().any(|(_, leaf)| leaf.column < first)
        {
            arrays.retain(|(_, leaf)| leaf.column < first);
        }
        if let [(stem, leaf)] = *arrays
            && (self.longest(leaf)? == finals.len() || (stem == leaf.name && self.is_flat_array(leaf)?))
        {
            namings.push(self.stems(&|index, _| format!("{stem}[{index}]")));
        }
        Ok(namings)
    }

    /// Matches AmpGen's `_1_K#`, `_2_pi~` and so on to the particles: by species, and otherwise in order among
    /// those of one charge.
    fn ampgen(&self) -> Option<Vec<String>> {
        let stored = |number: usize| {
            let prefix = format!("_{number}_");
            self.catalogue.leaves.iter().find_map(|leaf| {
                let (stem, _) =
                    leaf.name.rsplit_once('_').filter(|(_, last)| last.eq_ignore_ascii_case("px"))?;
                Some((stem.to_owned(), stem.strip_prefix(&prefix)?.replace('~', "+").replace('#', "-")))
            })
        };
        let mut unused: Vec<(String, String)> = (1..).map_while(stored).collect();
        (unused.len() == self.decay.finals.len()).then_some(())?;
        let mut claim = |fits: &dyn Fn(&str) -> bool| {
            Some(unused.remove(unused.iter().position(|(_, name)| fits(name))?).0)
        };
        let exact: Vec<_> =
            self.decay.finals.iter().map(|particle| claim(&|name| name == particle.particle)).collect();
        let charge = |name: &str| name.chars().last().filter(|sign| ['+', '-'].contains(sign));
        let stem = |(stem, particle): (Option<String>, &FinalParticle)| {
            stem.or_else(|| claim(&|name| charge(name) == charge(&particle.particle)))
        };
        exact.into_iter().zip(&self.decay.finals).map(stem).collect()
    }

    fn check_map_keys(&self) -> Result<(), SampleProblem> {
        let labels = [self.decay.labels(), vec!["*"]].concat();
        let is_known = |key: &str| {
            labels.contains(&key) || key.strip_suffix("_true").is_some_and(|label| labels.contains(&label))
        };
        match self
            .reading
            .map
            .keys()
            .find(|key| !is_known(key) && !dalitz::is_invariant(key) && !key.starts_with(PARTNER))
        {
            Some(key) => Err(SampleProblem::of_key(
                "map",
                format!("`{key}` is not a label of this decay; {}", hint(key, &labels)),
            )),
            None => Ok(()),
        }
    }

    fn describe(
        &self,
        found: Vec<FoundMomentum>,
    ) -> Result<(Vec<StoredMomentum<Coordinate>>, String), SampleProblem> {
        let (stored, names): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let elements: Vec<Coordinate> =
            stored.iter().flat_map(|stored| stored.components(ComponentOrder::ENERGY_FIRST).1).collect();
        let is_repeated = |(index, element): &(usize, &Coordinate)| {
            // A constant, such as a mass, may serve several particles.
            elements[..*index].contains(element) && element.name().parse::<f64>().is_err()
        };
        if let Some((_, twice)) = elements.iter().enumerate().find(is_repeated) {
            return Err(SampleProblem::of_key(
                "map",
                format!("`{}` would be read twice; give each label columns of its own", twice.name()),
            ));
        }
        let pairs =
            self.decay.labels().into_iter().zip(names).map(|(label, name)| format!("{label} = {name}"));
        Ok((stored, pairs.collect::<Vec<_>>().join(", ")))
    }

    /// Finds the columns that the events' kinematics come from, and describes them for people. The usual spellings
    /// go first, then the others, and then the members of the only record that holds all the particles.
    pub(crate) fn kinematics(&mut self) -> Result<(StoredKinematics<Coordinate>, String), SampleProblem> {
        let is_missing = |found: &Result<_, _>| matches!(found, Err(SampleProblem::MissingColumns { .. }));
        // Labels go before positions, since a file's only matrix may as well hold the generated momenta.
        let is_polar = |label: &&str| {
            self.reading.map.contains_key(*label)
                || matches!(self.by_stem(label), Ok(Some((StoredMomentum::PtEtaPhi { .. }, _))))
        };
        if self.decay.labels().iter().all(is_polar)
            && matches!(dalitz::recognised(self.catalogue, self.decay), Ok(None))
        {
            return self.search();
        }
        let mut found = Self { spellings: Spellings::Usual, ..*self }.search();
        if is_missing(&found) {
            found = self.search();
        }
        if is_missing(&found) {
            self.record = self.only_record();
        }
        if self.record.is_some() { self.search() } else { found }
    }

    fn search(&self) -> Result<(StoredKinematics<Coordinate>, String), SampleProblem> {
        self.check_map_keys()?;
        if self.reading.map.keys().any(|key| dalitz::is_invariant(key)) {
            return dalitz::mapped(self.catalogue, self.decay, self.reading);
        }
        let labels = self.decay.labels();
        let mapped = labels.iter().map(|label| self.mapped(label)).collect::<Result<Vec<_>, _>>()?;
        let complete = |stems: &[String]| -> Result<Option<Vec<FoundMomentum>>, SampleProblem> {
            let found = |(mapped, stem): (&Option<FoundMomentum>, &String)| {
                mapped.clone().map_or_else(|| self.by_stem(stem), |found| Ok(Some(found)))
            };
            mapped.iter().zip(stems).map(found).collect()
        };
        let mut found = complete(&labels.iter().map(|label| (*label).to_owned()).collect::<Vec<_>>())?;
        if found.is_none() {
            found =
                self.namings_by_species().iter().find_map(|stems| complete(stems).transpose()).transpose()?;
        }
        if found.is_none() {
            for stems in self.namings_by_position()? {
                found = complete(&stems)?;
                if found.is_some() {
                    require_same_order(&self.table.captions, &stems, self.decay, self.reading)?;
                    break;
                }
            }
        }
        if let Some(found) = found {
            return self.describe(found).map(|(stored, words)| (StoredKinematics::Momenta(stored), words));
        }
        let unmapped = labels
            .iter()
            .zip(&mapped)
            .filter(|(_, mapped)| mapped.is_none())
            .map(|(label, _)| (*label).to_owned());
        match dalitz::recognised(self.catalogue, self.decay)? {
            Some(invariants) if mapped.iter().all(Option::is_none) => Ok(invariants),
            _ => Err(self.missing(unmapped, &COMPONENTS)),
        }
    }

    /// Names the standard columns that the file lacks.
    fn missing(&self, stems: impl Iterator<Item = String>, components: &[&str]) -> SampleProblem {
        let stems = stems.filter(|stem| !matches!(self.by_stem(stem), Ok(Some(_))));
        let names =
            stems.flat_map(|stem| components.iter().map(move |component| format!("{stem}_{component}")));
        let missing = names.filter(|name| matches!(self.catalogue.find(name), Ok(None))).collect();
        let present = |leaf: &TableLeaf| leaf.name.clone() + &leaf.axes();
        SampleProblem::MissingColumns {
            missing,
            present: self.catalogue.leaves.iter().map(present).collect(),
        }
    }

    /// Returns the other meson's decay with [`PARTNER`] before its labels, and its momenta.
    pub(crate) fn partner(
        &self,
        decay: &Decay,
    ) -> Result<(Decay, Vec<StoredMomentum<Coordinate>>), SampleProblem> {
        let mut decay = decay.clone();
        decay.finals.iter_mut().for_each(|particle| particle.label.insert_str(0, PARTNER));
        let labels = decay.labels();
        let mut found = Vec::new();
        let is_stray = |key: &&String| {
            key.starts_with(PARTNER) && !labels.contains(&key.as_str()) && self.decay.position(key).is_none()
        };
        if let Some(key) = self.reading.map.keys().find(is_stray) {
            return Err(SampleProblem::of_key(
                "map",
                format!("`{key}` is not a label of the other meson; {}", hint(key, &labels)),
            ));
        }
        for label in &labels {
            found.extend(self.mapped(label)?.map_or_else(|| self.by_stem(label), |found| Ok(Some(found)))?);
        }
        if found.len() < labels.len() {
            let unmapped = labels.iter().filter(|label| !self.reading.map.contains_key(**label));
            let missing = self.missing(unmapped.map(|label| (*label).into()), &COMPONENTS[1..]);
            return Err(SampleProblem::of_key(
                "tag",
                format!("both mesons are modelled, so each event needs the other one's momenta: {missing}"),
            ));
        }
        Ok((decay, self.describe(found)?.0))
    }

    /// Finds the generated momenta. The list is empty if the file has none.
    pub(crate) fn generated(&self) -> Result<Vec<StoredMomentum<Coordinate>>, SampleProblem> {
        let stems = || self.decay.finals.iter().map(|particle| format!("{}_true", particle.label));
        let mut found = Vec::new();
        for stem in stems() {
            found.extend(self.mapped(&stem)?.map_or_else(|| self.by_stem(&stem), |found| Ok(Some(found)))?);
        }
        let has_part = || {
            stems().any(|stem| {
                COMPONENTS[1..]
                    .iter()
                    .any(|axis| matches!(self.catalogue.find(&format!("{stem}_{axis}")), Ok(Some(_))))
            })
        };
        if found.len() < self.decay.finals.len() && (!found.is_empty() || has_part()) {
            return Err(
                self.missing(stems().filter(|stem| !self.reading.map.contains_key(stem)), &COMPONENTS[1..])
            );
        }
        Ok(self.describe(found)?.0)
    }
}
