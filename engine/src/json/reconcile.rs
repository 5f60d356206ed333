//! Makes an old text mean what a new one does, and keeps the bytes of all that means the same.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Kind, NewChild, Node, Splice};

/// Whether Pulumi reads both alike: the order of keys, the spelling of numbers and escapes, and hidden duplicates do
/// not count.
pub(crate) fn same_meaning(a: Node<'_>, b: Node<'_>) -> bool {
    fn entries(object: Node<'_>) -> HashMap<Cow<'_, str>, Node<'_>> {
        object.members().map(|member| (member.name(), member.value)).collect()
    }
    match (a.kind(), b.kind()) {
        _ if a.raw() == b.raw() => true,
        (Kind::Number, Kind::Number) => a.raw().parse::<f64>() == b.raw().parse::<f64>(),
        (Kind::Array, Kind::Array) => {
            let mut others = b.elements();
            a.elements().all(|one| others.next().is_some_and(|other| same_meaning(one, other)))
                && others.next().is_none()
        }
        (Kind::Object, Kind::Object) => {
            let (a, b) = (entries(a), entries(b));
            a.len() == b.len() && a.iter().all(|(key, one)| b.get(key).is_some_and(|other| same_meaning(*one, *other)))
        }
        (Kind::Array | Kind::Object, _) | (_, Kind::Array | Kind::Object) => false,
        _ => a.to_value() == b.to_value(),
    }
}

impl<'a> Splice<'a> {
    /// The smallest edits that give `old` the meaning of `new`.
    pub(crate) fn reconcile(&mut self, old: Node<'a>, new: Node<'_>) {
        if !same_meaning(old, new) {
            self.reconcile_children(old, new);
        }
    }

    /// As [`Splice::reconcile`], but a hidden duplicate among the children goes even if nothing else changes.
    pub(crate) fn reconcile_children(&mut self, old: Node<'a>, new: Node<'_>) {
        match (old.kind(), new.kind()) {
            (Kind::Object, Kind::Object) => self.reconcile_members(old, new),
            (Kind::Array, Kind::Array) => self.reconcile_elements(old, new),
            _ => self.replace(old, new),
        }
    }

    /// Duplicates are paired from the last, which is the one that counts.
    fn reconcile_members(&mut self, old: Node<'a>, new: Node<'_>) {
        let (olds, news): (Vec<_>, Vec<_>) = (old.members().collect(), new.members().collect());
        let mut places: HashMap<Cow<'_, str>, Vec<usize>> = HashMap::default();
        olds.iter().enumerate().for_each(|(index, member)| places.entry(member.name()).or_default().push(index));
        let names: Vec<_> = news.iter().map(|member| member.name()).collect();
        let mut partners: Vec<_> = names.iter().rev().map(|name| places.get_mut(name.as_ref())?.pop()).collect();
        partners.reverse();

        let (mut is_kept, mut inserted, mut before) = (vec![false; olds.len()], Vec::new(), 0);
        for ((member, name), partner) in news.iter().zip(&names).zip(partners) {
            match partner {
                Some(index) => {
                    self.reconcile(olds[index].value, member.value);
                    (is_kept[index], before) = (true, index + 1);
                }
                None => inserted.push(NewChild { before, key: Some(name), value: member.value }),
            }
        }
        self.edit_children(old, |index, _, _| !is_kept[index], &inserted);
    }

    /// What lies between the common start and the common end is paired in order.
    fn reconcile_elements(&mut self, old: Node<'a>, new: Node<'_>) {
        let (olds, news): (Vec<_>, Vec<_>) = (old.elements().collect(), new.elements().collect());
        let is_same = |(old, new): &(&Node<'_>, &Node<'_>)| same_meaning(**old, **new);
        let start = olds.iter().zip(&news).take_while(is_same).count();
        let end = olds[start..].iter().rev().zip(news[start..].iter().rev()).take_while(is_same).count();
        let (old_end, new_end) = (olds.len() - end, news.len() - end);
        let paired = old_end.min(new_end);
        (start..paired).for_each(|index| self.reconcile(olds[index], news[index]));
        let inserted: Vec<_> =
            news[paired..new_end].iter().map(|value| NewChild { before: paired, key: None, value: *value }).collect();
        self.edit_children(old, |index, _, _| (paired..old_end).contains(&index), &inserted);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::Style;
    use super::*;

    fn reconciled(old: &str, new: &str) -> String {
        let root = Node::parse(old).unwrap();
        let mut splice = Splice::new(root);
        splice.reconcile(root, Node::parse(new).unwrap());
        splice.finish()
    }

    #[test]
    fn what_means_the_same_keeps_its_bytes() {
        let old = r#"{"b":1.0,"a":"\u003c","big":[12345678901234567890,1e21],"d":{"x":1,"x":2},"n":1}"#;
        let new = r#"{"a": "<", "b": 1, "big": [0, 12345678901234567000, 1e+21], "d": {"x": 2}, "n": 2.50}"#;
        assert_eq!(reconciled(old, new), old.replace("[1", "[0,1").replace(r#""n":1"#, r#""n":2.50"#));
    }

    #[test]
    fn a_duplicate_does_not_outlive_its_key() {
        assert_eq!(reconciled(r#"{"x":1,"y":0,"x":2}"#, r#"{"y":0}"#), r#"{"y":0}"#);
        assert_eq!(reconciled(r#"{"x":1,"y":0,"x":2}"#, r#"{"x":1,"y":0}"#), r#"{"y":0,"x":1}"#);
    }

    fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => random.u8(..3).into(),
            1 => Value::Null,
            2 => (0..random.u8(..4)).map(|_| random_value(random, depth - 1)).collect(),
            _ => (0..random.u8(..4)).map(|_| (random.char('a'..'e'), random_value(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn any_text_can_be_given_any_meaning() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3_000 {
            let style = if random.bool() { Style::indented() } else { Style::minified() };
            let [old, new] = [(); 2].map(|()| random_value(&mut random, 3));
            let old = style.format(Node::parse(&old.to_string()).unwrap(), "");
            assert_eq!(serde_json::from_str::<Value>(&reconciled(&old, &new.to_string())).unwrap(), new, "{old}");
        }
    }
}
