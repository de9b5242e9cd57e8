//! Every parameter of an analysis: those of its models, its purities and fractions, and those of its tags.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Constraints, Coordinates, CorrelatedConstraint, Expression, Parameter, ParameterId,
    ParameterSet, ParameterView, Point, Role,
};
use argand_pairs::Charge;

use super::shares::{Share, ShareKind};
use super::{Analysis, DataSet};
use crate::error::Result;
use crate::model::named_models::ModelParameters;
use crate::model::pairing::ChannelSources;

const USUAL_PURITY: f64 = 0.85;

/// These are the shares of one data set.
#[derive(Clone, Debug)]
pub(crate) struct Mixture {
    pub(crate) signal: ParameterId,
    pub(crate) backgrounds: Vec<ParameterId>,
}

#[derive(Clone, Debug)]
pub(crate) struct FitParameters {
    pub(crate) coordinates: Coordinates,
    /// Each channel's view says where its own parameters stand among the fit's.
    pub(crate) views: Vec<Arc<ParameterView>>,
    pub(crate) shared: Vec<String>,
    /// Each data set has its shares here, or `None` if it has no background or a purity for each event.
    pub(crate) mixtures: Vec<Option<Mixture>>,
    /// This lists the parameters of each data set's tag.
    tags: Vec<Vec<ParameterId>>,
    pub(crate) constraints: Constraints,
}

impl FitParameters {
    /// Returns the starting values, without derivatives.
    pub(crate) fn start(&self) -> Point {
        self.coordinates.values(&self.coordinates.start())
    }

    /// Returns the start, with each free share at a value that no fit changes: its constraint's mean, or else a usual
    /// one.
    pub(crate) fn nominal(&self) -> Point {
        let mut variables = self.coordinates.start();
        for mixture in self.mixtures.iter().flatten() {
            let usual_fraction = (1.0 - USUAL_PURITY) / mixture.backgrounds.len() as f64;
            let fractions = mixture.backgrounds.iter().map(|id| (*id, usual_fraction));
            for (id, usual) in fractions.chain([(mixture.signal, USUAL_PURITY)]) {
                let Some(variable) = self.coordinates.variable(id) else { continue };
                variables[variable] =
                    self.coordinates.parameters()[id].constraint.map_or(usual, |constraint| constraint.mean);
            }
        }
        self.coordinates.values(&variables)
    }

    /// Says whether the parameter of this name is a part of a coupling.
    pub(crate) fn is_coupling(&self, name: &str) -> bool {
        let parameters = self.coordinates.parameters();
        parameters.find(name).is_some_and(|id| parameters[id].kind.is_coupling())
    }

    pub(crate) fn free_names(&self) -> Vec<&str> {
        self.coordinates.free().iter().map(|id| self.coordinates.parameters()[*id].name.as_str()).collect()
    }
}

impl Analysis {
    pub(crate) fn joint(&self) -> Result<FitParameters> {
        self.joint_moving(&[])
    }

    /// Adds a data set's purity and its backgrounds' fractions to the fit's parameters, with `prefix` before their
    /// names.
    fn add_shares(&self, set: &DataSet, prefix: &str, parameters: &mut ParameterSet) -> Result<Mixture> {
        let fractions = (1u32..).zip(&set.backgrounds).map(|(number, background)| {
            (format!("backgrounds.{number}.fraction"), &background.fraction, ShareKind::Fraction)
        });
        let shares: Vec<_> =
            std::iter::once(("purity".into(), &set.purity, ShareKind::Purity)).chain(fractions).collect();
        let first = parameters.iter().count();
        let positions = first..first + shares.len();
        for (position, (name, share, kind)) in positions.clone().zip(&shares) {
            let name = format!("{prefix}{name}");
            if parameters.find(&name).is_some() {
                return Err(self.error(format!(
                    "a model has a parameter called `{name}`, as a share of the data is; rename the parameter"
                )));
            }
            let remainder = || {
                let [min, max] = kind.bounds();
                let others = positions.clone().filter(|other| *other != position);
                let tied = Parameter::new("", 0.0, Role::Tied(Expression::remainder(others)));
                // Rounding must not take a remainder of exactly 0 out of its bounds.
                Parameter { min: min - 1e-12, max, ..tied }
            };
            parameters.add(Parameter { name, ..share.given().cloned().unwrap_or_else(remainder) });
        }
        Ok(Mixture { signal: ParameterId(first), backgrounds: positions.skip(1).map(ParameterId).collect() })
    }

    /// Adds the shares of every data set that has a background, and returns them by data set.
    fn add_mixtures(&self, parameters: &mut ParameterSet) -> Result<Vec<Option<Mixture>>> {
        let mut mixtures: Vec<Option<Mixture>> = Vec::new();
        for set in &self.datasets {
            let mixture = match set.written_name() {
                _ if set.backgrounds.is_empty() || matches!(set.purity, Share::PerEvent(_)) => None,
                // The two charges of a data set have its shares in common.
                None => mixtures.last().cloned().flatten(),
                Some(name) => {
                    let prefix =
                        if self.written_sets().count() > 1 { format!("{name}.") } else { String::new() };
                    Some(self.add_shares(set, &prefix, parameters)?)
                }
            };
            mixtures.push(mixture);
        }
        Ok(mixtures)
    }

    /// Turns the constraints on several parameters into penalties, and makes each of those a variable of its own.
    fn correlated_constraints(&self, parameters: &mut ParameterSet) -> Result<Vec<CorrelatedConstraint>> {
        let unknown = |name: &String| {
            self.error(format!(
                "a constraint names `{name}`, which this fit does not have; take it out of the constraint"
            ))
        };
        let mut correlated = Vec::new();
        for constraint in &self.constraints {
            let ids =
                constraint.parameters.iter().map(|name| parameters.find(name).ok_or_else(|| unknown(name)));
            let ids: Vec<ParameterId> = ids.collect::<Result<_>>()?;
            ids.iter().for_each(|id| parameters[*id].verbatim = true);
            correlated.extend(constraint.on(ids.into_iter()));
        }
        Ok(correlated)
    }

    /// Gathers the fit's parameters. Each of the named ones is a variable of its own, even if it is a magnitude or a
    /// phase.
    pub(crate) fn joint_moving(&self, names: &[String]) -> Result<FitParameters> {
        let ModelParameters { mut parameters, views, shared } = ModelParameters::new(&self.channels)?;
        let mixtures = self.add_mixtures(&mut parameters)?;
        let first_of_tags = parameters.iter().count();
        let tags = self.datasets.iter().map(|set| set.origin.register(&mut parameters, first_of_tags));
        let tags = tags.collect::<Result<_, _>>().map_err(|clash| self.error(clash))?;
        for name in names {
            parameters.find(name).into_iter().for_each(|id| parameters[id].verbatim = true);
        }
        let correlated = self.correlated_constraints(&mut parameters)?;
        let constraints = Constraints::of(&parameters, &correlated);
        let coordinates = Coordinates::new(parameters).map_err(|error| self.error(error))?;
        Ok(FitParameters { coordinates, views, shared, mixtures, tags, constraints })
    }

    /// Compiles each channel's source, so that it takes the points of `joint`.
    pub(crate) fn sources(&self, joint: &FitParameters) -> Vec<Arc<dyn AmplitudeSource>> {
        ChannelSources::new(&self.channels, &joint.views, &joint.coordinates.jets(&joint.coordinates.start()))
            .plain
    }

    /// Builds the source that each data set's events follow, for points like this one of `joint`.
    pub(crate) fn seen(&self, joint: &FitParameters, point: &Point) -> Result<Vec<Arc<dyn AmplitudeSource>>> {
        let mut sources = ChannelSources::new(&self.channels, &joint.views, point);
        sources.origins =
            self.datasets.iter().map(|set| set.origin.clone()).zip(joint.tags.clone()).collect();
        let seen = |(index, set): (usize, &DataSet)| {
            Ok(sources.seen(index, set.charge.unwrap_or(Charge::Plus), point)?.source)
        };
        self.datasets.iter().enumerate().map(seen).collect()
    }
}

impl FitParameters {
    /// Lists the variables of a component's own coupling.
    pub(crate) fn variables_of(&self, component: &str) -> Vec<usize> {
        let free = self.coordinates.free().iter().enumerate();
        free.filter(|(_, id)| self.coordinates.parameters()[**id].is_part_of(component))
            .map(|(variable, _)| variable)
            .collect()
    }
}
