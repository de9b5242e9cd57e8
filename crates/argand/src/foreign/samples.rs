//! The analysis file of a foreign analysis.
//!
//! A sample that is one plain file is named where it lies. One whose weights, charges or particles lie in several
//! files is joined into one, beside the analysis file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use argand_foreign::{DataSetRows, SampleRows, Samples, SideValues, Trees};
use argand_samples::{Format, MemoryTable, Output, all_numbers};
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::model::Model;
use crate::run::json::pretty;
use crate::run::output::{self, Existing};
use crate::sample::inspect;

const COMPONENTS: [&str; 4] = ["E", "px", "py", "pz"];
const DENSITY_COLUMN: &str = "background_density";

/// A sample that has been read into memory.
struct JoinedSample {
    columns: Vec<(String, Vec<f64>)>,
    sum_of_weights: f64,
}

/// An analysis file, with the samples that must be written beside it.
pub(super) struct AnalysisDraft<'a> {
    path: &'a Path,
    labels: Vec<&'a str>,
    data_sets: Vec<Value>,
    joined: Vec<(PathBuf, JoinedSample)>,
    /// The path that each MC sample has got, since data sets that share one must name one file.
    mc_of: Vec<(SampleRows, String)>,
}

fn numbers_of(path: &Path) -> Result<Vec<f64>> {
    all_numbers(path).map_err(Error::from_sample)
}

fn side_column(values: &SideValues, events: usize) -> Result<Vec<f64>> {
    let paths = match values {
        SideValues::Constant(value) => return Ok(vec![*value; events]),
        SideValues::Files(paths) => paths,
    };
    let numbers = paths.iter().map(|path| numbers_of(path)).collect::<Result<Vec<_>>>()?.concat();
    if numbers.len() != events {
        let name = paths.first().map_or(String::new(), |path| path.display().to_string());
        return Err(Error::sample(
            name,
            format!(
                "it has {} numbers, but its sample has {events} events; give one for each",
                numbers.len()
            ),
        ));
    }
    Ok(numbers)
}

impl JoinedSample {
    /// Reads a sample whose events have their particles in this `order`.
    fn read(rows: &SampleRows, order: &[Option<usize>], labels: &[&str]) -> Result<Self> {
        let files = rows.paths.iter().map(|path| numbers_of(path)).collect::<Result<Vec<_>>>()?;
        let total: usize = files.iter().map(Vec::len).sum();
        let events = total / (4 * order.len());
        if events == 0
            || total != events * 4 * order.len()
            || files.iter().any(|numbers| numbers.len() % (4 * events) != 0)
        {
            let names =
                Vec::from_iter(rows.paths.iter().map(|path| path.display().to_string())).join(" and ");
            return Err(Error::sample(
                names,
                format!(
                    "these {total} numbers are no whole events of the {} four-vectors in `dat_order`; check that list and the files",
                    order.len()
                ),
            ));
        }
        let places = files
            .iter()
            .flat_map(|numbers| (0..numbers.len() / events).step_by(4).map(move |first| (numbers, first)));
        let mut columns = Vec::new();
        for ((numbers, first), particle) in places.zip(order) {
            let Some(particle) = particle else { continue };
            for (offset, component) in COMPONENTS.iter().enumerate() {
                let values = numbers.iter().skip(first + offset).step_by(numbers.len() / events);
                columns.push((format!("{}_{component}", labels[*particle]), values.copied().collect()));
            }
        }
        let weights = side_column(&rows.weight, events)?;
        let sum_of_weights = weights.iter().sum();
        let charges = side_column(&rows.charge, events)?;
        for (name, values) in [("weight", weights), ("charge", charges)] {
            columns.extend(values.iter().any(|value| *value != 1.0).then(|| (name.into(), values)));
        }
        if let Some(density) = &rows.background_density {
            columns.push((DENSITY_COLUMN.into(), side_column(density, events)?));
        }
        Ok(Self { columns, sum_of_weights })
    }

    fn write(self, path: &Path) -> Result<()> {
        let columns = self
            .columns
            .into_iter()
            .map(|(name, values)| (name, Arc::new(Float64Array::from(values)) as ArrayRef));
        let batch =
            RecordBatch::try_from_iter(columns).map_err(|error| Error::sample(path.display(), error))?;
        let table = MemoryTable::new(path.display().to_string(), vec![batch]).map_err(Error::from_sample)?;
        output::write_file(path, |file| {
            let written = table.write(Output { file, format: Format::Parquet, origin: "argand import" });
            written.map(|_| ()).map_err(|error| Error::from_writer(path, error))
        })
    }
}

/// Whether a sample's one file says all about it.
fn is_plain(rows: &SampleRows, order: &[Option<usize>]) -> bool {
    let is_one = |values: &SideValues| *values == SideValues::Constant(1.0);
    rows.paths.len() == 1
        && !order.contains(&None)
        && is_one(&rows.weight)
        && is_one(&rows.charge)
        && rows.background_density.is_none()
}

impl<'a> AnalysisDraft<'a> {
    pub(super) fn new(samples: &Samples, model: &'a Model, path: &'a Path) -> Result<Self> {
        let mut draft = Self {
            path,
            labels: model.labels(),
            data_sets: Vec::new(),
            joined: Vec::new(),
            mc_of: Vec::new(),
        };
        match samples {
            Samples::Trees(trees) => draft.add_trees(trees)?,
            Samples::Rows { order, data_sets } => {
                data_sets.iter().try_for_each(|data_set| draft.add_rows(data_set, order))?
            }
        }
        Ok(draft)
    }

    /// Spells a path from the analysis file's folder if it lies below that, so that the two can be moved together.
    fn spelled(&self, path: &Path) -> String {
        let whole = PathBuf::from(output::absolute(path));
        let folder = PathBuf::from(output::absolute(self.path)).with_file_name("");
        whole.strip_prefix(folder).unwrap_or(&whole).display().to_string()
    }

    fn add_trees(&mut self, trees: &Trees) -> Result<()> {
        let mut keys = json!({"data": {"path": self.spelled(&trees.data)}, "mc": self.spelled(&trees.mc)});
        if let Some(weight) = &trees.weight {
            keys["data"]["weight"] = format!("'{weight}'").into();
        }
        if !trees.branches.is_empty() {
            keys["data"]["map"] = self
                .labels
                .iter()
                .zip(&trees.branches)
                .map(|(label, branches)| format!("{label}={}", branches.join(",")))
                .collect();
        }
        // Flat MC has a `genPdf` of 1 throughout.
        if inspect(&[&trees.mc])?
            .columns
            .iter()
            .any(|column| column.name == "genPdf" && column.mean != Some(1.0))
        {
            keys["mc_density"] = "genPdf".into();
        }
        self.data_sets.push(keys);
        Ok(())
    }

    /// Adds a sample in some `role`, and returns its path as the analysis file spells it, with the sum of its weights
    /// if it had to be read.
    fn sample(
        &mut self,
        rows: &SampleRows,
        order: &[Option<usize>],
        role: &str,
    ) -> Result<(String, Option<f64>)> {
        if is_plain(rows, order) && rows.paths[0].exists() {
            return Ok((self.spelled(&rows.paths[0]), None));
        }
        let sample = JoinedSample::read(rows, order, &self.labels)?;
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let path = self.path.with_file_name(format!("{stem}_{role}_{}.parquet", self.data_sets.len() + 1));
        let spelled = self.spelled(&path);
        let sum_of_weights = sample.sum_of_weights;
        self.joined.push((path, sample));
        Ok((spelled, Some(sum_of_weights)))
    }

    fn add_rows(&mut self, data_set: &DataSetRows, order: &[Option<usize>]) -> Result<()> {
        let (data, of_data) = self.sample(&data_set.data, order, "data")?;
        let same_mc = self.mc_of.iter().find(|(rows, _)| *rows == data_set.mc).map(|(_, path)| path.clone());
        let mc = same_mc.map_or_else(|| self.sample(&data_set.mc, order, "mc").map(|(path, _)| path), Ok)?;
        self.mc_of.push((data_set.mc.clone(), mc.clone()));
        let mut keys = json!({"data": data, "mc": mc});
        if let Some(rows) = &data_set.subtracted {
            let (background, of_background) = self.sample(rows, order, "background")?;
            let read =
                |rows| JoinedSample::read(rows, order, &self.labels).map(|sample| sample.sum_of_weights);
            let of_data = of_data.map_or_else(|| read(&data_set.data), Ok)?;
            let of_background = of_background.map_or_else(|| read(rows), Ok)?;
            keys["background"] = background.into();
            keys["background_method"] = "subtract".into();
            keys["purity"] = (1.0 - of_background / of_data).into();
        }
        if let Some(purity) = data_set.purity {
            keys["background_column"] = DENSITY_COLUMN.into();
            keys["purity"] = purity.into();
        }
        self.data_sets.push(keys);
        Ok(())
    }

    /// Writes the analysis file of this `model` file and the joined samples, and lists the latter.
    pub(super) fn write(self, model: &Path, existing: Existing) -> Result<Vec<PathBuf>> {
        let analysis = json!({"format": 1, "model": self.spelled(model), "datasets": self.data_sets});
        let paths = Vec::from_iter(self.joined.iter().map(|(path, _)| path.clone()));
        paths.iter().try_for_each(|path| output::admit_extension(path, "parquet", existing))?;
        self.joined.into_iter().try_for_each(|(path, sample)| sample.write(&path))?;
        output::write_text(self.path, &pretty(&analysis))?;
        Ok(paths)
    }
}
