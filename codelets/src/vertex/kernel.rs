//! The OpenCL form of a vertex, as data. The back end builds and launches it.

use std::fmt::{self, Display};

use crate::num::Element;

/// What exact results may need of a device. One that lacks it declines the vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// f32 arithmetic keeps subnormal numbers.
    Denormals,
    /// f32 `/` and `sqrt` are correctly rounded.
    ExactDivision,
    /// The type `double`, which is IEEE in full wherever it exists.
    F64,
}

impl Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Denormals => "f32 denormals",
            Self::ExactDivision => "correctly rounded division",
            Self::F64 => "f64",
        })
    }
}

/// The part of a [`Kernel`] that decides what is compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelCode {
    /// Source texts, in order.
    pub sources: Vec<&'static str>,
    /// Macros that come before them.
    pub defines: Vec<(&'static str, String)>,
    /// What the device must have.
    pub features: Vec<Feature>,
    /// The size of the vertex's one work-group and its words of local memory, if it has one.
    pub group: Option<(u32, u32)>,
    /// The words of local memory that each item has to itself, if there is no group.
    pub item_scratch: u32,
    /// Whether the generators are read or written.
    pub generators: bool,
    /// What a call of `fail` means.
    pub failure: Option<&'static str>,
}

/// The OpenCL C form of a vertex, which [`Vertex::kernel`](super::Vertex::kernel) gives.
///
/// The source defines `void compute(const Vertex *v)`, which runs once for each work-item of the
/// vertex. `docs/opencl.md` lists the members of `v` and the functions that the source may call.
///
/// Vertices with the same source and macros share one compiled program and one launch, so what
/// differs between them belongs in [parameters](Self::parameter).
///
/// Nothing checks a kernel's accesses. On a CPU driver, one outside its fields can damage this
/// process, as a fault in a C library could.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Kernel {
    #[doc(hidden)]
    pub code: KernelCode,
    #[doc(hidden)]
    pub items: usize,
    #[doc(hidden)]
    pub parameters: Vec<u64>,
    #[doc(hidden)]
    pub jumps: (u32, u64),
    #[doc(hidden)]
    pub elementwise: bool,
}

impl Kernel {
    /// A kernel with one work-item and no parameters.
    pub fn new(source: &'static str) -> Self {
        let code = KernelCode { sources: vec![source], ..KernelCode::default() };
        Self { code, items: 1, parameters: Vec::new(), jumps: (0, 0), elementwise: false }
    }

    /// Appends more source.
    pub fn source(mut self, source: &'static str) -> Self {
        self.code.sources.push(source);
        self
    }

    /// Defines a macro. Each distinct value compiles a program of its own.
    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.code.defines.push((name, value.to_string()));
        self
    }

    /// Appends a value to `v->parameter`, as its bit pattern in the low part of a `ulong`.
    pub fn parameter(mut self, value: impl Element) -> Self {
        self.parameters.push(value.to_word());
        self
    }

    /// Runs `count` independent work-items, in no promised order. They may not use barriers.
    pub fn items(mut self, count: usize) -> Self {
        (self.items, self.code.group) = (count, None);
        self
    }

    /// Runs one work-group of `size` items, which may use barriers and share `scratch_words`
    /// `ulong`s of local memory at `v->scratch`.
    pub fn group(mut self, size: u32, scratch_words: u32) -> Self {
        (self.items, self.code.group) = (size as usize, Some((size, scratch_words)));
        self
    }

    /// Gives each independent item `words` of local memory, from `v->scratch` on and
    /// `SCRATCH_STRIDE` apart.
    #[doc(hidden)]
    pub fn item_scratch(mut self, words: u32) -> Self {
        self.code.item_scratch = words;
        self
    }

    /// Gives the kernel its tile's six generators, at `v->generators`.
    pub fn generators(mut self) -> Self {
        self.code.generators = true;
        self
    }

    /// Lets `jump(v, generator, k)` skip `k * draws` draws, for each `k` below `count`, so that
    /// several work-items can share one stream.
    pub fn jumps(mut self, count: u32, draws: u64) -> Self {
        self.jumps = (count, draws);
        self
    }

    /// Promises that an input's element is read only to make the same element of an output, by the
    /// item that writes it. An input that is also that output then needs no copy.
    #[doc(hidden)]
    pub fn elementwise(mut self) -> Self {
        self.elementwise = true;
        self
    }

    /// Has the vertex declined on a device without `feature`.
    pub fn needs(mut self, feature: Feature) -> Self {
        if !self.code.features.contains(&feature) {
            self.code.features.push(feature);
        }
        self
    }

    /// Lets the kernel call `fail(v)`, which stops the program with this message. The host then
    /// waits for each launch to finish.
    pub fn fails_with(mut self, message: &'static str) -> Self {
        self.code.failure = Some(message);
        self
    }
}
