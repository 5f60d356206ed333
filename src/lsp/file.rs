//! A file that the client has open, and what the engine makes of it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Uri};
use suture_engine::edit::{Buffer, Merged, Problem, Typed};
use suture_engine::json::Span;
use suture_engine::state::{Document, Limits, LoadError};
use suture_engine::store::Stack;
use suture_engine::verify::{Anchor, Code, Finding, Scope, verify};

use super::text::Text;
use crate::app::context::Context;
use crate::app::edit_folder::{BUFFER_SUFFIX, ORIGINAL_FILE, STATE_FILE};
use crate::app::files;
use crate::ui::hints::findings;

/// The state that an edit buffer is part of, from the files that `state edit` puts beside it.
pub struct Surroundings {
    pub buffer: Buffer,
    pub uri: Uri,
    pub text: Text,
}

impl Surroundings {
    fn read(uri: &Uri, path: &Path, limits: &Limits) -> Option<Self> {
        let bytes = files::read(&path.with_file_name(STATE_FILE), limits).ok()?;
        let original = files::read(&path.with_file_name(ORIGINAL_FILE), limits).ok()?;
        let stored = Document::load(bytes.clone(), limits).ok()?;
        let buffer = Buffer::reopen(&stored, stored.clone(), str::from_utf8(&original).ok()?, limits).ok()?;
        let uri = format!("{}/{STATE_FILE}", uri.as_str().rsplit_once('/')?.0).parse().ok()?;
        Some(Self { buffer, uri, text: Text::new(bytes) })
    }
}

pub struct File {
    pub uri: Uri,
    pub version: i32,
    pub text: Text,
    pub scope: Scope,
    pub surroundings: Option<Surroundings>,
    pub limits: Limits,
    is_buffer: bool,
    analysis: OnceCell<Result<Rc<Analysis>, Option<Problem>>>,
    /// The last that could be had, for completing a URN in a text that does not parse yet.
    earlier: Option<Rc<Analysis>>,
}

/// A text that parses.
pub struct Analysis {
    /// The text alone.
    pub own: Document,
    /// How many bytes of `own` come before the file's first and after its last.
    pub margins: [usize; 2],
    /// For a buffer, the state that saving it would give.
    pub revision: Option<Merged>,
    /// What `verify` finds in [`Analysis::state`], each with its place if the text has one.
    pub findings: Vec<(Finding, Option<Span>)>,
}

impl Analysis {
    /// All that is known of the stack.
    pub fn state(&self) -> &Document {
        self.revision.as_ref().map_or(&self.own, |revision| &revision.document)
    }
}

/// Where the text of an anchor starts in the text that `document` was loaded from.
pub fn start_of(document: &Document, anchor: Anchor) -> Option<usize> {
    match anchor {
        Anchor::Entry(id) => Some(document.source_span(id)?.start),
        Anchor::Pending(index) => {
            Some(document.source_offset(document.pending_nodes().nth(index)?.field("resource")?.span().start))
        }
        Anchor::Frame => None,
    }
}

pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = uri.path().as_estr().decode().into_string().ok()?;
    // On Windows, a drive's letter follows the first slash.
    let path = path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path);
    uri.as_str().starts_with("file:").then(|| path.into())
}

impl File {
    pub fn open(context: &Context, uri: Uri, version: i32, text: Text) -> Self {
        let (path, limits) = (path_of(&uri), context.limits());
        let start = String::from_utf8_lossy(&text.bytes[..text.bytes.len().min(4096)]);
        let is_buffer = uri.as_str().ends_with(BUFFER_SUFFIX) || start.contains(Buffer::SCHEMA_FILE);
        let stack = path.as_ref().and_then(|path| Stack::owning(path, context.environment()).ok()?);
        Self {
            scope: Scope::new(stack.as_ref().map(Stack::id)),
            surroundings: path.filter(|_| is_buffer).and_then(|path| Surroundings::read(&uri, &path, &limits)),
            uri,
            version,
            text,
            is_buffer,
            limits,
            analysis: OnceCell::new(),
            earlier: None,
        }
    }

    pub fn is_plan(&self) -> bool {
        self.uri.as_str().ends_with(".plan")
    }

    pub fn change(&mut self, text: Text) {
        self.earlier = self.analysis.take().and_then(Result::ok).or(self.earlier.take());
        self.text = text;
    }

    pub fn analysis(&self) -> Option<&Analysis> {
        self.outcome().as_deref().ok()
    }

    pub fn latest_analysis(&self) -> Option<&Analysis> {
        self.analysis().or(self.earlier.as_deref())
    }

    fn outcome(&self) -> &Result<Rc<Analysis>, Option<Problem>> {
        self.analysis
            .get_or_init(|| if self.is_buffer { self.analyse_buffer() } else { self.analyse_state() }.map(Rc::new))
    }

    fn analyse_state(&self) -> Result<Analysis, Option<Problem>> {
        let own = Document::load(self.text.bytes.clone(), &self.limits).map_err(|error| {
            let mark = self.byte_order_mark();
            Some(match error {
                LoadError::Syntax(error) => Problem::new(Some(self.text.token(mark + error.offset)), error.reason()),
                error => Problem::new(None, error),
            })
        })?;
        let locate = |finding: Finding| {
            let offset = start_of(&own, finding.anchor)
                .map_or_else(|| own.source_offset(finding.offset), |start| start + finding.offset);
            (finding, Some(self.text.token(self.byte_order_mark() + offset)))
        };
        let findings = verify(&own, &self.scope).into_iter().map(locate).collect();
        Ok(Analysis { own, margins: [0, 0], revision: None, findings })
    }

    /// Most editors keep the mark to themselves. A document's offsets start after it.
    pub fn byte_order_mark(&self) -> usize {
        if self.text.bytes.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 }
    }

    fn analyse_buffer(&self) -> Result<Analysis, Option<Problem>> {
        let text = String::from_utf8_lossy(&self.text.bytes);
        let typed = Typed::parse(&text, &self.limits).map_err(Some)?.ok_or(None)?;
        let own = typed.document().clone();
        // Without its state, a buffer is checked as if it were all of it.
        let alone = || Buffer::reopen(&own, own.clone(), &text, &self.limits);
        let revision = match &self.surroundings {
            Some(surroundings) => surroundings.buffer.revise(typed, &|| Ok(None)),
            None => alone().map_err(Some)?.revise(typed, &|| Ok(None)),
        };
        let revision = revision.map_err(|error| Some(Problem::new(None, error)))?;
        let mut findings = verify(&revision.document, &self.scope);
        // Saving encrypts the secrets and sets the version.
        findings.retain(|finding| !matches!(finding.code, Code::PlaintextSecret | Code::WrongFeatures));
        let findings = findings
            .into_iter()
            .map(|finding| (revision.locate(&finding), finding))
            .map(|(span, finding)| (finding, span));
        Ok(Analysis { own, margins: Typed::MARGINS, findings: findings.collect(), revision: Some(revision) })
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let analysis = match self.outcome() {
            Ok(analysis) => analysis,
            Err(problem) => return problem.iter().map(|problem| self.refusal(problem)).collect(),
        };
        // Our copy of the state is not opened, so a secret that the user sees and changes only looks like a conflict.
        let problems =
            analysis.revision.iter().flat_map(|revision| &revision.problems).filter(|problem| !problem.is_conflict);
        let mut diagnostics: Vec<Diagnostic> = problems.map(|problem| self.refusal(problem)).collect();
        let refused: std::collections::HashSet<_> = diagnostics.iter().map(|diagnostic| diagnostic.range).collect();
        // Of what is found outside a buffer, only an error can be its doing.
        let shown = analysis.findings.iter().filter(|(finding, span)| span.is_some() || finding.is_error());
        let found = shown.map(|(finding, span)| self.diagnostic(finding, span.as_ref()));
        diagnostics.extend(
            found.filter(|found| found.severity == Some(DiagnosticSeverity::ERROR) || !refused.contains(&found.range)),
        );
        diagnostics
    }

    pub fn diagnostic(&self, finding: &Finding, span: Option<&Span>) -> Diagnostic {
        Diagnostic {
            severity: Some(if finding.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
            code: Some(NumberOrString::String(finding.code.to_string())),
            ..self.error(span, &findings::message(finding))
        }
    }

    fn refusal(&self, problem: &Problem) -> Diagnostic {
        self.error(problem.span.as_ref(), &problem.message)
    }

    pub fn error(&self, span: Option<&Span>, message: &str) -> Diagnostic {
        Diagnostic {
            range: span.map(|span| self.text.range(span)).unwrap_or_default(),
            severity: Some(DiagnosticSeverity::ERROR),
            source: Some("suture".to_owned()),
            message: message.to_owned(),
            ..Diagnostic::default()
        }
    }
}
