//! Whether a redacted value still fits a JSON Schema.
//!
//! Nothing is validated. Redaction changes a few texts, and the value is as valid as it was if no keyword can tell
//! the two apart. Any keyword of which that is not sure is taken to tell them apart.

use cedargate::Value;

/// A schema may refer to itself without going deeper into the value.
const MOST_DEPTH: usize = 200;
const MOST_STEPS: usize = 5_000_000;

/// Whether `after` fits `schema`, given that `before` does.
pub(super) fn still_fits(schema: &Value, before: &Value, after: &Value) -> bool {
    Comparison { root: schema, steps: MOST_STEPS }.is_alike(schema, before, after, MOST_DEPTH)
}

struct Comparison<'a> {
    root: &'a Value,
    steps: usize,
}

impl<'a> Comparison<'a> {
    fn is_alike(&mut self, schema: &Value, before: &Value, after: &Value, depth: usize) -> bool {
        if before == after {
            return true;
        }
        let (Some(depth), Some(steps)) = (depth.checked_sub(1), self.steps.checked_sub(1)) else { return false };
        self.steps = steps;
        let Some(keywords) = schema.as_object() else { return matches!(schema, Value::Bool(_)) };
        let is_same_type = std::mem::discriminant(before) == std::mem::discriminant(after);
        if is_same_type && schema.get("type").is_some_and(|types| !allows(types, before)) {
            return true;
        }
        let (members, items) = (members(before, after), before.as_list().zip(after.as_list()));
        let has_same_keys = before.as_object().is_none() || members.is_some();
        keywords.iter().all(|(keyword, rule)| match keyword.as_str() {
            "$ref" => self.target(rule).is_some_and(|schema| self.is_alike(schema, before, after, depth)),
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                each(rule).iter().all(|schema| self.is_alike(schema, before, after, depth))
            }
            "type" => {
                is_same_type || !(is_number(before) || is_number(after)) && allows(rule, before) == allows(rule, after)
            }
            "enum" => each(rule).contains(before) == each(rule).contains(after),
            "const" => rule != before && rule != after,
            "pattern" | "format" | "contentEncoding" | "contentMediaType" => after.as_text().is_none(),
            "minLength" | "maxLength" => after.as_text().is_none_or(|text| {
                let bound = rule.as_number().map_or(f64::NAN, |bound| bound.to_f64());
                let fits = |text: &str| match text.chars().count() as f64 {
                    length if keyword == "minLength" => length >= bound,
                    length => length <= bound,
                };
                before.as_text().is_none_or(fits) == fits(text)
            }),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => !is_number(before),
            "required" | "dependentRequired" | "propertyNames" => has_same_keys,
            "properties" | "additionalProperties" => {
                has_same_keys
                    && members.iter().flatten().all(|(key, before, after)| {
                        let declared = schema.get("properties").and_then(|properties| properties.get(key));
                        let own = if keyword == "properties" { declared } else { declared.is_none().then_some(rule) };
                        own.is_none_or(|schema| self.is_alike(schema, before, after, depth))
                    })
            }
            "items" | "prefixItems" | "additionalItems" | "contains" => items.is_none_or(|(before, after)| {
                before.iter().zip(after).enumerate().all(|(place, (before, after))| {
                    let own = rule.as_list().map_or(Some(rule), |schemas| schemas.get(place));
                    own.is_none_or(|schema| self.is_alike(schema, before, after, depth))
                })
            }),
            "uniqueItems" => {
                let distinct = |items: &[Value]| items.iter().collect::<std::collections::HashSet<_>>().len();
                items.is_none_or(|(before, after)| *rule == Value::Bool(false) || distinct(before) == distinct(after))
            }
            "patternProperties"
            | "dependentSchemas"
            | "dependencies"
            | "unevaluatedProperties"
            | "unevaluatedItems"
            | "$dynamicRef"
            | "$recursiveRef" => false,
            // The rest count items and keys, which redaction keeps, or are annotations.
            _ => true,
        })
    }

    fn target(&self, reference: &Value) -> Option<&'a Value> {
        let pointer = reference.as_text()?.strip_prefix('#').filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        pointer.split('/').skip(1).try_fold(self.root, |schema, part| match schema.as_list() {
            Some(schemas) => schemas.get(part.parse::<usize>().ok()?),
            None => schema.get(&part.replace("~1", "/").replace("~0", "~")),
        })
    }
}

/// The members of two objects that have the same keys, side by side.
fn members<'a>(before: &'a Value, after: &'a Value) -> Option<Vec<(&'a str, &'a Value, &'a Value)>> {
    let pairs = before.as_object()?.iter().zip(after.as_object()?);
    pairs.map(|((key, before), (other, after))| (key == other).then_some((key.as_str(), before, after))).collect()
}

fn each(rule: &Value) -> &[Value] {
    rule.as_list().unwrap_or(std::slice::from_ref(rule))
}

fn is_number(value: &Value) -> bool {
    value.as_number().is_some()
}

fn allows(types: &Value, value: &Value) -> bool {
    let names: &[&str] = match value {
        Value::Text(_) => &["string"],
        Value::List(_) => &["array"],
        Value::Object(_) => &["object"],
        Value::Bool(_) => &["boolean"],
        Value::Null => &["null"],
        _ => &["number", "integer"],
    };
    each(types).iter().filter_map(Value::as_text).any(|name| names.contains(&name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_redacted_value_fits_unless_a_keyword_can_tell() {
        let (text, hidden) = (json!("ann@example.com"), json!("[redacted: email address]"));
        for (field, before, fits) in [
            (json!({"type": "string", "description": "d", "minLength": 1}), &text, true),
            (json!({"anyOf": [{"type": "null"}, {"$ref": "#/$defs/text"}]}), &text, true),
            (json!({}), &json!(4111), true),
            (json!({"type": "string", "format": "email"}), &text, false),
            (json!({"$ref": "#/$defs/address"}), &text, false),
            (json!({"enum": [text]}), &text, false),
            (json!({"maxLength": 20}), &text, false),
            (json!({"type": "integer"}), &json!(4111), false),
            (json!({"$ref": "#/$defs/loop"}), &text, false),
        ] {
            let defs =
                json!({"text": {"type": "string"}, "address": {"pattern": "@"}, "loop": {"$ref": "#/$defs/loop"}});
            let row = json!({"properties": {"to": field, "id": {"format": "uuid"}}, "required": ["to"]});
            let schema = json!({"type": "object", "additionalProperties": {"items": row}, "$defs": defs});
            let [before, after] = [before, &hidden].map(|to| json!({"rows": [{"id": "1", "to": to}]}).into());
            assert_eq!(super::still_fits(&schema.into(), &before, &after), fits, "{field}");
        }
    }
}
