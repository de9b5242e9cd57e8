//! Reads a foreign model, and writes it as a model file and its samples as an analysis file.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use argand_foreign::{ImportOptions, Imported, Source};
use argand_report::Document;
use serde::Serialize;

use super::samples::AnalysisDraft;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::present::{Presentable, counted};
use crate::run::json::{pretty, read_text};
use crate::run::output::{self, Existing};

/// This is a model of TF-PWA, of AmpGen or in the amplitude-serialization format, as argand has read it.
///
/// ```no_run
/// let mut options = argand::ImportOptions::default();
/// options.parameters = Some("final_params.json".into());
/// let imported = argand::ImportedModel::read("config.yml", &options)?;
/// println!("{}", imported.model().to_json());
/// # Ok::<(), argand::Error>(())
/// ```
#[derive(Debug)]
pub struct ImportedModel {
    imported: Imported,
    model: Model,
    /// The first is the file that was named, and the others are those that it needed.
    inputs: Vec<PathBuf>,
}

/// This says what an import has carried over.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ImportSummary {
    /// The program or the format that the model came from.
    pub format: String,
    /// The model's title, which names its decay.
    pub title: String,
    /// The labels of the final particles, in the order of the source.
    pub labels: Vec<String>,
    /// The names of the components.
    pub components: Vec<String>,
    /// So many parameters float in a fit.
    pub free_parameters: usize,
    /// The files that were written: the model, and then any analysis file and the samples that it needed.
    pub files: Vec<PathBuf>,
    /// The choices that were made for the user.
    pub notes: Vec<String>,
    /// What is doubtful.
    pub warnings: Vec<String>,
}

impl Presentable for ImportSummary {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.paragraph(format!(
            "Imported {} from {}: {} and {}.",
            self.title,
            self.format,
            counted(self.components.len(), "component"),
            counted(self.free_parameters, "free parameter")
        ));
        document.paragraph(format!("The final particles are labelled {}.", self.labels.join(", ")));
        for file in &self.files {
            document.paragraph(format!("Wrote {}.", file.display()));
        }
        document
    }
}

impl ImportedModel {
    /// Reads a file, whose text tells its format. All that cannot be carried over is refused at once.
    pub fn read(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Self> {
        let path = path.as_ref();
        let mut options = options.clone();
        options.ampgen_root = options.ampgen_root.or_else(|| std::env::var_os("AMPGENROOT").map(Into::into));
        let inputs = RefCell::new(vec![path.to_owned()]);
        let read = |path: &Path| {
            inputs.borrow_mut().push(path.into());
            read_text(path).map_err(|error| error.to_string())
        };
        let text = &read_text(path)?;
        let source = Source { path, text, options: &options, read: &read, intensities: &super::intensities };
        let imported = source.import().map_err(|refusal| Error::file(path.display(), refusal))?;
        let model = super::load(&imported.model).map_err(|reason| Error::file(path.display(), reason))?;
        Ok(Self { imported, model, inputs: inputs.into_inner() })
    }

    /// Returns it as an ordinary model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Says what was carried over.
    pub fn summary(&self) -> ImportSummary {
        let summary = self.model.summary();
        ImportSummary {
            format: self.imported.format.to_string(),
            title: summary.title,
            labels: summary.labels,
            components: summary.components.into_iter().map(|component| component.name).collect(),
            free_parameters: summary.parameters.iter().filter(|parameter| parameter.free).count(),
            files: Vec::new(),
            notes: [self.imported.notes.clone(), self.model.notes()].concat(),
            warnings: [self.imported.warnings.clone(), self.model.warnings()].concat(),
        }
    }

    /// Writes the model file, and the samples that the source names as an `analysis` file if that is given.
    pub fn write(&self, out: &Path, analysis: Option<&Path>, existing: Existing) -> Result<ImportSummary> {
        let mut summary = self.summary();
        summary.files.extend([out].into_iter().chain(analysis).map(PathBuf::from));
        for file in &summary.files {
            output::admit_extension(file, "json", existing)?;
            output::refuse_input(file, &self.inputs)?;
        }
        if let Some(analysis) = analysis {
            if output::absolute(analysis) == output::absolute(out) {
                return Err(Error::option("--analysis", "this is the model's file too; give another name"));
            }
            let samples = self.imported.samples.as_ref();
            let samples = samples.map_err(|refusal| Error::file(self.inputs[0].display(), refusal))?;
            let joined = AnalysisDraft::new(samples, &self.model, analysis)?.write(out, existing)?;
            if !joined.is_empty() {
                summary.notes.push("samples that were spread over several files are now one each; import again if those files change".into());
            }
            summary.files.extend(joined);
        }
        output::write_text(out, &pretty(&self.imported.model))?;
        Ok(summary)
    }
}
