//! Writes a foreign model as a model file, and its samples as an analysis file.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

use argand_foreign::{ImportOptions, Source};
use serde::Serialize;

use super::samples::AnalysisDraft;
use crate::error::{Error, Result};
use crate::run::json::{pretty, read_text};
use crate::run::output::{self, Existing};

/// The files that an import writes.
pub(crate) struct ImportDestinations<'a> {
    pub(crate) model: &'a Path,
    pub(crate) analysis: Option<&'a Path>,
    pub(crate) existing: Existing,
}

/// What was carried over.
#[derive(Debug, Serialize)]
pub(crate) struct ImportSummary {
    format: String,
    title: String,
    labels: Vec<String>,
    components: Vec<String>,
    free_parameters: usize,
    /// The model comes first, and then any analysis file and the samples that it needed.
    files: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl fmt::Display for ImportSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Imported {} from {}: {} components and {} free parameters.",
            self.title,
            self.format,
            self.components.len(),
            self.free_parameters
        )?;
        writeln!(f, "The final particles are labelled {}.", self.labels.join(", "))?;
        self.files.iter().try_for_each(|file| writeln!(f, "Wrote {}.", file.display()))
    }
}

pub(crate) fn import(
    path: &Path,
    given: &ImportOptions,
    destinations: &ImportDestinations<'_>,
) -> Result<ImportSummary> {
    let mut files =
        Vec::from_iter([destinations.model].into_iter().chain(destinations.analysis).map(PathBuf::from));
    files.iter().try_for_each(|file| output::admit_extension(file, "json", destinations.existing))?;
    if destinations
        .analysis
        .is_some_and(|analysis| output::absolute(analysis) == output::absolute(destinations.model))
    {
        return Err(Error::option("--analysis", "this is the model's file too; give it another name"));
    }
    let inputs = RefCell::new(vec![path.to_owned()]);
    let read = |path: &Path| {
        inputs.borrow_mut().push(path.into());
        read_text(path).map_err(|error| error.to_string())
    };
    let refused = |reason: &dyn fmt::Display| Error::file(path.display(), reason);
    let source = Source {
        path,
        text: &read_text(path)?,
        options: given,
        read: &read,
        intensities: &super::intensities,
    };
    let imported = source.import().map_err(|refusal| refused(&refusal))?;
    files.iter().try_for_each(|file| output::refuse_input(file, &inputs.borrow()))?;
    let model = super::load(&imported.model).map_err(|reason| refused(&reason))?;

    let mut notes = [imported.notes, model.notes()].concat();
    if let Some(analysis_path) = destinations.analysis {
        let samples = imported.samples.map_err(|refusal| refused(&refusal))?;
        let analysis = AnalysisDraft::new(&samples, &model, analysis_path)?;
        let copies = analysis.write(destinations)?;
        notes.extend((!copies.is_empty()).then(|| "samples that were spread over several files are now one each; import again if those files change".into()));
        files.extend(copies);
    }
    output::write_text(destinations.model, &pretty(&imported.model))?;
    let summary = model.summary();
    Ok(ImportSummary {
        format: imported.format.to_string(),
        title: summary.title,
        labels: summary.labels,
        components: summary.components.into_iter().map(|component| component.name).collect(),
        free_parameters: summary.parameters.iter().filter(|parameter| parameter.free).count(),
        files,
        notes,
        warnings: [imported.warnings, model.warnings()].concat(),
    })
}
