//! Quantities that follow from a fit, with errors from the same pseudoexperiments as its fractions.

use std::path::PathBuf;

use argand_core::ParameterSet;
use serde::Serialize;

use super::strong_phases::PhasePredictions;
use super::{Study, observables};
use crate::error::{Error, Result};
use crate::fit::draws::{DrawSeries, Draws, NamedSeries};
use crate::fit::fractions::Fractions;
use crate::fit::result::Derived;
use crate::fit::{Fit, derived_table};
use crate::model::{Model, ModelParameters};
use crate::sample::options::Options;

pub(super) const HEADING: &str = "Derived quantities";
pub(super) const ABOUT_ERRORS: &str =
    "Errors include the finite MC and the samples of learned backgrounds, and come from pseudoexperiments.";

/// What [`Fit::derive`] and [`Model::derive`] add to the polarisations, the strong phases, the asymmetries and the
/// analysis's own `derived` list.
/// Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Derivation {
    /// Names, and expressions in parameters and `fraction('NAME')`.
    pub expressions: Vec<(String, String)>,
    /// For each data set, the events that were generated for its MC; they give its efficiency.
    pub generated: Vec<u64>,
    /// A JSON file of yields, which with the efficiencies give branching fractions.
    pub yields: Option<PathBuf>,
    /// The number of equal-phase bins of a neutral meson's decay. By default 8, or the largest number in a `binning`.
    pub bins: Option<usize>,
    /// Instead of equal phases: an expression for an event's bin, or a JSON file that holds a grid of bins.
    pub binning: Option<String>,
}

impl Draws<'_> {
    fn polarisations(&self) -> Result<Vec<(String, DrawSeries)>> {
        let slopes = self.coordinates.slopes(&self.coordinates.start());
        let mut found = Vec::new();
        for (index, (channel, view)) in self.channels.iter().zip(&self.merged.views).enumerate() {
            let prefix = self.prefix(index);
            for (name, shares) in observables::polarisations(
                &channel.model,
                [&self.points[0].point.through(view), &slopes.through(view)],
            )? {
                found.extend(
                    ["longitudinal", "parallel", "perpendicular"]
                        .iter()
                        .zip(&shares)
                        .map(|(kind, share)| (format!("{prefix}{name}.{kind}"), self.linear(share))),
                );
            }
        }
        Ok(found)
    }
}

#[derive(Serialize)]
struct DerivedResult<'a> {
    derived: &'a [Derived],
    /// The names of the blinded parameters.
    blinded: &'a [&'a str],
}

/// Makes the study of some quantities, which follow from these `parameters`.
pub(super) fn study(derived: &[Derived], parameters: &ParameterSet, warnings: Vec<String>) -> Study {
    let blinded = parameters.iter().filter(|(_, parameter)| parameter.blinding.is_on());
    let blinded = Vec::from_iter(blinded.map(|(_, parameter)| parameter.name.as_str()));
    Study::new("derived", HEADING, DerivedResult { derived, blinded: &blinded }, warnings)
        .table(derived_table(derived))
        .paragraph_if(crate::fit::result::blinding_remark(&blinded))
}

fn doubts(derived: &[Derived]) -> Vec<String> {
    let is_impossible = |quantity: &&Derived| {
        quantity.name == "branching_fraction"
            && (quantity.value > 1.0 || quantity.error_total > Some(quantity.value))
    };
    let impossible = derived.iter().find(is_impossible).map(|_| {
        "`branching_fraction` is above 1, or smaller than its error; check the yields and `--generated`"
            .into()
    });
    let undefined =
        derived.iter().filter(|quantity| !quantity.value.is_finite() && !quantity.blinded).map(|quantity| {
            format!("`{}` is not a finite number; check its expression for a division by zero", quantity.name)
        });
    let nothing = derived
        .is_empty()
        .then(|| "there is nothing to derive; give `--expression`, or for a fit `--generated`".into());
    undefined.chain(impossible).chain(nothing).collect()
}

impl Draws<'_> {
    /// The study of the user's `expressions`, of what the models give unasked, and of any `further` quantities.
    /// The `unmeasurable` ones are left out.
    fn study(
        &self,
        expressions: Vec<(String, String)>,
        phases: PhasePredictions,
        further: impl FnOnce() -> Result<Vec<(String, DrawSeries)>>,
        unmeasurable: &[String],
        how: &Derivation,
    ) -> Result<Study> {
        let mut found: Vec<NamedSeries> =
            expressions.iter().map(|(name, text)| self.expression(name, text)).collect::<Result<_>>()?;
        found.extend(self.polarisations()?.into_iter().map(NamedSeries::from));
        found
            .extend(self.decay_asymmetries().into_iter().filter(|found| !unmeasurable.contains(&found.name)));
        found.extend(self.cp_asymmetries()?);
        found.extend(
            [self.kaon_asymmetries()?, phases.series, further()?].concat().into_iter().map(NamedSeries::from),
        );
        let is_clashing =
            |name: &&String| name.is_empty() || found.iter().filter(|other| other.name == **name).count() > 1;
        if let Some(name) = expressions.iter().map(|(name, _)| name).find(is_clashing) {
            return Err(Error::option(
                "--expression",
                format!("the name `{name}` is empty, or is another quantity's too; give each its own"),
            ));
        }
        let derived = Vec::from_iter(found.into_iter().map(|quantity| self.summarised(quantity)));
        let mut warnings = [doubts(&derived), phases.warnings].concat();
        if !unmeasurable.is_empty() {
            warnings.push(format!(
                "`{}` can take other values with the same intensity, so the fit has not measured them and they are left out; \
                 that needs a polarised parent, or the weak decay of a baryon in the final state",
                unmeasurable.join("`, `")
            ));
        }
        let mut study = study(&derived, &self.merged.parameters, warnings).with_strong_phases(phases.binned);
        if how.bins.is_some() || how.binning.is_some() {
            study.result["own_bins"] = true.into();
        }
        let inputs =
            Study::inputs(how.yields.clone().into_iter().chain(how.binning.iter().map(PathBuf::from)));
        Ok(Study { inputs, ..study })
    }
}

impl Model {
    /// The derived quantities at the model's values, without errors.
    pub fn derive(&self, how: &Derivation, options: &Options) -> Result<Study> {
        if !how.generated.is_empty() || how.yields.is_some() {
            return Err(Error::option(
                "--generated",
                "an efficiency needs MC; give the folder of a fit, not a model",
            ));
        }
        let paired = self.paired.clone().unwrap_or_default();
        let channels = paired.channels(self);
        let mut fractions = Fractions::default();
        for (index, channel) in channels.iter().enumerate() {
            let names = Vec::from_iter(crate::model::fraction_names(&channels, index));
            fractions.append(
                crate::fit::fractions::fractions(&channel.model, options)?,
                &names,
                Some(&channel.name).filter(|_| channels.len() > 1),
            );
        }
        let merged = ModelParameters::new(&channels)?;
        let draws = Draws::new(
            &channels,
            &merged,
            (&fractions.fractions, &fractions.interference),
            |_| None,
            options,
        )?;
        let phases = draws.strong_phases(how, &options.memory, &|channel| {
            paired.origin().side.conjugate.filter(|_| channel == 0)
        })?;
        draws.study(how.expressions.clone(), phases, || Ok(Vec::new()), &[], how)
    }
}

impl Fit {
    /// Expressions, polarisations, strong phases, asymmetries, efficiencies and branching fractions, with their errors.
    pub fn derive(&self, how: &Derivation, options: &Options) -> Result<Study> {
        options.check(self.result.fractions.len())?;
        let draws = self.draws(options)?;
        let expressions = self.listed_expressions().into_iter().chain(how.expressions.clone()).collect();
        let phases =
            draws.strong_phases(how, &options.memory, &|channel| self.result.conjugate_of(channel))?;
        let wants_efficiencies = !how.generated.is_empty() || how.yields.is_some();
        let efficiencies =
            || if wants_efficiencies { self.efficiencies(&draws, how, options) } else { Ok(Vec::new()) };
        let study = draws.study(expressions, phases, efficiencies, &draws.unmeasurable_asymmetries(), how)?;
        Ok(study.paragraph(format!("{ABOUT_ERRORS} There were {} of those.", draws.count())))
    }
}
