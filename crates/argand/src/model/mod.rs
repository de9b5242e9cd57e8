//! Models: reading their files, completing them, and changing their values.

mod blinding;
mod build;
mod changes;
mod complete;
mod dead_ends;
mod embedded;

mod intensity;
mod layers;
pub(crate) mod lone_parameters;
pub(crate) mod model_list;
mod momenta;
pub(crate) mod named_models;
mod observed;
pub(crate) mod pairing;
mod parameter_keys;
mod published_errors;
mod sharing;
mod sources;
mod summary;
mod tags;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use argand_core::{AmplitudeSource, Coordinates, Point, Role, hint};
use argand_spec::{CandidateFilter, CpTerm, Edit, Fault, JsonPath, SourceModel, hide_values};
use ndarray::Array2;

use self::build::BuiltModel;
use self::complete::{ModelRemarks, Redundancies};
pub(crate) use self::intensity::Intensity;
use self::layers::ModelLayers;
pub(crate) use self::layers::{is_analysis, open};
pub(crate) use self::named_models::{ModelParameters, NamedModel, fraction_names, free_shared_parameters};
pub(crate) use self::observed::ChargedSources;
pub(crate) use self::pairing::{ChannelSources, Paired};
pub(crate) use self::sources::ModelSpec;
use self::sources::{SOURCES, SourceKind};
pub use self::summary::{ComponentSummary, ModelSummary, ParameterSummary};
pub(crate) use self::tags::{DataSetTag, MesonSide, channel_names};
use crate::error::{Error, Result};
use crate::run::json;
use crate::run::json::JsonFile;
use crate::run::memory::InMemory;

/// Nobody writes more than two turns in radians.
const LARGEST_ANGLE: f64 = 4.0 * std::f64::consts::PI;

/// This is an amplitude model with values for all its parameters. Cloning one is cheap.
///
/// ```
/// let model = argand::Model::load("besiii_Ds_KKpi")?.with_values([("phi(1020).width", 0.0045)])?;
/// assert_eq!(model.summary().components.len(), 6);
/// # Ok::<(), argand::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    layers: Arc<ModelLayers>,
    built: Arc<BuiltModel>,
    /// These arose on loading. Warnings about values are worked out when they are asked for.
    remarks: ModelRemarks,
    redundancies: Redundancies,
    /// This is the model before the parameters were fixed that no events could determine.
    with_redundancy: Option<Arc<BuiltModel>>,
    /// These are its tag and its second model, which are no part of its file.
    pub(crate) paired: Option<Arc<Paired>>,
}

/// Returns the chains that the built-in table and the selection rules permit, and that a model lacks. The model is
/// named as for [`Model::load`], but may have no components yet.
pub fn allowed_chains(path_or_name: impl AsRef<Path>) -> Result<Vec<String>> {
    let memory = InMemory::default();
    let (file, folder) = layers::open(path_or_name.as_ref(), Path::new(""), &memory)?;
    let (layers, document) = ModelLayers::new(file, folder, &memory)?;
    let kind = SourceKind::all_in(&document).first().copied().unwrap_or(&SOURCES[0]);
    let chains = if layers::components_of(&document).is_empty() {
        complete::decay_of(&document, kind).map(|decay| (kind.first_candidates)(&decay))
    } else {
        complete::complete(document)
            .map(|(built, _)| built.source_model.candidates(&CandidateFilter::default()))
    };
    chains.and_then(|chains| chains.ok_or_else(has_no_chains)).map_err(|fault| layers.error(fault))
}

fn has_no_chains() -> Fault {
    JsonPath::default().fault("only an isobar or a helicity model has chains to add; leave `--allowed` out")
}

/// Writes a specification out as its file has it, with blinded values hidden.
fn document_of(spec: &ModelSpec) -> serde_json::Value {
    let mut document = serde_json::json!(spec);
    hide_values(&mut document);
    document
}

impl Model {
    /// Reads a model file, the `model.json` in a fit's folder, or the embedded model of that name.
    pub fn load(path_or_name: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path_or_name, &InMemory::default())
    }

    /// Reads a model as [`Model::load`] does, but the name may also be that of a document in `memory`.
    pub fn load_with(path_or_name: impl AsRef<Path>, memory: &InMemory) -> Result<Self> {
        Self::load_from(path_or_name.as_ref(), Path::new(""), memory)
    }

    /// Reads a model whose path starts at `folder`.
    pub(crate) fn load_from(path_or_name: &Path, folder: &Path, memory: &InMemory) -> Result<Self> {
        let (file, folder) = layers::open(path_or_name, folder, memory)?;
        Self::of_layers(ModelLayers::new(file, folder, memory)?)
    }

    /// Reads a model that stands inside another file in `folder`.
    pub(crate) fn written_in(model: &serde_json::Value, folder: &Path) -> Result<Self> {
        Self::new(JsonFile::of_value("the model written there".into(), model.clone()), folder.into())
    }

    /// Reads a model from the text of its file. A model that it `extends` is looked for in the current folder.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::new(JsonFile::parse("model", text)?, PathBuf::new())
    }

    fn new(file: JsonFile, folder: PathBuf) -> Result<Self> {
        Self::of_layers(ModelLayers::new(file, folder, &InMemory::default())?)
    }

    fn of_layers((layers, document): (ModelLayers, serde_json::Value)) -> Result<Self> {
        let (whole, remarks) = complete::complete(document).map_err(|fault| layers.error(fault))?;
        let whole = Arc::new(whole);
        let (built, redundancies) =
            complete::without_redundancy(&whole, &|_| false).map_err(|fault| layers.error(fault))?;
        Ok(Self {
            layers: Arc::new(layers),
            with_redundancy: built.is_some().then(|| whole.clone()),
            built: built.map_or(whole, Arc::new),
            remarks,
            redundancies,
            paired: None,
        })
    }

    /// Returns the names of the published models that the program carries.
    pub fn embedded_names() -> impl Iterator<Item = &'static str> {
        embedded::MODELS.into_iter().map(|(name, _)| name)
    }

    /// Returns the file of an embedded model, to start one's own from.
    pub fn embedded_text(name: &str) -> Result<&'static str> {
        let unknown = || {
            Error::file(
                name,
                format!(
                    "no embedded model has this name; {}",
                    hint(name, &Self::embedded_names().collect::<Vec<_>>())
                ),
            )
        };
        embedded::text(name).ok_or_else(unknown)
    }

    /// Writes a model file that stands alone, with every default written out.
    pub fn to_json(&self) -> String {
        json::pretty(&self.to_value())
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        document_of(&self.built.spec)
    }

    /// Returns the same model with other values for some parameters. A free parameter stays free, and starts there.
    /// A blinded one takes the value as it is, without its offset.
    pub fn with_values<S: AsRef<str>>(&self, values: impl IntoIterator<Item = (S, f64)>) -> Result<Self> {
        let parameters = self.coordinates().parameters();
        let edit = |(name, value): (S, f64)| {
            let name = name.as_ref();
            let refusal = |message: String| Error::option(format!("--set {name}"), message);
            let id = parameters.find(name).ok_or_else(|| {
                refusal(format!("{} has no such parameter; {}", self.name(), hint(name, &parameters.names())))
            })?;
            match parameters[id].role {
                Role::Tied(_) => {
                    Err(refusal("an expression computes this parameter; set those that it reads".into()))
                }
                _ if !value.is_finite() => {
                    Err(refusal(format!("{value} is not a value; give a finite number")))
                }
                _ => Ok(Edit::Set(id, value)),
            }
        };
        let edits: Vec<Edit> = values.into_iter().map(edit).collect::<Result<_>>()?;
        self.edited(&edits)
    }

    fn edited(&self, edits: &[Edit]) -> Result<Self> {
        if edits.is_empty() {
            return Ok(self.clone());
        }
        let edited = |built: &Arc<BuiltModel>| {
            built
                .edited(edits)
                .map(Arc::new)
                .map_err(|fault| Error::option(format!("--set on {}", self.name()), fault.message))
        };
        Ok(Self {
            built: edited(&self.built)?,
            with_redundancy: self.with_redundancy.as_ref().map(edited).transpose()?,
            ..self.clone()
        })
    }

    /// Lists the chains that the built-in table and the selection rules permit, and that the model lacks.
    pub fn allowed_chains(&self) -> Result<Vec<String>> {
        self.source_model()
            .candidates(&CandidateFilter::default())
            .ok_or_else(|| self.layers.error(has_no_chains()))
    }

    /// Lists the choices that were made for the user, such as which coupling is the reference.
    pub fn notes(&self) -> Vec<String> {
        [&self.remarks.notes[..], &self.redundancies.remarks.notes].concat()
    }

    /// Says what is legal but doubtful, such as a pole below its threshold or a coupling that had to be fixed.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = [&self.remarks.warnings[..], &self.redundancies.remarks.warnings].concat();
        warnings.extend(self.source_model().warnings(&self.point(), self.blinding_of_shapes()));
        for (_, angle) in self.coordinates().parameters().iter() {
            if angle.periodic && angle.value.abs() > LARGEST_ANGLE {
                let value = angle.blinding.quote(angle.value);
                warnings.push(format!(
                    "`{}` is {value}, which looks like degrees; phases are in radians",
                    angle.name
                ));
            }
        }
        warnings
    }

    /// Returns the path or the embedded name that it was loaded by.
    pub(crate) fn name(&self) -> &str {
        self.layers.name()
    }

    /// Returns the files that it was read from.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.layers.names().map(PathBuf::from).filter(|path| path.is_file()).collect()
    }

    pub(crate) fn title(&self) -> String {
        let decay = self.source().decay();
        let finals =
            Vec::from_iter(decay.prompt().into_iter().map(|particle| decay.particle(particle).particle));
        self.built.spec.title.clone().unwrap_or_else(|| format!("{} -> {}", decay.parent, finals.join(" ")))
    }

    pub(crate) fn source(&self) -> &dyn AmplitudeSource {
        &*self.built.source
    }

    /// Returns the source with every parameter fixed, which is cheaper than [`Self::source`] at the model's own values.
    pub(crate) fn frozen_source(&self) -> &dyn AmplitudeSource {
        &**self.built.frozen()
    }

    /// Returns amplitudes that give the fractions over the engine's own points, or else over a sample of whole events.
    pub(crate) fn frozen_integrand(&self, is_over_sample: bool) -> &dyn AmplitudeSource {
        if is_over_sample { self.frozen_source() } else { &*self.built.integrand().frozen }
    }

    /// Returns the amplitudes for the engine's own points, with the free parameters floating.
    pub(crate) fn floating_integrand(&self) -> &dyn AmplitudeSource {
        &*self.built.integrand().floating
    }

    /// Lists the ε of its components.
    pub(crate) fn cp_terms(&self) -> &[CpTerm] {
        self.source_model().cp_terms()
    }

    pub(crate) fn source_model(&self) -> &dyn SourceModel {
        &*self.built.source_model
    }

    /// Returns the source's own type, for a job that only one source has.
    pub(crate) fn source_model_as<T: SourceModel>(&self) -> Option<&T> {
        (self.source_model() as &dyn Any).downcast_ref()
    }

    pub(crate) fn coordinates(&self) -> &Coordinates {
        &self.built.registered.coordinates
    }

    /// Returns the parameters' values, without derivatives.
    pub(crate) fn point(&self) -> Point {
        self.built.registered.values()
    }

    /// Names the decay asymmetry parameters that no events of this decay can measure.
    pub(crate) fn unmeasurable_asymmetries(&self) -> Vec<String> {
        self.source_model().unmeasurable_asymmetries(&self.built.registered)
    }

    /// Returns the parameters' values, with derivatives in the fitted variables.
    pub(crate) fn jets(&self) -> Point {
        self.built.registered.jets()
    }

    /// Draws the source's form factors, each with the stem of its file. The `covariance` is that of the variables.
    pub(crate) fn form_factor_plots(&self, covariance: Option<&Array2<f64>>) -> Vec<(String, String)> {
        self.source_model().plots(&self.built.registered, covariance)
    }

    /// Makes an error about the model as a whole.
    pub(crate) fn error(&self, message: impl ToString) -> Error {
        Error::file(self.name(), message)
    }
}
