//! Parsing, evaluating and printing formulas.

use std::f64::consts::PI;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const X: f64 = 0.7;
const Y: f64 = -1.3;

fn parse(text: &str) -> Result<Expression, SyntaxError> {
    let constants = [("Uin", 2.0), ("ac-zeta", 2.5), ("ac", 10.0), ("ν", 0.25)];
    let constants = constants.map(|(name, value)| (name.to_owned(), value)).into();
    Expression::parse(text, SPACE_AND_TIME, &constants)
}

fn value(text: &str) -> f64 {
    parse(text).unwrap().evaluate(&[X, Y, 2.0])
}

#[test]
fn formulas_have_their_usual_meaning() {
    for (text, expected) in [
        ("1/2 + .5 + 5. + 1e-1 + 2E+1", 26.1),
        ("8 - 4 - 2 + 8/4/2", 3.0),
        ("-x^2", -X * X),
        ("2^3**2", 512.0),
        ("y**-3", 1.0 / (Y * Y * Y)),
        ("pow(x, y) + x^0", X.powf(Y) + 1.0),
        ("1 - x*(y - t*(x + y))", 1.0 - X * (Y - 2.0 * (X + Y))),
        ("y % 1", 0.7),
        ("fmod(y, 1)", -0.3),
        ("round(y) + 10*round(2.5) + 100*trunc(y) + 1000*floor(y) + ceil(x)", -2070.0),
        ("copysign(3, y) + hypot(3, 4) + log2(4*t)", 5.0),
        ("min(x, y)\n + fmax(x, 2) + fabs(y)", 2.0),
        ("atan2(y, x) + sinh(x) + log(x)", Y.atan2(X) + X.sinh() + X.ln()),
        ("Uin*pi + ν", 2.0 * PI + 0.25),
        ("ac-zeta-x + ac-x", 12.5 - 2.0 * X),
    ] {
        assert!((value(text) - expected).abs() < 1e-13, "{text} = {}", value(text));
    }
}

#[test]
fn the_functions_and_constants_of_c_are_known() {
    for (text, expected) in [
        ("erf(0.5) + 10*erfc(0.5)", 0.5204998778130465 + 4.795001221869535),
        ("cbrt(-8) + exp2(3) + expm1(0) + log1p(0) + tgamma(5) + lgamma(2)", 30.0),
        ("asinh(sinh(x)) + acosh(cosh(x)) + atanh(tanh(x))", 3.0 * X),
        ("rint(2.5) + 10*nearbyint(3.5) + 100*remainder(5, 3)", -58.0),
        ("fdim(x, y) + fdim(y, x) + fma(2, 3, t)", 10.0),
        ("cosf(M_PI) + M_SQRT2*M_SQRT1_2 + logl(M_E) + y//1", -1.0),
        ("max(sqrt(y), x) + min(t, log(y))", X + 2.0),
    ] {
        assert!((value(text) - expected).abs() < 1e-13, "{text} = {}", value(text));
    }
}

#[test]
fn folding_gives_the_values_of_evaluation() {
    for (text, formula) in Expression::each_operation() {
        for [x, y] in Expression::awkward_arguments() {
            let folded = formula.fold(|node: Node<Expression>| match node {
                Node::Number(value) => Expression::number(value),
                Node::Variable(index) => Expression::number([x, y][index]),
                Node::Unary(operator, operand) => operand.unary(operator),
                Node::Binary(operator, left, right) => left.binary(operator, right),
            });
            let [found, expected] = [folded.as_number().unwrap(), formula.evaluate(&[x, y])];
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{text} at {x}, {y}");
        }
    }
}

/// `min` and `max` turn a NaN into a number, so bounds must know where a NaN may be.
#[test]
fn bounds_hold_the_values_of_each_operation_under_min_and_max() {
    for (text, _) in Expression::each_operation() {
        for text in [format!("max({text}, -20)"), format!("min(20, {text})")] {
            let formula = parse(&text).unwrap();
            for [x, y] in Expression::awkward_arguments() {
                let value = formula.evaluate(&[x, y]);
                let around = |x: f64| match x.is_finite() {
                    true => Interval::between(x - 0.25, x + 0.75),
                    false => x.into(),
                };
                for ranges in [[x.into(), y.into()], [around(x), y.into()], [x, y].map(around)] {
                    let bounds = formula.evaluate(&ranges);
                    let holds = bounds.low - 1e-9 <= value && value <= bounds.high + 1e-9;
                    assert!(holds, "{text} = {value} at {x}, {y}, but {ranges:?} give {bounds:?}");
                }
            }
        }
    }
    let ranges = [0.0.into(), 0.0.into(), Interval::between(1.0, 2.0)];
    assert_eq!(parse("min(1, sqrt(t - 5))").unwrap().evaluate(&ranges), 1.0.into());
}

fn source(text: &str) -> Expression {
    Expression::parse(text, &FLOW_VARIABLES, &Constants::new()).unwrap()
}

#[test]
fn a_sponge_is_affine_in_the_state() {
    let at = [X, Y, 2.0, 0.3, 1.9, -0.6];
    for text in ["-t*((u - 1)*tanh(x) + (2 - u)/y) - v", "-(p - 0)*x", "sin(x)", "(u - u)*x + 0"] {
        let terms = source(text).affine_coefficients().unwrap().into_iter();
        let sum: f64 = terms
            .map(|(variable, term)| term.evaluate(&at[..3]) * variable.map_or(1.0, |k| at[3 + k]))
            .sum();
        assert!((sum - source(text).evaluate(&at)).abs() < 1e-14, "{text}: {sum}");
    }
    for text in ["u*v", "x/u", "abs(u)", "u^2", "max(u, x)"] {
        assert_eq!(source(text).affine_coefficients(), None, "{text}");
    }
}

#[test]
fn parts_are_stored_once_and_only_while_there_is_room() {
    let mut parts = Parts::default();
    parts.extract_state_free(&source("tanh(x*t)*u*u + tanh(x*t)*v + y*p"));
    assert_eq!(parts.0, [source("tanh(x*t)")]);

    let terms: Vec<_> = (0..2 * split::MAX_PARTS).map(|k| format!("sin({k}*x)*u*u")).collect();
    let whole = source(&terms.join("+"));
    let (rest, mut at) = (parts.extract_state_free(&whole), vec![X, Y, 2.0, 0.3, 1.9, -0.6]);
    assert_eq!(parts.0.len(), split::MAX_PARTS);
    at.resize(split::FIRST_PART, 0.0);
    parts.0.iter().for_each(|part| at.push(part.evaluate(&at)));
    assert_eq!(rest.evaluate(&at), whole.evaluate(&at));
}

#[test]
fn constant_parts_are_folded_and_small_powers_multiplied() {
    assert_eq!(parse("3*(1 + 1) + sqrt(Uin^2)").unwrap(), Expression::number(8.0));
    let square = parse("pow(y, 1 + 1)").unwrap();
    assert_eq!(square.program, [Instruction::Variable(1), Instruction::Unary(Unary::Power(2))]);
    assert_eq!([0, 1].map(|index| square.uses(index)), [false, true]);
}

#[test]
fn errors_name_the_column_the_cause_and_a_remedy() {
    for (text, column, cause, remedy) in [
        ("ν*uin", 3, "`uin` is not defined", "`Uin`"),
        ("1 + z", 5, "`z` is not defined", "x, y, t"),
        ("sine(x)", 1, "no function `sine`", "`sin`"),
        ("y(1 - y)", 1, "no function `y`", "`y*(`"),
        ("0,5*x", 2, "decimal comma", "point"),
        ("sin(0,5)", 6, "decimal comma", "point"),
        ("2x", 2, "`x` is out of place", "an operator"),
        ("pow(x)", 6, "`)` is out of place", "second argument"),
        ("(x + 1", 7, "ends too soon", "`)`"),
        ("1 − y", 3, "not an ASCII sign", "-"),
        ("x > 0", 3, "no comparisons", "min"),
        ("x + 1/0", 6, "inf", "division"),
        ("1.2.3", 1, "not a number", "1.5"),
        ("", 1, "ends too soon", "a number"),
    ] {
        let error = parse(text).unwrap_err();
        assert_eq!(error.column, column, "{text}: {error:?}");
        assert!(error.cause.contains(cause) && error.remedy.contains(remedy), "{text}: {error:?}");
    }
}

#[test]
fn length_and_nesting_are_limited() {
    let nested = |depth| format!("{}x{}", "x+(".repeat(depth), ")".repeat(depth));
    assert!((value(&nested(200)) - 201.0 * X).abs() < 1e-11);
    assert!(parse(&nested(201)).unwrap_err().cause.contains("nested"));
    assert!(parse(&"-".repeat(MAX_LENGTH)).unwrap_err().cause.contains("nested"));
    let sum = |terms| format!("{}t", "t+".repeat(terms - 1));
    assert_eq!(value(&sum(MAX_LENGTH / 2)), MAX_LENGTH as f64);
    assert!(parse(&sum(MAX_LENGTH / 2 + 1)).unwrap_err().cause.contains("limit"));
}

#[test]
fn the_formula_of_greatest_depth_fits_the_stack() {
    let text = (0..14).fold("t".to_owned(), |half, _| format!("({half}+{half})"));
    assert_eq!(value(&text), 32768.0);
}

/// Fully bracketed text, with its value computed in Rust.
fn formula() -> impl Strategy<Value = (String, f64)> {
    let leaf = prop_oneof![
        Just(("x".to_owned(), X)),
        Just(("y".to_owned(), Y)),
        (-9.0..9.0).prop_map(|number: f64| (format!("({number})"), number)),
    ];
    leaf.prop_recursive(7, 64, 2, |part| {
        (part.clone(), part, 0..8).prop_map(|((s, a), (t, b), kind)| match kind {
            0 => (format!("({s}+{t})"), a + b),
            1 => (format!("({s}-{t})"), a - b),
            2 => (format!("({s}*{t})"), a * b),
            3 => (format!("({s}/(2+sin({t})))"), a / (2.0 + b.sin())),
            4 => (format!("(-{s})"), -a),
            5 => (format!("atan2({s},{t})"), a.atan2(b)),
            6 => (format!("({s}^2)"), a.powf(2.0)),
            _ => (format!("max({s},{t})"), a.max(b)),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_formulas_evaluate_and_print_faithfully((text, expected) in formula()) {
        prop_assert!((value(&text) - expected).abs() <= 1e-12 * expected.abs());
        let expression = parse(&text).unwrap();
        prop_assert_eq!(parse(&expression.to_text(&FLOW_VARIABLES)).unwrap(), expression);
    }

    #[test]
    fn bounds_hold_every_value_in_a_range(
        (text, _) in formula(),
        function in proptest::sample::select(vec![
            "cos(@)", "tan(@)", "exp(@)", "abs(@)", "tanh(@)", "cosh(@)", "floor(@)", "@ % 2", "@^3",
            "sqrt(abs(@))", "log(1 + @^2)", "hypot(@, x)", "min(@, x)", "copysign(x, @)", "2^@",
        ]),
        (low, width) in (-3.0..3.0, 0.0..2.0),
    ) {
        let expression = parse(&function.replace('@', &text)).unwrap_or(Expression::number(0.0));
        let bounds = expression.evaluate(&[Interval::between(low, low + width), Y.into(), 2.0.into()]);
        for k in 0..=20 {
            let value = expression.evaluate(&[low + width * f64::from(k) / 20.0, Y, 2.0]);
            let rounding = 1e-9 * (1.0 + value.abs());
            let is_outside = value < bounds.low - rounding || value > bounds.high + rounding;
            prop_assert!(!is_outside, "{value} is not in {bounds:?}");
        }
    }

    #[test]
    fn error_columns_lie_within_random_text(text in "[-+*/%^(),. 0-9exyν<]{0,24}") {
        if let Err(error) = parse(&text) {
            prop_assert!((1..=text.chars().count() + 1).contains(&error.column));
        }
    }
}
