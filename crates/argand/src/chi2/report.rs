//! The result of a job that makes no single fit to events: one of spectra, of two-body rates, of correlators or in slices.

use std::path::PathBuf;

use argand_report::Document;
use serde::Serialize;
use serde_json::Value;

use crate::model::Model;
use crate::run::json::{pretty, warnings_of};

/// This is what a χ² fit of spectra, of a two-body table or of lattice correlators found, or a fit in slices.
///
/// It displays as tables, and [`Folder::write_report`](crate::Folder::write_report) stores it.
#[derive(Clone, Debug)]
pub struct Chi2Report {
    result: Value,
    pub(crate) document: Document,
    is_trusted: bool,
    /// Each plot is the name of its file and its SVG.
    plots: Vec<(String, String)>,
    model: Option<Model>,
    /// These are any further files for its folder, each with its name.
    other_files: Vec<(String, String)>,
    /// These are the files that the job read, and that its folder must not replace.
    pub(crate) inputs: Vec<PathBuf>,
}

impl Chi2Report {
    /// The `document` is both its text and its report. `plots` are the stems of their files, and their SVG.
    pub(crate) fn new(
        result: &impl Serialize,
        document: Document,
        is_trusted: bool,
        plots: Vec<(String, String)>,
    ) -> Self {
        let mut result = serde_json::to_value(result).unwrap_or_default();
        let plots = Vec::from_iter(plots.into_iter().map(|(stem, svg)| (format!("{stem}.svg"), svg)));
        result["plots"] = plots.iter().map(|(name, _)| name.as_str()).collect();
        Self { result, document, is_trusted, plots, model: None, other_files: Vec::new(), inputs: Vec::new() }
    }

    pub(crate) fn with_file(mut self, name: &str, text: String) -> Self {
        self.other_files.push((name.into(), text));
        self
    }

    pub(crate) fn with_model(self, model: Model) -> Self {
        Self { model: Some(model), ..self }
    }

    pub(crate) fn with_inputs(self, inputs: Vec<PathBuf>) -> Self {
        Self { inputs, ..self }
    }

    /// Returns the contents of `result.json`. The manual's page of each job describes the keys.
    pub fn result(&self) -> &Value {
        &self.result
    }

    /// Lists everything that is doubtful, in words.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        warnings_of(&self.result)
    }

    /// Says whether the values and errors can be quoted as they stand.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// Lists its figures, each as the name of its file and its SVG.
    pub fn figures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.plots.iter().map(|(name, svg)| (name.as_str(), svg.as_str()))
    }

    /// Returns the model at the fitted values, if this is a fit to spectra. Slices give the model that each started from.
    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// Lists the name and the text of each file of its folder. The result comes last, so a folder that has one is
    /// complete.
    pub(crate) fn files(&self) -> Vec<(String, String)> {
        let mut files =
            Vec::from_iter(self.figures().map(|(name, svg)| (format!("plots/{name}"), svg.to_owned())));
        files.push(("report.html".into(), self.document.to_html_page()));
        files.extend(self.model.iter().map(|model| ("model.json".into(), model.to_json())));
        files.extend(self.other_files.iter().cloned());
        files.push(("result.json".into(), pretty(&self.result)));
        files
    }
}
