//! A call that needs no transaction gets the decision that a transaction would give it.

use cedargate::{Catalog, Code, Decision, Gate, Options, Principal, Target, Value};
use serde_json::json;

const RULES: &str = r#"
    Agents with role desk may call pay when amount is at most 500.5.
    Any agent may call look or read.
    No agent may call pay when note is "gift".
    No agent may call pay when the session is labelled seen and amount is over 100.
    Calls to pay need approval when amount is over 400.
    Results of read are labelled seen.
"#;

fn gate(options: Options) -> Gate {
    let properties = json!({"amount": {"type": "number"}, "note": {"type": "string"}});
    let tools = ["pay", "look", "read"].map(|name| json!({"name": name, "inputSchema": {"properties": properties}}));
    Gate::from_rules(RULES, &Catalog::from_value(json!(tools)).unwrap(), options).unwrap()
}

fn told(decision: &Decision) -> impl PartialEq + std::fmt::Debug {
    let Decision { verdict, allowed, code, rules, reason, tool, args, session, principal, .. } = decision.clone();
    (verdict, allowed, code, rules, reason, tool, args, session, principal)
}

#[test]
fn it_is_decided_as_a_logged_call_is() {
    let folder = tempfile::tempdir().unwrap();
    let gates = [gate(Options::default()), gate(Options::default().log(folder.path().join("log")))];
    let (mut random, mut at_once) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..1_500 {
        let (id, role) = (random.u8(..4).to_string(), random.choice(["desk", "desk", "other"]).unwrap());
        let [quick, logged] = gates.each_ref().map(|gate| gate.session(&id, Principal::new("a").with_role(role)));
        let tool = if random.u8(..20) == 0 { "read" } else { random.choice(["pay", "pay", "look"]).unwrap() };
        let amount = random.choice([json!(5), json!(150.25), json!(5), json!(450), json!(501), json!("x")]).unwrap();
        let args = Value::from(json!({"amount": amount, "note": random.choice(["a", "a", "Gift"])}));
        assert!(logged.try_check(tool, args.clone()).is_err());
        let expected = logged.check(tool, args.clone());
        let tried = quick.try_check(tool, args).inspect(|_| at_once += 1);
        let decision = tried.unwrap_or_else(|args| quick.check(tool, args).into());
        match random.u8(..8) {
            _ if expected.code == Code::NeedsApproval => {
                quick.approve(&decision.get().id, None).unwrap();
                logged.approve(&expected.id, None).unwrap();
            }
            0 => quick.end().and(logged.end()).unwrap(),
            _ => {}
        }
        // The reason is read after the session has moved on.
        assert_eq!((decision.allowed(), decision.code()), (expected.allowed, expected.code));
        assert_eq!(told(decision.get()), told(&expected));
    }
    assert!(at_once > 200, "{at_once}");
}

#[test]
fn a_suspension_stops_it() {
    let gate = gate(Options::default());
    let session = gate.session("s", Principal::new("a"));
    assert!((0..3).all(|_| session.check("look", json!({})).allowed));
    gate.suspend(Target::Agent("a".to_owned()), None, None).unwrap();
    assert!(session.try_check("look", json!({}).into()).is_err());
    assert_eq!(session.check("look", json!({})).code, Code::Suspended);
}
