//! The selection rules of a vertex, and the helicity couplings H of its waves.

use argand_core::{HalfInteger, Species};
use argand_propagators::HIGHEST_L;
use ndarray::{Array1, Array2};

use crate::angular_momentum::{clebsch_gordan, sign_of};
use crate::syntax::{OrbitalWave, WaveName};

/// H\[λ_b, λ_c\], with each helicity running from +j down to −j.
pub type HelicityMatrix = Array2<f64>;

/// One wave that a vertex allows.
#[derive(Clone, Debug)]
pub struct WaveMatrix {
    /// The wave's name, written out in full.
    pub name: WaveName,
    pub matrix: HelicityMatrix,
    /// The power of the momentum that goes with it, which is also the order of its barrier.
    pub barrier_l: usize,
}

/// A wave that a selection rule forbids.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{vertex} cannot go by {wave} wave: {rule}; {remedy}")]
pub struct ForbiddenWave {
    vertex: String,
    wave: String,
    rule: &'static str,
    remedy: String,
}

/// The decay of a mother to two daughters.
#[derive(Clone, Copy, Debug)]
pub struct TwoBodyVertex<'a> {
    pub mother: &'a Species,
    pub daughters: [&'a Species; 2],
    /// Whether it may violate P and C.
    pub is_weak: bool,
    pub are_identical: bool,
}

const ANGULAR_MOMENTUM: &str = "angular momentum is conserved only if |L − S| ≤ J ≤ L + S";
const NO_WAVE: &str = "no wave is allowed, so check the `jp` and the daughters";

fn twice_spin(species: &Species) -> i32 {
    species.spin_parity.twice_spin as i32
}

fn describe(mother: &Species, daughters: &[&Species]) -> String {
    let with_spin = |species: &Species| format!("{} ({})", species.name, species.spin_parity);
    let daughters = Vec::from_iter(daughters.iter().map(|daughter| with_spin(daughter)));
    format!("{} → {}", with_spin(mother), daughters.join(" "))
}

/// Checks a direct decay to three spinless particles. A spinless mother's amplitude is constant, and that of a vector
/// is its polarisation along the normal of their plane.
pub fn direct_wave(mother: &Species, daughters: &[&Species]) -> Result<(), ForbiddenWave> {
    let parity: i8 = daughters.iter().map(|daughter| daughter.spin_parity.parity).product();
    let rule = if daughters.iter().any(|daughter| twice_spin(daughter) > 0)
        || ![0, 2].contains(&twice_spin(mother))
    {
        "three daughters at one vertex must be spinless, and their mother of spin 0 or 1"
    } else if !mother.decays_weakly && mother.spin_parity.parity != parity {
        "a strong decay conserves parity, so P = P₁P₂P₃"
    } else {
        return Ok(());
    };
    let remedy = "write it as two decays, through a resonance or `NR`".into();
    Err(ForbiddenWave { vertex: describe(mother, daughters), wave: "a direct".into(), rule, remedy })
}

impl TwoBodyVertex<'_> {
    /// Returns the product of the three parities.
    fn parity(&self) -> f64 {
        let [first, second] = self.daughters;
        f64::from(self.mother.spin_parity.parity * first.spin_parity.parity * second.spin_parity.parity)
    }

    /// Lists the waves that conserve angular momentum, by rising L and then S.
    fn possible(&self) -> impl Iterator<Item = OrbitalWave> + use<> {
        let spin = twice_spin(self.mother);
        let [first, second] = self.daughters.map(twice_spin);
        (0..=HIGHEST_L).flat_map(move |l| {
            let twice_l = 2 * l as i32;
            let totals = ((first - second).abs()..=first + second).step_by(2);
            totals
                .filter(move |total| {
                    ((twice_l - total).abs()..=twice_l + total).contains(&spin) && (total + spin) % 2 == 0
                })
                .map(move |total| OrbitalWave { l, spin: HalfInteger(total) })
        })
    }

    /// Names the symmetry that forbids a possible wave, if one does.
    fn broken_symmetry(&self, OrbitalWave { l, spin }: OrbitalWave) -> Option<&'static str> {
        let [first, second] = self.daughters;
        let exchange = sign_of(l as i32 + spin.0 / 2);
        let is_pair = first.antiparticle.as_ref() == Some(&second.name);
        if !self.is_weak && self.parity() != sign_of(l as i32) {
            Some("a strong decay conserves parity, so P = P₁P₂(−1)^L")
        } else if self.are_identical && exchange < 0.0 {
            Some("two identical particles need an even L + S")
        } else if !self.is_weak && is_pair && self.mother.c_parity.is_some_and(|c| f64::from(c) != exchange) {
            Some("a particle and its antiparticle have C = (−1)^(L+S)")
        } else {
            None
        }
    }

    /// Lists the allowed waves, by rising L and then S.
    pub fn allowed(&self) -> Vec<OrbitalWave> {
        self.possible().filter(|wave| self.broken_symmetry(*wave).is_none()).collect()
    }

    /// Lists the allowed waves that are no combination of earlier ones. Only a massless daughter takes any away.
    pub fn independent(&self) -> Vec<OrbitalWave> {
        let allowed = self.allowed();
        if self.daughters.iter().all(|daughter| !daughter.is_massless) {
            return allowed;
        }
        let is_new = Self::raise_rank(allowed.iter().map(|wave| self.orbital_matrix(*wave)));
        allowed.into_iter().zip(is_new).filter_map(|(wave, is_new)| is_new.then_some(wave)).collect()
    }

    /// Says of each matrix whether it is no combination of those before it.
    pub fn raise_rank(matrices: impl Iterator<Item = HelicityMatrix>) -> Vec<bool> {
        let mut basis = Vec::<Array1<f64>>::new();
        let is_new = |matrix: HelicityMatrix| {
            let rest =
                basis.iter().fold(Array1::from_iter(matrix), |rest, unit| &rest - &(unit * unit.dot(&rest)));
            let length = rest.dot(&rest).sqrt();
            (length > 1e-9).then(|| basis.push(rest / length)).is_some()
        };
        matrices.map(is_new).collect()
    }

    /// Fills a matrix from twice the two helicities, with zeros where a state does not exist.
    fn matrix(&self, entry: impl Fn(i32, i32) -> f64) -> HelicityMatrix {
        let [first, second] = self.daughters;
        let shape = self.daughters.map(|daughter| daughter.spin_parity.twice_spin + 1);
        Array2::from_shape_fn(shape, |(row, column)| {
            let of_first = twice_spin(first) - 2 * row as i32;
            let of_second = twice_spin(second) - 2 * column as i32;
            let exists = first.has_helicity(of_first)
                && second.has_helicity(of_second)
                && (of_first - of_second).abs() <= twice_spin(self.mother);
            if exists { entry(of_first, of_second) } else { 0.0 }
        })
    }

    fn orbital_matrix(&self, OrbitalWave { l, spin }: OrbitalWave) -> HelicityMatrix {
        let mother = twice_spin(self.mother);
        let [first, second] = self.daughters.map(twice_spin);
        let twice_l = 2 * l as i32;
        let norm = (f64::from(twice_l + 1) / f64::from(mother + 1)).sqrt();
        self.matrix(|of_first, of_second| {
            norm * clebsch_gordan([twice_l, 0], [spin.0, of_first - of_second], mother)
                * clebsch_gordan([first, of_first], [second, -of_second], spin.0)
        })
    }

    /// Fills a matrix from half of its entries. Unless the vertex is weak, parity gives the mirrored ones.
    fn with_parity_partners(&self, entry: impl Fn(i32, i32) -> f64) -> HelicityMatrix {
        let [first, second] = self.daughters.map(twice_spin);
        let eta = self.parity() * sign_of((twice_spin(self.mother) - first - second) / 2);
        self.matrix(|of_first, of_second| match (of_first, of_second) {
            _ if self.is_weak => entry(of_first, of_second),
            (0, 0) => entry(0, 0) * (1.0 + eta) / 2.0,
            _ => entry(of_first, of_second) + eta * entry(-of_first, -of_second),
        })
    }

    fn forbidden(&self, wave: Option<WaveName>, rule: &'static str) -> ForbiddenWave {
        let waves = self.allowed();
        let name = |wave: &OrbitalWave| match waves.iter().filter(|other| other.l == wave.l).count() {
            1 => WaveName::Orbital { l: wave.l, spin: None }.to_string(),
            _ => format!("[{}]", WaveName::from(*wave)),
        };
        let allowed = Vec::from_iter(waves.iter().map(name));
        ForbiddenWave {
            vertex: describe(self.mother, &self.daughters),
            wave: wave.map_or("any".into(), |wave| format!("the {wave}")),
            rule,
            remedy: if allowed.is_empty() {
                NO_WAVE.into()
            } else {
                format!("the allowed waves are: {}", allowed.join(", "))
            },
        }
    }

    /// Finds the first allowed wave that `matches`, or the rule that stops those which do.
    fn first_allowed(&self, matches: impl Fn(&OrbitalWave) -> bool) -> Result<OrbitalWave, &'static str> {
        let rule = || self.possible().find(&matches).and_then(|wave| self.broken_symmetry(wave));
        self.allowed().into_iter().find(&matches).ok_or_else(|| rule().unwrap_or(ANGULAR_MOMENTUM))
    }

    fn multipole_matrix(&self, is_electric: bool, order: usize) -> Result<HelicityMatrix, &'static str> {
        let [photon, other] = self.daughters;
        let mother = twice_spin(self.mother);
        let twice_order = 2 * order as i32;
        if !photon.is_massless || twice_spin(photon) != 2 || self.is_weak {
            return Err("a multipole needs a photon as the first daughter, and a vertex that is not weak");
        }
        if is_electric != (-self.parity() == sign_of(order as i32)) {
            return Err(
                "a multipole of order j is electric if the two other parities multiply to (−1)^j, and else magnetic",
            );
        }
        let norm = (f64::from(twice_order + 1) / f64::from(2 * mother + 2)).sqrt();
        Ok(self.with_parity_partners(|of_photon, of_other| {
            f64::from(of_photon == 2)
                * norm
                * clebsch_gordan([twice_order, 2], [twice_spin(other), -of_other], mother)
        }))
    }

    /// Returns the wave of this name, or without one the lowest that is allowed.
    pub fn wave(&self, name: Option<WaveName>) -> Result<WaveMatrix, ForbiddenWave> {
        let refuse = |rule| self.forbidden(name, rule);
        let orbital = |wave: OrbitalWave| WaveMatrix {
            name: wave.into(),
            matrix: self.orbital_matrix(wave),
            barrier_l: wave.l,
        };
        let lowest = || self.first_allowed(|_| true).map_err(refuse);
        let wave = match name {
            None => orbital(lowest()?),
            Some(WaveName::Orbital { l, spin }) => {
                let matches = |wave: &OrbitalWave| wave.l == l && spin.is_none_or(|spin| spin == wave.spin);
                orbital(self.first_allowed(matches).map_err(refuse)?)
            }
            Some(name @ WaveName::Helicities(pair)) => {
                let matrix = self.with_parity_partners(|first, second| {
                    f64::from([first, second].map(HalfInteger) == pair)
                });
                WaveMatrix { name, matrix, barrier_l: lowest()?.l }
            }
            Some(name @ WaveName::Multipole { is_electric, order }) => WaveMatrix {
                name,
                matrix: self.multipole_matrix(is_electric, order).map_err(refuse)?,
                barrier_l: order,
            },
        };
        if wave.matrix.iter().all(|entry| *entry == 0.0) {
            return Err(refuse(match wave.name {
                WaveName::Helicities([HalfInteger(0), HalfInteger(0)]) if !self.is_weak => {
                    "parity makes the coupling of two zero helicities vanish, or a daughter has no such state"
                }
                WaveName::Multipole { .. } => {
                    "a multipole's order lies between the difference and the sum of the two other spins"
                }
                _ => "the daughters have no such helicities, or they differ by more than J",
            }));
        }
        Ok(wave)
    }
}
