//! The images of a chain: under exchanges of identical particles, and under charge conjugation.

use argand_chains::sign_of;
use argand_core::{Decay, Species};

use crate::definition::{ComponentChains, Tree, final_species};

/// A relabelling of the prompt particles, and the factor that goes with it.
pub struct Relabelling {
    /// Particle `order[i]` takes the place of each particle i.
    pub order: Vec<usize>,
    pub sign: f64,
}

/// Returns −1 for each pair of fermions that a relabelling puts out of order.
fn statistics(order: &[usize], species: &[Species]) -> f64 {
    let fermions =
        Vec::from_iter(order.iter().filter(|particle| species[**particle].spin_parity.is_fermion()));
    let inversions = (0..fermions.len())
        .map(|later| fermions[..later].iter().filter(|earlier| **earlier > fermions[later]).count());
    sign_of(inversions.sum::<usize>() as i32)
}

/// Returns the relabelling that turns a chain into its charge conjugate, or says why the decay has none.
pub(crate) fn conjugation(prompt: &Decay) -> Result<Relabelling, String> {
    let species = final_species(prompt);
    let parent = prompt.species_of(&prompt.parent);
    let mut c_parity =
        parent.c_parity.ok_or_else(|| format!("the parent {} has no C parity", parent.name))?;
    let mut order = Vec::new();
    for (position, particle) in species.iter().enumerate() {
        let is_free_partner = |other: &usize| {
            particle.antiparticle.as_ref() == Some(&species[*other].name) && !order.contains(other)
        };
        let partner = particle.c_parity.map(|_| position).or((0..species.len()).find(is_free_partner));
        order.push(partner.ok_or_else(|| {
            format!("{} has neither a C parity nor an antiparticle beside it", particle.name)
        })?);
        c_parity *= particle.c_parity.unwrap_or(1);
    }
    Ok(Relabelling { sign: f64::from(c_parity) * statistics(&order, &species), order })
}

/// Lists the relabellings under which a chain is summed: first over its conjugate if it has one, and then over the
/// exchanges of identical particles.
pub fn relabellings(prompt: &Decay, has_conjugates: bool) -> Vec<Vec<Relabelling>> {
    let species = final_species(prompt);
    let identity = Relabelling { order: (0..species.len()).collect(), sign: 1.0 };
    let conjugate = conjugation(prompt).ok().filter(|_| has_conjugates);
    let exchanged = |first: Relabelling| {
        let after = |exchange: Vec<usize>| Relabelling {
            order: first.order.iter().map(|particle| exchange[*particle]).collect(),
            sign: first.sign * statistics(&exchange, &species),
        };
        prompt.permutations().into_iter().map(after).collect()
    };
    [identity].into_iter().chain(conjugate).map(exchanged).collect()
}

/// Lists all that a component's chains stand for, each with its weight.
pub(crate) fn images(component: &ComponentChains, prompt: &Decay) -> Vec<(f64, Tree)> {
    let mut images = Vec::new();
    for exchanges in relabellings(prompt, component.has_conjugates) {
        for (weight, chain) in &component.chains {
            images.extend(
                exchanges.iter().map(|Relabelling { order, sign }| (weight * sign, chain.relabelled(order))),
            );
        }
    }
    images
}
