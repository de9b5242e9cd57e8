//! What goes into a paper: its tables, its figures, a note that holds both, and a submission to HEPData.

mod cells;
mod figures;
mod hepdata;
mod note;
mod tables;

pub use self::figures::PaperFigure;
pub(crate) use self::note::PaperSources;
pub use self::tables::{TableFormat, chosen_tables, tables};
