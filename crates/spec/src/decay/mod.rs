//! Checks a model's `decay`, and fills in its masses and quantum numbers.

mod keys;
mod narrow;
mod species;

use argand_core::{Decay, FinalParticle, Spinning, Subset, nearest, particle, particles, spinning};

pub use self::keys::DecaySpec;
use self::keys::FinalSpec;
use crate::leptons::Lepton;
use crate::path::{Fault, JsonPath};

/// A mass may differ from the table's by this share, to match a published model's.
const MASS_TOLERANCE: f64 = 0.05;

/// The particles that a source describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spins {
    /// Three or four spinless ones.
    None,
    /// Up to six spinless ones.
    NoneOfUpToSix,
    Leptons,
    LeptonsAndVectorParent,
    /// Up to six of any spin, some of which may come from narrow particles.
    Any,
}

impl Spins {
    fn most_particles(self) -> usize {
        if matches!(self, Self::NoneOfUpToSix | Self::Any) { 6 } else { 4 }
    }

    fn has_leptons(self) -> bool {
        matches!(self, Self::Leptons | Self::LeptonsAndVectorParent)
    }
}

/// Refuses a particle that is known to have spin, unless it is of the `described` family.
fn require_spinless(name: &str, described: Option<Spinning>, place: &JsonPath) -> Result<(), Fault> {
    let Some(family) = spinning(name).filter(|family| Some(*family) != described) else { return Ok(()) };
    let remedy = match family {
        Spinning::Lepton => "a decay to leptons needs a `semileptonic`, a `radiative` or a `helicity` model",
        Spinning::Meson if place.0 != JsonPath::of(&["decay", "parent"]).0 => {
            "list the pseudoscalars that it decays to, and make it a resonance of the chains, or write a `helicity` section"
        }
        _ => {
            "only decays of a spinless parent to pseudoscalars can be fitted with it, so write a `helicity` section, which takes any spins"
        }
    };
    Err(place
        .key("particle")
        .fault(format!("`{name}` has spin, which this kind of model does not support there; {remedy}")))
}

/// Returns the mass and the charge of a particle that a model may name without either.
fn known(name: &str, with_leptons: bool) -> Option<(Option<f64>, i8)> {
    let neutrino =
        Lepton::named(name).filter(|_| with_leptons).map(|lepton| (Some(lepton.mass), lepton.charge));
    particle(name).map(|known| (known.mass, known.charge)).or(neutrino)
}

fn mass(name: &str, given: &mut Option<f64>, with_leptons: bool, place: &JsonPath) -> Result<f64, Fault> {
    place.key("particle").require(
        !name.is_empty() && name == name.trim() && !name.contains(['{', '}', '[', ']', ',']),
        "a particle's name cannot be empty, or hold `{}[],` or outer spaces",
    )?;
    let known = known(name, with_leptons).and_then(|(mass, _)| mass);
    place.require(
        given.or(known).is_some() || particle(name).is_none(),
        format!("`{name}` has no mass of its own; give the energy of the collision as its `mass`, in GeV"),
    )?;
    let mass = given.or(known).ok_or_else(|| {
        let names: Vec<&str> = particles().iter().map(|particle| particle.name).collect();
        let guess =
            nearest(name, &names).map_or(String::new(), |name| format!("did you mean `{name}`? Otherwise "));
        place.key("particle").fault(format!("`{name}` is not in the particle table; {guess}give its `mass`"))
    })?;
    place.key("mass").require(
        (mass > 0.0 || known == Some(mass)) && mass < 20.0,
        format!("a mass of {mass} is impossible; write it in GeV, between 0 and 20"),
    )?;
    if let Some(known) = known {
        let message = format!(
            "{name} has a mass of {known} GeV, not {mass}; correct the mass or the particle, or leave the mass out"
        );
        place.key("mass").require((mass - known).abs() <= MASS_TOLERANCE * known, message)?;
    }
    Ok(*given.insert(mass))
}

/// Refuses a label that chains and variables could not hold, or that is taken.
fn check_label(label: &str, decay: &Decay, place: &JsonPath) -> Result<(), Fault> {
    let is_forbidden = |character: char| {
        character.is_whitespace() || character.is_control() || "{}[](),".contains(character)
    };
    place.key("label").require(
        !label.is_empty() && label.len() <= 40 && !label.contains(is_forbidden),
        "a label is one word of up to 40 characters, without brackets or commas, such as `pip`",
    )?;
    place.key("label").require(
        decay.labelled(label).is_none(),
        format!("two particles are labelled `{label}`; number them, as in `{label}1` and `{label}2`"),
    )
}

/// Refuses a mass that differs from that of an identical particle.
fn require_one_mass(name: &str, mass: f64, decay: &Decay, place: &JsonPath) -> Result<(), Fault> {
    let finals = decay.finals.iter().map(|other| (&other.particle, other.mass));
    let mut others = finals.chain(decay.narrow.iter().map(|other| (&other.particle, other.mass)));
    place.require(
        others.all(|(other, other_mass)| other != name || other_mass == mass),
        format!("identical particles need one mass, but the {name} differ; make them equal"),
    )
}

/// Checks one particle of the final state against those before it, and adds it to the `decay`.
fn add_final(
    decay: &mut Decay,
    spec: &mut FinalSpec,
    with_leptons: bool,
    place: &JsonPath,
) -> Result<(), Fault> {
    check_label(&spec.label, decay, place)?;
    let mass = mass(&spec.particle, &mut spec.mass, with_leptons, place)?;
    require_one_mass(&spec.particle, mass, decay, place)?;
    decay.finals.push(FinalParticle { label: spec.label.clone(), particle: spec.particle.clone(), mass });
    Ok(())
}

/// Refuses a final state, or the `products` of a narrow particle, whose charge is not that of their `mother`.
fn require_charge(mother: &str, products: Subset, decay: &Decay, place: &JsonPath) -> Result<(), Fault> {
    let charges = products.members().map(|member| Some(known(&decay.finals[member].particle, true)?.1));
    let Some((total, mother)) = charges.sum::<Option<i8>>().zip(particle(mother)) else { return Ok(()) };
    let what = if products == decay.all() { "the final state has" } else { "the daughters have" };
    place.require(
        total == mother.charge,
        format!("{what} charge {total}, but {} has {}; check the particles", mother.name, mother.charge),
    )
}

/// Refuses the particles and the keys that only a source of any spins can take.
fn require_described(spec: &mut DecaySpec, spins: Spins) -> Result<(), Fault> {
    let vector = (spins == Spins::LeptonsAndVectorParent).then_some(Spinning::Meson);
    require_spinless(&spec.parent.particle, vector, &JsonPath::of(&["decay", "parent"]))?;
    for (index, entry) in spec.finals.iter().enumerate() {
        let place = JsonPath::of(&["decay", "final"]).index(index);
        require_spinless(&entry.particle, spins.has_leptons().then_some(Spinning::Lepton), &place)?;
    }
    JsonPath::of(&["decay", "narrow"]).require(
        spec.narrow.is_empty(),
        "only a `helicity` section takes narrow particles; write one, or list the narrow particle as a final one",
    )?;
    spec.quantum_keys().into_iter().try_for_each(|keys| keys.require_unchanged())
}

/// Checks a `decay` for a source that describes these `spins`, and writes its defaults in.
pub fn build_decay(spec: &mut DecaySpec, spins: Spins) -> Result<Decay, Fault> {
    let list = JsonPath::of(&["decay", "final"]);
    let most = spins.most_particles();
    if spins != Spins::Any {
        require_described(spec, spins)?;
    }
    list.require(
        (3..=most).contains(&spec.finals.len()),
        format!("this kind of model needs 3 to {most} final-state particles, not {}", spec.finals.len()),
    )?;
    let parent_mass =
        mass(&spec.parent.particle, &mut spec.parent.mass, false, &JsonPath::of(&["decay", "parent"]))?;
    let mut decay = Decay::new(&spec.parent.particle, parent_mass, Vec::new());
    for (index, spec) in spec.finals.iter_mut().enumerate() {
        add_final(&mut decay, spec, spins.has_leptons(), &list.index(index))?;
    }
    for (index, spec) in spec.narrow.iter_mut().enumerate() {
        narrow::add(&mut decay, spec, &JsonPath::of(&["decay", "narrow"]).index(index))?;
    }
    let threshold = decay.threshold(decay.all());
    list.require(
        threshold + 1e-6 < parent_mass,
        format!(
            "the final state weighs {threshold:.4} GeV, more than the parent can give; check the particles"
        ),
    )?;
    require_charge(&decay.parent, decay.all(), &decay, &list)?;
    if spins == Spins::Any {
        spec.quantum_keys().into_iter().try_for_each(|keys| keys.add_to(&mut decay.species))?;
    }
    Ok(decay)
}
