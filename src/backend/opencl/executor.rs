//! Queues launches and copies. Variables and generators stay on the device until the host needs
//! them.

use std::collections::HashMap;
use std::sync::Arc;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::{FaultKind, WORKERS};

use super::device::Device;
use super::mirror::Mirror;
use super::queue::Queue;
use super::script::{Resources, Script, Scripted};
use crate::backend::executor::{Executor, StepContext};
use crate::backend::paths::Backend;
use crate::check::fault_error;
use crate::diag::Result;
use crate::graph::{Description, Transfer, VertexCode};
use crate::plan::{Launch, LaunchId};
use crate::state::{Item, State};

/// Scripts that are kept. Past this they are all dropped, and made again as they are needed.
const MAX_SCRIPTS: usize = 4096;
const NO_FAILURE: [u8; 4] = [0xff; 4];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ScriptKey {
    Launch(LaunchId, FloatMode),
    /// By its address, which is fixed while the graph lives.
    Copy(usize),
}

/// One engine's use of one device.
pub struct OpenCl {
    scripts: HashMap<ScriptKey, Arc<Scripted>>,
    resources: Resources,
    /// Whether work for which the device cannot build or allocate is declined, not an error.
    is_optional: bool,
}

impl OpenCl {
    /// For a back end that the user named.
    pub fn named(device: Device, graph: &Description) -> Result<Self> {
        Self::new(device, graph, false)
    }

    /// For `auto`, which has the CPU to fall back on.
    pub fn optional(device: Device, graph: &Description) -> Option<Self> {
        Self::new(device, graph, true).ok()
    }

    fn new(device: Device, graph: &Description, is_optional: bool) -> Result<Self> {
        let queue = Arc::new(Queue::new(device.if_usable()?)?);
        let variables = graph.variables.iter().map(|variable| {
            Mirror::new(Item::Variable(variable.id), variable.bytes(), queue.largest_buffer())
        });
        let generator_bytes = graph.tiles.len() * size_of::<[Generator; WORKERS]>();
        let resources = Resources {
            variables: variables.collect(),
            generators: Mirror::new(Item::Generators, generator_bytes, generator_bytes),
            first_tile: graph.tiles.start,
            failure: queue.upload(&[u64::MAX])?,
            staging: None,
            queue,
        };
        Ok(Self { scripts: HashMap::new(), resources, is_optional })
    }

    /// A script with no key will not be needed again, and is not kept.
    fn script(
        &mut self,
        key: Option<ScriptKey>,
        make: impl FnOnce(&mut Resources) -> Result<Scripted>,
    ) -> Result<Arc<Scripted>> {
        if let Some(script) = key.and_then(|key| self.scripts.get(&key)) {
            return Ok(script.clone());
        }
        if self.scripts.len() >= MAX_SCRIPTS {
            self.scripts.clear();
        }
        let script = Arc::new(match make(&mut self.resources) {
            Err(error) if self.is_optional => Scripted::Declined(error.to_string()),
            made => made?,
        });
        self.scripts.extend(key.map(|key| (key, script.clone())));
        Ok(script)
    }

    fn play(&mut self, script: &Script, state: &mut State) -> Result<()> {
        let Resources { queue, variables, generators, .. } = &mut self.resources;
        for used in &script.uses {
            variables[used.variable].acquire(queue, state, used.is_written)?;
        }
        if script.generators {
            generators.acquire(queue, state, true)?;
        }
        script.commands.iter().try_for_each(|command| queue.push(command))
    }

    /// Waits for the commands so far, and gives the position of the first vertex that failed.
    fn take_failure(&self) -> Result<Option<usize>> {
        let Resources { queue, failure, .. } = &self.resources;
        let mut first = NO_FAILURE;
        queue.read(failure, 0, &mut first)?;
        if first == NO_FAILURE {
            return Ok(None);
        }
        queue.write(failure, &NO_FAILURE)?;
        Ok(Some(u32::from_le_bytes(first) as usize))
    }
}

impl Executor for OpenCl {
    fn compute(&mut self, launches: &[Launch], context: &mut StepContext<'_>) -> Result<bool> {
        let (launch, mode) = (&launches[0], context.state.mode);
        let VertexCode::Rust(code) = &launch.group.code else { return Ok(false) };
        let key = launch.id.map(|id| ScriptKey::Launch(id, mode));
        let script = self.script(key, |resources| resources.launch(launch, &**code, mode))?;
        let script = match &*script {
            Scripted::Ready(script) => script,
            Scripted::Declined(reason) => {
                context.declined(Backend::OpenCl, launch, reason);
                return Ok(false);
            }
        };
        self.play(script, context.state)?;
        if script.may_fail
            && let Some(position) = self.take_failure()?
        {
            let vertex = &launch.group.vertices[position];
            let message = code.kernel(vertex, mode).ok().and_then(|kernel| kernel.code.failure);
            let fault = FaultKind::Refused(message.unwrap_or_default().into()).into();
            let fields = launch.connections(vertex, context.addresses);
            return Err(fault_error(
                &fault,
                vertex.first_worker(),
                &fields,
                launch.group.place(vertex),
            ));
        }
        context.record.paths.opencl += launch.group.vertices.len() as u64;
        Ok(true)
    }

    fn copy(&mut self, transfer: &Transfer, state: &mut State) -> Result<bool> {
        // The host is quicker while it has both sides.
        let key = ScriptKey::Copy(std::ptr::from_ref(transfer).addr());
        let variables = &self.resources.variables;
        if !self.scripts.contains_key(&key)
            && !transfer.uses.iter().any(|used| variables[used.variable].is_newer(state))
        {
            return Ok(false);
        }
        match &*self.script(Some(key), |resources| resources.copy(transfer))? {
            Scripted::Ready(script) => self.play(script, state).map(|()| true),
            Scripted::Declined(_) => Ok(false),
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.resources.queue.finish()
    }
}
