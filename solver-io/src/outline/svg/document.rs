//! Parses the XML within limits, and finds an element by its name.

use std::collections::HashSet;

use roxmltree::{Document, Node, ParsingOptions};
use solver_core::error::Origin;

use super::{Element, MAX_EXPANDED_BYTES};
use crate::Result;

pub(super) const SAVE_PLAIN: &str = "save the drawing again as plain SVG";
const INKSCAPE: &str = "http://www.inkscape.org/namespaces/inkscape";

const MAX_NODES: u32 = 1_000_000;
// roxmltree's time or memory grows with the square of each of these.
const MAX_ENTITIES: usize = 1000;
const MAX_ATTRIBUTES: usize = 256;
const MAX_PREFIXES: usize = 64;
const MAX_NAMESPACE_DECLARATIONS: usize = 50_000;

/// The most names that a refusal lists.
const LISTED_NAMES: usize = 30;

pub(super) fn parse<'a>(text: &'a str, origin: &Origin) -> Result<Document<'a>> {
    if !text.trim_start().starts_with('<') {
        let remedy = "save the drawing as plain SVG, without compression";
        return Err(origin.refuse("the file is not SVG", remedy));
    }
    if let Some(cause) = excess(text) {
        return Err(origin.refuse(cause, SAVE_PLAIN));
    }
    // Illustrator declares its namespaces as entities. No external entity is ever fetched.
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..Default::default() };
    let document = Document::parse_with_options(text, options).map_err(|error| {
        let line = match error {
            roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                text.lines().count()
            }
            _ => error.pos().row as usize,
        };
        let origin = Origin { line: Some(line), ..origin.clone() };
        origin.refuse(format!("the XML cannot be read: {error}"), SAVE_PLAIN)
    })?;
    let root = Element { node: document.root_element(), origin };
    if root.name() != "svg" {
        return Err(root.refuse("is not the root of an SVG file", SAVE_PLAIN));
    }
    Ok(document)
}

/// What would make the text costly to parse. Counting in the raw text can only overestimate.
fn excess(text: &str) -> Option<String> {
    let (mut entities, mut longest) = (0, 0);
    for declaration in text.split("<!ENTITY").skip(1) {
        let value = declaration.find(['"', '\'']).and_then(|start| {
            let (quote, rest) = declaration[start..].split_at(1);
            Some(rest.split_once(quote)?.0)
        });
        let Some(value) = value.filter(|value| !value.contains(['&', '<'])) else {
            return Some("an entity holds more than plain text".into());
        };
        (entities, longest) = (entities + 1, longest.max(value.len()));
    }
    let expansion = text.matches('&').count().saturating_mul(longest.max(entities));
    if entities > MAX_ENTITIES || expansion > MAX_EXPANDED_BYTES {
        return Some("the file's entities expand to too much text".into());
    }
    let is_value = |rest: &&str| rest.trim_start().starts_with(['"', '\'']);
    if text.split('<').any(|tag| tag.split('=').filter(is_value).count() > MAX_ATTRIBUTES) {
        return Some(format!("an element has more than {MAX_ATTRIBUTES} attributes"));
    }
    let prefixes: HashSet<_> =
        text.split("xmlns:").skip(1).map(|rest| rest.split('=').next()).collect();
    (prefixes.len() > MAX_PREFIXES || text.matches("xmlns").count() > MAX_NAMESPACE_DECLARATIONS)
        .then(|| "the file declares too many namespaces".into())
}

/// The one element with this id or, failing that, this label.
pub(super) fn find<'a>(root: Element<'a>, name: &str) -> Result<Element<'a>> {
    let names =
        |node: Node<'a, 'a>| [root.with(node).attribute("id"), node.attribute((INKSCAPE, "label"))];
    for kind in 0..2 {
        let mut found = root.node.descendants().filter(|&node| names(node)[kind] == Some(name));
        match (found.next(), found.next()) {
            (Some(node), None) => return Ok(root.with(node)),
            (_, Some(second)) => {
                let cause = format!("is the second element named `{name}`");
                return Err(root.with(second).refuse(cause, "rename one, or group them"));
            }
            _ => {}
        }
    }
    let is_drawn = |node: &Node<'a, 'a>| {
        let tag = root.with(*node).name();
        matches!(tag, "g" | "a" | "use") || super::shape::TAGS.contains(&tag)
    };
    let drawn = root.node.descendants().filter(is_drawn);
    let mut known: Vec<&str> = drawn.flat_map(names).flatten().take(LISTED_NAMES + 1).collect();
    if let Some(more) = known.get_mut(LISTED_NAMES) {
        *more = "…";
    }
    let remedy = match known.is_empty() {
        true => "no shape has an id: leave it out to take the whole drawing".into(),
        false => format!("use one of: {}", known.join(", ")),
    };
    Err(root.origin.refuse(format!("no element has the id or label `{name}`"), remedy))
}
