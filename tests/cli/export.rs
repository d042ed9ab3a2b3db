//! The flags of `solver export` take effect in the VTU file.

use std::fs;

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::status::BAD_INPUT;
use crate::support::{Folder, Outcome};

fn folder_with_results() -> Folder {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[]).succeeds();
    folder
}

/// Exports the last snapshot with arguments `before` and `after` the paths. Returns the VTU text.
fn export(folder: &Folder, before: &str, after: &str) -> String {
    solver(folder, &format!("export {before} channel.msh {LAST_SNAPSHOT} out.vtu {after}"), &[])
        .succeeds();
    String::from_utf8_lossy(&fs::read(folder.path("out.vtu")).unwrap()).into_owned()
}

#[test]
fn old_and_new_spellings_give_the_same_file() {
    let folder = folder_with_results();
    let spellings =
        [("", "volume"), ("-k 3", "volume --eopt order:3"), ("-d 2", "volume --eopt divisor:2")];
    let [plain, cubic, divided] = spellings.map(|(old, new)| {
        let file = export(&folder, old, "");
        assert!(file == export(&folder, new, ""), "{old} differs from {new}");
        file
    });
    // 8 triangles and 4 quadrilaterals, with 3 and 4 points each if linear, 10 and 16 if cubic.
    assert!(plain.contains("NumberOfCells=\"12\"") && plain.contains("NumberOfPoints=\"40\""));
    assert!(cubic.contains("NumberOfCells=\"12\"") && cubic.contains("NumberOfPoints=\"144\""));
    assert!(divided.contains("NumberOfCells=\"48\""));
}

#[test]
fn flags_select_fields_precision_and_boundaries() {
    let folder = folder_with_results();
    let chosen = export(&folder, "volume -f pressure -p double", "");
    assert!(
        chosen.contains("Pressure") && !chosen.contains("Velocity") && !chosen.contains("Float32")
    );
    assert!(export(&folder, "boundary", "top inlet").contains("NumberOfCells=\"6\""));
    let missing = format!("export boundary channel.msh {LAST_SNAPSHOT} out.vtu lid");
    solver(&folder, &missing, &[]).exits(BAD_INPUT).says("no boundary `lid`");
}

#[test]
fn a_batch_comes_from_a_file_or_from_standard_input() {
    let folder = folder_with_results();
    let batch =
        "\u{feff}flow-0.0.pyfrs a.vtu\r\n\r\nflow-0.1.pyfrs, b é.vtu \rflow-0.2.pyfrs\tc,d.vtu";
    folder.write("batch", batch);
    solver(&folder, "export volume -b batch channel.msh - -", &[]).succeeds();
    assert_eq!(folder.list(".", ".vtu"), ["a.vtu", "b é.vtu", "c,d.vtu"]);

    solver(&folder, "export volume channel.msh - -", &[])
        .exits(BAD_INPUT)
        .says("the batch is empty");
    folder.write("batch", "flow-0.0.pyfrs e.vtu\nflow-0.1.pyfrs\n");
    let mut piped = folder.command();
    piped.args(["export", "volume", "channel.msh", "-", "-"]);
    piped.stdin(fs::File::open(folder.path("batch")).unwrap());
    Outcome::of(&mut piped).exits(BAD_INPUT).says("standard input:2:");
    assert!(!folder.path("e.vtu").exists());
}

#[test]
fn arguments_in_the_wrong_order_overwrite_no_input() {
    let folder = folder_with_results();
    let before = [LAST_SNAPSHOT, "channel.msh"].map(|name| fs::read(folder.path(name)).unwrap());
    for line in [
        format!("export channel.msh flow-0.1.pyfrs {LAST_SNAPSHOT}"),
        format!("export -t vtk channel.msh flow-0.1.pyfrs {LAST_SNAPSHOT}"),
        "import channel.pyfrm channel.msh".to_owned(),
    ] {
        solver(&folder, &line, &[]).exits(BAD_INPUT);
    }
    assert!(
        before == [LAST_SNAPSHOT, "channel.msh"].map(|name| fs::read(folder.path(name)).unwrap())
    );
}
