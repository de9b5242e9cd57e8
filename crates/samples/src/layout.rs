//! Which columns of a file hold what.

use argand_core::Decay;
use arrow::datatypes::Schema;

use crate::error::Problem;

/// The suffixes of a particle's columns, in the order (E, px, py, pz).
pub(crate) const COMPONENTS: [&str; 4] = ["E", "px", "py", "pz"];

/// The names of the columns in use.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) momenta: Vec<[String; 4]>,
    pub(crate) weight: Option<String>,
    pub(crate) charge: Option<String>,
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

impl Layout {
    pub(crate) fn new(schema: &Schema, decay: &Decay) -> Result<Self, Problem> {
        let (mut momenta, mut missing) = (Vec::<[String; 4]>::new(), Vec::new());
        for particle in &decay.finals {
            let mut columns = COMPONENTS.map(|component| format!("{}_{component}", particle.label));
            for column in &mut columns {
                match find(schema, column)? {
                    Some(found) if momenta.iter().flatten().all(|taken| *taken != found) => *column = found,
                    _ => missing.push(column.clone()),
                }
            }
            momenta.push(columns);
        }
        if !missing.is_empty() {
            return Err(Problem::MissingColumns {
                missing,
                present: schema.fields().iter().map(|field| field.name().clone()).collect(),
            });
        }
        Ok(Self { momenta, weight: find(schema, "weight")?, charge: find(schema, "charge")? })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.momenta.iter().flatten().chain(&self.weight).chain(&self.charge)
    }
}
