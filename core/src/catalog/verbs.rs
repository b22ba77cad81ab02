//! Whether a tool's name says that it only reads, for a tool with no annotation.

/// Verbs that only read, in English and Spanish. `check`, `verify` and `open` are left out, as `check_in` writes.
const READING: &str = "get list read find search lookup look fetch retrieve describe show view query count browse \
    inspect preview calculate estimate obtener obten listar leer lee buscar busca consultar consulta ver mostrar \
    describir calcular";

/// Those of them that are no nouns, and so still count after a product's name, as in `github_get_issue`.
const NEVER_NOUNS: &str = "get fetch retrieve describe obtener listar buscar consultar";

/// Words by which a name does a second thing, as in `get_or_create_user` and `search_replace`.
const JOINING: &str = "and or then y o replace write";

pub(super) fn only_reads(server: &str, name: &str) -> bool {
    let is_in = |list: &str, word: &String| list.split(' ').any(|listed| listed == word);
    // A host may put a prefix before the tool's own name, as in `mcp__shop__list_orders` or `orders.list`.
    let own = name.rsplit("__").next().and_then(|name| name.rsplit(['.', '/', ':']).next()).unwrap_or(name);
    let (words, server) = (words(own), words(server));
    let after_server = words.strip_prefix(server.as_slice()).unwrap_or(&words);
    let leads = [words.first(), after_server.first()].into_iter().flatten().any(|word| is_in(READING, word))
        || words.get(1).is_some_and(|word| is_in(NEVER_NOUNS, word));
    leads && !words.iter().any(|word| is_in(JOINING, word))
}

/// The words of a name in any of the usual styles, in small letters.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::only_reads;

    #[test]
    fn a_leading_verb_tells_a_tool_that_only_reads() {
        for name in [
            "get_order",
            "listOrders",
            "GET-ORDER",
            "look_up_order",
            "shop_list_orders",
            "github_get_issue",
            "mcp__crm__search",
            "orders.list",
            "consultar_pedido",
        ] {
            assert!(only_reads("shop", name), "{name}");
        }
        for name in [
            "refund",
            "getaway",
            "mark_read",
            "purge_list",
            "check_in",
            "get_or_create",
            "findAndModify",
            "search_replace",
        ] {
            assert!(!only_reads("shop", name), "{name}");
        }
    }
}
