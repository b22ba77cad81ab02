//! What the usual commands print, where a substitution, `xargs` or `read` takes it.

use super::grammar::Parser;
use super::options::{Options, Valued, valued};
use super::parameters::{basename, dirname};
use super::values::{Text, Value, held};
use super::word::{self, ANY, BELOW, Count, DIGITS, INSTALLED, NAME, ROOT, TEMP, Word, anchor, is_hole};
use super::{Folders, Input, Line, listings, state};

#[derive(Clone, Copy)]
enum Kind {
    Nothing,
    /// One hole, or nothing.
    One(char),
    Lines(char),
    Installed,
    SetUp,
}

/// Each form is a command's words. `a|b` is either word, `[a|b]` any number of them, and `…` any operands.
const FORMS: [(Kind, &str); 7] = [
    (Kind::Nothing, "true, false, :"),
    (
        Kind::One(DIGITS),
        "nproc [--all], id -u|-g, getconf _NPROCESSORS_ONLN, sysctl -n hw.ncpu|hw.logicalcpu, wc -l|-c|-w, \
         git merge-base [--fork-point] …, git rev-list --count …, git rev-list -1|-n1|--max-count=1 …, \
         git rev-parse [--short|--short=7|--short=8|--short=12|--verify|-q] HEAD|HEAD^|HEAD~|HEAD~1|FETCH_HEAD|@{u}, \
         git rev-parse --short|--verify …, git log -1 --format=%H|--format=%h|--pretty=%H|--pretty=%h …, \
         git stash create, git write-tree, uuidgen, openssl rand -hex …",
    ),
    (
        Kind::One(NAME),
        "whoami, id -un|-gn, hostname [-s|-f], uname [-s], uname -m|-r, arch, git branch --show-current, \
         git rev-parse --abbrev-ref [--symbolic-full-name] HEAD|@{u}|@{upstream}|origin/HEAD, \
         git symbolic-ref [--short|-q|--quiet] …, \
         git describe [--tags|--always|--dirty|--long|--abbrev=0|--exact-match] …",
    ),
    (Kind::Lines(DIGITS), "seq [-w] …, git rev-list [--reverse|--no-merges|--first-parent|--all] …"),
    (
        Kind::Lines(NAME),
        "pgrep [-f|-x|-n|-o] …, pidof …, jobs -p, lsof -t [-i] …, lsof -ti …, git remote, \
         docker|podman ps|images [-a] -q|-aq|-qa [-a|-f|--filter] …, docker|podman volume|image|container ls -q|-aq",
    ),
    (
        Kind::Installed,
        "brew --prefix …, conda|mamba info --base, poetry env info -p|--path, pipenv --venv, pyenv|rbenv root|prefix, \
         go env GOPATH|GOROOT, npm prefix|root -g, rustc --print sysroot",
    ),
    (
        Kind::SetUp,
        "ssh-agent [-s|-k], pyenv|rbenv|nodenv|goenv|jenv|plenv init [-|--path|--no-rehash|bash|zsh], \
         pyenv virtualenv-init [-|bash|zsh], direnv hook|export bash|zsh, brew shellenv [bash|zsh|sh], \
         conda|mamba shell.bash|shell.zsh|shell.posix hook, conda shell.bash|shell.zsh|shell.posix activate …, \
         micromamba|mamba shell hook [-s|--shell|bash|zsh|posix|--shell=bash|--shell=zsh], pixi shell-hook, \
         fnm env [--use-on-cd|--shell|bash|zsh], mise|rtx activate|env [-s|--shims|bash|zsh], poetry env activate, \
         opam env [--set-switch], opam config env, luarocks path, minikube [-p|minikube] docker-env [-u], \
         docker-machine env …, starship|zoxide|atuin init bash|zsh, dircolors [-b], devbox shellenv, \
         kubectl|helm|gh|docker|npm|pnpm completion [-s|bash|zsh]",
    ),
];

/// What `date` puts for the letter after a `%`. Any other is unknown.
const DATE_FIELDS: [(&str, &str); 5] =
    [("CdGgHIjMmNSsUuVWwYy", "0"), ("F", "0-0-0"), ("T", "0:0:0"), ("R", "0:0"), ("aAbBhZ", "a")];

impl Line {
    /// What a command reads, where another one printed it.
    pub(super) fn piped(&self, input: &Input) -> Value {
        let Input::Pipe(stage) = input else { return Value::any() };
        self.printed.get(stage).cloned().unwrap_or_else(Value::any)
    }
}

impl Parser<'_> {
    /// What a command prints, given what it reads. Line ends at the end are left out.
    pub(super) fn printed_by(&mut self, words: &[Word], input: &Value) -> Value {
        let printed = words.split_first().and_then(|(first, arguments)| {
            let is_installed = !first.text().contains('/') || first.text().starts_with(['/', '~']);
            let program = first.last_part().filter(|name| is_installed && !self.line.lessons.is_function(name))?;
            let is_followed = !self.line.lessons.is_lost || program == "pwd";
            match FORMS.iter().find(|(_, forms)| forms.split(", ").any(|form| has_form(form, program, arguments))) {
                Some((Kind::SetUp, _)) => Some(Value::one(Text::SetUp)),
                _ if !is_followed || arguments.iter().any(|word| word.count == Count::Split) => None,
                Some((kind, _)) => Some(kind.value()),
                None => self.worked_out(program, arguments).or_else(|| listings::listed(program, arguments, input)),
            }
        });
        printed.unwrap_or_else(Value::any)
    }

    /// For commands whose output follows from their arguments.
    fn worked_out(&mut self, program: &str, arguments: &[Word]) -> Option<Value> {
        let texts: Vec<_> = arguments.iter().map(held).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let is_plain = |text: &str| !text.starts_with(['-', ANY]) && !text.contains(['\\', '\n']);
        let or_failed = |text: &str| Value::of([Text::new(text), Text::Failed]);
        if arguments.iter().any(|word| word.count != Count::One) {
            return None;
        }
        match (program, texts.as_slice()) {
            ("cd", [path]) if is_plain(path) => Some(Value::new("")),
            ("pwd", [] | ["-L" | "-P"]) => Some(self.folder()),
            ("git", ["rev-parse", "--show-toplevel"]) => {
                let is_at_root = self.state.folders.0.iter().all(|folder| folder.text() == anchor(ROOT));
                (is_at_root || self.state.folders == Folders::start()).then(|| Value::new(&anchor(ROOT)))
            }
            ("echo", _) if texts.iter().all(|text| is_plain(text)) => Some(Value::new(&texts.join(" "))),
            ("dirname", [path] | ["--", path]) if is_plain(path) => dirname(path).map(|it| Value::new(&it)),
            ("basename", [path] | ["--", path]) if is_plain(path) => basename(path, None).map(|it| Value::new(&it)),
            ("basename", [path, end] | ["-s", end, path]) if is_plain(path) && !end.contains(is_hole) => {
                basename(path, Some(end)).map(|it| Value::new(&it))
            }
            ("realpath", [path]) | ("readlink", ["-f", path]) if is_plain(path) && !path.contains("..") => {
                // With a slash at its end, a link is followed as these programs follow it.
                let paths = self.state.folders.paths(arguments.last()?);
                let real = paths.iter().map(|path| Text::new(&format!("{}/", state::absolute(&held(path)))));
                Some(Value::of(real.chain([Text::Failed])))
            }
            ("which", [name]) | ("command", ["-v", name]) if is_plain(name) && !name.contains('/') => {
                Some(or_failed(&format!("{}/{name}", anchor(INSTALLED))))
            }
            ("date", _) => date(arguments).map(|text| Value::new(&text)),
            ("mktemp", _) => self.temporary(arguments),
            _ => None,
        }
    }

    fn temporary(&mut self, arguments: &[Word]) -> Option<Value> {
        let options = Options::anywhere(arguments, valued("p", "suffix"));
        let is_sure = arguments.iter().all(|word| !word.text().contains([ANY, BELOW]));
        if !is_sure || !listings::has_only(&options, "d directory q quiet u dry-run t p tmpdir suffix") {
            return None;
        }
        let template = match options.operands.as_slice() {
            [] => "tmp.XXX".to_owned(),
            [template] => held(template),
            _ => return None,
        };
        // BSD's `-t` takes a start of the name, with no `X` in it.
        let (start, end) = template.rsplit_once("XXX").unwrap_or((&template, ""));
        let suffix = options.values("suffix").pop().map_or(String::new(), |suffix| held(&suffix));
        let name = format!("{}{}{end}{suffix}", start.trim_end_matches('X'), word::fresh(self.line.temporaries));
        self.line.temporaries += 1;

        let given = options.values("p tmpdir").pop().map(|folder| held(&folder)).filter(|folder| !folder.is_empty());
        let mut folders: Vec<_> = given.iter().map(|folder| format!("{folder}/")).collect();
        if options.has("t") || (given.is_none() && (options.operands.is_empty() || options.has("p tmpdir"))) {
            for text in self.value_of("TMPDIR").texts.iter() {
                let folder = text.single().filter(|folder| !folder.contains(ANY))?;
                folders.push(if folder.is_empty() { anchor(TEMP) } else { folder.to_owned() } + "/");
            }
        }
        folders.extend(folders.is_empty().then(String::new));
        Some(Value::of(folders.iter().map(|folder| Text::new(&format!("{folder}{name}"))).chain([Text::Failed])))
    }
}

impl Kind {
    fn value(self) -> Value {
        match self {
            Self::Nothing => Value::new(""),
            Self::One(hole) => Value::of([Text::new(&hole.to_string()), Text::Missing]),
            Self::Lines(hole) => Value::lines(vec![hole.to_string()]),
            Self::Installed => Value::of([Text::new(&anchor(INSTALLED)), Text::Failed]),
            Self::SetUp => Value::one(Text::SetUp),
        }
    }
}

fn has_form(form: &str, program: &str, arguments: &[Word]) -> bool {
    let is_one_of = |names: &str, text: &str| names.split('|').any(|name| name == text);
    let (mut wanted, mut words) = (form.split(' '), arguments.iter().peekable());
    let fits = |wanted: &str| {
        match wanted.strip_prefix('[').and_then(|names| names.strip_suffix(']')) {
            Some(names) => while words.next_if(|word| is_one_of(names, word.text())).is_some() {},
            None if wanted == "…" => while words.next_if(|word| !word.text().starts_with(['-', ANY])).is_some() {},
            None => return words.next().is_some_and(|word| is_one_of(wanted, word.text())),
        }
        true
    };
    wanted.next().is_some_and(|names| is_one_of(names, program)) && wanted.all(fits) && words.next().is_none()
}

fn date(arguments: &[Word]) -> Option<String> {
    let options = Options::anywhere(arguments, Valued { short: "drv", attached: "I", long: "date" });
    let format = match (options.operands.as_slice(), options.values("I").as_slice()) {
        ([format], []) => format.literal()?.strip_prefix('+')?,
        ([], [precision]) if precision.text().is_empty() => "%F",
        _ => return None,
    };
    let (mut text, mut chars) = (String::new(), format.chars());
    while let Some(c) = chars.next() {
        if c != '%' {
            text.push(c);
            continue;
        }
        let letter = chars.find(|c| !c.is_ascii_digit())?;
        let (_, shape) = DATE_FIELDS.iter().find(|(letters, _)| letters.contains(letter))?;
        text.push_str(&shape.replace('0', &DIGITS.to_string()).replace('a', &NAME.to_string()));
    }
    listings::has_only(&options, "u utc d date r v I").then_some(text)
}
