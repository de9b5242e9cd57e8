//! An expression that is accepted can be evaluated.

#![no_main]

use argand_core::{Column, ComplexExpression, ComplexJet, Expression, Jet};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let inputs = [Column::from_slice(&[2.0, -1.0]), Column::ONE];
    let clauses = Expression::parse_clauses(text, &["m", "K*(892).mass"], &mut |symbol| {
        Ok(symbol.position_in(&["m"]).unwrap_or(1))
    });
    for (clause, expression) in clauses.into_iter().flatten() {
        assert!(text.contains(clause) && [0.0, 1.0].contains(&expression.holds(&inputs).get(1)));
    }
    if let Ok(formula) = ComplexExpression::parse(text, &mut |_| Ok(0)) {
        formula.evaluate(&[ComplexJet::new(Jet::variable(0, 2.0), -1.0)]);
    }
});
