//! Chooses one of the listed devices.

use std::fmt;

use solver_core::error::BackendError;
use solver_core::problem::Precision;

use super::{DeviceInfo, Devices};
use crate::Result;

/// Which device is wanted. The first matching GPU is chosen, or else the first matching device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// Any device.
    #[default]
    Best,
    /// A GPU.
    Gpu,
    /// The device with this [`DeviceInfo::index`].
    Index(usize),
    /// A device whose name, board or platform contains this text, ignoring letter case.
    Name(String),
}

impl From<&str> for Choice {
    fn from(text: &str) -> Self {
        let text = text.trim();
        match text.parse() {
            Ok(index) => Self::Index(index),
            Err(_) if text.eq_ignore_ascii_case("gpu") => Self::Gpu,
            Err(_) => Self::Name(text.to_owned()),
        }
    }
}

impl Choice {
    fn is_usable(&self, device: &DeviceInfo, precision: Precision) -> bool {
        let has_precision = device.double || precision == Precision::Single;
        self.matches(device) && device.unusable.is_none() && has_precision
    }

    fn matches(&self, device: &DeviceInfo) -> bool {
        let contains = |name: &str, text: &str| name.to_lowercase().contains(&text.to_lowercase());
        match self {
            Self::Best => true,
            Self::Gpu => device.gpu,
            Self::Index(index) => device.index == *index,
            Self::Name(text) => {
                let mut names = [&device.name, &device.platform].into_iter().chain(&device.board);
                names.any(|name| contains(name, text))
            }
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Best => write!(f, "OpenCL device"),
            Self::Gpu => write!(f, "OpenCL GPU"),
            Self::Index(index) => write!(f, "OpenCL device {index}"),
            Self::Name(text) => write!(f, "OpenCL device with `{text}` in its name"),
        }
    }
}

impl Devices {
    /// The device that matches `choice` and has `precision`.
    pub fn choose(&self, choice: &Choice, precision: Precision) -> Result<&DeviceInfo> {
        let usable = self.found.iter().filter(|device| choice.is_usable(device, precision));
        if let Some(best) = usable.min_by_key(|device| !device.gpu) {
            return Ok(best);
        }
        let (notes, matching) = (self.notes(), self.found.iter().filter(|d| choice.matches(d)));
        if let Some(device) = matching.min_by_key(|device| device.unusable.is_some()) {
            let (cause, first_remedy) = match &device.unusable {
                Some(reason) => (format!("is unusable: {reason}"), "install a newer driver"),
                None => ("has no double precision".into(), "add `--precision single`"),
            };
            let help = format!("{first_remedy}, or choose another device or `-b cpu`");
            return Err(BackendError(format!("{device} {cause}{notes}\n  help: {help}")));
        }
        let line = |device: &DeviceInfo| format!("\n    {}: {device}", device.index);
        let usable = self.found.iter().filter(|device| device.unusable.is_none());
        let list: String = usable.map(line).collect();
        let others = if list.is_empty() { "" } else { ", or `-b opencl --device N` with one of" };
        let help = format!("use `-b cpu`{others}{list}");
        Err(BackendError(format!("there is no {choice}{notes}\n  help: {help}")))
    }

    /// The device for the `process`-th of several processes on a node. They share, round-robin, the
    /// matching devices that have the platform and the type of [`Devices::choose`]'s device.
    pub fn choose_round_robin(
        &self,
        choice: &Choice,
        precision: Precision,
        process: usize,
    ) -> Result<&DeviceInfo> {
        let best = self.choose(choice, precision)?;
        let class = |device: &DeviceInfo| (device.platform_index, device.gpu);
        let is_peer = |d: &&DeviceInfo| choice.is_usable(d, precision) && class(d) == class(best);
        Ok(self.found.iter().filter(is_peer).cycle().nth(process).unwrap_or(best))
    }
}
