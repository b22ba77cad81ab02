//! What else the value of a key stands for: a path for its file, and a text of addresses for each of them.
//!
//! A call is kept under each alias. So the calls about one file or one recipient meet, however they name it.

use percent_encoding::percent_decode_str;

use super::keys::folded;
use crate::catalog::Category;
use crate::lang::ir::{Situation, Term};
use crate::lang::ops;
use crate::limits::KEY_RECIPIENTS;
use crate::text::paths::Resolved;
use crate::text::{near, spellings};
use crate::value::Value;

/// Where a path starts, as far as the gate can tell. Paths with different starts may be one file if they end in one name.
const STARTS: [&str; 4] = [ROOT, CWD, HOME, ELSEWHERE];
const ROOT: &str = "root";
const CWD: &str = "cwd";
const HOME: &str = "home";
/// Two paths that both start here may be one file too.
const ELSEWHERE: &str = "elsewhere";

/// The aliases of one value, or of the values of several arguments. Each list has the value as it is written first.
pub(super) struct Aliases {
    pub(super) kept: Vec<Value>,
    /// For each thing that the value names, the aliases that hold the calls which may be about it, each call once.
    pub(super) groups: Vec<Vec<Value>>,
}

impl Aliases {
    /// `None` if the values name too many recipients.
    pub(super) fn of(call: &Situation<'_>, paths: &[String], key: &Value) -> Option<Self> {
        let values = if paths.len() == 1 { std::slice::from_ref(key) } else { key.as_list()? };
        let parts: Vec<_> = paths.iter().zip(values).map(|(path, value)| Self::of_one(call, path, value)).collect();
        let named = parts.iter().fold(1_usize, |count, part| count.saturating_mul((part.groups.len() - 1).max(1)));
        if named > KEY_RECIPIENTS {
            return None;
        }
        let joined = |lists: Vec<&[Value]>| match lists[..] {
            [only] => only.to_vec(),
            _ => combinations(&lists).into_iter().map(|all| Value::List(all.into_iter().cloned().collect())).collect(),
        };
        let groups = combinations(&parts.iter().map(|part| &*part.groups).collect::<Vec<_>>());
        Some(Self {
            kept: joined(parts.iter().map(|part| &*part.kept).collect()),
            groups: groups.into_iter().map(|lists| joined(lists.into_iter().map(Vec::as_slice).collect())).collect(),
        })
    }

    /// The written form always stays, as a tool may read a path from another folder than the agent's.
    fn of_one(call: &Situation<'_>, path: &str, value: &Value) -> Self {
        let written = folded(value).unwrap_or_else(|| value.clone());
        let mut aliases = Self { kept: vec![written.clone()], groups: vec![vec![written]] };
        let Some(text) = value.as_text() else { return aliases };
        let is_a = |category| call.tool.outline().arguments(category).any(|own| own == path);
        if is_a(Category::Recipient) {
            let all = spellings::recipients(&near::folded(text)).into_iter().filter(|one| !one.is_empty());
            for recipient in all.take(KEY_RECIPIENTS + 1).map(Value::from) {
                aliases.add([recipient.clone()], vec![recipient]);
            }
        } else if is_a(Category::Path)
            && let Some((start, file)) = located(call, path, text)
        {
            let name = file.rsplit('/').next().unwrap_or_default();
            let any_from = |start: &str| Value::List(vec![start.into(), name.into()]);
            // An absolute path shares its record with the calls that wrote it so.
            let own =
                if start == ROOT { file.as_str().into() } else { Value::List(vec![any_from(start), (*file).into()]) };
            let group =
                STARTS.map(|other| if other == start && start != ELSEWHERE { own.clone() } else { any_from(other) });
            aliases.add([own, any_from(start)], group.into());
        }
        aliases
    }

    fn add(&mut self, kept: impl IntoIterator<Item = Value>, group: Vec<Value>) {
        for alias in kept {
            if !self.kept.contains(&alias) {
                self.kept.push(alias);
            }
        }
        if !self.groups.contains(&group) {
            self.groups.push(group);
        }
    }
}

/// Where a path starts, and its folded form from there. A URL of anything but a file has none.
fn located(call: &Situation<'_>, argument: &str, text: &str) -> Option<(&'static str, String)> {
    let path = match text.trim().split_once("://") {
        None => text.trim().into(),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => percent_decode_str(rest).decode_utf8_lossy(),
        Some(_) => return None,
    };
    let placed = ops::placed(&Term::Argument(argument.to_owned()), &(*path).into(), call);
    let path = placed.as_ref().and_then(Value::as_text).unwrap_or(&path);
    let resolved = Resolved::new(path, call.agent).or_else(|| Resolved::absolute(path));
    let plain = |path: &str| spellings::of_path(&near::folded(path).replace('\\', "/"));
    let file = plain(&resolved.as_ref().map_or_else(|| path.to_owned(), Resolved::to_string));
    let start = match file.split('/').next() {
        _ if placed == Some(Value::Null) => ELSEWHERE,
        _ if resolved.is_some() => ROOT,
        _ if path.starts_with('~') => {
            if file.starts_with("~/") {
                HOME
            } else {
                ELSEWHERE
            }
        }
        Some("" | "..") => ELSEWHERE,
        _ => CWD,
    };
    Some((start, file))
}

/// Each way to take one item from every list. The first takes the first of each.
fn combinations<'a, T>(lists: &[&'a [T]]) -> Vec<Vec<&'a T>> {
    lists.iter().fold(vec![Vec::new()], |heads, list| {
        heads.iter().flat_map(|head| list.iter().map(move |item| [head.as_slice(), &[item]].concat())).collect()
    })
}
