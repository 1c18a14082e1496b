//! What a user's `Vertex::batch` can do with its tiles.

use tilesim::testing::Cause;
use tilesim::{
    Array, ComputeSet, DType, Fault, Field, Handle, InOut, Mapping, Outcome, Output, Pod, Readable,
    SimdLevel, Tile, Vertex, Worker,
};

use crate::support::{on_cpu, tiles};

/// Reverses `x`, and gives `old` its earlier elements.
struct Reverse {
    x: InOut<u16>,
    old: Output<u16>,
}

/// A helper of this kind needs the names `Pod` and `Field`.
fn all_of<'a, T: Pod>(tile: &Tile<'a>, handle: impl Readable<T>) -> &'a [T] {
    let field: Field = handle.field();
    &tile.input(handle)[..field.len]
}

impl Vertex for Reverse {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let len = if worker.id() == 0 { self.x.field().len } else { 0 };
        let old = (0..len).map(|at| worker.load(self.x, at)).collect::<Result<Vec<_>, _>>()?;
        for (at, value) in old.into_iter().enumerate() {
            worker.store(self.x, len - 1 - at, value)?;
            worker.store(self.old, at, value)?;
        }
        Ok(())
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (vertex, tile) in group {
            let before = all_of(tile, vertex.x);
            tile.output(vertex.x).reverse();
            assert!(tile.input(vertex.x).iter().eq(before.iter().rev()));
            tile.output(vertex.old).copy_from_slice(before);
        }
        Outcome::Done
    }
}

#[test]
fn input_gives_what_an_in_out_holds_at_the_call() {
    let values = Array::new(&[131], &(0..131).collect::<Vec<u16>>()).unwrap();
    let agreed = on_cpu(tiles(3)).graph(|graph| {
        let x = graph.tensor_from("x", &values, &Mapping::default())?;
        let old = graph.tensor("old", DType::U16, &[131])?;
        let mut set = ComputeSet::new();
        set.add_on(&x, |vertex| Reverse {
            x: vertex.in_out("x", &x),
            old: vertex.output("old", &old),
        });
        graph.execute(set).map(|()| old)
    });
    assert_eq!(agreed.unwrap().output, values);
}

/// Stores its tile's number. Its `batch` takes a tile's place in the group for that number.
struct TileNumber(Output<u32>);

impl Vertex for TileNumber {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        worker.share(self.0.len()).try_for_each(|at| worker.store(self.0, at, worker.tile()))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (place, (vertex, tile)) in (0..).zip(group) {
            tile.output(vertex.0).fill(place);
        }
        Outcome::Done
    }
}

#[test]
fn even_a_small_test_finds_a_batch_that_depends_on_the_threads() {
    let failure = on_cpu(tiles(2))
        .vertex(DType::U32, &[64], |vertex, out| TileNumber(vertex.output("out", out)))
        .unwrap_err();
    assert!(matches!(failure.cause, Cause::Differs(_)), "{failure}");
    assert!(failure.path.ends_with("3 threads"), "{failure}");
}
