//! Joins the code of all kinds of element into one body.
//!
//! Compile time goes with the length of the code. Kinds of one shape differ only in some of their
//! loops over points, so all else, such as the products, is written once for them.

/// A statement at the top level of a kind's code.
#[derive(PartialEq)]
pub(super) struct Statement {
    pub text: String,
    /// Whether it is a loop or a block, and so declares nothing that later statements use.
    pub is_scoped: bool,
}

/// The code for one kind of element.
pub(super) struct Branch {
    pub kind: usize,
    pub faces: usize,
    pub statements: Vec<Statement>,
}

impl Branch {
    /// Whether both have the same declarations and barriers, in the same places.
    fn matches(&self, other: &Self) -> bool {
        let mut pairs = self.statements.iter().zip(&other.statements);
        (self.faces, self.statements.len()) == (other.faces, other.statements.len())
            && pairs.all(|(a, b)| (a.is_scoped && b.is_scoped) || a == b)
    }
}

/// Code that runs the branch of the variable `kind`.
pub(super) fn join(branches: &[Branch]) -> String {
    let of_group = |group: Vec<&Branch>| {
        let of_statement = |index: usize| {
            let variants =
                grouped(group.iter().copied(), |a, b| a.statements[index] == b.statements[index]);
            choose(
                variants
                    .into_iter()
                    .map(|same| (mask(&same), same[0].statements[index].text.clone())),
            )
        };
        (mask(&group), (0..group[0].statements.len()).map(of_statement).collect())
    };
    choose(grouped(branches, Branch::matches).into_iter().map(of_group))
}

fn grouped<'a>(
    branches: impl IntoIterator<Item = &'a Branch>,
    belong_together: impl Fn(&Branch, &Branch) -> bool,
) -> Vec<Vec<&'a Branch>> {
    let mut groups: Vec<Vec<&Branch>> = Vec::new();
    for branch in branches {
        match groups.iter_mut().find(|group| belong_together(group[0], branch)) {
            Some(group) => group.push(branch),
            None => groups.push(vec![branch]),
        }
    }
    groups
}

/// A bit for the kind of each of `branches`.
fn mask(branches: &[&Branch]) -> u32 {
    branches.iter().map(|branch| 1 << branch.kind).sum()
}

/// Runs the one of several `options` whose mask has the bit `kind`. A single option needs no test.
fn choose(options: impl Iterator<Item = (u32, String)>) -> String {
    let mut options: Vec<_> = options.collect();
    let (_, last) = options.pop().expect("there is a kind");
    if options.is_empty() {
        return last;
    }
    let tested =
        |(mask, text): &(u32, String)| format!("if (({mask} >> kind) & 1) {{\n{text}}} else ");
    format!("{}{{\n{last}}}\n", options.iter().map(tested).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Statements in capitals are scoped.
    fn joined(kinds: &[(usize, &str)]) -> String {
        let statement = |c: char| Statement { text: c.into(), is_scoped: c.is_uppercase() };
        let branch = |(kind, &(faces, text)): (usize, &(usize, &str))| Branch {
            kind,
            faces,
            statements: text.chars().map(statement).collect(),
        };
        join(&Vec::from_iter(kinds.iter().enumerate().map(branch))).replace(['\n', ' '], "")
    }

    #[test]
    fn kinds_of_one_shape_share_what_is_the_same() {
        assert_eq!(joined(&[(3, "aBc"), (3, "aBc")]), "aBc");
        assert_eq!(joined(&[(3, "aBC"), (3, "aDC"), (3, "aBC")]), "aif((5>>kind)&1){B}else{D}C");
    }

    #[test]
    fn kinds_with_other_declarations_or_another_shape_share_nothing() {
        assert_eq!(joined(&[(3, "aB"), (3, "cB")]), "if((1>>kind)&1){aB}else{cB}");
        assert_eq!(joined(&[(4, "aB"), (3, "aC")]), "if((1>>kind)&1){aB}else{aC}");
    }
}
