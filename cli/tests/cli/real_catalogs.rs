//! Rules over the tools of real MCP servers.

use crate::harness::{Scratch, catalog};

#[test]
fn github_and_filesystem_rules_draft_prove_and_gate() {
    let (Some(github), Some(filesystem)) = (catalog("github"), catalog("filesystem")) else { return };
    let scratch = Scratch::new();
    let rules = r#"
        [ours] Agents with role developer may call get_file_contents, push_files and merge_pull_request
            when owner is "example".
        [branches] No agent may call push_files when branch is "main" or some files.path is inside ".github".
        [merges] Calls to merge_pull_request need approval.
        [project] Any agent may call read_text_file and filesystem.write_file when path is inside "/srv/project".
        [several] Cualquier agente puede llamar a read_multiple_files cuando cada paths está dentro de "/srv/project".
        [secrets] No agent may call read_text_file when path is named ".env*".
    "#;
    scratch.draft(rules, &[&github, &filesystem]).exits(0);
    scratch.run(&["prove", "draft", "--deny-warnings"]).exits(0);

    let push = |branch, path| {
        let files = serde_json::json!([{"path": path, "content": ""}]);
        serde_json::json!({"owner": "example", "repo": "app", "branch": branch, "message": "m", "files": files})
            .to_string()
    };
    for (tool, args, exit, shown) in [
        ("get_file_contents", r#"{"owner": "example", "repo": "app"}"#, 0, "ours"),
        ("get_file_contents", r#"{"owner": "other", "repo": "app"}"#, 2, "no_grant"),
        ("push_files", &push("fix", "src/lib.rs"), 0, "ours"),
        ("push_files", &push("main", "src/lib.rs"), 2, "branches"),
        ("push_files", &push("fix", ".github/workflows/ci.yml"), 2, "branches"),
        ("merge_pull_request", r#"{"owner": "example", "repo": "app", "pullNumber": 7}"#, 3, "merges"),
        ("read_text_file", r#"{"path": "src/lib.rs"}"#, 0, "project"),
        ("read_text_file", r#"{"path": ".env"}"#, 2, "secrets"),
        ("filesystem.write_file", r#"{"path": "../other/a.txt", "content": ""}"#, 2, "no_grant"),
        ("read_multiple_files", r#"{"paths": ["a.txt", "/srv/project/b.txt"]}"#, 0, "several"),
        ("read_multiple_files", r#"{"paths": ["a.txt", "/srv/projects/b.txt"]}"#, 2, "no_grant"),
    ] {
        scratch.gate(&format!("--role developer --attr cwd=/srv/project --tool {tool}"), args).exits(exit).says(shown);
    }
}
