//! Compound commands. Every branch counts, as any may run.

use super::Parsed;
use super::builtins::is_setting;
use super::grammar::{NO_BASH, Parser};
use super::values::{Text, Value, held};
use super::word::{Count, Word};

impl Parser<'_> {
    /// Reads a compound command, if one starts here.
    pub(super) fn compound(&mut self) -> Parsed<bool> {
        self.skip_blanks();
        if self.takes_arithmetic("((")? {
            self.line.defines = true;
        } else if self.takes("(") {
            self.apart(Self::list)?;
            self.expect(")")?;
        } else if self.takes_keyword("{") {
            self.list_up_to("}")?;
        } else if self.takes_keyword("if") {
            self.branches()?;
        } else if self.takes_keyword("while") {
            self.repeated(|parser| parser.rounds(true))?;
        } else if self.takes_keyword("until") {
            self.repeated(|parser| parser.rounds(false))?;
        } else if self.takes_keyword("for") {
            self.each(true)?;
        } else if self.takes_keyword("select") {
            self.each(false)?;
        } else if self.takes_keyword("case") {
            self.cases()?;
        } else if self.takes_keyword("[[") {
            self.conditional()?;
        } else if self.takes_keyword("function") {
            self.skip_blanks();
            let name = self.word()?;
            self.skip_blanks();
            if self.rest.strip_prefix('(').is_some_and(|rest| rest.trim_start_matches(' ').starts_with(')')) {
                self.expect("(").and_then(|()| self.expect(")"))?;
            }
            self.function_body(name.text())?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn function_body(&mut self, name: &str) -> Parsed {
        self.line.defines = true;
        self.line.lessons.define(name);
        self.skip_lines()?;
        self.deferred(|parser| parser.nested(Self::command).map(drop))
    }

    fn list_up_to(&mut self, keyword: &str) -> Parsed {
        self.list()?;
        self.expect_keyword(keyword)
    }

    fn branches(&mut self) -> Parsed {
        let mut ends = Vec::new();
        loop {
            self.list_up_to("then")?;
            let (succeeded, failed) = self.outcomes();
            self.state = succeeded;
            self.list()?;
            self.settle()?;
            ends.push(std::mem::replace(&mut self.state, failed));
            if !self.takes_keyword("elif") {
                break;
            }
        }
        self.takes_keyword("else");
        self.list_up_to("fi")?;
        self.settle()?;
        ends.iter().try_for_each(|end| self.or_else(end))
    }

    /// The test and body of `while`, or of `until`.
    fn rounds(&mut self, is_while: bool) -> Parsed {
        self.list_up_to("do")?;
        let (succeeded, failed) = self.outcomes();
        self.state = if is_while { succeeded } else { failed };
        self.list_up_to("done")
    }

    /// `for`, or `select`, which may also set its variable to nothing.
    fn each(&mut self, is_for: bool) -> Parsed {
        self.skip_blanks();
        let mut variable = None;
        if self.takes_arithmetic("((")? {
            self.line.defines = true;
        } else {
            let (name, mut value) = (self.word()?, Value::any());
            self.line.defines |= is_setting(name.text());
            self.skip_lines()?;
            if self.takes_keyword("in") {
                let words = self.words(|parser| {
                    parser.skip_blanks();
                    Ok(())
                })?;
                let text = |word: &Word| if word.count == Count::Split { Text::any() } else { Text::new(&held(word)) };
                value = Value::of(words.iter().flatten().filter(|_| is_for).map(text));
            }
            variable = Some((name, value));
        }
        self.skip_blanks();
        self.takes(";");
        self.repeated(|parser| {
            variable.iter().for_each(|(name, value)| parser.set(name.text(), value, false));
            parser.skip_lines()?;
            if parser.takes_keyword("{") {
                return parser.list_up_to("}");
            }
            parser.expect_keyword("do")?;
            parser.list_up_to("done")
        })
    }

    fn cases(&mut self) -> Parsed {
        self.skip_blanks();
        self.written()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut after = self.state.clone();
        loop {
            self.skip_lines()?;
            if self.takes_keyword("esac") {
                break;
            }
            self.takes("(");
            loop {
                self.skip_blanks();
                self.written()?;
                self.skip_blanks();
                if !self.takes("|") {
                    break;
                }
            }
            self.expect(")")?;
            let start = self.state.clone();
            self.list()?;
            self.settle()?;
            after = after.or(&self.state, self.line)?;
            if self.takes(";;&") || self.takes(";&") {
                self.or_else(&start)?;
            } else if self.takes(";;") {
                self.state = start;
            } else {
                self.expect_keyword("esac")?;
                break;
            }
        }
        self.state = after;
        Ok(())
    }

    /// `[[ … ]]`, which counts as a command of that name.
    fn conditional(&mut self) -> Parsed {
        let (mut last, mut is_operand) = (Word::new(""), false);
        loop {
            self.skip_lines()?;
            if self.takes_keyword("]]") {
                self.push(vec![Word::new("[[")]);
                return Ok(());
            }
            if !self.sees_word() {
                self.next().filter(|mark| *mark != ';').ok_or(NO_BASH)?;
                continue;
            }
            let word = self.word()?;
            if std::mem::take(&mut is_operand) {
                self.evaluate(word.text())?;
            }
            match word.text() {
                "=~" => self.regular_expression()?,
                "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" => {
                    (self.line.evaluates, is_operand) = (true, true);
                    self.evaluate(last.text())?;
                }
                "-v" => self.line.evaluates = true,
                _ => {}
            }
            last = word;
        }
    }

    /// Here `|` is text, and so is all within parentheses.
    fn regular_expression(&mut self) -> Parsed {
        self.skip_blanks();
        loop {
            if self.takes("(") {
                self.enclosed('(', ')', false)?;
            } else if self.sees_word() {
                self.word()?;
            } else if !self.takes("|") {
                return Ok(());
            }
        }
    }
}
