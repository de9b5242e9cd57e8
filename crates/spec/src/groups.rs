//! Groups of components, whose coherent sum gets a fit fraction of its own.

use argand_core::{Label, hint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::{Fault, JsonPath};

/// The components of one group.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "write a list of component names, or {\"components\": [names], \"latex\": text}"
)]
pub enum GroupSpec {
    Members(Vec<String>),
    Typeset { components: Vec<String>, latex: Option<String> },
}

/// Checks the `groups` of a `section` against the `names` of all its components, and returns each with the positions of
/// its members among the `enabled` ones. A group whose components are all disabled is left out with them.
pub fn resolve_groups<'a>(
    section: &str,
    groups: impl IntoIterator<Item = (&'a String, &'a GroupSpec)>,
    names: &[&str],
    enabled: &[&Label],
) -> Result<Vec<(Label, Vec<usize>)>, Fault> {
    let mut resolved = Vec::new();
    for (name, group) in groups {
        let place = JsonPath::of(&[section, "groups", name]);
        let (members, latex) = match group {
            GroupSpec::Members(members) => (members, None),
            GroupSpec::Typeset { components, latex } => (components, latex.clone()),
        };
        place.require(!members.is_empty(), "a group needs at least one component")?;
        place.require(
            !names.contains(&name.as_str()),
            format!("a component is called `{name}` too; rename the group"),
        )?;
        for (position, member) in members.iter().enumerate() {
            if !names.contains(&member.as_str()) {
                return Err(place
                    .index(position)
                    .fault(format!("`{member}` is not a component; {}", hint(member, names))));
            }
            place.index(position).require(
                !members[..position].contains(member),
                format!("`{member}` is listed twice; keep one"),
            )?;
        }
        let positions =
            Vec::from_iter((0..enabled.len()).filter(|index| members.contains(&enabled[*index].name)));
        if !positions.is_empty() {
            resolved.push((Label { name: name.clone(), latex, caption: None }, positions));
        }
    }
    Ok(resolved)
}
