//! Turns a launch or a copy into commands, once, so that running it again costs the host little.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::vertex::Kernel;

use super::batch::{self, MAX_ITEMS, Row, Shared};
use super::mirror::{Address, Mirror};
use super::moves::{Direction, Moves};
use super::queue::{Buffer, Command, Queue};
use crate::diag::Result;
use crate::graph::{Layout, Placed, RustVertices, Transfer, Use};
use crate::plan::Launch;

/// OpenCL promises room for 128 arguments of 8 bytes.
const MAX_FIELDS: usize = 64;
/// Bytes of scattered fields that are gathered at a time.
const MAX_STAGED: usize = 256 << 20;
/// Staged fields start on multiples of this, which suits the widest moves.
const STAGED_ALIGN: usize = 16;

pub enum Scripted {
    Ready(Script),
    /// The device cannot take the work, for this reason.
    Declined(String),
}

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// The variables that must be on the device.
    pub uses: Vec<Use>,
    pub generators: bool,
    pub may_fail: bool,
}

/// What scripts refer to.
pub struct Resources {
    pub queue: Arc<Queue>,
    pub variables: Vec<Mirror>,
    pub generators: Mirror,
    pub first_tile: u32,
    /// Holds the position of the first vertex that has failed, or all ones.
    pub failure: Arc<Buffer>,
    pub staging: Option<Arc<Buffer>>,
}

/// Where a field is while its vertex runs.
enum Location {
    Empty,
    InVariable(usize, Range<usize>),
    Staged,
    SameAs(usize),
}

impl Resources {
    pub fn launch(
        &mut self,
        launch: &Launch,
        code: &dyn RustVertices,
        mode: FloatMode,
    ) -> Result<Scripted> {
        let vertices = match self.accept(launch, code, mode) {
            Ok(vertices) => vertices,
            Err(reason) => return Ok(Scripted::Declined(reason)),
        };
        let mut script = Script { uses: launch.uses.clone(), ..Script::default() };
        script.generators = vertices.iter().any(|vertex| vertex.kernel.code.generators);
        script.may_fail = vertices.iter().any(|vertex| vertex.kernel.code.failure.is_some());
        let shared = Shared {
            first_tile: self.first_tile,
            mode: u32::from(mode.esr) | u32::from(mode.nanoo) << 1,
            generators: match script.generators {
                true => self.generators.address(&self.queue, 0)?.buffer,
                false => self.failure.clone(),
            },
            failure: self.failure.clone(),
        };

        let staging = self.staging(vertices.iter().map(|vertex| vertex.staged).sum())?;
        let mut rest = vertices.as_slice();
        while !rest.is_empty() {
            let mut room = Some(staging.room());
            let fits = |vertex: &&Accepted| {
                room = room.and_then(|room| room.checked_sub(vertex.staged));
                room.is_some()
            };
            let (wave, later) = rest.split_at(rest.iter().take_while(fits).count());
            match self.wave(launch, wave, staging.clone(), &shared)? {
                Some(commands) => script.commands.extend(commands),
                None => {
                    return Ok(Scripted::Declined(
                        "its work-group is too large for the device".into(),
                    ));
                }
            }
            rest = later;
        }
        Ok(Scripted::Ready(script))
    }

    fn most_staged(&self) -> usize {
        MAX_STAGED.min(self.queue.largest_buffer())
    }

    /// Room for `bytes`, or for as many as are staged at a time. Scripts share it.
    fn staging(&mut self, bytes: usize) -> Result<Address> {
        let len = bytes.next_power_of_two().min(self.most_staged());
        let buffer = match self.staging.take().filter(|buffer| buffer.len >= len) {
            Some(buffer) => buffer,
            None => self.queue.allocate(len)?,
        };
        Ok(Address { buffer: self.staging.insert(buffer).clone(), offset: 0 })
    }

    /// Decides whether the device can run every vertex, before anything is allocated.
    fn accept(
        &self,
        launch: &Launch,
        code: &dyn RustVertices,
        mode: FloatMode,
    ) -> Result<Vec<Accepted>, String> {
        if mode.traps() {
            return Err("a floating-point trap is on".into());
        }
        let device = &self.queue.device;
        let mut accepted = Vec::new();
        for (position, vertex) in launch.group.vertices.iter().enumerate() {
            let (kernel, fields) = (code.kernel(vertex, mode)?, vertex.fields());
            device.lack(&kernel.code.features).map_or(Ok(()), Err)?;
            if fields.len() > MAX_FIELDS {
                return Err(format!("the vertex has more than {MAX_FIELDS} fields"));
            } else if kernel.items > MAX_ITEMS {
                return Err(format!("its kernel has more than {MAX_ITEMS} work-items"));
            } else if kernel
                .code
                .group
                .is_some_and(|(_, words)| 8 * (u64::from(words) + 2) > device.local_memory)
            {
                return Err(format!("its kernel needs more local memory than {} has", device.name));
            }
            let locate = |field| self.locate(launch, vertex, field, kernel.elementwise);
            let locations = fields.clone().map(locate).collect::<Result<Vec<_>, _>>()?;
            let staged =
                fields.zip(&locations).filter(|(_, location)| matches!(location, Location::Staged));
            let staged = staged
                .map(|(field, _)| launch.group.bytes(field).next_multiple_of(STAGED_ALIGN))
                .sum();
            if staged > self.most_staged() {
                return Err("its scattered fields do not fit one allocation".into());
            }
            accepted.push(Accepted { position, kernel, locations, staged });
        }
        Ok(accepted)
    }

    /// The variable and bytes of a view that is consecutive in one buffer.
    fn span(&self, layout: &Layout) -> Option<(usize, Range<usize>)> {
        layout.span().filter(|(variable, bytes)| self.variables[*variable].is_contiguous(bytes))
    }

    fn locate(
        &self,
        launch: &Launch,
        vertex: &Placed,
        field: usize,
        elementwise: bool,
    ) -> Result<Location, String> {
        let group = &launch.group;
        if group.len(field) == 0 {
            return Ok(Location::Empty);
        } else if let Some(&(slot, _)) = launch.aliases.get(&field) {
            if group.bytes(vertex.fields().start + slot as usize) != group.bytes(field) {
                return Err("an input is a part of an output".into());
            }
            return Ok(Location::SameAs(slot as usize));
        }
        let Some((variable, bytes)) = self.span(&group.layout(field)) else {
            return Ok(Location::Staged);
        };
        // Any other input holds what its tensor did before the vertex ran.
        let is_written = |field: &usize| group.kind(*field).is_written();
        let mut outputs = vertex
            .fields()
            .filter(is_written)
            .filter_map(|output| self.span(&group.layout(output)));
        let is_overwritten = !is_written(&field)
            && outputs.any(|(other, written)| {
                let overlaps =
                    other == variable && written.start < bytes.end && bytes.start < written.end;
                overlaps && !(elementwise && written == bytes)
            });
        Ok(if is_overwritten { Location::Staged } else { Location::InVariable(variable, bytes) })
    }

    /// The commands for vertices whose staged fields fit from `free` on.
    fn wave(
        &mut self,
        launch: &Launch,
        vertices: &[Accepted],
        mut free: Address,
        shared: &Shared,
    ) -> Result<Option<Vec<Command>>> {
        let (mut gathers, mut scatters, mut rows) =
            (Moves::default(), Moves::default(), Vec::new());
        for Accepted { position, kernel, locations, .. } in vertices {
            let mut fields = Vec::new();
            for (field, location) in launch.group.vertices[*position].fields().zip(locations) {
                fields.push(match location {
                    Location::InVariable(variable, bytes) => {
                        self.variables[*variable].address(&self.queue, bytes.start)?
                    }
                    Location::Empty | Location::SameAs(_) => {
                        Address { buffer: self.failure.clone(), offset: 0 }
                    }
                    Location::Staged => {
                        // Outputs are gathered too, so that an element which is not written stays.
                        let layout = launch.group.layout(field);
                        self.add_moves(&mut gathers, Direction::Gather, &layout, &free)?;
                        if launch.group.kind(field).is_written() {
                            self.add_moves(&mut scatters, Direction::Scatter, &layout, &free)?;
                        }
                        let next =
                            free.plus(launch.group.bytes(field).next_multiple_of(STAGED_ALIGN));
                        std::mem::replace(&mut free, next)
                    }
                });
            }
            for (slot, location) in locations.iter().enumerate() {
                if let Location::SameAs(output) = location {
                    fields[slot] = fields[*output].clone();
                }
            }
            rows.push(Row { position: *position, kernel, fields });
        }
        let mut commands = gathers.commands(&self.queue)?;
        for rows in batch::batches(rows) {
            let Some(command) = batch::command(&self.queue, launch, &rows, shared)? else {
                return Ok(None);
            };
            commands.push(command);
        }
        commands.extend(scatters.commands(&self.queue)?);
        Ok(Some(commands))
    }

    fn add_moves(
        &mut self,
        moves: &mut Moves,
        direction: Direction,
        layout: &Layout,
        packed: &Address,
    ) -> Result<()> {
        moves.add(&self.queue, &mut self.variables, direction, layout, packed)
    }

    pub fn copy(&mut self, transfer: &Transfer) -> Result<Scripted> {
        let (from, to) = (&transfer.from.layout, &transfer.to.layout);
        let (len, size) = (from.len(), transfer.from.dtype().size());
        let mut script = Script { uses: transfer.uses.clone(), ..Script::default() };

        let mut steps = Vec::new();
        if let Some((variable, bytes)) = self.span(to).filter(|_| !transfer.overlapping) {
            let target = self.variables[variable].address(&self.queue, bytes.start)?;
            steps.push((Direction::Gather, from.clone(), target));
        } else if transfer.overlapping && len * size > self.most_staged() {
            return Ok(Scripted::Declined(
                "the copy overwrites its source, and does not fit one allocation".into(),
            ));
        } else {
            let staging = self.staging(len * size)?;
            let piece = (staging.room() / size).max(1);
            for start in (0..len).step_by(piece) {
                let elements = start..len.min(start + piece);
                steps.push((Direction::Gather, from.window(elements.clone()), staging.clone()));
                steps.push((Direction::Scatter, to.window(elements), staging.clone()));
            }
        }
        for (direction, layout, packed) in steps {
            let mut moves = Moves::default();
            self.add_moves(&mut moves, direction, &layout, &packed)?;
            script.commands.extend(moves.commands(&self.queue)?);
        }
        Ok(Scripted::Ready(script))
    }
}

/// A vertex that the device can run.
struct Accepted {
    position: usize,
    kernel: Kernel,
    locations: Vec<Location>,
    /// The bytes of its staged fields.
    staged: usize,
}
