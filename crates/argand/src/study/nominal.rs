//! The fit that systematic variations are compared with, and the shifts that each one's fit shows against it.

use std::sync::{Arc, Mutex, PoisonError};

use argand_fractions::SharedPoints;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::budget::{Budget, BudgetRow, ResultList, Shift, Variation, VariedSource};
use super::observables::{mc_sums, mean_intensity};
use crate::analysis::systematic_sources::{Alteration, SystematicSource};
use crate::analysis::{Analysis, DataSet, FitParameters};
use crate::error::Result;
use crate::fit::result::{Derived, FitResult, Status};
use crate::fit::{Comparison, Fit, VariationScope, VariedFit, wrapped};
use crate::model::Model;
use crate::sample::options::Options;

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

/// Returns the sum of weight times a `model`'s intensity over a data set's MC.
fn mc_intensity(set: &DataSet, model: &Model, options: &Options) -> Result<f64> {
    Ok(mc_sums(set, model.frozen_source(), &model.point(), options)?.0.number())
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
pub(super) struct VariationOutcome {
    failure: Option<String>,
    /// For each of the fit's quantities that it has too: the shift, and how far chance would move it.
    shifts: Vec<Option<[f64; 2]>>,
    warnings: Vec<String>,
}

/// A fit with all that takes an integral over phase space, integrated in one way.
struct Integrated {
    fit: Fit,
    /// What the models give unasked, each after its true value.
    of_models: Vec<(f64, Derived)>,
    /// Each model's mean intensity, if the data sets have efficiencies.
    mean_intensities: Vec<f64>,
}

impl Integrated {
    /// Takes a fit of the `analysis` whose fractions have been integrated as the `comparison` says.
    fn new(fit: Fit, analysis: &Analysis, comparison: Comparison<'_>, options: &Options) -> Result<Self> {
        let mean = |channel: usize| {
            let model = &fit.channels[channel].model;
            let mean = mean_intensity(
                model,
                model.frozen_source(),
                [&model.point(); 2],
                &|source, points, region| comparison.means(channel, source, points, region),
            );
            Ok(mean?.number())
        };
        let channels = (0..fit.channels.len()).filter(|_| analysis.has_plain_efficiencies());
        let mean_intensities = channels.map(mean).collect::<Result<_>>()?;
        Ok(Self { of_models: fit.quantities_of_models(comparison, options)?, mean_intensities, fit })
    }

    /// The shift of each derived quantity. These come from true values, since an offset need not cancel in them.
    fn derived_shifts_from(&self, nominal: &Self) -> Result<IndexMap<String, f64>> {
        let mut shifts = self.fit.expression_shifts_from(&nominal.fit)?;
        for (value, Derived { name, .. }) in &self.of_models {
            let nominal = nominal.of_models.iter().find(|(_, other)| other.name == *name);
            // A share or an asymmetry moves by less than π, so only a phase is wrapped.
            shifts.extend(nominal.map(|(nominal, _)| (name.clone(), wrapped(value - nominal))));
        }
        Ok(shifts)
    }
}

/// The fit that variations are compared with.
pub(super) struct Nominal<'a> {
    analysis: &'a Analysis,
    joint: FitParameters,
    fit: &'a Fit,
    quantities: Quantities,
    points: Vec<SharedPoints>,
    on_shared_points: Arc<Integrated>,
    /// This is integrated when a variation first needs it.
    on_own_points: Mutex<Option<Arc<Integrated>>>,
    /// Each data set's [`mc_intensity`], if they have efficiencies.
    mc_intensities: Vec<f64>,
    options: &'a Options,
}

impl<'a> Nominal<'a> {
    pub(super) fn new(analysis: &'a Analysis, fit: &'a Fit, options: &'a Options) -> Result<Self> {
        let points = fit.shared_points()?;
        let shared = Comparison::Shared(&points);
        let integrated = Integrated::new(fit.integrated_for(shared, options)?, analysis, shared, options)?;
        let with_efficiency = analysis.datasets.iter().filter(|_| analysis.has_plain_efficiencies());
        Ok(Self {
            analysis,
            joint: analysis.joint()?,
            fit,
            quantities: quantities(&fit.result, &fit.quantities_of_models(Comparison::Separate, options)?),
            points,
            on_shared_points: Arc::new(integrated),
            on_own_points: Mutex::default(),
            mc_intensities: with_efficiency
                .map(|set| mc_intensity(set, &fit.channels[set.channel].model, options))
                .collect::<Result<_>>()?,
            options,
        })
    }

    fn integrated_for(&self, comparison: Comparison<'_>) -> Result<Arc<Integrated>> {
        // The lock is not held over the work, in which this thread may take up another variation.
        let known = || self.on_own_points.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = match comparison {
            Comparison::Shared(_) => Some(self.on_shared_points.clone()),
            Comparison::Separate => known().clone(),
        };
        if let Some(integrated) = earlier {
            return Ok(integrated);
        }
        let options = Options { draws: 0, ..self.options.clone() };
        let integrated = Integrated::new(
            self.fit.integrated_for(comparison, &options)?,
            self.analysis,
            comparison,
            &options,
        )?;
        Ok(known().insert(Arc::new(integrated)).clone())
    }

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

    /// Returns the relative change of each data set's efficiency. Another selection would change the yields too, and
    /// another MC file has other generated events, so for those only the change of the model counts.
    fn efficiency_shifts(
        &self,
        [nominal, varied]: [&Integrated; 2],
        mc_intensities: &[f64],
        resampling: Resampling,
    ) -> Result<IndexMap<String, f64>> {
        let analysis = varied.fit.analysis()?;
        let mut shifts = IndexMap::new();
        let sets = analysis.datasets.iter().zip(&self.analysis.datasets).take(self.mc_intensities.len());
        for (index, (own, set)) in sets.enumerate() {
            let is_comparable =
                !(resampling.selects || resampling.replaces_mc) && own.generator() == set.generator();
            let selected = if is_comparable && own.resolution.is_none() && analysis.has_plain_efficiencies() {
                mc_intensities[index]
            } else {
                mc_intensity(if is_comparable { own } else { set }, analysis.model_of(own), self.options)?
            };
            let efficiency = selected / varied.mean_intensities[own.channel];
            shifts.insert(
                set.name.clone(),
                efficiency * nominal.mean_intensities[set.channel] / self.mc_intensities[index] - 1.0,
            );
        }
        Ok(shifts)
    }

    fn compared(&self, change: &Alteration) -> Result<VariationOutcome> {
        let analysis = change.applied(self.analysis)?.without_report();
        let resampling = Resampling::between(self.analysis, &analysis);
        let has_errors = resampling != Resampling::default();
        let options =
            Options { draws: if has_errors { self.options.draws } else { 0 }, ..self.options.clone() };
        let scope = VariationScope {
            checks_samples: matches!(change, Alteration::Written(_)),
            has_errors,
            points: &self.points,
        };
        let VariedFit { fit, mc_intensities } = analysis.fit_as_variation(scope, &options)?;
        let has_new_hole =
            fit.result.status == Status::SelectionsDiffer && self.fit.result.status != fit.result.status;
        if !fit.result.status.has_covariance() || has_new_hole {
            return Ok(VariationOutcome {
                failure: fit.result.warnings.first().cloned(),
                ..VariationOutcome::default()
            });
        }
        let comparison = Comparison::of(&fit.channels, &self.points);
        let before = self.integrated_for(comparison)?;
        let after = Integrated::new(fit, self.analysis, comparison, &options)?;
        let mut varied = quantities(&after.fit.result, &after.of_models);
        if self.has_other_reference(&after.fit.result, change) {
            varied.retain(|(list, name), _| *list != ResultList::Parameters || !self.joint.is_coupling(name));
        }
        let unvaried = quantities(&before.fit.result, &before.of_models);
        let derived = after.derived_shifts_from(&before)?;
        let efficiencies = self.efficiency_shifts([&before, &after], &mc_intensities, resampling)?;
        let shift = |(key, nominal): (&(ResultList, String), &VariedQuantity)| {
            let varied = varied.get(key)?;
            let gap = varied.row.value? - unvaried.get(key)?.row.value?;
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

    pub(super) fn outcome(&self, change: &Alteration) -> VariationOutcome {
        self.compared(change).unwrap_or_else(|error| VariationOutcome {
            failure: Some(error.to_string()),
            ..VariationOutcome::default()
        })
    }

    /// The `outcomes` are in the order of the sources' variations.
    pub(super) fn budget(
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
