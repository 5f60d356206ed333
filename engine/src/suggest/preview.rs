//! What `pulumi preview --json` prints.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::state::urn::Urn;
use crate::{Diagnostic, Remedy};

/// The operations that `pulumi preview --expect-no-changes` lets pass.
const HARMLESS: [&str; 5] = ["same", "read", "read-replacement", "discard", "refresh"];

/// Why a text is no usable preview.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PreviewError {
    #[error("this is not the output of `pulumi preview --json`: {0}")]
    Malformed(String),
    #[error("the preview failed:{}", crate::base::text::all_bullets(.0.iter().flat_map(|error| error.lines())))]
    Failed(Vec<String>),
}

impl Diagnostic for PreviewError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Failed(errors) if errors.iter().any(|it| it.contains("is protected")) => {
                vec![Remedy::PreviewUnprotected]
            }
            _ => Vec::new(),
        }
    }
}

/// A preview that ran to its end.
pub struct Preview {
    pub(super) steps: Vec<Step>,
    summary: BTreeMap<String, usize>,
}

/// Something that the next update would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PlannedChange {
    /// Pulumi's word, such as `create`, `update`, `replace` or `delete`.
    pub op: String,
    /// Empty for changes that Pulumi counted but did not list.
    pub urn: Urn,
    /// The inputs that differ.
    pub properties: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    steps: Option<Vec<Step>>,
    diagnostics: Option<Vec<Message>>,
    change_summary: Option<BTreeMap<String, usize>>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    message: String,
    #[serde(default)]
    severity: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Step {
    pub op: String,
    pub urn: Urn,
    pub old_state: Option<State>,
    pub new_state: Option<State>,
    diff_reasons: Option<Vec<String>>,
    pub replace_reasons: Option<Vec<String>>,
}

/// A resource record with its secrets masked.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct State {
    pub urn: Urn,
    pub custom: bool,
    pub delete: bool,
    pub inputs: Value,
    pub parent: Option<Urn>,
    pub provider: Option<String>,
    pub dependencies: Option<Vec<Urn>>,
    pub property_dependencies: Option<BTreeMap<String, Option<Vec<Urn>>>>,
    pub ignore_changes: Option<Vec<String>>,
}

impl Output {
    /// Plugins, installers and wrappers print around the JSON, and Pulumi cannot be told to write it elsewhere.
    fn find(printed: &str) -> Result<Self, PreviewError> {
        let mut problem = "it has no `changeSummary`".to_owned();
        for (start, _) in printed.match_indices('{') {
            let (before, rest) = printed.split_at(start);
            // The objects inside it are indented further.
            let is_outermost = before.is_empty() || before.ends_with('\n') || rest.starts_with("{\n    \"");
            if !is_outermost {
                continue;
            }
            match Self::deserialize(&mut serde_json::Deserializer::from_str(rest)) {
                Ok(output) if output.change_summary.is_some() || output.diagnostics.is_some() => return Ok(output),
                Ok(_) => {}
                Err(error) => problem = error.to_string(),
            }
        }
        Err(PreviewError::Malformed(problem))
    }
}

impl Step {
    pub(crate) fn is_replacement(&self) -> bool {
        ["replace", "import-replacement"].contains(&self.op.as_str())
    }
}

impl Preview {
    /// Pulumi's exit code does not tell a preview that failed from one with changes, but its diagnostics do.
    pub fn parse(printed: &str) -> Result<Self, PreviewError> {
        let output = Output::find(printed)?;
        let errors = output.diagnostics.iter().flatten().filter(|diagnostic| diagnostic.severity == "error");
        let errors: Vec<String> = errors.map(|error| error.message.trim_end().to_owned()).collect();
        match output.change_summary {
            _ if !errors.is_empty() => Err(PreviewError::Failed(errors)),
            Some(summary) => Ok(Self { steps: output.steps.unwrap_or_default(), summary }),
            None => Err(PreviewError::Malformed("it has no `changeSummary`".to_owned())),
        }
    }

    /// Empty exactly if the program and the state agree.
    pub(crate) fn changes(&self) -> Vec<PlannedChange> {
        let is_change = |op: &str| !HARMLESS.contains(&op);
        let listed = self.steps.iter().filter(|step| is_change(&step.op)).map(|step| PlannedChange {
            op: step.op.clone(),
            urn: step.urn.clone(),
            properties: step.diff_reasons.clone().unwrap_or_default(),
        });
        let mut changes: Vec<PlannedChange> = listed.collect();
        for (op, _) in self.summary.iter().filter(|(op, count)| is_change(op) && **count > 0) {
            if changes.iter().all(|change| change.op != *op) {
                changes.push(PlannedChange { op: op.clone(), urn: Urn::default(), properties: Vec::new() });
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_preview_says_that_nothing_changes() {
        let ops = |json: &str| Preview::parse(json).map(|it| it.changes().into_iter().map(|it| it.op).collect());
        let read = r#"{"steps":[{"op":"read","urn":"a"}],"changeSummary":{"same":2,"read":1,"delete":0}}"#;
        assert_eq!(ops(read).ok(), Some(Vec::new()));
        assert_eq!(ops(r#"{"changeSummary":{"import":1}}"#).ok(), Some(vec!["import".to_owned()]));
        let failed = r#"{"diagnostics":[{"message":"boom\n","severity":"error"}],"changeSummary":{"same":1}}"#;
        assert!(matches!(ops(failed), Err(PreviewError::Failed(errors)) if errors == ["boom"]));
        assert!(["", "{}", "[]"].iter().all(|json| matches!(ops(json), Err(PreviewError::Malformed(_)))));
    }

    #[test]
    fn text_around_the_json_is_passed_over() {
        let json = "{\n    \"steps\": [{\"op\": \"create\", \"urn\": \"a\"}],\n    \"changeSummary\": {}\n}\n";
        for before in ["Downloading plugin {aws}\n", "{\"level\":\"info\"}\n{ oops\n", "50%\r100%"] {
            assert_eq!(Preview::parse(&format!("{before}{json}Done.\n")).unwrap().changes().len(), 1, "{before}");
            assert!(Preview::parse(&format!("{before}{}", &json[..json.len() - 3])).is_err(), "{before}");
        }
    }
}
