//! The parts that a typed sentence is made of.

/// What a phrase does in its sentence. The comments give one English example of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// `never`, `block`, `is forbidden`.
    Never,
    /// `no`, which prohibits at the start of a sentence, and elsewhere negates a test.
    No,
    Not,
    Nobody,
    /// `may`, `can`.
    May,
    /// `allow`, `is fine`.
    Allow,
    Must,
    Always,
    /// `requires`, before anything but an approval.
    Needs,
    Only,
    /// `limit`, `keep`: a verb whose bound comes later.
    Limit,
    /// `is limited to`.
    LimitedTo,
    /// `needs approval`, `ask`.
    Ask,
    WithApproval,
    WithoutApproval,
    /// `10 minutes between`.
    Gap,
    /// `hold`, with a `for approval` later.
    Hold,
    /// `is required`, after an argument.
    Mandatory,
    /// `stay out of`, which is about every tool.
    KeepOut,
    /// `disables`, between a call and what it rules out.
    Disables,

    If,
    Unless,
    Except,
    Before,
    After,
    Until,
    Without,
    Which,
    Then,
    But,
    Semicolon,
    And,
    Or,
    Comma,
    Colon,

    /// `has been`, `was`.
    Was,
    /// `first`, `already`.
    First,
    Same,
    /// `it`, `them`.
    It,
    /// `further ones`.
    Further,

    /// `the agent`, `you`.
    Agent,
    EachAgent,
    /// `managers`, `anyone with the role x`.
    Roles,
    /// `non-admins`.
    OtherRoles,
    /// `the caller is a manager`.
    HasRole,
    LacksRole,
    /// `the user alice`.
    NamedAgent,
    /// `the caller's own id`.
    OwnId,

    The,
    /// `a`, `any`, `every`.
    Any,
    Anything,
    ReadOnlyTools,
    WritingTools,

    To,
    From,
    In,
    With,
    Of,
    For,
    By,

    Is,
    Has,
    /// A comparison that comes before its value, as `over` does.
    Compare(Comparison),
    /// One that comes after it, as `or more` does.
    Trailing(Comparison),
    /// One of two arguments, as in `are the same`.
    Mutual(Comparison),
    Truth(bool),
    Present(bool),
    /// `in the past` is false.
    Future(bool),
    /// `from now`, `in advance`.
    Ahead,
    Amount,
    /// `twice`, `3 calls`.
    Times,
    /// `per day`, `in this session`.
    Period,
    /// `in the last hour`.
    Recent,
    Per,
    PerCall,
    Total,
    Clock(Comparison),
    Zone,
    Filler,

    /// Any word that no phrase takes. It has to be found in the catalog, or be a value.
    Word,
    /// The exact name of a tool, or a pattern of names.
    Tool,

    // The rest stand only inside other parts.
    Group,
    Number,
    Unit(Unit),
    Role,
    /// A number of people who approve.
    People,
    SomeoneElse,
    Time,
    /// The hours to add to a time: `pm` is 12.
    HalfDay(u8),
    Day,
    /// A run of days, by the places of its ends from Monday on.
    Days(u8, u8),
    DayRange,
    Date,
    Month,
    Session,
    Ever,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Different,
    Over,
    AtLeast,
    /// Below a number, or in a folder.
    Under,
    AtMost,
    /// At most a number, or in a folder.
    Within,
    Outside,
    Between,
    Longer,
    NoLonger,
    Shorter,
    Before,
    After,
    Starts,
    Ends,
    Contains,
    Matches,
    Named,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// A currency by its code, `$` for that sign, or `peso` for that word.
    Money(&'static str),
    Cents,
    Milliseconds(u64),
    Bytes(u64),
    Percent,
    Characters,
    /// Degrees on the scale with this letter, if one is named.
    Degrees(Option<char>),
    /// A word that multiplies the number, such as `thousand`.
    Scale(u64),
}
