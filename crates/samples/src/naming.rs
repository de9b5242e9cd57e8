//! Finding each particle's momentum among a file's columns.

use argand_core::{Decay, FinalParticle, hint};

use crate::captions::require_same_order;
use crate::catalogue::Catalogue;
use crate::columns::{Element, TableLeaf, split_indices};
use crate::dalitz::{self, Invariant};
use crate::error::SampleProblem;
use crate::layout::PARTNER;
use crate::reading::{ComponentOrder, Reading};
use crate::table::EventTable;

/// The suffixes of a particle's columns, in the order (E, px, py, pz).
pub(crate) const COMPONENTS: [&str; 4] = ["E", "px", "py", "pz"];
/// Names of a component, where `@` is the particle and `*` is x, y or z; each with the names of its energy.
const PATTERNS: [(&str, &[&str]); 10] = [
    ("@_p*", &["@_E", "@_PE", "@_energy", "@_En"]),
    ("@.p*", &["@.E", "@.energy", "@.t"]),
    ("p*_@", &["E_@", "En_@", "energy_@"]),
    ("p*@", &["E@", "En@", "energy@"]),
    ("@p*", &["@E", "@energy"]),
    ("@ p*", &["@ E", "@ energy"]),
    ("@_p_*", &["@_p_E", "@_E"]),
    ("@P_*", &["@P_E"]),
    ("@.*", &["@.t", "@.E"]),
    ("p*(@)", &["E(@)"]),
];

/// A particle's momentum as a file holds it.
#[derive(Clone, Debug)]
pub(crate) enum StoredMomentum<T> {
    Named { energy: Option<T>, space: [T; 3] },
    Unnamed([T; 4]),
}

impl<T: Clone> StoredMomentum<T> {
    /// Returns the energy, if it is stored, and (px, py, pz).
    pub(crate) fn components(&self, order: ComponentOrder) -> (Option<T>, [T; 3]) {
        match self {
            Self::Named { energy, space } => (energy.clone(), space.clone()),
            Self::Unnamed(values) => {
                let [energy, space @ ..] = order.0.map(|place| values[place].clone());
                (Some(energy), space)
            }
        }
    }

    pub(crate) fn map<U>(self, mut change: impl FnMut(T) -> U) -> StoredMomentum<U> {
        match self {
            Self::Named { energy, space } => {
                StoredMomentum::Named { energy: energy.map(&mut change), space: space.map(change) }
            }
            Self::Unnamed(values) => StoredMomentum::Unnamed(values.map(change)),
        }
    }
}

/// What a file gives of each event's kinematics.
#[derive(Clone, Debug)]
pub(crate) enum StoredKinematics<T> {
    Momenta(Vec<StoredMomentum<T>>),
    /// For each of three particles, the invariant of the other two. One may be missing.
    Invariants([Option<Invariant<T>>; 3]),
}

/// A momentum, and what people would call its columns.
type FoundMomentum = (StoredMomentum<Element>, String);

/// A finder looks for each particle's momentum among a file's columns.
pub(crate) struct MomentumFinder<'a> {
    pub(crate) table: &'a EventTable,
    pub(crate) catalogue: &'a Catalogue,
    pub(crate) decay: &'a Decay,
    pub(crate) reading: &'a Reading,
}

impl MomentumFinder<'_> {
    /// Finds the momentum whose columns are named after the `written` stem, which may end in indices.
    fn by_stem(&self, written: &str) -> Result<Option<FoundMomentum>, SampleProblem> {
        let (stem, indices) = split_indices(written);
        let suffix = &written.trim()[stem.len()..];
        let find = |pattern: &str| self.catalogue.find(&pattern.replace('@', stem));
        for (pattern, energies) in PATTERNS {
            let [x, y, z] = ["x", "y", "z"].map(|axis| find(&pattern.replace('*', axis)));
            let (Some(x), Some(y), Some(z)) = (x?, y?, z?) else { continue };
            let energy = energies.iter().find_map(|pattern| find(pattern).transpose()).transpose()?;
            let at = |leaf: &TableLeaf| leaf.at(indices.clone());
            let stored = StoredMomentum::Named {
                energy: energy.map(at).transpose()?,
                space: [at(x)?, at(y)?, at(z)?],
            };
            return Ok(Some((stored, format!("{}{suffix}…", x.name))));
        }
        for pattern in ["@", "p4_@", "@_p4", "p4@", "p_@"] {
            let Some(leaf) = find(pattern)?.filter(|leaf| leaf.shape.len() == indices.len() + 1) else {
                continue;
            };
            let at = |index: usize| leaf.at([indices.as_slice(), &[index]].concat());
            let length =
                if indices.is_empty() { Some(self.longest(leaf)?) } else { leaf.shape[indices.len()] };
            let stored = if length == Some(3) {
                StoredMomentum::Named { energy: None, space: [at(0)?, at(1)?, at(2)?] }
            } else {
                StoredMomentum::Unnamed([at(0)?, at(1)?, at(2)?, at(3)?])
            };
            return Ok(Some((stored, format!("{}{suffix}", leaf.name))));
        }
        Ok(None)
    }

    /// Returns the length of a leaf's outermost list, at the start of the file.
    fn longest(&self, leaf: &TableLeaf) -> Result<usize, SampleProblem> {
        if let Some(Some(length)) = leaf.shape.first() {
            return Ok(*length);
        }
        let first = self.table.read_all(&[leaf.column]).next().map(|(_, rows)| rows).transpose()?;
        Ok(first.map_or(0, |rows| leaf.longest(&rows[0])))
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
            Vec::from_iter(self.catalogue.leaves.iter().filter(|leaf| is_open && leaf.shape.len() == 2));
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
        let find = || {
            let element = |name: &str| self.catalogue.element(name.trim());
            let stored = match *written.split(',').collect::<Vec<_>>() {
                [stem] => return self.by_stem(stem)?.ok_or_else(|| self.no_momentum(stem)),
                [x, y, z] => {
                    StoredMomentum::Named { energy: None, space: [element(x)?, element(y)?, element(z)?] }
                }
                [first, second, third, fourth] => StoredMomentum::Unnamed([
                    element(first)?,
                    element(second)?,
                    element(third)?,
                    element(fourth)?,
                ]),
                _ => {
                    return Err(SampleProblem::of_key(
                        "map",
                        format!("`{label}={written}`: give one array, three columns (px, py, pz) or four"),
                    ));
                }
            };
            Ok((stored, written.clone()))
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
            self.catalogue.leaves.iter().filter(|leaf| leaf.is_numeric && leaf.shape.len() == 2).collect();
        let lists = self.catalogue.leaves.iter().filter(|leaf| leaf.shape.len() == 1).filter_map(|leaf| {
            Some((
                leaf.name
                    .strip_suffix(".px")
                    .or(leaf.name.strip_prefix("Px_"))
                    .or(leaf.name.strip_suffix("_px"))?,
                leaf,
            ))
        });
        let mut arrays: Vec<_> =
            matrices.into_iter().map(|leaf| (leaf.name.as_str(), leaf)).chain(lists).collect();
        // A tree's own arrays go before its friends'.
        if let Some(first) = self.table.first_friend_column
            && arrays.iter().any(|(_, leaf)| leaf.column < first)
        {
            arrays.retain(|(_, leaf)| leaf.column < first);
        }
        if let [(stem, leaf)] = *arrays
            && self.longest(leaf)? == finals.len()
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
    ) -> Result<(Vec<StoredMomentum<Element>>, String), SampleProblem> {
        let (stored, names): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let elements: Vec<Element> =
            stored.iter().flat_map(|stored| stored.components(ComponentOrder::ENERGY_FIRST).1).collect();
        if let Some((_, twice)) =
            elements.iter().enumerate().find(|(index, element)| elements[..*index].contains(element))
        {
            return Err(SampleProblem::of_key(
                "map",
                format!("`{}` would be read twice; give each label columns of its own", twice.name()),
            ));
        }
        let pairs =
            self.decay.labels().into_iter().zip(names).map(|(label, name)| format!("{label} = {name}"));
        Ok((stored, pairs.collect::<Vec<_>>().join(", ")))
    }

    /// Finds the columns that the events' kinematics come from, and describes them for people.
    pub(crate) fn kinematics(&self) -> Result<(StoredKinematics<Element>, String), SampleProblem> {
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
    ) -> Result<(Decay, Vec<StoredMomentum<Element>>), SampleProblem> {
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
    pub(crate) fn generated(&self) -> Result<Vec<StoredMomentum<Element>>, SampleProblem> {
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
