//! The OpenCL back end. Variables and generators stay on the device until the host needs them.

mod batch;
mod cache;
mod compiler;
mod device;
mod forecast;
mod mirror;
mod moves;
mod queue;
mod script;

use std::collections::HashMap;
use std::sync::Arc;

pub use device::{Device, DeviceKind};
pub use forecast::Forecast;
use mirror::{Latest, Mirror};
use queue::Queue;
use script::{Declined, Resources, Script};

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::{Fault, FaultKind, WORKERS};

use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::Layout;
use crate::memory::Memory;
use crate::plan::{Launch, Transfer};

/// Scripts that are kept. Past this they are all dropped, and made again as they are needed.
const MAX_SCRIPTS: usize = 4096;
const NO_FAILURE: [u8; 4] = [0xff; 4];

/// The host's copy of what a device mirrors.
pub struct HostState<'a> {
    pub memory: &'a mut Memory,
    pub generators: &'a mut [[Generator; WORKERS]],
}

/// What became of a launch.
pub enum Launched {
    Done,
    /// Nothing has changed, and the host has all that it needs to run the launch.
    Declined(Declined),
    /// The vertex at this position stopped the program.
    Failed(usize, Fault),
}

/// What the host is about to do with a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It reads the view, and probably the rest of its variables.
    ReadAll,
    /// It reads the view, writes it, or both.
    Change,
    /// It writes every element, and reads none.
    Replace,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Self::Change | Self::Replace)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ScriptKey {
    Launch(u64, FloatMode),
    /// By its address, which is fixed while the graph lives.
    Copy(usize),
}

/// One engine's use of one device.
pub struct Session {
    scripts: HashMap<ScriptKey, Arc<Result<Script, Declined>>>,
    resources: Resources,
    is_optional: bool,
}

impl Session {
    /// For a back end that the user named. Nothing may have written the host's variables yet.
    pub fn named(device: Device, graph: &Graph) -> Result<Self> {
        Self::new(device, graph, false)
    }

    /// For `auto`, at any time. A job for which the device cannot build or allocate is declined.
    pub fn optional(device: Device, graph: &Graph) -> Option<Self> {
        Self::new(device, graph, true).ok()
    }

    fn new(device: Device, graph: &Graph, is_optional: bool) -> Result<Self> {
        let queue = Queue::new(device.if_usable()?)?;
        let latest = if is_optional { Latest::Host } else { Latest::Nowhere };
        let sizes = graph.variables.iter().map(|variable| variable.len() * variable.dtype.size());
        let generator_bytes = graph.tiles().len() * size_of::<[Generator; WORKERS]>();
        let resources = Resources {
            variables: sizes.map(|len| Mirror::new(len, queue.largest_buffer(), latest)).collect(),
            generators: Mirror::new(generator_bytes, generator_bytes, Latest::Host),
            first_tile: graph.tiles().start,
            failure: queue.upload(&[u64::MAX])?,
            staging: None,
            queue,
        };
        Ok(Self { scripts: HashMap::new(), resources, is_optional })
    }

    /// Queues a launch. One that will not come again is not remembered.
    pub fn launch(
        &mut self,
        launch: &Launch,
        recurs: bool,
        mode: FloatMode,
        host: HostState<'_>,
    ) -> Result<Launched> {
        let job = recurs.then_some(ScriptKey::Launch(launch.id, mode));
        let script = self.script(job, |resources| resources.launch(launch, mode))?;
        let script = match &*script {
            Ok(script) => script,
            Err(reason) => {
                self.before_host_runs(launch, host)?;
                return Ok(Launched::Declined(reason.clone()));
            }
        };
        self.play(script, host)?;

        let Resources { queue, failure, .. } = &self.resources;
        let mut first = NO_FAILURE;
        if script.may_fail {
            queue.read(failure, 0, &mut first)?;
        }
        if first == NO_FAILURE {
            return Ok(Launched::Done);
        }
        queue.write(failure, &NO_FAILURE)?;
        let position = u32::from_le_bytes(first) as usize;
        let kernel = launch.group.kernel(&launch.vertices[position], mode);
        let message = kernel.ok().and_then(|kernel| kernel.code.failure).unwrap_or_default();
        Ok(Launched::Failed(position, FaultKind::Refused(message.into()).into()))
    }

    /// Queues a copy, or says that the host must make it.
    pub fn copy(&mut self, transfer: &Transfer, host: HostState<'_>) -> Result<bool> {
        // The host is quicker while it has both sides.
        let is_on_device = |layout| {
            variables_of(layout).any(|id| self.resources.variables[id].latest == Latest::Device)
        };
        let job = ScriptKey::Copy(std::ptr::from_ref(transfer).addr());
        if !self.scripts.contains_key(&job)
            && !is_on_device(&transfer.from.layout)
            && !is_on_device(&transfer.to.layout)
        {
            return Ok(false);
        }
        match &*self.script(Some(job), |resources| resources.copy(transfer))? {
            Ok(script) => self.play(script, host).map(|()| true),
            Err(_) => Ok(false),
        }
    }

    fn script(
        &mut self,
        job: Option<ScriptKey>,
        make: impl FnOnce(&mut Resources) -> Result<Result<Script, Declined>>,
    ) -> Result<Arc<Result<Script, Declined>>> {
        if let Some(script) = job.and_then(|job| self.scripts.get(&job)) {
            return Ok(script.clone());
        }
        if self.scripts.len() >= MAX_SCRIPTS {
            self.scripts.clear();
        }
        let script = Arc::new(match make(&mut self.resources) {
            Err(error) if self.is_optional => Err(error.to_string()),
            made => made?,
        });
        self.scripts.extend(job.map(|job| (job, script.clone())));
        Ok(script)
    }

    fn play(&mut self, script: &Script, host: HostState<'_>) -> Result<()> {
        let Resources { queue, variables, generators, .. } = &mut self.resources;
        for &variable in &script.used {
            variables[variable].send(queue, host.memory.bytes(variable))?;
        }
        if script.generators {
            generators.send(queue, bytemuck::cast_slice(host.generators))?;
            generators.latest = Latest::Device;
        }
        script.written.iter().for_each(|&variable| variables[variable].latest = Latest::Device);
        script.commands.iter().try_for_each(|command| queue.push(command))
    }

    /// Waits for all that is queued.
    pub fn finish(&mut self) -> Result<()> {
        self.resources.queue.finish()
    }

    /// Must come before the host touches a view.
    pub fn before_host(
        &mut self,
        access: Access,
        layout: &Layout,
        memory: &mut Memory,
    ) -> Result<()> {
        let is_replaced = access == Access::Replace && layout.whole_variable().is_some();
        // A short read, such as a loop's condition, need not bring all of its variable.
        let part = layout.span().filter(|_| access == Access::Read).map(|(_, bytes)| bytes);
        variables_of(layout).try_for_each(|variable| {
            let Resources { queue, variables, .. } = &mut self.resources;
            let mirror = &mut variables[variable];
            if mirror.latest == Latest::Device && !is_replaced {
                let host = memory.storage_mut(variable)?;
                let bytes = part.clone().unwrap_or(0..host.len());
                mirror.fetch(queue, host, bytes)?;
            }
            if access.writes() {
                mirror.latest = Latest::Host;
            }
            Ok(())
        })
    }

    /// Must come before the host touches the generators.
    pub fn before_host_draws(
        &mut self,
        access: Access,
        host: &mut [[Generator; WORKERS]],
    ) -> Result<()> {
        let Resources { queue, generators, .. } = &mut self.resources;
        if generators.latest == Latest::Device {
            let bytes = 0..size_of_val(host);
            generators.fetch(queue, bytemuck::cast_slice_mut(host), bytes)?;
        }
        if access.writes() {
            generators.latest = Latest::Host;
        }
        Ok(())
    }

    fn before_host_runs(&mut self, launch: &Launch, host: HostState<'_>) -> Result<()> {
        for field in &launch.fields {
            let access = if field.is_written() { Access::Change } else { Access::ReadAll };
            self.before_host(access, &field.layout, host.memory)?;
        }
        self.before_host_draws(Access::Change, host.generators)
    }
}

/// The variables that a view names. One may come more than once.
fn variables_of(layout: &Layout) -> impl Iterator<Item = usize> + use<> {
    let mut variables = Vec::new();
    layout.runs(|run| {
        if variables.last() != Some(&run.variable.id) {
            variables.push(run.variable.id);
        }
    });
    variables.into_iter()
}
