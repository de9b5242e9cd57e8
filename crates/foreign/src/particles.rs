//! The names that a foreign model's particles get in a model file.

use argand_core::{SpinParity, particle};

/// A particle keeps a name from argand's table only if its mass is this near to the table's, as a share of it.
const SAME_MASS: f64 = 0.01;

/// Replaces the characters that the name of a particle, a resonance or a vertex cannot have.
pub(crate) fn plain_name(name: &str) -> String {
    let plain = name.replace(['{', '['], "(").replace(['}', ']'], ")").replace(',', ";");
    if plain.trim().is_empty() { "X".into() } else { plain.trim().into() }
}

/// Numbers a name if it is taken.
pub(crate) fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: usize| format!("{name}_{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Makes a label of a name, which differs from those that are `taken`.
pub(crate) fn label(name: &str, taken: &[String]) -> String {
    let plain =
        name.replace(|character: char| character.is_whitespace() || "{}[](),".contains(character), "_");
    unused_name(&plain, |label| taken.iter().any(|other| other == label))
}

/// Names a particle so that it is identical to none of those `taken`, and is taken for one of argand's table only if
/// it is that.
pub(crate) fn distinct_particle(
    name: &str,
    mass: f64,
    spin_parity: SpinParity,
    taken: &[String],
) -> Result<String, String> {
    if mass == 0.0 {
        let is_only_photon = spin_parity.twice_spin == 2 && taken.iter().all(|other| other != "gamma");
        return is_only_photon.then(|| "gamma".into()).ok_or_else(|| {
            format!("`{name}` has no mass, which only a photon can lack, and two photons must be identical")
        });
    }
    let is_another = |name: &str| {
        particle(name).is_some_and(|known| {
            known.spin_parity.twice_spin != spin_parity.twice_spin
                || known.mass.is_some_and(|known| (mass - known).abs() > SAME_MASS * known)
        })
    };
    Ok(unused_name(&plain_name(name), |name| is_another(name) || taken.iter().any(|other| other == name)))
}

/// Returns (−1)ⁿ as a parity, such as that of an orbital momentum n.
pub(crate) fn parity_of(n: i32) -> i8 {
    argand_chains::sign_of(n) as i8
}
