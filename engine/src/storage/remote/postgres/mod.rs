//! `postgres://`: one row for each object, in the table that Pulumi keeps.

mod settings;
mod tls;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use jiff::Timestamp;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use self::settings::Settings;
use super::driver::{Driver, Entry, Written};
use crate::Environment;
use crate::net::{Failure, Patience, block_on};
use crate::storage::{Content, Depth, Precondition, Revision, Storage};

/// The driver shows no progress within a statement, so one that moves a checkpoint gets this many time-outs in all.
const TIMEOUTS_PER_TRANSFER: u32 = 10;
/// The id of the transaction that wrote the row, and the time, since ids wrap around.
const REVISION: &str = "xmin::text || '@' || extract(epoch FROM updated_at)::text";
const MODIFIED: &str = "(extract(epoch FROM updated_at) * 1000000)::bigint";
const IS_CHILD: &str = "starts_with(key, $1) AND strpos(substr(key, length($1) + 1), '/') = 0";
const OVERWRITE: &str = "ON CONFLICT (key) DO UPDATE SET data = excluded.data, updated_at = now()";

pub(super) fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    let patience = Patience::new(environment)?;
    let (settings, place) = Settings::read(url, environment)?;
    Ok(place.served_by(Postgres { settings, patience, client: Mutex::default() }, patience))
}

struct Postgres {
    settings: Settings,
    patience: Patience,
    client: Mutex<Option<Client>>,
}

enum Answer {
    Rows(Vec<Row>),
    /// Nothing has been stored yet. Reading leaves it so, which lets a read-only role look.
    NoTable,
}

impl Postgres {
    /// Statements are sent unnamed, in one round trip, so that they pass through connection poolers.
    fn run(&self, statement: &str, parameters: &[&str], timeout: Duration) -> Result<Answer, Failure> {
        let mut slot = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        let client = match slot.take().filter(|client| !client.is_closed()) {
            Some(client) => client,
            None => block_on(self.connect())?,
        };
        let parameters: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        let outcome = block_on(async {
            let query = client.query_typed(statement, &parameters);
            tokio::time::timeout(timeout, query).await.map_err(|_| Patience::no_answer_for(timeout))
        })?;
        let answer = match outcome {
            Ok(rows) => Answer::Rows(rows),
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Answer::NoTable,
            Err(error) => return Err(failure(&error, Failure::Interrupted)),
        };
        // After any failure the connection is dropped instead, since its state is unknown.
        *slot = Some(client);
        Ok(answer)
    }

    async fn connect(&self) -> Result<Client, Failure> {
        let connecting = self.settings.config.connect(self.settings.tls.clone());
        let (client, connection) = tokio::time::timeout(self.patience.timeout, connecting)
            .await
            .map_err(|_| Failure::Unreachable(self.patience.timed_out().to_string()))?
            .map_err(|error| failure(&error, Failure::Unreachable))?;
        tokio::spawn(connection);
        Ok(client)
    }

    fn rows(&self, statement: &str, parameters: &[&str], timeout: Duration) -> Result<Vec<Row>, Failure> {
        match self.run(statement, parameters, timeout)? {
            Answer::Rows(rows) => Ok(rows),
            Answer::NoTable => Ok(Vec::new()),
        }
    }

    fn transfer_timeout(&self) -> Duration {
        self.patience.timeout * TIMEOUTS_PER_TRANSFER
    }

    /// Whether the statement wrote a row.
    fn write(&self, statement: &str, parameters: &[&str]) -> Result<bool, Failure> {
        let statement = format!("{statement} RETURNING 1");
        let attempt = || self.run(&statement, parameters, self.transfer_timeout());
        if let Answer::Rows(rows) = attempt()? {
            return Ok(!rows.is_empty());
        }
        // Of two clients that create the table at once, one fails, and finds it there all the same.
        let created = self.create_table();
        match attempt()? {
            Answer::Rows(rows) => Ok(!rows.is_empty()),
            Answer::NoTable => created.and(Err(Failure::Invalid("the table cannot be created".to_owned()))),
        }
    }

    fn create_table(&self) -> Result<(), Failure> {
        let table = &self.settings.table;
        let columns = "key text PRIMARY KEY, data json NOT NULL, updated_at timestamptz NOT NULL DEFAULT now()";
        let index = format!("CREATE INDEX IF NOT EXISTS {table}_key_prefix_idx ON {table} (key text_pattern_ops)");
        self.run(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"), &[], self.patience.timeout)?;
        self.run(&index, &[], self.patience.timeout).map(drop)
    }

    fn entries(&self, condition: &str, parameter: &str) -> Result<Vec<Entry>, Failure> {
        // `OFFSET 0` keeps the server from parsing the JSON once for each use of `encoded`.
        let statement = format!(
            "SELECT key, modified, revision, octet_length(rtrim(encoded, '='))::bigint * 3 / 4 FROM (\
                SELECT key, {MODIFIED} AS modified, {REVISION} AS revision, coalesce(data->>'data', '') AS encoded \
                FROM {} WHERE {condition} OFFSET 0) AS found",
            self.settings.table
        );
        let rows = self.rows(&statement, &[parameter], self.transfer_timeout())?;
        rows.iter().map(|row| entry(row, column::<i64>(row, 3)?.unsigned_abs())).collect()
    }
}

fn column<'a, T: tokio_postgres::types::FromSql<'a>>(row: &'a Row, index: usize) -> Result<T, Failure> {
    row.try_get(index).map_err(|error| Failure::Invalid(format!("the row is not in Pulumi's form: {error}")))
}

fn entry(row: &Row, size: u64) -> Result<Entry, Failure> {
    let modified = Timestamp::from_microsecond(column(row, 1)?).map_err(Failure::invalid)?;
    Ok(Entry { name: column(row, 0)?, size, modified, revision: Revision(column(row, 2)?) })
}

/// `passing` makes the failure if it is of a kind that may go away.
fn failure(error: &tokio_postgres::Error, passing: fn(String) -> Failure) -> Failure {
    let Some(refusal) = error.as_db_error() else {
        let text = Failure::explain(error);
        return match text {
            _ if text.contains("password missing") => Failure::NoCredentials("the server asks for a password".into()),
            _ if text.contains("certificate") || text.contains("does not support TLS") => Failure::Invalid(text),
            _ => passing(text),
        };
    };
    // Only the main message is shown, because the detail can quote a whole row.
    let text = format!("PostgreSQL answered {}: {}", refusal.code().code(), refusal.message());
    // The classes are: connection, rollback, too few resources, and shutdown.
    match refusal.code().code().get(..2) {
        Some("08" | "40" | "53" | "57") => passing(text),
        Some("28") => Failure::NoCredentials(text),
        _ => Failure::Invalid(text),
    }
}

impl Driver for Postgres {
    fn get(&self, name: &str) -> Result<Option<(Entry, Bytes)>, Failure> {
        let table = &self.settings.table;
        let statement = format!("SELECT key, {MODIFIED}, {REVISION}, data->>'data' FROM {table} WHERE key = $1");
        let Some(row) = self.rows(&statement, &[name], self.transfer_timeout())?.pop() else {
            return Ok(None);
        };
        let bytes = BASE64.decode(column::<&str>(&row, 3)?);
        let bytes = bytes.map_err(|_| Failure::Invalid("the row's data is not base64".to_owned()))?;
        Ok(Some((entry(&row, bytes.len() as u64)?, bytes.into())))
    }

    fn head(&self, name: &str) -> Result<Option<Entry>, Failure> {
        Ok(self.entries("key = $1", name)?.pop())
    }

    fn put(&self, name: &str, content: &Content, when: &Precondition) -> Result<Written, Failure> {
        let table = &self.settings.table;
        let data = format!(r#"{{"data":"{}"}}"#, BASE64.encode(content.concat()));
        let insert = format!("INSERT INTO {table} (key, data) VALUES ($1, $2::json)");
        let written = match when {
            Precondition::Always => self.write(&format!("{insert} {OVERWRITE}"), &[name, &data]),
            Precondition::Absent => self.write(&format!("{insert} ON CONFLICT (key) DO NOTHING"), &[name, &data]),
            Precondition::Unchanged(Revision(revision)) => self.write(
                &format!("UPDATE {table} SET data = $2::json, updated_at = now() WHERE key = $1 AND {REVISION} = $3"),
                &[name, &data, revision],
            ),
        };
        Ok(if written? { Written::Yes } else { Written::PreconditionFailed })
    }

    fn copy(&self, from: &str, to: &str) -> Result<(), Failure> {
        let table = &self.settings.table;
        let statement =
            format!("INSERT INTO {table} (key, data) SELECT $2, data FROM {table} WHERE key = $1 {OVERWRITE}");
        self.write(&statement, &[from, to])?.then_some(()).ok_or_else(|| Failure::Invalid("it does not exist".into()))
    }

    fn list(&self, prefix: &str, depth: Depth, _: Option<&str>) -> Result<(Vec<Entry>, Option<String>), Failure> {
        // Not LIKE, to which the underscore in a stack's name is a wildcard.
        let condition = match depth {
            Depth::Children => IS_CHILD,
            Depth::Descendants => "starts_with(key, $1)",
        };
        Ok((self.entries(condition, prefix)?, None))
    }

    /// A row's size is known only once all of its JSON is parsed.
    fn names(&self, prefix: &str) -> Result<Option<Vec<String>>, Failure> {
        let statement = format!("SELECT key FROM {} WHERE {IS_CHILD}", self.settings.table);
        let rows = self.rows(&statement, &[prefix], self.patience.timeout)?;
        rows.iter().map(|row| column(row, 0).map(Some)).collect()
    }

    fn delete(&self, name: &str) -> Result<(), Failure> {
        let statement = format!("DELETE FROM {} WHERE key = $1", self.settings.table);
        self.run(&statement, &[name], self.patience.timeout).map(drop)
    }

    fn hint(&self, failure: &Failure) -> Option<String> {
        let text = failure.to_string();
        let own = [
            ("does not support TLS", "the server has no TLS, which is required by default: add ?sslmode=disable"),
            ("certificate", "name the authority that signed the server's certificate with ?sslrootcert="),
            (SqlState::INVALID_CATALOG_NAME.code(), "PostgreSQL has no such database: check its name"),
            (SqlState::INSUFFICIENT_PRIVILEGE.code(), "PostgreSQL denied access: the role needs rights on the table"),
        ];
        let own = own.into_iter().find(|(sign, _)| text.contains(sign)).map(|(_, hint)| hint.to_owned());
        own.or_else(|| failure.hint("PostgreSQL", "put the password in the URL, in PGPASSWORD or in ~/.pgpass"))
    }
}
