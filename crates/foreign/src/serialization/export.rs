//! A three-body model as a file in the current layout.

use argand_chains::{SectionKind, SpinFactor, WaveName, sign_of};
use argand_core::{HalfInteger, Jet, Species, Subset};
use argand_propagators::{BarrierForm, Vertex, barrier_polynomial, breakup_squared_text, number_text};
use num_complex::Complex64;
use serde_json::{Value, json};

use super::flat_model::{FlatModel, FlatTerm, FlatWave};
use super::three_body::Topology;
use crate::particles::unused_name;
use crate::remarks::Remarks;
use crate::{ImportOptions, Intensities, Refusal, Source};

const NAME: &str = "default_model";
const CHECKSUMS: u32 = 10;

/// A factor that the format's vertices cannot hold, and that joins the lineshape.
type Extra = Option<String>;

/// A barrier with its power of the momentum.
struct WrittenBarrier {
    /// The name of a function, or nothing for 1.
    form_factor: String,
    constant: f64,
    extra: Extra,
}

/// The momentum of a vertex.
struct Momentum {
    /// q² as a formula in s.
    squared_text: String,
    /// q₀², at which a barrier is normalised.
    reference_squared: f64,
}

struct Writer<'a> {
    model: &'a FlatModel,
    functions: Vec<Value>,
    /// Each chain has its weight. Those that an exchange of particles makes equal are one.
    chains: Vec<(Value, Complex64)>,
}

/// Writes a wave as the format's vertices, each with its coefficient. If `is_swapped`, the model has the `daughters`
/// in the other order.
fn vertices(
    wave: &FlatWave,
    mother: &Species,
    daughters: [&Species; 2],
    is_swapped: bool,
) -> Vec<(f64, Value)> {
    let [first, second] = daughters.map(|daughter| daughter.spin_parity.twice_spin as i32);
    let sign = |twice_power: i32| if is_swapped { sign_of(twice_power / 2) } else { 1.0 };
    // The format would give a photon's `ls` wave a helicity of 0 too.
    if let (WaveName::Orbital { l, spin: Some(spin) }, false) =
        (wave.wave.name, daughters.iter().any(|daughter| daughter.is_massless))
    {
        return vec![(
            sign(2 * l as i32 + first + second - spin.0),
            json!({"type": "ls", "l": l.to_string(), "s": spin.to_string()}),
        )];
    }
    let matrix = if is_swapped { wave.wave.matrix.t() } else { wave.wave.matrix.view() };
    let vertex = |((row, column), entry): ((usize, usize), &f64)| {
        let helicities =
            [first - 2 * row as i32, second - 2 * column as i32].map(|twice| HalfInteger(twice).to_string());
        (
            entry * sign(mother.spin_parity.twice_spin as i32 - first - second),
            json!({"type": "helicity", "helicities": helicities}),
        )
    };
    matrix.indexed_iter().filter(|(_, entry)| **entry != 0.0).map(vertex).collect()
}

fn complex_text(number: Complex64) -> String {
    format!("{:?} {} {:?}i", number.re, if number.im < 0.0 { '-' } else { '+' }, number.im.abs())
}

impl Writer<'_> {
    /// Adds a function unless the file has it, and returns its name.
    fn function(&mut self, name: &str, mut keys: Value) -> String {
        let is_same = |known: &&Value| crate::yaml::entries(&keys).all(|(key, value)| known[key] == *value);
        if let Some(known) = self.functions.iter().find(is_same).and_then(|known| known["name"].as_str()) {
            return known.into();
        }
        let name = unused_name(name, |name| {
            name == NAME || self.functions.iter().any(|known| known["name"] == name)
        });
        keys["name"] = name.as_str().into();
        self.functions.push(keys);
        name
    }

    fn barrier(&mut self, wave: &FlatWave, momentum: &Momentum) -> WrittenBarrier {
        let l = wave.wave.barrier_l;
        let radius = self.model.point[wave.barrier.radius].number();
        let form = wave.barrier.form;
        let q2 = &momentum.squared_text;
        let at_pole = barrier_polynomial(l, momentum.reference_squared * radius * radius).sqrt();
        // The barrier is this over √D(z).
        let numerator = match form {
            BarrierForm::None | BarrierForm::Gaussian => None,
            BarrierForm::Plain => Some(1.0),
            BarrierForm::Pole => Some(at_pole),
            BarrierForm::PoleNormalised => Some(at_pole / momentum.reference_squared.sqrt().powi(l as i32)),
            BarrierForm::ZouBugg | BarrierForm::Threshold => {
                Some(radius.powi(l as i32) * barrier_polynomial(l, 1.0).sqrt())
            }
        };
        let extra = match form {
            BarrierForm::Gaussian => Some(format!("exp(-{q2}*{radius:?}^2/2)")),
            BarrierForm::Threshold if l > 0 => Some(format!("sqrt({q2})^{l}")),
            _ => None,
        };
        let (form_factor, constant) = match numerator {
            _ if l == 0 => (String::new(), 1.0),
            Some(numerator) if radius > 0.0 => (
                self.function(
                    &format!("BlattWeisskopf_l{l}"),
                    json!({"type": "BlattWeisskopf", "radius": radius, "l": l}),
                ),
                numerator / radius.powi(l as i32),
            ),
            _ => (
                self.function(&format!("MomentumPower_l{l}"), json!({"type": "MomentumPower", "l": l})),
                numerator.map_or(1.0, |numerator| numerator / barrier_polynomial(l, 0.0).sqrt()),
            ),
        };
        WrittenBarrier { form_factor, constant, extra }
    }

    /// Returns the momenta of a term's two vertices, the parent's first.
    fn momenta(&self, term: &FlatTerm<'_>, decay: &Vertex) -> [Momentum; 2] {
        let parent = self.model.decay.parent_mass;
        let bachelor = self.model.decay.finals[term.bachelor].mass;
        let nominal = term.resonance.lineshape.nominal_mass().map(|id| &self.model.point[id]);
        let at_parent = |mass: &Jet| {
            decay.sub_threshold.reference_q2(&parent.into(), [mass, &bachelor.into()], None).number()
        };
        [
            Momentum {
                squared_text: format!(
                    "((({parent:?} + {bachelor:?})^2 - s)*(({parent:?} - {bachelor:?})^2 - s)/(4*{parent:?}^2))"
                ),
                reference_squared: nominal.map_or(0.0, at_parent),
            },
            Momentum {
                squared_text: breakup_squared_text("s", decay.masses.each_ref().map(Jet::number)),
                reference_squared: nominal.map_or(0.0, |mass| decay.reference_q2(mass).number()),
            },
        ]
    }

    /// Returns how a spin factor differs from the helicity amplitude: by a constant, and by a function of s.
    fn spin_factor(
        &self,
        term: &FlatTerm<'_>,
        [production, decay]: &[Momentum; 2],
    ) -> Result<(f64, Extra), String> {
        let spin = term.resonance.species.spin_parity.twice_spin / 2;
        let mut outer = (0..3).map(|particle| self.model.species(particle)).chain([self.model.parent()]);
        let is_spinless = outer.all(|species| species.spin_parity.twice_spin == 0);
        if self.model.chains.kind == SectionKind::Helicity && term.spin_factor == SpinFactor::Helicity
            || is_spinless && spin == 0
        {
            return Ok((1.0, None));
        }
        let refusal = || {
            format!(
                "the spin factor `{}` of `{}` has no form in this format",
                term.spin_factor, term.component
            )
        };
        let leading =
            [1.0, 1.5, 2.5].get(spin.wrapping_sub(1)).filter(|_| is_spinless).ok_or_else(refusal)?;
        let parent = self.model.decay.parent_mass;
        let zemach = format!("({:?}/sqrt(s))^{spin}/{leading:?}", 4.0 * parent);
        let x = format!(
            "((s + {})/{:?})",
            number_text(parent * parent - self.model.decay.finals[term.bachelor].mass.powi(2)),
            2.0 * parent * parent
        );
        let y = format!("s/{:?}", parent * parent);
        let extra = match (term.spin_factor, spin) {
            (SpinFactor::Helicity, _) => None,
            (SpinFactor::Legendre, _) => {
                Some(format!("1/sqrt({}*{})^{spin}", production.squared_text, decay.squared_text))
            }
            (SpinFactor::ZemachRunning, _) => Some(zemach),
            (SpinFactor::Covariant, 1) => Some(format!("(-{x})*{zemach}")),
            (SpinFactor::Covariant, 2) => Some(format!("(2*{x}^2 + {y})/3*{zemach}")),
            (SpinFactor::Covariant, _) => Some(format!("(-{x})*(2*{x}^2 + 3*{y})/5*{zemach}")),
            _ => return Err(refusal()),
        };
        Ok((sign_of(spin as i32), extra))
    }

    fn propagator(
        &mut self,
        term: &FlatTerm<'_>,
        vertex: &Vertex,
        extras: Vec<String>,
        topology: Topology,
    ) -> Result<String, String> {
        let name = term.resonance.name();
        let written = term.resonance.lineshape.written_out(vertex, &self.model.point);
        let written = written.ok_or_else(|| format!("the lineshape of `{name}` has no form in this format, which lacks K-matrices, splines, tables, and comparisons, `min` and `max` in a formula"))?;
        let [first, second] = topology.pair().map(|particle| particle + 1);
        let keys = match written.breit_wigner.filter(|_| extras.is_empty()) {
            Some(plain) => json!({
                "type": "BreitWigner", "x": format!("m_{first}{second}_sq"), "mass": plain.mass, "width": plain.width,
                "ma": plain.daughters[0], "mb": plain.daughters[1], "l": plain.l, "d": plain.radius,
            }),
            None => {
                let factors = Vec::from_iter(
                    extras.into_iter().chain([written.formula]).map(|factor| format!("({factor})")),
                );
                json!({"type": "generic_function", "expression": factors.join("*")})
            }
        };
        Ok(self.function(name, keys))
    }

    fn add(&mut self, term: &FlatTerm<'_>) -> Result<(), String> {
        let model = self.model;
        let topology = Topology { bachelor: term.bachelor };
        let vertex = Vertex {
            s: 1.0.into(),
            masses: term.pair.map(|particle| model.decay.finals[particle].mass.into()),
            reference_masses: Default::default(),
            l: term.width_l,
            radius: model.point[term.resonance.barrier.radius].clone(),
            sub_threshold: model.chains.sub_threshold,
            highest: model.decay.mass_range(Subset::of(term.pair))[1],
        };
        let momenta = self.momenta(term, &vertex);
        let (of_spin_factor, extra) = self.spin_factor(term, &momenta)?;
        let outer = self.barrier(&term.production, &momenta[0]);
        let inner = self.barrier(&term.decay, &momenta[1]);
        let propagator = self.propagator(
            term,
            &vertex,
            [extra, outer.extra, inner.extra].into_iter().flatten().collect(),
            topology,
        )?;

        let parent = model.parent();
        let resonance = &term.resonance.species;
        let states = |species: &Species| (species.spin_parity.twice_spin + 1) as f64;
        let sign =
            topology.alignment_sign([0, 1, 2].map(|particle| model.species(particle).spin_parity.twice_spin));
        let weight = term.coupling * sign * of_spin_factor * outer.constant * inner.constant
            / (states(&parent) * states(resonance)).sqrt();
        let decays = vertices(
            &term.decay,
            resonance,
            topology.pair().map(|particle| model.species(particle)).each_ref(),
            term.pair != topology.pair(),
        );
        for (of_production, mut production) in vertices(
            &term.production,
            &parent,
            [resonance, &model.species(term.bachelor)],
            !term.is_resonance_first,
        ) {
            production["node"] = topology.node();
            production["formfactor"] = outer.form_factor.as_str().into();
            for (of_decay, mut decay) in decays.clone() {
                decay["node"] = topology.pair_node();
                decay["formfactor"] = inner.form_factor.as_str().into();
                let spin = HalfInteger(resonance.spin_parity.twice_spin as i32).to_string();
                let chain = json!({
                    "name": term.component, "topology": topology.node(),
                    "propagators": [{"node": topology.pair_node(), "spin": spin, "parametrization": propagator}],
                    "vertices": [production, decay],
                });
                let weight = weight * of_production * of_decay;
                match self.chains.iter_mut().find(|(known, _)| *known == chain) {
                    Some((_, sum)) => *sum += weight,
                    None => self.chains.push((chain, weight)),
                }
            }
        }
        Ok(())
    }

    /// Returns events that are spread over the Dalitz plot.
    fn events(&self) -> Vec<[[f64; 4]; 3]> {
        let decay = &self.model.decay;
        let event = |step: u32| {
            let topology = Topology::ALL[step as usize % 3];
            let [low, high] = decay.mass_range(Subset::of(topology.pair()));
            let share = |step: u32| (f64::from(step % CHECKSUMS) + 0.5) / f64::from(CHECKSUMS);
            let masses = [0, 1, 2].map(|particle| decay.finals[particle].mass);
            topology.event(
                decay.parent_mass,
                masses,
                low + (high - low) * share(step),
                2.0 * share(7 * step + 2) - 1.0,
            )
        };
        (0..CHECKSUMS).map(event).collect()
    }

    fn file(self, events: &[[[f64; 4]; 3]], intensities: &[f64]) -> Value {
        let decay = &self.model.decay;
        let state = |index: usize, species: Species| json!({"index": index, "name": species.name, "spin": HalfInteger(species.spin_parity.twice_spin as i32).to_string()});
        let finals = Vec::from_iter((0..3).map(|particle| state(particle + 1, self.model.species(particle))));
        let masses = Vec::from_iter(
            (1..).zip(&decay.finals).map(|(index, particle)| json!({"index": index, "mass": particle.mass})),
        );
        let point = |(number, event): (usize, &[[f64; 4]; 3])| {
            let momenta = (1..).zip(event).map(|(index, [energy, px, py, pz])| json!({"index": index, "p": {"E": energy, "px": px, "py": py, "pz": pz}}));
            json!({"name": format!("validation_point{number}"), "domain": "default", "final_state": Vec::from_iter(momenta)})
        };
        let checksum = |(number, value): (usize, &f64)| json!({"point": format!("validation_point{number}"), "distribution": NAME, "value": value});
        let weighted = |(mut chain, weight): (Value, Complex64)| {
            chain["weight"] = complex_text(weight).into();
            chain
        };
        json!({
            "distributions": [{"name": NAME, "type": "HadronicUnpolarizedIntensity", "decay_description": {
                "kinematics": {"initial_state": state(0, self.model.parent()), "final_state": finals},
                "reference_topology": Topology::ALL[2].node(),
                "chains": Vec::from_iter(self.chains.iter().cloned().map(weighted)),
            }}],
            "functions": self.functions,
            "domains": [{"name": "default", "type": "phase_space", "initial_state": {"index": 0, "mass": decay.parent_mass}, "final_state": masses}],
            "misc": {"amplitude_model_checksums": Vec::from_iter((1..).zip(intensities).map(checksum))},
            "parameter_points": Vec::from_iter((1..).zip(events).map(point)),
        })
    }
}

/// Writes a model file, in which every default is written out, in the amplitude-serialization format. The checksums are
/// the model's own intensities, and the file is read back to see that it meets them.
pub fn export_serialization(model: &Value, intensities: Intensities<'_>) -> Result<Value, Refusal> {
    let flat = FlatModel::new(model)?;
    let mut remarks = Remarks::default();
    if flat.parent().spin_parity.twice_spin > 0 && model["helicity"]["polarisation"] != "none" {
        remarks.refuse(
            "the format has no polarisation; set `polarisation` to \"none\" to export the unpolarised decay",
        );
    }
    if !flat.chains.cp_terms.is_empty() {
        remarks.refuse("the format has one charge, and no `cp`; export each charge as a model of its own");
    }
    let mut writer = Writer { model: &flat, functions: Vec::new(), chains: Vec::new() };
    for term in flat.terms()? {
        remarks.kept(writer.add(&term));
    }
    remarks.require_no_refusal()?;
    let events = writer.events();
    let file = writer.file(&events, &intensities(model, events.as_flattened())?);
    let source = Source {
        path: "".as_ref(),
        text: &file.to_string(),
        options: &ImportOptions::default(),
        read: &|_| Ok(String::new()),
        intensities,
    };
    super::import(&source)
        .map_err(|refusal| format!("the exported file would not be the same model: {refusal}"))?;
    Ok(file)
}
