//! The numbering of the coarse correction's unknowns in the sparse pipeline's vector.

use super::edges::EdgeSpace;
use super::vertices::VertexSpace;

/// The first entry of each range of unknowns. The pressure on the edges starts at 0. The divergence
/// and the velocity have unknowns only in diffusive flow.
#[derive(Clone, Copy)]
pub(super) struct CoarseUnknowns<'a> {
    pub vertices: &'a VertexSpace,
    pub edges: &'a EdgeSpace,
    pub divergence_on_edges: usize,
    pub divergence_on_vertices: usize,
    /// The start of multigrid's unknowns on the vertices: p, then u and v in diffusive flow.
    pub on_vertices: usize,
    /// The number of all unknowns.
    pub count: usize,
}

impl<'a> CoarseUnknowns<'a> {
    pub fn new(vertices: &'a VertexSpace, edges: &'a EdgeSpace, diffusive: bool) -> Self {
        let if_diffusive = |count: usize| if diffusive { count } else { 0 };
        let divergence_on_edges = edges.unknown_count;
        let divergence_on_vertices = divergence_on_edges + if_diffusive(edges.unknown_count);
        let on_vertices = divergence_on_vertices + if_diffusive(vertices.masses.len());
        let count = on_vertices + vertices.masses.len() * (1 + if_diffusive(2));
        Self { vertices, edges, divergence_on_edges, divergence_on_vertices, on_vertices, count }
    }

    /// The unknowns of an element with this number of `faces`, in the element's order. Only
    /// diffusive flow uses more than the pressure's, which come first.
    pub fn of(&self, element: usize, faces: usize) -> impl Iterator<Item = usize> {
        let corners = move |first: usize| {
            self.vertices.corner_vertices[element][..faces].iter().map(move |&k| first + k as usize)
        };
        let sides = move |first| self.edges.unknowns(element, faces).map(move |k| first + k);
        let [p, u, v] = [0, 1, 2].map(|k| self.on_vertices + k * self.vertices.masses.len());
        let divergence =
            corners(self.divergence_on_vertices).chain(sides(self.divergence_on_edges));
        corners(p).chain(sides(0)).chain(divergence).chain(corners(u)).chain(corners(v))
    }
}
