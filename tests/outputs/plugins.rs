//! PyFR's plugins: their columns and rows, and where they improve on PyFR 3.1's.

use crate::cases::{
    PROBE_LABELS, assert_near, channel, dataset, hdf5, ini, run, stats, table, times,
};
use crate::support::Folder;

const PROBE: &str = "[soln-plugin-sampler]\nnsteps = 1\nsamp-pts = [(0.7, 0.25)]\nfile = probe\n";

fn header_of(folder: &Folder, file: &str) -> String {
    let (header, _) = table(folder, file);
    header
}

fn rows_of(folder: &Folder, file: &str) -> Vec<Vec<f64>> {
    let (_, rows) = table(folder, file);
    rows
}

#[test]
fn times_have_no_round_off_and_the_run_stops_exactly_at_its_end() {
    let writer = "[soln-plugin-writer]\ndt-out = 0.4\nbasedir = new/deep\nbasename = a-{t:.2f}\n";
    let folder = channel("case.ini", &ini(&[PROBE, writer].concat()));
    run(&folder, "case.ini", &[]).succeeds();
    let expected: Vec<_> = (0..=10).map(|n| format!("{:.1}", f64::from(n) / 10.0)).collect();
    assert_eq!(times(&folder, "probe.csv"), expected);

    run(&folder, "case.ini", &["--set", "solver-time-integrator.tend=0.85", "-o", "short"])
        .succeeds();
    assert_eq!(times(&folder, "short/probe.csv")[8..], ["0.8", "0.85"]);
    // A last step of 0.001 would magnify the error in the pressure, so the step before absorbs it.
    run(&folder, "case.ini", &["--set", "tend=0.801", "-o", "sliver"]).succeeds();
    assert_eq!(times(&folder, "sliver/probe.csv")[7..], ["0.7", "0.801"]);
    let expected = ["a-0.00.pyfrs", "a-0.40.pyfrs", "a-0.80.pyfrs", "a-0.85.pyfrs"];
    assert_eq!(folder.list("short/new/deep", ".pyfrs"), expected);
    assert_eq!(folder.list("short/new/deep", ".pyfrm"), ["channel.pyfrm"]);
}

#[test]
fn forces_need_no_rule_and_find_a_boundary_in_any_letter_case() {
    let plugins = "[soln-plugin-fluidforce-Top]\nnsteps = 4\nfile = top.csv\nmorigin = (0, 0.5)\n\
                   [soln-plugin-fluidforce-bottom]\nnsteps = 4\nfile = bottom.csv\n";
    let folder = channel("case.ini", &ini(plugins));
    run(&folder, "case.ini", &[]).succeeds();
    let (header, rows) = table(&folder, "top.csv");
    assert_eq!(header, "t,px,py,mpz,vx,vy,mvz");
    assert_near(&rows[0], &[0.0, 0.0, 1.6, 16.0 / 15.0, 0.8, 0.0, -0.4], 1e-12);
    assert_eq!(header_of(&folder, "bottom.csv"), "t,px,py,vx,vy");
    assert_eq!(times(&folder, "bottom.csv"), ["0.0", "0.4", "0.8"]);
}

#[test]
fn inviscid_forces_have_no_viscous_columns() {
    let case = ini("[soln-plugin-fluidforce-top]\nnsteps = 1\nfile = top.csv\nmorigin = (0, 0)\n");
    let case = case.replace("ac-navier-stokes", "ac-euler").replace("no-slp-wall", "slp-wall");
    let folder = channel("case.ini", &case);
    run(&folder, "case.ini", &[]).succeeds();
    assert_eq!(header_of(&folder, "top.csv"), "t,px,py,mpz");
}

#[test]
fn integrals_and_norms_are_exact_on_polynomials() {
    let plugins = "[soln-plugin-integrate]\nnsteps = 10\nfile = plain.csv\nquad-deg = 6\n\
                   int-E = u*u\nint-w = y*(grad_v_x - grad_u_y)\n\
                   [soln-plugin-integrate-part]\nnsteps = 10\nfile = part.csv\nint-p = p\n\
                   region = box((0, 0), (2, 1)) - box((1, -1), (3, 2))\n\
                   [soln-plugin-integrate-norm]\nnsteps = 10\nfile = norm.csv\nint-a = -3\nnorm = 4\n\
                   [soln-plugin-integrate-max]\nnsteps = 10\nfile = max.csv\nint-a = -3\nnorm = inf\n";
    let folder = channel("case.ini", &ini(plugins));
    run(&folder, "case.ini", &[]).succeeds();
    let (header, rows) = table(&folder, "plain.csv");
    assert_eq!(header, "t,int-E,int-w");
    assert_near(&rows[0], &[0.0, 16.0 / 15.0, 4.0 / 3.0], 1e-12);
    for (file, value) in [("part.csv", 1.2), ("norm.csv", 3.0 * 2f64.powf(0.25)), ("max.csv", 3.0)]
    {
        assert_near(&rows_of(&folder, file)[0], &[0.0, value], 1e-12);
    }
}

#[test]
fn iterations_and_residuals_are_listed_and_the_cap_is_reported_once() {
    let plugins = "[soln-plugin-pseudostats]\nfile = inner.csv\n\
                   [soln-plugin-residual]\nnsteps = 5\nfile = residual.csv\n";
    let folder = channel("case.ini", &ini(plugins).replace("p = 0.8*(2 - x)", "p = 0"));
    let outcome = run(&folder, "case.ini", &[]).succeeds().says("with a residual of");
    assert_eq!(outcome.stderr.matches("warning:").count(), 1, "{}", outcome.stderr);
    let summary = folder.json("summary.json");
    assert_eq!(
        (summary["unconverged_steps"].as_u64(), summary["iterations_per_stage"].as_f64()),
        (Some(10), Some(3.0))
    );

    let text = folder.read("inner.csv");
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!([lines[0], lines[1], lines[10]], ["n,t,i,p,u,v", "1,0.0,1,-,-,-", "10,0.1,1,-,-,-"]);
    // A header, and 10 steps × 3 stages × 3 iterations.
    assert!(lines.len() == 91 && lines[90].starts_with("90,0.9,3,") && !lines[90].ends_with('-'));
    assert_eq!(header_of(&folder, "residual.csv"), "t,p,u,v");
    assert_eq!(times(&folder, "residual.csv"), ["0.5", "1.0"]);
}

#[test]
fn hdf5_tables_hold_the_same_numbers_as_csv_files() {
    let csv_section_and_hdf5_keys = |section: &str, name: &str, keys: &str| {
        let hdf5 = format!("file = all.h5\nfile-format = hdf5\nfile-dataset = {name}");
        (format!("[soln-plugin-{section}]\nnsteps = 2\n{keys}\nfile = {name}.csv\n"), hdf5)
    };
    let points = "samp-pts = [(0.7, 0.25), (1.2, 0.6)]\nsample-gradients = true";
    let tables = [
        csv_section_and_hdf5_keys("sampler", "probes", points),
        csv_section_and_hdf5_keys("fluidforce-top", "forces", ""),
    ];
    let folder =
        channel("text.ini", &ini(&tables.iter().map(|(text, _)| text.clone()).collect::<String>()));
    let binary =
        tables.map(|(text, hdf5)| format!("{}{hdf5}\n", &text[..text.find("file =").unwrap()]));
    folder.write("binary.ini", ini(&binary.concat()));
    run(&folder, "text.ini", &[]).succeeds();
    run(&folder, "binary.ini", &[]).succeeds();

    let read = |name| dataset(&folder, "all.h5", name);
    let flat = |name| read(name).into_iter().collect::<Vec<_>>();
    assert_eq!((read("forces").shape(), read("probes").shape()), (&[6, 5][..], &[6, 2, 9][..]));
    assert_eq!(flat("forces"), rows_of(&folder, "forces.csv").concat());
    let (_, rows) = table(&folder, "probes.csv");
    assert_eq!(
        flat("probes"),
        rows.iter().flat_map(|row| row[PROBE_LABELS..].to_vec()).collect::<Vec<_>>()
    );
    assert_eq!(flat("probes_t"), [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]);
    assert_eq!(flat("probes_p"), [0.7, 0.25, 1.2, 0.6]);
}

#[test]
fn regions_select_the_expected_elements() {
    // Quadrilaterals and pairs of triangles alternate, in columns 0.5 wide and two cells high.
    // Each region comes with its expected numbers of quadrilaterals and triangles.
    let regions = [
        ("region = inlet", [2, 0]),
        ("region = inlet\nregion-expand = 2", [2, 4]),
        ("region = sphere((1.25, 0.25), 0.1)", [1, 0]),
        ("region = cylinder((0.1, 0.25), (1.3, 0.25), 0.01) - box((0, 0), (0.6, 1))", [1, 2]),
        ("region = box((0.2, -1.3), (0.8, -1.2), rot=90)", [2, 0]),
        ("region = box((0, 0), (2, 1))\nregion-type = surface", [4, 5]),
    ];
    let writer = |(number, (keys, _))| {
        format!(
            "[soln-plugin-writer-{number}]\ndt-out = 1\nbasename = r{number}-{{n}}\nwrite-gradients = true\n{keys}\n"
        )
    };
    let folder =
        channel("case.ini", &ini(&regions.into_iter().enumerate().map(writer).collect::<String>()));
    run(&folder, "case.ini", &[]).succeeds();
    for (number, (keys, expected)) in regions.into_iter().enumerate() {
        let file = hdf5(&folder, &format!("r{number}-1.pyfrs"));
        let shapes = ["soln/p2-quad", "soln/p2-tri"]
            .map(|name| file.dataset(name).map(|dataset| dataset.shape()));
        assert_eq!(shapes[0].as_ref().unwrap()[1], 9, "p, u, v and their six derivatives");
        assert_eq!(shapes.map(|shape| shape.map_or(0, |shape| shape[0])), expected, "{keys}");
    }
}

#[test]
fn a_restart_without_stored_history_schedules_outputs_from_its_own_time() {
    let writer = "[soln-plugin-writer]\ndt-out = 0.1\nbasename = a-{n:02d}\n";
    let folder = channel("first.ini", &ini(writer).replace("tend = 1", "tend = 0.1"));
    run(&folder, "first.ini", &[]).succeeds();
    // Without the HDF5 group `solver` and our name as its creator, the snapshot is like one of PyFR's.
    let mut options = hdf5::File::with_options();
    let file =
        options.with_fapl(|a| a.file_locking(false)).open_rw(folder.path("a-01.pyfrs")).unwrap();
    file.unlink("solver").unwrap();
    file.unlink("creator").unwrap();
    file.close().unwrap();

    let average = "[soln-plugin-tavg]\nnsteps = 1\ndt-out = 0.04\ntstart = 0.1\nbasename = m-{n}\navg-u = u\n";
    let case = ini(&[PROBE, &writer.replace("0.1", "0.08"), average].concat());
    folder.write("second.ini", case.replace("tend = 1\ndt = 0.1", "tend = 0.26\ndt = 0.04"));
    folder.solver(["restart", "-b", "cpu", "channel.pyfrm", "a-01.pyfrs", "second.ini"]).succeeds();
    assert_eq!(times(&folder, "probe.csv"), ["0.14", "0.18", "0.22", "0.26"]);
    assert!(stats(&folder, "a-02.pyfrs").contains("tcurr = 0.18\n"));
    assert!(stats(&folder, "a-03.pyfrs").contains("tcurr = 0.26\n"));
    assert!(stats(&folder, "m-0.pyfrs").contains("range = [(0.1, 0.14)]"));
    assert!(dataset(&folder, "m-0.pyfrs", "tavg/p2-quad").iter().all(|u| (0.0..1.1).contains(u)));
}

#[test]
fn the_coefficients_of_an_ini_case_are_its_plugins_forces() {
    let plugin = "[soln-plugin-fluidforce-top]\nnsteps = 10\nfile = top.csv\n";
    let folder = channel("case.ini", &ini(plugin));
    // This initial state violates no-slip, so PyFR's force formula and the common flux differ.
    run(&folder, "case.ini", &["--set", "soln-ics.u=1"]).succeeds();
    let [forces, coefficients] =
        ["top.csv", "forces-top.csv"].map(|file| rows_of(&folder, file).pop().unwrap());
    let ([_, px, py, vx, vy], [_, cd, cl, ..]) = (&forces[..], &coefficients[..]) else {
        panic!("{forces:?}")
    };
    // The coefficients of an INI case use ½U²L = 0.5.
    assert_near(&[*cd, *cl], &[2.0 * (px + vx), 2.0 * (py + vy)], 1e-12);
}
