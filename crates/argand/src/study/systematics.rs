//! How the result moves when each assumption is varied.

use std::ops::ControlFlow;
use std::path::PathBuf;

use argand_fractions::MeanIntensities;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::assumptions::FixedValues;
use super::budget::{Budget, BudgetRow, ResultList, Shift, Variation, VariedSource};
use super::observables::selected_rate;
use super::{Study, quietly};
use crate::analysis::systematic_sources::{Alteration, SystematicSource, written_sources};
use crate::analysis::{Analysis, DataSet, FitParameters};
use crate::error::Result;
use crate::fit::result::{Derived, FitResult, Status};
use crate::fit::{Fit, wrapped};
use crate::model::Model;
use crate::run::keys::KeyEntry;
use crate::sample::options::Options;

/// What [`Fit::systematics`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Systematics {
    /// A JSON file whose list `systematics` replaces the one that the fit's analysis had.
    pub variations: Option<PathBuf>,
}

/// One number of a result, with its statistical errors.
struct VariedQuantity {
    row: BudgetRow,
    /// The part of its error from the MC.
    mc: Option<f64>,
}

type Quantities = IndexMap<(ResultList, String), VariedQuantity>;

fn quantities(result: &FitResult, of_models: &[(f64, Derived)]) -> Quantities {
    let row = |name: &str, value: f64, error_total, error, error_background| BudgetRow {
        name: name.into(),
        value: Some(value),
        error_total,
        error,
        error_background,
        ..BudgetRow::default()
    };
    let mut all = Quantities::new();
    let mut add = |list: ResultList, row: BudgetRow, mc: Option<f64>| {
        all.insert((list, row.name.clone()), VariedQuantity { row, mc })
    };
    for parameter in &result.parameters {
        let error = parameter.error.zip(parameter.error_mc).map(|(data, mc)| data.hypot(mc));
        let row =
            row(&parameter.name, parameter.value, parameter.error_total, error, parameter.error_background);
        add(
            ResultList::Parameters,
            BudgetRow { blinded: parameter.blinded, observed: parameter.observed, ..row },
            parameter.error_mc,
        );
    }
    for fraction in &result.fractions {
        let row = row(
            &fraction.name,
            fraction.value,
            fraction.error_total,
            fraction.error,
            fraction.error_background,
        );
        add(ResultList::Fractions, row, fraction.error_mc);
    }
    for derived in result.derived.iter().chain(of_models.iter().map(|(_, derived)| derived)) {
        add(ResultList::Derived, derived.into(), derived.error_mc);
    }
    for set in &result.datasets {
        add(ResultList::Efficiencies, row(&set.name, 0.0, None, None, None), None);
    }
    all
}

/// Returns a number in proportion to a data set's efficiency for the events of a `model`.
fn relative_efficiency(set: &DataSet, model: &Model, options: &Options) -> Result<f64> {
    let point = model.point();
    Ok(selected_rate(set, (model, model.frozen_source()), [&point; 2], MeanIntensities::coarse, options)?
        .sum
        .number())
}

/// Which of a fit's events a variation changes. That alone moves the result, by chance.
#[derive(Clone, Copy, Default, PartialEq)]
struct Resampling {
    /// Whether it keeps more or fewer of the same events.
    selects: bool,
    replaces_mc: bool,
    replaces_background: bool,
}

impl Resampling {
    fn between(nominal: &Analysis, varied: &Analysis) -> Self {
        let mut changes = Self::default();
        for (before, after) in nominal.datasets.iter().zip(&varied.datasets) {
            changes.selects |= !before.data.is_same(&after.data);
            changes.replaces_mc |= !before.mc.shares_files_with(&after.mc);
            changes.selects |=
                before.mc.shares_files_with(&after.mc) && !before.mc.is_selected_like(&after.mc);
            for (before, after) in before.backgrounds.iter().zip(&after.backgrounds) {
                let Some((before, after)) = before.density.sample().zip(after.density.sample()) else {
                    continue;
                };
                changes.replaces_background |= !before.shares_files_with(after);
                changes.selects |= before.shares_files_with(after) && !before.is_selected_like(after);
            }
        }
        changes
    }

    /// The standard deviation that chance gives to a shift. Two independent samples add their variances, and those
    /// of a sample and a part of it subtract.
    fn scatter(self, nominal: &VariedQuantity, varied: &VariedQuantity) -> f64 {
        let variance = |error: Option<f64>| error.unwrap_or(0.0).powi(2);
        let of_replaced = |quantity: &VariedQuantity| {
            let mc = variance(quantity.mc.filter(|_| self.replaces_mc));
            mc + variance(quantity.row.error_background.filter(|_| self.replaces_background))
        };
        let of_kept = |quantity: &VariedQuantity| variance(quantity.row.error_total) - of_replaced(quantity);
        let has_errors = nominal.row.error_total.is_some() && varied.row.error_total.is_some();
        let nested =
            if self.selects && has_errors { (of_kept(varied) - of_kept(nominal)).abs() } else { 0.0 };
        (of_replaced(nominal) + of_replaced(varied) + nested).sqrt()
    }
}

/// What one variation's fit found.
#[derive(Default, Serialize, Deserialize)]
struct VariationOutcome {
    failure: Option<String>,
    /// For each of the fit's quantities that it has too: the shift, and how far chance would move it.
    shifts: Vec<Option<[f64; 2]>>,
    warnings: Vec<String>,
}

/// The fit that variations are compared with.
struct Nominal<'a> {
    analysis: &'a Analysis,
    joint: FitParameters,
    fit: &'a Fit,
    quantities: Quantities,
    /// The true values of what the models give unasked.
    of_models: IndexMap<String, f64>,
    /// Each data set's relative efficiency, if they have any.
    efficiencies: Vec<f64>,
    options: Options,
}

impl Nominal<'_> {
    /// Whether a component that had a free phase has become the reference, so that couplings cannot be compared.
    fn has_other_reference(&self, varied: &FitResult, change: &Alteration) -> bool {
        let is_lost = |name: String| {
            self.fit.result.parameter(&name).is_some()
                && varied.parameter(&name).is_none()
                && !change.sets(&name)
        };
        varied
            .fractions
            .iter()
            .any(|fraction| ["phase", "im"].iter().any(|key| is_lost(format!("{}.{key}", fraction.name))))
    }

    fn is_angle(&self, name: &str) -> bool {
        let parameters = self.joint.coordinates.parameters();
        parameters.find(name).is_some_and(|id| parameters[id].periodic)
    }

    /// The shift of each derived quantity. These come from true values, since an offset need not cancel in them.
    fn derived_shifts(&self, varied: &Fit, of_models: &[(f64, Derived)]) -> Result<IndexMap<String, f64>> {
        let mut shifts = varied.expression_shifts_from(self.fit)?;
        for (value, Derived { name, .. }) in of_models {
            // A share or an asymmetry moves by less than π, so only a phase is wrapped.
            shifts.extend(self.of_models.get(name).map(|nominal| (name.clone(), wrapped(value - nominal))));
        }
        Ok(shifts)
    }

    /// Returns the relative change of each data set's efficiency. Another selection would change the yields too, and
    /// another MC file has other generated events, so for those only the change of the model counts.
    fn efficiency_shifts(&self, varied: &Fit, resampling: Resampling) -> Result<IndexMap<String, f64>> {
        let analysis = varied.analysis()?;
        let mut shifts = IndexMap::new();
        for ((own, set), nominal) in
            analysis.datasets.iter().zip(&self.analysis.datasets).zip(&self.efficiencies)
        {
            let is_comparable =
                !(resampling.selects || resampling.replaces_mc) && own.generator() == set.generator();
            let efficiency = relative_efficiency(
                if is_comparable { own } else { set },
                analysis.model_of(own),
                &self.options,
            )?;
            shifts.insert(set.name.clone(), efficiency / nominal - 1.0);
        }
        Ok(shifts)
    }

    fn compared(&self, change: &Alteration) -> Result<VariationOutcome> {
        let analysis = change.applied(self.analysis)?.without_report();
        let resampling = Resampling::between(self.analysis, &analysis);
        let draws = if resampling == Resampling::default() { 0 } else { self.options.draws };
        let options = Options { draws, ..self.options.clone() };
        let fit = analysis.fit_without_regions(&options)?;
        let result = &fit.result;
        let has_new_hole =
            result.status == Status::SelectionsDiffer && self.fit.result.status != result.status;
        if !result.status.has_covariance() || has_new_hole {
            return Ok(VariationOutcome {
                failure: result.warnings.first().cloned(),
                ..VariationOutcome::default()
            });
        }
        let of_models =
            if self.of_models.is_empty() { Vec::new() } else { fit.quantities_of_models(&options)? };
        let mut varied = quantities(result, &of_models);
        if self.has_other_reference(result, change) {
            varied.retain(|(list, name), _| *list != ResultList::Parameters || !self.joint.is_coupling(name));
        }
        let derived = self.derived_shifts(&fit, &of_models)?;
        let efficiencies = self.efficiency_shifts(&fit, resampling)?;
        let shift = |(key, nominal): (&(ResultList, String), &VariedQuantity)| {
            let varied = varied.get(key)?;
            let gap = varied.row.value? - nominal.row.value?;
            let shift = match key {
                (ResultList::Parameters, name) if self.is_angle(name) => wrapped(gap),
                (ResultList::Derived, name) => *derived.get(name)?,
                (ResultList::Efficiencies, name) => *efficiencies.get(name)?,
                _ => gap,
            };
            shift.is_finite().then(|| [shift, resampling.scatter(nominal, varied)])
        };
        let about_samples = |analysis: &Analysis| {
            let samples = analysis.datasets.iter().flat_map(|set| set.samples());
            IndexSet::<String>::from_iter(samples.flat_map(|(_, sample)| sample.warnings()))
        };
        Ok(VariationOutcome {
            failure: None,
            shifts: self.quantities.iter().map(shift).collect(),
            warnings: about_samples(&analysis).difference(&about_samples(self.analysis)).cloned().collect(),
        })
    }

    fn outcome(&self, change: &Alteration) -> VariationOutcome {
        self.compared(change).unwrap_or_else(|error| VariationOutcome {
            failure: Some(error.to_string()),
            ..VariationOutcome::default()
        })
    }

    /// The `outcomes` are in the order of the sources' variations.
    fn budget(
        &self,
        sources: &[SystematicSource],
        outcomes: Vec<VariationOutcome>,
        not_varied: Vec<String>,
    ) -> Budget {
        let shift = |(found, (list, name)): (Option<[f64; 2]>, &(ResultList, String))| Shift {
            of: *list,
            name: name.clone(),
            shift: found.map(|[shift, _]| shift),
            scatter: found.map(|[_, scatter]| scatter),
        };
        let variation = |((name, _), outcome): (&(String, Alteration), VariationOutcome)| {
            let all = outcome.shifts.into_iter().zip(self.quantities.keys()).map(shift);
            let (efficiencies, shifts) = all.partition(|shift| shift.of == ResultList::Efficiencies);
            Variation {
                name: name.clone(),
                failure: outcome.failure,
                warnings: outcome.warnings,
                shifts,
                efficiencies,
            }
        };
        let mut outcomes = outcomes.into_iter();
        let varied = |source: &SystematicSource| VariedSource {
            source: source.name.clone(),
            column: source.column.clone(),
            combine: source.combine,
            sets: source.parameters(),
            is_added: false,
            variations: source.variations.iter().zip(&mut outcomes).map(variation).collect(),
        };
        let rows = |wanted: ResultList| {
            let listed = self.quantities.iter().filter(|((list, _), _)| *list == wanted);
            listed.map(|(_, quantity)| quantity.row.clone()).collect()
        };
        Budget {
            parameters: rows(ResultList::Parameters),
            fractions: rows(ResultList::Fractions),
            derived: rows(ResultList::Derived),
            sources: sources.iter().map(varied).collect(),
            not_varied,
            ..Budget::default()
        }
    }
}

impl Fit {
    fn listed_sources(&self, how: &Systematics, options: &Options) -> Result<Vec<SystematicSource>> {
        let listed = match &how.variations {
            Some(path) => Some(KeyEntry::read(path, &options.memory)?.at("systematics")),
            None => self.analysis_key("systematics"),
        };
        listed.as_ref().map_or(Ok(Vec::new()), written_sources)
    }

    /// Fits again with each assumption varied.
    pub fn systematics(&self, how: &Systematics, options: &Options) -> Result<Study> {
        let written = self.listed_sources(how, options)?;
        let analysis = self.baseline(options)?;
        let FixedValues { mut sources, not_varied } = FixedValues::new(&analysis, &written)?;
        // A fault in what the user wrote shows before any time is spent.
        let mut inputs = Vec::from_iter(how.variations.clone());
        for (_, change) in written.iter().flat_map(|source| &source.variations) {
            inputs.extend(change.files(&analysis)?);
        }
        let inputs = Study::inputs(inputs);
        sources.extend(written);

        let inner = Options { starts: options.fixed_starts().unwrap_or(1), ..quietly(options) };
        // The variations of a fit that an earlier method made must not be booked for the change of method.
        let is_current = self.result.provenance.method == crate::fit::result::METHOD;
        let refit = (!is_current)
            .then(|| analysis.clone().without_report().fit_without_regions(&inner))
            .transpose()?;
        let fit = refit.as_ref().unwrap_or(self);
        let of_models = fit.quantities_of_models(&inner)?;
        let with_efficiency = analysis.datasets.iter().filter(|_| analysis.has_plain_efficiencies());
        let efficiencies = with_efficiency
            .map(|set| relative_efficiency(set, &fit.channels[set.channel].model, &inner))
            .collect::<Result<_>>()?;
        let fingerprint = self.yields_fingerprint();
        let of_yields = (fingerprint != 0).then(|| self.derivations_of_yields(&inner)).transpose()?;
        let nominal = Nominal {
            analysis: &analysis,
            joint: analysis.joint()?,
            fit,
            quantities: quantities(&fit.result, &of_models),
            of_models: of_models.into_iter().map(|(value, derived)| (derived.name, value)).collect(),
            efficiencies,
            options: inner,
        };

        let changes: Vec<(&SystematicSource, &String, &Alteration)> = sources
            .iter()
            .flat_map(|source| source.variations.iter().map(move |(name, change)| (source, name, change)))
            .collect();
        let key = |(source, name, change): &(&SystematicSource, &String, &Alteration)| {
            json!([source.name, name, change.applied(&analysis).and_then(|varied| varied.fingerprint()).ok()])
        };
        let keys: Vec<Value> = changes.par_iter().map(key).collect();
        let settings = json!([options.seed, nominal.options.starts, self.assumptions()]);
        let work = |index: usize| Ok(nominal.outcome(changes[index].2));
        let (outcomes, journal) =
            match self.divided(("systematics", "varying assumptions"), (&settings, &keys), options, work)? {
                ControlFlow::Continue(all) => all,
                ControlFlow::Break(shard) => return Ok(shard),
            };
        let budget = Budget {
            of_yields: of_yields.map(|derived| (fingerprint, derived)),
            ..nominal.budget(&sources, outcomes, not_varied)
        };
        let study = budget.completed(self, None, None).study(self.outdated());
        Ok(Study { inputs, ..study }.resuming(&journal))
    }
}
