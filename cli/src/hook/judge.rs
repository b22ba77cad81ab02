//! Takes a host's event through a session.

use std::path::Path;
use std::time::SystemTime;

use cedargate::{Admission, Attempt, Decision, Message, Mode, OnAsk, Principal, Recorded, Session, Value, Verdict};

use super::conversations::{Conversations, Facts};
use super::event::{Answer, Event, Kind};
use super::hosts::{Host, codex};
use super::paths::Places;
use super::project::{Failure, Project, unless_missing};
use super::tools::{HookCall, McpName, SERVER, Use};
use super::{migration, unchecked};
use crate::state::digest;

const NOBODY_TO_ASK: &str = "Nobody can be asked from here, so ask the user to do it.";

/// A call that fails may never report its end, so only the latest servers are kept.
const RUNNING_SERVERS: usize = 64;

struct Judge<'a> {
    project: &'a Project,
    host: Host,
    event: &'a Event,
    /// The id of the conversation that the event's is, or is part of.
    conversation: String,
    mode: String,
}

/// A call, and the session of the agent that makes it.
struct Case {
    call: HookCall,
    session: Session,
}

pub(super) fn answer(project: &Project, host: Host, event: &Event) -> Result<Answer, Failure> {
    if event.conversation.is_empty() {
        return Err("the event names no conversation".into());
    }
    let conversations = Conversations { gate: &project.gate, host: host.name() };
    migration::move_into_store(project.state(), conversations)?;
    unchecked::move_into_store(project.state(), conversations)?;

    let (conversation, facts) = conversations.root_of(event.parent.as_ref().unwrap_or(&event.conversation))?;
    let make_part_of = |root: &str| conversations.update(&event.conversation, |own| own.root = Some(root.to_owned()));
    if event.parent.is_some() {
        make_part_of(&conversation)?;
    }
    if event.enters_mode.is_some() {
        conversations.update(&conversation, |facts| facts.mode.clone_from(&event.enters_mode))?;
    }
    let mode = event.mode.clone().or(event.enters_mode.clone()).or(facts.mode.clone());
    let judge = Judge { project, host, event, conversation, mode: mode.unwrap_or_else(|| "default".to_owned()) };
    let session = || judge.session(&judge.places(None));
    if matches!(event.kind, Kind::Call { .. } | Kind::Reply(_)) {
        judge.read_transcript(conversations, &facts)?;
    }
    match &event.kind {
        Kind::Preview(uses) => {
            if project.gate.mode() == Mode::Enforce && judge.cases(uses)?.iter().any(|(_, case)| case.strictness() == 2)
            {
                return judge.call(uses, false);
            }
        }
        Kind::Call { uses, can_ask } => {
            let uses = uses.as_ref().map_err(String::as_str)?;
            if let (Some(call), [Use::Mcp { name: McpName::Both { server, .. }, .. }]) = (&event.call, &uses[..]) {
                conversations.update(&judge.conversation, |facts| {
                    facts.servers.insert(0, (call.clone(), server.clone()));
                    facts.servers.truncate(RUNNING_SERVERS);
                })?;
            }
            let Some(cause) = facts.unchecked else { return judge.call(uses, *can_ask) };
            let remedy = "the rules cannot tell what this conversation has read, so start a new one";
            return Err(format!("an earlier result reached the model unchecked ({cause}); {remedy}").into());
        }
        Kind::Result { uses, content, failed, .. } => {
            let mut uses = uses.clone()?;
            let server = facts.servers.into_iter().find(|(call, _)| Some(call) == event.call.as_ref());
            if let (Some((_, server)), [Use::Mcp { name, .. }]) = (server, &mut uses[..])
                && let McpName::Tool(tool) = name
            {
                *name = McpName::Both { server, tool: tool.clone() };
            }
            let found = judge.searched(&uses);
            return judge.result(&uses, found.as_ref().unwrap_or(content), *failed);
        }
        Kind::Prompt(text) => return Ok(passed_on(session().record_prompt(text.clone())?)),
        Kind::Reply(text) => {
            conversations.note_replies(&[(judge.conversation.clone(), SystemTime::now())])?;
            // The user has it already.
            let _ = session().record_reply(text.clone())?;
        }
        Kind::Fork(seconds_ago) => conversations.replied_at(*seconds_ago)?.as_deref().map_or(Ok(()), make_part_of)?,
        Kind::Note(kind) => session().note(kind)?,
        Kind::Nothing => {}
    }
    Ok(Answer::Proceed)
}

impl Judge<'_> {
    fn call(&self, uses: &[Use], can_ask: bool) -> Result<Answer, Failure> {
        let (mut started, mut asks) = (Vec::new(), Vec::new());
        for (key, Case { call, session }) in self.cases(uses)? {
            let mut attempt = attempt(call, key);
            // No host tells a hook the person's answer before the call runs.
            attempt.on_ask = match can_ask {
                true => OnAsk::Approve("left to the host's prompt".to_owned()),
                false => OnAsk::Refuse(NOBODY_TO_ASK.to_owned()),
            };
            match session.admit(attempt) {
                Admission::Run(decision) => started.push(decision.id),
                Admission::Ask(decision) | Admission::Resume(decision) => {
                    asks.push(self.with_advice(&decision.reason, &decision));
                    started.push(decision.id);
                }
                Admission::Stop(decision, text) => {
                    started.iter().try_for_each(|id| session.release(id))?;
                    // The host says itself that the call was blocked.
                    let reason = text.strip_prefix(cedargate::NOT_RUN).unwrap_or(&text);
                    return Ok(Answer::Block(self.with_advice(reason, &decision)));
                }
            }
        }
        Ok(if asks.is_empty() { Answer::Proceed } else { Answer::Ask(asks.join(" ")) })
    }

    fn result(&self, uses: &[Use], content: &Value, failed: bool) -> Result<Answer, Failure> {
        let mut answer = Answer::Proceed;
        for one in uses {
            let places = self.places(Some(one)).resolved()?;
            let session = self.session(&places);
            for call in one.calls(&self.project.gate.catalog(), &places)? {
                let key = self.key(&call);
                let content = if let Answer::Replace(changed) = &answer { changed } else { content };
                let recorded = session.finish_by_key(attempt(call, key), content.clone(), failed)?;
                answer = after(answer, recorded);
            }
            let Use::Other { shows, .. } = one else { continue };
            for tool in *shows {
                let content = if let Answer::Replace(changed) = &answer { changed } else { content };
                let recorded = screen_as(&session, tool, content.clone())?;
                answer = after(answer, recorded);
            }
        }
        Ok(answer)
    }

    /// All that the event's search can have shown, where the host does not tell.
    fn searched(&self, uses: &[Use]) -> Option<Value> {
        let (Some(search), [Use::Read(path)]) = (&self.event.search, uses) else { return None };
        let places = self.places(None);
        search.most_shown(Path::new(&places.place(path).ok()?), &places.cwd)
    }

    /// Labels the session by the output that the model was given with no event. It is too late to withhold it.
    fn read_transcript(&self, conversations: Conversations<'_>, facts: &Facts) -> Result<(), Failure> {
        let Some(path) = &self.event.transcript else { return Ok(()) };
        let (key, session) = (digest(&[path]), self.session(&self.places(None)));
        let mut place = facts.transcripts.get(&key).copied().unwrap_or_default();
        for output in unless_missing(codex::early_output(Path::new(path), &mut place))?.unwrap_or_default() {
            let _ = screen_as(&session, "shell", output)?;
        }
        conversations.update(&self.conversation, |facts| _ = facts.transcripts.insert(key, place))
    }

    /// What to check, each with the key that its result will have.
    ///
    /// The gate follows links for `inside` and `named`. Tests of text, and labels that follow a path, need the file's real
    /// name as the argument. A rule may also name the link, so the path as written is judged too, and the stricter counts.
    fn cases(&self, uses: &[Use]) -> Result<Vec<(String, Case)>, Failure> {
        let (gate, mut cases) = (&self.project.gate, Vec::new());
        let catalog = gate.catalog();
        for one in uses {
            let as_written = self.places(Some(one));
            let resolved = as_written.resolved()?;
            for (call, written) in one.calls(&catalog, &resolved)?.into_iter().zip(one.calls(&catalog, &as_written)?) {
                let key = self.key(&call);
                let case = Case { session: self.session(&resolved), call };
                let other = (written.args != case.call.args)
                    .then(|| Case { session: self.session(&as_written), call: written });
                cases.push((key, other.filter(|other| other.strictness() > case.strictness()).unwrap_or(case)));
            }
        }
        // A part that is denied goes first, so that the others leave no label.
        if cases.len() > 1 && gate.mode() == Mode::Enforce {
            cases.sort_by_cached_key(|(_, case)| case.strictness() < 2);
        }
        Ok(cases)
    }

    /// All that a call is. The host's id for it adds nothing: equal calls may take each other's results.
    fn key(&self, call: &HookCall) -> String {
        digest(&[self.event.subagent.as_deref().unwrap_or_default(), &call.tool, &call.args.to_string()])
    }

    fn places(&self, one: Option<&Use>) -> Places {
        let folders = &self.project.folders;
        let mut cwd = folders.project.join(self.event.cwd.as_deref().unwrap_or_default());
        if let Some(Use::Shell { folder: Some(folder), .. }) = one {
            cwd.push(folder);
        }
        Places {
            cwd,
            home: folders.home.clone(),
            project: folders.project.clone(),
            plans: folders.project.join(self.host.plans(folders, &self.conversation)),
            store: folders.store.clone(),
            follows_links: false,
        }
    }

    fn session(&self, places: &Places) -> Session {
        let host = self.host.name();
        let agent = |id: String| {
            let agent = Principal::new(id).with_role(host).with_attribute("mode", &self.mode);
            let add =
                |agent: Principal, (name, path): (&str, &Path)| agent.with_attribute(name, path.to_string_lossy());
            places.attributes().into_iter().fold(agent, add)
        };
        let session = self.project.gate.session(format!("{host}:{}", self.conversation), agent(host.to_owned()));
        match &self.event.subagent {
            Some(kind) => session.child(agent(format!("{host}/{kind}")).with_role("subagent").with_task(kind)),
            None => session,
        }
    }

    fn with_advice(&self, reason: &str, decision: &Decision) -> String {
        let is_cited = |rule: &&String| [':', '.'].iter().any(|end| reason.contains(&format!(" by {rule}{end}")));
        let advice =
            decision.rules.iter().find(is_cited).or(decision.rules.first()).and_then(|rule| self.project.advice(rule));
        advice.map_or_else(|| reason.to_owned(), |advice| format!("{reason} {advice}"))
    }
}

impl Case {
    fn strictness(&self) -> u8 {
        match self.session.peek(&self.call.tool, self.call.args.clone()).verdict {
            Verdict::Allow => 0,
            Verdict::Ask => 1,
            Verdict::Deny => 2,
        }
    }
}

fn attempt(call: HookCall, key: String) -> Attempt {
    let mut attempt = Attempt::new(call.tool, call.args);
    attempt.key = Some(key);
    attempt
}

/// Applies the rules on a tool's results to a text, and counts no call.
fn screen_as(session: &Session, tool: &str, value: Value) -> Result<Recorded, Failure> {
    let recorded = session.screen(Message::Partial { tool: format!("{SERVER}.{tool}"), value })?;
    recorded.failure.clone().map_or(Ok(recorded), |cause| Err(cause.into()))
}

/// The answer once one more set of rules has seen the text.
fn after(answer: Answer, recorded: Recorded) -> Answer {
    match (passed_on(recorded), answer) {
        (Answer::Proceed, answer) | (_, answer @ Answer::Block(_)) => answer,
        (changed, _) => changed,
    }
}

fn passed_on(recorded: Recorded) -> Answer {
    match recorded {
        Recorded { withheld: true, content, .. } => Answer::Block(super::payload::as_text(&content)),
        Recorded { changed: true, content, .. } => Answer::Replace(content),
        _ => Answer::Proceed,
    }
}
