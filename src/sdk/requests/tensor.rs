//! The members of `poplar::Tensor`, and the functions that need only a tensor.

use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::sdk::exception::{OrThrow, Thrown, unknown};
use crate::sdk::session::Table;
use crate::sdk::wire::{Reader, Writer};
use crate::sdk::{regions, views};

pub fn answer(
    tensors: &mut Table<Tensor>,
    name: &str,
    request: &mut Reader<'_>,
    reply: &mut Writer,
) -> Thrown<()> {
    if matches!(name, "concat" | "view" | "reinterpret" | "pad") {
        let id = request.number()?;
        let view = view(tensors, name, request)?;
        reply.sizes(view.shape());
        tensors.insert(id, view);
        return Ok(());
    }
    let tensor = &tensors.read(request)?.clone();
    match name {
        "name" => reply.bytes(views::name(tensor)),
        "isContiguous" => reply.flag(views::is_contiguous(tensor)),
        "containsAliases" => reply.flag(views::contains_aliases(tensor)),
        "containsConstant" => reply.flag(views::contains_constant(tensor)),
        "equals" => reply.flag(views::are_equal(tensor, tensors.read(request)?)),
        "intersects" => reply.flag(tensor.overlaps(tensors.read(request)?)),
        "contiguousRegions" => reply.intervals(&regions::contiguous(tensor)),
        "sortedRegions" => {
            let sorted = regions::sorted_contiguous(tensor, &request.intervals()?, request.flag()?);
            reply
                .list(&sorted.or_throw("index_error")?, |reply, region| _ = reply.intervals(region))
        }
        "innermostGrouping" => reply.size(regions::innermost_grouping(tensor)?),
        "dimensionGroupings" => reply.sizes(regions::dimension_groupings(tensor)?.as_flattened()),
        _ => return Err(unknown(name)),
    };
    Ok(())
}

fn view(tensors: &mut Table<Tensor>, name: &str, request: &mut Reader<'_>) -> Thrown<Tensor> {
    if name == "concat" {
        let parts = request.list(|request| tensors.read(request).cloned())?;
        return views::concat(&parts, request.size()?);
    }
    let tensor = &*tensors.read(request)?;
    match name {
        "view" => views::view(tensor, request.text()?, &request.sizes()?, &request.sizes()?),
        "reinterpret" => tensor.reinterpret(request.dtype()?).or_throw("type_error"),
        _ => Ok(pad(&tensor.clone(), tensors, request)?),
    }
}

/// The forms of `popops::pad` that add no constant.
fn pad(x: &Tensor, tensors: &mut Table<Tensor>, request: &mut Reader<'_>) -> Result<Tensor> {
    let widths = views::read_widths(request)?;
    match request.text()? {
        "EDGE" => views::pad(x, &widths, views::edge),
        "REFLECT" => views::pad(x, &widths, views::reflection),
        _ => {
            let value = &*tensors.read(request)?;
            if value.len() != 1 {
                refuse!("the padding is one element, not shape {:?}", value.shape());
            }
            views::pad(x, &widths, |x, axis, width, _| {
                let mut shape = x.shape().to_vec();
                shape[axis] = width;
                value.reshape(&[])?.broadcast(&shape)
            })
        }
    }
}
