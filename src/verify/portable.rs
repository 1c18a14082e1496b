//! Cases of `table`, `buffer` and `hash`: lists of calls, each of which describes its own output.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tilesim_codelets::num::DType;

use super::Setting;
use super::case::Case;
use super::results::Results;
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::ops::portable::buffer::Method;
use crate::program::{Integer, Op, Scope, Shared, Text, decode};
use crate::target::Target;

type Keys = Map<String, Value>;

/// The keys of a call that describe its output. The rest are those of a program's step.
#[derive(Deserialize)]
struct Output {
    dtype: Option<Text<DType>>,
    shape: Option<Vec<usize>>,
    count: Option<usize>,
}

struct Calls {
    op: &'static Op,
    graph: Graph,
    shared: Shared,
    outputs: Vec<(String, Tensor)>,
}

impl Calls {
    fn new(case: &Case) -> Self {
        let op = Op::find(&case.op).expect("only known ops get here");
        Self {
            op,
            graph: Graph::new(Target::default()),
            shared: Shared::default(),
            outputs: Vec::new(),
        }
    }

    fn step(&mut self, keys: Value) -> Result<()> {
        self.op.add(&keys, &mut Scope { graph: &mut self.graph, shared: &mut self.shared })
    }

    /// Adds a call that fills a new tensor.
    fn fill(&mut self, name: String, mut keys: Keys, usual: DType) -> Result<()> {
        let own = ["dtype", "shape", "count"].into_iter().filter_map(|key| keys.remove_entry(key));
        let Output { dtype, shape, count } = decode(&Value::Object(own.collect()))?;
        let shape = shape.or(count.map(|count| vec![count]));
        let shape =
            shape.ok_or_else(|| Error::invalid("missing key `shape`, or a draw's `count`"))?;
        let out = self.graph.tensor(&name, dtype.map_or(usual, |dtype| dtype.0), &shape)?;
        self.shared.names.insert(&name, out.clone())?;
        keys.insert("out".into(), name.as_str().into());
        self.outputs.push((name, out));
        self.step(Value::Object(keys))
    }

    /// Adds calls that each fill a tensor, and that all have the case's seed under `key`.
    fn fill_each(&mut self, calls: Vec<Keys>, key: &str, seed: Option<&Value>) -> Result<()> {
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
        calls: Vec<Keys>,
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
        calls: Vec<Keys>,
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
        steps: Vec<Keys>,
    }
    let (Args { seed, size, steps }, mut calls) = (case.args()?, Calls::new(case));
    let create = json!({"call": "refresh", "seed": seed.0, "size": size.0});
    calls.step(create).map_err(|error| error.at("args"))?;
    for (k, step) in steps.into_iter().enumerate() {
        match step.get("call").and_then(Value::as_str).and_then(Method::named) {
            Some(method) => calls.fill(format!("out{k}"), step, method.dtypes()[0]),
            None => calls.step(Value::Object(step)),
        }
        .map_err(|error| error.at(format!("args.steps[{k}]")))?;
    }
    let get_state =
        Keys::from_iter([("call".into(), "get_state".into()), ("count".into(), 2.into())]);
    calls.fill("state".into(), get_state, DType::I64)?;
    calls.run(setting)
}
