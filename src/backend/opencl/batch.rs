//! Vertices that share a program and buffers, and the table that tells them apart.

use std::collections::HashMap;
use std::sync::Arc;

use tilesim_codelets::rng::jump_polynomial;
use tilesim_codelets::vertex::{Kernel, KernelCode};

use super::mirror::Address;
use super::queue::{Buffer, Command, Grid, Queue};
use crate::diag::Result;
use crate::plan::Launch;

/// Work-items in one command: the entry point counts them in 32 bits.
pub const MAX_ITEMS: usize = 1 << 30;

/// One vertex, with a place for each of its fields.
pub struct Row<'a> {
    pub position: usize,
    pub kernel: &'a Kernel,
    pub fields: Vec<Address>,
}

/// The arguments that all of an engine's kernels take.
pub struct Shared {
    pub first_tile: u32,
    pub mode: u32,
    pub generators: Arc<Buffer>,
    pub failure: Arc<Buffer>,
}

/// Sorts rows into batches. Those of one batch have similar item counts, so few items idle.
pub fn batches(rows: Vec<Row<'_>>) -> Vec<Vec<Row<'_>>> {
    // Comparing code is far quicker than hashing it, and a launch has few kinds.
    let mut codes: Vec<&KernelCode> = Vec::new();
    let (mut batches, mut open) = (Vec::<Vec<Row<'_>>>::new(), HashMap::new());
    for row in rows.into_iter().filter(|row| row.kernel.items > 0) {
        let code = codes.iter().rposition(|code| **code == row.kernel.code).unwrap_or_else(|| {
            codes.push(&row.kernel.code);
            codes.len() - 1
        });
        let buffers: Vec<_> = row.fields.iter().map(|field| field.buffer.id()).collect();
        let items = row.kernel.items.next_power_of_two();
        let batch = open.entry((code, buffers, items)).or_insert(batches.len());
        if batches.get(*batch).is_none_or(|rows| (rows.len() + 1) * items > MAX_ITEMS) {
            *batch = batches.len();
            batches.push(Vec::new());
        }
        batches[*batch].push(row);
    }
    batches
}

/// The command for a batch, unless the device cannot run work-groups of its size.
pub fn command(
    queue: &Queue,
    launch: &Launch,
    rows: &[Row<'_>],
    shared: &Shared,
) -> Result<Option<Command>> {
    let Row { position, kernel, fields } = &rows[0];
    let name = launch.group.code.name(&launch.group.vertices[*position]);
    let program = queue.compiler.vertex(&kernel.code, fields.len(), &name)?;

    let most_items = rows.iter().map(|row| row.kernel.items).max().unwrap_or(1);
    let grid = match kernel.code.group {
        Some(_) => Grid::Groups { count: rows.len(), size: most_items },
        None => Grid::Items(rows.len() * most_items),
    };
    let numbers = [rows.len() as u32, most_items as u32, shared.first_tile, shared.mode];
    let mut buffers = vec![
        queue.upload(&table(launch, rows))?,
        shared.generators.clone(),
        shared.failure.clone(),
    ];
    buffers.extend(fields.iter().map(|field| field.buffer.clone()));
    queue.command(&program, &numbers, buffers, grid)
}

/// The table that `entry.cl` describes. Equal parameters and jumps are stored once.
fn table(launch: &Launch, rows: &[Row<'_>]) -> Vec<u64> {
    let width = 6 + 2 * rows[0].fields.len();
    let mut table = vec![0; rows.len() * width];
    let (mut parameters_at, mut jumps_at) = (HashMap::new(), HashMap::new());
    for (index, Row { position, kernel, fields }) in rows.iter().enumerate() {
        let parameters = *parameters_at.entry(&kernel.parameters).or_insert_with(|| {
            table.extend(&kernel.parameters);
            table.len() - kernel.parameters.len()
        });
        let jumps = *jumps_at.entry(kernel.jumps).or_insert_with(|| {
            let (start, (count, draws)) = (table.len(), kernel.jumps);
            let polynomials =
                (0..count).map(|k| jump_polynomial(2 * u128::from(k) * u128::from(draws)));
            table.extend(polynomials.flat_map(|terms| [terms as u64, (terms >> 64) as u64]));
            start
        });
        let vertex = &launch.group.vertices[*position];
        let (tile, worker) = (vertex.tile as usize, vertex.first_worker() as usize);
        let lengths = vertex.fields().map(|field| launch.group.len(field));
        let places = fields.iter().zip(lengths).flat_map(|(field, len)| [field.offset, len]);
        let words =
            [tile, worker, kernel.items, parameters, jumps, *position].into_iter().chain(places);
        table[index * width..].iter_mut().zip(words).for_each(|(slot, word)| *slot = word as u64);
    }
    table
}
