//! Tells the roles of a caller from the people whom a call is about.

use super::Outcome;
use super::item::Item;
use super::lexicon::{PARTIES, lists};
use super::marks::is_force;
use super::statement::{is_verb, part_at};
use super::vocabulary::Presence;
use crate::lang::syntax::typed::Part;

/// Takes the roles that are the subject of a clause out of it.
pub(super) fn subject(items: &mut Vec<Item>) -> Outcome<Vec<String>> {
    let is_lead = |item: &Item| {
        matches!(
            item.part,
            Part::Never | Part::Allow | Part::Limit | Part::To | Part::Comma | Part::Any | Part::Clock(_) | Part::Zone
        )
    };
    let at = items.iter().take_while(|item| is_lead(item)).count();
    let (Some(item), Some(next)) = (items.get(at), items.get(at + 1)) else { return Ok(Vec::new()) };
    let lead = items[..at].iter().find(|item| is_force(item.part));
    // In `Guests cannot be deleted` and `Guests must have a name`, the guests do nothing.
    let after_verb = items[at + 1..].iter().find(|item| !is_force(item.part));
    let is_active = next.part != Part::Is
        && after_verb.is_none_or(|item| {
            !matches!(item.part, Part::Is | Part::Has | Part::Compare(_)) || next.part == Part::LimitedTo
        });
    let has_act = items[at + 1..].iter().any(|it| is_verb(it) || it.names_tool() || it.part == Part::Anything);
    let is_subject = is_active && has_act && (is_force(next.part) || matches!(next.part, Part::No | Part::Colon));
    let is_object = lead.is_some_and(|lead| {
        matches!(next.part, Part::To | Part::From)
            || is_verb(next) && (item.word.is_plural() || lead.says("let permite permitir") || item.says("role rol"))
    });
    let roles = match item.part {
        Part::Roles if is_subject || is_object || lead.is_none() && is_verb(next) && item.word.is_plural() => {
            item.names().to_vec()
        }
        Part::Word if is_subject && item.presence == Presence::Nowhere && after_verb.is_some_and(is_verb) => {
            let is_doer =
                ["ers", "ors", "ists", "ees", "ians", "dores"].iter().any(|end| item.word.folded.ends_with(end));
            let singular = item.word.folded.strip_suffix(if item.word.folded.ends_with("dores") { "es" } else { "s" });
            match singular.filter(|_| is_doer && !item.is_quoted && !item.word.is_among("users callers others")) {
                Some(role) => vec![role.to_owned()],
                None if item.word.is_among("users callers") => Vec::new(),
                None => return Ok(Vec::new()),
            }
        }
        _ => return Ok(Vec::new()),
    };
    let length = 1 + usize::from(
        matches!(next.part, Part::To | Part::From | Part::Colon) && lead.is_none_or(|it| it.part != Part::Limit),
    );
    let start = at - usize::from(at > 0 && items[at - 1].part == Part::To);
    items.drain(start..at + length);
    Ok(roles)
}

/// Makes a test of each role that stands where only the caller's can. It says whether one comes before the tool.
pub(super) fn license_roles(items: &mut Vec<Item>) -> bool {
    let (mut is_first, mut at) = (false, 0);
    while at < items.len() {
        if items[at].part == Part::Roles {
            let is_preposition =
                at > 0 && matches!(items[at - 1].part, Part::For | Part::To | Part::Of | Part::By | Part::Is);
            let start = at - usize::from(is_preposition);
            let (before, preposition) =
                (start.checked_sub(1).map(|at| items[at].part), is_preposition.then(|| items[start].part));
            let is_limited = items.iter().any(|item| item.part == Part::Limit) && preposition == Some(Part::To);
            let follows_limit =
                matches!(before, Some(Part::Only | Part::LimitedTo | Part::Except | Part::Unless | Part::Colon));
            let is_demanded = preposition == Some(Part::Is)
                && before == Some(Part::Must)
                && (items[0].part == Part::Agent || items[start - 1].says("hay tienes debes"));
            let follows_verb = matches!(preposition, Some(Part::For | Part::To)) && before.is_some_and(is_force);
            // A call `for customers` is on their behalf.
            let is_party = items[at].names().iter().any(|role| lists(PARTIES, role));
            let is_for = preposition == Some(Part::For) && before.is_none_or(|it| it == Part::Tool) && !is_party;
            let is_last = part_at(items, at + 1) == Some(Part::Only) && at + 2 == items.len();
            // `por cliente` is `per customer`.
            let is_licensed = !items[start].says("por")
                && (follows_limit
                    || is_demanded
                    || follows_verb
                    || is_for
                    || is_last
                    || is_limited
                    || preposition == Some(Part::By)
                    || items[at].says("role rol"));
            if is_licensed && !items.get(at + 1).is_some_and(|next| next.part == Part::Of) {
                items[at].part = Part::HasRole;
                is_first |= !items[..at].iter().any(|item| item.names_tool())
                    && items[at + 1..].iter().any(|it| it.names_tool() || is_verb(it));
                items.drain(start..at);
                at = start;
            }
        }
        at += 1;
    }
    is_first
}
