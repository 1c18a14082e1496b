//! A stored `Executable`: a draft with its codelets' sources, and its programs. It is lowered afresh
//! where it is loaded, so it suits any settings of the checker.

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use tilesim_codelets::num::FloatMode;

use super::draft::{Draft, Field, Set, Vertex};
use super::gp::Unit;
use super::program::{Operands, Program, Stream};
use super::sealed::FileKind;
use super::settings::read_target;
use super::values::read_values;
use super::wire::{Reader, Writer};
use crate::builder::Graph;
use crate::diag::{Error, Result, refuse};
use crate::graph::{Dimension, Kind, Mapping, Slab, Tensor};
use crate::tensor::Array;

const EXECUTABLE: FileKind = FileKind {
    word: "executable",
    version: "2",
    name: "executable",
    remedy: "compile the graph again",
};

pub struct Stored {
    pub mode: FloatMode,
    /// What the programs call the draft.
    pub id: u64,
    /// Its codelets have yet to be added.
    pub draft: Draft,
    pub units: Vec<Unit>,
    pub programs: Vec<Rc<Program>>,
}

/// The codelets' source files in a stored executable, which follows the eight bytes of its length.
pub fn executable_sources(contents: &[u8]) -> Result<Vec<PathBuf>> {
    Ok(open(contents)?.units.into_iter().flat_map(Unit::into_paths).collect())
}

/// `body` comes from [`encode`].
pub fn seal(mode: FloatMode, body: &[u8]) -> Vec<u8> {
    let mut switches = Writer::default();
    switches.flag(mode.inv).flag(mode.esr).flag(mode.nanoo);
    EXECUTABLE.seal(&[&switches.0, body].concat())
}

pub fn open(contents: &[u8]) -> Result<Stored> {
    EXECUTABLE.open(contents, |body| {
        let mut mode = FloatMode::default();
        (mode.inv, mode.esr, mode.nanoo) = (body.flag()?, body.flag()?, body.flag()?);
        let (id, mut draft) = (body.number()?, Draft::new(Graph::new(read_target(body)?)));
        let units = body.list(Unit::read)?;
        read_draft(body, &mut draft)?;
        let mut all: Vec<Rc<Program>> = Vec::new();
        let earlier = |all: &[Rc<Program>], body: &mut Reader<'_>| {
            body.list(|body| all.get(body.size()?).cloned().ok_or_else(dangling))
        };
        for _ in 0..body.number()? {
            let (name, label, parts) = (body.text()?, body.string()?, earlier(&all, body)?);
            all.push(Program::read(name, label, parts, body, &mut draft)?);
        }
        for set in &mut draft.sets {
            set.programs = earlier(&all, body)?;
        }
        Ok(Stored { mode, id, draft, units, programs: earlier(&all, body)? })
    })
}

pub fn encode(draft: &Draft, id: u64, programs: &[Rc<Program>]) -> Vec<u8> {
    let (mut body, target) = (Writer::default(), draft.graph.target());
    body.number(id)
        .bytes(target.chip().to_string())
        .number(target.tiles().into())
        .number(target.tile_bytes());
    body.list(&draft.units, |body, unit| unit.write(body));
    write_draft(&mut body, draft);

    // Each program comes once, after its parts.
    let (mut order, mut positions) = (Vec::new(), HashMap::new());
    let in_sets = draft.sets.iter().flat_map(|set| &set.programs);
    let mut waiting: Vec<_> =
        programs.iter().chain(in_sets).map(|program| (program, false)).collect();
    while let Some((program, has_parts)) = waiting.pop() {
        let Entry::Vacant(position) = positions.entry(Rc::as_ptr(program)) else { continue };
        if has_parts {
            position.insert(order.len());
            order.push(program);
        } else {
            waiting.push((program, true));
            waiting.extend(program.parts.iter().map(|part| (part, false)));
        }
    }
    let position =
        |body: &mut Writer, part: &Rc<Program>| _ = body.size(positions[&Rc::as_ptr(part)]);
    body.list(&order, |body, program| {
        body.bytes(program.kind.name()).bytes(&program.label).list(&program.parts, position);
        program.kind.write(body, write_tensor);
    });
    for set in &draft.sets {
        body.list(&set.programs, position);
    }
    body.list(programs, position);
    body.0
}

fn dangling() -> Error {
    Error::malformed("a position is out of range")
}

fn write_draft(body: &mut Writer, draft: &Draft) {
    let description = &draft.graph.description;
    body.list(&description.variables, |body, variable| {
        body.flag(variable.kind == Kind::Constant).bytes(&variable.name);
        body.bytes(variable.dtype.to_string()).sizes(&variable.shape);
        body.regions(&Tensor::whole(variable.clone()).regions());
    });
    body.list(&description.initial, |body, (tensor, values)| {
        write_tensor(body, tensor);
        body.bytes(values.bytes());
    });
    body.list(&Vec::from_iter(&draft.handles), |body, ((name, is_written), tensor)| {
        write_tensor(body.bytes(name), tensor);
        body.flag(*is_written);
    });
    body.list(&Vec::from_iter(draft.streams.values()), |body, stream| stream.write(body));
    body.list(&Vec::from_iter(&draft.host_functions), |body, name| _ = body.bytes(name));
    body.list(&draft.sets, |body, set| {
        body.bytes(&set.label).list(&set.vertices, |body, &vertex| {
            let Vertex { class, tile, cycles, fields } = &draft.vertices[vertex];
            body.bytes(&draft.names[*class])
                .list(tile.as_slice(), |body, &tile| _ = body.number(tile.into()));
            body.list(cycles.as_slice(), |body, &cycles| _ = body.number(cycles)).list(
                fields,
                |body, (name, field)| match field {
                    Field::Rows(rows) => {
                        body.bytes(&draft.names[*name]).flag(true);
                        body.list(rows, |body, row| write_item(body, row.as_ref()));
                    }
                    field => write_item(body.bytes(&draft.names[*name]).flag(false), Some(field)),
                },
            );
        });
    });
}

fn read_draft(body: &mut Reader<'_>, draft: &mut Draft) -> Result<()> {
    for _ in 0..body.number()? {
        let kind = if body.flag()? { Kind::Constant } else { Kind::Plain };
        let tensor =
            draft.graph.unmapped(kind, body.text()?, body.dtype()?, &body.sizes()?)?.flatten();
        for region in body.regions()? {
            draft.graph.map(&tensor.slice(region.elements)?, &Mapping::Tile(region.tile))?;
        }
    }
    for _ in 0..body.number()? {
        let tensor = draft.tensor(body)?;
        draft.set_initial(
            &tensor,
            &Array::from_bytes(tensor.dtype(), &[tensor.len()], body.bytes()?)?,
        )?;
    }
    for _ in 0..body.number()? {
        let (name, tensor) = (body.text()?, draft.tensor(body)?);
        draft.add_handle(name, &tensor, body.flag()?)?;
    }
    for stream in body.list(Stream::read)? {
        draft.add_stream(stream)?;
    }
    draft.host_functions.extend(body.list(Reader::string)?);
    for _ in 0..body.number()? {
        let (label, first) = (body.string()?, draft.vertices.len());
        for _ in 0..body.number()? {
            let class = draft.name(body.text()?);
            let (tile, cycles) = (body.list(Reader::tile)?.pop(), body.list(Reader::number)?.pop());
            let fields = body.list(|body| {
                let name = draft.name(body.text()?);
                if body.flag()? {
                    return Ok((name, Field::Rows(body.list(|body| read_item(body, draft))?)));
                }
                Ok((name, read_item(body, draft)?.ok_or_else(dangling)?))
            })?;
            draft.vertices.push(Vertex { class, tile, cycles, fields });
        }
        draft
            .sets
            .push(Set { vertices: (first..draft.vertices.len()).collect(), ..Set::new(label) });
    }
    Ok(())
}

/// A field that is not a list, or an item of one that is.
fn write_item(body: &mut Writer, item: Option<&Field>) {
    match item {
        Some(Field::Tensor(tensor)) => write_tensor(body.bytes("tensor"), tensor),
        Some(Field::Values(values)) => {
            _ = body.bytes("values").bytes(values.dtype().to_string()).bytes(values.bytes())
        }
        _ => _ = body.bytes(""),
    }
}

fn read_item(body: &mut Reader<'_>, draft: &mut Draft) -> Result<Option<Field>> {
    Ok(match body.text()? {
        "tensor" => Some(Field::Tensor(draft.tensor(body)?)),
        "values" => Some(Field::Values(read_values(body)?)),
        _ => None,
    })
}

fn write_tensor(body: &mut Writer, tensor: &Tensor) {
    let mut slabs = Vec::new();
    tensor.layout.slabs(|variable, slab| slabs.push((variable.id, slab)));
    body.bytes(tensor.dtype().to_string()).sizes(tensor.shape()).list(
        &slabs,
        |body, (variable, slab)| {
            body.size(*variable).size(slab.start);
            slab.dimensions
                .iter()
                .for_each(|dimension| _ = body.size(dimension.len).size(dimension.stride));
        },
    );
}

impl Operands for Draft {
    fn tensor(&mut self, body: &mut Reader<'_>) -> Result<Tensor> {
        let (dtype, shape) = (body.dtype()?, body.sizes()?);
        let slabs = body.list(|body| {
            let variable =
                self.graph.description.variables.get(body.size()?).ok_or_else(dangling)?;
            let mut slab = Slab { start: body.size()?, dimensions: [Dimension::SINGLE; 3] };
            let (mut last, mut count) = (slab.start, 1_usize);
            for dimension in &mut slab.dimensions {
                *dimension = Dimension { len: body.size()?, stride: body.size()? };
                last = last
                    .saturating_add(dimension.len.wrapping_sub(1).saturating_mul(dimension.stride));
                count = count.saturating_mul(dimension.len);
            }
            if last >= variable.len()
                || !(1..=crate::limits::ELEMENTS).contains(&count)
                || variable.dtype.size() != dtype.size()
            {
                refuse!("a view does not suit its variable");
            }
            Ok((variable.clone(), slab))
        })?;
        Tensor::of_slabs(dtype, slabs).reshape(&shape)
    }

    fn stream(&mut self, body: &mut Reader<'_>) -> Result<Rc<Stream>> {
        Stream::read(body).map(Rc::new)
    }
}
