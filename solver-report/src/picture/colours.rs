//! Colour maps.

use std::str::FromStr;

use colorous::Gradient;

/// Red, green and blue.
pub type Colour = [u8; 3];

pub const WHITE: Colour = [255; 3];

/// The number of colours in a map, which leaves room for greys among the 256 of a GIF.
pub const LEVELS: usize = 225;

/// The colours of a range, from its low end to its high one.
pub type ColourMap = [Colour; LEVELS];

/// The gradients by matplotlib's names and in its directions, and whether each diverges from its middle.
const NAMED: [(&str, Gradient, bool); 12] = [
    ("viridis", colorous::VIRIDIS, false),
    ("cividis", colorous::CIVIDIS, false),
    ("magma", colorous::MAGMA, false),
    ("inferno", colorous::INFERNO, false),
    ("plasma", colorous::PLASMA, false),
    ("turbo", colorous::TURBO, false),
    ("Greys", colorous::GREYS, false),
    ("Blues", colorous::BLUES, false),
    ("Reds", colorous::REDS, false),
    ("RdBu", colorous::RED_BLUE, true),
    ("PuOr", colorous::PURPLE_ORANGE, true),
    ("BrBG", colorous::BROWN_GREEN, true),
];

/// A choice of colours, which serves any range.
#[derive(Clone, Copy, Debug)]
pub struct Colours {
    /// Without one, the fluid is white.
    gradient: Option<Gradient>,
    /// The part of the gradient that is used.
    ends: [f64; 2],
    is_diverging: bool,
}

impl Colours {
    /// For signed fields: ColorBrewer's blue through white to red.
    pub(super) const DIVERGING: Self =
        Self { gradient: Some(colorous::RED_BLUE), ends: [1.0, 0.0], is_diverging: true };
    /// For magnitudes: viridis.
    pub(super) const SEQUENTIAL: Self =
        Self { gradient: Some(colorous::VIRIDIS), ends: [0.0, 1.0], is_diverging: false };
    /// For errors: pale where they are small.
    pub(super) const DARKENING: Self =
        Self { gradient: Some(colorous::MAGMA), ends: [1.0, 0.1], is_diverging: false };

    /// Whether the fluid is left white.
    pub fn is_none(self) -> bool {
        self.gradient.is_none()
    }

    /// The map for a range. Diverging colours have their middle at 0, if the range holds that.
    pub(super) fn map(self, [low, high]: [f64; 2]) -> ColourMap {
        let (Some(gradient), [from, to]) = (self.gradient, self.ends) else {
            return [WHITE; LEVELS];
        };
        let at = |level: usize| from + (to - from) * level as f64 / (LEVELS - 1) as f64;
        let whole = std::array::from_fn(|level| gradient.eval_continuous(at(level)).as_array());
        if !(self.is_diverging && low <= 0.0 && high >= 0.0) {
            return whole;
        }
        let (half, middle) = (high.max(-low), |level: usize| {
            low + (high - low) * (level as f64 + 0.5) / LEVELS as f64
        });
        std::array::from_fn(|level| colour(&whole, [-half, half], middle(level)))
    }
}

impl FromStr for Colours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, ends) =
            text.strip_suffix("_r").map_or((text, [0.0, 1.0]), |name| (name, [1.0, 0.0]));
        match NAMED.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)) {
            Some((_, gradient, is_diverging)) => {
                Ok(Self { gradient: Some(gradient), ends, is_diverging })
            }
            None if text.eq_ignore_ascii_case("none") => {
                Ok(Self { gradient: None, ends, is_diverging: false })
            }
            None => Err(format!(
                "use none, or one of {}; add _r to reverse it",
                NAMED.map(|(name, ..)| name).join(", ")
            )),
        }
    }
}

/// The colour of `value`. A value beyond the range gets the colour of the nearer end.
pub fn colour(map: &ColourMap, [low, high]: [f64; 2], value: f64) -> Colour {
    map[(((value - low) / (high - low) * LEVELS as f64) as usize).min(LEVELS - 1)]
}
