//! Values that are legal but probably not what the user wants.

use argand_core::{Blinding, Point, Subset, particle};
use argand_propagators::SubThreshold;

use crate::resonance::{ResonanceUse, ResonancesInUse};
use crate::table::{self, Flavour};

/// A resonance broader than this, in GeV, is no resonance.
const BROADEST: f64 = 2.0;
/// No detector resolves a width below this, in GeV.
const NARROWEST: f64 = 3e-4;

impl ResonancesInUse<'_> {
    /// Warns of poles, widths and decays that are legal but probably not meant. Shapes are quoted through `blinding`.
    pub fn warnings(&self, point: &Point, blinding: Blinding) -> Vec<String> {
        let mut about_decays = Vec::from_iter(self.uses.iter().filter_map(|used| self.about_decay(used)));
        about_decays.sort();
        about_decays.dedup();
        [self.about_shapes(point, blinding), about_decays].concat()
    }

    fn about_shapes(&self, point: &Point, blinding: Blinding) -> Vec<String> {
        let mut warnings = Vec::new();
        for (index, resonance) in self.resonances.iter().enumerate() {
            let name = resonance.name();
            let lineshape = &resonance.lineshape;
            let threshold =
                self.uses_of(index).map(|used| self.decay.threshold(used.subset())).fold(0.0, f64::max);
            let mass = lineshape.nominal_mass().map(|id| point[id].number());
            if let Some(mass) = mass.filter(|mass| *mass <= threshold && lineshape.has_running_width()) {
                let rule = match self.sub_threshold {
                    SubThreshold::Absolute => "\"absolute\", so its width is normalised with |q0²|",
                    SubThreshold::Zero => "\"zero\", which makes its running width enormous",
                    SubThreshold::Effective => {
                        "\"effective\", so its width is normalised at an effective mass"
                    }
                };
                let mass = blinding.quote(format_args!("{mass:.4}"));
                warnings.push(format!(
                "`{name}` at {mass} GeV lies below threshold for its decay ({threshold:.4} GeV). `negative_q0_squared` is {rule}, \
                 and `width` is not a physical width; a `flatte` lineshape describes such a state better"
            ));
            }
            if let Some(peak) = lineshape.peaks(point).iter().find(|peak| peak.width > BROADEST) {
                warnings.push(format!(
                "the width of `{name}` is {} GeV, far too broad for a resonance; check that it is in GeV, and if a fit drove it there, \
                 bound it or use a nonresonant term",
                blinding.quote(format_args!("{:.2}", peak.width))
            ));
            }
            if particle(name).is_some() && lineshape.peaks(point).iter().any(|peak| peak.width < NARROWEST) {
                warnings.push(format!(
                "`{name}` is narrower than any detector resolves, and flat MC will hardly have an event on its peak; \
                 list it under `decay.narrow` of a `helicity` model, with MC in which it has its own mass"
            ));
            }
        }
        warnings
    }

    /// Returns the C parity of a neutral state: the one that is written, or else the table's.
    fn c_parity(&self, (subset, resonance): (Subset, Option<usize>)) -> Option<i8> {
        let Some(resonance) = resonance.map(|index| &self.resonances[index]) else {
            return self.decay.species_of(&self.decay.particle(subset).particle).c_parity;
        };
        Flavour::of(self.decay, subset).filter(|flavour| flavour.charge == 0)?;
        resonance.species.c_parity.or_else(|| table::find(resonance.name())?.0.c_parity())
    }

    /// Warns of a decay that C forbids, or of an antibaryon that was given the parity of its baryon.
    fn about_decay(&self, used: &ResonanceUse) -> Option<String> {
        let species = &self.resonances[used.resonance].species;
        let name = &species.name;
        let is_antibaryon =
            Flavour::of(self.decay, used.subset()).is_some_and(|flavour| flavour.baryon_number < 0);
        if is_antibaryon
            && table::find(name).is_some_and(|(multiplet, _)| multiplet.spin_parity == species.spin_parity)
        {
            return Some(format!(
                "`{name}` decays as an antibaryon, whose parity is the opposite of its baryon's, but its `jp` is {}; \
                 write {} for it, or write the baryon's chain with \"conjugate\": true",
                species.spin_parity,
                species.spin_parity.of_antiparticle()
            ));
        }
        let daughters = Vec::from_iter(used.daughters.iter().map(|(subset, resonance)| match resonance {
            Some(index) => self.resonances[*index].name().into(),
            None => self.decay.particle(*subset).particle,
        }));
        let of_daughters = match Vec::from_iter(daughters.iter().map(String::as_str))[..] {
            ["KS", "KL"] | ["KL", "KS"] => -1,
            ["KS", "KS"] | ["KL", "KL"] => 1,
            _ => used.daughters.iter().map(|daughter| self.c_parity(*daughter)).product::<Option<i8>>()?,
        };
        let of_mother = self.c_parity((used.subset(), Some(used.resonance)))?;
        (of_mother != of_daughters && !species.decays_weakly).then(|| format!(
            "C parity forbids `{name}` to decay to {}; remove the chain, unless you are looking for that violation",
            daughters.join(" ")
        ))
    }
}
