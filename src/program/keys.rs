//! The keys of an op as a program in Rust gives them: JSON values, and tensors as handles.

use serde_json::{Map, Value};

use super::names::TensorRef;
use crate::graph::Tensor;
use crate::ops::Destination;

/// The keys of one op, with the names and values that they have in a program file.
#[derive(Clone, Debug, Default)]
pub struct Keys(Vec<(String, Argument)>);

impl Keys {
    /// No keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a key, in place of any value that it had.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl Into<Argument>) -> Self {
        let key = key.into();
        self.0.retain(|(other, _)| *other != key);
        self.0.push((key, value.into()));
        self
    }

    /// The keys as a file would have them. Each tensor becomes a name that only `handles` knows.
    pub(crate) fn to_json(&self, handles: &mut Handles) -> Map<String, Value> {
        self.0.iter().map(|(key, value)| (key.clone(), value.to_json(handles))).collect()
    }
}

impl From<Map<String, Value>> for Keys {
    fn from(keys: Map<String, Value>) -> Self {
        Self(keys.into_iter().map(|(key, value)| (key, value.into())).collect())
    }
}

/// The value of a key. It is made from a number, a `bool`, a string, a JSON value, a `&Tensor`, a
/// [`Destination`], a list of any of these, or [`Keys`] for an object.
#[derive(Clone, Debug)]
pub struct Argument(Form);

#[derive(Clone, Debug)]
enum Form {
    Json(Value),
    Tensor(Destination),
    List(Vec<Argument>),
    Object(Keys),
}

impl Argument {
    fn to_json(&self, handles: &mut Handles) -> Value {
        match &self.0 {
            Form::Json(value) => value.clone(),
            Form::Tensor(tensor) => handles.add(tensor.clone()).into(),
            Form::List(items) => items.iter().map(|item| item.to_json(handles)).collect(),
            Form::Object(keys) => keys.to_json(handles).into(),
        }
    }
}

macro_rules! from_json {
    ($($type:ty),*) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Self(Form::Json(value.into()))
            }
        }
    )*};
}
from_json!(Value, bool, &str, String, i32, u32, i64, u64, usize);

impl From<f64> for Argument {
    fn from(value: f64) -> Self {
        // JSON would make null of these. As strings, they are what tensor values accept.
        if value.is_finite() {
            Value::from(value).into()
        } else {
            value.to_string().to_lowercase().into()
        }
    }
}

impl From<Destination> for Argument {
    fn from(destination: Destination) -> Self {
        Self(Form::Tensor(destination))
    }
}

impl From<&Tensor> for Argument {
    fn from(tensor: &Tensor) -> Self {
        Destination::from(tensor).into()
    }
}

impl From<Keys> for Argument {
    fn from(keys: Keys) -> Self {
        Self(Form::Object(keys))
    }
}

impl<T: Into<Self>> From<Vec<T>> for Argument {
    fn from(items: Vec<T>) -> Self {
        Self(Form::List(items.into_iter().map(T::into).collect()))
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Argument {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

/// Starts with a NUL, so that it is not mistaken for a name.
const HANDLE: &str = "\0tensor ";

/// The tensors among one op's keys. In JSON each is [`HANDLE`] and its position here, so that it
/// can stand wherever a file has a tensor's name.
#[derive(Default)]
pub struct Handles(Vec<Destination>);

impl Handles {
    fn add(&mut self, tensor: Destination) -> String {
        self.0.push(tensor);
        format!("{HANDLE}{}", self.0.len() - 1)
    }

    pub fn get(&self, reference: &TensorRef) -> Option<&Destination> {
        self.0.get(reference.0.strip_prefix(HANDLE)?.parse::<usize>().ok()?)
    }
}
