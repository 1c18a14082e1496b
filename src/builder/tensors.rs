//! Adding variables to a graph, and mapping them to tiles.

use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Kind, LateMapping, Mapping, Region, Role, Tensor, TileMap, Variable};
use crate::plan::{Resident, does_not_fit, spread_over_more};
use crate::tensor::{Array, element_count};

impl Graph {
    /// Adds a tensor that is mapped linearly. It has no defined content until something writes it.
    pub fn tensor(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.mapped_tensor(name, dtype, shape, &Mapping::default())
    }

    /// Adds a tensor with the given mapping.
    pub fn mapped_tensor(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        self.variable(Kind::Plain, name, dtype, shape, mapping)
    }

    /// Adds a tensor that is on no tile yet. Compute sets and copies may use it at once, but
    /// [`map`](Self::map) must give all of it tiles before a built-in op writes it, and before the
    /// graph is loaded.
    pub fn unmapped_tensor(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.unmapped(Kind::Plain, name, dtype, shape)
    }

    pub(crate) fn unmapped(
        &mut self,
        kind: Kind,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Tensor> {
        let map = Arc::new(TileMap::new(checked_len(dtype, shape)?, []));
        Ok(Tensor::whole(self.push_variable(kind, name, dtype, shape, map)))
    }

    /// Adds a variable like another graph's, with the mapping that it has at this moment.
    pub(crate) fn adopt(&mut self, other: &Variable) -> Arc<Variable> {
        self.push_variable(other.kind, &other.name, other.dtype, &other.shape, other.tile_map())
    }

    /// Adds a tensor that starts with these values.
    pub fn tensor_from(&mut self, name: &str, values: &Array, mapping: &Mapping) -> Result<Tensor> {
        self.initialised(Kind::Plain, name, values, mapping)
    }

    /// Adds a tensor that always holds these values.
    pub fn constant(&mut self, name: &str, values: &Array, mapping: &Mapping) -> Result<Tensor> {
        self.initialised(Kind::Constant, name, values, mapping)
    }

    /// Moves the elements of a view to other tiles. The last call to name an element wins, for the
    /// steps that were added before it too; their vertices stay where they are. Whether the tiles
    /// can hold the result is checked when the graph is loaded.
    pub fn map(&mut self, tensor: &Tensor, mapping: &Mapping) -> Result<()> {
        self.check_access(&tensor.layout, Role::Input)?;
        let map = self.tile_map(tensor.dtype(), tensor.shape(), mapping)?;
        self.resident.take();
        if let Some(variable) = tensor.layout.whole_variable() {
            variable.mapping.replace(self.maps.intern(map));
            return Ok(());
        }
        for Region { tile, elements } in map.regions() {
            tensor.layout.window(elements).slabs(|variable, slab| {
                variable
                    .mapping
                    .change(slab.distinct().ranges().map(|range| Region::new(tile, range)));
            });
        }
        Ok(())
    }

    /// Gives some elements their starting values, which have the tensor's type and size.
    pub(crate) fn set_initial(&mut self, tensor: &Tensor, values: Array) {
        self.description.initial.push((tensor.clone(), values));
    }

    /// Adds a temporary of the open step, which takes tile memory during that step only.
    pub(crate) fn scratch(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let map = self.tile_map(dtype, shape, mapping)?;
        // Without reuse the host would keep a buffer for every step of a long program.
        let fits = |spare: &Arc<Variable>| {
            (&*spare.name, spare.dtype, &*spare.shape) == (name, dtype, shape)
                && spare.tile_map() == map
        };
        let variable = match self.spare.iter().rposition(fits) {
            Some(position) => self.spare.remove(position),
            None => self.push_variable(Kind::Scratch, name, dtype, shape, map),
        };
        self.open_step().scratch.push(variable.clone());
        Ok(Tensor::whole(variable))
    }

    /// Adds a variable on the host, which starts as zeros.
    pub(crate) fn host_tensor(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Tensor> {
        self.unmapped(Kind::Host, name, dtype, shape)
    }

    fn initialised(
        &mut self,
        kind: Kind,
        name: &str,
        values: &Array,
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let tensor = self.variable(kind, name, values.dtype(), values.shape(), mapping)?;
        self.set_initial(&tensor, values.clone());
        Ok(tensor)
    }

    /// Adds a lasting variable, or refuses it if it does not fit beside the others.
    pub(crate) fn variable(
        &mut self,
        kind: Kind,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let tensor = self.declare(kind, name, dtype, shape, mapping)?;
        let newest = self.description.variables.last().expect("it was just added");
        let fits =
            self.resident().check(&self.description, newest.bytes_by_tile().map(|(tile, _)| tile));
        if fits.is_err() {
            self.description.variables.pop();
            self.resident.take();
        }
        fits.map(|()| tensor)
    }

    /// Adds a lasting variable whether it fits or not. After the last of several,
    /// [`check_resident`](Self::check_resident) says how much they need in all.
    pub(crate) fn declare(
        &mut self,
        kind: Kind,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let map = self.tile_map(dtype, shape, mapping)?;
        Ok(Tensor::whole(self.push_variable(kind, name, dtype, shape, map)))
    }

    /// Refuses lasting variables that overfill a tile.
    pub(crate) fn check_resident(&self) -> Result<()> {
        self.resident().check(&self.description, self.tiles())
    }

    /// The bytes that the tensors so far, and the open step's temporaries, leave on the fullest tile.
    pub(crate) fn free_memory(&self) -> u64 {
        let step = self.cursor.open.map(|step| &self.description.steps[step]);
        self.resident().free(self.target(), step)
    }

    fn resident(&self) -> &Resident {
        self.resident.get_or_init(|| Resident::new(&self.description))
    }

    fn tile_map(&self, dtype: DType, shape: &[usize], mapping: &Mapping) -> Result<Arc<TileMap>> {
        let (target, tiles) = (self.target(), self.tiles());
        let bytes = (checked_len(dtype, shape)? * dtype.size()) as u64;
        // Blocks have a region for each row, so those that cannot fit are refused unlisted.
        if let Mapping::Blocks(blocks) = mapping {
            let first = blocks.first_len(shape, tiles.len()).map_err(|error| error.at("blocks"))?;
            let needed = (first * dtype.size()) as u64;
            if needed > target.tile_bytes() {
                return Err(does_not_fit(
                    target,
                    tiles.start,
                    needed,
                    &spread_over_more(target, bytes),
                )
                .into());
            }
        }
        mapping.tile_map(dtype, shape, tiles)
    }

    fn push_variable(
        &mut self,
        kind: Kind,
        name: &str,
        dtype: DType,
        shape: &[usize],
        map: Arc<TileMap>,
    ) -> Arc<Variable> {
        let variable = Arc::new(Variable {
            graph: self.description.id,
            id: self.description.variables.len(),
            name: name.to_owned(),
            dtype,
            shape: shape.to_vec(),
            kind,
            mapping: LateMapping::new(self.maps.intern(map)),
        });
        if let Some(resident) = self.resident.get_mut() {
            resident.add(&variable);
        }
        self.description.variables.push(variable.clone());
        variable
    }
}

/// The element count of a new variable.
fn checked_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    let len = element_count(shape).map_err(|error| error.at("shape"))?;
    if let DType::F8 { scale: scale @ (..-32 | 32..), .. } = dtype {
        refuse!(at "scale", "{scale} is not allowed; an FP8 scale runs from -32 to 31");
    }
    Ok(len)
}
