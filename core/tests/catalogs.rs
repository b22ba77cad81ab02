//! Tool definitions in each form that they come in, and schemas as generators write them.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use cedargate::{Catalog, ErrorKind, Gate, Options, Principal, draft};
use serde_json::{Value, json};

fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.tools().map(|tool| tool.full_name()).collect()
}

fn one_tool(schema: &Value) -> Catalog {
    Catalog::from_value(json!([{"name": "t", "inputSchema": schema}])).unwrap()
}

fn code(gate: &Gate, tool: &str, args: &Value) -> &'static str {
    gate.session("main", Principal::new("a")).check(tool, args).code.as_str()
}

#[test]
fn every_form_gives_the_same_catalog() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let mcp = json!([{"name": "t", "inputSchema": schema}]);
    let expected = Catalog::from_value(&mcp).unwrap().to_value();
    for form in [
        json!({"tools": mcp, "nextCursor": null}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": mcp}}),
        json!([{"name": "t", "input_schema": schema}]),
        json!([{"type": "function", "function": {"name": "t", "parameters": schema}}]),
        json!([{"type": "function", "name": "t", "parameters": schema, "strict": true}]),
        json!([{"name": "t", "parametersJsonSchema": schema}]),
    ] {
        assert_eq!(Catalog::from_value(&form).unwrap().to_value(), expected, "{form}");
        assert_eq!(Catalog::from_json(&format!("\u{feff}{form:#}\r\n")).unwrap().to_value(), expected);
        assert_eq!(names(&Catalog::from_value(json!({"servers": {"a": form, "b": mcp}})).unwrap()), ["a.t", "b.t"]);
    }
    assert_eq!(Catalog::from_value(expected.clone()).unwrap().to_value(), expected);
}

#[test]
fn a_bad_catalog_is_refused_with_its_cause_and_adds_nothing() {
    let mut catalog = Catalog::from_value(json!([{"name": "first"}])).unwrap();
    for (tools, says) in [
        (json!({"name": "t"}), "no list of tools"),
        (json!([{"name": "a"}, {"description": "b"}]), "tool 2 of server `local`: it has no `name`"),
        (json!([{"name": "a"}, {"name": "first"}]), "two tools named `first`"),
        (json!([{"type": "web_search"}]), "the model's provider runs"),
        (json!([{"name": "a", "arguments": [{"name": "path", "type": "string", "desc": ""}]}]), "Docker's catalogs"),
        (json!([{"name": "a\n"}]), "control character"),
        (json!([{"name": "a", "inputSchema": "{}"}]), "not a JSON Schema"),
        (json!([{"name": "a", "inputSchema": {"type": "string"}}]), "must be an object"),
        (json!({"id": 1, "error": {"message": "no session"}}), "no session"),
        (json!({"servers": {"a": [{"name": "b___c"}], "a___b": [{"name": "c"}]}}), "cannot be told"),
        (json!({"servers": {"a": [{"name": "b.c"}], "a.b": [{"name": "c"}]}}), "cannot be told"),
        (json!({"servers": {"a": [{"name": "b"}], "c": [{"name": "a.b"}]}}), "cannot be told"),
    ] {
        let error = catalog.add(None, tools).unwrap_err();
        assert!(error.kind() == ErrorKind::Catalog && error.to_string().contains(says), "{error}");
        assert_eq!(names(&catalog), ["local.first"]);
    }
    assert!(Catalog::from_json("[{\"name\": \"a\",}]").unwrap_err().to_string().contains("line 1 column"));
    assert!(Catalog::from_json(r#"[{"name": "a", "name": "b"}]"#).unwrap_err().to_string().contains("repeated"));
}

#[test]
fn a_bound_reads_a_number_however_its_schema_is_written() {
    let defs = json!({"N": {"type": "number"}, "a/b c": {"$ref": "#/$defs/N"}});
    for schema in [
        json!({"type": "NUMBER"}),
        json!({"type": ["null", "number"]}),
        json!({"type": "number", "nullable": true}),
        json!({"anyOf": [{"type": "integer"}, {"type": "number"}, {"type": "null"}], "default": null}),
        json!({"oneOf": [{"const": 5}, {"const": 5.5}]}),
        json!({"enum": [5, 5.5, null]}),
        json!({"anyOf": [{"anyOf": [{"not": {}}, {"type": "number"}]}, {"type": "null"}]}),
        json!({"anyOf": [false, {"type": "number"}]}),
        json!({"allOf": [{"$ref": "#/$defs/N"}, {"minimum": 0}]}),
        json!({"$ref": "#/$defs/a~1b%20c", "description": "a number"}),
    ] {
        let catalog = one_tool(&json!({"$defs": defs, "properties": {"n": schema}}));
        let gate = Gate::from_rules("Any agent may call t when n is at most 5.", &catalog, Options::default()).unwrap();
        let codes = [json!(5), json!(5.5), json!("5")].map(|n| code(&gate, "t", &json!({"n": n})));
        assert_eq!(codes, ["permitted", "no_grant", "invalid_arguments"], "{schema}");
    }
}

#[test]
fn a_schema_without_a_usable_type_loads_and_only_a_rule_on_it_is_an_error() {
    for schema in [
        json!(true),
        json!(false),
        json!({}),
        json!({"type": ["string", "number"]}),
        json!({"$ref": "#/properties/n"}),
        json!({"anyOf": [{"$ref": "#/properties/n"}, {"$ref": "#/properties/n"}]}),
        json!({"$ref": "https://example.com/n.json"}),
        json!({"not": {"type": "string"}}),
    ] {
        let catalog = one_tool(&json!({"properties": {"n": schema}, "required": ["n"]}));
        let gate = Gate::from_rules("Any agent may call t.", &catalog, Options::default()).unwrap();
        assert_eq!(code(&gate, "t", &json!({"n": [1]})), "permitted", "{schema}");
        let error = draft("Any agent may call t when n is 5.", &catalog).unwrap_err();
        assert!(error.to_string().contains("a rule cannot read it"), "{error}");
    }
}

#[test]
fn recursion_unions_and_extra_keys() {
    let tree = json!({"properties": {"n": {"type": "integer"}, "kids": {"type": "array", "items": {"$ref": "#"}}}});
    let either = json!({"oneOf": [
        {"properties": {"n": {"type": "integer"}, "a": {}}, "required": ["n", "a"]},
        {"properties": {"n": {"type": "integer"}, "b": {}}, "required": ["n"]},
    ]});
    let open = |extras: Value| json!({"properties": {"n": {"type": "integer"}}, "additionalProperties": extras});
    let wrong_default = json!({"properties": {"n": {"type": "integer", "default": "all"}}});
    for (schema, test, args, expected) in [
        (&tree, "some kids.kids.n", json!({"n": 9, "kids": [{"n": 9, "kids": [{"n": 1}]}]}), "permitted"),
        (&tree, "some kids.kids.n", json!({"kids": [{}, {"kids": [{"n": 9}]}]}), "forbidden"),
        (&tree, "some kids.kids.n", json!({"kids": [{"Kids": [{"n": 9}]}]}), "invalid_arguments"),
        (&either, "n", json!({"n": 1, "b": 1}), "permitted"),
        (&either, "n", json!({"n": 9, "a": 1}), "forbidden"),
        (&either, "n", json!({"a": 1}), "invalid_arguments"),
        (&open(json!(true)), "n", json!({"n": 1, "other": 9}), "permitted"),
        (&open(json!({"type": "string"})), "n", json!({"n": 1, "other": "a"}), "permitted"),
        (&open(json!(false)), "n", json!({"other": 9}), "invalid_arguments"),
        (&wrong_default, "n", json!({}), "forbidden"),
    ] {
        let rules = format!("Any agent may call t. No agent may call t when {test} is over 5.");
        let gate = Gate::from_rules(&rules, &one_tool(schema), Options::default()).unwrap();
        assert_eq!(code(&gate, "t", &args), expected, "{schema} {args}");
    }
}

#[test]
fn one_branch_of_a_union_does_not_speak_for_the_others() {
    let forms = one_tool(&json!({"oneOf": [
        {"properties": {"kind": {"const": "sync"}, "dry": {"type": "boolean", "default": true}}, "required": ["kind"]},
        {"properties": {"kind": {"const": "wipe"}}, "required": ["kind"]},
    ]}));
    let error = draft("Any agent may call t when dry is true.", &forms).unwrap_err().to_string();
    assert!(error.contains("only some forms") && error.contains("when kind is \"sync\" and dry is true"), "{error}");
    let either = "Any agent may call t when kind is one of sync or wipe and dry is true.";
    let gate = Gate::from_rules(either, &forms, Options::default()).unwrap();
    assert_eq!(code(&gate, "t", &json!({"kind": "wipe"})), "no_grant");
    let careful = "Any agent may call t when kind is sync and dry is true.";
    let gate = Gate::from_rules(careful, &forms, Options::default()).unwrap();
    assert!(gate.findings().is_empty());
    assert_eq!(code(&gate, "t", &json!({"kind": "sync", "dry": true})), "permitted");

    let shared = one_tool(&json!({
        "properties": {"kind": {"type": "string"}, "id": {}},
        "anyOf": [{"properties": {"kind": {"const": "new"}}}, {"required": ["id"]}],
    }));
    let gate = Gate::from_rules("Any agent may call t when kind is not \"new\".", &shared, Options::default()).unwrap();
    assert!(gate.findings().is_empty());
    assert_eq!(code(&gate, "t", &json!({"kind": "edit", "id": 1})), "permitted");
}

#[test]
fn a_providers_own_kind_of_tool_takes_any_arguments() {
    let tools = json!([
        {"type": "bash_20250124", "name": "bash"},
        {"type": "custom", "custom": {"name": "patch"}},
        {"type": "function", "function": {"name": "now"}},
    ]);
    let catalog = Catalog::from_value(tools).unwrap();
    let gate = Gate::from_rules("Any agent may call any tool.", &catalog, Options::default()).unwrap();
    let codes = ["bash", "patch", "now"].map(|tool| code(&gate, tool, &json!({"command": "ls"})));
    assert_eq!(codes, ["permitted", "permitted", "invalid_arguments"]);
}

#[test]
fn names_stay_text_in_cedar() {
    for name in
        ["a\"b", "a\\", "a b", "__cedar", "__entity", "true", "a.b", "año", "検索", "a*", "$ref", "a::b", "// a"]
    {
        let schema = json!({"properties": {name: {"type": "string"}}});
        let catalog = Catalog::from_value(
            json!({"servers": {name: [{"name": "t", "inputSchema": schema}], "s": [{"name": name}]}}),
        )
        .unwrap();
        let rules = format!(
            "Agents with role `{name}` may call t when `{name}` is exactly `{name}` and `{name}` contains the agent's `{name}`.
             Any agent may call `{name}`."
        );
        let gate = Gate::from_rules(&rules, &catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        let session = gate.session("main", Principal::new(name).with_role(name).with_attribute(name, name));
        assert!(session.check("t", json!({name: name})).allowed && session.check(name, json!({})).allowed, "{name}");
        assert!(!session.check("t", json!({name: "ab"})).allowed, "{name}");
    }
}

/// A test for each argument of a real tool that has a type, by what the drafter takes.
fn test_of(catalog: &Catalog, tool: &str, name: &str, schema: &Value) -> String {
    let tests = ["is over 5", "does not contain \"\\\"", "is true"].map(|test| format!("`{name}` {test}"));
    let listed = schema["enum"].get(0).map(|value| format!("`{name}` is not {value}"));
    let of_items = [format!("some `{name}` starts with \"a\""), format!("the length of `{name}` is over 5")];
    let drafts = |test: &String| {
        draft(&format!("Any agent may call {tool}. No agent may call {tool} when {test}."), catalog).is_ok()
    };
    listed.into_iter().chain(tests).chain(of_items).find(drafts).unwrap_or_else(|| format!("`{name}` is present"))
}

#[test]
fn rules_on_every_argument_of_every_real_catalog_prove() {
    let Ok(files) = std::fs::read_dir(common::root().join("../shared/catalogs")) else {
        return eprintln!("skipped: there is no ../shared/catalogs");
    };
    let (mut arguments, mut typed) = (0, 0);
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "json"))
    {
        let catalog = common::catalog(path.file_stem().unwrap().to_str().unwrap()).unwrap();
        let mut rules = vec!["Any agent may call any tool.".to_owned()];
        for tool in catalog.tools() {
            let schema: Value = serde_json::from_str(&tool.schema().to_string()).unwrap();
            let alone = one_tool(&schema);
            for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
                let test = test_of(&alone, "t", name, schema);
                arguments += 1;
                typed += usize::from(!test.ends_with("present"));
                rules.push(format!("No agent may call `{}` when {test}.", tool.full_name()));
            }
        }
        Gate::from_rules(&rules.join("\n"), &catalog, Options::default()).unwrap_or_else(|error| panic!("{error}"));
    }
    assert!(arguments > 500 && typed * 10 > arguments * 9, "{typed} of {arguments}");
}

#[test]
fn a_nested_object_admits_undeclared_keys_that_cannot_stand_for_a_tested_field() {
    let allows = |rule: &str, more: Option<bool>, order: Value| {
        let properties = json!({"unit_price": {"type": "number", "default": 1}, "to": {"type": "string"}});
        let mut schema = json!({"type": "object", "properties": properties});
        more.into_iter().for_each(|more| schema["additionalProperties"] = more.into());
        let tools = json!({"tools": [{"name": "send", "inputSchema": {"properties": {"order": schema}}}]});
        let (rules, catalog) = (format!("Any agent may call send when {rule}."), Catalog::from_value(tools).unwrap());
        let gate = Gate::from_rules(&rules, &catalog, Options::default()).unwrap();
        gate.session("s", Principal::new("a")).check("send", json!({"order": order})).allowed
    };
    let price = "order.unit_price is at most 10";
    assert!(allows(price, None, json!({"unit_price": 5, "note": "gift", "destination": "JFK"})));
    assert!(!allows(price, None, json!({"unit_price": 50, "note": "gift"})));
    assert!(!allows(price, Some(false), json!({"unit_price": 5, "note": "gift"})));
    assert!(!allows(price, None, json!({"unit_prize": 50})));
    assert!(!allows(price, None, json!({"unit_price": 5, "UnitPrice": 50})));
    for rule in ["order.to is an address at example.com", "every recipient is an address at example.com"] {
        assert!(allows(rule, None, json!({"to": "a@example.com", "note": "gift"})));
        assert!(!allows(rule, None, json!({"to": "a@example.com", "bcc": "b@example.org"})));
    }
}
