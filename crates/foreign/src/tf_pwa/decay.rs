//! The parent with its polarisation, the final particles, and the narrow ones among the intermediate states.

use argand_core::{SpinParity, particles};
use serde_json::{Value, json};

use super::Translation;
use super::chains::Chain;
use super::states::State;
use crate::draft::Particle;
use crate::particles::{distinct_particle, label};
use crate::remarks::some_of;
use crate::yaml;

/// A state is taken for a long-lived particle of the table if their masses are this near, in GeV. With another parity,
/// which a weak decay makes arbitrary, they must be three times as near.
const SAME_MASS: f64 = 0.003;

fn particle(state: State<'_>, taken: &[String]) -> Result<Particle, String> {
    let spin_parity = state.spin_parity()?;
    let mass = state.mass()?;
    Ok(Particle {
        particle: distinct_particle(state.name, mass, spin_parity, taken)?,
        mass,
        jp: Some(spin_parity.to_string()),
        ..Particle::default()
    })
}

/// Refuses a state other than the parent whose helicities are not all that it can have.
pub(super) fn require_all_helicities(state: State<'_>) -> Result<(), String> {
    let counts = state.projections()?;
    let is_massless = state.number("mass")? == Some(0.0);
    let expected = |step: usize| f64::from(!is_massless || step == 0 || step + 1 == counts.len());
    if (0..counts.len()).map(expected).eq(counts.iter().copied()) {
        return Ok(());
    }
    Err(format!(
        "the `spins` of `{}` are not those that argand sums, which are ±1 for a photon and all for any other",
        state.name
    ))
}

impl Translation<'_> {
    fn listed_particles(&self) -> impl Iterator<Item = &Particle> {
        self.draft.decay.finals.iter().chain(&self.draft.decay.narrow)
    }

    /// Returns the label of a final or a narrow particle.
    pub(super) fn label_of(&self, state: &str) -> Option<String> {
        self.labels.get(state).cloned()
    }

    fn labelled_particle(&mut self, name: &str) -> Particle {
        let state = self.states.get(name);
        state.check_keys(false, &mut self.remarks);
        self.remarks.kept(require_all_helicities(state));
        let taken = Vec::from_iter(
            self.listed_particles().chain([&self.draft.decay.parent]).map(|other| other.particle.clone()),
        );
        let label = label(name, &Vec::from_iter(self.labels.values().cloned()));
        self.labels.insert(name.into(), label.clone());
        let twin = self.twin_of(name).map(|twin| Ok(twin.clone()));
        Particle {
            label: Some(label),
            ..self.remarks.kept(twin.unwrap_or_else(|| particle(state, &taken))).unwrap_or_default()
        }
    }

    /// Lists the groups of `identical_particles`.
    pub(super) fn identical_groups(&self) -> impl Iterator<Item = &[Value]> {
        yaml::children(&self.config["data"]["identical_particles"]).map(yaml::items)
    }

    /// Refuses the exchanges in which TF-PWA's amplitude is wrong.
    fn check_exchanges(&mut self) {
        let mut reasons = Vec::new();
        for group in self.identical_groups() {
            let names = Vec::from_iter(group.iter().filter_map(Value::as_str));
            let is_fermion =
                |name: &&str| self.states.get(name).spin_parity().is_ok_and(SpinParity::is_fermion);
            if names.len() > 2 && names.iter().any(is_fermion) {
                reasons.push(format!(
                    "TF-PWA exchanges the fermions {} with wrong signs; write the model anew",
                    some_of(&names)
                ));
            }
            let narrow_mother =
                |name: &&str| {
                    let label = self.label_of(name)?;
                    self.draft.decay.narrow.iter().position(|narrow| {
                        narrow.daughters.iter().flatten().any(|daughter| *daughter == label)
                    })
                };
            if names.iter().any(|name| narrow_mother(name) != narrow_mother(&names[0])) {
                reasons.push(format!("TF-PWA exchanges {}, though not all come from the same narrow particle; take those out of `identical_particles`, and fit again", some_of(&names)));
            }
        }
        reasons.into_iter().for_each(|reason| self.remarks.refuse(reason));
    }

    /// Finds an earlier particle that `identical_particles` lists together with this one.
    fn twin_of(&self, name: &str) -> Option<&Particle> {
        let mut twins = self
            .identical_groups()
            .filter(|group| group.contains(&name.into()))
            .flatten()
            .filter_map(Value::as_str);
        twins.find_map(|twin| {
            self.listed_particles().find(|other| other.label.is_some() && other.label == self.label_of(twin))
        })
    }

    /// Whether a state that every chain has is a long-lived particle, and not a resonance or a nonresonant term.
    fn is_narrow(&self, state: State<'_>) -> bool {
        let has_no_lineshape =
            state.model() == "one" || state.model() == "BWR" && state.keys["width"].is_null();
        let is_known = |known: &argand_core::Particle| {
            let (Ok(spin_parity), Ok(mass), Some(known_mass)) =
                (state.spin_parity(), state.mass(), known.mass)
            else {
                return false;
            };
            let near = if spin_parity == known.spin_parity { SAME_MASS } else { SAME_MASS / 3.0 };
            spin_parity.twice_spin == known.spin_parity.twice_spin && (mass - known_mass).abs() < near
        };
        let is_stored = yaml::items(&self.config["data"]["dat_order"]).contains(&state.name.into());
        has_no_lineshape && (is_stored || particles().iter().any(is_known))
    }

    /// Adds the narrow particles, inner ones first.
    fn add_narrow(&mut self, chains: &[Chain<'_>]) {
        let Some(first) = chains.first() else { return };
        for (position, mode) in first.modes.iter().enumerate().skip(1).rev() {
            let is_in_all = chains.iter().all(|chain| {
                chain.mode_of(&mode.mother).is_some_and(|other| other.daughters == mode.daughters)
            });
            let daughters = Option::<Vec<String>>::from_iter(
                mode.daughters.iter().map(|daughter| self.label_of(daughter)),
            );
            if !is_in_all || daughters.is_none() || !self.is_narrow(self.states.get(&mode.mother)) {
                continue;
            }
            let particle = self.labelled_particle(&mode.mother);
            let brackets = self.vertex(first, position, true).map(|vertex| vertex.text.to_string());
            let vertex = brackets.map(|brackets| brackets.trim_matches(['[', ']']).to_owned());
            self.remarks.note(format!(
                "`{}` has no lineshape and is in every chain, so it is a narrow particle",
                mode.mother
            ));
            self.draft.decay.narrow.push(Particle {
                daughters,
                vertex,
                weak: Some(mode.is_weak()),
                ..particle
            });
        }
    }

    fn add_polarisation(&mut self) {
        let top = self.states.get(&self.states.top);
        let counts = self.remarks.kept(top.projections()).unwrap_or_default();
        if counts.iter().all(|count| *count == counts[0]) {
            self.draft.section.polarisation = Some("none".into());
            return;
        }
        self.draft.section.polarisation =
            Some(if counts == [1.0, 0.0, 1.0] { "beam".into() } else { json!({ "diagonal": counts }) });
        let data = &self.config["data"];
        if !yaml::is_off(&data["random_z"]) && !yaml::is_set(&data["center_mass"]) {
            self.draft.section.frame = Some(json!({"axes": "flight"}));
            self.remarks.warn(
                "as in TF-PWA, the parent's `spins` refer to its line of flight if it moves; for events in a laboratory whose beams \
                 lie along z that is a mistake, so remove `frame` from the model",
            );
        }
    }

    /// Refuses the settings under which TF-PWA does not turn the final particles' spins into a common frame.
    fn check_alignment(&mut self) {
        let data = &self.config["data"];
        let has_spin = |name: &&String| {
            self.states.get(name).spin_parity().is_ok_and(|spin_parity| spin_parity.twice_spin > 0)
        };
        let spinning = Vec::from_iter(self.states.finals.iter().filter(has_spin));
        let Some(first) = spinning.first() else { return };
        if yaml::is_off(&data["r_boost"]) {
            self.remarks.refuse(format!("`r_boost: False` aligns the spin of `{first}` only roughly, which argand cannot imitate; set it to True, and fit again"));
        }
        let has_photon = self.draft.decay.finals.iter().any(|particle| particle.particle == "gamma");
        if data["align_ref"] == "center_mass" {
            if has_photon {
                self.remarks.refuse("`align_ref: center_mass` is wrong for a photon, which argand cannot imitate; remove it, and fit again");
            } else if !yaml::is_set(&data["center_mass"]) {
                self.remarks.warn("without `center_mass: True`, TF-PWA's `align_ref: center_mass` is right only for a parent at rest; the model has that amplitude in every frame");
            }
            return;
        }
        // By default a spin refers to the first chain in which the parent itself emits the particle, if there is one,
        // even if its slot is empty. That frame is the same after an exchange of other particles.
        let identical = Vec::from_iter(self.identical_groups().flatten());
        let emitted =
            Vec::from_iter(yaml::children(&self.config["decay"][&self.states.top]).flat_map(yaml::items));
        let has_steady_frame = |name: &&&String| {
            identical.iter().all(|listed| listed.as_str() != Some(name))
                && emitted.iter().any(|listed| listed.as_str() == Some(name))
        };
        if let Some(name) = spinning.iter().find(|name| !identical.is_empty() && !has_steady_frame(name)) {
            let remedy = if has_photon {
                "add a mode in which the parent emits it, whose slot may be empty, and fit again"
            } else {
                "set `align_ref: center_mass` and `center_mass: True`, and fit again"
            };
            self.remarks.refuse(format!("TF-PWA does not align the spin of `{name}` when it exchanges the `identical_particles`; {remedy}"));
        }
    }

    pub(super) fn add_decay(&mut self, chains: &[Chain<'_>]) {
        let top = self.states.get(&self.states.top);
        top.check_keys(false, &mut self.remarks);
        let weak = Some(chains.iter().any(|chain| chain.modes[0].is_weak()));
        self.draft.decay.parent =
            Particle { weak, ..self.remarks.kept(particle(top, &[])).unwrap_or_default() };
        for name in self.states.final_order(&self.config["data"]) {
            let particle = self.labelled_particle(&name);
            self.draft.decay.finals.push(particle);
        }
        self.add_narrow(chains);
        self.add_polarisation();
        self.check_exchanges();
        self.check_alignment();
    }
}
