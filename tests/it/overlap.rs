//! Elements that a compute set's fields, or an op's input and output, have in common.

use std::collections::BTreeSet;

use proptest::prelude::*;
use tilesim::{Array, Code, ComputeSet, Engine, Mapping, Result, Tensor, math};

use crate::support::seeded;
use crate::vertices::{Shift, counting, graph};

/// Long enough for slices to cover whole pages of the planner's bitmap, and parts of others.
const LEN: usize = 20_000;

/// The start, length and step of each of a view's pieces.
type Pieces = Vec<(usize, usize, usize)>;

fn pieces() -> impl Strategy<Value = Pieces> {
    let len = prop_oneof![4 => 1..70usize, 1 => 1..9000usize];
    prop::collection::vec((0..LEN, len, prop_oneof![Just(1), 2..200usize]), 1..3)
}

fn view(x: &Tensor, pieces: &Pieces) -> Result<(Tensor, Vec<usize>)> {
    let (mut slices, mut indices) = (Vec::new(), Vec::new());
    for &(start, len, step) in pieces {
        let range = start..(start + len).min(LEN);
        slices.push(x.slice_axis(0, range.clone(), step)?);
        indices.extend(range.step_by(step));
    }
    Ok((Tensor::concat(&slices, 0)?, indices))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_set_is_refused_just_when_its_fields_conflict(fields in prop::collection::vec([pieces(), pieces()], 1..4)) {
        let mut graph = graph(4);
        let x = counting(&mut graph, "x", &[LEN]);
        let (mut set, mut reads, mut writes) = (ComputeSet::new(), Vec::new(), Vec::new());
        for (tile, [input, output]) in (0..).zip(&fields) {
            let ((input, read), (output, written)) = (view(&x, input)?, view(&x, output)?);
            set.add(tile, |vertex| Shift { x: vertex.input("x", &input), out: vertex.output("out", &output), by: 0 });
            reads.push(BTreeSet::from_iter(read));
            writes.push(written);
        }
        let is_written_twice = BTreeSet::from_iter(writes.concat()).len() < writes.concat().len();
        let is_read_by_another = reads.iter().enumerate().any(|(reader, read)| {
            writes.iter().enumerate().any(|(writer, written)| reader != writer && written.iter().any(|index| read.contains(index)))
        });
        let code = graph.execute(set).err().map(|error| error.code());
        prop_assert_eq!(code, (is_written_twice || is_read_by_another).then_some(Some(Code::Overlap)));
    }
}

#[test]
fn the_finding_gives_all_that_two_fields_share() -> Result<()> {
    let mut graph = graph(1);
    let (x, y) = (counting(&mut graph, "x", &[12]), counting(&mut graph, "y", &[8]));
    let mut set = ComputeSet::new();
    for (name, out) in [("cells", x.slice(0..8)?), ("halo", x.slice(4..12)?)] {
        set.add(0, |vertex| Shift {
            x: vertex.input("y", &y),
            out: vertex.output(name, &out),
            by: 0,
        });
    }
    let finding = graph.execute(set).unwrap_err().to_string();
    for words in ["field `cells`", "field `halo`", "4 elements in common, from `x[4]` to `x[7]`"] {
        assert!(finding.contains(words), "{finding}");
    }
    Ok(())
}

#[test]
fn an_op_may_write_over_an_input_that_repeats_an_element() -> Result<()> {
    let mut graph = graph(2);
    let a = graph.tensor_from("a", &Array::new(&[4], &[0, 1, 2, 3])?, &Mapping::Tile(0))?;
    let b = graph.tensor_from("b", &Array::new(&[4], &[0; 4])?, &Mapping::Tile(1))?;
    let x = Tensor::concat(&[a.clone(), a.slice(1..2)?], 0)?;
    let out = Tensor::concat(&[a.slice(3..4)?, b], 0)?;
    math::negate(&mut graph, &x, &out)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(engine.read(&out)?.values::<i32>()?, [0, -1, -2, -3, -1]);
    Ok(())
}
