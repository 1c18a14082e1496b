//! Cases of `table`, `buffer` and `hash`: lists of calls, each of which describes its own output.

use serde::Deserialize;
use serde_json::{Map, Value};
use tilesim_codelets::num::DType;

use super::case::{Case, Setting, take};
use super::results::Results;
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::ops::portable::buffer::Method;
use crate::program::registry::{Context, Keys};
use crate::program::{Integer, Text, decode};
use crate::target::Target;

type Object = Map<String, Value>;

/// The keys of a call that describe its output. The rest are those of a program's step.
#[derive(Deserialize)]
struct Output {
    dtype: Option<Text<DType>>,
    shape: Option<Vec<usize>>,
    count: Option<usize>,
}

struct Calls<'a> {
    op: &'a str,
    graph: Graph,
    context: Context,
    outputs: Vec<(String, Tensor)>,
}

impl<'a> Calls<'a> {
    fn new(case: &'a Case) -> Self {
        let (graph, context) = (Graph::new(Target::default()), Context::default());
        Self { op: &case.op, graph, context, outputs: Vec::new() }
    }

    fn step(&mut self, keys: &Keys) -> Result<()> {
        self.context.add(&mut self.graph, self.op, keys).map(drop)
    }

    /// Adds a call that fills a new tensor.
    fn fill(&mut self, name: String, mut keys: Object, usual: DType) -> Result<()> {
        let own = take(&mut keys, &["dtype", "shape", "count"]);
        let Output { dtype, shape, count } = decode(&own.into()).map_err(Error::into_malformed)?;
        let shape = shape.or(count.map(|count| vec![count]));
        let shape =
            shape.ok_or_else(|| Error::malformed("missing key `shape`, or a draw's `count`"))?;
        let out = self.graph.tensor(&name, dtype.map_or(usual, |dtype| dtype.0), &shape)?;
        self.step(&Keys::from(keys).with("out", &out))?;
        self.outputs.push((name, out));
        Ok(())
    }

    /// Adds calls that each fill a tensor, and that all have the case's seed under `key`.
    fn fill_each(&mut self, calls: Vec<Object>, key: &str, seed: Option<&Value>) -> Result<()> {
        calls.into_iter().enumerate().try_for_each(|(k, mut call)| {
            call.extend(seed.map(|seed| (key.to_owned(), seed.clone())));
            let added = self.fill(format!("out{k}"), call, DType::F32);
            added.map_err(|error| error.at(format!("args.calls[{k}]")))
        })
    }

    fn run(self, setting: &Setting<'_>) -> Result<Results> {
        Results::of_run(
            &mut Engine::with_options(self.graph, setting.options.clone())?,
            self.outputs,
        )
    }
}

pub fn table(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        graph_seed: Option<Value>,
        calls: Vec<Object>,
    }
    let (args, mut calls): (Args, _) = (case.args()?, Calls::new(case));
    calls.fill_each(args.calls, "graph_seed", args.graph_seed.as_ref())?;
    calls.run(setting)
}

pub fn hash_uniform(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    let mut calls = Calls::new(case);
    calls.fill("out".into(), case.args.clone(), DType::F32).map_err(|error| error.at("args"))?;
    calls.run(setting)
}

pub fn hash_seeded(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        seed: Value,
        calls: Vec<Object>,
    }
    let (args, mut calls): (Args, _) = (case.args()?, Calls::new(case));
    calls.fill_each(args.calls, "seed", Some(&args.seed))?;
    calls.run(setting)
}

pub fn buffer(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        seed: Integer<i64>,
        size: Integer<i64>,
        steps: Vec<Object>,
    }
    let (Args { seed, size, steps }, mut calls) = (case.args()?, Calls::new(case));
    let create = Keys::new().with("call", "refresh").with("seed", seed.0).with("size", size.0);
    calls.step(&create).map_err(|error| error.at("args"))?;
    for (k, step) in steps.into_iter().enumerate() {
        match step.get("call").and_then(Value::as_str).and_then(Method::named) {
            Some(method) => calls.fill(format!("out{k}"), step, method.dtypes()[0]),
            None => calls.step(&step.into()),
        }
        .map_err(|error| error.at(format!("args.steps[{k}]")))?;
    }
    let get_state =
        Object::from_iter([("call".into(), "get_state".into()), ("count".into(), 2.into())]);
    calls.fill("state".into(), get_state, DType::I64)?;
    calls.run(setting)
}
