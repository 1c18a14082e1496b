//! Cases that are a mapping, one step of any op, or a whole program.

use serde::Deserialize;
use serde_json::Value;
use tilesim_codelets::num::DType;

use super::Setting;
use super::case::Case;
use super::results::{Origin, Results};
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::Engine;
use crate::graph::{Linear, Mapping, Tensor};
use crate::program::{Op, Program, Scope, Shared, Text};
use crate::target::Target;
use crate::tensor::Array;

pub fn map_linear(case: &Case, _: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        size: usize,
        dtype: Text<DType>,
        tiles: u32,
        grain: Option<usize>,
        min_per_tile: Option<usize>,
    }
    let Args { size, dtype, tiles, grain, min_per_tile } = case.args()?;
    let mapping = Mapping::Linear(Linear { grain, min_per_tile, ..Linear::default() });
    let regions = mapping.regions(dtype.0, size, Target::default().with_tiles(tiles)?.tiles())?;
    let rows = regions.iter().flat_map(|region| {
        [region.tile.into(), region.elements.start as u64, region.elements.end as u64]
    });
    let table = Array::new(&[regions.len(), 3], &rows.collect::<Vec<u64>>())?;
    Ok(Results {
        tensors: [("regions".into(), (table, Origin::Host))].into(),
        ..Results::default()
    })
}

/// The args are the step's keys, and each input is passed under its own name.
pub fn one_step(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    let mut graph = Graph::new(Target::default());
    let mut shared = Shared::default();
    shared.creates_outputs = true;
    let mut keys = case.args.clone();
    for (name, values) in &case.inputs {
        shared.names.insert(name, graph.tensor_from(name, values, &Mapping::default())?)?;
        keys.insert(name.clone(), name.as_str().into());
    }
    // A cast takes its result's type from `out`.
    if let Some(expected) =
        case.expect.get("out").filter(|_| case.op == "cast" && !case.inputs.contains_key("out"))
    {
        shared.names.insert("out", graph.tensor("out", expected.dtype, &expected.shape)?)?;
    }
    keys.insert("out".into(), "out".into());
    let op = Op::find(&case.op).expect("only known ops get here");
    op.add(&Value::Object(keys), &mut Scope { graph: &mut graph, shared: &mut shared })?;
    let out =
        graph.variables.iter().find(|variable| variable.name == "out").cloned().map(Tensor::whole);
    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    Results::of_run(&mut engine, out.map(|out| ("out".to_owned(), out)))?.with_state(&mut engine)
}

/// `args.program` is a program file. `state` means the generators, unless a tensor has that name.
pub fn program(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        program: Value,
    }
    let program = Program::from_json(&case.args::<Args>()?.program, setting.folder)
        .map_err(|error| error.at("args.program"))?;
    let inputs = case.inputs.iter().map(|(name, values)| Ok((program.tensor(name)?, values)));
    let inputs = inputs.collect::<Result<Vec<_>>>().map_err(|error: Error| error.at("inputs"))?;
    let outputs: Vec<_> = case
        .expect
        .keys()
        .filter_map(|name| Some((name.clone(), program.tensor(name).ok()?)))
        .collect();
    let declares_state = program.tensor("state").is_ok();
    let mut engine = program.load(setting.options.clone())?;
    inputs.iter().try_for_each(|(tensor, values)| engine.write(tensor, values))?;
    let results = Results::of_run(&mut engine, outputs)?;
    if declares_state { Ok(results) } else { results.with_state(&mut engine) }
}
