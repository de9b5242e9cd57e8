//! Collects a model's parameters while it is built, and remembers where each was written.

use argand_core::{
    Coordinates, Coupling, CouplingForm, CouplingId, Expression, Parameter, ParameterId, ParameterKind,
    ParameterSet, Point, Role, hint,
};

use crate::edit::Edit;
use crate::object::{constraint_out_of_reach, from_object};
use crate::parameter::{CouplingSpec, ParameterSpec};
use crate::path::{Fault, JsonPath, PathStep};
use crate::slot::{Domain, Slot};

/// A real parameter of a named state, for which a table may know a published error.
#[derive(Clone, Debug)]
pub struct ShapeParameter {
    pub id: ParameterId,
    /// The name of the state.
    pub state: String,
    /// The key of its lineshape, where it has a choice.
    pub lineshape: &'static str,
    /// The key of the parameter, such as `mass`.
    pub key: String,
    /// A coupling to a channel has the mass at which that channel opens here.
    pub threshold: Option<f64>,
}

/// Every source hands its parameters to this, in an order that depends only on its section.
#[derive(Default)]
pub struct Registry {
    pub parameters: ParameterSet,
    edits: Vec<Edit>,
    places: Vec<JsonPath>,
    shared: Vec<(String, ParameterId)>,
    shared_couplings: Vec<CouplingId>,
    /// The parameters that an amplitude reads directly.
    used: Vec<ParameterId>,
    expressions: Vec<(ParameterId, String)>,
    domains: Vec<(ParameterId, Domain)>,
    shapes: Vec<ShapeParameter>,
    blind_scales: Vec<(ParameterId, f64)>,
    notes: Vec<String>,
}

/// A model's parameters, once all are known.
#[derive(Debug)]
pub struct Registered {
    pub coordinates: Coordinates,
    /// Where each parameter is written in the model's file.
    pub places: Vec<JsonPath>,
    /// The entries of `parameters` are the first so many.
    shared: usize,
    /// The couplings that have a name of their own, by which other models can share them.
    pub shared_couplings: Vec<CouplingId>,
    /// The entries of `parameters` that nothing reads.
    pub unused: Vec<ParameterId>,
    pub shapes: Vec<ShapeParameter>,
    pub blind_scales: Vec<(ParameterId, f64)>,
    pub notes: Vec<String>,
}

impl Registered {
    pub fn parameters(&self) -> &ParameterSet {
        self.coordinates.parameters()
    }

    /// Says whether a parameter is written where it is used, and not shared by name.
    pub fn is_in_place(&self, id: ParameterId) -> bool {
        id.0 >= self.shared
    }

    /// Returns the parameters' values, without derivatives.
    pub fn values(&self) -> Point {
        self.coordinates.values(&self.coordinates.start())
    }

    /// Returns the parameters' values, with derivatives in the fitted variables.
    pub fn jets(&self) -> Point {
        self.coordinates.jets(&self.coordinates.start())
    }
}

impl Registry {
    /// Makes a registry that writes these changes into the parameters as it meets them.
    pub fn editing(edits: &[Edit]) -> Self {
        Self { edits: edits.into(), ..Self::default() }
    }

    /// Adds an entry of the model's `parameters`. These come before all others.
    pub fn add_shared(&mut self, name: &str, spec: &mut ParameterSpec) -> Result<(), Fault> {
        let slot = Slot::new(name, JsonPath::of(&["parameters", name]));
        slot.place.require(
            !matches!(spec, ParameterSpec::Shared(_)),
            "write a number or an object here; to follow another parameter, write {\"expression\": \"NAME\"}",
        )?;
        let id = self.add(&slot, spec, false)?;
        self.parameters[id].verbatim = true;
        self.shared.push((name.into(), id));
        Ok(())
    }

    /// Adds a parameter that is fixed unless it says otherwise.
    pub fn real(
        &mut self,
        slot: &Slot,
        spec: &mut ParameterSpec,
        domain: Domain,
    ) -> Result<ParameterId, Fault> {
        let id = self.add(slot, spec, false)?;
        self.restrict(id, domain);
        if let (Some(state), Some(PathStep::Key(key))) = (slot.owner.clone(), slot.place.0.last().cloned()) {
            self.shapes.push(ShapeParameter { id, state, lineshape: slot.lineshape, key, threshold: None });
        }
        Ok(id)
    }

    /// Adds a state's coupling to the channel that opens at `threshold`.
    pub fn channel_coupling(
        &mut self,
        slot: &Slot,
        spec: &mut ParameterSpec,
        threshold: f64,
    ) -> Result<ParameterId, Fault> {
        let known = self.shapes.len();
        let id = self.real(slot, spec, Domain::NotNegative)?;
        self.shapes[known..].iter_mut().for_each(|shape| shape.threshold = Some(threshold));
        Ok(id)
    }

    /// Notes that an amplitude reads `id`, which must lie in `domain`.
    pub fn restrict(&mut self, id: ParameterId, domain: Domain) {
        let parameter = &mut self.parameters[id];
        // A shared parameter is an angle only if it is one wherever it is used.
        parameter.periodic =
            matches!(domain, Domain::Angle) && (parameter.periodic || !self.used.contains(&id));
        if matches!(domain, Domain::Radius) {
            parameter.kind = ParameterKind::Radius;
        }
        self.used.push(id);
        self.domains.push((id, domain));
    }

    /// Adds a coupling, which floats unless it says otherwise. Its missing parts are written into `spec`.
    pub fn coupling(&mut self, slot: &Slot, spec: &mut CouplingSpec) -> Result<CouplingId, Fault> {
        slot.place.require(
            !(spec.is_cartesian() && spec.is_polar()),
            "write either `magnitude` and `phase`, or `re` and `im`, not a mixture",
        )?;
        spec.fill_in();
        let next = CouplingId(self.parameters.couplings().len());
        let is_to_fix = self.edits.iter().any(|edit| matches!(edit, Edit::FixCoupling(id) if *id == next));
        if is_to_fix {
            spec.fixed = Some(true);
        }
        let is_fixed = spec.fixed == Some(true);
        let form = if spec.is_cartesian() { CouplingForm::Cartesian } else { CouplingForm::Polar };
        let parts = match form {
            CouplingForm::Cartesian => [("re", &mut spec.re, Domain::Any), ("im", &mut spec.im, Domain::Any)],
            CouplingForm::Polar => {
                [("magnitude", &mut spec.magnitude, Domain::Any), ("phase", &mut spec.phase, Domain::Angle)]
            }
        };
        let [first, second] = parts.map(|(key, part, domain)| {
            let slot = slot.key(key);
            let part = part.get_or_insert(0.0.into());
            if is_to_fix && matches!(part, ParameterSpec::Object(_)) {
                part.fix();
            }
            let id = self.add(&slot, part, !is_fixed)?;
            slot.place.require(
                !(is_fixed && self.parameters[id].is_free()),
                "this part is free, but its coupling says \"fixed\": true; remove one of the two",
            )?;
            self.restrict(id, domain);
            Ok::<_, Fault>(id)
        });
        Ok(self.join(&slot.name, form, [first?, second?]))
    }

    /// Adds a coupling that other models can share by its name, unless it has been added.
    pub fn shared_coupling(&mut self, slot: &Slot, spec: &mut CouplingSpec) -> Result<CouplingId, Fault> {
        if let Some(known) = self.shared_couplings.iter().find(|id| self.parameters[**id].name == slot.name) {
            return Ok(*known);
        }
        self.coupling(slot, spec).inspect(|id| self.shared_couplings.push(*id))
    }

    /// Makes a coupling of two parameters that are registered already.
    pub fn join(&mut self, name: &str, form: CouplingForm, parts: [ParameterId; 2]) -> CouplingId {
        let kinds = match form {
            CouplingForm::Polar => [ParameterKind::Magnitude, ParameterKind::Phase],
            CouplingForm::Cartesian => [ParameterKind::RealPart, ParameterKind::ImaginaryPart],
        };
        for (part, kind) in parts.into_iter().zip(kinds).filter(|(part, _)| part.0 >= self.shared.len()) {
            self.parameters[part].kind = kind;
            self.parameters[part].owner = Some(name.into());
        }
        self.parameters.add_coupling(Coupling { name: name.into(), form, parts })
    }

    /// Whether an expression will compute this parameter, whose value is then not known yet.
    pub fn is_tied(&self, id: ParameterId) -> bool {
        self.expressions.iter().any(|(tied, _)| *tied == id)
    }

    /// Tells the user of a choice that was made for them.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Makes the changes that are meant for the parameter that is added next.
    fn edit(&self, spec: &mut ParameterSpec, floats: bool) {
        let next = ParameterId(self.places.len());
        for edit in &self.edits {
            match (*edit, &mut *spec) {
                (Edit::Set(id, value), spec) if id == next => spec.set_value(value),
                (Edit::Fix(id), spec) if id == next => spec.fix(),
                (Edit::BlindScale(id, scale), ParameterSpec::Object(object)) if id == next => {
                    object.blind_scale.get_or_insert(scale);
                    // It must go on floating when `blind` is taken away.
                    object.free = object.free.or(floats.then_some(true));
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, slot: &Slot, spec: &mut ParameterSpec, floats: bool) -> Result<ParameterId, Fault> {
        if !matches!(spec, ParameterSpec::Shared(_)) {
            self.edit(spec, floats);
        }
        let parameter = match &*spec {
            ParameterSpec::Shared(name) => return self.find_shared(name, &slot.place),
            ParameterSpec::Number(value) => {
                Parameter::new(&slot.name, *value, if floats { Role::Free } else { Role::Fixed })
            }
            ParameterSpec::Object(object) => from_object(slot, object, floats)?,
        };
        slot.place.require(
            self.parameters.find(&slot.name).is_none(),
            format!("two parameters would be called `{}`; rename one of their owners", slot.name),
        )?;
        let id = self.parameters.add(Parameter { owner: slot.owner.clone(), ..parameter });
        self.places.push(slot.place.clone());
        if let ParameterSpec::Object(object) = spec {
            let is_bounded = object.min.or(object.max).is_some();
            if object.free.is_none() && is_bounded && !self.parameters[id].is_free() {
                self.note(format!(
                    "`{}` has bounds but stays fixed; add \"free\": true to float it",
                    slot.name
                ));
            }
            self.expressions.extend(object.expression.clone().map(|text| (id, text)));
            let scale = object.blind_scale.filter(|_| self.parameters[id].blinding.is_on());
            self.blind_scales.extend(scale.map(|scale| (id, scale)));
        }
        Ok(id)
    }

    fn find_shared(&self, name: &str, place: &JsonPath) -> Result<ParameterId, Fault> {
        self.shared.iter().find(|(shared, _)| shared == name).map(|(_, id)| *id).ok_or_else(|| {
            let names: Vec<&str> = self.shared.iter().map(|(name, _)| name.as_str()).collect();
            let is_number = name.trim().replace(',', ".").parse::<f64>().is_ok();
            let remedy = if is_number {
                "write a number without quotes, and with a decimal point".into()
            } else {
                hint(name, &names)
            };
            place.fault(format!("`{name}` is not an entry of `parameters`; {remedy}"))
        })
    }

    /// Reads the expressions, now that all names are known, and checks every value against its domain.
    pub fn finish(mut self) -> Result<Registered, Fault> {
        self.read_expressions()?;
        let unused = self.fix_unused();
        self.apply_domains()?;
        Ok(Registered {
            coordinates: self.coordinates()?,
            places: self.places,
            shared: self.shared.len(),
            shared_couplings: self.shared_couplings,
            unused,
            shapes: self.shapes,
            blind_scales: self.blind_scales,
            notes: self.notes,
        })
    }

    /// Ties each parameter that has an expression, and counts what that reads as used.
    fn read_expressions(&mut self) -> Result<(), Fault> {
        for (id, text) in &self.expressions {
            let expression = Expression::parse(text, &self.parameters.names());
            self.parameters[*id].role =
                Role::Tied(expression.map_err(|error| self.places[id.0].key("expression").fault(error))?);
        }
        let mut next = 0;
        while let Some(id) = self.used.get(next) {
            let inputs: Vec<_> =
                self.parameters.inputs(*id).into_iter().filter(|input| !self.used.contains(input)).collect();
            self.used.extend(inputs);
            next += 1;
        }
        Ok(())
    }

    /// Takes the entries of `parameters` that nothing reads out of the fit, and returns them.
    fn fix_unused(&mut self) -> Vec<ParameterId> {
        let unused =
            Vec::from_iter(self.shared.iter().map(|(_, id)| *id).filter(|id| !self.used.contains(id)));
        for id in &unused {
            let parameter = &mut self.parameters[*id];
            if parameter.is_free() {
                self.notes.push(format!(
                    "`{}` is free, but no enabled component uses it, so it is left out of the fit",
                    parameter.name
                ));
            }
            parameter.role = Role::Fixed;
            parameter.constraint = None;
        }
        unused
    }

    fn coordinates(&self) -> Result<Coordinates, Fault> {
        Coordinates::new(self.parameters.clone())
            .map_err(|circle| self.places[circle.0.0].fault(format!("{circle}; give one of them a value")))
    }

    /// Refuses a value outside its domain, and makes the domain's ends its bounds.
    fn apply_domains(&mut self) -> Result<(), Fault> {
        let coordinates = self.coordinates()?;
        let start = coordinates.values(&coordinates.start());
        for (id, domain) in &self.domains {
            let value = start[*id].number();
            let quoted = self.parameters.blinding_behind(*id).quote(value);
            let ([low, high], wanted) = domain.range();
            let parameter = &mut self.parameters[*id];
            self.places[id.0].require(
                value.is_finite() && (low..=high).contains(&value),
                format!("`{}` is {quoted}, but must be {wanted}", parameter.name),
            )?;
            parameter.min = parameter.min.max(low);
            parameter.max = parameter.max.min(high);
            if let Some(fault) =
                parameter.constraint.and_then(|constraint| constraint_out_of_reach(parameter, constraint))
            {
                return Err(self.places[id.0].key("constraint").key("mean").fault(fault));
            }
        }
        Ok(())
    }
}
