//! Turns kernels into programs, once a process and, through the cache, once a machine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use opencl3::context::Context;
use opencl3::program::Program;
use tilesim_codelets::opencl::{ENTRY, PRELUDE};
use tilesim_codelets::vertex::{Feature, KernelCode};

use super::cache::Entry;
use super::error::driver_error;
use super::{Device, DeviceKind};
use crate::diag::{Error, Result};

/// The work-group size of kernels that do not ask for one.
pub const GROUP: usize = 64;
/// Lines of a compiler's complaint that are shown.
const LOG_LINES: usize = 40;

/// A device's context and the programs built in it. Making either is slow, so all engines share them.
pub struct Compiler {
    device: Device,
    pub context: Context,
    programs: Mutex<HashMap<String, Arc<Program>>>,
}

impl Compiler {
    pub fn of(device: &Device) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Arc<Compiler>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiler) =
            open.iter().find(|open| open.device.handle.id() == device.handle.id())
        {
            return Ok(compiler.clone());
        }
        let context =
            Context::from_device(&device.handle).map_err(|error| driver_error(device, error))?;
        let compiler =
            Arc::new(Self { device: device.clone(), context, programs: Mutex::default() });
        open.push(compiler.clone());
        Ok(compiler)
    }

    /// The program for vertices with this code and number of fields. `name` is for messages only.
    pub fn vertex(&self, code: &KernelCode, fields: usize, name: &str) -> Result<Arc<Program>> {
        let exact_division = code.features.contains(&Feature::ExactDivision);
        let switches = [
            ("TILESIM_F64", code.features.contains(&Feature::F64)),
            ("TILESIM_EXACT_DIVISION", exact_division),
            ("TILESIM_GENERATORS", code.generators),
            ("TILESIM_FAILS", code.failure.is_some()),
            ("TILESIM_CPU", self.device.kind == DeviceKind::Cpu),
            ("TILESIM_PTX", self.device.platform == "NVIDIA CUDA"),
        ];
        let switches =
            switches.iter().filter(|(_, on)| *on).map(|(name, _)| (*name, String::new()));
        let slots: String = (0..fields).map(|slot| format!("EACH({slot}) ")).collect();
        let layout = [("TILESIM_FIELDS", fields.to_string()), ("TILESIM_EACH_FIELD(EACH)", slots)];
        let group = code.group.iter().flat_map(|(size, words)| {
            [("TILESIM_GROUP", size.to_string()), ("TILESIM_SCRATCH", words.to_string())]
        });
        let own = [("TILESIM_ITEM_SCRATCH", code.item_scratch as usize), ("SCRATCH_STRIDE", GROUP)];
        let own = own.map(|(name, value)| (name, value.to_string()));
        let scratch = group.chain(own.into_iter().filter(|_| code.item_scratch > 0));
        let define = |(name, value): (&str, String)| format!("#define {name} {value}\n");
        let ours: String = switches.chain(layout).chain(scratch).map(define).collect();
        // The kernel's macros come last, so that they cannot change the text around it.
        let theirs: String = code.defines.iter().cloned().map(define).collect();
        let before = format!("{ours}{PRELUDE}{ENTRY}{theirs}");
        // Not every compiler obeys `#line`.
        let name = format!("{name}, whose source starts at line {},", before.lines().count() + 1);
        let options = if exact_division { "-cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
        self.program(&format!("{before}{}\n", code.sources.join("\n")), options, &name)
    }

    /// `options` must follow from `source`, which alone names the program in this process.
    pub fn program(&self, source: &str, options: &str, name: &str) -> Result<Arc<Program>> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs.get(source) {
            return Ok(program.clone());
        }
        let options = format!("-cl-std=CL1.2 -w {options}");
        let entry = Entry::new(&self.device, &options, source);
        let cached = entry.as_ref().and_then(Entry::load).and_then(|binary| {
            Program::create_and_build_from_binary(&self.context, &[&binary], &options).ok()
        });
        let program = match cached {
            Some(program) => program,
            None => {
                let program = self.build(source, &options, name)?;
                if let Some(entry) = entry {
                    entry.store(|| program.get_binaries().ok()?.pop());
                }
                program
            }
        };
        Ok(programs.entry(source.to_owned()).or_insert(Arc::new(program)).clone())
    }

    fn build(&self, source: &str, options: &str, name: &str) -> Result<Program> {
        let id = self.device.handle.id();
        let program = Program::create_from_source(&self.context, source);
        let mut program = program.map_err(|error| driver_error(&self.device, error))?;
        let Err(error) = program.build(&[id], options) else { return Ok(program) };
        let log = program.get_build_log(id).unwrap_or_default();
        let log: Vec<_> = log.trim().lines().take(LOG_LINES).collect();
        Err(Error::Unavailable(format!(
            "the OpenCL kernel of {name} did not build on {} ({error}); correct it, or use another \
             device or back end. The compiler said:\n{}",
            self.device.name,
            log.join("\n")
        )))
    }
}
