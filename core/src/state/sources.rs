//! The text that `came from` searches: prompts, results, and single fields of results.
//!
//! Text lies in pages. The pages under one cap are linked in the order of their last use, and the oldest make room.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Ledger;
use super::token_match::{self, BREAK};
use crate::error::Result;
use crate::lang::ir::{Source, Tools};
use crate::limits;
use crate::plan::Measure;
use crate::seal::Digest;
use crate::store::{Place, damaged};
use crate::truth::Truth;
use crate::value::Value;

/// A page takes more text while it is shorter than this.
const PAGE_BYTES: usize = 16 * 1024;

/// What each text is charged for its records, so that many short ones are capped too.
const OVERHEAD_BYTES: usize = 64;

/// Stands where results name their tool.
const USER: &str = "";

/// Which pages hold the text of one tool.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct TextIndex {
    /// How many were ever started.
    pages: u64,
    /// Whether some text was not kept, so that a miss proves nothing.
    has_gaps: bool,
    /// The numbers of the pages that are left, once the cap has cost some text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kept: Option<Vec<u64>>,
}

pub(super) type TextIndexes = BTreeMap<String, TextIndex>;

/// The pages that share one cap. A page with no [`PageUse`] is not among them, and stays.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct PageList {
    oldest: Option<Digest>,
    newest: Option<Digest>,
    bytes: usize,
}

/// A page's link in a [`PageList`], and what it takes to drop the page.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct PageUse {
    older: Option<Digest>,
    newer: Option<Digest>,
    index: Digest,
    tool: String,
    number: u64,
    bytes: usize,
    /// The keys of the records that say which texts it holds.
    texts: Vec<Digest>,
}

/// The leaves of values, as far as there is room for them.
struct Gathered {
    text: String,
    room: usize,
    has_gaps: bool,
    is_over_cap: bool,
}

impl TextIndex {
    fn numbers(&self) -> Vec<u64> {
        self.kept.clone().unwrap_or_else(|| (0..self.pages).collect())
    }

    /// Notes that the cap has cost some text, which may be a page of it.
    fn note_loss(&mut self, page: Option<u64>) {
        self.kept = Some(self.numbers().into_iter().filter(|number| Some(*number) != page).collect());
        self.has_gaps = true;
    }
}

impl Ledger<'_> {
    pub(crate) fn keep_prompt(&mut self, prompt: &Value) -> Result<()> {
        let measure = Measure::of_source(&Source::User);
        self.keep_text(&measure, measure.key(None), USER, &[prompt])
    }

    /// Notes that the session has had prompts that it was not shown.
    pub(crate) fn note_lost_prompts(&mut self) -> Result<()> {
        self.note_gap(Measure::of_source(&Source::User).key(None), USER)
    }

    pub(super) fn keep_text(&mut self, measure: &Measure, key: Digest, tool: &str, values: &[&Value]) -> Result<()> {
        // The cap is one for all values of `with the same`. Each source has its own, so none starves another.
        self.keep_under(Digest::of(&[b"pages", &measure.key(None).0]), key, tool, values)
    }

    /// The model reads an error too, so a value that stands in one may have come from it.
    pub(super) fn keep_error(&mut self, measure: &Measure, key: Digest, tool: &str, values: &[&Value]) -> Result<()> {
        let cap: &[u8] = if measure.is_apart { b"pages of errors on trial" } else { b"pages of errors" };
        self.keep_under(Digest::of(&[cap]), errors_of(key), tool, values)
    }

    fn keep_under(&mut self, cap: Digest, key: Digest, tool: &str, values: &[&Value]) -> Result<()> {
        let mut gathered =
            Gathered { text: String::new(), room: limits::SOURCE_BYTES, has_gaps: false, is_over_cap: false };
        values.iter().for_each(|value| gathered.add(value));
        if gathered.is_over_cap {
            self.update_index(key, tool, |index| index.note_loss(None))?;
        } else if gathered.has_gaps {
            self.note_gap(key, tool)?;
        }
        if gathered.text.is_empty() {
            return Ok(());
        }
        let text_key = Digest::of(&[b"page of", &key.0, tool.as_bytes(), gathered.text.as_bytes()]);
        let known = self.records.get::<u64>(self.place(text_key))?;
        let number = known.as_deref().map_or_else(|| self.append(key, tool, &gathered.text), |number| Ok(*number))?;

        let mut list = PageList::clone(&*self.records.read(self.place(cap))?);
        let link = Digest::of(&[b"use", &self.page(key, tool, number).key.0]);
        let mut page = self.unlink(&mut list, link)?.unwrap_or_else(|| PageUse {
            older: None,
            newer: None,
            index: key,
            tool: tool.to_owned(),
            number,
            bytes: 0,
            texts: Vec::new(),
        });
        if known.is_none() {
            self.records.put(self.place(text_key), number);
            page.texts.push(text_key);
            page.bytes += gathered.text.len() + OVERHEAD_BYTES;
        }
        while let Some(oldest) = list.oldest.filter(|_| list.bytes + page.bytes > limits::SOURCE_BYTES + OVERHEAD_BYTES)
        {
            self.drop_page(&mut list, oldest)?;
        }
        self.link_as_newest(&mut list, link, page)?;
        self.records.put(self.place(cap), list);
        Ok(())
    }

    pub(super) fn note_gap(&mut self, key: Digest, tool: &str) -> Result<()> {
        self.update_index(key, tool, |index| index.has_gaps = true)
    }

    /// `tools` is `None` for prompts.
    pub(super) fn came_from(&mut self, key: Digest, tools: Option<&Tools>, value: &Value) -> Result<Truth> {
        match self.search(key, tools, value)? {
            Truth::False if tools.is_some() => Ok(self.search(errors_of(key), tools, value)?.min(Truth::Unknown)),
            found => Ok(found),
        }
    }

    /// Whether the cap has cost some of the text that [`Ledger::came_from`] would search.
    pub(super) fn is_over_cap(&mut self, key: Digest, tools: Option<&Tools>) -> Result<bool> {
        let indexes = [self.indexes(key)?, self.indexes(errors_of(key))?];
        let mut indexes = indexes.iter().flat_map(|indexes| indexes.iter());
        Ok(indexes.any(|(tool, index)| index.kept.is_some() && tools.is_none_or(|tools| tools.contains(tool))))
    }

    fn search(&mut self, key: Digest, tools: Option<&Tools>, value: &Value) -> Result<Truth> {
        let indexes = self.indexes(key)?;
        let mut found = Truth::False;
        for (tool, index) in indexes.iter().filter(|(tool, _)| tools.is_none_or(|tools| tools.contains(tool))) {
            found = found.max(if index.has_gaps { Truth::Unknown } else { Truth::False });
            for page in index.numbers().into_iter().rev() {
                found =
                    found.max(token_match::stands_in(&self.records.need::<String>(self.page(key, tool, page))?, value));
                if found == Truth::True {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// Gives the number of the page that took the text.
    fn append(&mut self, key: Digest, tool: &str, text: &str) -> Result<u64> {
        let pages = self.indexes(key)?.get(tool).map_or(0, |index| index.pages);
        if let Some(last) = pages.checked_sub(1)
            && self.records.get::<String>(self.page(key, tool, last))?.is_some_and(|page| page.len() < PAGE_BYTES)
        {
            return self
                .records
                .update(self.page(key, tool, last), |page: &mut String| page.push_str(text))
                .map(|()| last);
        }
        self.records.put(self.page(key, tool, pages), text.to_owned());
        self.update_index(key, tool, |index| {
            index.pages += 1;
            index.kept.iter_mut().for_each(|kept| kept.push(pages));
        })?;
        Ok(pages)
    }

    fn drop_page(&mut self, list: &mut PageList, link: Digest) -> Result<()> {
        let page = self.unlink(list, link)?.ok_or_else(|| damaged("a record is missing"))?;
        page.texts.iter().for_each(|text| self.records.remove(self.place(*text)));
        self.records.remove(self.page(page.index, &page.tool, page.number));
        self.update_index(page.index, &page.tool, |index| index.note_loss(Some(page.number)))
    }

    /// Takes a page out of the list, if it is in it.
    fn unlink(&mut self, list: &mut PageList, link: Digest) -> Result<Option<PageUse>> {
        let Some(page) = self.records.get::<PageUse>(self.place(link))? else { return Ok(None) };
        self.records.remove(self.place(link));
        list.bytes = list.bytes.saturating_sub(page.bytes);
        self.join(list, page.older, page.newer)?;
        Ok(Some(PageUse::clone(&page)))
    }

    fn link_as_newest(&mut self, list: &mut PageList, link: Digest, page: PageUse) -> Result<()> {
        list.bytes += page.bytes;
        self.records.put(self.place(link), PageUse { newer: None, ..page });
        self.join(list, list.newest, Some(link))?;
        list.newest = Some(link);
        Ok(())
    }

    /// Makes two pages neighbours. `None` stands for an end of the list.
    fn join(&mut self, list: &mut PageList, older: Option<Digest>, newer: Option<Digest>) -> Result<()> {
        match older.map(|link| self.place(link)) {
            Some(place) => {
                let page = PageUse::clone(&*self.records.need(place)?);
                self.records.put(place, PageUse { newer, ..page });
            }
            None => list.oldest = newer,
        }
        match newer.map(|link| self.place(link)) {
            Some(place) => {
                let page = PageUse::clone(&*self.records.need(place)?);
                self.records.put(place, PageUse { older, ..page });
            }
            None => list.newest = older,
        }
        Ok(())
    }

    fn indexes(&mut self, key: Digest) -> Result<Arc<TextIndexes>> {
        self.records.read(self.place(key))
    }

    fn update_index(&mut self, key: Digest, tool: &str, change: impl FnOnce(&mut TextIndex)) -> Result<()> {
        self.records.update(self.place(key), |all: &mut TextIndexes| change(all.entry(tool.to_owned()).or_default()))
    }

    fn page(&self, key: Digest, tool: &str, number: u64) -> Place {
        self.place(Digest::of(&[b"text", &key.0, tool.as_bytes(), &number.to_be_bytes()]))
    }
}

/// The indexes of a source whose pages have all been dropped. No value is found in it, and none is known to be absent.
pub(super) fn without_text(indexes: &TextIndexes) -> TextIndexes {
    indexes.keys().map(|tool| (tool.clone(), TextIndex { has_gaps: true, ..TextIndex::default() })).collect()
}

fn errors_of(key: Digest) -> Digest {
    Digest::of(&[b"errors", &key.0])
}

impl Gathered {
    fn add(&mut self, value: &Value) {
        match value {
            Value::Null => {}
            Value::Text(text) => self.add_text(text),
            Value::Bool(_) | Value::Number(_) => self.add_text(&value.to_string()),
            Value::List(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(entries) => {
                for (key, value) in entries {
                    self.add_text(key);
                    self.add(value);
                }
            }
            Value::Opaque(_) | Value::Invalid(_) => self.has_gaps = true,
        }
    }

    /// A text is never cut, as its new end could make a part of a word look whole.
    fn add_text(&mut self, text: &str) {
        match self.room.checked_sub(text.len() + 1) {
            Some(left) => {
                self.room = left;
                self.text.push_str(text);
                self.text.push(BREAK);
            }
            None => self.is_over_cap = true,
        }
    }
}
