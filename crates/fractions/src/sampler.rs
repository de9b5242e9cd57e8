//! A channel's map from random numbers to momenta, and the density that results.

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

    /// Maps [`SamplingChannel::dimensions`] numbers in (0, 1) to momenta in the parent's rest frame.
    pub(crate) fn event(&self, uniform: &[f64], momenta: &mut [[f64; 4]]) {
        self.decay(self.range[1], [self.range[1], 0.0, 0.0, 0.0], 0, &mut uniform.iter().copied(), momenta);
    }

    fn angle_span(&self, tangent: &Tangent, highest: f64) -> f64 {
        (if highest == self.range[1] { tangent.limits[1] } else { tangent.angle(highest) })
            - tangent.limits[0]
    }

    fn mass(&self, highest: f64, uniform: &mut impl Iterator<Item = f64>) -> f64 {
        let Some(u) = self.has_free_mass.then(|| uniform.next()).flatten() else {
            return self.range[0];
        };
        let low = self.range[0] * self.range[0];
        let high = highest * highest;
        let s = self.tangent.map_or(low + u * (high - low), |tangent| {
            tangent.centre
                + tangent.scale * (tangent.limits[0] + u * self.angle_span(&tangent, highest)).tan()
        });
        s.min(high).max(low).sqrt()
    }

    /// Decays a system of this mass and momentum, and its daughters in turn.
    ///
    /// `depth` counts the vertices before this one. The first one's angles and the second's azimuth only
    /// turn the whole event, so they take no random number unless the orientation matters.
    fn decay(
        &self,
        mass: f64,
        momentum: [f64; 4],
        mut depth: usize,
        uniform: &mut impl Iterator<Item = f64>,
        momenta: &mut [[f64; 4]],
    ) {
        let Some(daughters) = &self.daughters else {
            return self.subset.members().take(1).for_each(|index| momenta[index] = momentum);
        };
        let first = daughters[0].mass(mass - daughters[1].range[0], uniform);
        let second = daughters[1].mass(mass - first, uniform);
        let q = open_breakup_squared(mass * mass, first, second).sqrt();
        let mut next =
            |from_depth: usize| if self.is_oriented || depth >= from_depth { uniform.next() } else { None };
        let (sin_phi, cos_phi) = next(2).map_or((0.0, 1.0), |u| (TAU * u).sin_cos());
        let cos_theta = next(1).map_or(1.0, |u| 1.0 - 2.0 * u);
        let transverse = q * (1.0 - cos_theta * cos_theta).sqrt();
        let p = [transverse * cos_phi, transverse * sin_phi, q * cos_theta];

        let energy = (first * first + q * q).sqrt();
        let boosted =
            (energy * momentum[0] + p[0] * momentum[1] + p[1] * momentum[2] + p[2] * momentum[3]) / mass;
        let drag = (energy + boosted) / (momentum[0] + mass);
        let first_momentum =
            [boosted, p[0] + drag * momentum[1], p[1] + drag * momentum[2], p[2] + drag * momentum[3]];
        depth += 1;
        daughters[0].decay(first, first_momentum, depth, uniform, momenta);
        depth += daughters[0].subset.size() - 1;
        daughters[1].decay(
            second,
            std::array::from_fn(|axis| momentum[axis] - first_momentum[axis]),
            depth,
            uniform,
            momenta,
        );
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
