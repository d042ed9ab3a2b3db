//! `solver plot`. The values in a picture are tested in `solver-report`.

use std::fs;
use std::ops::Range;

use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Precision;
use solver_io::fields::Fields;
use solver_io::snapshot::{Snapshot, SnapshotMetadata, write_snapshot};
use solver_report::picture::WIDTHS;

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::status::BAD_INPUT;

/// Where a PNG file has the letters `PNG`, and its width as a big-endian `u32`.
const PNG_SIGNATURE: Range<usize> = 1..4;
const PNG_WIDTH: Range<usize> = 16..20;

#[test]
fn fields_and_flags_give_distinct_pngs_and_a_series_gives_a_gif() {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    let plot = |line: &str, file: &str| {
        solver(&folder, &format!("plot --width 400 {line}"), &[]).succeeds().says(file);
        fs::read(folder.path(file)).unwrap()
    };
    let fields = ["vorticity", "speed", "pressure", "streamlines", "mesh", "u"];
    let by_field = fields.map(|field| {
        plot(&format!("-f {field} {LAST_SNAPSHOT}"), &format!("flow-0.2-{field}.png"))
    });
    let mut files = by_field.to_vec();
    for flag in [
        "--edges",
        "--range -1,1",
        "--view 0,1,0,0.5",
        "-f resolution",
        "-f v",
        "--contours 5",
        "--levels -1,1",
        "--colour-map Greys",
        "--colour-map none",
        "--no-title",
        "--title a",
        "--label b",
        "--text-size 2",
    ] {
        files.push(plot(&format!("{flag} -o a.png {LAST_SNAPSHOT}"), "a.png"));
    }
    for (index, file) in files.iter().enumerate() {
        assert_eq!(file[PNG_SIGNATURE], *b"PNG");
        assert_eq!(file[PNG_WIDTH], 400u32.to_be_bytes());
        assert!(!files[..index].contains(file), "picture {index} repeats another");
    }
    let [vorticity_png, .., mesh_png, _] = by_field;
    assert!(
        plot(&format!("--mesh channel.msh {LAST_SNAPSHOT}"), "flow-0.2-vorticity.png")
            == vorticity_png
    );
    assert!(plot("channel.msh", "channel-mesh.png") == mesh_png);

    let series = plot("flow-0.0.pyfrs flow-0.1.pyfrs flow-0.2.pyfrs", "flow-0.2-vorticity.gif");
    assert!(series.starts_with(b"GIF89a"));
    assert!(plot("-o b.gif flow-0.2.pyfrs flow-0.0.pyfrs flow-0.1.pyfrs", "b.gif") == series);
}

#[test]
fn a_wavemaker_is_drawn_and_exported_without_a_flag() {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    let flow = Snapshot::read(&folder.path(LAST_SNAPSHOT)).unwrap();
    let (mesh, bases) = (flow.read_named_mesh().unwrap().mesh, &flow.bases);
    let mut values = Nodal::zeros(1, mesh.elements().iter().map(|e| bases[e.shape].points().len()));
    values.element_mut(1).fill(1.0);
    let fields =
        Fields::averages(&mesh, bases, Elements::All, 0.0, vec!["wavemaker".into()], &values);
    let metadata = SnapshotMetadata {
        mesh_uuid: &flow.mesh_uuid,
        mesh_path: flow.mesh_path.as_ref().unwrap(),
        config: &format!("[solver]\norder = {}\n", bases[mesh.elements()[0].shape].order()),
        case: &flow.case,
        stats: "",
        precision: Precision::Single,
        checkpoint: None,
    };
    write_snapshot(&folder.path("wavemaker-1.pyfrs"), &fields, &metadata).unwrap();

    let solver = |line: &str| solver(&folder, line, &[]);
    solver("plot --width 400 wavemaker-1.pyfrs").succeeds().says("wavemaker-1.png");
    solver("plot --width 400 -f mesh wavemaker-1.pyfrs").succeeds().says("wavemaker-1-mesh.png");
    solver("plot -f speed wavemaker-1.pyfrs").exits(BAD_INPUT).says("`speed` needs a flow");
    solver("plot -f wavemaker flow-0.2.pyfrs").exits(BAD_INPUT).says("holds no wavemaker");
    solver("export channel.msh wavemaker-1.pyfrs w.vtu").succeeds();
    let vtu = fs::read(folder.path("w.vtu")).unwrap();
    assert!(String::from_utf8_lossy(&vtu).to_lowercase().contains(r#"name="wavemaker""#));
}

#[test]
fn bad_arguments_are_named_in_the_error_and_write_no_file() {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    solver(&folder, "example cylinder", &[]).succeeds();
    let before = folder.list(".", "");
    let min_width = WIDTHS.start().to_string();
    for (line, cause) in [
        ("absent.pyfrs", "absent.pyfrs"),
        ("case.ini", "case.ini"),
        ("channel.msh flow-0.2.pyfrs", "--mesh"),
        ("--mesh cylinder.msh flow-0.2.pyfrs", "mesh"),
        ("-o flow-0.1.pyfrs flow-0.2.pyfrs", ".png or .gif"),
        ("-o a.png flow-0.1.pyfrs flow-0.2.pyfrs", "one snapshot"),
        ("--view 5,6,0,1 flow-0.2.pyfrs", "outside the mesh"),
        ("--view 1,0,0,1 flow-0.2.pyfrs", "ascending"),
        ("--range 0,nan flow-0.2.pyfrs", "higher"),
        ("--width 1 flow-0.2.pyfrs", &min_width),
    ] {
        solver(&folder, &format!("plot {line}"), &[]).exits(BAD_INPUT).says(cause);
    }
    assert_eq!(folder.list(".", ""), before);
}
