//! AmpGen's lineshapes, each of which includes its barrier and often a constant.

use argand_core::Expression;
use argand_propagators::{BarrierForm, FocusKMatrix, PipiKMatrix, breakup_squared_text};
use serde_json::{Value, json};

use super::Translation;
use super::table::{self, TableState};
use crate::parameters::{ParameterRef, Real};

/// A state that is narrower than this, in GeV, has only its barrier by default.
const NARROWEST: f64 = 1e-6;
const MAX_SPLINE_POINTS: f64 = 10_000.0;
/// The masses of the η and the η′ in AmpGen's ππ K-matrix.
const K_MATRIX_ETAS: [f64; 2] = [0.547862, 0.96778];
const K_MATRIX_CHANNELS: [&str; 5] = ["pipi", "KK", "4pi", "EtaEta", "EtapEta"];
/// The options give the K-matrix's constants to this precision.
const SAME_CONSTANT: f64 = 2e-5;

/// A lineshape's name, with the modifiers that follow it after dots.
pub(super) struct LineshapeName<'a> {
    pub(super) kind: &'a str,
    pub(super) modifiers: Vec<&'a str>,
    /// Whether the barrier has the form that vanishes at threshold.
    has_threshold_barrier: bool,
}

/// What a lineshape becomes.
pub(super) struct Shape {
    pub(super) lineshape: Value,
    pub(super) barrier: BarrierForm,
    pub(super) constant: f64,
    /// The shared coupling that holds the constant instead, if that depends on floating parameters.
    pub(super) floating_factor: Option<String>,
}

impl LineshapeName<'_> {
    pub(super) fn barrier(&self) -> BarrierForm {
        if self.has_threshold_barrier { BarrierForm::Threshold } else { BarrierForm::Plain }
    }

    pub(super) fn text(&self) -> String {
        [&[self.kind], &self.modifiers[..]].concat().join(".")
    }
}

/// Writes the constant κ that most resonances carry.
fn normalisation_text(mass: &str, width: &str) -> String {
    let gamma = format!("{mass}*sqrt({mass}^2 + {width}^2)");
    format!("sqrt(2*sqrt(2)*{mass}*{width}*{gamma}/(pi*sqrt({mass}^2 + {gamma})))")
}

/// Writes 1 + dΓ₀/m₀, which argand's Gounaris-Sakurai form has in its numerator and AmpGen's lacks.
fn numerator_text(mass: &str, width: &str, pion: f64) -> String {
    let q0 = format!("sqrt({mass}^2/4 - {pion}^2)");
    let logarithm = format!("log(({mass} + 2*{q0})/(2*{pion}))");
    format!("(1 + ((3*{logarithm} - {mass}/{q0})*{pion}^2/{q0}^2 + {mass}/(2*{q0}))/pi*{width}/{mass})")
}

fn fixed_coupling(value: f64) -> Value {
    json!({"re": value, "im": 0, "fixed": true})
}

/// Writes ρ for a pair of the table's particles.
fn phase_space_text(pair: [&str; 2]) -> Result<String, String> {
    Ok(format!(
        "2*sqrt{}/m",
        breakup_squared_text("s", [table::find(pair[0])?.mass, table::find(pair[1])?.mass])
    ))
}

impl<'a> Translation<'a> {
    /// Reads the lineshape that a state has in brackets, if it has one.
    pub(super) fn lineshape_name(&self, state: &TableState, written: Option<&'a str>) -> LineshapeName<'a> {
        let usual =
            if state.name.starts_with("NonRes") || state.width < NARROWEST { "FormFactor" } else { "BW" };
        let mut parts = Vec::from_iter(written.unwrap_or(usual).split('.'));
        let kind = parts.remove(0);
        let by_default = parts.is_empty() && self.options.word("Particle::DefaultModifier") == Some("BL");
        LineshapeName {
            kind,
            has_threshold_barrier: by_default || parts.contains(&"BL"),
            modifiers: parts.into_iter().filter(|part| *part != "BL").collect(),
        }
    }

    fn pole_parameter(
        &mut self,
        state: &'static TableState,
        key: &str,
        of_table: f64,
    ) -> Result<ParameterRef, String> {
        let given = self.of_state(state, key)?;
        Ok(given.unwrap_or_else(|| {
            self.draft.parameters.add(&format!("{}_{key}", state.name), Real::fixed(of_table))
        }))
    }

    /// Returns a state's mass and width.
    fn pole(&mut self, state: &'static TableState) -> Result<[ParameterRef; 2], String> {
        Ok([
            self.pole_parameter(state, "mass", state.mass)?,
            self.pole_parameter(state, "width", state.width)?,
        ])
    }

    /// Makes one of the lineshapes that carry κ.
    fn resonant(
        &mut self,
        state: &'static TableState,
        name: &LineshapeName<'_>,
    ) -> Result<Option<Shape>, String> {
        let pole = self.pole(state)?;
        let mut keys = json!({"mass": pole[0], "width": pole[1]});
        let [mass, width] = pole.map(|parameter| self.draft.parameters.in_expression(parameter));
        let mut factor = normalisation_text(&mass, &width);
        let mut shape =
            Shape { lineshape: Value::Null, barrier: name.barrier(), constant: 1.0, floating_factor: None };
        let kind = match (name.kind, &name.modifiers[..]) {
            ("BW", []) => "breit_wigner",
            ("SBW", []) => {
                shape.barrier = BarrierForm::None;
                "constant_width"
            }
            ("GounarisSakurai", [] | ["IncludeRadiusInWidth"]) => {
                let pion = table::find("pi+")?.mass;
                factor = format!("{factor}/{}", numerator_text(&mass, &width, pion));
                keys["dispersive_masses"] = json!([pion, pion]);
                if name.modifiers.is_empty() {
                    keys["running_width"] = json!({"radius": 0});
                }
                "gounaris_sakurai"
            }
            ("GSpline", [] | ["EFF"]) => {
                self.add_width_table(state, &mut keys)?;
                if !name.modifiers.is_empty() {
                    shape.barrier = BarrierForm::Gaussian;
                }
                "tabulated_width"
            }
            _ => return Ok(None),
        };
        if pole.iter().any(|parameter| self.draft.parameters[*parameter].is_free) {
            let name = format!("kappa of {}[{}]", state.name, name.kind);
            let parts = [Real { expression: Some(factor), ..Real::free(1.0) }, Real::fixed(0.0)];
            let coupling = self.draft.parameters.coupling(&name, parts, true);
            self.draft.section.couplings.insert(name.clone(), coupling);
            shape.floating_factor = Some(name);
        } else {
            let factor = Expression::parse(&factor, &[])
                .map_err(|error| format!("the pole of `{}`: {error}", state.name))?;
            shape.constant = factor.evaluate(&[]).number();
        }
        Ok(Some(Shape { lineshape: json!({ kind: keys }), ..shape }))
    }

    fn add_width_table(&mut self, state: &TableState, keys: &mut Value) -> Result<(), String> {
        let stem = format!("{}::Spline", state.name);
        let options = self.options;
        let setting = |(index, key): (usize, &str)| {
            let word = options
                .words(&stem)
                .get(index)
                .map(String::as_str)
                .or(options.word(&format!("{stem}::{key}")));
            word?.parse::<f64>().ok()
        };
        let [Some(count @ 2.0..=MAX_SPLINE_POINTS), Some(low), Some(high)] =
            [(0, "N"), (1, "Min"), (2, "Max")].map(setting)
        else {
            return Err(format!(
                "`GSpline` needs a line `{stem} N LOW HIGH`, with 2 to {MAX_SPLINE_POINTS} points"
            ));
        };
        let mut shape = Vec::new();
        for index in 0..count as usize {
            let name = format!("{stem}::Gamma::{index}");
            shape.push(self.constant(&name)?.ok_or_else(|| format!("`GSpline` needs `{name}`"))?);
        }
        keys["s"] =
            (0..count as u32).map(|step| low + (high - low) * f64::from(step) / (count - 1.0)).collect();
        keys["below"] = json!(shape.last());
        keys["shape"] = shape.into();
        keys["cubic"] = true.into();
        keys["width_mass"] = "nominal".into();
        Ok(())
    }

    /// Makes a LASS form that has these sizes of the background and the resonance, or else the state's own.
    fn lass(&mut self, state: &'static TableState, sizes: Option<[f64; 2]>) -> Result<Value, String> {
        let [mass, width] = self.pole(state)?;
        let mut keys = json!({"mass": mass, "width": width});
        let stem = if sizes.is_some() { "LASS".into() } else { format!("{}::GLASS", state.name) };
        keys["a"] = json!(self.parameter(&format!("{stem}::a"), 2.07)?);
        keys["r"] = json!(self.parameter(&format!("{stem}::r"), 3.32)?);
        for (index, term) in ["F", "R"].into_iter().enumerate() {
            let [size, phase] = match sizes {
                Some(sizes) => [sizes[index], 0.0].map(Value::from),
                None => [
                    self.parameter(&format!("{stem}::{term}"), 1.0)?,
                    self.parameter(&format!("{stem}::phi{term}"), 0.0)?,
                ]
                .map(|parameter| json!(parameter)),
            };
            keys[term] = size;
            keys[format!("phi_{term}")] = phase;
        }
        keys["phi_R_inside_sine"] = false.into();
        keys["times_m_over_q"] = true.into();
        Ok(json!({ "lass": keys }))
    }

    fn require_usual_scattering(&mut self) {
        let mut constants = vec![
            ("s0_scatt".to_owned(), PipiKMatrix::S0_SCATTERING),
            ("sA".into(), 1.0),
            ("sA0".into(), PipiKMatrix::S0_ADLER),
        ];
        constants.extend(
            PipiKMatrix::SCATTERING
                .iter()
                .enumerate()
                .map(|(channel, value)| (format!("f_scatt{channel}"), *value)),
        );
        for (pole, (mass, couplings)) in
            (1..).zip(PipiKMatrix::POLE_MASSES.into_iter().zip(PipiKMatrix::POLE_COUPLINGS))
        {
            constants.push((format!("IS_p{pole}_mass"), mass));
            constants.extend(
                K_MATRIX_CHANNELS
                    .iter()
                    .zip(couplings)
                    .map(|(channel, value)| (format!("IS_p{pole}_{channel}"), value)),
            );
        }
        for (name, usual) in constants {
            let given = self.constant(&name);
            if let Some(given) =
                self.remarks.kept(given).flatten().filter(|given| (given - usual).abs() > SAME_CONSTANT)
            {
                self.remarks.refuse(format!("`{name}` is {given}, but argand's ππ K-matrix has {usual}; write another scattering as a `k_matrix`"));
            }
        }
    }

    fn pipi_k_matrix(
        &mut self,
        state: &TableState,
        term: &str,
        index: &str,
    ) -> Result<Option<Value>, String> {
        let Some(index) = index.parse::<usize>().ok().filter(|index| *index < K_MATRIX_CHANNELS.len()) else {
            return Ok(None);
        };
        self.require_usual_scattering();
        let only = |is_chosen: bool| {
            Vec::from_iter((0..5).map(|other| fixed_coupling(f64::from(is_chosen && other == index))))
        };
        Ok(Some(json!({"pipi_k_matrix": {
            "beta": only(term.starts_with("pole")), "f_prod": only(term.starts_with("prod")),
            "s0_prod": self.parameter(&format!("{}_s0_prod", state.name), -0.07)?,
            "rho_4pi": "laura", "eta_mass": K_MATRIX_ETAS[0], "eta_prime_mass": K_MATRIX_ETAS[1],
            "channel": if term.ends_with("KK") { 2 } else { 1 },
        }})))
    }

    fn flatte(&mut self, state: &'static TableState, is_normalised: bool) -> Result<Value, String> {
        let charged_kaons = phase_space_text(["K+", "K-"])?;
        let (pions, kaons, [(g, usual_g), (ratio, usual_ratio)]) = match state.name {
            "f(0)(980)0" => (
                format!(
                    "({} + 2*{})/3",
                    phase_space_text(["pi0", "pi0"])?,
                    phase_space_text(["pi+", "pi-"])?
                ),
                format!("({} + {charged_kaons})/2", phase_space_text(["K0", "K0"])?),
                [("Flatte::gPi", 0.165), ("Flatte::gK_by_gPi", 4.21)],
            ),
            "a(0)(980)0" => (
                phase_space_text(["pi+", "eta0"])?,
                charged_kaons,
                [("Flatte::g2pieta", 0.175), ("Flatte::g2KK_by_g2pieta", 1.2)],
            ),
            other => {
                return Err(format!(
                    "`Flatte` is defined for `f(0)(980)0` and `a(0)(980)0`, and not for `{other}`"
                ));
            }
        };
        let mut formula = json!({
            "expression": "1/(mass^2 - s - i*mass*W)",
            "where": {"rho_light": pions, "rho_kaons": kaons, "W": "g*(rho_light + ratio*rho_kaons)"},
            "mass": self.pole_parameter(state, "mass", state.mass)?, "g": self.parameter(g, usual_g)?, "ratio": self.parameter(ratio, usual_ratio)?,
        });
        if is_normalised {
            formula["where"]["gamma"] = "mass*sqrt(mass^2 + W^2)".into();
            formula["expression"] =
                "sqrt(2*sqrt(2)*mass*W*gamma/(pi*sqrt(mass^2 + gamma)))/(mass^2 - s - i*mass*W)".into();
        }
        Ok(json!({ "formula": formula }))
    }

    /// Makes one of the lineshapes of S waves, which have neither κ nor a barrier.
    fn scalar(
        &mut self,
        state: &'static TableState,
        name: &LineshapeName<'_>,
    ) -> Result<Option<Value>, String> {
        Ok(Some(match (name.kind, &name.modifiers[..]) {
            ("LASS", []) => self.lass(state, Some([1.0, 1.0]))?,
            ("LASS", ["NR"]) => self.lass(state, Some([1.0, 0.0]))?,
            ("LASS", ["BW"]) => self.lass(state, Some([0.0, 1.0]))?,
            ("GLASS", []) => self.lass(state, None)?,
            ("kMatrix", [term @ ("pole" | "prod" | "poleKK" | "prodKK"), index]) => {
                return self.pipi_k_matrix(state, term, index);
            }
            ("FOCUS", ["I32"]) => json!({"focus_k_matrix": {"c3": [1]}}),
            ("FOCUS", [channel @ ("Kpi" | "KEta")]) => {
                let (beta, [c1, c2]) = FocusKMatrix::as_scattering(usize::from(*channel == "KEta"));
                json!({"focus_k_matrix": {"beta": fixed_coupling(beta), "c1": c1, "c2": c2}})
            }
            ("Flatte", [] | ["kFactor"]) => self.flatte(state, !name.modifiers.is_empty())?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn shape(
        &mut self,
        state: &'static TableState,
        name: &LineshapeName<'_>,
    ) -> Result<Shape, String> {
        let shape = match name.kind {
            "FormFactor" => name.modifiers.is_empty().then(|| Shape {
                lineshape: "flat".into(),
                barrier: name.barrier(),
                constant: 1.0,
                floating_factor: None,
            }),
            "BW" | "SBW" | "GounarisSakurai" | "GSpline" => self.resonant(state, name)?,
            _ => self.scalar(state, name)?.map(|lineshape| Shape {
                lineshape,
                barrier: BarrierForm::None,
                constant: 1.0,
                floating_factor: None,
            }),
        };
        shape.ok_or_else(|| {
            format!("the lineshape `{}` of `{}` is not one that argand knows", name.text(), state.name)
        })
    }
}
