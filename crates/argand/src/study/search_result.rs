//! What a search found: its best model, the steps that led there, and the rivals.

use argand_report::{Table, fixed};
use serde::Serialize;

use super::new_states::{FoundState, FoundStates, state_table};
use super::searcher::{Action, Searcher, Tried};
use super::{FOLDER, Study, cell};
use crate::fit::fractions::Fraction;
use crate::fit::{Fit, RIVAL_MARGIN, fraction_table};

/// Components whose fractions sum to more than this cancel each other.
const LARGEST_SUM: f64 = 1.5;
/// A model whose BIC lies within this of the best one's is not excluded by three standard deviations.
const BIC_MARGIN: f64 = 2.0 * RIVAL_MARGIN;
const MOST_RIVALS: usize = 10;
const MODEL_FILE: &str = "search_model.json";

/// A model that differs from the best by one step, and fits about as well. Each number is its own less the best one's.
#[derive(Serialize)]
struct Rival {
    change: String,
    delta_nll: f64,
    delta_parameters: f64,
    delta_aic: f64,
    delta_bic: f64,
}

#[derive(Serialize)]
pub(super) struct SearchResult<'a> {
    threshold: f64,
    candidates: usize,
    components: Vec<String>,
    added: Vec<String>,
    removed: Vec<String>,
    nll: f64,
    delta_nll: f64,
    aic: f64,
    bic: f64,
    fractions: &'a [Fraction],
    /// The best model's file, from the fit's folder.
    model: String,
    rivals: Vec<Rival>,
    /// What the scan beside the best model found.
    new_states: &'a [FoundState],
    tried: &'a [Tried],
    failed: usize,
    #[serde(skip)]
    maps: &'a [String],
}

impl Rival {
    /// `penalty` is what the BIC adds for each parameter.
    fn new(step: &Tried, penalty: f64) -> Option<Self> {
        let sign = if step.action == Action::Remove { -1.0 } else { 1.0 };
        let delta_nll = -sign * step.delta_nll?;
        let delta_parameters = sign * step.ndf as f64;
        let delta_bic = 2.0 * delta_nll + penalty * delta_parameters;
        let delta_aic = 2.0 * (delta_nll + delta_parameters);
        (delta_bic < BIC_MARGIN).then(|| Self {
            change: step.description(),
            delta_nll,
            delta_parameters,
            delta_aic,
            delta_bic,
        })
    }

    fn row(&self) -> Vec<String> {
        let numbers = [self.delta_nll, self.delta_aic, self.delta_bic].map(|number| fixed(number, 1));
        [self.change.clone()].into_iter().chain(numbers).collect()
    }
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
    let [local, global] =
        [trial.sigma, trial.sigma_global].map(|sigma| sigma.map_or(String::new(), |sigma| fixed(sigma, 1)));
    vec![
        trial.description(),
        cell(trial.delta_nll, 1),
        local,
        global,
        if trial.accepted { "yes" } else { "no" }.into(),
    ]
}

/// Lists the changes that were made, and the last candidate that came closest.
fn step_table(tried: &[Tried]) -> Table {
    let steps = tried.chunk_by(|a, b| a.step == b.step).map(|step| &step[0]);
    let closest = steps.rev().take_while(|best| !best.accepted).find(|best| best.action == Action::Add);
    let shown = tried.iter().filter(|trial| trial.accepted).chain(closest);
    Table::of_numbers(["Step", "ΔNLL", "Local σ", "Global σ", "Done"], shown.map(step_row))
}

impl<'a> SearchResult<'a> {
    /// Sums up a search from `fit`, which has `found` its best model.
    pub(super) fn new(
        fit: &Fit,
        found: &'a Fit,
        searcher: &'a Searcher,
        scan: Option<&'a FoundStates>,
    ) -> Self {
        let before = fit.model().component_names();
        let components = found.model().component_names();
        let only_in = |these: &[String], others: &[String]| {
            these.iter().filter(|name| !others.contains(name)).cloned().collect()
        };
        let events: f64 = found.result.datasets.iter().map(|set| set.alpha * set.sum_of_weights).sum();
        let parameters = found.result.parameters.len() as f64;
        let mut rivals =
            Vec::from_iter(searcher.declined.iter().filter_map(|step| Rival::new(step, events.ln())));
        rivals.sort_by(|first, second| first.delta_bic.total_cmp(&second.delta_bic));
        rivals.truncate(MOST_RIVALS);
        Self {
            threshold: searcher.threshold,
            candidates: searcher.candidates,
            added: only_in(&components, &before),
            removed: only_in(&before, &components),
            components,
            nll: found.result.nll,
            delta_nll: fit.result.nll - found.result.nll,
            aic: 2.0 * (found.result.nll + parameters),
            bic: 2.0 * found.result.nll + parameters * events.ln(),
            fractions: &found.result.fractions,
            model: format!("{FOLDER}/{MODEL_FILE}"),
            rivals,
            new_states: scan.map_or(&[], |scan| &scan.states),
            tried: &searcher.tried,
            failed: searcher.tried.iter().filter(|trial| trial.delta_nll.is_none()).count(),
            maps: scan.map_or(&[], |scan| &scan.maps),
        }
    }

    fn warnings(&self, fit: &Fit, found: &Fit) -> Vec<String> {
        let adopted =
            self.tried.iter().filter(|trial| trial.is_new_state && self.added.contains(&trial.name));
        let adopted = adopted.map(|trial| {
            format!("`{}` has a state that the scan found, and that is no candidate from the table; check that it is not a known one with other values, or a background", trial.name)
        });
        let missing = self.new_states.first().filter(|best| best.is_established()).map(|best| {
            format!("the best model still lacks something: `{}` would add {:.1}σ, with the range of the scan allowed for", best.chain, best.sigma_global)
        });
        let failed = (self.failed > 0)
            .then(|| format!("{} trials found no minimum, and count as rejected", self.failed));
        let others = [missing, about_cancelling(found), fit.outdated(), failed].into_iter().flatten();
        found.result.warnings.iter().cloned().chain(adopted).chain(others).collect()
    }

    pub(super) fn study(&self, fit: &Fit, found: &Fit) -> Study {
        let about = format!(
            "Candidates: {}. Added at {}σ: {}. Removed: {}. The NLL changed by {:.1}. The best model is {}, and every trial is in the study's own file beside it.",
            self.candidates,
            self.threshold,
            self.added.len(),
            self.removed.len(),
            -self.delta_nll,
            self.model
        );
        let mut study = Study::new("search", "Search for components", self, self.warnings(fit, found))
            .table(step_table(self.tried))
            .table(fraction_table(self.fractions))
            .paragraph(about);
        study = match self.rivals.len() {
            0 => study.paragraph("No model that differs from it by one step fits about as well."),
            _ => study
                .table(Table::of_numbers(["Rival model", "ΔNLL", "ΔAIC", "ΔBIC"], self.rivals.iter().map(Rival::row)))
                .paragraph("Each rival differs from the best model by one step. A negative difference favours the rival."),
        };
        study.view.tables.extend((!self.new_states.is_empty()).then(|| state_table(&self.new_states[..1])));
        study.files.push((MODEL_FILE.into(), found.model().to_json()));
        self.maps.iter().take(1).cloned().fold(study, Study::figure)
    }
}
