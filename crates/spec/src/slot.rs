//! What a source says about a parameter when it registers one: its name, its place and its physical range.

use crate::path::JsonPath;

/// The values that a parameter can physically have. A fit treats their ends as bounds.
#[derive(Clone, Copy, Debug)]
pub enum Domain {
    Any,
    Angle,
    /// A mass or a width lies between 1 keV and 20 GeV, which also catches a value given in MeV.
    Energy,
    Positive,
    NotNegative,
    /// The radius of a barrier, which is not negative.
    Radius,
    /// A polarisation or an asymmetry lies between −1 and 1.
    UpToOne,
    /// A lineshape sets this range at the place where it is used.
    Within([f64; 2]),
}

impl Domain {
    /// Returns the ends of the range, and the words for it.
    pub(crate) fn range(self) -> ([f64; 2], String) {
        match self {
            Self::Any | Self::Angle => ([f64::NEG_INFINITY, f64::INFINITY], "a finite number".into()),
            Self::Energy => ([1e-6, 20.0], "positive and in GeV, from 1e-6 to 20".into()),
            Self::Positive => ([1e-3, f64::INFINITY], "positive, at least 0.001".into()),
            Self::NotNegative | Self::Radius => ([0.0, f64::INFINITY], "zero or positive".into()),
            Self::UpToOne => ([-1.0, 1.0], "between -1 and 1".into()),
            Self::Within([low, high]) => {
                let ends = [("above", low), ("below", high)]
                    .into_iter()
                    .filter(|(_, end)| end.is_finite())
                    .map(|(side, end)| format!("{side} {end:.4}"));
                ([low, high], ends.collect::<Vec<_>>().join(" and ") + " for this lineshape in this decay")
            }
        }
    }
}

/// The name of a parameter or a coupling, and its place in the file.
#[derive(Clone, Debug)]
pub struct Slot {
    pub name: String,
    pub place: JsonPath,
    /// The name of the component or the resonance that this is a part of.
    pub(crate) owner: Option<String>,
    /// The key of the lineshape that this is a part of.
    pub(crate) lineshape: &'static str,
}

impl Slot {
    /// Makes the slot of a component, a resonance or a lone parameter.
    pub fn new(name: &str, place: JsonPath) -> Self {
        Self { name: name.into(), place, owner: None, lineshape: "" }
    }

    /// Makes the slot of a section, whose own parameters are named by their keys alone.
    pub fn of_section(key: &str) -> Self {
        Self::new("", JsonPath::of(&[key]))
    }

    /// Goes one level down in the file and in the name.
    pub fn key(&self, key: &str) -> Self {
        if self.name.is_empty() {
            return Self::new(key, self.place.key(key));
        }
        self.below(key, self.place.key(key))
    }

    /// Goes to an item of a list. Names count from 1.
    pub fn index(&self, index: usize) -> Self {
        self.below(index + 1, self.place.index(index))
    }

    /// Goes to an item of a list that has a name of its own.
    pub fn item(&self, index: usize, name: &str) -> Self {
        self.below(name, self.place.index(index))
    }

    fn below(&self, step: impl std::fmt::Display, place: JsonPath) -> Self {
        let owner = self.owner.clone().unwrap_or_else(|| self.name.clone());
        Self { name: format!("{}.{step}", self.name), place, owner: Some(owner), lineshape: self.lineshape }
    }

    /// Goes one level down in the file, and keeps the name.
    pub fn inside(&self, key: &str) -> Self {
        Self { place: self.place.key(key), ..self.clone() }
    }

    /// Goes to the keys of the lineshape of this `kind`, and keeps the name.
    pub fn lineshape(&self, kind: &'static str) -> Self {
        Self { lineshape: kind, ..self.inside("lineshape").inside(kind) }
    }
}
