//! TF-PWA's lineshapes: as argand's own where one is the same function, and else as formulas.

use argand_propagators::{FORMULA_VARIABLES, barrier_polynomial_text, breakup_squared_text};
use serde_json::{Value, json};

use super::Translation;
use super::chains::{Chain, Mode};
use super::decay::require_all_helicities;
use super::states::State;
use super::variables::PoleKey;
use crate::draft::Resonance;
use crate::formula::names_in_formula;
use crate::parameters::{ParameterRef, Real};
use crate::yaml;

/// The masses that `GS_rho` has in its dispersive part, whatever the daughters are.
const RHO_DAUGHTERS: [f64; 2] = [0.13957039, 0.1349768];
const MAX_KNOTS: f64 = 64.0;
/// What a user's formula knows besides the usual variables.
const OF_VERTEX: [&str; 3] = ["q0", "l", "d"];

/// Whether a state's lineshape has its mass as a parameter.
pub(super) fn keeps_mass(state: State<'_>) -> bool {
    match state.model() {
        "one" | "exp" | "exp_com" | "spline_c" | "spline_c_idx" => false,
        "BWR" | "BWR2" | "GS_rho" => !state.keys["width"].is_null(),
        _ => true,
    }
}

/// A state's decay, as its lineshape sees it.
#[derive(Clone, Copy)]
struct Site<'a> {
    state: State<'a>,
    mode: &'a Mode,
    /// The orbital momentum in its width.
    l: usize,
    radius: f64,
}

impl Site<'_> {
    /// Writes D_L at a momentum.
    fn polynomial(&self, l: usize, momentum: &str) -> String {
        barrier_polynomial_text(l, &format!("(({:?}*{momentum})^2)", self.radius))
    }
}

impl Translation<'_> {
    fn pole(&mut self, state: State<'_>) -> Result<Value, String> {
        Ok(
            json!({"mass": self.pole_variable(state, PoleKey::Mass)?, "width": self.pole_variable(state, PoleKey::Width)?}),
        )
    }

    /// Makes a formula that has a state's mass and width, and its momentum `q0` at the nominal masses.
    fn formula_with_q0(
        &mut self,
        Site { state, mode, .. }: Site<'_>,
        expression: String,
    ) -> Result<Value, String> {
        let mut formula =
            json!({"expression": expression, "where": {}, "mass": self.pole_variable(state, PoleKey::Mass)?});
        if !state.keys["width"].is_null() {
            formula["width"] = json!(self.pole_variable(state, PoleKey::Width)?);
        }
        for (key, daughter) in ["first_mass", "second_mass"].into_iter().zip(&mode.daughters) {
            formula[key] = match self.label_of(daughter) {
                Some(_) => self.states.get(daughter).mass()?.into(),
                None => json!(self.pole_variable(self.states.get(daughter), PoleKey::Mass)?),
            };
        }
        formula["where"]["q0"] =
            "sqrt((mass^2 - (first_mass + second_mass)^2)*(mass^2 - (first_mass - second_mass)^2))/(2*mass)"
                .into();
        Ok(formula)
    }

    fn is_open(&mut self, mode: &Mode) -> Result<bool, String> {
        let [mother, first, second] = self.nominal_masses(mode)?;
        Ok(mother > first + second)
    }

    fn require_open(&mut self, Site { state, mode, .. }: Site<'_>) -> Result<(), String> {
        if self.is_open(mode)? {
            return Ok(());
        }
        Err(format!(
            "`{}` of `{}` cannot be carried over for a mass below the threshold of `{}`",
            state.model(),
            state.name,
            mode.title()
        ))
    }

    fn constant_width(&mut self, state: State<'_>) -> Result<Value, String> {
        Ok(json!({"constant_width": self.pole(state)?}))
    }

    /// Makes the Breit-Wigner with a running width, or with this `sign` in front of its imaginary part.
    fn running_breit_wigner(&mut self, site: Site<'_>, sign: char) -> Result<Value, String> {
        let Site { state, mode, l, .. } = site;
        let at_event = site.polynomial(l, "q");
        if !self.is_open(mode)? {
            self.remarks.warn(format!("`{}` lies below the threshold of `{}`, where TF-PWA's width does not run with q; the formula in the model does the same", state.name, mode.title()));
            let mut formula = self.pole(state)?;
            formula["expression"] = format!(
                "1/(mass^2 - s - i*mass^2*width/m*{:?}/{at_event})",
                argand_propagators::barrier_polynomial(l, 0.0)
            )
            .into();
            return Ok(json!({ "formula": formula }));
        }
        if sign == '-' && mode.daughters.iter().all(|daughter| self.has_nominal_mass(daughter)) {
            return Ok(json!({"breit_wigner": self.pole(state)?}));
        }
        let running = format!("(q/q0)^{}*{}/{at_event}", 2 * l + 1, site.polynomial(l, "q0"));
        Ok(
            json!({"formula": self.formula_with_q0(site, format!("1/(mass^2 - s {sign} i*mass^2*width/m*{running})"))?}),
        )
    }

    fn flatte(&mut self, state: State<'_>, usual_sign: f64) -> Result<Value, String> {
        let mut formula =
            json!({"expression": "", "where": {}, "mass": self.pole_variable(state, PoleKey::Mass)?});
        let mut terms = Vec::new();
        for (index, masses) in yaml::items(&state.keys["mass_list"]).iter().enumerate() {
            let [Some(first), Some(second)] = [0, 1].map(|side| yaml::number(&masses[side])) else {
                return Err(format!("`mass_list` of `{}` must hold pairs of masses", state.name));
            };
            let key = format!("g_{index}");
            formula[&key] = json!(self.given_or_floating(state, &key, 0.5)?);
            formula["where"][format!("q_{index}")] =
                format!("sqrt{}", breakup_squared_text("s", [first, second])).into();
            terms.push(format!("{key}*q_{index}"));
        }
        let sign = match state.number("im_sign")?.unwrap_or(usual_sign) {
            1.0 => '+',
            -1.0 => '-',
            _ => return Err(format!("`im_sign` of `{}` must be 1 or -1", state.name)),
        };
        formula["expression"] = format!("1/(mass^2 - s {sign} i*mass*({})/m)", terms.join(" + ")).into();
        Ok(json!({ "formula": formula }))
    }

    /// Returns a parameter of which TF-PWA takes the absolute value.
    fn positive_variable(&mut self, state: State<'_>, key: &str, start: f64) -> ParameterRef {
        let parameter = self.shape_variable(state, key, start);
        let real = &mut self.draft.parameters[parameter];
        if real.value < 0.0 {
            *real = Real {
                value: -real.value,
                min: real.max.map(|max| -max),
                max: real.min.map(|min| -min),
                ..real.clone()
            };
        }
        parameter
    }

    fn lass(&mut self, state: State<'_>) -> Result<Value, String> {
        let pole = self.pole(state)?;
        Ok(json!({"lass": {
            "mass": pole["mass"], "width": pole["width"], "a": self.positive_variable(state, "a", 2.07), "r": self.positive_variable(state, "r", 3.32),
            "F": 1, "phi_F": 0, "R": 1, "phi_R": 0, "phi_R_inside_sine": false, "times_m_over_q": true,
        }}))
    }

    fn spline(&mut self, state: State<'_>) -> Result<Value, String> {
        let mut knots = Vec::from_iter(yaml::items(&state.keys["points"]).iter().filter_map(yaml::number));
        if let (true, Some(count @ 2.0..=MAX_KNOTS), Some(low), Some(high)) =
            (knots.is_empty(), state.number("interp_N")?, state.number("min_m")?, state.number("max_m")?)
        {
            knots.extend((0..count as u32).map(|step| low + (high - low) * f64::from(step) / (count - 1.0)));
        }
        if !(4.0..=MAX_KNOTS).contains(&(knots.len() as f64)) {
            return Err(format!(
                "the spline of `{}` needs 4 to {MAX_KNOTS} knots, as `points` or as `interp_N`, `min_m` and `max_m`",
                state.name
            ));
        }
        if self.source.options.is_cartesian && state.keys["polar"].is_null() {
            return Err(format!(
                "`--cartesian` cannot tell whether the script changed the spline of `{}` too; give it `polar: False` if the script called `rp2xy_all`, and else `polar: True`",
                state.name
            ));
        }
        let has_free_ends = yaml::is_set(&state.keys["with_bound"]);
        let count = if has_free_ends { knots.len() } else { knots.len() - 2 };
        let given = state.number("fix_idx")?.filter(|index| *index >= 0.0);
        let fixed = given.map_or(knots.len() / 2 - 1, |index| index as usize);
        let has_fixed = state.keys.get("fix_idx") != Some(&Value::Null);
        let mut values = Vec::from_iter((0..count).map(|index| {
            let start = [1.0, 0.0].map(if has_fixed && index == fixed { Real::fixed } else { Real::free });
            let is_cartesian = yaml::is_off(&state.keys["polar"]);
            json!(self.coupling(&format!("{}_point_{index}", state.name), start, is_cartesian))
        }));
        if !has_free_ends {
            let zero = json!({"re": 0, "im": 0, "fixed": true});
            values = [vec![zero.clone()], values, vec![zero]].concat();
        }
        let outside = if state.model() == "spline_c" { "zero_outside" } else { "extrapolate" };
        Ok(
            json!({"spline": {"knots": knots, "values": values, "coordinates": "cartesian", "ends": "not_a_knot", outside: true}}),
        )
    }

    /// Writes the share γ of a wave of `BWR_LS`, given the text of each angle.
    fn share_text(index: usize, count: usize, mut angle: impl FnMut(usize) -> String) -> String {
        let mut factors = Vec::from_iter((0..index).map(|earlier| format!("sin({})", angle(earlier))));
        factors.extend((index + 1 < count).then(|| format!("cos({})", angle(index))));
        if factors.is_empty() { "1".into() } else { factors.join("*") }
    }

    fn mixing_angle(&mut self, state: State<'_>, index: usize) -> ParameterRef {
        self.shape_variable(state, &format!("theta{index}"), 1.0)
    }

    /// Returns the share of one of the `count` waves of `BWR_LS`.
    pub(super) fn share_of_wave(&mut self, state: State<'_>, index: usize, count: usize) -> Real {
        let angles = Vec::from_iter((0..count - 1).map(|angle| self.mixing_angle(state, angle)));
        let expression =
            Self::share_text(index, count, |angle| self.draft.parameters.in_expression(angles[angle]));
        Real { expression: Some(expression), ..Real::free(1.0) }
    }

    fn summed_over_waves(&mut self, site: Site<'_>) -> Result<Value, String> {
        self.require_open(site)?;
        let waves = site.mode.waves(self.states)?;
        let term = |(index, wave): (usize, &argand_chains::OrbitalWave)| {
            let share = Self::share_text(index, waves.len(), |angle| format!("theta{angle}"));
            format!(
                "({share})^2*(q/q0)^{}*{}/{}",
                2 * wave.l,
                site.polynomial(wave.l, "q0"),
                site.polynomial(wave.l, "q")
            )
        };
        let mass = if yaml::is_set(&site.state.keys["fix_bug1"]) { "mass^2/m" } else { "m" };
        let mut formula =
            self.formula_with_q0(site, format!("1/(mass^2 - s - i*{mass}*width*q/q0*waves)"))?;
        formula["where"]["waves"] = Vec::from_iter(waves.iter().enumerate().map(term)).join(" + ").into();
        for angle in 0..waves.len().saturating_sub(1) {
            formula[format!("theta{angle}")] = json!(self.mixing_angle(site.state, angle));
        }
        Ok(json!({ "formula": formula }))
    }

    /// Makes the formula that the user gave for a `model`. Each name in it that means nothing else is a parameter.
    fn own_formula(&mut self, site: Site<'_>, expression: &str) -> Result<Value, String> {
        let state = site.state;
        let names = names_in_formula(expression)
            .map_err(|error| format!("`--lineshape {}`: {error}", state.model()))?;
        let mut formula = self.formula_with_q0(site, expression.into())?;
        formula["where"]["l"] = site.l.to_string().into();
        formula["where"]["d"] = site.radius.to_string().into();
        for name in
            names.iter().filter(|name| !FORMULA_VARIABLES.iter().chain(&OF_VERTEX).any(|known| known == name))
        {
            if ["expression", "where"].contains(&name.as_str()) || formula.get(name).is_some() {
                continue;
            }
            formula[name] = json!(self.given_or_floating(state, name, 1.0)?);
        }
        Ok(json!({ "formula": formula }))
    }

    fn lineshape(&mut self, site: Site<'_>) -> Result<Value, String> {
        let state = site.state;
        let own = self.source.options.lineshapes.iter().rfind(|(model, _)| model == state.model());
        state.check_keys(own.is_some(), &mut self.remarks);
        if let Some((_, expression)) = own {
            return self.own_formula(site, expression);
        }
        match state.model() {
            "one" => Ok("flat".into()),
            "BWR" | "BWR2" | "GS_rho" if state.keys["width"].is_null() => Ok("flat".into()),
            "BWR" | "BWR2" | "GS_rho" if yaml::is_off(&state.keys["running_width"]) => {
                self.constant_width(state)
            }
            "BW" => self.constant_width(state),
            "BWR" => self.running_breit_wigner(site, '-'),
            "BWR2" => {
                self.require_open(site)?;
                self.remarks.warn(format!("`BWR2` of `{}` is the complex conjugate of a Breit-Wigner in TF-PWA 0.2.2, and is carried over as that", state.name));
                self.running_breit_wigner(site, '+')
            }
            "BWR_LS" => self.summed_over_waves(site),
            "GS_rho" => {
                self.require_open(site)?;
                if let Some(daughter) = site.mode.daughters.iter().find(|name| !self.has_nominal_mass(name)) {
                    return Err(format!(
                        "`GS_rho` of `{}` cannot be carried over, since `{daughter}` has no pole",
                        state.name
                    ));
                }
                let mut keys = self.pole(state)?;
                let [first, second] = RHO_DAUGHTERS;
                keys["dispersive_masses"] = json!([
                    state.number("c_daug2Mass")?.unwrap_or(first),
                    state.number("c_daug3Mass")?.unwrap_or(second)
                ]);
                Ok(json!({ "gounaris_sakurai": keys }))
            }
            "exp" => Ok(
                json!({"formula": {"expression": "exp(-abs(a)*m)", "a": self.shape_variable(state, "a", 1.0)}}),
            ),
            "exp_com" => Ok(json!({"formula": {
                "expression": "exp(-(a + i*b)*s)", "a": self.shape_variable(state, "a", 0.1), "b": self.shape_variable(state, "b", 0.0),
            }})),
            "FlatteC" => self.flatte(state, -1.0),
            "Flatte" => self.flatte(state, 1.0),
            "LASS" => self.require_open(site).and_then(|()| self.lass(state)),
            "spline_c" | "spline_c_idx" => self.spline(state),
            model => Err(format!(
                "the lineshape `{model}` of `{}` is not one that argand knows; give it as `--lineshape '{model}=FORMULA'`",
                state.name
            )),
        }
    }

    /// Returns the orbital momentum in a state's width. Unless that is given, it is the lowest of the state's first mode.
    fn width_l(&self, state: State<'_>) -> Result<usize, String> {
        if state.model() == "LASS" {
            return Ok(0);
        }
        if let Some(l) = state.number("bw_l")? {
            return Ok((l as usize).min(argand_propagators::HIGHEST_L));
        }
        let lowest = |mode: &Mode| mode.waves(self.states).ok()?.iter().map(|wave| wave.l).min();
        Ok(self.decays.modes_of(state.name).find_map(lowest).unwrap_or(0))
    }

    fn written_resonance(&mut self, chain: &Chain<'_>, position: usize) -> Result<String, String> {
        let mode = chain.modes[position];
        let state = self.states.get(&mode.mother);
        let site = Site { state, mode, l: self.width_l(state)?, radius: self.radii.of_width(state.name) };
        let lineshape = self.lineshape(site)?;
        require_all_helicities(state)?;
        let has_own_radius = site.radius != self.radii.usual;
        let resonance = Resonance {
            jp: state.spin_parity()?.to_string(),
            width_l: ["breit_wigner", "gounaris_sakurai", "lass"]
                .iter()
                .any(|key| lineshape.get(key).is_some())
                .then_some(site.l),
            lineshape,
            radius: has_own_radius.then(|| {
                self.draft.parameters.add(&format!("radius {}", site.radius), Real::fixed(site.radius))
            }),
            barrier: None,
        };
        Ok(self.draft.section.resonance(state.name, &mode.daughters.join(" "), resonance))
    }

    /// Adds the resonance that decays at this `position` of a chain and returns its name, or keeps the reason why it cannot.
    pub(super) fn resonance(&mut self, chain: &Chain<'_>, position: usize) -> Option<String> {
        let name = self.written_resonance(chain, position);
        self.remarks.kept(name)
    }
}
