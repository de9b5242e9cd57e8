//! A submission to HEPData. Its YAML files are written in the JSON subset of that language.

use std::io::{self, Cursor, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};
use serde_json::{Value, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::note::PaperSources;
use crate::fit::result::{Derived, FittedParameter, blinded_mark};
use crate::present::report::title;

/// One table of the submission.
struct DataTable {
    name: &'static str,
    description: &'static str,
    /// The title of each column that names the rows.
    keys: &'static [&'static str],
    quantity: &'static str,
    rows: Vec<(Vec<String>, Value)>,
}

/// YAML 1.1 takes a number such as `1e-5` for a text, so no number gets an exponent.
struct YamlFormatter;

impl Formatter for YamlFormatter {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        write!(writer, "{value}")
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"\n " } else { b",\n " })
    }
}

fn write_yaml(documents: &[Value], writer: &mut impl Write) -> io::Result<()> {
    for document in documents {
        writer.write_all(b"---\n")?;
        document.serialize(&mut Serializer::with_formatter(&mut *writer, YamlFormatter))?;
        writer.write_all(b"\n")?;
    }
    Ok(())
}

/// Writes a value with its errors. HEPData refuses errors that are all zero, so those are left out.
fn measured(value: f64, statistical: Option<f64>, sides: Option<[f64; 2]>, systematic: Option<f64>) -> Value {
    let symmetric = |label: &str, error: Option<f64>| {
        Some(json!({"symerror": error.filter(|error| error.is_normal())?, "label": label}))
    };
    let asymmetric = sides
        .filter(|[low, high]| (low + high).is_normal())
        .map(|[low, high]| json!({"asymerror": {"plus": high, "minus": -low}, "label": "stat"}));
    let errors = Vec::from_iter(
        asymmetric.or(symmetric("stat", statistical)).into_iter().chain(symmetric("sys", systematic)),
    );
    match (value.is_finite(), errors.is_empty()) {
        (false, _) => json!({"value": "-"}),
        (true, true) => json!({ "value": value }),
        (true, false) => json!({"value": value, "errors": errors}),
    }
}

impl DataTable {
    fn file(&self) -> String {
        format!("{}.yaml", self.name.to_lowercase().replace(' ', "_"))
    }

    fn contents(&self) -> Value {
        let key = |(index, title): (usize, &&str)| json!({"header": {"name": title}, "values": Vec::from_iter(self.rows.iter().map(|(names, _)| json!({"value": names[index]})))});
        let values = Vec::from_iter(self.rows.iter().map(|(_, value)| value));
        json!({
            "independent_variables": Vec::from_iter(self.keys.iter().enumerate().map(key)),
            "dependent_variables": [{"header": {"name": self.quantity}, "values": values}],
        })
    }
}

impl PaperSources {
    fn parameter_correlations(&self) -> Vec<(Vec<String>, Value)> {
        let result = &self.column.fit.result;
        let parts =
            || [&result.covariance, &result.covariance_mc].into_iter().chain(&result.covariance_background);
        let covariance = |row: usize, column: usize| parts().map(|part| part[row][column]).sum::<f64>();
        let count = result.parameters.len();
        let element = |(row, column): (usize, usize)| {
            let correlation =
                covariance(row, column) / (covariance(row, row) * covariance(column, column)).sqrt();
            (
                [row, column].map(|index| result.parameters[index].name.clone()).into(),
                measured(correlation, None, None, None),
            )
        };
        (0..count).flat_map(|row| (0..count).map(move |column| (row, column))).map(element).collect()
    }

    fn fraction_correlations(&self) -> Vec<(Vec<String>, Value)> {
        let fit = &self.column.fit;
        let mut rows = Vec::new();
        for channel in 0..fit.channels.len() {
            for fraction in fit.fractions_of(channel) {
                let others = fit.fractions_of(channel).zip(&fraction.correlations);
                rows.extend(others.map(|(other, value)| {
                    (vec![fraction.name.clone(), other.name.clone()], measured(*value, None, None, None))
                }));
            }
        }
        rows
    }

    fn data_tables(&self) -> Vec<DataTable> {
        let column = &self.column;
        let result = &column.fit.result;
        let parameter = |parameter: &FittedParameter| {
            (
                vec![parameter.marked_name()],
                measured(
                    parameter.value,
                    parameter.error_total,
                    None,
                    column.systematic("parameters", &parameter.name),
                ),
            )
        };
        let fractions = result.fractions.iter().map(|fraction| {
            (
                vec![fraction.name.clone()],
                measured(
                    fraction.value,
                    fraction.error_total,
                    fraction.sides(),
                    column.systematic("fractions", &fraction.name),
                ),
            )
        });
        let interference = result
            .interference
            .iter()
            .map(|term| (term.names.to_vec(), measured(term.value, term.error_total, None, None)));
        let studied = column.rows("derived", "error_low").filter_map(|row| Derived::deserialize(row).ok());
        let derived = IndexMap::<_, _>::from_iter(
            result.derived.iter().cloned().chain(studied).map(|quantity| (quantity.name.clone(), quantity)),
        );
        let derived = derived.iter().map(|(name, quantity)| {
            let value = measured(
                quantity.value,
                quantity.error_total,
                quantity.sides(),
                column.systematic("derived", name),
            );
            (vec![name.clone() + blinded_mark(quantity.blinded)], value)
        });
        let table = |[name, quantity, description]: [&'static str; 3], keys, rows| DataTable {
            name,
            description,
            keys,
            quantity,
            rows,
        };
        let mut tables = vec![
            table(
                [
                    "Parameters",
                    "Value",
                    "The fitted parameters, in GeV and radians. The attached model gives their conventions.",
                ],
                &["Parameter"],
                column.parameters().map(parameter).collect(),
            ),
            table(
                [
                    "Fit fractions",
                    "Fit fraction",
                    "The fit fractions of the components and groups over flat phase space, as shares of 1.",
                ],
                &["Component"],
                fractions.collect(),
            ),
            table(
                [
                    "Interference fractions",
                    "Interference fraction",
                    "The interference of each pair of components, as shares of 1.",
                ],
                &["Component", "Other component"],
                interference.collect(),
            ),
            table(
                [
                    "Derived quantities",
                    "Value",
                    "The quantities that follow from the fit, such as efficiencies and branching fractions.",
                ],
                &["Quantity"],
                derived.collect(),
            ),
            table(
                [
                    "Parameter correlations",
                    "Correlation",
                    "The statistical correlations of the free parameters.",
                ],
                &["Parameter", "Other parameter"],
                self.parameter_correlations(),
            ),
            table(
                [
                    "Fraction correlations",
                    "Correlation",
                    "The statistical correlations of the fit fractions.",
                ],
                &["Component", "Other component"],
                self.fraction_correlations(),
            ),
        ];
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// Writes the archive, with the fitted models as its resources.
    pub(crate) fn hepdata(&self) -> io::Result<Vec<u8>> {
        let fit = &self.column.fit;
        let tables = self.data_tables();
        let models = Vec::from_iter(
            fit.result.model_files().into_iter().map(|(_, file)| file.replace('/', "_")).zip(&fit.channels),
        );
        let resource = |(file, _): &(String, _)| json!({"location": file, "description": "The fitted model with all its conventions, as argand reads it"});
        let reactions = Vec::from_iter(fit.channels.iter().map(|channel| {
            let decay = channel.model.source().decay();
            format!(
                "{} --> {}",
                decay.parent,
                Vec::from_iter(decay.prompt().into_iter().map(|particle| decay.particle(particle).particle))
                    .join(" ")
            )
        }));
        let keywords = json!([{"name": "reactions", "values": reactions}, {"name": "phrases", "values": ["Amplitude analysis"]}]);
        let comment = format!(
            "Amplitude analysis: {}. Statistical errors include those of the simulated and the background samples.",
            title(fit)
        );
        let mut submission = vec![
            json!({"comment": comment, "additional_resources": Vec::from_iter(models.iter().map(resource))}),
        ];
        submission.extend(tables.iter().map(|table| json!({"name": table.name, "description": table.description, "keywords": keywords, "data_file": table.file()})));

        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("submission.yaml", SimpleFileOptions::default())?;
        write_yaml(&submission, &mut archive)?;
        for table in &tables {
            archive.start_file(table.file(), SimpleFileOptions::default())?;
            write_yaml(&[table.contents()], &mut archive)?;
        }
        for (file, channel) in &models {
            archive.start_file(file, SimpleFileOptions::default())?;
            archive.write_all(channel.model.to_json().as_bytes())?;
        }
        Ok(archive.finish()?.into_inner())
    }
}
