//! The coordinates that `--map` lists for a particle: columns or expressions.

use crate::catalogue::Catalogue;
use crate::error::SampleProblem;
use crate::momentum::{Coordinate, StoredMomentum, TimeLike};

/// Splits a list at the commas that stand outside brackets and quotes.
fn items(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut quote = None;
    let is_separator = |character: char| {
        match (quote, character) {
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            (None, _) => return character == ',' && depth == 0,
        }
        false
    };
    let items: Vec<&str> = text.split(is_separator).map(str::trim).collect();
    // A quote that is never closed is a prime, as in `eta'_px`.
    if text.contains("'_") || quote.is_some() { text.split(',').map(str::trim).collect() } else { items }
}

/// Takes `text` for a column if there is one of that name, and otherwise for an expression.
pub(crate) fn coordinate(catalogue: &Catalogue, text: &str) -> Result<Coordinate, SampleProblem> {
    let is_name = text.chars().all(|character| character.is_alphanumeric() || "_.[]".contains(character))
        && text.parse::<f64>().is_err();
    match catalogue.element(text) {
        Ok(element) => Ok(Coordinate::Stored(element)),
        Err(SampleProblem::NotStored { .. }) => Ok(Coordinate::Formula(text.into())),
        Err(SampleProblem::UnknownColumn { .. }) if !is_name => Ok(Coordinate::Formula(text.into())),
        Err(problem) => Err(problem),
    }
}

/// Reads the coordinates that are `written` for a label. The result is `None` if the text is one name.
pub(crate) fn listed_momentum<'a>(
    label: &str,
    written: &'a str,
) -> Result<Option<StoredMomentum<&'a str>>, SampleProblem> {
    let call = written.strip_suffix(')').and_then(|open| open.split_once('('));
    let call = call.map(|(system, arguments)| (system.trim().to_lowercase(), arguments));
    let (system, list) =
        call.filter(|(system, _)| system.starts_with("ptetaphi")).unwrap_or((String::new(), written));
    Ok(Some(match (system.as_str(), items(list).as_slice()) {
        ("", [_]) => return Ok(None),
        ("", &[x, y, z]) => StoredMomentum::Named { energy: None, space: [x, y, z] },
        ("", &[first, second, third, fourth]) => StoredMomentum::Unnamed([first, second, third, fourth]),
        ("ptetaphi", &[pt, eta, phi]) => StoredMomentum::PtEtaPhi { fourth: None, space: [pt, eta, phi] },
        ("ptetaphim", &[pt, eta, phi, mass]) => {
            StoredMomentum::PtEtaPhi { fourth: Some((TimeLike::Mass, mass)), space: [pt, eta, phi] }
        }
        ("ptetaphie", &[pt, eta, phi, energy]) => {
            StoredMomentum::PtEtaPhi { fourth: Some((TimeLike::Energy, energy)), space: [pt, eta, phi] }
        }
        _ => {
            let forms = "give one array, three columns (px, py, pz) or four, or else PtEtaPhi(pt,eta,phi), PtEtaPhiM(pt,eta,phi,mass) or PtEtaPhiE(pt,eta,phi,E)";
            return Err(SampleProblem::of_key("map", format!("`{label}={written}`: {forms}")));
        }
    }))
}
