//! Registers the parameters that every sum of chains has: couplings, resonances and barriers.

use argand_core::{CouplingId, Decay, Label, ParameterId, Species, hint};
use argand_propagators::{HIGHEST_L, LineshapeError, RESONANCE_RADIUS, Site, SubThreshold};
use argand_spec::{
    CouplingSpec, CpTerm, Domain, Fault, JsonPath, Registered, Registry, Slot, resolve_groups,
};
use indexmap::IndexMap;

use crate::keys::{
    BarrierSpec, ChainSection, ChainSpec, ComponentSpec, CouplingKeys, SectionKind, SpinFactor,
};
use crate::partners::without_partners;
use crate::pool::OwnState;
use crate::resonance::{Barrier, Resonance};
use crate::syntax::{ChainText, VertexText};

const MAX_COMPONENTS: usize = 1000;
/// A model may expand to so many products of couplings.
pub const MAX_TERMS: usize = 4000;
const PARENT_RADIUS: f64 = 5.0;

/// A chain whose names are still to be looked up.
#[derive(Clone, Debug)]
pub struct WrittenChain {
    pub text: ChainText,
    pub place: JsonPath,
    pub weight: f64,
    pub spin_factor: SpinFactor,
}

/// An enabled component whose couplings are registered.
#[derive(Clone, Debug)]
pub struct RegisteredComponent {
    pub label: Label,
    /// Its position in the section, which counts the disabled ones too.
    pub position: usize,
    pub chains: Vec<WrittenChain>,
    /// Its coupling is their product.
    pub factors: Vec<CouplingId>,
}

/// The parts of a section that do not depend on how its amplitudes are computed.
#[derive(Clone, Debug)]
pub struct RegisteredChains {
    pub kind: SectionKind,
    pub components: Vec<RegisteredComponent>,
    pub resonances: Vec<Resonance>,
    /// The resonances that the user defined or changed, whether or not a chain has them.
    pub own_states: Vec<OwnState>,
    pub parent_barrier: Barrier,
    pub sub_threshold: SubThreshold,
    /// Each group has a label, and the positions of its components.
    pub groups: Vec<(Label, Vec<usize>)>,
    /// The components that were given no size, each with the magnitude that sets it.
    pub unsized_components: Vec<(usize, ParameterId)>,
    pub cp_terms: Vec<CpTerm>,
}

impl ChainSection {
    fn default_spin_factor(&self, kind: SectionKind) -> SpinFactor {
        let of_kind = if kind == SectionKind::Isobar { SpinFactor::Covariant } else { SpinFactor::Helicity };
        self.conventions.spin_factor.unwrap_or(of_kind)
    }

    /// Reads the chains of the component at this `position`.
    pub fn written_chains(&self, kind: SectionKind, position: usize) -> Result<Vec<WrittenChain>, Fault> {
        let component = &self.components[position];
        let place = kind.component_place(position);
        place.require(
            component.chain.is_some() == component.chains.is_empty(),
            "a component needs either a `chain` or a list of `chains`",
        )?;
        let single = component
            .chain
            .clone()
            .map(|chain| (place.clone(), ChainSpec { chain, weight: None, spin_factor: None }));
        let listed = component
            .chains
            .iter()
            .enumerate()
            .map(|(index, chain)| (place.key("chains").index(index), chain.clone()));
        let parse = |(place, chain): (JsonPath, ChainSpec)| {
            Ok(WrittenChain {
                text: chain.chain.parse().map_err(|error| place.key("chain").fault(error))?,
                place: place.key("chain"),
                weight: chain.weight.unwrap_or(1.0) * component.weight.unwrap_or(1.0),
                spin_factor: chain
                    .spin_factor
                    .or(component.spin_factor)
                    .unwrap_or(self.default_spin_factor(kind)),
            })
        };
        single.into_iter().chain(listed).map(parse).collect()
    }

    pub(crate) fn check_size(&self, kind: SectionKind) -> Result<(), Fault> {
        let components = &self.components;
        let place = kind.place(&["components"]);
        place.require(
        components.iter().any(ComponentSpec::is_enabled),
        "the model has no enabled component; add one (`argand check MODEL --allowed` lists chains to choose from)",
    )?;
        let chains: usize = components.iter().map(|component| component.chains.len()).sum();
        place.require(
            components.len() <= MAX_COMPONENTS && chains <= MAX_TERMS,
            format!(
                "a model may have at most {MAX_COMPONENTS} components and {MAX_TERMS} chains; remove some"
            ),
        )?;
        kind.place(&["groups"]).require(
            self.groups.len() <= MAX_COMPONENTS,
            format!("a model may have at most {MAX_COMPONENTS} groups; remove some"),
        )
    }
}

fn barrier(
    registry: &mut Registry,
    kind: SectionKind,
    owner: &str,
    spec: &mut BarrierSpec,
    default: f64,
) -> Result<Barrier, Fault> {
    let slot = Slot::new(
        &format!("{owner}_radius"),
        kind.place(&["conventions", &format!("{owner}_barrier"), "radius"]),
    );
    let radius = registry.real(&slot, spec.radius.get_or_insert(default.into()), Domain::Radius)?;
    Ok(Barrier { form: spec.form, radius })
}

/// Builds the resonances that the components use.
fn resonances(
    registry: &mut Registry,
    kind: SectionKind,
    section: &mut ChainSection,
    components: &[RegisteredComponent],
) -> Result<Vec<Resonance>, Fault> {
    let common =
        barrier(registry, kind, "resonance", &mut section.conventions.resonance_barrier, RESONANCE_RADIUS)?;
    let chains = components.iter().flat_map(|component| &component.chains);
    let used = Vec::from_iter(chains.flat_map(|chain| chain.text.resonances()).map(|text| &text.name));
    let mut resonances = Vec::new();
    for (name, spec) in section.resonances.iter_mut().filter(|(name, _)| used.contains(name)) {
        let slot = Slot::new(name, kind.place(&["resonances", name]));
        slot.place.key("c").require(spec.c.is_none_or(|c| c.abs() == 1), "a C parity is 1 or -1")?;
        slot.place.key("width_l").require(
            spec.width_l.is_none_or(|l| l <= HIGHEST_L),
            format!("an orbital momentum is at most {HIGHEST_L}"),
        )?;
        let species = Species {
            name: name.clone(),
            spin_parity: spec.jp.parse().map_err(|error| slot.place.key("jp").fault(error))?,
            c_parity: spec.c,
            antiparticle: None,
            decays_weakly: spec.weak == Some(true),
            is_massless: false,
        };
        let lineshape = spec.lineshape.build(&slot, registry)?;
        let radius =
            spec.radius.as_mut().map(|radius| registry.real(&slot.key("radius"), radius, Domain::Radius));
        let barrier = Barrier {
            form: spec.barrier.unwrap_or(common.form),
            radius: radius.transpose()?.unwrap_or(common.radius),
        };
        resonances.push(Resonance { species, lineshape, barrier, width_l: spec.width_l });
    }
    Ok(resonances)
}

/// Registers an entry's own coupling, if it has one, and returns it with those of `times`. Each of the latter is an
/// entry of `couplings`, which is registered at its first use.
pub fn shared_couplings(
    registry: &mut Registry,
    kind: SectionKind,
    couplings: &mut IndexMap<String, CouplingSpec>,
    slot: &Slot,
    entry: &mut impl CouplingKeys,
) -> Result<Vec<CouplingId>, Fault> {
    let mut coupling = entry.coupling();
    let mut factors = Vec::new();
    if entry.times().is_empty() || coupling.is_polar() || coupling.is_cartesian() {
        factors.push(registry.coupling(slot, &mut coupling)?);
        entry.set_coupling(coupling);
    }
    for (position, name) in entry.times().iter().enumerate() {
        let unknown = slot.place.key("times").index(position).fault(format!(
            "`{name}` is not an entry of `{}.couplings`; {}",
            kind.key(),
            hint(name, &couplings.keys().collect::<Vec<_>>())
        ));
        let shared = Slot::new(name, kind.place(&["couplings", name]));
        factors.push(registry.shared_coupling(&shared, couplings.get_mut(name).ok_or(unknown)?)?);
    }
    Ok(factors)
}

/// Writes the parent's daughters as a paper would, for a component that is named by its chain.
fn caption(chain: &ChainText, decay: &Decay) -> Option<String> {
    let daughter = |daughter: &ChainText| match caption(daughter, decay) {
        Some(products) => format!("{}(-> {products})", daughter.name),
        None => decay
            .labelled(&daughter.name)
            .map_or(daughter.name.clone(), |found| decay.particle(found).particle),
    };
    let wave = if matches!(chain.vertex, VertexText::Wave(_)) {
        format!(" {}", chain.vertex)
    } else {
        String::new()
    };
    (!chain.daughters.is_empty())
        .then(|| Vec::from_iter(chain.daughters.iter().map(daughter)).join(" ") + &wave)
}

fn components(
    registry: &mut Registry,
    kind: SectionKind,
    section: &mut ChainSection,
    decay: &Decay,
) -> Result<Vec<RegisteredComponent>, Fault> {
    let mut components = Vec::<RegisteredComponent>::new();
    for position in section.enabled() {
        let chains = section.written_chains(kind, position)?;
        let component = &mut section.components[position];
        let caption = without_partners(component.name())
            .unwrap_or(component.name())
            .parse()
            .ok()
            .and_then(|chain| caption(&chain, decay));
        let label = Label { name: component.name().into(), latex: component.latex.clone(), caption };
        let slot = Slot::new(&label.name, kind.component_place(position));
        let is_new = components.iter().all(|other| other.label.name != label.name);
        slot.place
            .key("name")
            .require(is_new, format!("two components are called `{}`; rename one", label.name))?;
        component.name = Some(label.name.clone());
        let factors = shared_couplings(registry, kind, &mut section.couplings, &slot, component)?;
        components.push(RegisteredComponent { label, position, chains, factors });
    }
    Ok(components)
}

/// Registers the ε of each enabled component that has one.
fn cp_terms(
    registry: &mut Registry,
    kind: SectionKind,
    section: &mut ChainSection,
) -> Result<Vec<CpTerm>, Fault> {
    let mut cp_terms = Vec::new();
    let enabled = section.enabled();
    for (component, index) in enabled.iter().enumerate() {
        let slot = Slot::new(section.components[*index].name(), kind.component_place(*index)).key("cp");
        let Some(spec) = &mut section.components[*index].cp else { continue };
        slot.place
            .require(!spec.is_polar(), "ε is near zero, where a phase means nothing; write `re` and `im`")?;
        spec.re.get_or_insert(0.0.into());
        let id = registry.coupling(&slot, spec)?;
        let [re, im] = registry.parameters[id].parts;
        cp_terms.push(CpTerm { component, re, im });
    }
    let is_loose =
        |id: ParameterId| registry.parameters[id].is_free() && registry.parameters[id].constraint.is_none();
    let is_anchored = cp_terms.len() < enabled.len()
        || cp_terms.iter().any(|term| !is_loose(term.re) || !is_loose(term.im));
    let remedy = "every component has a free `cp`, but each charge is normalised on its own, so only their differences can be measured; remove that of the reference component";
    kind.component_place(enabled[0]).key("cp").require(is_anchored, remedy)?;
    Ok(cp_terms)
}

/// Registers a section's couplings, resonances and barriers, and writes their defaults in.
pub fn register(
    kind: SectionKind,
    section: &mut ChainSection,
    decay: &Decay,
    registry: &mut Registry,
) -> Result<RegisteredChains, Fault> {
    section.conventions.spin_factor = Some(section.default_spin_factor(kind));
    let is_unsized = |component: &ComponentSpec| {
        component.times.is_empty() && component.magnitude.is_none() && !component.coupling().is_cartesian()
    };
    let without_size = Vec::from_iter(section.components.iter().map(is_unsized));
    // Couplings come first, so that they lead the list of results.
    let components = components(registry, kind, section, decay)?;
    let unsized_components = (0..components.len())
        .filter(|index| without_size[components[*index].position])
        .map(|index| (index, registry.parameters[components[index].factors[0]].parts[0]))
        .collect();
    let resonances = resonances(registry, kind, section, &components)?;
    let parent_barrier =
        barrier(registry, kind, "parent", &mut section.conventions.parent_barrier, PARENT_RADIUS)?;
    let names = Vec::from_iter(section.components.iter().map(ComponentSpec::name));
    let labels = Vec::from_iter(components.iter().map(|component| &component.label));
    Ok(RegisteredChains {
        kind,
        groups: resolve_groups(kind.key(), &section.groups, &names, &labels)?,
        components,
        own_states: OwnState::all_of(section),
        resonances,
        parent_barrier,
        sub_threshold: section.conventions.negative_q0_squared,
        unsized_components,
        cp_terms: cp_terms(registry, kind, section)?,
    })
}

impl RegisteredChains {
    /// Checks that a resonance's lineshape can stand at a `site` of the chain at `place`, and applies the limits that
    /// it sets there.
    pub fn admit(
        &self,
        resonance: usize,
        site: &Site,
        place: &JsonPath,
        registry: &mut Registry,
    ) -> Result<(), Fault> {
        let resonance = &self.resonances[resonance];
        let limits = resonance.lineshape.admit(site).map_err(|error| match error {
            LineshapeError::KnotsTooNarrow { .. } => self
                .kind
                .place(&["resonances", resonance.name(), "lineshape", "spline", "knots"])
                .fault(error),
            _ => place.fault(format!("`{}`: {error}", resonance.name())),
        })?;
        limits.into_iter().for_each(|limit| registry.restrict(limit.parameter, Domain::Within(limit.range)));
        Ok(())
    }

    /// Returns each component's coupling, if each has exactly one.
    pub fn component_couplings(&self) -> Option<Vec<CouplingId>> {
        self.components
            .iter()
            .map(|component| (component.factors.len() == 1).then(|| component.factors[0]))
            .collect()
    }

    /// Lists the components' own couplings, and then the shared ones that they are multiplied by.
    pub fn outer_couplings(&self, registered: &Registered) -> Vec<CouplingId> {
        let is_own = |id: CouplingId| {
            let parts = registered.parameters()[id].parts;
            !registered.shared_couplings.contains(&id)
                && parts.iter().any(|part| registered.is_in_place(*part))
        };
        let mut couplings =
            Vec::from_iter(self.components.iter().flat_map(|component| component.factors.clone()));
        couplings.sort_by_key(|id| (!is_own(*id), *id));
        couplings.dedup();
        couplings
    }

    /// Picks the first of the [`Self::outer_couplings`] as the reference, unless one of them is fixed.
    pub fn missing_reference(&self, registered: &Registered) -> Option<CouplingId> {
        let parameters = registered.parameters();
        let outer = self.outer_couplings(registered);
        let point = registered.jets();
        outer.iter().flat_map(|id| parameters[*id].parts).all(|part| point[part].varies()).then_some(())?;
        let is_plain = |part: &ParameterId| registered.is_in_place(*part) && parameters[*part].is_free();
        outer
            .into_iter()
            .find(|id| parameters[*id].parts.iter().all(is_plain) && point[*id].number().norm() != 0.0)
    }

    /// Refuses the later of two components that are one amplitude.
    pub fn duplicate(&self, [first, second]: [usize; 2]) -> Fault {
        let [first, second] = [first, second].map(|component| &self.components[component]);
        self.kind.component_place(second.position).fault(format!(
            "`{}` and `{}` are one amplitude, since their chains differ at most by the order of daughters, by identical particles or by a \
             `conjugate`, so no fit could tell their couplings apart; remove one (identical particles are summed over for you)",
            first.label.name, second.label.name
        ))
    }
}
