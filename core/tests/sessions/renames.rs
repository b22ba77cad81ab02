//! A reload, or a restart on the same store, never clears state silently.

use cedargate::{Catalog, ErrorKind, Gate, Mode, Options, Result, Session};
use serde_json::json;

use crate::{common, open};

/// Rules over a server with a look-up, a payment and an exit.
#[derive(Clone, Copy)]
struct Version {
    server: &'static str,
    pay: &'static str,
    rules: &'static str,
}

impl Version {
    fn of(rules: &'static str) -> Self {
        Self { server: "bank", pay: "pay", rules }
    }

    fn rules(self) -> String {
        format!("Any agent may call any tool. {}", self.rules.replace("PAY", self.pay))
    }

    fn catalog(self) -> Catalog {
        let tool = |name, properties| json!({"name": name, "inputSchema": {"properties": properties}});
        let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
        let tools = [
            tool("get_account", json!({"path": text})),
            tool(self.pay, json!({"payee": text, "amount": number})),
            tool("send", json!({"text": text, "path": text})),
        ];
        Catalog::from_value(json!({"servers": {self.server: tools}})).unwrap()
    }

    fn start(self, options: &Options) -> Result<Gate> {
        Gate::from_rules(&self.rules(), &self.catalog(), options.clone())
    }
}

/// Runs `test` with a gate, and a function that changes its rules: by reloads on each store, and by restarts.
fn on_each_change(first: Version, test: impl Fn(&Gate, &dyn Fn(Version) -> Result<Gate>)) {
    let folder = tempfile::tempdir().unwrap();
    for store in common::stores(folder.path()) {
        let gate = first.start(&common::fresh(&store)).unwrap();
        test(&gate, &|next| gate.reload(Some(&next.rules()), Some(&next.catalog())).map(|()| gate.clone()));
        if store != "memory" {
            let options = common::fresh(&store);
            test(&first.start(&options).unwrap(), &|next| next.start(&options));
        }
    }
}

fn call(session: &Session, tool: &str) -> bool {
    let args = match tool {
        "get_account" | "send" => json!({"path": "/a"}),
        _ => json!({"payee": "p", "amount": 60}),
    };
    let decision = session.check(tool, args);
    let _ = session.record(&decision.id, json!({"hold": "yes"}), false).unwrap();
    decision.allowed
}

#[test]
fn a_renamed_label_goes_on_restricting_the_sessions_that_had_it() {
    let first = "Results of get_account are labelled pii. No agent may call send when the session is labelled pii.";
    let later = [
        "Results of get_account are labelled own. No agent may call send when the session is labelled own.",
        "Results of get_account and PAY are labelled red. No agent may call send when the session is labelled red.",
    ];
    on_each_change(Version::of(first), |gate, change| {
        assert!(call(&open(gate, "read"), "get_account"));
        let findings = change(Version::of(later[0])).unwrap().findings();
        assert!(findings.iter().any(|finding| finding.message.contains("`pii` goes on restricting")), "{findings:?}");
        change(Version::of(later[1])).unwrap();
        let gate = change(Version::of(later[1])).unwrap();
        assert_eq!(["read", "other"].map(|id| call(&open(&gate, id), "send")), [false, true]);
    });
}

#[test]
fn a_label_that_is_removed_passes_to_no_other() {
    let kept = "Results of PAY are labelled paid. No agent may call send when the session is labelled paid.";
    let both = "Results of get_account are labelled pii. No agent may call send when the session is labelled pii.
        Results of PAY are labelled paid. No agent may call send when the session is labelled paid.";
    on_each_change(Version::of(both), |gate, change| {
        assert!(call(&open(gate, "s"), "get_account"));
        assert!(call(&open(&change(Version::of(kept)).unwrap(), "s"), "send"));
    });
}

#[test]
fn what_was_kept_of_a_tool_goes_on_restricting_under_its_new_name() {
    for (rules, probe) in [
        ("Calls to PAY are limited to 1 per session.", None),
        ("The total of amount in calls to PAY is limited to 100 per day.", None),
        ("No agent may call send when PAY was called.", Some("send")),
        ("No agent may call send when the hold returned by PAY is present.", Some("send")),
    ] {
        let first = Version::of(rules);
        on_each_change(first, |gate, change| {
            assert!(call(&open(gate, "s"), "pay"));
            for next in [Version { server: "till", ..first }, Version { server: "till", pay: "transfer", rules }, first]
            {
                assert!(!call(&open(&change(next).unwrap(), "s"), probe.unwrap_or(next.pay)), "{}", next.rules());
            }
        });
    }
}

#[test]
fn a_label_on_a_file_outlives_both_kinds_of_renaming() {
    let first = "Prompts are labelled a. Labels follow path from send to get_account.
        No agent may call PAY when the session is labelled a.";
    let later = "Prompts are labelled b. Labels follow path from send to get_account.
        No agent may call PAY when the session is labelled b.";
    on_each_change(Version::of(first), |gate, change| {
        let writer = open(gate, "writer");
        let _ = writer.record_prompt("hello").unwrap();
        assert!(call(&writer, "send"));
        let reader = open(&change(Version { server: "till", ..Version::of(later) }).unwrap(), "reader");
        assert_eq!(["pay", "get_account", "pay"].map(|tool| call(&reader, tool)), [true, true, false]);
    });
}

#[test]
fn a_limit_is_not_replaced_by_one_that_starts_afresh() {
    let hourly = "Calls to PAY are limited to 1 per hour.";
    let daily = "Calls to PAY are limited to 1 per day.";
    let keyed = "Calls to PAY with the same payee are limited to 1 per hour.";
    let both = "Calls to PAY are limited to 1 per hour. Calls to PAY are limited to 1 per day.";
    on_each_change(Version::of(hourly), |gate, change| {
        assert!(call(&open(gate, "s"), "pay"));
        for (rules, cause) in [(daily, "calls per day"), (keyed, "the same `payee`")] {
            let error = change(Version::of(rules)).unwrap_err();
            assert!(error.kind() == ErrorKind::Rule && error.to_string().contains(cause), "{error}");
        }
        assert!(!call(&open(gate, "s"), "pay"));
        assert!(!call(&open(&change(Version::of(both)).unwrap(), "s"), "pay"));
        assert!(call(&open(&change(Version::of(daily)).unwrap(), "s"), "pay"));
    });
    let trial = Version::of(hourly).start(&common::fresh("memory").mode(Mode::Monitor)).unwrap();
    trial.reload(Some(&Version::of(daily).rules()), None).unwrap();
}

#[test]
fn nor_is_a_key_made_exact_or_an_earlier_call_given_another_condition() {
    for (earlier, later) in [
        (
            "Calls to PAY with the same payee are limited to 1 per day.",
            "Calls to PAY with exactly the same payee are limited to 1 per day.",
        ),
        (
            "No agent may call PAY when PAY was called where payee is \"a\".",
            "No agent may call PAY when PAY was called where payee is \"b\".",
        ),
    ] {
        let gate = Version::of(earlier).start(&common::fresh("memory")).unwrap();
        let error = gate.reload(Some(&Version::of(later).rules()), None).unwrap_err();
        assert!(error.to_string().contains("would start from nothing"), "{error}");
    }
}

#[test]
fn nor_is_an_earlier_call_or_result_given_another_key() {
    let versions = [
        "No agent may call PAY when PAY was called with the same payee.",
        "No agent may call PAY when PAY was called with the same amount.",
        "No agent may call PAY when PAY was called.",
    ];
    let results = [
        "No agent may call PAY when the hold returned by PAY with the same payee is present.",
        "No agent may call PAY when the hold returned by PAY with the same amount is present.",
    ];
    for [earlier, later] in
        [[versions[0], versions[1]], [versions[0], versions[2]], [versions[2], versions[0]], results]
    {
        on_each_change(Version::of(earlier), |gate, change| {
            assert!(call(&open(gate, "s"), "pay"));
            let error = change(Version::of(later)).unwrap_err();
            assert!(error.to_string().contains("would start from nothing"), "{error}");
            assert!(!call(&open(gate, "s"), "pay"));
        });
    }
}

#[test]
fn gates_with_other_tools_share_a_namespace_and_no_budget() {
    let folder = tempfile::tempdir().unwrap();
    let options = common::fresh(&common::stores(folder.path())[1]);
    let bank = Version::of("Calls to PAY are limited to 1 per day.");
    assert!(call(&open(&bank.start(&options).unwrap(), "s"), "pay"));
    let rules = "Any agent may call refund. Calls to refund are limited to 1 per day.";
    assert!(crate::refund(&open(&crate::gate(rules, options.clone()), "t"), "i1", 1).allowed);
    assert!(!call(&open(&Version { server: "till", ..bank }.start(&options).unwrap(), "s"), "pay"));
}
