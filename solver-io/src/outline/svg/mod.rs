//! The closed outlines of an SVG drawing, with arcs kept as true arcs.

mod chain;
mod document;
mod path;
mod segment;
mod shape;
mod style;
#[cfg(test)]
mod tests;
mod walk;

use roxmltree::Node;
use solver_core::error::{InputError, Origin};
use solver_mesher::{Curve, MAX_PIECES};

use crate::Result;

/// The largest file that is read. Pass one byte more to have a larger one refused.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// The most bytes to which entities, or `use` elements, may expand a file.
const MAX_EXPANDED_BYTES: usize = 2 * MAX_FILE_BYTES;

/// The loops of the drawing, or of the element whose id or Inkscape label is `id`. They are in the
/// file's user units, with y pointing up.
pub fn parse(bytes: &[u8], origin: &Origin, id: Option<&str>) -> Result<Vec<Vec<Curve>>> {
    if bytes.len() > MAX_FILE_BYTES {
        let cause = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(origin.refuse(cause, "save the outline alone, without embedded images"));
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let document = document::parse(&text, origin)?;
    let root = Element { node: document.root_element(), origin };
    let top = id.map_or(Ok(root), |id| document::find(root, id))?;
    let loops = chain::loops(walk::subpaths(root, top)?)?;
    if loops.is_empty() {
        let cause = match id {
            Some(id) => format!("`{id}` has no visible shape"),
            None => "the file has no visible shape".into(),
        };
        let remedy = "draw the outline as a path, a rectangle, a circle, an ellipse or a polygon";
        return Err(origin.refuse(cause, remedy));
    }
    root.check_pieces(loops.iter().map(Vec::len).sum())?;
    Ok(loops.into_iter().map(segment::curves).collect())
}

/// A node of the document that can be named in a refusal.
#[derive(Clone, Copy)]
struct Element<'a> {
    node: Node<'a, 'a>,
    origin: &'a Origin,
}

impl<'a> Element<'a> {
    /// The tag. It is empty for the elements that editors add in their own namespaces.
    fn name(self) -> &'a str {
        let tag = self.node.tag_name();
        if matches!(tag.namespace(), None | Some("http://www.w3.org/2000/svg")) {
            tag.name()
        } else {
            ""
        }
    }

    /// An attribute in no namespace, unlike Inkscape's `sodipodi:cx`.
    fn attribute(self, name: &str) -> Option<&'a str> {
        let mut attributes = self.node.attributes();
        attributes.find(|a| a.name() == name && a.namespace().is_none()).map(|a| a.value())
    }

    fn with(self, node: Node<'a, 'a>) -> Self {
        Self { node, ..self }
    }

    /// The `cause` follows the element's name. Finding the line takes a pass over the file.
    fn refuse(self, cause: impl AsRef<str>, remedy: &str) -> InputError {
        let line = self.node.document().text_pos_at(self.node.range().start).row as usize;
        let id = self.attribute("id").map(|id| format!(" id=\"{id}\"")).unwrap_or_default();
        let cause = format!("<{}{id}> {}", self.node.tag_name().name(), cause.as_ref());
        Origin { line: Some(line), ..self.origin.clone() }.refuse(cause, remedy)
    }

    fn check_pieces(self, count: usize) -> Result<()> {
        if count > MAX_PIECES {
            let cause = format!("brings the outline to more than {MAX_PIECES} lines and curves");
            return Err(self.refuse(cause, "simplify the drawing, or choose a part by its id"));
        }
        Ok(())
    }
}
