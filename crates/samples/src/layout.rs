//! Which columns of a file hold what.

use argand_core::{Decay, hint};
use arrow::datatypes::Schema;

use crate::error::Problem;

/// The suffixes of a particle's columns, in the order (E, px, py, pz).
pub(crate) const COMPONENTS: [&str; 4] = ["E", "px", "py", "pz"];

/// What to read besides momenta, weights and charges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// The names of each block's further columns, in their order.
    pub columns: Vec<String>,
    /// Whether the momenta in `LABEL_true_px` and so on are read, if the file has them.
    pub generated: bool,
}

/// The names of the columns in use.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) momenta: Vec<[String; 4]>,
    pub(crate) weight: Option<String>,
    pub(crate) charge: Option<String>,
    pub(crate) columns: Vec<String>,
    /// Each particle's generated (px, py, pz); empty if they are not read.
    pub(crate) generated: Vec<[String; 3]>,
}

/// The column called `name`, or else the only one that differs from it in case or surrounding spaces.
fn find(schema: &Schema, name: &str) -> Result<Option<String>, Problem> {
    let matching = |exactly: bool| {
        let matches = |own: &str| if exactly { own == name } else { own.trim().eq_ignore_ascii_case(name) };
        schema.fields().iter().filter(|field| matches(field.name())).collect::<Vec<_>>()
    };
    let fields = Some(matching(true)).filter(|fields| !fields.is_empty()).unwrap_or_else(|| matching(false));
    match fields.as_slice() {
        [] => Ok(None),
        [field] if field.data_type().is_numeric() => Ok(Some(field.name().clone())),
        [field] => {
            Err(Problem::NotNumeric { column: field.name().clone(), found: field.data_type().to_string() })
        }
        _ => Err(Problem::AmbiguousColumn(name.into())),
    }
}

fn present(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

/// The columns `LABEL_SUFFIX` of each particle, and those of them that the file lacks.
fn of_particles<const N: usize>(
    schema: &Schema,
    decay: &Decay,
    suffixes: [&str; N],
) -> Result<(Vec<[String; N]>, Vec<String>), Problem> {
    let (mut momenta, mut missing) = (Vec::<[String; N]>::new(), Vec::new());
    for particle in &decay.finals {
        let mut columns = suffixes.map(|suffix| format!("{}_{suffix}", particle.label));
        for column in &mut columns {
            match find(schema, column)? {
                Some(found) if momenta.iter().flatten().all(|taken| *taken != found) => *column = found,
                _ => missing.push(column.clone()),
            }
        }
        momenta.push(columns);
    }
    Ok((momenta, missing))
}

impl Layout {
    pub(crate) fn new(schema: &Schema, decay: &Decay, extras: &Extras) -> Result<Self, Problem> {
        let (momenta, mut missing) = of_particles(schema, decay, COMPONENTS)?;
        let mut generated = Vec::new();
        if extras.generated {
            let (names, absent) = of_particles(schema, decay, ["true_px", "true_py", "true_pz"])?;
            if absent.len() < 3 * names.len() {
                generated = names;
                missing.extend(absent);
            }
        }
        if !missing.is_empty() {
            return Err(Problem::MissingColumns { missing, present: present(schema) });
        }
        let named = |name: &String| {
            let unknown =
                || Problem::UnknownColumn { column: name.clone(), hint: hint(name, &present(schema)) };
            find(schema, name)?.ok_or_else(unknown)
        };
        Ok(Self {
            momenta,
            weight: find(schema, "weight")?,
            charge: find(schema, "charge")?,
            columns: extras.columns.iter().map(named).collect::<Result<_, _>>()?,
            generated,
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        let standard = self.momenta.iter().flatten().chain(&self.weight).chain(&self.charge);
        standard.chain(&self.columns).chain(self.generated.iter().flatten())
    }
}
