//! How a step of a file becomes a call of an op.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::{Object, decode_text};
use super::{Names, OPS, TensorRef};
use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::Tensor;
use crate::ops::Destination;

/// The keys of a step, other than `op`. Use `#[serde(deny_unknown_fields)]`, and write the doc
/// comments for users: they go into the published schema.
pub trait Call: DeserializeOwned + JsonSchema {
    /// Adds the step. `op` is its name, for a type that serves several ops.
    fn add(self, op: &str, scope: &mut Scope) -> Result<()>;
}

/// Adds a step, given its op's name and its keys.
type Add = fn(&str, &Object, &mut Scope) -> Result<()>;

/// An entry of [`OPS`].
pub struct Op {
    pub name: &'static str,
    /// One line for `tilesim codelets` and the schema.
    pub summary: &'static str,
    add: Add,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Op {
    pub fn new<C: Call>(name: &'static str, summary: &'static str) -> Self {
        Self::borrowing::<C>(name, summary, |op, keys, scope| keys.decode::<C>()?.add(op, scope))
    }

    /// An op whose keys, a `K`, borrow from the file's text because they may be large.
    pub fn borrowing<K: JsonSchema>(name: &'static str, summary: &'static str, add: Add) -> Self {
        Self { name, summary, add, schema: K::json_schema }
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        OPS.iter().find(|op| op.name == name)
    }

    /// Adds one step with these keys.
    pub fn add(&self, keys: &Value, scope: &mut Scope) -> Result<()> {
        self.add_text(&decode_text(&keys.to_string())?, scope)
    }

    /// The same, with the keys as a file has them.
    pub fn add_text(&self, keys: &Object, scope: &mut Scope) -> Result<()> {
        let shared = &mut *scope.shared;
        scope
            .graph
            .step(self.name, |graph| (self.add)(self.name, keys, &mut Scope { graph, shared }))
    }
}

/// What the steps of one file share.
pub struct Scope<'a> {
    pub graph: &'a mut Graph,
    pub shared: &'a mut Shared,
}

/// The part of a [`Scope`] that is not the graph.
#[derive(Default)]
pub struct Shared {
    pub names: Names,
    /// Whether an `out` that is not declared is created, as in vector files, rather than refused.
    pub creates_outputs: bool,
    states: HashMap<TypeId, Box<dyn Any>>,
}

impl Shared {
    /// A value that lasts from step to step, such as a family's generators.
    pub fn state<T: Default + 'static>(&mut self) -> &mut T {
        let state = self.states.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        state.downcast_mut().expect("states are keyed by type")
    }
}

impl Scope<'_> {
    /// The tensor that the step's `key` names.
    pub fn tensor(&self, key: &str, reference: &TensorRef) -> Result<Tensor> {
        self.shared.names.resolve(reference).map_err(|error| error.at(key))
    }

    /// Where the step's `out` points.
    pub fn out(&self, reference: &TensorRef) -> Result<Destination> {
        match self.tensor("out", reference) {
            Err(_) if self.shared.creates_outputs => Ok(reference.0.as_str().into()),
            found => Ok((&found?).into()),
        }
    }
}
