//! Free prose to a rules file for a person to review, through the drafter and then a model that is not trusted.

mod cues;
mod fit;
mod layout;
mod passages;
mod prompt;
mod sentences;

use serde::Serialize;

use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::{self, SourceText};
use crate::signatures::Signatures;
use crate::{limits, wording};
use passages::Piece;
use prompt::Answer;
use sentences::{Accepted, Purpose};

/// How many of the latest sentences the model is shown, beside those that define a name.
const SENTENCES_SHOWN: usize = 40;

/// A rules file that drafts once it has a grant, and what became of each passage. Nothing has checked that it means what the prose does.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Translation {
    /// The file's text: each sentence under its passage, and first a list of the passages that have none.
    pub rules: String,
    /// All of the prose, in order.
    pub passages: Vec<Passage>,
    /// The drafter's warnings about the file.
    pub findings: Vec<Diagnostic>,
}

/// One sentence, heading, table row or block of code of the prose.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Passage {
    /// Its words.
    pub text: String,
    /// The line of the prose where it starts, from 1.
    pub line: usize,
    /// What became of it.
    pub status: PassageStatus,
    /// What stands under it in the file.
    pub sentences: Vec<String>,
    /// Why it was not translated.
    pub reason: Option<String>,
}

/// What became of a [`Passage`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PassageStatus {
    /// The drafter read it as it stood, and no model was asked.
    Kept,
    /// The model wrote valid sentences for it.
    Translated,
    /// It is a title, which the model saw with the passages under it.
    Heading,
    /// The model saw no rule in it, and none of its words suggests one.
    NoRule,
    /// It may be a rule, and all or part of it has no sentence. The drafter warns of it until a person deals with it.
    NotEnforced,
}

/// Translates prose one question at a time, so that the caller can reach its model in any way.
///
/// ```
/// # let tools = cedargate::Catalog::from_json(r#"[{"name": "deploy"}]"#)?;
/// # let model = |_: &str| "No agent may call deploy.".to_owned();
/// let mut translator = cedargate::Translator::new("Releases are off limits.", &tools, &Default::default(), 2)?;
/// while let Some(prompt) = translator.prompt() {
///     translator.answer(&model(&prompt));
/// }
/// assert!(translator.finish()?.rules.ends_with("# line 1: Releases are off limits.\nNo agent may call deploy.\n"));
/// # Ok::<(), cedargate::Error>(())
/// ```
#[derive(Debug)]
pub struct Translator {
    pieces: Vec<Piece>,
    /// Of each piece, once it is settled, with the reason.
    statuses: Vec<Option<(PassageStatus, Option<String>)>>,
    accepted: Accepted,
    opening: String,
    repairs: usize,
    /// Whether a passage in ordinary words that the drafter reads is kept from the model.
    keeps_typed: bool,
    /// What to tell the model of each answer that was refused for the current piece.
    refusals: Vec<String>,
    /// The one of those answers that did not parse and said the most. A repair that says less has dropped something.
    fullest: Answer,
}

impl Translator {
    /// The language in brief, as the model is shown it.
    pub const GUIDE: &str = prompt::GUIDE;

    /// The number of repairs that the command and the packages allow by default.
    pub const REPAIRS: usize = 2;

    /// `repairs` is how many times a refused answer goes back to the model, for each passage.
    pub fn new(prose: &str, catalog: &Catalog, signatures: &Signatures, repairs: usize) -> Result<Self> {
        Self::start(prose, catalog, signatures, repairs, true)
    }

    /// As [`Translator::new`], but it asks about all that is not in the fixed grammar. It is for measuring a model.
    pub fn asking_for_all(prose: &str, catalog: &Catalog, signatures: &Signatures, repairs: usize) -> Result<Self> {
        Self::start(prose, catalog, signatures, repairs, false)
    }

    fn start(
        prose: &str,
        catalog: &Catalog,
        signatures: &Signatures,
        repairs: usize,
        keeps_typed: bool,
    ) -> Result<Self> {
        let refused = |cause: String| Err(Error::new(ErrorKind::Rule, cause));
        if repairs > limits::REPAIRS {
            return Err(Error::new(ErrorKind::Usage, format!("the limit is {} repairs", limits::REPAIRS)));
        }
        if catalog.tools().len() == 0 {
            return Err(Error::new(ErrorKind::Catalog, "the catalog has no tools to write rules about"));
        }
        if prose.len() > limits::PROSE_BYTES {
            return refused(format!("the prose is over the limit of {} KB", limits::PROSE_BYTES / 1024));
        }
        let mut accepted =
            Accepted { catalog: catalog.clone(), signatures: signatures.clone(), by_passage: Vec::new() };
        // Ordinary words often go on after a line's end, so only the fixed grammar cuts a passage there.
        let role = |words: &str| {
            let fixed = accepted.read(words).ok().filter(|all| all.iter().all(|sentence| sentence.typed.is_none()))?;
            fixed.iter().map(|sentence| sentence.purpose).max()
        };
        let pieces = passages::cut(SourceText::new(prose).text(), role);
        if pieces.is_empty() {
            return refused("the prose holds no words".to_owned());
        }
        if pieces.len() > limits::PASSAGES {
            return refused(format!("the prose is over the limit of {} passages", limits::PASSAGES));
        }
        accepted.by_passage.resize(pieces.len(), Vec::new());
        let is_title = |(index, piece): (usize, &Piece)| {
            // Only what stands under a title shows it to the model.
            let has_body = pieces.get(index + 1).is_some_and(|next| next.level.is_none() || next.level > piece.level);
            piece.level.is_some() && has_body && !cues::is_more_than_a_title(&piece.text)
        };
        let mut translator = Self {
            statuses: pieces
                .iter()
                .enumerate()
                .map(|each| is_title(each).then_some((PassageStatus::Heading, None)))
                .collect(),
            accepted,
            pieces,
            opening: prompt::opening(catalog, signatures)?,
            repairs,
            keeps_typed,
            refusals: Vec::new(),
            fullest: Answer::default(),
        };
        translator.keep_what_parses();
        Ok(translator)
    }

    /// What to ask the model next, which stands alone. `None` when every passage is settled.
    pub fn prompt(&self) -> Option<String> {
        let piece = &self.pieces[self.current()?];
        let shown = self.accepted.all().rev().enumerate();
        let shown = shown.filter(|(age, sentence)| *age < SENTENCES_SHOWN || sentence.purpose == Purpose::Defines);
        let mut earlier: Vec<_> = shown.map(|(_, sentence)| &*sentence.text).collect();
        earlier.reverse();
        let repair = self.refusals.last().map_or("", String::as_str);
        Some(format!("{}{}{repair}", self.opening, prompt::question(piece, &earlier)))
    }

    /// Takes the model's answer to [`Translator::prompt`].
    pub fn answer(&mut self, text: &str) {
        let Some(index) = self.current() else { return };
        self.statuses[index] = Some(match self.judge(index, text) {
            Ok(status) => status,
            Err(error) if self.refusals.len() < self.repairs => {
                return self.refusals.push(prompt::repair(text, &error.to_string()));
            }
            Err(error) => unenforced(&format!("the model wrote no valid sentence: {}", error.summary())),
        });
        (self.refusals, self.fullest) = Default::default();
        if self.accepted.by_passage[index].iter().any(|sentence| sentence.purpose == Purpose::Defines) {
            self.keep_what_parses();
        }
    }

    /// Marks the current passage as not enforced, where the model refused it or its answer was cut short.
    pub fn skip(&mut self, reason: &str) {
        if let Some(index) = self.current() {
            self.statuses[index] = Some(unenforced(reason));
            (self.refusals, self.fullest) = Default::default();
        }
    }

    /// Marks each passage that is left as not enforced, with the drafter's reason. It is for when there is no model.
    pub fn skip_rest(&mut self) {
        while let Some(index) = self.current() {
            let reason = match self.accepted.read(&self.pieces[index].text) {
                Ok(sentences) => self.why_not_kept(index, &sentences).unwrap_or("it was not read").to_owned(),
                Err(error) => error.summary(),
            };
            self.skip(&format!("no model was asked, and the drafter does not take it: {reason}"));
        }
    }

    /// How many passages are settled, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.statuses.iter().flatten().count(), self.statuses.len())
    }

    /// The file as it stands. A passage that is not yet settled is marked as not enforced.
    pub fn finish(&self) -> Result<Translation> {
        let each = self.pieces.iter().zip(&self.statuses).zip(&self.accepted.by_passage);
        let passage = |((piece, status), sentences): ((&Piece, &Option<_>), &Vec<sentences::Sentence>)| {
            let (status, reason) = status.clone().unwrap_or_else(|| unenforced("the model did not answer"));
            let sentences = sentences.iter().map(|sentence| sentence.text.clone()).collect();
            Passage { text: piece.text.clone(), line: piece.line, status, sentences, reason }
        };
        let passages: Vec<_> = each.map(passage).collect();
        let rules = layout::file(&passages);
        let Accepted { catalog, signatures, .. } = &self.accepted;
        let mut findings = crate::draft::draft_ungranted(&rules, catalog, signatures)?.findings().to_vec();
        // Which calls to grant is for the person who reviews the file to say.
        findings.extend(lang::missing_grant(&self.accepted.parse(&rules)?, catalog).map(Diagnostic::into_warning));
        Ok(Translation { rules, passages, findings })
    }

    fn current(&self) -> Option<usize> {
        self.statuses.iter().position(Option::is_none)
    }

    /// Why a passage that the drafter reads is still left to the model.
    fn why_not_kept(&self, index: usize, sentences: &[sentences::Sentence]) -> Option<&'static str> {
        let piece = &self.pieces[index];
        let mut typed = sentences.iter().filter(|sentence| sentence.typed.is_some()).peekable();
        // Words that go on from a grant may limit it whatever they say, and those further off if they have a cue.
        let is_narrowed = || {
            let section = self.pieces[index + 1..].iter().take_while(|next| next.level.is_none());
            let goes_on = |next: &Piece| {
                !next.paragraph.is_empty() && next.paragraph == piece.paragraph || next.depth > piece.depth
            };
            let mut near = section.enumerate().take_while(|(gap, next)| goes_on(next) || *gap == 0 && next.depth == 0);
            near.any(|(_, next)| {
                (goes_on(next) || cues::may_narrow(&next.text)) && self.accepted.read(&next.text).is_err()
            })
        };
        let grants = typed.clone().any(|sentence| sentence.purpose.grants());
        Some(if !is_whole(&piece.text, sentences) {
            "some of its words are in no rule"
        } else if !self.keeps_typed && typed.peek().is_some() {
            "it is not in the fixed grammar"
        } else if sentences.iter().any(fit::is_description) {
            "it reads as a grant, but is not addressed to the agent, and may only describe"
        } else if grants
            && !piece.headings.iter().chain([&piece.lead_in]).all(|above| cues::only_introduces(above, &piece.text))
        {
            "it reads as a grant, but the words above it may limit it"
        } else if grants && is_narrowed() {
            "it reads as a grant, but what follows it may limit it"
        } else {
            return None;
        })
    }

    /// Narrower sentences go first, so that of two that clash it is the wider that is left out.
    fn keep_what_parses(&mut self) {
        loop {
            let open = (0..self.pieces.len()).filter(|index| self.statuses[*index].is_none());
            let read = open.filter_map(|index| Some((index, self.accepted.read(&self.pieces[index].text).ok()?)));
            let whole = read.filter(|(index, sentences)| self.why_not_kept(*index, sentences).is_none());
            let mut valid: Vec<_> = whole.collect();
            // One that defines a name may make others valid, which then take their turn with the rest.
            if valid.iter().any(|(_, sentences)| sentences.iter().any(|each| each.purpose == Purpose::Defines)) {
                valid.retain(|(_, sentences)| sentences.iter().any(|each| each.purpose == Purpose::Defines));
            }
            if valid.is_empty() {
                return;
            }
            valid.retain(|(index, sentences)| {
                let doubt = fit::doubt(&self.pieces[*index], sentences);
                self.statuses[*index] = doubt.as_deref().map(unenforced);
                doubt.is_none()
            });
            // All at once is much quicker, and seldom clashes.
            if self.accepted.add(&valid).is_ok() {
                valid.drain(..).for_each(|(index, _)| self.statuses[index] = Some((PassageStatus::Kept, None)));
            }
            valid.sort_by_key(|(_, sentences)| sentences.iter().map(|sentence| sentence.purpose).max());
            for (index, sentences) in valid {
                self.statuses[index] = Some(match self.accepted.add(&[(index, sentences)]) {
                    Ok(()) => (PassageStatus::Kept, None),
                    Err(error) => unenforced(&format!("it is valid, but clashes with another: {}", error.summary())),
                });
            }
        }
    }

    fn judge(&mut self, index: usize, text: &str) -> Result<(PassageStatus, Option<String>)> {
        let refused = |cause: &str| Err(Error::new(ErrorKind::Rule, cause));
        if text.len() > limits::PROSE_BYTES {
            return refused(&format!("the answer is over the limit of {} KB", limits::PROSE_BYTES / 1024));
        }
        let (piece, mut answer) = (&self.pieces[index], Answer::read(text));
        if answer.sentences.is_empty() {
            let said = said(&[&answer.cannot[..], &answer.no_rule[..]].concat());
            return match (answer.no_rule.is_empty(), answer.cannot.is_empty()) {
                (true, true) => refused("the answer is empty"),
                // A model that first tried to write a sentence took the passage for a rule.
                (_, true) if self.refusals.is_empty() && !cues::may_restrict(piece) => {
                    Ok((PassageStatus::NoRule, Some(wording::shortened_to(&said, 300))))
                }
                _ => Ok(unenforced(&said)),
            };
        }
        // What it once could not express, it has not learnt to since.
        self.fullest.cannot.append(&mut answer.cannot);
        let sentences = self.accepted.read(&answer.sentences).inspect_err(|_| {
            if answer.parts() > self.fullest.parts() {
                self.fullest.sentences.clone_from(&answer.sentences);
            }
        })?;
        let mut remarks = [&self.fullest.cannot[..], &answer.no_rule[..]].concat();
        if !is_whole(&answer.sentences, &sentences) {
            remarks
                .extend(answer.sentences.lines().filter_map(|line| Some(line.rsplit_once('#')?.1.trim().to_owned())));
        }
        let left_out = if answer.parts() < self.fullest.parts() {
            Some(format!("its repair says less than its first answer: {}", self.fullest.sentences.trim_end()))
        } else {
            (!remarks.is_empty()).then(|| said(&remarks))
        };
        if let (Some(left_out), true) = (&left_out, sentences.iter().any(|sentence| sentence.purpose.grants())) {
            // Without the part that is missing, the grant would be wider than the passage's.
            return Ok(unenforced(left_out));
        }
        if let Some(fault) = fit::fault(piece, &sentences) {
            return refused(fault);
        }
        self.accepted.add(&[(index, sentences)])?;
        Ok(left_out.map_or((PassageStatus::Translated, None), |left_out| unenforced(&format!("in part; {left_out}"))))
    }
}

/// What follows a `#` is no part of a sentence, and may be a rule.
fn is_whole(text: &str, sentences: &[sentences::Sentence]) -> bool {
    let marks = sentences.iter().map(|sentence| sentence.hashes);
    !sentences.is_empty() && marks.sum::<usize>() == text.matches('#').count()
}

fn said(remarks: &[String]) -> String {
    if remarks.concat().is_empty() {
        return "the model gives no reason".to_owned();
    }
    format!("the model says: {}", remarks.join("; "))
}

fn unenforced(reason: &str) -> (PassageStatus, Option<String>) {
    (PassageStatus::NotEnforced, Some(wording::shortened_to(reason, 300)))
}
