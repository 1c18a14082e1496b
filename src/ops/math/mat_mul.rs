//! Matrix multiplication: each block of the output goes to a tile, and takes its terms in stages.

use std::ops::Range;

use tilesim_codelets::math::{Factor, MatMul, NUMBERS};

use super::common_dtype;
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Connector, Role, Tensor};
use crate::ops::Destination;
use crate::ops::staging::{Stages, apart_from, chunks, even_piece};

/// Which factors of a [`mat_mul`] have their last two dimensions swapped first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the factors are `a` and `b`")]
pub enum Transpose {
    #[default]
    Neither,
    A,
    B,
    Both,
}

/// Multiplies matrices, or batches of them. Each output adds its rounded products in order.
pub fn mat_mul(
    graph: &mut Graph,
    a: &Tensor,
    b: &Tensor,
    transpose: Transpose,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("mat_mul", |graph| multiply(graph, a, b, transpose, out.into()))
}

/// A factor: a batch of matrices, each with lines of terms.
struct Matrices {
    key: &'static str,
    /// Of rank 3.
    tensor: Tensor,
    /// Whether the terms run along the last dimension.
    terms_last: bool,
    batch: usize,
    lines: usize,
    terms: usize,
}

impl Matrices {
    fn new(key: &'static str, tensor: &Tensor, terms_last: bool) -> Result<Self> {
        let [batch, rows, columns] = match *tensor.shape() {
            [rows, columns] => [1, rows, columns],
            [batch, rows, columns] => [batch, rows, columns],
            ref shape => {
                refuse!(at key, "shape {shape:?} is not a matrix or a batch of them; reshape it to rank 2 or 3")
            }
        };
        let (lines, terms) = if terms_last { (rows, columns) } else { (columns, rows) };
        Ok(Self {
            key,
            tensor: tensor.reshape(&[batch, rows, columns])?,
            terms_last,
            batch,
            lines,
            terms,
        })
    }

    fn connect(
        &self,
        vertex: &mut Connector<'_>,
        [batch, lines, terms]: [&Range<usize>; 3],
    ) -> Factor {
        let (batch, matrix_stride) =
            if self.batch == 1 { (&(0..1), 0) } else { (batch, lines.len() * terms.len()) };
        let (block, line_stride, term_stride) = match self.terms_last {
            true => ([batch, lines, terms], terms.len(), 1),
            false => ([batch, terms, lines], 1, lines.len()),
        };
        let field = vertex.built_in_whole(Role::Input, self.key, &self.tensor.block(&block));
        Factor { field, matrix_stride, line_stride, term_stride }
    }
}

fn multiply(
    graph: &mut Graph,
    a: &Tensor,
    b: &Tensor,
    transpose: Transpose,
    out: Destination,
) -> Result<Tensor> {
    let dtype = common_dtype(&[("a", a), ("b", b)], Some(NUMBERS))?;
    for (key, factor) in [("a", a), ("b", b)] {
        graph.check_access(&factor.layout, Role::Input).map_err(|error| error.at(key))?;
    }
    let left = Matrices::new("a", a, matches!(transpose, Transpose::Neither | Transpose::B))?;
    let right = Matrices::new("b", b, matches!(transpose, Transpose::B | Transpose::Both))?;
    if left.terms != right.terms {
        refuse!(
            at "b",
            "cannot multiply {} × {} by {} × {}: the inner dimensions must be equal; check the shapes and transposes",
            left.lines, left.terms, right.terms, right.lines
        );
    }
    let batch = match (left.batch, right.batch) {
        (1, batch) | (batch, 1) => batch,
        (a, b) if a == b => a,
        (a, b) => {
            refuse!(at "b", "a batch of {b} does not match the {a} of `a`; they must be equal, or one of them 1")
        }
    };
    let shape = [batch, left.lines, right.lines];
    let out = out.resolve(graph, dtype, &shape[3 - a.shape().len().max(b.shape().len())..])?;
    if !out.is_empty() {
        apart_from(graph, [a, b], &out, |graph, out| {
            in_blocks(graph, &left, &right, &out.reshape(&shape)?)
        })?;
    }
    Ok(out)
}

/// The dimensions of a block of about `area` outputs, as square as the output allows. Vector code
/// works along the columns, so those come in whole vectors.
fn block_shape([batch, rows, columns]: [usize; 3], area: usize) -> [usize; 3] {
    let width = columns.min(area.isqrt().max(area / rows).next_multiple_of(16));
    let height = rows.min(area / width).max(1);
    [batch.min(area / (height * width)).max(1), height, width]
}

fn in_blocks(graph: &mut Graph, a: &Matrices, b: &Matrices, out: &Tensor) -> Result<()> {
    // Larger blocks move less data; smaller ones keep more tiles busy.
    const AREA: Range<usize> = 64..4096;
    const BUSY_TILES: usize = 256;
    let (mut stages, size) = (Stages::new(graph), out.dtype().size());
    let room = stages.room / size;
    let area =
        (out.len() / graph.tiles().len().min(BUSY_TILES)).clamp(AREA.start, AREA.end).min(room / 4);
    let shape = [out.shape()[0], a.lines, b.lines];
    let [depth, height, width] = block_shape(shape, area);
    let most_terms =
        even_piece(a.terms, (room - depth * height * width) / (depth * (height + width)));

    let corners = chunks(shape[0], depth)
        .flat_map(|batch| chunks(a.lines, height).map(move |rows| (batch.clone(), rows)));
    let blocks = corners.flat_map(|(batch, rows)| {
        chunks(b.lines, width).map(move |columns| [batch.clone(), rows.clone(), columns])
    });
    for ([batch, rows, columns], tile) in blocks.zip(graph.tiles().cycle()) {
        let (block, mut next) = (out.block(&[&batch, &rows, &columns]), 0);
        // With no terms, one vertex still has to write the zeros.
        for terms in chunks(a.terms, most_terms).chain((a.terms == 0).then_some(0..0)) {
            let bytes =
                size * (block.len() + batch.len() * (rows.len() + columns.len()) * terms.len());
            let continues = terms.start > 0;
            stages.after(&mut next, tile, bytes).add(tile, |vertex| MatMul {
                a: a.connect(vertex, [&batch, &rows, &terms]),
                b: b.connect(vertex, [&batch, &columns, &terms]),
                rows: rows.len(),
                columns: columns.len(),
                terms: terms.len(),
                continues,
                out: vertex.built_in_whole(
                    if continues { Role::InOut } else { Role::Output },
                    "out",
                    &block,
                ),
            });
        }
    }
    stages.execute::<MatMul>(graph)
}
