//! A `postgres://` URL and the `PG*` variables, read as Pulumi's driver lib/pq reads them.

use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Check, Files};
use crate::Environment;
use crate::net::{Failure, ServiceUrl};
use crate::storage::remote::driver::Place;

const DEFAULT_PORT: &str = "5432";
/// Settings of lib/pq itself, which change nothing that is stored.
const IGNORED: [&str; 5] =
    ["binary_parameters", "disable_prepared_binary_result", "fallback_application_name", "sslsni", "client_encoding"];

pub(super) struct Settings {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// A plain identifier, and so safe in a statement. It goes unquoted, as Pulumi has it.
    pub(super) table: String,
}

/// The URL's parameters, with variables to fill the gaps.
struct Given<'a> {
    url: ServiceUrl,
    environment: &'a Environment,
}

impl Given<'_> {
    fn take(&mut self, parameter: &str, in_address: Option<&str>, variable: &str) -> Option<String> {
        let in_address = in_address.filter(|text| !text.is_empty()).map(ServiceUrl::unescape);
        self.url.take(parameter).or(in_address).or_else(|| self.environment.get(variable).map(str::to_owned))
    }

    /// A file that is named, or else the usual one in the home folder if it exists.
    fn file(&mut self, parameter: &str, variable: &str, usual: &str) -> Option<PathBuf> {
        let named = self.take(parameter, None, variable).map(|path| self.environment.directory().join(path));
        named.or_else(|| Some(self.environment.user_home()?.join(usual)).filter(|path| path.exists()))
    }
}

impl Settings {
    pub(super) fn read(url: &str, environment: &Environment) -> Result<(Self, Place), Failure> {
        let mut url = ServiceUrl::parse(url)?;
        if url.path.contains('@') {
            return Err(invalid("a password's `/` must be written %2F"));
        }
        let authority = url.authority.clone();
        let (account, address) = authority.rsplit_once('@').unwrap_or(("", &authority));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let (host, port) = split_port(address);
        if !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid("the port is not a number, or the password holds a `?` that must be written %3F"));
        }
        let password = Some(ServiceUrl::unescape(password)).filter(|password| !password.is_empty());
        let password = url.take("password").or(password).or(environment.get("PGPASSWORD").map(str::to_owned));
        url.take("sslpassword");
        url.authority = if user.is_empty() { address.to_owned() } else { format!("{user}@{address}") };
        let place = Place::new(&url.clone(), url.take("prefix"));

        let database = url.path.clone();
        let mut given = Given { url, environment };
        let table = given.url.take("table").unwrap_or_else(|| "pulumi_state".to_owned());
        if table.starts_with(|c: char| c.is_ascii_digit()) || !table.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(invalid("`table` must be a plain name; choose a schema with `search_path`"));
        }
        let host = given.take("host", Some(host), "PGHOST").unwrap_or_else(|| "localhost".to_owned());
        let port = given.take("port", Some(port), "PGPORT").unwrap_or_else(|| DEFAULT_PORT.to_owned());
        let user = given.take("user", Some(user), "PGUSER").or_else(|| environment.user_name()).unwrap_or_default();
        let database = given.take("dbname", Some(&database), "PGDATABASE").unwrap_or_else(|| user.clone());
        let password_file = given.file("passfile", "PGPASSFILE", ".pgpass");
        let password = password.or_else(|| {
            let host = if host.starts_with('/') { "localhost" } else { &host };
            let bytes = crate::workspace::read_small_file(password_file?).ok()?;
            look_up_password(str::from_utf8(&bytes).ok()?, [host, &port, &database, &user])
        });

        let mut config = Config::new();
        for host in host.split(',') {
            config.host(host);
        }
        for port in port.split(',') {
            config.port(port.parse().map_err(|_| invalid("the port is not a number"))?);
        }
        config.user(user).dbname(database).keepalives_idle(Duration::from_secs(30));
        if let Some(password) = password {
            config.password(password);
        }
        let tls = secure(&mut config, &mut given, host.split(',').all(|host| host.starts_with('/')))?;
        tune(&mut config, &mut given)?;
        Ok((Self { config, tls, table }, place))
    }
}

fn invalid(reason: &str) -> Failure {
    Failure::Invalid(reason.to_owned())
}

fn split_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn secure(config: &mut Config, given: &mut Given, is_socket: bool) -> Result<MakeRustlsConnect, Failure> {
    let authority = given.file("sslrootcert", "PGSSLROOTCERT", ".postgresql/root.crt");
    let wants_system = authority.as_ref().is_some_and(|path| *path == given.environment.directory().join("system"));
    let files = Files {
        authority: authority.filter(|_| !wants_system),
        certificate: given.file("sslcert", "PGSSLCERT", ".postgresql/postgresql.crt"),
        key: given.file("sslkey", "PGSSLKEY", ".postgresql/postgresql.key"),
    };
    let usual = if wants_system { "verify-full" } else { "require" };
    let (mode, check) = match given.take("sslmode", None, "PGSSLMODE").as_deref().unwrap_or(usual) {
        _ if is_socket => (SslMode::Disable, Check::Nothing),
        "disable" => (SslMode::Disable, Check::Nothing),
        "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
        "require" if files.authority.is_none() => (SslMode::Require, Check::Nothing),
        "require" | "verify-ca" => (SslMode::Require, Check::Authority),
        "verify-full" => (SslMode::Require, Check::AuthorityAndName),
        _ => return Err(invalid("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full")),
    };
    config.ssl_mode(mode);
    if given.take("sslnegotiation", None, "PGSSLNEGOTIATION").as_deref() == Some("direct") {
        config.ssl_negotiation(SslNegotiation::Direct);
    }
    tls::connector(check, &if mode == SslMode::Disable { Files::default() } else { files })
}

fn tune(config: &mut Config, given: &mut Given) -> Result<(), Failure> {
    config.application_name(given.take("application_name", None, "PGAPPNAME").as_deref().unwrap_or("suture"));
    if let Some(seconds) = given.take("connect_timeout", None, "PGCONNECT_TIMEOUT").filter(|seconds| seconds != "0") {
        let seconds = seconds.parse().map_err(|_| invalid("`connect_timeout` is not a number of seconds"))?;
        config.connect_timeout(Duration::from_secs(seconds));
    }
    if let Some("read-write" | "primary") = given.take("target_session_attrs", None, "PGTARGETSESSIONATTRS").as_deref()
    {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    // Whatever is left, `search_path` for one, is a setting for the server.
    let mut options = Vec::from_iter(given.take("options", None, "PGOPTIONS"));
    for (name, value) in given.url.take_all("").into_iter().filter(|(name, _)| !IGNORED.contains(&name.as_str())) {
        options.push(format!("-c {}", format!("{name}={value}").replace('\\', r"\\").replace(' ', r"\ ")));
    }
    if !options.is_empty() {
        config.options(options.join(" "));
    }
    Ok(())
}

/// The password on the first line of a password file that matches the host, port, database and user.
fn look_up_password(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => field.extend(characters.next()),
                ':' if fields.len() < wanted.len() => fields.push(std::mem::take(&mut field)),
                _ => field.push(character),
            }
        }
        let matches = fields.iter().zip(wanted).filter(|(given, wanted)| *given == "*" || given == wanted).count();
        (matches == wanted.len()).then_some(field)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str, variables: &[(&str, &str)]) -> Result<Settings, Failure> {
        let start = Environment::new("/").with("HOME", "/nonexistent");
        let environment = variables.iter().fold(start, |all, (name, value)| all.with(name, value));
        Settings::read(url, &environment).map(|(settings, _)| settings)
    }

    #[test]
    fn variables_fill_the_gaps_and_tls_is_required() {
        let variables = [("PGUSER", "other"), ("PGPORT", "6000"), ("PGPASSWORD", "unused")];
        let Settings { config, table, .. } =
            read("postgres://me:p%2Fw@d@[::1]/infra?search_path=a,+b", &variables).unwrap();
        assert_eq!((config.get_user(), config.get_password()), (Some("me"), Some(&b"p/w@d"[..])));
        assert_eq!((config.get_ports(), config.get_dbname()), (&[6000][..], Some("infra")));
        assert_eq!((config.get_ssl_mode(), config.get_options()), (SslMode::Require, Some(r"-c search_path=a,\ b")));
        assert_eq!(table, "pulumi_state");
    }

    #[test]
    fn tls_is_off_only_if_every_host_is_a_socket() {
        for (host, mode) in [("/run/a,/run/b", SslMode::Disable), ("/run/a,db.test", SslMode::Require)] {
            assert_eq!(read("postgres:///infra", &[("PGHOST", host)]).unwrap().config.get_ssl_mode(), mode, "{host}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_quoting_it() {
        for url in ["postgres://me:hun/ter@db/x", "postgres://me:hun?ter@db/x", "postgres://db?table=hun;ter"] {
            assert!(!read(url, &[]).err().unwrap().to_string().contains("hun"), "{url}");
        }
    }

    #[test]
    fn the_first_matching_line_gives_the_password() {
        let file = "# db:5432:*:me:no\ndb:5433:*:me:no\ndb:*:infra:me:a\\:b:c\n*:*:*:*:last\n";
        assert_eq!(look_up_password(file, ["db", "5432", "infra", "me"]).unwrap(), "a:b:c");
        assert_eq!(look_up_password(file, ["db", "5432", "infra", "you"]).unwrap(), "last");
        assert_eq!(look_up_password("db:5432:short", ["db", "5432", "short", "me"]), None);
    }
}
