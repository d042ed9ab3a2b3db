//! The report of a sweep: its headline numbers against the swept keys, as charts and as a table.

use std::fmt::{self, Display, Formatter};

use html_escape::encode_text as text;

use super::chart::{Chart, bounds};
use super::marks::{self, Mark, Series, Symbol};
use super::sweep_axis::{SweepAxis, distinct};
use super::{write_case, write_charts, write_head, write_key};

/// A lift that varies by less than this part of the drag is noise, and gets no polar.
const LIFT_NOISE: f64 = 1e-2;

/// The page, which `Display` writes. Any of the text may come from the user.
pub struct SweepPage<'a> {
    /// The name of the case.
    pub title: &'a str,
    /// The case, as TOML.
    pub case: &'a str,
    /// The one or two keys that are swept.
    pub keys: &'a [String],
    /// The headline numbers.
    pub columns: &'a [SweepColumn],
    /// The runs, in the order of the table.
    pub runs: &'a [SweepRun<'a>],
}

/// One headline number over all runs.
pub struct SweepColumn {
    /// Its name.
    pub label: String,
    /// What it measures.
    pub quantity: SweepQuantity,
    /// Its value in each run.
    pub numbers: Vec<Option<SweepNumber>>,
}

/// The quantities that are shown in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SweepQuantity {
    /// A drag coefficient. It forms a polar with a lift in the next column.
    Drag,
    /// A lift coefficient.
    Lift,
    /// A moment coefficient, which has a chart but is left out of tables.
    Moment,
    /// A growth rate, whose chart shows 0.
    Growth,
    /// Any other number.
    Other,
}

/// A finite value.
pub struct SweepNumber {
    /// The value.
    pub value: f64,
    /// Its estimated error.
    pub error: Option<f64>,
    /// Both, as a table shows them.
    pub text: String,
}

/// One run of a sweep.
pub struct SweepRun<'a> {
    /// The value of each key, as typed.
    pub values: &'a [String],
    /// The path from the page to the run's summary, if it has one.
    pub summary: Option<String>,
    /// How the run stands out.
    pub outcome: SweepOutcome,
    /// The word for that, such as `diverged`. It is empty for an ordinary run.
    pub remark: &'a str,
    /// Why the run failed.
    pub error: Option<&'a str>,
}

/// How a run stands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SweepOutcome {
    /// It finished, and its numbers hold.
    Ordinary,
    /// It found a steady state that is unstable.
    Unstable,
    /// It finished while its forces were still changing, or with no answer on its stability.
    Unsettled,
    /// It diverged, failed or was refused.
    Failed,
    /// It has not reached its end yet.
    Pending,
}

impl SweepOutcome {
    fn class(self) -> &'static str {
        match self {
            Self::Ordinary => "ordinary",
            Self::Unstable => "unstable",
            Self::Unsettled => "unsettled",
            Self::Failed => "failed",
            Self::Pending => "pending",
        }
    }

    fn symbol(self) -> Symbol {
        match self {
            Self::Unstable => Symbol::Hollow,
            Self::Unsettled => Symbol::Triangle,
            Self::Ordinary | Self::Failed | Self::Pending => Symbol::Filled,
        }
    }
}

impl SweepRun<'_> {
    fn value(&self, key: usize) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }
}

impl SweepColumn {
    /// Whether tables show it.
    pub fn is_tabulated(&self) -> bool {
        self.quantity != SweepQuantity::Moment
    }

    fn bounds(&self) -> Option<[f64; 2]> {
        bounds(self.numbers.iter().flatten().map(|number| number.value))
    }
}

impl Display for SweepPage<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_head(f, self.title, &self.status())?;
        for run in self.runs {
            let Some(error) = run.error else { continue };
            let settings = self.keys.iter().zip(run.values).map(|(key, x)| format!("{key} = {x}"));
            let place = settings.collect::<Vec<_>>().join(", ");
            writeln!(f, "<pre class=error><b>{}:</b> {}</pre>", text(&place), text(error))?;
        }
        if !self.columns.is_empty() {
            self.write_charts(f)?;
        }
        self.write_table(f)?;
        write_case(f, self.case)
    }
}

impl SweepPage<'_> {
    fn status(&self) -> String {
        let has_ended =
            |run: &&SweepRun| !matches!(run.outcome, SweepOutcome::Failed | SweepOutcome::Pending);
        let (finished, all) = (self.runs.iter().filter(has_ended).count(), self.runs.len());
        let remarks =
            Vec::from_iter(self.runs.iter().map(|run| run.remark).filter(|x| !x.is_empty()));
        let count = |word| format!("; {} {word}", remarks.iter().filter(|&&x| x == word).count());
        let counts: String = distinct(&remarks).into_iter().map(count).collect();
        format!("Sweep of {}: {finished} of {all} finished{counts}.", self.keys.join(" and "))
    }

    fn values_of(&self, key: usize) -> Vec<&str> {
        self.runs.iter().map(|run| run.value(key)).collect()
    }

    /// For each value of the second key, the `column` against `x`, in the order of the `axis`.
    fn series(
        &self,
        axis: &SweepAxis,
        column: &SweepColumn,
        x: impl Fn(usize) -> Option<f64>,
    ) -> Vec<Series> {
        let mut order = Vec::from_iter(0..self.runs.len());
        order.sort_by(|&a, &b| axis.positions[a].total_cmp(&axis.positions[b]));
        let mark = |&run: &usize| {
            let &SweepNumber { value, error, .. } = column.numbers[run].as_ref()?;
            Some(Mark {
                at: [x(run)?, value],
                error,
                symbol: self.runs[run].outcome.symbol(),
                tag: None,
            })
        };
        let series = |value| {
            let runs = order.iter().filter(|&&run| self.runs[run].value(1) == value);
            Series { marks: runs.filter_map(mark).collect(), is_joined: true }
        };
        distinct(&self.values_of(1)).into_iter().map(series).collect()
    }

    fn write_charts(&self, f: &mut Formatter) -> fmt::Result {
        let axis = &SweepAxis::new(&self.values_of(0));
        let key = text(self.keys.first().map_or("", String::as_str));
        let labels = Vec::from_iter(self.columns.iter().map(|column| text(&column.label)));
        let runs = self.runs.iter().zip(&axis.positions);
        let failed = runs.filter(|(run, _)| run.outcome == SweepOutcome::Failed);
        let failures = Vec::from_iter(failed.map(|(_, &position)| position));
        let mut charts = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let series = self.series(axis, column, |run| Some(axis.positions[run]));
            charts.push(Chart {
                failures: failures.clone(),
                x_span: Some(axis.span),
                given_ticks: axis.ticks.as_deref(),
                is_growth: column.quantity == SweepQuantity::Growth,
                ..Chart::of_series([&key, &labels[index]], series)
            });
            if index > 0 && form_polar(&self.columns[index - 1], column) {
                let drags = &self.columns[index - 1].numbers;
                let series = self.series(axis, column, |run| Some(drags[run].as_ref()?.value));
                charts.push(Chart::of_series([&labels[index - 1], &labels[index]], series));
            }
        }
        writeln!(f, "<h2>Charts</h2>")?;
        write_key(f, &self.legend())?;
        write_charts(f, &charts)
    }

    fn legend(&self) -> Vec<(String, String)> {
        let mut entries = Vec::new();
        if let Some(key) = self.keys.get(1) {
            let values = distinct(&self.values_of(1));
            entries.extend(values.iter().enumerate().map(|(index, value)| {
                let colour = marks::colour(index, values.len());
                (Symbol::Filled.key(&colour, true), format!("{key} = {value}"))
            }));
        }
        let key = |symbol: Symbol| symbol.key(r#"class="line""#, true);
        for (outcome, symbol, label) in [
            (SweepOutcome::Unstable, key(Symbol::Hollow), "unstable steady state"),
            (SweepOutcome::Unsettled, key(Symbol::Triangle), "unsettled or undecided"),
            (SweepOutcome::Failed, marks::failure([12.0, 5.0]), "failed"),
        ] {
            if self.runs.iter().any(|run| run.outcome == outcome) {
                entries.push((symbol, label.into()));
            }
        }
        entries
    }

    fn write_table(&self, f: &mut Formatter) -> fmt::Result {
        let columns = || self.columns.iter().filter(|column| column.is_tabulated());
        f.write_str("<h2>Runs</h2>\n<div class=rows><table>\n<tr>")?;
        let mut heads = self.keys.iter().chain(columns().map(|column| &column.label));
        heads.try_for_each(|head| write!(f, "<th>{}", text(head)))?;
        f.write_str("<th><th>")?;
        for (index, run) in self.runs.iter().enumerate() {
            write!(f, "\n<tr class={}>", run.outcome.class())?;
            (0..self.keys.len()).try_for_each(|key| write!(f, "<td>{}", text(run.value(key))))?;
            for number in columns().map(|column| column.numbers[index].as_ref()) {
                write!(
                    f,
                    "<td>{}",
                    number.map_or("–".into(), |x| text(&x.text).replace('-', "−"))
                )?;
            }
            write!(f, "<td class=remark>{}<td>", text(run.remark))?;
            if let Some(path) = &run.summary {
                write!(f, r#"<a href="{}">summary</a>"#, url(path))?;
            }
        }
        writeln!(f, "\n</table></div>")
    }
}

fn form_polar(drag: &SweepColumn, lift: &SweepColumn) -> bool {
    let (Some([least, greatest]), Some([low, high])) = (drag.bounds(), lift.bounds()) else {
        return false;
    };
    (drag.quantity, lift.quantity) == (SweepQuantity::Drag, SweepQuantity::Lift)
        && high - low > LIFT_NOISE * greatest.max(-least)
}

/// A relative `path` as a URL, in which no letter can start a scheme, a query or markup.
fn url(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.=,+".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
