//! The variables that a helicity model plots.

use argand_core::{Decay, Observable, Subset, Variable};

use crate::definition::{HelicityDefinition, Tree};

/// Lists the angles of each vertex of a tree, whose mother's own mother is `above`.
fn angles(tree: &Tree, above: Option<Subset>, decay: &Decay) -> Vec<Observable> {
    let Tree::Decay(_, daughters) = tree else { return Vec::new() };
    let prompt = decay.prompt();
    let finals = |tree: &Tree| Subset::from_iter(tree.subset().members().map(|member| prompt[member]));
    let mut sides = Vec::from_iter(daughters.iter().map(finals));
    sides.sort_by_key(|side| side.members().next());
    let mut found = Vec::new();
    match (&sides[..], above) {
        (&[a, b, c], Some(_)) => found.push(Observable::CosNormal([a, b, c], decay.frame)),
        (&[a, b], Some(mother)) => {
            found.push(Observable::CosHelicity { a, b, mother });
            found.extend(
                Observable::azimuth([a, b], decay).filter(|_| prompt.len() != 4 || tree.subset().size() > 2),
            );
            let is_below_parent = decay.is_oriented() && mother == decay.all();
            found.extend(is_below_parent.then_some(Observable::PhiHelicity([a, b], decay.frame)));
        }
        (&[a, b], None) if decay.is_oriented() && !prompt.contains(&a) && !prompt.contains(&b) => {
            found.push(Observable::CosTheta(a, decay.frame));
        }
        _ => {}
    }
    found.extend(daughters.iter().flat_map(|daughter| angles(daughter, Some(finals(tree)), decay)));
    found
}

/// Lists the decay's standard variables, and the angles at each vertex that is in use.
pub(crate) fn variables(definition: &HelicityDefinition) -> Vec<Variable> {
    let decay = &definition.decay;
    let mut standard =
        Vec::from_iter(Variable::standard(decay).into_iter().map(|variable| variable.observable));
    // Five particles have too many pairs to show those that no chain has.
    if definition.prompt.finals.len() > 4 {
        standard.retain(|observable| !matches!(observable, Observable::CosHelicity { a, .. } if decay.prompt().contains(a)));
    }
    Variable::distinct(
        standard.into_iter().chain(definition.chains().flat_map(|chain| angles(chain, None, decay))),
        decay,
    )
}
