//! The choice among the devices of a typical cluster node.

use super::*;
use crate::runtime::DeviceInfo;
use crate::runtime::listing::version_in;

/// Devices from (name, is a GPU, has double precision).
fn node(devices: &[(&str, bool, bool)]) -> Devices {
    let mut node = Devices::list().unwrap();
    let describe = |(&(name, gpu, double), index): (&(&str, _, _), _)| DeviceInfo {
        index,
        name: name.to_owned(),
        gpu,
        double,
        ..DeviceInfo::default()
    };
    node.found = devices.iter().zip(0..).map(describe).collect();
    node
}

#[test]
fn a_gpu_with_the_precision_wins_unless_another_is_named() {
    let node = node(&[("Xeon", false, true), ("Iris Xe", true, false), ("H100", true, true)]);
    let pick = |choice, precision| node.choose(&choice, precision).map(|device| device.index);
    assert_eq!(pick(Choice::Best, Precision::Double), Ok(2));
    assert_eq!(pick(Choice::Best, Precision::Single), Ok(1));
    for (text, index) in [("GPU", 2), (" 0", 0), ("h100", 2), ("xe", 0)] {
        assert_eq!(pick(text.into(), Precision::Double), Ok(index), "{text}");
    }
    assert_error_contains(pick("1".into(), Precision::Double), &["Iris Xe", "--precision single"]);
    assert_error_contains(pick("3".into(), Precision::Double), &["no OpenCL device 3", "2: H100"]);
}

#[test]
fn a_cpu_device_does_not_match_a_request_for_a_gpu() {
    let node = node(&[("Xeon", false, true)]);
    assert_error_contains(
        node.choose(&Choice::Gpu, Precision::Double),
        &["no OpenCL GPU", "0: Xeon"],
    );
    assert_eq!(node.choose(&Choice::Best, Precision::Double).unwrap().index, 0);
}

#[test]
fn processes_share_the_matching_gpus_round_robin() {
    let gpus = [("A100", true, true), ("Iris Xe", true, false), ("H100", true, true)];
    let node = node(&[&[("Xeon", false, true)], &gpus[..]].concat());
    for (text, indices) in [("gpu", [1, 3, 1]), ("h100", [3; 3]), ("0", [0; 3])] {
        let pick = |n| node.choose_round_robin(&text.into(), Precision::Double, n).unwrap().index;
        assert_eq!([0, 1, 2].map(pick), indices, "{text}");
    }
}

#[test]
fn an_unusable_gpu_is_passed_over_with_its_reason() {
    let mut node = node(&[("Old", true, true), ("Xeon", false, true)]);
    node.found[0].unusable = Some("it is too old".into());
    assert_eq!(node.choose(&Choice::Best, Precision::Double).unwrap().index, 1);
    for choice in [Choice::Gpu, Choice::Index(0)] {
        assert_error_contains(node.choose(&choice, Precision::Single), &["Old", "it is too old"]);
    }
    let texts = ["OpenCL C 1.1 ", "OpenCL 3.0 CUDA 12.4.1", "OpenCL C 2.0", ""];
    assert_eq!(texts.map(version_in), [Some([1, 1]), Some([3, 0]), Some([2, 0]), None]);
}

#[test]
fn a_card_of_amds_is_found_and_shown_by_its_board() {
    let mut node = node(&[("H100", true, true), ("gfx90a:sramecc+:xnack-", true, true)]);
    node.found[1].board = Some("AMD Instinct MI250X".into());
    let chosen = node.choose(&"mi250".into(), Precision::Double).unwrap();
    assert!(chosen.to_string().starts_with("AMD Instinct MI250X, gfx90a"), "{chosen}");
}
