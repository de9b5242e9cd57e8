//! Which numbers of a file are read, and what each is for.

use std::collections::BTreeMap;

use argand_core::{BLOCK, Column, Decay, EventBlock};
use arrow_buffer::ScalarBuffer;
use arrow_schema::ArrowError;

use crate::catalogue::Catalogue;
use crate::columns::{Element, floats, residues};
use crate::dalitz::Invariant;
use crate::error::SampleProblem;
use crate::formula::{Cut, Formula, FormulaCompiler};
use crate::implied::{EventQuantity, unused_weights};
use crate::momentum::{Coordinate, StoredKinematics, StoredMomentum};
use crate::naming::MomentumFinder;
use crate::reading::Reading;
use crate::stems::Spellings;
use crate::table::{ColumnBatch, EventTable};

/// What the columns of a pair's other meson start with.
pub(crate) const PARTNER: &str = "tag_";

/// What to read besides momenta, weights and charges.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    /// The names of each block's further columns, in their order. One may be an element, such as `pdf[2]`.
    pub columns: Vec<String>,
    /// Whether the momenta in `LABEL_true_px` and so on are read, if the file has them.
    pub generated: bool,
    /// This function finds the events that the model cannot take, which then count as bad.
    pub unphysical: Option<Unphysical>,
    /// The other meson's decay, whose momenta are read from `tag_LABEL_px` and so on.
    pub partner: Option<Decay>,
    /// If this is set, only the events of this charge are kept.
    pub only_charge: Option<i8>,
}

/// The rows of a block's events that lie outside a model's physical region, each with the reason.
pub type Unphysical = fn(&Decay, &EventBlock) -> Vec<(u64, String)>;

/// One number of each event, which the file holds or `--map` computes.
#[derive(Clone, Debug)]
pub(crate) enum EventNumber {
    Stored(Element),
    Computed(Formula),
}

impl EventNumber {
    pub(crate) fn stored(&self) -> Option<&Element> {
        if let Self::Stored(element) = self { Some(element) } else { None }
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Stored(element) => element.name(),
            Self::Computed(formula) => formula.text.clone(),
        }
    }
}

/// A layout says which numbers of a file are read, and what each is for. Every `usize` in it but the table's
/// columns is a position in `elements`.
#[derive(Clone, Debug)]
pub(crate) struct ColumnLayout {
    pub(crate) elements: Vec<EventNumber>,
    /// The table's columns that hold them, in ascending order.
    pub(crate) table_columns: Vec<usize>,
    pub(crate) kinematics: StoredKinematics<usize>,
    /// A description, for people, of where the kinematics come from.
    pub(crate) description: String,
    pub(crate) weight: Option<Formula>,
    /// The weight of the whole tree, which multiplies each event's.
    pub(crate) tree_weight: f64,
    pub(crate) charge: Option<Formula>,
    pub(crate) cuts: Vec<Cut>,
    pub(crate) extras: Vec<usize>,
    /// The generated momenta. The list is empty if they are not read.
    pub(crate) generated: Vec<StoredMomentum<usize>>,
    /// The other meson's decay, with its labels as the columns have them, and its momenta.
    pub(crate) partner: Option<(Decay, Vec<StoredMomentum<usize>>)>,
    /// Laura++'s `iExpt`, unless a cut deals with it.
    pub(crate) experiment: Option<usize>,
    /// What the file holds that is not used, but changes what its events mean.
    pub(crate) notes: Vec<String>,
}

/// The elements in use of some rows, as float64 with NaN for a missing value.
#[derive(Clone)]
pub(crate) struct ElementValues {
    pub(crate) values: Vec<ScalarBuffer<f64>>,
    /// What rounding took from the values of those elements that hold whole numbers beyond 2⁵³.
    pub(crate) residues: BTreeMap<usize, ScalarBuffer<f64>>,
    pub(crate) rows: usize,
}

impl ElementValues {
    /// Returns an element's values in the block that starts at `offset`.
    pub(crate) fn column(&self, element: usize, offset: usize) -> Column {
        Column::from_slice(&self.values[element][offset..self.rows.min(offset + BLOCK)])
    }

    /// Returns what rounding took from [`Self::column`].
    pub(crate) fn residue(&self, element: usize, offset: usize) -> Column {
        let rows = offset..self.rows.min(offset + BLOCK);
        self.residues.get(&element).map_or(Column::ZERO, |residues| Column::from_slice(&residues[rows]))
    }
}

/// Lists what a file holds that is not among the `elements` that are read, but changes what its events mean.
fn notes(
    table: &EventTable,
    catalogue: &Catalogue,
    elements: &[EventNumber],
    has_weight: bool,
) -> Vec<String> {
    let is_unused = |name: &str| {
        catalogue
            .element(name)
            .is_ok_and(|element| elements.iter().all(|read| read.stored() != Some(&element)))
    };
    let notes = [
        (
            "genPdf",
            "`genPdf` is not divided out; if these events are MC that is not flat, give `--mc-density genPdf`",
        ),
        (
            "H1_Charge",
            "H1, H2 and so on need not be sorted by charge; cut on `H1_Charge` and the like so that each is its label's particle",
        ),
    ];
    let mut notes: Vec<String> =
        notes.into_iter().filter(|(column, _)| is_unused(column)).map(|(_, note)| note.into()).collect();
    let is_partners = |name: &str| name.starts_with(PARTNER) && name.ends_with("_px") && is_unused(name);
    if catalogue.leaves.iter().any(|leaf| is_partners(&leaf.name)) {
        notes.push(
            r#"the other meson's momenta are left out; to use them, give `--tag '{"model": MODEL}'`"#.into(),
        );
    }
    notes.extend(table.is_recovered.then(|| {
        "the program that wrote the file did not close it, so it holds only the events up to the tree's last save".into()
    }));
    notes.extend(unused_weights(catalogue).filter(|_| !has_weight));
    let unopened = table.unread.iter().filter(|unread| unread.names.is_none());
    notes.extend(unopened.map(|unread| format!("nothing is read from {}", unread.what)));
    notes
}

impl ColumnLayout {
    /// Finds the columns that `reading` and `extras` call for, and compiles the cuts, the weight and the charge.
    pub(crate) fn new(
        table: &EventTable,
        decay: &Decay,
        reading: &Reading,
        extras: &Extras,
    ) -> Result<Self, SampleProblem> {
        let catalogue = &Catalogue::new(table);
        let mut finder =
            MomentumFinder { table, catalogue, decay, reading, spellings: Spellings::All, record: None };
        let mut compiler = FormulaCompiler { catalogue, decay, elements: Vec::new() };
        let (kinematics, description) = finder.kinematics()?;
        let mut register_all = |momenta: Vec<StoredMomentum<Coordinate>>| {
            let register =
                |stored: StoredMomentum<Coordinate>| stored.try_map(|source| compiler.coordinate(source));
            momenta.into_iter().map(register).collect::<Result<Vec<_>, _>>()
        };
        let generated = register_all(if extras.generated { finder.generated()? } else { Vec::new() })?;
        let partner = extras.partner.as_ref().map(|decay| finder.partner(decay)).transpose()?;
        let partner = partner
            .map(|(decay, momenta)| register_all(momenta).map(|momenta| (decay, momenta)))
            .transpose()?;
        let kinematics = match kinematics {
            StoredKinematics::Momenta(momenta) => StoredKinematics::Momenta(register_all(momenta)?),
            StoredKinematics::Invariants(invariants) => {
                let mut register = |Invariant { source, is_squared }| {
                    compiler.coordinate(source).map(|source| Invariant { source, is_squared })
                };
                let [first, second, third] =
                    invariants.map(|invariant| invariant.map(&mut register).transpose());
                StoredKinematics::Invariants([first?, second?, third?])
            }
        };
        if compiler.elements.iter().all(|element| element.stored().is_none()) {
            return Err(SampleProblem::of_key("map", "no column of the file is read; name some"));
        }
        let weight = compiler.value(EventQuantity::Weight, reading.weight.as_deref(), table)?;
        let tree_weight = if reading.ignores_weights() { 1.0 } else { table.weight };
        let charge = compiler.value(EventQuantity::Charge, reading.charge.as_deref(), table)?;
        let mut cuts = compiler.cuts(&reading.cut, &reading.veto)?;
        if let Some((wanted, formula)) = extras.only_charge.zip(charge.as_ref()) {
            // A charge that is neither 1 nor −1 stays, and is refused.
            let text = reading.charge.clone().unwrap_or_else(|| format!("'{}'", formula.text));
            cuts.extend(compiler.cuts(&[format!("({text}) != ({})", -wanted)], &[])?);
        }
        let extras = extras
            .columns
            .iter()
            .map(|name| Ok(compiler.register(catalogue.element(name)?)))
            .collect::<Result<_, SampleProblem>>()?;
        let is_cut_on =
            |index: &usize| cuts.iter().any(|cut| cut.formula.elements().any(|read| read == *index));
        let experiment = catalogue
            .element("iExpt")
            .ok()
            .map(|element| compiler.register(element))
            .filter(|index| !is_cut_on(index));

        let elements = compiler.elements;
        let notes = notes(table, catalogue, &elements, weight.is_some());
        let mut table_columns: Vec<usize> =
            elements.iter().filter_map(|element| Some(element.stored()?.leaf.column)).collect();
        table_columns.sort_unstable();
        table_columns.dedup();
        Ok(Self {
            elements,
            table_columns,
            kinematics,
            description,
            weight,
            tree_weight,
            charge,
            cuts,
            extras,
            generated,
            partner,
            experiment,
            notes,
        })
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.weight.is_some() || self.tree_weight != 1.0
    }

    /// Returns the elements that the kinematics come from.
    pub(crate) fn kinematic_elements(&self) -> Vec<usize> {
        let elements_of = |stored: &StoredMomentum<usize>| {
            let (energy, space) = stored.components(crate::ComponentOrder::ENERGY_FIRST);
            energy.into_iter().chain(space)
        };
        match &self.kinematics {
            StoredKinematics::Momenta(momenta) => momenta.iter().flat_map(elements_of).collect(),
            StoredKinematics::Invariants(invariants) => {
                invariants.iter().flatten().map(|invariant| invariant.source).collect()
            }
        }
    }

    pub(crate) fn has_unnamed_components(&self) -> bool {
        let measured =
            if let StoredKinematics::Momenta(momenta) = &self.kinematics { momenta.as_slice() } else { &[] };
        measured.iter().any(|stored| matches!(stored, StoredMomentum::Unnamed(_)))
    }

    /// Takes the elements in use out of `rows`, which hold the table's `columns`.
    pub(crate) fn numbers(
        &self,
        rows: &ColumnBatch,
        columns: &[usize],
        first_row: u64,
    ) -> Result<ElementValues, SampleProblem> {
        let damaged = |error: ArrowError| SampleProblem::DamagedRows { first_row, cause: error.to_string() };
        let mut numbers =
            ElementValues { values: Vec::new(), residues: BTreeMap::new(), rows: rows[0].len() };
        for (index, element) in self.elements.iter().enumerate() {
            let element = match element {
                EventNumber::Stored(element) => element,
                EventNumber::Computed(formula) => {
                    numbers.values.push(formula.evaluate_rows(&numbers, first_row)?.into());
                    continue;
                }
            };
            let column = &rows[columns.partition_point(|column| *column < element.leaf.column)];
            let stored = element.values(column).map_err(damaged)?;
            let values = floats(&stored).map_err(damaged)?;
            numbers
                .residues
                .extend(residues(&stored, &values).map_err(damaged)?.map(|residues| (index, residues)));
            numbers.values.push(values);
        }
        Ok(numbers)
    }
}
