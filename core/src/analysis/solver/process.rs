//! cvc5 as a child process.
//!
//! SymCC's own runner needs a tokio runtime, whose signal handlers would be the host's problem, and
//! waits for ever. This one blocks on plain pipes, with a deadline.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use cedar_policy_symcc::solver::{Decision, DecisionWithModel, Solver, SolverError};

use crate::wording;

/// Follows each request, so that an answer's end is known and no answer is taken for another's.
const END: &str = "end of answer";
const LONGEST_ANSWER: u64 = 16 * 1024 * 1024;

/// Time beyond the solver's own limit, for it to start up or to give up.
const GRACE: Duration = Duration::from_secs(5);

/// After this many questions that it could not settle, it is asked no more.
const MOST_UNSETTLED: usize = 3;

pub(super) struct Cvc5 {
    /// Its name and version.
    pub(super) name: String,
    child: Child,
    requests: Sender<Vec<u8>>,
    answers: Receiver<String>,
    /// The next request, as SymCC writes it.
    script: Vec<u8>,
    limit: Duration,
    unsettled: usize,
    failure: Option<String>,
}

impl Cvc5 {
    /// The first of these commands that works, or else why the first did not.
    pub(super) fn start(commands: &[Vec<OsString>], limit: Duration) -> Result<Self, String> {
        let mut first_failure = None;
        for command in commands {
            match Self::spawn(command, limit).and_then(Self::greeted) {
                Ok(solver) => return Ok(solver),
                Err(cause) => first_failure.get_or_insert(cause),
            };
        }
        Err(first_failure.unwrap_or_default())
    }

    /// Why it answers no more.
    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Drops a request that was not written to its end.
    pub(super) fn discard_script(&mut self) {
        self.script.clear();
    }

    fn spawn(command: &[OsString], limit: Duration) -> Result<Self, String> {
        let (program, arguments) = command.split_first().ok_or("the solver's command is empty")?;
        let unstarted = |cause: std::io::Error| match cause.kind() {
            std::io::ErrorKind::NotFound => format!("the solver `{}` was not found", program.display()),
            _ => format!("the solver `{}` did not start ({cause})", program.display()),
        };
        let child = Command::new(program)
            .args(arguments)
            .args(["--lang=smt2", "--strings-exp", &format!("--tlimit-per={}", limit.as_millis())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(unstarted)?;
        let ((requests, to_write), (read, answers)) = (mpsc::channel(), mpsc::sync_channel(1));
        let (name, script) = (String::new(), Vec::new());
        let mut solver = Self { name, child, requests, answers, script, limit, unsettled: 0, failure: None };
        // Either pipe can block for ever. The threads end when the pipes close.
        let pipes = solver.child.stdin.take().zip(solver.child.stdout.take());
        let (stdin, stdout) = pipes.ok_or("the solver has no pipes")?;
        let thread = || std::thread::Builder::new().name("cedargate-solver".to_owned());
        thread().spawn(move || write_requests(stdin, &to_write)).map_err(unstarted)?;
        thread().spawn(move || read_answers(stdout, &read)).map_err(unstarted)?;
        Ok(solver)
    }

    /// A program that gives one answer to everything is no solver.
    fn greeted(mut self) -> Result<Self, String> {
        let version = self.exchange("(get-info :version)")?;
        self.name = format!("cvc5 {}", wording::shortened(version.split('"').nth(1).unwrap_or_default()));
        for (claim, expected) in [("true", "sat"), ("false", "unsat")] {
            let answer = self.exchange(&format!("(reset)\n(set-logic ALL)\n(assert {claim})\n(check-sat)"))?;
            if answer.trim() != expected {
                return Err(self.fail_on(&answer));
            }
        }
        Ok(self)
    }

    /// Sends the script so far and then `last`, and waits for all that they print.
    fn exchange(&mut self, last: &str) -> Result<String, String> {
        let mut request = std::mem::take(&mut self.script);
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        request.extend(format!("{last}\n(echo \"{END}\")\n").into_bytes());
        let _ = self.requests.send(request);
        self.answers.recv_timeout(self.limit + GRACE).map_err(|cause| match cause {
            RecvTimeoutError::Timeout => self.fail(format!("the solver gave no answer within {:?}", self.limit)),
            RecvTimeoutError::Disconnected => self.fail("the solver ended without an answer".to_owned()),
        })
    }

    fn decision(&mut self) -> Result<Decision, String> {
        match self.exchange("(check-sat)")?.trim() {
            "sat" => Ok(Decision::Sat),
            "unsat" => Ok(Decision::Unsat),
            "unknown" => {
                self.unsettled += 1;
                let cause = format!("the solver answered `unknown`, with a time limit of {:?}", self.limit);
                Err(if self.unsettled < MOST_UNSETTLED { cause } else { self.fail(cause) })
            }
            other => Err(self.fail_on(other)),
        }
    }

    fn fail_on(&mut self, answer: &str) -> String {
        self.fail(format!("the solver answered `{}`", wording::shortened_to(answer.trim(), 200).escape_debug()))
    }

    fn fail(&mut self, cause: String) -> String {
        self.end();
        self.failure.insert(cause).clone()
    }

    fn end(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Cvc5 {
    fn drop(&mut self) {
        self.end();
    }
}

impl Solver for Cvc5 {
    fn smtlib_input(&mut self) -> &mut (dyn tokio::io::AsyncWrite + Unpin + Send) {
        &mut self.script
    }

    async fn enable_models(&mut self) -> Result<(), SolverError> {
        self.script.extend(b"(set-option :produce-models true)\n");
        Ok(())
    }

    async fn check_sat(&mut self) -> Result<Decision, SolverError> {
        self.decision().map_err(SolverError::Solver)
    }

    async fn check_sat_with_model(&mut self) -> Result<DecisionWithModel, SolverError> {
        let answer = match self.decision() {
            Ok(Decision::Sat) => self.exchange("(get-model)").map(|model| DecisionWithModel::Sat { model }),
            Ok(Decision::Unsat) => Ok(DecisionWithModel::Unsat),
            Ok(Decision::Unknown) => Ok(DecisionWithModel::Unknown),
            Err(cause) => Err(cause),
        };
        answer.map_err(SolverError::Solver)
    }
}

fn write_requests(mut stdin: ChildStdin, requests: &Receiver<Vec<u8>>) {
    let _ = requests.iter().try_for_each(|request| stdin.write_all(&request));
}

fn read_answers(stdout: ChildStdout, answers: &mpsc::SyncSender<String>) {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut answer = String::new();
        let is_end = |line: &String| line.trim().trim_matches('"') == END;
        let mut lines = stdout.by_ref().take(LONGEST_ANSWER).lines().map_while(Result::ok);
        let is_whole = lines.any(|line| {
            answer.extend([line.as_str(), "\n"].into_iter().filter(|_| !is_end(&line)));
            is_end(&line)
        });
        // What it said before it ended can name the cause. It must not pass for a decision.
        if !is_whole && !answer.is_empty() {
            let _ = answers.send(answer + "and then nothing");
            return;
        }
        if !is_whole || answers.send(answer).is_err() {
            return;
        }
    }
}
