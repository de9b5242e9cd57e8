//! Whether a file's particles are those that the model says.

use argand_core::Decay;

use crate::decode::Numbers;
use crate::error::Problem;

/// A particle's median mass may be this far from the model's, in GeV.
const PARTICLE_TOLERANCE: f64 = 0.015;
/// A median this close to another label's mass, and not to its own, means that two labels were swapped.
const EXACT: f64 = 0.001;
/// The final state's median mass may be this share away from the parent's.
const PARENT_TOLERANCE: f64 = 0.025;

/// A median mass found in a sample, beside the model's, in GeV.
#[derive(Clone, Debug)]
pub struct MassCheck {
    pub label: String,
    pub found: f64,
    pub expected: f64,
}

/// What a look at the start of a file found.
#[derive(Clone, Debug)]
pub struct Audit {
    /// Each particle, and then the parent.
    pub masses: Vec<MassCheck>,
    pub weight_column: Option<String>,
    pub charge_column: Option<String>,
    pub checksum: u32,
}

/// The CRC-32 of the momenta, as little-endian float64, one column after another.
pub(crate) fn checksum(numbers: &Numbers) -> u32 {
    crc32fast::hash(
        &numbers
            .momenta
            .iter()
            .flatten()
            .flat_map(|column| column.iter())
            .flat_map(|value| value.to_le_bytes())
            .collect::<Vec<u8>>(),
    )
}

/// NaN if no value is finite.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    let middle = values.len() / 2;
    if values.is_empty() { f64::NAN } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

pub(crate) fn check_masses(numbers: &Numbers, decay: &Decay) -> Result<Vec<MassCheck>, Problem> {
    // Rows that an ntuple never filled hold zeros, and say nothing about the labels.
    let filled =
        || (0..numbers.rows).filter(|row| numbers.momenta.iter().any(|momentum| momentum[0][*row] != 0.0));
    let mut checks = Vec::new();
    for (index, particle) in decay.finals.iter().enumerate() {
        let found = median(filled().map(|row| numbers.stored_mass(index, row)));
        let gap = |mass: f64| (found - mass).abs();
        let twin = decay
            .finals
            .iter()
            .filter(|other| gap(other.mass) < PARTICLE_TOLERANCE)
            .min_by(|a, b| gap(a.mass).total_cmp(&gap(b.mass)));
        let is_swapped = twin.is_some_and(|twin| gap(twin.mass) < EXACT && gap(particle.mass) > 3.0 * EXACT);
        if gap(particle.mass) > PARTICLE_TOLERANCE || is_swapped {
            let remedy = match twin {
                Some(twin) => format!(
                    "that is the mass of `{}`, so the labels seem to be swapped: rename the columns",
                    twin.label
                ),
                None if (found / 1000.0 - particle.mass).abs() < PARTICLE_TOLERANCE => {
                    "the file seems to be in MeV: divide the momenta by 1000".into()
                }
                None => "check that the columns hold this particle's px, py, pz and E, in GeV".into(),
            };
            let (what, particle, expected) =
                (format!("`{}`", particle.label), particle.particle.clone(), particle.mass);
            return Err(Problem::WrongMass { what, particle, found, expected, remedy });
        }
        checks.push(MassCheck { label: particle.label.clone(), found, expected: particle.mass });
    }
    let (found, expected) = (median(filled().map(|row| numbers.total_mass(decay, row))), decay.parent_mass);
    if (found - expected).abs() > PARENT_TOLERANCE * expected {
        let remedy = "check that the sample is of this decay, with all momenta in one frame".into();
        return Err(Problem::WrongMass {
            what: "the final state".into(),
            particle: decay.parent.clone(),
            found,
            expected,
            remedy,
        });
    }
    checks.push(MassCheck { label: decay.parent.clone(), found, expected });
    Ok(checks)
}
