//! A call as Cedar sees it. Values are built directly, never from JSON, so `__entity` and
//! `__extn` in arguments are plain data.

use std::collections::BTreeMap;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityTypeName, EntityUid, Request, RestrictedExpression as Cedar,
};
use once_cell::sync::Lazy;

use super::approvers::APPROVERS;
use super::needs::{Input, Needs};
use crate::catalog::{Item, Tool};
use crate::expr::{NAMESPACE, decimal_digits};
use crate::lang::ir::Approved;
use crate::lang::ir::Scalar;
use crate::lang::ir::Situation;
use crate::principal::Principal;
use crate::truth::Truth;
use crate::value::Value;

/// The attributes of a context, but for those of [`approval`].
pub(crate) type Attributes = Vec<(String, Cedar)>;

type EntityType = Lazy<Option<EntityTypeName>>;

static AGENT: EntityType = Lazy::new(|| entity_type("Agent"));
static ROLE: EntityType = Lazy::new(|| entity_type("Role"));
static ACTION: EntityType = Lazy::new(|| entity_type("Action"));
static SERVER: EntityType = Lazy::new(|| entity_type("Server"));

/// A principal as a Cedar entity. It is built once for a session.
#[derive(Debug)]
pub(crate) struct Caller {
    uid: EntityUid,
    entities: Entities,
}

impl Caller {
    pub(crate) fn new(agent: &Principal) -> Result<Self, String> {
        let uid = uid(&AGENT, &agent.id)?;
        let roles = agent.roles.iter().map(|role| self::uid(&ROLE, role)).collect::<Result<Vec<_>, _>>()?;
        let tags = agent.attributes.iter().map(|(name, value)| (name.clone(), Cedar::new_string(value.clone())));
        let id = [("id".to_owned(), Cedar::new_string(agent.id.clone()))];
        // Cedar evaluates the attributes here, and gives up with less than about 100 KB of stack.
        let entity = stacker::maybe_grow(256 * 1024, 512 * 1024, || {
            Entity::new_with_tags(uid.clone(), id, roles, tags).map_err(|cause| cause.to_string())
        })?;
        Ok(Self { uid, entities: Entities::from_entities([entity], None).map_err(|cause| cause.to_string())? })
    }

    pub(crate) fn entities(&self) -> &Entities {
        &self.entities
    }

    pub(crate) fn request(
        &self,
        action: EntityUid,
        server: EntityUid,
        attributes: Attributes,
    ) -> Result<Request, String> {
        let context = Context::from_pairs(attributes).map_err(|cause| cause.to_string())?;
        Request::new(self.uid.clone(), action, server, context, None).map_err(|cause| cause.to_string())
    }
}

/// The request for a call with its whole context, as if the tool had only these needs.
pub(crate) fn whole(needs: &Needs, call: &Situation<'_>, caller: &Caller) -> Result<Request, String> {
    whole_with(needs, call, caller, Approved::No)
}

/// As [`whole`], for a call that may have been approved.
pub(crate) fn whole_with(
    needs: &Needs,
    call: &Situation<'_>,
    caller: &Caller,
    approved: Approved<'_>,
) -> Result<Request, String> {
    let attributes = [attributes(needs, call, true)?, approval(needs, approved)?].concat();
    caller.request(action(call.tool)?, server(call.tool)?, attributes)
}

/// `approved`, and `approvers` if a policy reads it.
pub(crate) fn approval(needs: &Needs, approved: Approved<'_>) -> Result<Attributes, String> {
    let mut attributes = vec![("approved".to_owned(), Cedar::new_bool(approved != Approved::No))];
    if !needs.approvers.is_empty() {
        let count = |roles: &[String]| Cedar::new_long(i64::try_from(approved.count(roles)).unwrap_or(0));
        let counts = needs.approvers.iter().map(|(name, roles)| (name.clone(), count(roles)));
        attributes.push((APPROVERS.to_owned(), record(counts.collect())?));
    }
    Ok(attributes)
}

pub(crate) fn action(tool: &Tool) -> Result<EntityUid, String> {
    uid(&ACTION, &tool.action())
}

pub(crate) fn server(tool: &Tool) -> Result<EntityUid, String> {
    uid(&SERVER, tool.server())
}

/// Unless `is_whole`, it has no labels and no empty record. They take longer to build than most policies to evaluate,
/// and a policy that did read one would fail, and deny the call.
pub(crate) fn attributes(needs: &Needs, call: &Situation<'_>, is_whole: bool) -> Result<Attributes, String> {
    let mut attributes = Vec::with_capacity(6);
    if is_whole || !needs.input.is_empty() {
        attributes.push(("input".to_owned(), inputs(&needs.input, call.args)?));
    }
    if is_whole || !needs.facts.is_empty() {
        attributes.push(("facts".to_owned(), facts(needs, call)?));
    }
    if is_whole {
        let labels = call.history.labels();
        for (name, least) in [("labels", Truth::Unknown), ("confirmed_labels", Truth::True)] {
            let held = labels.iter().filter(|(_, truth)| *truth >= least);
            attributes.push((name.to_owned(), Cedar::new_set(held.map(|(label, _)| Cedar::new_string(label.clone())))));
        }
    }
    attributes.extend(call.agent.task.clone().map(|task| ("task".to_owned(), Cedar::new_string(task))));
    Ok(attributes)
}

fn facts(needs: &Needs, call: &Situation<'_>) -> Result<Cedar, String> {
    let mut facts = Vec::with_capacity(needs.facts.len());
    for (name, declared) in &needs.facts {
        if let Some(value) = declared.fact.compute(call) {
            facts.push((name.clone(), converted(&value, declared.cedar_type().0)?));
        }
    }
    record(facts)
}

fn inputs(fields: &BTreeMap<String, Input>, holder: &Value) -> Result<Cedar, String> {
    let mut given = Vec::with_capacity(fields.len());
    for (name, input) in fields {
        if let Item::Given(value) = input.segment.read(holder)? {
            given.push((
                name.clone(),
                input.scalar.map_or_else(|| inputs(&input.fields, value), |scalar| converted(value, scalar))?,
            ));
        }
    }
    record(given)
}

fn record(attributes: Attributes) -> Result<Cedar, String> {
    Cedar::new_record(attributes).map_err(|cause| cause.to_string())
}

fn converted(value: &Value, scalar: Scalar) -> Result<Cedar, String> {
    let converted = match (value, scalar) {
        (Value::List(items), _) => {
            Some(Cedar::new_set(items.iter().map(|item| converted(item, scalar)).collect::<Result<Vec<_>, _>>()?))
        }
        (Value::Text(text), Scalar::Text) => Some(Cedar::new_string(text.clone())),
        (Value::Bool(flag), Scalar::Bool) => Some(Cedar::new_bool(*flag)),
        (Value::Number(number), Scalar::Long) => number.as_i64().map(Cedar::new_long),
        (Value::Number(number), Scalar::Decimal) => {
            Some(Cedar::new_decimal(decimal_digits(number.saturating_ten_thousandths())))
        }
        _ => None,
    };
    converted.ok_or_else(|| format!("{} is not of its declared type", value.shown()))
}

fn entity_type(name: &str) -> Option<EntityTypeName> {
    format!("{NAMESPACE}::{name}").parse().ok()
}

fn uid(kind: &EntityType, id: &str) -> Result<EntityUid, String> {
    let kind = Lazy::force(kind).clone().ok_or("an entity type has no valid name")?;
    Ok(EntityUid::from_type_name_and_id(kind, EntityId::new(id)))
}
