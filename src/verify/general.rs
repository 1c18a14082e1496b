//! Cases that are a mapping, one step of any op, or a whole program.

use serde::Deserialize;
use serde_json::{Map, Value};
use tilesim_codelets::num::DType;

use super::case::{Case, Setting};
use super::results::{Origin, Results};
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::Engine;
use crate::graph::{Linear, Mapping};
use crate::ops::Destination;
use crate::program::registry::{Context, Keys};
use crate::program::{Program, Text};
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
    let mut keys = Keys::from(case.args.clone());
    for (name, values) in &case.inputs {
        keys = keys.with(name, &graph.tensor_from(name, values, &Mapping::default())?);
    }
    // A cast takes its result's type from `out`.
    keys = match case.expect.get("out") {
        _ if case.inputs.contains_key("out") => keys,
        Some(out) if case.op == "cast" => {
            keys.with("out", &graph.tensor("out", out.dtype, &out.shape)?)
        }
        _ => keys.with("out", Destination::from("out")),
    };
    let out = Context::default().add(&mut graph, &case.op, &keys)?;
    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    Results::of_run(&mut engine, out.map(|out| ("out".to_owned(), out)))?.with_state(&mut engine)
}

/// `args.program` is a program file. `state` means the generators, unless a tensor has that name.
pub fn program(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        program: Map<String, Value>,
    }
    let program = Program::from_json(
        &case.args::<Args>()?.program.into(),
        setting.folder,
        setting.options.check,
    )
    .map_err(|error| error.at("args.program"))?;
    let inputs = case.inputs.iter().map(|(name, values)| Ok((program.tensor(name)?, values)));
    let inputs = inputs
        .collect::<Result<Vec<_>>>()
        .map_err(|error: Error| error.into_malformed().at("inputs"))?;
    let outputs: Vec<_> = case
        .expect
        .keys()
        .filter_map(|name| Some((name.clone(), program.tensor(name).ok()?)))
        .collect();
    let declares_state = program.tensor("state").is_ok();
    let mut engine = program.load(setting.options.clone())?;
    inputs
        .iter()
        .try_for_each(|(tensor, values)| engine.write(tensor, values))
        .map_err(Error::into_malformed)?;
    let results = Results::of_run(&mut engine, outputs)?;
    if declares_state { Ok(results) } else { results.with_state(&mut engine) }
}
