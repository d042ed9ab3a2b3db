//! Walks the groups of a drawing, and gathers its visible shapes in the root's coordinates.

use std::collections::HashMap;

use kurbo::Affine;
use roxmltree::Node;

use super::document::SAVE_PLAIN;
use super::path::Subpath;
use super::shape::{self, Page};
use super::style::{AS_ATTRIBUTES, Look, Sheet};
use super::{Element, MAX_EXPANDED_BYTES};
use crate::Result;

const XLINK: &str = "http://www.w3.org/1999/xlink";
/// The most `use` elements within one another.
const MAX_USE_DEPTH: usize = 32;
/// Far beyond any drawing, and small enough that products of coordinates stay finite.
const MAX_COORDINATE: f64 = 1e30;

/// An element that is still to be read, and what it inherits.
#[derive(Clone, Copy)]
struct Visit<'a> {
    element: Element<'a>,
    transform: Affine,
    look: Look,
    use_depth: usize,
}

struct Walk<'a> {
    top: Element<'a>,
    page: Page,
    sheet: Sheet<'a>,
    ids: HashMap<&'a str, Node<'a, 'a>>,
    /// A stack of our own, as a file may nest deeper than the thread's would allow.
    pending: Vec<Visit<'a>>,
    bytes: usize,
    pieces: usize,
    painted: Vec<Subpath<'a>>,
    unpainted: Vec<Subpath<'a>>,
}

/// The subpaths under `top`. Having been asked for, it is read even from a hidden layer.
pub(super) fn subpaths<'a>(root: Element<'a>, top: Element<'a>) -> Result<Vec<Subpath<'a>>> {
    // Of two elements with one id, the first counts.
    let nodes = root.node.descendants().rev();
    let mut walk = Walk {
        top,
        page: Page::of(root),
        sheet: Sheet::read(root)?,
        ids: nodes.filter_map(|node| Some((root.with(node).attribute("id")?, node))).collect(),
        pending: Vec::new(),
        bytes: 0,
        pieces: 0,
        painted: Vec::new(),
        unpainted: Vec::new(),
    };
    let (mut transform, mut look) = (Affine::IDENTITY, Look::INITIAL);
    let ancestors: Vec<_> = top.node.ancestors().skip(1).filter(Node::is_element).collect();
    for ancestor in ancestors.into_iter().rev().map(|node| root.with(node)) {
        transform *= walk.transform(ancestor)?;
        look = walk.sheet.look(ancestor, look);
    }
    walk.pending.push(Visit { element: top, transform, look, use_depth: 0 });
    while let Some(visit) = walk.pending.pop() {
        walk.visit(visit)?;
    }
    // Beside shapes that are seen, one with neither fill nor stroke is a frame or a guide.
    Ok(if walk.painted.is_empty() { walk.unpainted } else { walk.painted })
}

impl<'a> Walk<'a> {
    fn visit(&mut self, mut visit: Visit<'a>) -> Result<()> {
        let element = visit.element;
        let (name, is_top) = (element.name(), element.node == self.top.node);
        if !is_top && !self.sheet.is_displayed(element) {
            return Ok(());
        }
        visit.look = self.sheet.look(element, visit.look);
        visit.look.visible |= is_top;
        match name {
            "svg" | "g" | "a" | "switch" | "symbol" => {
                visit.transform *= self.transform(element)?;
                self.enter(visit)
            }
            "use" => {
                visit.transform *= self.transform(element)?;
                visit.use_depth += 1;
                let target = self.target(visit)?;
                self.spend(target)?;
                self.pending.push(Visit { element: target, ..visit });
                Ok(())
            }
            _ if !visit.look.visible => Ok(()),
            "text" | "flowRoot" => self.check_blank(element),
            "image" | "foreignObject" => {
                let remedy = "hide it, trace it as a path, or choose the outline by its id";
                Err(element.refuse("has no outline", remedy))
            }
            _ if shape::TAGS.contains(&name) => self.draw(visit),
            // Definitions, metadata, clip paths and the like are not drawn where they stand.
            _ => Ok(()),
        }
    }

    fn enter(&mut self, group: Visit<'a>) -> Result<()> {
        let first = self.pending.len();
        let is_switch = group.element.name() == "switch";
        for element in group.element.node.children().map(|node| group.element.with(node)) {
            self.spend(element)?;
            // Illustrator offers its private data first, under an extension that only it has.
            let needs_extension = element.attribute("requiredExtensions").is_some();
            if !matches!(element.name(), "" | "symbol") && !needs_extension {
                self.pending.push(Visit { element, ..group });
                if is_switch && !matches!(element.name(), "title" | "desc" | "metadata") {
                    break;
                }
            }
        }
        self.pending[first..].reverse();
        Ok(())
    }

    fn draw(&mut self, Visit { element, transform, look, .. }: Visit<'a>) -> Result<()> {
        let transform = transform * self.transform(element)?;
        // SVG draws nothing under a transform that cannot be inverted.
        if transform.determinant() == 0.0 {
            return Ok(());
        }
        for mut subpath in shape::subpaths(element, self.page)? {
            subpath.segments.iter_mut().for_each(|segment| segment.transform(transform));
            if !subpath.segments.iter().all(|segment| segment.is_within(MAX_COORDINATE)) {
                let cause = format!("has a coordinate beyond {MAX_COORDINATE:e}");
                return Err(element.refuse(cause, "correct its numbers and its transforms"));
            }
            self.pieces += subpath.segments.len();
            element.check_pieces(self.pieces)?;
            let is_painted = look.filled || look.stroked;
            if is_painted { &mut self.painted } else { &mut self.unpainted }.push(subpath);
        }
        Ok(())
    }

    /// From the element's coordinates to its parent's.
    fn transform(&self, element: Element<'a>) -> Result<Affine> {
        if self.sheet.moves(element) {
            return Err(element.refuse("is moved by a CSS transform or origin", AS_ATTRIBUTES));
        }
        let text = element.attribute("transform").filter(|text| text.trim() != "none");
        let svgtypes::Transform { a, b, c, d, e, f } =
            text.unwrap_or_default().parse().map_err(|error| {
                element.refuse(format!("has a transform that cannot be read: {error}"), SAVE_PLAIN)
            })?;
        let is_nested = element.node.parent_element().is_some();
        let offset = match element.name() {
            "svg" | "symbol" if is_nested && element.attribute("viewBox").is_some() => {
                let remedy = "ungroup it or unlink its copies, so that it becomes plain shapes";
                return Err(element.refuse("is a nested drawing with a viewBox of its own", remedy));
            }
            "svg" | "use" if is_nested => self.page.point(element, ["x", "y"])?.to_vec2(),
            _ => kurbo::Vec2::ZERO,
        };
        Ok(Affine::new([a, b, c, d, e, f]).pre_translate(offset))
    }

    fn target(&self, Visit { element, use_depth, .. }: Visit<'a>) -> Result<Element<'a>> {
        let remedy = "unlink the copy, or remove it";
        if use_depth > MAX_USE_DEPTH {
            let cause = format!("refers to itself, or through more than {MAX_USE_DEPTH} others");
            return Err(element.refuse(cause, remedy));
        }
        let link = element.attribute("href").or(element.node.attribute((XLINK, "href")));
        let link = link.unwrap_or_default().trim();
        match link.strip_prefix('#').and_then(|id| self.ids.get(id)) {
            Some(&node) => Ok(element.with(node)),
            None => {
                Err(element.refuse(format!("refers to `{link}`, which is not in the file"), remedy))
            }
        }
    }

    /// Editors leave empty text boxes behind, which do no harm.
    fn check_blank(&mut self, text: Element<'a>) -> Result<()> {
        for node in text.node.descendants() {
            self.spend(text.with(node))?;
            if node.is_text() && node.text().is_some_and(|words| !words.trim().is_empty()) {
                let remedy = "convert the text to a path, hide it, or choose the outline by its id";
                return Err(text.refuse("has no outline", remedy));
            }
        }
        Ok(())
    }

    /// Counts the bytes of a node each time that it is met, since copies of copies multiply.
    fn spend(&mut self, Element { node, .. }: Element<'a>) -> Result<()> {
        let attributes = node.attributes().map(|a| 4 + a.name().len() + a.value().len());
        let text = if node.is_text() { node.text().map_or(0, str::len) } else { 0 };
        self.bytes += 8 + node.tag_name().name().len() + text + attributes.sum::<usize>();
        if self.bytes > MAX_EXPANDED_BYTES {
            let cause = format!("expands to more than {} MiB of copies", MAX_EXPANDED_BYTES >> 20);
            return Err(self.top.refuse(cause, "remove copies, or choose a part by its id"));
        }
        Ok(())
    }
}
