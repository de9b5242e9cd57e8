//! How the commands that fit end: what they store, what they print, and whether they fail.

use std::path::{Path, PathBuf};

use crate::chi2::report::Chi2Report;
use crate::cli::flags::Sharding;
use crate::cli::{Context, Failure};
use crate::present::folder::{REPORT, RESULT};
use crate::{Existing, Fit, Folder, Options, Study};

/// Prints a result between two texts, and then its warnings, where they cannot be missed.
pub(super) fn show_fit(fit: &Fit, [opening, closing]: [&str; 2], context: &Context) -> Result<(), Failure> {
    context.terminal.answer(fit.result(), format!("{opening}{}{closing}", fit.result()))?;
    context.terminal.note(fit.analysis()?.notes());
    context.terminal.warn(&fit.result().warnings);
    if fit.result().status.is_trusted() { Ok(()) } else { Err(Failure::Untrusted) }
}

/// Does a job, writes what it found if there is a folder for it, and prints it.
pub(super) fn run_chi2_job(
    out: Option<&Path>,
    inputs: &[PathBuf],
    context: &Context,
    job: impl FnOnce() -> crate::Result<Chi2Report>,
) -> Result<(), Failure> {
    let folder = out.map(|out| Folder::new(out, context.common.existing())).transpose()?;
    folder.iter().try_for_each(|folder| folder.admit(&[RESULT, REPORT], inputs))?;
    let findings = job()?;
    folder.map_or(Ok(()), |folder| folder.write_report(&findings))?;
    let closing = out.map_or(String::new(), |out| format!("See {}.\n", out.join(REPORT).display()));
    context.terminal.answer(findings.result(), format!("{findings}{closing}"))?;
    context.terminal.warn(findings.warnings());
    if findings.is_trusted() { Ok(()) } else { Err(Failure::Untrusted) }
}

pub(super) fn show_study(study: &Study, closing: &str, context: &Context) -> Result<(), Failure> {
    context.terminal.answer(study.result(), format!("{study}{closing}"))?;
    context.terminal.warn(study.warnings());
    Ok(())
}

/// Makes a study of the fit in `folder`, with the fit's seed unless another is given, and stores it there.
pub(super) fn run_study(
    folder: &Path,
    (starts, sharding): (u64, Sharding),
    context: &Context,
    make: impl FnOnce(&Fit, Options) -> crate::Result<Study>,
) -> Result<(), Failure> {
    let fit = Fit::open(folder)?;
    let mut options = context.options_for(&fit);
    options.starts = starts;
    options.division = sharding.division();
    let study = make(&fit, options)?;
    if let Some(written) = &study.shard {
        return Ok(context.terminal.answer(written, written)?);
    }
    let study = fit.stored_studies(folder).completing(&fit, &study);
    let folder = Folder::new(folder, Existing::Replace)?;
    let remark = folder.store_study(&fit, &study)?;
    show_study(&study, &format!("See {}.\n", folder.report().display()), context)?;
    context.terminal.note(remark);
    Ok(())
}
