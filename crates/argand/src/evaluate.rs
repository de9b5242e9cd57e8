//! A model's value at each event of a file.

use std::path::Path;

use argand_core::{Column, ComplexJet, EventBlock, StreamError};
use argand_likelihood::{LikelihoodError, SampleRole};
use argand_samples::Annotation;

use crate::error::Result;
use crate::model::Model;
use crate::options::Options;
use crate::output::Existing;
use crate::sample::Sample;

/// Whether [`evaluate`] carries the input's columns along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputColumns {
    /// Only the computed columns are written.
    #[default]
    Omit,
    /// The input's columns come first. One that has a computed column's name gets `.input` added to it.
    Keep,
}

/// What [`evaluate`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluated {
    /// The number of rows.
    pub events: u64,
    /// The events and the columns that were left out.
    pub warnings: Vec<String>,
}

/// Writes a row for each kept event of a sample file: its `intensity`, which is not normalised,
/// and for a coherent model `NAME.re` and `NAME.im` of each component with its coupling. The format follows the extension.
pub fn evaluate(
    model: &Model,
    sample: &Sample,
    path: impl AsRef<Path>,
    input: InputColumns,
    existing: Existing,
    options: &Options,
) -> Result<Evaluated> {
    let (path, source, point) = (path.as_ref(), model.frozen_source(), model.point());
    sample.require_decay_of(model)?;
    let file = sample
        .file()
        .ok_or_else(|| sample.error("only a file can be evaluated; write the sample and open it"))?;
    let (basis, couplings) = (source.basis(), source.couplings(&point));
    // With several incoherent terms a component has no one amplitude.
    let coherent = if basis.terms.len() == 1 { basis.components.as_slice() } else { &[] };
    let compute = |events: &EventBlock| -> Result<Vec<Column>, StreamError> {
        let amplitudes = source.amplitudes(&source.prepare(events), &point);
        let mut columns = vec![basis.intensity(&couplings, &amplitudes).value().clone()];
        if let Some(lane) = (0..events.rows).find(|lane| !columns[0].get(*lane).is_finite()) {
            return Err(sample
                .error(LikelihoodError::NotFinite {
                    sample: SampleRole::Data,
                    row: events.first_row + lane as u64,
                })
                .into());
        }
        for members in coherent.iter().map(|component| &component.amplitudes) {
            let sum = ComplexJet::dot(
                members.iter().map(|n| &couplings[*n]),
                members.iter().map(|n| &amplitudes[*n]),
            );
            columns.extend([sum.re.value().clone(), sum.im.value().clone()]);
        }
        options.progress.advance(events.rows as u64);
        Ok(columns)
    };
    let parts = coherent
        .iter()
        .flat_map(|component| ["re", "im"].map(|part| format!("{}.{part}", component.label.name)));
    let annotation = Annotation {
        names: std::iter::once("intensity".into()).chain(parts).collect(),
        compute: &compute,
        keep_input: input == InputColumns::Keep,
    };
    options.progress.begin("evaluating", sample.events());
    let written =
        sample.write_with(path, existing, &format!("amplitudes of {}", model.title()), |output| {
            file.annotate(&annotation, output)
        })?;
    let left_out = written.left_out.iter().map(|name| sample.error(format!("the column `{name}` is not kept: the output's format cannot hold it, or not every file has it")).to_string());
    Ok(Evaluated { events: written.rows, warnings: left_out.chain(sample.warnings()).collect() })
}
