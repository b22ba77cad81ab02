//! Answers the content tests of one step, each once, so that they can be asked before the session is locked.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::code::Code;
use super::{Finding, Question, Scan, Symlinks, Targets};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::signatures::Library;
use crate::truth::Truth;
use crate::{limits, safety, wording};

/// From a text, and each class's description by its name, to the names of the text's classes.
pub(crate) type Classifier = dyn Fn(&str, &BTreeMap<String, String>) -> Result<Vec<String>, String> + Send + Sync;

/// What the disk and the classifier said, by a digest of each question. The log keeps it for replays.
pub(crate) type Answers = BTreeMap<String, bool>;

/// Where the answers come from that a text alone does not give.
pub(crate) enum Outside<'a> {
    Live(Option<&'a Classifier>),
    /// There is no disk, so that the solver's examples come out the same on every machine.
    Simulated(Option<&'a Classifier>),
    Recalled(Answers, Targets),
}

pub(crate) struct Inspector<'a> {
    signatures: &'a Library,
    /// The description of each class, by its name.
    classes: &'a BTreeMap<String, String>,
    pub(super) outside: Outside<'a>,
    pub(crate) symlinks: Symlinks,
    texts: RefCell<HashMap<String, Rc<Seen>>>,
    answers: RefCell<Answers>,
    classified: Cell<usize>,
    failure: RefCell<Option<String>>,
}

/// What is known of one text.
#[derive(Default)]
struct Seen {
    code: Code,
    by_question: RefCell<HashMap<String, Finding>>,
    by_class: RefCell<HashMap<String, Finding>>,
}

impl<'a> Inspector<'a> {
    pub(crate) fn new(signatures: &'a Library, classes: &'a BTreeMap<String, String>, outside: Outside<'a>) -> Self {
        let (texts, answers, classified, failure) = Default::default();
        let symlinks = match &outside {
            Outside::Live(_) => Symlinks::on_disk(),
            Outside::Simulated(_) => Symlinks::recorded(Targets::new()),
            Outside::Recalled(_, targets) => Symlinks::recorded(targets.clone()),
        };
        Self { signatures, classes, outside, symlinks, texts, answers, classified, failure }
    }

    /// Why the classifier first failed. Only a log with content may hold it: it may quote a key, or the text.
    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.borrow().clone()
    }

    pub(crate) fn answers(&self) -> Answers {
        self.answers.borrow().clone()
    }

    /// The answer to a question about a text.
    pub(crate) fn test(&self, test: &Question, text: &str, agent: &Principal) -> Finding {
        let seen = self.seen(text);
        // A log holds its answers under a digest of this JSON, so its shape is part of the log's format.
        let question = (test, [(); 0], agent.attribute("cwd"), agent.attribute("home"));
        let question = serde_json::to_string(&question).unwrap_or_else(|_| format!("{question:?}"));
        // An agent and one above it may differ in these too.
        let key = format!("{question}{:?}", ["project", "filesystem"].map(|name| agent.attribute(name)));
        if let Some(known) = seen.by_question.borrow().get(&key) {
            return known.clone();
        }
        let found = match test {
            Question::Scan(scan) => self.scan(scan, text),
            _ => match seen.code.test(text, test, agent, self) {
                (found, false) => found,
                (found, true) => self.noted(&question, text, found),
            },
        };
        seen.by_question.borrow_mut().insert(key, found.clone());
        found
    }

    pub(crate) fn scan(&self, scan: &Scan, text: &str) -> Finding {
        match scan {
            Scan::Signatures(names) => self.matches(names, text.as_bytes()),
            Scan::Classes(names) => {
                let seen = self.seen(text);
                let known = seen.by_class.borrow();
                let unasked = || Finding::unknown("the classifier was not asked");
                Finding::any(names.iter().map(|name| known.get(name).cloned().unwrap_or_else(unasked)))
            }
        }
    }

    pub(super) fn matches(&self, signatures: &[String], text: &[u8]) -> Finding {
        Finding::any(signatures.iter().map(|name| match self.signatures.find(name, text) {
            Ok(None) => Finding::NO,
            Ok(Some(_)) => Finding::yes(format!("it matches the signature {name}")),
            Err(cause) => Finding::unknown(cause),
        }))
    }

    /// The parts of a text that these signatures match, or `None` if a scan fails.
    pub(crate) fn matched_parts<'t>(&self, signatures: &BTreeSet<String>, text: &'t str) -> Option<Vec<&'t str>> {
        let mut parts = Vec::new();
        for name in signatures {
            let places = self.signatures.find(name, text.as_bytes()).ok()?;
            parts.extend(places.into_iter().flatten().filter_map(|place| text.get(place)));
        }
        Some(parts)
    }

    /// Asks the host about these classes. It must run under no lock, and on the caller's own stack.
    pub(crate) fn classify(&self, text: &str, names: &BTreeSet<&String>) {
        let seen = self.seen(text);
        let is_new = |name: &&&String| !seen.by_class.borrow().contains_key(**name);
        let described = |name: &&String| Some(((*name).clone(), self.classes.get(*name)?.clone()));
        let classes: BTreeMap<_, _> = names.iter().filter(is_new).filter_map(described).collect();
        if classes.is_empty() {
            return;
        }
        let answer = self.ask(text, &classes);
        for (name, description) in &classes {
            let found = match &answer {
                Ok(given) if given.contains(name) => Finding::yes(format!("it is classified as {name}")),
                Ok(_) => Finding::NO,
                Err(cause) => Finding::unknown(cause.clone()),
            };
            let found = self.noted(&format!("class {name}: {description}"), text, found);
            seen.by_class.borrow_mut().insert(name.clone(), found);
        }
    }

    /// The error goes to the model, so it holds nothing that the classifier said.
    fn ask(&self, text: &str, classes: &BTreeMap<String, String>) -> Result<Vec<String>, String> {
        let (Outside::Live(Some(classifier)) | Outside::Simulated(Some(classifier))) = self.outside else {
            return Err("there is no classifier".to_owned());
        };
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        if self.classified.replace(self.classified.get() + 1) >= limits::CLASSIFIED_TEXTS {
            return Err(format!("one call is over the limit of {} texts to classify", limits::CLASSIFIED_TEXTS));
        }
        let failed = |cause: &str, told: &str| {
            self.failure.borrow_mut().get_or_insert_with(|| wording::shortened_to(cause, 1_000));
            told.to_owned()
        };
        let given = safety::catching(|| classifier(text, classes)).flatten();
        let given = given.map_err(|cause| failed(&cause, "the classifier failed"))?;
        // A misspelt class would otherwise read as no class.
        match given.iter().find(|name| !self.classes.contains_key(*name)) {
            Some(name) => Err(failed(&format!("it gave `{name}`"), "the classifier named no class of the rules")),
            None => Ok(given),
        }
    }

    /// Keeps an answer from outside, or in a replay gives the one that was kept.
    fn noted(&self, question: &str, text: &str, found: Finding) -> Finding {
        let key = hex::encode(&Digest::of(&[question.as_bytes(), text.as_bytes()]).0[..16]);
        if let Outside::Recalled(answers, _) = &self.outside {
            return Finding::of(answers.get(&key).copied().into(), "the log has no answer to this");
        }
        if found.truth != Truth::Unknown {
            self.answers.borrow_mut().insert(key, found.truth == Truth::True);
        }
        found
    }

    fn seen(&self, text: &str) -> Rc<Seen> {
        let known = self.texts.borrow().get(text).cloned();
        known.unwrap_or_else(|| self.texts.borrow_mut().entry(text.to_owned()).or_default().clone())
    }
}
