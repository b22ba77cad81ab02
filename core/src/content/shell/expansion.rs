//! Words as they are written: quotes, parameters and substitutions.

use super::fields::{Part, Written};
use super::grammar::{NO_BASH, Parser};
use super::values::{Text, Value};
use super::word::{ANY, Count, DIGITS, GLOB, Word, is_in_name};
use super::{Input, Parsed, Source, parameters};

impl Parser<'_> {
    /// Reads a word where only one may stand.
    pub(super) fn word(&mut self) -> Parsed<Word> {
        let written = self.written()?;
        Ok(match self.variants(std::slice::from_ref(&written))?.concat().as_slice() {
            [word] => word.clone(),
            _ => Word::made(&ANY.to_string(), Count::One, written.substituted),
        })
    }

    /// Reads the words up to the next operator, and gives each list that they may become.
    pub(super) fn words(&mut self, skip: fn(&mut Self) -> Parsed) -> Parsed<Vec<Vec<Word>>> {
        let mut words = Vec::new();
        skip(self)?;
        while self.sees_word() {
            words.push(self.written()?);
            skip(self)?;
        }
        self.variants(&words)
    }

    pub(super) fn written(&mut self) -> Parsed<Written> {
        if !self.sees_word() {
            return Err(NO_BASH);
        }
        let (first, mut word) = (self.line.commands.len(), Written::new());
        while self.sees_word() {
            match self.next().ok_or(NO_BASH)? {
                '?' | '*' | '+' | '@' | '!' if self.takes("(") => {
                    self.enclosed('(', ')', false)?;
                    word.parts.push(Part::Quoted(GLOB));
                    word.count = Count::Many;
                }
                c => self.piece(c, &mut word, false)?,
            }
        }
        word.substituted = first..self.line.commands.len();
        Ok(word)
    }

    /// The text of a here-document whose delimiter has no quotes.
    pub(super) fn expanded_document(&mut self) -> Parsed<Word> {
        let (first, mut word) = (self.line.commands.len(), Written::new());
        self.quoted(&mut word, None)?;
        // It is one text, so a value with several is a hole. One that may be missing brings in no code by that.
        for part in &mut word.parts {
            if let Part::Value(value, _) = part {
                let mut texts = value.texts.iter().filter(|text| !matches!(text, Text::Missing | Text::Failed));
                **value = texts.next().filter(|_| texts.next().is_none()).cloned().map_or_else(Value::any, Value::one);
            }
        }
        let text = self.unsplit(&word)?.texts[0].clone();
        Ok(Word::made(text.single().unwrap_or(&ANY.to_string()), Count::One, first..self.line.commands.len()))
    }

    /// Reads what `c` starts. Within `${…}` in double quotes, `is_quoted` is true.
    fn piece(&mut self, c: char, word: &mut Written, is_quoted: bool) -> Parsed {
        match c {
            '\\' if self.takes("\n") => {}
            '\\' => word.parts.push(Part::Quoted(self.next().unwrap_or('\\'))),
            '\'' => {
                let (text, rest) = self.rest.split_once('\'').ok_or(NO_BASH)?;
                // There a single quote protects in some expansions and not in others.
                if is_quoted && text.contains(['$', '`', '}']) {
                    return Err(NO_BASH);
                }
                word.parts.push(Part::Quotes);
                word.push(text);
                self.rest = rest;
            }
            '"' => self.quoted(word, Some('"'))?,
            '$' if !is_quoted && self.takes("'") => self.escaped(word)?,
            '$' if self.rest.starts_with('"') => {}
            '$' => self.dollar(word, is_quoted)?,
            '`' => self.backticks(word, is_quoted, false)?,
            '<' | '>' if !is_quoted && self.takes("(") => {
                let first = self.line.commands.len();
                let printed = self.substitution()?;
                self.line.printed.insert(first..self.line.commands.len(), printed);
                if c == '>' {
                    self.line.feed(first, &Input::Unknown);
                }
                word.push("/dev/fd/");
                word.parts.push(Part::Quoted(DIGITS));
            }
            _ => word.parts.push(Part::Bare(c)),
        }
        Ok(())
    }

    fn quoted(&mut self, word: &mut Written, end: Option<char>) -> Parsed {
        word.parts.push(Part::Quotes);
        loop {
            match self.next() {
                c if c == end => return Ok(()),
                None => return Err(NO_BASH),
                Some('\\') if self.takes("\n") => {}
                Some('\\') if self.rest.starts_with(|c| "$`\\".contains(c) || Some(c) == end) => {
                    word.parts.extend(self.next().map(Part::Quoted));
                }
                Some('$') => self.dollar(word, true)?,
                Some('`') => self.backticks(word, true, end.is_some())?,
                Some(c) => word.parts.push(Part::Quoted(c)),
            }
        }
    }

    /// `$'…'`. A character given by its number is left a hole.
    fn escaped(&mut self, word: &mut Written) -> Parsed {
        let mut is_known = true;
        word.parts.push(Part::Quotes);
        loop {
            let c = match self.next().ok_or(NO_BASH)? {
                '\'' => return Ok(()),
                '\\' => match self.next().ok_or(NO_BASH)? {
                    'n' => '\n',
                    't' => '\t',
                    'r' => '\r',
                    c @ ('\\' | '\'' | '"') => c,
                    _ => ANY,
                },
                c => c,
            };
            word.parts.extend(is_known.then_some(Part::Quoted(c)));
            is_known &= c != ANY;
        }
    }

    fn dollar(&mut self, word: &mut Written, is_quoted: bool) -> Parsed {
        let (before, first) = (self.rest, self.line.commands.len());
        if self.takes_arithmetic("((")? {
            word.parts.push(Part::Quoted(DIGITS));
        } else if self.takes("[") {
            self.line.evaluates = true;
            self.enclosed('[', ']', true)?;
            self.evaluate(&before[..before.len() - self.rest.len()])?;
            word.parts.push(Part::Quoted(DIGITS));
        } else if self.takes("(") {
            let outputs = self.line.outputs.len();
            let printed = self.substitution()?;
            let written = &before[1..before.len() - self.rest.len() - 1];
            let document = match &self.line.commands[first..] {
                [only] if self.line.outputs.len() == outputs && written.starts_with("cat <<") => {
                    self.line.output_of(only)
                }
                _ => Source::Unknown,
            };
            match document {
                Source::Text(text) => word.value(Value::new(text.text().trim_end_matches('\n')), is_quoted),
                _ => word.value(printed, is_quoted),
            }
        } else if self.takes("{") {
            // Since bash 5.3 these run commands.
            if self.rest.starts_with([' ', '\t', '\n', '|']) {
                return Err(NO_BASH);
            }
            self.enclosed('}', '}', is_quoted)?;
            self.parameter(&before[1..before.len() - self.rest.len() - 1], word, is_quoted)?;
        } else if self.rest.starts_with("\\\n") {
            return Err(NO_BASH);
        } else {
            let is_special = before.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c));
            self.rest = if is_special { &before[1..] } else { before.trim_start_matches(is_in_name) };
            let name = &before[..before.len() - self.rest.len()];
            // Braces are expanded and lines are joined first, and either can make the name longer.
            let is_cut = self.rest.starts_with("\\\n") || (!is_quoted && self.rest.starts_with(['{', ',', '}']));
            match name {
                "" => word.push("$"),
                _ if is_cut && !is_special => word.value(Value::any(), is_quoted),
                _ => word.value(parameters::applied(&self.value_of(name), ""), is_quoted && name != "@"),
            }
        }
        Ok(())
    }

    /// What stands in `${…}`.
    fn parameter(&mut self, written: &str, word: &mut Written, is_quoted: bool) -> Parsed {
        let operation = written.trim_start_matches(is_in_name);
        let name = &written[..written.len() - operation.len()];
        let is_plain =
            operation.is_empty() || operation.trim_start_matches(':').starts_with(['-', '+', '?', '#', '%', '/']);
        self.line.evaluates |= !is_plain;
        if operation.starts_with('=') || operation.starts_with(":=") {
            self.line.lessons.unfollow(name);
        } else if written.starts_with('!') && written.contains('=') {
            self.line.lessons.lose();
        } else if !is_plain && operation.starts_with([':', '[']) {
            self.evaluate(operation)?;
        }
        if written.starts_with('#') && written[1..].chars().all(is_in_name) {
            word.parts.push(Part::Quoted(DIGITS));
            return Ok(());
        }
        let value = self.value_of(name);
        self.line.spend(value.len() / 8)?;
        let value = parameters::applied(&value, operation);
        let is_array = value.texts.iter().all(|text| matches!(text, Text::Array(_)));
        word.value(value, is_quoted && (is_array || !written.contains('@')) && !written.starts_with('!'));
        Ok(())
    }

    /// Reads commands up to `)`, and gives what they print.
    fn substitution(&mut self) -> Parsed<Value> {
        let outer = (
            std::mem::take(&mut self.pending),
            std::mem::replace(&mut self.is_in_substitution, true),
            std::mem::replace(&mut self.input, Value::any()),
            std::mem::replace(&mut self.is_heard, true),
        );
        let printed = self.nested(|parser| parser.apart(Self::list))?;
        if !self.pending.is_empty() {
            return Err(NO_BASH);
        }
        (self.pending, self.is_in_substitution, self.input, self.is_heard) = outer;
        self.expect(")").map(|()| printed)
    }

    fn backticks(&mut self, word: &mut Written, is_quoted: bool, is_in_double_quotes: bool) -> Parsed {
        let mut code = String::new();
        loop {
            match self.next().ok_or(NO_BASH)? {
                '`' => break,
                '\\' if self.rest.starts_with(|c| "$`\\".contains(c) || (c == '"' && is_in_double_quotes)) => {
                    code.extend(self.next());
                }
                c => code.push(c),
            }
        }
        word.value(self.nested(|parser| parser.apart(|parser| parser.inner(&code)))?, is_quoted);
        Ok(())
    }

    /// Reads up to the bracket that closes one just taken, for the substitutions on the way.
    pub(super) fn enclosed(&mut self, open: char, close: char, is_quoted: bool) -> Parsed {
        self.nested(|parser| {
            let (mut unclosed, mut ignored) = (1, Written::new());
            while unclosed > 0 {
                match parser.next().ok_or(NO_BASH)? {
                    c if c == close => unclosed -= 1,
                    c if c == open => unclosed += 1,
                    c => parser.piece(c, &mut ignored, is_quoted)?,
                }
            }
            Ok(())
        })
    }

    /// Two parentheses open arithmetic if they also close together, and else two subshells.
    pub(super) fn takes_arithmetic(&mut self, opening: &str) -> Parsed<bool> {
        let Some(inside) = self.rest.strip_prefix(opening) else { return Ok(false) };
        let mut unclosed = 1;
        let end = inside.bytes().position(|byte| {
            unclosed += i32::from(byte == b'(') - i32::from(byte == b')');
            unclosed == 0
        });
        let end = end.ok_or(NO_BASH)?;
        self.line.spend(end)?;
        let Some(after) = inside[end..].strip_prefix("))") else { return Ok(false) };
        self.rest = inside;
        self.enclosed('(', ')', true)?;
        self.evaluate(&inside[..end])?;
        self.line.evaluates |= inside[..end].contains(|c: char| c.is_alphabetic() || "_$`".contains(c));
        if self.takes(")") && self.rest.len() == after.len() { Ok(true) } else { Err(NO_BASH) }
    }
}
