//! The keys of an analysis file. The lists of known keys, the schema and the writer all follow from these types.
//!
//! A key's value may come from a flag, a data set or the top of a file, and a message must say which. So a value is
//! read through a [`Scope`](crate::run::keys::Scope), which knows where it stood.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::schema::{
    CountForms, FiguresForms, ModelOrPath, NumberOrText, ReadingKeys, ShareForms, TagForms, YieldsForms,
};
use super::systematic_sources::Combine;

/// Declares an object whose keys are all optional, and lists them as `KEYS`. Those of a part after `..` stand among them.
macro_rules! keys {
    (
        $(#[$about:meta])*
        struct $name:ident {
            $($(#[$about_key:meta])* $key:ident: $kind:ty,)*
            $(.. $(#[$about_part:meta])* $part:ident: $part_kind:ty,)*
        }
    ) => {
        #[skip_serializing_none]
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        $(#[$about])*
        pub(crate) struct $name {
            $($(#[$about_key])* pub(crate) $key: Option<$kind>,)*
            $(#[serde(flatten)] $(#[$about_part])* pub(crate) $part: $part_kind,)*
        }

        impl $name {
            pub(crate) const KEYS: &[&str] = &[$(stringify!($key)),*];
        }
    };
}

keys! {
    /// The keys of a data set. At the top of a file they hold for all data sets.
    struct DataSetKeys {
        #[schemars(with = "Option<ModelOrPath>")]
        model: Value,
        #[schemars(with = "Option<ModelOrPath>")]
        conjugate_model: Value,
        #[schemars(with = "Option<TagForms>")]
        tag: Value,
        only_charge: i8,
        data: SampleSpec,
        mc: SampleSpec,
        #[schemars(with = "Option<ModelOrPath>")]
        mc_model: Value,
        mc_density: String,
        #[schemars(with = "Option<ShareForms>")]
        purity: Value,
        background: SampleSpec,
        background_column: String,
        backgrounds: Vec<BackgroundSpec>,
        background_method: BackgroundMethod,
        resolution: ResolutionSpec,
        gen_mc: SampleSpec,
        set: IndexMap<String, f64>,
    }
}

keys! {
    /// One data set.
    #[schemars(deny_unknown_fields)]
    struct DataSetSpec {
        #[schemars(with = "Option<NumberOrText>")]
        name: String,
        /// The events that were generated for its MC.
        generated: f64,
        .. keys: DataSetKeys,
        .. #[schemars(with = "ReadingKeys")] reading: Map<String, Value>,
    }
}

keys! {
    /// The keys that belong to the fit as a whole.
    struct FitKeys {
        starts: u64,
        draws: u64,
        seed: u64,
        no_report: bool,
        out: String,
    }
}

keys! {
    /// An analysis file.
    #[schemars(deny_unknown_fields, title = "argand analysis")]
    struct AnalysisSpec {
        format: u64,
        title: String,
        datasets: Vec<DataSetSpec>,
        constraints: Vec<JointConstraintSpec>,
        derived: IndexMap<String, String>,
        #[schemars(with = "Option<Vec<SystematicSourceSpec>>")]
        systematics: Value,
        /// The events that were generated for the MC: one number for every data set, or one for each.
        #[schemars(with = "Option<CountForms>")]
        generated: Value,
        #[schemars(with = "Option<YieldsForms>")]
        yields: Value,
        #[schemars(with = "Option<FiguresForms>")]
        figures: Value,
        /// What `analyse` runs: a list of studies, or an object with the options of each.
        studies: Value,
        .. fit: FitKeys,
        .. common: DataSetKeys,
        .. #[schemars(with = "ReadingKeys")] reading: Map<String, Value>,
    }
}

keys! {
    /// One of a data set's backgrounds. It has one of `sample`, `shape`, `model` and `column`.
    #[schemars(deny_unknown_fields)]
    struct BackgroundSpec {
        name: String,
        sample: SampleSpec,
        shape: String,
        #[schemars(with = "Option<ModelOrPath>")]
        model: Value,
        column: String,
        #[schemars(with = "Option<ShareForms>")]
        fraction: Value,
    }
}

keys! {
    /// One source of systematic error.
    #[schemars(deny_unknown_fields)]
    struct SystematicSourceSpec {
        source: String,
        combine: Combine,
        variations: Vec<VariationSpec>,
    }
}

keys! {
    /// One way in which the fit is made again. The keys from `set` on are as in a data set.
    #[schemars(deny_unknown_fields)]
    struct VariationSpec {
        name: String,
        #[schemars(with = "Option<ModelOrPath>")]
        model: Value,
        add: Vec<Value>,
        drop: Vec<String>,
        mc_weight: String,
        set: IndexMap<String, f64>,
        mc: SampleSpec,
        #[schemars(with = "Option<ModelOrPath>")]
        mc_model: Value,
        mc_density: String,
        #[schemars(with = "Option<ShareForms>")]
        purity: Value,
        background: SampleSpec,
        background_column: String,
        background_method: BackgroundMethod,
        backgrounds: Vec<BackgroundSpec>,
        resolution: ResolutionSpec,
        #[schemars(with = "Option<TagForms>")]
        tag: Value,
        cut: Texts,
        veto: Texts,
        data: SampleSpec,
    }
}

/// A Gaussian constraint on several parameters. It has a `covariance`, or a `sigma` and perhaps a `correlation`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JointConstraintSpec {
    pub(crate) parameters: Vec<String>,
    pub(super) mean: Vec<f64>,
    pub(super) covariance: Option<Vec<Vec<f64>>>,
    pub(super) sigma: Option<Vec<f64>>,
    pub(super) correlation: Option<Vec<Vec<f64>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BackgroundMethod {
    Learn,
    Subtract,
}

/// A mass and its resolution in GeV, as in `m(Km,Kp)=0.0015`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ResolutionSpec {
    Text(String),
    Object(IndexMap<String, f64>),
}

/// One text, or a list of them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Texts {
    One(String),
    Several(Vec<String>),
}

/// A sample's files, perhaps with keys that say how they are read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum SampleSpec {
    Paths(Texts),
    Object {
        /// Events that are in no file have none.
        path: Option<Texts>,
        #[serde(flatten)]
        #[schemars(with = "ReadingKeys")]
        reading: Map<String, Value>,
    },
}

impl SampleSpec {
    pub(crate) fn paths_mut(&mut self) -> &mut [String] {
        match self {
            Self::Paths(paths) | Self::Object { path: Some(paths), .. } => match paths {
                Texts::One(path) => std::slice::from_mut(path),
                Texts::Several(paths) => paths,
            },
            Self::Object { path: None, .. } => &mut [],
        }
    }

    /// Names another file, which is read as the present ones are.
    pub(crate) fn move_to(&mut self, file: &str) {
        match self {
            Self::Paths(paths) => *paths = Texts::One(file.into()),
            Self::Object { path, .. } => *path = Some(Texts::One(file.into())),
        }
    }
}

impl DataSetKeys {
    /// Returns its data and its MC, each with its key.
    pub(crate) fn data_and_mc(&mut self) -> impl Iterator<Item = (&'static str, &mut SampleSpec)> {
        [("data", &mut self.data), ("mc", &mut self.mc)]
            .into_iter()
            .filter_map(|(key, sample)| Some((key, sample.as_mut()?)))
    }

    /// Returns the path of each sample and each saved shape.
    pub(crate) fn paths_mut(&mut self) -> Vec<&mut String> {
        let samples = [&mut self.data, &mut self.mc, &mut self.background, &mut self.gen_mc];
        let mut paths = Vec::from_iter(samples.into_iter().flatten().flat_map(SampleSpec::paths_mut));
        for background in self.backgrounds.iter_mut().flatten() {
            paths.extend(background.sample.iter_mut().flat_map(SampleSpec::paths_mut));
            paths.extend(&mut background.shape);
        }
        paths
    }

    /// Returns the files of the models of its own meson and of the other one: each one's first model, and its second.
    pub(crate) fn model_files(&self) -> [[Option<&str>; 2]; 2] {
        let of_tag = |key: &str| self.tag.as_ref()?.get(key)?.as_str();
        [
            [&self.model, &self.conjugate_model].map(|model| model.as_ref()?.as_str()),
            [of_tag("model"), of_tag("conjugate_model")],
        ]
    }
}

impl AnalysisSpec {
    pub(crate) fn data_sets(&self) -> &[DataSetSpec] {
        self.datasets.as_deref().unwrap_or_default()
    }

    pub(crate) fn data_sets_mut(&mut self) -> impl Iterator<Item = &mut DataSetKeys> {
        self.datasets.iter_mut().flatten().map(|set| &mut set.keys)
    }
}
