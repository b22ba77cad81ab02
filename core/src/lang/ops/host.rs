//! The host of a URL or of an email address: `is a URL at` and `is an address at`.

use std::net::Ipv4Addr;

use super::{are_sublists, refused, text};
use crate::catalog::{Level, Tool};
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::expr::Expr;
use crate::lang::ir::{
    Derivation, Indirect, Op, OperandType, Operands, Operator, Scalar, Situation, SubjectType, Term,
};
use crate::text::{hosts, matches_pattern};
use crate::value::Value;

pub(crate) const URL_AT: Op = Op(&At {
    name: "is a URL at",
    host: &Derivation {
        name: "URL host of {}",
        derive: |url, _| hosts::of_url(url),
        example: |host| format!("https://{host}/"),
    },
    doubt: "which is not a plain http or https URL",
    remedy: "an http or https URL with a plain ASCII host and no user name",
    indirect: Some(&LOOPBACK),
});

pub(crate) const ADDRESS_AT: Op = Op(&At {
    name: "is an address at",
    host: &Derivation {
        name: "address host of {}",
        derive: |address, _| hosts::of_address(address),
        example: |host| format!("a@{host}"),
    },
    doubt: "which is not exactly one plain address",
    remedy: "one plain address, such as name@example.com",
    indirect: None,
});

pub(super) const ALL: &[Op] = &[URL_AT, ADDRESS_AT];

/// The hosts that are the machine itself, with `*` for any text.
const OWN_HOSTS: [&str; 4] = ["localhost", "*.localhost", "127.*", "0.0.0.0"];

static LOOPBACK: Indirect = Indirect {
    holds: |url, domain, _| {
        let is_own = |host: String| OWN_HOSTS.iter().any(|pattern| matches_pattern(&host, pattern));
        names_own_host(domain) && hosts::of_url(url).is_some_and(is_own)
    },
    cedar: |host, domains| {
        let is_own = OWN_HOSTS.iter().map(|pattern| host.clone().like(&pattern.split('*').collect::<Vec<_>>()));
        domains.iter().filter_map(|domain| domain.as_text()).any(names_own_host).then(|| Expr::or(is_own.collect()))
    },
    doubt: "which is another name for the machine that the rule names",
    remedy: "a URL with the host that the rule allows, spelt as it is there",
    way_around: "the URL of another machine",
};

pub(crate) fn names_own_host(domain: &str) -> bool {
    domain.eq_ignore_ascii_case("localhost") || domain.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

/// Holds where the text's host is a listed domain, or lies below one.
struct At {
    name: &'static str,
    host: &'static Derivation,
    doubt: &'static str,
    remedy: &'static str,
    indirect: Option<&'static Indirect>,
}

impl Operator for At {
    fn name(&self) -> &'static str {
        self.name
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Hosts]
    }

    fn holds(&self, value: &Value, operands: &Operands<'_>, call: &Situation<'_>) -> Finding {
        operands.any_text(value, |text, domain| {
            Some(hosts::is_at(&(self.host.derive)(text, call.agent)?, &hosts::host_name(domain)?))
        })
    }

    fn indirect(&self, _: &Tool) -> Option<&'static Indirect> {
        self.indirect
    }

    fn check_operand(&self, _: usize, operand: Term) -> Result<Term, Diagnostic> {
        let Some(text) = operand.text() else { return Ok(operand) };
        hosts::host_name(text).map(|host| Term::Constant(host.into())).ok_or_else(|| {
            let bare = text.rsplit('@').next().unwrap_or_default().trim_start_matches(['*', '.']);
            let host = hosts::of_url(bare).unwrap_or_else(|| "example.com".to_owned());
            refused(text, "is no bare host name").with_help(match host.parse::<Ipv4Addr>() {
                Ok(_) => format!("write each address alone, as in `{host}`; there are no ranges or ports"),
                Err(_) => {
                    format!("write `{host}`, which covers every host below it; other alphabets go in their `xn--` form")
                }
            })
        })
    }

    fn is_native(&self) -> bool {
        true
    }

    fn derivation(&self) -> Option<&'static Derivation> {
        Some(self.host)
    }

    fn cedar(&self, host: &Expr, _: Scalar, constants: &[&Value]) -> Option<Expr> {
        text::any_of(constants, |domain| {
            Some(vec![host.clone().infix("==", Expr::text(domain)), host.clone().like(&["", &format!(".{domain}")])])
        })
    }

    fn samples(&self, domain: &Value, _: Option<&Level>) -> Vec<Value> {
        let domain = domain.as_text().unwrap_or_default();
        let hosts = [domain.to_owned(), format!("a.{domain}"), format!("a{domain}"), format!("{domain}.a")];
        let hosts = hosts.into_iter().chain([format!("{domain} ")]);
        let hosts =
            hosts.chain(OWN_HOSTS.iter().filter(|_| names_own_host(domain)).map(|own| own.replace('*', "1.1.1")));
        hosts.map(|host| (self.host.example)(&host).into()).chain(["a".into()]).collect()
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        are_sublists(narrow, wide)
    }

    fn doubt(&self) -> &'static str {
        self.doubt
    }

    fn remedy(&self) -> Option<&'static str> {
        Some(self.remedy)
    }
}
