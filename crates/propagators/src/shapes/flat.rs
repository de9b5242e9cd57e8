//! A nonresonant term.

use argand_core::{ComplexJet, Jet, ParameterId, Point};

use crate::written_out::WrittenOut;
use crate::{Lineshape, Vertex};

/// A lineshape that is 1 at every mass.
#[derive(Clone, Copy, Debug)]
pub struct Flat;

impl Lineshape for Flat {
    fn parameters(&self) -> Vec<ParameterId> {
        Vec::new()
    }

    fn written_out(&self, _: &Vertex, _: &Point) -> Option<WrittenOut> {
        Some("1".to_owned().into())
    }

    fn parts(&self, _: &Vertex, _: &[Jet], _: &Point) -> Vec<ComplexJet> {
        vec![ComplexJet::one()]
    }
}
