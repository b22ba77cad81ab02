//! Paths on a real disk: each is judged as written and as its symbolic links lead.
#![cfg(all(unix, feature = "content"))]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use cedargate::{Catalog, Gate, Options, Principal, Proven, Replay, Session};
use serde_json::json;

/// A project `app`, with links that stay in it and links that leave it.
struct Disk {
    folder: tempfile::TempDir,
    root: PathBuf,
}

impl Disk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["app/src/deep", "secrets/deep", "vault"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        for name in ["app/src/a", "secrets/a", "vault/key"] {
            fs::write(root.join(name), "").unwrap();
        }
        for (link, target) in [
            ("alias", "app"),
            ("app/near", "src"),
            ("app/down", "src/deep"),
            ("app/out", "../secrets"),
            ("app/far", "../secrets/deep"),
            ("app/dangling", "../secrets/new"),
            ("app/loop", "loop"),
            ("app/notes", ".env"),
            ("app/.env", "../vault/key"),
            ("app/an\u{303}o", "../secrets"),
            ("secrets/key", "../vault/key"),
        ] {
            symlink(target, root.join(link)).unwrap();
        }
        Self { folder, root }
    }

    /// `@` stands for the disk's root.
    fn at(&self, text: &str) -> String {
        text.replace('@', self.root.to_str().unwrap())
    }

    fn proven(&self, rules: &str) -> Proven {
        let tool = |name: &str, argument: &str, schema| json!({"name": name, "inputSchema": {"properties": {argument: schema}, "required": [argument]}});
        let text = || json!({"type": "string"});
        let tools = json!([
            tool("read", "path", text()),
            tool("moveFile", "path", text()),
            tool("read_all", "paths", json!({"type": "array", "items": text()})),
            tool("shell", "command", text()),
        ]);
        Proven::new(&cedargate::draft(&self.at(rules), &Catalog::from_value(tools).unwrap()).unwrap()).unwrap()
    }

    fn agent(&self) -> Principal {
        Principal::new("a").with_attribute("cwd", self.at("@/app"))
    }

    fn session(&self, rules: &str) -> Session {
        Gate::new(self.proven(rules), Options::default()).unwrap().session("s", self.agent())
    }

    fn expect(&self, rules: &str, tool: &str, allowed: &[&str], denied: &[&str]) {
        let session = self.session(rules);
        for (texts, expected) in [(allowed, true), (denied, false)] {
            for text in texts.iter().map(|text| self.at(text)) {
                let args = match tool {
                    "shell" => json!({"command": text}),
                    "read_all" => json!({"paths": ["src/a", text]}),
                    _ => json!({"path": text}),
                };
                let decision = session.check(tool, args);
                assert_eq!(decision.allowed, expected, "{text} under {rules}: {}", decision.reason);
                assert_ne!(decision.code, cedargate::Code::Error, "{}", decision.reason);
            }
        }
    }
}

#[test]
fn no_link_leads_out_of_a_granted_folder() {
    let long_name = "n".repeat(300);
    let allowed = ["src/a", "near/a", "near/new/new", "down/../a", "new/../src", "src/a/b", "@/app", &long_name];
    let denied = ["out", "out/a", "out/new/new", "dangling", "far/../a", "down/../../out/a", "new/../out/a", "loop"];
    let denied = [&denied[..], &["down/../out/a", "notes", "an\u{303}o/a", "@/secrets/a"]].concat();
    let disk = Disk::new();
    for (rule, tool) in [
        (r#"Any agent may call read when path is inside "@/app"."#, "read"),
        (r#"Any agent may call read when path is inside exactly "@/app"."#, "read"),
        (r#"Any agent may call read when path is inside the agent's cwd."#, "read"),
        (r#"Any agent may call read_all when every paths is inside "@/app"."#, "read_all"),
        (
            r#"Any agent may call read. Ningún agente puede llamar a read cuando path no está dentro de "@/app"."#,
            "read",
        ),
    ] {
        disk.expect(rule, tool, &allowed, &denied);
    }
    disk.expect(
        r#"Any agent may call read when path is inside "@/app" or "@/secrets"."#,
        "read",
        &["out/a"],
        &["notes"],
    );
}

#[test]
fn no_link_leads_into_a_banned_folder_or_name() {
    let disk = Disk::new();
    let ban = |test: &str| format!("Any agent may call read. No agent may call read when path is {test}.");
    let denied = ["out/a", "dangling", "far/../a", "out/key", "@/secrets/key", "loop"];
    disk.expect(&ban(r#"inside "@/secrets""#), "read", &["near/a", "notes", "/absent/here"], &denied);
    disk.expect(&ban(r#"inside "out""#), "read", &["src/a"], &["@/secrets/a"]);
    disk.expect(&ban(r#"named ".env""#), "read", &["near/a", "out/key"], &[".env", "notes", "@/alias/notes"]);
    disk.expect(&ban(r#"named "key""#), "read", &["near/a"], &["notes"]);

    let reason = disk.session(&ban(r#"inside "@/secrets""#)).check("read", json!({"path": "out/a"})).reason;
    assert!(reason.contains("a symbolic link leads it elsewhere") && reason.contains("Give `path` as a real path"));
}

#[test]
fn a_folder_that_is_a_link_refuses_no_ordinary_call() {
    let disk = Disk::new();
    let allowed = ["@/alias", "@/alias/src/a", "@/alias/new", "@/app/src/a", "src/a"];
    disk.expect(r#"Any agent may call read when path is inside "@/alias"."#, "read", &allowed, &["@/alias/out/a"]);
    let rules = r#"Any agent may call shell unless command deletes outside "@/alias"."#;
    disk.expect(rules, "shell", &["rm @/alias/src/a", "rm -r src"], &["rm @/alias/out/a", "rm -r @/app"]);
}

#[test]
fn a_shell_line_follows_a_link_where_its_program_would() {
    let disk = Disk::new();
    let allowed = ["rm out", "rm -rf dangling loop", "mv out gone", "rm near/a", "cat out/a"];
    let denied = ["rm out/a", "rm -r out/", "rm out/*", "cd out && rm a", "cd far && rm ../a", "shred dangling"];
    disk.expect(r#"Any agent may call shell unless command deletes outside "."."#, "shell", &allowed, &denied);
    let rules = r#"Any agent may call shell unless command writes inside "@/secrets"."#;
    disk.expect(rules, "shell", &allowed, &[&denied[..], &["echo a > dangling", "cp src/a out", "tee loop"]].concat());
}

#[test]
fn a_remote_agents_paths_are_judged_as_written() {
    let disk = Disk::new();
    let rules = r#"Any agent may call read when path is inside "@/app".
        Any agent may call shell unless command deletes outside "@/app"."#;
    let gate = Gate::new(disk.proven(rules), Options::default()).unwrap();
    let remote = || disk.agent().with_attribute("filesystem", "remote");
    let sessions = [gate.session("s", remote()), gate.session("s", disk.agent()).child(remote())];
    for (session, expected) in sessions.iter().zip([true, false]) {
        assert_eq!(session.check("read", json!({"path": "out/a"})).allowed, expected);
        assert_eq!(session.check("shell", json!({"command": "rm out/a"})).allowed, expected);
    }
}

#[test]
fn what_cannot_be_followed_to_its_end_is_unknown() {
    let disk = Disk::new();
    // Short links lead to a folder whose real path is longer than the system looks up.
    let (name, mut short) = ("d".repeat(250), disk.root.join("app"));
    for _ in 0..20 {
        fs::create_dir(short.join(&name)).unwrap();
        symlink(&name, short.join("s")).unwrap();
        short.push("s");
    }
    symlink(disk.root.join("secrets"), short.join("out")).unwrap();
    let deep = format!("{}out/a", "s/".repeat(20));
    let rules = r#"Any agent may call read when path is inside "@/app".
        Any agent may call read_all when every paths is inside "@/app"."#;
    disk.expect(rules, "read", &["s/s/a"], &[&deep]);

    let session = disk.session(rules);
    let paths = |count: usize| json!({"paths": (0..count).map(|n| format!("new/{n}")).collect::<Vec<_>>()});
    assert!(session.check("read_all", paths(1_000)).allowed);
    let reason = session.check("read", json!({"path": "a/".repeat(cedargate::limits::PATH_PARTS)})).reason;
    assert!(reason.contains("over the limit of 250,000 parts"), "{reason}");
}

#[test]
fn a_replay_has_the_links_that_the_gate_met_and_no_others() {
    let (disk, elsewhere) = (Disk::new(), tempfile::tempdir().unwrap());
    let rules = r#"Any agent may call read when path is inside "@/alias".
        Any agent may call shell unless command deletes outside "@/alias"."#;
    let logs = [true, false].map(|has_content| {
        let log = elsewhere.path().join(has_content.to_string());
        let gate = Gate::new(disk.proven(rules), Options::default().log(&log).log_content(has_content)).unwrap();
        let session = gate.session("s", disk.agent());
        for (path, expected) in [("out/a", false), ("near/a", true), ("later/a", true), ("loop/a", false)] {
            assert_eq!(session.check("read", json!({"path": path})).allowed, expected);
            assert_eq!(session.check("shell", json!({"command": format!("rm {path}")})).allowed, expected);
        }
        log
    });
    assert!(!fs::read_to_string(&logs[1]).unwrap().contains("secrets"));
    fs::rename(disk.folder.path().join("app/out"), disk.root.join("app/later")).unwrap();
    let replay = Replay::run(disk.proven(rules), &logs[0]).unwrap();
    assert_eq!((replay.calls, replay.differences.len()), (8, 0));
    let wider = rules.replace(r#""@/alias""#, r#""@/alias" or "@/secrets""#);
    assert_eq!(Replay::run(disk.proven(&wider), &logs[0]).unwrap().differences.len(), 2);
}

#[test]
#[cfg(feature = "solver")]
fn the_solver_reads_no_disk() {
    let disk = Disk::new();
    // On this disk the first grant allows nothing, which would leave the broken guarantee with no example.
    let draft = |rules: &str| {
        let tools = json!([{"name": "read", "inputSchema": {"properties": {"path": {"type": "string"}}}}]);
        cedargate::draft(&disk.at(rules), &Catalog::from_value(tools).unwrap()).unwrap()
    };
    let status = |folder: &str| {
        let rules = format!(
            r#"Any agent may call read when path is inside "@/app/loop".
            Guarantee: no agent may call read when path is not inside "{folder}"."#
        );
        format!("{:?}", cedargate::prove(&draft(&rules)).guarantees[0].status)
    };
    assert_eq!([status("@/app"), status("@/secrets")], ["Proved", "Broken"]);
}

#[test]
fn a_tool_that_moves_a_folder_reaches_all_that_it_holds() {
    let disk = Disk::new();
    for folder in ["@/app/src/deep", "src/deep"] {
        let rules = format!(
            r#"Any agent may call any tool. No agent may call read or moveFile when path is inside "{folder}"."#
        );
        disk.expect(&rules, "moveFile", &["src/a", "@/vault"], &["src", ".", "/", "near", "src/deep/a"]);
        disk.expect(&rules, "read", &["src", "/"], &["src/deep"]);
        assert!(disk.session(&rules).check("moveFile", json!({"path": "src"})).reason.contains("a narrower path"));
    }
}
