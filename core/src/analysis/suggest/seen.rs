//! What the values of one argument have in common, in bounded memory.

use std::collections::BTreeSet;

use super::words::{self, counted};
use crate::principal::Principal;
use crate::text::hosts;
use crate::text::paths::Resolved;
use crate::value::{Number, Value};

const MOST_LISTED: usize = 8;
/// Values are taken for a closed set once they have come this often each, on average.
const REPEATS: usize = 3;
/// In ten-thousandths: well within what a rule's number can be.
const LARGEST_BOUND: u64 = 1_000_000_000_000_000_000;

/// Each pattern is `None` once a value has broken it. Sets hold texts as a sentence writes them.
pub(super) struct Seen {
    count: usize,
    is_enum: bool,
    is_named_as_path: bool,
    values: Option<BTreeSet<String>>,
    only_flags: bool,
    /// The least and the greatest, in ten-thousandths.
    range: Option<(i64, i64)>,
    domains: Option<BTreeSet<String>>,
    hosts: Option<BTreeSet<String>>,
    folders: Option<Vec<String>>,
}

impl Seen {
    pub(super) fn new(name: &str, is_enum: bool) -> Self {
        Self {
            count: 0,
            is_enum,
            is_named_as_path: ["path", "dir", "folder"].iter().any(|word| name.to_lowercase().contains(word)),
            values: Some(BTreeSet::new()),
            only_flags: true,
            range: Some((i64::MAX, i64::MIN)),
            domains: Some(BTreeSet::new()),
            hosts: Some(BTreeSet::new()),
            folders: Some(Vec::new()),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn json_type(&self) -> &'static str {
        match self {
            _ if self.is_empty() => "string",
            Self { only_flags: true, .. } => "boolean",
            Self { range: Some(_), .. } => "number",
            _ => "string",
        }
    }

    pub(super) fn add(&mut self, value: &Value, agent: &Principal) {
        self.count += 1;
        let text = value.as_text();
        self.only_flags &= matches!(value, Value::Bool(_));
        let written = match value {
            Value::Bool(_) if self.only_flags => Some(value.to_string()),
            Value::Number(_) if self.is_enum => Some(value.to_string()),
            // Texts and truth values do not go in one list.
            Value::Text(text) if !self.has_flag() => words::text(text),
            _ => None,
        };
        add_to(&mut self.values, written);
        let units = value.as_number().and_then(Number::ten_thousandths).filter(|n| n.unsigned_abs() < LARGEST_BOUND);
        self.range = self.range.zip(units).map(|((least, most), units)| (least.min(units), most.max(units)));
        add_to(&mut self.domains, text.and_then(hosts::of_address).and_then(written_host));
        // Without a scheme, `notes.txt` would be a URL.
        let url = text.filter(|text| text.contains("://") || text.starts_with("www."));
        add_to(&mut self.hosts, url.and_then(hosts::of_url).and_then(written_host));
        let path = text.and_then(|text| self.path(text, agent));
        self.folders = self.folders.take().zip(path).and_then(|(folders, path)| with_path(folders, path));
    }

    /// The words of a test that every value meets, and what they rest on.
    pub(super) fn predicate(&self) -> Option<(String, String)> {
        let any_of = |verb: &str, places: Vec<String>, noun: &str, place: &str| {
            let basis = format!("{} {noun}, in {}", self.count, counted(places.len(), place));
            Some((format!("{verb} {}", places.join(" or ")), basis))
        };
        let repeats = |values: &BTreeSet<String>| self.count >= REPEATS * values.len();
        let pick = |one, many| if self.count == 1 { one } else { many };
        match self {
            Self { values: Some(values), is_enum: true, .. } => Some(self.one_of(values)),
            Self { values: Some(values), only_flags: true, .. } => (values.len() == 1).then(|| self.one_of(values)),
            Self { range: Some(range), .. } => {
                Some((between(*range)?, format!("the range of {}", counted(self.count, "number"))))
            }
            Self { domains: Some(domains), .. } => {
                any_of("is an address at", domains.iter().cloned().collect(), pick("address", "addresses"), "domain")
            }
            Self { hosts: Some(hosts), .. } => {
                any_of("is a URL at", hosts.iter().cloned().collect(), pick("URL", "URLs"), "host")
            }
            Self { folders: Some(folders), .. } => {
                let folders = folders.iter().map(|folder| words::text(folder)).collect::<Option<_>>()?;
                any_of("is inside", folders, pick("path", "paths"), "folder")
            }
            Self { values: Some(values), .. } if repeats(values) => Some(self.one_of(values)),
            _ => None,
        }
    }

    fn has_flag(&self) -> bool {
        self.values.as_ref().is_some_and(|values| values.contains("true") || values.contains("false"))
    }

    fn one_of(&self, values: &BTreeSet<String>) -> (String, String) {
        let listed = values.iter().cloned().collect::<Vec<_>>().join(" or ");
        // Without `exactly`, the drafter would take a star or a backslash for a slip.
        let is = if listed.contains(['*', '\\']) { "is exactly" } else { "is" };
        let verb = if values.len() == 1 { is.to_owned() } else { format!("{is} one of") };
        (format!("{verb} {listed}"), format!("{}, {} distinct", counted(self.count, "value"), values.len()))
    }

    /// The path that a text resolves to, if a rule can name it as a folder.
    fn path(&self, text: &str, agent: &Principal) -> Option<String> {
        // With a `cwd`, any word resolves.
        let is_path = self.is_named_as_path || Resolved::absolute(text).is_some() || text.starts_with(['.', '~']);
        let resolved = Resolved::new(text, agent).filter(|_| is_path)?;
        let path = resolved.to_string();
        let reads_back = resolved.is_inside(&Resolved::new(&path, agent)?) == Some(true);
        (reads_back && !path.ends_with('/') && !path.contains('*')).then_some(path)
    }
}

fn add_to(set: &mut Option<BTreeSet<String>>, item: Option<String>) {
    *set = set.take().zip(item).and_then(|(mut set, item)| {
        set.insert(item);
        (set.len() <= MOST_LISTED).then_some(set)
    });
}

/// A host stands for all below it, so `com` would restrict nothing.
fn written_host(host: String) -> Option<String> {
    words::text(&host).filter(|_| host.contains('.') || host == "localhost")
}

/// Widens the folder that shares more than its root with `path`, or else adds one.
fn with_path(mut folders: Vec<String>, path: String) -> Option<Vec<String>> {
    for folder in &mut folders {
        let shared: Vec<_> = folder.split('/').zip(path.split('/')).map_while(|(a, b)| (a == b).then_some(a)).collect();
        if shared.len() > 1 {
            *folder = shared.join("/");
            return Some(folders);
        }
    }
    folders.push(path);
    folders.sort();
    (folders.len() <= MOST_LISTED).then_some(folders)
}

/// A rule's number has three decimals at most, so the ends are rounded outwards.
fn between((least, most): (i64, i64)) -> Option<String> {
    let number = |thousandths: i64| Number::parse(&format!("{thousandths}e-3"));
    let (least, most) = (number(least.div_euclid(10))?, number((most + 9).div_euclid(10))?);
    Some(if least == most { format!("is {least}") } else { format!("is between {least} and {most}") })
}
