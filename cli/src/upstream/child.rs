//! An MCP server as a child process, which ends with the command, as does whatever it started.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{Sender, UnboundedReceiver};

use super::{Heard, Stderr};
use crate::jsonrpc::{self, Message};

const POLL: Duration = Duration::from_millis(20);
/// How long the server has to end, when its input closes and again when it is asked to.
const GRACE: Duration = Duration::from_secs(1);
const LAST_WORDS_BYTES: usize = 2_000;

pub(super) struct Child {
    process: process::Child,
    is_stopped: bool,
    /// The end of its standard error, once that closes.
    last_words: std::sync::mpsc::Receiver<Vec<u8>>,
}

impl Child {
    pub(super) fn start(
        words: &[OsString],
        stderr: Stderr,
        mut unsent: UnboundedReceiver<Option<Message>>,
        hear: Sender<Heard>,
    ) -> Result<Self, String> {
        let (program, arguments) = words.split_first().ok_or("no command was given")?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(if stderr == Stderr::Kept { Stdio::piped() } else { Stdio::inherit() });
        command.env_remove("CEDARGATE_KEY").env_remove("CEDARGATE_CLASSIFIER_KEY").env_remove("CEDARGATE_STORE");
        // Launchers such as `npx` start the server as a child of their own, so a whole group is ended.
        // The terminal's signals do not reach that group.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.spawn().map_err(|cause| format!("cannot start `{}`: {cause}", program.display()))?;

        // Each pipe has a thread, as any of them can block for ever.
        if let Some(mut pipe) = process.stdin.take() {
            let mut messages = std::iter::from_fn(move || unsent.blocking_recv().flatten());
            thread::spawn(move || messages.try_for_each(|it| pipe.write_all(format!("{}\n", it.text()).as_bytes())));
        }
        if let Some(pipe) = process.stdout.take() {
            thread::spawn(move || hear.blocking_send(Heard::Ended(read(pipe, &hear))).is_ok());
        }
        let (said, last_words) = std::sync::mpsc::channel();
        if let Some(pipe) = process.stderr.take() {
            thread::spawn(move || said.send(end_of(pipe)));
        }
        Ok(Self { process, is_stopped: false, last_words })
    }

    /// Ends the server. It gives its status if it failed by itself, and what it printed last.
    pub(super) fn ending(mut self) -> String {
        let status = self.stop().filter(|status| !status.success()).map(|status| format!(" ({status})"));
        let words = self.last_words.recv_timeout(GRACE).unwrap_or_default();
        match (status.unwrap_or_default(), String::from_utf8_lossy(&words).trim()) {
            (status, "") => status,
            (status, words) => format!("{status}. It printed:\n{words}"),
        }
    }

    fn stop(&mut self) -> Option<process::ExitStatus> {
        if std::mem::replace(&mut self.is_stopped, true) {
            return None;
        }
        let status = self.wait_briefly();
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let group = Pid::from_child(&self.process);
            if kill_process_group(group, Signal::TERM).is_ok() {
                self.wait_briefly();
                let _ = kill_process_group(group, Signal::KILL);
            }
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
        status
    }

    fn wait_briefly(&mut self) -> Option<process::ExitStatus> {
        let deadline = Instant::now() + GRACE;
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        self.process.try_wait().ok().flatten()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Passes on all of the server's output, and says why it ended.
fn read(pipe: impl Read, hear: &Sender<Heard>) -> String {
    for line in jsonrpc::lines(pipe) {
        match line {
            Ok(line) => Heard::all_in(&line).for_each(|heard| drop(hear.blocking_send(heard))),
            Err(cause) => return cause.to_string(),
        }
    }
    "it ended without an answer".to_owned()
}

fn end_of(mut pipe: impl Read) -> Vec<u8> {
    let (mut end, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = pipe.read(&mut chunk) {
        end.extend_from_slice(&chunk[..length]);
        end.drain(..end.len().saturating_sub(LAST_WORDS_BYTES));
    }
    end
}
