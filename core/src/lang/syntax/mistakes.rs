//! Common mistakes, as patterns. They are tried only once a sentence is refused, and never make a tree.

use super::productions::Patterns;

pub(super) struct Mistake {
    /// The symbol in whose place people write this.
    pub(super) symbol: &'static str,
    /// For English and Spanish, as are the two kinds of help.
    pub(super) patterns: [Patterns; 2],
    /// `None` keeps the message that says what was expected.
    pub(super) message: Option<&'static str>,
    pub(super) help: [&'static str; 2],
}

pub(super) const COMMA_ENDS_LIST: &str = "a list may not end in a comma";
pub(super) const COMMA_HELP: &str = "take the comma out, or add what is missing; a `#` outside quotes starts a comment";

/// Where several fit, the first is reported.
pub(super) const MISTAKES: &[Mistake] = &[
    Mistake {
        symbol: "Sentence",
        patterns: [&["<NoAgent> {?Roles} <MayNot>", "<OnlyAgents> {Roles} <MayNot>"]; 2],
        message: Some("this negation reads two ways"),
        help: ["write `Agents with role R may not call …`", "write `Los agentes con rol R no pueden llamar a …`"],
    },
    Mistake {
        symbol: "RoleOr",
        patterns: [&["<And>"]; 2],
        message: Some("this could mean either role, or both at once"),
        help: [
            "join roles with `or`: the sentence is about an agent that has any of them",
            "join roles with `o`: the sentence is about an agent that has any of them",
        ],
    },
    Mistake {
        symbol: "ApproverOr",
        patterns: [&["<And>"]; 2],
        message: Some("this could mean a person with either role, one with both, or one for each"),
        help: [
            "if either role will do, join them with `or`; to need both, write a `need approval` sentence for each",
            "if either role will do, join them with `o`; to need both, write a `requieren aprobación` sentence for each",
        ],
    },
    Mistake {
        symbol: "RoleOr",
        patterns: [&[", <May>", ", <MayNot>"]; 2],
        message: Some(COMMA_ENDS_LIST),
        help: [COMMA_HELP; 2],
    },
    Mistake {
        symbol: "ToolAnd",
        patterns: [
            &[", <If>", ", <OnlyIf>", ", <ExceptIf>", ", with|need|needs|require|requires|are|is|to"],
            &[", <If>", ", <OnlyIf>", ", <ExceptIf>", ", con|requieren|necesitan|se|llevan|hasta"],
        ],
        message: Some(COMMA_ENDS_LIST),
        help: [COMMA_HELP; 2],
    },
    Mistake {
        symbol: "ListOr",
        patterns: [&[", <And>", ", <ExceptIf>", ", <?Or> <Part>"]; 2],
        message: Some(COMMA_ENDS_LIST),
        help: [COMMA_HELP; 2],
    },
    Mistake {
        symbol: "When",
        patterns: [&["<OnlyIf>"]; 2],
        message: Some("`only` goes with a grant; here it reads two ways"),
        help: ["write `when` or `unless`", "write `cuando` or `salvo si`"],
    },
    Mistake {
        symbol: "FullStop",
        patterns: [&["<WithApproval>"]; 2],
        message: None,
        help: ["`with approval` goes in a grant, straight after its tools"; 2],
    },
    Mistake {
        symbol: "FullStop",
        patterns: [&["<If>", "<OnlyIf>", "<ExceptIf>"]; 2],
        message: None,
        help: ["a grant, prohibition or approval rule takes one `when` and then one `unless`, and other sentences \
                take neither;\nfor a limit on some calls, write `Calls to … where … are limited to …`";
            2],
    },
    Mistake {
        symbol: "Test",
        patterns: [&["!<AnyTool> any|all|none"], &["!<AnyTool> todos|todas|cualquier|ningún"]],
        message: Some("this word does not start a test"),
        help: ["the items of a list take `every` or `some`", "the items of a list take `cada` or `algún`"],
    },
    Mistake {
        symbol: "Test",
        patterns: [
            &["<Predicate>", "is|at|under|below|less|fewer|over|above|more|greater|up"],
            &["<Predicate>", "es|como|al|menor|menos|inferior|mayor|más|superior"],
        ],
        message: Some("this test has no subject"),
        help: ["each test names its own subject; write the argument again before this one"; 2],
    },
    Mistake {
        symbol: "Test",
        patterns: [&["not|no"], &["no"]],
        message: Some("this word does not start a test"),
        help: ["negate the test itself, as in `ARG is not …`", "negate the test itself, as in `ARG no es …`"],
    },
    Mistake {
        symbol: "Unit",
        patterns: [&["month|months|year|years|quarter|quarters"], &["mes|meses|año|años|trimestre|trimestres"]],
        message: Some("months and years differ in length, and a window slides and never starts afresh"),
        help: ["write a number of days, as in `30 days`", "write a number of days, as in `30 días`"],
    },
    Mistake {
        symbol: "Whose",
        patterns: [&["for each|every <Name>"], &["para|por cada <Name>"]],
        message: Some("this names neither an agent nor one of its attributes"),
        help: [
            "for a limit for each value of an argument, write `in calls to TOOL with the same ARG`;\n\
             for one of an attribute, end with `for each value of the agent's NAME`",
            "for a limit for each value of an argument, write `las llamadas a TOOL con el mismo ARG`;\n\
             for one of an attribute, end with `para cada valor del NAME del agente`",
        ],
    },
    Mistake {
        symbol: "Operation",
        patterns: [&["divided by", "/|÷"], &["dividido|dividida por|entre", "/|÷"]],
        message: Some("rules do not divide, since the result might not be exact"),
        help: ["multiply the other side, or write a percentage"; 2],
    },
    Mistake {
        symbol: "ListOr",
        patterns: [&["<And> <Name> !<Name>"]; 2],
        message: Some("this is neither a test nor one more value"),
        help: [
            "the values of a list are joined by commas and `or`",
            "the values of a list are joined by commas and `o`",
        ],
    },
];

/// Signs that people write from habit, and the operator that each stands for. `true` marks its negative.
pub(super) const SIGNS: [(&[&str], &str, bool); 6] = [
    (&[">"], "is over", false),
    (&[">=", "≥"], "is at least", false),
    (&["<"], "is under", false),
    (&["<=", "≤"], "is at most", false),
    (&["=", "=="], "is", false),
    (&["!=", "<>", "≠"], "is", true),
];
