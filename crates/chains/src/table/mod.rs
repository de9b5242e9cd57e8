//! The built-in table of resonances, which `scripts/resonance_table.py` writes.

mod entries;

use std::sync::LazyLock;

use argand_core::{Decay, SpinParity, Subset, particle};
use argand_spec::ShapeParameter;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(crate) use self::entries::{complete, separate_charges};

/// Channels whose thresholds lie within this of each other, in GeV, are charge states with one coupling.
pub const SAME_CHANNEL: f64 = 0.015;

/// An isospin multiplet, with that of its antiparticles.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Multiplet {
    pub(crate) name: String,
    pub(crate) alias: Option<String>,
    /// For a baryon this is not that of the antibaryon.
    #[serde(rename = "jp", deserialize_with = "spin_parity")]
    pub(crate) spin_parity: SpinParity,
    pub(crate) twice_isospin: i8,
    pub(crate) g_parity: Option<i8>,
    pub(crate) baryon_number: i8,
    pub(crate) strangeness: i8,
    pub(crate) mass: f64,
    pub(crate) width: f64,
    mass_error: f64,
    width_error: Option<f64>,
    coupling_errors: Vec<CouplingError>,
    neutral: Value,
    /// The lineshape of the charged states, if that differs.
    charged: Option<Value>,
    /// The lineshape of a negative baryon, if that differs from the positive one's.
    negative: Option<Value>,
    pub(crate) source: String,
    /// Whether it stands for a whole partial wave, and so is no candidate beside the resonances of that wave.
    #[serde(default)]
    pub(crate) is_whole_wave: bool,
}

fn spin_parity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SpinParity, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

/// The relative error of a state's coupling to the channel that opens at this mass.
#[derive(Clone, Debug, Deserialize)]
struct CouplingError {
    threshold: f64,
    share: f64,
}

pub(crate) static TABLE: LazyLock<Vec<Multiplet>> =
    LazyLock::new(|| serde_json::from_str(include_str!("resonances.json")).unwrap_or_default());

/// The text for each charge from −2 to 2.
const CHARGES: [&str; 5] = ["--", "-", "0", "+", "++"];

/// What follows a multiplet's name to pick one of its states, such as `+` or `bar0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ending {
    /// An antibaryon has a bar, and so has a neutral meson of negative strangeness.
    is_barred: bool,
    charge: Option<i8>,
}

impl Ending {
    fn parse(text: &str) -> Option<Self> {
        let unbarred = text.strip_prefix("bar").or(text.strip_suffix("bar"));
        let charge = unbarred.unwrap_or(text);
        let position = CHARGES.iter().position(|known| *known == charge);
        (charge.is_empty() || position.is_some()).then(|| Self {
            is_barred: unbarred.is_some(),
            charge: position.map(|position| position as i8 - 2),
        })
    }

    /// Whether a name with this ending may stand for the `state`.
    fn admits(self, state: Self) -> bool {
        self == Self::default()
            || self.is_barred == state.is_barred && self.charge.is_none_or(|_| self == state)
    }
}

/// The additive quantum numbers of some prompt particles.
pub(crate) struct Flavour {
    pub(crate) charge: i8,
    pub(crate) baryon_number: i8,
    /// The values that the strangeness can have.
    strangeness: Vec<i8>,
    /// Whether an odd number of them have charm or beauty, which no state of the table has.
    is_heavy: bool,
}

impl Flavour {
    /// Adds up the flavour of some particles, or gives `None` if one of them is not in the particle table.
    pub(crate) fn of(decay: &Decay, subset: Subset) -> Option<Self> {
        let none = Self { charge: 0, baryon_number: 0, strangeness: vec![0], is_heavy: false };
        decay.parts(subset).into_iter().try_fold(none, |sum, part| {
            let known = particle(&decay.particle(part).particle)?;
            let choices = known.strangeness.map_or(vec![1, -1], |strangeness| vec![strangeness]);
            let sums =
                sum.strangeness.iter().flat_map(|so_far| choices.iter().map(move |choice| so_far + choice));
            Some(Self {
                charge: sum.charge + known.charge,
                baryon_number: sum.baryon_number + known.baryon_number,
                strangeness: sums.collect(),
                is_heavy: sum.is_heavy != known.is_heavy,
            })
        })
    }
}

impl Multiplet {
    /// Lists those of its states that can decay strongly to particles of this flavour.
    pub(crate) fn states(&self, flavour: &Flavour) -> Vec<Ending> {
        let hypercharge = self.baryon_number + self.strangeness;
        let fits = |sign: &i8| {
            let twice_projection = 2 * flavour.charge - sign * hypercharge;
            flavour.baryon_number == sign * self.baryon_number
                && flavour.strangeness.contains(&(sign * self.strangeness))
                && twice_projection.abs() <= self.twice_isospin
                && !flavour.is_heavy
        };
        let ending = |sign: i8| Ending {
            is_barred: sign < 0 && (self.baryon_number != 0 || self.strangeness != 0 && flavour.charge == 0),
            charge: Some(flavour.charge),
        };
        [1, -1].into_iter().filter(fits).map(ending).collect()
    }

    /// Returns the ending of its state that has these quantum numbers, if it can have them.
    pub(crate) fn state_with(&self, charge: i8, baryon_number: i8, strangeness: i8) -> Option<Ending> {
        self.states(&Flavour { charge, baryon_number, strangeness: vec![strangeness], is_heavy: false })
            .first()
            .copied()
    }

    /// Writes an ending. That of an isoscalar needs no charge.
    pub(crate) fn ending_text(&self, Ending { is_barred, charge }: Ending) -> String {
        let charge =
            charge.filter(|_| self.twice_isospin > 0).map_or("", |charge| CHARGES[(charge + 2) as usize]);
        format!("{}{charge}", if is_barred { "bar" } else { "" })
    }

    /// Returns the spin and parity of one state.
    pub(crate) fn spin_parity_of(&self, state: Ending) -> SpinParity {
        if state.is_barred { self.spin_parity.of_antiparticle() } else { self.spin_parity }
    }

    /// Returns the C parity of the neutral state, which has G = C (−1)^I.
    pub(crate) fn c_parity(&self) -> Option<i8> {
        self.g_parity.map(|g_parity| if self.twice_isospin == 0 { g_parity } else { -g_parity })
    }

    fn lineshape_of(&self, state: Ending) -> &Value {
        let charge = state.charge.unwrap_or(0) * if state.is_barred { -1 } else { 1 };
        let negative = self.negative.as_ref().filter(|_| charge < 0);
        negative.or(self.charged.as_ref().filter(|_| charge != 0)).unwrap_or(&self.neutral)
    }

    /// Returns the published error of a `key` in a lineshape of some `kind`, for one state.
    fn error_of(&self, state: Ending, kind: &str, key: &str) -> Option<f64> {
        let of_pole = match key {
            "mass" => Some(self.mass_error),
            "width" => self.width_error,
            _ => None,
        };
        self.lineshape_of(state)[kind][key]["uncertainty"].as_f64().or(of_pole)
    }
}

/// Finds the multiplet that `name` belongs to, and the ending that picks its state.
pub(crate) fn find(name: &str) -> Option<(&'static Multiplet, Ending)> {
    let ending = |stem: &String| Ending::parse(name.strip_prefix(stem.as_str())?);
    TABLE.iter().find_map(|multiplet| {
        Some((multiplet, ending(&multiplet.name).or(multiplet.alias.as_ref().and_then(ending))?))
    })
}

/// Whether the table has a state of this name.
pub fn is_in_table(name: &str) -> bool {
    find(name).is_some()
}

/// Whether no state of the table has the charge and the flavour of some particles together.
pub fn is_exotic(decay: &Decay, subset: Subset) -> bool {
    Flavour::of(decay, subset)
        .is_some_and(|flavour| TABLE.iter().all(|multiplet| multiplet.states(&flavour).is_empty()))
}

/// Finds the multiplet of a name, or else one of its family, such as the a₀(980) for an `a0(2000)`. That has its isospin,
/// G parity and flavour.
pub(crate) fn family_of(name: &str) -> Option<&'static Multiplet> {
    let stem =
        |name: &'_ str| name.split_once('(').map(|(stem, _)| stem.to_owned()).filter(|stem| stem != "X");
    let relative =
        || TABLE.iter().find(|multiplet| stem(name).is_some() && stem(&multiplet.name) == stem(name));
    find(name).map(|(multiplet, _)| multiplet).or_else(relative)
}

/// Returns the published error of a parameter that has this `value`, if the table knows its state.
pub fn published_error(parameter: &ShapeParameter, value: f64) -> Option<f64> {
    let (multiplet, ending) = find(&parameter.state)?;
    let Some(threshold) = parameter.threshold else {
        return multiplet.error_of(ending, parameter.lineshape, &parameter.key);
    };
    let mut channels = multiplet.coupling_errors.iter();
    channels
        .find(|channel| (channel.threshold - threshold).abs() < SAME_CHANNEL)
        .map(|channel| channel.share * value)
}
