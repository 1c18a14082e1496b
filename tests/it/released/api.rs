//! The documented API of release 0.1. If this file stops compiling, so may a user's program.
//!
//! Only the test at the end runs. A generic function is coerced inside a function with the released
//! bounds, so that a tighter bound is an error too.

#![allow(dead_code, clippy::type_complexity, clippy::extra_unused_type_parameters)]

use std::convert::Infallible;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{AddAssign, Range};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tilesim::buffer::{Buffer, Draw, Method};
use tilesim::hash::{Seeded, Seeds};
use tilesim::math::{Axes, CastOptions, Overflow, Rounding, Transpose};
use tilesim::rng::rand_core::{SeedableRng, TryRng};
use tilesim::rng::{Xoroshiro128, Xoroshiro128Aox, Xoroshiro128Plus};
use tilesim::table::Table;
use tilesim::verify::{Failure, Verdict};
use tilesim::{
    Array, Backend, Bound, Chip, Code, CodeletFile, Codelets, ComputeSet, Connector, CppVertex,
    DType, Destination, Device, DeviceKind, Diagnostic, Element, Engine, Error, Fault, Feature,
    FloatMode, Fp8, Generator, Graph, Handle, InOut, Input, Kernel, Linear, Loaded, Mapping,
    Options, Outcome, Output, Part, Paths, Place, Profile, Program, Readable, Region, Result, Seed,
    Severity, SimdLevel, Target, Tensor, Tile, Trap, Vertex, WORKERS, Worker, Workers, Writable,
    f16, hash, math, poprand, rng, verify,
};

/// Functions, constants and variants of a module or type, with their types.
macro_rules! items {
    ($owner:ident { $($($name:ident $(<$($generic:ident),+>)?),+: $type:ty;)+ }) => {
        $($(let _: $type = $owner::$name $(::<$($generic),+>)?;)+)+
    };
}

macro_rules! fields {
    ($owner:ty { $($($name:ident),+: $type:ty;)+ }) => {
        $($(let _: fn($owner) -> $type = |value| value.$name;)+)+
    };
}

macro_rules! implement {
    ($([$($type:ty),+]: [$($bounds:tt)+];)+) => {$({
        fn check<Subject: $($bounds)+>() {}
        $(check::<$type>();)+
    })+};
}

trait Threaded: Send + Sync + Unpin {}
impl<T: Send + Sync + Unpin> Threaded for T {}

trait Data: Threaded + UnwindSafe + RefUnwindSafe + Clone + Debug {}
impl<T: Threaded + UnwindSafe + RefUnwindSafe + Clone + Debug> Data for T {}

fn numbers<T: Element>() {
    items!(DType {
        Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64: DType;
        size, grain: fn(DType) -> usize;
        is_float: fn(DType) -> bool;
    });
    let _: fn(Fp8, i8) -> DType = |format, scale| DType::F8 { format, scale };
    const _: (usize, usize, bool) = (DType::F32.size(), DType::F32.grain(), DType::F32.is_float());
    items!(Fp8 { F143, F152: Fp8; });
    items!(Trap { Invalid, DivisionByZero, Overflow: Trap; });
    items!(T { DTYPE: DType; });
    fields!(FloatMode { inv, div0, oflo, esr, nanoo: bool; });
    let _: fn(half::f16) -> f16 = |same| same;
    implement! {
        [T]: [Pod + Send + Sync];
        [i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64]: [Element];
        [DType]: [Data + Copy + Eq + Hash + Display + FromStr<Err = String>];
        [Fp8]: [Data + Copy + Eq + Hash];
        [FloatMode]: [Data + Copy + Eq + Hash + Default];
        [Trap]: [Data + Copy + Eq + Display];
    }
}

fn arrays<T: Element, P: AsRef<Path>>() {
    items!(Array {
        new<T>: fn(&[usize], &[T]) -> Result<Array>;
        from_bytes: fn(DType, &[usize], &[u8]) -> Result<Array>;
        load: fn(P) -> Result<Array>;
        load_as: fn(P, DType, &[usize]) -> Result<Loaded>;
        save: fn(&Array, P) -> Result<()>;
        reshape: fn(&Array, &[usize]) -> Result<Array>;
        dtype: fn(&Array) -> DType;
        shape: fn(&Array) -> &[usize];
        len: fn(&Array) -> usize;
        is_empty: fn(&Array) -> bool;
        values<T>: fn(&Array) -> Result<&[T]>;
        bytes: fn(&Array) -> &[u8];
    });
    fields!(Loaded { array: Array; warnings: Vec<Diagnostic>; });
    implement! {
        [Array]: [Data + PartialEq];
        [Loaded]: [Data + From<Array>];
    }
}

fn targets_and_mappings() {
    items!(Chip { Gc2, Gc200, Bow, C600: Chip; ALL: &'static [Chip]; });
    items!(Target {
        new: fn(Chip) -> Target;
        with_ipus, with_tiles: fn(Target, u32) -> Result<Target>;
        chip: fn(Target) -> Chip;
        tiles, ipus, tiles_per_ipu: fn(Target) -> u32;
        tile_bytes: fn(Target) -> u64;
    });
    items!(Mapping {
        Linear: fn(Linear) -> Mapping;
        Tile: fn(u32) -> Mapping;
        Regions: fn(Vec<Region>) -> Mapping;
        regions: fn(&Mapping, DType, usize, u32) -> Result<Vec<Region>>;
    });
    items!(Region { new: fn(u32, Range<usize>) -> Region; });
    fields!(Region { tile: u32; elements: Range<usize>; });
    fields!(Part { tile: u32; ranges: Vec<Range<usize>>; });
    fields!(Linear { grain, min_per_tile: Option<usize>; offset: u32; descending: bool; });
    implement! {
        [Chip]: [Data + Copy + Eq + Default + Display + FromStr<Err = String>];
        [Target]: [Data + Copy + Eq + Default + Display];
        [Linear]: [Data + Copy + Eq + Default];
        [Mapping]: [Data + Eq + Default];
        [Region, Part]: [Data + Eq];
    }
}

fn graphs<A, B, M>()
where
    A: FnOnce(&mut Graph) -> Result<()>,
    B: FnOnce(&mut Graph) -> Result<()>,
    M: Fn(&mut FloatMode) + Send + Sync + 'static,
{
    items!(Graph {
        new: fn(Target) -> Graph;
        target: fn(&Graph) -> Target;
        profile: fn(&Graph) -> Profile;
        set_profile: fn(&mut Graph, Profile);
        set_first_worker: fn(&mut Graph, u32) -> Result<()>;
        peak_memory: fn(&Graph) -> Vec<u64>;
        tensor: fn(&mut Graph, &str, DType, &[usize]) -> Result<Tensor>;
        mapped_tensor: fn(&mut Graph, &str, DType, &[usize], &Mapping) -> Result<Tensor>;
        tensor_from, constant: fn(&mut Graph, &str, &Array, &Mapping) -> Result<Tensor>;
        execute: fn(&mut Graph, ComputeSet) -> Result<()>;
        copy: fn(&mut Graph, &Tensor, &Tensor) -> Result<()>;
        set_float_mode: fn(&mut Graph, M) -> Result<()>;
        print: fn(&mut Graph, &str, &Tensor) -> Result<()>;
        repeat: fn(&mut Graph, u64, A) -> Result<()>;
        if_else: fn(&mut Graph, &Tensor, A, B) -> Result<()>;
        repeat_while: fn(&mut Graph, A, &Tensor, B) -> Result<()>;
    });
    items!(Tensor {
        dtype: fn(&Tensor) -> DType;
        shape: fn(&Tensor) -> &[usize];
        len: fn(&Tensor) -> usize;
        is_empty: fn(&Tensor) -> bool;
        reshape, transpose, broadcast: fn(&Tensor, &[usize]) -> Result<Tensor>;
        flatten: fn(&Tensor) -> Tensor;
        slice: fn(&Tensor, Range<usize>) -> Result<Tensor>;
        slice_axis: fn(&Tensor, usize, Range<usize>, usize) -> Result<Tensor>;
        concat: fn(&[Tensor], usize) -> Result<Tensor>;
        parts: fn(&Tensor) -> Vec<Part>;
        regions: fn(&Tensor) -> Vec<Region>;
    });
    implement! {
        [Graph]: [Threaded];
        [Tensor]: [Threaded + Clone + Debug];
    }
}

fn engines() {
    items!(Engine {
        new: fn(Graph) -> Result<Engine>;
        with_options: fn(Graph, Options) -> Result<Engine>;
        graph: fn(&Engine) -> &Graph;
        run: fn(&mut Engine) -> Result<()>;
        read: fn(&mut Engine, &Tensor) -> Result<Array>;
        write: fn(&mut Engine, &Tensor, &Array) -> Result<()>;
        generators: fn(&mut Engine) -> Result<&[[Generator; 6]]>;
        set_generator: fn(&mut Engine, u32, u32, Generator) -> Result<()>;
        float_mode: fn(&mut Engine) -> &mut FloatMode;
        findings: fn(&Engine) -> &[Diagnostic];
        paths: fn(&Engine) -> Paths;
        printed: fn(&Engine) -> &str;
    });
    items!(Options {
        backend: fn(Options, Backend) -> Options;
        device: fn(Options, Device) -> Options;
        threads: fn(Options, usize) -> Options;
        simd_level: fn(Options, SimdLevel) -> Options;
        check: fn(Options, bool) -> Options;
        timeout: fn(Options, Duration) -> Options;
    });
    items!(Paths { backend: fn(Paths) -> Option<Backend>; });
    fields!(Paths { reference, simd, opencl: u64; });
    implement! {
        [Engine]: [Threaded];
        [Options]: [Data + Default];
        [Paths]: [Data + Copy + Eq + Default + AddAssign];
    }
}

fn back_ends() {
    items!(Backend { Auto, Reference, Simd, OpenCl: Backend; name: fn(Backend) -> &'static str; });
    items!(SimdLevel {
        available: fn() -> Vec<SimdLevel>;
        best: fn() -> SimdLevel;
        name: fn(SimdLevel) -> &'static str;
    });
    items!(Device {
        all: fn() -> Result<Vec<Device>>;
        preferred: fn() -> Result<Device>;
        find: fn(&str) -> Result<Device>;
    });
    fields!(Device {
        index: usize;
        name, platform, driver: String;
        kind: DeviceKind;
        compute_units: u32;
        memory, allocation: u64;
        features: Vec<Feature>;
        unusable: Option<&'static str>;
    });
    items!(DeviceKind { Cpu, Other, IntegratedGpu, Gpu: DeviceKind; });
    items!(Feature { Denormals, ExactDivision, F64: Feature; });
    implement! {
        [Backend]: [Data + Copy + Eq + Default + Display];
        [SimdLevel]: [Data + Copy + Display];
        [Device]: [Data];
        [DeviceKind]: [Data + Copy + Ord + Display];
        [Feature]: [Data + Copy + Eq + Hash + Display];
    }
}

fn errors<T, E>(error: Error) {
    let _: fn(Result<T>) -> std::result::Result<T, Error> = |same| same;
    let _: fn(Result<T, E>) -> std::result::Result<T, E> = |same| same;
    items!(Error {
        Unavailable: fn(String) -> Error;
        Found: fn(Box<Diagnostic>) -> Error;
        code: fn(&Error) -> Option<Code>;
    });
    match error {
        Error::Invalid { path, message, .. } => drop::<(String, String)>((path, message)),
        Error::Io { path, source, .. } => drop::<(PathBuf, std::io::Error)>((path, source)),
        _ => {}
    }
    items!(Code {
        TileMemory, Overlap, Race, SubwordRace, Uninitialised, OutOfBounds, Misaligned, Crash,
        Timeout, FloatTrap, LibraryFault, SeedIgnored, Suspicious, Declined, StaleOutput, Rounded,
        Codelet: Code;
        name: fn(Code) -> &'static str;
        severity: fn(Code) -> Severity;
    });
    items!(Severity { Error, Warning: Severity; });
    items!(Diagnostic { is_error: fn(&Diagnostic) -> bool; });
    fields!(Diagnostic {
        code: Code;
        message, help: String;
        place: Place;
        notes: Vec<String>;
        count: u64;
    });
    fields!(Place {
        step, vertex, element, source: Option<String>;
        tile: Option<u32>;
        workers: Vec<u32>;
    });
    implement! {
        [Error]: [Threaded + std::error::Error + From<Diagnostic>];
        [Code, Severity]: [Data + Copy + Eq + Hash];
        [Diagnostic]: [Data + Eq + Display];
        [Place]: [Data + Eq + Default + Display];
    }
}

fn program_and_vector_files<P: AsRef<Path>>() {
    items!(Program {
        open: fn(P) -> Result<Program>;
        parse: fn(&str, P) -> Result<Program>;
        tensor: fn(&Program, &str) -> Result<Tensor>;
        graph: fn(&mut Program) -> &mut Graph;
        load: fn(Program, Options) -> Result<Engine>;
    });
    items!(verify {
        file: fn(P, &Options) -> Result<Vec<Verdict>>;
        text: fn(&str, P, &Options) -> Result<Vec<Verdict>>;
    });
    fields!(Verdict {
        id: String;
        failure: Option<Failure>;
        backend: Option<Backend>;
        declined: Vec<Diagnostic>;
    });
    fields!(Failure {
        id, message: String;
        tensor: Option<String>;
        element: Option<usize>;
        tile, worker: Option<u32>;
    });
    implement! {
        [Program]: [Threaded];
        [Verdict]: [Data];
        [Failure]: [Data + Serialize];
    }
}

fn generators<const AOX: bool>() {
    items!(Generator {
        from_registers: fn([u32; 4]) -> Generator;
        registers: fn(&Generator) -> [u32; 4];
        from_prng_seed: fn(u32) -> Generator;
        at_program_load: fn(u32, u32) -> Generator;
        seeded: fn(Seed, u32, u32) -> Generator;
        skip: fn(&mut Generator, u64);
        urand32: fn(&mut Generator) -> u32;
        urand64: fn(&mut Generator) -> u64;
        f32v2grand: fn(&mut Generator) -> [f32; 2];
        f16v2grand: fn(&mut Generator) -> [f16; 2];
        f16v4rmask: fn(&mut Generator, [f16; 4], u32) -> [f16; 4];
        f32v2rmask: fn(&mut Generator, [f32; 2], u32) -> [f32; 2];
    });
    items!(Seed {
        WARMUP: u32;
        new: fn(u32, u32) -> Seed;
        with_modifier, with_warmup: fn(Seed, u32) -> Seed;
    });
    fields!(Seed { words: [u32; 2]; modifier, warmup: u32; });
    const _: Seed = Seed::new(1, 2).with_modifier(3).with_warmup(Seed::WARMUP);
    items!(Xoroshiro128 {
        new, initialise_and_prime: fn([u64; 2]) -> Xoroshiro128<AOX>;
        state: fn(&Xoroshiro128<AOX>) -> [u64; 2];
        next: fn(&mut Xoroshiro128<AOX>) -> u64;
        jump: fn(&mut Xoroshiro128<AOX>, u128);
    });
    const _: Xoroshiro128<true> = Xoroshiro128Aox::new([1, 2]);
    const _: Xoroshiro128<false> = Xoroshiro128Plus::new(Xoroshiro128Aox::new([1, 2]).state());
    items!(rng { f16sufromui: fn(u16) -> f16; f32fromui32, f32sufromui: fn(u32) -> f32; });
    implement! {
        [Generator, Seed, Xoroshiro128<AOX>]: [Data + Copy + Eq];
        [Generator, Xoroshiro128<AOX>]: [TryRng<Error = Infallible> + SeedableRng<Seed = [u8; 16]>];
        [Generator]: [Pod + Zeroable];
    }
}

fn random_tensors<T, F: FnOnce(&mut Graph) -> Result<T>>() {
    items!(poprand {
        set_seed: fn(&mut Graph, Seed) -> Result<()>;
        with_seed<T>: fn(&mut Graph, Seed, F) -> Result<T>;
        get_state, set_state: fn(&mut Graph, &Tensor) -> Result<()>;
        bernoulli: fn(&mut Graph, &Tensor, f64) -> Result<()>;
        uniform, normal: fn(&mut Graph, &Tensor, f64, f64) -> Result<()>;
        truncated_normal, log_uniform: fn(&mut Graph, &Tensor, f64, f64, f64) -> Result<()>;
        dropout: fn(&mut Graph, &Tensor, &Tensor, f64, f64) -> Result<()>;
        shaped_dropout: fn(&mut Graph, &Tensor, &Tensor, &[usize], f64, f64) -> Result<()>;
    });
    items!(Profile {
        Hardware, Model, ModelAox: Profile;
        ALL: &'static [Profile];
        name: fn(Profile) -> &'static str;
    });
    implement! { [Profile]: [Data + Copy + Eq + Default + Display + FromStr<Err = String>]; }
}

fn other_frameworks<L: Into<Bound>, H: Into<Bound>, D: Into<Destination>>() {
    items!(Table {
        new: fn(Option<i64>) -> Table;
        uniform: fn(&mut Table, &mut Graph, &Tensor, Option<i64>, f64, f64) -> Result<()>;
    });
    items!(Buffer {
        new: fn(&mut Graph, i64, u64) -> Result<Buffer>;
        draw: fn(&Buffer, &mut Graph, &Tensor, Draw) -> Result<()>;
        rewind, set_offset: fn(&Buffer, &mut Graph, u64) -> Result<()>;
        reseed, refresh: fn(&Buffer, &mut Graph, i64) -> Result<()>;
        get_state: fn(&Buffer, &mut Graph, D) -> Result<Tensor>;
    });
    items!(Draw {
        new: fn(Method) -> Draw;
        index: fn(Draw, u64) -> Draw;
        range: fn(Draw, L, H) -> Draw;
    });
    items!(Method {
        NextUint, NextInt, NextMaxT, NextT, RelativeUint, RelativeInt, RelativeT,
        RelativeUnit: Method;
    });
    items!(hash {
        uniform: fn(&mut Graph, &Tensor, Seeds, L, H) -> Result<()>;
        words: fn(&mut Graph, &Tensor, D) -> Result<Tensor>;
    });
    items!(Seeds { new: fn(u32, u64) -> Seeds; });
    items!(Seeded {
        new: fn(&mut Graph, u32) -> Result<Seeded>;
        uniform: fn(&Seeded, &mut Graph, &Tensor, L, H) -> Result<()>;
    });
    implement! {
        [Table, Buffer, Seeded]: [Threaded + Clone + Debug];
        [Draw]: [Data + Copy];
        [Method]: [Data + Copy + Eq + Display];
        [Seeds]: [Data + Copy + Eq];
        [Bound]: [Data + Copy + PartialEq + Display + From<f32> + From<f64>];
        [Bound]: [From<i8> + From<i16> + From<i32> + From<i64>];
        [Bound]: [From<u8> + From<u16> + From<u32> + From<u64>];
    }
}

fn arithmetic<D: Into<Destination>>(transpose: Transpose) {
    items!(math {
        negate, abs, sign, square, reciprocal, sqrt, floor, ceil, round, exp, log, log1p, sin, cos,
        tan, asin, acos, tanh, sigmoid, tanh_grad, logical_not, bias_add_grad:
            fn(&mut Graph, &Tensor, D) -> Result<Tensor>;
        add, sub, mul, div, real_div, floor_div, r#mod, floor_mod, max, min, squared_difference,
        pow, sigmoid_grad, equal, not_equal, less, less_equal, greater, greater_equal, logical_and,
        logical_or, bias_add:
            fn(&mut Graph, &Tensor, &Tensor, D) -> Result<Tensor>;
        select: fn(&mut Graph, &Tensor, &Tensor, &Tensor, D) -> Result<Tensor>;
        add_n: fn(&mut Graph, &[Tensor], D) -> Result<Tensor>;
        mat_mul: fn(&mut Graph, &Tensor, &Tensor, Transpose, D) -> Result<Tensor>;
        sum, prod, mean: fn(&mut Graph, &Tensor, Axes, D) -> Result<Tensor>;
        argmax, argmin: fn(&mut Graph, &Tensor, isize, D) -> Result<Tensor>;
        cast: fn(&mut Graph, &Tensor, DType, CastOptions, D) -> Result<Tensor>;
    });
    items!(Axes { all: fn() -> Axes; of: fn(&[isize]) -> Axes; keepdims: fn(Axes) -> Axes; });
    items!(CastOptions {
        rounding: fn(CastOptions, Rounding) -> CastOptions;
        overflow: fn(CastOptions, Overflow) -> CastOptions;
    });
    items!(Rounding { Nearest, Stochastic: Rounding; });
    items!(Overflow { Saturate, Nan: Overflow; });
    // This enum is exhaustive, so a new variant would break a user's `match`.
    let (Transpose::Neither | Transpose::A | Transpose::B | Transpose::Both) = transpose;
    implement! {
        [Destination]: [Threaded + Clone + Debug];
        [Destination]: [for<'a> From<&'a Tensor> + for<'a> From<&'a str>];
        [Axes]: [Data + Eq + Default];
        [CastOptions, Transpose]: [Data + Copy + Eq + Default];
        [Rounding, Overflow]: [Data + Copy + Eq + DeserializeOwned + JsonSchema];
    }
}

/// A vertex with only the required method.
struct Least;

impl Vertex for Least {
    fn compute(&self, _: &mut Worker<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

/// A vertex with every provided method too.
struct Most;

impl Vertex for Most {
    fn compute(&self, _: &mut Worker<'_>) -> Result<(), Fault> {
        Ok(())
    }

    fn workers(&self) -> Workers {
        Workers::One
    }

    fn name(&self) -> String {
        String::new()
    }

    fn instructions(&self) -> Option<u64> {
        None
    }

    fn batch(_: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        Err("")
    }
}

fn vertices<V: Vertex, S: Into<String>>() {
    items!(V {
        compute: fn(&V, &mut Worker<'_>) -> Result<(), Fault>;
        workers: fn(&V) -> Workers;
        name: fn(&V) -> String;
        instructions: fn(&V) -> Option<u64>;
        batch: fn(&mut [(&V, Tile<'_>)], SimdLevel) -> Outcome;
        kernel: fn(&V, FloatMode) -> Result<Kernel, &'static str>;
    });
    let _: [usize; 6] = [WORKERS; WORKERS];
    items!(Workers { One, All: Workers; });
    items!(Outcome { Done: Outcome; Declined: fn(&'static str) -> Outcome; });
    items!(Fault { new: fn(S) -> Fault; });
    implement! {
        [V]: [Send + Sync + 'static];
        [Workers, Outcome]: [Data + Copy + Eq];
        [Fault]: [Threaded + UnwindSafe + RefUnwindSafe + std::error::Error + From<Trap>];
    }
}

fn compute_sets<'a, V, T, H, Once, Each>(_: Connector<'a>)
where
    V: Vertex,
    T: Element,
    H: Handle,
    Once: FnOnce(&mut Connector<'_>) -> V,
    Each: FnMut(&mut Connector<'_>) -> V,
{
    items!(ComputeSet {
        new: fn() -> ComputeSet;
        add<V>: fn(&mut ComputeSet, u32, Once) -> &mut ComputeSet;
        add_on<V>: for<'s> fn(&'s mut ComputeSet, &Tensor, Each) -> &'s mut ComputeSet;
    });
    items!(Connector {
        tile: fn(&Connector<'a>) -> u32;
        input<T>: fn(&mut Connector<'a>, &'static str, &Tensor) -> Input<T>;
        output<T>: fn(&mut Connector<'a>, &'static str, &Tensor) -> Output<T>;
        in_out<T>: fn(&mut Connector<'a>, &'static str, &Tensor) -> InOut<T>;
        align: fn(&mut Connector<'a>, H, usize);
    });
    implement! {
        [ComputeSet]: [Threaded + Default];
        [Connector<'a>]: [Threaded];
    }
}

fn handles<T: Element, H: Handle, R: Readable<T>, W: Writable<T>>(handle: H) {
    items!(Input { len: fn(&Input<T>) -> usize; is_empty: fn(&Input<T>) -> bool; });
    items!(Output { len: fn(&Output<T>) -> usize; is_empty: fn(&Output<T>) -> bool; });
    items!(InOut { len: fn(&InOut<T>) -> usize; is_empty: fn(&InOut<T>) -> bool; });
    // The crate exports no name for the type of a field.
    let field = handle.field();
    let _: (u32, DType, usize) = (field.slot, field.dtype, field.len);
    implement! {
        [H]: [Copy];
        [R, W, Input<T>, Output<T>, InOut<T>]: [Handle];
        [Input<f32>, Output<f32>, InOut<f32>]: [Data];
    }
    fn readable<T, R: Readable<T>>() {}
    fn writable<T, W: Writable<T>>() {}
    let _ = [readable::<T, Input<T>>, readable::<T, Output<T>>, readable::<T, InOut<T>>];
    let _ = [writable::<T, Output<T>>, writable::<T, InOut<T>>];
}

fn workers<'a, T: Element, R: Readable<T>, W: Writable<T>, const N: usize>(worker: &Worker<'a>) {
    items!(Worker {
        id, tile: fn(&Worker<'a>) -> u32;
        rng: for<'s> fn(&'s mut Worker<'a>) -> &'s mut Generator;
        mode: fn(&Worker<'a>) -> FloatMode;
        share: fn(&Worker<'a>, usize) -> Range<usize>;
        load<T>: fn(&mut Worker<'a>, R, usize) -> Result<T, Fault>;
        store<T>: fn(&mut Worker<'a>, W, usize, T) -> Result<(), Fault>;
        load_vector<T, N>: fn(&mut Worker<'a>, R, usize) -> Result<[T; N], Fault>;
        store_vector<T, N>: fn(&mut Worker<'a>, W, usize, [T; N]) -> Result<(), Fault>;
        f32_to_f16: fn(&mut Worker<'a>, f32) -> Result<f16, Fault>;
        add_f16, mul_f16: fn(&mut Worker<'a>, f16, f16) -> Result<f16, Fault>;
        add_f32, mul_f32: fn(&Worker<'a>, f32, f32) -> Result<f32, Fault>;
    });
    // The iterator does not borrow the worker, which the loop's body needs.
    let grains = worker.grains(8_usize, 2_usize);
    let _: Box<dyn Iterator<Item = Range<usize>> + 'static> = Box::new(grains);
    implement! { [Worker<'a>]: [Unpin]; }
}

fn tiles<'a, T: Pod, U: Pod, R: Readable<T>, W: Writable<T>, X: Writable<U>>(_: Tile<'a>) {
    items!(Tile {
        id, first_worker: fn(&Tile<'a>) -> u32;
        mode: fn(&Tile<'a>) -> FloatMode;
        generators: for<'s> fn(&'s mut Tile<'a>) -> &'s mut [Generator; 6];
        input<T>: fn(&Tile<'a>, R) -> &'a [T];
        output<T>: for<'s> fn(&'s mut Tile<'a>, W) -> &'s mut [T];
        output_and_generators<T>:
            for<'s> fn(&'s mut Tile<'a>, W) -> (&'s mut [T], &'s mut [Generator; 6]);
        outputs<T, U>: for<'s> fn(&'s mut Tile<'a>, W, X) -> (&'s mut [T], &'s mut [U]);
    });
    implement! { [Tile<'a>]: [Threaded + Debug]; }
}

fn kernels<T: Element, D: Display>() {
    items!(Kernel {
        new: fn(&'static str) -> Kernel;
        source, fails_with: fn(Kernel, &'static str) -> Kernel;
        define: fn(Kernel, &'static str, D) -> Kernel;
        parameter: fn(Kernel, T) -> Kernel;
        items: fn(Kernel, usize) -> Kernel;
        group: fn(Kernel, u32, u32) -> Kernel;
        generators: fn(Kernel) -> Kernel;
        jumps: fn(Kernel, u32, u64) -> Kernel;
        needs: fn(Kernel, Feature) -> Kernel;
    });
    implement! { [Kernel]: [Data]; }
}

fn cpp_codelets<P: Into<PathBuf>, S: Into<String>>(codelets: &Codelets) {
    items!(CodeletFile {
        new: fn(P) -> CodeletFile;
        include: fn(CodeletFile, P) -> CodeletFile;
        define: fn(CodeletFile, S) -> CodeletFile;
        ipu: fn(CodeletFile, bool) -> CodeletFile;
    });
    items!(Codelets {
        compile: fn(&[CodeletFile], Target) -> Result<Codelets>;
        warnings: fn(&Codelets) -> Vec<Diagnostic>;
        vertex: fn(&Codelets, &str) -> Result<CppVertex>;
    });
    let _: Option<&str> = codelets.names().next();
    items!(CppVertex {
        connect: fn(CppVertex, &str, &Tensor) -> Result<CppVertex>;
        connect_rows: fn(CppVertex, &str, &[Tensor]) -> Result<CppVertex>;
        set: fn(CppVertex, &str, f64) -> Result<CppVertex>;
        set_values: fn(CppVertex, &str, &Array) -> Result<CppVertex>;
        add_to: fn(&CppVertex, &mut ComputeSet, u32) -> Result<()>;
        add_on: fn(&CppVertex, &mut ComputeSet, &Tensor) -> Result<()>;
    });
    implement! {
        [CodeletFile]: [Data + Eq];
        [Codelets, CppVertex]: [Threaded + Clone + Debug];
    }
}

#[test]
fn device_kinds_keep_their_order() {
    use DeviceKind::{Cpu, Gpu, IntegratedGpu, Other};
    assert!([Cpu, Other, IntegratedGpu, Gpu].is_sorted());
}
