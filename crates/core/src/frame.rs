//! The frame that the parent's spin refers to.

use crate::column::Column;
use crate::events::FourVector;
use crate::kinematics::in_rest_frame;

/// A parent with less momentum than this, in GeV, has no line of flight.
const AT_REST: f64 = 1e-5;

/// Which of a decay's angles in the parent's frame its intensity can depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Orientation {
    /// None does, since the parent is spinless or unpolarised.
    #[default]
    Isotropic,
    /// All do but a turn about the z axis.
    Axial,
    Any,
}

/// This says how to get from a sample's momenta to the parent's rest frame, with the axes that its spin refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ParentFrame {
    /// The four-momentum of the collision, whose rest frame is entered first.
    pub cms: Option<[f64; 4]>,
    /// Whether z is the parent's line of flight. Otherwise the axes stay those of the sample.
    pub follows_flight: bool,
}

/// Returns a function that turns vectors so that `flight` comes to lie along z, and z × `flight` along y.
fn along_flight(flight: &FourVector) -> impl Fn(&FourVector) -> FourVector + use<> {
    let [_, x, y, z] = flight;
    let transverse = Column::combine([x, y], |[x, y]| (x * x + y * y).sqrt());
    let length =
        Column::combine([&transverse, z], |[transverse, z]| (transverse * transverse + z * z).sqrt());
    let ratio = |part: &Column, whole: &Column, otherwise: f64| {
        Column::combine([part, whole, &length], move |[part, whole, length]| {
            if length < AT_REST || whole == 0.0 { otherwise } else { part / whole }
        })
    };
    let cos_phi = ratio(x, &transverse, 1.0);
    let sin_phi = ratio(y, &transverse, 0.0);
    let cos_theta = ratio(z, &length, 1.0);
    let sin_theta = ratio(&transverse, &length, 0.0);
    move |[energy, x, y, z]| {
        let outward = Column::sum_of_products([(1.0, &cos_phi, x), (1.0, &sin_phi, y)]);
        [
            energy.clone(),
            Column::sum_of_products([(1.0, &cos_theta, &outward), (-1.0, &sin_theta, z)]),
            Column::sum_of_products([(1.0, &cos_phi, y), (-1.0, &sin_phi, x)]),
            Column::sum_of_products([(1.0, &sin_theta, &outward), (1.0, &cos_theta, z)]),
        ]
    }
}

impl ParentFrame {
    fn in_cms(&self, momentum: &FourVector) -> FourVector {
        self.cms.map_or_else(|| momentum.clone(), |cms| in_rest_frame(momentum, &cms.map(Column::Uniform)))
    }

    /// Takes a momentum from the collision's rest frame to that of the sample.
    pub fn in_laboratory(&self, momentum: &FourVector) -> FourVector {
        let Some([energy, x, y, z]) = self.cms else { return momentum.clone() };
        in_rest_frame(momentum, &[energy, -x, -y, -z].map(Column::Uniform))
    }

    /// Takes some of an event's `momenta` into the frame of its `parent`.
    pub fn at_rest(&self, momenta: &[FourVector], parent: &FourVector) -> Vec<FourVector> {
        let parent = self.in_cms(parent);
        let boosted = momenta.iter().map(|momentum| in_rest_frame(&self.in_cms(momentum), &parent));
        if !self.follows_flight {
            return boosted.collect();
        }
        let turn = along_flight(&parent);
        boosted.map(|momentum| turn(&momentum)).collect()
    }

    /// Reverses a three-momentum in the collision's rest frame, for the events whose `charge` is −1.
    pub fn reflected(&self, momentum: &FourVector, charge: &Column) -> FourVector {
        let [energy, x, y, z] = self.in_cms(momentum);
        let [x, y, z] = [x, y, z].map(|component| component.product(1.0, charge));
        self.in_laboratory(&[energy, x, y, z])
    }
}
