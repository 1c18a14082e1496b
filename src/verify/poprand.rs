//! Cases of the `poprand` ops, whose args also describe the machine, the tensor and the seeding.

use serde::Deserialize;
use serde_json::{Map, Value};
use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;

use super::Setting;
use super::case::Case;
use super::results::{Origin, Results};
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::Engine;
use crate::graph::Mapping;
use crate::ops::poprand::set_seed;
use crate::program::calls::poprand::{OwnSeed, SeedWords};
use crate::program::{Integer, Op, RegionTriple, Scope, Shared, Text, decode};
use crate::target::{Chip, Target};

const CASE_KEYS: [&str; 9] =
    ["profile", "dtype", "size", "tiles", "regions", "seed", "modifier", "warmup", "calls"];

#[derive(Deserialize)]
struct Args {
    profile: Option<Text<Profile>>,
    dtype: Option<Text<DType>>,
    size: Option<usize>,
    tiles: Option<u32>,
    regions: Option<Vec<RegionTriple>>,
    seed: Option<SeedWords>,
    modifier: Option<Integer<u32>>,
    warmup: Option<Integer<u32>>,
    calls: Option<u64>,
}

pub fn run(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    let (ours, mut keys): (Map<_, _>, Map<_, _>) =
        case.args.clone().into_iter().partition(|(key, _)| CASE_KEYS.contains(&key.as_str()));
    let args: Args = decode(&Value::Object(ours))?;
    let mut graph = Graph::new(Target::describe(Chip::Gc200, None, args.tiles)?);
    graph.set_profile(args.profile.unwrap_or_default().0);
    if args.seed.is_some() {
        let seed = OwnSeed(args.seed, args.modifier, args.warmup).seed()?;
        seed.map_or(Ok(()), |seed| set_seed(&mut graph, seed))?;
    }
    if case.op == "poprand.set_seed" {
        let mut engine = Engine::with_options(graph, setting.options.clone())?;
        return Results::of_run(&mut engine, [])?.with_state(&mut engine);
    }

    let size = args.size.ok_or(Error::invalid("missing key `size`").at("args"))?;
    let dtype = args.dtype.map_or(DType::F32, |dtype| dtype.0);
    let mapping = args.regions.as_deref().map_or(Mapping::default(), RegionTriple::mapping);
    let out = graph.mapped_tensor("out", dtype, &[size], &mapping)?;
    let mut shared = Shared::default();
    shared.names.insert("out", out.clone())?;
    keys.insert("out".into(), "out".into());
    // Dropout works in place, so that it needs no more tile memory than the other ops.
    let mut input = None;
    for (name, values) in &case.inputs {
        let on_host = graph.host_tensor(name, values.dtype(), values.shape())?;
        graph.initial.push((on_host.clone(), values.clone()));
        input = Some(on_host);
        keys.insert(name.clone(), "out".into());
    }
    let width = |max: &Value| Some(max.as_f64()? - keys.get("min")?.as_f64()? + 1.0);
    let is_wide = keys
        .get("max")
        .and_then(width)
        .is_some_and(|width| (16_777_216.0..4_294_967_296.0).contains(&width));
    let origin = match (graph.profile(), case.op.as_str()) {
        (Profile::Hardware, "poprand.uniform") if dtype == DType::I32 && is_wide => {
            Origin::Grains(out.clone(), 1)
        }
        (Profile::Hardware, "poprand.log_uniform") => Origin::Grains(out.clone(), 2),
        (Profile::Hardware, _) => Origin::Grains(out.clone(), dtype.grain()),
        _ => Origin::Worker(out.clone(), 0),
    };
    let op = Op::find(&case.op).expect("only known ops get here");
    graph.repeat(args.calls.unwrap_or(1), |graph| {
        input.iter().try_for_each(|input| graph.copy(input, &out))?;
        op.add(&Value::Object(keys), &mut Scope { graph, shared: &mut shared })
    })?;

    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    let mut results = Results::of_run(&mut engine, [])?;
    results.tensors.insert("out".into(), (engine.read(&out)?, origin));
    results.with_state(&mut engine)
}
