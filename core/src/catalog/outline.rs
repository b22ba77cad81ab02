//! Where a tool's calls hold recipients, paths and URLs: in the arguments that it declares, and in any others.

use std::collections::BTreeMap;

use super::category::{Category, Clues, ToolWords};
use super::shape::Fields;
use super::working_folder::WorkingFolders;
use super::{Argument, Item, Kind, Tool};
use crate::limits;
use crate::value::Value;

/// A schema may be recursive. What lies past these bounds is judged by name in each call, as if it were undeclared.
const MOST_DEPTH: usize = 5;
const MOST_NESTED_FIELDS: usize = 500;

/// The declared arguments of one tool, each with its categories.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Outline {
    words: ToolWords,
    top: Field,
    /// The path of each argument that has a category.
    taken: Vec<(Category, String)>,
    admits_any_key: bool,
    pub(crate) working_folders: WorkingFolders,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Field {
    categories: Vec<Category>,
    /// Whether its type leaves no room for keys.
    is_scalar: bool,
    /// Whether it is an object that stands for a recipient.
    is_recipient: bool,
    fields: BTreeMap<String, Field>,
}

impl Outline {
    pub(super) fn of(tool: &Tool) -> Self {
        let words = ToolWords::new(tool.name(), tool.description().unwrap_or_default());
        let mut reader = Reader { tool, words, taken: Vec::new(), budget: MOST_NESTED_FIELDS };
        let top = Field { fields: reader.fields(tool.fields(), &[], false), ..Field::default() };
        let admits_any_key = tool.fields().admits_undeclared();
        Self {
            words: reader.words,
            top,
            taken: reader.taken,
            admits_any_key,
            working_folders: WorkingFolders::of(tool),
        }
    }

    /// The paths of the declared arguments of a category.
    pub(crate) fn arguments(&self, category: Category) -> impl Iterator<Item = &str> {
        self.taken.iter().filter(move |(own, _)| *own == category).map(|(_, path)| path.as_str())
    }

    /// Some place where a valid call can put keys that the schema does not declare. The empty name is the top.
    pub(crate) fn opening(&self, category: Category) -> Option<&str> {
        let is_open = |field: &Field| !field.is_scalar && !field.categories.contains(&category);
        let nested = || self.top.fields.iter().find(|(_, field)| is_open(field)).map(|(name, _)| name.as_str());
        if self.admits_any_key { Some("") } else { nested() }
    }

    /// The values of a category that a call holds under undeclared keys.
    pub(crate) fn undeclared<'a>(&self, category: Category, args: &'a Value) -> Vec<Item<'a>> {
        let mut search = Search { words: &self.words, category, found: Vec::new() };
        search.under_keys(&self.top, args);
        search.found
    }

    /// What a value of a category holds, be it one text, a list or an object. Null and empty text hold nothing.
    pub(crate) fn items<'a>(&self, category: Category, value: &'a Value) -> Vec<Item<'a>> {
        let mut search = Search { words: &self.words, category, found: Vec::new() };
        search.take(value);
        search.found
    }
}

struct Reader<'a> {
    tool: &'a Tool,
    words: ToolWords,
    taken: Vec<(Category, String)>,
    budget: usize,
}

impl Reader<'_> {
    fn fields(&mut self, holder: &Fields, above: &[&str], is_in_recipient: bool) -> BTreeMap<String, Field> {
        let field =
            |name: &str| Some((name.to_owned(), self.field(holder, &[above, &[name]].concat(), is_in_recipient)?));
        holder.names().filter_map(field).collect()
    }

    /// `None` for a field that is left to be judged in each call.
    fn field(&mut self, holder: &Fields, names: &[&str], is_in_recipient: bool) -> Option<Field> {
        let (root, name, path) = (self.tool.schema(), *names.last()?, names.join("."));
        if names.len() > 1 {
            self.budget = self.budget.checked_sub(1).filter(|_| names.len() <= MOST_DEPTH)?;
            // A name with a dot in it can hide a field of the same path.
            Argument::resolve(self.tool, &path, true).ok().filter(|found| found.segments.len() == names.len())?;
        }
        let mut shape = holder.shape(name, root)?;
        let mut description = shape.description.take();
        for _ in 0..limits::NESTING {
            if shape.kind == Kind::List {
                shape = shape.item(root);
                description = description.or(shape.description.take());
            }
        }
        let clues = Clues {
            name,
            kind: shape.kind,
            format: shape.format.as_deref(),
            description: description.as_deref().unwrap_or_default(),
            is_in_recipient,
            is_beside_from: holder.names().any(|other| other.eq_ignore_ascii_case("from")),
        };
        let mut field =
            Field { categories: self.words.categories(&clues), is_scalar: shape.kind.is_scalar(), ..Field::default() };
        // An enum such as `folder: inbox | sent` lists names, and no path or URL.
        let has_place = |choice: &Value| choice.as_text().is_some_and(|text| text.contains(['/', '\\', '.']));
        if shape.choices.as_ref().is_some_and(|choices| !choices.iter().any(has_place)) {
            field.categories.retain(|category| *category == Category::Recipient);
        }
        if shape.kind == Kind::Object && shape.fields.names().next().is_some() {
            let (before, is_named_so) = (self.taken.len(), field.categories.contains(&Category::Recipient));
            field.is_recipient = is_named_so || is_in_recipient;
            field.fields = self.fields(&shape.fields, names, field.is_recipient);
            // A recipient with no field for an address is taken whole, so that no test passes it unseen.
            let has_address = self.taken[before..].iter().any(|(category, _)| *category == Category::Recipient);
            field.categories.retain(|category| *category == Category::Recipient && !has_address);
        }
        self.taken.extend(field.categories.iter().map(|category| (*category, path.clone())));
        Some(field)
    }
}

/// Collects the values of one category from a call.
struct Search<'w, 'a> {
    words: &'w ToolWords,
    category: Category,
    found: Vec<Item<'a>>,
}

impl<'a> Search<'_, 'a> {
    /// Looks into a value that is not of the category itself, passing over the declared fields that are.
    fn under_keys(&mut self, holder: &Field, value: &'a Value) {
        value.as_list().into_iter().flatten().for_each(|item| self.under_keys(holder, item));
        let entries = value.as_object().unwrap_or_default();
        let is_beside_from = entries.iter().any(|(key, _)| key.eq_ignore_ascii_case("from"));
        for (name, value) in entries {
            let (kind, is_in_recipient) = (kind_of_items(value), holder.is_recipient);
            let clues = Clues { name, kind, format: None, description: "", is_in_recipient, is_beside_from };
            match holder.fields.get(name) {
                Some(field) if field.is_scalar || field.categories.contains(&self.category) => {}
                Some(field) => self.under_keys(field, value),
                None if self.words.categories(&clues).contains(&self.category) => self.take(value),
                None => self.under_keys(&Field { is_recipient: is_in_recipient, ..Field::default() }, value),
            }
        }
    }

    fn take(&mut self, value: &'a Value) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Text(text) if text.is_empty() => {}
            Value::List(items) => items.iter().for_each(|item| self.take(item)),
            Value::Object(entries) => {
                let before = self.found.len();
                self.under_keys(
                    &Field { is_recipient: self.category == Category::Recipient, ..Field::default() },
                    value,
                );
                if self.found.len() == before && !entries.is_empty() {
                    self.found.push(Item::Unknown);
                }
            }
            _ => self.found.push(Item::Given(value)),
        }
    }
}

fn kind_of_items(value: &Value) -> Kind {
    match value {
        Value::List(items) => items.iter().map(kind_of_items).fold(Kind::Nothing, Kind::or),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::Text(_) | Value::Object(_) => Kind::of(value),
        _ => Kind::Any,
    }
}
