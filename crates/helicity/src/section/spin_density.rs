//! The keys `polarisation` and `frame`.

use argand_chains::keys::{Axes, DensitySpec, NamedPolarisation, PolarisationSpec};
use argand_chains::{ChainSection, SectionKind};
use argand_core::{Decay, Orientation, ParameterId, ParentFrame, Point, Role, SpinParity};
use argand_spec::{Domain, Fault, JsonPath, Registry, Slot};
use ndarray::Array2;
use num_complex::Complex64;

use crate::definition::HelicityDefinition;
use crate::polarisation::Polarisation;

/// A vector above this mass, in GeV, is a quarkonium, and is taken to have been made by the beams.
const LIGHTEST_QUARKONIUM: f64 = 3.0;

fn of_matrix(
    re: &[Vec<f64>],
    im: Option<&Vec<Vec<f64>>>,
    size: usize,
    place: &JsonPath,
) -> Result<(Polarisation, Orientation), Fault> {
    let is_square = |rows: &[Vec<f64>]| rows.len() == size && rows.iter().all(|row| row.len() == size);
    place.require(
        is_square(re) && im.is_none_or(|im| is_square(im)),
        format!("the parent has {size} spin states, so `re` and `im` need {size} rows of {size} numbers"),
    )?;
    let trace: f64 = (0..size).map(|state| re[state][state]).sum();
    let density = Array2::from_shape_fn((size, size), |(row, column)| {
        Complex64::new(re[row][column], im.map_or(0.0, |im| im[row][column])) / trace
    });
    place.require(
        density
            .indexed_iter()
            .all(|((row, column), entry)| (entry - density[[column, row]].conj()).norm() < 1e-9)
            && trace > 0.0,
        "a spin density is Hermitian with a positive trace; make `re` symmetric and `im` antisymmetric",
    )?;
    let is_diagonal =
        density.indexed_iter().all(|((row, column), entry)| row == column || *entry == Complex64::ZERO);
    let polarisation = Polarisation::of_matrix(density)
        .ok_or_else(|| place.fault("this spin density has a negative eigenvalue, so it gives negative probabilities; check its entries"))?;
    Ok((polarisation, if is_diagonal { Orientation::Axial } else { Orientation::Any }))
}

fn written(
    spec: &mut DensitySpec,
    size: usize,
    place: &JsonPath,
    registry: &mut Registry,
) -> Result<(Polarisation, Orientation), Fault> {
    let slot = Slot::new("polarisation", place.clone());
    match spec {
        DensitySpec { vector: Some(components), diagonal: None, re: None, im: None } => {
            place.require(
                size == 2,
                "a `vector` describes a parent of spin ½; write a `diagonal`, or `re` and `im`",
            )?;
            let mut ids = [ParameterId(0); 3];
            for (axis, component) in components.iter_mut().enumerate() {
                let slot = slot.inside("vector").item(axis, ["x", "y", "z"][axis]);
                ids[axis] = registry.real(&slot, component, Domain::UpToOne)?;
            }
            let is_zero = |id: &ParameterId| {
                let parameter = &registry.parameters[*id];
                matches!(parameter.role, Role::Fixed) && parameter.value == 0.0 && !registry.is_tied(*id)
            };
            Ok((
                Polarisation::Vector(ids),
                if ids[..2].iter().all(is_zero) { Orientation::Axial } else { Orientation::Any },
            ))
        }
        DensitySpec { vector: None, diagonal: Some(entries), re: None, im: None } => {
            place.require(entries.len() == size, format!("the parent has {size} spin states, so `diagonal` needs {size} entries, from +J down to −J"))?;
            let ids = entries.iter_mut().enumerate().map(|(index, entry)| {
                registry.real(&slot.inside("diagonal").index(index), entry, Domain::NotNegative)
            });
            Ok((Polarisation::Diagonal(ids.collect::<Result<_, _>>()?), Orientation::Axial))
        }
        DensitySpec { vector: None, diagonal: None, re: Some(re), im } => {
            of_matrix(re, im.as_ref(), size, place)
        }
        _ => {
            Err(place
                .fault("write one of `vector`, `diagonal`, or `re` with `im`; set an inherited one to null"))
        }
    }
}

fn frame(section: &ChainSection, place: &JsonPath) -> Result<ParentFrame, Fault> {
    let spec = section.frame.clone().unwrap_or_default();
    place.key("cms").require(
        spec.cms.is_none_or(|[energy, x, y, z]| energy > x.hypot(y).hypot(z)),
        "write the collision's E, px, py and pz in this order, with E above the momentum",
    )?;
    Ok(ParentFrame { cms: spec.cms, follows_flight: spec.axes == Axes::Flight })
}

/// Registers the parent's spin density, and gives the `decay` its frame and its orientation.
pub(super) fn build(
    kind: SectionKind,
    section: &mut ChainSection,
    decay: &mut Decay,
    registry: &mut Registry,
) -> Result<Polarisation, Fault> {
    let place = kind.place(&["polarisation"]);
    let parent = decay.species_of(&decay.parent);
    let size = parent.spin_parity.twice_spin + 1;
    decay.frame = frame(section, &kind.place(&["frame"]))?;
    let is_made_by_beams = parent.spin_parity == SpinParity::whole(1, -1)
        && parent.c_parity == Some(-1)
        && (decay.parent_mass > LIGHTEST_QUARKONIUM || parent.name == "gamma*");
    if section.polarisation.is_none() && is_made_by_beams {
        section.polarisation = Some(PolarisationSpec::Named(NamedPolarisation::Beam));
        registry.note(format!(
            "{} is taken to be made by e⁺e⁻ beams along z, which polarise it; if it comes from a decay, write \"polarisation\": \"none\"",
            parent.name
        ));
    }
    let (polarisation, orientation) = match &mut section.polarisation {
        None | Some(PolarisationSpec::Named(NamedPolarisation::None)) => {
            (Polarisation::None, Orientation::Isotropic)
        }
        Some(PolarisationSpec::Named(NamedPolarisation::Beam)) => {
            place.require(
                size == 3,
                format!(
                    "beams make a parent of spin 1, but {} is {}; write \"none\" or a spin density",
                    parent.name, parent.spin_parity
                ),
            )?;
            (Polarisation::Beam, Orientation::Axial)
        }
        Some(PolarisationSpec::Written(spec)) => {
            place.require(size > 1, format!("{} has no spin to polarise; remove this", parent.name))?;
            written(spec, size, &place, registry)?
        }
    };
    decay.orientation = orientation;
    Ok(polarisation)
}

impl Polarisation {
    /// Whether this is a vector longer than 1, even by its fixed components alone if `only_fixed`.
    pub(super) fn is_too_long(&self, point: &Point, only_fixed: bool) -> bool {
        let components = self
            .parameters()
            .iter()
            .map(|id| &point[*id])
            .filter(|component| !(only_fixed && component.varies()));
        matches!(self, Self::Vector(_))
            && components.map(|component| component.number().powi(2)).sum::<f64>() > 1.0 + 1e-6
    }
}

/// Refuses values that no spin density has.
pub(super) fn check(definition: &HelicityDefinition, point: &Point) -> Result<(), Fault> {
    let place = definition.registered.kind.place(&["polarisation"]);
    let polarisation = &definition.polarisation;
    place.require(
        !polarisation.is_too_long(point, true),
        "a polarisation vector is at most 1 long; shorten it",
    )?;
    let is_empty = matches!(polarisation, Polarisation::Diagonal(entries) if entries.iter().all(|id| point[*id].number() == 0.0));
    place.require(!is_empty, "the `diagonal` is all zeros; give each spin state its probability")
}
