//! A bitmap on which anti-aliased lines and text are drawn.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use solver_core::mesh::Extent;

use super::colours::{Colour, WHITE};

/// Points to be joined, in pixels.
pub type Polyline = Vec<[f64; 2]>;

/// The colour of text and axes.
pub const INK: Colour = [24; 3];

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("a valid font"));

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Colour,
    pub width: f64,
    pub opacity: f64,
}

/// An RGB bitmap.
#[derive(Clone)]
pub struct Canvas {
    /// The width and the height.
    pub(super) size: [usize; 2],
    /// Row after row, from the top.
    pub(super) pixels: Vec<Colour>,
}

pub(super) fn text_width(text: &str, height: f64) -> f64 {
    let font = FONT.as_scaled(height as f32);
    text.chars().map(|letter| f64::from(font.h_advance(font.glyph_id(letter)))).sum()
}

impl Canvas {
    pub(super) fn white(size: [usize; 2]) -> Self {
        Self { size, pixels: vec![WHITE; size.iter().product()] }
    }

    /// Colours a rectangle. `colour` gets a column and a row within the rectangle.
    pub(super) fn fill(
        &mut self,
        [left, top]: [usize; 2],
        [width, height]: [usize; 2],
        colour: impl Fn(usize, usize) -> Colour,
    ) {
        let rows = self.pixels.chunks_mut(self.size[0]).skip(top).take(height);
        for (row, pixels) in rows.enumerate() {
            for (column, pixel) in pixels.iter_mut().skip(left).take(width).enumerate() {
                *pixel = colour(column, row);
            }
        }
    }

    /// Draws `lines`, blending each pixel once so that translucent lines do not darken at joints.
    pub(super) fn stroke(&mut self, lines: &[Polyline], pen: Pen) {
        let mut coverage = vec![0u8; self.pixels.len()];
        let (radius, mut touched) = (0.5 * pen.width + 0.5, Vec::new());
        let bounds = Extent { min: [-radius; 2], max: self.size.map(|side| side as f64 + radius) };
        let segments = lines.iter().flat_map(|line| line.windows(2));
        for [from, to] in segments.filter_map(|ends| clip([ends[0], ends[1]], bounds)) {
            let along = [to[0] - from[0], to[1] - from[1]];
            let length_squared = (along[0].powi(2) + along[1].powi(2)).max(1e-12);
            // A slanted segment is cut into 8-pixel pieces, whose bounding boxes are small.
            let pieces = (length_squared.sqrt() / 8.0) as usize + 1;
            for piece in 0..pieces {
                let [columns, rows] = [0, 1].map(|d| {
                    let at = |i: usize| from[d] + along[d] * i as f64 / pieces as f64;
                    let [a, b] = [at(piece), at(piece + 1)];
                    let (first, end) = (a.min(b) - radius + 0.5, a.max(b) + radius + 0.5);
                    first as usize..self.size[d].min(end as usize)
                });
                for row in rows {
                    for column in columns.clone() {
                        let [x, y] = [column as f64 + 0.5 - from[0], row as f64 + 0.5 - from[1]];
                        let t = ((x * along[0] + y * along[1]) / length_squared).clamp(0.0, 1.0);
                        let [dx, dy] = [x - t * along[0], y - t * along[1]];
                        let distance = (dx.powi(2) + dy.powi(2)).sqrt();
                        let alpha = (255.0 * (radius - distance).min(pen.width)) as u8;
                        let index = row * self.size[0] + column;
                        touched.extend((coverage[index] == 0 && alpha > 0).then_some(index));
                        coverage[index] = coverage[index].max(alpha);
                    }
                }
            }
        }
        for index in touched {
            self.blend(index, pen.colour, pen.opacity * f64::from(coverage[index]) / 255.0);
        }
    }

    /// Writes `text` vertically centred on `at`. `align` runs from 0 (left) to 1 (right).
    pub(super) fn text(&mut self, text: &str, at: [f64; 2], align: f64, height: f64) {
        let (font, [columns, rows]) = (FONT.as_scaled(height as f32), self.size);
        let left = at[0] - align * text_width(text, height);
        let mut pen = point(left as f32, Self::baseline(at[1], height) as f32);
        for letter in text.chars() {
            let glyph = font.glyph_id(letter).with_scale_and_position(height as f32, pen);
            pen.x += font.h_advance(glyph.id);
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                let [x, y] = [corner.x + x as f32, corner.y + y as f32];
                if (0.0..columns as f32).contains(&x) && (0.0..rows as f32).contains(&y) {
                    self.blend(y as usize * columns + x as usize, INK, coverage.min(1.0).into());
                }
            });
        }
    }

    /// The baseline that centres the digits of this font on `y`.
    pub(super) fn baseline(y: f64, height: f64) -> f64 {
        (y + 0.31 * height).round()
    }

    fn blend(&mut self, index: usize, colour: Colour, alpha: f64) {
        for (channel, new) in self.pixels[index].iter_mut().zip(colour) {
            *channel = (f64::from(*channel) * (1.0 - alpha) + f64::from(new) * alpha + 0.5) as u8;
        }
    }
}

/// The part of a segment within `bounds`, by the Liang-Barsky algorithm.
fn clip([from, to]: [[f64; 2]; 2], bounds: Extent) -> Option<[[f64; 2]; 2]> {
    let (mut enters, mut leaves) = (0.0f64, 1.0f64);
    for d in 0..2 {
        let [a, b] = [bounds.min, bounds.max].map(|edge| (edge[d] - from[d]) / (to[d] - from[d]));
        (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
    }
    let at = |t: f64| [0, 1].map(|d| from[d] + t * (to[d] - from[d]));
    (enters <= leaves).then(|| [at(enters), at(leaves)])
}
