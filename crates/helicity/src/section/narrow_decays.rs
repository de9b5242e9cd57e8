//! The decays of narrow particles, and the usual ones that need not be written.

use std::sync::Arc;

use argand_chains::keys::VertexSpec;
use argand_chains::{VertexText, WaveName};
use argand_core::{Decay, EventBlock, NarrowParticle, Observable, Subset, particle};
use argand_spec::{Fault, JsonPath, ParameterObject, ParameterSpec};

use super::vertices::{VertexBuilder, VertexRequest};
use crate::definition::Tree;

/// A narrow particle this far from its mass, in GeV, is no longer a matter of resolution.
pub(crate) const STRAY_NARROW: f64 = 0.1;

/// A hyperon's decay to a baryon and a pion, with the parameters of the PDG's 2026 edition and their errors.
struct HyperonDecay {
    hyperon: &'static str,
    baryon: &'static str,
    alpha: [f64; 2],
    /// φ is in radians, and is given only where the baryon's own decay can show it.
    phi: Option<[f64; 2]>,
}

const HYPERON_DECAYS: [HyperonDecay; 7] = [
    HyperonDecay { hyperon: "Lambda", baryon: "p", alpha: [0.748, 0.008], phi: None },
    HyperonDecay { hyperon: "Lambda", baryon: "n", alpha: [0.67, 0.012], phi: None },
    HyperonDecay { hyperon: "Sigma+", baryon: "p", alpha: [-0.977, 0.009], phi: None },
    HyperonDecay { hyperon: "Sigma+", baryon: "n", alpha: [0.0488, 0.0026], phi: None },
    HyperonDecay { hyperon: "Sigma-", baryon: "n", alpha: [-0.068, 0.008], phi: None },
    HyperonDecay { hyperon: "Xi0", baryon: "Lambda", alpha: [-0.371, 0.01], phi: Some([0.005, 0.010]) },
    HyperonDecay { hyperon: "Xi-", baryon: "Lambda", alpha: [-0.385, 0.008], phi: Some([-0.026, 0.010]) },
];

/// Returns the vertex of a narrow particle's decay if it is a well-known one, with a few words for it.
fn usual_vertex(narrow: &NarrowParticle, decay: &Decay) -> Option<(VertexSpec, String)> {
    let mother = particle(&narrow.particle)?;
    let daughters = narrow.daughters.iter().map(|daughter| particle(&decay.particle(*daughter).particle));
    let daughters = daughters.collect::<Option<Vec<_>>>()?;
    let is_lepton =
        |daughter: &&argand_core::Particle| daughter.spin_parity.is_fermion() && daughter.baryon_number == 0;
    if mother.spin_parity.twice_spin == 2 && daughters.iter().all(is_lepton) {
        return Some((
            VertexSpec { leptons: Some(true), ..VertexSpec::default() },
            "through a virtual photon".into(),
        ));
    }
    // CP gives an antihyperon the opposite α and φ.
    let sign = f64::from(mother.baryon_number);
    let of_matter =
        |name: &str| if sign > 0.0 { Some(name.into()) } else { decay.species_of(name).antiparticle };
    let hyperon = of_matter(mother.name)?;
    let baryon = of_matter(daughters.iter().find(|daughter| daughter.baryon_number != 0)?.name)?;
    (daughters.len() == 2 && daughters.iter().any(|daughter| daughter.name.starts_with("pi")))
        .then_some(())?;
    let known = HYPERON_DECAYS.iter().find(|known| known.hyperon == hyperon && known.baryon == baryon)?;
    let measured = |[value, error]: [f64; 2]| {
        let object = ParameterObject {
            value: Some(sign * value + 0.0),
            uncertainty: Some(error),
            ..Default::default()
        };
        Some(ParameterSpec::Object(Box::new(object)))
    };
    let spec = VertexSpec {
        alpha: measured(known.alpha),
        phi: known.phi.and_then(measured),
        ..VertexSpec::default()
    };
    Some((spec, format!("with the PDG's α = {}", sign * known.alpha[0])))
}

/// Reads a narrow particle's `vertex`. Without one it has the entry of `vertices` that its label names, which is
/// written for it if its decay is a well-known one.
fn vertex_text(
    builder: &mut VertexBuilder<'_>,
    narrow: &NarrowParticle,
    decay: &Decay,
    place: &JsonPath,
) -> Result<VertexText, Fault> {
    let label = &narrow.label;
    if let Some(written) = &narrow.vertex {
        let text = VertexText::parse(written.trim().trim_start_matches('[').trim_end_matches(']'));
        let remedy = format!(
            "`{written}` is no vertex; write `@name` for an entry of `vertices`, or {}",
            WaveName::FORMS
        );
        return text.filter(|text| *text != VertexText::All).ok_or_else(|| place.fault(remedy));
    }
    let vertices = &mut builder.section.vertices;
    if let Some((spec, words)) = usual_vertex(narrow, decay).filter(|_| !vertices.contains_key(label)) {
        vertices.insert(label.clone(), spec);
        builder.registry.note(format!("`{label}` decays {words}; to change that, write `vertices.{label}`"));
    }
    Ok(if vertices.contains_key(label) { VertexText::Named(label.clone()) } else { VertexText::Lowest })
}

/// Builds what becomes of a final or a narrow `particle`.
pub(super) fn ending(
    builder: &mut VertexBuilder<'_>,
    particle: Subset,
    decay: &Decay,
) -> Result<Tree, Fault> {
    let Some(position) = decay.narrow.iter().position(|narrow| narrow.subset() == particle) else {
        return Ok(Tree::Particle(particle.members().next().unwrap_or_default()));
    };
    let narrow = &decay.narrow[position];
    let place = JsonPath::of(&["decay", "narrow"]).index(position).key("vertex");
    let trees = narrow
        .daughters
        .iter()
        .map(|daughter| ending(builder, *daughter, decay))
        .collect::<Result<Vec<_>, _>>()?;
    let text = vertex_text(builder, narrow, decay, &place)?;
    let daughters = Vec::from_iter(narrow.daughters.iter().map(|daughter| decay.particle(*daughter)));
    let vertex = builder.vertex(VertexRequest {
        text: &text,
        place: &place,
        mother: decay.species_of(&narrow.particle),
        mass: Some(narrow.mass),
        daughters: daughters.iter().map(|daughter| decay.species_of(&daughter.particle)).collect(),
        particle_masses: daughters.iter().map(|daughter| Some(daughter.mass)).collect(),
        resonance: None,
        barrier: builder.registered.parent_barrier,
        is_covariant: false,
    })?;
    let count = vertex.two_body(&trees).map_or(1, |rules| rules.independent().len());
    if let Some(wave) = vertex.waves[0].name.filter(|_| text == VertexText::Lowest && count > 1) {
        builder.registry.note(format!(
            "`{}` has no `vertex`, so it decays by [{wave}], the lowest of {count} waves; name an entry of `vertices` to change that",
            narrow.label
        ));
    }
    Ok(Tree::Decay(Arc::new(vertex), trees))
}

/// Finds the events in which the daughters of a narrow particle do not have its mass.
pub(super) fn stray_masses(decay: &Decay, events: &EventBlock) -> Vec<(u64, String)> {
    let mut strays = Vec::new();
    for narrow in &decay.narrow {
        let mass = Observable::Mass(narrow.subset());
        let values = mass.evaluate(events);
        let reason = |lane: usize| {
            let daughters =
                Vec::from_iter(narrow.daughters.iter().map(|daughter| decay.particle(*daughter).label));
            format!(
                "{} have a mass of {:.4} GeV, but the narrow {} that they come from has {}; check that the labels are not swapped, and that the sample has this particle",
                daughters.join(" and "),
                values.get(lane),
                narrow.particle,
                narrow.mass
            )
        };
        let lanes = (0..events.rows).filter(|lane| (values.get(*lane) - narrow.mass).abs() > STRAY_NARROW);
        strays.extend(lanes.map(|lane| (events.first_row + lane as u64, reason(lane))));
    }
    strays
}
