//! `solver plot`. The values in a picture are tested in `solver-report`.

use std::fs;

use crate::short::{self, LAST, run, solver};

#[test]
fn each_field_a_mesh_and_a_series_give_their_files() {
    let folder = short::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    let plot = |line: &str, file: &str| {
        solver(&folder, &format!("plot --width 400 {line}"), &[]).succeeds().says(file);
        fs::read(folder.path(file)).unwrap()
    };
    let fields = ["vorticity", "speed", "pressure", "streamlines", "mesh", "resolution"];
    let mut files: Vec<_> = fields
        .map(|field| plot(&format!("-f {field} {LAST}"), &format!("flow-0.2-{field}.png")))
        .into();
    for flag in ["--edges", "--range -1,1", "--view 0,1,0,0.5"] {
        files.push(plot(&format!("{flag} -o a.png {LAST}"), "a.png"));
    }
    for (index, file) in files.iter().enumerate() {
        assert_eq!((&file[1..4], &file[16..20]), (&b"PNG"[..], &400u32.to_be_bytes()[..]));
        assert!(!files[..index].contains(file), "picture {index} repeats another");
    }
    assert!(plot(&format!("--mesh channel.msh {LAST}"), "flow-0.2-vorticity.png") == files[0]);
    assert!(plot("channel.msh", "channel-mesh.png") == files[4]);

    let series = plot("flow-0.0.pyfrs flow-0.1.pyfrs flow-0.2.pyfrs", "flow-0.2-vorticity.gif");
    assert!(series.starts_with(b"GIF89a"));
    assert!(plot("-o b.gif flow-0.2.pyfrs flow-0.0.pyfrs flow-0.1.pyfrs", "b.gif") == series);
}

#[test]
fn a_bad_request_is_named_and_writes_nothing() {
    let folder = short::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    solver(&folder, "example cylinder", &[]).succeeds();
    let before = folder.list(".", "");
    for (line, cause) in [
        ("absent.pyfrs", "absent.pyfrs"),
        ("case.ini", "case.ini"),
        ("channel.msh flow-0.2.pyfrs", "--mesh"),
        ("--mesh cylinder.msh flow-0.2.pyfrs", "mesh"),
        ("-o flow-0.1.pyfrs flow-0.2.pyfrs", ".png or .gif"),
        ("-o a.png flow-0.1.pyfrs flow-0.2.pyfrs", "one snapshot"),
        ("--view 5,6,0,1 flow-0.2.pyfrs", "misses the mesh"),
        ("--view 1,0,0,1 flow-0.2.pyfrs", "rising"),
        ("--range 0,nan flow-0.2.pyfrs", "higher"),
        ("--width 1 flow-0.2.pyfrs", "320"),
    ] {
        solver(&folder, &format!("plot {line}"), &[]).exits(2).says(cause);
    }
    assert_eq!(folder.list(".", ""), before);
}
