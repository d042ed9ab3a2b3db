//! Reading, writing and comparing snapshots.

use std::fs;
use std::path::Path;

use solver_core::flow::Checkpoint;
use solver_core::mesh::{Grid, Sides, Tiling};
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::{Precision, Problem};
use solver_core::variables::{NVARS, P, U};
use solver_io::case::{Case, Format};
use solver_io::fields::{FieldKind, Fields};
use solver_io::mesh::MeshFile;
use solver_io::snapshot::{Snapshot, SnapshotMetadata, write_snapshot};

use crate::support::{
    ELEMENTS, QUADRILATERALS, WITHOUT_PERIODIC, assert_contains, bases, data, exact, exact_state,
    names, read, sample,
};

fn problem(order: usize) -> Problem {
    let text =
        format!("[fluid]\nviscosity = 1\n[space]\norder = {order}\n[time]\nend = 1\nstep = 1\n");
    Case::parse(&text, Format::Toml, Path::new("case.toml"), &[]).unwrap().problem
}

fn checkpoint(file: &MeshFile) -> Checkpoint {
    let coarse = sample(&file.mesh, &bases(0), 0..ELEMENTS, |_| [0.1, -0.0]);
    Checkpoint {
        time: 0.5,
        steps: u64::MAX,
        state: exact_state(&file.mesh, 2),
        scalars: [("a/b é".into(), 0.1 + 0.2), ("far".into(), f64::INFINITY)].into(),
        fields: [("coarse".into(), coarse), ("none".into(), Nodal::zeros(NVARS, []))].into(),
        output_state: [("drag".into(), vec![1.0 / 3.0, 1e-300]), ("empty".into(), Vec::new())]
            .into(),
    }
}

fn metadata<'a>(file: &'a MeshFile, mesh_path: &'a Path) -> SnapshotMetadata<'a> {
    SnapshotMetadata {
        mesh_uuid: &file.uuid,
        mesh_path,
        config: "[solver]\norder = 2\n",
        case: "# déjà vu",
        stats: "",
        precision: Precision::Double,
        checkpoint: None,
    }
}

fn round_trip(fields: &Fields, metadata: &SnapshotMetadata) -> Snapshot {
    let folder = tempfile::tempdir().unwrap();
    write_snapshot(&folder.path().join("a.pyfrs"), fields, metadata).unwrap();
    Snapshot::read(&folder.path().join("a.pyfrs")).unwrap()
}

fn state_snapshot(file: &MeshFile, order: usize, state: &Nodal) -> Snapshot {
    let config = format!("[solver]\norder = {order}\n");
    let metadata = SnapshotMetadata { config: &config, ..metadata(file, Path::new("a.pyfrm")) };
    round_trip(
        &Fields::state(&file.mesh, &bases(order), Elements::All, 0.5, names(), (state, None)),
        &metadata,
    )
}

#[track_caller]
fn assert_close(one: &Nodal, other: &Nodal, tolerance: f64) {
    assert_eq!(one.values().len(), other.values().len());
    let error =
        one.values().iter().zip(other.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(error < tolerance, "{error:e}");
}

#[test]
fn stored_snapshots_restart_at_any_order() {
    // The snapshot of PyFR 3.1 is in single precision.
    for (stem, tolerance) in [("pyfr-3.1", 1e-5), ("pyfr-2.0.3", 1e-12), ("version-1", 1e-12)] {
        let mesh = read(&format!("{stem}.pyfrm"), &[]);
        let snapshot = Snapshot::read(&data(&format!("{stem}.pyfrs"))).unwrap();
        for order in [1, 2, 5] {
            let restart = snapshot.clone().into_checkpoint(&mesh, &problem(order)).unwrap();
            assert_eq!(restart.time, 0.5);
            assert_close(&restart.state, &exact_state(&mesh.mesh, order), tolerance);
        }
    }
}

#[test]
fn version_1_keeps_its_history_and_finds_its_mesh() {
    let mesh = read("v22.msh", WITHOUT_PERIODIC);
    let snapshot = Snapshot::read(&data("version-1.pyfrs")).unwrap();
    assert_eq!(
        (snapshot.mesh_path.clone(), snapshot.case.as_str()),
        (Some(data("version-1.pyfrm")), "# déjà vu")
    );
    let restart = snapshot.into_checkpoint(&mesh, &problem(2)).unwrap();
    let expected = checkpoint(&mesh);
    assert_eq!(Checkpoint { state: expected.state.clone(), ..restart }, expected);
}

#[test]
fn a_checkpoint_reads_back_exactly_for_any_precision_and_region() {
    let (file, bases) = (read("v22.msh", WITHOUT_PERIODIC), bases(2));
    let saved = checkpoint(&file);
    let gradient = sample(&file.mesh, &bases, 0..ELEMENTS, |_| [1.0, -1.0, -1.0, 2.0, 5.0, 1.0]);
    let region_state = sample(&file.mesh, &bases, [30, 2].into_iter(), exact);
    let choices = [
        (Elements::All, &saved.state, None),
        (Elements::All, &saved.state, Some(&gradient)),
        (Elements::Only(&[30, 2]), &region_state, None),
    ];
    for (elements, state, gradient) in choices {
        for precision in [Precision::Single, Precision::Double] {
            let metadata = SnapshotMetadata {
                precision,
                checkpoint: Some(&saved),
                ..metadata(&file, Path::new("a.pyfrm"))
            };
            let snapshot = round_trip(
                &Fields::state(&file.mesh, &bases, elements, 0.5, names(), (state, gradient)),
                &metadata,
            );
            assert_eq!(snapshot.into_checkpoint(&file, &problem(2)).unwrap(), saved);
        }
    }
}

#[test]
fn a_state_starts_a_case_on_another_mesh() {
    let source = read("pyfr-2.0.3.pyfrm", &[]);
    let grid = Grid {
        cells: [2, 3],
        tiling: Tiling::Mixed,
        geometry_order: 1,
        sides: [Sides::Periodic; 2],
    };
    let target = grid.mesh(|[x, y]| [1.5 + 1.5 * x, 2.0 * y]).unwrap();
    let snapshot = Snapshot::read(&data("pyfr-2.0.3.pyfrs")).unwrap();
    for mesh in [&target, &source.mesh] {
        let start = snapshot.initial_state_on(&source, mesh, &problem(3)).unwrap();
        assert_eq!((start.time, start.steps), (0.0, 0));
        assert_close(&start.state, &exact_state(mesh, 3), 1e-11);
    }
}

#[test]
fn snapshots_without_a_usable_state_are_refused_for_a_restart() {
    let (file, bases) = (read("v22.msh", WITHOUT_PERIODIC), bases(2));
    let metadata = metadata(&file, Path::new("a.pyfrm"));
    let refusal = |snapshot: Snapshot| snapshot.into_checkpoint(&file, &problem(2)).unwrap_err();
    assert_contains(
        &refusal(Snapshot::read(&data("pyfr-3.1.pyfrs")).unwrap()),
        &["another mesh", ".pyfrm"],
    );

    let quadrilaterals: Vec<u32> = (0..QUADRILATERALS as u32).collect();
    let region_state = sample(&file.mesh, &bases, 0..QUADRILATERALS, exact);
    let region = Fields::state(
        &file.mesh,
        &bases,
        Elements::Only(&quadrilaterals),
        0.5,
        names(),
        (&region_state, None),
    );
    assert_contains(&refusal(round_trip(&region, &metadata)), &["only a region"]);

    let mut state = exact_state(&file.mesh, 2);
    let names = ["avg-p", "avg-u", "avg-v"].map(str::to_owned).into();
    let averages = round_trip(
        &Fields::averages(&file.mesh, &bases, Elements::All, 0.5, names, &state),
        &metadata,
    );
    assert_eq!(averages.kind, FieldKind::Averages);
    assert_contains(&refusal(averages), &["avg-u", "not p, u and v"]);

    state.values_mut()[7] = f64::NAN;
    assert_contains(&refusal(state_snapshot(&file, 2, &state)), &["not finite"]);
    for (name, cause) in
        [("pyfr-3.1.pyfrm", "is a mesh"), ("v22.msh", "HDF5"), ("absent", "cannot read")]
    {
        assert_contains(&Snapshot::read(&data(name)).unwrap_err(), &[name, cause]);
    }
}

#[test]
fn a_comparison_finds_the_greatest_difference_and_any_nan() {
    let file = read("v22.msh", WITHOUT_PERIODIC);
    let mut state = exact_state(&file.mesh, 2);
    let original = state_snapshot(&file, 2, &state);
    let greatest = |other: &Snapshot| original.compare(other).unwrap().greatest();
    assert_eq!(greatest(&original), 0.0);
    assert!(greatest(&state_snapshot(&file, 4, &exact_state(&file.mesh, 4))) < 1e-12);
    assert!(greatest(&Snapshot::read(&data("pyfr-3.1.pyfrs")).unwrap()) < 1e-5);

    state.element_mut(10)[NVARS + U] += 0.25;
    let changed =
        original.compare(&state_snapshot(&file, 2, &state)).unwrap().differences.remove(U);
    assert_eq!(changed.field, "u");
    assert!((changed.greatest - 0.25).abs() < 1e-14);
    state.element_mut(3)[P] = f64::NAN;
    assert_eq!(greatest(&state_snapshot(&file, 2, &state)), f64::INFINITY);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pyfrs");
    fs::write(&path, "old").unwrap();
    let failure = solver_io::files::replace(&path, |temporary| {
        fs::write(temporary, "half")?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert_contains(&failure.unwrap_err(), &["a.pyfrs", "no storage space"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_block_of_zeros_anywhere_is_noticed_or_harmless() {
    let (file, folder) = (read("v41.msh", WITHOUT_PERIODIC), tempfile::tempdir().unwrap());
    let (path, saved, bases) = (folder.path().join("a.pyfrs"), checkpoint(&file), bases(2));
    let metadata = SnapshotMetadata { checkpoint: Some(&saved), ..metadata(&file, Path::new("a")) };
    let fields =
        Fields::state(&file.mesh, &bases, Elements::All, 0.5, names(), (&saved.state, None));
    write_snapshot(&path, &fields, &metadata).unwrap();
    let contents = || Snapshot::read(&path).map(|snapshot| format!("{snapshot:?}"));
    let (intact, expected, mut noticed) = (fs::read(&path).unwrap(), contents().unwrap(), 0);
    for (length, stride) in [(4096, 88), (8, 56)] {
        for start in (0..intact.len()).step_by(stride) {
            let mut bytes = intact.clone();
            bytes[start..intact.len().min(start + length)].fill(0);
            fs::write(&path, bytes).unwrap();
            match contents() {
                Ok(found) => assert!(found == expected, "{length} bytes at {start}"),
                Err(_) => noticed += 1,
            }
        }
    }
    assert!(noticed > intact.len() / 88, "{noticed}");
}
