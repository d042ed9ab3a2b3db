//! However a run on OpenCL ends, every OpenCL object is released once, and in order.

use std::sync::Arc;

use backend_opencl::Device;
use solver_core::flow::{Flow, Quantity, Start};
use solver_core::nodal::Elements;
use solver_io::case::Case;
use solver_io::mesh::read_mesh_for;

use crate::short_run::{self, LAST_SNAPSHOT, run_traced, solver};
use crate::support::status::{BAD_INPUT, DIVERGED, FAILED, PANICKED, STOPPED, SUCCESS};
use crate::support::trace::ALL_OBJECT_KINDS;

#[test]
fn objects_are_released_on_success_on_a_stop_and_on_each_kind_of_error() {
    let folder = short_run::folder();
    std::fs::create_dir_all(folder.path("blocked/summary.json")).unwrap();
    let probe_outside_mesh = "--set soln-plugin-sampler.samp-pts=[(9,9)] \
        --set soln-plugin-sampler.nsteps=1 --set soln-plugin-sampler.file=p";
    for (flags, status) in [
        ("", SUCCESS),
        ("--wall-time 0s", STOPPED),
        ("--set soln-bcs-inlet.v=sqrt(0.15-t)", DIVERGED),
        ("-o blocked", FAILED),
        (probe_outside_mesh, BAD_INPUT),
    ] {
        let (outcome, trace) = run_traced(&folder, flags, &[]);
        outcome.exits(status);
        assert_eq!(trace.assert_clean_teardown(), ALL_OBJECT_KINDS, "{flags}");
    }
}

#[test]
fn objects_are_released_on_a_panic_with_work_in_the_queue() {
    let folder = short_run::folder();
    let calls = short_run::calls(&folder);
    let are_launches = |pair: &[String]| pair.iter().all(|name| name == "clEnqueueNDRangeKernel");
    // The last launch that directly follows another. `SOLVER_OPENCL_FAULT` counts calls from 1.
    let second_launch = calls.windows(2).rposition(are_launches).unwrap() + 2;
    let fault = format!("panic:{second_launch}");
    let (outcome, trace) = run_traced(&folder, "--threads 1", &[("SOLVER_OPENCL_FAULT", &fault)]);
    outcome.exits(PANICKED).says("asked for a panic");
    assert_eq!(trace.assert_clean_teardown(), ALL_OBJECT_KINDS);
}

/// The `long` suite does the same for every call.
#[test]
fn objects_are_released_if_the_first_or_last_call_of_any_function_fails() {
    let folder = short_run::folder();
    let calls = short_run::calls(&folder);
    for (position, name) in calls.iter().enumerate() {
        if !calls[..position].contains(name) || !calls[position + 1..].contains(name) {
            short_run::assert_fails_cleanly(&folder, &calls, position);
        }
    }
}

#[test]
fn cached_programs_give_the_same_result_as_newly_built_ones() {
    let folder = short_run::folder();
    let [cold, cached] = ["cold", "cached"].map(|name| {
        let (outcome, trace) =
            run_traced(&folder, &format!("-o {name}"), &[("SOLVER_CACHE", "cache")]);
        outcome.succeeds();
        assert_eq!(trace.assert_clean_teardown(), ALL_OBJECT_KINDS);
        ["Source", "Binary"].map(|from| trace.calls().filter(|name| name.ends_with(from)).count())
    });
    let [from_source, from_binary] = cold;
    assert!(from_source > 0);
    assert_eq!(cached, [0, from_source + from_binary]);
    solver(&folder, &format!("compare cold/{LAST_SNAPSHOT} cached/{LAST_SNAPSHOT}"), &[])
        .succeeds();
}

#[test]
fn two_flows_step_side_by_side_and_close_in_either_order() {
    let folder = short_run::folder();
    let case = Case::load(&folder.path("case.ini"), &[]).unwrap();
    let mesh = read_mesh_for(&folder.path("channel.msh"), &case).unwrap().mesh;
    let (problem, precision) = (&case.problem, case.problem.precision);
    let start = || {
        let device = Device::open(&"Portable Computing Language".into(), precision).unwrap();
        let backend = backend_opencl::open(device, precision, None);
        let mut flow = Flow::new(Arc::clone(&mesh), problem, backend, Start::Initial).unwrap();
        flow.step(problem.time.end).unwrap();
        flow
    };
    let state = |flow: &mut Flow| flow.read(Quantity::State, Elements::All).unwrap();
    let final_states = [0, 1].map(|first| {
        let mut flows = std::thread::scope(|scope| {
            Vec::from([start, start].map(|f| scope.spawn(f)).map(|thread| thread.join().unwrap()))
        });
        let halfway = state(&mut flows[0]);
        assert_eq!(state(&mut flows[1]), halfway);
        flows.remove(first).close().unwrap();
        let mut last = flows.remove(0);
        last.step(problem.time.end).unwrap();
        let end = state(&mut last);
        assert_ne!(end, halfway);
        last.close().unwrap();
        end
    });
    assert_eq!(final_states[0], final_states[1]);
}
