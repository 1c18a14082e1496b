//! A `poplar::Executable`, and the `poplar::Engine` that is made of it.

use std::fmt::Write;
use std::rc::Rc;

use tilesim_codelets::num::FloatMode;

use super::exception::{Thrown, throw};
use super::lower::Interface;
use super::remote::RemoteMemory;
use super::settings;
use crate::diag::{Diagnostic, Result};
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::report::Page;
use crate::target::Target;

pub struct Executable {
    /// None while it runs, and after a load that failed.
    pub engine: Option<Engine>,
    pub interface: Rc<Interface>,
    /// What a load starts with.
    pub mode: FloatMode,
    /// What `serialize` writes, until it is loaded.
    pub stored: Vec<u8>,
    pub remote: RemoteMemory,
    is_loaded: bool,
    /// The findings that the user has been shown.
    shown: usize,
}

impl Executable {
    pub fn new(engine: Engine, interface: Interface) -> Self {
        let (engine, interface) = (Some(engine), Rc::new(interface));
        Self {
            engine,
            interface,
            mode: FloatMode::default(),
            stored: Vec::new(),
            remote: RemoteMemory::default(),
            is_loaded: false,
            shown: 0,
        }
    }

    /// The engine, whether it is loaded or not.
    fn idle(&mut self) -> Thrown<&mut Engine> {
        match &mut self.engine {
            Some(engine) => Ok(engine),
            None => throw!("poplar_error", "the engine is running, or its last load failed"),
        }
    }

    pub fn loaded(&mut self) -> Thrown<&mut Engine> {
        if !self.is_loaded {
            throw!("poplar_error", "the engine is on no device; call `load` first");
        }
        self.idle()
    }

    pub fn load(&mut self, device: Target) -> Thrown<()> {
        self.stored = Vec::new();
        let own = self.idle()?.graph().target();
        let architecture = |target: Target| target.chip().facts().arch_version;
        if device.tiles() < own.tiles() || architecture(device) != architecture(own) {
            throw!("runtime_error", "the graph is for {own}, but the device is {device}");
        }
        if std::mem::replace(&mut self.is_loaded, true) {
            self.engine = self.engine.take().map(Engine::reloaded).transpose()?;
            self.shown = 0;
        }
        *self.idle()?.float_mode() = self.mode;
        Ok(())
    }

    /// The tensor behind a handle. `bytes` is the size of the host's buffer, if that is known.
    pub fn handle(&self, name: &str, is_written: bool, bytes: Option<usize>) -> Thrown<Tensor> {
        let Some(tensor) = self.interface.handles.get(&(name.to_owned(), is_written)) else {
            let maker = if is_written { "createHostWrite" } else { "createHostRead" };
            throw!(
                "stream_connection_error",
                "there is no such handle as `{name}`; make it with `{maker}`"
            );
        };
        match bytes {
            Some(bytes) if bytes != tensor.byte_len() => throw!(
                "stream_connection_error",
                "`{name}` is {} {:?}, which takes {} bytes, but the buffer has {bytes}",
                tensor.dtype(),
                tensor.shape(),
                tensor.byte_len()
            ),
            _ => Ok(tensor.clone()),
        }
    }

    /// Refuses a connection to a stream. `ring` is the size of the host's buffer, if that is known.
    pub fn check_connection(&self, name: &str, ring: Option<usize>) -> Thrown<()> {
        let Some(stream) = self.interface.streams.get(name).filter(|stream| stream.rows == 0)
        else {
            let known: Vec<_> = self.interface.streams.keys().collect();
            throw!(
                "stream_connection_error",
                "there is no stream `{name}`; the graph has {known:?}"
            );
        };
        let item = stream.item_bytes();
        match ring {
            Some(ring) if ring < item || !ring.is_multiple_of(item) => throw!(
                "stream_connection_error",
                "an item of stream `{name}` takes {item} bytes, so a buffer of {ring} does not hold whole items"
            ),
            _ => Ok(()),
        }
    }

    pub fn check_host_function(&self, name: &str) -> Thrown<()> {
        let known = &self.interface.host_functions;
        if !known.contains(name) {
            throw!(
                "stream_connection_error",
                "there is no host function `{name}`; the graph has {known:?}"
            );
        }
        Ok(())
    }

    pub fn new_findings(&mut self) -> Vec<Diagnostic> {
        let Some(engine) = &self.engine else { return Vec::new() };
        let first = std::mem::replace(&mut self.shown, engine.findings().len());
        engine.findings()[first..].to_vec()
    }

    pub fn profile_summary(&mut self) -> Thrown<String> {
        let graph = self.idle()?.graph();
        let (target, peaks) = (graph.target(), graph.peak_memory());
        let mut text = format!(
            "These are tilesim's estimates, not measurements of a chip.\n\nTarget: {target}\n\n\
             Memory Usage:\n  Data on all tiles: {} bytes\n  Data on the fullest tile: {} of {} bytes\n\n\
             Compute sets:\n",
            peaks.iter().sum::<u64>(),
            peaks.iter().max().unwrap_or(&0),
            target.tile_bytes()
        );
        for (label, vertices, cycles) in &self.interface.sets {
            let _ = writeln!(
                text,
                "  {label}: {vertices} vertices; their own estimates add up to {cycles} cycles on the busiest tile"
            );
        }
        Ok(text)
    }

    /// Writes the page that `TILESIM_REPORT` asks for, if the engine was ever loaded.
    pub fn write_report(&mut self) -> Result<()> {
        let (Some(path), Some(engine), true) =
            (settings::report_path(), &mut self.engine, self.is_loaded)
        else {
            return Ok(());
        };
        let variables = engine.graph().description.variables.iter();
        let tensors: Vec<_> = variables
            .map(|variable| (variable.name.clone(), Tensor::whole(variable.clone())))
            .collect();
        let mut page = Page::new("Poplar program", None);
        page.add_graph(engine.graph());
        page.add_run(engine, &tensors)?;
        page.write(&path)?.commit()
    }
}
