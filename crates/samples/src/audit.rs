//! What a full reading of a sample found.

use std::fmt;

use argand_core::{Batch, Column, EventBlock, EventStream, Observable, Progress, StreamError, fold_batches};
use serde::Serialize;

use crate::catalogue::TREE_WEIGHT;
use crate::decode::RowTally;
use crate::masses::MassCheck;
use crate::momentum::StoredKinematics;
use crate::reader::SampleFile;

/// One step of a cut flow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CutStep {
    /// This is either `cut` or `veto`.
    pub kind: &'static str,
    /// The expression as the user wrote it.
    pub expression: String,
    /// The events that passed the earlier steps, and not this one.
    pub removed: u64,
    /// The events that passed this one too.
    pub remaining: u64,
}

/// What a full reading of a sample found. `events` = `cut` + `dropped` + `kept`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The sample's path, as the user wrote it.
    pub sample: String,
    /// The format, the columns, the units and the order, in one line.
    pub layout: String,
    /// The number of rows that were read.
    pub events: u64,
    /// The number of events that were cut or vetoed.
    pub cut: u64,
    /// The number of events that passed the cuts, but were bad and were left out.
    pub dropped: u64,
    /// The number of events that remain.
    pub kept: u64,
    /// The steps of the selection: each cut's clauses, and then each veto.
    pub cut_flow: Vec<CutStep>,
    /// The median masses of the first events: one for each particle whose energy is stored, and then the parent's.
    pub masses: Vec<MassCheck>,
    /// Kept events in which some particles' mass is more than the model's parent allows, or whose invariants
    /// were moved onto the boundary of the Dalitz plot.
    pub outside_phase_space: u64,
    /// The sum of the kept events' weights.
    pub sum_of_weights: f64,
    /// The effective number of kept events, (Σw)²/Σw².
    pub effective_events: f64,
    /// The column or expression of the weights, if there is one.
    pub weight_column: Option<String>,
    /// The column or expression that marks conjugate decays, if there is one.
    pub charge_column: Option<String>,
    /// These notes name columns that are not used, but may change what the events mean.
    pub notes: Vec<String>,
}

impl SampleFile {
    fn weights_in_words(&self) -> Option<String> {
        let of_events = self.members[0].layout.weight.as_ref().map(|weight| weight.text.clone());
        if self.members.iter().all(|member| member.layout.tree_weight == 1.0) {
            return of_events;
        }
        Some(of_events.map_or(TREE_WEIGHT.into(), |weight| format!("({weight}) × {TREE_WEIGHT}")))
    }

    /// Reads every event, and returns Σw, Σw² and the number of events whose momenta lie outside phase space.
    fn sum_events(&self, progress: &dyn Progress) -> Result<[f64; 3], StreamError> {
        let decay = &self.decay;
        let layout = &self.members[0].layout;
        let limits: Vec<_> = decay
            .subsystems()
            .into_iter()
            .map(|subset| {
                (Observable::MassSquared(subset), decay.mass_range(subset)[1].powi(2) * (1.0 + 1e-9))
            })
            .collect();
        let has_momenta = matches!(layout.kinematics, StoredKinematics::Momenta(_));
        let sums = |events: &EventBlock| {
            let mut outside = Column::ZERO;
            for (squared, limit) in limits.iter().filter(|_| has_momenta) {
                outside.add_scaled(1.0, &squared.evaluate(events).map(|s| f64::from(s > *limit)));
            }
            let outside = Column::combine([&outside, &events.weight], |[outside, weight]| {
                f64::from(outside * weight != 0.0)
            });
            progress.advance(events.rows as u64);
            [events.weight.sum(), events.weight.product(1.0, &events.weight).sum(), outside.sum()]
        };
        progress.begin("reading events", self.rows());
        let of_batch = |batch: Batch| Ok(batch.blocks.iter().map(sums).collect::<Vec<_>>());
        fold_batches(self, [0.0; 3], of_batch, |total, blocks| {
            blocks.iter().for_each(|block| total.iter_mut().zip(block).for_each(|(sum, part)| *sum += part));
            Ok(())
        })
    }

    /// Lists how many events each step of the selection removed, and how many it left.
    fn cut_flow(&self, tally: &RowTally) -> Vec<CutStep> {
        let mut remaining = self.rows();
        let mut cut_flow = Vec::new();
        for (index, cut) in self.members[0].layout.cuts.iter().enumerate() {
            let kind = if cut.is_veto { "veto" } else { "cut" };
            let removed = tally.removed.get(index).copied().unwrap_or(0);
            remaining -= removed;
            cut_flow.push(CutStep { kind, expression: cut.formula.text.clone(), removed, remaining });
        }
        cut_flow
    }

    /// Reads every event, and so finds any that is bad. Errors are [`SampleError`](crate::SampleError)s.
    pub fn audit(&self, progress: &dyn Progress) -> Result<Audit, StreamError> {
        let [weights, squares, outside] = self.sum_events(progress)?;
        let layout = &self.members[0].layout;
        let tally = self.tally();
        let cut_flow = self.cut_flow(&tally);
        let remaining = cut_flow.last().map_or(self.rows(), |step| step.remaining);
        Ok(Audit {
            sample: self.path().display().to_string(),
            layout: self.layout(),
            events: self.rows(),
            cut: self.rows() - remaining,
            dropped: tally.dropped,
            kept: remaining - tally.dropped,
            cut_flow,
            masses: self.masses().to_vec(),
            outside_phase_space: outside as u64 + tally.moved,
            sum_of_weights: weights,
            effective_events: if squares > 0.0 { weights * weights / squares } else { 0.0 },
            weight_column: self.weights_in_words(),
            charge_column: layout.charge.as_ref().map(|charge| charge.text.clone()),
            notes: layout.notes.clone(),
        })
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { events, cut, dropped, kept, sum_of_weights, effective_events, .. } = self;
        writeln!(f, "{}\n  layout   {}", self.sample, self.layout)?;
        writeln!(f, "  events   {events} read, {cut} cut, {dropped} bad and dropped, {kept} kept")?;
        let width =
            self.cut_flow.iter().map(|step| step.expression.chars().count()).max().unwrap_or(0).min(60);
        for CutStep { kind, expression, removed, remaining } in &self.cut_flow {
            writeln!(f, "  {kind:8} {expression:width$}  removes {removed}, leaves {remaining}")?;
        }
        let width = self.masses.iter().map(|mass| mass.label.chars().count()).max().unwrap_or(0);
        for MassCheck { label, found, expected } in &self.masses {
            writeln!(f, "  mass     {label:width$}  median {found:.4} GeV, expected {expected:.4} GeV")?;
        }
        writeln!(f, "  outside  {} events lie outside phase space", self.outside_phase_space)?;
        self.charge_column.iter().try_for_each(|charge| writeln!(f, "  charge   `{charge}`"))?;
        let weight = self.weight_column.as_ref().map_or("none".into(), |weight| format!("`{weight}`"));
        write!(f, "  weights  {weight}; sum {sum_of_weights:.2}, effective size {effective_events:.1}")?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note     {note}"))
    }
}
