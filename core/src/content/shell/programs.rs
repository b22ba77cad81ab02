//! What is known of the usual programs' subcommands and options. The table is `programs.txt`, which explains its form.

use std::collections::{HashMap, HashSet};

use once_cell::sync::Lazy;

use super::options::Takes;

/// Ends a spelling that stands for any operand with that start.
const OPERAND: char = '…';

static TABLE: Lazy<Table> = Lazy::new(|| Table::parse(include_str!("programs.txt")));

#[derive(Default)]
struct Table {
    programs: Vec<Program>,
    by_name: HashMap<&'static str, usize>,
    /// The names that a subcommand can follow.
    parents: HashSet<&'static str>,
}

/// A program, or a subcommand of one.
#[derive(Debug, Default)]
pub(super) struct Program {
    traits: &'static str,
    pub(super) flags: Vec<Flag>,
}

/// One option, under all its spellings.
#[derive(Debug)]
pub(super) struct Flag {
    /// Never empty. The first is its name.
    pub(super) spellings: Vec<&'static str>,
    pub(super) takes: Takes,
    /// The names of the options that giving it amounts to.
    pub(super) means: Vec<&'static str>,
}

/// The entry of a program, or of a subcommand such as `git push`.
pub(super) fn named(name: &str) -> Option<&'static Program> {
    TABLE.by_name.get(name).map(|index| &TABLE.programs[*index])
}

/// A listed program without its version, as `pip` for `pip3.12`.
pub(super) fn unversioned(program: &str) -> &str {
    let bare = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if bare != program && named(bare).is_some() { bare } else { program }
}

pub(super) fn has_subcommands(name: &str) -> bool {
    TABLE.parents.contains(name)
}

impl Table {
    fn parse(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(program) = table.programs.last_mut().filter(|_| line.starts_with(' ')) {
                program.flags.extend(line.split(',').filter_map(Flag::parse));
                continue;
            }
            let (names, traits) = line.split_once(':').unwrap_or((line, ""));
            for name in names.split('|').map(str::trim) {
                table.by_name.insert(name, table.programs.len());
                table.parents.extend(name.match_indices(' ').map(|(at, _)| &name[..at]));
            }
            table.programs.push(Program { traits, flags: Vec::new() });
        }
        table
    }
}

impl Program {
    pub(super) fn takes_prefixes(&self) -> bool {
        self.traits.contains("prefixes")
    }

    pub(super) fn shares_options(&self) -> bool {
        self.traits.contains("shared")
    }

    pub(super) fn has_leading_options(&self) -> bool {
        self.traits.contains("leading")
    }

    pub(super) fn has_dashless_options(&self) -> bool {
        self.traits.contains("dashless")
    }
}

impl Flag {
    fn parse(text: &'static str) -> Option<Self> {
        let (own, others) = text.split_once(" = ").or_else(|| text.split_once(" > ")).unwrap_or((text, ""));
        let mut spellings: Vec<_> = own.split_whitespace().collect();
        let takes = match spellings.pop_if(|last| ["V", "[V]"].contains(last)) {
            Some("V") => Takes::Value,
            Some(_) => Takes::Attached,
            None => Takes::Nothing,
        };
        let name = Some(*spellings.first()?).filter(|_| !text.contains(" = "));
        Some(Self { spellings, takes, means: name.into_iter().chain(others.split_whitespace()).collect() })
    }

    /// Whether an operand gives this option, as the refspec `+main` gives `--force`.
    pub(super) fn is_given_by(&self, operand: &str) -> bool {
        let mut starts = self.spellings.iter().filter_map(|spelling| spelling.strip_suffix(OPERAND));
        starts.any(|start| operand.len() > start.len() && operand.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_is_well_formed() {
        for (name, index) in &TABLE.by_name {
            let Program { traits, flags } = &TABLE.programs[*index];
            assert!(traits.split_whitespace().all(|it| ["prefixes", "shared", "leading", "dashless"].contains(&it)));
            let spellings: Vec<_> = flags.iter().flat_map(|flag| &flag.spellings).collect();
            assert!(spellings.iter().all(|it| it.starts_with('-') || it.ends_with(OPERAND)), "{name}");
            assert_eq!(spellings.iter().collect::<HashSet<_>>().len(), spellings.len(), "{name}");
            for meant in flags.iter().flat_map(|flag| &flag.means) {
                assert!(flags.iter().any(|flag| flag.spellings[0] == *meant), "{name} {meant}");
            }
        }
    }
}
