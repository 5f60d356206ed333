//! Why a call to a remote service failed, in the terms that decide what to do next.

use std::error::Error;

use http::StatusCode;
use serde_json::Value;

use super::Response;

/// Error pages can be whole documents; this much of one says what it is.
const LONGEST_MESSAGE: usize = 400;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The request was never sent.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// The request may or may not have taken effect.
    #[error("{0}")]
    Interrupted(String),
    /// `code` is the service's own name for the error, if it gave one.
    #[error("the server answered {status}{}{}", after_colon(code), after_colon(message))]
    Refused { status: StatusCode, code: String, message: String },
    #[error("no usable credentials: {0}")]
    NoCredentials(String),
    /// The request was withheld. `variable` is where the user can allow the host.
    #[error("the host {host} is named only by a file, and is not trusted with your credentials")]
    Distrusted { host: String, variable: &'static str },
    /// Trying again cannot help.
    #[error("{0}")]
    Invalid(String),
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

impl Failure {
    /// Reads the error out of an answer, in any of the shapes that the services use.
    pub(crate) fn refused(response: &Response) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let body = String::from_utf8_lossy(response.body());
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let field = |pointers: &[&str]| pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str());
        let code = field(&["/__type", "/error/code", "/error/status"])
            .or_else(|| xml_element(&body, "Code"))
            .or_else(|| header("x-ms-error-code"));
        let message = field(&["/message", "/Message", "/error/message", "/errors/0"])
            .or_else(|| xml_element(&body, "Message"))
            .or_else(|| (code.is_none() && json.is_null()).then_some(&*body));
        let line = message.and_then(|message| message.trim().lines().next()).unwrap_or_default();
        let mut message: String = line.chars().take(LONGEST_MESSAGE).collect();
        if let Some(id) = header("x-pulumi-request-id").filter(|_| response.status().is_server_error()) {
            message.push_str(&format!(" (request {id})"));
        }
        if let Some(region) = header("x-amz-bucket-region").filter(|_| response.status().is_redirection()) {
            message = format!("the bucket is in the region {region}");
        }
        Self::Refused { status: response.status(), code: code.unwrap_or_default().to_owned(), message }
    }

    pub(crate) fn invalid<E: Error>(error: E) -> Self {
        Self::Invalid(Self::explain(&error))
    }

    pub(crate) fn no_credentials(error: impl Error) -> Self {
        Self::NoCredentials(Self::explain(&error))
    }

    /// An error and its causes on one line.
    pub(crate) fn explain(error: &dyn Error) -> String {
        let mut text = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| (*cause).source()).map(ToString::to_string) {
            if !text.contains(&cause) {
                text = format!("{text}: {cause}");
            }
        }
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    pub(crate) fn code(&self) -> &str {
        match self {
            Self::Refused { code, .. } => code,
            _ => "",
        }
    }

    /// Whether the same request may succeed in a moment.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_))
            || self.leaves_doubt()
            || matches!(self.status(), Some(408 | 429))
            || matches!(self.code(), "ConditionalRequestConflict" | "RequestTimeout" | "ThrottlingException")
    }

    /// Whether a write that failed this way may have happened all the same.
    pub(crate) fn leaves_doubt(&self) -> bool {
        matches!(self, Self::Interrupted(_)) || matches!(self.status(), Some(500 | 502..=599))
    }

    /// The likely cause, for the failures that all services share. `sign_in` says where credentials come from.
    pub(crate) fn hint(&self, service: &str, sign_in: &str) -> Option<String> {
        match self {
            Self::NoCredentials(_) => Some(format!("there are no credentials for {service}: {sign_in}")),
            Self::Distrusted { host, variable } => Some(format!("if you trust it, add {host} to {variable}")),
            Self::Unreachable(_) => Some(format!("{service} cannot be reached: check the address and the network")),
            _ if matches!(self.status(), Some(401 | 403)) || self.code().contains("AccessDenied") => Some(format!(
                "{service} denied access: the credentials are wrong, have expired or lack a permission; {sign_in}"
            )),
            _ if self.is_transient() => Some(format!("{service} is not answering properly: try again later")),
            _ => None,
        }
    }
}

fn xml_element<'a>(document: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = document.split_once(&format!("<{name}>"))?;
    rest.split_once('<').map(|(text, _)| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_is_found_in_every_shape_of_answer() {
        for (body, shown) in [
            ("<Error><Code>NoSuchBucket</Code><Message>Gone\nRequestId:1</Message></Error>", ": NoSuchBucket: Gone"),
            (r#"{"__type":"NotFoundException","message":"No key"}"#, ": NotFoundException: No key"),
            (r#"{"error":{"code":404,"status":"NOT_FOUND","message":"No key"}}"#, ": NOT_FOUND: No key"),
            (r#"{"errors":["no handler"]}"#, ": no handler"),
            (r#"{"code":404,"message":"No stack"}"#, ": No stack"),
            ("plain text\n", ": plain text"),
            ("", ""),
        ] {
            let response = http::Response::builder().status(404).body(body.into()).unwrap();
            assert_eq!(Failure::refused(&response).to_string(), format!("the server answered 404 Not Found{shown}"));
        }
    }
}
