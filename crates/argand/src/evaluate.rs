//! A model's value at each event of a file.

use std::path::Path;

use argand_core::{Column, ComplexJet, EventBlock, StreamError};
use argand_likelihood::{LikelihoodError, SampleRole};
use argand_samples::Annotation;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::options::Options;
use crate::output::{self, Existing};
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

/// Writes a Parquet file with a row for each event of a sample file: its `intensity`, which is not normalised,
/// and for a coherent model `NAME.re` and `NAME.im` of each component with its coupling. Returns the number of rows.
pub fn evaluate(
    model: &Model,
    sample: &Sample,
    path: impl AsRef<Path>,
    input: InputColumns,
    existing: Existing,
    options: &Options,
) -> Result<u64> {
    let (path, source, point) = (path.as_ref(), model.frozen_source(), model.point());
    sample.require_decay_of(model)?;
    let file = sample
        .file()
        .ok_or_else(|| sample.error("only a file can be evaluated; write the sample and open it"))?;
    if output::is_same_file(file.path(), path) {
        return Err(Error::destination(
            path,
            "this is the input, which would be lost; choose another `--out`",
        ));
    }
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
    output::write_file(path, "parquet", existing, |output| {
        file.annotate(&annotation, output, &format!("amplitudes of {}", model.title()))
            .map_err(|error| Error::from_writer(path, error))
    })?;
    Ok(sample.events() - sample.dropped())
}
