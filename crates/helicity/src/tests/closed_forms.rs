//! Angular distributions that textbooks and papers give.

use super::*;

const Z: [f64; 3] = [0.0, 0.0, 1.0];

fn without_barriers() -> Value {
    json!({"resonance_barrier": {"form": "none"}, "parent_barrier": {"form": "none"}})
}

fn narrow(label: &str, particle: &str, daughters: &[&str]) -> Value {
    json!({"label": label, "particle": particle, "daughters": daughters})
}

#[test]
fn an_electric_dipole_to_a_chi_c_has_its_polar_angle() {
    for (spin, slope) in [(0, 1.0), (1, -1.0 / 3.0), (2, 1.0 / 13.0)] {
        for wave in ["E1", "S"] {
            let mut file = file(
                json!("psi(2S)"),
                "g=gamma p=p q=pbar",
                json!({"components": [format!("psi(2S)[{wave}]{{g, chi}}")]}),
            );
            file["decay"]["narrow"] = json!([narrow("chi", &format!("chi_c{spin}"), &["p", "q"])]);
            let model = TestModel::new(file);
            // The corners of an icosahedron average any polynomial up to the fifth degree over the sphere.
            let golden = (1.0 + 5f64.sqrt()) / 2.0;
            let corners = (0..12).map(|corner| {
                let mut vector = [0.0, [1.0, -1.0][corner % 2], [golden, -golden][corner / 2 % 2]];
                vector.rotate_left(corner / 4);
                unit(vector)
            });
            let averaged = |event: &Event| {
                let [energy, x, y, z] = sum(&event[1..]);
                let at_rest = boosted(event[1], [energy, x, y, z]);
                let length = dot(space(at_rest), space(at_rest)).sqrt();
                let with_corner = |[a, b, c]: [f64; 3]| {
                    let pair = [length, -length].map(|size| {
                        boosted([at_rest[0], size * a, size * b, size * c], [energy, -x, -y, -z])
                    });
                    model.intensity(&[event[0], pair[0], pair[1]])
                };
                corners.clone().map(with_corner).sum::<f64>()
                    / (1.0 + slope * unit(space(event[0]))[2].powi(2))
            };
            let ratios = Vec::from_iter(model.events().iter().map(averaged));
            ratios.iter().for_each(|ratio| assert_near(*ratio, ratios[0], 1e-9));
        }
    }
}

#[test]
fn a_vector_from_the_beams_goes_to_three_pions_along_their_normal() {
    let through_rho =
        json!({"conventions": without_barriers(), "components": [{"chain": "J/psi{NR(1-){a, b}, c}"}]});
    for section in [through_rho, json!({"components": ["J/psi{a, b, c}"]})] {
        let model = TestModel::new(file(json!("J/psi"), "a=pi+ b=pi- c=pi0", section));
        model.assert_follows(|event| {
            let [x, y, _] = cross(space(event[0]), space(event[1]));
            x * x + y * y
        });
    }
}

#[test]
fn a_narrow_omega_from_a_spinless_parent_has_its_normal_along_its_flight() {
    let mut file = file(json!("D+"), "a=pi+ b=pi- c=pi0 d=pi+", json!({"components": ["D+{w, d}"]}));
    file["decay"]["narrow"] = json!([narrow("w", "omega", &["a", "b", "c"])]);
    TestModel::new(file).assert_follows(|event| {
        let omega = sum(&event[..3]);
        let [a, b] = [0, 1].map(|pion| space(boosted(event[pion], omega)));
        dot(cross(a, b), space(omega)).powi(2)
    });
}

#[test]
fn an_s_wave_passes_the_beams_polarisation_to_the_leptons() {
    let section = json!({"components": ["gamma*[S]{psi, NR{a, b}}"]});
    let mut file = file(json!({"particle": "gamma*", "mass": 4.26}), "m=mu- n=mu+ a=pi+ b=pi-", section);
    file["decay"]["narrow"] = json!([narrow("psi", "J/psi", &["m", "n"])]);
    TestModel::new(file).assert_follows(|event| {
        let cosine = unit(space(boosted(event[0], sum(&event[..2]))))[2];
        1.0 + cosine * cosine + 4.0 * (0.1056583755f64 / 3.0969).powi(2) * (1.0 - cosine * cosine)
    });
}

#[test]
fn a_hyperon_pair_follows_faldt_and_kupsc() {
    let slope = 0.47f64;
    let delta = 0.75f64;
    let waves = json!({"+1/2,-1/2": {"magnitude": (1.0 + slope).sqrt()}, "+1/2,+1/2": {"magnitude": ((1.0 - slope) / 2.0).sqrt(), "phase": delta}});
    let section = json!({"vertices": {"v": {"waves": waves}}, "components": ["J/psi[@v]{L, M}"]});
    let mut file = file(json!("J/psi"), "p=p a=pi- q=pbar b=pi+", section);
    file["decay"]["narrow"] =
        json!([narrow("L", "Lambda", &["p", "a"]), narrow("M", "Lambdabar", &["q", "b"])]);
    // Both decays are the PDG's without being written.
    let alphas = [0.748, -0.748];
    TestModel::new(file).assert_follows(|event| {
        let z_axis = unit(space(sum(&event[..2])));
        let y_axis = unit(cross(z_axis, Z));
        let [[x1, y1, z1], [x2, y2, z2]] = [0, 2].map(|baryon| {
            let direction = unit(space(boosted(event[baryon], sum(&event[baryon..][..2]))));
            [cross(y_axis, z_axis), y_axis, z_axis].map(|axis| dot(axis, direction))
        });
        let cos = z_axis[2];
        let sin = (1.0 - cos * cos).sqrt();
        let mixed = (1.0 - slope * slope).sqrt() * sin * cos;
        let correlation = sin * sin * (x1 * x2 - slope * y1 * y2)
            + (cos * cos + slope) * z1 * z2
            + mixed * delta.cos() * (x1 * z2 + z1 * x2);
        1.0 + slope * cos * cos
            + alphas[0] * alphas[1] * correlation
            + mixed * delta.sin() * (alphas[0] * y1 + alphas[1] * y2)
    });
}

#[test]
fn a_polarised_cascade_follows_lee_and_yang() {
    let (alpha, phi, of_lambda, polarisation) = (-0.4f64, 0.6f64, 0.75, [0.3, -0.5, 0.4]);
    for is_free in [false, true] {
        let parameter = |value: f64| json!({"value": value, "free": is_free});
        let vertices = json!({"Xi": {"alpha": parameter(alpha), "phi": parameter(phi)}, "L": {"alpha": parameter(of_lambda)}});
        let vector = polarisation.map(parameter);
        let section = json!({"polarisation": {"vector": vector}, "vertices": vertices, "components": ["Xi-[@Xi]{L, b}"]});
        let mut file = file(json!("Xi-"), "p=p a=pi- b=pi-", section);
        file["decay"]["narrow"] = json!([narrow("L", "Lambda", &["p", "a"])]);
        TestModel::new(file).assert_follows(|event| {
            let flight = unit(space(sum(&event[..2])));
            let proton = unit(space(boosted(event[0], sum(&event[..2]))));
            let along = dot(polarisation, flight);
            let across = cross(polarisation, flight);
            let transverse = phi.sin() * dot(proton, across) + phi.cos() * dot(proton, cross(flight, across));
            1.0 + alpha * along
                + of_lambda
                    * ((alpha + along) * dot(proton, flight) + (1.0 - alpha * alpha).sqrt() * transverse)
        });
    }
}
