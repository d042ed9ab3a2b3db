//! The point-data arrays of a VTU file, and how each is computed from the fields.

use ndarray::Array2;
use solver_core::error::Origin;
use solver_core::variables::{NAMES, gradient_names};

use super::cells::CellBlock;
use crate::Result;
use crate::fields::{FieldElement, FieldKind, Fields};

#[derive(Clone)]
pub(super) struct PointArray {
    pub name: String,
    pub components: Vec<Component>,
}

/// How one component of an array is computed. Except in `Position`, indices are field columns.
#[derive(Clone, Copy)]
pub(super) enum Component {
    Zero,
    /// The coordinate along this axis.
    Position(usize),
    Field(usize),
    /// The first field minus the second.
    Difference([usize; 2]),
    /// The curl of the velocity whose components are these fields.
    Curl([usize; 2]),
}

impl PointArray {
    fn new(name: &str, components: impl Into<Vec<Component>>) -> Self {
        Self { name: name.to_owned(), components: components.into() }
    }

    pub fn positions() -> Self {
        Self::new("Points", [Component::Position(0), Component::Position(1), Component::Zero])
    }

    /// Hands the array's values on one element of `block` to `take`, point after point.
    pub fn sample(
        &self,
        fields: &Fields,
        block: &CellBlock,
        element: FieldElement,
        mut take: impl FnMut(f64),
    ) {
        let pose = fields.frame.unwrap_or_default().pose;
        for (point, &at) in block.layout.points.iter().enumerate() {
            let apply = |matrix: &Array2<f64>, column| {
                matrix.row(point).dot(&fields.column(element, column))
            };
            let field = |column| apply(&block.interpolation, column);
            for &component in &self.components {
                take(match component {
                    Component::Zero => 0.0,
                    Component::Position(d) => {
                        pose.place(fields.mesh.position(element.in_mesh, at))[d]
                    }
                    Component::Field(column) => field(column),
                    Component::Difference([plus, minus]) => field(plus) - field(minus),
                    Component::Curl(columns) => {
                        let gradient = |c| block.derivatives.each_ref().map(|d| apply(d, c));
                        let [[u_r, u_s], [v_r, v_s]] = columns.map(gradient);
                        let [[x_r, y_r], [x_s, y_s]] = fields
                            .mesh
                            .tangents(element.in_mesh, at)
                            .map(|tangent| pose.to_fixed(tangent));
                        let jacobian = x_r * y_s - x_s * y_r;
                        let j_curl = (y_s * v_r - y_r * v_s) - (x_r * u_s - x_s * u_r);
                        // At a quadrilateral's 180° corner, the mapping's Jacobian is singular.
                        if jacobian == 0.0 { 0.0 } else { j_curl / jacobian }
                    }
                });
            }
        }
    }
}

/// The arrays with the `wanted` names, or all arrays if `wanted` is empty.
pub fn select(fields: &Fields, wanted: &[String], origin: &Origin) -> Result<Vec<PointArray>> {
    let mut arrays = available_arrays(fields);
    let names: Vec<String> = arrays.iter().map(|array| array.name.to_lowercase()).collect();
    if let Some(name) = wanted.iter().find(|name| !names.contains(&name.to_lowercase())) {
        let remedy = format!("use one of: {}", names.join(", "));
        return Err(origin.refuse(format!("the snapshot has no field `{name}`"), remedy));
    }
    let wanted: Vec<String> = wanted.iter().map(|name| name.to_lowercase()).collect();
    arrays.retain(|array| wanted.is_empty() || wanted.contains(&array.name.to_lowercase()));
    Ok(arrays)
}

fn available_arrays(fields: &Fields) -> Vec<PointArray> {
    use Component::{Curl, Difference, Field, Zero};
    let column = |name: &str| fields.names.iter().position(|field| field == name);
    let (mut arrays, mut used) = (Vec::new(), Vec::new());
    if let (FieldKind::State, [Some(p), Some(u), Some(v)]) = (fields.kind, NAMES.map(column)) {
        used.extend([p, u, v]);
        arrays.push(PointArray::new("Velocity", [Field(u), Field(v), Zero]));
        arrays.push(PointArray::new("Pressure", [Field(p)]));
        let gradient = Vec::from_iter(gradient_names(&NAMES).iter().map(|name| column(name)));
        if let [Some(p_x), Some(p_y), Some(u_x), Some(u_y), Some(v_x), Some(v_y)] = gradient[..] {
            used.extend([p_x, p_y, u_x, u_y, v_x, v_y]);
            arrays.push(PointArray::new("Vorticity", [Difference([v_x, u_y])]));
            arrays.push(PointArray::new("Grad Velocity", [u_x, u_y, v_x, v_y].map(Field)));
            arrays.push(PointArray::new("Grad Pressure", [p_x, p_y].map(Field)));
        } else {
            arrays.push(PointArray::new("Vorticity", [Curl([u, v])]));
        }
    }
    let others = fields.names.iter().enumerate().filter(|(column, _)| !used.contains(column));
    // A scalar keeps the name that the case gives it.
    let title = |name: &String| {
        if fields.kind == FieldKind::State { name.clone() } else { title_case(name) }
    };
    arrays.extend(others.map(|(column, name)| PointArray::new(&title(name), [Field(column)])));
    arrays
}

/// Turns `fun-avg-uu` into `Fun-Avg-Uu`, as PyFR does, so that saved ParaView states still work.
fn title_case(name: &str) -> String {
    let words = name.split_inclusive(|letter: char| !letter.is_alphabetic());
    let capitalise = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    words.map(capitalise).collect()
}
