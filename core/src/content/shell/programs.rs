//! What is known of the usual programs' subcommands and options. `programs.txt` explains the form of the tables.

use std::collections::HashMap;

use once_cell::sync::Lazy;

use super::options::Takes;

/// Ends a spelling that stands for any operand with that start.
const OPERAND: char = '…';
/// The name of every subcommand that is not listed.
const OTHERS: &str = "*";

const TABLES: [&str; 4] = [
    include_str!("programs.txt"),
    include_str!("services.txt"),
    include_str!("runners.txt"),
    include_str!("writers.txt"),
];

/// The subcommands of the first entry are the programs.
static ENTRIES: Lazy<Vec<Program>> = Lazy::new(parse);

/// A program, or a subcommand of one.
#[derive(Debug, Default)]
pub(super) struct Program {
    traits: Vec<&'static str>,
    pub(super) flags: Vec<Flag>,
    subcommands: HashMap<&'static str, usize>,
}

/// One option, under all its spellings.
#[derive(Debug)]
pub(super) struct Flag {
    /// Never empty. The first is its name.
    pub(super) spellings: Vec<&'static str>,
    pub(super) takes: Takes,
    /// The names of the options that giving it amounts to.
    pub(super) means: Vec<&'static str>,
    /// What it is for, as a word of the table such as `DRY`.
    pub(super) role: Option<&'static str>,
}

pub(super) fn named(program: &str) -> Option<&'static Program> {
    ENTRIES[0].subcommand(program)
}

/// A listed program without its version, as `pip` for `pip3.12`.
pub(super) fn unversioned(program: &str) -> &str {
    let bare = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if bare != program && named(bare).is_some() { bare } else { program }
}

fn parse() -> Vec<Program> {
    let (mut entries, mut current) = (vec![Program::default()], 0);
    for line in TABLES.into_iter().flat_map(str::lines).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(names) = line.strip_prefix("  : ") {
            for name in names.split_whitespace() {
                below(&mut entries, current, name);
            }
        } else if line.starts_with(' ') {
            entries[current].flags.extend(line.split(',').filter_map(Flag::parse));
        } else {
            let (names, traits) = line.split_once(": ").unwrap_or((line, ""));
            for (place, name) in names.split('|').map(str::trim).enumerate() {
                let (above, last) = name.rsplit_once(' ').unwrap_or(("", name));
                let parent = above.split_whitespace().fold(0, |parent, name| below(&mut entries, parent, name));
                if place == 0 {
                    current = below(&mut entries, parent, last);
                }
                entries[parent].subcommands.insert(last, current);
            }
            entries[current].traits.extend(traits.split_whitespace());
        }
    }
    entries
}

/// The index of a subcommand's entry, which is added if it is new.
fn below(entries: &mut Vec<Program>, parent: usize, name: &'static str) -> usize {
    let new = entries.len();
    let index = *entries[parent].subcommands.entry(name).or_insert(new);
    entries.resize_with(new.max(index + 1), Program::default);
    index
}

impl Program {
    /// Whether it has this trait of the table.
    pub(super) fn is(&self, name: &str) -> bool {
        self.traits.contains(&name)
    }

    /// Whether its operands are a command that it runs.
    pub(super) fn carries(&self) -> bool {
        self.is("wrapper") || self.is("runner")
    }

    /// Whether its first operand ends its options.
    pub(super) fn has_leading_options(&self) -> bool {
        self.is("leading") || self.carries() || self.has_subcommands()
    }

    pub(super) fn has_subcommands(&self) -> bool {
        !self.subcommands.is_empty() || self.is("subcommands")
    }

    pub(super) fn subcommand(&self, name: &str) -> Option<&'static Self> {
        self.subcommands.get(name).filter(|_| name != OTHERS).map(|index| &ENTRIES[*index])
    }

    /// The entry that stands for the subcommands that are not listed.
    pub(super) fn other_subcommands(&self) -> Option<&'static Self> {
        self.subcommands.get(OTHERS).map(|index| &ENTRIES[*index])
    }

    /// Whether `other` is among its listed subcommands, or theirs.
    pub(super) fn leads_to(&self, other: &Self) -> bool {
        let mut listed = self.subcommands.keys().filter_map(|name| self.subcommand(name));
        listed.any(|entry| std::ptr::eq(entry, other) || entry.leads_to(other))
    }
}

impl Flag {
    fn parse(text: &'static str) -> Option<Self> {
        let (own, others) = text.split_once(" = ").or_else(|| text.split_once(" > ")).unwrap_or((text, ""));
        let mut spellings: Vec<_> = own.split_whitespace().collect();
        let role = spellings.pop_if(|last| last.len() > 1 && last.bytes().all(|letter| letter.is_ascii_uppercase()));
        let takes = match spellings.pop_if(|last| ["V", "[V]"].contains(last)) {
            Some("V") => Takes::Value,
            Some(_) => Takes::Attached,
            None => Takes::Nothing,
        };
        let name = Some(*spellings.first()?).filter(|_| !text.contains(" = "));
        Some(Self { spellings, takes, means: name.into_iter().chain(others.split_whitespace()).collect(), role })
    }

    /// Whether an operand gives this option, as the refspec `+main` gives `--force`.
    pub(super) fn is_given_by(&self, operand: &str) -> bool {
        let mut starts = self.spellings.iter().filter_map(|spelling| spelling.strip_suffix(OPERAND));
        starts.any(|start| operand.len() > start.len() && operand.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_entry_is_well_formed() {
        let comments: Vec<_> =
            TABLES.into_iter().flat_map(str::lines).filter_map(|it| it.strip_prefix("#   ")).collect();
        let is_explained = |word: &&str| comments.iter().any(|line| line.split(' ').next() == Some(word));
        let reached: HashSet<_> = ENTRIES.iter().flat_map(|entry| entry.subcommands.values()).collect();
        for (index, entry) in ENTRIES.iter().enumerate().skip(1) {
            let Program { traits, flags, subcommands } = entry;
            let is_empty = traits.is_empty() && flags.is_empty() && subcommands.is_empty();
            assert!(is_empty || reached.contains(&index), "an alias hides {entry:?}");
            assert!(!entry.leads_to(entry));
            assert!(traits.iter().chain(flags.iter().flat_map(|flag| &flag.role)).all(is_explained), "{entry:?}");
            let mut seen = HashSet::new();
            for spelling in flags.iter().flat_map(|flag| &flag.spellings) {
                assert!(spelling.starts_with('-') || spelling.ends_with(OPERAND), "{spelling} in {entry:?}");
                assert!(seen.insert(spelling), "{spelling} is twice in {entry:?}");
            }
            for meant in flags.iter().flat_map(|flag| &flag.means) {
                assert!(flags.iter().any(|flag| flag.spellings[0] == *meant), "{meant} in {entry:?}");
            }
        }
    }
}
