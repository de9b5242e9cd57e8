//! `values.json` holds points [m, re, im, tolerance] from an independent NumPy implementation, most of which
//! were also compared with EvtGen, AmpGen, Laura++, TF-PWA or BESIII's generator models.

use argand_core::{ComplexJet, Coordinates, Jet};
use num_complex::Complex64;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Bench, vertex};
use crate::k_matrix::KMatrix;
use crate::*;

#[derive(serde::Deserialize)]
struct Case {
    id: String,
    function: String,
    parameters: Value,
    points: Vec<[f64; 4]>,
}

impl Case {
    fn all() -> Vec<Self> {
        serde_json::from_str(include_str!("values.json")).unwrap()
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> T {
        serde_json::from_value(self.parameters[key].clone())
            .unwrap_or_else(|error| panic!("{} {key}: {error}", self.id))
    }

    fn is(&self, key: &str, value: &str) -> bool {
        self.parameters[key] == value
    }

    fn vertex(&self) -> Vertex {
        let number = |key: &str, default: f64| self.parameters[key].as_f64().unwrap_or(default);
        let masses: Vec<f64> = self.points.iter().map(|point| point[0]).collect();
        let l = number("L", f64::from(self.function != "lass")) as usize;
        let mut vertex = vertex(&masses, ["ma", "mb"].map(|key| number(key, number("m_pi", 0.1))), l);
        vertex.radius = number("radius", 3.0).into();
        if self.is("q0_policy", "effective") {
            vertex.sub_threshold = SubThreshold::Effective;
        }
        vertex
    }

    fn pipi(&self, bench: &mut Bench) -> PipiKMatrix {
        let mut five = |key| {
            self.get::<Option<[[f64; 2]; 5]>>(key).unwrap_or_default().map(|value| bench.complex(value))
        };
        PipiKMatrix {
            beta: five("beta"),
            f_prod: five("f_prod"),
            s0_prod: bench.real(self.get::<Option<f64>>("s0_prod").unwrap_or(-0.07)),
            four_pions: self.get::<Option<_>>("four_pi").unwrap_or_default(),
            eta_mass: self.get::<Option<f64>>("m_eta").unwrap_or(0.54775),
            eta_prime_mass: self.get::<Option<f64>>("m_etap").unwrap_or(0.95778),
            channel: self.get::<Option<usize>>("channel").unwrap_or(0),
        }
    }

    fn lineshape(&self) -> Option<(Box<dyn Lineshape>, Coordinates)> {
        let mut bench = Bench::default();
        let mut real = |key: &str| bench.real(self.get::<Option<f64>>(key).unwrap_or(0.0));
        let channels = |bench: &mut Bench| {
            let channel = |[g, a, b]: [f64; 3]| CoupledChannel { g: bench.real(g), masses: [a, b] };
            self.get::<Vec<[f64; 3]>>("channels").into_iter().map(channel).collect()
        };
        let lineshape: Box<dyn Lineshape> = match self.function.as_str() {
            "rbw" => Box::new(BreitWigner::new(real("m0"), real("g0"))),
            "bw_constant" => Box::new(ConstantWidth { mass: real("m0"), width: real("g0") }),
            "pole" => Box::new(ComplexPole { a: real("re"), b: real("im") }),
            "bw_three_body" => {
                let chain = |chain: Value| VectorChain {
                    pair: serde_json::from_value(chain["pair"].clone()).unwrap(),
                    mass: chain["m0"].as_f64().unwrap(),
                    width: chain["g0"].as_f64().unwrap(),
                    radius: chain["radius"].as_f64().unwrap(),
                    coupling: Complex64::new(
                        chain["coupling"][0].as_f64().unwrap(),
                        chain["coupling"][1].as_f64().unwrap(),
                    ),
                };
                let chains = self.get::<Vec<Value>>("chains").into_iter().map(chain).collect();
                let decay = ThreeBodyDecay { masses: self.get("masses"), chains, cutoff: self.get("cutoff") };
                Box::new(ThreeBodyWidth::new(real("m0"), real("g0"), decay))
            }
            "gounaris_sakurai" => Box::new(GounarisSakurai::new(
                real("m0"),
                real("g0"),
                self.get("mu"),
                if self.is("width_mass", "m0") { WidthMass::Nominal } else { WidthMass::Running },
            )),
            "rho_omega" => Box::new(RhoOmega {
                rho: GounarisSakurai::new(real("m_rho"), real("g_rho"), None, WidthMass::Nominal),
                omega_mass: real("m_omega"),
                omega_width: real("g_omega"),
                delta: real("delta"),
                mixing: bench.complex(self.get("c")),
                form: self.get("form"),
            }),
            "sigma_bes" => Box::new(BuggSigma {
                mass: real("M"),
                b1: real("b1"),
                b2: real("b2"),
                a: real("A"),
                g2: real("g_4pi"),
                daughter_mass: self.get("ma"),
            }),
            "flatte" => Box::new(Flatte {
                mass: real("m0"),
                channels: channels(&mut bench),
                modulus: false,
                below_pseudothreshold: self.get::<Option<_>>("below_pseudo").unwrap_or_default(),
            }),
            "a0_dispersive" => Box::new(A0Dispersive {
                mass: real("m0"),
                kappa: real("kappa"),
                channels: channels(&mut bench),
            }),
            "pipi_production" => Box::new(self.pipi(&mut bench)),
            "lass" => Box::new(Lass {
                mass: real("m0"),
                width: real("g0"),
                scattering_length: real("a"),
                effective_range: real("r"),
                background: [real("F"), real("phi_F")],
                resonance: [real("R"), real("phi_R")],
                phase_inside_sine: self.get("phi_R_in_sine"),
                times_m_over_q: self.get("times_m_over_q"),
            }),
            "focus_half" | "focus_three_halves" => {
                let number = |key: &str| self.get::<Option<f64>>(key).unwrap_or(0.0);
                let beta = Complex64::from_polar(number("beta"), number("theta"));
                let production = [1, 2, 3].map(|index| Production {
                    phase: bench.real(number(&format!("gamma{index}"))),
                    polynomial: self
                        .get::<Option<Vec<f64>>>(&format!("c{index}"))
                        .into_iter()
                        .flatten()
                        .map(|c| bench.real(c))
                        .collect(),
                });
                Box::new(FocusKMatrix { beta: bench.complex([beta.re, beta.im]), production })
            }
            "spline_wave" => {
                let knots: Vec<f64> = self.get("knots");
                let ends: Ends = self.get("ends");
                let values = self.get::<Vec<f64>>("first").into_iter().zip(self.get::<Vec<f64>>("second"));
                Box::new(
                    match self.get("coordinates") {
                        Interpolation::Polar => Spline::polar(
                            &knots,
                            values.map(|(a, b)| [bench.real(a), bench.real(b)]).collect(),
                            ends,
                        ),
                        Interpolation::Cartesian => Spline::cartesian(
                            &knots,
                            values.map(|(a, b)| bench.complex([a, b])).collect(),
                            ends,
                        ),
                    }
                    .unwrap(),
                )
            }
            _ => return None,
        };
        Some((lineshape, bench.finish()))
    }

    fn barrier(&self, vertex: &Vertex) -> Jet {
        let l = vertex.l;
        let radius = &vertex.radius;
        let mass = Jet::from(self.get::<f64>("m0"));
        let shape = |form: BarrierForm, q2: &Jet| form.shape(l, q2, radius);
        if self.function == "production_barrier" {
            let parent = Jet::from(self.get::<f64>("m_parent"));
            let bachelor = Jet::from(self.get::<f64>("m_bachelor"));
            let q2 =
                Vertex { s: parent.square(), masses: [vertex.s.sqrt(), bachelor.clone()], ..vertex.clone() }
                    .q2();
            let reference = SubThreshold::Zero.reference_q2(&parent, [&mass, &bachelor], None);
            return shape(BarrierForm::Pole, &q2) * BarrierForm::pole_normalisation(l, &reference, radius);
        }
        let q2 = vertex.q2();
        let reference = vertex.reference_q2(&mass);
        // The last two normalisations are no model's convention, and differ from one by a constant.
        match (self.get::<String>("norm").as_str(), self.get("with_qL")) {
            ("q0", false) => {
                shape(BarrierForm::Pole, &q2) * BarrierForm::pole_normalisation(l, &reference, radius)
            }
            ("unit", true) => shape(BarrierForm::Threshold, &q2),
            ("none", false) => shape(BarrierForm::Plain, &q2),
            ("q0", true) => shape(BarrierForm::Threshold, &q2) / shape(BarrierForm::Threshold, &reference),
            ("zero", false) => shape(BarrierForm::ZouBugg, &q2) / shape(BarrierForm::ZouBugg, &0.0.into()),
            other => panic!("{other:?}"),
        }
    }

    fn evaluate(&self) -> ComplexJet {
        let vertex = self.vertex();
        if let Some((lineshape, coordinates)) = self.lineshape() {
            return lineshape.value(&vertex, &coordinates.values(&coordinates.start()));
        }
        match self.function.as_str() {
            "decay_barrier" | "production_barrier" => self.barrier(&vertex).into(),
            "loop_function" => shapes::loop_function(
                &vertex.s,
                [self.get("ma"), self.get("mb")],
                &self.get::<f64>("kappa").into(),
            ),
            "pipi_scattering" => {
                scattering(&self.pipi(&mut Bench::default()).matrix(&vertex.s), self.get("i"), self.get("j"))
            }
            "focus_scattering" => scattering(&shapes::isospin_half(&vertex.s), self.get("i"), self.get("j")),
            other => panic!("unknown function {other}"),
        }
    }
}

/// T = (1 − iKρ)⁻¹K is the production amplitude whose P is a column of K.
pub(super) fn scattering(matrix: &KMatrix, i: usize, j: usize) -> ComplexJet {
    let smooth = matrix.smooth.iter().map(|row| &row[j] * &matrix.adler);
    let column: Vec<ComplexJet> =
        smooth.chain(matrix.couplings.iter().map(|g| &g[j] * &matrix.adler)).map(Into::into).collect();
    ComplexJet::dot(&matrix.responses(i), &column)
}

#[test]
fn every_reference_value_is_reproduced() {
    let mut misses = Vec::new();
    for case in Case::all() {
        let values = case.evaluate();
        for (lane, &[mass, re, im, tolerance]) in case.points.iter().enumerate() {
            let distance = (values.get(lane) - Complex64::new(re, im)).norm();
            if distance > tolerance || distance.is_nan() {
                misses.push(format!("{} at {mass}: off by {distance:e}, allowed {tolerance:e}", case.id));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn first_and_second_derivatives_match_finite_differences() {
    for case in Case::all() {
        let Some((lineshape, coordinates)) = case.lineshape() else { continue };
        let vertex = case.vertex();
        let start = coordinates.start();
        // A direction in which every parameter moves.
        let direction: Vec<f64> = (0..start.len()).map(|index| (1.0 + index as f64).sin()).collect();
        let along = |step: f64| {
            let x: Vec<f64> =
                start.iter().zip(&direction).map(|(x, direction)| x + step * direction).collect();
            let value = lineshape.value(&vertex, &coordinates.jets(&x));
            let series = |jet: &Jet, lane: usize| {
                jet.terms().iter().fold(
                    [jet.value().get(lane), 0.0, 0.0],
                    |[value, first, second], (term, column)| match *term {
                        argand_core::Term::First(i) => {
                            [value, first + column.get(lane) * direction[i as usize], second]
                        }
                        argand_core::Term::Second(i, j) => [
                            value,
                            first,
                            second + 2.0 * column.get(lane) * direction[i as usize] * direction[j as usize],
                        ],
                    },
                )
            };
            (0..case.points.len())
                .flat_map(|lane| [series(&value.re, lane), series(&value.im, lane)])
                .collect::<Vec<_>>()
        };
        let step = 2e-7;
        let below = along(-step);
        let at = along(0.0);
        let above = along(step);
        for order in [1, 2] {
            let scale =
                at.iter().map(|series| series[order].abs() + series[order - 1].abs()).fold(0.0, f64::max);
            for ((below, at), above) in below.iter().zip(&at).zip(&above) {
                let difference = (above[order - 1] - below[order - 1]) / (2.0 * step);
                assert!(
                    (difference - at[order]).abs() < 1e-6 * scale,
                    "{} order {order}: {difference} against {}",
                    case.id,
                    at[order]
                );
            }
        }
    }
}
