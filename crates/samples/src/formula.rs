//! Cuts, vetoes, weights and charges: expressions on a file's columns and on kinematic variables.

use std::collections::HashMap;

use argand_core::{BLOCK, Column, Decay, EventBlock, Expression, ExpressionError, Symbol, UnfitOperand};

use crate::catalogue::{Catalogue, NameMeaning};
use crate::columns::Element;
use crate::condition::KinematicVariable;
use crate::error::SampleProblem;
use crate::implied::EventQuantity;
use crate::layout::{ElementValues, EventNumber};
use crate::momentum::Coordinate;
use crate::table::EventTable;

/// Aliases that stand within each other more deeply than this are taken to be circular.
const MAX_ALIAS_DEPTH: usize = 8;
/// The names that an expression may hold once its aliases are written out.
const MAX_INPUTS: usize = 4096;

/// The events of one block, and where their numbers are.
#[derive(Clone, Copy)]
pub(crate) struct FormulaInputs<'a> {
    pub(crate) numbers: &'a ElementValues,
    /// The position in `numbers` at which the block starts.
    pub(crate) offset: usize,
    /// The block's first row in the file.
    pub(crate) first_row: u64,
    pub(crate) events: &'a EventBlock,
}

#[derive(Clone, Copy, Debug)]
enum FormulaSource {
    /// A position among the elements that are read.
    Element(usize),
    Kinematic(KinematicVariable),
}

/// A formula is an expression with its inputs found among a file's columns and the kinematic variables.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub(crate) text: String,
    expression: Expression,
    inputs: Vec<FormulaSource>,
}

impl Formula {
    /// Keeps only the inputs that the expression reads.
    fn new(text: &str, expression: Expression, inputs: &[FormulaSource]) -> Self {
        let used = expression.inputs();
        let expression =
            expression.renumbered(&|input| used.iter().take_while(|earlier| **earlier != input).count());
        Self { text: text.into(), expression, inputs: used.iter().map(|input| inputs[*input]).collect() }
    }

    pub(crate) fn elements(&self) -> impl Iterator<Item = usize> {
        self.inputs
            .iter()
            .filter_map(|input| if let FormulaSource::Element(index) = input { Some(*index) } else { None })
    }

    pub(crate) fn is_kinematic(&self) -> bool {
        self.elements().count() < self.inputs.len()
    }

    pub(crate) fn shapes_decay(&self, decay: &Decay) -> bool {
        self.inputs.iter().any(
            |input| matches!(input, FormulaSource::Kinematic(variable) if !variable.is_total_mass(decay)),
        )
    }

    /// Evaluates a formula of columns alone for all the rows of `numbers`, of which the first is `first_row`.
    pub(crate) fn evaluate_rows(
        &self,
        numbers: &ElementValues,
        first_row: u64,
    ) -> Result<Vec<f64>, SampleProblem> {
        let mut values = Vec::with_capacity(numbers.rows);
        for offset in (0..numbers.rows).step_by(BLOCK) {
            let events = &EventBlock::new(Vec::new(), 0, BLOCK.min(numbers.rows - offset));
            let block = FormulaInputs { numbers, offset, first_row: first_row + offset as u64, events };
            values.extend(&self.evaluate(block, &events.weight)?.lanes()[..events.rows]);
        }
        Ok(values)
    }

    /// Evaluates the formula for a block. Only the events for which `wanted` is not 0 can cause an error.
    pub(crate) fn evaluate(
        &self,
        block: FormulaInputs<'_>,
        wanted: &Column,
    ) -> Result<Column, SampleProblem> {
        let FormulaInputs { numbers, offset, first_row, events } = block;
        let read = |input: &FormulaSource| match input {
            FormulaSource::Element(index) => {
                (numbers.column(*index, offset), numbers.residue(*index, offset))
            }
            FormulaSource::Kinematic(variable) => (variable.evaluate(events), Column::ZERO),
        };
        let (inputs, residues): (Vec<Column>, Vec<Column>) = self.inputs.iter().map(read).unzip();
        self.expression.evaluate_exactly(&inputs, &residues, wanted).map_err(
            |UnfitOperand { lane, error }| SampleProblem::BadOperand {
                row: first_row + lane as u64,
                formula: self.text.clone(),
                cause: error,
            },
        )
    }
}

/// One step of the cut flow.
#[derive(Clone, Debug)]
pub(crate) struct Cut {
    pub(crate) formula: Formula,
    pub(crate) is_veto: bool,
}

impl Cut {
    /// Returns 1 for each event that was `kept` so far and survives this step, and 0 for the others.
    pub(crate) fn survivors(&self, block: FormulaInputs<'_>, kept: &Column) -> Result<Column, SampleProblem> {
        let values = self.formula.evaluate(block, kept)?;
        Ok(kept.product(1.0, &values.map(|value| f64::from((value.abs() > 0.0) != self.is_veto))))
    }
}

/// What the symbols of one expression stand for, in the order in which they were met.
#[derive(Default)]
struct Symbols {
    inputs: Vec<FormulaSource>,
    /// The formulas of the symbols that are aliases. Each reads earlier inputs, and the input that stands in its
    /// own place is never read.
    aliases: HashMap<usize, Expression>,
}

impl Symbols {
    fn written_out(&self, expression: Expression) -> Expression {
        expression.substituted(&|input| self.aliases.get(&input))
    }
}

/// A compiler reads formulas, and gathers the elements that must be read from the file.
pub(crate) struct FormulaCompiler<'a> {
    pub(crate) catalogue: &'a Catalogue,
    pub(crate) decay: &'a Decay,
    pub(crate) elements: Vec<EventNumber>,
}

impl FormulaCompiler<'_> {
    /// Notes that an element must be read, and returns its position among those that are.
    pub(crate) fn register(&mut self, element: Element) -> usize {
        self.elements.iter().position(|known| known.stored() == Some(&element)).unwrap_or_else(|| {
            self.elements.push(EventNumber::Stored(element));
            self.elements.len() - 1
        })
    }

    /// Registers a coordinate as [`Self::register`] does. A formula comes after the elements that it reads.
    pub(crate) fn coordinate(&mut self, coordinate: Coordinate) -> Result<usize, SampleProblem> {
        let text = match coordinate {
            Coordinate::Stored(element) => return Ok(self.register(element)),
            Coordinate::Formula(text) => text,
        };
        let Some(formula) =
            self.compile("map", &text, false)?.pop().filter(|formula| !formula.is_kinematic())
        else {
            let message =
                format!("`{text:.200}` needs the momenta that it should give; use only the file's columns");
            return Err(SampleProblem::of_key("map", message));
        };
        self.elements.push(EventNumber::Computed(formula));
        Ok(self.elements.len() - 1)
    }

    fn kinematic(&self, function: &str, arguments: &[&str]) -> Result<KinematicVariable, ExpressionError> {
        KinematicVariable::parse(function, arguments, self.decay).map_err(|error| {
            if arguments.iter().any(|argument| self.decay.position(argument).is_some()) {
                return error;
            }
            ExpressionError::Refused(format!("{error} (for arithmetic, use {})", Expression::FUNCTIONS))
        })
    }

    /// Returns the position of `symbol` among the `symbols`. The symbol stands within `depth` aliases.
    fn resolve(
        &mut self,
        symbol: Symbol<'_>,
        symbols: &mut Symbols,
        depth: usize,
    ) -> Result<usize, ExpressionError> {
        let refuse = |problem: SampleProblem| ExpressionError::Refused(problem.to_string());
        let catalogue = self.catalogue;
        let input = match symbol {
            Symbol::Call { function, arguments } => {
                FormulaSource::Kinematic(self.kinematic(function, &arguments)?)
            }
            Symbol::Name { name, indices } => match catalogue.look_up(name).map_err(refuse)? {
                Some(NameMeaning::Formula(formula)) if indices.is_empty() => {
                    let meaning = self.alias(name, formula, symbols, depth)?;
                    symbols.aliases.insert(symbols.inputs.len(), meaning);
                    FormulaSource::Element(0)
                }
                _ => {
                    let leaf =
                        catalogue.find(name).and_then(|leaf| leaf.ok_or_else(|| catalogue.unknown(name)));
                    FormulaSource::Element(
                        self.register(leaf.and_then(|leaf| leaf.at(indices)).map_err(refuse)?),
                    )
                }
            },
        };
        symbols.inputs.push(input);
        Ok(symbols.inputs.len() - 1)
    }

    fn alias(
        &mut self,
        name: &str,
        formula: &str,
        symbols: &mut Symbols,
        depth: usize,
    ) -> Result<Expression, ExpressionError> {
        if depth > MAX_ALIAS_DEPTH || symbols.inputs.len() > MAX_INPUTS {
            return Err(ExpressionError::Refused("the aliases have no end; write the formula out".into()));
        }
        let names = self.catalogue.spellings();
        match Expression::parse_with(formula, &names, &mut |symbol| self.resolve(symbol, symbols, depth + 1))
        {
            Ok(expression) => Ok(symbols.written_out(expression)),
            Err(error) if depth > 0 => Err(error),
            Err(error) => Err(ExpressionError::Refused(format!(
                "`{name}` is an alias for `{formula:.200}`, in which {error}"
            ))),
        }
    }

    /// Compiles the clauses of `a and b and c` one by one, or else the whole expression as one.
    fn compile(
        &mut self,
        key: &'static str,
        text: &str,
        in_clauses: bool,
    ) -> Result<Vec<Formula>, SampleProblem> {
        let names = self.catalogue.spellings();
        let mut symbols = Symbols::default();
        let mut resolve = |symbol: Symbol<'_>| self.resolve(symbol, &mut symbols, 0);
        let clauses = if in_clauses {
            Expression::parse_clauses(text, &names, &mut resolve)
        } else {
            Expression::parse_with(text, &names, &mut resolve).map(|whole| vec![(text, whole)])
        };
        let clauses =
            clauses.map_err(|error| SampleProblem::of_key(key, format!("in `{text:.200}`, {error}")))?;
        let formula =
            |(text, expression)| Formula::new(text, symbols.written_out(expression), &symbols.inputs);
        Ok(clauses.into_iter().map(formula).collect())
    }

    pub(crate) fn cuts(&mut self, cuts: &[String], vetoes: &[String]) -> Result<Vec<Cut>, SampleProblem> {
        let mut steps = Vec::new();
        for (text, is_veto) in
            cuts.iter().map(|text| (text, false)).chain(vetoes.iter().map(|text| (text, true)))
        {
            let formulas = self.compile(if is_veto { "veto" } else { "cut" }, text, !is_veto)?;
            steps.extend(formulas.into_iter().map(|formula| Cut { formula, is_veto }));
        }
        Ok(steps)
    }

    /// Compiles what the user has `written` for a quantity, or else finds the column that holds it.
    pub(crate) fn value(
        &mut self,
        quantity: EventQuantity,
        written: Option<&str>,
        table: &EventTable,
    ) -> Result<Option<Formula>, SampleProblem> {
        let key = quantity.key();
        if let Some(text) = written {
            return Ok(self.compile(key, text, false)?.pop());
        }
        let Some(name) = quantity.find(table, self.catalogue, self.decay)? else { return Ok(None) };
        let Some(NameMeaning::Leaf(leaf)) = self.catalogue.look_up(&name)? else {
            return Ok(self.compile(key, &name, false)?.pop());
        };
        let element = leaf.at(Vec::new()).map_err(|problem| {
            SampleProblem::of_key(key, format!("{problem}, or ignore it with `--{key} 1`"))
        })?;
        let itself = Expression::parse("x", &["x"]).map_err(|error| SampleProblem::of_key(key, error))?;
        Ok(Some(Formula::new(&leaf.name, itself, &[FormulaSource::Element(self.register(element))])))
    }
}
