//! Cuts, vetoes, weights and charges: expressions on a file's columns and on kinematic variables.

use argand_core::{Column, Decay, EventBlock, Expression, ExpressionError, Symbol};

use crate::columns::{Catalogue, Element};
use crate::condition::Kinematic;
use crate::error::Problem;

#[derive(Clone, Copy, Debug)]
enum Input {
    /// A position among the elements that are read.
    Element(usize),
    Kinematic(Kinematic),
}

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub(crate) text: String,
    expression: Expression,
    inputs: Vec<Input>,
}

impl Formula {
    /// Keeps only the inputs that the expression reads.
    fn new(text: &str, expression: Expression, inputs: &[Input]) -> Self {
        let used = expression.inputs();
        let expression = expression.renumbered(&|input| used.iter().take_while(|own| **own != input).count());
        Self { text: text.into(), expression, inputs: used.iter().map(|input| inputs[*input]).collect() }
    }

    pub(crate) fn elements(&self) -> impl Iterator<Item = usize> {
        self.inputs
            .iter()
            .filter_map(|input| if let Input::Element(index) = input { Some(*index) } else { None })
    }

    pub(crate) fn is_kinematic(&self) -> bool {
        self.elements().count() < self.inputs.len()
    }

    fn inputs(&self, element: &dyn Fn(usize) -> Column, events: &EventBlock) -> Vec<Column> {
        let column = |input: &Input| match input {
            Input::Element(index) => element(*index),
            Input::Kinematic(variable) => variable.evaluate(events),
        };
        self.inputs.iter().map(column).collect()
    }

    pub(crate) fn evaluate(&self, element: &dyn Fn(usize) -> Column, events: &EventBlock) -> Column {
        self.expression.evaluate_columns(&self.inputs(element, events))
    }
}

/// One step of the cut flow.
#[derive(Clone, Debug)]
pub(crate) struct Cut {
    pub(crate) formula: Formula,
    pub(crate) is_veto: bool,
}

impl Cut {
    /// 1 for each event that survives it, and 0 for the others.
    pub(crate) fn passes(&self, element: &dyn Fn(usize) -> Column, events: &EventBlock) -> Column {
        let holds = self.formula.expression.holds(&self.formula.inputs(element, events));
        if self.is_veto { holds.map(|holds| 1.0 - holds) } else { holds }
    }
}

/// Reads formulas, and gathers the elements that must be read from the file.
pub(crate) struct Compiler<'a> {
    pub(crate) catalogue: &'a Catalogue,
    pub(crate) decay: &'a Decay,
    pub(crate) elements: Vec<Element>,
}

impl Compiler<'_> {
    /// The element's position among those read.
    pub(crate) fn register(&mut self, element: Element) -> usize {
        self.elements.iter().position(|own| *own == element).unwrap_or_else(|| {
            self.elements.push(element);
            self.elements.len() - 1
        })
    }

    /// The clauses of `a and b and c`, or the whole expression as one.
    fn compile(&mut self, key: &'static str, text: &str, in_clauses: bool) -> Result<Vec<Formula>, Problem> {
        let (catalogue, mut inputs) = (self.catalogue, Vec::new());
        let names: Vec<&str> = catalogue.leaves.iter().map(|leaf| leaf.name.as_str()).collect();
        let mut resolve =
            |symbol: Symbol<'_>| {
                inputs.push(match symbol {
                    Symbol::Call { function, arguments } => {
                        Input::Kinematic(Kinematic::parse(function, &arguments, self.decay)?)
                    }
                    Symbol::Name { name, indices } => {
                        let element = catalogue
                            .find(name)
                            .and_then(|leaf| leaf.ok_or_else(|| catalogue.unknown(name))?.at(indices));
                        Input::Element(self.register(
                            element.map_err(|problem| ExpressionError::Refused(problem.to_string()))?,
                        ))
                    }
                });
                Ok(inputs.len() - 1)
            };
        let clauses = if in_clauses {
            Expression::parse_clauses(text, &names, &mut resolve)
        } else {
            Expression::parse_with(text, &names, &mut resolve).map(|whole| vec![(text, whole)])
        };
        let clauses = clauses.map_err(|error| Problem::of_key(key, format!("in `{text:.200}`, {error}")))?;
        Ok(clauses.into_iter().map(|(text, expression)| Formula::new(text, expression, &inputs)).collect())
    }

    pub(crate) fn cuts(&mut self, cuts: &[String], vetoes: &[String]) -> Result<Vec<Cut>, Problem> {
        let mut steps = Vec::new();
        for (text, is_veto) in
            cuts.iter().map(|text| (text, false)).chain(vetoes.iter().map(|text| (text, true)))
        {
            let formulas = self.compile(if is_veto { "veto" } else { "cut" }, text, !is_veto)?;
            steps.extend(formulas.into_iter().map(|formula| Cut { formula, is_veto }));
        }
        Ok(steps)
    }

    /// What was written for `key`, or else the first of the usual columns that the file has.
    pub(crate) fn value(
        &mut self,
        key: &'static str,
        written: Option<&str>,
        usual: &[&str],
    ) -> Result<Option<Formula>, Problem> {
        if let Some(text) = written {
            return Ok(self.compile(key, text, false)?.pop());
        }
        let Some(leaf) = usual.iter().find_map(|name| self.catalogue.find(name).transpose()).transpose()?
        else {
            return Ok(None);
        };
        let element = leaf
            .at(Vec::new())
            .map_err(|problem| Problem::of_key(key, format!("{problem}, or ignore it with `--{key} 1`")))?;
        let itself = Expression::parse("x", &["x"]).map_err(|error| Problem::of_key(key, error))?;
        Ok(Some(Formula::new(&leaf.name, itself, &[Input::Element(self.register(element))])))
    }
}
