//! Couplings that no data could determine: the overall scale and phase, and factors that only appear together.

use argand_core::{AmplitudeSource, Coordinates, CouplingForm, CouplingId, ParameterId};
use argand_spec::{Edit, Fault, Registered};
use ndarray::Array1;
use num_complex::Complex64;

use super::IsobarModel;
use crate::Isobar;

/// An orthonormal set of directions in the space of the amplitude's coefficients.
#[derive(Clone, Default)]
struct Span(Vec<Array1<f64>>);

impl Span {
    /// Adds a direction, and says whether it was there already.
    fn absorbs(&mut self, direction: impl Iterator<Item = Complex64>) -> bool {
        let mut rest: Array1<f64> = direction.flat_map(|entry| [entry.re, entry.im]).collect();
        let length = rest.dot(&rest).sqrt();
        for known in &self.0 {
            let along = known.dot(&rest);
            rest.scaled_add(-along, known);
        }
        let left = rest.dot(&rest).sqrt();
        if left > 1e-7 * length {
            self.0.push(rest / left);
        }
        length > 0.0 && left <= 1e-7 * length
    }
}

/// How the products of couplings that an amplitude is made of answer to each variable.
struct Responses {
    /// The variables are taken at a point with no accidental zeros.
    x: Vec<f64>,
    /// Each product that does not vanish has the derivatives of its logarithm here.
    slopes: Vec<Vec<Complex64>>,
}

impl Responses {
    fn new(isobar: &Isobar, coordinates: &Coordinates) -> Self {
        let x: Vec<f64> = (1..)
            .zip(coordinates.start())
            .map(|(index, x)| if x == 0.0 { 0.5 + 0.3 * f64::from(index).sin() } else { x })
            .collect();
        let slopes = isobar
            .measurable_products(&coordinates.jets(&x))
            .iter()
            .filter(|product| product.number().norm() > 0.0)
            .map(|product| product.gradient(x.len()).iter().map(|slope| slope / product.number()).collect())
            .collect();
        Self { x, slopes }
    }

    fn along(&self, variable: usize) -> impl Iterator<Item = Complex64> {
        self.slopes.iter().map(move |slopes| slopes[variable])
    }

    /// Gives the responses to a stretch and to a turn of the coupling whose parts are these two variables.
    fn along_magnitude_and_phase(&self, re: usize, im: usize) -> [Vec<Complex64>; 2] {
        let x = &self.x;
        [[x[re], x[im]], [-x[im], x[re]]].map(|[re_step, im_step]| {
            self.along(re).zip(self.along(im)).map(|(re, im)| re_step * re + im_step * im).collect()
        })
    }
}

/// The couplings of an isobar model, with its parameters.
pub(super) struct Couplings<'a> {
    pub(super) model: &'a IsobarModel,
    pub(super) registered: &'a Registered,
}

impl Couplings<'_> {
    fn is_zero(&self, id: CouplingId) -> bool {
        self.registered.values()[id].number().norm() == 0.0
    }

    /// Lists the couplings in the order in which they are judged. What comes last is what gets fixed, so that is the
    /// first component's coupling, and never a zero.
    fn judging_order(&self) -> Vec<CouplingId> {
        let outer = self.model.chains.outer_couplings(self.registered);
        let all = (0..self.registered.parameters().couplings().len()).map(CouplingId);
        let mut order = outer.clone();
        order.extend(all.filter(|id| !outer.contains(id)));
        order.reverse();
        order.sort_by_cached_key(|id| !self.is_zero(*id));
        order
    }

    /// Lists the changes that fix a coupling, given which of its two parts are redundant.
    fn fixes(&self, id: CouplingId, is_redundant: [bool; 2]) -> Vec<Edit> {
        let coupling = &self.registered.parameters()[id];
        if self.is_zero(id) {
            Vec::new()
        } else if is_redundant == [true; 2] {
            vec![Edit::FixCoupling(id)]
        } else if coupling.form == CouplingForm::Polar {
            (0..2).filter(|part| is_redundant[*part]).map(|part| Edit::Fix(coupling.parts[part])).collect()
        } else {
            // Fixing half of a Cartesian coupling would restrict the fit, so that is left for it to report.
            Vec::new()
        }
    }

    /// Lists what to fix so that every remaining coupling changes the intensity's shape in its own way.
    /// Parameters that a constraint or another model determines are left alone.
    pub(super) fn redundant(&self, is_determined: &dyn Fn(&str) -> bool) -> Vec<Edit> {
        let coordinates = &self.registered.coordinates;
        let parameters = self.registered.parameters();
        let isobar = Isobar::new(self.model.definition.clone(), self.registered.jets());
        let responses = Responses::new(&isobar, coordinates);
        let unconstrained = |id: ParameterId| {
            coordinates
                .variable(id)
                .filter(|_| parameters[id].constraint.is_none() && !is_determined(&parameters[id].name))
        };

        let mut span = Span::default();
        for overall in [Complex64::ONE, Complex64::I] {
            span.absorbs(responses.slopes.iter().map(|_| overall));
        }
        let in_coupling = |id: &ParameterId| {
            self.registered.is_in_place(*id)
                && parameters.couplings().iter().any(|coupling| coupling.parts.contains(id))
        };
        for variable in
            coordinates.free().iter().filter(|id| !in_coupling(id)).filter_map(|id| unconstrained(*id))
        {
            if !isobar.basis().shape_variables.contains(&variable) {
                span.absorbs(responses.along(variable));
            }
        }
        let mut edits = Vec::new();
        for id in self.judging_order() {
            let coupling = &parameters[id];
            let variables =
                coupling.parts.map(|part| unconstrained(part).filter(|_| self.registered.is_in_place(part)));
            let directions = match variables {
                // Variables that are Cartesian only while the coupling is whole are judged as magnitude and phase.
                [Some(re), Some(im)]
                    if coupling.form == CouplingForm::Polar && coordinates.is_cartesian(id) =>
                {
                    responses.along_magnitude_and_phase(re, im).map(Some)
                }
                _ => variables.map(|variable| Some(responses.along(variable?).collect::<Vec<_>>())),
            };
            let is_redundant = directions
                .map(|direction| direction.is_some_and(|direction| span.absorbs(direction.into_iter())));
            edits.extend(self.fixes(id, is_redundant));
        }
        edits
    }

    /// Refuses two floating components that are one amplitude.
    pub(super) fn refuse_duplicates(&self) -> Result<(), Fault> {
        let definition = &self.model.definition;
        let parameters = self.registered.parameters();
        let forms: Vec<_> = (definition.components.iter().enumerate())
            .filter_map(|(position, component)| {
                match (component.chains.as_slice(), component.factors.as_slice()) {
                    ([chain], [coupling]) if !self.registered.shared_couplings.contains(coupling) => {
                        let is_free = parameters[*coupling].parts.iter().all(|part| {
                            parameters[*part].is_free() && parameters[*part].constraint.is_none()
                        });
                        Some((
                            position,
                            (chain.root.canonical(&definition.decay), chain.spin_factor),
                            is_free,
                        ))
                    }
                    _ => None,
                }
            })
            .collect();
        for (count, (position, form, is_free)) in forms.iter().enumerate() {
            if let Some((twin, ..)) = forms[..count]
                .iter()
                .find(|(_, other, other_is_free)| other == form && (*is_free || *other_is_free))
            {
                return Err(self.model.chains.duplicate([*twin, *position]));
            }
        }
        Ok(())
    }
}
