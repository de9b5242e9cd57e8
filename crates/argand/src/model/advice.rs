//! Values that are legal but probably not what the user wants.

use argand_core::Point;
use argand_isobar::Definition;
use argand_propagators::SubThreshold;

use super::build::Built;

/// A resonance broader than this, in GeV, is no resonance.
const BROADEST: f64 = 2.0;
/// Nobody writes more than two turns in radians.
const LARGEST_ANGLE: f64 = 4.0 * std::f64::consts::PI;

fn about_resonances(definition: &Definition, point: &Point) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, resonance) in definition.resonances.iter().enumerate() {
        let (name, lineshape) = (&resonance.name, &resonance.lineshape);
        let threshold = definition
            .vertices_of(index)
            .map(|split| definition.decay.threshold(split.subset()))
            .fold(0.0, f64::max);
        let mass = lineshape.nominal_mass().map(|id| point[id].number());
        if let Some(mass) = mass.filter(|mass| *mass <= threshold && lineshape.has_running_width()) {
            let rule = match definition.sub_threshold {
                SubThreshold::Absolute => "\"absolute\", so its width is normalised with |q0²|",
                SubThreshold::Zero => "\"zero\", which makes its running width enormous",
                SubThreshold::Effective => "\"effective\", so its width is normalised at an effective mass",
            };
            warnings.push(format!(
                "`{name}` at {mass:.4} GeV lies below threshold for its decay ({threshold:.4} GeV). `negative_q0_squared` is {rule}, \
                 and `width` is not a physical width; a `flatte` lineshape describes such a state better"
            ));
        }
        if let Some(peak) = lineshape.peaks(point).iter().find(|peak| peak.width > BROADEST) {
            warnings.push(format!(
                "the width of `{name}` is {:.2} GeV, far too broad for a resonance; check that it is in GeV, and if a fit drove it there, \
                 bound it or use a nonresonant term",
                peak.width
            ));
        }
    }
    warnings
}

pub(super) fn warnings(built: &Built) -> Vec<String> {
    let mut warnings =
        built.physics.isobar().map_or_else(Vec::new, |own| about_resonances(own, &built.point()));
    let angles = built.coordinates.parameters().iter().filter(|(_, parameter)| parameter.periodic);
    warnings.extend(angles.filter(|(_, angle)| angle.value.abs() > LARGEST_ANGLE).map(|(_, angle)| {
        format!("`{}` is {}, which looks like degrees; phases are in radians", angle.name, angle.value)
    }));
    warnings
}
