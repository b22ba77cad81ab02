//! The servers that the settings name, and a connection to the first that will serve.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_postgres::config::{LoadBalanceHosts, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::tls::{Reach, Security};
use super::{failed, files};
use crate::error::Result;
use crate::store::failure;

/// One server, with all that it takes to connect.
#[derive(Clone)]
pub(super) struct Host {
    config: Config,
    /// Its name and port, if its addresses are still to be looked up.
    name: Option<(String, u16)>,
    security: Security,
    tls: MakeRustlsConnect,
}

/// `shared` holds what is the same for every host.
pub(super) fn all(settings: &Settings, shared: &Config) -> Result<Vec<Host>> {
    let list = |name| settings.get(name).iter().flat_map(|list| list.split(',')).map(str::to_owned).collect::<Vec<_>>();
    let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = names.len().max(addresses.len()).max(1);
    for (name, fits) in [
        ("hostaddr", names.is_empty() || addresses.is_empty() || names.len() == addresses.len()),
        ("port", ports.len() <= 1 || ports.len() == count),
    ] {
        if !fits {
            return Err(settings.error(name, "does not have one value for each host"));
        }
    }
    let mut shared = shared.clone();
    // Only the primary can serve, whichever kind of server the settings prefer for other programs.
    if count > 1 || matches!(settings.get("target_session_attrs").as_deref(), Some("read-write" | "primary")) {
        shared.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    let host = |index: usize| {
        let given = |value: Option<&String>| value.filter(|value| !value.is_empty()).cloned();
        let address = given(addresses.get(index)).map(|address| address.parse()).transpose();
        let address = address.map_err(|_| settings.error("hostaddr", "is no IP address"))?;
        let port = given(ports.get(index).or(ports.first())).map_or(Ok(5432), |port| port.parse());
        let port = port.map_err(|_| settings.error("port", "is no port number"))?;
        Host::new(settings, shared.clone(), given(names.get(index)), address, port)
    };
    (0..count).map(host).collect()
}

/// A host that is silent for `patience` is not given up, but the next one is tried beside it.
pub(super) async fn connect(hosts: &[Host], patience: Duration) -> Result<Client> {
    let mut hosts = hosts.to_vec();
    if hosts.iter().any(|host| host.config.get_load_balance_hosts() == LoadBalanceHosts::Random) {
        hosts.sort_by_cached_key(|_| uuid::Uuid::new_v4());
    }
    first_success(hosts.into_iter().map(|host| host.connect(patience)).collect(), patience).await
}

impl Host {
    fn new(
        settings: &Settings,
        mut config: Config,
        name: Option<String>,
        address: Option<IpAddr>,
        port: u16,
    ) -> Result<Self> {
        let name = name.or(address.map(|address| address.to_string()));
        if let Some(password) = password(settings, &config, name.as_deref().unwrap_or("localhost"), port) {
            config.password(password);
        }
        let name = name.unwrap_or_else(default_host);
        let reach = reach(&name, address);
        if reach == Reach::Socket {
            settings.refuse("requirepeer", &[], "a check of the user that the server runs as")?;
        }
        let security = Security::of(settings, reach)?;
        config.host(&name).port(port).ssl_mode(security.mode);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        let name = (reach != Reach::Socket && address.is_none()).then_some((name, port));
        Ok(Self { config, name, tls: security.connector(settings)?, security })
    }

    /// One name may stand for several servers, of which the first may be silent too.
    async fn connect(self, patience: Duration) -> Result<Client> {
        let Some(name) = self.name.clone() else { return self.connect_at(None).await };
        let found = tokio::net::lookup_host(name).await;
        let found = found.map_err(|cause| failure(format!("the PostgreSQL store's host was not found: {cause}")))?;
        let attempts = found.map(|address| self.clone().connect_at(Some(address.ip()))).collect();
        first_success(attempts, patience).await
    }

    async fn connect_at(mut self, address: Option<IpAddr>) -> Result<Client> {
        if let Some(address) = address {
            self.config.hostaddr(address);
        }
        let (client, traffic) = self.config.connect(self.tls).await.map_err(|cause| {
            let error = failed(cause);
            if error.summary().contains("TLS") { self.security.explained(error) } else { error }
        })?;
        tokio::spawn(traffic);
        Ok(client)
    }
}

/// Starts each attempt when the one before has failed, or has taken `patience`. The rest end with the first success.
async fn first_success(
    attempts: Vec<impl Future<Output = Result<Client>> + Send + 'static>,
    patience: Duration,
) -> Result<Client> {
    let (mut attempts, mut running, mut causes) = (attempts.into_iter(), JoinSet::new(), Vec::new());
    loop {
        if let Some(attempt) = attempts.next() {
            running.spawn(attempt);
        }
        let cause = match tokio::time::timeout(patience, running.join_next()).await {
            Ok(Some(Ok(Ok(client)))) => return Ok(client),
            Ok(Some(Ok(Err(cause)))) => cause.summary(),
            Ok(Some(Err(cause))) => format!("internal error: {cause}"),
            Ok(None) => return Err(failure(causes.join("; "))),
            Err(_) => continue,
        };
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }
}

fn password(settings: &Settings, config: &Config, host: &str, port: u16) -> Option<Vec<u8>> {
    let from_file = || {
        let file =
            settings.get("passfile").map(PathBuf::from).or_else(|| settings.in_home(".pgpass", "pgpass.conf"))?;
        let user = config.get_user().map(str::to_owned).or_else(|| std::env::var("USER").ok()).unwrap_or_default();
        files::password(&file, [host, &port.to_string(), config.get_dbname().unwrap_or(&user), &user])
    };
    settings.bytes("password").map(<[u8]>::to_vec).or_else(|| from_file().map(String::into_bytes))
}

/// libpq's default is set when it is built. These are the ones that systems ship.
fn default_host() -> String {
    let folder = ["/var/run/postgresql", "/tmp"].into_iter().find(|folder| cfg!(unix) && Path::new(folder).is_dir());
    folder.unwrap_or("localhost").to_owned()
}

/// It goes by the spelling alone, as whoever could stand in for a server could also forge a look-up of its name.
fn reach(name: &str, address: Option<IpAddr>) -> Reach {
    match address.or(name.parse().ok()).map(|address| address.to_canonical()) {
        Some(address) if address.is_loopback() || address.is_unspecified() => Reach::Loopback,
        None if cfg!(unix) && name.starts_with('/') => Reach::Socket,
        None if name.eq_ignore_ascii_case("localhost") => Reach::Loopback,
        _ => Reach::Network,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_sockets_are_local() {
        for name in ["localhost", "LOCALHOST", "127.0.0.1", "127.8.9.1", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(reach(name, None), Reach::Loopback, "{name}");
        }
        for name in ["db", "localhost.example", "127.0.0.1.example", "a.localhost", "192.0.2.1", "2001:db8::1"] {
            assert_eq!(reach(name, None), Reach::Network, "{name}");
        }
        assert_eq!(reach("localhost", "192.0.2.1".parse().ok()), Reach::Network);
        assert_eq!(reach("db.example", "127.0.0.1".parse().ok()), Reach::Loopback);
        assert_eq!(reach("/run/postgresql", None) == Reach::Socket, cfg!(unix));
    }
}
