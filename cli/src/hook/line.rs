//! The line that a host runs, in each shell's syntax. Most hosts go ahead after any failure but exit code 2.

const FAILED: &str =
    "The cedargate hook failed. Ask the user to install cedargate again, from a terminal of their own.";

const MISSING_IN_CLOUD: &str =
    "cedargate is not installed here. Install it in .github/workflows/copilot-setup-steps.yml.";

/// The hook's command.
#[derive(Clone)]
pub(crate) struct Line {
    pub(crate) words: Vec<String>,
    /// Whether it is to be committed, and so may run on any system.
    pub(crate) is_shared: bool,
    /// Whether a failure must block.
    pub(crate) is_guarded: bool,
}

impl Line {
    /// With no guard, for the shell of this system.
    pub(super) fn bare(&self) -> String {
        if self.is_for_windows() { self.joined(quoted_for_powershell) } else { self.joined(quoted) }
    }

    pub(super) fn is_for_windows(&self) -> bool {
        cfg!(windows) && !self.is_shared
    }

    pub(super) fn posix(&self) -> String {
        self.posix_after("")
    }

    /// Copilot's cloud agent loads the same file, and denies each call whose hook fails.
    pub(super) fn posix_for_copilot(&self) -> String {
        // A line with this machine's paths was never meant for it.
        let then = match self.is_shared && self.is_guarded {
            true => format!(r#"{{ echo "{MISSING_IN_CLOUD}" >&2; exit 2; }}"#),
            false => "exit 0".to_owned(),
        };
        // The program may be a script, after an interpreter that is there.
        let program = self.words.iter().position(|word| word == "hook").unwrap_or(1);
        let is_here = if self.is_shared { "command -v" } else { "ls" };
        let first = format!(r#"[ -z "$COPILOT_AGENT_PROMPT" ] || {is_here} "${program}" >/dev/null 2>&1 || {then}; "#);
        self.posix_after(&first)
    }

    /// Windows PowerShell has no `||`, and leaves `$LASTEXITCODE` unset if the program is missing.
    pub(super) fn powershell(&self) -> String {
        let call = format!("& {}", self.joined(quoted_for_powershell));
        match self.is_guarded {
            true => format!("{call}; if (-not $?) {{ [Console]::Error.WriteLine('{FAILED}'); exit 2 }}"),
            false => call,
        }
    }

    /// For a host with one line for all systems, which it gives to bash or to PowerShell.
    pub(super) fn for_either(&self) -> String {
        if self.is_shared {
            // PowerShell takes all from `<#` to `#>` for a comment, and bash all from `#>` on.
            format!("echo `# <#` >/dev/null; {}; exit #> >$null; {}", self.posix(), self.powershell())
        } else if self.is_for_windows() {
            self.powershell()
        } else {
            self.posix()
        }
    }

    /// It is one simple command, since Cursor appends a here-document to it, and Codex may give it to fish.
    fn posix_after(&self, first: &str) -> String {
        let guard = if self.is_guarded { format!(r#" || {{ echo "{FAILED}" >&2; exit 2; }}"#) } else { String::new() };
        if first.is_empty() && guard.is_empty() {
            return self.joined(quoted);
        }
        format!(r#"sh -c '{first}"$@"{guard}' sh {}"#, self.joined(quoted))
    }

    fn joined(&self, quote: fn(&str) -> String) -> String {
        self.words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
    }
}

/// A word as a POSIX shell takes it.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c) || (c == '=' && word.starts_with('-')));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// PowerShell splits a bare flag at `.` or `:`, and ends a text at a curly quote too.
fn quoted_for_powershell(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
        return word.to_owned();
    }
    let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
    format!("'{}'", doubled.collect::<String>())
}
