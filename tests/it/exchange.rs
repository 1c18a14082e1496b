//! Data on its way between C++ vertices, Rust vertices, copies and the host.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use tilesim::{
    Array, Backend, Blocks, CodeletFile, Codelets, ComputeSet, Device, Engine, Error, Graph,
    Mapping, Options, Result, Tensor, math,
};

use crate::cpp::{Project, source};
use crate::support::{missing, seeded, tiles};
use crate::vertices::{counting, graph, indices, shift, values};

const SHAPE: [usize; 3] = [6, 5, 9];

fn codelets() -> Option<Codelets> {
    Project::new()?;
    Some(Codelets::compile(&[CodeletFile::new(source("exchange.cpp"))], tiles(8)).unwrap())
}

/// What runs a step, its two tensors, and the corner of each one's box.
type Step = (u8, [usize; 2], [[usize; 3]; 2]);

/// Steps between boxes of three tensors. Without codelets, a Rust vertex stands in for C++.
fn build(
    codelets: Option<&Codelets>,
    counts: [usize; 3],
    steps: &[Step],
) -> Result<(Graph, [Tensor; 3])> {
    let mut graph = graph(8);
    let blocks = Mapping::Blocks(Blocks::new(&counts));
    let tensors = [("a", &blocks), ("b", &blocks), ("linear", &Mapping::default())]
        .map(|(name, mapping)| graph.tensor_from(name, &indices(&SHAPE), mapping).unwrap());
    for (by, &(kind, [from, offset], corners)) in (1..).zip(steps) {
        let part = |tensor: usize, corner: [usize; 3]| {
            let margin = usize::from(kind % 2) * 2;
            (0..3).try_fold(tensors[tensor % 3].clone(), |part, axis| {
                let start = corner[axis].min(margin);
                part.slice_axis(axis, start..start + SHAPE[axis] - margin, 1)
            })
        };
        let (x, out) = (part(from, corners[0])?, part(from + offset, corners[1])?);
        match (kind / 2, codelets) {
            (0, _) => graph.copy(&x, &out)?,
            (1, _) => drop(math::cast(&mut graph, &x, x.dtype(), Default::default(), &out)?),
            (_, None) => shift(&mut graph, &x, &out, by)?,
            (_, Some(codelets)) => {
                let vertex = codelets.vertex("Shift")?.connect("x", &x)?.connect("out", &out)?;
                let mut set = ComputeSet::new();
                vertex.set("by", by.into())?.add_on(&mut set, &out)?;
                graph.execute(set)?;
            }
        }
    }
    Ok((graph, tensors))
}

/// Runs twice, with a short read and a short write in between, and gives all that was read.
fn outcome((graph, tensors): (Graph, [Tensor; 3]), options: Options) -> Result<Vec<Vec<u32>>> {
    let mut engine = Engine::with_options(graph, options)?;
    engine.run()?;
    let mut read = vec![values(&mut engine, &tensors[0].flatten().slice(7..60)?)];
    engine.write(&tensors[1].flatten().slice(40..50)?, &indices(&[10]))?;
    engine.run()?;
    read.extend(tensors.iter().map(|tensor| values(&mut engine, tensor)));
    Ok(read)
}

#[test]
fn every_executor_sees_the_newest_bytes() {
    let Some(codelets) = codelets() else { return };
    let mut settings = vec![Options::default().threads(1), Options::default().threads(3)];
    match Device::preferred() {
        Ok(_) => settings.push(Options::default().backend(Backend::OpenCl)),
        Err(_) => missing("an OpenCL device"),
    }
    let step = (0..8u8, [0..3usize, 1..3], [[0..3usize, 0..3, 0..3], [0..3, 0..3, 0..3]]);
    let programs = ([1..3usize, 1..3, 1..3], prop::collection::vec(step, 1..8));
    let agrees = |(counts, steps): ([usize; 3], Vec<Step>)| {
        let expected = outcome(build(None, counts, &steps)?, Options::default())?;
        for options in &settings {
            prop_assert_eq!(
                &outcome(build(Some(&codelets), counts, &steps)?, options.clone())?,
                &expected
            );
        }
        Ok(())
    };
    TestRunner::new(seeded(40)).run(&programs, agrees).unwrap();
}

#[test]
fn a_called_set_keeps_its_vertices_and_equal_vertices_keep_their_own_state() -> Result<()> {
    let Some(codelets) = codelets() else { return Ok(()) };
    let mut graph = graph(2);
    let x = counting(&mut graph, "x", &[4]);
    let accelerate = |graph: &mut Graph| {
        let mut set = ComputeSet::new();
        codelets.vertex("Accelerate")?.connect("x", &x)?.set("speed", 0.0)?.add_on(&mut set, &x)?;
        graph.execute(set)
    };
    let shared = graph.sequence(accelerate)?;
    graph.call(shared)?;
    accelerate(&mut graph)?;
    graph.call(shared)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(values(&mut engine, &x), [4, 5, 6, 7]);
    Ok(())
}

#[test]
fn a_copy_holds_what_its_tensor_did_before_any_vertex_ran() -> Result<()> {
    let Some(codelets) = codelets() else { return Ok(()) };
    for options in [
        Options::default().threads(1),
        Options::default().threads(2),
        Options::default().check(true),
    ] {
        let mut graph = graph(2);
        let x =
            graph.tensor_from("x", &indices(&[2, 4]), &Mapping::Blocks(Blocks::new(&[1, 2])))?;
        let sums =
            graph.tensor_from("sums", &indices(&[2]), &Mapping::Blocks(Blocks::new(&[2])))?;
        let (mut keep, mut sum) = (ComputeSet::new(), ComputeSet::new());
        codelets.vertex("Keep")?.connect("x", &x)?.add_on(&mut keep, &x)?;
        codelets
            .vertex("SumAndClobber")?
            .connect("x", &x)?
            .connect("sum", &sums)?
            .add_on(&mut sum, &sums)?;
        graph.execute(keep)?;
        graph.execute(sum)?;
        let mut engine = Engine::with_options(graph, options)?;
        engine.run()?;
        assert_eq!(values(&mut engine, &sums), [28, 28]);
        assert_eq!(values(&mut engine, &x), [1000, 1, 1000, 3, 4, 5, 6, 7]);
    }
    Ok(())
}

#[test]
fn addresses_fit_32_bits_however_many_the_tensors() -> Result<()> {
    let Some(codelets) = codelets() else { return Ok(()) };
    for count in [1000, 5000] {
        let (mut graph, mut set) = (graph(8), ComputeSet::new());
        let mut tensors = Vec::new();
        for tile in (0..8).cycle().take(count) {
            let x = graph.tensor_from("x", &indices(&[2]), &Mapping::Tile(tile))?;
            codelets.vertex("AddThroughAddress")?.connect("x", &x)?.add_to(&mut set, tile)?;
            tensors.push(x);
        }
        graph.execute(set)?;
        let mut engine = Engine::new(graph)?;
        engine.run()?;
        assert_eq!(values(&mut engine, &Tensor::concat(&tensors, 0)?), vec![1; 2 * count]);
    }
    Ok(())
}

#[test]
fn cancelling_stops_a_codelet_that_never_ends() -> Result<()> {
    let Some(codelets) = codelets() else { return Ok(()) };
    let (mut graph, mut set) = (graph(1), ComputeSet::new());
    let x = graph.tensor_from("x", &Array::new(&[], &[1u32])?, &Mapping::default())?;
    codelets.vertex("Spin")?.connect("x", &x)?.add_to(&mut set, 0)?;
    graph.execute(set)?;
    let mut engine = Engine::new(graph)?;
    let handle = engine.cancel_handle();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(300));
        handle.cancel();
    });
    assert!(matches!(engine.run(), Err(Error::Cancelled)));
    engine.write(&x, &Array::new(&[], &[0u32])?)?;
    engine.run()
}
