//! What an op is to the registry: a type for its keys, which adds the step within a scope.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::Object;
use super::keys::Handles;
use super::names::{Names, TensorRef};
use crate::builder::Graph;
use crate::cpp::Codelets;
use crate::diag::{Error, Result};
use crate::graph::Tensor;
use crate::ops::Destination;

/// The keys of a step, other than `op`. Use `#[serde(deny_unknown_fields)]`. Write the doc
/// comments for users: with the defaults, they go into the schema and into [`Op::keys`].
pub trait Call: DeserializeOwned + JsonSchema {
    /// Adds the step. `op` is its name, for a type that serves several ops.
    fn add(self, op: &str, scope: &mut Scope) -> Result<()>;
}

/// Adds a step, given its op's name and its keys.
type Add = fn(&str, &Object, &mut Scope) -> Result<()>;

/// An op that can be added by its name.
pub struct Op {
    name: &'static str,
    summary: &'static str,
    add: Add,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
}

/// One key of an [`Op`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Key {
    /// Its name in program files.
    pub name: String,
    /// What it means, in a sentence or two. It is empty where the op's summary says so.
    pub doc: String,
    /// Whether the op is refused without it.
    pub is_required: bool,
    /// Whether it takes one tensor.
    pub is_tensor: bool,
    /// The value that it has when it is left out, if that is always the same one.
    pub default: Option<Value>,
}

impl Op {
    pub(super) fn new<C: Call>(name: &'static str, summary: &'static str) -> Self {
        Self::borrowing::<C>(name, summary, |op, keys, scope| keys.decode::<C>()?.add(op, scope))
    }

    /// An op whose keys, a `K`, borrow from the file's text because they may be large.
    pub(super) fn borrowing<K: JsonSchema>(
        name: &'static str,
        summary: &'static str,
        add: Add,
    ) -> Self {
        Self { name, summary, add, schema: K::json_schema }
    }

    /// Its name, such as `add` or `poprand.uniform`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Its keys, in the order of the manual.
    pub fn keys(&self) -> Vec<Key> {
        let mut generator = SchemaGenerator::default();
        let schema = (self.schema)(&mut generator).to_value();
        let tensor = generator.subschema_for::<TensorRef>().to_value();
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let key = |(name, key): (&String, &Value)| Key {
            name: name.clone(),
            doc: key["description"].as_str().unwrap_or_default().replace('\n', " "),
            is_required: required.contains(&name.as_str().into()),
            is_tensor: [key, &key["anyOf"][0]].iter().any(|form| form["$ref"] == tensor["$ref"]),
            default: key.get("default").filter(|default| !default.is_null()).cloned(),
        };
        schema["properties"].as_object().into_iter().flatten().map(key).collect()
    }

    /// Adds one step with these keys.
    pub(super) fn add(&self, keys: &Object, scope: &mut Scope) -> Result<()> {
        let context = &mut *scope.context;
        scope
            .graph
            .step(self.name, |graph| (self.add)(self.name, keys, &mut Scope { graph, context }))
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Op").field(&self.name).finish()
    }
}

/// What the ops of one graph share: the names of tensors, the C++ codelets, and the generators
/// that a later step continues. Keep one beside each graph.
#[derive(Default)]
pub struct Context {
    pub(crate) names: Names,
    /// The tensors that the op being added was given as handles.
    pub(super) handles: Handles,
    /// The result of that op, if it is one that can create its `out`.
    pub(super) result: Option<Tensor>,
    pub(super) lasting: HashMap<TypeId, Box<dyn Lasting>>,
}

/// A value of a [`Context`], which is put back as it was if an op is refused.
pub(super) trait Lasting: Any + Send + Sync {
    fn copy(&self) -> Box<dyn Lasting>;
}

impl<T: Any + Clone + Send + Sync> Lasting for T {
    fn copy(&self) -> Box<dyn Lasting> {
        Box::new(self.clone())
    }
}

impl Context {
    /// Lets keys refer to a tensor, and to slices of it, by a name, as in program files.
    pub fn name(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        self.names.insert(name, tensor.clone())
    }

    /// Sets the codelets whose vertices later `execute` ops run.
    pub fn set_codelets(&mut self, codelets: Codelets) {
        *self.state() = Some(codelets);
    }

    /// A value that lasts from step to step, such as a family's generators.
    pub(crate) fn state<T: Clone + Default + Send + Sync + 'static>(&mut self) -> &mut T {
        let state = self.lasting.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        (&mut **state as &mut dyn Any).downcast_mut().expect("states are keyed by type")
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// Where a [`Call`] adds its step.
pub struct Scope<'a> {
    pub graph: &'a mut Graph,
    pub context: &'a mut Context,
}

impl Scope<'_> {
    /// The tensor that the step's `key` gives, by name or as a handle.
    pub fn tensor(&self, key: &str, reference: &TensorRef) -> Result<Tensor> {
        self.resolve(reference).map_err(|error| error.at(key))
    }

    /// The same, for a caller that adds the key to an error itself.
    pub fn resolve(&self, reference: &TensorRef) -> Result<Tensor> {
        let found = match self.context.handles.get(reference) {
            Some(handle) => handle.existing().cloned().ok_or_else(|| {
                Error::invalid("this op cannot create a tensor here; give one that exists")
            }),
            None => self.context.names.resolve(reference),
        };
        found.map_err(Error::into_malformed)
    }

    /// Has `add` write the step's `out`, which may be a tensor that it is to create.
    pub fn write(
        &mut self,
        out: &TensorRef,
        add: impl FnOnce(&mut Graph, Destination) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let destination = match self.context.handles.get(out) {
            Some(handle) => handle.clone(),
            None => (&self.tensor("out", out)?).into(),
        };
        Ok(self.context.result.insert(add(self.graph, destination)?).clone())
    }
}
