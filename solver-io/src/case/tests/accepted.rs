//! Odd INI cases that PyFR runs are read, with a remark where they need one.

use solver_core::observe::Selection;

use super::*;

const WRITER: &str = "soln-plugin-writer.dt-out=0.1|soln-plugin-writer.basename=a";
const FILTER: &str = "soln-filter.nsteps=-2|soln-filter.alpha=1|soln-filter.order=0";
const MULTIGRID: &str = "solver-dual-time-integrator-multip.cycle";

fn plain_with(changes: &str) -> Case {
    let changes: Vec<_> = changes.split('|').collect();
    parse(PLAIN_INI, Format::Ini, &changes).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn each_is_remarked_on_and_reads_back_converted_and_stored() {
    for (changes, remark) in [
        ("nu=0", "keeps `ldg-tau`"),
        ("constants.t=3", "hides the time"),
        ("solver.shock-capturing=entropy-filter", "no effect on incompressible"),
        ("solver.viscosity-correction=sutherland", "no effect on incompressible"),
        ("solver.anti-alias=div-flux", "runs as `flux`"),
        ("order=13", ""),
        ("order=9|solver-elements-tri.soln-pts=alpha-opt", "do not exist at order 9"),
        (&format!("order=9|{MULTIGRID}=[(9, 1), (8, 1), (9, 1)]"), ""),
        ("order=0|solver-elements-quad.soln-pts=gauss-legendre-lobatto", "at order 0"),
        ("order=1|solver-elements-tri.soln-pts=[(-1, -1), (1, -1) (-1, 1)]", ""),
        ("flux-pts=[(0.7), (0), (-0.7)]", ""),
        ("soln-ics.quad-deg=25|soln-ics.quad-pts-tri=[(-0.3, -0.3, 2)]", ""),
        ("ldg-beta=0.8", "may blow up"),
        ("ldg-tau=-0.1", "may blow up"),
        ("tend=inf", "at the latest"),
        ("dt=0.062_5|nsteps=-1", ""),
        ("pseudo-niters-max=0", "up to 100 iterations"),
        ("pseudo-niters-max=10000000000|solver-time-integrator.pseudo-niters-min=-1", ""),
        ("pseudo-resid-tol=-1", ""),
        (&format!("{MULTIGRID}=[(2, 0.5), (1, 1), (2, 0.5)]"), "whole pseudo-step"),
        (&format!("{FILTER}|soln-filter.cutoff=4"), "no mode lies above"),
        (&format!("{FILTER}|soln-filter.cutoff=-1"), "changes the mean"),
        ("solver-plugin-source.u=1|solver-source-terms.u=2", "are ignored"),
        (&format!("{WRITER}|soln-plugin-writer.region=box((1, 1), (0, 0))"), "lower left"),
        (&format!("{WRITER}|soln-plugin-writer.post-action="), ""),
        (&format!("{WRITER}|{}", WRITER.replace("writer", "writer-b")), "`a-writer-b.pyfrs`"),
        ("soln-plugin-residual.nsteps=1|soln-plugin-residual.file=probes", "probes-residual.csv"),
        ("soln-plugin-integrate.nsteps=1", "no `int-NAME`"),
    ] {
        let case = plain_with(changes);
        let remarks: String = case.remarks.iter().map(Remark::to_string).collect();
        let is_expected = remarks.contains(remark) && remarks.is_empty() == remark.is_empty();
        assert!(is_expected, "{changes}: {remarks}");
        let converted = read(&case.to_toml(), Format::Toml);
        assert_equivalent(settings_of(&converted), settings_of(&case));
        let stored = Case::from_stored(&case.to_stored(), Path::new("a.pyfrs"), &[]).unwrap();
        assert_equivalent(settings_of(&stored), settings_of(&case));
    }
}

#[test]
fn regions_may_be_nested_or_in_an_older_form() {
    let nested = "box((0, 0), (9, 9)) - (box((1, 1), (8, 8)) - box((2, 2, 0), (3, 3, 1)))";
    for (region, expected) in
        [(nested, [true, false, true]), ("[(1, 1), (2, 2)]", [false, true, false])]
    {
        let case = plain_with(&format!("{WRITER}|soln-plugin-writer.region={region}"));
        let region = case.outputs.snapshots[0].series.region.as_ref().unwrap();
        let Selection::Area(area) = &region.selection else { panic!("{region:?}") };
        assert_eq!([0.5, 1.5, 2.5].map(|x| area.contains([x, x])), expected);
    }
}

#[test]
fn a_native_case_is_still_refused_for_such_mistakes() {
    for change in [
        "space.bias=0.8",
        "space.penalty=-1",
        "space={order = 0, triangle.points = 'alpha-opt'}",
        "filter={strength = -1, power = 2, cutoff = 1}",
        "snapshots.a.region=box((1, 1), (0, 0))",
    ] {
        let text = "fluid.viscosity = 1\ntime.end = 1";
        assert!(parse(text, Format::Toml, &[change]).is_err(), "{change}");
        assert!(parse(text, Format::Toml, &[change, "pseudo-time.step=1"]).is_ok(), "{change}");
    }
}
