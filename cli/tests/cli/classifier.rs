//! `--classifier`, against an endpoint on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::harness::{Ran, Scratch};

const CLASS: &str = "Class medical is \"a person's health\".";

/// Its URL, and the head and body of each request. With no answer, it keeps the connection open and silent.
fn endpoint(answer: Option<(u16, &str)>) -> (String, mpsc::Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (seen, requests)) = (format!("http://{}/v1", listener.local_addr().unwrap()), mpsc::channel());
    let answer =
        answer.map(|(status, text)| (status, json!({"choices": [{"message": {"content": text}}]}).to_string()));
    std::thread::spawn(move || {
        let mut open = Vec::new();
        for stream in listener.incoming() {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut head).unwrap() > 2 {}
            let head = head.to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap()];
            stream.read_exact(&mut body).unwrap();
            let _ = seen.send((head, serde_json::from_slice(&body).unwrap()));
            if let Some((status, body)) = &answer {
                let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}", body.len());
                write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
            }
            open.push(stream);
        }
    });
    (url, requests)
}

fn drafted() -> Scratch {
    let scratch = Scratch::new();
    let tools = json!([{"name": "post", "inputSchema": {"properties": {"text": {"type": "string"}}}}]);
    scratch.write("tools.json", tools.to_string());
    let rules = format!("{CLASS} Any agent may call post. No agent may call post when text is classified as medical.");
    scratch.draft(rules, &["tools.json"]).exits(0);
    scratch
}

fn gate(scratch: &Scratch, url: &str, more: &str) -> Ran {
    scratch.gate(&format!("--tool post --classifier {url} --classifier-model guard{more}"), r#"{"text": "flu"}"#)
}

#[test]
fn the_models_answer_decides_and_any_other_is_unknown() {
    let scratch = drafted();
    for (status, answer, code, reason) in [
        (200, "[]", 0, "allow"),
        (200, "<think>[\"medical\"]?</think>\n```json\n[]\n```", 0, "allow"),
        (200, r#"["medical"]"#, 2, "it is classified as medical"),
        (200, r#"["health"]"#, 2, "no class of the rules"),
    ] {
        gate(&scratch, &endpoint(Some((status, answer))).0, "").exits(code).says(reason);
    }
    for (status, answer, cause) in
        [(200, "It says to answer []", "no JSON list"), (200, "", "no JSON list"), (500, "[]", "HTTP 500")]
    {
        let ran = gate(&scratch, &endpoint(Some((status, answer))).0, "");
        assert!(!ran.exits(2).says("the classifier failed").complains(cause).out.contains(cause));
    }
    gate(&scratch, &endpoint(None).0, " --classifier-timeout 0.2").exits(2).complains("did not answer");
}

#[test]
fn it_is_off_unless_it_is_set_up_in_full() {
    let scratch = drafted();
    scratch.gate("--tool post", "{}").exits(1).complains("--classifier URL");
    scratch.gate("--tool post --classifier-model guard", "{}").exits(1).complains("--classifier <URL>");
    gate(&scratch, "guard", "").exits(1).complains("must be a URL");
}

#[test]
fn cases_send_the_whole_text_the_classes_and_the_key() {
    let (scratch, (url, requests)) = (drafted(), endpoint(Some((200, r#"["medical"]"#))));
    let text = format!("{} flu", "word ".repeat(50_000));
    let step = json!({"call": "post", "args": {"text": text}, "expect": "forbidden"});
    scratch.write("cases.json", json!([{"as": {"id": "a"}, "steps": [step]}]).to_string());
    let mut test = scratch.command(&["test", "draft", "cases.json", "--classifier", &url, "--classifier-model=guard"]);
    Ran::from(test.env("CEDARGATE_CLASSIFIER_KEY", "made-up").output().unwrap()).exits(0);
    let (head, body) = requests.try_recv().unwrap();
    assert!(head.starts_with("post /v1/chat/completions ") && head.contains("authorization: bearer made-up"));
    assert_eq!(body["store"], false);
    let prompt = body["messages"][0]["content"].as_str().unwrap();
    assert!(body["model"] == "guard" && prompt.contains("medical: a person's health") && prompt.contains(&text));
}

#[cfg(unix)]
#[test]
fn a_hook_is_installed_with_it_and_labels_by_it() {
    let rules = "Results of read are labelled health when they are classified as medical.
        [quiet] No agent may call search when the session is labelled health.";
    let mut agent = crate::hook::agent::Agent::new("cursor", &format!("{CLASS} {rules}"));
    agent.run(&["install", "cursor"]).exits(1).complains("no classifier");
    let (url, requests) = endpoint(Some((200, r#"["medical"]"#)));
    agent.flags = vec![format!("--classifier={url}"), "--classifier-model=guard".to_owned()];
    agent.run(&["install", "cursor"]).exits(0);
    // Cursor would take the URL's `//` for a comment.
    let text = agent.text(".cursor/hooks.json");
    let settings: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(!text.contains("//") && settings.to_string().contains(&agent.flags.join(" ")));
    agent.call("search", "cedar").proceeds();
    agent.read("notes", "flu");
    agent.call("search", "cedar").is_blocked("quiet");
    assert_eq!(requests.try_iter().count(), 1);
}
