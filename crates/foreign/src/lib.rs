//! Other programs' model files: TF-PWA's, AmpGen's and amplitude-serialization in, and amplitude-serialization and
//! EvtGen's out. Programs should depend on `argand`, not on this crate.
//!
//! An importer writes an ordinary model file. It keeps the source's couplings, and puts the constants by which the
//! conventions differ into weights. What it cannot carry over it refuses by name, all at once.

mod ampgen;
mod draft;
mod evtgen;
mod formula;
mod parameters;
mod particles;
mod remarks;
mod samples;
mod serialization;
#[cfg(test)]
mod tests;
mod tf_pwa;
mod yaml;

use std::fmt;
use std::path::{Path, PathBuf};

pub use evtgen::{EVTGEN_CLASS, evtgen_decay_file};
pub use remarks::Refusal;
pub use samples::{DataSetRows, SampleRows, Samples, SideValues, Trees};
use serde_json::Value;
pub use serialization::export_serialization;

/// A kind of model file that can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    TfPwa,
    AmpGen,
    Serialization,
}

impl Format {
    /// Tells the format from a file's text.
    pub fn of(text: &str) -> Option<Self> {
        if text.trim_start().starts_with('{') && text.contains("\"distributions\"") {
            return text.contains("\"decay_description\"").then_some(Self::Serialization);
        }
        let has_section = |key: &str| text.lines().any(|line| line.starts_with(key));
        let names_ends = ["$top", "$finals"].iter().any(|key| text.contains(key));
        if names_ends && text.contains("decay") || has_section("decay:") && has_section("particle:") {
            return Some(Self::TfPwa);
        }
        ampgen::is_options(text).then_some(Self::AmpGen)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TfPwa => "TF-PWA",
            Self::AmpGen => "AmpGen",
            Self::Serialization => "amplitude-serialization",
        })
    }
}

/// What the user adds to a foreign file. Start from the default, and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// TF-PWA's file of parameters.
    pub parameters: Option<PathBuf>,
    /// Whether TF-PWA's couplings are real and imaginary parts.
    pub is_cartesian: bool,
    /// The masses that a file lacks, by name.
    pub masses: Vec<(String, f64)>,
    /// A formula for each of TF-PWA's `model`s that a script defines.
    pub lineshapes: Vec<(String, String)>,
    /// AmpGen's parent and final state.
    pub event_type: Option<String>,
    /// What `$AMPGENROOT` stands for, in place of the environment's variable.
    pub ampgen_root: Option<PathBuf>,
    /// The one of several distributions that is wanted.
    pub distribution: Option<String>,
}

/// This gives the intensities of a model file at some momenta, or says why it cannot.
pub type Intensities<'a> = &'a dyn Fn(&Value, &[[f64; 4]]) -> Result<Vec<f64>, String>;

/// The file that is imported, and the way to those that it names.
pub struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub options: &'a ImportOptions,
    /// Gives another file's text, or says why it cannot.
    pub read: &'a dyn Fn(&Path) -> Result<String, String>,
    pub intensities: Intensities<'a>,
}

/// A foreign model as a model file.
#[derive(Debug)]
pub struct Imported {
    pub format: Format,
    pub model: Value,
    /// The samples that the file names, or why they cannot be used.
    pub samples: Result<Samples, Refusal>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Source<'_> {
    /// Translates the file, whose format its text shows.
    pub fn import(&self) -> Result<Imported, Refusal> {
        let format = Format::of(self.text).ok_or(
            "this is none of TF-PWA's `config.yml`, AmpGen's options and an amplitude-serialization file; \
             for TF-PWA name the configuration here, and its parameters after `--parameters`",
        )?;
        self.options.require_all_for(format)?;
        match format {
            Format::TfPwa => tf_pwa::import(self),
            Format::AmpGen => ampgen::import(self),
            Format::Serialization => serialization::import(self),
        }
    }

    /// Finds a file that this one names. The other programs start at the working folder, which is usually this
    /// file's own or one above it.
    fn locate(&self, named: &Path) -> PathBuf {
        let own = std::path::absolute(self.path).unwrap_or_else(|_| self.path.into());
        let mut places =
            own.ancestors().skip(1).map(|folder| folder.join(named)).chain(std::path::absolute(named));
        places.find(|place| place.exists()).unwrap_or_else(|| own.with_file_name("").join(named))
    }

    fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }
}

impl ImportOptions {
    /// Refuses the flags that would have no effect on a file of this `format`.
    fn require_all_for(&self, format: Format) -> Result<(), Refusal> {
        let flags = [
            ("--parameters", self.parameters.is_some(), Format::TfPwa),
            ("--cartesian", self.is_cartesian, Format::TfPwa),
            ("--mass", !self.masses.is_empty(), Format::TfPwa),
            ("--lineshape", !self.lineshapes.is_empty(), Format::TfPwa),
            ("--event-type", self.event_type.is_some(), Format::AmpGen),
            ("--distribution", self.distribution.is_some(), Format::Serialization),
        ];
        let stray = flags.into_iter().filter(|(_, is_given, owner)| *is_given && *owner != format);
        Refusal::of_any(stray.map(|(flag, _, owner)| {
            format!("`{flag}` is for {owner} files, and this is one of {format}; leave it out")
        }))
    }
}
