//! The tile graph: a target, tensors mapped to its tiles, and a program of steps over them.

mod steps;
mod usage;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use usage::{does_not_fit, spread_over_more};

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;
use tilesim_codelets::vertex::WORKERS;

use crate::diag::{Diagnostic, Result, refuse};
use crate::graph::{Kind, Mapping, Step, Tensor, Variable, check_tile, tile_offsets};
use crate::target::Target;
use crate::tensor::{Array, element_count};

/// Tensors on a target's tiles, and the steps to run over them.
///
/// Steps run in the order they were added. Each is checked as it is added, so a mistake is refused
/// before anything runs. An [`Engine`](crate::Engine) runs the finished graph.
pub struct Graph {
    pub(crate) id: u64,
    target: Target,
    tiles: Range<u32>,
    profile: Profile,
    first_worker: u32,
    pub(crate) variables: Vec<Arc<Variable>>,
    /// What some of the variables hold at the start.
    pub(crate) initial: Vec<(Tensor, Array)>,
    /// Bytes of lasting variables on each tile.
    resident: Vec<u64>,
    sequence: steps::Sequence,
    pub(crate) step_count: usize,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Graph {
    /// A graph with no tensors and no steps.
    pub fn new(target: Target) -> Self {
        Self::on_tiles(target, 0..target.tiles())
    }

    /// A graph that simulates only some of the target's tiles, and costs only as much as they do.
    pub(crate) fn on_tiles(target: Target, tiles: Range<u32>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            target,
            resident: vec![0; tiles.len()],
            tiles,
            profile: Profile::default(),
            first_worker: 0,
            variables: Vec::new(),
            initial: Vec::new(),
            sequence: steps::Sequence::default(),
            step_count: 0,
            warnings: Vec::new(),
        }
    }

    /// The machine.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The tiles that are simulated.
    pub(crate) fn tiles(&self) -> Range<u32> {
        self.tiles.clone()
    }

    /// Whose generator the `poprand` steps reproduce.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Sets the profile of the `poprand` steps that are added from now on.
    pub fn set_profile(&mut self, profile: Profile) {
        self.profile = profile;
    }

    /// Sets which worker takes a tile's first single-worker vertex, in the compute sets that are
    /// added from now on. A chip does not fix this; the default is 0.
    pub fn set_first_worker(&mut self, worker: u32) -> Result<()> {
        check_worker(worker)?;
        self.first_worker = worker;
        Ok(())
    }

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

    /// Adds a tensor that starts with these values.
    pub fn tensor_from(&mut self, name: &str, values: &Array, mapping: &Mapping) -> Result<Tensor> {
        self.initialised(Kind::Plain, name, values, mapping)
    }

    /// Adds a tensor that always holds these values.
    pub fn constant(&mut self, name: &str, values: &Array, mapping: &Mapping) -> Result<Tensor> {
        self.initialised(Kind::Constant, name, values, mapping)
    }

    /// Adds a temporary of the open step, which takes tile memory during that step only.
    pub(crate) fn scratch(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        self.variable(Kind::Scratch, name, dtype, shape, mapping)
    }

    /// Adds a variable on the host, which starts as zeros.
    pub(crate) fn host_tensor(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Tensor> {
        self.variable(Kind::Host, name, dtype, shape, &Mapping::default())
    }

    fn initialised(
        &mut self,
        kind: Kind,
        name: &str,
        values: &Array,
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let tensor = self.variable(kind, name, values.dtype(), values.shape(), mapping)?;
        self.initial.push((tensor.clone(), values.clone()));
        Ok(tensor)
    }

    pub(crate) fn variable(
        &mut self,
        kind: Kind,
        name: &str,
        dtype: DType,
        shape: &[usize],
        mapping: &Mapping,
    ) -> Result<Tensor> {
        let len = element_count(shape).map_err(|error| error.at("shape"))?;
        if let DType::F8 { scale: scale @ (..-32 | 32..), .. } = dtype {
            refuse!(at "scale", "{scale} is not allowed; an FP8 scale runs from -32 to 31");
        }
        let regions = match (kind, mapping) {
            (Kind::Host, _) => Vec::new(),
            (_, Mapping::Linear(_)) => {
                let mut regions = mapping.regions(dtype, len, self.tiles.len() as u32)?;
                regions.iter_mut().for_each(|region| region.tile += self.tiles.start);
                regions
            }
            _ => mapping.regions(dtype, len, self.tiles.end)?,
        };
        let variable = Arc::new(Variable {
            graph: self.id,
            id: self.variables.len(),
            name: name.to_owned(),
            dtype,
            shape: shape.to_vec(),
            kind,
            offsets: tile_offsets(&regions),
            regions,
        });
        match &mut self.sequence.open {
            Some(step) if kind == Kind::Scratch => step.scratch.push(variable.clone()),
            _ => self.reserve(name, &variable.bytes_by_tile().collect::<Vec<_>>())?,
        }
        self.variables.push(variable.clone());
        Ok(Tensor::whole(variable))
    }

    /// The top-level steps.
    pub(crate) fn steps(&self) -> &[Step] {
        &self.sequence.steps
    }

    /// Every step, nested ones too, in program order.
    pub(crate) fn all_steps(&self) -> Vec<&Step> {
        let mut all = Vec::new();
        Step::flatten(self.steps(), &mut all);
        all
    }

    pub(crate) fn check_tile(&self, tile: u32) -> Result<()> {
        check_tile(tile, self.tiles.end)
    }
}

pub(crate) fn check_worker(worker: u32) -> Result<()> {
    if worker as usize >= WORKERS {
        refuse!("worker {worker} does not exist; a tile has workers 0 to {}", WORKERS - 1);
    }
    Ok(())
}
