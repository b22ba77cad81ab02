//! One step of a case, and the keys that go together in it.

use std::collections::BTreeMap;
use std::fmt;

use cedargate::{Code, Principal, Value, Verdict};
use chrono::DateTime;
use serde::de::{Error, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use crate::commands::approvers::By;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a step: an object with `call`, `args` and `expect`")]
pub(super) struct CaseStep {
    #[serde(rename = "as")]
    pub(super) principal: Option<Principal>,
    pub(super) session: Option<String>,
    pub(super) at: Option<Moment>,
    pub(super) prompt: Option<String>,
    pub(super) reply: Option<String>,
    pub(super) call: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    pub(super) args: Option<Value>,
    /// `null` stands for a check that fails.
    pub(super) checks: Option<BTreeMap<String, Option<bool>>>,
    pub(super) expect: Option<Expected>,
    pub(super) rules: Option<Vec<String>>,
    pub(super) trial: Option<Vec<String>>,
    #[serde(default, deserialize_with = "even_null")]
    pub(super) result: Option<Value>,
    pub(super) failed: Option<bool>,
    pub(super) then: Option<Then>,
    pub(super) by: Option<Vec<By>>,
    pub(super) approval_holds: Option<bool>,
    pub(super) withheld: Option<bool>,
    pub(super) content_has: Option<String>,
    pub(super) content_lacks: Option<String>,
    pub(super) labels: Option<Vec<String>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Then {
    Approve,
    Refuse,
    Release,
}

/// What a step expects of its call.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    Code(Code),
    Verdict(Verdict),
}

/// A reading of a case's clock, in Unix seconds.
#[derive(Clone, Copy)]
pub(super) struct Moment(pub(super) f64);

impl Expected {
    /// A verdict is met only by a valid call, or a misspelt tool would pass for one that the rules deny.
    pub(super) fn is_met_by(self, code: Code) -> bool {
        match self {
            Self::Code(expected) => code == expected,
            Self::Verdict(Verdict::Deny) => matches!(code, Code::Forbidden | Code::NoGrant),
            Self::Verdict(expected) => code.verdict() == expected,
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => code.fmt(f),
            Self::Verdict(verdict) => verdict.fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for Expected {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let name = String::deserialize(parser)?;
        let word = || IntoDeserializer::<D::Error>::into_deserializer(name.as_str());
        let either =
            Verdict::deserialize(word()).map(Self::Verdict).or_else(|_| Code::deserialize(word()).map(Self::Code));
        either.map_err(|cause| D::Error::custom(format!("`expect` is `allow`, `ask`, `deny` or a code: {cause}")))
    }
}

impl Moment {
    /// Monday 2027-01-04 at 10:00 UTC.
    pub(super) const START: Self = Self(1_799_056_800.0);
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let given = Value::deserialize(parser)?;
        let time = given.as_text().and_then(|text| DateTime::parse_from_rfc3339(text).ok());
        let from_start = given.as_number().map(|seconds| Self::START.0 + seconds.to_f64());
        time.map(|time| time.timestamp_micros() as f64 / 1e6).or(from_start).map(Self).ok_or_else(|| {
            D::Error::custom("`at` is seconds from the start, or a time with its offset, as in 2027-01-09T10:00:00Z")
        })
    }
}

impl CaseStep {
    pub(super) fn expects_something(&self) -> bool {
        self.expect.is_some() || self.labels.is_some() || self.inspects_content()
    }

    /// Says which key would be passed over for want of another.
    pub(super) fn check_keys(&self) -> Result<(), String> {
        let texts = [self.prompt.is_some(), self.result.is_some(), self.reply.is_some()];
        let texts = texts.into_iter().filter(|is_given| *is_given).count();
        let (call, one_text) = ((self.call.is_some(), "`call`"), (texts == 1, "single `result`, `prompt` or `reply`"));
        let needs = [
            ("call", self.call.is_some(), (self.expect.is_some(), "`expect`")),
            ("args", self.args.is_some(), call),
            ("checks", self.checks.is_some(), call),
            ("expect", self.expect.is_some(), call),
            ("rules", self.rules.is_some(), call),
            ("trial", self.trial.is_some(), call),
            ("result", self.result.is_some(), call),
            ("then", self.then.is_some(), call),
            ("by", self.by.is_some(), (self.approval_holds.is_some(), "`approval_holds`")),
            ("approval_holds", self.approval_holds.is_some(), (self.by.is_some(), "`by`")),
            (
                "by",
                self.by.is_some(),
                (self.expect.is_some_and(|it| it.is_met_by(Code::NeedsApproval)), "`expect` of an ask"),
            ),
            ("failed", self.failed.is_some(), (self.result.is_some(), "`result`")),
            ("withheld", self.withheld.is_some(), one_text),
            ("content_has", self.content_has.is_some(), one_text),
            ("content_lacks", self.content_lacks.is_some(), one_text),
        ];
        match needs.into_iter().find(|(_, is_given, (is_met, _))| *is_given && !is_met) {
            Some((key, _, (_, needed))) => Err(format!("has `{key}` and no {needed}")),
            None if texts == 0 && self.at.is_none() && !self.expects_something() => Err("does nothing".to_owned()),
            None => Ok(()),
        }
    }

    fn inspects_content(&self) -> bool {
        self.withheld.is_some() || self.content_has.is_some() || self.content_lacks.is_some()
    }
}

/// A tool may return `null`, which is not the same as a call that is still running.
fn even_null<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(parser).map(Some)
}
