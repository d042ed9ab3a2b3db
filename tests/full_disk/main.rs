//! A disk that fills at any point of a file gives an error, and leaves nothing behind.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{Folder, Outcome, SOLVER, repository};

#[test]
fn a_mesh_that_does_not_fit_is_reported() {
    let folder = Folder::new();
    for blocks in [0, 1, 4, 16, 400] {
        // With the signal ignored, a limit on the size of files fails a write as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let mut command = Command::new("sh");
        command.args(["-c", &script, "sh", SOLVER, "import"]);
        command.args([repository("meshes/cylinder.msh"), folder.path("mesh.pyfrm")]);
        Outcome::of(&mut command).exits(4).says("cannot write").says("mesh.pyfrm");
        assert_eq!(folder.list(".", ""), [""; 0]);
    }
}
