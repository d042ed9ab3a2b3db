//! Where the unknowns of the corrections lie in the vector of a pipeline.

use super::edges::Edges;
use super::vertices::Vertices;

/// The first entry of each run of unknowns. The pressure on the edges starts at 0, and the runs
/// that only viscous flow has are empty in other flow.
pub(super) struct Unknowns<'a> {
    vertices: &'a Vertices,
    edges: &'a Edges,
    pub divergence_on_edges: usize,
    pub divergence_on_vertices: usize,
    /// From here on, the multigrid solves: for p on the vertices, and perhaps for u and v.
    pub on_vertices: usize,
    /// The end of them all.
    pub count: usize,
}

impl<'a> Unknowns<'a> {
    pub fn new(vertices: &'a Vertices, edges: &'a Edges, viscous: bool) -> Self {
        let if_viscous = |count: usize| if viscous { count } else { 0 };
        let divergence_on_edges = edges.count;
        let divergence_on_vertices = divergence_on_edges + if_viscous(edges.count);
        let on_vertices = divergence_on_vertices + if_viscous(vertices.masses.len());
        let count = on_vertices + vertices.masses.len() * (1 + if_viscous(2));
        Self { vertices, edges, divergence_on_edges, divergence_on_vertices, on_vertices, count }
    }

    /// Those of an element with so many `faces`, in its own order. Flow that is not viscous has
    /// only the first few.
    pub fn of(&self, element: usize, faces: usize) -> impl Iterator<Item = usize> {
        let corners = move |first: usize| {
            self.vertices.of_corners[element][..faces].iter().map(move |&own| first + own as usize)
        };
        let sides = move |first| self.edges.unknowns(element, faces).map(move |own| first + own);
        let [p, u, v] = [0, 1, 2].map(|k| self.on_vertices + k * self.vertices.masses.len());
        let divergence =
            corners(self.divergence_on_vertices).chain(sides(self.divergence_on_edges));
        corners(p).chain(sides(0)).chain(divergence).chain(corners(u)).chain(corners(v))
    }
}
