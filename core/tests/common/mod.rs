//! What the integration tests share.
#![allow(dead_code, reason = "each test file uses its own part")]

pub(crate) mod cases;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cedargate::{Catalog, Gate, Options};

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// One of the project's catalogs, or a real server's from the folder beside the checkout.
pub(crate) fn catalog(name: &str) -> Option<Catalog> {
    let own = root().join(format!("tests/catalogs/{name}.json"));
    if own.exists() {
        return Some(Catalog::from_file(own).unwrap());
    }
    let real = root().join(format!("../shared/catalogs/{name}.json"));
    if !real.exists() {
        eprintln!("skipped: the catalog `{name}` is not in ../shared/catalogs");
        return None;
    }
    let mut catalog = Catalog::default();
    catalog.add_file((name != "support").then_some(name), real).unwrap();
    Some(catalog)
}

pub(crate) fn support() -> Catalog {
    catalog("support").unwrap()
}

pub(crate) fn gate(rules: &str) -> Gate {
    Gate::from_rules(rules, &support(), Options::default().store("memory")).unwrap_or_else(|error| panic!("{error}"))
}

/// Whether rules were refused only for how their tests or grants combine, as random ones may be.
pub(crate) fn are_mistakes_of_logic(error: &cedargate::Error) -> bool {
    let starts =
        ["no value passes", "every value passes", "this restricts nothing", "either grant", "grants are alternatives"];
    error.diagnostics().iter().all(|diagnostic| starts.iter().any(|start| diagnostic.message.starts_with(start)))
}

/// Says that a test is left out for want of a program. CI installs them all, so there it fails.
pub(crate) fn skip(why: &str) {
    assert!(std::env::var_os("CI").is_none_or(|it| it.is_empty()), "CI is set, and {why}");
    eprintln!("skipped: {why}");
}

/// Whether there is a solver, on `PATH` or in `CVC5`.
pub(crate) fn has_solver() -> bool {
    let named = std::env::var_os("CVC5").is_some_and(|path| !path.is_empty());
    let has_one = named || std::process::Command::new("cvc5").arg("--version").output().is_ok();
    if !has_one {
        skip("there is no cvc5");
    }
    has_one
}

/// The throwaway server that `scripts/test` starts.
pub(crate) fn postgres() -> Option<String> {
    let url = std::env::var("CEDARGATE_TEST_POSTGRES").ok().filter(|url| !url.is_empty());
    url.or_else(|| {
        eprintln!("skipped: PostgreSQL, as CEDARGATE_TEST_POSTGRES names no server");
        None
    })
}

/// The address of a store of each kind. SQLite's lies in `folder`.
pub(crate) fn stores(folder: &Path) -> Vec<String> {
    let sqlite = format!("sqlite:{}", folder.join("sessions.db").display());
    ["memory".to_owned(), sqlite].into_iter().chain(postgres()).collect()
}

pub(crate) fn sql(url: &str, script: &str) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (client, traffic) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(traffic);
        client.batch_execute(script).await.unwrap();
    });
}

/// Runs a test on the address of a copy of a SQLite store, and then on that of a copy of its rows in PostgreSQL.
pub(crate) fn on_each_copy(store: &Path, test: impl Fn(&str)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    std::fs::copy(store, &path).unwrap();
    let schema = format!("copy_{}", uuid::Uuid::new_v4().simple());
    let script = format!(
        "CREATE SCHEMA {schema}; SET search_path = {schema};
         CREATE TABLE cedargate_store (format bigint NOT NULL, identity text NOT NULL);
         CREATE TABLE cedargate_records (
             shelf bytea NOT NULL, key bytea NOT NULL, next bytea NOT NULL, namespace bytea NOT NULL,
             expires bigint, body bytea, seal bytea NOT NULL, PRIMARY KEY (shelf, key)); {}",
        inserts(&path)
    );
    test(&format!("sqlite:{}", path.display()));
    if let Some(url) = postgres() {
        sql(&url, &script);
        test(&format!("{url}?schema={schema}"));
        sql(&url, &format!("DROP SCHEMA {schema} CASCADE"));
    }
}

/// The rows of a SQLite store, as statements for PostgreSQL.
fn inserts(store: &Path) -> String {
    let query = r"SELECT printf('INSERT INTO cedargate_store VALUES (%d, %Q);', format, identity) FROM cedargate_store
        UNION ALL SELECT printf('INSERT INTO cedargate_records VALUES (%Q, %Q, %Q, %Q, %s, %Q, %Q);',
            '\x' || hex(shelf), '\x' || hex(key), '\x' || hex(next), '\x' || hex(namespace), quote(expires),
            '\x' || nullif(hex(body), ''), '\x' || hex(seal)) FROM cedargate_records";
    let database = rusqlite::Connection::open(store).unwrap();
    let mut query = database.prepare(query).unwrap();
    query.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap).collect()
}

/// Options for a namespace that nothing has used.
pub(crate) fn fresh(store: &str) -> Options {
    Options::default().store(store).namespace(uuid::Uuid::new_v4().to_string())
}

/// A clock that stands still until it is set.
#[derive(Clone, Default)]
pub(crate) struct Clock(Arc<AtomicU64>);

impl Clock {
    pub(crate) fn set(&self, seconds_from_start: f64) {
        self.0.store(seconds_from_start.to_bits(), Ordering::SeqCst);
    }

    pub(crate) fn set_unix(&self, seconds: f64) {
        self.set(seconds - 1_800_000_000.0);
    }

    pub(crate) fn drive(&self, options: Options) -> Options {
        let seconds = self.0.clone();
        options.clock(move || Ok(1_800_000_000.0 + f64::from_bits(seconds.load(Ordering::SeqCst))))
    }
}
