//! What is inside a secret's value: resource references, and further secrets.

use zeroize::Zeroizing;

use super::Plaintext;
use crate::json::scan::{DEEPEST, Scanner};
use crate::json::{Node, Splice};
use crate::state::urn::Urn;
use crate::state::{Secret, Signed};

/// No program nests secrets this deeply, and the limit keeps a hostile value off the stack.
const DEEPEST_SECRET: usize = 32;

/// Gives a URN's replacement, or `None` to keep it.
pub(crate) type NewUrn<'a> = &'a dyn Fn(&Urn) -> Option<Urn>;

/// Which member holds a secret inside a secret. Pulumi does not encrypt twice, so either holds plain JSON.
#[derive(Clone, Copy)]
pub(super) enum Member {
    Ciphertext,
    Plaintext,
    Unchanged,
}

/// `value` with its references following `new_urn` and its secrets under `member`, if that changes it.
pub(super) fn rewritten(value: &str, member: Member, new_urn: NewUrn<'_>) -> Option<Plaintext> {
    rewritten_within(value, member, new_urn, DEEPEST_SECRET)
}

fn rewritten_within(value: &str, member: Member, new_urn: NewUrn<'_>, depth: usize) -> Option<Plaintext> {
    let mut starts = Vec::new();
    let span = Scanner::new(value, 0, DEEPEST).value_noting_signed(|start| starts.push(start)).ok()?;
    if starts.is_empty() || depth == 0 {
        return None;
    }
    let mut splice = Splice::new(Node::checked(value, span));
    for node in starts.into_iter().filter_map(|start| Node::starting_at(value, start)) {
        match Signed::read(node) {
            Some(Signed::Reference { urn }) => {
                let old = Urn::as_written(&*urn.as_str().unwrap_or_default());
                if let Some(new) = new_urn(&old).filter(|new| *new != old) {
                    splice.replace_with_string(urn.span(), new.as_str());
                }
            }
            Some(Signed::Secret(secret)) => {
                let was_plaintext = matches!(secret, Secret::Plaintext(_));
                let (Secret::Ciphertext(old) | Secret::Plaintext(old)) = secret;
                let old = Zeroizing::new(old.into_owned());
                let is_plaintext = match member {
                    Member::Ciphertext => false,
                    Member::Plaintext => true,
                    Member::Unchanged => was_plaintext,
                };
                let new = rewritten_within(&old, member, new_urn, depth - 1);
                if new.is_some() || is_plaintext != was_plaintext {
                    let text = new.as_ref().unwrap_or(&old).as_str().into();
                    let secret = if is_plaintext { Secret::Plaintext(text) } else { Secret::Ciphertext(text) };
                    let json = Zeroizing::new(secret.to_json());
                    splice.replace(node, Node::whole(&json));
                }
            }
            _ => {}
        }
    }
    (!splice.is_empty()).then(|| splice.finish().into())
}
