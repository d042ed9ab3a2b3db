//! A field as linear triangles, for plotting libraries that know no curved elements.

use ndarray::Array2;

use super::{Across, Face, Interpolant, Location};
use crate::element::{PerShape, Shape};
use crate::linear::components::Components;

/// Anticlockwise triangles that share their points, except across a plate or a periodic side.
pub struct Triangulation {
    /// The position of each point.
    pub points: Vec<[f64; 2]>,
    /// The indices of each triangle's points.
    pub triangles: Vec<[usize; 3]>,
    /// A row for each point: the mean over the elements that meet there.
    pub values: Array2<f64>,
}

/// The points of the lattice of order `n` on each face, anticlockwise.
fn face_points(shape: Shape, n: usize) -> Vec<Vec<usize>> {
    let indices = Vec::from_iter(shape.lattice_indices(n));
    let on_face = |face: usize| {
        let [(a, b), (c, d)] = [face, (face + 1) % shape.faces()]
            .map(|corner| indices[shape.lattice_corner(n, corner)]);
        let place = |k: usize| ((a * (n - k) + c * k) / n, (b * (n - k) + d * k) / n);
        (0..=n).filter_map(|k| indices.iter().position(|&point| point == place(k))).collect()
    };
    (0..shape.faces()).map(on_face).collect()
}

impl Interpolant {
    /// Cuts each side of each element into `divisions` parts, of which there must be at least one.
    pub fn triangulate(&self, divisions: usize) -> Triangulation {
        let (mesh, lattices) = (&self.mesh, PerShape::from_fn(|shape| shape.lattice(divisions)));
        let shape = |element: u32| mesh.elements[element as usize].shape;
        let (mut locations, mut first_points) = (Vec::new(), vec![None; mesh.elements.len()]);
        for &element in &self.elements {
            first_points[element as usize] = Some(locations.len());
            let at = |&reference| Location { element: element as usize, reference };
            locations.extend(lattices[shape(element)].iter().map(at));
        }

        let on_faces = PerShape::from_fn(|shape| face_points(shape, divisions));
        let points_on = |Face { element, number }| {
            let first = first_points[element as usize]?;
            Some(
                on_faces[shape(element)][usize::from(number)]
                    .iter()
                    .map(move |point| first + point),
            )
        };
        let mut copies = Components::new(locations.len());
        for face in mesh.faces() {
            if let Across::Face(other) = mesh.across(face)
                && mesh.face_nodes(face)[0] == mesh.face_nodes(other)[1]
                && let Some((own, others)) = points_on(face).zip(points_on(other))
            {
                own.zip(others.rev()).for_each(|(a, b)| copies.join([a, b]));
            }
        }

        let (sets, all) =
            (copies.into_sets(), self.evaluate(locations.len(), |row| Some(locations[row])));
        let (mut numbers, mut values) =
            (vec![0; locations.len()], Array2::zeros((sets.len(), self.width())));
        for (number, (set, mut mean)) in sets.iter().zip(values.rows_mut()).enumerate() {
            for &copy in set {
                numbers[copy] = number;
                mean.scaled_add((set.len() as f64).recip(), &all.row(copy));
            }
        }
        let cuts = PerShape::from_fn(|shape| shape.lattice_triangles(divisions));
        let triangles = self.elements.iter().flat_map(|&element| {
            let numbers = &numbers[first_points[element as usize].unwrap_or_default()..];
            cuts[shape(element)].iter().map(move |triangle| triangle.map(|point| numbers[point]))
        });
        let position = |set: &Vec<usize>| {
            mesh.position(locations[set[0]].element, locations[set[0]].reference)
        };
        Triangulation {
            points: sets.iter().map(position).collect(),
            triangles: triangles.collect(),
            values,
        }
    }
}
