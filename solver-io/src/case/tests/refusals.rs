//! Wrong cases are refused, with the place, the cause and a remedy.

use super::*;

#[track_caller]
fn assert_refused(case: Result<Case>, place: &str, words: &[&str]) {
    let message = case.map(|_| place).expect_err("accepted").to_string();
    let matches = message.starts_with(place) && words.iter().all(|word| message.contains(word));
    assert!(matches, "expected {place} and {words:?} in:\n{message}");
}

#[test]
fn a_wrong_line_of_an_ini_file_is_named() {
    for (old, new, line, words) in [
        ("nu = 0.01", "nu = 0,01", 2, &["decimal comma"][..]),
        ("Umax = 1.5", "Umax = 1,5", 4, &["decimal comma"]),
        ("dt = 0.05", "dt = 0,05", 15, &["decimal comma"]),
        ("y*y/400", "0,1*y", 43, &["`u`", "column 12", "decimal comma"]),
        ("1.5, 0.25", "1,5, 0,25", 55, &["`samp-pts`", "decimal comma"]),
        ("1.5, 0.25", "1.5, 0.25, 0", 55, &["2D"]),
        ("-0.25)]", "-0.25)", 55, &["`]` is missing"]),
        ("nu = 0.01", "nu = -1", 2, &["0 or more"]),
        ("nu = 0.01", "NU = 0.01", 1, &["no `nu`"]),
        ("Umax = 1.5", "u = 1.5", 4, &["`u` is a variable"]),
        ("u = Umax\n", "u = umax\n", 38, &["`Umax`"]),
        ("ac-navier-stokes", "navier-stokes", 7, &["compressible"]),
        ("ac-navier-stokes", "ac-euler", 51, &["without viscosity", "slip"]),
        ("order = 2", "order = 14", 8, &["`order`", "0 to 13"]),
        ("order = 2", "order = 2\nanti-alias = volume", 9, &["surf-flux"]),
        ("order = 2", "order = 2\nORDER = 3", 9, &["again", "case:8"]),
        ("order = 2", "order 2", 8, &["neither a key nor a section"]),
        ("= dual", "= std", 11, &["`formulation`", "dual"]),
        ("controller = none", "controller = pi", 12, &["none"]),
        ("tend", "tedn", 10, &["no `tend`", "`tedn`, at case:14"]),
        ("tend = 0.5", "tend = -1", 14, &["`tend`", "start"]),
        ("dt = 0.05", "dt = 0", 15, &["`dt`", "above 0"]),
        ("dt = 0.05", "dt = nan", 15, &["finite"]),
        ("dt = 0.05", "dt = 1e-300", 15, &["more than 1e12"]),
        ("pseudo-dt = 0.001", "pseudo-dt = 0", 18, &["`pseudo-dt`"]),
        ("max = 4", "max = 4\npseudo-niters-min = 5", 20, &["above the greatest"]),
        (
            "rk45\npseudo-controller = none",
            "rk4\npseudo-controller = local-pi\natol = 1",
            16,
            &["rk34"],
        ),
        ("rusanov", "hllc", 23, &["rusanov"]),
        ("williams-shunn", "[(-0.5, -0.5), (0, -0.5)]", 31, &["listed points", "order 2"]),
        (
            "williams-shunn",
            "gauss-legendre",
            31,
            &["williams-shunn or witherden-vincent or alpha-opt"],
        ),
        ("ac-in-fv", "sub-in-frv", 42, &["ac-char-riem-inv"]),
        ("[soln-bcs-wall]", "[soln-bcs-Inlet]", 50, &["again"]),
        ("[soln-bcs-wall]", "[soln-bcs-wall", 50, &["not a section header"]),
        ("[soln-plugin-sampler]", "[solver-plugin-turbulence]", 53, &["not supported"]),
        ("[soln-plugin-sampler]", "[soln-plugin-fluidforce-wal]", 53, &["`wall`"]),
        ("probes.csv", "%(file)s", 56, &["endless"]),
        ("probes.csv", "%(name)s", 56, &["`name`"]),
        ("header = true", "header = maybe", 57, &["yes"]),
    ] {
        let case = parse(&edited(PLAIN_INI, old, new), Format::Ini, &[]);
        assert_refused(case, &format!("case:{line}: "), words);
    }
}

#[test]
fn rules_and_cycles_must_exist() {
    for (change, words) in [
        ("solver-elements-tri.quad-deg=40", &["degree 40", "triangle"][..]),
        ("solver-interfaces-line.quad-deg=40", &["degree 40", "face"]),
        ("soln-ics.quad-deg=40", &["degree 40"]),
        ("soln-plugin-fluidforce-wall.quad-deg=99", &["degree 99"]),
        ("cycle=[(1, 1), (2, 1)]", &["start and end"]),
        ("cycle=[(2, 1), (3, 1), (2, 1)]", &["goes above"]),
        ("cycle=[(2, 1), (0, 1), (2, 1)]", &["skips an order"]),
        ("cycle=[(2, -1)]", &["from 0"]),
        ("min-fact=1", &["below 1"]),
    ] {
        assert_refused(parse(FULL_INI, Format::Ini, &[change]), "", words);
    }
}

#[test]
fn a_wrong_line_of_a_toml_file_is_named() {
    for (old, new, line, words) in [
        ("0.005", "0,005", 5, &["decimal comma"][..]),
        ("0.005", "\"0,005\"", 5, &["decimal comma"]),
        ("0.005", "\u{a0}0.005", 5, &["special space U+00A0"]),
        ("viscosity", "\u{2003}viscosity", 5, &["special space U+2003"]),
        ("0.005", "-1", 5, &["0 or more"]),
        ("viscosity", "viscocity", 5, &["is not a key of `fluid`", "`viscosity`?"]),
        ("[space]", "[spaces]", 7, &["not a table", "`space`?"]),
        ("order = 3", "order = 2.5", 8, &["whole number"]),
        ("order = 3", "order = 3\nOrder = 4", 8, &["again"]),
        ("end = 75.0", "", 10, &["no end", "steady"]),
        ("step = 0.05", "scheme = 'sdirk43'", 10, &["only the schemes bdf and sdirk33"]),
        ("\"wall\"", "wall", 19, &["not TOML", "quotes"]),
        ("\"wall\"", "\"noslip\"", 19, &["wall, slip, inflow"]),
        ("\"wall\"", "\"wall\"\np = 1", 20, &["`p` has no meaning"]),
        ("\"wall\"", "\"inflow\"", 19, &["without a velocity"]),
        ("\"wall\"", "\"wall\"\nu = 'v'", 20, &["`v` is not defined"]),
        ("[boundary.outlet]", "[boundary.INLET]", 25, &["same boundary"]),
        ("[forces.wall]", "[forces.wal]", 29, &["no boundary `wal`", "`wall`?"]),
        ("[forces.wall]", "[forces]", 30, &["[forces.NAME]"]),
        ("speed = 1.0", "", 29, &["no `speed`"]),
        ("[probes.wake]", "[probes.wake]\nfile = './forces-wall.csv'", 34, &["case:29"]),
    ] {
        let case = parse(&edited(CYLINDER, old, new), Format::Toml, &[]);
        assert_refused(case, &format!("case:{line}: "), words);
    }
}

#[test]
fn a_wrong_override_is_named() {
    for (text, format, change, words) in [
        (CYLINDER, Format::Toml, "time.edn=1", &["`end`?"][..]),
        (CYLINDER, Format::Toml, "time.end", &["no `=`"]),
        (CYLINDER, Format::Toml, "time.end=0,5", &["decimal comma"]),
        (CYLINDER, Format::Toml, "snapshots.a.name={x}", &["no field `{x}`"]),
        (CYLINDER, Format::Toml, "snapshots.a.name=fields-{n:04d}", &["the same files"]),
        (CYLINDER, Format::Toml, "snapshots.a.region=circle((0, 0, 0), 1)", &["2D"]),
        (CYLINDER, Format::Toml, "constants.Rey=1", &["nothing in the case uses"]),
        (CYLINDER, Format::Toml, "constants.viscosity=1", &["nothing in the case uses"]),
        (CYLINDER, Format::Toml, "flow-rates.file=a/../summary.json", &["writes itself"]),
        (PLAIN_INI, Format::Ini, "constants.Nu=1", &["`nu`?"]),
        (PLAIN_INI, Format::Ini, "Nu=1", &["`nu`?"]),
        (PLAIN_INI, Format::Ini, "time.steady=true", &["--inner converged"]),
        (PLAIN_INI, Format::Ini, "u=1", &["2 sections", "soln-ics.u"]),
        (PLAIN_INI, Format::Ini, "solver.ordre=1", &["`order`?"]),
        (PLAIN_INI, Format::Ini, "solvr.order=1", &["`solver`?"]),
    ] {
        assert_refused(parse(text, format, &[change]), &format!("command line, {change}: "), words);
    }
}

#[test]
fn a_constant_may_be_set_if_the_file_defines_it_or_the_case_uses_it() {
    let with_constant = format!("{CYLINDER}\n[constants]\nA = 1");
    let with_default = format!("[DEFAULT]\nA = 1\n{PLAIN_INI}");
    for (text, format, changes) in [
        (&with_constant[..], Format::Toml, &["constants.A=2"][..]),
        (CYLINDER, Format::Toml, &["constants.a-b=2", "initial.v=a-b"]),
        (&with_default, Format::Ini, &["constants.A=2"]),
        (PLAIN_INI, Format::Ini, &["constants.A=2", "constants.Umax=%(A)s"]),
        (PLAIN_INI, Format::Ini, &["constants.nu=2", "constants.ac-zeta=3"]),
    ] {
        parse(text, format, changes).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep = "(".repeat(100_000);
    for change in ["samp-pts", "soln-ics.u"].map(|key| format!("{key}={}", &deep[..50_000])) {
        assert_refused(parse(PLAIN_INI, Format::Ini, &[&change]), "", &["nested more than"]);
    }
    let region = format!("snapshots.a.region={deep}");
    assert_refused(parse(CYLINDER, Format::Toml, &[&region]), "", &["nested more than"]);
    let region = format!("snapshots.a.region=box({}0, 0{}, (1, 1))", &deep[..33], ")".repeat(33));
    assert_refused(parse(CYLINDER, Format::Toml, &[&region]), "", &["nested more than 32"]);
    for text in [format!("a = {}", deep.replace('(', "[")), format!("{}a = 1", "a.".repeat(99_999))]
    {
        assert_refused(parse(&text, Format::Toml, &[]), "case:1", &["not TOML"]);
    }
    let repeat_next_key = |n| format!("k{n} = {}\n", format!("%(k{})s", n + 1).repeat(50));
    let exponential = format!("[a]\n{}k9 =\n", (0..9).map(repeat_next_key).collect::<String>());
    assert_refused(parse(&exponential, Format::Ini, &[]), "case:", &["copied too often"]);
    assert_refused(parse(&" ".repeat(17 << 20), Format::Ini, &[]), "case: ", &["16 MiB"]);
}
