//! The samples that a foreign file names.

use std::path::PathBuf;

/// The samples of a foreign analysis.
#[derive(Debug)]
pub enum Samples {
    /// TF-PWA's files, whose rows are E, px, py and pz.
    Rows {
        /// For each row of an event, the position of its particle in the final state. An intermediate state has none.
        order: Vec<Option<usize>>,
        data_sets: Vec<DataSetRows>,
    },
    Trees(Trees),
}

/// AmpGen's ROOT files.
#[derive(Debug)]
pub struct Trees {
    /// Each is `PATH:TREE`.
    pub data: PathBuf,
    pub mc: PathBuf,
    /// The branches of E, px, py and pz of each particle, if they are not the usual ones.
    pub branches: Vec<[String; 4]>,
    /// The branch of the data's weights, if it is not the usual one.
    pub weight: Option<String>,
}

#[derive(Debug)]
pub struct DataSetRows {
    pub data: SampleRows,
    pub mc: SampleRows,
    /// A sample that is subtracted with its weights.
    pub subtracted: Option<SampleRows>,
    /// The share of signal, if the background's density is given for each event.
    pub purity: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SampleRows {
    /// Each file holds some particles of every event.
    pub paths: Vec<PathBuf>,
    pub weight: SideValues,
    pub charge: SideValues,
    pub background_density: Option<SideValues>,
}

/// One number for each event, which is kept apart from the momenta.
#[derive(Clone, Debug, PartialEq)]
pub enum SideValues {
    Constant(f64),
    /// The files follow each other.
    Files(Vec<PathBuf>),
}
