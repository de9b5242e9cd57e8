//! The particles of a table: the built-in ones, with the table's changes and additions.
//!
//! The K* are those of the 2026 Review of Particle Physics, as in the table of resonances. The other vectors, widths and
//! lifetimes are those of 2025.

use argand_core::{hint, particles, pseudoscalar};
use indexmap::IndexMap;

use crate::error::{Error, TwoBodyProblem, invalid, require};
use crate::table::ParticleSpec;

/// ħ, in GeV s.
pub(crate) const HBAR: f64 = 6.582_119_569e-25;

/// Masses and widths are in GeV, the lifetime in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TableMeson {
    pub(crate) is_vector: bool,
    pub(crate) mass: f64,
    pub(crate) width: f64,
    pub(crate) charge: Option<i8>,
    pub(crate) lifetime: Option<f64>,
    /// The lowest mass of its spectral function.
    pub(crate) threshold: f64,
    /// The masses of the pair with whose momentum its width runs, if it does.
    pub(crate) daughters: Option<[f64; 2]>,
}

/// A vector meson that needs no entry in a table's `particles`.
struct KnownVector {
    /// The name of the particle, and then that of any distinct antiparticle.
    names: &'static [&'static str],
    mass: f64,
    width: f64,
    /// This is the charge under the first name.
    charge: i8,
    products: &'static [&'static str],
}

/// The widths of these vectors run with the momentum of their two decay products.
const RUNNING: [KnownVector; 4] = [
    KnownVector { names: &["rho0"], mass: 0.77526, width: 0.1474, charge: 0, products: &["pi+", "pi-"] },
    KnownVector {
        names: &["rho+", "rho-"],
        mass: 0.77511,
        width: 0.1491,
        charge: 1,
        products: &["pi+", "pi0"],
    },
    KnownVector {
        names: &["K*0", "K*0bar"],
        mass: 0.89556,
        width: 0.0471,
        charge: 0,
        products: &["K+", "pi-"],
    },
    KnownVector { names: &["K*+", "K*-"], mass: 0.89188, width: 0.0485, charge: 1, products: &["K0", "pi+"] },
];
/// The widths of these narrow vectors are constant.
const FIXED: [KnownVector; 2] = [
    KnownVector {
        names: &["omega"],
        mass: 0.78266,
        width: 0.00868,
        charge: 0,
        products: &["pi+", "pi-", "pi0"],
    },
    KnownVector { names: &["phi"], mass: 1.01946, width: 0.004249, charge: 0, products: &["K+", "K-"] },
];

/// Returns the lifetime of a charmed pseudoscalar, in seconds.
pub(crate) fn lifetime(name: &str) -> Option<f64> {
    match name {
        "D0" | "D0bar" => Some(410.3e-15),
        "D+" | "D-" => Some(1033e-15),
        "Ds+" | "Ds-" => Some(501.2e-15),
        _ => None,
    }
}

fn built_in(name: &str) -> Option<TableMeson> {
    if let Some(known) = pseudoscalar(name) {
        let width = match name {
            "eta" => 1.31e-6,
            "eta'" => 1.88e-4,
            _ => 0.0,
        };
        let mass = known.mass?;
        let charge = Some(known.charge);
        return Some(TableMeson { mass, width, charge, lifetime: lifetime(name), ..TableMeson::default() });
    }
    let &KnownVector { names, mass, width, charge, products } =
        RUNNING.iter().chain(&FIXED).find(|vector| vector.names.contains(&name))?;
    let masses: Vec<f64> = products.iter().filter_map(|name| pseudoscalar(name)?.mass).collect();
    Some(TableMeson {
        is_vector: true,
        mass,
        width,
        charge: Some(if names[0] == name { charge } else { -charge }),
        lifetime: None,
        threshold: masses.iter().sum(),
        daughters: RUNNING.iter().any(|vector| vector.names == names).then(|| [masses[0], masses[1]]),
    })
}

/// How the antiparticle would be spelt.
fn conjugate(name: &str) -> String {
    let swaps = [("+", "-"), ("-", "+"), ("bar", ""), ("", "bar")];
    swaps
        .iter()
        .find_map(|(end, other)| Some(format!("{}{other}", name.strip_suffix(end)?)))
        .unwrap_or_default()
}

/// A table's `particles`, checked.
pub(crate) struct TableMesons(IndexMap<String, TableMeson>);

impl TableMesons {
    pub(crate) fn new(specs: &IndexMap<String, ParticleSpec>) -> Result<Self, Error> {
        let mut mesons = Self(IndexMap::new());
        // A vector's daughters may be defined after it.
        let mut ordered: Vec<_> = specs.iter().collect();
        ordered.sort_by_key(|(_, spec)| spec.daughters.is_some());
        for (name, spec) in ordered {
            require(
                !name.is_empty()
                    && !name
                        .contains(|character: char| character.is_whitespace() || ".[]>".contains(character)),
                "particles",
                format!("`{name}` cannot name a particle; write one word without `.[]>`"),
            )?;
            let meson = mesons.changed(name, spec)?;
            let other = conjugate(name);
            if !specs.contains_key(&other) && built_in(name).is_none_or(|_| built_in(&other).is_some()) {
                mesons.0.insert(other, TableMeson { charge: meson.charge.map(|charge| -charge), ..meson });
            }
            mesons.0.insert(name.clone(), meson);
        }
        Ok(mesons)
    }

    pub(crate) fn get(&self, name: &str, path: &str) -> Result<TableMeson, Error> {
        self.0.get(name).copied().or_else(|| built_in(name)).ok_or_else(|| {
            let vectors = RUNNING.iter().chain(&FIXED).flat_map(|vector| vector.names.iter().copied());
            let defined = self.0.keys().map(String::as_str);
            let known: Vec<&str> = defined
                .chain(vectors)
                .chain(particles().iter().filter_map(|particle| Some(pseudoscalar(particle.name)?.name)))
                .collect();
            TwoBodyProblem::UnknownParticle { name: name.into(), hint: hint(name, &known) }.at(path)
        })
    }

    fn changed(&self, name: &str, spec: &ParticleSpec) -> Result<TableMeson, Error> {
        let at = |key: &str| format!("particles.{name}.{key}");
        let mut meson = match (built_in(name), spec.mass.and(spec.spin)) {
            (None, Some(_)) => TableMeson::default(),
            _ => self.get(name, &format!("particles.{name}"))?,
        };
        require(spec.spin.is_none_or(|spin| spin <= 1), at("spin"), "write a spin of 0 or 1")?;
        meson.is_vector = spec.spin.map_or(meson.is_vector, |spin| spin == 1);
        meson.mass = spec.mass.unwrap_or(meson.mass);
        meson.width = spec.width.unwrap_or(meson.width);
        meson.lifetime = spec.lifetime.or(meson.lifetime);
        require((1e-3..20.0).contains(&meson.mass), at("mass"), "write the mass in GeV, from 0.001 to 20")?;
        require(
            meson.width == 0.0 || (1e-9..meson.mass).contains(&meson.width),
            at("width"),
            "write the width in GeV, as 0 or from 1e-9 up to the mass",
        )?;
        require(
            meson.lifetime.is_none_or(|lifetime| (1e-24..1e-6).contains(&lifetime)),
            at("lifetime"),
            "write the lifetime in seconds, such as 4.103e-13",
        )?;
        match (&spec.daughters, spec.threshold) {
            (Some(_), Some(_)) => {
                let message = "give `daughters` for a running width or `threshold` for a fixed one, not both";
                return Err(invalid(at("threshold"), message));
            }
            (Some([first, second]), None) => {
                let masses =
                    [self.get(first, &at("daughters[0]"))?.mass, self.get(second, &at("daughters[1]"))?.mass];
                meson.daughters = Some(masses);
                meson.threshold = masses[0] + masses[1];
            }
            (None, Some(threshold)) => {
                meson.daughters = None;
                meson.threshold = threshold;
            }
            (None, None) => {}
        }
        require(
            !meson.is_vector || meson.width == 0.0 || (1e-3..meson.mass).contains(&meson.threshold),
            format!("particles.{name}"),
            "a vector with a width needs `daughters`, or a positive `threshold` in GeV, below its mass",
        )?;
        Ok(meson)
    }
}
