//! The text, arguments and local memory of a C function while it is being recorded.

use solver_core::problem::Precision;

use super::Argument;
use super::branches::Statement;

#[derive(Default)]
pub struct Writer {
    pub precision: Precision,
    /// The number of elements in a work-group.
    pub lanes: usize,
    /// The number of work-items that share an element.
    pub items: usize,
    /// Whether a product may have its weights written into the code.
    pub has_literals: bool,
    /// The complete statements of the current branch, and the text of the next.
    statements: Vec<Statement>,
    text: String,
    /// The number of braces that are open.
    depth: usize,
    /// The number of variables that are in scope, and of those at the top level.
    variables: usize,
    outer_variables: usize,
    /// The field arguments that are indexed by block, each through a pointer `f<argument>`.
    pub block_fields: Vec<usize>,
    pub arguments: Vec<Argument>,
    /// The indices of the arguments that are written to.
    pub written: Vec<usize>,
    /// The number of points in the longest loop.
    pub longest_loop: usize,
    pub local_scalars: usize,
}

impl Writer {
    pub fn new(precision: Precision, lanes: usize, items: usize, has_literals: bool) -> Self {
        let arguments = vec![Argument::BlockEnds];
        Self { precision, lanes, items, has_literals, arguments, ..Self::default() }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.text.extend([line, "\n"]);
        self.depth = self.depth + line.matches('{').count() - line.matches('}').count();
        if self.depth == 0 && line.ends_with([';', '}']) {
            let is_scoped = line.ends_with('}');
            // Each loop numbers its variables afresh, so that the same work has the same text.
            self.outer_variables = if is_scoped { self.outer_variables } else { self.variables };
            self.variables = self.outer_variables;
            self.statements.push(Statement { text: std::mem::take(&mut self.text), is_scoped });
        }
    }

    /// Declares a variable that holds `expression`, and returns the variable's number.
    pub fn declare(&mut self, expression: &str) -> usize {
        self.variables += 1;
        self.line(format!("  const real v{} = {expression};", self.variables));
        self.variables
    }

    /// Whether a work-group is one work-item. The code then has no barriers and no unrolled loops.
    pub fn is_serial(&self) -> bool {
        self.lanes * self.items == 1
    }

    pub fn barrier(&mut self) {
        if !self.is_serial() {
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        }
    }

    /// Ends the current branch and returns its statements.
    pub(super) fn take_statements(&mut self) -> Vec<Statement> {
        (self.variables, self.outer_variables) = (0, 0);
        std::mem::take(&mut self.statements)
    }

    /// The index of an argument, which is added if it is new.
    pub fn argument(&mut self, argument: Argument) -> usize {
        self.arguments.iter().position(|&known| known == argument).unwrap_or_else(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        })
    }

    /// An argument's C type. A field that is only read is `const`.
    pub fn c_type(&self, index: usize) -> &'static str {
        match self.arguments[index] {
            Argument::Part { of, .. } => self.c_type(of),
            Argument::Field(_) if !self.written.contains(&index) => "__global const real *",
            argument => argument.c_type(),
        }
    }

    /// An argument's declaration. Pointers are `restrict`, as each array is passed once. The
    /// exception is a list of fields, which may hold one that is written.
    pub fn declaration(&self, index: usize) -> String {
        let name = match self.arguments[index] {
            Argument::BlockEnds => "ends",
            Argument::ElementCounts => "counts",
            Argument::Links => "links",
            Argument::Totals => "totals",
            Argument::ListLength(_) => "listed",
            _ => &format!("a{index}"),
        };
        let has_list =
            self.arguments.iter().any(|argument| matches!(argument, Argument::Listed(..)));
        let whole = if let Argument::Part { of, .. } = self.arguments[index] { of } else { index };
        let may_alias = matches!(self.arguments[whole], Argument::Listed(..))
            || (has_list && self.written.contains(&whole));
        match self.c_type(index) {
            pointer if may_alias => format!("{pointer}{name}"),
            pointer if pointer.ends_with('*') => format!("{pointer}restrict {name}"),
            number => format!("{number} {name}"),
        }
    }

    /// The number of iterations that each work-item makes in a loop over `count` points.
    pub fn iterations(&self, count: usize) -> usize {
        count.div_ceil(self.items)
    }

    /// Opens a loop over points, in which `i` is the point and `s` counts the work-item's
    /// iterations. The line `}}` closes the loop.
    pub fn open_loop(&mut self, count: usize) {
        self.longest_loop = self.longest_loop.max(count);
        let (iterations, items) = (self.iterations(count), self.items);
        let is_exact = count.is_multiple_of(items);
        let guard = if is_exact { String::new() } else { format!("if (i < {count}) ") };
        self.line(if self.is_serial() { "#pragma unroll 1" } else { "#pragma unroll" });
        let head = format!("for (uint s = 0; s < {iterations}; s++)");
        self.line(format!("{head} {{ const uint i = item + s * {items}; {guard}{{"));
    }

    /// Grows the local memory to a length of at least `scalars`.
    pub fn reserve(&mut self, scalars: usize) {
        self.local_scalars = self.local_scalars.max(scalars);
    }
}
