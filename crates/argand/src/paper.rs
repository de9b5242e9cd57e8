//! The tables of a paper, from one fit or from several side by side.

use std::path::Path;

use argand_core::Label;
use argand_report::{Cell, PaperTable, to_csv};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::findings::warnings_of;
use crate::fit::Fit;

const MAX_FITS: usize = 20;
const COUPLING: [(&str, &str); 4] =
    [("magnitude", "Magnitude"), ("phase", "Phase [rad]"), ("re", "Real part"), ("im", "Imaginary part")];

/// A format of [`tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// `table` environments, for `\input`.
    Latex,
    /// The same as a whole document.
    LatexDocument,
    /// Pipe tables.
    Markdown,
    /// One line for each number.
    Csv,
}

/// Cells by their row's name and their column's title.
type Grid = IndexMap<String, (Label, IndexMap<String, Cell>)>;

fn put(grid: &mut Grid, row: Label, column: &str, cell: Cell) {
    grid.entry(row.name.clone()).or_insert_with(|| (row, IndexMap::new())).1.insert(column.into(), cell);
}

/// One fit with its studies.
struct Column {
    fit: Fit,
    studies: Vec<Value>,
}

impl Column {
    /// The rows of a list that some study has. `key` tells that study from others with such a list.
    fn rows(&self, list: &str, key: &str) -> impl Iterator<Item = &Value> {
        self.studies
            .iter()
            .flat_map(move |study| study[list].as_array())
            .flatten()
            .filter(move |row| row.get(key).is_some())
    }

    fn measured(&self, kind: &str, name: &str, value: f64, error: Option<f64>, unit: f64) -> Cell {
        let systematic =
            self.rows(kind, "total").find(|row| row["name"] == name).and_then(|row| row["total"].as_f64());
        error.map_or(Cell::Plain(unit * value, 3), |error| Cell::Measured {
            value: unit * value,
            error: unit * error,
            systematic: systematic.map(|own| unit * own),
        })
    }

    fn parameter(&self, name: &str) -> Option<Cell> {
        let own =
            self.fit.result.parameters.iter().chain(&self.fit.result.tied).find(|own| own.name == name)?;
        Some(self.measured(
            "parameters",
            name,
            own.value,
            own.error.zip(own.error_mc).map(|(a, b)| a.hypot(b)),
            1.0,
        ))
    }

    /// Amplitudes, other parameters, interference, derived quantities and systematic errors.
    fn grids(&self) -> [Grid; 5] {
        let plain =
            |name: &str| Label { name: name.into(), latex: None, caption: Some(self.fit.captioned(name)) };
        let (fit, mut shown) = (&self.fit, IndexSet::new());
        let [mut amplitudes, mut others, mut interference, mut derived, mut systematics] =
            <[Grid; 5]>::default();
        for (index, channel) in fit.channels.iter().enumerate() {
            for (component, fraction) in
                channel.model.source().basis().reported().zip(fit.fractions_of(index))
            {
                let label = Label { name: fraction.name.clone(), ..component.label.clone() };
                for (id, title) in COUPLING.iter().filter_map(|(key, title)| {
                    Some((
                        channel
                            .model
                            .coordinates()
                            .parameters()
                            .find(&format!("{}.{key}", component.label.name))?,
                        title,
                    ))
                }) {
                    let own = &fit.merged.parameters[fit.merged.views[index].reals[id.0]];
                    put(
                        &mut amplitudes,
                        label.clone(),
                        title,
                        self.parameter(&own.name).unwrap_or(Cell::Fixed(own.value + own.offset)),
                    );
                    shown.insert(own.name.as_str());
                }
                put(
                    &mut amplitudes,
                    label.clone(),
                    "Fraction [%]",
                    self.measured("fractions", &fraction.name, fraction.value, fraction.error, 100.0),
                );
                if let Some(sigma) = self
                    .rows("components", "sigma")
                    .find(|row| row["name"] == *fraction.name)
                    .and_then(|row| row["sigma"].as_f64())
                {
                    put(&mut amplitudes, label, "Significance [σ]", Cell::Plain(sigma, 1));
                }
            }
        }
        for name in fit
            .result
            .parameters
            .iter()
            .chain(&fit.result.tied)
            .map(|own| own.name.as_str())
            .filter(|name| !shown.contains(name))
        {
            put(&mut others, plain(name), "Value", self.parameter(name).unwrap_or_default());
        }
        for term in &fit.result.interference {
            put(
                &mut interference,
                plain(&term.names.join(" with ")),
                "Fraction [%]",
                self.measured("", "", term.value, term.error, 100.0),
            );
        }
        let studied = self
            .rows("derived", "error_low")
            .filter_map(|row| Some((row["name"].as_str()?, row["value"].as_f64()?, row["error"].as_f64())));
        for (name, value, error) in
            fit.result.derived.iter().map(|own| (own.name.as_str(), own.value, own.error)).chain(studied)
        {
            put(&mut derived, plain(name), "Value", self.measured("derived", name, value, error, 1.0));
        }
        for (row, remark) in [("parameters", ""), ("fractions", " (fraction)"), ("derived", "")]
            .iter()
            .flat_map(|(kind, remark)| self.rows(kind, "total").map(move |row| (row, remark)))
        {
            let sources = row["sources"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(source, error)| (source.as_str(), error));
            for (source, ratio) in sources
                .chain([("Total", &row["total"])])
                .filter_map(|(source, error)| Some((source, error.as_f64()? / row["error"].as_f64()?)))
            {
                put(
                    &mut systematics,
                    plain(&format!("{}{remark}", row["name"].as_str().unwrap_or_default())),
                    source,
                    Cell::Plain(ratio, 2),
                );
            }
        }
        [amplitudes, others, interference, derived, systematics]
    }
}

/// The tables of the fits in some folders, with what their studies found, rounded by the Particle Data Group's rule.
/// Also returns the studies' warnings, and one for each fit that is blinded or cannot be trusted.
pub fn tables(folders: &[impl AsRef<Path>], format: TableFormat) -> Result<(String, Vec<String>)> {
    if !(1..=MAX_FITS).contains(&folders.len()) {
        return Err(Error::option("DIR", format!("give from 1 to {MAX_FITS} folders of fits")));
    }
    let (mut grids, mut warnings) = (Vec::new(), Vec::new());
    for folder in folders.iter().map(AsRef::as_ref) {
        let fit = Fit::open(folder)?;
        warnings.extend((!fit.result.status.is_trusted()).then(|| {
            format!("{}: this fit cannot be trusted; see the warnings in its result.json", folder.display())
        }));
        let studies = fit.stored_studies(folder);
        let remarks =
            studies.iter().flat_map(warnings_of).map(str::to_owned).chain(fit.result.blinding_remark());
        warnings.extend(remarks.map(|remark| format!("{}: {remark}", folder.display())));
        grids.push((folder.display().to_string(), Column { fit, studies }.grids()));
    }
    let errors = "The first error is statistical, with the finite MC, and any second one systematic.";
    let captions = [
        ("Amplitude", format!("Amplitudes. {errors}")),
        ("Parameter", format!("Other parameters. Masses and widths are in GeV. {errors}")),
        ("Components", "Interference. The errors are statistical.".into()),
        ("Quantity", format!("Derived quantities. {errors}")),
        ("Quantity", "Systematic errors. They are in units of the statistical error.".into()),
    ];
    let table =
        |(index, (first, caption)): (usize, (&str, String))| {
            let mut columns: Vec<(&String, &Grid, &String)> = Vec::new();
            for (folder, grid) in grids.iter().map(|(folder, grids)| (folder, &grids[index])) {
                let mut titles: Vec<&String> = grid
                    .values()
                    .flat_map(|(_, cells)| cells.keys())
                    .collect::<IndexSet<_>>()
                    .into_iter()
                    .collect();
                titles.sort_by_key(|title| {
                    ["Fraction [%]", "Significance [σ]"].iter().position(|own| own == title)
                });
                columns.extend(titles.into_iter().map(|title| (folder, grid, title)));
            }
            let labels: IndexMap<&String, &Label> = grids
                .iter()
                .flat_map(|(_, grids)| &grids[index])
                .map(|(name, (label, _))| (name, label))
                .collect();
            let row = |(name, label): (&String, &Label)| {
                let cells = columns.iter().map(|(_, grid, title)| {
                    grid.get(name).and_then(|(_, cells)| cells.get(*title)).cloned().unwrap_or_default()
                });
                std::iter::once(Cell::Name(label.clone())).chain(cells).collect()
            };
            let titles = columns.iter().map(|(folder, _, title)| {
                if grids.len() > 1 { format!("{folder}: {title}") } else { (*title).clone() }
            });
            PaperTable {
                caption,
                header: std::iter::once(first.into()).chain(titles).collect(),
                rows: labels.into_iter().map(row).collect(),
            }
        };
    let tables: Vec<PaperTable> =
        captions.into_iter().enumerate().map(table).filter(|table| !table.rows.is_empty()).collect();
    let joined = |write: fn(&PaperTable) -> String| tables.iter().map(write).collect::<Vec<_>>().join("\n");
    let text = match format {
        TableFormat::Latex => joined(PaperTable::to_latex),
        TableFormat::LatexDocument => format!(
            "\\documentclass{{article}}\n\\usepackage[landscape, margin=1cm]{{geometry}}\n\\begin{{document}}\n{}\\end{{document}}\n",
            joined(PaperTable::to_latex)
        ),
        TableFormat::Markdown => joined(PaperTable::to_markdown),
        TableFormat::Csv => to_csv(&tables),
    };
    Ok((text, warnings))
}
