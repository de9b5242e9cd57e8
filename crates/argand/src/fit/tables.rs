//! The tables of fractions and of derived quantities, which studies show too, and the errors that they quote.

use argand_fractions::Shape;
use argand_report::{Table, decimals_for, fixed};

use crate::fit::fractions::{Fraction, RegionFraction};
use crate::fit::result::{Derived, blinded_mark};

/// The errors below and above, where the pseudoexperiments are not Gaussian.
fn sides(shape: Option<Shape>, low: Option<f64>, high: Option<f64>) -> Option<[f64; 2]> {
    shape.filter(|shape| *shape != Shape::Gaussian).and(Some([low?, high?]))
}

impl Fraction {
    /// The errors to quote in place of the total, if there are any. They have the integration error too.
    pub(crate) fn sides(&self) -> Option<[f64; 2]> {
        let shape = self.distribution.map(|distribution| distribution.described_by);
        let [low, high] = sides(shape, self.error_low, self.error_high)?;
        let integration = self.integration_error.unwrap_or(0.0);
        Some([low.hypot(integration).min(self.value), high.hypot(integration)])
    }
}

impl Derived {
    /// The errors to quote in place of the total, if there are any.
    pub(crate) fn sides(&self) -> Option<[f64; 2]> {
        sides(self.described_by, self.error_low, self.error_high)
    }
}

/// The total error, or the two that stand for it.
fn error_cell(total: Option<f64>, sides: Option<[f64; 2]>, shown: impl Fn(Option<f64>) -> String) -> String {
    sides.map_or(shown(total), |[low, high]| format!("-{} +{}", shown(Some(low)), shown(Some(high))))
}

pub(crate) fn derived_table(derived: &[Derived]) -> Table {
    let name = |quantity: &Derived| quantity.name.clone() + blinded_mark(quantity.blinded);
    if derived.iter().all(|quantity| quantity.error.is_none()) {
        let rows = derived.iter().map(|quantity| vec![name(quantity), fixed(quantity.value, 5)]);
        return Table::of_numbers(["Quantity", "Value"], rows);
    }
    let row = |quantity: &Derived| {
        let decimals = decimals_for(quantity.error_total, 5);
        let shown = |value: Option<f64>| value.map_or("none".into(), |value| fixed(value, decimals));
        vec![
            name(quantity),
            shown(Some(quantity.value)),
            error_cell(quantity.error_total, quantity.sides(), shown),
        ]
    };
    Table::of_numbers(["Quantity", "Value", "Error"], derived.iter().map(row))
}

fn region_cell(RegionFraction { value, error_total }: RegionFraction) -> String {
    let percent =
        |share: f64| fixed(100.0 * share, decimals_for(error_total.map(|error| 100.0 * error), 1).min(5));
    percent(value) + &error_total.map_or(String::new(), |error| format!(" ± {}", percent(error)))
}

/// The components, their sum, and then the groups and the waves, in percent.
pub(crate) fn fraction_table(fractions: &[Fraction]) -> Table {
    let any = |of: fn(&Fraction) -> Option<f64>| fractions.iter().any(|fraction| of(fraction).is_some());
    let has_errors = any(|fraction| fraction.error_total);
    let has_background = any(|fraction| fraction.error_background);
    let has_limit = any(|fraction| fraction.upper_limit);
    let has_region = any(|fraction| Some(fraction.in_region?.value));
    let row = |fraction: &Fraction| {
        let decimals = decimals_for(fraction.error_total.map(|error| 100.0 * error), 3).min(5);
        let percent =
            |value: Option<f64>| value.map_or(String::new(), |value| fixed(100.0 * value, decimals));
        let mut row = vec![
            fraction.name.clone()
                + if fraction.group && fraction.wave_of.is_none() { " (group)" } else { "" },
            percent(Some(fraction.value)),
        ];
        if has_errors {
            row.extend([
                error_cell(fraction.error_total, fraction.sides(), percent),
                percent(fraction.error_mc),
            ]);
            row.extend(has_background.then(|| percent(fraction.error_background)));
            row.extend(has_limit.then(|| percent(fraction.upper_limit)));
        } else {
            row.push(fraction.integration_error.map_or(String::new(), |error| fixed(100.0 * error, 4)));
        }
        row.extend(has_region.then(|| fraction.in_region.map(region_cell).unwrap_or_default()));
        row
    };
    let mut header = vec!["Component", "Fraction [%]"];
    header.extend(if has_errors { &["Error", "Of it: MC"][..] } else { &["Integration error"] });
    header.extend(has_background.then_some("background"));
    header.extend(has_limit.then_some("Upper limit, 90%"));
    header.extend(has_region.then_some("In the fitted region [%]"));
    let (groups, components): (Vec<&Fraction>, Vec<&Fraction>) =
        fractions.iter().partition(|fraction| fraction.group);
    let mut sum = vec![
        "Sum of components".into(),
        fixed(components.iter().map(|fraction| 100.0 * fraction.value).sum(), if has_errors { 1 } else { 3 }),
    ];
    sum.resize(header.len(), String::new());
    Table::of_numbers(header, components.into_iter().map(row).chain([sum]).chain(groups.into_iter().map(row)))
}
