//! INI cases that PyFR 3.1 gets wrong, and that no other test runs.

use solver_core::variables::V;

use crate::cases::{PROBE_LABELS, assert_near, channel, ini, run, table};

/// The first and last p, u and v at (0.5, 0.25), in the case [`ini`] with `sections` and `changes`.
fn first_and_last_probe(sections: &str, changes: &[&str]) -> [Vec<f64>; 2] {
    let probe = "[soln-plugin-sampler]\nnsteps = 1\nsamp-pts = [(0.5, 0.25)]\nfile = probe.csv\n";
    let folder = channel("case.ini", &ini(&[probe, sections].concat()));
    let flags: Vec<_> = changes.iter().flat_map(|&change| ["--set", change]).collect();
    run(&folder, "case.ini", &flags).succeeds();
    let (_, rows) = table(&folder, "probe.csv");
    [&rows[0], &rows[rows.len() - 1]].map(|row| row[PROBE_LABELS..].to_vec())
}

/// Fluid at rest, in which the pressure balances a force f along x: p = p_outlet + f (x − 2).
const AT_REST: [&str; 6] = [
    "soln-ics.p=0",
    "soln-ics.u=0",
    "soln-bcs-inlet.u=0",
    "tend=0.1",
    "inner.method=converged",
    "inner.tolerance=1e-11",
];

#[test]
fn the_older_section_for_sources_is_applied() {
    let [_, end] = first_and_last_probe("[solver-source-terms]\nu = 3\n", &AT_REST);
    assert_near(&end, &[3.0 * (0.5 - 2.0), 0.0, 0.0], 1e-8);
}

#[test]
fn each_scheme_reports_the_pressure_at_the_end_of_its_step() {
    for scheme in ["scheme=backward-euler", "scheme=sdirk33", "scheme=sdirk43"] {
        let source = "[solver-plugin-source]\np = 0\nu = t\nv = 0\n";
        let [_, end] = first_and_last_probe(source, &[&AT_REST[..], &[scheme]].concat());
        assert_near(&end, &[0.1 * (0.5 - 2.0), 0.0, 0.0], 1e-8);
    }
}

#[test]
fn constants_and_expressions_mean_the_same_in_every_section() {
    let formula = "3*A*.5**2 + sinh(0*x) + 7 % 4";
    let value = 4.5;
    let changes = ["soln-ics.v", "soln-bcs-outlet.p"].map(|key| format!("{key}={formula}"));
    let source = format!("[solver-source-terms]\nu = {formula}\n");
    let [start, _] = first_and_last_probe("", &["constants.A=1+1", "tend=0.1", &changes[0]]);
    assert_near(&[start[V]], &[value], 1e-13);
    let [_, end] =
        first_and_last_probe(&source, &[&AT_REST[..], &["constants.A=1+1", &changes[1]]].concat());
    assert_near(&end, &[value + value * (0.5 - 2.0), 0.0, 0.0], 1e-8);
}

#[test]
fn a_projected_initial_state_may_hold_plain_numbers() {
    let [start, _] =
        first_and_last_probe("", &["soln-ics.quad-deg=6", "soln-ics.v=0.125", "tend=0.1"]);
    assert_near(&start, &[1.2, 0.75, 0.125], 1e-13);
}

/// Files with a later superblock may also use data types that HDF5 1.10 cannot read.
#[test]
fn files_use_hdf5_superblock_version_0() {
    let plugins = "[soln-plugin-writer]\ndt-out = 1\nbasename = a-{n}\n\
                   [soln-plugin-fluidforce-top]\nnsteps = 1\nfile = top.h5\nfile-format = hdf5\n\
                   file-dataset = forces\n";
    let folder = channel("case.ini", &ini(plugins));
    run(&folder, "case.ini", &[]).succeeds();
    for name in ["channel.pyfrm", "a-1.pyfrs", "top.h5"] {
        let bytes = std::fs::read(folder.path(name)).unwrap();
        // HDF5's signature of eight bytes, then the superblock's version.
        assert_eq!(bytes[..9], *b"\x89HDF\r\n\x1a\n\0", "{name}");
    }
}
