//! A vertex's waves, each with the barrier and the constant that make it TF-PWA's.

use argand_chains::{OrbitalWave, VertexText, WaveName};
use argand_core::kinematics::breakup_squared;
use argand_propagators::{BarrierForm, barrier_polynomial};

use serde_json::Value;

use super::Translation;
use super::chains::{Chain, Mode};
use super::states::{REFUSED_KEYS, State};
use super::variables::PoleKey;
use crate::draft::{NamedVertex, VertexBarrier, Wave};
use crate::parameters::Real;
use crate::yaml;

const KNOWN_OPTIONS: [&str; 14] = [
    "same_ratio",
    "p_break",
    "c_break",
    "l_list",
    "ls_list",
    "barrier_factor_norm",
    "has_barrier_factor",
    "no_q0",
    "has_bprime",
    "has_ql",
    "params_polar",
    "model",
    "curve_style",
    "display",
];

/// A vertex as a chain writes it.
pub(super) struct WrittenVertex {
    pub(super) text: VertexText,
    /// The chain's weight is multiplied by this.
    pub(super) constant: f64,
}

/// How the factor q^L √(D(q₀²d²)/D(q²d²)) of a vertex's waves is changed and normalised.
struct BarrierRule {
    has_root: bool,
    is_divided_by_q0: bool,
    q0_squared: f64,
    /// Whether argand's own q₀ is the same.
    has_usual_q0: bool,
    radius: f64,
}

impl BarrierRule {
    /// Returns the form of a wave's barrier, and the constant by which that falls short.
    fn barrier(&self, l: usize) -> (BarrierForm, f64) {
        let at_pole = barrier_polynomial(l, self.q0_squared * self.radius.powi(2));
        let divisor = if self.is_divided_by_q0 { self.q0_squared.abs().sqrt().powi(l as i32) } else { 1.0 };
        match (self.has_root && at_pole > 0.0, self.has_usual_q0) {
            _ if l == 0 => (BarrierForm::Pole, 1.0),
            (false, _) => (BarrierForm::None, 1.0 / divisor),
            (true, false) => (BarrierForm::Plain, at_pole.sqrt() / divisor),
            (true, true) => {
                (if self.is_divided_by_q0 { BarrierForm::PoleNormalised } else { BarrierForm::Pole }, 1.0)
            }
        }
    }

    /// Returns the whole factor of a decay whose momentum is always the same.
    fn at(&self, l: usize, q_squared: f64) -> f64 {
        let polynomial = |q_squared: f64| barrier_polynomial(l, q_squared * self.radius.powi(2));
        let root =
            if self.has_root { (polynomial(self.q0_squared) / polynomial(q_squared)).sqrt() } else { 1.0 };
        root * (q_squared / if self.is_divided_by_q0 { self.q0_squared } else { 1.0 }).sqrt().powi(l as i32)
    }
}

impl Translation<'_> {
    /// Returns the nominal mass of a state, which may float.
    pub(super) fn nominal_mass(&mut self, state: State<'_>) -> Result<Real, String> {
        if state.name == self.states.top || self.label_of(state.name).is_some() {
            return state.mass().map(Real::fixed);
        }
        let mass = self.pole_variable(state, PoleKey::Mass)?;
        Ok(self.draft.parameters[mass].clone())
    }

    /// Returns the nominal masses of a decay's mother and daughters.
    pub(super) fn nominal_masses(&mut self, mode: &Mode) -> Result<[f64; 3], String> {
        let [mother, first, second] = [&mode.mother, &mode.daughters[0], &mode.daughters[1]]
            .map(|name| self.nominal_mass(self.states.get(name)));
        Ok([mother?, first?, second?].map(|mass| mass.value))
    }

    /// Returns q² at the nominal masses.
    pub(super) fn nominal_q_squared(&mut self, mode: &Mode) -> Result<f64, String> {
        let [mother, first, second] = self.nominal_masses(mode)?;
        // TF-PWA's q² is positive again below the pseudothreshold, as this one is.
        Ok(breakup_squared(mother * mother, first, second))
    }

    /// Whether argand knows a state's nominal mass, which it does not for a spline or a constant.
    pub(super) fn has_nominal_mass(&self, name: &str) -> bool {
        name == self.states.top
            || self.label_of(name).is_some()
            || super::lineshapes::keeps_mass(self.states.get(name))
    }

    fn check_options(&mut self, mode: &Mode) {
        let has_own_waves = self.states.get(&mode.mother).model() == "BWR_LS";
        for (key, value) in yaml::entries(&mode.options) {
            let is_refused = match key.as_str() {
                "model" => has_own_waves || value != "default" && value != "gls-bf",
                "has_barrier_factor" | "same_ratio" => has_own_waves && yaml::is_off(value),
                "has_ql" => !yaml::is_set(value) && !yaml::is_off(&mode.options["has_barrier_factor"]),
                key => REFUSED_KEYS.contains(&key) && yaml::is_set(value),
            };
            if is_refused {
                self.remarks.refuse(format!(
                    "`{key}: {value}` of `{}` changes the amplitude in a way that argand does not have",
                    mode.title()
                ));
            } else if !KNOWN_OPTIONS.contains(&key.as_str()) && !REFUSED_KEYS.contains(&key.as_str()) {
                self.remarks.warn(format!(
                    "`{key}` of `{}` is not known, and has no effect; check its spelling",
                    mode.title()
                ));
            }
        }
    }

    fn barrier_rule(&mut self, mode: &Mode) -> Result<BarrierRule, String> {
        let has_own_waves = self.states.get(&mode.mother).model() == "BWR_LS";
        let has_unit_q0 = yaml::is_set(&mode.options["no_q0"]) && !has_own_waves;
        let q0_squared = if has_unit_q0 { 1.0 } else { self.nominal_q_squared(mode)? };
        let members = || mode.daughters.iter().chain([&mode.mother]);
        let has_usual_q0 =
            !has_unit_q0 && q0_squared > 0.0 && members().all(|name| self.has_nominal_mass(name));
        for name in members().filter(|_| !has_usual_q0 && !has_unit_q0) {
            if self.nominal_mass(self.states.get(name))?.is_free {
                self.remarks.note_rescaling(name);
            }
        }
        let has_root = has_own_waves || !yaml::is_off(&mode.options["has_bprime"]);
        Ok(BarrierRule {
            has_root,
            is_divided_by_q0: has_own_waves || has_root && yaml::is_set(&mode.options["barrier_factor_norm"]),
            q0_squared,
            has_usual_q0,
            radius: self.radii.of_barrier(mode),
        })
    }

    /// Returns one wave with its coupling, whose first is fixed at 1.
    fn wave(&mut self, mode: &Mode, index: usize, count: usize) -> Wave {
        let state = self.states.get(&mode.mother);
        let has_own_waves = state.model() == "BWR_LS";
        let is_cartesian = !has_own_waves
            && mode.options["params_polar"]
                .as_bool()
                .map_or(self.source.options.is_cartesian, |is_polar| !is_polar);
        if self.source.options.is_cartesian && !is_cartesian && count > 1 {
            self.remarks.warn(format!("the waves of `{}` are read as magnitudes and phases; if the script called `rp2xy_all`, remove their `params_polar`", mode.title()));
        }
        let size = Real { is_free: index > 0 && !has_own_waves, ..Real::fixed(1.0) };
        let turn = Real { is_free: index > 0, ..Real::fixed(0.0) };
        let coupling =
            self.coupling(&format!("{}_g_ls_{index}", mode.variable_stem()), [size, turn], is_cartesian);
        let mut times = Vec::new();
        if has_own_waves && count > 1 {
            if self.source.options.is_cartesian {
                self.remarks.refuse(format!("`--cartesian` cannot tell how the script left the waves of `{}`, which has `BWR_LS`; save the parameters as magnitudes and phases", state.name));
            }
            let share = self.share_of_wave(state, index, count);
            times.push(
                self.factor(&format!("{} share {index}", mode.variable_stem()), [share, Real::fixed(0.0)]),
            );
        }
        Wave { coupling: Some(coupling), fixed: None, times, barrier: None }
    }

    fn is_fixed_at_one(&self, wave: &Wave) -> bool {
        let parts =
            wave.coupling.iter().flat_map(|coupling| coupling.parts).map(|part| &self.draft.parameters[part]);
        wave.times.is_empty()
            && parts.zip([1.0, 0.0]).all(|(part, value)| !part.is_free && part.value == value)
    }

    /// Whether a wave is odd in the exchange of two identical daughters.
    fn cancels(&self, mode: &Mode, wave: &OrbitalWave) -> bool {
        let holds_both =
            |group: &[Value]| mode.daughters.iter().all(|name| group.contains(&name.as_str().into()));
        self.identical_groups().any(holds_both) && (wave.l as i32 + wave.spin.0 / 2) % 2 == 1
    }

    fn written_vertex(
        &mut self,
        chain: &Chain<'_>,
        position: usize,
        is_narrow: bool,
    ) -> Result<WrittenVertex, String> {
        let mode = chain.modes[position];
        self.check_options(mode);
        let waves = mode.waves(self.states)?;
        let has_barrier = !yaml::is_off(&mode.options["has_barrier_factor"]);
        let needs_barrier = waves.iter().any(|wave| wave.l > 0);
        let rule = (has_barrier && needs_barrier).then(|| self.barrier_rule(mode)).transpose()?;
        let radius = Some(self.radii.of_barrier(mode))
            .filter(|radius| *radius != self.radii.usual || *radius != self.radii.of_width(&mode.mother));
        let mut vertex = NamedVertex {
            weak: Some(mode.is_weak()),
            barrier_l: (needs_barrier && !has_barrier).then_some(0),
            barrier: radius.map(|radius| VertexBarrier { form: None, radius: Some(radius) }),
            ..NamedVertex::default()
        };
        let mut common = 1.0;
        for (index, orbital @ OrbitalWave { l, .. }) in waves.iter().enumerate() {
            let mut wave = self.wave(mode, index, waves.len());
            if self.cancels(mode, orbital) {
                self.remarks.note(format!(
                    "the wave {} of `{}` cancels between the identical daughters, and is left out",
                    WaveName::from(*orbital),
                    mode.title()
                ));
                continue;
            }
            let (form, constant) = match &rule {
                Some(rule) if is_narrow => (BarrierForm::Pole, rule.at(*l, self.nominal_q_squared(mode)?)),
                Some(rule) => rule.barrier(*l),
                None => (BarrierForm::Pole, 1.0),
            };
            wave.barrier = Some(form).filter(|form| *form != BarrierForm::Pole);
            if waves.len() == 1 {
                common = constant;
            } else if constant != 1.0 {
                wave.times.push(self.factor(
                    &format!("{} barrier {index}", mode.variable_stem()),
                    [constant, 0.0].map(Real::fixed),
                ));
            }
            vertex.waves.insert(WaveName::from(*orbital).to_string(), wave);
        }

        let is_usual =
            vertex.barrier_l.is_none() && vertex.barrier.is_none() && (position == 0 || !mode.is_weak());
        let text = match (&waves[..], vertex.waves.first()) {
            ([only], Some((_, wave))) if is_usual && wave.barrier.is_none() && self.is_fixed_at_one(wave) => {
                VertexText::Wave((*only).into())
            }
            _ => VertexText::Named(self.draft.section.vertex(&mode.title(), vertex)),
        };
        Ok(WrittenVertex { text, constant: common })
    }

    /// Writes the vertex at this `position` of a chain, or keeps the reason why it cannot.
    pub(super) fn vertex(
        &mut self,
        chain: &Chain<'_>,
        position: usize,
        is_narrow: bool,
    ) -> Option<WrittenVertex> {
        let vertex = self.written_vertex(chain, position, is_narrow);
        self.remarks.kept(vertex)
    }
}
