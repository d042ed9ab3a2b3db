//! A stop that comes while a series' command runs.

use crate::cases::{PULSATING, assert_same_results, channel, run};
use crate::support::status::STOPPED;

/// Runs a case whose command does `script` after the first average, and resumes it.
fn assert_stops_and_resumes(script: &str, warning: &str) {
    let command = format!("command = ['sh', '-c', 'test -e sent && exit; : > sent; {script}']");
    let case = format!("{PULSATING}{command}\n");
    let [uninterrupted, stopped] = [(); 2].map(|()| channel("case.toml", &case));
    uninterrupted.write("sent", "");
    run(&uninterrupted, "case.toml", &["--resume"]).succeeds();
    run(&stopped, "case.toml", &["--resume"]).exits(STOPPED).says("did not finish").says(warning);
    run(&stopped, "case.toml", &["--resume"]).succeeds().says("checkpoint-step-");
    assert_same_results(&stopped, &uninterrupted);
}

#[test]
fn a_signal_that_ends_the_command_too_still_gives_a_checkpoint() {
    for signal in ["INT", "TERM", "USR1"] {
        assert_stops_and_resumes(&format!("kill -{signal} $PPID; exit 130"), "130");
    }
    assert_stops_and_resumes("kill -TERM $PPID $$", "SIGTERM");
}

#[test]
fn a_slow_command_is_ended() {
    assert_stops_and_resumes("kill -TERM $PPID; exec sleep 600", "SIGTERM");
}

#[test]
fn a_command_that_ignores_sigterm_is_killed() {
    assert_stops_and_resumes(r#"trap "" TERM; kill -TERM $PPID; exec sleep 600"#, "SIGKILL");
}
