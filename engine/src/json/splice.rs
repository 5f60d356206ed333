//! Changes some values of a text and copies the rest.

use zeroize::Zeroizing;

use super::{Node, Span, Style, indentation_at, quote};

/// A member or element to insert.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NewChild<'v> {
    /// The index, among the children that are there now, of the one that it goes before.
    pub before: usize,
    /// A member's name. An element has none.
    pub key: Option<&'v str>,
    pub value: Node<'v>,
}

/// Edits of one text. New values take the text's own style. An edit inside a part that is removed or replaced is dropped.
pub(crate) struct Splice<'a> {
    root: Node<'a>,
    style: Style,
    edits: Vec<(Span, Zeroizing<String>)>,
}

impl<'a> Splice<'a> {
    pub fn new(root: Node<'a>) -> Self {
        Self { root, style: Style::of(root), edits: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn replace(&mut self, old: Node<'a>, new: Node<'_>) {
        let margin = self.margin(old.span().start);
        self.edits.push((old.span(), self.style.format(new, margin).into()));
    }

    /// As [`Splice::replace`], for an edited copy of `old`, whose layout is already right.
    pub fn replace_verbatim(&mut self, old: Node<'a>, new: Node<'_>) {
        self.edits.push((old.span(), new.raw().to_owned().into()));
    }

    /// Puts a string in place of the value or key at `span`.
    pub fn replace_with_string(&mut self, span: Span, text: &str) {
        self.edits.push((span, quote(text).into()));
    }

    /// Removes and inserts children of an object or array. Call it at most once for each container.
    pub fn edit_children(
        &mut self,
        container: Node<'a>,
        mut remove: impl FnMut(usize, Option<Node<'a>>, Node<'a>) -> bool,
        insert: &[NewChild<'_>],
    ) {
        let text = self.root.text();
        let inside = container.span().start + 1..container.span().end - 1;
        let children: Vec<_> = container.children().collect();
        let spans: Vec<Span> =
            children.iter().map(|(key, value)| key.unwrap_or(*value).span().start..value.span().end).collect();

        let [mut lead, mut between, mut trail] = self.style.gaps(self.margin(container.span().start));
        if let (Some(first), Some(last)) = (spans.first(), spans.last()) {
            (lead, trail) = (text[inside.start..first.start].to_owned(), text[last.end..inside.end].to_owned());
            between = spans.get(1).map_or_else(|| format!(",{lead}"), |next| text[first.end..next.start].to_owned());
        }
        let margin = indentation_at(&lead, lead.len());

        let mut insert: Vec<&NewChild<'_>> = insert.iter().collect();
        insert.sort_by_key(|child| child.before);
        let mut insert = insert.into_iter().peekable();
        let kept = children.iter().enumerate().filter(|(index, (key, value))| !remove(*index, *key, *value));
        // Only the gaps between kept children are rewritten, so that edits inside those children still apply.
        let mut previous: Option<usize> = None;
        for next in kept.map(|(index, _)| Some(index)).chain([None]) {
            let new = std::iter::from_fn(|| insert.next_if(|child| next.is_none_or(|next| child.before <= next)));
            let new: Vec<Zeroizing<String>> = new.map(|child| self.written(child, margin)).collect();
            let skips_children = previous.map_or(0, |index| index + 1) < next.unwrap_or(spans.len());
            if skips_children || !new.is_empty() {
                let open = if previous.is_some() { &between } else { &lead };
                let close = if next.is_some() { &between } else { &trail };
                let gap = match (new.as_slice(), previous, next) {
                    ([], None, None) => String::new(),
                    ([], Some(_), None) => trail.clone(),
                    ([], _, Some(_)) => open.clone(),
                    ([first, rest @ ..], ..) => {
                        let rest = rest.iter().flat_map(|child| [between.as_str(), child.as_str()]);
                        [open.as_str(), first.as_str()].into_iter().chain(rest).chain([close.as_str()]).collect()
                    }
                };
                let start = previous.map_or(inside.start, |index| spans[index].end);
                self.edits.push((start..next.map_or(inside.end, |index| spans[index].start), gap.into()));
            }
            previous = next;
        }
    }

    /// Sets or removes a struct's field. Every spelling that Go would match goes, so none can shadow the edit.
    /// A new field is put where `order`, the struct's fields as Pulumi writes them, has it.
    pub fn set_field(&mut self, object: Node<'a>, name: &str, value: Option<Node<'_>>, order: &[&str]) {
        let members: Vec<_> = object.members().collect();
        let rank = |written: &str| order.iter().position(|field| super::field_matches(written, field));
        let is_field = |index: usize| super::field_matches(&members[index].name(), name);
        match (value, (0..members.len()).rfind(|index| is_field(*index))) {
            (None, _) => self.edit_children(object, |index, _, _| is_field(index), &[]),
            (Some(value), Some(last)) => {
                self.replace(members[last].value, value);
                self.edit_children(object, |index, _, _| index != last && is_field(index), &[]);
            }
            (Some(value), None) => {
                let comes_earlier = |written: &str| rank(written).is_some_and(|other| Some(other) < rank(name));
                let before = members.iter().rposition(|member| comes_earlier(&member.name())).map_or(0, |at| at + 1);
                self.edit_children(object, |_, _, _| false, &[NewChild { before, key: Some(name), value }]);
            }
        }
    }

    fn margin(&self, offset: usize) -> &'a str {
        // Looking for the start of the line in a minified text would read all of it.
        if self.style.is_multiline() { indentation_at(self.root.text(), offset) } else { "" }
    }

    fn written(&self, child: &NewChild<'_>, margin: &str) -> Zeroizing<String> {
        let mut text = child.key.map(|key| quote(key) + self.style.colon()).unwrap_or_default();
        self.style.format_into(&mut text, child.value, margin);
        text.into()
    }

    /// The whole text with the edits made.
    pub fn finish(mut self) -> String {
        let text = self.root.text();
        self.edits.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let growth: usize = self.edits.iter().map(|(_, new)| new.len()).sum();
        let mut result = String::with_capacity(text.len() + growth);
        let mut copied = 0;
        for (span, new) in &self.edits {
            if span.start >= copied {
                result.extend([&text[copied..span.start], new.as_str()]);
                copied = span.end;
            }
        }
        result + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn any_mix_of_removals_and_insertions_reads_as_if_written_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        let new = Node::parse(r#"{"new":[1]}"#).unwrap();
        for _ in 0..500 {
            let style = if random.bool() { Style::indented() } else { Style::minified() };
            let written = |list: &[Value]| {
                style.format(Node::parse(&serde_json::json!({ "list": list }).to_string()).unwrap(), "")
            };
            let old: Vec<Value> = (0..random.u8(..4)).map(Value::from).collect();
            let removed: Vec<bool> = old.iter().map(|_| random.bool()).collect();
            let (mut expected, mut inserted) = (Vec::new(), Vec::new());
            let kept = old.iter().zip(&removed).map(|(value, is_removed)| (!is_removed).then(|| value.clone()));
            for (before, kept) in kept.chain([None]).enumerate() {
                for _ in 0..random.u8(..3) {
                    inserted.push(NewChild { before, key: None, value: new });
                    expected.push(new.to_value());
                }
                expected.extend(kept);
            }

            let text = written(&old);
            let root = Node::parse(&text).unwrap();
            let mut splice = Splice::new(root);
            splice.edit_children(root.get("list").unwrap(), |index, _, _| removed[index], &inserted);
            assert_eq!(splice.finish(), written(&expected));
        }
    }

    #[test]
    fn a_set_field_cannot_be_shadowed() {
        let set = |text: &str, value: Option<&str>| {
            let root = Node::parse(text).unwrap();
            let mut splice = Splice::new(root);
            splice.set_field(root, "b", value.map(|value| Node::parse(value).unwrap()), &["a", "b", "c"]);
            splice.finish()
        };
        assert_eq!(set(r#"{"b":1,"c":0,"B":2}"#, Some("3")), r#"{"c":0,"B":3}"#);
        assert_eq!(set(r#"{"b":1,"c":0,"B":2}"#, None), r#"{"c":0}"#);
        assert_eq!(set(r#"{"a":0,"c":0}"#, Some("3")), r#"{"a":0,"b":3,"c":0}"#);
    }
}
