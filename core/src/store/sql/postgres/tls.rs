//! The settings for TLS, which the driver does not read as libpq does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use super::settings::Settings;
use crate::error::{Error, Result};
use crate::store::failure;

/// How far a connection goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Socket,
    Loopback,
    Network,
}

/// How one host's connections are secured.
#[derive(Debug, Clone)]
pub(super) struct Security {
    pub(super) mode: SslMode,
    identity: Identity,
    /// The file of certificates to trust, in place of the system's.
    roots: Option<PathBuf>,
    /// Whether the server is verified only because no `sslmode` was given.
    is_default: bool,
}

/// What the server must prove.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Identity {
    Nothing,
    Authority,
    Name,
}

#[derive(Debug)]
struct Verifier {
    /// `None` encrypts without asking who the server is, as `prefer` and `require` do in libpq.
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Trust {
    roots: RootCertStore,
    /// Those of `sslrootcert`. A self-signed one may be the server's own.
    named: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl Security {
    pub(super) fn of(settings: &Settings, reach: Reach) -> Result<Self> {
        use {Identity::*, SslMode::*};
        let named = settings.get("sslrootcert");
        let roots = match named.as_deref() {
            Some("system") => None,
            Some(file) => Some(PathBuf::from(file)),
            None => settings.in_home(".postgresql/root.crt", "root.crt").filter(|file| file.exists()),
        };
        // A file that the environment names may be meant for another server, so it asks for no more than it does in libpq.
        let insists = named.is_some() && (roots.is_none() || settings.is_in_url("sslrootcert"));
        // A URL that asks for TLS outranks an `sslmode` from the environment.
        let url_requires = settings.is_in_url("requiressl") && settings.get("requiressl").is_some_and(|it| it == "1");
        let url_asks = url_requires || settings.is_in_url("sslrootcert");
        let is_weak = |mode: &String| ["disable", "false", "allow", "prefer"].contains(&mode.as_str());
        let given =
            settings.get("sslmode").filter(|mode| settings.is_in_url("sslmode") || !(url_asks && is_weak(mode)));
        let is_default = given.is_none() && reach == Reach::Network;
        let requires = settings.get("requiressl").is_some_and(|value| value.starts_with('1'));
        let default = match reach {
            Reach::Network => "verify-full",
            _ if requires => "require",
            _ => "prefer",
        };
        let (mode, identity) = match given.as_deref().unwrap_or(default) {
            "disable" | "false" => (Disable, Nothing),
            // The system's authorities sign for anyone, so with them only the name tells who the server is.
            "verify-ca" if roots.is_some() => (Require, Authority),
            "verify-ca" | "verify-full" => (Require, Name),
            "allow" | "prefer" | "require" | "no-verify" | "true" if insists => (Require, Name),
            "allow" | "prefer" => (Prefer, Nothing),
            "require" if roots.is_some() => (Require, Authority),
            "require" | "no-verify" | "true" => (Require, Nothing),
            _ => {
                return Err(
                    settings.error("sslmode", "is `disable`, `prefer`, `require`, `verify-ca` or `verify-full`")
                );
            }
        };
        // As in libpq, a Unix socket never has TLS.
        let (mode, identity) = if reach == Reach::Socket { (Disable, Nothing) } else { (mode, identity) };
        if mode != Disable {
            settings.refuse("sslcrl", &[], "a check for revoked certificates")?;
            settings.refuse("sslcrldir", &[], "a check for revoked certificates")?;
        }
        settings.refuse("sslcertmode", &["allow", "disable"], "a check that the server asks for a certificate")?;
        Ok(Self { mode, identity, roots, is_default })
    }

    /// Adds the ways out to a failure of TLS that the user did not ask for.
    pub(super) fn explained(&self, error: Error) -> Error {
        if !self.is_default {
            return error;
        }
        failure(format!(
            "{}. A server that is not on this machine is verified, unless `sslmode` says otherwise: name its authority with \
             `sslrootcert=FILE`, or on a network that you trust add `sslmode=require`, or `sslmode=disable` for no TLS",
            error.summary()
        ))
    }

    pub(super) fn connector(&self, settings: &Settings) -> Result<MakeRustlsConnect> {
        let trust = (self.identity != Identity::Nothing)
            .then(|| Trust::new(self.roots.as_deref(), self.identity == Identity::Name));
        let trust = trust.transpose().map_err(|error| self.explained(error))?;

        #[allow(deprecated, reason = "`ring` lacks post-quantum key exchange, and builds in a fraction of the time")]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Arc::new(Verifier { trust, algorithms: provider.signature_verification_algorithms });
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions(settings)?);
        let builder = builder.map_err(failure)?.dangerous().with_custom_certificate_verifier(verifier);
        // As in libpq, a certificate's file that does not exist is no error.
        let is_wanted = self.mode != SslMode::Disable && settings.get("sslcertmode").as_deref() != Some("disable");
        let mut config = match settings.get("sslcert").map(PathBuf::from).filter(|file| is_wanted && file.exists()) {
            Some(file) => {
                let key = settings.get("sslkey").map(PathBuf::from);
                let key = key.or_else(|| settings.in_home(".postgresql/postgresql.key", "postgresql.key"));
                let key = PrivateKeyDer::from_pem_file(key.unwrap_or_default());
                let key =
                    key.map_err(|cause| settings.error("sslkey", &format!("gives no unencrypted PEM key: {cause}")))?;
                let config = builder.with_client_auth_cert(certificates(&file)?, key);
                config.map_err(|cause| settings.error("sslcert", &format!("cannot be used: {cause}")))?
            }
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = settings.get("sslsni").is_none_or(|value| value.starts_with('1'));
        if settings.get("sslnegotiation").as_deref() == Some("direct") {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }
}

/// The versions of TLS that the settings allow, of the two that rustls speaks.
fn versions(settings: &Settings) -> Result<Vec<&'static rustls::SupportedProtocolVersion>> {
    let bound = |name, default| match settings.get(name) {
        None => Ok(default),
        Some(value) => {
            let minor =
                ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"].iter().position(|it| it.eq_ignore_ascii_case(&value));
            minor.ok_or_else(|| settings.error(name, "is `TLSv1.2` or `TLSv1.3`"))
        }
    };
    let allowed = bound("ssl_min_protocol_version", 2)?..=bound("ssl_max_protocol_version", 3)?;
    let known = [(3, &rustls::version::TLS13), (2, &rustls::version::TLS12)].into_iter();
    let versions: Vec<_> = known.filter(|(minor, _)| allowed.contains(minor)).map(|(_, version)| version).collect();
    if versions.is_empty() {
        return Err(settings.error("ssl_max_protocol_version", "leaves neither TLS 1.2 nor TLS 1.3"));
    }
    Ok(versions)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    read.map_err(|cause| failure(format!("cannot read the certificates in `{}`: {cause}", file.display())))
}

impl Trust {
    fn new(file: Option<&Path>, checks_name: bool) -> Result<Self> {
        let named = file.map(certificates).transpose()?;
        let mut roots = RootCertStore::empty();
        roots
            .add_parsable_certificates(named.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs));
        if roots.is_empty() {
            return Err(failure(match file {
                Some(_) => "`sslrootcert` gives no certificate to trust",
                None => "this system has no certificate to trust",
            }));
        }
        Ok(Self { roots, named: named.unwrap_or_default(), checks_name })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(trust) = self.trust.as_ref().filter(|trust| !trust.named.contains(certificate)) {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &trust.roots, chain, now, self.algorithms.all)?;
            if trust.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls cannot read the version 1 certificates that OpenSSL makes, so it is given their key alone.
        match key_of_version_one(certificate) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms),
            None => crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn key_of_version_one(certificate: &[u8]) -> Option<Vec<u8>> {
    let signed = Certificate::from_der(certificate).ok()?.tbs_certificate;
    signed.subject_public_key_info.to_der().ok().filter(|_| signed.version == Version::V1)
}

#[cfg(test)]
mod tests {
    use super::Identity::{Authority, Name, Nothing};
    use super::Reach::{Loopback, Network, Socket};
    use super::SslMode::{Disable, Prefer, Require};
    use super::*;

    fn security(query: &str, variables: &str, reach: Reach) -> Security {
        Security::of(&Settings::for_test(&format!("//?{query}"), variables), reach).unwrap()
    }

    #[test]
    fn a_host_across_a_network_is_verified_unless_a_mode_is_given() {
        for (query, variables, reach, expected) in [
            ("", "", Network, (Require, Name)),
            ("", "PGREQUIRESSL=1", Network, (Require, Name)),
            ("", "PGSSLROOTCERT=ca.pem", Network, (Require, Name)),
            ("sslmode=prefer", "PGSSLMODE=verify-full", Network, (Prefer, Nothing)),
            ("", "PGSSLMODE=disable", Network, (Disable, Nothing)),
            ("sslmode=require", "PGSSLROOTCERT=ca.pem", Network, (Require, Authority)),
            ("sslrootcert=system", "PGSSLMODE=disable", Network, (Require, Name)),
            ("sslrootcert=ca.pem", "PGSSLMODE=disable", Loopback, (Require, Name)),
            ("requiressl=1", "PGSSLMODE=prefer", Loopback, (Require, Nothing)),
            ("", "", Loopback, (Prefer, Nothing)),
            ("", "PGREQUIRESSL=1", Loopback, (Require, Nothing)),
            ("", "PGSSLROOTCERT=ca.pem", Loopback, (Prefer, Nothing)),
            ("", "PGSSLROOTCERT=system", Loopback, (Require, Name)),
            ("sslrootcert=ca.pem", "", Loopback, (Require, Name)),
            ("", "PGSSLMODE=verify-full PGSSLCRL=a.crl", Socket, (Disable, Nothing)),
        ] {
            let Security { mode, identity, .. } = security(query, variables, reach);
            assert_eq!((mode, identity), expected, "{query} {variables} {reach:?}");
        }
    }

    #[test]
    fn a_failure_of_the_default_names_the_ways_out() {
        let told = |query| security(query, "", Network).explained(failure("no TLS")).summary();
        assert!(
            ["no TLS", "sslrootcert=FILE", "sslmode=require", "sslmode=disable"].iter().all(|it| told("").contains(it))
        );
        assert_eq!(told("sslmode=verify-full"), "no TLS");
    }
}
