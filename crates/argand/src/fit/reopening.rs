//! The analysis of a fit that was read from its folder, with the very samples that were fitted.

use std::path::Path;

use argand_background::LearnedShape;

use super::Fit;
use crate::analysis;
use crate::analysis::spec::{AnalysisSpec, DataSetKeys};
use crate::analysis::{Analysis, BackgroundDensity, Learned};
use crate::error::{Error, Result};
use crate::fit::result::StoredShape;
use crate::run::json::JsonFile;
use crate::run::keys::KeyEntry;
use crate::run::output::absolute;
use crate::run::places;
use crate::run::places::Relocation;

impl Fit {
    /// Says where the data or the MC of a fit to one data set are now, if their files have moved.
    pub(crate) fn with_moved_samples(mut self, data: Option<&Path>, mc: Option<&Path>) -> Result<Self> {
        for (role, path) in
            [("data", data), ("mc", mc)].into_iter().filter_map(|(role, path)| Some((role, path?)))
        {
            if !self.has_one_data_set() {
                return Err(Error::option(
                    format!("--{role}"),
                    "this fit has several data sets; correct their paths under `provenance.analysis` in its result.json",
                ));
            }
            self.result.move_sample(role, absolute(path));
            self.analysis = None;
        }
        Ok(self)
    }

    fn has_one_data_set(&self) -> bool {
        self.result.provenance.spec().data_sets().len() == 1
    }

    fn remedy(&self, role: &str) -> String {
        if self.has_one_data_set() && ["data", "mc"].contains(&role) {
            format!("put the fitted file back, or give it to `project` with `--{role}`")
        } else {
            "put the fitted file back, or correct its path under `provenance.analysis` in result.json".into()
        }
    }

    /// What was fitted, at the fitted values. Samples that have moved along with the folder are found, and one that is
    /// no longer the fitted one is refused.
    pub fn analysis(&self) -> Result<Analysis> {
        if let Some(analysis) = &self.analysis {
            return Ok(analysis.clone());
        }
        let mut written = self.result.provenance.spec();
        // Neither fractions nor branching fractions are taken from here, so their files may be gone.
        written.data_sets_mut().for_each(|set| set.gen_mc = None);
        written.yields = None;
        let relocation = Relocation::of(&self.folder);
        let mut moved = written.clone();
        let mut has_moved = false;
        for path in moved.data_sets_mut().flat_map(DataSetKeys::paths_mut) {
            let present = relocation.follow(path);
            has_moved |= present != *path;
            *path = present;
        }
        match self.reopened(moved) {
            // Files of the same names may lie beside a folder that has moved alone.
            Err(refusal) if has_moved => self.reopened(written).map_err(|_| refusal),
            outcome => outcome,
        }
    }

    /// Returns a key of the analysis that was fitted. Paths in it start where they did.
    pub(crate) fn analysis_key(&self, key: &str) -> Option<KeyEntry> {
        let provenance = &self.result.provenance;
        let file =
            JsonFile::of_value(format!("{} (as fitted)", provenance.model), provenance.analysis.clone());
        let folder = provenance.systematics_folder.as_deref().unwrap_or_default();
        KeyEntry::whole(file, &Relocation::of(self.folder()).follow_folder(folder)).get(key)
    }

    fn reopened(&self, mut written: AnalysisSpec) -> Result<Analysis> {
        let provenance = &self.result.provenance;
        self.require_files(&mut written)?;
        let mut analysis = analysis::stored(&provenance.model, &written, &self.folder)?;
        if provenance.method == 0 {
            analysis = analysis.without_folding()?;
        }
        self.require_fitted_samples(&analysis)?;
        self.require_fitted_shapes(&analysis)?;
        self.restore_shapes(&analysis);
        Ok(analysis)
    }

    fn require_files(&self, written: &mut AnalysisSpec) -> Result<()> {
        let is_there = |path: &str| places::exists(&self.folder.join(path)) || path.contains(['*', '?']);
        for (role, sample) in written.data_sets_mut().flat_map(DataSetKeys::data_and_mc) {
            let paths = sample.paths_mut();
            let lost = if paths.is_empty() {
                Some("the fit's sample")
            } else {
                paths.iter().map(String::as_str).find(|path| !is_there(path))
            };
            if let Some(lost) = lost {
                return Err(Error::sample(
                    lost,
                    format!("this file of the fit cannot be found; {}", self.remedy(role)),
                ));
            }
        }
        Ok(())
    }

    fn require_fitted_samples(&self, analysis: &Analysis) -> Result<()> {
        let samples = analysis.datasets.iter().flat_map(|set| set.samples());
        for ((role, sample), fitted) in samples.zip(&self.result.provenance.samples) {
            if let Some(clause) = sample.shared_clauses().first() {
                return Err(sample.error(format!(
                    "this fit applied {clause} to other samples but not to this one, which biases it; fit again"
                )));
            }
            let record = sample.record(role, &fitted.dataset);
            let is_same = record.events == fitted.events
                && fitted.checksum.is_none_or(|checksum| Some(checksum) == record.checksum)
                && (fitted.content.is_none() || fitted.content == sample.content()?);
            if !is_same {
                let message = format!(
                    "these are not the {} events that were fitted, or a column that the fit used has changed; {}, or fit again",
                    fitted.events,
                    self.remedy(role)
                );
                return Err(Error::sample(record.path.unwrap_or_default(), message));
            }
        }
        Ok(())
    }

    fn require_fitted_shapes(&self, analysis: &Analysis) -> Result<()> {
        let backgrounds = self.result.datasets.iter().flat_map(|set| &set.backgrounds);
        for (found, fitted) in analysis.shape_files().into_iter().zip(backgrounds) {
            let checksum = fitted.shape.as_ref().map(|shape| shape.checksum);
            if let Some(other) = found.filter(|found| Some(found.checksum) != checksum) {
                let message = format!(
                    "this is not the shape that was fitted; {}, or fit again",
                    self.remedy("background")
                );
                return Err(Error::file(other.file, message));
            }
        }
        Ok(())
    }

    /// A shape whose file is missing or changed is learned again, which gives the same trees.
    fn restore_shapes(&self, analysis: &Analysis) {
        for (set, result) in analysis.datasets.iter().zip(&self.result.datasets) {
            for (background, stored) in set.backgrounds.iter().zip(&result.backgrounds) {
                let read = |stored: &StoredShape| {
                    let text = std::fs::read(self.folder.join(&stored.file))
                        .ok()
                        .filter(|text| crc32fast::hash(text) == stored.checksum)?;
                    LearnedShape::from_json(
                        &serde_json::from_slice(&text).ok()?,
                        analysis.model_of(set).source().decay(),
                    )
                    .ok()
                };
                if let (BackgroundDensity::Learned(_, learned), Some(shape)) =
                    (&background.density, stored.shape.as_ref().and_then(read))
                {
                    learned.get_or_init(|| Learned { shape, warnings: Vec::new() });
                }
            }
        }
    }
}
