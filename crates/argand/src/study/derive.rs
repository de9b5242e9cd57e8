//! Quantities that follow from a fit, with errors from the same pseudoexperiments as its fractions.

use std::path::PathBuf;

use argand_core::ParameterSet;
use argand_fractions::MeanIntensities;
use serde::{Deserialize, Serialize};

use super::branching::Following;
use super::budget::ResultList;
use super::followers::{Sensitivity, Slope};
use super::strong_phases::{BinnedPhases, PhasePredictions};
use super::{Study, observables};
use crate::error::{Error, Result};
use crate::fit::draws::{DrawSeries, Draws, NamedSeries};
use crate::fit::fractions::Fractions;
use crate::fit::result::Derived;
use crate::fit::{Comparison, Fit, derived_table};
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
    /// They are integrated precisely, unless a `comparison` says otherwise.
    fn polarisations(&self, comparison: Option<Comparison<'_>>) -> Result<Vec<(String, DrawSeries)>> {
        let x = self.coordinates.start();
        // Without pseudoexperiments there are no errors, and so no use for derivatives.
        let slopes =
            if self.count() == 0 { self.coordinates.values(&x) } else { self.coordinates.slopes(&x) };
        let mut found = Vec::new();
        for (index, (channel, view)) in self.channels.iter().zip(&self.merged.views).enumerate() {
            let prefix = self.prefix(index);
            for (name, shares) in observables::polarisations(
                &channel.model,
                [&self.points[0].point.through(view), &slopes.through(view)],
                &|source, points, region| match comparison {
                    Some(comparison) => comparison.means(index, source, points, region),
                    None => MeanIntensities::new(source, points, region),
                },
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

/// What a run of `derive` holds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Derivations {
    pub(super) derived: Vec<Derived>,
    pub(super) sensitivities: Vec<Sensitivity>,
    pub(super) strong_phases: Vec<BinnedPhases>,
    pub(super) own_bins: bool,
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
    /// Computes what the models give unasked, but for the `unmeasurable` quantities.
    fn of_models(
        &self,
        phases: Vec<(String, DrawSeries)>,
        unmeasurable: &[String],
        comparison: Option<Comparison<'_>>,
    ) -> Result<Vec<NamedSeries>> {
        let mut found = Vec::from_iter(self.polarisations(comparison)?.into_iter().map(NamedSeries::from));
        found
            .extend(self.decay_asymmetries().into_iter().filter(|found| !unmeasurable.contains(&found.name)));
        found.extend(self.cp_asymmetries()?);
        found.extend([self.kaon_asymmetries()?, phases].concat().into_iter().map(NamedSeries::from));
        Ok(found)
    }

    fn sensitivity(&self, name: &str, expression: &str) -> Sensitivity {
        let parameters = self.merged.parameters.names();
        let slope = |(input, slope): (usize, f64)| match input.checked_sub(parameters.len()) {
            None => Slope { of: ResultList::Parameters, name: parameters[input].to_string(), slope },
            Some(fraction) => {
                Slope { of: ResultList::Fractions, name: self.fraction_names[fraction].clone(), slope }
            }
        };
        let slopes = self.expression_slopes(expression).into_iter().map(slope).collect();
        Sensitivity { name: name.into(), slopes, outside: Default::default() }
    }

    /// The study of the user's `expressions`, of what the models give unasked, and of any `further` quantities.
    /// The `unmeasurable` ones are left out.
    fn study(
        &self,
        expressions: Vec<(String, String)>,
        phases: PhasePredictions,
        further: impl FnOnce() -> Result<Vec<Following>>,
        unmeasurable: &[String],
        how: &Derivation,
    ) -> Result<Study> {
        let mut found: Vec<NamedSeries> =
            expressions.iter().map(|(name, text)| self.expression(name, text)).collect::<Result<_>>()?;
        // The slopes of a blinded quantity could give it away.
        let open = expressions
            .iter()
            .zip(&found)
            .filter(|(_, found)| found.blinded.is_none() && found.series[0].is_finite());
        let mut sensitivities = Vec::from_iter(open.map(|((name, text), _)| self.sensitivity(name, text)));
        sensitivities.retain(|follower| follower.slopes.iter().all(|slope| slope.slope.is_finite()));
        found.extend(self.of_models(phases.series, unmeasurable, None)?);
        for (series, sensitivity) in further()? {
            found.push(NamedSeries::from((sensitivity.name.clone(), series)));
            sensitivities.push(sensitivity);
        }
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
        study.result["sensitivities"] = serde_json::json!(sensitivities);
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
        let efficiencies = || self.rates_of_decay(&draws, how, options);
        let study = draws.study(expressions, phases, efficiencies, &draws.unmeasurable_asymmetries(), how)?;
        Ok(study.paragraph(format!("{ABOUT_ERRORS} There were {} of those.", draws.count())))
    }

    /// Returns the quantities that its models give unasked, each after its true value. Their integrals are coarse, which
    /// is enough for differences between fits.
    pub(super) fn quantities_of_models(
        &self,
        comparison: Comparison<'_>,
        options: &Options,
    ) -> Result<Vec<(f64, Derived)>> {
        let draws = self.draws(options)?;
        let phases = draws.strong_phases(&Derivation::default(), &options.memory, &|channel| {
            self.result.conjugate_of(channel)
        })?;
        let found = draws.of_models(phases.series, &draws.unmeasurable_asymmetries(), Some(comparison))?;
        Ok(found.into_iter().map(|quantity| (quantity.series[0], draws.summarised(quantity))).collect())
    }

    /// Returns what the analysis's own `generated` and `yields` give.
    pub(super) fn derivations_of_yields(&self, options: &Options) -> Result<Derivations> {
        let draws = self.draws(options)?;
        let summarised = |(series, follower): Following| {
            (draws.summarised((follower.name.clone(), series).into()), follower)
        };
        let (derived, sensitivities) =
            self.rates_of_decay(&draws, &Derivation::default(), options)?.into_iter().map(summarised).unzip();
        Ok(Derivations { derived, sensitivities, ..Derivations::default() })
    }
}
