//! A proxy whose server is two named pipes, so that a test sees each line that reaches either end.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Scratch;

pub(super) const ALL: &str = "Any agent may call any tool.";

pub(super) struct End {
    out: Option<Box<dyn Write>>,
    lines: Receiver<String>,
}

pub(super) struct Ends {
    pub(super) client: End,
    pub(super) server: End,
    /// What the server lists.
    pub(super) tools: Value,
    process: Child,
}

impl End {
    pub(super) fn new(out: impl Write + 'static, input: impl Read + Send + 'static) -> Self {
        let (read, lines) = channel();
        let input = BufReader::new(input);
        std::thread::spawn(move || input.lines().map_while(Result::ok).try_for_each(|line| read.send(line)));
        Self { out: Some(Box::new(out)), lines }
    }

    pub(super) fn say(&mut self, line: impl ToString) {
        self.out.as_mut().unwrap().write_all(format!("{}\n", line.to_string()).as_bytes()).unwrap();
    }

    pub(super) fn reply(&mut self, request: &Value, result: Value) {
        self.say(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    #[track_caller]
    pub(super) fn line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(120)).unwrap()
    }

    #[track_caller]
    pub(super) fn next(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    pub(super) fn close(&mut self) {
        self.out = None;
    }
}

impl Ends {
    pub(super) fn new(scratch: &Scratch, rules: &str, flags: &[&str]) -> Self {
        scratch.write("rules.txt", rules);
        for pipe in ["to", "from"].map(|name| scratch.path(name)) {
            let _ = std::fs::remove_file(&pipe);
            assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
        }
        let server = ["--", "sh", "-c", "exec 3<&0; cat <&3 >to & exec cat <from"];
        let mut command = scratch.command(&[&["proxy", "--rules", "rules.txt"], flags, &server].concat());
        command.env("XDG_STATE_HOME", scratch.path("home")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.stderr(File::create(scratch.path("stderr")).unwrap()).spawn().unwrap();
        let client = End::new(process.stdin.take().unwrap(), process.stdout.take().unwrap());
        let server = End::new(File::create(scratch.path("from")).unwrap(), File::open(scratch.path("to")).unwrap());
        let amount = json!({"type": "object", "properties": {"amount": {"type": "number"}}});
        let tools = json!([{"name": "refund", "description": "Refunds.", "inputSchema": amount}, {"name": "lookup"}]);
        Self { client, server, tools, process }
    }

    /// Sends a request about tools, and gives the proxy the listing that it then asks for.
    #[track_caller]
    pub(super) fn send(&mut self, line: impl ToString) {
        self.client.say(line);
        let listing = self.server.next();
        assert_eq!(listing["method"], "tools/list");
        self.server.reply(&listing, json!({"tools": self.tools}));
    }

    #[track_caller]
    pub(super) fn list(&mut self) -> Value {
        self.send(request(0, "tools/list", json!({})));
        self.client.next()
    }

    /// The client's result, of a call that must reach the server and is given `result` there.
    #[track_caller]
    pub(super) fn runs(&mut self, params: Value, result: Value) -> Value {
        self.send(request(1, "tools/call", params));
        let call = self.server.next();
        assert_eq!(call["method"], "tools/call");
        self.server.reply(&call, result);
        self.client.next()["result"].take()
    }

    /// The text of the tool error for a call that must not reach the server.
    #[track_caller]
    pub(super) fn stops(&mut self, params: Value) -> String {
        self.send(request(1, "tools/call", params));
        self.was_stopped()
    }

    #[track_caller]
    pub(super) fn was_stopped(&mut self) -> String {
        let response = self.client.next();
        assert_eq!(response["result"]["isError"], true, "{response}");
        self.server_got_nothing();
        response["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn server_got_nothing(&mut self) {
        let mark = json!({"jsonrpc": "2.0", "method": "notifications/mark"});
        self.client.say(&mark);
        assert_eq!(self.server.next(), mark);
    }

    pub(super) fn shake_hands(&mut self, capabilities: Value) {
        self.client.say(request(0, "initialize", json!({"capabilities": capabilities})));
        let hello = self.server.next();
        self.server.reply(&hello, json!({}));
        self.client.next();
    }

    pub(super) fn exit_code(&mut self) -> Option<i32> {
        self.client.close();
        self.server.close();
        self.process.wait().unwrap().code()
    }
}

impl Drop for Ends {
    fn drop(&mut self) {
        self.exit_code();
    }
}

/// What the proxy has told its user.
pub(super) fn stderr(scratch: &Scratch) -> String {
    std::fs::read_to_string(scratch.path("stderr")).unwrap()
}

/// The arguments that a command suggests for the proxy, when it is run with none.
pub(super) fn suggested(scratch: &Scratch, command: &str) -> String {
    let mut bare = scratch.command(&[command]);
    let ran = bare.env("XDG_STATE_HOME", scratch.path("home")).env_remove("CEDARGATE_STORE").output().unwrap();
    let said = String::from_utf8(ran.stderr).unwrap();
    assert!(!ran.status.success() && said.contains("rules.txt` and the server `local`"), "{said}");
    said.lines().find_map(|line| line.trim().strip_prefix("cedargate ")).unwrap().to_owned()
}

pub(super) fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(super) fn refund(amount: u32) -> Value {
    json!({"name": "refund", "arguments": {"amount": amount}})
}

pub(super) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// The parameters with these too.
pub(super) fn with(mut params: Value, more: Value) -> Value {
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

/// The parameters as a client with elicitation sends them under the newest protocol.
pub(super) fn stateless(params: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    with(params, json!({"_meta": meta}))
}
