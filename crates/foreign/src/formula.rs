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

/// Puts other text in the place of each name in a `formula` for which `replacement` gives one.
pub(crate) fn with_names_replaced(formula: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let is_word = |character: char| character.is_alphanumeric() || "_.".contains(character);
    let replaced = |piece: &str| {
        let word = piece.trim_end_matches(|character| !is_word(character));
        replacement(word).map_or_else(|| piece.to_owned(), |text| text + &piece[word.len()..])
    };
    formula.split_inclusive(|character| !is_word(character)).map(replaced).collect()
}
