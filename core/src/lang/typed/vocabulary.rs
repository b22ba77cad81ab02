//! The words of a catalog: those of each tool's name, of its arguments and of their values.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::lexicon::{Class, lists};
use super::units;
use super::word::Word;
use crate::catalog::{Catalog, Category, Fallback, Fields, Kind, LOCAL, Tool};
use crate::lang::syntax::typed::Unit;
use crate::lang::syntax::{Form, Language, parts, printer, written_text};

/// A schema may be recursive, and a sentence can name a deeper field only by its path, in the fixed grammar.
const MOST_DEPTH: usize = 3;
const MOST_ARGUMENTS: usize = 200;

/// The words that end the first phrase of a name or of a description.
const PHRASE_ENDS: &str =
    "by to for with from of in on into at as that which so if when between via using por de a en para con";
/// The verbs that end a name whose noun comes first, as in `label_write`.
const LAST_VERBS: &str = "get list read write create update delete search send set add fetch edit";
const SMALL_WORDS: &str = "a an the s is be or and up out its their your one el la los las un una y o";

pub(super) type Words = Vec<Rc<Word>>;
type Seen = HashMap<String, (Rc<Word>, Presence)>;

pub(super) struct Vocabulary<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) tools: Vec<Entry<'a>>,
    /// Each different word of the names of tools, and of those of arguments and their values.
    tool_words: Words,
    other_words: Words,
    /// The words of sentences, so that each is stemmed and looked for only once.
    seen: [RefCell<Seen>; 2],
    /// By their names in small letters.
    by_name: HashMap<String, Vec<usize>>,
    argument_names: HashSet<String>,
}

/// Where a catalog has a word.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Presence {
    #[default]
    Nowhere,
    InArguments,
    InTools,
}

pub(super) struct Entry<'a> {
    pub(super) tool: &'a Tool,
    /// Its name as a sentence of the fixed grammar has it.
    pub(super) written: String,
    /// The words of its name, without a prefix that its neighbours share.
    pub(super) words: Words,
    /// That prefix, and the words of its server's name.
    pub(super) prefix: Words,
    /// `delete` and `file` in `delete_file`. A name of one word has only the first.
    pub(super) verb: Option<Rc<Word>>,
    pub(super) noun: Option<Rc<Word>>,
    /// The first phrase of its description.
    pub(super) summary: Words,
    /// The rest of that sentence too.
    pub(super) description: Words,
    pub(super) arguments: Vec<Parameter>,
}

/// An argument of a tool, or a field in one.
pub(super) struct Parameter {
    pub(super) path: String,
    pub(super) written: String,
    /// The words of the last name in its path.
    pub(super) words: Words,
    /// The first words of its description.
    pub(super) described: Words,
    pub(super) description: String,
    /// That of its items, for a list.
    pub(super) kind: Kind,
    pub(super) is_list: bool,
    /// Whether it is a list, or a field of a list's items.
    pub(super) is_many: bool,
    pub(super) is_nested: bool,
    pub(super) is_required: bool,
    pub(super) has_default: bool,
    pub(super) choices: Vec<(String, Words)>,
    pub(super) category: Option<Category>,
    pub(super) unit: Option<Unit>,
}

#[derive(Default)]
struct Interner(HashMap<String, Rc<Word>>);

impl Interner {
    fn words(&mut self, words: impl IntoIterator<Item = String>) -> Words {
        let intern =
            |word: String| self.0.entry(word).or_insert_with_key(|word| Rc::new(Word::new(word, None))).clone();
        words.into_iter().map(intern).collect()
    }

    /// The first words of a description, up to the end of its first phrase if `is_cut`.
    fn described(&mut self, text: &str, is_cut: bool) -> Words {
        let start: String = text.chars().take(120).take_while(|c| !".;:\n".contains(*c)).collect();
        let words = parts(&start).take_while(|word| !is_cut || !lists(PHRASE_ENDS, word));
        self.words(words.filter(|word| !lists(SMALL_WORDS, word) && !lists(PHRASE_ENDS, word)).take(6))
    }
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        // For each server, how many tools it has, and how many of their names start with each word.
        let mut starts = HashMap::<(&str, Option<String>), usize>::default();
        for tool in catalog.tools() {
            *starts.entry((tool.server(), None)).or_default() += 1;
            *starts.entry((tool.server(), parts(tool.name()).next().or(Some(String::new())))).or_default() += 1;
        }
        let mut interner = Interner::default();
        let entry = |tool: &'a Tool| {
            let count = |word| starts.get(&(tool.server(), word)).copied().unwrap_or_default();
            let sharing = count(parts(tool.name()).next());
            Entry::new(tool, catalog, sharing, count(None), &mut interner)
        };
        let tools: Vec<_> = catalog.tools().map(entry).collect();
        let different = |words: Vec<&Rc<Word>>| {
            words
                .into_iter()
                .map(|word| (&word.folded, word.clone()))
                .collect::<HashMap<_, _>>()
                .into_values()
                .collect()
        };
        let arguments = tools.iter().flat_map(|entry| &entry.arguments);
        let others = arguments.flat_map(|it| it.words.iter().chain(it.choices.iter().flat_map(|(_, words)| words)));
        let tool_words = different(tools.iter().flat_map(|entry| entry.words.iter().chain(&entry.prefix)).collect());
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, tool) in catalog.tools().enumerate() {
            [tool.name(), tool.full_name()]
                .iter()
                .for_each(|name| by_name.entry(name.to_lowercase()).or_default().push(index));
        }
        let argument_names = tools.iter().flat_map(|entry| &entry.arguments).map(|it| it.path.clone()).collect();
        Self {
            catalog,
            other_words: different(others.collect()),
            tool_words,
            tools,
            seen: Default::default(),
            by_name,
            argument_names,
        }
    }

    /// A word of a sentence, and where the catalog has it or a synonym of it.
    pub(super) fn word(&self, text: &str, language: Language) -> (Rc<Word>, Presence) {
        let look_up = || {
            let word = Word::new(text, Some(language));
            let is_in = |words: &Words| words.iter().any(|name| word.fits(name));
            let presence = match () {
                () if is_in(&self.tool_words) => Presence::InTools,
                () if is_in(&self.other_words) => Presence::InArguments,
                () => Presence::Nowhere,
            };
            (Rc::new(word), presence)
        };
        let mut seen = self.seen[language as usize].borrow_mut();
        seen.get(text).cloned().unwrap_or_else(|| seen.entry(text.to_owned()).or_insert_with(look_up).clone())
    }

    /// The tools that a word from [`Self::word`] could have a part in naming.
    pub(super) fn near<'w>(&self, word: &'w Word) -> &'w [usize] {
        let is_value = |it: &Parameter| {
            it.path == word.folded || it.choices.iter().flat_map(|(_, words)| words).any(|own| word.fits(own))
        };
        let is_near = |entry: &Entry<'_>| {
            entry.is_called(word)
                || entry.changes_files_by(word)
                || entry.is_moved_by(word)
                || word.is(Class::Verb) && entry.has_any(is_value)
        };
        word.near_tools.get_or_init(|| self.those(is_near))
    }

    /// The tools of this name, or whose names fit a pattern such as `delete_*`.
    pub(super) fn named(&self, text: &str) -> Vec<usize> {
        let fits = |name| crate::text::matches_pattern(name, text);
        match self.catalog.index_of(text) {
            Some(only) => vec![only],
            None if text.contains('*') => (0..self.tools.len())
                .filter(|at| fits(self.tools[*at].tool.name()) || fits(self.tools[*at].tool.full_name()))
                .collect(),
            None => self.by_name.get(&text.to_lowercase()).cloned().unwrap_or_default(),
        }
    }

    pub(super) fn has_argument(&self, name: &str) -> bool {
        self.argument_names.contains(name)
    }

    /// The words of a tool's name that some capitals are the initials of, as `POs` is of `purchase orders`.
    pub(super) fn spelt_out(&self, text: &str) -> Option<Vec<String>> {
        let initials = Some(text.trim_end_matches('s'))
            .filter(|it| it.len() > 1 && it.bytes().all(|byte| byte.is_ascii_uppercase()))?;
        let fits = |words: &&[Rc<Word>]| {
            words.iter().zip(initials.chars()).all(|(word, c)| word.folded.starts_with(c.to_ascii_lowercase()))
        };
        let is_value = self.tools.iter().any(|entry| entry.has_any(|it| it.says("country state region")));
        let mut all = self
            .tools
            .iter()
            .flat_map(|entry| entry.words.get(1..).unwrap_or_default().windows(initials.len()))
            .filter(fits);
        let mut words: Vec<_> = all.next()?.iter().map(|word| word.folded.clone()).collect();
        let is_one = all.all(|other| {
            other.iter().zip(&words).all(|(word, own)| word.folded.trim_end_matches('s') == own.trim_end_matches('s'))
        });
        words.last_mut()?.push_str(&text[initials.len()..]);
        (is_one && !(is_value && ["US", "UK", "CA"].contains(&text))).then_some(words)
    }

    /// Whether a word is one for the whole catalog's subject, as `wiki` is where many descriptions have it.
    pub(super) fn is_domain_word(&self, word: &Word) -> bool {
        let has_it = |entry: &&Entry<'_>| entry.description.iter().any(|own| word.fits(own));
        !word.is_adjective()
            && (self.tools.iter().filter(has_it).count() >= 3
                || self.tools.iter().any(|it| it.prefix.iter().any(|own| word.fits(own))))
    }

    pub(super) fn those(&self, is_meant: impl Fn(&Entry<'_>) -> bool) -> Vec<usize> {
        (0..self.tools.len()).filter(|index| is_meant(&self.tools[*index])).collect()
    }
}

impl<'a> Entry<'a> {
    /// The names of `sharing` of its server's `tools` start with the same word as its own.
    fn new(tool: &'a Tool, catalog: &Catalog, sharing: usize, tools: usize, interner: &mut Interner) -> Self {
        let mut words = interner.words(parts(tool.name()));
        let mut prefix = interner.words(parts(tool.server()).filter(|_| tool.server() != LOCAL));
        let is_prefix = |first: &Rc<Word>| {
            let is_usual = sharing > 1 && (2 * sharing > tools || !words[words.len() - 1].is_among(LAST_VERBS));
            !first.is(Class::Verb)
                && (is_usual
                    && (words[1].is(Class::Verb)
                        || 2 * sharing > tools
                        || sharing > 2 && words.len() == 2 && !first.is_known())
                    || words[1].is(Class::Verb) && words.len() > 2 && !first.is_known())
        };
        if words.len() > 1 && is_prefix(&words[0]) {
            prefix.push(words.remove(0));
        }
        let phrase = words.iter().enumerate().take_while(|(at, word)| *at == 0 || !word.is_among(PHRASE_ENDS));
        let mut phrase: Words = phrase.map(|(_, word)| word.clone()).collect();
        // `label_write` has its verb last.
        let is_last = phrase.len() > 1 && !phrase[0].is(Class::Verb) && phrase[phrase.len() - 1].is_among(LAST_VERBS);
        let verb = if is_last { phrase.pop() } else { (!phrase.is_empty()).then(|| phrase.remove(0)) };
        // `exec_in_pod` has its noun after a preposition.
        let nouns = if phrase.is_empty() && !is_last { words.get(1..).unwrap_or_default() } else { &phrase[..] };
        let noun = nouns.iter().rfind(|word| !word.is(Class::Tail)).or(nouns.last()).cloned();
        let summary = interner.described(tool.description().unwrap_or_default(), true);
        let mut entry = Self {
            tool,
            written: written(catalog.short_name(tool)),
            words,
            prefix,
            verb,
            noun,
            summary,
            description: interner.described(tool.description().unwrap_or_default(), false),
            arguments: Vec::new(),
        };
        entry.add_arguments(tool.fields(), &[], false, interner);
        entry
    }

    fn add_arguments(&mut self, fields: &Fields, above: &[&str], is_in_list: bool, interner: &mut Interner) {
        for name in fields.names() {
            let Some(own) = fields.shape(name, self.tool.schema()) else { continue };
            if self.arguments.len() >= MOST_ARGUMENTS && !above.is_empty() {
                return;
            }
            let (names, is_list) = ([above, &[name]].concat(), own.kind == Kind::List);
            let description = own.description.clone().unwrap_or_default();
            let has_default = own.fallback != Fallback::None;
            let shape = if is_list { own.item(self.tool.schema()) } else { own };
            let path = names.join(".");
            let has_it = |category: &Category| self.tool.outline().arguments(*category).any(|own| own == path);
            let choices = shape.choices.iter().flatten().filter_map(|choice| choice.as_text());
            let choices = choices.map(|choice| (choice.to_owned(), interner.words(parts(choice)))).collect();
            self.arguments.push(Parameter {
                written: written(&path),
                words: interner.words(parts(name)),
                described: interner.described(&description, false),
                unit: units::of_argument(name, &description).filter(|_| shape.kind.is_numeric()),
                description,
                kind: shape.kind,
                is_list,
                is_many: is_list || is_in_list,
                is_nested: !above.is_empty(),
                is_required: fields.requires(name) && above.is_empty(),
                has_default,
                choices,
                category: Category::ALL.into_iter().find(has_it),
                path,
            });
            if shape.kind == Kind::Object && names.len() < MOST_DEPTH {
                self.add_arguments(&shape.fields, &names, is_list || is_in_list, interner);
            }
        }
    }

    pub(super) fn those(&self, is_meant: impl Fn(&Parameter) -> bool) -> Vec<&Parameter> {
        self.arguments.iter().filter(|argument| is_meant(argument)).collect()
    }

    pub(super) fn has_any(&self, is_meant: impl Fn(&Parameter) -> bool) -> bool {
        self.arguments.iter().any(is_meant)
    }

    /// Whether a word is a verb of changing files, and this tool is one more way to do that.
    ///
    /// A rule on editing a file would protect nothing if the file could be overwritten.
    pub(super) fn changes_files_by(&self, word: &Word) -> bool {
        let writes = |word: &Word| word.means("update") || word.means("write");
        let is_any_change = word.is_among(
            "modify modifying modified change changing changed changes alter modificar modifique cambiar cambie",
        );
        let does = |verb: &Rc<Word>| {
            writes(verb)
                || verb.folded == "append"
                || is_any_change && ["delete", "move", "rename"].iter().any(|sense| verb.means(sense))
        };
        writes(word) && self.verb.as_ref().is_some_and(does) && self.has_any(|it| it.category == Some(Category::Path))
    }

    /// Whether a word is the `move` or `mark` of `move a deal to won`, and this tool sets such a state.
    pub(super) fn is_moved_by(&self, word: &Word) -> bool {
        let is_update = self.verb.as_ref().is_some_and(|verb| verb.means("update") || verb.folded == "transition");
        (word.means("move") || word.means("mark") || word.is_among("make making made"))
            && is_update
            && self.has_any(|it| !it.choices.is_empty())
    }

    pub(super) fn is_named(&self, word: &Word) -> bool {
        self.words.iter().chain(&self.prefix).any(|own| word.fits(own))
    }

    /// Whether a word is one of its name, or of the first phrase of its description.
    pub(super) fn is_called(&self, word: &Word) -> bool {
        self.is_named(word)
            || word.means("shell") && self.has_any(Parameter::is_command)
            || (word.means("query") || word.means("database")) && self.has_any(|it| it.is_sql(self))
            || (!word.is_vague() && self.summary.iter().any(|own| word.fits(own)))
    }
}

impl Parameter {
    pub(super) fn has_word(&self, class: Class) -> bool {
        self.words.iter().any(|word| word.is(class))
    }

    /// Whether its name has one of these words.
    pub(super) fn says(&self, list: &str) -> bool {
        self.words.iter().any(|word| word.is_among(list))
    }

    pub(super) fn is_free_text(&self) -> bool {
        self.kind == Kind::Text && self.choices.is_empty()
    }

    pub(super) fn is_prose(&self) -> bool {
        self.is_free_text() && self.words.last().is_some_and(|word| word.is(Class::Prose))
    }

    pub(super) fn is_identifier(&self) -> bool {
        self.words.last().is_some_and(|word| word.is(Class::Identifier) && (!word.is_plural() || word.folded == "ids"))
    }

    pub(super) fn is_number(&self) -> bool {
        self.kind.is_numeric() && !self.is_list
    }

    pub(super) fn is_money(&self) -> bool {
        let is_said = self.has_word(Class::Money) && !self.says("total") || self.path == "total";
        self.is_number() && self.unit.map_or(is_said, |unit| matches!(unit, Unit::Money(_) | Unit::Cents))
    }

    pub(super) fn is_date(&self) -> bool {
        let is_said = self.has_word(Class::Date)
            || self.says("check checkin checkout arrival departure")
            || ["ISO", "YYYY"].iter().any(|sign| self.description.contains(sign));
        self.is_free_text() && is_said
    }

    pub(super) fn is_command(&self) -> bool {
        self.is_free_text() && self.says("command cmd")
    }

    pub(super) fn is_sql(&self, entry: &Entry<'_>) -> bool {
        let is_about_sql = entry.tool.description().is_some_and(|text| text.contains("SQL"))
            || entry.words.iter().any(|word| word.is_among("sql query db"));
        self.is_free_text()
            && (self.says("sql") || self.description.contains("SQL") || self.says("query statement") && is_about_sql)
    }
}

/// A name as the fixed English grammar takes it.
pub(super) fn written(name: &str) -> String {
    match printer::name(name, Language::English).form {
        Form::Word => name.to_owned(),
        _ => written_text(name).unwrap_or_default(),
    }
}
