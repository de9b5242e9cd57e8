//! A lineshape that the model file writes as a formula in s.

use argand_core::{ComplexExpression, ComplexJet, ExpressionError, Jet, ParameterId, Peak, Point, Symbol};
use argand_spec::{Domain, Fault, JsonPath, ParameterSpec};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builder::{LineshapeBuilder, LineshapeKeys};
use crate::written_out::{WrittenOut, text_of};
use crate::{Lineshape, Vertex};

/// The names that every formula knows, in the order of its inputs.
pub const FORMULA_VARIABLES: [&str; 4] = ["s", "m", "q", "i"];
const MAX_NAMES: usize = 64;
/// A formula that has a `mass` but no `width` is sampled as if it were this wide, in GeV.
const USUAL_WIDTH: f64 = 0.1;
/// A formula that is written out may be so long. Each of its definitions can double its length.
const MAX_WRITTEN: usize = 100_000;

/// A formula, whose inputs are the [`FORMULA_VARIABLES`], its parameters and then its definitions.
#[derive(Clone, Debug)]
pub struct Formula {
    parameters: IndexMap<String, ParameterId>,
    /// Each may use those before it.
    definitions: IndexMap<String, ComplexExpression>,
    result: ComplexExpression,
}

impl Lineshape for Formula {
    fn parameters(&self) -> Vec<ParameterId> {
        self.parameters.values().copied().collect()
    }

    fn parts(&self, vertex: &Vertex, _: &[Jet], point: &Point) -> Vec<ComplexJet> {
        let mut inputs =
            Vec::from([vertex.s.clone(), vertex.s.sqrt(), vertex.q2().sqrt()].map(ComplexJet::from));
        inputs.push(ComplexJet::new(0.0, 1.0));
        inputs.extend(self.parameters.values().map(|id| point[*id].clone().into()));
        for definition in self.definitions.values() {
            inputs.push(definition.evaluate(&inputs));
        }
        vec![self.result.evaluate(&inputs)]
    }

    fn nominal_mass(&self) -> Option<ParameterId> {
        self.parameters.get("mass").copied()
    }

    fn written_out(&self, vertex: &Vertex, point: &Point) -> Option<WrittenOut> {
        let variables = ["s".into(), "sqrt(s)".into(), format!("sqrt({})", vertex.q2_text()), "i".into()];
        let mut inputs = Vec::from(variables);
        inputs.extend(self.parameters.values().map(|id| text_of(&point[*id])));
        for definition in self.definitions.values() {
            inputs.push(definition.plain_text(&inputs).filter(|text| text.len() < MAX_WRITTEN)?);
        }
        self.result.plain_text(&inputs).map(Into::into)
    }

    fn peaks(&self, point: &Point) -> Vec<Peak> {
        let width = self.parameters.get("width").map_or(USUAL_WIDTH, |id| point[*id].number());
        self.nominal_mass().map(|mass| Peak { mass: point[mass].number(), width }).into_iter().collect()
    }
}

/// The keys of `formula` in a model file. Any other key is a parameter.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FormulaSpec {
    /// A complex function of `s`, `m`, `q` and the parameters.
    expression: String,
    /// Names for parts of the expression. Each may use those before it.
    #[serde(rename = "where", default, skip_serializing_if = "IndexMap::is_empty")]
    definitions: IndexMap<String, String>,
    #[serde(flatten)]
    parameters: IndexMap<String, ParameterSpec>,
}

fn parse(text: &str, names: &[&str], place: &JsonPath) -> Result<ComplexExpression, Fault> {
    let parsed = ComplexExpression::parse(text, &mut |symbol| match symbol {
        Symbol::Call { function, .. } => Err(ExpressionError::UnknownFunction(function.into())),
        Symbol::Name { name: "j" | "J" | "I" | "im", .. } if symbol.position_in(names).is_err() => {
            Err(ExpressionError::Refused("the imaginary unit is `i` here, as in `2*i`".into()))
        }
        name => name.position_in(names),
    });
    parsed.map_err(|error| place.fault(error))
}

/// Adds a name that a formula can use, and refuses one that would be read as something else.
fn declare<'a>(name: &'a str, names: &mut Vec<&'a str>, place: &JsonPath) -> Result<(), Fault> {
    let is_new = !names.contains(&name);
    names.push(name);
    let is_word = name.chars().all(|character| character.is_alphanumeric() || character == '_');
    let is_read_as_name = parse(name, names, place).is_ok_and(|read| read.inputs() == [names.len() - 1]);
    place.require(
        is_new && is_word && is_read_as_name,
        format!("`{name}` cannot be a name here; choose a word that is not s, m, q, i, pi in any case, a function or an earlier name"),
    )
}

impl LineshapeKeys for FormulaSpec {
    type Shape = Formula;

    fn build(&mut self, builder: &mut LineshapeBuilder<'_>) -> Result<Formula, Fault> {
        builder.slot.place.require(
            self.parameters.len() + self.definitions.len() <= MAX_NAMES,
            format!("a formula may have at most {MAX_NAMES} parameters and definitions"),
        )?;
        let mut parameters = IndexMap::new();
        for (name, spec) in &mut self.parameters {
            let domain =
                if ["mass", "width"].contains(&name.as_str()) { Domain::Energy } else { Domain::Any };
            let id = builder.real(name, spec, domain)?;
            builder.registry.parameters[id].may_kink = true;
            parameters.insert(name.clone(), id);
        }
        let mut names = Vec::from(FORMULA_VARIABLES);
        self.parameters.keys().try_for_each(|name| declare(name, &mut names, &builder.place(name)))?;
        let mut definitions = IndexMap::new();
        for (name, text) in &self.definitions {
            let place = builder.place("where").key(name);
            definitions.insert(name.clone(), parse(text, &names, &place)?);
            declare(name, &mut names, &place)?;
        }
        let result = parse(&self.expression, &names, &builder.place("expression"))?;

        let used = Vec::from_iter(definitions.values().chain([&result]).flat_map(|text| text.inputs()));
        for (position, name) in (FORMULA_VARIABLES.len()..).zip(self.parameters.keys()) {
            builder.place(name).require(
                used.contains(&position) || ["mass", "width"].contains(&name.as_str()),
                format!("the formula does not use `{name}`; remove it, or check its spelling"),
            )?;
        }
        Ok(Formula { parameters, definitions, result })
    }
}
