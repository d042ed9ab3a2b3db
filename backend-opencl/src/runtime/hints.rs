//! The settings by which drivers and job schedulers hide a device, or its double precision.

use super::DeviceInfo;

/// The environment variables by which job schedulers hide GPUs from NVIDIA's and AMD's drivers.
const CUDA_LIST: &str = "CUDA_VISIBLE_DEVICES";
const ROCR_LIST: &str = "ROCR_VISIBLE_DEVICES";
const ORDINALS: &str = "GPU_DEVICE_ORDINAL";

/// The platform of Mesa's newer driver.
const RUSTICL: &str = "rusticl";

/// The hints for these `devices`, and for the platforms that have none. `variable` reads the
/// environment.
pub(super) fn all(
    devices: &[DeviceInfo],
    empty_platforms: &[String],
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let limit =
        |name| Some(format!("{name}={} limits the GPUs that the driver shows", variable(name)?));
    let mut hints = Vec::from_iter([CUDA_LIST, ROCR_LIST, ORDINALS].into_iter().filter_map(limit));
    let shows_gpu = devices.iter().any(|device| device.gpu && device.unusable.is_none());
    if !shows_gpu && variable(ROCR_LIST).and(variable(ORDINALS)).is_some() {
        hints.push(format!(
            "ROCm counts {ORDINALS} among the GPUs that {ROCR_LIST} leaves, so the two together \
             can hide them all: start the run with `env -u {ORDINALS} solver`"
        ));
    }
    if !shows_gpu && empty_platforms.iter().any(|platform| platform == RUSTICL) {
        hints.push(
            "Mesa's Rusticl shows only the devices whose driver RUSTICL_ENABLE names, such as \
             RUSTICL_ENABLE=radeonsi or RUSTICL_ENABLE=iris"
                .into(),
        );
    }
    let is_asked = variable("RUSTICL_FEATURES").is_some_and(|features| features.contains("fp64"));
    if !is_asked && devices.iter().any(|device| device.platform == RUSTICL && !device.double) {
        hints.push(
            "newer releases of Rusticl have double precision with RUSTICL_FEATURES=fp64".into(),
        );
    }
    hints
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hint_is_given_only_where_it_can_help() {
        let hints = |devices: &[DeviceInfo], empty: &[String], set: &[&str]| {
            all(devices, empty, |name| set.contains(&name).then(|| "fp64".into())).join("\n")
        };
        let gpu = [DeviceInfo { platform: RUSTICL.into(), gpu: true, ..DeviceInfo::default() }];
        assert_eq!(hints(&[], &["Clover".into()], &[]), "");
        assert!(hints(&[], &[RUSTICL.into()], &[]).contains("RUSTICL_ENABLE=radeonsi"));
        assert!(hints(&gpu, &[], &[]).contains("RUSTICL_FEATURES=fp64"));
        assert_eq!(hints(&gpu, &[], &["RUSTICL_FEATURES"]), "");
        assert!(hints(&[], &[], &[ROCR_LIST, ORDINALS]).contains("env -u GPU_DEVICE_ORDINAL"));
        assert!(!hints(&[], &[], &[ORDINALS]).contains("env -u"));
        assert!(!hints(&gpu, &[], &[ROCR_LIST, ORDINALS]).contains("env -u"));
    }
}
