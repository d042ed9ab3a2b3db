//! The few CSS properties that decide whether a shape is seen, and where.

use std::collections::HashMap;

use super::Element;
use crate::Result;

const PROPERTIES: [&str; 8] = [
    "display",
    "visibility",
    "fill",
    "stroke",
    "fill-opacity",
    "opacity",
    "transform",
    "transform-origin",
];
pub(super) const AS_ATTRIBUTES: &str =
    "export the drawing with presentation attributes instead of CSS";

/// The rules of a document's `style` elements that select one tag, class or id, as editors' do.
pub(super) struct Sheet<'a> {
    /// A selector's prefix and name and a property, with the rule's position and the value.
    rules: HashMap<(&'a str, &'a str, &'a str), (usize, Value)>,
    /// Whether some rule sets a fill or a stroke through a selector that is not understood.
    has_unread_paint: bool,
}

/// All that matters about a property's value.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Inherit,
    /// Not displayed, not painted, or not moved.
    Off,
    On,
}

impl Value {
    fn parse(text: &str) -> Self {
        match text.trim().trim_end_matches("!important").trim_end() {
            "inherit" => Self::Inherit,
            "none" | "hidden" | "collapse" | "0" | "0 0" | "0px 0px" | "transparent" => Self::Off,
            number if number.parse() == Ok(0.0) => Self::Off,
            _ => Self::On,
        }
    }
}

/// The properties that pass from an element to its children.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub visible: bool,
    pub filled: bool,
    pub stroked: bool,
}

impl Look {
    pub const INITIAL: Self = Self { visible: true, filled: true, stroked: false };
}

impl<'a> Sheet<'a> {
    pub fn read(root: Element<'a>) -> Result<Self> {
        let mut sheet = Self { rules: HashMap::new(), has_unread_paint: false };
        let styles = root.node.descendants().map(|node| root.with(node));
        let mut position = 0;
        for style in styles.filter(|element| element.name() == "style") {
            let texts = style.node.children().filter(|node| node.is_text());
            let rules = texts.filter_map(|node| node.text()).flat_map(|text| text.split('}'));
            for (selectors, block) in rules.filter_map(|rule| rule.rsplit_once('{')) {
                position += 1;
                let declared: HashMap<_, _> = declarations(block).collect();
                for selector in without_comments(selectors).split(',') {
                    for (&property, &value) in &declared {
                        sheet.add(style, selector.trim(), property, (position, value))?;
                    }
                }
            }
        }
        Ok(sheet)
    }

    fn add(
        &mut self,
        style: Element,
        selector: &'a str,
        property: &'a str,
        rule: (usize, Value),
    ) -> Result<()> {
        let (prefix, name) = selector.split_at(usize::from(selector.starts_with(['.', '#'])));
        if name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            self.rules.insert((prefix, name, property), rule);
        } else if matches!(property, "fill" | "stroke" | "fill-opacity" | "opacity") {
            self.has_unread_paint = true;
        } else {
            let cause =
                format!("sets `{property}` through the selector `{selector}`, which is not read");
            return Err(style.refuse(cause, AS_ATTRIBUTES));
        }
        Ok(())
    }

    /// The value from CSS, in the order of its cascade.
    fn css(&self, element: Element<'a>, property: &'a str) -> Option<Value> {
        let rule = |prefix, name| self.rules.get(&(prefix, name, property));
        let inline = declarations(element.attribute("style").unwrap_or_default());
        let inline = inline.filter(|(name, _)| *name == property).last();
        inline.map(|(_, value)| value).or_else(|| {
            let classes = element.attribute("class").unwrap_or_default().split_whitespace();
            let by_class = classes.filter_map(|class| rule(".", class)).max_by_key(|rule| rule.0);
            let by_id = element.attribute("id").and_then(|id| rule("#", id));
            by_id.or(by_class).or(rule("", element.name())).map(|rule| rule.1)
        })
    }

    fn is_on(&self, element: Element<'a>, property: &'a str, inherited: bool) -> bool {
        match self.css(element, property).or(element.attribute(property).map(Value::parse)) {
            None | Some(Value::Inherit) => inherited,
            Some(value) => value == Value::On,
        }
    }

    pub fn is_displayed(&self, element: Element<'a>) -> bool {
        self.is_on(element, "display", true)
    }

    /// Whether anything but the `transform` attribute moves the element.
    pub fn moves(&self, element: Element<'a>) -> bool {
        self.css(element, "transform") == Some(Value::On)
            || element.attribute("transform").is_some()
                && self.is_on(element, "transform-origin", false)
    }

    pub fn look(&self, element: Element<'a>, parent: Look) -> Look {
        let is_opaque = self.is_on(element, "opacity", true);
        let is_filled =
            self.is_on(element, "fill", parent.filled) && self.is_on(element, "fill-opacity", true);
        Look {
            visible: self.is_on(element, "visibility", parent.visible),
            filled: is_opaque && is_filled || self.has_unread_paint,
            stroked: is_opaque && self.is_on(element, "stroke", parent.stroked),
        }
    }
}

fn declarations(block: &str) -> impl Iterator<Item = (&str, Value)> {
    let pairs =
        block.split(';').filter_map(|declaration| without_comments(declaration).split_once(':'));
    let known = pairs.filter(|(name, _)| PROPERTIES.contains(&name.trim()));
    known.map(|(name, value)| (name.trim(), Value::parse(value)))
}

/// The text without the comments before it and after it.
fn without_comments(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix("/*") {
        text = comment.split_once("*/").map_or("", |(_, rest)| rest);
    }
    text.split("/*").next().unwrap_or_default()
}
