//! The narrow particles of a decay.

use argand_core::{Decay, NarrowParticle, Subset, hint};

use super::keys::NarrowSpec;
use super::{check_label, mass, require_charge, require_one_mass};
use crate::path::{Fault, JsonPath};

fn daughters(decay: &Decay, labels: &[String], place: &JsonPath) -> Result<Vec<Subset>, Fault> {
    place.require(
        (2..=3).contains(&labels.len()),
        "a narrow particle has two daughters, or three spinless ones",
    )?;
    let mut daughters = Vec::new();
    for (index, label) in labels.iter().enumerate() {
        let daughter = decay.labelled(label).ok_or_else(|| {
            place.index(index).fault(format!(
                "`{label}` is no label of a final particle, or of a narrow one that stands before this; {}",
                hint(label, &decay.all_labels())
            ))
        })?;
        place.index(index).require(
            decay.narrow_around(daughter).is_none() && !daughters.contains(&daughter),
            format!("`{label}` is a daughter twice; give each particle one mother"),
        )?;
        daughters.push(daughter);
    }
    Ok(daughters)
}

/// Checks one narrow particle against those before it, and adds it to the `decay`.
pub(super) fn add(decay: &mut Decay, spec: &mut NarrowSpec, place: &JsonPath) -> Result<(), Fault> {
    check_label(&spec.label, decay, place)?;
    let mass = mass(&spec.particle, &mut spec.mass, false, place)?;
    require_one_mass(&spec.particle, mass, decay, place)?;
    let list = place.key("daughters");
    let narrow = NarrowParticle {
        label: spec.label.clone(),
        particle: spec.particle.clone(),
        mass,
        daughters: daughters(decay, &spec.daughters, &list)?,
        vertex: spec.vertex.clone(),
    };
    list.require(
        narrow.subset() != decay.all(),
        "these are the whole final state; make their mother the `parent`, or add the other particles",
    )?;
    let threshold = decay.threshold(narrow.subset());
    list.require(
        threshold + 1e-6 < mass,
        format!(
            "the daughters weigh {threshold:.4} GeV, more than {} can give; check the labels",
            spec.particle
        ),
    )?;
    require_charge(&spec.particle, narrow.subset(), decay, &list)?;
    decay.narrow.push(narrow);
    Ok(())
}
