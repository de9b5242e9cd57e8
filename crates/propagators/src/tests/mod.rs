//! Lineshapes against reference values and against their defining properties.

mod cases;
mod properties;

use argand_core::{
    Column, Coordinates, Coupling, CouplingForm, CouplingId, Parameter, ParameterId, ParameterSet, Role,
};

use crate::{SubThreshold, Vertex};

/// Collects free parameters while a lineshape is put together.
#[derive(Default)]
struct Bench(ParameterSet);

impl Bench {
    fn real(&mut self, value: f64) -> ParameterId {
        self.0.add(Parameter::new("", value, Role::Free))
    }

    fn complex(&mut self, [re, im]: [f64; 2]) -> CouplingId {
        let parts = [self.real(re), self.real(im)];
        self.0.add_coupling(Coupling { name: String::new(), form: CouplingForm::Cartesian, parts })
    }

    fn finish(self) -> Coordinates {
        Coordinates::new(self.0).unwrap()
    }
}

fn vertex(masses: &[f64], daughters: [f64; 2], l: usize) -> Vertex {
    Vertex {
        s: Column::from_slice(masses).map(|m| m * m).into(),
        reference_masses: Default::default(),
        masses: daughters.map(Into::into),
        l,
        radius: 3.0.into(),
        sub_threshold: SubThreshold::Absolute,
        highest: 1.73,
    }
}
