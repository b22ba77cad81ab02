//! `is an IP address in`: whether an address, or a whole range, lies in a network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::refused;
use crate::catalog::Level;
use crate::content::Finding;
use crate::error::Diagnostic;
use crate::lang::ir::{Op, OperandType, Operands, Operator, Situation, SubjectType, Term};
use crate::value::Value;

pub(super) const ALL: &[Op] = &[Op(&InNetwork)];

/// Where IPv6 writes IPv4 addresses.
const MAPPED: &str = "::ffff:0:0/96";

struct InNetwork;

impl Operator for InNetwork {
    fn name(&self) -> &'static str {
        "is an IP address in"
    }

    fn subject(&self) -> SubjectType {
        SubjectType::Text
    }

    fn operands(&self) -> &'static [OperandType] {
        &[OperandType::Hosts]
    }

    /// A range that only overlaps the network is unknown.
    fn holds(&self, value: &Value, operands: &Operands<'_>, _: &Situation<'_>) -> Finding {
        operands.any_text(value, |text, listed| {
            let (own, listed) = (network(text)?, network(listed)?);
            let holds_ipv4 = listed.addr().is_ipv4() && own.contains(&MAPPED.parse::<IpNet>().ok()?);
            let may_reach = holds_ipv4 || other_names(own.addr()).iter().any(|other| listed.contains(other));
            (listed.contains(&own) || !(own.contains(&listed) || may_reach)).then(|| listed.contains(&own))
        })
    }

    fn check_operand(&self, _: usize, operand: Term) -> Result<Term, Diagnostic> {
        let Some(text) = operand.text() else { return Ok(operand) };
        match network(text) {
            Some(listed) if listed == listed.trunc() => Ok(Term::Constant(listed.to_string().into())),
            Some(listed) => Err(refused(text, "is not the first address of its network").with_help(format!(
                "write `{}`, or `{}` for the one address",
                listed.trunc(),
                listed.addr()
            ))),
            None => Err(refused(text, "is no network").with_help("write one such as `10.0.0.0/8` or `fc00::/7`")),
        }
    }

    fn samples(&self, listed: &Value, _: Option<&Level>) -> Vec<Value> {
        let ends = listed.as_text().and_then(network).into_iter().flat_map(|it| [it.network(), it.broadcast()]);
        let outside = ["203.0.113.9", "2001:db8::1", "localhost"].map(Value::from);
        ends.map(|address| address.to_string().into()).chain(outside).collect()
    }

    fn sample_operand(&self, _: Option<&Level>) -> Value {
        "10.0.0.0/8".into()
    }

    fn is_implied(&self, narrow: &[Vec<Term>], wide: &[Vec<Term>]) -> bool {
        let holds = |wide: &Term, narrow: &Term| {
            let networks = wide.text().and_then(network).zip(narrow.text().and_then(network));
            wide == narrow || networks.is_some_and(|(wide, narrow)| wide.contains(&narrow))
        };
        narrow.iter().flatten().all(|narrow| wide.iter().flatten().any(|wide| holds(wide, narrow)))
    }

    fn doubt(&self) -> &'static str {
        "which is not one plain IP address, or may lie on either side of the network"
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("one plain IP address, with no name, port or leading zero")
    }
}

/// The addresses that one may stand for: the machine's own in each family, or an IPv4 address inside it.
fn other_names(address: IpAddr) -> Vec<IpAddr> {
    match address {
        _ if address.is_loopback() || address.is_unspecified() => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        IpAddr::V6(long) if matches!(long.segments(), [0, 0, 0, 0, 0, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..]) => {
            vec![Ipv4Addr::from_bits(long.to_bits() as u32).into()]
        }
        _ => Vec::new(),
    }
}

/// Reads an address or a range. Spellings that programs read differently, such as `010.0.0.1`, are `None`.
fn network(text: &str) -> Option<IpNet> {
    let (address, bits) = text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
    let address: IpAddr =
        address.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(address).parse().ok()?;
    let written = bits.map_or(Some(address.into()), |bits| IpNet::new(address, bits.parse().ok()?).ok())?;
    match (address.to_canonical(), written.prefix_len().checked_sub(96)) {
        (plain @ IpAddr::V4(_), Some(bits)) => IpNet::new(plain, bits).ok(),
        _ => Some(written),
    }
}
