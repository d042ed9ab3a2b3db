//! Pictures as PNG files, and series of them as GIF files.

use std::collections::HashMap;
use std::time::Duration;

use super::Subject;
use super::canvas::Canvas;
use super::colours::{Colour, LEVELS};

const IN_MEMORY: &str = "a picture of a checked size encodes into memory";

impl Canvas {
    /// The bytes of its PNG file.
    pub fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size[0] as u32, self.size[1] as u32);
        encoder.set_color(png::ColorType::Rgb);
        // Runs of one colour compress best as they are, and fastest.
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
    nearest: HashMap<Colour, u8>,
    hundredths: u16,
}

impl Animation {
    /// For pictures of one `subject` and one size, each shown for a `pause`.
    pub fn new(subject: Subject, pause: Duration) -> Self {
        let greys = (0..256 - LEVELS).map(|step| [(step * 255 / (255 - LEVELS)) as u8; 3]);
        let palette = subject.map([-1.0, 1.0]).into_iter().chain(greys).collect();
        let hundredths = (100.0 * pause.as_secs_f64()).round() as u16;
        Self { encoder: None, palette, nearest: HashMap::new(), hundredths }
    }

    /// Adds a frame.
    pub fn push(&mut self, picture: &Canvas) {
        let [width, height] = picture.size.map(|own| own as u16);
        let mut indices = Vec::with_capacity(picture.pixels.len());
        for run in picture.pixels.chunk_by(|a, b| a == b) {
            let gap = |own: Colour| {
                (0..3).map(|k| u32::from(own[k].abs_diff(run[0][k])).pow(2)).sum::<u32>()
            };
            let search = || (0..=255).min_by_key(|&index| gap(self.palette[usize::from(index)]));
            let index = *self.nearest.entry(run[0]).or_insert_with(|| search().unwrap_or(0));
            indices.extend(std::iter::repeat_n(index, run.len()));
        }
        let encoder = self.encoder.get_or_insert_with(|| {
            let encoder = gif::Encoder::new(Vec::new(), width, height, self.palette.as_flattened());
            let mut encoder = encoder.expect(IN_MEMORY);
            encoder.set_repeat(gif::Repeat::Infinite).expect(IN_MEMORY);
            encoder
        });
        let frame = gif::Frame::from_indexed_pixels(width, height, indices, None);
        encoder.write_frame(&gif::Frame { delay: self.hundredths, ..frame }).expect(IN_MEMORY);
    }

    /// The bytes of its file; none without a frame.
    pub fn gif(self) -> Vec<u8> {
        self.encoder.map_or(Vec::new(), |encoder| encoder.into_inner().expect(IN_MEMORY))
    }
}
