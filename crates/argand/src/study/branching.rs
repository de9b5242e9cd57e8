//! Efficiencies, and the branching fractions that they give with yields.

use argand_core::hint;
use indexmap::IndexMap;

use super::budget::ResultList;
use super::followers::{Sensitivity, Slope};
use super::{Derivation, observables};
use crate::analysis::yields::{OutsideValue, Yields};
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::fit::draws::{DrawSeries, Draws, Measured};
use crate::model::ChannelSources;
use crate::run::keys::KeyEntry;
use crate::sample::options::Options;

const YIELDS: &str = "Yields";
const TAG_EFFICIENCIES: &str = "Tag efficiencies";
const OTHER_DECAYS: &str = "Other decays";

/// A quantity at each point of the draws, and what its systematic error follows from.
pub(super) type Following = (DrawSeries, Sensitivity);

/// One data set's efficiency at each point of the draws.
struct Efficiency {
    dataset: String,
    /// Over its value at the fitted point.
    relative: DrawSeries,
    /// This needs the number of generated events.
    absolute: Option<DrawSeries>,
}

/// Draws numbers from outside the fit, each independent of the others.
struct OutsideDraws<'a> {
    draws: &'a Draws<'a>,
    next_index: u64,
}

impl OutsideDraws<'_> {
    fn of(&mut self, OutsideValue { value, error, .. }: OutsideValue) -> DrawSeries {
        self.next_index += 1;
        self.draws.independent(Measured { value, error }, self.next_index)
    }
}

/// Adds to a `column` of relative errors that of an `input` on which this `share` of the result rests.
fn book(errors: &mut IndexMap<String, f64>, column: &str, input: OutsideValue, share: f64) {
    if input.systematic > 0.0 {
        let sum = errors.entry(column.into()).or_default();
        *sum = sum.hypot(share * input.systematic / input.value);
    }
}

/// Makes a quantity from its relative slopes and its relative errors from outside.
fn following(
    name: String,
    series: DrawSeries,
    slopes: &[Slope],
    outside: &IndexMap<String, f64>,
) -> Following {
    let value = series[0];
    let slopes = slopes.iter().map(|slope| Slope { slope: value * slope.slope, ..slope.clone() }).collect();
    let outside = outside.iter().map(|(column, error)| (column.clone(), value * error)).collect();
    (series, Sensitivity { name, slopes, outside })
}

impl Efficiency {
    fn slope(&self, slope: f64) -> Slope {
        Slope { of: ResultList::Efficiencies, name: self.dataset.clone(), slope }
    }
}

impl Fit {
    /// Returns the yields that `how` names, or else the analysis's own.
    fn yields_entry(&self, how: &Derivation, options: &Options) -> Result<Option<KeyEntry>> {
        match &how.yields {
            Some(path) => KeyEntry::read(path, &options.memory).map(Some),
            None => self.analysis_key("yields").as_ref().map(Yields::entry_behind).transpose(),
        }
    }

    fn efficiencies(
        &self,
        draws: &Draws<'_>,
        generated: &[u64],
        options: &Options,
    ) -> Result<Vec<Efficiency>> {
        let analysis = self.baseline(options)?;
        let slopes = draws.coordinates.slopes(&draws.coordinates.start());
        let sources = ChannelSources::new(&self.channels, &self.merged.views, &slopes).plain;
        let mut found = Vec::new();
        for (index, set) in analysis.datasets.iter().enumerate() {
            let model = (analysis.model_of(set), &*sources[set.channel]);
            let rate = observables::selected_rate(set, model, [&draws.points[0].point, &slopes], options)?;
            let absolute = generated
                .get(index)
                .map(|generated| observables::efficiency(set, &rate, *generated, options))
                .transpose()?;
            found.push(Efficiency {
                dataset: set.name.clone(),
                relative: draws.linear(&rate.sum) / rate.sum.number(),
                absolute: absolute.map(|(value, error)| {
                    draws.linear(&value) + draws.independent(Measured { value: 0.0, error }, index as u64)
                }),
            });
        }
        Ok(found)
    }

    /// Each data set's efficiency if the generated events are known, and with yields the branching fractions.
    pub(super) fn rates_of_decay(
        &self,
        draws: &Draws<'_>,
        how: &Derivation,
        options: &Options,
    ) -> Result<Vec<Following>> {
        let listed = || self.analysis_key("generated").map_or(Ok(Vec::new()), |entry| entry.typed());
        let generated = if how.generated.is_empty() { listed()? } else { how.generated.clone() };
        let entry = self.yields_entry(how, options)?;
        if generated.is_empty() && entry.is_none() {
            return Ok(Vec::new());
        }
        let analysis = self.analysis()?;
        let refused = |message: &str| Err(Error::option("--generated", message));
        if !analysis.has_plain_efficiencies() {
            return refused(
                "an efficiency is taken for the plain model; fit one data set without `tag` and `cp` for it",
            );
        }
        let names = Vec::from_iter(analysis.datasets.iter().map(|set| set.name.as_str()));
        let yields = entry.as_ref().map(|entry| Yields::read(entry, &names)).transpose()?;
        let is_needed =
            yields.as_ref().is_none_or(|yields| yields.tags.iter().any(|mode| mode.efficiency.is_none()));
        if generated.len() != names.len() && (is_needed || !generated.is_empty()) {
            return refused(&format!(
                "give it once for each of the {} data sets: the events that were generated for its MC",
                names.len()
            ));
        }

        let efficiencies = self.efficiencies(draws, &generated, options)?;
        let row = |efficiency: &Efficiency| {
            let name = if names.len() > 1 {
                format!("{}.efficiency", efficiency.dataset)
            } else {
                "efficiency".into()
            };
            Some(following(name, efficiency.absolute.clone()?, &[efficiency.slope(1.0)], &IndexMap::new()))
        };
        let mut found = Vec::from_iter(efficiencies.iter().filter_map(row));
        if let Some((yields, entry)) = yields.zip(entry) {
            entry.require(
                self.channels.len() == 1,
                "a branching fraction is that of one decay; give yields to a fit of one model",
            )?;
            if let Some(unknown) = yields.sub_decays.keys().find(|name| !draws.fraction_names.contains(name))
            {
                let remedy = hint(unknown, &draws.fraction_names);
                return Err(entry
                    .at("sub_decays")
                    .error(format!("`{unknown}` is not a component or a group; {remedy}")));
            }
            found.extend(draws.branching_fractions(&yields, &efficiencies));
        }
        Ok(found)
    }
}

impl Draws<'_> {
    /// B = N_DT / (B_daughters Σ N_ST ε_DT / ε_ST) over tag modes and data sets, and each component's.
    fn branching_fractions(&self, yields: &Yields, efficiencies: &[Efficiency]) -> Vec<Following> {
        let names = Vec::from_iter(efficiencies.iter().map(|efficiency| efficiency.dataset.as_str()));
        let mut drawn = OutsideDraws { draws: self, next_index: 1000 };
        let mut terms = Vec::new();
        for mode in &yields.tags {
            let of_set = &efficiencies[mode.position_among(&names).unwrap_or(0)];
            let tags = drawn.of(mode.events);
            let efficiency = match mode.double_tag_efficiency.zip(mode.efficiency) {
                Some((double, single)) => drawn.of(double) / drawn.of(single) * &of_set.relative,
                None => of_set.absolute.clone().unwrap_or_else(|| of_set.relative.clone()),
            };
            terms.push((mode, of_set, tags * efficiency));
        }
        let expected =
            terms.iter().fold(DrawSeries::zeros(self.points.len()), |sum, (_, _, term)| sum + term);

        let certain = OutsideValue { value: 1.0, error: 0.0, systematic: 0.0 };
        let daughters = yields.daughters.unwrap_or(certain);
        let mut outside = yields.systematics.clone();
        let mut slopes = Vec::new();
        book(&mut outside, YIELDS, yields.signal, 1.0);
        for (mode, of_set, term) in &terms {
            let share = term[0] / expected[0];
            slopes.push(of_set.slope(-share));
            book(&mut outside, YIELDS, mode.events, share);
            mode.efficiency
                .into_iter()
                .chain(mode.double_tag_efficiency)
                .for_each(|input| book(&mut outside, TAG_EFFICIENCIES, input, share));
        }
        book(&mut outside, OTHER_DECAYS, daughters, 1.0);
        let whole = drawn.of(yields.signal) / expected / drawn.of(daughters);

        let mut found = vec![following("branching_fraction".into(), whole.clone(), &slopes, &outside)];
        for (position, name) in (self.merged.parameters.iter().count()..).zip(&self.fraction_names) {
            let fraction: DrawSeries = self.inputs.iter().map(|inputs| inputs[position]).collect();
            let sub_decay = yields.sub_decays.get(name).copied().unwrap_or(certain);
            let mut outside = outside.clone();
            book(&mut outside, OTHER_DECAYS, sub_decay, 1.0);
            let own = Slope {
                of: ResultList::Fractions,
                name: name.clone(),
                slope: fraction[0].max(f64::MIN_POSITIVE).recip(),
            };
            let series = fraction * &whole / drawn.of(sub_decay);
            found.push(following(
                format!("{name}.branching_fraction"),
                series,
                &[&slopes[..], &[own]].concat(),
                &outside,
            ));
        }
        found
    }
}
