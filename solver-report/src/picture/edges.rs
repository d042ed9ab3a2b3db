//! The edges of a mesh as lines, and the area that its outline encloses.

use solver_core::mesh::{Across, Extent, Face, Mesh};

use super::canvas::{Canvas, Polyline};
use super::colours::Colour;
use super::raster::PixelGrid;

/// Just off a pixel's centre, which may lie in the gap that rounding leaves at the cut of an O-grid.
const CENTRE: f64 = 0.499;

/// The faces in view, as lines. `wanted` selects a face by what lies across it.
pub fn edges(mesh: &Mesh, grid: PixelGrid, wanted: impl Fn(Across) -> bool) -> Vec<Polyline> {
    let mut lines = Vec::new();
    for (index, _) in grid.elements(mesh) {
        let faces = mesh.elements()[index].across().iter().zip(0..);
        for (_, number) in faces.filter(|&(&across, _)| wanted(across)) {
            lines.push(line(mesh, grid, Face { element: index as u32, number }));
        }
    }
    lines
}

fn line(mesh: &Mesh, grid: PixelGrid, face: Face) -> Polyline {
    let (index, ends) = (face.element as usize, mesh.face_nodes(face));
    let element = &mesh.elements()[index];
    // The nodes themselves, so that the lines of an outline meet exactly.
    let [from, to] = ends.map(|node| grid.to_pixels(mesh.nodes()[node as usize]));
    let [columns, rows] = Extent::around([from, to]).size().map(|pixels| pixels as usize);
    // A curved face gets about one straight piece per 8 pixels.
    let length = columns.min(grid.size[0]) + rows.min(grid.size[1]);
    let pieces = if element.curved { 2 + length / 8 } else { 1 };
    let between = (1..pieces).map(|piece| {
        let along = 2.0 * piece as f64 / pieces as f64 - 1.0;
        grid.to_pixels(mesh.position(index, element.shape.on_face(face.number.into(), along)))
    });
    [from].into_iter().chain(between).chain([to]).collect()
}

/// Paints the pixels outside the fluid: those with an even number of crossings of the outline to
/// their left. That is far quicker than finding each pixel's element.
pub fn fill_outside(picture: &mut Canvas, mesh: &Mesh, grid: PixelGrid, colour: Colour) {
    let boundaries = (0..mesh.boundaries().len()).flat_map(|index| mesh.boundary_faces(index));
    let periodic = mesh.periodic().iter().flat_map(|pair| pair.faces.as_flattened()).copied();
    let [width, height] = grid.size;
    let next_centre = |at: f64, count: usize| ((at - CENTRE).ceil() as usize).min(count);
    let mut crossings = vec![vec![0, width]; height];
    for face in boundaries.chain(periodic) {
        for ends in line(mesh, grid, face).windows(2) {
            let ([x0, y0], [x1, y1]) = (ends[0], ends[1]);
            let [first, end] = [y0.min(y1), y0.max(y1)].map(|y| next_centre(y, height));
            for (row, columns) in crossings.iter_mut().enumerate().take(end).skip(first) {
                let x = x0 + (x1 - x0) * (row as f64 + CENTRE - y0) / (y1 - y0);
                columns.push(next_centre(x, width));
            }
        }
    }
    for (row, mut columns) in crossings.into_iter().enumerate() {
        columns.sort_unstable();
        for &[from, to] in columns.as_chunks().0 {
            picture.pixels[row * width..][from..to].fill(colour);
        }
    }
}
