//! Formulas that a foreign file or its user wrote.

use argand_core::{ComplexExpression, ExpressionError, Symbol};
use indexmap::IndexSet;

/// Lists the names that a formula uses, in their order.
pub(crate) fn names_in_formula(formula: &str) -> Result<IndexSet<String>, ExpressionError> {
    let mut names = IndexSet::new();
    ComplexExpression::parse(formula, &mut |symbol| match symbol {
        Symbol::Name { name, .. } => Ok(names.insert_full(name.to_owned()).0),
        Symbol::Call { function, .. } => Err(ExpressionError::UnknownFunction(function.into())),
    })?;
    Ok(names)
}
