//! The quantum numbers of a decay's particles: those that are written, over those of the table.

use argand_core::{Species, nearest, particle, particles, spinning};

use crate::path::{Fault, JsonPath};

/// The keys in which one particle's quantum numbers may be written.
pub(super) struct QuantumKeys<'a> {
    pub(super) place: JsonPath,
    pub(super) particle: &'a str,
    pub(super) jp: &'a mut Option<String>,
    pub(super) c: &'a mut Option<i8>,
    pub(super) antiparticle: &'a mut Option<String>,
    pub(super) weak: &'a mut Option<bool>,
}

impl QuantumKeys<'_> {
    /// Lays what is written over the quantum numbers that the particle has `otherwise`.
    fn over(&self, otherwise: Species) -> Result<Species, Fault> {
        let place = &self.place;
        let spin_parity =
            self.jp.as_deref().map(str::parse).transpose().map_err(|error| place.key("jp").fault(error))?;
        place.key("c").require(self.c.is_none_or(|c| c.abs() == 1), "a C parity is 1 or -1")?;
        place.require(
            self.c.is_none() || self.antiparticle.is_none(),
            "a particle has either a C parity or an antiparticle; remove one of `c` and `antiparticle`",
        )?;
        let mut species = otherwise;
        species.spin_parity = spin_parity.unwrap_or(species.spin_parity);
        species.decays_weakly = self.weak.unwrap_or(species.decays_weakly);
        if self.c.is_some() || self.antiparticle.is_some() {
            species.c_parity = *self.c;
            species.antiparticle.clone_from(self.antiparticle);
        }
        Ok(species)
    }

    /// Refuses quantum numbers other than the table's, for a source that would not heed them.
    pub(super) fn require_unchanged(&self) -> Result<(), Fault> {
        let known = Species::named(self.particle);
        self.place.require(
            self.over(known.clone())? == known,
            "only a `helicity` section takes quantum numbers; write one, or remove `jp`, `c`, `antiparticle` and `weak`",
        )
    }

    /// Adds the particle's species to the `known` ones, and writes its quantum numbers out.
    pub(super) fn add_to(self, known: &mut Vec<Species>) -> Result<(), Fault> {
        let name = self.particle;
        let earlier = known.iter().find(|species| species.name == name).cloned();
        let species = self.over(earlier.clone().unwrap_or_else(|| Species::named(name)))?;
        if self.jp.is_none() && earlier.is_none() && particle(name).is_none() && spinning(name).is_some() {
            let names = Vec::from_iter(particles().iter().map(|particle| particle.name));
            let guess = nearest(name, &names)
                .map_or(String::new(), |name| format!("did you mean `{name}`? Otherwise "));
            let message =
                format!("`{name}` has spin, but is not in the particle table; {guess}give its `jp`");
            return Err(self.place.key("particle").fault(message));
        }
        self.place.require(
            earlier.as_ref().is_none_or(|earlier| *earlier == species),
            format!(
                "identical particles need the same quantum numbers, but the {name} differ; make them equal"
            ),
        )?;
        *self.jp = Some(species.spin_parity.to_string());
        *self.c = species.c_parity;
        self.antiparticle.clone_from(&species.antiparticle);
        *self.weak = Some(species.decays_weakly);
        known.extend(earlier.is_none().then_some(species));
        Ok(())
    }
}
