//! Simulates Graphcore IPU tiles on an ordinary computer, bit for bit.
//!
//! Build a [`Graph`]: tensors mapped to a [`Target`]'s tiles, and steps over them. Load it into an
//! [`Engine`], run it, and read tensors back as [`Array`]s.
//!
//! ```
//! use tilesim::{DType, Engine, Graph, Seed, Target, poprand};
//!
//! let mut graph = Graph::new(Target::default()); // one GC200: 1,472 tiles
//! let x = graph.tensor("x", DType::F32, &[1000])?;
//! poprand::set_seed(&mut graph, Seed::new(1, 2))?;
//! poprand::uniform(&mut graph, &x, 0.0, 1.0)?;
//!
//! let mut engine = Engine::new(graph)?;
//! engine.run()?;
//! assert_eq!(engine.read(&x)?.values::<f32>()?[0], 0.54574096);
//! # Ok::<(), tilesim::Error>(())
//! ```
//!
//! # Your own vertex
//!
//! A [`Vertex`] says what one of a tile's six [`Worker`]s does. Each worker has its own
//! [`Generator`], whose state lasts from step to step.
//!
//! ```
//! use tilesim::*;
//!
//! /// Flips each element's sign on the toss of a coin.
//! struct RandomSign(InOut<f32>);
//!
//! impl Vertex for RandomSign {
//!     fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
//!         for i in worker.share(self.0.len()) {
//!             let (x, coin) = (worker.load(self.0, i)?, worker.rng().urand32() & 1);
//!             worker.store(self.0, i, if coin == 1 { -x } else { x })?;
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let mut graph = Graph::new(Target::default().with_tiles(4)?);
//! let x = graph.tensor_from("x", &Array::new(&[200], &[1f32; 200])?, &Mapping::default())?;
//! let mut set = ComputeSet::new();
//! set.add_on(&x, |vertex| RandomSign(vertex.in_out("x", &x))); // one on each tile of x
//! graph.execute(set)?;
//!
//! // A checked run reports races, unwritten memory and misaligned accesses.
//! let mut engine = Engine::with_options(graph, Options::default().check(true))?;
//! engine.run()?;
//! assert!(engine.findings().is_empty());
//! assert!(engine.read(&x)?.values::<f32>()?.contains(&-1.0));
//! # Ok::<(), Error>(())
//! ```
//!
//! A vertex may also have a SIMD form, [`Vertex::batch`], and an OpenCL one, [`Vertex::kernel`].
//! [`testing`] holds them to the same result.
//!
//! # Safety
//!
//! [`Kernel::new`] is safe to call, but its source is C, and nothing checks what it accesses. On a
//! driver that runs kernels on the CPU, such as PoCL, a kernel that strays outside its fields can
//! corrupt this process's memory. Trust a kernel as you would a C library that you link.
//!
//! # Where things are
//!
//! | to | use |
//! | --- | --- |
//! | draw the chip's random tensors | [`poprand`], [`Seed`], [`Profile`] |
//! | draw other frameworks' | [`table`], [`buffer`], [`hash`] |
//! | add, multiply, reduce and cast | [`math`] |
//! | place and view data | [`Mapping`], [`Tensor`], [`Graph::copy`], [`Graph::map`] |
//! | run a stencil | [`Blocks`], [`Tensor::with_halo`], [`Connector::block`] |
//! | loop and branch | [`Graph::repeat`], [`Graph::if_else`], [`Graph::repeat_while`] |
//! | reuse steps, or stop a run | [`Graph::sequence`], [`Engine::run_sequence`], [`CancelHandle`] |
//! | run Poplar C++ codelets | [`Codelets`] |
//! | choose SIMD, a GPU or threads | [`Options`], [`Backend`], [`Vertex::batch`], [`Vertex::kernel`] |
//! | add ops by name, and list their keys | [`registry`] |
//! | read program, tensor and vector files | [`Program`], [`Array::load`], [`verify`] |
//! | test a vertex or a graph on every path | [`testing`] |
//! | make one random tensor of any size, as `tilesim dump` does | [`generate`] |
//! | list and compare values, or write a page about a run | [`report`] |
//! | stream tensor files, or write several at once | [`files`] |
//! | run whole Poplar host programs | [`sdk`] |
//! | use the generator alone | [`Generator`], [`rng`] |
//!
//! Results never depend on the threads, the CPU or the back end. Where the documentation gives a
//! *grade*, it says how a rule is known: from a **chip**'s output, from the vendor's **source**,
//! **inferred** from its manuals and patents, or a **guess**.

mod asm;
mod backend;
mod builder;
mod check;
mod cpp;
mod cycles;
mod diag;
mod engine;
pub mod generate;
mod graph;
mod io;
mod limits;
mod memory;
mod ops;
mod plan;
mod program;
pub mod report;
pub mod sdk;
mod state;
mod system;
mod target;
mod tensor;
pub mod testing;
pub mod verify;

pub use backend::cpp::{Debugger, Trace};
pub use backend::opencl::{Device, DeviceKind};
pub use backend::{Backend, CancelHandle, Paths};
pub use builder::{Graph, Sequence};
pub use bytemuck::Pod;
pub use check::Allowance;
pub use cpp::{
    CodeletFile, Codelets, CppClass, CppField, CppFieldType, Direction as CppDirection, Twins,
};
pub use cycles::{CountedCycles, LineCycles, VertexCycles};
pub use diag::{Code, Diagnostic, Error, ErrorKind, Place, Result, Severity};
pub use engine::{Engine, Options};
pub use graph::{
    Blocks, ComputeSet, Connector, CppVertex, Linear, Mapping, Part, Region, Tensor, TileMap,
};
pub use half::f16;
pub use io::Loaded;
pub use limits::THREADS as MAX_THREADS;
pub use ops::portable::{Bound, buffer, hash, table};
pub use ops::{Destination, math, poprand};
pub use program::{Program, registry};
pub use target::{Chip, Target};
pub use tensor::Array;
pub use tilesim_codelets::num::{DType, Element, FloatMode, Fp8, Trap};
pub use tilesim_codelets::poprand::Profile;
pub use tilesim_codelets::rng::{Generator, Seed};
pub use tilesim_codelets::simd::SimdLevel;
pub use tilesim_codelets::vertex::{
    Fault, Feature, Field, Handle, InOut, Input, Kernel, Outcome, Output, Readable, Tile, Vertex,
    WORKERS, Worker, Workers, Writable,
};

/// Tensor files in more detail than [`Array::load`] and [`Array::save`] give, and output that
/// appears whole or not at all.
pub mod files {
    pub use crate::io::{
        FileId, Member, Pending, TensorWriter, Wanted, array_names, check_tensor_path,
        check_writable, discard_unfinished, is_archive, read, read_alike, write_arrays,
    };
}

/// The algorithms behind a worker's [`Generator`], and the chip's conversions of random bits.
pub mod rng {
    pub use rand_core;
    pub use tilesim_codelets::rng::{
        Xoroshiro128, Xoroshiro128Aox, Xoroshiro128Plus, f16sufromui, f32fromui32, f32sufromui,
    };
}
