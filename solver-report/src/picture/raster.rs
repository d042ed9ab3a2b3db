//! Samples the solution at the centre of each pixel, in the element that holds that point.

use std::ops::Range;

use rayon::prelude::*;
use solver_core::mesh::{Extent, Mesh, MeshField};

use super::polynomial::{PolynomialElement, PolynomialField};

/// The number of pixel rows that one thread takes at a time.
const BAND_ROWS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub element: u32,
    pub pressure: f64,
    pub velocity: [f64; 2],
    pub vorticity: f64,
}

impl Sample {
    pub fn speed(&self) -> f64 {
        let [u, v] = self.velocity;
        (u * u + v * v).sqrt()
    }
}

/// A part of the plane, cut into pixels, which are counted from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PixelGrid {
    pub view: Extent,
    /// The number of columns and of rows.
    pub size: [usize; 2],
}

impl PixelGrid {
    /// Where a point of the plane lies, in pixels.
    pub fn to_pixels(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let offset = [x - self.view.min[0], self.view.max[1] - y];
        [0, 1].map(|d| offset[d] / self.view.size()[d] * self.size[d] as f64)
    }

    /// The point at the centre of a pixel.
    pub fn centre(&self, pixel: [usize; 2]) -> [f64; 2] {
        let offset = |d: usize| (pixel[d] as f64 + 0.5) / self.size[d] as f64 * self.view.size()[d];
        [self.view.min[0] + offset(0), self.view.max[1] - offset(1)]
    }

    /// The elements that may be in view, each with the columns and rows of its bounding box.
    pub fn elements(&self, mesh: &Mesh) -> Vec<(usize, [Range<usize>; 2])> {
        let pixel_bounds = |element: usize| {
            let nodes = mesh.node_indices(element).iter().map(|&node| mesh.nodes()[node as usize]);
            let bounds = Extent::around(nodes.map(|node| self.to_pixels(node)));
            // A curved side may bulge beyond its nodes.
            let bulge = if mesh.elements()[element].curved { 0.125 } else { 1e-6 };
            let margin = bulge * bounds.longer_side();
            let (min, max) = (bounds.min.map(|x| x - margin), bounds.max.map(|x| x + margin));
            let is_in_view = (0..2).all(|d| max[d] >= 0.0 && min[d] <= self.size[d] as f64);
            let pixel = |d: usize, x: f64| (x.round() as usize).min(self.size[d]);
            is_in_view.then(|| (element, [0, 1].map(|d| pixel(d, min[d])..pixel(d, max[d]))))
        };
        (0..mesh.elements().len()).into_par_iter().filter_map(pixel_bounds).collect()
    }
}

/// The samples of a grid, row after row. Pixels outside the fluid have none.
pub struct Raster {
    pub grid: PixelGrid,
    pub samples: Vec<Option<Sample>>,
}

impl Raster {
    pub fn new(field: MeshField, grid: PixelGrid) -> Self {
        Self::sampling(field, grid, PolynomialElement::sample)
    }

    /// A raster that tells only the element of each pixel. Its values are 0.
    pub fn of_elements(field: MeshField, grid: PixelGrid) -> Self {
        Self::sampling(field, grid, |_, _| [0.0; 4])
    }

    fn sampling(
        field: MeshField,
        grid: PixelGrid,
        sample: impl Fn(&PolynomialElement, [f64; 2]) -> [f64; 4] + Sync,
    ) -> Self {
        let (polynomials, elements) = (PolynomialField::new(field), grid.elements(field.mesh));
        let [width, height] = grid.size;
        let xs = Vec::from_iter((0..width).map(|column| grid.centre([column, 0])[0]));
        let mut samples = vec![None; width * height];
        samples.par_chunks_mut(BAND_ROWS * width).enumerate().for_each(|(band, samples)| {
            let top = band * BAND_ROWS;
            for (element, [columns, rows]) in &elements {
                let rows = rows.start.max(top)..rows.end.min(top + BAND_ROWS);
                if rows.is_empty() || columns.is_empty() {
                    continue;
                }
                let (polynomial, element) = (polynomials.element(*element), *element as u32);
                for row in rows {
                    let ([_, y], mut found) = (grid.centre([0, row]), None);
                    for column in columns.clone() {
                        let slot = &mut samples[(row - top) * width + column];
                        if slot.is_none() {
                            found = polynomial.invert([xs[column], y], found);
                            *slot = found.map(|at| {
                                let [pressure, u, v, vorticity] = sample(&polynomial, at);
                                Sample { element, pressure, velocity: [u, v], vorticity }
                            });
                        }
                    }
                }
            }
        });
        Self { grid, samples }
    }

    /// The bilinear velocity at `at`, in pixels, if the four pixels around it are in the fluid.
    pub fn velocity(&self, at: [f64; 2]) -> Option<[f64; 2]> {
        let (size, at) = (self.grid.size, at.map(|x| x - 0.5));
        if !(0..2).all(|d| at[d] >= 0.0 && at[d] < (size[d] - 1) as f64) {
            return None;
        }
        let [column, row] = at.map(|x| x as usize);
        let [a, b] = [at[0] - column as f64, at[1] - row as f64];
        let weights = [(1.0 - a) * (1.0 - b), a * (1.0 - b), (1.0 - a) * b, a * b];
        let mut corners = [0, 1, size[0], size[0] + 1].into_iter().zip(weights);
        corners.try_fold([0.0; 2], |sum, (offset, weight)| {
            let velocity = self.samples[row * size[0] + column + offset]?.velocity;
            Some([0, 1].map(|d| sum[d] + weight * velocity[d]))
        })
    }
}
