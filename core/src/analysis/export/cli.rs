//! The `cedar-cli` stage: Cedar's official command validates the export and runs its tests.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::cedar::{self, TESTS};
use super::{POLICIES, SCHEMA};
use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::plan::Plan;
use crate::wording;
use crate::wording::counted;

const TIME_LIMIT: Duration = Duration::from_secs(300);
const TIME_VARIABLE: &str = "CEDARGATE_CEDAR_SECONDS";

/// Bytes that are read from the end of its output, where the outcome is.
const OUTPUT_BYTES: u64 = 16 * 1024 * 1024;

/// The command's exit codes for a test that fails, and for policies that do not validate.
const FAILED: i32 = 1;
const INVALID: i32 = 3;

/// A policy that does not validate, and a test that it fails.
const CONTROL: [(&str, &str); 3] = [
    (SCHEMA, "entity E; action a appliesTo { principal: E, resource: E };"),
    (POLICIES, r#"permit (principal, action, resource) when { 1 < "two" };"#),
    (
        TESTS,
        r#"[{"request": {"principal": "E::\"e\"", "action": "Action::\"a\"", "resource": "E::\"e\"", "context": {}},
            "entities": [], "decision": "allow", "reason": [], "num_errors": 0}]"#,
    ),
];

/// Says what the command showed, or refuses the draft.
pub(crate) fn stage(program: &OsStr, draft: &Draft, plan: &Plan) -> Result<String> {
    let (export, tests) = cedar::export(draft, plan)?;
    let run = || {
        let folder = tempfile::tempdir().map_err(|cause| format!("cannot make a folder for the Cedar CLI: {cause}"))?;
        let cli = Cli { program, folder: folder.path(), limit: time_limit()? };
        let version = cli.identify()?;
        cli.write(export.files())?;
        cli.agree(tests)?;
        Ok(format!("{version} validates the policies, and passes {}", counted(tests, "test", "tests")))
    };
    run().map_err(|cause: Diagnostic| Error::new(ErrorKind::Proof, cause))
}

fn time_limit() -> Result<Duration, String> {
    let Some(text) = std::env::var_os(TIME_VARIABLE).filter(|text| !text.is_empty()) else { return Ok(TIME_LIMIT) };
    let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| format!("{TIME_VARIABLE} is no number of seconds"))
}

struct Cli<'a> {
    program: &'a OsStr,
    folder: &'a Path,
    limit: Duration,
}

/// How one run ended, and what it printed.
struct Ran {
    status: ExitStatus,
    output: String,
}

impl Cli<'_> {
    /// Its name and version, once it has refused what it must. A program that passes everything shows nothing.
    fn identify(&self) -> Result<String, Diagnostic> {
        let version = self.run("--version", &[])?;
        let name = version.output.trim();
        if !version.status.success() || !name.starts_with("cedar-policy-cli ") {
            return Err(version.refusal(format!("`{}` is not the Cedar CLI", self.program.display())));
        }
        self.write(CONTROL)?;
        let validated = self.validate()?;
        if validated.status.code() != Some(INVALID) {
            return Err(validated.refusal("the Cedar CLI did not refuse a policy that is ill-typed on purpose"));
        }
        let tested = self.test()?;
        if tested.status.code() != Some(FAILED) || !tested.counts(0, 1) {
            return Err(tested.refusal("the Cedar CLI did not fail a test that is wrong on purpose"));
        }
        Ok(wording::shortened(name))
    }

    fn agree(&self, tests: usize) -> Result<(), Diagnostic> {
        let validated = self.validate()?;
        if !validated.status.success() || !validated.output.contains("policy set validation passed") {
            return Err(validated.refusal("the Cedar CLI did not validate the policies"));
        }
        let tested = self.test()?;
        if !tested.status.success() || !tested.counts(tests, 0) {
            return Err(tested.refusal(format!("the Cedar CLI did not pass all {}", counted(tests, "test", "tests"))));
        }
        Ok(())
    }

    fn validate(&self) -> Result<Ran, Diagnostic> {
        self.run("validate", &[("--policies", POLICIES), ("--schema", SCHEMA)])
    }

    /// Given a schema, the command would validate all the policies again for each test, and fail it on a warning.
    fn test(&self) -> Result<Ran, Diagnostic> {
        self.run("run-tests", &[("--policies", POLICIES), ("--tests", TESTS)])
    }

    fn write<'f>(&self, files: impl IntoIterator<Item = (&'f str, &'f str)>) -> Result<(), String> {
        let written = files.into_iter().try_for_each(|(name, text)| fs::write(self.folder.join(name), text));
        written.map_err(|cause| format!("cannot write the files for the Cedar CLI: {cause}"))
    }

    fn run(&self, action: &str, files: &[(&str, &str)]) -> Result<Ran, Diagnostic> {
        let mut command = Command::new(self.program);
        command.arg(action).env("CEDAR_ERROR_FORMAT", "plain").env("NO_COLOR", "1").env_remove("FORCE_COLOR");
        for (flag, name) in files {
            command.arg(flag).arg(self.folder.join(name));
        }
        let name = self.program.display();
        match run_within(command, self.folder, self.limit) {
            Ok(Some(ran)) => Ok(ran),
            Ok(None) => Err(Diagnostic::error(format!("`{name} {action}` did not end within {:?}", self.limit))
                .with_help(format!("for a large draft, allow more seconds in {TIME_VARIABLE}"))),
            Err(cause) => Err(Diagnostic::error(format!("cannot run the Cedar CLI, `{name}`: {cause}"))
                .with_help("install it with `cargo install --locked cedar-policy-cli`, or give its path")),
        }
    }
}

/// `None` if it had to be ended. Its output goes to a file, as a pipe could block either side.
fn run_within(mut command: Command, folder: &Path, limit: Duration) -> io::Result<Option<Ran>> {
    let mut output = tempfile::tempfile_in(folder)?;
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
    let ended = wait(&mut child, limit);
    let _ = child.kill();
    let _ = child.wait();
    ended?.map(|status| Ok(Ran { status, output: end_of(&mut output)? })).transpose()
}

fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        match child.try_wait()? {
            None if started.elapsed() < limit => std::thread::sleep(Duration::from_millis(5)),
            status => return Ok(status),
        }
    }
}

fn end_of(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Ran {
    fn counts(&self, passed: usize, failed: usize) -> bool {
        self.output.lines().last() == Some(&format!("results: {passed} passed, {failed} failed"))
    }

    /// An error with how the command ended, and the first lines that tell of no test that passed.
    fn refusal(&self, cause: impl std::fmt::Display) -> Diagnostic {
        let error = Diagnostic::error(format!("{cause} ({})", self.status));
        let lines = self.output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.ends_with("... ok"));
        let lines: Vec<_> = lines.take(12).map(|line| wording::shortened_to(line, 300)).collect();
        if lines.is_empty() { error } else { error.with_help(format!("it printed:\n{}", lines.join("\n"))) }
    }
}
