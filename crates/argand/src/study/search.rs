//! Building a model: chains are added while they are significant, and removed when they are not.

use std::collections::BTreeSet;

use argand_core::ParameterId;
use argand_report::{Table, fixed};
use serde::Serialize;
use serde_json::json;

use super::journal::Journal;
use super::searcher::{Action, Searcher, Tried};
use super::{FOLDER, Study, cell, quietly};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::fractions::Fraction;
use crate::fit::{Fit, fraction_table, likelihoods};
use crate::model::Model;
use crate::sample::options::Options;

/// Components whose fractions sum to more than this cancel each other.
const LARGEST_SUM: f64 = 1.5;
/// The bytes of MC amplitudes that are kept for the errors, which every step needs.
const MC_CACHE: u64 = 4 << 30;
const MODEL_FILE: &str = "search_model.json";

/// What [`Fit::search`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// In standard deviations; by default 5.
    pub threshold: f64,
    /// The candidates; by default every chain that the table and the selection rules allow.
    pub chains: Vec<String>,
}

impl Default for Search {
    fn default() -> Self {
        Self { threshold: 5.0, chains: Vec::new() }
    }
}

#[derive(Serialize)]
struct SearchResult<'a> {
    threshold: f64,
    components: &'a [String],
    added: &'a [String],
    removed: &'a [&'a str],
    nll: f64,
    delta_nll: f64,
    fractions: &'a [Fraction],
    /// The best model's file, from the fit's folder.
    model: String,
    tried: &'a [Tried],
    failed: usize,
}

/// The best selection among the candidates.
struct BestSelection {
    components: Vec<String>,
    /// The parts of their couplings, by name.
    values: Vec<(String, f64)>,
    tried: Vec<Tried>,
}

fn component_names(model: &Model) -> Vec<String> {
    model.source().basis().components.iter().map(|component| component.label.name.clone()).collect()
}

fn with_chains(model: &Model, chains: &[String]) -> Result<Model> {
    model.with_components(chains.iter().map(|chain| json!({"chain": chain, "enabled": true})).collect())
}

/// Lists the parts of the couplings that divide one component of a model among its waves.
fn wave_parameters(model: &Model, component: usize) -> Vec<ParameterId> {
    let couplings = model.source_model().wave_couplings(component).into_iter();
    couplings.flat_map(|id| model.coordinates().parameters()[id].parts).collect()
}

/// Adds every candidate to a model, and fixes all but the couplings of the components and of their waves.
fn with_all_candidates(model: &Model, chains: &[String]) -> Result<Model> {
    let whole = with_chains(model, chains).map_err(|error| {
        Error::option(
            "--chain",
            format!("the candidates cannot be added, so name fewer or other ones: {error}"),
        )
    })?;
    let names = component_names(&whole);
    let parameters = whole.coordinates().parameters();
    let of_waves = Vec::from_iter((0..names.len()).flat_map(|component| wave_parameters(&whole, component)));
    whole.with_fixed(|id: ParameterId| {
        !of_waves.contains(&id) && !names.iter().any(|component| parameters[id].is_part_of(component))
    })
}

/// Searches among the components of the `whole` analysis, starting from those of `model`.
fn best_selection(
    whole: &Analysis,
    model: &Model,
    threshold: f64,
    journal: &Journal,
    options: &Options,
) -> Result<BestSelection> {
    let joint = whole.joint()?;
    let mut staged = whole.staged(&joint, options)?;
    staged.iter_mut().for_each(|set| set.mc_cache = MC_CACHE);
    let mut likelihoods = likelihoods(whole, &joint, &staged)?;
    likelihoods.iter_mut().for_each(|likelihood| likelihood.unpack(&joint.start()));

    let names = component_names(&whole.channels[0].model);
    let free = Vec::from_iter(joint.coordinates.free().iter().map(|id| &joint.coordinates.parameters()[*id]));
    let variables_of = |component: &String| {
        (0..free.len()).filter(|variable| free[*variable].is_part_of(component)).collect()
    };
    let variables_of_waves = |component: usize| {
        let parameters = wave_parameters(&whole.channels[0].model, component).into_iter();
        BTreeSet::from_iter(
            parameters.filter_map(|id| joint.coordinates.variable(joint.views[0].reals[id.0])),
        )
    };
    let mut searcher = Searcher {
        analysis: whole,
        joint: &joint,
        likelihoods: &likelihoods,
        names: names.clone(),
        variables: names.iter().map(variables_of).collect(),
        wave_variables: (0..names.len()).map(variables_of_waves).collect(),
        threshold,
        journal,
        options,
        tried: Vec::new(),
    };
    let present = component_names(model);
    let first_components = (0..names.len()).filter(|index| present.contains(&names[*index])).collect();
    let start = searcher.fit(first_components, vec![joint.coordinates.start()], 0)?;
    let start = start.ok_or_else(|| {
        model.error("with its shapes fixed the fit finds no minimum; fit again with more `--starts`")
    })?;
    let best = searcher.run(start)?;

    let components = Vec::from_iter(best.components.iter().map(|index| names[*index].clone()));
    let reported = joint.coordinates.reported(&best.x).values;
    let values = searcher.variables_of(&best.components).into_iter();
    let values = values.map(|variable| (free[variable].name.clone(), reported[variable])).collect();
    Ok(BestSelection { components, values, tried: searcher.tried })
}

/// Warns if the components of a fit largely cancel each other.
fn about_cancelling(found: &Fit) -> Option<String> {
    let components = found.result.fractions.iter().filter(|fraction| !fraction.group);
    let sum: f64 = components.map(|fraction| fraction.value).sum();
    let worst = found.result.interference.iter().min_by(|a, b| a.value.total_cmp(&b.value))?;
    let [first, second] = &worst.names;
    (sum > LARGEST_SUM).then(|| {
        format!(
            "the best model's fractions sum to {:.0}%, and `{first}` and `{second}` cancel by {:.0}%; such large interference is often unphysical, so try the search without one of them",
            100.0 * sum,
            -100.0 * worst.value
        )
    })
}

fn step_row(trial: &Tried) -> Vec<String> {
    let verb = match trial.action {
        Action::Add => "add",
        Action::Remove => "remove",
        Action::Swap => "swap",
    };
    let replaced = trial.replaces.as_ref().map_or(String::new(), |old| format!(" for {old}"));
    vec![
        format!("{verb} {}{replaced}", trial.name),
        cell(trial.delta_nll, 1),
        trial.sigma.map_or(String::new(), |sigma| fixed(sigma, 1)),
        if trial.accepted { "yes" } else { "no" }.into(),
    ]
}

/// Lists, for each step, the change that was made or that came closest.
fn step_table(tried: &[Tried]) -> Table {
    let shown = tried.chunk_by(|a, b| a.step == b.step).filter_map(|step| {
        step.iter()
            .find(|trial| trial.accepted)
            .or(step.first().filter(|trial| trial.action != Action::Remove))
    });
    Table::of_numbers(["Step", "ΔNLL", "σ", "Done"], shown.map(step_row))
}

impl SearchResult<'_> {
    /// Makes the study of a search from `fit` among so many `candidates`, which has `found` its best model.
    fn study(&self, fit: &Fit, found: &Fit, candidates: usize) -> Study {
        let mut warnings = found.result.warnings.clone();
        warnings.extend(about_cancelling(found));
        warnings.extend(fit.outdated());
        warnings.extend(
            (self.failed > 0)
                .then(|| format!("{} trials found no minimum, and count as rejected", self.failed)),
        );
        let about = format!(
            "Candidates: {candidates}. Added at {}σ: {}. Removed: {}. The NLL changed by {:.1}. The best model is {}, and every trial is in the study's own file beside it.",
            self.threshold,
            self.added.len(),
            self.removed.len(),
            -self.delta_nll,
            self.model
        );
        let mut study = Study::new("search", "Search for components", self, warnings)
            .table(step_table(self.tried))
            .table(fraction_table(self.fractions))
            .paragraph(about);
        study.files.push((MODEL_FILE.into(), found.model().to_json()));
        study
    }
}

impl Fit {
    /// Adds the chains that are significant, and removes the components that are not. The study holds the best model.
    pub fn search(&self, search: &Search, options: &Options) -> Result<Study> {
        if self.channels.len() > 1
            || self.analysis()?.datasets.iter().any(|set| set.origin.partner().is_some())
            || self.model().source_model().candidates().is_none()
        {
            return Err(self.model().error("a search adds chains to one isobar or helicity model; fit that model's data sets alone, without those in which both mesons are modelled, and for other sources use `significance`"));
        }
        if !(0.5..=100.0).contains(&search.threshold) {
            return Err(Error::option("--threshold", "give it in standard deviations, from 0.5 to 100"));
        }
        let analysis = self.baseline(options)?;
        // A weak reference could not be removed, so the strongest component takes its place.
        let fractions = Vec::from_iter(self.result.fractions.iter().map(|fraction| fraction.value));
        let model = &self.model().with_strong_reference(&fractions)?;
        let chains = if search.chains.is_empty() {
            model.source_model().candidates().unwrap_or_default()
        } else {
            search.chains.clone()
        };
        let whole = analysis.with_model(0, with_all_candidates(model, &chains)?)?;
        let journal = Journal::open(self, "search", &json!([chains, options.seed]))?;
        let BestSelection { components, values, tried } =
            best_selection(&whole, model, search.threshold, &journal, options)?;

        let present = component_names(model);
        let added = Vec::from_iter(components.iter().filter(|name| !present.contains(name)).cloned());
        let removed =
            Vec::from_iter(present.iter().filter(|name| !components.contains(name)).map(String::as_str));
        let found = analysis
            .with_model(0, with_chains(model, &added)?.without(&removed)?)?
            .with_values(values)?
            .fit_without_regions(&Options { starts: 1, ..quietly(options) })?;
        let result = SearchResult {
            threshold: search.threshold,
            components: &components,
            added: &added,
            removed: &removed,
            nll: found.result.nll,
            delta_nll: self.result.nll - found.result.nll,
            fractions: &found.result.fractions,
            model: format!("{FOLDER}/{MODEL_FILE}"),
            tried: &tried,
            failed: tried.iter().filter(|trial| trial.delta_nll.is_none()).count(),
        };
        Ok(result.study(self, &found, chains.len()).resuming(&journal))
    }
}
