//! Mappings in blocks, like another tensor's, and made late; and what a vertex gets of a tensor.

use proptest::prelude::*;
use tilesim::{
    Blocks, Code, ComputeSet, DType, Engine, Fault, Input, Mapping, Options, Output, Result,
    Tensor, Vertex, Worker, math,
};

use crate::support::seeded;
use crate::vertices::{counting, graph, indices, shift, values};

/// The tile of each element.
fn tiles_of(tensor: &Tensor) -> Vec<Option<u32>> {
    let mut tiles = vec![None; tensor.len()];
    for region in tensor.regions() {
        tiles[region.elements].fill(Some(region.tile));
    }
    tiles
}

/// Writes the sum of all of `x` to each element of `out`.
struct Total {
    x: Input<u32>,
    out: Output<u32>,
}

impl Vertex for Total {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let total =
            (0..self.x.len()).map(|index| worker.load(self.x, index)).sum::<Result<u32, _>>()?;
        worker.share(self.out.len()).try_for_each(|index| worker.store(self.out, index, total))
    }
}

fn totals(x: &Tensor, out: &Tensor) -> ComputeSet {
    let mut set = ComputeSet::new();
    set.add_on(out, |vertex| Total { x: vertex.input("x", x), out: vertex.output("out", out) });
    set
}

#[test]
fn blocks_go_to_tiles_in_row_major_order() -> Result<()> {
    let tiles = |shape: &[usize], blocks: Blocks| -> Result<String> {
        let tensor = graph(6).mapped_tensor("x", DType::F32, shape, &Mapping::Blocks(blocks))?;
        Ok(tiles_of(&tensor).iter().map(|tile| tile.unwrap().to_string()).collect())
    };
    assert_eq!(tiles(&[3, 7], Blocks::new(&[2, 3]))?, concat!("0011222", "3344555", "3344555"));
    assert_eq!(tiles(&[2, 3, 2], Blocks::new(&[1, 3]))?, "001122001122");
    assert_eq!(tiles(&[10], Blocks::new(&[3]).border(2))?, "0000112222");
    assert_eq!(tiles(&[], Blocks::new(&[]))?, "0");
    for (shape, blocks, words) in [
        (&[8][..], Blocks::new(&[2, 2]), "more dimensions"),
        (&[8, 8], Blocks::new(&[4, 2]), "8 blocks, but there are 6 tiles"),
        (&[8], Blocks::new(&[0]), "cannot have 0 parts"),
        (&[8], Blocks::new(&[3]).border(3), "2 elements inside its border"),
        (&[1 << 30, 1 << 10], Blocks::new(&[1, 2]), "error[tile-memory]"),
    ] {
        let refusal = tiles(shape, blocks).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    Ok(())
}

#[test]
fn an_uncut_table_of_the_outputs_size_arrives_whole() -> Result<()> {
    let mut graph = graph(2);
    let [table, cut, whole] =
        ["table", "cut", "whole"].map(|name| counting(&mut graph, name, &[4]));
    graph.execute(totals(&table, &cut))?;
    graph.execute(totals(&table.uncut(), &whole))?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!([values(&mut engine, &cut), values(&mut engine, &whole)], [[1, 1, 5, 5], [6; 4]]);
    Ok(())
}

#[test]
fn a_halo_needs_blocks_and_a_larger_tensor() -> Result<()> {
    let mut graph = graph(4);
    let x = counting(&mut graph, "x", &[5, 5]);
    let (same, in_rows) =
        (graph.tensor("same", DType::U32, &[5, 5])?, counting(&mut graph, "rows", &[3, 3]));
    for (out, words) in [(&same, "needs shape [7, 7], not [5, 5]"), (&in_rows, "not one block")] {
        let refusal = graph.execute(totals(&x.with_halo(&[1])?, out)).unwrap_err().to_string();
        assert!(refusal.starts_with("x: ") && refusal.contains(words), "{refusal}");
    }
    assert!(x.with_halo(&[1, 1, 1]).is_err());
    Ok(())
}

#[test]
fn a_mapping_may_follow_the_steps_that_use_it() -> Result<()> {
    let build = |home: Option<u32>| {
        let mut graph = graph(2);
        let x = graph.unmapped_tensor("x", DType::U32, &[100])?;
        let out = graph.mapped_tensor("out", DType::U32, &[100], &Mapping::Tile(0))?;
        shift(&mut graph, &x, &out, 1)?;
        assert!(
            shift(&mut graph, &out, &x, 1)
                .unwrap_err()
                .to_string()
                .contains("`x[0]` is on no tile")
        );
        assert!(math::cast(&mut graph, &out, DType::U32, Default::default(), &x).is_err());
        graph.map(&x.slice(0..99)?, &Mapping::Tile(0))?;
        if let Some(home) = home {
            graph.map(&x.slice(99..100)?, &Mapping::Tile(home))?;
        }
        let mut engine = Engine::new(graph)?;
        engine.write(&x, &indices(&[100]))?;
        engine.run()?;
        assert!(values(&mut engine, &out).into_iter().eq(1..=100));
        Ok::<_, tilesim::Error>(engine.graph().peak_memory())
    };
    assert_eq!(build(Some(0))?, [800, 0], "the field is used in place");
    assert_eq!(build(Some(1))?, [1196, 4], "the field is a copy");
    assert!(build(None).unwrap_err().to_string().contains("`x[99]` is on no tile"));

    let mut graph = graph(2);
    let x = graph.tensor("x", DType::F32, &[200_000])?;
    graph.map(&x, &Mapping::Tile(1))?;
    assert_eq!(Engine::new(graph).unwrap_err().code(), Some(Code::TileMemory));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_last_mapping_of_an_element_wins(calls in prop::collection::vec((0..24usize, 0..25usize, 1..4usize, 0..3u32, any::<bool>()), 0..12)) {
        let mut graph = graph(3);
        let x = graph.unmapped_tensor("x", DType::F32, &[24])?;
        let mut model = vec![None; 24];
        for (start, len, step, tile, looks) in calls {
            let range = start..(start + len).min(24);
            graph.map(&x.slice_axis(0, range.clone(), step)?, &Mapping::Tile(tile))?;
            range.step_by(step).for_each(|index| model[index] = Some(tile));
            prop_assert!(!looks || tiles_of(&x) == model);
        }
        prop_assert_eq!(tiles_of(&x), model);
    }

    #[test]
    fn a_tensor_is_mapped_like_any_view(shape in [1..6usize, 1..6, 1..6], counts in [1..3usize, 1..3, 1..3], step in 1..3usize) {
        let mut graph = graph(8);
        let counts = [0, 1, 2].map(|axis| counts[axis].min(shape[axis]));
        let x = graph.mapped_tensor("x", DType::F32, &shape, &Mapping::Blocks(Blocks::new(&counts)))?;
        let view = x.transpose(&[2, 0, 1])?.slice_axis(1, 0..shape[0], step)?;
        let like = graph.mapped_tensor("like", DType::U8, &[view.len()], &view.mapping())?;
        prop_assert_eq!(like.parts(), view.parts());
        for part in view.parts() {
            prop_assert!(part.ranges.into_iter().flatten().all(|index| tiles_of(&view)[index] == Some(part.tile)));
        }
        prop_assert!(graph.mapped_tensor("longer", DType::U8, &[view.len() + 1], &view.mapping()).is_err());
    }

    #[test]
    fn a_vertex_gets_its_block_and_its_halo(inside in [1..8usize, 1..8], counts in [1..4usize, 1..4], widths in [0..3usize, 0..3]) {
        let mut graph = graph(9);
        let counts = [0, 1].map(|axis| counts[axis].min(inside[axis]));
        let shape = [0, 1].map(|axis| inside[axis] + 2 * widths[axis]);
        let x = counting(&mut graph, "x", &shape).with_halo(&widths)?;
        let out = graph.mapped_tensor("out", DType::U32, &inside, &Mapping::Blocks(Blocks::new(&counts)))?;
        let (mut set, mut expected) = (ComputeSet::new(), vec![0; out.len()]);
        set.add_on(&out, |vertex| {
            let [rows, columns] = <[_; 2]>::try_from(vertex.block().unwrap()).unwrap();
            let total = (rows.start..rows.end + 2 * widths[0])
                .flat_map(|row| (columns.start..columns.end + 2 * widths[1]).map(move |column| row * shape[1] + column))
                .sum::<usize>();
            rows.for_each(|row| expected[row * inside[1]..][columns.clone()].fill(total as u32));
            Total { x: vertex.input("x", &x), out: vertex.output("out", &out) }
        });
        graph.execute(set)?;
        let mut engine = Engine::with_options(graph, Options::default().check(true))?;
        engine.run()?;
        prop_assert_eq!(values(&mut engine, &out), expected);
    }
}

#[test]
fn fields_of_any_alignment_share_the_copy_of_an_input() -> Result<()> {
    let mut graph = graph(2);
    let x = graph.mapped_tensor("x", DType::U32, &[100], &Mapping::Tile(1))?;
    let out = graph.mapped_tensor("out", DType::U32, &[2], &Mapping::Tile(0))?;
    let mut set = ComputeSet::new();
    for (index, align) in [4, 64].into_iter().enumerate() {
        let out = out.slice(index..index + 1)?;
        set.add(0, |vertex| {
            let x = vertex.input("x", &x);
            vertex.align(x, align);
            Total { x, out: vertex.output("out", &out) }
        });
    }
    graph.execute(set)?;
    assert_eq!(graph.peak_memory(), [408, 400]);
    Ok(())
}

#[test]
fn a_view_with_billions_of_pieces_is_refused_without_a_walk() -> Result<()> {
    let mut graph = graph(2);
    let pair = Tensor::concat(&["a", "b"].map(|name| counting(&mut graph, name, &[1])), 0)?;
    let (within, past) = (pair.broadcast(&[1 << 31, 2])?, pair.broadcast(&[1 << 38, 2])?);
    assert_eq!(graph.copy(&within, &within).unwrap_err().code(), Some(Code::Overlap));
    assert_eq!(graph.execute(totals(&within, &pair)).unwrap_err().code(), Some(Code::TileMemory));
    let refusal = graph.execute(totals(&pair, &past)).unwrap_err().to_string();
    assert!(refusal.starts_with("on: ") && refusal.contains("past the limit"), "{refusal}");
    Ok(())
}
