//! Writes a model or a fit for another program.

use std::io::Write;
use std::path::{Path, PathBuf};

use argand_foreign::{EVTGEN_CLASS, evtgen_decay_file};
use argand_report::Document;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::present::Presentable;
use crate::present::paper::PaperSources;
use crate::run::json::pretty;
use crate::run::output::{self, Existing};

/// This says what an export has written.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The paths of the files.
    pub files: Vec<PathBuf>,
    /// What is doubtful about them.
    pub warnings: Vec<String>,
}

impl Presentable for Exported {
    fn document(&self) -> Document {
        let mut document = Document::default();
        for file in &self.files {
            document.paragraph(format!("Wrote {}.", file.display()));
        }
        document
    }
}

/// Writes a model of three bodies as an amplitude-serialization file, with checksums.
pub fn export_serialization(model: &Model, out: &Path, existing: Existing) -> Result<Exported> {
    output::admit_extension(out, "json", existing)?;
    output::refuse_input(out, &model.files())?;
    if model.is_blinded() {
        return Err(model.error(
            "it has blinded parameters, whose true values this format would show; unblind them first",
        ));
    }
    let file = argand_foreign::export_serialization(&model.to_value(), &super::intensities)
        .map_err(|refusal| model.error(refusal))?;
    output::write_text(out, &pretty(&file))?;
    Ok(Exported { files: vec![out.into()], warnings: model.warnings() })
}

/// Writes the class, the decay file and the model with which EvtGen generates this model.
pub fn export_evtgen(model: &Model, folder: &Path, existing: Existing) -> Result<Exported> {
    if !model.cp_terms().is_empty() {
        return Err(model.error("it has `cp` terms, and the C library gives only the decay of charge +1; export each charge as a model of its own"));
    }
    let model_path = folder.join("model.json");
    let decay_file = evtgen_decay_file(model.source().decay(), &output::absolute(&model_path))
        .map_err(|refusal| model.error(refusal))?;
    let files = [
        (folder.join("ArgandDecay.hh"), EVTGEN_CLASS.into()),
        (folder.join("argand.dec"), decay_file),
        (model_path, model.to_json()),
    ];
    for (path, _) in &files {
        output::admit_file(path, true, "", existing)?;
        output::refuse_input(path, &model.files())?;
    }
    files.iter().try_for_each(|(path, text)| output::write_text(path, text))?;
    Ok(Exported { files: files.into_iter().map(|(path, _)| path).collect(), warnings: model.warnings() })
}

/// Writes the fit in a `folder`, with its studies, as the archive of a HEPData submission.
pub fn export_hepdata(folder: &Path, out: &Path, existing: Existing) -> Result<Exported> {
    if !folder.is_dir() {
        return Err(Error::file(
            folder.display(),
            "HEPData takes results with their errors; give a fit's folder",
        ));
    }
    output::admit_extension(out, "zip", existing)?;
    let sources = PaperSources::read(folder)?;
    output::write_file(out, |mut file| {
        sources
            .hepdata()
            .and_then(|archive| file.write_all(&archive))
            .map_err(|error| Error::write(out, error))
    })?;
    Ok(Exported { files: vec![out.into()], warnings: sources.warnings })
}
