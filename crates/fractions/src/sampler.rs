//! A channel's map from random numbers to momenta, and the density that results.

use std::array::from_fn;
use std::f64::consts::TAU;

use argand_core::kinematics::{open_breakup_squared, open_breakups_squared};
use argand_core::{Column, Decay, Peak, SamplingChannel, Subset, atan2};

/// A squared mass that follows a Breit-Wigner: s = centre + scale · tan(angle), with the angle uniform.
#[derive(Clone, Copy, Debug)]
struct Tangent {
    centre: f64,
    scale: f64,
    /// The angles at the kinematic limits.
    limits: [f64; 2],
}

impl Tangent {
    fn new(peak: Peak, range: [f64; 2]) -> Self {
        let tangent = Self { centre: peak.mass * peak.mass, scale: peak.mass * peak.width, limits: [0.0; 2] };
        Self { limits: range.map(|mass| tangent.angle(mass)), ..tangent }
    }

    fn angle(&self, mass: f64) -> f64 {
        ((mass * mass - self.centre) / self.scale).atan()
    }
}

/// A sampler is a channel with all that does not depend on the event worked out.
#[derive(Clone, Debug)]
pub(crate) struct Sampler {
    subset: Subset,
    range: [f64; 2],
    tangent: Option<Tangent>,
    daughters: Option<Box<[Sampler; 2]>>,
    /// Whether its mass is drawn. That of a final or a narrow particle is not.
    has_free_mass: bool,
    /// Whether the whole event is turned at random.
    is_oriented: bool,
}

impl Sampler {
    pub(crate) fn new(channel: &SamplingChannel, decay: &Decay) -> Self {
        let subset = channel.subset();
        let range = decay.mass_range(subset);
        let is_oriented = decay.is_oriented();
        let SamplingChannel::Split { peak, daughters } = channel else {
            return Self { subset, range, tangent: None, daughters: None, has_free_mass: false, is_oriented };
        };
        Self {
            subset,
            range,
            tangent: peak.map(|peak| Tangent::new(peak, range)),
            daughters: Some(Box::new(daughters.each_ref().map(|daughter| Self::new(daughter, decay)))),
            has_free_mass: decay.narrow_at(subset).is_none(),
            is_oriented,
        }
    }

    /// Maps [`SamplingChannel::dimensions`] numbers in (0, 1) to momenta in the parent's rest frame, for each of N
    /// events. Several at once keep the processor busy while each waits for its roots and quotients.
    pub(crate) fn events<const N: usize>(&self, uniform: &[[f64; N]], momenta: &mut [[[f64; N]; 4]]) {
        let at_rest = [self.range[1], 0.0, 0.0, 0.0].map(|component| [component; N]);
        self.decay(at_rest[0], at_rest, 0, &mut uniform.iter().copied(), momenta);
    }

    fn angle_span(&self, tangent: &Tangent, highest: f64) -> f64 {
        (if highest == self.range[1] { tangent.limits[1] } else { tangent.angle(highest) })
            - tangent.limits[0]
    }

    fn mass<const N: usize>(
        &self,
        highest: [f64; N],
        uniform: &mut impl Iterator<Item = [f64; N]>,
    ) -> [f64; N] {
        let Some(u) = self.has_free_mass.then(|| uniform.next()).flatten() else {
            return [self.range[0]; N];
        };
        let low = self.range[0] * self.range[0];
        let high = highest.map(|highest| highest * highest);
        let s: [f64; N] = match self.tangent {
            None => from_fn(|i| low + u[i] * (high[i] - low)),
            Some(tangent) => {
                let angles: [f64; N] =
                    from_fn(|i| tangent.limits[0] + u[i] * self.angle_span(&tangent, highest[i]));
                angles.map(|angle| tangent.centre + tangent.scale * angle.tan())
            }
        };
        from_fn(|i| s[i].min(high[i]).max(low).sqrt())
    }

    /// Decays a system of this mass and momentum, and its daughters in turn.
    ///
    /// `depth` counts the vertices before this one. The first one's angles and the second's azimuth only
    /// turn the whole event, so they take no random number unless the orientation matters.
    fn decay<const N: usize>(
        &self,
        mass: [f64; N],
        momentum: [[f64; N]; 4],
        mut depth: usize,
        uniform: &mut impl Iterator<Item = [f64; N]>,
        momenta: &mut [[[f64; N]; 4]],
    ) {
        let Some(daughters) = &self.daughters else {
            return self.subset.members().take(1).for_each(|index| momenta[index] = momentum);
        };
        let first = daughters[0].mass(mass.map(|mass| mass - daughters[1].range[0]), uniform);
        let second = daughters[1].mass(from_fn(|i| mass[i] - first[i]), uniform);
        let q: [f64; N] = from_fn(|i| open_breakup_squared(mass[i] * mass[i], first[i], second[i]).sqrt());
        let mut next =
            |from_depth: usize| if self.is_oriented || depth >= from_depth { uniform.next() } else { None };
        let sin_cos_phi = next(2).map_or([(0.0, 1.0); N], |u| u.map(|u| (TAU * u).sin_cos()));
        let cos_theta = next(1).map_or([1.0; N], |u| u.map(|u| 1.0 - 2.0 * u));
        let mut first_momentum = [[0.0; N]; 4];
        for i in 0..N {
            let (sin_phi, cos_phi) = sin_cos_phi[i];
            let transverse = q[i] * (1.0 - cos_theta[i] * cos_theta[i]).sqrt();
            let p = [transverse * cos_phi, transverse * sin_phi, q[i] * cos_theta[i]];
            let energy = (first[i] * first[i] + q[i] * q[i]).sqrt();
            let frame: [f64; 4] = from_fn(|axis| momentum[axis][i]);
            let boosted = (energy * frame[0] + p[0] * frame[1] + p[1] * frame[2] + p[2] * frame[3]) / mass[i];
            let drag = (energy + boosted) / (frame[0] + mass[i]);
            first_momentum[0][i] = boosted;
            (1..4).for_each(|axis| first_momentum[axis][i] = p[axis - 1] + drag * frame[axis]);
        }
        depth += 1;
        daughters[0].decay(first, first_momentum, depth, uniform, momenta);
        depth += daughters[0].subset.size() - 1;
        let second_momentum = from_fn(|axis| from_fn(|i| momentum[axis][i] - first_momentum[axis][i]));
        daughters[1].decay(second, second_momentum, depth, uniform, momenta);
    }

    /// Returns the density of this channel's events, relative to a phase space whose normalisation is the same for
    /// all channels of a decay. `masses` gives the squared mass and the mass of a subset.
    pub(crate) fn density(&self, masses: &mut impl FnMut(Subset) -> [Column; 2]) -> Column {
        let Some(daughters) = &self.daughters else {
            return Column::ONE;
        };
        let [total, mass] = masses(self.subset);
        let parts = daughters.each_ref().map(|daughter| masses(daughter.subset));
        let q2 = open_breakups_squared(&total, &parts[0][1], &parts[1][1]);
        let mut density = Column::combine([&total, &q2], |[s, q2]| (s / q2.max(1e-200)).sqrt());
        // The first daughter's mass was drawn before the second's was known.
        let taken = [Column::Uniform(daughters[1].range[0]), parts[0][1].clone()];
        for ((daughter, [s, _]), taken) in
            daughters.iter().zip(&parts).zip(&taken).filter(|((daughter, _), _)| daughter.daughters.is_some())
        {
            if !daughter.has_free_mass {
                density = density.product(1.0, &daughter.density(masses));
                continue;
            }
            let lowest = daughter.range[0];
            let highest = Column::combine([&mass, taken], |[mass, taken]| mass - taken);
            let of_mass = match daughter.tangent {
                None => highest.map(|highest| 1.0 / (highest * highest - lowest * lowest).max(1e-100)),
                Some(tangent @ Tangent { centre, scale, .. }) => {
                    let span = highest.map(
                        #[inline(always)]
                        |highest| (atan2(highest * highest - centre, scale) - tangent.limits[0]).max(1e-100),
                    );
                    Column::combine([s, &span], |[s, span]| {
                        scale / (((s - centre) * (s - centre) + scale * scale) * span)
                    })
                }
            };
            density = density.product(1.0, &of_mass).product(1.0, &daughter.density(masses));
        }
        density
    }
}
