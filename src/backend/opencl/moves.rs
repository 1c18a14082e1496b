//! Gathers views into contiguous device memory, and scatters them back.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use tilesim_codelets::opencl::MOVE;

use super::mirror::{Address, Mirror};
use super::queue::{Buffer, Command, Grid, Queue};
use crate::diag::Result;
use crate::graph::{Dimension, Layout};

/// The most units in a piece, so that long runs are shared among work-items.
const PIECE: usize = 2048;
/// Work-items for each piece.
const ITEMS: usize = 32;
/// Pieces for each command, whose table must fit the least allocation that OpenCL allows.
const PIECES_A_COMMAND: usize = 1 << 20;

/// Rows of equally spaced units, as `move.cl` declares them. Pairs are for the source and the
/// target, in bytes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    start: [u64; 2],
    stride: [u64; 2],
    /// It wraps around when the rows run backward.
    row_stride: [u64; 2],
    unit: u64,
    columns: u32,
    rows: u32,
}

impl Piece {
    /// Takes in a row that continues the pattern, so that short runs do not make a long table.
    fn absorb(&mut self, row: &Self) -> bool {
        let last_start = |side: usize| {
            self.start[side]
                .wrapping_add(self.row_stride[side].wrapping_mul(u64::from(self.rows - 1)))
        };
        let gap = [0, 1].map(|side| row.start[side].wrapping_sub(last_start(side)));
        let continues = (self.stride, self.unit, self.columns)
            == (row.stride, row.unit, row.columns)
            && (self.rows == 1 || gap == self.row_stride)
            && (self.rows + 1) * self.columns <= PIECE as u32;
        if continues {
            (self.row_stride, self.rows) = (gap, self.rows + 1);
        }
        continues
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Gather,
    Scatter,
}

/// Copies that may run in any order, by their source and target.
#[derive(Default)]
pub struct Moves(BTreeMap<[usize; 2], Route>);

/// A source and a target, and what goes from one to the other.
type Route = ([Arc<Buffer>; 2], Vec<Piece>);

impl Moves {
    /// Adds the copies between a view and the bytes from `packed` on.
    pub fn add(
        &mut self,
        queue: &Arc<Queue>,
        mirrors: &mut [Mirror],
        direction: Direction,
        layout: &Layout,
        packed: &Address,
    ) -> Result<()> {
        let (mut packed, mut slabs) = (packed.clone(), Vec::new());
        layout.slabs(|variable, slab| slabs.push((variable, slab)));
        for (variable, slab) in slabs {
            let (size, columns) = (variable.dtype.size(), slab.dimensions[2]);
            for mut start in slab.row_starts() {
                // A row is cut where it passes from one buffer to the next.
                let mut left = columns.len;
                while left > 0 {
                    let spread = mirrors[variable.id].address(queue, start * size)?;
                    let len = match columns.stride {
                        0 => left,
                        stride => left.min((spread.room() / size).div_ceil(stride)),
                    };
                    self.add_run(direction, Dimension { len, ..columns }, size, &spread, &packed);
                    packed.offset += len * size;
                    start += len * columns.stride;
                    left -= len;
                }
            }
        }
        Ok(())
    }

    /// Adds a run of elements of `size` bytes that lies in one buffer.
    fn add_run(
        &mut self,
        direction: Direction,
        run: Dimension,
        size: usize,
        spread: &Address,
        packed: &Address,
    ) {
        let (count, unit, stride) = if run.stride == 1 {
            // Consecutive elements go in the widest unit that keeps every access aligned.
            let unit =
                1 << (spread.offset | packed.offset | (run.len * size) | 16).trailing_zeros();
            (run.len * size / unit, unit, unit)
        } else {
            (run.len, size, run.stride * size)
        };
        let mut sides = [(spread, stride), (packed, unit)];
        if direction == Direction::Scatter {
            sides.reverse();
        }
        let buffers = || (sides.map(|(side, _)| side.buffer.clone()), Vec::new());
        let (_, pieces) =
            self.0.entry(sides.map(|(side, _)| side.buffer.id())).or_insert_with(buffers);
        for done in (0..count).step_by(PIECE) {
            let row = Piece {
                start: sides.map(|(side, stride)| (side.offset + done * stride) as u64),
                stride: sides.map(|(_, stride)| stride as u64),
                row_stride: [0; 2],
                unit: unit as u64,
                columns: PIECE.min(count - done) as u32,
                rows: 1,
            };
            if !pieces.last_mut().is_some_and(|last| last.absorb(&row)) {
                pieces.push(row);
            }
        }
    }

    pub fn commands(self, queue: &Queue) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        for (buffers, pieces) in self.0.into_values() {
            let program = queue.compiler.program(MOVE, "", "copies")?;
            for pieces in pieces.chunks(PIECES_A_COMMAND) {
                let buffers =
                    [&[queue.upload(bytemuck::cast_slice(pieces))?][..], &buffers].concat();
                let numbers = [pieces.len() as u32, ITEMS as u32];
                commands.extend(queue.command(
                    &program,
                    &numbers,
                    buffers,
                    Grid::Items(pieces.len() * ITEMS),
                )?);
            }
        }
        Ok(commands)
    }
}
