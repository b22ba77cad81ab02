//! A call as Cedar sees it.

use std::sync::Arc;

use cedar_policy::{Entities, Entity, EntityId, EntityTypeName, EntityUid, Request, RestrictedExpression as Cedar};
use once_cell::race::OnceBox;
use once_cell::sync::Lazy;

use super::context::{Context, Layout};
use super::needs::Needs;
use crate::catalog::Tool;
use crate::expr::NAMESPACE;
use crate::lang::ir::{Approved, Situation};
use crate::principal::Principal;

type EntityType = Lazy<Option<EntityTypeName>>;

static AGENT: EntityType = Lazy::new(|| entity_type("Agent"));
static ROLE: EntityType = Lazy::new(|| entity_type("Role"));
static ACTION: EntityType = Lazy::new(|| entity_type("Action"));
static SERVER: EntityType = Lazy::new(|| entity_type("Server"));

/// A principal, with its Cedar entity. That is built when Cedar is first asked, which for many sessions is never.
#[derive(Debug)]
pub(crate) struct Caller {
    pub(crate) agent: Arc<Principal>,
    entities: OnceBox<Entities>,
}

impl Caller {
    pub(crate) fn new(agent: impl Into<Arc<Principal>>) -> Self {
        Self { agent: agent.into(), entities: OnceBox::new() }
    }

    pub(crate) fn entities(&self) -> Result<&Entities, String> {
        self.entities.get_or_try_init(|| {
            let agent = &self.agent;
            let roles = agent.roles.iter().map(|role| uid(&ROLE, role)).collect::<Result<Vec<_>, _>>()?;
            let tags = agent.attributes.iter().map(|(name, value)| (name.clone(), Cedar::new_string(value.clone())));
            let (own, id) = (uid(&AGENT, &agent.id)?, [("id".to_owned(), Cedar::new_string(agent.id.clone()))]);
            // Cedar evaluates the attributes here, and gives up with less than about 100 KB of stack.
            let entity = stacker::maybe_grow(256 * 1024, 512 * 1024, || {
                Entity::new_with_tags(own, id, roles, tags).map_err(|cause| cause.to_string())
            })?;
            Entities::from_entities([entity], None).map(Box::new).map_err(|cause| cause.to_string())
        })
    }

    pub(crate) fn request(&self, tool: &Tool, context: &Context<'_>) -> Result<Request, String> {
        let (action, server) = (uid(&ACTION, &tool.action())?, uid(&SERVER, tool.server())?);
        Request::new(uid(&AGENT, &self.agent.id)?, action, server, context.to_cedar()?, None)
            .map_err(|cause| cause.to_string())
    }

    /// The request for a call with its whole context, as if the tool had only these needs.
    pub(crate) fn whole_request(
        &self,
        needs: &Needs,
        call: &Situation<'_>,
        approved: Approved<'_>,
    ) -> Result<Request, String> {
        self.request(call.tool, &Layout::whole(needs).read(call, approved)?)
    }
}

fn entity_type(name: &str) -> Option<EntityTypeName> {
    format!("{NAMESPACE}::{name}").parse().ok()
}

fn uid(kind: &EntityType, id: &str) -> Result<EntityUid, String> {
    let kind = Lazy::force(kind).clone().ok_or("an entity type has no valid name")?;
    Ok(EntityUid::from_type_name_and_id(kind, EntityId::new(id)))
}
