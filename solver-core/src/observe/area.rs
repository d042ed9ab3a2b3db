//! Areas of the plane, built by adding and subtracting simple figures.

use crate::mesh::plane::{cross, dot, minus};

/// A figure in the plane, its outline included.
#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    /// An axis-aligned rectangle.
    Rectangle {
        /// The corner with the least x and y.
        low: [f64; 2],
        /// The corner with the greatest x and y.
        high: [f64; 2],
    },
    /// A disc.
    Circle {
        /// The centre.
        centre: [f64; 2],
        /// The radius.
        radius: f64,
    },
    /// The section along the axis of a cylinder, a cone or a frustum.
    Trapezium {
        /// The two ends of the axis, which differ.
        axis: [[f64; 2]; 2],
        /// The half-width at each end.
        radii: [f64; 2],
    },
    /// Figures in brackets.
    Group(Area),
}

impl Figure {
    fn contains(&self, at @ [x, y]: [f64; 2]) -> bool {
        match *self {
            Figure::Rectangle { low, high } => (0..2).all(|d| (low[d]..=high[d]).contains(&at[d])),
            Figure::Circle { centre, radius } => (x - centre[0]).hypot(y - centre[1]) <= radius,
            Figure::Trapezium { axis: [from, to], radii } => {
                let (axis, offset) = (minus(to, from), minus(at, from));
                let length = axis[0].hypot(axis[1]);
                let along = dot(offset, axis) / (length * length);
                let across = cross(offset, axis).abs() / length;
                (0.0..=1.0).contains(&along) && across <= radii[0] + along * (radii[1] - radii[0])
            }
            Figure::Group(ref area) => area.contains(at),
        }
    }
}

/// A figure that is added to an [`Area`], or subtracted from it.
#[derive(Clone, Debug, PartialEq)]
pub struct AreaTerm {
    /// The figure.
    pub figure: Figure,
    /// The figure's anticlockwise rotation about (0, 0), in radians.
    pub rotation: f64,
    /// Whether the figure is subtracted.
    pub subtracted: bool,
}

/// Figures that are added and subtracted in order, starting from the empty set.
#[derive(Clone, Debug, PartialEq)]
pub struct Area(pub Vec<AreaTerm>);

impl Area {
    /// Whether the area contains the point (x, y).
    pub fn contains(&self, [x, y]: [f64; 2]) -> bool {
        let covers = |term: &&AreaTerm| {
            let (sin, cos) = term.rotation.sin_cos();
            term.figure.contains([cos * x + sin * y, cos * y - sin * x])
        };
        let Self(terms) = self;
        terms.iter().rfind(covers).is_some_and(|term| !term.subtracted)
    }
}
