//! The decay asymmetry parameters that follow from a vertex's couplings, at the nominal masses.

use argand_core::{Column, Point, Subset};
use argand_spec::AsymmetryParameter;
use num_complex::Complex64;

use crate::definition::{Coefficient, HelicityDefinition, Tree, Vertex, Wave, WaveForm};
use crate::factors::{FactorValues, VertexSite};
use crate::polarisation::Polarisation;

/// One entry of a vertex's H, with twice the helicity of each daughter.
struct HelicityCoupling {
    helicities: [i32; 2],
    value: Complex64,
}

/// Returns the mass at which a vertex is looked at: a system's nominal one if the decay can reach that, and else the
/// middle of its range.
fn typical_mass(definition: &HelicityDefinition, side: (Subset, Option<usize>), point: &Point) -> f64 {
    let [low, high] = definition.prompt.mass_range(side.0);
    let nominal = definition.nominal_mass(side, point).map(|mass| mass.number());
    nominal.filter(|mass| (low..=high).contains(mass)).unwrap_or((low + high) / 2.0)
}

/// Returns qᴸ B_L of each wave of a vertex in a chain.
fn barriers(definition: &HelicityDefinition, vertex: &Vertex, daughters: &[Tree], point: &Point) -> Vec<f64> {
    let site = VertexSite::new(vertex, daughters);
    let squared_mass = |system: Subset| {
        let side =
            site.sides.into_iter().find(|(subset, _)| *subset == system).unwrap_or((system, site.resonance));
        Column::Uniform(typical_mass(definition, side, point).powi(2))
    };
    let mut values = FactorValues::new(definition, [point; 2], &squared_mass);
    let of_wave = |wave: &Wave| {
        site.barrier_factors(wave.barrier_l, vertex.barrier_of(wave))
            .iter()
            .map(|factor| values.value(factor).re.number())
            .product()
    };
    vertex.waves.iter().map(of_wave).collect()
}

/// Sums a vertex's waves, each times its factor in `barriers`. The result is `None` for covariant tensors.
fn helicity_couplings(vertex: &Vertex, barriers: &[f64], point: &Point) -> Option<Vec<HelicityCoupling>> {
    let [first, second] = &vertex.daughters[..] else { return None };
    let pairs = first.projections().flat_map(|left| second.projections().map(move |right| [left, right]));
    let mut couplings =
        Vec::from_iter(pairs.map(|helicities| HelicityCoupling { helicities, value: Complex64::ZERO }));
    for (wave, barrier) in vertex.waves.iter().zip(barriers) {
        let WaveForm::Matrix(entries) = &wave.form else { return None };
        let coefficient = wave.coefficient.value(point).number() * barrier;
        couplings
            .iter_mut()
            .zip(entries)
            .for_each(|(coupling, entry)| coupling.value += coefficient * entry.get());
    }
    Some(couplings)
}

/// Returns Σ weight |H|², with a weight for each pair of helicities.
fn weighted(couplings: &[HelicityCoupling], weight: impl Fn([i32; 2]) -> f64) -> f64 {
    couplings.iter().map(|coupling| coupling.value.norm_sqr() * weight(coupling.helicities)).sum()
}

fn number(key: &str, value: f64) -> AsymmetryParameter {
    AsymmetryParameter { name: key.into(), value, is_angle: false }
}

/// Returns the phase of one coupling less that of another, if the vertex has both.
fn phase_difference(
    key: &str,
    couplings: &[HelicityCoupling],
    pairs: [[i32; 2]; 2],
) -> Option<AsymmetryParameter> {
    let [first, second] = pairs.map(|pair| couplings.iter().find(|coupling| coupling.helicities == pair));
    Some(AsymmetryParameter { is_angle: true, ..number(key, (first?.value * second?.value.conj()).arg()) })
}

/// Lists the parameters of a weak decay of spin ½: the mean sign of the baryon's helicity, and beside a meson with
/// spin also that of the total spin along the baryon's flight.
fn of_weak_decay(vertex: &Vertex, couplings: &[HelicityCoupling]) -> Vec<AsymmetryParameter> {
    let baryon = usize::from(!vertex.daughters[0].spin_parity.is_fermion());
    let mean_sign = |of: &dyn Fn([i32; 2]) -> i32| {
        weighted(couplings, |pair| of(pair).signum().into()) / weighted(couplings, |_| 1.0)
    };
    let with_baryon = |helicity: i32| if baryon == 0 { [helicity, 0] } else { [0, helicity] };
    let second = match [baryon, 1 - baryon].map(|daughter| vertex.daughters[daughter].spin_parity.twice_spin)
    {
        [1, 0] => phase_difference("phi", couplings, [1, -1].map(with_baryon)),
        [_, 0] => None,
        _ => Some(number("alpha_angular", mean_sign(&|pair| pair[baryon] - pair[1 - baryon]))),
    };
    [number("alpha", mean_sign(&|pair| pair[baryon]))].into_iter().chain(second).collect()
}

/// Lists the parameters of a decay of a vector that the beams have made: the α of 1 + α cos²θ, and for a pair of
/// baryons the phase between their form factors.
fn of_production(vertex: &Vertex, couplings: &[HelicityCoupling]) -> Vec<AsymmetryParameter> {
    let transverse = weighted(couplings, |[first, second]| f64::from(first != second));
    let longitudinal = weighted(couplings, |[first, second]| 2.0 * f64::from(first == second));
    let is_baryon_pair = vertex.daughters.iter().all(|daughter| daughter.spin_parity.twice_spin == 1);
    let phase = phase_difference("delta_phi", couplings, [[1, 1], [1, -1]]).filter(|_| is_baryon_pair);
    [number("alpha_psi", (transverse - longitudinal) / (transverse + longitudinal))]
        .into_iter()
        .chain(phase)
        .collect()
}

/// Lists the parameters of each vertex that has several waves. The parent's are named after their component, and the
/// others after their entry of `vertices`.
pub(super) fn of_model(definition: &HelicityDefinition, point: &Point) -> Vec<AsymmetryParameter> {
    let mut vertices = Vec::new();
    for (component, chains) in definition.registered.components.iter().zip(&definition.components) {
        for (position, (vertex, daughters)) in
            chains.chains.iter().flat_map(|(_, chain)| chain.vertices().into_iter().enumerate())
        {
            let owner = if position == 0 { Some(&component.label.name) } else { vertex.name.as_ref() };
            vertices.push((owner, vertex, barriers(definition, vertex, daughters, point), position == 0));
        }
    }
    for (vertex, _) in definition.endings.iter().flat_map(Tree::vertices) {
        vertices.push((vertex.name.as_ref(), vertex, vec![1.0; vertex.waves.len()], false));
    }
    let mut parameters = Vec::<AsymmetryParameter>::new();
    for (owner, vertex, barriers, is_parent) in vertices {
        let is_derived =
            vertex.waves.len() > 1 && matches!(vertex.waves[0].coefficient, Coefficient::Couplings(_));
        let Some((owner, couplings)) =
            owner.filter(|_| is_derived).zip(helicity_couplings(vertex, &barriers, point))
        else {
            continue;
        };
        let found = match vertex.mother.spin_parity.twice_spin {
            1 if vertex.is_weak => of_weak_decay(vertex, &couplings),
            2 if is_parent && matches!(definition.polarisation, Polarisation::Beam) => {
                of_production(vertex, &couplings)
            }
            _ => Vec::new(),
        };
        for parameter in found {
            let name = format!("{owner}.{}", parameter.name);
            let is_new = parameters.iter().all(|earlier| earlier.name != name);
            parameters.extend(is_new.then_some(AsymmetryParameter { name, ..parameter }));
        }
    }
    parameters
}
