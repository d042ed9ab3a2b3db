//! An intact cache saves a build, and a damaged one only causes a rebuild.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::*;
use crate::runtime::DeviceInfo;
use crate::runtime::cache::{Cache, prune};

/// Runs a kernel with the cache in `folder`, and tells whether it was built from its source.
fn builds_from_source(folder: &Path) -> bool {
    let log = NamedTempFile::new().unwrap();
    let mut device = open(&log, None).unwrap();
    device.cache = Some(Cache::new(folder.into(), device.info()));
    assert_eq!(triple(&mut device).unwrap(), TRIPLED);
    device.close().unwrap();
    let trace = Trace::read(log.path());
    trace.assert_clean_teardown();
    trace.calls().any(|name| name == "clCreateProgramWithSource")
}

#[test]
fn a_damaged_file_is_rebuilt_and_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("not/there/yet");
    assert_eq!([builds_from_source(&cache), builds_from_source(&cache)], [true, false]);
    let file = fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
    let intact = fs::read(&file).unwrap();
    let mut flipped = intact.clone();
    flipped[intact.len() - 100] ^= 1;
    for damaged in [&[], &intact[..intact.len() / 2], &flipped[..]] {
        fs::write(&file, damaged).unwrap();
        assert_eq!([builds_from_source(&cache), builds_from_source(&cache)], [true, false]);
    }
}

#[test]
fn a_file_has_the_permissions_of_any_other() {
    let folder = tempfile::tempdir().unwrap();
    Cache::new(folder.path().into(), &DeviceInfo::default()).store(SCALE, "", &[0]).unwrap();
    fs::write(folder.path().join("plain"), "").unwrap();
    let files = fs::read_dir(folder.path()).unwrap();
    let found = Vec::from_iter(files.map(|file| file.unwrap().metadata().unwrap().permissions()));
    assert!(matches!(&found[..], [a, b] if a == b), "{found:?}");
}

#[test]
fn a_binary_that_the_driver_refuses_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path().into(), pocl().info());
    cache.store(SCALE, "", &[b'x'; 4096]).unwrap();
    assert_eq!(
        [builds_from_source(folder.path()), builds_from_source(folder.path())],
        [true, false]
    );
}

#[test]
fn an_unwritable_cache_folder_is_ignored() {
    let file = NamedTempFile::new().unwrap();
    assert!(builds_from_source(&file.path().join("cache")));
}

#[test]
fn source_options_device_and_driver_are_all_in_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let cache = |name: &str, driver: &str| {
        let info = DeviceInfo { name: name.into(), driver: driver.into(), ..Default::default() };
        Cache::new(folder.path().into(), &info)
    };
    cache("a", "1").store("s", "o", b"binary").unwrap();
    assert_eq!(cache("a", "1").load("s", "o").unwrap(), b"binary");
    for [name, driver, source, options] in
        [["b", "1", "s", "o"], ["a", "2", "s", "o"], ["a", "1", "t", "o"], ["a", "1", "s", ""]]
    {
        assert_eq!(cache(name, driver).load(source, options), None);
    }
}

#[test]
fn a_reader_never_sees_a_file_that_others_are_writing() {
    let folder = tempfile::tempdir().unwrap();
    let cache = &Cache::new(folder.path().into(), &DeviceInfo::default());
    std::thread::scope(|scope| {
        for byte in 0..4 {
            scope.spawn(move || {
                for _ in 0..20 {
                    cache.store("s", "o", &[byte; 100_000]).unwrap();
                    assert_eq!(cache.load("s", "o").unwrap().len(), 100_000);
                }
            });
        }
    });
}

#[test]
fn pruning_removes_the_oldest_programs_and_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["notes.txt", "c.clbin", "a.clbin", "b.clbin"].map(|n| folder.path().join(n));
    for (path, second) in files.iter().zip(1..) {
        let file = fs::File::create(path).unwrap();
        file.set_len(10).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    }
    // Two of the three 10-byte programs fit.
    prune(folder.path(), 25).unwrap();
    assert_eq!(files.map(|path| path.exists()), [true, false, true, true]);
}
