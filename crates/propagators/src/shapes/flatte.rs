//! Flatté's coupled-channel form (Phys. Lett. B 63, 224).

use argand_core::{ComplexJet, Jet, ParameterId, Peak, Point};
use argand_spec::{Domain, Fault, ParameterSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys, MAX_CHANNELS, require_masses};
use crate::vertex::{phase_space, phase_space_squared};
use crate::written_out::{WrittenOut, breakup_squared_text, propagator_text, text_of};
use crate::{Lineshape, Vertex};

/// A two-body channel that a resonance couples to.
#[derive(Clone, Copy, Debug)]
pub struct CoupledChannel {
    /// The coupling is in GeV², with any charge weight included.
    pub g: ParameterId,
    pub masses: [f64; 2],
}

/// A channel's ρ below s = (m_a − m_b)², where q² is positive again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BelowPseudothreshold {
    /// Zero, which keeps ρ continuous.
    #[default]
    Zero,
    /// Real, as in EvtGen, so that a closed channel adds width.
    Real,
}

/// 1/(m₀² − s − i Σ gⱼρⱼ(s)), with ρ = 2q/√s continued to +i|ρ| below each threshold.
#[derive(Clone, Debug)]
pub struct Flatte {
    pub mass: ParameterId,
    pub channels: Vec<CoupledChannel>,
    /// Whether to take the absolute value, which removes the phase motion.
    pub modulus: bool,
    pub below_pseudothreshold: BelowPseudothreshold,
}

impl Lineshape for Flatte {
    fn parameters(&self) -> Vec<ParameterId> {
        self.channels.iter().map(|channel| channel.g).chain([self.mass]).collect()
    }

    fn event_terms(&self, vertex: &Vertex, _: &Point) -> Vec<Jet> {
        let terms = |channel: &CoupledChannel| match self.below_pseudothreshold {
            BelowPseudothreshold::Zero => {
                let rho = phase_space(&vertex.s, channel.masses);
                [rho.re, rho.im]
            }
            BelowPseudothreshold::Real => {
                let square = phase_space_squared(&vertex.s, channel.masses);
                [square.sqrt(), (-square).sqrt()]
            }
        };
        self.channels.iter().flat_map(terms).collect()
    }

    fn parts(&self, vertex: &Vertex, terms: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mut denominator = ComplexJet::from(point[self.mass].square() - &vertex.s);
        for (channel, [open, closed]) in self.channels.iter().zip(terms.as_chunks().0) {
            denominator.re.add_product(1.0, &point[channel.g], closed);
            denominator.im.add_product(-1.0, &point[channel.g], open);
        }
        vec![if self.modulus { denominator.norm_sqr().sqrt().recip().into() } else { denominator.recip() }]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        Some(self.mass)
    }

    fn written_out(&self, vertex: &Vertex, point: &Point) -> Option<WrittenOut> {
        let term = |channel: &CoupledChannel| {
            let [a, b] = channel.masses;
            let square = format!("(4*{}/s)", breakup_squared_text("s", channel.masses));
            let g = text_of(&point[channel.g]);
            let lowest = vertex.daughter_masses().iter().sum::<f64>();
            if self.below_pseudothreshold == BelowPseudothreshold::Real || (a - b).abs() <= lowest {
                return format!("{g}*sqrt({square})");
            }
            // The two roots cancel below the pseudothreshold, and are equal above it.
            format!("{g}*(sqrt({square}) + sqrt(s - ({a:?} + {b:?})^2)*sqrt(s - ({a:?} - {b:?})^2)/s)/2")
        };
        let sum = Vec::from_iter(self.channels.iter().map(term)).join(" + ");
        let formula = propagator_text(&point[self.mass], &format!("({sum})"));
        Some(if self.modulus { format!("abs({formula})") } else { formula }.into())
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        coupled_peak(self.mass, &self.channels, point)
    }
}

/// A rough peak for sampling. Closed channels sharpen the true one, so only half the open width is used.
pub(crate) fn coupled_peak(mass: ParameterId, channels: &[CoupledChannel], point: &Point) -> Vec<Peak> {
    let mass = point[mass].number();
    let rho = |channel: &CoupledChannel| phase_space(&(mass * mass).into(), channel.masses).re.number();
    let open: f64 = channels.iter().map(|channel| point[channel.g].number() * rho(channel)).sum();
    vec![Peak { mass, width: if open > 0.0 { 0.5 * open / mass } else { 0.1 } }]
}

/// The keys of `flatte` in a model file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlatteSpec {
    mass: ParameterSpec,
    channels: Vec<ChannelSpec>,
    #[serde(default)]
    modulus: bool,
    #[serde(default)]
    below_pseudothreshold: BelowPseudothreshold,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChannelSpec {
    g: ParameterSpec,
    masses: [f64; 2],
}

/// Registers the coupling of each channel.
pub(crate) fn coupled_channels(
    builder: &mut LineshapeBuilder<'_>,
    specs: &mut [ChannelSpec],
) -> Result<Vec<CoupledChannel>, Fault> {
    let list = builder.slot.key("channels");
    list.place.require(
        (1..=MAX_CHANNELS).contains(&specs.len()),
        format!("give from 1 to {MAX_CHANNELS} channels"),
    )?;
    let channel = |(index, spec): (usize, &mut ChannelSpec)| {
        let slot = list.index(index);
        require_masses(&slot.place.key("masses"), &spec.masses)?;
        let g = builder.registry.channel_coupling(&slot.key("g"), &mut spec.g, spec.masses.iter().sum())?;
        Ok(CoupledChannel { g, masses: spec.masses })
    };
    specs.iter_mut().enumerate().map(channel).collect()
}

impl LineshapeKeys for FlatteSpec {
    type Shape = Flatte;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<Flatte, Fault> {
        Ok(Flatte {
            mass: builder.real("mass", &mut self.mass, Domain::Energy)?,
            channels: coupled_channels(builder, &mut self.channels)?,
            modulus: self.modulus,
            below_pseudothreshold: self.below_pseudothreshold,
        })
    }
}
