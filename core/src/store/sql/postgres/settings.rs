//! A connection's settings as libpq gathers them: from the URL, then from a service file, then from the environment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode};

use super::files;
use crate::error::{Error, Result};
use crate::store::failure;

/// libpq's parameters and their variables, but for those that bear neither on security nor on where the tables are.
const VARIABLES: [(&str, &str); 30] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("min_protocol_version", "PGMINPROTOCOLVERSION"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

/// Those of [`VARIABLES`] that the driver reads as libpq does. It also gets every parameter that is not known here.
const FOR_THE_DRIVER: [&str; 8] = [
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "load_balance_hosts",
    "options",
    "sslnegotiation",
    "user",
];

/// Parameters that tune other clients and their pools. None bears on security, or on where the tables are.
const FOR_OTHERS: [&str; 9] = [
    "client_encoding",
    "connection_limit",
    "fallback_application_name",
    "pgbouncer",
    "pool_timeout",
    "sslcompression",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
];

/// Reads an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) struct Settings {
    values: BTreeMap<String, Setting>,
    /// Where libpq looks for the user's own files.
    home: Option<PathBuf>,
}

struct Setting {
    /// A password need not be UTF-8.
    bytes: Vec<u8>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Url,
    Service,
    Variable(&'static str),
}

impl Settings {
    /// Takes a URL from its `//` on.
    pub(super) fn gather(url: &str, environment: Environment<'_>) -> Result<Self> {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let home = variable(if cfg!(windows) { "APPDATA" } else { "HOME" }).map(PathBuf::from);
        let mut settings = Self { values: BTreeMap::new(), home };
        // Of two values in a URL, the later holds.
        for (name, value) in parameters(url)?.into_iter().rev() {
            let name = match name {
                "ssl" => "sslmode",
                "keepalives_count" => "keepalives_retries",
                _ => name,
            };
            settings.add(name, percent_decode_str(&value).collect(), Origin::Url);
        }
        if let Some(service) = settings.get("service").or_else(|| variable("PGSERVICE")) {
            let own = variable("PGSERVICEFILE").map(PathBuf::from);
            let own = own.or_else(|| settings.in_home(".pg_service.conf", ".pg_service.conf"));
            let shared = variable("PGSYSCONFDIR").map(|folder| PathBuf::from(folder).join("pg_service.conf"));
            for (name, value) in files::service(&service, own.iter().chain(&shared))? {
                settings.add(&name, value.into_bytes(), Origin::Service);
            }
        }
        for (name, source) in VARIABLES {
            settings.add(name, variable(source).unwrap_or_default().into_bytes(), Origin::Variable(source));
        }
        Ok(settings)
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        self.bytes(name).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub(super) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.values.get(name).map(|setting| setting.bytes.as_slice())
    }

    pub(super) fn is_in_url(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|setting| setting.origin == Origin::Url)
    }

    /// One of libpq's own files, by its names on Unix and on Windows.
    pub(super) fn in_home(&self, unix: &str, windows: &str) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        Some(if cfg!(windows) { home.join("postgresql").join(windows) } else { home.join(unix) })
    }

    /// An error that names a setting as the user gave it.
    pub(super) fn error(&self, name: &str, problem: &str) -> Error {
        failure(match self.values.get(name).map(|setting| setting.origin) {
            Some(Origin::Variable(variable)) => format!("`{variable}` {problem}"),
            Some(Origin::Service) => format!("`{name}` of the service file {problem}"),
            _ => format!("`{name}` {problem}"),
        })
    }

    /// Fails if the setting has any value but those that ask for nothing.
    pub(super) fn refuse(&self, name: &str, harmless: &[&str], protection: &str) -> Result<()> {
        match self.get(name) {
            Some(value) if !harmless.contains(&value.as_str()) => {
                Err(self.error(name, &format!("asks for {protection}, which cedargate cannot give: unset it")))
            }
            _ => Ok(()),
        }
    }

    /// A URL with no host, and with only what the driver reads rightly. The driver refuses an unknown parameter by name.
    pub(super) fn for_the_driver(&self) -> String {
        let is_ours = |name: &str| name == "schema" || VARIABLES.iter().any(|(known, _)| *known == name);
        let pairs = self.values.iter().filter(|(name, _)| FOR_THE_DRIVER.contains(&name.as_str()) || !is_ours(name));
        let pairs = pairs.map(|(name, setting)| {
            format!(
                "{}={}",
                utf8_percent_encode(name, NON_ALPHANUMERIC),
                percent_encode(&setting.bytes, NON_ALPHANUMERIC)
            )
        });
        format!("postgresql://?{}", pairs.collect::<Vec<_>>().join("&"))
    }

    /// The first value of a parameter holds.
    fn add(&mut self, name: &str, bytes: Vec<u8>, origin: Origin) {
        if !bytes.is_empty() && !FOR_OTHERS.contains(&name) {
            self.values.entry(name.to_owned()).or_insert(Setting { bytes, origin });
        }
    }
}

/// A URL's parts and then its query, by libpq's names and still percent-encoded.
fn parameters(url: &str) -> Result<Vec<(&str, String)>> {
    let misspelt = || failure("a PostgreSQL store is written `postgresql://USER:PASSWORD@HOST/DATABASE?NAME=VALUE`");
    let (user, rest) = split_user(url.strip_prefix("//").ok_or_else(misspelt)?);
    let (user, password) = user.split_once(':').unwrap_or((user, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split_port).unzip();
    let ports = if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };
    let mut all = vec![("host", hosts.join(",")), ("port", ports)];
    all.extend([("user", user), ("password", password), ("dbname", database)].map(|(name, it)| (name, it.to_owned())));
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        all.push(pair.split_once('=').map(|(name, value)| (name, value.to_owned())).ok_or_else(misspelt)?);
    }
    Ok(all)
}

/// People leave `@`, `/` and `?` in passwords unescaped, and `@` in the query too.
fn split_user(text: &str) -> (&str, &str) {
    let is_in_query = |at: usize| text[..at].split_once('/').is_some_and(|(_, path)| path.contains('?'));
    let Some(first) = text.find('@').filter(|at| !is_in_query(*at)) else { return ("", text) };
    let end = text[first..].find(['/', '?']).map_or(text.len(), |end| first + end);
    let last = text[..end].rfind('@').unwrap_or(first);
    (&text[..last], &text[last + 1..])
}

fn split_port(text: &str) -> (&str, &str) {
    let (host, port) = text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, ""));
    (host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
impl Settings {
    /// `variables` are written as `NAME=VALUE NAME=VALUE`.
    pub(super) fn for_test(url: &str, variables: &str) -> Self {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        Self::gather(url, &|name| pairs().find(|(other, _)| *other == name).map(|(_, value)| value.to_owned())).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_means_what_its_settings_would_and_the_environment_fills_it_in() {
        for (url, variables, expected) in [
            ("//a:p@ss@db:1/x", "", "dbname=x host=db password=p@ss port=1 user=a"),
            ("//a@db:pw@db/x", "", "dbname=x host=db password=pw user=a@db"),
            ("//a:p?w@db/x", "", "dbname=x host=db password=p?w user=a"),
            ("//a:p/w@db/x", "", "dbname=x host=db password=p/w user=a"),
            ("//db/x?user=a@b&password=p%26+", "", "dbname=x host=db password=p&+ user=a@b"),
            ("//a@db?application_name=b@c", "", "application_name=b@c host=db user=a"),
            ("//a@localhost/x?host=/run/p:r:i", "", "dbname=x host=/run/p:r:i user=a"),
            ("//a@/x?host=%2Frun&port=1", "", "dbname=x host=/run port=1 user=a"),
            ("//[::1]/x?port=1", "", "dbname=x host=::1 port=1"),
            ("//a:1,[::1]:2,c/x", "", "dbname=x host=a,::1,c port=1,2,"),
            ("//db/x?options=endpoint%3De&pgbouncer=true", "", "dbname=x host=db options=endpoint=e"),
            ("//", "PGHOST=db PGPORT=1 PGUSER=a PGDATABASE=x", "dbname=x host=db port=1 user=a"),
            (
                "//b@db/y",
                "PGHOST=other PGPORT=1 PGUSER=a PGPASSWORD=%41",
                "dbname=y host=db password=%41 port=1 user=b",
            ),
            ("//db?ssl=true", "PGSSLMODE=disable PGPORT=", "host=db sslmode=true"),
        ] {
            let settings = Settings::for_test(url, variables);
            let pairs = settings.values.keys().map(|name| format!("{name}={}", settings.get(name).unwrap()));
            assert_eq!(pairs.collect::<Vec<_>>().join(" "), expected, "{url}");
        }
    }
}
