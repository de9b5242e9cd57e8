//! The columns of one momentum, found from the stem that their names share.

use crate::columns::{TableLeaf, split_indices};
use crate::error::SampleProblem;
use crate::momentum::{Coordinate, StoredMomentum, TimeLike};
use crate::naming::{FoundMomentum, MomentumFinder};

/// The name of a component, where `@` is the particle and `*` is x, y or z, with the names of its energy.
type CartesianPattern = (&'static str, &'static [&'static str]);

const USUAL: [CartesianPattern; 9] = [
    ("@_p*", &["@_E", "@_PE", "@_energy", "@_En"]),
    ("@.p*", &["@.E", "@.energy", "@.t"]),
    ("p*_@", &["E_@", "En_@", "energy_@"]),
    ("p*@", &["E@", "En@", "energy@"]),
    ("@p*", &["@E", "@energy"]),
    ("@ p*", &["@ E", "@ energy"]),
    ("@_p_*", &["@_p_E", "@_E"]),
    ("@P_*", &["@P_E"]),
    ("p*(@)", &["E(@)"]),
];
/// The members of ROOT's classes, and then names that may as well be a vertex's.
const GEOMETRIC: [CartesianPattern; 6] = [
    ("@.fP*", &["@.E"]),
    ("@.fP.f*", &["@.fE"]),
    ("@.fCoordinates.f*", &["@.fCoordinates.fT"]),
    ("@.f*", &["@.fT", "@.fE"]),
    ("@.*", &["@.t", "@.E"]),
    ("@_*", &["@_t", "@_E", "@_energy"]),
];
/// Names of a coordinate of (pt, η, φ), where `@` is the particle and `*` is the coordinate.
const PT_ETA_PHI: [&str; 8] = ["@_*", "@.*", "@.fCoordinates.f*", "*_@", "*@", "@*", "@ *", "*(@)"];
/// What the transverse momentum is called, with the names of the mass and of the energy that go with it. The second
/// row is the `vector` package's.
const TRANSVERSE: [(&str, &[&str], &[&str]); 2] =
    [("pt", &["mass", "m"], &["E", "energy"]), ("rho", &["tau", "mass", "m"], &["t", "E", "energy"])];

/// The names under which momenta are sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spellings {
    /// Those of px, py and pz, and arrays of four numbers.
    Usual,
    /// Also (pt, η, φ), (x, y, z, t), and the parts of a flat array.
    All,
}

/// A stem, and the indices that follow it.
struct IndexedStem<'a> {
    name: &'a str,
    indices: Vec<usize>,
    /// The indices as they were written.
    suffix: &'a str,
}

impl IndexedStem<'_> {
    fn found(
        &self,
        leaves: StoredMomentum<&TableLeaf>,
        first: &TableLeaf,
    ) -> Result<FoundMomentum, SampleProblem> {
        let stored = leaves.try_map(|leaf| leaf.at(self.indices.clone()).map(Coordinate::Stored))?;
        Ok((stored, format!("{}{}…", first.name, self.suffix)))
    }
}

/// Returns the stem of a list that is named as the first coordinate of a momentum is.
pub(crate) fn stem_of_list(name: &str, spellings: Spellings) -> Option<&str> {
    if spellings == Spellings::Usual {
        return name.strip_suffix(".px").or(name.strip_prefix("Px_")).or(name.strip_suffix("_px"));
    }
    let lower = name.to_ascii_lowercase();
    let endings = [
        ".fcoordinates.fpt",
        ".fp.fx",
        ".fpx",
        ".fx",
        ".px",
        "_px",
        ".pt",
        "_pt",
        ".rho",
        "_rho",
        ".x",
        "_x",
        "px",
        "pt",
    ];
    let before = endings.iter().find_map(|ending| lower.strip_suffix(ending)).map(|stem| &name[..stem.len()]);
    before.or_else(|| {
        ["px_", "pt_"].iter().find(|start| lower.starts_with(**start)).map(|start| &name[start.len()..])
    })
}

impl MomentumFinder<'_> {
    /// Finds the momentum whose columns are named after the `written` stem, which may end in indices.
    pub(crate) fn by_stem(&self, written: &str) -> Result<Option<FoundMomentum>, SampleProblem> {
        let (name, indices) = split_indices(written);
        let stem = IndexedStem { name, indices, suffix: &written.trim()[name.len()..] };
        let mut found = self.cartesian(&stem, &USUAL)?;
        if found.is_none() {
            found = self.in_array(&stem)?;
        }
        if found.is_none() && self.spellings == Spellings::All {
            found = self.pt_eta_phi(&stem)?;
        }
        if found.is_none() && self.spellings == Spellings::All {
            found = self.cartesian(&stem, &GEOMETRIC)?;
        }
        Ok(found)
    }

    fn leaf(&self, pattern: &str, stem: &IndexedStem<'_>) -> Result<Option<&TableLeaf>, SampleProblem> {
        let name = pattern.replace('@', stem.name);
        match (self.catalogue.find(&name)?, self.record) {
            (None, Some(record)) => self.catalogue.find(&format!("{record}.{name}")),
            (found, _) => Ok(found),
        }
    }

    fn cartesian(
        &self,
        stem: &IndexedStem<'_>,
        patterns: &[CartesianPattern],
    ) -> Result<Option<FoundMomentum>, SampleProblem> {
        for (pattern, energies) in patterns {
            let [x, y, z] = ["x", "y", "z"].map(|axis| self.leaf(&pattern.replace('*', axis), stem));
            let (Some(x), Some(y), Some(z)) = (x?, y?, z?) else { continue };
            let energy =
                energies.iter().find_map(|pattern| self.leaf(pattern, stem).transpose()).transpose()?;
            return stem.found(StoredMomentum::Named { energy, space: [x, y, z] }, x).map(Some);
        }
        Ok(None)
    }

    fn pt_eta_phi(&self, stem: &IndexedStem<'_>) -> Result<Option<FoundMomentum>, SampleProblem> {
        for (pattern, (transverse, masses, energies)) in
            PT_ETA_PHI.iter().flat_map(|pattern| TRANSVERSE.map(|names| (pattern, names)))
        {
            let find = |coordinate: &str| self.leaf(&pattern.replace('*', coordinate), stem);
            let Some(pt) = find(transverse)? else { continue };
            let (Some(eta), Some(phi)) = (find("eta")?, find("phi")?) else { continue };
            let among = |names: &[&str], kind: TimeLike| {
                let mut leaves = names.iter().filter_map(|name| find(name).ok()?);
                Some((kind, leaves.find(|leaf| leaf.shape.len() == pt.shape.len())?))
            };
            let fourth = among(masses, TimeLike::Mass).or_else(|| among(energies, TimeLike::Energy));
            return stem.found(StoredMomentum::PtEtaPhi { fourth, space: [pt, eta, phi] }, pt).map(Some);
        }
        Ok(None)
    }

    /// Whether a leaf is one list of four numbers for each particle.
    pub(crate) fn is_flat_array(&self, leaf: &TableLeaf) -> Result<bool, SampleProblem> {
        Ok(self.spellings == Spellings::All
            && leaf.is_numeric
            && leaf.shape.len() == 1
            && self.longest(leaf)? == 4 * self.decay.finals.len())
    }

    fn in_array(&self, stem: &IndexedStem<'_>) -> Result<Option<FoundMomentum>, SampleProblem> {
        let indices = stem.indices.as_slice();
        for pattern in ["@", "p4_@", "@_p4", "p4@", "p_@"] {
            let Some(leaf) = self.leaf(pattern, stem)? else { continue };
            let (stored, outer, name) = match *indices {
                _ if leaf.shape.len() == indices.len() + 1 => {
                    let length = if indices.is_empty() {
                        Some(self.longest(leaf)?)
                    } else {
                        leaf.shape[indices.len()]
                    };
                    let stored = if length == Some(3) {
                        StoredMomentum::Named { energy: None, space: [0, 1, 2] }
                    } else {
                        StoredMomentum::Unnamed([0, 1, 2, 3])
                    };
                    (stored, indices, format!("{}{}", leaf.name, stem.suffix))
                }
                [particle] if particle < self.decay.finals.len() && self.is_flat_array(leaf)? => {
                    let places = [0, 1, 2, 3].map(|component| 4 * particle + component);
                    (
                        StoredMomentum::Unnamed(places),
                        &[][..],
                        format!("{}[{}…{}]", leaf.name, places[0], places[3]),
                    )
                }
                _ => continue,
            };
            let at = |index: usize| leaf.at([outer, &[index]].concat()).map(Coordinate::Stored);
            return Ok(Some((stored.try_map(at)?, name)));
        }
        Ok(None)
    }
}
