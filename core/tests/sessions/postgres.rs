//! What is particular to PostgreSQL: TLS, outages and silence.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cedargate::{Code, ErrorKind, Gate};
use tempfile::TempDir;

use crate::common::{self, sql};
use crate::{expect_code, expect_error, gate, open, refund};

const RULES: &str = "Any agent may call refund. Calls to refund are limited to 2 per session.";

/// The variable that gives `connector` its store.
const URL: &str = "CEDARGATE_TEST_URL";

/// A server that the test may stop.
struct Server {
    folder: TempDir,
    url: String,
}

impl Server {
    fn start() -> Option<Self> {
        common::postgres()?;
        let mut server = Self { folder: tempfile::tempdir().unwrap(), url: String::new() };
        server.url = server.run("start");
        Some(server)
    }

    fn run(&self, action: &str) -> String {
        let output =
            Command::new(common::root().join("scripts/postgres")).arg(action).arg(self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn restart_with(&self, file: &str, change: impl FnOnce(String) -> String) {
        self.run("stop");
        let path = self.folder.path().join("data").join(file);
        std::fs::write(&path, change(std::fs::read_to_string(&path).unwrap())).unwrap();
        self.run("start");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.run("stop");
    }
}

fn connect(url: &str) -> Result<(), String> {
    let built = Gate::from_rules(RULES, &common::support(), common::fresh(url));
    let gate =
        built.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Store)).map_err(|error| error.to_string())?;
    expect_code(refund(&open(&gate, "s"), "i1", 1), Code::Permitted);
    Ok(())
}

#[test]
fn tls_is_used_and_verified_as_the_url_says() {
    let Some(server) = Server::start() else { return };
    let (url, authority) = (&server.url, server.folder.path().join("ca.pem").display().to_string());
    server.restart_with("pg_hba.conf", |_| "hostssl all all 127.0.0.1/32 scram-sha-256\n".to_owned());
    for query in ["", "?sslmode=require", &format!("?sslmode=verify-full&sslrootcert={authority}")] {
        connect(&format!("{url}{query}")).unwrap();
    }
    let by_number = url.replace("localhost", "127.0.0.1");
    connect(&format!("{by_number}?sslmode=verify-ca&sslrootcert={authority}")).unwrap();
    for (url, cause) in [
        (format!("{url}?sslmode=verify-ca"), "certificate"),
        (format!("{url}?sslmod=verify-full"), "unknown option `sslmod`"),
        (format!("{url}?gssencmode=require"), "`gssencmode` asks for"),
        (format!("{url}?sslmode=disable"), "no encryption"),
        (format!("{url}?sslmode=verify-full"), "certificate"),
        (format!("{by_number}?sslmode=verify-full&sslrootcert={authority}"), "not valid for name"),
        (format!("{by_number}?sslrootcert={authority}"), "not valid for name"),
        (format!("{url}?sslrootcert=/no/such.pem"), "/no/such.pem"),
        (format!("{url}?sslmode=verify"), "`sslmode` is"),
        (url.replace("test:", "test:hunter?2"), "password authentication failed"),
    ] {
        let error = connect(&url).unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter"), "{error}");
    }

    server.restart_with("postgresql.conf", |settings| settings + "ssl = off\n");
    server.restart_with("pg_hba.conf", |hosts| hosts.replace("hostssl", "host"));
    connect(url).unwrap();
    for query in ["sslmode=require", "sslmode=no-verify", "ssl=true", "ssl=require"] {
        assert!(connect(&format!("{url}?{query}")).unwrap_err().contains("TLS"));
    }
}

/// Connects from another process, which has these variables and no home folder.
fn connect_with(url: &str, variables: &[(&str, &str)]) -> Result<(), String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "postgres::connector", "--ignored", "--nocapture"]).env_clear();
    let output = command.env(URL, url).envs(variables.iter().copied()).output().unwrap();
    output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
#[ignore = "other tests run it as their second process"]
fn connector() {
    if let Ok(url) = std::env::var(URL) {
        connect(&url).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn the_variables_and_files_of_libpq_are_honoured() {
    use std::os::unix::fs::PermissionsExt;
    let Some(server) = Server::start() else { return };
    let (url, file) = (&server.url, |name: &str| server.folder.path().join(name).display().to_string());
    let (port, password) = (host_of(url).split_once(':').unwrap().1, url.split([':', '@']).nth(2).unwrap());
    let (bare, authority) = (url.replace(&format!(":{password}"), ""), file("ca.pem"));
    let fails = |url: &str, variables: &[(&str, &str)], cause: &str| {
        let error = connect_with(url, variables).unwrap_err();
        assert!(error.contains(cause) && !error.contains(password), "{error}");
    };
    let place = [("PGHOST", "localhost"), ("PGPORT", port), ("PGUSER", "test"), ("PGDATABASE", "postgres")];
    let verified = [("PGPASSWORD", password), ("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &authority)];
    connect_with("postgresql://", &[&place[..], &verified].concat()).unwrap();
    connect_with(url, &[("PGPASSWORD", "other"), ("PGPORT", "none"), ("PGGSSENCMODE", "prefer")]).unwrap();
    fails(url, &verified[..2], "certificate");
    fails(&url.replace("localhost", "127.0.0.1"), &verified, "not valid for name");
    for (variable, value) in [
        ("PGSSLCRL", "revoked.pem"),
        ("PGSSLCRLDIR", "revoked"),
        ("PGGSSENCMODE", "require"),
        ("PGREQUIREAUTH", "scram-sha-256"),
        ("PGSSLCERTMODE", "require"),
        ("PGSSLMODE", "verify"),
        ("PGSSLMINPROTOCOLVERSION", "TLSv9"),
        ("PGSERVICE", "absent"),
    ] {
        fails(url, &[(variable, value)], variable);
    }

    let (passwords, services) = (file("passwords"), file("services"));
    std::fs::write(&passwords, format!("localhost:1:*:*:other\nlocalhost:{port}:*:test:\\{password}\n")).unwrap();
    let with_mode = |mode| std::fs::set_permissions(&passwords, PermissionsExt::from_mode(mode)).unwrap();
    with_mode(0o644);
    fails(&bare, &[("PGPASSFILE", &passwords)], "password missing");
    with_mode(0o600);
    connect_with(&bare, &[("PGPASSFILE", &passwords)]).unwrap();
    std::fs::write(&services, format!("[a]\npassword={password}\n\n[b]\n# strict\nsslmode=verify-full\n")).unwrap();
    connect_with(&bare, &[("PGSERVICEFILE", &services), ("PGSERVICE", "a")]).unwrap();
    fails(url, &[("PGSERVICEFILE", &services), ("PGSERVICE", "b"), ("PGSSLMODE", "disable")], "certificate");

    let demands = format!("ssl_ca_file = '{authority}'\nssl_max_protocol_version = 'TLSv1.2'\n");
    server.restart_with("postgresql.conf", |settings| settings + &demands);
    server.restart_with("pg_hba.conf", |_| "hostssl all all 127.0.0.1/32 password clientcert=verify-ca\n".to_owned());
    let (certificate, key) = (file("server.pem"), file("server.key"));
    connect_with(url, &[("PGSSLCERT", &certificate), ("PGSSLKEY", &key)]).unwrap();
    fails(url, &[], "client certificate");
    fails(url, &[("PGSSLMINPROTOCOLVERSION", "TLSv1.3")], "TLS");

    server.restart_with("postgresql.conf", |settings| settings + "ssl = off\n");
    server.restart_with("pg_hba.conf", |_| "host all all 127.0.0.1/32 password\n".to_owned());
    connect_with(url, &[("PGSSLROOTCERT", &authority)]).unwrap();
    fails(url, &verified, "does not support TLS");
    fails(url, &[("PGREQUIRESSL", "1")], "does not support TLS");
    fails(url, &[("PGCHANNELBINDING", "require")], "channel binding");
}

#[test]
fn a_silent_host_is_passed_over_for_the_next() {
    let Some(url) = common::postgres() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, silent) = (host_of(&url), listener.local_addr().unwrap().to_string());
    connect(&format!("{}?connect_timeout=6", url.replace(server, &format!("{silent},{silent},{server}")))).unwrap();
    let error = connect_with(&url.replace(server, &silent), &[("PGCONNECT_TIMEOUT", "1")]).unwrap_err();
    assert!(error.contains("no answer in 1 s"), "{error}");
}

#[test]
fn certificates_that_openssl_makes_by_default_serve() {
    let Some(server) = Server::start() else { return };
    let (url, folder) = (&server.url, server.folder.path());
    let trusting = |mode: &str, file: &str| format!("{url}?sslmode={mode}&sslrootcert={}", folder.join(file).display());
    let restart_after = |openssl: &str| {
        server.run("stop");
        assert!(
            Command::new("openssl").args(openssl.split(' ')).current_dir(folder).output().unwrap().status.success()
        );
        server.run("start");
        connect(&format!("{url}?sslmode=require&channel_binding=require")).unwrap();
    };
    // Before OpenSSL 3.2, this has version 1.
    restart_after("x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 3 -out server.pem");
    restart_after("req -x509 -key server.key -subj /CN=localhost -out server.pem");
    connect(&trusting("verify-full", "server.pem")).unwrap();
    assert!(connect(&trusting("verify-ca", "ca.pem")).unwrap_err().contains("certificate"));
}

#[test]
fn urls_as_providers_and_other_clients_write_them_connect() {
    let Some(url) = common::postgres() else { return };
    for tail in ["\n", "?pgbouncer=true&connection_limit=1", "?supa=base-pooler.x", "?schema=public"] {
        connect(&format!("{url}{tail}")).unwrap();
    }
    connect(&url.replace("postgresql:", "postgresql+psycopg:")).unwrap();
}

#[test]
fn tables_that_are_made_anew_or_upgraded_under_a_gate_deny() {
    let Some(url) = common::postgres() else { return };
    let id = uuid::Uuid::new_v4().simple();
    let (store, schema) = (format!("{url}?schema=A%22;{id}"), format!(r#""A"";{id}""#));
    sql(&url, &format!("CREATE SCHEMA {schema}"));
    let session = open(&gate(RULES, common::fresh(&store)), "s");
    sql(&url, &format!("DROP TABLE {schema}.cedargate_store, {schema}.cedargate_records"));
    let later = open(&gate(RULES, common::fresh(&store)), "s");
    expect_error(refund(&session, "i1", 1), "another store");
    sql(&url, &format!("UPDATE {schema}.cedargate_store SET format = 3"));
    expect_error(refund(&later, "i1", 1), "has format 3");
    sql(&url, &format!("DROP SCHEMA {schema} CASCADE"));
}

#[test]
fn a_crash_forgets_nothing_on_a_server_that_commits_lazily() {
    let Some(server) = Server::start() else { return };
    server.restart_with("postgresql.conf", |settings| settings + "synchronous_commit = off\nwal_writer_delay = 10s\n");
    let session = open(&gate(RULES, common::fresh(&server.url)), "s");
    assert_eq!([(); 2].map(|()| refund(&session, "i1", 1).code), [Code::Permitted; 2]);
    server.run("stop");
    server.run("start");
    expect_code(refund(&session, "i1", 1), Code::Forbidden);
}

#[test]
fn a_server_that_is_down_denies_and_one_that_is_back_has_forgotten_nothing() {
    let Some(server) = Server::start() else { return };
    let session = open(&gate(RULES, common::fresh(&server.url)), "s");
    expect_code(refund(&session, "i1", 1), Code::Permitted);
    server.run("stop");
    expect_error(refund(&session, "i1", 1), "PostgreSQL");
    assert!(connect(&server.url).is_err());
    server.run("start");
    expect_code(refund(&session, "i1", 1), Code::Permitted);

    // A connection that was closed while it idled costs no call.
    server.run("stop");
    server.run("start");
    expect_code(refund(&session, "i1", 1), Code::Forbidden);
}

#[test]
fn a_server_that_goes_silent_denies_in_time() {
    let Some(relay) = Relay::start() else { return };
    let session = open(&gate(RULES, common::fresh(&format!("{}?connect_timeout=2", relay.url))), "s");
    expect_code(refund(&session, "i1", 1), Code::Permitted);
    relay.set_silent(true);
    expect_error(refund(&session, "i1", 1), "no answer in 2 s");
    relay.set_silent(false);
    assert_eq!([(); 2].map(|()| refund(&session, "i1", 1).code), [Code::Permitted, Code::Forbidden]);
}

/// Stands in front of the tests' server, and can go silent.
pub(crate) struct Relay {
    pub(crate) url: String,
    is_silent: Arc<AtomicBool>,
}

impl Relay {
    pub(crate) fn start() -> Option<Self> {
        let url = common::postgres()?;
        let server = host_of(&url).to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let is_silent = Arc::new(AtomicBool::new(false));
        let flag = is_silent.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let upstream = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), Lossy(to.try_clone().unwrap(), flag.clone()));
                    std::thread::spawn(move || io::copy(&mut from, &mut to).and(to.0.shutdown(Shutdown::Both)));
                }
            }
        });
        Some(Self { url, is_silent })
    }

    pub(crate) fn set_silent(&self, is_silent: bool) {
        self.is_silent.store(is_silent, Ordering::SeqCst);
    }
}

/// The host and port of a URL.
fn host_of(url: &str) -> &str {
    url.split(['@', '/']).nth(3).unwrap()
}

/// Drops what it is given while its flag is set.
struct Lossy(TcpStream, Arc<AtomicBool>);

impl io::Write for Lossy {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1.load(Ordering::SeqCst) { Ok(bytes.len()) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[test]
fn it_works_inside_the_hosts_own_tokio_runtime() {
    let Some(url) = common::postgres() else { return };
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async { connect(&url).unwrap() });
}
