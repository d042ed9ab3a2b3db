//! Reads the file that `SOLVER_OPENCL_TRACE` names, and checks how OpenCL objects were released.

use std::collections::HashSet;
use std::path::Path;

/// The kinds of OpenCL object, in the order of release that drivers are known to survive.
const RELEASE_ORDER: [&str; 6] =
    ["Event", "Kernel", "Program", "MemObject", "CommandQueue", "Context"];

/// The kinds that a whole run releases at its end, in order.
pub const ALL_OBJECT_KINDS: [&str; 5] =
    ["Kernel", "Program", "MemObject", "CommandQueue", "Context"];

pub struct Trace {
    /// Each line has its kind (`call`, `fault` or `new`), a function and an object.
    lines: Vec<[String; 3]>,
}

impl Trace {
    pub fn read(path: &Path) -> Self {
        let fields = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
        let text = std::fs::read_to_string(path).unwrap();
        Self { lines: text.lines().map(|line| fields(line).try_into().unwrap()).collect() }
    }

    /// The functions that were called, in order.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|[kind, ..]| kind != "new").map(|[_, name, _]| name.as_str())
    }

    /// The function that was made to fail.
    pub fn fault(&self) -> Option<&str> {
        self.lines.iter().find(|[kind, ..]| kind == "fault").map(|[_, name, _]| name.as_str())
    }

    /// Asserts that each object was released once, and that the trace ends with a drained queue
    /// and releases in the right order. Returns the kinds that were released at the end.
    #[track_caller]
    pub fn assert_clean_teardown(&self) -> Vec<&'static str> {
        let (mut alive, mut released) = (HashSet::new(), HashSet::new());
        for [kind, name, object] in &self.lines {
            if kind == "new" {
                alive.insert(object);
                released.remove(object);
            } else if name.starts_with("clRelease") && name != "clReleaseEvent" {
                assert!(alive.remove(object), "{name} of {object}, which is not alive");
                released.insert(object);
            } else if name.starts_with("clEnqueue") || name == "clSetKernelArg" {
                assert!(!released.contains(object), "{name} of {object}, which was released");
            }
        }
        assert!(alive.is_empty(), "never released: {alive:?}");

        let calls: Vec<_> = self.calls().collect();
        let start = calls.iter().rposition(|name| !name.starts_with("clRelease")).unwrap();
        let position =
            |name: &&str| RELEASE_ORDER.iter().position(|kind| name.ends_with(kind)).unwrap();
        let mut positions: Vec<_> = calls[start + 1..].iter().map(position).collect();
        assert!(positions.is_sorted(), "released out of order: {:?}", &calls[start..]);
        positions.dedup();
        let kinds: Vec<_> = positions.into_iter().map(|position| RELEASE_ORDER[position]).collect();
        if kinds.contains(&"CommandQueue") {
            assert_eq!(calls[start], "clFinish", "the queue was not drained");
        }
        kinds
    }
}
