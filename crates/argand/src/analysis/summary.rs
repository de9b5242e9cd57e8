//! What an analysis holds, for people and programs to read.

use argand_samples::Audit;
use serde::Serialize;

use super::Analysis;
use crate::error::Result;
use crate::model::{Model, ModelSummary};
use crate::sample::options::Options;

/// These are an analysis's contents, as `argand check` shows them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AnalysisSummary {
    /// These are the distinct models.
    pub models: Vec<ModelSummary>,
    /// These are the data sets, in the file's order.
    pub datasets: Vec<DataSetSummary>,
    /// These are the parameters that several models have in common.
    pub shared: Vec<String>,
    /// These are the free parameters, by the names that the result will give them.
    pub free: Vec<String>,
    /// These are the choices that were made for the user.
    pub notes: Vec<String>,
    /// These say what is doubtful.
    pub warnings: Vec<String>,
}

/// This is one data set of an analysis.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DataSetSummary {
    /// This is its name, or else its number.
    pub name: String,
    /// This is the position of its model among [`AnalysisSummary::models`].
    pub model: usize,
    /// This is the audit of the data.
    pub data: Audit,
    /// This is the audit of the MC.
    pub mc: Audit,
    /// These are the audits of those backgrounds that are samples.
    pub backgrounds: Vec<Audit>,
}

impl Analysis {
    /// Lists its contents and audits every sample. The data are not yet compared with the MC.
    pub(crate) fn audited(&self, options: &Options) -> Result<AnalysisSummary> {
        self.require_distinct_samples()?;
        self.require_orientations(options)?;
        let mut datasets = Vec::new();
        for set in &self.datasets {
            let backgrounds = set.backgrounds.iter().filter_map(|background| background.density.sample());
            datasets.push(DataSetSummary {
                name: set.name.clone(),
                model: set.channel,
                data: set.data.audit(options)?,
                mc: set.mc.audit(options)?,
                backgrounds: backgrounds.map(|sample| sample.audit(options)).collect::<Result<_>>()?,
            });
        }
        let joint = self.joint()?;
        Ok(AnalysisSummary {
            models: self.channels.iter().map(|channel| channel.model.summary()).collect(),
            datasets,
            free: joint.free_names().into_iter().map(str::to_owned).collect(),
            shared: joint.shared,
            notes: self.of_each_model(Model::notes),
            warnings: self.warnings(),
        })
    }
}
