//! Reads the file that `SOLVER_OPENCL_TRACE` names, and judges the teardown in it.

use std::collections::HashSet;
use std::path::Path;

/// What is released, in the order that drivers are known to survive.
const ORDER: [&str; 6] = ["Event", "Kernel", "Program", "MemObject", "CommandQueue", "Context"];

/// The lines of a trace: `call`, `fault` or `new`, then a function and an object.
pub struct Trace(Vec<[String; 3]>);

impl Trace {
    /// Reads one.
    pub fn read(path: &Path) -> Self {
        let fields = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
        let text = std::fs::read_to_string(path).unwrap();
        Self(text.lines().map(|line| fields(line).try_into().unwrap()).collect())
    }

    /// The functions that were called, in order.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|[kind, ..]| kind != "new").map(|[_, name, _]| name.as_str())
    }

    /// The function that was made to fail.
    pub fn fault(&self) -> Option<&str> {
        self.0.iter().find(|[kind, ..]| kind == "fault").map(|[_, name, _]| name.as_str())
    }

    /// Asserts that each object was released once, and that the trace ends with a drained queue
    /// and releases in the right order. Returns the kinds that were released at the end.
    #[track_caller]
    pub fn teardown(&self) -> Vec<&'static str> {
        let (mut alive, mut gone) = (HashSet::new(), HashSet::new());
        for [kind, name, object] in &self.0 {
            if kind == "new" {
                alive.insert(object);
                gone.remove(object);
            } else if name.starts_with("clRelease") && name != "clReleaseEvent" {
                assert!(alive.remove(object), "{name} of {object}, which is not alive");
                gone.insert(object);
            } else if name.starts_with("clEnqueue") || name == "clSetKernelArg" {
                assert!(!gone.contains(object), "{name} of {object}, which was released");
            }
        }
        assert!(alive.is_empty(), "never released: {alive:?}");

        let calls: Vec<_> = self.calls().collect();
        let start = calls.iter().rposition(|name| !name.starts_with("clRelease")).unwrap();
        let rank = |name: &&str| ORDER.iter().position(|kind| name.ends_with(kind)).unwrap();
        let mut ranks: Vec<_> = calls[start + 1..].iter().map(rank).collect();
        assert!(ranks.is_sorted(), "released out of order: {:?}", &calls[start..]);
        ranks.dedup();
        let kinds: Vec<_> = ranks.into_iter().map(|rank| ORDER[rank]).collect();
        if kinds.contains(&"CommandQueue") {
            assert_eq!(calls[start], "clFinish", "the queue was not drained");
        }
        kinds
    }
}
