//! From a file's numbers to blocks of selected events on their mass shells.

use argand_core::kinematics::{dot, on_shell};
use argand_core::{BLOCK, Column, Decay, EventBlock, FourVector, Lanes};

use crate::dalitz::{self, Invariant};
use crate::error::SampleProblem;
use crate::faults::EventFault;
use crate::formula::FormulaInputs;
use crate::layout::{ColumnLayout, ElementValues, Unphysical};
use crate::masses::{Convention, LIGHT};
use crate::momentum::{StoredKinematics, StoredMomentum, TimeLike};
use crate::reading::BadEvents;

/// A particle this far from its mass, in GeV, is no longer a matter of resolution.
const STRAY_MASS: f64 = 0.1;
/// A light particle's stored energy may differ by this much, in GeV, from the one rebuilt from its momentum. The
/// margin is wide because a neutrino's energy is the small difference of large ones.
const STRAY_ENERGY: f64 = 0.2;
/// The final state's mass may differ from the parent's by this share of it.
pub const STRAY_PARENT: f64 = 0.05;
/// What float32 storage can do to m², as a share of E².
const ROUNDING: f64 = 5e-7;

/// A tally counts the rows that were cut, dropped or moved.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct RowTally {
    /// The events that each cut was the first to remove.
    pub(crate) removed: Vec<u64>,
    pub(crate) dropped: u64,
    pub(crate) first_dropped: Option<u64>,
    /// Points that were moved onto the boundary of the Dalitz plot.
    pub(crate) moved: u64,
}

impl RowTally {
    pub(crate) fn add(&mut self, other: &Self) {
        self.removed.resize(self.removed.len().max(other.removed.len()), 0);
        self.removed.iter_mut().zip(&other.removed).for_each(|(sum, count)| *sum += count);
        self.first_dropped = self.first_dropped.into_iter().chain(other.first_dropped).min();
        self.dropped += other.dropped;
        self.moved += other.moved;
    }
}

/// A block of which some events are kept.
pub(crate) struct DecodedBlock {
    pub(crate) events: EventBlock,
    /// 1 for each event that is kept, whatever its weight, and 0 for the other lanes.
    pub(crate) kept: Column,
}

/// A decoder turns one block of a file's numbers into events.
pub(crate) struct Decoder<'a> {
    pub(crate) decay: &'a Decay,
    pub(crate) layout: &'a ColumnLayout,
    pub(crate) convention: Convention,
    pub(crate) numbers: &'a ElementValues,
    /// Where the block starts in `numbers`.
    pub(crate) offset: usize,
}

/// Where a block stands, and how it is judged.
pub(crate) struct BlockContext {
    /// The first row of the block's file, in the sample.
    pub(crate) file_start: u64,
    /// The first row of the numbers, in their file.
    pub(crate) first_row: u64,
    pub(crate) bad_events: BadEvents,
    pub(crate) unphysical: Option<Unphysical>,
    /// The `iExpt` of the file's first row.
    pub(crate) experiment: f64,
}

/// Returns 1 where a condition fails, which any NaN makes it do, and 0 where it holds.
#[inline(always)]
fn unless(holds: bool) -> f64 {
    if holds { 0.0 } else { 1.0 }
}

/// Finds the reason why the model cannot take the event in this row of the sample.
fn reason_at(unphysical: &[(u64, String)], row: u64) -> Option<&String> {
    unphysical.iter().find(|(found, _)| *found == row).map(|(_, reason)| reason)
}

/// Flags the events in which a particle's stored energy does not agree with its mass.
fn strays(stored: &Column, rebuilt: &Column, mass: f64) -> Column {
    let [below, above] =
        [-STRAY_MASS, STRAY_MASS].map(|shift| (mass + shift) * (mass + shift).abs() - mass * mass);
    let slack = if mass < LIGHT { STRAY_ENERGY } else { 0.0 };
    Column::combine([stored, rebuilt], |[stored, rebuilt]| {
        let excess = stored * stored - rebuilt * rebuilt;
        let rounding = ROUNDING * rebuilt * rebuilt;
        let is_near = (stored > 0.0) & (excess - below > -rounding) & (excess - above < rounding);
        unless((rebuilt > 0.0) & (is_near | ((stored - rebuilt).abs() < slack)))
    })
}

/// Flags the events whose final state does not have the parent's mass.
fn parent_faults(block: &EventBlock, decay: &Decay) -> Column {
    let total = block.momentum(decay.all());
    let [low, high] = [-STRAY_PARENT, STRAY_PARENT].map(|share| (decay.parent_mass * (1.0 + share)).powi(2));
    dot(&total, &total).map(|s| unless((s > low) & (s < high)))
}

impl Decoder<'_> {
    pub(crate) fn rows(&self) -> usize {
        BLOCK.min(self.numbers.rows - self.offset)
    }

    pub(crate) fn element(&self, element: usize) -> Column {
        self.numbers.column(element, self.offset)
    }

    fn in_gev(&self, element: usize) -> Column {
        let column = self.element(element);
        let per_gev = self.convention.units.per_gev();
        if per_gev == 1.0 { column } else { column.map(|value| value / per_gev) }
    }

    /// Returns a particle's stored energy, if it has one, and its four-vector with the energy rebuilt.
    pub(crate) fn particle(&self, stored: &StoredMomentum<usize>, mass: f64) -> (Option<Column>, FourVector) {
        let (energy, space) = stored.components(self.convention.order);
        let energy = energy.map(|energy| self.in_gev(energy));
        let StoredMomentum::PtEtaPhi { fourth, space: [pt, eta, phi] } = stored else {
            return (energy, on_shell(space.map(|axis| self.in_gev(axis)), mass));
        };
        let pt = self.in_gev(*pt);
        let times_pt = |angle: &usize, factor: fn(f64) -> f64| {
            Column::combine([&pt, &self.element(*angle)], |[pt, angle]| pt * factor(angle))
        };
        let space = [times_pt(phi, f64::cos), times_pt(phi, f64::sin), times_pt(eta, f64::sinh)];
        let energy = match (fourth, energy) {
            // ROOT gives a spacelike vector a negative mass.
            (Some((TimeLike::Mass, _)), Some(stored_mass)) => {
                Some(Column::combine([&pt, &space[2], &stored_mass], |[pt, pz, mass]| {
                    (pt * pt + pz * pz + mass * mass.abs()).abs().sqrt()
                }))
            }
            (_, energy) => energy,
        };
        (energy, on_shell(space, mass))
    }

    /// Returns the stored invariants as squared masses in GeV².
    pub(crate) fn invariants(&self, invariants: &[Option<Invariant<usize>>; 3]) -> [Option<Column>; 3] {
        let per_gev = self.convention.units.per_gev();
        let squared = |invariant: &Invariant<usize>| {
            self.in_gev(invariant.source)
                .map(|value| if invariant.is_squared { value / per_gev } else { value * value.abs() })
        };
        invariants.each_ref().map(|invariant| invariant.as_ref().map(squared))
    }

    /// Returns the momenta, flags for what is wrong with them, and how far each point lay outside the Dalitz plot.
    fn momenta(&self) -> (Vec<FourVector>, Vec<(EventFault, Column)>, Column) {
        match &self.layout.kinematics {
            StoredKinematics::Invariants(invariants) => {
                let dalitz::PlacedEvents { momenta, outside } =
                    dalitz::place(&self.invariants(invariants), self.decay);
                (momenta, vec![(EventFault::Boundary, outside.map(|outside| unless(outside < 1.0)))], outside)
            }
            StoredKinematics::Momenta(stored) => {
                let mut momenta = Vec::new();
                let mut faults = Vec::new();
                for (index, (stored, particle)) in stored.iter().zip(&self.decay.finals).enumerate() {
                    let (energy, momentum) = self.particle(stored, particle.mass);
                    faults.extend(energy.map(|energy| {
                        (EventFault::Particle(index), strays(&energy, &momentum[0], particle.mass))
                    }));
                    momenta.push(momentum);
                }
                (momenta, faults, Column::ZERO)
            }
        }
    }

    /// Returns the events as they are stored, with their energies rebuilt.
    pub(crate) fn plain_events(&self) -> EventBlock {
        EventBlock::new(self.momenta().0, 0, self.rows())
    }

    /// Decodes, selects and judges the block's events. The result is `None` if none of them is kept.
    pub(crate) fn block(
        &self,
        setting: &BlockContext,
        tally: &mut RowTally,
    ) -> Result<Option<DecodedBlock>, SampleProblem> {
        let layout = self.layout;
        let first_row = setting.first_row + self.offset as u64;
        let (momenta, mut faults, outside) = self.momenta();
        let mut events = EventBlock::new(momenta, setting.file_start + first_row, self.rows());
        let mut kept = events.weight.clone();
        self.require_one_experiment(setting, first_row)?;
        faults.push((EventFault::Parent, parent_faults(&events, self.decay)));
        let unphysical = setting.unphysical.map_or_else(Vec::new, |find| find(self.decay, &events));
        if !unphysical.is_empty() {
            let first_in_sample = events.first_row;
            let flag = |lane: usize| unless(reason_at(&unphysical, first_in_sample + lane as u64).is_none());
            faults.push((EventFault::Unphysical, Column::Varying(Lanes::from_fn(flag))));
        }
        self.add_extras(&mut events, &mut faults);
        let charge = self.apply_charge(&mut events, &mut faults, first_row)?;

        let block = FormulaInputs { numbers: self.numbers, offset: self.offset, first_row, events: &events };
        tally.removed.resize(layout.cuts.len(), 0);
        for (cut, removed) in layout.cuts.iter().zip(&mut tally.removed) {
            let before = kept.sum();
            kept = cut.survivors(block, &kept)?;
            *removed += (before - kept.sum()) as u64;
        }
        let weight =
            layout.weight.as_ref().map_or(Ok(Column::ONE), |weight| weight.evaluate(block, &kept))?;
        let weight = weight.map(|weight| weight * layout.tree_weight);
        faults.push((EventFault::Weight, weight.map(|weight| unless(weight.abs() < 1e100))));

        let describe = |fault: EventFault, lane: usize| match (
            fault,
            reason_at(&unphysical, events.first_row + lane as u64),
        ) {
            (EventFault::Unphysical, Some(reason)) => reason.clone(),
            _ => self.describe(fault, lane, [weight.get(lane), charge.get(lane)]),
        };
        let is_clean = self.drop_faulty(&faults, &mut kept, setting, tally, describe)?;
        if !outside.is_zero() {
            tally.moved +=
                Column::combine([&kept, &outside], |[kept, outside]| kept * f64::from(outside > 1e-9)).sum()
                    as u64;
        }
        let Some(stand_in) = (0..events.rows).find(|lane| kept.get(*lane) != 0.0) else { return Ok(None) };
        if layout.has_weights() && weight.lanes().iter().any(|weight| *weight != 1.0) {
            events.weight = events.weight.product(1.0, &weight);
        }
        if !is_clean || kept.sum() < events.rows as f64 {
            events = without_faults(&events, &kept.map(|kept| 1.0 - kept), stand_in);
        }
        Ok(Some(DecodedBlock { events, kept }))
    }

    /// Refuses a block in which Laura++'s `iExpt` differs from that of the file's first row.
    fn require_one_experiment(&self, setting: &BlockContext, first_row: u64) -> Result<(), SampleProblem> {
        let Some(experiment) = self.layout.experiment.map(|index| self.element(index)) else { return Ok(()) };
        match (0..self.rows()).find(|lane| experiment.get(*lane) != setting.experiment) {
            Some(lane) => Err(SampleProblem::SeveralExperiments(first_row + lane as u64)),
            None => Ok(()),
        }
    }

    /// Returns the four-vectors of a decay's particles, with their energies rebuilt.
    fn rebuilt_momenta(&self, stored: &[StoredMomentum<usize>], decay: &Decay) -> Vec<FourVector> {
        stored
            .iter()
            .zip(&decay.finals)
            .map(|(stored, particle)| self.particle(stored, particle.mass).1)
            .collect()
    }

    /// Adds the generated momenta, the other meson's momenta and the further columns, each with its flags.
    fn add_extras(&self, events: &mut EventBlock, faults: &mut Vec<(EventFault, Column)>) {
        let layout = self.layout;
        if !layout.generated.is_empty() {
            let momenta = self.rebuilt_momenta(&layout.generated, self.decay);
            let generated = EventBlock { momenta, ..events.clone() };
            faults.push((EventFault::Generated, parent_faults(&generated, self.decay)));
            events.generated = Some(Box::new(generated));
        }
        if let Some((decay, columns)) = &layout.partner {
            events.partner = self.rebuilt_momenta(columns, decay);
            events.generated.iter_mut().for_each(|generated| generated.partner = events.partner.clone());
            faults.push((
                EventFault::Partner,
                parent_faults(&EventBlock::new(events.partner.clone(), 0, events.rows), decay),
            ));
        }
        events.columns = layout.extras.iter().map(|index| self.element(*index)).collect();
        faults.extend(
            events
                .columns
                .iter()
                .map(|column| (EventFault::Extra, column.map(|value| unless(value.is_finite())))),
        );
    }

    /// Gives the events their charges and reflects the conjugate ones. Returns the charges as they are stored.
    fn apply_charge(
        &self,
        events: &mut EventBlock,
        faults: &mut Vec<(EventFault, Column)>,
        first_row: u64,
    ) -> Result<Column, SampleProblem> {
        let Some(formula) = &self.layout.charge else { return Ok(Column::ONE) };
        let block = FormulaInputs { numbers: self.numbers, offset: self.offset, first_row, events };
        let charge = formula.evaluate(block, &events.weight)?;
        faults.push((EventFault::Charge, charge.map(|charge| unless(charge.abs() == 1.0))));
        events.charge = charge.map(|charge| if charge < 0.0 { -1.0 } else { 1.0 });
        events.generated.iter_mut().for_each(|generated| generated.charge = events.charge.clone());
        conjugate(events, self.decay);
        Ok(charge)
    }

    /// Takes the flagged events out of `kept`, or refuses the first of them, as the setting says. Returns whether
    /// no event was flagged at all.
    fn drop_faulty(
        &self,
        faults: &[(EventFault, Column)],
        kept: &mut Column,
        setting: &BlockContext,
        tally: &mut RowTally,
        describe: impl Fn(EventFault, usize) -> String,
    ) -> Result<bool, SampleProblem> {
        let mut flagged = Column::ZERO;
        faults.iter().for_each(|(_, flags)| flagged.add_scaled(1.0, flags));
        if flagged.sum() == 0.0 {
            return Ok(true);
        }
        // An event that is cut is not judged: a cut is how rows that were never filled are left out.
        for lane in (0..self.rows()).filter(|lane| flagged.get(*lane) * kept.get(*lane) != 0.0) {
            let row = setting.first_row + (self.offset + lane) as u64;
            if setting.bad_events == BadEvents::Error {
                let fault = faults
                    .iter()
                    .find(|(_, flags)| flags.get(lane) != 0.0)
                    .map_or(EventFault::Parent, |(fault, _)| *fault);
                return Err(SampleProblem::BadEvent { row, fault: describe(fault, lane) });
            }
            tally.dropped += 1;
            tally.first_dropped.get_or_insert(setting.file_start + row);
        }
        *kept =
            Column::combine([&*kept, &flagged], |[kept, flagged]| if flagged == 0.0 { kept } else { 0.0 });
        Ok(false)
    }
}

/// Reverses the three-momenta where the charge is negative: the conjugate decay has the same amplitude there. Doing it
/// twice gives the events back.
pub(crate) fn conjugate(events: &mut EventBlock, decay: &Decay) {
    if matches!(events.charge, Column::Uniform(1.0)) {
        return;
    }
    for momentum in events.momenta.iter_mut().chain(&mut events.partner) {
        *momentum = decay.frame.reflected(momentum, &events.charge);
    }
    events.generated.iter_mut().for_each(|generated| conjugate(generated, decay));
}

/// Puts a good event of weight zero in every faulty lane.
fn without_faults(block: &EventBlock, faults: &Column, stand_in: usize) -> EventBlock {
    let mended = |column: &Column, replacement: f64| {
        Column::Varying(Lanes::from_fn(
            |lane| if faults.get(lane) == 0.0 { column.get(lane) } else { replacement },
        ))
    };
    let momentum = |momentum: &FourVector| {
        momentum.each_ref().map(|component| mended(component, component.get(stand_in)))
    };
    EventBlock {
        momenta: block.momenta.iter().map(momentum).collect(),
        partner: block.partner.iter().map(momentum).collect(),
        weight: mended(&block.weight, 0.0),
        copies: block.copies.clone(),
        charge: block.charge.clone(),
        columns: block.columns.iter().map(|column| mended(column, column.get(stand_in))).collect(),
        generated: block
            .generated
            .as_ref()
            .map(|generated| Box::new(without_faults(generated, faults, stand_in))),
        ..*block
    }
}
