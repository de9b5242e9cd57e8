//! From a model as written to one with nothing left open: table entries, a reference and starting values.

use argand_core::{ComplexJet, Decay, ParameterId};
use argand_fractions::{Integrals, Precision};
use argand_spec::{Edit, Fault, JsonPath, Redundancy, build_decay, reveal_values, typed};
use serde_json::Value;

use super::build::BuiltModel;
use super::sources::{ModelSpec, SOURCES, SourceKind, not_one_section};

/// This says what the user is told about a model.
#[derive(Clone, Debug, Default)]
pub(super) struct ModelRemarks {
    /// These are choices that were made for the user.
    pub(super) notes: Vec<String>,
    /// These say what is legal but doubtful.
    pub(super) warnings: Vec<String>,
}

/// This says what was fixed in a model because no events could determine it.
#[derive(Clone, Debug, Default)]
pub(super) struct Redundancies {
    pub(super) remarks: ModelRemarks,
    /// These parameters lie along flat directions that are more than a common factor.
    pub(super) flat: Vec<ParameterId>,
}

/// Checks all of a document but its section.
fn without_section(document: &Value) -> Result<ModelSpec, Fault> {
    let is_section = |key: &String| SOURCES.iter().any(|source| source.key == key);
    let others = document.as_object().into_iter().flatten().filter(|(key, _)| !is_section(key));
    let mut others: Value = others.map(|(key, value)| (key.clone(), value.clone())).collect();
    reveal_values(&mut others);
    typed(&others)
}

/// Returns the decay of a document whose section is of this `kind`.
pub(super) fn decay_of(document: &Value, kind: &SourceKind) -> Result<Decay, Fault> {
    build_decay(&mut without_section(document)?.decay, (kind.spins)())
}

/// Scales the components that were given no size, so that each begins with the mean fraction of those that have one,
/// or else with that of the first.
fn starting_values(built: &BuiltModel, magnitudes: &[(usize, ParameterId)]) -> Result<Vec<Edit>, Fault> {
    let source = &*built.integrand().frozen;
    let point = built.registered.values();
    let integrals = Integrals::internal(source, &point, Precision::Rough);
    let gram = integrals.map_err(|error| JsonPath::of(&[built.kind.key]).fault(error))?.gram();
    let couplings = Vec::from_iter(source.couplings(&point).iter().map(ComplexJet::number));
    let components = source.basis().components.iter();
    let sizes = Vec::from_iter(
        components.map(|component| gram.overlap(&couplings, &component.amplitudes, &component.amplitudes)),
    );

    let is_open = |(component, magnitude): &&(usize, ParameterId)| {
        sizes[*component] > 0.0 && built.registered.parameters()[*magnitude].is_free()
    };
    let open = Vec::from_iter(magnitudes.iter().filter(is_open));
    let is_given =
        |index: &usize| sizes[*index] > 0.0 && open.iter().all(|(component, _)| component != index);
    let given = Vec::from_iter((0..sizes.len()).filter(is_given).map(|index| sizes[index]));
    let target = if given.is_empty() { 1.0 } else { given.iter().sum::<f64>() / given.len() as f64 };
    let rounded = |value: f64| format!("{value:.3e}").parse().unwrap_or(value);
    let start = |&(component, magnitude): &(usize, ParameterId)| {
        Edit::Set(magnitude, rounded((target / sizes[component]).sqrt()))
    };
    Ok(open.into_iter().map(start).collect())
}

/// Reads a document into a model, and says what was decided for the user on the way.
pub(super) fn complete(mut document: Value) -> Result<(BuiltModel, ModelRemarks), Fault> {
    let [kind] = SourceKind::all_in(&document)[..] else {
        // A misspelt section is an unknown key, which has the better message.
        return Err(without_section(&document).err().unwrap_or_else(not_one_section));
    };
    let decay = decay_of(&document, kind)?;
    let warnings = (kind.complete)(&mut document[kind.key], &decay)?;
    reveal_values(&mut document);
    let mut built = BuiltModel::new(typed(&document)?, kind, &[])?;
    let mut notes = built.registered.notes.clone();
    let unsized_components = built.source_model.unsized_components();

    if let Some(reference) = built.source_model.missing_reference(&built.registered) {
        let name = &built.registered.parameters()[reference].name;
        notes.push(format!("no coupling is fixed, so `{name}` is the reference"));
        built = built.edited(&[Edit::FixCoupling(reference)])?;
    }
    if !unsized_components.is_empty() {
        built = built.edited(&starting_values(&built, &unsized_components)?)?;
    }
    Ok((built, ModelRemarks { notes, warnings }))
}

/// Fixes the parameters that no events could determine, if there are any, with a remark on each.
pub(super) fn without_redundancy(
    built: &BuiltModel,
    is_determined: &dyn Fn(&str) -> bool,
) -> Result<(Option<BuiltModel>, Redundancies), Fault> {
    let parameters = built.registered.parameters();
    let mut edits = Vec::new();
    let mut remarks = ModelRemarks::default();
    let mut first_waves = Vec::new();
    let mut flat = Vec::new();
    for redundancy in built.source_model.redundant(&built.registered, is_determined) {
        let (Redundancy::Scale(edit)
        | Redundancy::Undone(edit)
        | Redundancy::FirstWave(edit)
        | Redundancy::Flat(edit)) = redundancy;
        let name = edit.subject(parameters);
        match redundancy {
            Redundancy::Scale(_) => remarks.notes.push(format!(
                "`{name}` only scales the rate, which events do not measure, so it floats in `fit-spectra` alone"
            )),
            Redundancy::FirstWave(_) => first_waves.push(format!("`{name}`")),
            Redundancy::Flat(_) => remarks.notes.push(format!(
                "`{name}` is now fixed, since it lies along a flat direction: no events of this decay could determine it"
            )),
            Redundancy::Undone(_) => remarks.warnings.push(format!(
                "`{name}` is now fixed: the other free couplings can undo any change in it, so no fit could determine it"
            )),
        }
        match redundancy {
            Redundancy::Flat(Edit::Fix(id)) => flat.push(id),
            Redundancy::Flat(Edit::FixCoupling(id)) => flat.extend(parameters[id].parts),
            _ => {}
        }
        edits.push(edit);
    }
    if !first_waves.is_empty() {
        remarks.notes.push(format!(
            "a vertex's first wave is its reference, so these are fixed: {}",
            first_waves.join(", ")
        ));
    }
    Ok(((!edits.is_empty()).then(|| built.edited(&edits)).transpose()?, Redundancies { remarks, flat }))
}
