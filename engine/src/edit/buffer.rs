//! A state, or some of its resources, as text to edit.

use zeroize::Zeroizing;

use super::{Problem, Typed, pairing};
use crate::json::{Member, Node, Style, quote};
use crate::state::{Document, EntryId, Limits, Resource};

const MARGIN: &str = "    ";
const RECORD_MARGIN: &str = "        ";

/// What an editor was given, and how that belongs to a state. The text is a deployment, as in `pulumi state edit`.
pub struct Buffer {
    pub(super) stored: Document,
    /// `stored` with the secrets opened that the editor shows.
    pub(super) shown: Document,
    pub(super) original: Typed,
    /// For each of the original's records, its entry, unless that has left the state since.
    pub(super) entries: Vec<Option<EntryId>>,
    text: Zeroizing<String>,
}

impl Buffer {
    /// The name of the schema that a buffer asks for, in its own folder.
    pub const SCHEMA_FILE: &str = "edit-buffer.schema.json";

    /// A buffer of the `selected` entries or, without a selection, of the whole deployment.
    /// `shown` is `stored`, or a clone of it in which secrets were revealed.
    pub fn new(
        stored: &Document,
        shown: Document,
        selected: Option<&[EntryId]>,
        limits: &Limits,
    ) -> Result<Self, Problem> {
        let text = render(&shown, selected);
        let entries = selected.unwrap_or(stored.ids()).iter().copied().map(Some).collect();
        Ok(Self { stored: stored.clone(), shown, original: parse(&text, limits)?, entries, text })
    }

    /// The buffer whose [text](Self::text) was `original`, for a state that may have changed since.
    pub fn reopen(stored: &Document, shown: Document, original: &str, limits: &Limits) -> Result<Self, Problem> {
        let (text, original) = (Zeroizing::new(original.to_owned()), parse(original, limits)?);
        let records: Vec<&Resource> = original.document().resources().collect();
        // Only records with one of its URNs can be meant, and laid out alike, identical ones are found first.
        let urns: foldhash::HashSet<_> = records.iter().map(|record| record.urn()).collect();
        let (ids, candidates): (Vec<EntryId>, Vec<Resource>) = shown
            .entries()
            .filter(|(_, record)| urns.contains(record.urn()))
            .map(|(id, record)| (id, laid_out(record)))
            .unzip();
        let partners = pairing::by_urn(&candidates.iter().collect::<Vec<_>>(), &records);
        let entries = partners.into_iter().map(|partner| partner.map(|index| ids[index])).collect();
        Ok(Self { stored: stored.clone(), shown, original, entries, text })
    }

    /// What the editor starts from: plain JSON, indented whatever the state's style.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The state that the buffer belongs to.
    pub fn stored(&self) -> &Document {
        &self.stored
    }

    /// The state's entries that the buffer shows.
    pub fn entries(&self) -> impl Iterator<Item = EntryId> {
        self.entries.iter().flatten().copied()
    }

    /// Whether the state has resources that the buffer lacks.
    pub fn is_partial(&self) -> bool {
        self.entries().count() < self.stored.len()
    }
}

fn parse(text: &str, limits: &Limits) -> Result<Typed, Problem> {
    Typed::parse(text, limits)?.ok_or_else(|| Problem::new(None, "the buffer is empty"))
}

fn laid_out(record: &Resource) -> Resource {
    let text = Style::indented().format(record.node(), RECORD_MARGIN);
    Resource::parse(text).unwrap_or_else(|_| record.clone())
}

fn render(document: &Document, selected: Option<&[EntryId]>) -> Zeroizing<String> {
    let (style, ids) = (Style::indented(), selected.unwrap_or(document.ids()));
    let list = document.path_to_resources().pop().filter(|(_, name)| *name == "resources");
    let is_list = |key: &Node<'_>| list.is_some_and(|(member, _)| member.key.span() == key.span());
    let members: Vec<_> =
        document.deployment().filter(|_| selected.is_none()).iter().flat_map(|d| d.members()).collect();
    let (before, after) =
        members.split_at(members.iter().position(|member| is_list(&member.key)).unwrap_or(members.len()));

    // Room for all of it, so that growing leaves no copy of a secret behind.
    let size: usize = ids.iter().map(|id| document[*id].text().len()).sum();
    let mut text = Zeroizing::new(String::with_capacity(3 * (size + document.frame().raw().len())));
    text.extend(["{\n", MARGIN, "\"$schema\": ", &quote(&format!("./{}", Buffer::SCHEMA_FILE))]);
    let write_members = |text: &mut String, members: &[Member<'_>]| {
        let is_other = |member: &&Member<'_>| !is_list(&member.key) && !super::revision::is_ours(&member.name());
        for member in members.iter().filter(is_other) {
            text.extend([",\n", MARGIN, member.key.raw(), ": "]);
            style.format_into(text, member.value, MARGIN);
        }
    };
    write_members(&mut text, before);
    text.extend([",\n", MARGIN, "\"resources\": ["]);
    for (index, id) in ids.iter().enumerate() {
        text.extend([if index == 0 { "\n" } else { ",\n" }, RECORD_MARGIN]);
        style.format_into(&mut text, document[*id].node(), RECORD_MARGIN);
    }
    text.extend(["\n", MARGIN, "]"]);
    write_members(&mut text, after);
    text.push_str("\n}\n");
    text
}
