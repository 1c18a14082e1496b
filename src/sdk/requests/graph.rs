//! The members of `poplar::Graph`.

use std::path::Path;

use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::graph::{Kind, Linear, Mapping, Region, Role, Tensor};
use crate::sdk::codelets::named_files;
use crate::sdk::draft::{Draft, Field, Set};
use crate::sdk::exception::{OrThrow, Thrown, throw, unknown};
use crate::sdk::program::Stream;
use crate::sdk::session::{Session, Table};
use crate::sdk::settings;
use crate::sdk::values::read_values;
use crate::sdk::wire::{Reader, Writer};

/// More than any tile holds.
const MAX_ROWS: usize = 1 << 20;

pub fn answer(
    session: &mut Session,
    name: &str,
    request: &mut Reader<'_>,
    reply: &mut Writer,
) -> Thrown<()> {
    let id = request.number()?;
    if name == "new" {
        let graph = Graph::new(settings::read_target(request)?);
        session.drafts.insert(id, Draft::new(graph));
        return Ok(());
    }
    let (draft, tensors) = (session.drafts.get(id)?, &mut session.tensors);
    match name {
        "addCodelets" => {
            let (folder, paths) = (Path::new(request.text()?), request.list(Reader::text)?);
            let files = named_files(folder, &paths, request.bytes()?, request.text()?)?;
            let warnings = draft.add_codelets(files)?;
            session.show(warnings)?;
        }
        "hasCodelet" => _ = reply.flag(draft.has_codelet(request.text()?)),
        "addVariable" | "addConstant" => {
            let kind = if name == "addConstant" { Kind::Constant } else { Kind::Plain };
            let (id, name) = (request.number()?, request.text()?);
            let tensor = draft.graph.unmapped(kind, name, request.dtype()?, &request.sizes()?)?;
            if kind == Kind::Constant {
                draft.set_initial(&tensor, &read_values(request)?)?;
            }
            tensors.insert(id, tensor);
        }
        "setInitialValue" => draft.set_initial(tensors.read(request)?, &read_values(request)?)?,
        "setTileMapping" => draft.map(tensors.read(request)?, &Mapping::Tile(request.tile()?))?,
        "setTileMappings" => {
            let tensor = tensors.read(request)?;
            for Region { tile, elements } in request.regions()? {
                let part = tensor.flatten().slice(elements).or_throw("invalid_tile_mapping")?;
                draft.map(&part, &Mapping::Tile(tile))?;
            }
        }
        "mapLike" => {
            let mapping = tensors.read(request)?.mapping();
            draft.map(tensors.read(request)?, &mapping)?;
        }
        "mapLinearly" => draft.map(tensors.read(request)?, &read_linear(request)?)?,
        "getTileMapping" => {
            let tensor = tensors.read(request)?;
            draft.graph.check_access(&tensor.layout, Role::Input)?;
            let regions = tensor.regions();
            let is_complete =
                regions.iter().map(|region| region.elements.len()).sum::<usize>() == tensor.len();
            if request.flag()? && !is_complete {
                tensor.shares().or_throw("invalid_tile_mapping")?;
            }
            reply.flag(is_complete).regions(&regions);
        }
        "addHandle" => {
            draft.add_handle(request.text()?, tensors.read(request)?, request.flag()?)?
        }
        "addStream" => {
            let id = request.number()?;
            session.streams.insert(id, draft.add_stream(Stream::read(request)?)?);
        }
        "addHostFunction" => draft.add_host_function(request.text()?)?,
        "addComputeSet" => draft.sets.push(Set::new(request.string()?)),
        "addToSet" => {
            draft.set(request.size()?)?.programs.push(session.programs.read(request)?.clone())
        }
        "addVertex" => draft.add_vertex(request.size()?, request.text()?)?,
        "setVertexTile" => {
            let (vertex, tile) = (request.size()?, request.tile()?);
            draft.graph.check_tile(tile).or_throw("invalid_tile_mapping")?;
            draft.vertex(vertex)?.tile = Some(tile);
        }
        "setPerfEstimate" => {
            let vertex = draft.vertex(request.size()?)?;
            vertex.cycles = Some(request.number()?);
        }
        "getFieldSize" => _ = reply.size(draft.field_size(request.size()?, request.text()?)?),
        "setField" => {
            let (vertex, field, indices) = (request.size()?, request.text()?, request.sizes()?);
            if indices.len() > 1 {
                throw!(
                    "index_error",
                    "field `{field}` takes at most one index; connect a whole row"
                );
            }
            draft.set_field(
                vertex,
                field,
                indices.first().copied(),
                read_field(tensors, request)?,
            )?;
        }
        _ => return Err(unknown(name)),
    }
    Ok(())
}

/// The least on a tile and the grain, or neither; then the offset and its direction.
pub fn read_linear(request: &mut Reader<'_>) -> Result<Mapping> {
    let sizes = request.sizes()?;
    let (min_per_tile, grain) = (sizes.first().copied(), sizes.get(1).copied());
    Ok(Mapping::Linear(Linear {
        grain,
        min_per_tile,
        offset: request.tile()?,
        descending: request.flag()?,
    }))
}

fn read_field(tensors: &mut Table<Tensor>, request: &mut Reader<'_>) -> Result<Field> {
    let mut tensor = |request: &mut Reader<'_>| Ok(Field::Tensor(tensors.read(request)?.clone()));
    match request.text()? {
        "tensor" => tensor(request),
        "rows" => Ok(Field::Rows(request.list(|request| tensor(request).map(Some))?)),
        "values" => Ok(Field::Values(read_values(request)?)),
        _ => match request.size()? {
            rows @ ..=MAX_ROWS => Ok(Field::Rows((0..rows).map(|_| None).collect())),
            rows => {
                Err(Error::invalid(format!("a field of {rows} items is more than a tile holds")))
            }
        },
    }
}
