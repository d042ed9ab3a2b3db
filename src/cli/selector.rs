//! The OpenCL device that a case file asks for.

use backend_opencl::{Choice, DeviceInfo};
use solver_core::error::{BackendError, Result};
use solver_io::case::DeviceSelector;

/// Finds a device as PyFR's case files name it: by a platform, a device type, and a device among
/// those of that platform and type. Platform and device are each a number or a full name.
pub fn find_device(selector: &DeviceSelector, devices: &[DeviceInfo]) -> Result<Choice> {
    let DeviceSelector { platform, kind, device, .. } = selector;
    let [platform, kind, device] = [platform, kind, device].map(Option::as_deref);
    match (platform, kind, device) {
        (None, None, None) => return Ok(Choice::Best),
        (None, Some("gpu"), None) => return Ok(Choice::Gpu),
        _ => {}
    }
    let matches = |asked: Option<&str>, number: usize, name: &str| {
        asked.is_none_or(|text| text.parse() == Ok(number) || text.eq_ignore_ascii_case(name))
    };
    let mut candidates: Vec<_> = devices
        .iter()
        .filter(|info| matches(platform, info.platform_index, &info.platform))
        .filter(|info| kind.is_none_or(|kind| info.gpu == (kind == "gpu")))
        .collect();
    // Where no platform is named, device 0 should be the first GPU that works, and not a CPU before it.
    candidates
        .sort_by_key(|info| platform.is_none().then_some((info.unusable.is_some(), !info.gpu)));
    let found = candidates.iter().enumerate().find(|(n, info)| matches(device, *n, &info.name));
    found.map(|(_, info)| Choice::Index(info.index)).ok_or_else(|| {
        let keys = [("platform-id", platform), ("device-type", kind), ("device-id", device)];
        let keys = keys.into_iter().filter_map(|(key, id)| Some(format!("{key} = {}", id?)));
        let keys = keys.collect::<Vec<_>>().join(", ");
        let help = "remove that, or choose one of `solver devices` with --device";
        BackendError(format!("no OpenCL device fits the case file's {keys}\n  help: {help}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_file_counts_devices_within_its_platform_and_type() {
        let node = [(0, "PoCL", "Xeon"), (1, "NVIDIA CUDA", "A100"), (1, "NVIDIA CUDA", "H100")];
        let devices: Vec<_> = (node.into_iter().zip(0..))
            .map(|((platform_index, platform, name), index)| DeviceInfo {
                index,
                platform_index,
                platform: platform.into(),
                name: name.into(),
                gpu: platform_index == 1,
                ..DeviceInfo::default()
            })
            .collect();
        let choice = |platform: Option<&str>, kind, device| {
            let [platform, kind, device] =
                [platform, kind, device].map(|key| key.map(String::from));
            find_device(&DeviceSelector { platform, kind, device, ..Default::default() }, &devices)
        };
        assert_eq!(choice(None, None, None), Ok(Choice::Best));
        assert_eq!(choice(Some("0"), None, None), Ok(Choice::Index(0)));
        assert_eq!(choice(Some("nvidia cuda"), None, Some("1")), Ok(Choice::Index(2)));
        assert_eq!(choice(None, None, Some("0")), Ok(Choice::Index(1)));
        assert_eq!(choice(None, Some("gpu"), Some("h100")), Ok(Choice::Index(2)));
        assert_eq!(choice(None, Some("cpu"), None), Ok(Choice::Index(0)));
        let BackendError(refusal) = choice(Some("0"), Some("gpu"), None).unwrap_err();
        assert!(refusal.contains("platform-id = 0, device-type = gpu"), "{refusal}");
    }
}
