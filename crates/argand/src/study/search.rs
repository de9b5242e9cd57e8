//! Building a model: candidates are ranked, the best are fitted, and the search ends with a scan for new states.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use argand_minimiser::Minimum;
use indexmap::IndexMap;
use serde_json::json;

use super::candidates::{Candidate, CandidateSource};
use super::journal::Journal;
use super::new_states::{FoundStates, StateScan};
use super::screening::{Screen, ScreenKind};
use super::search_result::SearchResult;
use super::searcher::{Action, Searcher, Tried};
use super::trials::with_trials;
use super::{Study, quietly};
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{Fit, likelihoods, minimised};
use crate::model::Model;
use crate::sample::options::Options;

/// So many of the highest-ranking candidates are fitted.
const SHORTLIST: usize = 24;
/// After so many steps with one shortlist, all the candidates are ranked again.
const STEPS_PER_RANKING: usize = 2;
const MOST_RANKINGS: usize = 100;
const MOST_NEW_STATES: usize = 3;

/// What [`Fit::search`] does. Start from the default and set the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// The standard deviations that a component needs; by default 4. A candidate also needs 2 once their number is
    /// allowed for.
    pub threshold: f64,
    /// The candidates; by default every chain that the table, the model's resonances and the selection rules allow.
    pub chains: Vec<String>,
    /// A file of further candidates: a JSON list of chains or components, or a `.txt` file with a chain on each line.
    pub candidates: Option<PathBuf>,
    /// If this names any resonances, a candidate must have one of them.
    pub only: Vec<String>,
    /// No candidate has one of these resonances.
    pub without: Vec<String>,
    /// No candidate has a resonance of higher spin.
    pub max_spin: Option<f64>,
    /// No candidate has a higher orbital momentum.
    pub max_wave: Option<usize>,
    /// Whether the search ends with a scan for states that no table has, as it does by default.
    pub new_states: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            threshold: 4.0,
            chains: Vec::new(),
            candidates: None,
            only: Vec::new(),
            without: Vec::new(),
            max_spin: None,
            max_wave: None,
            new_states: true,
        }
    }
}

impl Analysis {
    /// Returns it at the minimum that its values lead to, if any shapes float. The trials of a search hold those.
    fn with_shapes_fitted(self, options: &Options) -> Result<Self> {
        if !self.channels[0].model.source().basis().floats.contains(&true) {
            return Ok(self);
        }
        let Some((joint, best)) = self.minimum_within_bounds(1, options)? else { return Ok(self) };
        self.with_values(joint.values_at(&best.x))
    }

    /// Minimises from so many `starts`. The result is `None` unless that converges with no parameter at a bound.
    pub(super) fn minimum_within_bounds(
        &self,
        starts: u64,
        options: &Options,
    ) -> Result<Option<(FitParameters, Minimum)>> {
        let joint = self.joint()?;
        let staged = self.staged(&joint, options)?;
        let inner = Options { starts, ..quietly(options) };
        let found =
            minimised(&joint, &likelihoods(self, &joint, &staged)?, &inner).map_err(Error::from_stream)?;
        let best = found.map(|found| found.best).filter(|best| best.converged && best.at_bound.is_empty());
        Ok(best.map(|best| (joint, best)))
    }
}

/// A search under way.
struct Progression<'a> {
    /// The analysis with the best model so far, at its minimum.
    analysis: Analysis,
    /// The model that the search started from.
    first: Model,
    /// The candidates that the best model has.
    adopted: Vec<Candidate>,
    source: CandidateSource,
    screen: Screen,
    searcher: Searcher,
    journal: &'a Journal,
    options: &'a Options,
}

impl Progression<'_> {
    fn components(&self) -> BTreeSet<String> {
        self.analysis.channels[0].model.component_names().into_iter().collect()
    }

    /// Returns the candidates that are worth a fit, and whether they are all that there are.
    fn shortlist(&mut self) -> Result<(Vec<Candidate>, bool)> {
        let model = &self.analysis.channels[0].model;
        let candidates = self.source.beside(model);
        self.searcher.candidates = self.searcher.candidates.max(candidates.len());
        let kind = if matches!(self.source, CandidateSource::Listed(_)) {
            ScreenKind::UsersList
        } else {
            ScreenKind::Table
        };
        let ranking = self.screen.test(model, &candidates, kind)?.ranking();
        Ok((
            ranking.iter().take(SHORTLIST).map(|index| candidates[*index].clone()).collect(),
            ranking.len() <= SHORTLIST,
        ))
    }

    /// Takes some steps among the highest-ranking candidates.
    fn advance(&mut self) -> Result<()> {
        let (shortlist, is_all) = self.shortlist()?;
        let most_steps = if is_all { usize::MAX } else { STEPS_PER_RANKING };
        let (kept, values) =
            with_trials(&self.analysis, &shortlist, (self.journal, self.options), |trials, start| {
                let best = self.searcher.run(trials, start, most_steps)?;
                Ok((
                    Vec::from_iter(best.components.iter().map(|index| trials.names[*index].clone())),
                    trials.values(&best),
                ))
            })?;
        self.adopted.extend(shortlist);
        self.adopted.retain(|candidate| kept.contains(&candidate.name));
        self.adopted.sort_by_key(|candidate| self.source.position(candidate));
        let removed =
            Vec::from_iter(self.searcher.own.iter().filter(|name| !kept.contains(name)).map(String::as_str));
        let changed =
            self.analysis.with_model(0, self.first.with_candidates(&self.adopted)?.without(&removed)?)?;

        // The trials held the shapes, which keep the values that they had.
        let [before, after] = [self.analysis.joint()?, changed.joint()?];
        let mut all = IndexMap::<String, f64>::from_iter(
            before.values_at(&before.coordinates.start()).into_iter().chain(values),
        );
        all.retain(|name, _| after.free_names().contains(&name.as_str()));
        self.analysis = changed.with_values(all)?.with_shapes_fitted(self.options)?;
        Ok(())
    }

    /// Goes on until the candidates change the model no more.
    fn settle(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        while seen.len() < MOST_RANKINGS && seen.insert(self.components()) {
            self.advance()?;
        }
        Ok(())
    }

    /// Scans for new states, and takes in those that are significant. It returns the last scan.
    fn seek_new_states(&mut self) -> Result<FoundStates> {
        let mut taken = 0;
        loop {
            let scan = StateScan {
                analysis: &self.analysis,
                screen: &self.screen,
                journal: self.journal,
                options: self.options,
            };
            let found = scan.run(&[])?;
            let is_wanted = self.source.is_open() && taken < MOST_NEW_STATES;
            let best = found.states.first().filter(|best| {
                is_wanted && best.is_established() && best.sigma_local >= self.searcher.threshold
            });
            let Some((best, (with_state, candidate))) = best.zip(found.with_best.clone()) else {
                return Ok(found);
            };
            self.searcher.record([Tried {
                delta_nll: Some(best.delta_nll),
                ndf: 4,
                sigma: Some(best.sigma_local),
                sigma_global: Some(best.sigma_global),
                accepted: true,
                is_new_state: true,
                ..Tried::new(Action::Add, &best.chain)
            }]);
            self.searcher.declined.clear();
            self.adopted.push(candidate);
            self.analysis = with_state.with_shapes_fitted(self.options)?;
            self.settle()?;
            taken += 1;
        }
    }
}

impl Fit {
    /// Refuses a fit whose model cannot be given further chains.
    pub(super) fn require_one_chain_model(&self) -> Result<()> {
        let is_paired = self.analysis()?.datasets.iter().any(|set| set.origin.partner().is_some());
        let none = argand_spec::CandidateFilter { highest_spin: Some(-1.0), ..Default::default() };
        if self.channels.len() > 1 || is_paired || self.model().source_model().candidates(&none).is_none() {
            return Err(self.model().error("a search adds chains to one isobar or helicity model; fit that model's data sets alone, without those in which both mesons are modelled, and for other sources use `significance`"));
        }
        Ok(())
    }

    /// Adds the chains that are significant, and removes the components that are not. The study holds the best model.
    pub fn search(&self, search: &Search, options: &Options) -> Result<Study> {
        self.require_one_chain_model()?;
        if !(0.5..=100.0).contains(&search.threshold) {
            return Err(Error::option("--threshold", "give it in standard deviations, from 0.5 to 100"));
        }
        let source = CandidateSource::new(search, self.model(), &options.memory)?;
        // A weak reference could not be removed, so the strongest component takes its place.
        let fractions = Vec::from_iter(self.result.fractions.iter().map(|fraction| fraction.value));
        let analysis =
            self.baseline(options)?.with_model(0, self.model().with_strong_reference(&fractions)?)?;
        let journal = Journal::open(self, "search", &json!([format!("{search:?}"), options.seed]))?;
        let own = self.model().component_names();
        let mut progression = Progression {
            screen: Screen::new(&analysis, options)?,
            first: analysis.channels[0].model.clone(),
            adopted: Vec::new(),
            analysis,
            source,
            searcher: Searcher {
                threshold: search.threshold,
                candidates: 0,
                own,
                tried: Vec::new(),
                declined: Vec::new(),
            },
            journal: &journal,
            options,
        };
        progression.settle()?;
        let new_states = search.new_states.then(|| progression.seek_new_states()).transpose()?;
        let found = progression.analysis.fit_without_regions(&Options { starts: 1, ..quietly(options) })?;
        let result = SearchResult::new(self, &found, &progression.searcher, new_states.as_ref());
        Ok(result.study(self, &found).resuming(&journal))
    }
}
