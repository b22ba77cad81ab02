//! Python objects to the core's values and back. Reading never raises: what cannot be read
//! becomes a value that the core denies.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use cedargate::{Number, Value, limits};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::iter::{BoundDictIterator, BoundListIterator};
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyType};

use crate::error::cause;

/// The levels that a catalog's forms put around a tool's schema.
const CATALOG_LEVELS: usize = 8;

/// An `int` of more bits is past every number of the core, and slow to write in decimal.
const MOST_BITS: usize = 4_096;

/// The least that an item or entry takes as JSON: a character and a comma.
const ITEM_BYTES: usize = 2;

/// The bytes from which a list or object is remembered, in case it comes again.
const LARGE_PART: usize = 4_096;

/// Reads a call's arguments.
pub(crate) fn read(object: &Bound<'_, PyAny>) -> Value {
    read_sized(object).0
}

/// Reads a call's arguments, and says about how many bytes they are.
pub(crate) fn read_sized(object: &Bound<'_, PyAny>) -> (Value, usize) {
    let mut reader = Reader::new(limits::VALUE_BYTES, false);
    (reader.whole(object, limits::NESTING), limits::VALUE_BYTES - reader.room)
}

/// Reads a result or a message. Only a limit makes it invalid, because what is invalid is withheld.
pub(crate) fn read_content(object: &Bound<'_, PyAny>, is_scanned: bool) -> Value {
    Reader { is_scanned, ..Reader::new(limits::VALUE_BYTES, true) }.whole(object, limits::NESTING)
}

/// Reads tool definitions.
pub(crate) fn read_catalog(object: &Bound<'_, PyAny>) -> Value {
    Reader::new(limits::CATALOG_BYTES, false).whole(object, limits::NESTING + CATALOG_LEVELS)
}

/// Reads a tool's name. What is no text gets a name with a control character, which no tool has.
pub(crate) fn read_name<'a>(object: &'a Bound<'_, PyAny>) -> Cow<'a, str> {
    let text = object.cast::<PyString>().ok().and_then(|text| text.to_str().ok());
    text.map_or_else(|| format!("{}\n", read(object)).into(), Cow::from)
}

/// Why reading stopped. The whole value is then invalid.
enum Stop {
    Invalid(Value),
    Raised(PyErr),
}

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

/// One object, read as far as it can be without looking inside.
enum Step<'py> {
    Done(Value),
    Into(Open<'py>),
}

/// A list or object that is being read.
enum Open<'py> {
    List { rest: BoundListIterator<'py>, read: Vec<Value> },
    Object { rest: BoundDictIterator<'py>, read: Vec<(String, Value)>, key: String },
}

impl Open<'_> {
    fn push(&mut self, value: Value) {
        match self {
            Self::List { read, .. } => read.push(value),
            Self::Object { read, key, .. } => read.push((std::mem::take(key), value)),
        }
    }

    fn close(self, is_lenient: bool) -> Value {
        match self {
            Self::List { read, .. } => Value::List(read),
            Self::Object { read, .. } if is_lenient => Value::Object(with_distinct_keys(read)),
            Self::Object { read, .. } => Value::Object(read),
        }
    }
}

/// Keys that differ in Python may be the same as text, as `1` and `"1"` are.
fn with_distinct_keys(mut entries: Vec<(String, Value)>) -> Vec<(String, Value)> {
    let mut seen = HashSet::with_capacity(entries.len());
    for (index, (key, _)) in entries.iter_mut().enumerate() {
        while !seen.insert(key.clone()) {
            *key = format!("{key} ({index})");
        }
    }
    entries
}

struct Reader {
    /// Bytes left before the limit.
    room: usize,
    is_lenient: bool,
    /// Whether a rule scans the value, so that any object in it is read as it would be shown.
    is_scanned: bool,
    /// The large parts read so far, by address, with their bytes. Holding each keeps its address its own.
    large: Option<HashMap<usize, (Py<PyAny>, usize)>>,
    /// Whether a part that came again was only counted.
    has_gaps: bool,
}

/// Where a list or object came from, and the room that was left before it.
type Origin = (Py<PyAny>, usize);

impl Reader {
    fn new(room: usize, is_lenient: bool) -> Self {
        Self { room, is_lenient, is_scanned: false, large: Some(HashMap::new()), has_gaps: false }
    }

    /// A few shared lists can stand for gigabytes, so repeats are copied only once the whole is known to fit.
    fn whole(&mut self, object: &Bound<'_, PyAny>, levels: usize) -> Value {
        let room = self.room;
        let mut read = self.value(object, levels);
        if read.is_ok() && self.has_gaps {
            (self.room, self.large) = (room, None);
            read = self.value(object, levels);
        }
        read.unwrap_or_else(|stop| match stop {
            Stop::Invalid(value) => value,
            Stop::Raised(error) => Value::Invalid(format!("they cannot be read: {}", cause(object.py(), &error))),
        })
    }

    /// A loop, because the thread's stack may be small. A cycle ends at the limit of levels.
    fn value(&mut self, object: &Bound<'_, PyAny>, levels: usize) -> Result<Value, Stop> {
        let mut open = match self.step(object)? {
            Step::Done(value) => return Ok(value),
            Step::Into(open) => open,
        };
        let mut holders: Vec<(Open<'_>, Origin)> = Vec::new();
        loop {
            let Some(item) = self.next_in(&mut open)? else {
                let Some((mut holder, origin)) = holders.pop() else { return Ok(open.close(self.is_lenient)) };
                self.remember(origin);
                holder.push(open.close(self.is_lenient));
                open = holder;
                continue;
            };
            if let Some((_, bytes)) = self.large.as_ref().and_then(|large| large.get(&item.as_ptr().addr())) {
                self.spend(*bytes)?;
                self.has_gaps = true;
                continue;
            }
            let room = self.room;
            match self.step(&item)? {
                Step::Done(value) => open.push(value),
                Step::Into(_) if holders.len() + 1 == levels => return Err(Stop::Invalid(Value::too_deep())),
                Step::Into(inner) => holders.push((std::mem::replace(&mut open, inner), (item.unbind(), room))),
            }
        }
    }

    fn remember(&mut self, (object, room): Origin) {
        let bytes = room - self.room;
        if let Some(large) = self.large.as_mut().filter(|_| bytes >= LARGE_PART) {
            large.insert(object.as_ptr().addr(), (object, bytes));
        }
    }

    fn next_in<'py>(&mut self, open: &mut Open<'py>) -> Result<Option<Bound<'py, PyAny>>, Stop> {
        match open {
            Open::List { rest, .. } => Ok(rest.next()),
            Open::Object { rest, key, .. } => {
                let Some((name, value)) = rest.next() else { return Ok(None) };
                *key = match self.step(&name)? {
                    Step::Done(Value::Text(text)) => text,
                    // A validator makes such keys from JSON's, as for `dict[int, str]`.
                    Step::Done(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
                    _ if self.is_lenient => {
                        let text = name.str()?.to_string_lossy().into_owned();
                        self.spend(text.len())?;
                        text
                    }
                    _ => return Err(Stop::Invalid(Value::Invalid("a key is not valid text".to_owned()))),
                };
                Ok(Some(value))
            }
        }
    }

    fn step<'py>(&mut self, object: &Bound<'py, PyAny>) -> Result<Step<'py>, Stop> {
        let mut object = Cow::Borrowed(object);
        // An enum's value may be a path, and so on. The bound ends a chain that leads to itself.
        for _ in 0..limits::NESTING {
            if let Some(step) = self.built_in(&object)? {
                return Ok(step);
            }
            if let Some(value) = self.exotic(&object)? {
                return Ok(Step::Done(value));
            }
            let simpler = match self.simplify(&object) {
                Err(error) if self.is_lenient && error.is_instance_of::<PyException>(object.py()) => (*object).clone(),
                simpler => simpler?,
            };
            if simpler.is(&*object) {
                let description = format!("<{} at {:p}>", object.get_type().qualname()?, object.as_ptr());
                return self.opaque(description).map(Step::Done);
            }
            object = Cow::Owned(simpler);
        }
        Err(Stop::Invalid(Value::too_deep()))
    }

    fn simplify<'py>(&self, object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static SHOWN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if self.is_lenient {
            return SHOWN.import(object.py(), "cedargate._shown", "shown")?.call1((object, self.is_scanned));
        }
        SIMPLIFY.import(object.py(), "cedargate._values", "simplify")?.call1((object,))
    }

    /// JSON's own types. A subclass of `str`, `int` or `float` counts as the value that it holds.
    fn built_in<'py>(&mut self, object: &Bound<'py, PyAny>) -> Result<Option<Step<'py>>, Stop> {
        Ok(Some(if let Ok(text) = object.cast::<PyString>() {
            Step::Done(self.text(text)?)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Step::Done(flag.is_true().into())
        } else if let Ok(whole) = object.cast::<PyInt>() {
            Step::Done(whole.extract::<i64>().map(Value::from).or_else(|_| self.large_int(whole))?)
        } else if let Ok(entries) = object.cast_exact::<PyDict>() {
            self.spend(entries.len().saturating_mul(ITEM_BYTES))?;
            // Reading an entry can run Python code, and so let another thread change the original.
            let rest = entries.copy()?.into_iter();
            Step::Into(Open::Object { rest, read: Vec::with_capacity(entries.len()), key: String::new() })
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Step::Done(float.value().into())
        } else if let Ok(items) = object.cast_exact::<PyList>() {
            self.spend(items.len().saturating_mul(ITEM_BYTES))?;
            Step::Into(Open::List { rest: items.iter(), read: Vec::with_capacity(items.len()) })
        } else if object.is_none() {
            Step::Done(Value::Null)
        } else {
            return Ok(None);
        }))
    }

    /// What has no simpler Python form that keeps its value.
    fn exotic(&mut self, object: &Bound<'_, PyAny>) -> Result<Option<Value>, Stop> {
        static UNREADABLE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = object.py();
        if object.get_type().is_subclass(decimal(py)?)? {
            let text: String = decimal(py)?.call_method1("__str__", (object,))?.extract()?;
            self.spend(text.len())?;
            Ok(Some(Value::from_number_text(&text)))
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            self.spend(bytes.as_bytes().len())?;
            Ok(Some(match (self.is_lenient, str::from_utf8(bytes.as_bytes())) {
                (true, Ok(text)) => text.into(),
                (true, Err(_)) => Value::Opaque(format!("<{} bytes>", bytes.as_bytes().len())),
                (false, _) => Value::Opaque(format!("b\"{}\"", bytes.as_bytes().escape_ascii())),
            }))
        } else if object.is_exact_instance(UNREADABLE.import(py, "cedargate._values", "Unreadable")?) {
            Err(Stop::Invalid(Value::Invalid(object.str()?.to_string_lossy().into_owned())))
        } else {
            Ok(None)
        }
    }

    fn text(&mut self, text: &Bound<'_, PyString>) -> Result<Value, Stop> {
        let Ok(valid) = text.to_str() else {
            if self.is_lenient {
                let replaced = text.to_string_lossy();
                self.spend(replaced.len())?;
                return Ok(replaced.into_owned().into());
            }
            // It holds a lone surrogate. Its escaped form tells it from every other text.
            let escaped = text.py().get_type::<PyString>().call_method1("__repr__", (text,))?;
            return self.opaque(escaped.extract()?);
        };
        self.spend(valid.len())?;
        Ok(valid.into())
    }

    fn large_int(&mut self, whole: &Bound<'_, PyInt>) -> Result<Value, Stop> {
        let int = whole.py().get_type::<PyInt>();
        let bits: usize = int.call_method1("bit_length", (whole,))?.extract()?;
        self.spend(bits / 4)?;
        Ok(if bits > MOST_BITS {
            Value::Opaque(int.call_method1("__format__", (whole, "#x"))?.extract()?)
        } else {
            Value::from_number_text(int.call_method1("__repr__", (whole,))?.extract()?)
        })
    }

    fn opaque(&mut self, description: String) -> Result<Value, Stop> {
        self.spend(description.len())?;
        Ok(Value::Opaque(description))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Stop> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| Stop::Invalid(Value::too_large()))?;
        Ok(())
    }
}

fn decimal(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DECIMAL.import(py, "decimal", "Decimal")
}

/// A value as plain Python data. What is opaque becomes its description, and what is invalid `None`.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    if let Some(items) = value.as_list() {
        let list = PyList::empty(py);
        for item in items {
            list.append(to_python(py, item)?)?;
        }
        return Ok(list.into_any());
    }
    let Some(entries) = value.as_object() else { return scalar_to_python(py, value) };
    let dict = PyDict::new(py);
    for (key, value) in entries {
        dict.set_item(key, to_python(py, value)?)?;
    }
    Ok(dict.into_any())
}

fn scalar_to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => number_to_python(py, number),
        Value::Text(text) | Value::Opaque(text) => text.into_bound_py_any(py),
        _ => Ok(py.None().into_bound(py)),
    }
}

/// An `int`, else the `float` that means this number, else a `Decimal`.
fn number_to_python<'py>(py: Python<'py>, number: &Number) -> PyResult<Bound<'py, PyAny>> {
    if let Some(whole) = number.as_i64() {
        return whole.into_bound_py_any(py);
    }
    let float = number.to_f64();
    if Number::from_f64(float).as_ref() == Some(number) && !number.is_whole() {
        return float.into_bound_py_any(py);
    }
    let exact = decimal(py)?.call1((number.to_string(),))?;
    if number.is_whole() { py.get_type::<PyInt>().call1((exact,)) } else { Ok(exact) }
}
