//! Production through a K-matrix whose poles and channels the model gives.

use argand_core::{ComplexJet, CouplingId, Jet, ParameterId, Peak, Point};
use argand_spec::{CouplingSpec, Domain, Fault, ParameterSpec, Slot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::barrier::denominator;
use crate::builder::{LineshapeBuilder, LineshapeKeys, MAX_CHANNELS, require_masses};
use crate::k_matrix::KMatrix;
use crate::vertex::{phase_space, phase_space_squared};
use crate::{HIGHEST_L, Limit, Lineshape, LineshapeError, RESONANCE_RADIUS, Site, Vertex};

const MAX_POLES: usize = 16;
/// A channel is that of a decay if their thresholds are this near, in GeV.
const SAME_THRESHOLD: f64 = 0.02;

#[derive(Clone, Debug)]
struct Pole {
    mass: ParameterId,
    /// Its coupling to each channel, in GeV.
    g: Vec<ParameterId>,
    beta: CouplingId,
}

/// One channel of F = (1 − iKρ)⁻¹P, with Kᵢⱼ = Σ_α gᵢ^α gⱼ^α/(m_α² − s) + cᵢⱼ and Pⱼ = Σ_α β_α gⱼ^α/(m_α² − s) + fⱼ.
/// It has a part for each β and each f.
#[derive(Clone, Debug)]
pub struct OwnKMatrix {
    channels: Vec<KMatrixChannel>,
    poles: Vec<Pole>,
    /// Row i holds cᵢⱼ for j up to i. There may be no rows.
    background: Vec<Vec<ParameterId>>,
    production: Vec<CouplingId>,
    adler: Option<AdlerFactor>,
    /// The final state, counting from 0, unless the daughters' masses are to tell it.
    channel: Option<usize>,
}

impl KMatrixChannel {
    /// Returns ρ zᴸ/D_L(|z|). Below the threshold D_L(z) itself could vanish.
    fn phase_space(&self, s: &Jet) -> ComplexJet {
        let radius = Jet::from(self.radius.unwrap_or(RESONANCE_RADIUS));
        let q2 = phase_space_squared(s, self.masses) * s * 0.25;
        let l = self.l.unwrap_or(0);
        let barrier = (&q2 * radius.square()).powi(l as u32) / denominator(l, &q2.abs(), &radius);
        &phase_space(s, self.masses) * &barrier
    }
}

impl OwnKMatrix {
    /// Finds the channel of a decay that has this `threshold`.
    fn final_channel(&self, threshold: f64) -> Option<usize> {
        let gap = |index: &usize| (self.channels[*index].masses.iter().sum::<f64>() - threshold).abs();
        let nearest = (0..self.channels.len()).min_by(|one, other| gap(one).total_cmp(&gap(other)));
        self.channel.or(nearest.filter(|index| self.channels.len() == 1 || gap(index) < SAME_THRESHOLD))
    }
}

impl Lineshape for OwnKMatrix {
    fn parameters(&self) -> Vec<ParameterId> {
        let of_poles = self.poles.iter().flat_map(|pole| pole.g.iter().chain([&pole.mass]));
        of_poles.chain(self.background.iter().flatten()).copied().collect()
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        self.channels
            .iter()
            .map(|channel| channel.phase_space(&vertex.s))
            .flat_map(|rho| [rho.re, rho.im])
            .collect()
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let s = &vertex.s;
        let count = self.channels.len();
        let constant = |i: usize, j: usize| {
            self.background.get(i.max(j)).map_or_else(Jet::default, |row| point[row[i.min(j)]].clone())
        };
        let matrix = KMatrix {
            gaps: self.poles.iter().map(|pole| point[pole.mass].square() - s).collect(),
            couplings: self
                .poles
                .iter()
                .map(|pole| pole.g.iter().map(|id| point[*id].clone()).collect())
                .collect(),
            smooth: (0..count).map(|i| (0..count).map(|j| constant(i, j)).collect()).collect(),
            adler: self
                .adler
                .map_or(1.0.into(), |AdlerFactor { zero, pole }| (s - zero) / (s - pole) * (1.0 - pole)),
            phase_space: terms
                .as_chunks()
                .0
                .iter()
                .map(|[re, im]| ComplexJet::new(re.clone(), im.clone()))
                .collect(),
        };
        let responses =
            matrix.responses(self.final_channel(vertex.daughter_masses().iter().sum()).unwrap_or(0));
        [&responses[count..], &responses[..self.production.len()]].concat()
    }

    fn coefficients(&self, point: &Point) -> Vec<ComplexJet> {
        self.poles
            .iter()
            .map(|pole| &pole.beta)
            .chain(&self.production)
            .map(|id| point[*id].clone())
            .collect()
    }

    fn admit(&self, site: &Site) -> Result<Vec<Limit>, LineshapeError> {
        let threshold = if site.particles == 2 { site.range[0] } else { f64::INFINITY };
        let channel = self.final_channel(threshold).ok_or(LineshapeError::UnknownChannel)?;
        if site.l > 0 && self.channels[channel].l.is_none() {
            return Err(LineshapeError::ChannelWithoutWave { l: site.l });
        }
        Ok(Vec::new())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        let peak = |pole: &Pole| {
            let mass = point[pole.mass].number();
            let partial = |(channel, g): (&KMatrixChannel, &ParameterId)| {
                point[*g].number().powi(2) * channel.phase_space(&(mass * mass).into()).re.number() / mass
            };
            Peak { mass, width: self.channels.iter().zip(&pole.g).map(partial).sum() }
        };
        self.poles.iter().map(peak).collect()
    }
}

/// A two-body channel of a K-matrix.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KMatrixChannel {
    masses: [f64; 2],
    l: Option<usize>,
    radius: Option<f64>,
}

/// K is multiplied by (s − `zero`)(1 − `pole`)/(s − `pole`). Both are in GeV².
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AdlerFactor {
    zero: f64,
    pole: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KMatrixPole {
    mass: ParameterSpec,
    g: Vec<ParameterSpec>,
    #[serde(default)]
    beta: CouplingSpec,
}

/// The keys of `k_matrix` in a model file.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KMatrixSpec {
    channels: Vec<KMatrixChannel>,
    poles: Vec<KMatrixPole>,
    /// The lower triangle of the constant term, row by row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    background: Vec<Vec<ParameterSpec>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    f_prod: Vec<CouplingSpec>,
    adler: Option<AdlerFactor>,
    /// The channel that the resonance decays to, counting from 1. By default it is the one with the daughters' masses.
    channel: Option<usize>,
}

fn reals(
    builder: &mut LineshapeBuilder<'_>,
    list: &Slot,
    specs: &mut [ParameterSpec],
) -> Result<Vec<ParameterId>, Fault> {
    let real = |(index, spec)| builder.registry.real(&list.index(index), spec, Domain::Any);
    specs.iter_mut().enumerate().map(real).collect()
}

impl KMatrixSpec {
    fn check(&self, builder: &LineshapeBuilder<'_>) -> Result<(), Fault> {
        let count = self.channels.len();
        let channels = builder.place("channels");
        channels.require(
            (1..=MAX_CHANNELS).contains(&count),
            format!("give from 1 to {MAX_CHANNELS} channels"),
        )?;
        for (index, channel) in self.channels.iter().enumerate() {
            require_masses(&channels.index(index).key("masses"), &channel.masses)?;
            channels.index(index).require(
                channel.l.is_none_or(|l| l <= HIGHEST_L) && channel.radius.is_none_or(|radius| radius > 0.0),
                format!("`l` is at most {HIGHEST_L}, and a `radius` is positive"),
            )?;
        }
        builder.place("poles").require(
            self.poles.len() <= MAX_POLES && self.poles.len() + self.f_prod.len() > 0,
            format!("give from 1 to {MAX_POLES} poles, or else `f_prod`"),
        )?;
        let for_each_channel = format!("give one for each of the {count} channels");
        for (index, pole) in self.poles.iter().enumerate() {
            builder.place("poles").index(index).key("g").require(pole.g.len() == count, &for_each_channel)?;
        }
        builder.place("f_prod").require([0, count].contains(&self.f_prod.len()), &for_each_channel)?;
        builder.place("background").require(
            self.background.is_empty() || self.background.iter().map(Vec::len).eq(1..=count),
            format!(
                "the matrix is symmetric, so give its lower triangle: {count} rows of lengths 1, 2 and so on"
            ),
        )?;
        builder.place("adler").key("pole").require(
            self.adler.is_none_or(|adler| adler.pole <= 0.0),
            "this pole would lie among the decay's masses; it must be zero or negative",
        )?;
        builder.place("channel").require(
            self.channel.is_none_or(|channel| (1..=count).contains(&channel)),
            format!("the channels count from 1 to {count}"),
        )
    }
}

impl LineshapeKeys for KMatrixSpec {
    type Shape = OwnKMatrix;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<OwnKMatrix, Fault> {
        self.check(builder)?;
        let mut poles = Vec::new();
        for (index, pole) in self.poles.iter_mut().enumerate() {
            let slot = builder.slot.key("poles").index(index);
            poles.push(Pole {
                mass: builder.registry.real(&slot.key("mass"), &mut pole.mass, Domain::Energy)?,
                g: reals(builder, &slot.key("g"), &mut pole.g)?,
                beta: builder.registry.coupling(&slot.key("beta"), &mut pole.beta)?,
            });
        }
        let rows = builder.slot.key("background");
        let background = self
            .background
            .iter_mut()
            .enumerate()
            .map(|(index, row)| reals(builder, &rows.index(index), row));
        Ok(OwnKMatrix {
            channels: self.channels.clone(),
            poles,
            background: background.collect::<Result<_, _>>()?,
            production: builder.couplings("f_prod", &mut self.f_prod)?,
            adler: self.adler,
            channel: self.channel.map(|channel| channel - 1),
        })
    }
}
