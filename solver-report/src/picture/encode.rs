//! Encodes pictures as PNG files, and series of pictures as GIF files.

use std::collections::HashMap;
use std::time::Duration;

use super::canvas::Canvas;
use super::colours::{Colour, LEVELS};
use super::{Figure, Plot};

const IN_MEMORY: &str = "encoding into a Vec cannot fail, as the size is checked";

impl Canvas {
    /// The picture as a PNG file.
    pub(super) fn png(&self) -> Vec<u8> {
        let (mut bytes, [width, height]) = (Vec::new(), self.size);
        let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        // Runs of one colour compress best, and fastest, without a filter.
        encoder.set_filter(png::Filter::NoFilter);
        encoder.set_deflate_compression(png::DeflateCompression::Level(3));
        let mut writer = encoder.write_header().expect(IN_MEMORY);
        writer.write_image_data(self.pixels.as_flattened()).expect(IN_MEMORY);
        writer.finish().expect(IN_MEMORY);
        bytes
    }
}

/// A looping GIF. All frames share one palette, so that colours do not flicker.
pub struct Animation {
    encoder: Option<gif::Encoder<Vec<u8>>>,
    palette: Vec<Colour>,
    /// The index of the nearest palette entry, for each colour seen so far.
    nearest: HashMap<Colour, u8>,
    delay_centiseconds: u16,
}

impl Animation {
    /// An animation for pictures of one `plot`, each shown for `frame_time`.
    pub fn new(plot: &Plot, frame_time: Duration) -> Self {
        let greys = (0..256 - LEVELS).map(|step| [(step * 255 / (255 - LEVELS)) as u8; 3]);
        let palette = plot.colours().map([-1.0, 1.0]).into_iter().chain(greys).collect();
        let delay_centiseconds = (100.0 * frame_time.as_secs_f64()).round() as u16;
        Self { encoder: None, palette, nearest: HashMap::new(), delay_centiseconds }
    }

    /// Adds a frame.
    pub fn push(&mut self, figure: &Figure) {
        let picture = figure.to_canvas();
        let [width, height] = picture.size.map(|side| side as u16);
        let mut indices = Vec::with_capacity(picture.pixels.len());
        for run in picture.pixels.chunk_by(|a, b| a == b) {
            let colour = run[0];
            let distance = |&index: &u8| -> u32 {
                let channels = self.palette[usize::from(index)].into_iter().zip(colour);
                channels.map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
            };
            let search = || (0..=255).min_by_key(distance).unwrap_or(0);
            let index = *self.nearest.entry(colour).or_insert_with(search);
            indices.extend(std::iter::repeat_n(index, run.len()));
        }
        let encoder = self.encoder.get_or_insert_with(|| {
            let encoder = gif::Encoder::new(Vec::new(), width, height, self.palette.as_flattened());
            let mut encoder = encoder.expect(IN_MEMORY);
            encoder.set_repeat(gif::Repeat::Infinite).expect(IN_MEMORY);
            encoder
        });
        let mut frame = gif::Frame::from_indexed_pixels(width, height, indices, None);
        frame.delay = self.delay_centiseconds;
        encoder.write_frame(&frame).expect(IN_MEMORY);
    }

    /// The GIF file, which is empty if there is no frame.
    pub fn gif(self) -> Vec<u8> {
        self.encoder.map_or(Vec::new(), |encoder| encoder.into_inner().expect(IN_MEMORY))
    }
}
