//! A finished figure as a list of marks, which become pixels or SVG.

use std::fmt::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::canvas::{Canvas, INK, Pen, Polyline};
use super::colours::Colour;

/// The size of the font over the height of its lines, in which text is measured.
const FONT_SIZE: f64 = 0.859;

/// A bitmap with lines over it, which end at its edges.
pub(super) struct Panel {
    pub bitmap: Canvas,
    pub strokes: Vec<(Vec<Polyline>, Pen)>,
}

/// Text that is centred vertically on `at`. `align` runs from 0 (left) to 1 (right).
pub(super) struct Label {
    pub text: String,
    pub at: [f64; 2],
    pub align: f64,
    pub height: f64,
}

/// A picture with its axes, title and colour bar. All positions are in pixels.
pub struct Figure {
    pub(super) size: [usize; 2],
    /// Each with its top left corner.
    pub(super) panels: Vec<([usize; 2], Panel)>,
    pub(super) frame: (Vec<Polyline>, Pen),
    pub(super) labels: Vec<Label>,
}

impl Figure {
    pub(super) fn text(&mut self, text: &str, at: [f64; 2], align: f64, height: f64) {
        // XML has no way to write these.
        let text = text.replace(
            |letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter),
            " ",
        );
        self.labels.extend((!text.is_empty()).then_some(Label { text, at, align, height }));
    }

    pub(super) fn to_canvas(&self) -> Canvas {
        let mut canvas = Canvas::white(self.size);
        for (corner, Panel { bitmap, strokes }) in &self.panels {
            let mut picture = bitmap.clone();
            strokes.iter().for_each(|(lines, pen)| picture.stroke(lines, *pen));
            canvas.fill(*corner, picture.size, |x, y| picture.pixels[y * picture.size[0] + x]);
        }
        self.labels
            .iter()
            .for_each(|label| canvas.text(&label.text, label.at, label.align, label.height));
        canvas.stroke(&self.frame.0, self.frame.1);
        canvas
    }

    /// The figure as a PNG file.
    pub fn png(&self) -> Vec<u8> {
        self.to_canvas().png()
    }

    /// The figure as an SVG file, in which only the colours of the field are pixels.
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.write_svg(&mut svg).expect("writing to a String cannot fail");
        svg
    }

    fn write_svg(&self, svg: &mut String) -> fmt::Result {
        let [width, height] = self.size;
        let spaces =
            r#"xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink""#;
        writeln!(
            svg,
            r#"<svg {spaces} width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        writeln!(svg, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        for ([x, y], Panel { bitmap, strokes }) in &self.panels {
            let ([width, height], png) = (bitmap.size, STANDARD.encode(bitmap.png()));
            // The name tells the rectangle, so that several figures can share a page.
            let (size, name) =
                (format!(r#"width="{width}" height="{height}""#), format!("clip-{width}-{height}"));
            writeln!(svg, r#"<clipPath id="{name}"><rect {size}/></clipPath>"#)?;
            writeln!(svg, r#"<g transform="translate({x} {y})" clip-path="url(#{name})">"#)?;
            writeln!(svg, r#"<image {size} xlink:href="data:image/png;base64,{png}"/>"#)?;
            strokes.iter().try_for_each(|(lines, pen)| write_path(svg, lines, *pen))?;
            writeln!(svg, "</g>")?;
        }
        write_path(svg, &self.frame.0, self.frame.1)?;
        writeln!(svg, r#"<g font-family="DejaVu Sans, Verdana, sans-serif" fill="{}">"#, hex(INK))?;
        for Label { text, at: [x, y], align, height } in &self.labels {
            let (anchor, text) = (
                ["start", "middle", "end"][(2.0 * align) as usize],
                html_escape::encode_text(text),
            );
            let (baseline, size) = (Canvas::baseline(*y, *height), FONT_SIZE * height);
            writeln!(
                svg,
                r#"<text x="{x:.1}" y="{baseline}" font-size="{size:.1}" text-anchor="{anchor}">{text}</text>"#
            )?;
        }
        writeln!(svg, "</g>\n</svg>")
    }
}

fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn write_path(
    svg: &mut String,
    lines: &[Polyline],
    Pen { colour, width, opacity }: Pen,
) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    write!(
        svg,
        r#"<path fill="none" stroke="{}" stroke-width="{width:.2}" stroke-opacity="{opacity}""#,
        hex(colour)
    )?;
    write!(svg, r#" stroke-linecap="round" stroke-linejoin="round" d=""#)?;
    for line in lines {
        let commands = std::iter::once('M').chain(std::iter::repeat('L'));
        commands
            .zip(line)
            .try_for_each(|(command, [x, y])| write!(svg, "{command}{x:.2} {y:.2}"))?;
        writeln!(svg)?;
    }
    writeln!(svg, r#""/>"#)
}
