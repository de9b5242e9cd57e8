//! A model's value at each event of a sample.

use std::path::Path;

use argand_core::{AmplitudeSource, Batch, Column, ComplexJet, EventBlock, StreamError, fold_batches};
use argand_likelihood::{LikelihoodError, SampleRole};
use argand_samples::Annotation;
use arrow_array::RecordBatch;

use crate::error::{Error, Result};
use crate::model::{Intensity, Model};
use crate::run::output::Existing;
use crate::sample::Sample;
use crate::sample::options::Options;
use crate::sample::writing::RowTarget;

/// This says whether [`evaluate`] carries the input's columns along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputColumns {
    /// Only the computed columns are written.
    #[default]
    Omit,
    /// The input's columns come first. One that has a computed column's name gets `.input` added to it.
    Keep,
}

/// This says what [`evaluate`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluated {
    /// This is the number of rows.
    pub events: u64,
    /// These name the events and the columns that were left out.
    pub warnings: Vec<String>,
    /// These are the rows themselves, unless they were written to a file.
    pub batches: Vec<RecordBatch>,
}

/// Writes a row for each kept event of a sample file: its `intensity`, which is not normalised, and for a coherent
/// model `NAME.re` and `NAME.im` of each component with its coupling. The format follows the extension.
pub fn evaluate(
    model: &Model,
    sample: &Sample,
    path: impl AsRef<Path>,
    input: InputColumns,
    existing: Existing,
    options: &Options,
) -> Result<Evaluated> {
    write_amplitudes(model, sample, RowTarget::File(path.as_ref(), existing), input, options)
}

/// Computes the rows that [`evaluate`] would write, and returns them in [`Evaluated::batches`].
pub fn evaluate_in_memory(
    model: &Model,
    sample: &Sample,
    input: InputColumns,
    options: &Options,
) -> Result<Evaluated> {
    write_amplitudes(model, sample, RowTarget::Memory, input, options)
}

/// Writes the `model_weight` that makes each kept event of an MC file follow the model. It multiplies the event's own
/// weight, and leaves their sum as it was. The MC is flat in phase space, unless it was `generated` from another model.
pub fn reweight(
    model: &Model,
    sample: &Sample,
    generated: Option<&Model>,
    path: impl AsRef<Path>,
    input: InputColumns,
    existing: Existing,
    options: &Options,
) -> Result<Evaluated> {
    Reweighting::new(model, sample, generated)?.write(
        RowTarget::File(path.as_ref(), existing),
        input,
        options,
    )
}

/// Computes the rows that [`reweight`] would write, and returns them in [`Evaluated::batches`].
pub fn reweight_in_memory(
    model: &Model,
    sample: &Sample,
    generated: Option<&Model>,
    input: InputColumns,
    options: &Options,
) -> Result<Evaluated> {
    Reweighting::new(model, sample, generated)?.write(RowTarget::Memory, input, options)
}

/// Computes the intensity, and then the real and the imaginary part of each of the first so many `components`.
fn amplitude_columns(
    source: &dyn AmplitudeSource,
    couplings: &[ComplexJet],
    amplitudes: &[ComplexJet],
    components: usize,
) -> Vec<Column> {
    let mut columns = vec![source.basis().intensity(couplings, amplitudes).value().clone()];
    for component in &source.basis().components[..components] {
        let sum = ComplexJet::dot(
            component.amplitudes.iter().map(|index| &couplings[*index]),
            component.amplitudes.iter().map(|index| &amplitudes[*index]),
        );
        columns.extend([sum.re.value().clone(), sum.im.value().clone()]);
    }
    columns
}

fn write_amplitudes(
    model: &Model,
    sample: &Sample,
    target: RowTarget<'_>,
    input: InputColumns,
    options: &Options,
) -> Result<Evaluated> {
    let observed = model.observed()?;
    sample.require_decay_of(model)?;
    if observed.has_charges() {
        sample.require_charge()?;
    }
    let basis = observed.sources[0].0.basis();
    // With several incoherent terms a component has no one amplitude.
    let coherent = if basis.is_coherent() { basis.components.as_slice() } else { &[] };
    let compute = |events: &EventBlock| -> Result<Vec<Column>, StreamError> {
        let columns = observed.by_charge(events, |source, couplings, amplitudes| {
            amplitude_columns(source, couplings, amplitudes, coherent.len())
        });
        if let Some(lane) = (0..events.rows).find(|lane| !columns[0].get(*lane).is_finite()) {
            let row = events.first_row + lane as u64;
            return Err(sample.error(LikelihoodError::NotFinite { sample: SampleRole::Data, row }).into());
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
    annotate(sample, &annotation, target, &format!("amplitudes of {}", model.title()), options)
}

/// This weights an MC sample from the density that it was generated with to that of a model.
struct Reweighting<'a> {
    sample: &'a Sample,
    wanted: Intensity,
    /// This is `None` for MC that is flat in phase space.
    generated: Option<Intensity>,
}

impl<'a> Reweighting<'a> {
    fn new(model: &Model, sample: &'a Sample, generated: Option<&Model>) -> Result<Self> {
        sample.require_decay_of(model)?;
        if model.observed()?.has_charges() {
            sample.require_charge()?;
        }
        let intensity = |of: &Model| Intensity::new(of.clone(), model.source().decay());
        Ok(Self { sample, wanted: intensity(model)?, generated: generated.map(intensity).transpose()? })
    }

    /// Computes the wanted density over the generating one at each event.
    fn ratio(&self, events: &EventBlock) -> Result<Column, StreamError> {
        let wanted = self.wanted.at(events);
        let generated = self.generated.as_ref().map_or(Column::ONE, |intensity| intensity.at(events));
        let ratio = Column::combine([&wanted, &generated, &events.weight], |[wanted, generated, weight]| {
            if weight == 0.0 && !(wanted / generated).is_finite() { 0.0 } else { wanted / generated }
        });
        let Some((row, _)) = events.first_invalid(&ratio, f64::is_finite) else { return Ok(ratio) };
        let message = format!(
            "row {row}: the weight is not finite; give `--mc-model` the model that the MC was made with"
        );
        Err(self.sample.error(message).into())
    }

    /// Sums the sample's weights, before and after they are multiplied by the ratio.
    fn weight_sums(&self, options: &Options) -> Result<[f64; 2]> {
        let of_block = |events: &EventBlock| {
            Ok([events.weight.sum(), self.ratio(events)?.product(1.0, &events.weight).sum()])
        };
        let of_batch =
            |batch: Batch| batch.blocks.iter().map(of_block).collect::<Result<Vec<_>, StreamError>>();
        let sums =
            fold_batches(&self.sample.watched("reading MC", options), [0.0; 2], of_batch, |total, blocks| {
                blocks.iter().for_each(|block| *total = [total[0] + block[0], total[1] + block[1]]);
                Ok(())
            });
        sums.map_err(Error::from_stream)
    }

    fn write(&self, target: RowTarget<'_>, input: InputColumns, options: &Options) -> Result<Evaluated> {
        let [before, after] = self.weight_sums(options)?;
        if !(before / after).is_normal() {
            return Err(self.sample.error(
                "its weights sum to nothing, or the model vanishes on it; give MC that covers the model",
            ));
        }
        let compute = |events: &EventBlock| {
            options.progress.advance(events.rows as u64);
            Ok(vec![self.ratio(events)?.map(|ratio| ratio * before / after)])
        };
        let annotation = Annotation {
            names: vec!["model_weight".into()],
            compute: &compute,
            keep_input: input == InputColumns::Keep,
        };
        annotate(
            self.sample,
            &annotation,
            target,
            &format!("weights of {}", self.wanted.model.title()),
            options,
        )
    }
}

fn annotate(
    sample: &Sample,
    annotation: &Annotation<'_>,
    target: RowTarget<'_>,
    origin: &str,
    options: &Options,
) -> Result<Evaluated> {
    let file = sample
        .file()
        .ok_or_else(|| sample.error("only a file can be evaluated; write the sample and open it"))?;
    options.progress.begin("evaluating", sample.events());
    let (written, batches) =
        sample.deliver(target, origin, |destination| file.annotate(annotation, destination))?;
    let about_left_out = |name: &String| {
        let message = format!(
            "the column `{name}` is not kept: the output's format cannot hold it, or not every file has it"
        );
        sample.error(message).to_string()
    };
    let warnings = written.left_out.iter().map(about_left_out).chain(sample.warnings()).collect();
    Ok(Evaluated { events: written.rows, warnings, batches })
}
