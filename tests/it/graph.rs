//! Views, mappings, compute sets and control flow, through the library.

use proptest::prelude::*;
use tilesim::{
    Array, Chip, Code, ComputeSet, DType, Engine, Fault, Generator, InOut, Linear, Mapping,
    Options, Region, Result, Target, Tensor, Vertex, Worker, Workers,
};

use crate::support::seeded;
use crate::vertices::{counting, graph, shift};

/// A view worked out element by element.
#[derive(Clone)]
struct Model {
    shape: Vec<usize>,
    values: Vec<u32>,
}

impl Model {
    fn build(shape: Vec<usize>, value: impl Fn(Vec<usize>) -> u32) -> Self {
        let index = |flat: usize| {
            (0..shape.len())
                .map(|axis| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis])
                .collect()
        };
        Self { values: (0..shape.iter().product()).map(|flat| value(index(flat))).collect(), shape }
    }

    fn at(&self, index: &[usize]) -> u32 {
        self.values
            [index.iter().zip(&self.shape).fold(0, |flat, (index, len)| flat * len + index % len)]
    }
}

/// Applies one change, chosen by four small numbers, to a three-dimensional view and its model.
fn change(
    tensor: &Tensor,
    model: &Model,
    [kind, axis, a, b]: [usize; 4],
) -> Result<(Tensor, Model)> {
    let (axis, mut shape) = (axis % 3, model.shape.clone());
    let len = shape[axis];
    Ok(match kind % 6 {
        0 => {
            let (start, step) = (a % len, 1 + b % 3);
            shape[axis] = (len - start).div_ceil(step);
            let model = Model::build(shape, |mut index| {
                index[axis] = start + step * index[axis];
                model.at(&index)
            });
            (tensor.slice_axis(axis, start..len, step)?, model)
        }
        1 => {
            let mut axes = [0, 1, 2];
            axes.swap(axis, a % 3);
            let model = Model::build(axes.map(|axis| shape[axis]).into(), |index| {
                model.at(&axes.map(|axis| index[axis]))
            });
            (tensor.transpose(&axes)?, model)
        }
        2 => {
            shape.rotate_left(1);
            (tensor.reshape(&shape)?, Model { shape, ..model.clone() })
        }
        3 => {
            let head = 1 + a % len;
            shape[axis] += head;
            (
                Tensor::concat(&[tensor.clone(), tensor.slice_axis(axis, 0..head, 1)?], axis)?,
                Model::build(shape, |index| model.at(&index)),
            )
        }
        4 => {
            // A flat range that starts and ends inside rows.
            let start = a % model.values.len();
            let values = model.values[start..].to_vec();
            let shape = if values.len().is_multiple_of(2) {
                vec![2, values.len() / 2, 1]
            } else {
                vec![1, 1, values.len()]
            };
            (
                tensor.flatten().slice(start..model.values.len())?.reshape(&shape)?,
                Model { shape, values },
            )
        }
        _ => {
            shape[axis] = 3;
            let model = Model::build(shape.clone(), |mut index| {
                index[axis] = 0;
                model.at(&index)
            });
            (tensor.slice_axis(axis, 0..1, 1)?.broadcast(&shape)?, model)
        }
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn views_name_the_right_elements(changes in prop::collection::vec([0..60usize, 0..3, 0..60, 0..60], 0..6), tiles in 1..9u32) {
        let mut graph = graph(tiles);
        let mut view = counting(&mut graph, "x", &[3, 4, 5]);
        let mut model = Model { shape: vec![3, 4, 5], values: (0..60).collect() };
        for numbers in changes {
            (view, model) = change(&view, &model, numbers)?;
        }
        // The destinations are views too: transposed, so that no two elements are neighbours.
        let reversed: Vec<_> = model.shape.iter().rev().copied().collect();
        let [copied, computed] = ["copied", "computed"].map(|name| counting(&mut graph, name, &reversed).transpose(&[2, 1, 0]).unwrap());
        graph.copy(&view, &copied)?;
        shift(&mut graph, &view, &computed, 0)?;
        let mut engine = Engine::with_options(graph, Options::default().check(true))?;
        engine.run()?;
        for tensor in [&view, &copied, &computed] {
            prop_assert_eq!(engine.read(tensor)?, Array::new(&model.shape, &model.values)?);
        }
    }

    #[test]
    fn a_linear_mapping_holds_each_element_once(len in 0..5000usize, tiles in 1..40u32, grain in 1..9usize, offset in 0..99u32, descending: bool) {
        let mut linear = Linear::default();
        (linear.grain, linear.offset, linear.descending) = (Some(grain), offset, descending);
        let regions = Mapping::Linear(linear).regions(DType::F16, len, tiles)?;
        prop_assert!(regions.iter().flat_map(|region| region.elements.clone()).eq(0..len));
        for (part, region) in (0..).zip(&regions) {
            let tile = (offset + part) % tiles;
            prop_assert_eq!(region.tile, if descending { tiles - 1 - tile } else { tile });
        }
    }
}

#[test]
fn a_bad_mapping_names_its_cause() {
    let refusal = |regions: &[(u32, std::ops::Range<usize>)]| {
        let regions =
            regions.iter().cloned().map(|(tile, elements)| Region::new(tile, elements)).collect();
        graph(2)
            .mapped_tensor("x", DType::F32, &[8], &Mapping::Regions(regions))
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&[(0, 0..3), (1, 4..8)]).contains("element 3 is on no tile"));
    assert!(refusal(&[(0, 0..7)]).contains("element 7 is on no tile"));
    assert!(
        refusal(&[(0, 0..5), (1, 4..8)]).contains("element 4 is on tile 0 and again on tile 1")
    );
    assert!(refusal(&[(2, 0..8)]).contains("regions[0]: tile 2 does not exist"));
    assert!(refusal(&[(0, 0..9)]).contains("end <= 8"));
}

#[test]
fn targets_have_their_sizes() -> Result<()> {
    let sizes = [Chip::Gc2, Chip::Gc200, Chip::Bow, Chip::C600]
        .map(|chip| (Target::new(chip).tiles(), Target::new(chip).tile_bytes()));
    assert_eq!(sizes, [(1216, 262_144), (1472, 638_976), (1472, 638_976), (1472, 638_976)]);
    assert_eq!(Target::default().with_ipus(256)?.tiles(), 376_832);
    assert_eq!(Target::default().with_tiles(1473)?.ipus(), 2);
    assert!(
        Target::default().with_tiles(0).is_err() && Target::default().with_ipus(u32::MAX).is_err()
    );
    Ok(())
}

#[test]
fn copies_of_remote_fields_count_in_tile_memory() -> Result<()> {
    let peaks = |home, len| {
        let mut graph = graph(2);
        let x = graph.mapped_tensor("x", DType::U32, &[len], &Mapping::Tile(home))?;
        let out = graph.mapped_tensor("out", DType::U32, &[len], &Mapping::Tile(0))?;
        graph.mapped_tensor("other", DType::U8, &[10], &Mapping::Tile(0))?;
        shift(&mut graph, &x, &out, 1)?;
        Engine::new(graph).map(|engine| engine.graph().peak_memory())
    };
    assert_eq!(peaks(0, 100)?, [810, 0]);
    assert_eq!(peaks(1, 100)?, [810, 400]);
    let error = peaks(1, 100_000).unwrap_err();
    assert_eq!(error.code(), Some(Code::TileMemory));
    assert!(error.to_string().contains("step 0 (execute), tile 0"), "{error}");
    Ok(())
}

struct Draw(InOut<u32>);

impl Vertex for Draw {
    fn workers(&self) -> Workers {
        Workers::One
    }

    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let bits = worker.rng().urand32();
        worker.store(self.0, 0, bits)
    }
}

#[test]
fn single_worker_vertices_take_turns_and_state_lasts() -> Result<()> {
    let mut graph = graph(2);
    graph.set_first_worker(4)?;
    let out = counting(&mut graph, "out", &[8]);
    let mut set = ComputeSet::new();
    for index in 0..8 {
        let element = out.slice(index..index + 1)?;
        set.add(1, |vertex| Draw(vertex.in_out("out", &element)));
    }
    graph.execute(set)?;
    let mut engine = Engine::new(graph)?;
    let mut generators = [0, 1, 2, 3, 4, 5].map(|worker| Generator::at_program_load(1, worker));
    generators[0] = Generator::from_prng_seed(9);
    engine.set_generator(1, 0, generators[0])?;
    for _ in 0..2 {
        engine.run()?;
        assert_eq!(
            engine.read(&out)?.values::<u32>()?,
            [4, 5, 0, 1, 2, 3, 4, 5].map(|worker| generators[worker].urand32())
        );
    }
    assert_eq!(engine.generators()?[1], generators);
    assert!(
        engine.set_generator(2, 0, generators[0]).is_err()
            && engine.set_generator(0, 6, generators[0]).is_err()
    );
    Ok(())
}

#[test]
fn control_flow_follows_its_scalars() -> Result<()> {
    let mut graph = graph(2);
    let [left, total] = ["left", "total"].map(|name| counting(&mut graph, name, &[]));
    graph.repeat(5, |graph| shift(graph, &left, &left, 1))?;
    graph.repeat_while(
        |graph| shift(graph, &left, &left, u32::MAX),
        &left,
        |graph| shift(graph, &total, &total, 1),
    )?;
    graph.if_else(
        &left,
        |graph| shift(graph, &total, &total, 1000),
        |graph| shift(graph, &total, &total, 10),
    )?;
    graph.if_else(&total, |graph| shift(graph, &total, &total, 100), |_| Ok(()))?;
    graph.repeat(0, |graph| shift(graph, &total, &total, 1000))?;
    let mut engine = Engine::new(graph)?;
    let before = engine.read(&total)?;
    engine.run()?;
    assert_eq!(engine.read(&total)?.values::<u32>()?, [114]);
    assert_eq!(before.values::<u32>()?, [0], "an array that was read does not change");
    Ok(())
}

#[test]
fn an_overlapping_copy_reads_before_it_writes() -> Result<()> {
    let mut graph = graph(4);
    let x = counting(&mut graph, "x", &[200_000]);
    graph.copy(&x.slice(0..199_999)?, &x.slice(1..200_000)?)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert!(engine.read(&x)?.values::<u32>()?[1..].iter().copied().eq(0..199_999));
    Ok(())
}

#[test]
fn a_mistake_is_refused_and_leaves_the_graph_usable() -> Result<()> {
    let (mut graph, foreign) = (graph(2), counting(&mut self::graph(2), "foreign", &[4]));
    let (x, floats) = (counting(&mut graph, "x", &[4]), graph.tensor("floats", DType::F32, &[4])?);
    let fixed = graph.constant("fixed", &Array::new(&[4], &[1u32; 4])?, &Mapping::default())?;
    let mut refusal =
        |from: &Tensor, to: &Tensor| shift(&mut graph, from, to, 1).unwrap_err().to_string();
    assert!(refusal(&foreign, &x).contains("another graph"));
    assert!(refusal(&x, &fixed).contains("`fixed` is a constant"));
    assert!(refusal(&floats, &x).contains("the field is u32, but its tensor is f32"));
    shift(&mut graph, &fixed, &x, 1)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(engine.read(&x)?.values::<u32>()?, [2; 4]);
    assert!(engine.read(&foreign).is_err());
    Ok(())
}
