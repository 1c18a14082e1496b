//! Buffers and commands: the calls into the driver that Rust cannot check.

#![allow(unsafe_code, reason = "the border with OpenCL")]

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::Device;
use super::compiler::{Compiler, GROUP};
use super::error::{LESS_MEMORY, driver_error};
use crate::diag::{Error, Result};

/// Commands that may be waiting, which bounds the driver's memory in a long loop.
const MAX_QUEUED: u32 = 1024;
/// Whatever a device allows: NVIDIA's driver never finishes filling a buffer of 3 GiB.
const LARGEST_BUFFER: u64 = (1 << 31) - 1;

/// Device memory.
pub struct Buffer {
    memory: opencl3::memory::Buffer<u8>,
    pub len: usize,
    in_use: Arc<AtomicU64>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.len as u64, Ordering::Relaxed);
    }
}

impl Buffer {
    /// Tells it from every other buffer that exists.
    pub fn id(&self) -> usize {
        self.memory.get().addr()
    }

    /// The bindings want `&mut` for a write, though a buffer is a handle that the queue orders.
    fn handle(&self) -> std::mem::ManuallyDrop<opencl3::memory::Buffer<u8>> {
        std::mem::ManuallyDrop::new(opencl3::memory::Buffer::new(self.memory.get()))
    }
}

/// A kernel with its arguments set, ready to be queued any number of times.
pub struct Command {
    kernel: Kernel,
    global: usize,
    local: usize,
    /// A kernel does not keep its arguments alive.
    _buffers: Vec<Arc<Buffer>>,
}

// SAFETY: setting arguments is the one call on a kernel that OpenCL does not make thread-safe, and
// a command's are set before it exists.
unsafe impl Sync for Command {}

/// The work-items of a [`Command`].
#[derive(Clone, Copy)]
pub enum Grid {
    /// At least this many.
    Items(usize),
    /// Groups of the size that the kernel requires.
    Groups { count: usize, size: usize },
}

/// One engine's in-order queue on a device.
pub struct Queue {
    pub device: Device,
    pub compiler: Arc<Compiler>,
    commands: CommandQueue,
    queued: AtomicU32,
    in_use: Arc<AtomicU64>,
}

impl Queue {
    pub fn new(device: Device) -> Result<Self> {
        let compiler = Compiler::of(&device)?;
        let commands = CommandQueue::create_default(&compiler.context, 0);
        let commands = commands.map_err(|error| driver_error(&device, error))?;
        Ok(Self { device, compiler, commands, queued: AtomicU32::new(0), in_use: Arc::default() })
    }

    fn check<T>(&self, result: opencl3::Result<T>) -> Result<T> {
        result.map_err(|error| driver_error(&self.device, error))
    }

    /// The bytes of a tensor that one buffer holds: whole elements, and whole cache lines.
    pub fn largest_buffer(&self) -> usize {
        self.device.allocation.clamp(256, LARGEST_BUFFER) as usize & !255
    }

    /// A buffer with no defined content.
    pub fn allocate(&self, len: usize) -> Result<Arc<Buffer>> {
        self.create(len, None)
    }

    pub fn upload(&self, words: &[u64]) -> Result<Arc<Buffer>> {
        self.create(size_of_val(words), Some(words))
    }

    fn create(&self, len: usize, content: Option<&[u64]>) -> Result<Arc<Buffer>> {
        // Some drivers promise more than they have, and then abort.
        let (in_use, Device { name, memory, .. }) =
            (self.in_use.load(Ordering::Relaxed), &self.device);
        if in_use + len as u64 > *memory {
            return Err(Error::Unavailable(format!(
                "the OpenCL device {name} is out of memory: {in_use} of its {memory} bytes are in use, \
                 and {len} more are needed; {LESS_MEMORY}"
            )));
        }
        let (flags, host) = match content {
            Some(words) => (CL_MEM_COPY_HOST_PTR, words.as_ptr().cast_mut().cast()),
            None => (0, ptr::null_mut()),
        };
        let (context, flags) = (&self.compiler.context, flags | CL_MEM_READ_WRITE);
        // SAFETY: `host` is null, or is `len` bytes that are only read, and only during the call.
        let memory =
            self.check(unsafe { opencl3::memory::Buffer::create(context, flags, len, host) })?;
        self.in_use.fetch_add(len as u64, Ordering::Relaxed);
        Ok(Arc::new(Buffer { memory, len, in_use: self.in_use.clone() }))
    }

    pub fn zero(&self, buffer: &Buffer) -> Result<()> {
        let (mut handle, len) = (buffer.handle(), buffer.len);
        // SAFETY: the driver copies the pattern before it returns, and checks the range.
        self.check(unsafe { self.commands.enqueue_fill_buffer(&mut handle, &[0], 0, len, &[]) })
            .map(drop)
    }

    pub fn write(&self, buffer: &Buffer, bytes: &[u8]) -> Result<()> {
        let mut handle = buffer.handle();
        // SAFETY: the call blocks, so `bytes` outlives its use; the driver checks the range.
        self.check(unsafe {
            self.commands.enqueue_write_buffer(&mut handle, CL_BLOCKING, 0, bytes, &[])
        })
        .map(drop)
    }

    pub fn read(&self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as for `write`.
        self.check(unsafe {
            self.commands.enqueue_read_buffer(&buffer.memory, CL_BLOCKING, offset, bytes, &[])
        })
        .map(drop)
    }

    /// Binds a program's `run`, whose arguments must be these `uint`s and then these buffers.
    /// There is no command if the device cannot run work-groups of the size asked for.
    pub fn command(
        &self,
        program: &Program,
        numbers: &[u32],
        buffers: Vec<Arc<Buffer>>,
        grid: Grid,
    ) -> Result<Option<Command>> {
        let kernel = self.check(Kernel::create(program, "run"))?;
        for (position, number) in (0..).zip(numbers) {
            // SAFETY: both entry points of ours take `uint`s here.
            self.check(unsafe { kernel.set_arg(position, number) })?;
        }
        for (position, buffer) in (numbers.len() as u32..).zip(&buffers) {
            // SAFETY: both take global pointers here, and the command keeps the buffers alive.
            self.check(unsafe { kernel.set_arg::<cl_mem>(position, &buffer.memory.get()) })?;
        }
        let largest = self.check(kernel.get_work_group_size(self.device.handle.id()))?;
        let (global, local) = match grid {
            Grid::Items(count) => (count.next_multiple_of(GROUP.min(largest)), GROUP.min(largest)),
            Grid::Groups { count, size } => (count * size, size),
        };
        Ok((local <= largest).then_some(Command { kernel, global, local, _buffers: buffers }))
    }

    pub fn push(&self, command: &Command) -> Result<()> {
        let Command { kernel, global, local, .. } = command;
        // SAFETY: every argument is set, and the sizes have one dimension. That a kernel stays
        // inside its fields is its author's promise, which `Kernel` documents.
        self.check(unsafe {
            self.commands.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), global, local, &[])
        })?;
        let queued = self.queued.fetch_add(1, Ordering::Relaxed) + 1;
        if queued < MAX_QUEUED { Ok(()) } else { self.finish() }
    }

    pub fn finish(&self) -> Result<()> {
        self.queued.store(0, Ordering::Relaxed);
        self.check(self.commands.finish())
    }
}

impl Drop for Queue {
    /// A driver's threads may crash if the process ends under them.
    fn drop(&mut self) {
        let _ = self.commands.finish();
    }
}
