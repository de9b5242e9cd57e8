//! Each component's asymmetry between the two charges, and between K_S and K_L.

use argand_core::{Decay, Jet, Point};
use argand_pairs::{cp_asymmetries, rates};
use argand_spec::AsymmetryParameter;

use super::draws::{DrawSeries, Draws, NamedSeries};
use super::wrapped;
use crate::error::Result;
use crate::model::{ChannelSources, NamedModel};

/// Whether the second decay is the first with a K_L for its K_S.
fn is_long_twin(short: &Decay, long: &Decay) -> bool {
    let particles = |decay: &Decay, kaon: &str| {
        let mut names: Vec<String> = decay
            .finals
            .iter()
            .map(|entry| if entry.particle == kaon { "K0".into() } else { entry.particle.clone() })
            .collect();
        names.sort();
        Some(names).filter(|names| names.iter().filter(|name| *name == "K0").count() == 1)
    };
    short.parent == long.parent
        && particles(short, "KS").is_some_and(|of_short| Some(of_short) == particles(long, "KL"))
}

impl Draws<'_> {
    fn cp_asymmetries_of(&self, channel: usize) -> Result<Vec<NamedSeries>> {
        let coordinates = &self.coordinates;
        let fitted = coordinates.start();
        let point = coordinates.slopes(&fitted);
        let sources = ChannelSources::new(self.channels, &self.merged.views, &point);
        let violations = sources.violations(channel);
        let parts = violations.iter().flat_map(|violation| [violation.re, violation.im]);
        let mut shown = fitted.clone();
        for (variable, _) in parts.flat_map(|id| point[id].slopes()) {
            shown[variable] =
                coordinates.parameters()[coordinates.free()[variable]].blinding.hide(fitted[variable]);
        }
        let at = |point: &Point| {
            cp_asymmetries(&*sources.plain[channel], &violations, point)
                .map_err(|error| self.channels[channel].model.error(error))
        };
        let blinded = (shown != fitted).then(|| at(&coordinates.slopes(&shown))).transpose()?;

        let mut found = Vec::new();
        for (component, truth) in at(&point)?.iter().enumerate() {
            let blinded = blinded.as_ref().map(|all| &all[component]);
            let owner = self.prefix(channel) + &truth.label.name;
            let named = |key: &str, truth: &Jet, blinded: Option<&Jet>| NamedSeries {
                name: format!("{owner}.{key}"),
                series: self.linear(truth),
                blinded: blinded.map(Jet::number),
            };
            found.push(named("cp_asymmetry", &truth.asymmetry, blinded.map(|shown| &shown.asymmetry)));
            if violations.iter().any(|violation| violation.component == component) {
                found.push(named(
                    "cp_phase_difference",
                    &truth.phase_difference,
                    blinded.map(|shown| &shown.phase_difference),
                ));
            }
        }
        Ok(found)
    }

    /// Computes the decay asymmetry parameters of each channel at every point. One that a blinded parameter moves is
    /// shown as the blinded values would have it.
    pub(crate) fn decay_asymmetries(&self) -> Vec<NamedSeries> {
        let centre = &self.points[0].point;
        let blinded = self.coordinates.blinded(centre);
        let mut found = Vec::new();
        for (index, (channel, view)) in self.channels.iter().zip(&self.merged.views).enumerate() {
            let at = |point: &Point| channel.model.source_model().asymmetry_parameters(&point.through(view));
            let central = at(centre);
            let drawn = Vec::from_iter(
                self.points.iter().filter(|_| !central.is_empty()).map(|draw| at(&draw.point)),
            );
            for (position, (parameter, shown)) in central.iter().zip(at(&blinded)).enumerate() {
                let moved = |all: &Vec<AsymmetryParameter>| match all[position].value {
                    value if parameter.is_angle => parameter.value + wrapped(value - parameter.value),
                    value => value,
                };
                found.push(NamedSeries {
                    name: self.prefix(index) + &parameter.name,
                    series: drawn.iter().map(moved).collect(),
                    blinded: (shown.value != parameter.value).then_some(shown.value),
                });
            }
        }
        found
    }

    /// Names the decay asymmetry parameters that a fit does not determine.
    pub(crate) fn unmeasurable_asymmetries(&self) -> Vec<String> {
        let of_channel = |(index, channel): (usize, &NamedModel)| {
            channel.model.unmeasurable_asymmetries().into_iter().map(move |name| self.prefix(index) + &name)
        };
        self.channels.iter().enumerate().flat_map(of_channel).collect()
    }

    pub(crate) fn cp_asymmetries(&self) -> Result<Vec<NamedSeries>> {
        let mut found = Vec::new();
        for channel in
            (0..self.channels.len()).filter(|channel| !self.channels[*channel].model.cp_terms().is_empty())
        {
            found.extend(self.cp_asymmetries_of(channel)?);
        }
        Ok(found)
    }

    /// Computes the K_S–K_L asymmetries of each pair of channels whose decays differ only in that kaon. The two must
    /// share a parameter, which sets their common scale.
    pub(crate) fn kaon_asymmetries(&self) -> Result<Vec<(String, DrawSeries)>> {
        let count = self.channels.len();
        let decay = |channel: usize| self.channels[channel].model.source().decay();
        let pairs = (0..count).flat_map(|short| (0..count).map(move |long| [short, long]));
        let are_tied = |[short, long]: [usize; 2]| {
            self.merged.views[short].reals.iter().any(|id| self.merged.views[long].reals.contains(id))
        };
        let pairs: Vec<[usize; 2]> = pairs
            .filter(|&[short, long]| is_long_twin(decay(short), decay(long)) && are_tied([short, long]))
            .collect();
        let point = self.coordinates.slopes(&self.coordinates.start());
        let mut found = Vec::new();
        for pair in &pairs {
            let sources = ChannelSources::new(self.channels, &self.merged.views, &point);
            let [short, long] = pair.map(|channel| {
                rates(&*sources.plain[channel], &point)
                    .map_err(|error| self.channels[channel].model.error(error))
            });
            let short = short?;
            let long = long?;
            let prefix = if pairs.len() > 1 {
                pair.map(|channel| self.prefix(channel)).concat()
            } else {
                String::new()
            };
            for component in short.asymmetries(&long) {
                let name = format!("{prefix}{}.ks_kl_asymmetry", component.label.name);
                found.push((name, self.linear(&component.asymmetry)));
            }
            found.push((format!("{prefix}ks_kl_asymmetry"), self.linear(&short.total_asymmetry(&long))));
        }
        Ok(found)
    }
}
