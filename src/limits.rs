//! The sizes past which input is refused. `docs/limits.md` lists them for users.

/// IPUs in a target: four times a 256-IPU pod.
pub const IPUS: u32 = 1024;
/// Bytes on a tile of a `poplar::IPUModel`, at the least: what the built-in ops need to work in.
pub const LEAST_TILE_BYTES: u64 = 1 << 16;
/// Elements in one tensor: more than the memory of that many IPUs holds.
pub const ELEMENTS: usize = 1 << 40;
/// Elements that one step may use, unless its tiles hold more. Only repeats make a view longer.
pub const STEP_ELEMENTS: usize = 1 << 32;
/// Regions of a mapping in blocks, which has one for each row of each block.
pub const BLOCK_REGIONS: usize = 1 << 26;
/// Dimensions of a tensor.
pub const RANK: usize = 32;
/// Depth of nested steps, and of views of views.
pub const NESTING: usize = 32;
/// Steps in the programs of one `poplar::Engine`, with each use of a sequence counted.
pub const HOST_STEPS: usize = 1 << 22;
/// Bytes in a program, vector or source file.
pub const TEXT_BYTES: u64 = 256 << 20;
/// Bytes in a tensor file of text: enough for the f32 elements that fill one IPU.
pub const TEXT_TENSOR_BYTES: u64 = 4 << 30;
/// Bytes in a binary tensor file: more than the memory of a 256-IPU pod.
pub const BINARY_TENSOR_BYTES: u64 = 256 << 30;
/// Bytes of text from a pipe or device, whose length shows only as it is read.
pub const PIPED_BYTES: u64 = 64 << 20;
/// Bytes that one compressed array in an archive expands to.
pub const EXPANDED_BYTES: u64 = 4 << 30;
/// Bytes in the header of an `.npy` file: NumPy's own limit.
pub const NPY_HEADER_BYTES: usize = 10_000;
/// Bytes in the header of a `.safetensors` file: the format's own limit.
pub const SAFETENSORS_HEADER_BYTES: u64 = 100_000_000;
/// Bytes in a view that is listed, compared or recorded, if that is more than the graph holds.
pub const REPEATING_VIEW_BYTES: u64 = 256 << 20;
/// Words in the buffer of a `buffer` generator.
pub const BUFFER_WORDS: u64 = 1 << 30;
/// Threads of an engine.
pub const THREADS: usize = 1024;
/// Bytes of a program's printed text that are kept.
pub const PRINTED_BYTES: usize = 16 << 20;
/// Seconds that one C++ vertex may run for, unless a time limit is given.
pub const CODELET_SECONDS: u64 = 60;
/// Bytes of an assembly file's statements once macros and repeats are expanded. Each counts 64 more.
pub const ASSEMBLY_EXPANDED_BYTES: usize = 64 << 20;
/// Bytes of code and data in an assembly file.
pub const ASSEMBLY_BYTES: usize = 2 << 20;
/// Depth of an assembly file's macros and repeats, and of the brackets in an expression.
pub const ASSEMBLY_NESTING: usize = 64;
/// Terms of an assembly expression that wait for later symbols.
pub const ASSEMBLY_TERMS: usize = 64;
