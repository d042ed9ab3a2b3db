//! Reading and writing `.pyfrm` meshes.

use std::fs;

use solver_io::mesh::{MeshFile, MeshOptions, read_mesh, read_point_set};

use crate::support::{
    ALL_BOUNDARIES, WITHOUT_PERIODIC, assert_contains, data, face_signatures, options, read,
    read_bytes,
};

#[test]
fn stored_meshes_equal_the_gmsh_file_that_they_were_made_of() {
    let source = read("v22.msh", WITHOUT_PERIODIC);
    for (name, is_reusable_pyfrm) in
        [("pyfr-3.1.pyfrm", true), ("pyfr-2.0.3.pyfrm", false), ("version-1.pyfrm", true)]
    {
        let file = read(name, &[]);
        assert_eq!(
            (face_signatures(&file.mesh), file.is_reusable_pyfrm),
            (face_signatures(&source.mesh), is_reusable_pyfrm),
            "{name}"
        );
    }
    assert_eq!(read("version-1.pyfrm", &[]).uuid, source.uuid);
}

#[test]
fn a_written_mesh_reads_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/café.pyfrm");
    let plate = ["inlet", "outlet", "solid", "fin"];
    let sources = [
        ("order4.msh", WITHOUT_PERIODIC),
        ("clockwise.msh", ALL_BOUNDARIES),
        ("v41-overlapping.msh", &plate),
        ("pyfr-2.0.3.pyfrm", ALL_BOUNDARIES),
    ];
    for (name, boundaries) in sources {
        let source = read(name, boundaries);
        source.write_pyfrm(&path).unwrap();
        let copy = read_mesh(&path, &MeshOptions::default()).unwrap();
        let parts = |file: &MeshFile| {
            let mesh = &file.mesh;
            let elements = mesh.elements().iter().enumerate();
            let elements = elements
                .map(|(i, e)| (mesh.node_indices(i).to_vec(), e.curved, e.across().to_vec()));
            (
                file.uuid.clone(),
                mesh.nodes().to_vec(),
                mesh.boundaries().to_vec(),
                elements.collect::<Vec<_>>(),
            )
        };
        assert_eq!(parts(&copy), parts(&source), "{name}");
    }
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn the_case_decides_the_periodic_joins_of_an_imported_mesh() {
    let imported = tempfile::NamedTempFile::new().unwrap();
    read_mesh(&data("v41.msh"), &MeshOptions::default())
        .unwrap()
        .write_pyfrm(imported.path())
        .unwrap();
    for boundaries in [ALL_BOUNDARIES, WITHOUT_PERIODIC] {
        let copy = read_mesh(imported.path(), &options(boundaries)).unwrap();
        assert_eq!(face_signatures(&copy.mesh), face_signatures(&read("v41.msh", boundaries).mesh));
    }
}

#[test]
fn written_records_have_the_same_types_as_pyfrs() {
    let copy = tempfile::NamedTempFile::new().unwrap();
    read("v22.msh", WITHOUT_PERIODIC).write_pyfrm(copy.path()).unwrap();
    let files = [copy.path(), &data("pyfr-3.1.pyfrm")].map(|path| {
        hdf5::File::with_options()
            .with_fapl(|access| access.file_locking(false))
            .open(path)
            .unwrap()
    });
    for name in ["nodes", "eles/tri", "eles/quad", "partitionings/1/eles", "version"] {
        let [our_type, pyfr_type] =
            files.each_ref().map(|file| file.dataset(name).unwrap().dtype().unwrap());
        assert_eq!(our_type.to_descriptor().unwrap(), pyfr_type.to_descriptor().unwrap(), "{name}");
    }
}

#[test]
fn a_mesh_is_scaled_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scaled.pyfrm");
    let millimetres = MeshOptions { scale: 1e-3, ..options(ALL_BOUNDARIES) };
    for name in ["v41.msh", "pyfr-3.1.pyfrm"] {
        let scaled = read_mesh(&data(name), &millimetres).unwrap();
        assert_eq!(scaled.mesh.extent().max, [3e-3, 2e-3]);
        assert!(!scaled.is_reusable_pyfrm && scaled.uuid != read(name, ALL_BOUNDARIES).uuid);
        scaled.write_pyfrm(&path).unwrap();
        for options in [&millimetres, &MeshOptions::default()] {
            let reread = read_mesh(&path, options).unwrap();
            assert_eq!((reread.mesh.nodes(), &reread.uuid), (scaled.mesh.nodes(), &scaled.uuid));
        }
    }
    for scale in [0.0, -1.0, 1e300, f64::NAN] {
        assert_contains(
            &read_mesh(&path, &MeshOptions { scale, ..options(ALL_BOUNDARIES) }).unwrap_err(),
            &["the scale"],
        );
    }
}

#[test]
fn stored_point_sets_are_found_by_name() {
    let mesh = data("pyfr-3.1.pyfrm");
    assert_eq!(read_point_set(&mesh, "wake").unwrap(), [[2.0, 1.0], [0.1, 0.2]]);
    assert_contains(&read_point_set(&mesh, "wall").unwrap_err(), &["`wall`"]);
}

#[test]
fn other_hdf5_files_are_refused() {
    for name in ["pyfr-3.1.pyfrs", "pyfr-2.0.3.pyfrs"] {
        assert_contains(
            &read_mesh(&data(name), &options(ALL_BOUNDARIES)).unwrap_err(),
            &[name, "is a snapshot"],
        );
    }
    let bytes = fs::read(data("version-1.pyfrm")).unwrap();
    assert_contains(
        &read_bytes(&bytes[..bytes.len() / 2], ALL_BOUNDARIES).unwrap_err(),
        &["not a complete HDF5 file"],
    );

    let edited = |edit: fn(&hdf5::File)| {
        let copy = tempfile::NamedTempFile::new().unwrap();
        fs::write(&copy, &bytes).unwrap();
        edit(&hdf5::File::open_rw(&copy).unwrap());
        read_mesh(copy.path(), &options(ALL_BOUNDARIES)).unwrap_err()
    };
    let newer = edited(|file| file.dataset("solver/version").unwrap().write_scalar(&2).unwrap());
    assert_contains(&newer, &["format version 2"]);
    let huge = edited(|file| {
        file.unlink("nodes").unwrap();
        file.new_dataset::<f64>().shape(1 << 40).create("nodes").unwrap();
    });
    assert_contains(&huge, &["`nodes` announces [1099511627776]"]);
}
