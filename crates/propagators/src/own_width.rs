//! A running width that has another orbital momentum, radius or daughters than its vertex.

use argand_spec::{Fault, JsonPath};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::require_masses;
use crate::{HIGHEST_L, ReferenceMasses, Vertex};

/// What a running width has in place of its vertex's values.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OwnWidth {
    /// The orbital momentum, which needs a `radius` beside it.
    pub l: Option<usize>,
    pub radius: Option<f64>,
    /// The daughters' masses.
    pub masses: Option<[f64; 2]>,
}

impl OwnWidth {
    pub(crate) fn is_absent(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn checked(self, place: &JsonPath) -> Result<Self, Fault> {
        place.key("l").require(
            self.l.is_none_or(|l| l == 0 || l <= HIGHEST_L && self.radius.is_some()),
            format!("an orbital momentum is at most {HIGHEST_L}, and needs a `radius` beside it"),
        )?;
        place
            .key("radius")
            .require(self.radius.is_none_or(|radius| radius >= 0.0), "a radius is zero or positive")?;
        require_masses(&place.key("masses"), self.masses.as_slice().as_flattened())?;
        Ok(self)
    }

    /// Returns the vertex that the width is taken at.
    pub(crate) fn over(&self, vertex: &Vertex) -> Vertex {
        let mut own = vertex.clone();
        own.l = self.l.unwrap_or(vertex.l);
        if let Some(radius) = self.radius {
            own.radius = radius.into();
        }
        if let Some(masses) = self.masses {
            own.masses = masses.map(Into::into);
            own.reference_masses = ReferenceMasses::OfEvent;
        }
        own
    }
}
