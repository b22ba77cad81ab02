//! Exports for AgentCore, run by Cedar on requests that are built as AWS's documentation describes.
//!
//! The schema and the requests come from the tools' JSON Schemas, with no code of the export.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request, Schema, ValidationMode, Validator};
use cedargate::{AgentCore, Catalog, Code, Error, Export, Gate, Options, Principal, Value};
use fastrand::Rng;
use serde_json::{Value as Json, json};

const ARN: &str = "arn:aws:bedrock-agentcore:us-east-1:123456789012:gateway/desk-a1b2c3d4e5";

fn tools() -> Json {
    let address = json!({"type": "object", "required": ["country"], "default": {"country": "MX"}, "properties": {
        "country": {"type": "string"}, "floor": {"type": "integer", "default": 3}}});
    let schema = json!({"type": "object", "required": ["owner", "price", "mode"], "properties": {
        "owner": {"type": "string"},
        "price": {"type": "number"},
        "tip": {"type": "number", "default": 2.5},
        "cents": {"type": "integer", "default": 9999},
        "count": {"type": "integer"},
        "mode": {"type": "string", "enum": ["create", "replace"], "default": "replace"},
        "gift": {"type": "boolean"},
        "ship to": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b", "c"]}, "default": ["b"]},
        "address": address,
    }});
    json!([{"name": "order", "inputSchema": schema}, {"name": "re-order", "inputSchema": schema}])
}

fn catalog() -> Catalog {
    Catalog::from_value(json!({"servers": {"shop": tools()}})).unwrap()
}

fn export(rules: &str, catalog: &Catalog, gateway: &AgentCore) -> Result<Export, Error> {
    Export::agentcore(&cedargate::draft(rules, catalog).unwrap_or_else(|error| panic!("{error}")), gateway)
}

fn requests(export: &Export) -> Vec<Json> {
    serde_json::from_str(export.files().find(|(name, _)| *name == "policies.json").unwrap().1).unwrap()
}

fn statement(request: &Json) -> &str {
    request["definition"]["cedar"]["statement"].as_str().unwrap()
}

/// A gateway with the shop as its target, and the exported policies.
struct Gateway(PolicySet);

impl Gateway {
    fn new(export: &Export) -> Self {
        let policies: PolicySet = requests(export).iter().map(statement).collect::<String>().parse().unwrap();
        let action = |tool: &Json| {
            let (name, input) = (tool["name"].as_str().unwrap(), cedar_type(&tool["inputSchema"]));
            let applies = format!("principal: OAuthUser, resource: Gateway, context: {{ input: {input} }}");
            format!(r#"action "shop___{name}" in CallTool appliesTo {{ {applies} }};"#)
        };
        let actions: String = tools().as_array().unwrap().iter().map(action).collect();
        let base = "entity OAuthUser { id: String } tags String; entity Gateway; action Mcp; action CallTool in Mcp;";
        let (schema, _) = Schema::from_cedarschema_str(&format!("namespace AgentCore {{ {base} {actions} }}")).unwrap();
        let result = Validator::new(schema).validate(&policies, ValidationMode::Strict);
        assert!(result.validation_passed(), "{result}\n{policies}");
        Self(policies)
    }

    /// With the worst that the gateway could do: it checks no argument, and skips a policy that errors.
    fn allows(&self, claims: &Json, tool: &str, args: &Json) -> bool {
        let text = |claim: &Json| claim.as_str().map_or_else(|| claim.to_string(), str::to_owned);
        let tags = claims.as_object().unwrap().iter().map(|(name, claim)| (name.clone(), text(claim).into()));
        let user = json!([{
            "uid": {"type": "AgentCore::OAuthUser", "id": claims["sub"]},
            "attrs": {"id": claims["sub"]}, "parents": [], "tags": Json::Object(tags.collect()),
        }]);
        let input = cedar_value(args, &tools()[0]["inputSchema"]);
        let uid = |kind: &str, id: &str| format!(r#"AgentCore::{kind}::"{id}""#).parse().unwrap();
        let request = Request::new(
            uid("OAuthUser", claims["sub"].as_str().unwrap()),
            uid("Action", &format!("shop___{tool}")),
            uid("Gateway", ARN),
            Context::from_json_value(json!({"input": input}), None).unwrap(),
            None,
        );
        let entities = Entities::from_json_value(user, None).unwrap();
        Authorizer::new().is_authorized(&request.unwrap(), &self.0, &entities).decision() == Decision::Allow
    }
}

fn cedar_type(schema: &Json) -> String {
    match schema["type"].as_str().unwrap() {
        "object" => {
            let field = |(name, inner): (&String, &Json)| {
                let is_required = schema["required"].as_array().unwrap().contains(&json!(name));
                format!("{name:?}{}: {}", if is_required { "" } else { "?" }, cedar_type(inner))
            };
            let fields: Vec<_> = schema["properties"].as_object().unwrap().iter().map(field).collect();
            format!("{{ {} }}", fields.join(", "))
        }
        "array" => format!("Set<{}>", cedar_type(&schema["items"])),
        "integer" => "Long".into(),
        "number" => "decimal".into(),
        "boolean" => "Bool".into(),
        _ => "String".into(),
    }
}

fn cedar_value(value: &Json, schema: &Json) -> Json {
    match value {
        Json::Null => json!({"__entity": {"type": "AgentCore::Null", "id": "null"}}),
        Json::Number(number) if schema["type"] == "number" || number.is_f64() => {
            let digits = format!("{:.8}", number.as_f64().unwrap());
            json!({"__extn": {"fn": "decimal", "arg": digits[..digits.len() - 4]}})
        }
        Json::Array(items) => items.iter().map(|item| cedar_value(item, &schema["items"])).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(name, field)| (name, cedar_value(field, &schema["properties"][name]))).collect()
        }
        other => other.clone(),
    }
}

const TESTS: [&str; 31] = [
    "price is at most 500",
    "price is under 500",
    "price is over 0",
    "price is at least 500",
    "price is between -1 and 500",
    "price is not 500",
    "tip is over 2",
    "tip is one of 0, 2.5 or 500",
    "cents is at most 500",
    "count is over 2",
    "count is not 3",
    "count is missing",
    "mode is replace",
    "gift is true",
    "gift is not false",
    r#""ship to" starts with exactly "a*""#,
    r#""ship to" does not contain exactly "x""#,
    "some tags is b",
    "every tags is one of a or b",
    "some tags is not a",
    "tags is present",
    "address is present",
    r#"address.country is exactly "MX""#,
    "address.floor is at least 3",
    "owner is exactly the agent's id",
    r#""ship to" is not exactly the agent's region"#,
    r#"the agent's region is not exactly "eu""#,
    "the agent's region is missing",
    r#"the agent's task is exactly "review""#,
    r#"the agent's role is exactly "admin""#,
    r#"the agent's role is not exactly "intern""#,
];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn random_rules(rng: &mut Rng) -> String {
    let mut sentence = |kind: usize| {
        let [a, b] = [(); 2].map(|()| pick(rng, &TESTS));
        let when = pick(rng, &[a.to_owned(), a.to_owned(), format!("{a} and {b}"), format!("{a} or {b}")]);
        let word = pick(rng, &["when", "unless"]);
        let who = pick(rng, &["Any agent", "Agents with role support", "Agents with role admin or intern"]);
        let tools = pick(rng, &["order", "any tool"]);
        match if kind == 0 { 0 } else { rng.usize(..9) } {
            0 | 1 => format!("Any agent may call {tools} {word} {when}."),
            2 => format!("Any agent may call {tools} only when {when}."),
            3 => format!("Only agents with role support or admin may call {tools}."),
            4 => format!("No agent may call {tools} when the agent's role is exactly \"intern\" and ({when})."),
            5 => format!("{who} may call {tools} {word} {when}."),
            _ => format!("No agent may call {tools} {word} {when}."),
        }
    };
    (0..3).map(&mut sentence).collect::<Vec<_>>().join("\n")
}

/// Valid arguments. With `is_fine`, some numbers have five decimals.
fn random_args(rng: &mut Rng, is_fine: bool) -> Json {
    let coarse = json!([-1, 0, 0.0001, 2, 2.5, 499.9999, 500, 500.0001]);
    let fine = json!([-1.00001, -0.00001, 0.00001, 2.00001, 2.50001, 499.99999, 500, 500.00001, 7]);
    let numbers = if is_fine { fine } else { coarse };
    let choices = json!({
        "owner": ["a1", "other"], "price": numbers, "tip": numbers, "cents": [500, 501], "count": [2, 3, 4],
        "mode": ["create", "replace"], "gift": [true, false], "ship to": ["a*x", "a*", "ab", "eu"],
        "tags": [[], ["a"], ["a", "b"], ["c"]],
        "address": [{"country": "US"}, {"country": "MX", "floor": 2}, {"country": "US", "floor": 3}],
    });
    let mut args = json!({});
    for (name, values) in choices.as_object().unwrap() {
        if ["owner", "price"].contains(&name.as_str()) || rng.usize(..3) > 0 {
            args[name] = pick(rng, values.as_array().unwrap());
        }
    }
    args
}

/// One agent, as a gate is told of it and as its token does.
fn random_agent(rng: &mut Rng) -> (Principal, Json) {
    let (mut agent, mut claims) = (Principal::new("a1"), json!({"sub": "a1"}));
    let roles = ["support", "admin", "intern", "supporter", "non-admin"].into_iter().filter(|_| rng.usize(..3) == 0);
    agent.roles = roles.map(str::to_owned).collect();
    match agent.roles.as_slice() {
        [] if rng.bool() => {}
        [only] if rng.bool() => claims["role"] = json!(only),
        roles => claims["role"] = json!(roles),
    }
    if let Some(task) = pick(rng, &[None, Some("review"), Some("reviewer")]) {
        (agent, claims["task"]) = (agent.with_task(task), json!(task));
    }
    if let Some(region) = pick(rng, &[None, Some("eu"), Some("us")]) {
        (agent, claims["region"]) = (agent.with_attribute("region", region), json!(region));
    }
    (agent, claims)
}

#[test]
fn exports_decide_as_their_drafts_do() {
    let seeds = std::env::var("CEDARGATE_SEEDS").map_or(50, |seeds| seeds.parse().unwrap());
    let catalog = catalog();
    let (mut allowed, mut denied, mut mistyped, mut exact) = (0, 0, 0, 0);
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let rules = random_rules(&mut rng);
        // The drafter refuses a condition on a grant that another one makes idle.
        let Ok(gate) = Gate::from_rules(rules.as_str(), &catalog, Options::default()) else { continue };
        let strict = export(&rules, &catalog, &AgentCore::new(ARN));
        let is_exact = strict.is_ok();
        exact += usize::from(is_exact);
        let exported = strict.or_else(|_| export(&rules, &catalog, &AgentCore::new(ARN).assume_four_decimals(true)));
        let gateway = Gateway::new(&exported.unwrap_or_else(|error| panic!("{error}")));
        for _ in 0..40 {
            let ((agent, claims), tool) = (random_agent(&mut rng), pick(&mut rng, &["order", "re-order"]));
            let session = gate.session("s", agent);
            let both = |args: &Json| {
                let call = format!("seed {seed}\n{rules}\n{tool} {args} by {claims}");
                (session.peek(tool, args.clone()), gateway.allows(&claims, tool, args), call)
            };
            let mut args = random_args(&mut rng, false);
            let (ours, theirs, call) = both(&args);
            assert_ne!(ours.code, Code::InvalidArguments, "{call}");
            assert_eq!(theirs, ours.allowed, "{call}");
            *(if theirs { &mut allowed } else { &mut denied }) += 1;

            let names: Vec<_> = tools()[0]["inputSchema"]["properties"].as_object().unwrap().keys().cloned().collect();
            let wrong = json!([null, "9000", 1.5, true, 7, [["b"]], "REPLACE"]);
            args[pick(&mut rng, &names)] = pick(&mut rng, wrong.as_array().unwrap());
            let (ours, theirs, call) = both(&args);
            assert!(ours.allowed || !theirs, "{call}");
            mistyped += usize::from(ours.code == Code::InvalidArguments);

            // To the gateway, a negative number this small is zero.
            let args = random_args(&mut rng, true);
            let reads_as_zero = [&args["price"], &args["tip"]].contains(&&json!(-0.00001));
            let (ours, theirs, call) = both(&args);
            assert!(ours.allowed || !theirs || !is_exact || reads_as_zero, "{call}");
        }
    }
    let counts = [allowed, denied, mistyped, exact * 20];
    assert!(counts.iter().all(|count| *count as u64 > seeds * 4), "too few of one kind: {counts:?}");
}

#[test]
fn a_call_without_a_required_argument_does_not_slip_past_its_prohibition() {
    let rules = "Any agent may call order. No agent may call order when price is at least 500.";
    let gateway = Gateway::new(&export(rules, &catalog(), &AgentCore::new(ARN)).unwrap());
    let claims = json!({"sub": "a1"});
    assert!(gateway.allows(&claims, "order", &json!({"owner": "a1", "price": 499})));
    assert!(!gateway.allows(&claims, "order", &json!({"owner": "a1"})));
    assert!(!gateway.allows(&claims, "order", &json!({"owner": "a1", "price": "9000"})));
}

#[test]
fn a_fifth_decimal_is_refused_or_warned_of() {
    let rules = "Any agent may call order. [ceiling] No agent may call order when price is over 500.";
    let error = export(rules, &catalog(), &AgentCore::new(ARN)).unwrap_err();
    assert!(error.summary().contains("cannot express `ceiling`: AgentCore sees four decimals of `price`"), "{error}");
    let exported = export(rules, &catalog(), &AgentCore::new(ARN).assume_four_decimals(true)).unwrap();
    assert_eq!(exported.findings()[0].rules, ["ceiling"]);
    assert!(Gateway::new(&exported).allows(&json!({"sub": "a"}), "order", &json!({"owner": "a", "price": 500.00001})));
}

#[test]
fn a_role_is_matched_whole_and_an_escape_counts_against_the_call() {
    let rules = "Agents with role support may call order.
        Any agent may call re-order. No agent may call re-order when the agent's role is exactly \"niño\".";
    let gateway = Gateway::new(&export(rules, &catalog(), &AgentCore::new(ARN).role_claim("cognito:groups")).unwrap());
    let allows = |tool, claim: &str| gateway.allows(&json!({"sub": "a", "cognito:groups": claim}), tool, &json!({}));
    for (claim, is_support) in [
        ("support", true),
        (r#"["a", "support"]"#, true),
        ("no-support", false),
        (r#"["support-2"]"#, false),
        (r#"["a\"support"]"#, false),
    ] {
        assert_eq!(allows("order", claim), is_support, "{claim}");
    }
    for (claim, may_be_child) in [(r#"["niño"]"#, true), (r#"["ni\u00f1o"]"#, true), (r"CORP\ops", false)] {
        assert_eq!(allows("re-order", claim), !may_be_child, "{claim}");
    }
}

#[test]
fn every_rule_that_cannot_be_expressed_is_named() {
    let refused = [
        ("Any agent may call refund with approval.", "a person's approval"),
        ("Calls to deploy need approval.", "a person's approval"),
        ("Calls to refund are limited to 3 per session.", "counts earlier calls"),
        ("The total of amount in calls to refund is limited to 9 per day.", "counts earlier calls"),
        ("Results of lookup_customer are labelled pii.", "texts and labels"),
        ("No agent may call fetch_url when the session is labelled pii.", "`the session is labelled pii`"),
        ("No agent may call fetch_url when url is not a URL at example.com.", "`url is not a URL at example.com`"),
        (r#"No agent may call shell when command is inside "/etc"."#, "takes more than Cedar"),
        ("No agent may call send_email when the length of body is over 9.", "takes more than Cedar"),
        (r#"No agent may call send_email when some to ends with ".ru"."#, "takes more than Cedar"),
        ("No agent may call refund unless lookup_customer was called.", "takes more than Cedar"),
        ("No agent may call refund unless invoice_id came from the user.", "takes more than Cedar"),
        ("No agent may call refund unless the call passes check hours.", "takes more than Cedar"),
        ("No agent may call refund when the day is Friday UTC.", "`the day"),
        ("No agent may call refund when note is in the past.", "`note is in the past`"),
        ("No agent may call refund when amount times 2 is over 9.", "times 2"),
        ("No agent may call refund when amount is over the agent's limit.", "the agent's limit"),
        (r#"No agent may call refund when note matches pattern "^a"."#, "matches pattern"),
        ("No agent may call refund when note is an IP address in 10.0.0.0/8.", "is an IP address in"),
        ("No agent may call refund unless the previous call was deploy.", "the previous call"),
        ("Calls to refund where amount is over 1 are limited to 3 ever.", "counts earlier calls"),
        ("No agent may call refund when note is missing.", "may be null"),
        (r#"Agents with role "[x" may call refund."#, "cannot be told apart"),
        ("Agents with role intern may not call refund.", "its role also restricts near matches"),
        ("Task review is limited to refund.", "its task also restricts near matches"),
        (r#"No agent may call deploy when service is "db"."#, "`service is \"db\"` also restricts near matches"),
    ];
    let sentences = refused.iter().enumerate().map(|(index, (sentence, _))| format!("[r{index}] {sentence}\n"));
    let rules = format!("Any agent may call deploy.\n{}", sentences.collect::<String>());
    let error = export(&rules, &common::support(), &AgentCore::new(ARN)).unwrap_err();
    assert_eq!(error.diagnostics().len(), refused.len(), "{error}");
    for (index, (found, (_, cause))) in error.diagnostics().iter().zip(refused).enumerate() {
        assert_eq!((&found.rules, found.line), (&vec![format!("r{index}")], Some(index + 2)));
        assert!(found.message.contains(cause), "{found}");
    }
}

#[test]
fn a_list_whose_items_cannot_be_checked_is_warned_of() {
    let warnings = |rules| export(rules, &common::support(), &AgentCore::new(ARN)).unwrap().findings().to_vec();
    let lenient =
        warnings(r#"Any agent may call send_email. No agent may call send_email when some to is exactly "x"."#);
    assert!(lenient[0].message.contains("an item of `to` that has the wrong type"), "{lenient:?}");
    assert_eq!(warnings(r#"Any agent may call send_email when every to is "x"."#), []);
}

#[test]
fn requests_keep_within_the_services_names_and_sizes() {
    let tool = |index| json!({"name": format!("a_tool_with_a_long_name_{index}"), "inputSchema": {}});
    let catalog = Catalog::from_value(json!({"servers": {"big": (0..400).map(tool).collect::<Vec<_>>()}})).unwrap();
    let id = "9-días-".repeat(7);
    let rules = format!(
        "[{id}a] Any agent may call any tool. [{id}b] No agent may call any tool when the agent's id is exactly \"x\"."
    );
    let requests = requests(&export(&rules, &catalog, &AgentCore::new(ARN)).unwrap());
    let names: std::collections::HashSet<_> = requests.iter().map(|each| each["name"].as_str().unwrap()).collect();
    assert!(names.len() == requests.len() && names.len() > 2);
    for name in names {
        assert!(name.len() <= 48 && name.starts_with("rule_9_dias"), "{name}");
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'), "{name}");
    }
    let statements: Vec<_> = requests.iter().map(statement).collect();
    assert!(statements.iter().all(|text| (35..=10_000).contains(&text.len())));
    assert!(statements.is_sorted_by_key(|text| text.starts_with("permit")), "prohibitions must come first");
    assert_eq!(statements.concat().matches("AgentCore::Action::").count(), 800);

    let grants = |count, tools: &str| -> String {
        (0..count).map(|index| format!("Agents with role r{index} may call {tools}.\n")).collect()
    };
    let values: Vec<_> = (0..900).map(|index| format!("\"value-{index}\"")).collect();
    for (rules, cause) in [
        (grants(10, "any tool"), "over AgentCore's limit of 200000 for a gateway"),
        (grants(1_001, "a_tool_with_a_long_name_1"), "1001 policies, over AgentCore's limit of 1000"),
        (format!("Any agent may call any tool when the agent's id is one of {}.", values.join(", ")), "limit of 10000"),
    ] {
        let error = export(&rules, &catalog, &AgentCore::new(ARN)).unwrap_err();
        assert!(error.summary().contains(cause), "{error}");
    }
}

#[test]
fn names_that_the_service_would_not_know_are_refused() {
    let named = |server: &str, name: &str| {
        let mut catalog = Catalog::default();
        catalog.add(Some(server), Value::from(json!([{"name": name, "inputSchema": {}}]))).unwrap();
        catalog
    };
    let outcome =
        |catalog: &Catalog, gateway: AgentCore| match export("Any agent may call any tool.", catalog, &gateway) {
            Ok(exported) => statement(&requests(&exported)[0]).to_owned(),
            Err(error) => error.summary(),
        };
    let (plain, odd) = (named("crm", "find"), named("my_crm", "find"));
    let usual = || AgentCore::new(ARN);
    for (found, expected) in [
        (outcome(&odd, usual()), "`my_crm` is no name for a gateway's target"),
        (outcome(&odd, usual().target("my_crm", "My-Crm")), r#"action == AgentCore::Action::"My-Crm___find""#),
        (outcome(&named("local", "Crm___find"), usual()), r#"action == AgentCore::Action::"Crm___find""#),
        (outcome(&named("my_gw", "Desk___refund"), usual()), r#"Action::"Desk___refund""#),
        (outcome(&named("gw", "Desk___refund"), usual().target("gw", "Desk")), r#"Action::"Desk___refund""#),
        (outcome(&named("gw", "Desk___refund"), usual().target("gw", "Up")), r#"Action::"Up___Desk___refund""#),
        (outcome(&named("crm", "find_a___b"), usual()), r#"Action::"crm___find_a___b""#),
        (outcome(&named("gw", "x_amz_bedrock_agentcore_search"), usual()), "is the gateway's own tool"),
        (outcome(&plain, usual().target("cmr", "Crm")), "the catalog has no server `cmr`"),
        (outcome(&common::support(), usual().target("web", "crm")), "would both be `crm___search`"),
        (outcome(&plain, usual().role_claim("scope")), "words parted by spaces"),
        (outcome(&plain, AgentCore::new("desk-a1b2c3d4e5")), "is not a gateway's ARN"),
        (outcome(&plain, AgentCore::new(ARN.replace("gateway/", "policy-engine/"))), "is not a gateway's ARN"),
    ] {
        assert!(found.contains(expected), "no `{expected}` in: {found}");
    }
}
