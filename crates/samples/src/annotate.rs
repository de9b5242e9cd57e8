//! Writing a sample's events again: in the standard layout, or with computed columns beside its own.

use std::sync::Arc;

use argand_core::{Column, EventBlock, StreamError};
use arrow_array::{ArrayRef, UInt32Array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::take::take;
use rayon::prelude::*;

use crate::decode::{DecodedBlock, conjugate};
use crate::error::{SampleProblem, WriteError};
use crate::implied::EventQuantity;
use crate::layout::Extras;
use crate::member::MemberFile;
use crate::output::{
    EventDestination, StandardLayout, TableWriter, WriteSummary, gather, momentum_columns, momentum_names,
    partner_columns, partner_names,
};
use crate::reader::SampleFile;
use crate::table::ColumnBatch;

/// This many batches are computed side by side.
const GROUP: usize = 16;

/// Columns to compute for each event.
pub struct Annotation<'a> {
    /// The names of the computed columns.
    pub names: Vec<String>,
    /// This function computes one column for each name.
    pub compute: &'a (dyn Fn(&EventBlock) -> Result<Vec<Column>, StreamError> + Sync),
    /// Whether the input's columns are written too. An input column whose name is among the `names` gets `.input`
    /// added to it.
    pub keep_input: bool,
}

type Compute<'a> = dyn Fn(&DecodedBlock) -> Result<Vec<Column>, StreamError> + Sync + 'a;

/// What is written of each event: columns of the input, and then computed ones.
struct RewritePlan<'a> {
    carried: Vec<FieldRef>,
    computed: usize,
    compute: &'a Compute<'a>,
}

/// Finds the position of a carried column in one file.
fn position(member: &MemberFile, field: &Field) -> Option<usize> {
    member
        .table
        .fields
        .iter()
        .position(|stored| stored.name() == field.name() && !stored.data_type().is_null())
}

impl SampleFile {
    /// Whether a file's weights come from its tree or an alias, so that its columns alone would lose them.
    fn has_unstored_weights(&self, member: &MemberFile) -> bool {
        let is_alias = |name: &&str| {
            let mut aliases = member.table.aliases.iter();
            aliases.any(|alias| alias.name.eq_ignore_ascii_case(name))
        };
        let is_implied = self.reading().weight.is_none();
        member.layout.tree_weight != 1.0 || (is_implied && EventQuantity::Weight.names().iter().any(is_alias))
    }

    /// Writes a row for each event that is kept, in order.
    pub fn annotate<'a>(
        &self,
        annotation: &Annotation<'_>,
        output: impl Into<EventDestination<'a>>,
    ) -> Result<WriteSummary, WriteError> {
        let input = &self.members[0].table.fields;
        let mut names = annotation.names.clone();
        let adds_weight = annotation.keep_input
            && self.members.iter().any(|member| self.has_unstored_weights(member))
            && !names.iter().any(|name| name == "weight");
        names.extend(adds_weight.then(|| "weight".into()));
        let is_first =
            |field: &FieldRef| input.find(field.name()).is_some_and(|(_, first)| Arc::ptr_eq(first, field));
        let is_everywhere = |field: &FieldRef| {
            is_first(field) && self.members.iter().all(|member| position(member, field).is_some())
        };
        let (carried, left_out): (Vec<FieldRef>, Vec<_>) =
            input.iter().filter(|_| annotation.keep_input).cloned().partition(is_everywhere);
        let set_apart = |field: &FieldRef| {
            let mut candidates =
                std::iter::successors(Some(field.name().clone()), |name| Some(format!("{name}.input")));
            let is_free =
                |name: &String| !names.contains(name) && (name == field.name() || input.find(name).is_none());
            let is_nullable = field.is_nullable() || self.members.len() > 1;
            Field::clone(field)
                .with_name(candidates.find(is_free).unwrap_or_default())
                .with_nullable(is_nullable)
        };
        let computed = names.iter().map(|name| Field::new(name, DataType::Float64, false));
        let writer = TableWriter::new(output, carried.iter().map(set_apart).chain(computed).collect(), None)?;
        let compute = &|decoded: &DecodedBlock| {
            let mut columns = (annotation.compute)(&decoded.events)?;
            columns.extend(adds_weight.then(|| decoded.events.weight.clone()));
            Ok(columns)
        };
        let mut written = self.rewrite(&RewritePlan { carried, computed: names.len(), compute }, writer)?;
        written.left_out.extend(left_out.iter().map(|field| field.name().clone()));
        Ok(written)
    }

    /// Writes the kept events in the standard layout, in GeV and with the rebuilt energies. Their weights, charges
    /// and generated momenta go along if they have any, and so do the further columns that were asked for.
    pub fn convert<'a>(&self, output: impl Into<EventDestination<'a>>) -> Result<WriteSummary, WriteError> {
        let with_generated = (!self.extras.generated)
            .then(|| self.with_extras(&Extras { generated: true, ..self.extras.clone() }));
        let with_generated = with_generated.transpose()?.filter(Self::has_generated);
        let source = with_generated.as_ref().unwrap_or(self);
        let layout = &source.members[0].layout;
        let has_weight = source.members.iter().any(|member| member.layout.has_weights());
        let has_charge = layout.charge.is_some();
        let mut names = momentum_names(&self.decay, "");
        names.extend(has_weight.then(|| "weight".into()));
        let standard = names.len();
        names.extend(has_charge.then(|| "charge".into()));
        names.extend(momentum_names(&self.decay, "_true").into_iter().filter(|_| source.has_generated()));
        names.extend(partner_names(self.extras.partner.as_ref()));
        let further: Vec<usize> = (0..self.extras.columns.len())
            .filter(|index| !names.contains(&self.extras.columns[*index]))
            .collect();
        names.extend(further.iter().map(|index| self.extras.columns[*index].clone()));
        let compute = &|decoded: &DecodedBlock| {
            let mut events = decoded.events.clone();
            conjugate(&mut events, &self.decay);
            let mut columns = momentum_columns(&events);
            columns.extend(has_weight.then(|| events.weight.clone()));
            columns.extend(has_charge.then(|| events.charge.clone()));
            columns.extend(events.generated.iter().flat_map(|generated| momentum_columns(generated)));
            columns.extend(partner_columns(&events));
            columns.extend(further.iter().map(|index| events.columns[*index].clone()));
            Ok(columns)
        };
        let standard = (names.len() == standard)
            .then_some(StandardLayout { particles: self.decay.finals.len(), has_weight });
        let fields = names.iter().map(|name| Field::new(name, DataType::Float64, false)).collect();
        let written = source.rewrite(
            &RewritePlan { carried: Vec::new(), computed: names.len(), compute },
            TableWriter::new(output, fields, standard)?,
        );
        with_generated.iter().for_each(|source| self.adopt_counts(source));
        written
    }

    fn rewrite(&self, plan: &RewritePlan<'_>, mut writer: TableWriter) -> Result<WriteSummary, WriteError> {
        for part in &self.parts {
            let member = &self.members[part.member];
            let carried: Vec<usize> =
                plan.carried.iter().filter_map(|field| position(member, field)).collect();
            let mut columns = [carried.as_slice(), &member.layout.table_columns].concat();
            columns.sort_unstable();
            columns.dedup();
            let rewritten =
                |(position, (first_row, rows)): (usize, (u64, Result<ColumnBatch, SampleProblem>))| {
                    let failed = |problem| StreamError::from(member.location.error(problem));
                    let rows = rows.map_err(failed)?;
                    let blocks =
                        self.decode(member, position, (first_row, &rows), &columns).map_err(failed)?;
                    let carried =
                        carried.iter().map(|column| &rows[columns.partition_point(|read| read < column)]);
                    let mut arrays =
                        carry(plan, carried, &blocks, member.start + first_row).map_err(failed)?;
                    let computed =
                        blocks.iter().map(|block| Ok(((plan.compute)(block)?, block.kept.clone())));
                    arrays.extend(gather(&computed.collect::<Result<Vec<_>, StreamError>>()?, plan.computed));
                    Ok::<_, StreamError>(arrays)
                };
            let mut batches = (part.first_batch..).zip(member.table.read(part.index, &columns)).peekable();
            while batches.peek().is_some() {
                // Collected before any error is looked at, so that it is always the first that is reported.
                let batch_group: Vec<_> =
                    batches.by_ref().take(GROUP).collect::<Vec<_>>().into_par_iter().map(rewritten).collect();
                batch_group.into_iter().try_for_each(|arrays| Ok::<_, WriteError>(writer.write(arrays?)?))?;
            }
        }
        Ok(writer.finish()?)
    }
}

/// Returns the kept rows of the carried columns, in the types that the sample's first file has.
fn carry<'a>(
    plan: &RewritePlan<'_>,
    columns: impl Iterator<Item = &'a ArrayRef>,
    blocks: &[DecodedBlock],
    first_row: u64,
) -> Result<ColumnBatch, SampleProblem> {
    let kept = blocks.iter().flat_map(|DecodedBlock { events, kept, .. }| {
        (0..events.rows)
            .filter(|lane| kept.get(*lane) != 0.0)
            .map(|lane| (events.first_row - first_row) as u32 + lane as u32)
    });
    let kept = UInt32Array::from_iter_values(kept.collect::<Vec<_>>());
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let carried = |(column, field): (&ArrayRef, &FieldRef)| {
        let changed = || {
            SampleProblem::Unsupported(format!(
                "another type for `{}` than the sample's first file",
                field.name()
            ))
        };
        if column.data_type().is_floating() && field.data_type().is_integer() {
            return Err(changed());
        }
        take(column, &kept, None)
            .and_then(|column| cast_with_options(&column, field.data_type(), &strict))
            .map_err(|_| changed())
    };
    columns.zip(&plan.carried).map(carried).collect()
}
