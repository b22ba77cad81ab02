//! Commands that list paths, and those that pass some of a list on.
//!
//! A listed name is taken to hold no blank and to start with no dash.

use super::fields::finished;
use super::options::{Options, Valued, valued};
use super::values::{MOST_TEXTS, Text, Value, held};
use super::word::{ANY, BELOW, Count, GLOB, Word, could_be, is_hole};
use super::{Command, Line};

/// Each prints whole lines of its input, with its options that take a value, all those that keep it so, and the number
/// of its operands that name no file.
const FILTERS: [(&str, Valued, &str, usize); 9] = [
    ("cat", valued("", ""), "", 0),
    ("tac", valued("", ""), "", 0),
    ("shuf", valued("n", ""), "n z", 0),
    ("sort", valued("kt", ""), "b d f h k n r R t u V z unique reverse", 0),
    ("uniq", valued("", ""), "d i u z", 0),
    ("head", valued("n", "lines"), "n lines z 0 1 2 3 4 5 6 7 8 9", 0),
    ("tail", valued("n", "lines"), "n lines z 0 1 2 3 4 5 6 7 8 9", 0),
    ("grep egrep fgrep rg", valued("m", ""), "E F P i m v w x z", 1),
    ("tee", valued("", ""), "a", usize::MAX),
];

const GREP: Valued = valued("efm", "regexp file include exclude exclude-dir");
const GREP_NAMES: &str = "l L files-with-matches files-without-match";
const GREP_OPTIONS: &str = "l L files-with-matches files-without-match r R recursive E F G P I Z a e f i m n s v w x \
    null regexp file include exclude exclude-dir ignore-case word-regexp fixed-strings extended-regexp binary-files";
const RG: Valued = valued("efgtT", "regexp file glob iglob type type-not");
const RG_OPTIONS: &str = "l files files-with-matches files-without-match 0 null F P S U e f g i n s t T u v w x . regexp \
    file glob iglob type type-not hidden no-ignore fixed-strings ignore-case word-regexp multiline";
const FD: Valued = valued("edtE", "extension max-depth type exclude");
const FD_OPTIONS: &str = "e d t E extension max-depth type exclude 0 print0 g glob F i s H hidden I no-ignore u";
const GIT_FILES: &str = "c d m o z cached deleted modified others exclude-standard";
const GIT_DIFF: &str = "name-only cached staged diff-filter relative no-renames merge-base no-commit-id r z";

/// The actions of `find` that print something other than the paths that it found, or start elsewhere.
const FIND_PRINTS: [&str; 12] = [
    "-printf",
    "-ls",
    "-exec",
    "-execdir",
    "-ok",
    "-okdir",
    "-fprint",
    "-fprintf",
    "-fls",
    "-files0-from",
    "-help",
    "--help",
];

impl Line {
    /// The lists of words that `xargs` may take from its input: each word alone, and all together.
    pub(super) fn taken_by(&self, xargs: &Command, options: &Options<'_>) -> Vec<Vec<Word>> {
        let by_line = options.values("d delimiter").iter().all(|mark| ["\\n", "\n"].contains(&mark.text()));
        let is_whole = options.has("0 null d delimiter I i replace");
        let is_plain = |line: &String| !(line.contains(['\'', '"', '\\']) || is_whole && line.contains([' ', '\t']));
        let lines = self.piped(&xargs.input).patterns().filter(|lines| lines.iter().all(is_plain));
        let lines = lines.filter(|_| by_line && !options.has("a arg-file")).unwrap_or_default();
        let words = lines.iter().flat_map(|line| line.split([' ', '\t'])).filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(|word| Word::made(&finished(word), Count::Many, 0..0)).collect();
        if !(1..=MOST_TEXTS).contains(&words.len()) {
            return vec![vec![Word::made(&ANY.to_string(), Count::Split, 0..0)]];
        }
        words.iter().map(|word| vec![word.clone()]).chain((words.len() > 1).then(|| words.clone())).collect()
    }
}

/// Whether each option that is given is among `names`.
pub(super) fn has_only(options: &Options<'_>, names: &str) -> bool {
    options.given.iter().all(|given| names.split(' ').any(|name| name == given.name))
}

pub(super) fn listed(program: &str, arguments: &[Word], input: &Value) -> Option<Value> {
    filtered(program, arguments, input).or_else(|| paths(program, arguments, input).map(Value::lines))
}

fn filtered(program: &str, arguments: &[Word], input: &Value) -> Option<Value> {
    let texts: Vec<_> = arguments.iter().map(Word::text).collect();
    if program == "tr" && texts == ["\\n", "\\0"] {
        return input.patterns().map(Value::lines);
    }
    let (_, valued, kept, operands) = FILTERS.iter().find(|(names, ..)| names.split(' ').any(|it| it == program))?;
    let options = Options::anywhere(arguments, *valued);
    let is_sure = arguments.iter().all(|word| word.count == Count::One && !word.text().starts_with(ANY));
    let patterns =
        input.patterns().filter(|_| is_sure && has_only(&options, kept) && options.operands.len() <= *operands)?;
    if matches!(program, "head" | "tail") && matches!(texts.as_slice(), ["-1" | "-n1"] | ["-n", "1"]) {
        return Some(Value::of(patterns.iter().map(|line| Text::new(line)).chain([Text::Missing])));
    }
    Some(Value::lines(patterns))
}

fn paths(program: &str, arguments: &[Word], input: &Value) -> Option<Vec<String>> {
    let checked = |valued, known| Some(Options::anywhere(arguments, valued)).filter(|it| has_only(it, known));
    match program {
        "find" => found(arguments),
        "grep" | "egrep" | "fgrep" => {
            let options = checked(GREP, GREP_OPTIONS).filter(|options| options.has(GREP_NAMES))?;
            let starts = options.operands.get(usize::from(!options.has("e f regexp file"))..)?;
            if options.has("r R recursive") {
                Some(below(starts, &BELOW.to_string()))
            } else {
                (!starts.is_empty()).then(|| starts.iter().map(|file| held(file)).collect())
            }
        }
        "rg" => {
            let options = checked(RG, RG_OPTIONS).filter(|options| options.has(GREP_NAMES) || options.has("files"))?;
            let starts = options.operands.get(usize::from(!options.has("e f regexp file files"))..)?;
            // A glob or a type can bring hidden files in, and hidden folders if it matches their names.
            let opens = |glob: &Word| !glob.text().starts_with('!') && glob.text().ends_with(['*', '?', '/', ']']);
            let is_named = |glob: &Word| glob.text().starts_with('.') || glob.text().contains("/.");
            let globs = options.values("g glob iglob");
            Some(searched(starts, options.has("u . hidden") || globs.iter().any(|glob| opens(glob) || is_named(glob))))
        }
        "fd" | "fdfind" => {
            let options = checked(FD, FD_OPTIONS)?;
            Some(searched(options.operands.get(1..).unwrap_or_default(), options.has("H hidden u")))
        }
        "ls" => {
            let options = checked(Valued::default(), "1 A d r S t")?;
            let names = if options.has("A") { BELOW } else { GLOB }.to_string();
            let named = options.operands.iter().map(|word| held(word));
            // It prints the names in a folder without that folder. What a glob with an ending matches is taken for files.
            let is_file = |word: &&Word| word.text().contains(GLOB) && !word.text().ends_with([GLOB, '/']);
            let has_names = !options.has("d") && (options.operands.is_empty() || !options.operands.iter().all(is_file));
            Some(named.chain(has_names.then_some(names)).collect()).filter(|all: &Vec<_>| !all.is_empty())
        }
        "git" => of_git(arguments),
        "printf" => {
            let (format, words) = arguments.split_first().filter(|(_, words)| !words.is_empty())?;
            ["%s\\n", "%s\\0"].contains(&format.text()).then(|| words.iter().map(held).collect())
        }
        // As in `xargs grep -l text`, which keeps some of the files that it is given.
        "xargs" => {
            let options = Options::leading(arguments, Valued::default());
            let (inner, rest) = arguments[arguments.len() - options.operands.len()..].split_first()?;
            let files = input.patterns()?.into_iter().map(|file| Word::new(&file));
            let is_grep = has_only(&options, "0 r") && inner.text() == "grep" && !rest.is_empty();
            paths("grep", &rest.iter().cloned().chain(files).collect::<Vec<_>>(), input).filter(|_| is_grep)
        }
        _ => None,
    }
}

/// The files below each of `starts`, or else `here`. A start with a dot in its name may be such a file itself.
fn below(starts: &[&Word], here: &str) -> Vec<String> {
    let is_file =
        |start: &String| start.rsplit('/').next().is_some_and(|name| name.trim_end_matches('.').contains(['.', GLOB]));
    let named = starts.iter().map(|start| held(start));
    let under = named.clone().map(|start| format!("{}/{BELOW}", start.trim_end_matches('/')));
    if starts.is_empty() { vec![here.to_owned()] } else { under.chain(named.filter(is_file)).collect() }
}

/// For a program that passes over hidden files unless it is told otherwise.
fn searched(starts: &[&Word], finds_hidden: bool) -> Vec<String> {
    match starts {
        [] if !finds_hidden => vec![GLOB.to_string(), format!("{GLOB}/{BELOW}")],
        [here] if !finds_hidden && here.text() == "." => vec![format!("./{GLOB}"), format!("./{GLOB}/{BELOW}")],
        _ => below(starts, &BELOW.to_string()),
    }
}

fn found(arguments: &[Word]) -> Option<Vec<String>> {
    let words: Vec<_> = arguments.iter().skip_while(|word| ["-H", "-P"].contains(&word.text())).collect();
    let (starts, tests) = words.split_at(words.iter().take_while(|it| !it.text().starts_with(['-', '(', '!'])).count());
    let has = |names: &[&str]| tests.iter().any(|word| names.contains(&word.text()));
    if has(&FIND_PRINTS) || has(&["-L", "-follow", "-E", "-x", "-s", "-f", "--", "-O2", "-O3", "-D"]) {
        return None;
    }
    // A test of the name holds for all that is printed, unless it is negated, has an alternative or comes too late.
    let mut before = tests.iter().take_while(|word| !word.text().starts_with("-print")).enumerate();
    let is_negated = |at: usize| at > 0 && ["!", "-not"].contains(&tests[at - 1].text());
    let name =
        before.find(|(at, word)| word.text() == "-name" && !is_negated(*at)).and_then(|(at, _)| tests.get(at + 1));
    let is_narrowed = !has(&["-o", "-or", ",", "("]);
    let name = name.and_then(|name| name.literal()).filter(|name| is_narrowed && !name.contains(['[', '\\']));
    let name = name.map(|name| name.replace(['*', '?'], &BELOW.to_string()));
    let is_given = |test: [&str; 2]| tests.windows(2).any(|pair| [pair[0].text(), pair[1].text()] == test);
    let skips_folders =
        is_given(["-mindepth", "1"]) || (is_given(["-type", "f"]) && is_narrowed && !has(&["!", "-not"]));

    let (here, mut paths) = (Word::new("."), Vec::new());
    for start in if starts.is_empty() { vec![&here] } else { starts.to_vec() } {
        let (own, under) = (held(start), below(&[start], ""));
        let last = own.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let is_named =
            name.as_ref().is_none_or(|name| could_be(&name.replace(BELOW, "*"), last) || last.contains(GLOB));
        paths.push(name.as_ref().map_or(under[0].clone(), |name| format!("{}/{name}", under[0])));
        paths.extend((is_named && (!skips_folders || under.len() > 1)).then_some(own));
    }
    Some(paths)
}

fn of_git(arguments: &[Word]) -> Option<Vec<String>> {
    let arguments = arguments.strip_prefix(&[Word::new("--no-pager")]).unwrap_or(arguments);
    let (verb, rest) = arguments.split_first()?;
    let options = Options::anywhere(rest, valued("e", ""));
    let specs = match verb.text() {
        "diff" | "diff-tree" | "diff-index" if options.has("name-only") && has_only(&options, GIT_DIFF) => {
            // Given a path outside the repository, it compares files and prints their paths as they are.
            let is_outside = |word: &&Word| word.is_rooted() || word.text().starts_with("../");
            return (!options.operands.iter().any(is_outside)).then(|| vec![BELOW.to_string()]);
        }
        "ls-files" if has_only(&options, GIT_FILES) => &options.operands[..],
        "grep" if options.has("l L name-only") && has_only(&options, "l L name-only E F I P e i n w z untracked") => {
            options.operands.get(usize::from(!options.has("e"))..)?
        }
        _ => return None,
    };
    let mut paths = Vec::new();
    for spec in specs.iter().filter(|spec| !spec.text().starts_with(":!") && !spec.text().starts_with(":(exclude)")) {
        let text = Some(spec.text().trim_start_matches("./")).filter(|it| !it.starts_with(':') && !spec.is_rooted())?;
        // Git's own globs match slashes too.
        paths.push(match text.find(|c| "*?[".contains(c) || is_hole(c)) {
            Some(at) if !text[at..].contains("..") && !text.contains(ANY) => format!("{}{BELOW}", &text[..at]),
            Some(_) => return None,
            None if ["", "."].contains(&text) => BELOW.to_string(),
            None => format!("{}/{BELOW}", text.trim_end_matches('/')),
        });
    }
    Some(if paths.is_empty() { vec![BELOW.to_string()] } else { paths })
}
