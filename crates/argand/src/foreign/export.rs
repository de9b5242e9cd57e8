//! Writes a model or a fit for another program.

use std::io::Write;
use std::path::{Path, PathBuf};

use argand_foreign::{EVTGEN_CLASS, evtgen_decay_file, export_serialization};

use crate::error::{Error, Result};
use crate::model::Model;
use crate::present::paper::PaperSources;
use crate::run::json::pretty;
use crate::run::output::{self, Existing};

/// What a model or a fit can be exported as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExportFormat {
    Serialization,
    EvtGen,
    HepData,
}

/// The files that an export has written, and what is doubtful about them.
#[derive(Debug, serde::Serialize)]
pub(crate) struct Exported {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

fn to_serialization(model: &Model, out: &Path, existing: Existing) -> Result<Vec<PathBuf>> {
    output::admit_extension(out, "json", existing)?;
    output::refuse_input(out, &model.files())?;
    if model.is_blinded() {
        return Err(model.error(
            "it has blinded parameters, whose true values this format would show; unblind them first",
        ));
    }
    let file = export_serialization(&model.to_value(), &super::intensities)
        .map_err(|refusal| model.error(refusal))?;
    output::write_text(out, &pretty(&file))?;
    Ok(vec![out.into()])
}

fn to_evtgen(model: &Model, folder: &Path, existing: Existing) -> Result<Vec<PathBuf>> {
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
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn to_hepdata(folder: &Path, out: &Path, existing: Existing) -> Result<Exported> {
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

/// Exports what `path` names. `load` gives it as a model.
pub(crate) fn export(
    path: &Path,
    load: impl FnOnce() -> Result<Model>,
    format: ExportFormat,
    out: &Path,
    existing: Existing,
) -> Result<Exported> {
    let write = match format {
        ExportFormat::HepData => return to_hepdata(path, out, existing),
        ExportFormat::Serialization => to_serialization,
        ExportFormat::EvtGen => to_evtgen,
    };
    let model = load()?;
    Ok(Exported { files: write(&model, out, existing)?, warnings: model.warnings() })
}
