//! The tables of a paper, from one fit or from several side by side.

use std::path::Path;

use argand_core::hint;
use argand_report::{Document, PaperCell, PaperTable};
use indexmap::{IndexMap, IndexSet};

use super::cells::{CellGrid, FitColumn, LAST_COLUMNS};
use crate::error::{Error, Result};

const MAX_FITS: usize = 20;
/// The tables, in the order of [`FitColumn::grids`].
const TABLE_NAMES: [&str; 6] =
    ["amplitudes", "parameters", "interference", "derived", "systematics", "correlations"];

/// This is a format of [`tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// The tables are LaTeX `table` environments, for `\input`.
    Latex,
    /// The tables stand in a whole LaTeX document.
    LatexDocument,
    /// The tables are Markdown's pipe tables.
    Markdown,
    /// The text has one line for each number.
    Csv,
}

/// Returns the title of the first column and the caption of each table, in the order of [`FitColumn::grids`].
/// `is_incomplete` says that the systematic errors leave some fixed values out.
fn captions(is_incomplete: bool) -> [(&'static str, String); 6] {
    let omission = if is_incomplete {
        " That leaves out the fixed values that the table of systematic errors lists as not varied."
    } else {
        ""
    };
    let errors = format!(
        "The first error is statistical, from the data, the MC and any background sample, and any second one systematic.{omission}"
    );
    [
        ("Amplitude", format!("Amplitudes. {errors}")),
        ("Parameter", format!("Other parameters. Masses and widths are in GeV. {errors}")),
        ("Components", "Interference. The terms are in percent, with statistical errors. A matrix has the fit fractions on its diagonal.".into()),
        ("Quantity", format!("Derived quantities. {errors}")),
        ("Quantity", "Systematic errors. They are in units of the statistical error.".into()),
        ("Fraction", "Correlations of the fractions. The columns are in the order of the rows.".into()),
    ]
}

/// Lists a grid's column titles as they first appear, but with those about fractions at the end.
fn column_titles(grid: &CellGrid) -> Vec<&String> {
    let titles: IndexSet<&String> = grid.values().flat_map(|(_, cells)| cells.keys()).collect();
    let mut titles = Vec::from_iter(titles);
    titles.sort_by_key(|title| LAST_COLUMNS.iter().position(|last| last == title));
    titles
}

/// Sets one grid of each fit, which comes with the name of its folder, beside those of the others.
fn side_by_side(grids: &[(&str, &CellGrid)], first_title: &str, caption: String) -> PaperTable {
    let mut columns = Vec::new();
    for (folder, grid) in grids {
        columns.extend(column_titles(grid).into_iter().map(|title| (folder, grid, title)));
    }
    let labels: IndexMap<&String, &PaperCell> =
        grids.iter().flat_map(|(_, grid)| *grid).map(|(name, (label, _))| (name, label)).collect();
    let row = |(name, label): (&String, &PaperCell)| {
        let cells = columns.iter().map(|(_, grid, title)| {
            grid.get(name).and_then(|(_, cells)| cells.get(*title)).cloned().unwrap_or_default()
        });
        std::iter::once(label.clone()).chain(cells).collect()
    };
    let titles =
        columns.iter().map(
            |(folder, _, title)| {
                if grids.len() > 1 { format!("{folder}: {title}") } else { (*title).clone() }
            },
        );
    PaperTable {
        caption,
        header: std::iter::once(first_title.into()).chain(titles).collect(),
        rows: labels.into_iter().map(row).collect(),
    }
}

/// Sets the tables of these `names`, or all of them, for some fits with the names of their folders.
pub(super) fn paper_tables(fits: &[(String, &FitColumn)], names: &[&str]) -> Document {
    let is_incomplete = fits.iter().any(|(_, column)| column.not_varied().next().is_some());
    let fits = Vec::from_iter(fits.iter().map(|(folder, column)| (folder, column.grids())));
    let mut document = Document::default();
    for (index, (first_title, caption)) in captions(is_incomplete).into_iter().enumerate() {
        let grids = Vec::from_iter(fits.iter().map(|(folder, grids)| (folder.as_str(), &grids[index])));
        let table = side_by_side(&grids, first_title, caption);
        if !table.rows.is_empty() && (names.is_empty() || names.contains(&TABLE_NAMES[index])) {
            document.paper_table(table);
        }
    }
    document
}

/// Writes the tables of the fits in some folders, with what their studies found, rounded by the Particle Data Group's
/// rule. It also returns the studies' warnings, and one for each fit that is blinded or cannot be trusted.
pub fn tables(folders: &[impl AsRef<Path>], format: TableFormat) -> Result<(String, Vec<String>)> {
    chosen_tables(folders, format, &[])
}

/// Writes some of the [`tables`]: `amplitudes`, `parameters`, `interference`, `derived`, `systematics` or `correlations`.
pub fn chosen_tables(
    folders: &[impl AsRef<Path>],
    format: TableFormat,
    names: &[&str],
) -> Result<(String, Vec<String>)> {
    if !(1..=MAX_FITS).contains(&folders.len()) {
        return Err(Error::option("DIR", format!("give from 1 to {MAX_FITS} folders of fits")));
    }
    if let Some(unknown) = names.iter().find(|name| !TABLE_NAMES.contains(name)) {
        return Err(Error::option(
            "--table",
            format!("`{unknown}` is no table; {}", hint(unknown, &TABLE_NAMES)),
        ));
    }
    let mut warnings = Vec::new();
    let folders = || folders.iter().map(AsRef::as_ref);
    let columns = folders()
        .map(|folder| FitColumn::read(folder, format != TableFormat::Csv, &mut warnings))
        .collect::<Result<Vec<_>>>()?;
    let document = paper_tables(
        &Vec::from_iter(folders().map(|folder| folder.display().to_string()).zip(&columns)),
        names,
    );
    let text = match format {
        TableFormat::Latex => document.to_latex(),
        TableFormat::LatexDocument => document.to_standalone_latex(),
        TableFormat::Markdown => document.to_markdown(),
        TableFormat::Csv => document.to_csv(),
    };
    Ok((text, warnings))
}
