//! The values that a file promises of its functions and of its intensity.

use num_complex::Complex64;
use serde_json::Value;

use super::functions::Functions;
use super::keys::{Distribution, Point, Workspace, WrittenChecksum};
use super::three_body::Topology;
use crate::Intensities;
use crate::draft::Particles;
use crate::remarks::Remarks;

/// A checksum is met if the value is this near to it, as a share of it.
const TOLERANCE: f64 = 1e-6;
const MAX_CHECKSUMS: usize = 10_000;

/// The checksums of one distribution, once those of the functions have been met.
pub(super) struct Checksums<'a> {
    of_functions: usize,
    /// Each comes with the momenta of its point.
    of_intensity: Vec<(&'a WrittenChecksum, [[f64; 4]; 3])>,
}

/// Returns the momenta of a point. The old layout gives the mass and the helicity angle of one pair.
fn momenta(point: &Point, distribution: &Distribution, decay: &Particles) -> Option<[[f64; 4]; 3]> {
    let of_index = |index: usize| {
        point.final_state.iter().find(|particle| particle.index == index).map(|particle| &particle.p)
    };
    if let [Some(first), Some(second), Some(third)] = [1, 2, 3].map(of_index) {
        return Some([first, second, third].map(|p| [p.energy, p.px, p.py, p.pz]));
    }
    let value =
        |name: &String| Some(point.parameters.iter().find(|parameter| parameter.name == *name)?.value);
    let masses = [0, 1, 2].map(|particle| decay.finals[particle].mass);
    Topology::ALL.into_iter().find_map(|topology| {
        let variables =
            distribution.variables.iter().find(|variables| variables.node == topology.pair_node())?;
        let [mass, _, cosine] = &variables.mass_phi_costheta;
        Some(topology.event(decay.parent.mass, masses, value(mass)?, value(cosine)?))
    })
}

fn require_met(checksum: &WrittenChecksum, found: Complex64) -> Result<(), String> {
    let promised = checksum.value.0;
    if (found - promised).norm() <= TOLERANCE * promised.norm() {
        return Ok(());
    }
    let shown = |number: Complex64| if number.im == 0.0 { number.re.to_string() } else { number.to_string() };
    Err(format!(
        "the checksum of `{}` at `{}` is {}, but argand finds {}; the file was changed after it was written, or follows other conventions",
        checksum.distribution,
        checksum.point,
        shown(promised),
        shown(found)
    ))
}

impl<'a> Checksums<'a> {
    pub(super) fn read(
        workspace: &'a Workspace,
        distribution: &Distribution,
        functions: Functions<'a>,
        decay: &Particles,
    ) -> Result<Self, String> {
        let written = &workspace.misc.amplitude_model_checksums;
        if written.len() > MAX_CHECKSUMS {
            return Err(format!("the file has more than {MAX_CHECKSUMS} checksums, which is the limit"));
        }
        let mut checksums = Self { of_functions: 0, of_intensity: Vec::new() };
        for checksum in written {
            let name = &checksum.distribution;
            let unreadable = || format!("the point `{}` does not give what `{name}` needs", checksum.point);
            if *name == distribution.name {
                let momenta =
                    momenta(workspace.point(&checksum.point)?, distribution, decay).ok_or_else(unreadable)?;
                checksums.of_intensity.push((checksum, momenta));
            } else if functions.has(name) {
                let s = workspace.point(&checksum.point)?.parameters.first().ok_or_else(unreadable)?.value;
                require_met(checksum, functions.value(name, s)?)?;
                checksums.of_functions += 1;
            }
        }
        Ok(checksums)
    }

    pub(super) fn require_met_by(
        &self,
        model: &Value,
        intensities: Intensities<'_>,
        remarks: &mut Remarks,
    ) -> Result<(), String> {
        let found =
            intensities(model, &Vec::from_iter(self.of_intensity.iter().flat_map(|(_, momenta)| *momenta)))?;
        self.of_intensity
            .iter()
            .zip(found)
            .try_for_each(|((checksum, _), found)| require_met(checksum, found.into()))?;
        match self.of_intensity.len() {
            0 => remarks.warn("the file has no checksum of this distribution, so nothing confirms that it was read as its authors meant"),
            count => remarks.note(format!("the file's checksums are met: {count} of the intensity and {} of functions", self.of_functions)),
        }
        Ok(())
    }
}
