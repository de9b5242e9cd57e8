//! The mesons and the placeholders that AmpGen's options can name. The values are those of the PDG's 2008 Review, which
//! published models leave unwritten.

use std::sync::LazyLock;

use argand_core::nearest;

#[derive(Debug)]
pub(super) struct TableState {
    pub(super) name: &'static str,
    pub(super) id: i64,
    pub(super) mass: f64,
    pub(super) width: f64,
    pub(super) spin: usize,
    /// This is 0 where it is not known.
    pub(super) parity: i8,
}

/// The names that argand has for particles which AmpGen calls otherwise.
const OTHER_NAMES: [(&str, &str); 12] = [
    ("K0S0", "KS"),
    ("K0L0", "KL"),
    ("Kbar0", "K0bar"),
    ("eta0", "eta"),
    ("eta'(958)0", "eta'"),
    ("eta(c)(1S)0", "eta_c"),
    ("Dbar0", "D0bar"),
    ("D(s)+", "Ds+"),
    ("D(s)-", "Ds-"),
    ("Bbar0", "B0bar"),
    ("B(s)0", "Bs0"),
    ("B(s)bar0", "Bs0bar"),
];

static TABLE: LazyLock<Vec<TableState>> = LazyLock::new(|| {
    let state = |line: &'static str| {
        let [name, id, mass, width, spin, parity, _charge] = Vec::from_iter(line.split(','))[..] else {
            return None;
        };
        Some(TableState {
            name,
            id: id.parse().ok()?,
            mass: mass.parse().ok()?,
            width: width.parse().ok()?,
            spin: spin.parse().ok()?,
            parity: parity.parse().ok()?,
        })
    };
    include_str!("particles.csv").lines().filter_map(state).collect()
});

pub(super) fn has(name: &str) -> bool {
    TABLE.iter().any(|state| state.name == name)
}

pub(super) fn find(name: &str) -> Result<&'static TableState, String> {
    TABLE.iter().find(|state| state.name == name).ok_or_else(|| {
        let names = Vec::from_iter(TABLE.iter().map(|state| state.name));
        format!(
            "`{name}` is no meson of AmpGen's table, and only mesons can be imported{}",
            nearest(name, &names).map_or(String::new(), |near| format!("; did you mean `{near}`?"))
        )
    })
}

impl TableState {
    /// Returns its antiparticle, which may be itself.
    pub(super) fn conjugate(&'static self) -> &'static Self {
        TABLE.iter().find(|other| other.id == -self.id).unwrap_or(self)
    }

    /// Returns the radius of its barrier unless the options give one, in GeV⁻¹.
    pub(super) fn radius(&self) -> f64 {
        if [411, 421, 431].contains(&self.id.abs()) { 5.0 } else { super::RESONANCE_RADIUS }
    }

    pub(super) fn argand_name(&self) -> &'static str {
        OTHER_NAMES.iter().find(|(name, _)| *name == self.name).map_or(self.name, |(_, ours)| ours)
    }
}
