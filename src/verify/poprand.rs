//! Cases of the `poprand` ops, whose args also describe the machine, the tensor and the seeding.

use serde::Deserialize;
use serde_json::{Map, Value};
use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;

use super::case::{Case, Setting, take};
use super::results::{Origin, Results};
use crate::builder::Graph;
use crate::diag::{Error, ErrorKind, Result};
use crate::engine::Engine;
use crate::graph::Mapping;
use crate::program::registry::{Context, Keys};
use crate::program::{RegionTriple, Text, decode};
use crate::report::WorkerSplit;
use crate::target::{Chip, Target};

const CASE_KEYS: [&str; 6] = ["profile", "dtype", "size", "tiles", "regions", "calls"];
/// These are for a `set_seed` before the first call.
const SEED_KEYS: [&str; 4] = ["seed", "modifier", "warmup", "hashed"];

#[derive(Deserialize)]
struct Args {
    profile: Option<Text<Profile>>,
    dtype: Option<Text<DType>>,
    size: Option<usize>,
    tiles: Option<u32>,
    regions: Option<Vec<RegionTriple>>,
    calls: Option<u64>,
}

pub fn run(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    let mut keys = case.args.clone();
    let args: Args = decode(&take(&mut keys, &CASE_KEYS).into()).map_err(Error::into_malformed)?;
    let seeding = take(&mut keys, &SEED_KEYS);
    if case.error.is_some() {
        check_keys(case, &keys)?;
    }

    let mut graph =
        Graph::new(Target::describe(Chip::Gc200, None, args.tiles).map_err(Error::into_malformed)?);
    let mut context = Context::default();
    graph.set_profile(args.profile.unwrap_or_default().0);
    if seeding.contains_key("seed") {
        context.add(&mut graph, "poprand.set_seed", &seeding.into())?;
    }
    if case.op == "poprand.set_seed" {
        let mut engine = Engine::with_options(graph, setting.options.clone())?;
        return Results::of_run(&mut engine, [])?.with_state(&mut engine);
    }

    let size = args.size.ok_or(Error::malformed("missing key `size`").at("args"))?;
    let dtype = args.dtype.map_or(DType::F32, |dtype| dtype.0);
    let mapping = args.regions.map_or(Mapping::default(), RegionTriple::mapping);
    let out = graph.mapped_tensor("out", dtype, &[size], &mapping)?;
    let mut step = Keys::from(keys.clone()).with("out", &out);
    // Dropout works in place, so that it needs no more tile memory than the other ops.
    let mut input = None;
    for (name, values) in &case.inputs {
        let on_host = graph.host_tensor(name, values.dtype(), values.shape())?;
        graph.set_initial(&on_host, values.clone());
        input = Some(on_host);
        step = step.with(name, &out);
    }
    let width = |max: &Value| Some(max.as_f64()? - keys.get("min")?.as_f64()? + 1.0);
    let is_wide = keys
        .get("max")
        .and_then(width)
        .is_some_and(|width| (16_777_216.0..4_294_967_296.0).contains(&width));
    let split = match (graph.profile(), case.op.as_str()) {
        (Profile::Hardware, "poprand.uniform") if dtype == DType::I32 && is_wide => {
            WorkerSplit::Grains(1)
        }
        (Profile::Hardware, "poprand.log_uniform") => WorkerSplit::Grains(2),
        (profile, _) => WorkerSplit::of(profile, dtype),
    };
    graph.repeat(args.calls.unwrap_or(1), |graph| {
        input
            .iter()
            .try_for_each(|input| graph.copy(input, &out))
            .map_err(Error::into_malformed)?;
        context.add(graph, &case.op, &step).map(drop)
    })?;

    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    let mut results = Results::of_run(&mut engine, [])?;
    results.tensors.insert("out".into(), (engine.read(&out)?, Origin::Tiles(out, split)));
    results.with_state(&mut engine)
}

/// Tries the op's own keys on a tensor of their own, so that a mapping or a seed that is refused
/// first cannot hide that they are nonsense.
fn check_keys(case: &Case, keys: &Map<String, Value>) -> Result<()> {
    let mut graph = Graph::new(Target::default().with_tiles(1)?);
    let x = graph.tensor("x", DType::F32, &[1])?;
    let mut keys = Keys::from(keys.clone());
    for name in case.inputs.keys() {
        keys = keys.with(name, &x);
    }
    keys = if case.op == "poprand.set_seed" { keys.with("seed", 0) } else { keys.with("out", &x) };
    match Context::default().add(&mut graph, &case.op, &keys) {
        Err(error) if error.kind() == ErrorKind::Malformed => Err(error),
        _ => Ok(()),
    }
}
