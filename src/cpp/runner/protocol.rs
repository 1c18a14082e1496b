//! What tilesim and the runner say to each other.
//!
//! The runner's standard input is a socket, for requests and records. Its standard output is the
//! arena: the memory that both processes map. An address is one that the arena has in the runner.

use bytemuck::{Pod, Zeroable};
use tilesim_codelets::num::{DType, FloatMode, Fp8};

/// Declares each item for Rust, and for C++ in [`HEADER`]. Every field is one or more 64-bit words,
/// so the two compilers cannot lay a structure out differently.
macro_rules! protocol {
    (
        constants { $($(#[$constant_doc:meta])* $constant:ident = $value:literal;)* }
        enums { $($(#[$enum_doc:meta])* $enum:ident {
            $($(#[$variant_doc:meta])* $variant:ident $(= $number:literal)?,)*
        })* }
        structs { $($(#[$struct_doc:meta])* $struct:ident {
            $($(#[$field_doc:meta])* $field:ident $([$len:literal])?,)*
        })* }
    ) => {
        $($(#[$constant_doc])* pub const $constant: u64 = $value;)*
        $(
            $(#[$enum_doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $enum { $($(#[$variant_doc])* $variant $(= $number)?,)* }

            impl TryFrom<u64> for $enum {
                type Error = ();

                fn try_from(number: u64) -> Result<Self, ()> {
                    [$(Self::$variant),*].into_iter().find(|&known| known as u64 == number).ok_or(())
                }
            }
        )*
        $(
            $(#[$struct_doc])*
            #[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
            #[repr(C)]
            pub struct $struct { $($(#[$field_doc])* pub $field: words!($($len)?),)* }
        )*

        /// The runner's `protocol.h`.
        pub const HEADER: &str = concat!(
            "#pragma once\n#include <stdint.h>\n",
            $("constexpr uint64_t ", stringify!($constant = $value), ";\n",)*
            $(
                "struct ", stringify!($enum), " { enum : uint64_t { ",
                $(stringify!($variant $(= $number)?), ", ",)* "}; };\n",
            )*
            $(
                "struct ", stringify!($struct), " { ",
                $("uint64_t ", stringify!($field $([$len])?), "; ",)* "};\n",
            )*
        );
    };
}

macro_rules! words {
    () => {
        u64
    };
    ($len:literal) => {
        [u64; $len]
    };
}

protocol! {
    constants {
        /// Fixed, so that addresses repeat from run to run, and low, so that they fit 32 bits as on
        /// a chip.
        ARENA_BASE = 0x10000000;
        /// No job, or no span.
        NONE = 0xffffffffffffffff;
        /// An access further than this from every field would leave the tile's memory, which a chip
        /// does not survive. Grade: inferred.
        NEAR = 0x80000;
        /// A code address has its library's position plus one from this bit on, and its offset below.
        LIBRARY_SHIFT = 48;
        /// In place of a library, in the code address of an instruction of assembly. Such an address
        /// has a number below `MAX_CODES`, which tilesim gives to each word that it assembles.
        ASSEMBLY = 0xffff;
        MAX_CODES = 0x10000000;
        /// In place of a worker.
        SUPERVISOR = 6;

        /// Tile addresses, as assembly sees them. Code lies below all the rest. Grade: source for the
        /// C600, from `TILE_BEGIN` on.
        IMAGE_END = 0x40000;
        TILE_BEGIN = 0x4c000;
        INTERLEAVED_BEGIN = 0x80000;
        TILE_END = 0xe8000;
        /// Unused tile addresses between fields, where there is room.
        FIELD_GAP = 256;

        /// Where the interpreter keeps registers. `$m0` is in slot 0.
        WORKER_BASE_SLOT = 12;
        VERTEX_BASE_SLOT = 13;
        AUX_SLOT = 64;
        /// Four slots that stay zero, and four that nothing reads.
        ZERO_SLOT = 128;
        SINK_SLOT = 132;
    }

    enums {
        /// The bits of [`Request::mode`].
        Mode {
            Inv = 1,
            Div0 = 2,
            Oflo = 4,
            Esr = 8,
            Nanoo = 16,
            Check = 32,
            Count = 64,
        }
        Access {
            /// Row pointers.
            ReadOnly,
            Input,
            /// An input that overlaps something writable.
            ChangingInput,
            Writable,
            /// An earlier vertex's, to which a pointer has been kept.
            Kept,
        }
        /// What the checker knows of a byte. The lowest bit says that a load of it is a finding.
        Content {
            Fresh = 0,
            Unset = 1,
            /// A byte of an `Output` that only an earlier step wrote.
            Stale = 3,
        }
        /// The `detail` of an [`Event::FloatTrap`].
        Trap {
            Invalid,
            DivisionByZero,
            Overflow,
        }
        /// Which part of a register is in every lane.
        Spread {
            Whole,
            Word,
            Low,
            High,
        }
        /// The `address` of an [`Event::NeverSet`] that is about no register.
        Unset {
            Accumulators = 256,
            Stack,
        }
        Event {
            Done,
            Text,
            /// The runner waits for a [`CodeHeader`], of the linked code with the number `detail`.
            NeedsCode,
            /// Likewise, of the `asm` statement in the text. `detail` says whether it is a
            /// supervisor's.
            NeedsStatement,
            /// An instruction issued in cycle `count`. The text has pairs of 32-bit words: each slot
            /// that changed, with the accumulators from `ZERO_SLOT` on, and its value.
            Trace,
            /// A job took `size` cycles. `detail` says whether its C++ took more.
            VertexCycles,
            /// The text is a list of [`OpCycles`].
            InstructionCycles,
            AwaitsDebugger,
            /// There is a pointer into a span. `detail` says whether it is in a global.
            Kept,
            /// A worker's stack was `size` bytes deep.
            Stack,
            Race,
            LoadRace,
            SubwordRace,
            Uninitialised,
            StaleOutput,
            Misaligned,
            InputWritten,
            OverRead,
            OverWrite,
            /// Assembly used the register in the slot `address`, which nothing had set.
            NeverSet,
            /// After this one, and any below, the runner exits.
            OutOfBounds,
            /// Assembly's access at the tile address `detail` is not aligned.
            Unaligned,
            Signalled,
            StackOverflow,
            Failed,
            FloatTrap,
            Refused,
            Interrupted,
            CannotLoad,
            /// Never sent: the runner ended with no word of why.
            Vanished,
        }
    }

    structs {
        /// Memory that a vertex may touch. A job's spans are sorted by `begin`.
        Span {
            begin,
            size,
            /// The greatest end of this span and those before it.
            reach,
            access,
            element_size,
            /// Where it lies among the job's bytes when the gaps between spans are left out.
            offset,
            /// The address of a [`Content`] for each byte, or 0 if all are fresh.
            contents,
            /// Whether to look in it for pointers when the vertex ends.
            may_hold_pointers,
        }
        /// One vertex. The jobs of a tile follow each other.
        Job {
            id,
            tile,
            library,
            entry,
            kind,
            first_worker,
            object,
            generators,
            spans,
            span_count,
            /// A bit for each worker in which a debugger is to stop.
            chosen_workers,
            /// The relays of its tile, and the table that they take their shapes from.
            relays,
            relay_count,
            shapes,
            /// Where assembly finds its memory, by ascending tile address. 0 if it has no assembly.
            mappings,
            mapping_count,
            /// For a vertex that is all assembly, the number of its code from 1 on, and the tile
            /// address of its state. Its `entry` is then a tile address too.
            code,
            state,
            /// A bit for each worker whose instructions are traced, and then the supervisor.
            traced,
        }
        /// A range of tile addresses, and its place in the arena.
        Mapping {
            address,
            size,
            host,
        }
        /// After it come the mnemonics that the code uses, each ended by a zero byte, then `count` of
        /// [`Assembled`], and then `size` bytes of memory.
        CodeHeader {
            base,
            size,
            /// The address from which the bytes may be written.
            writable,
            /// The address at which an `asm` statement ends.
            end_of_code,
            first_code,
            max_repeats,
            names_size,
            count,
        }
        Assembled {
            address,
            /// A position among the mnemonics.
            name,
            is_bundled,
            operand_count,
            /// From the lowest byte on: the slots that it is read from and written to, its words,
            /// its [`Spread`], and a constant of 32 bits.
            operands[5],
        }
        OpCycles {
            code,
            issues,
            cycles,
        }
        /// Elements that the runner brings to a field's copy before the tile's vertices run.
        Relay {
            source,
            copy,
            /// A position among the shapes.
            shape,
        }
        /// Planes, rows and columns, with their strides in bytes.
        RelayShape {
            element_size,
            /// Whether the elements go back after the tile's vertices have run.
            is_written,
            lens[3],
            source_strides[3],
            copy_strides[3],
        }
        /// How far a runner has come. tilesim reads it while the runner works.
        Progress {
            /// The first of the jobs that are running together.
            started,
            job,
            worker,
        }
        Request {
            arena_size,
            mode,
            /// How often the mode has been set.
            mode_changes,
            jobs,
            job_count,
            progress,
            /// Text past this many bytes would be dropped anyway.
            print_room,
        }
        /// `length` bytes of text follow a record.
        Record {
            event,
            job,
            worker,
            length,
            span,
            /// Of the first access that the record stands for.
            address,
            size,
            /// The number of elements in all those accesses, and the bytes that they lie between.
            count,
            lowest,
            highest,
            /// A signal's number, a trap, a refusal's site, whether an access out of bounds was a
            /// store, or the address of the other part in a race of parts.
            detail,
            /// Of a race: the worker that stores the other value, or what `worker` loads.
            other_worker,
            other_code,
            /// What the other worker and this one left in the word.
            values[2],
            /// Code addresses, the innermost first.
            frames[16],
        }
    }
}

pub fn mode_bits(mode: FloatMode, check: bool) -> u64 {
    let switches = [
        (mode.inv, Mode::Inv),
        (mode.div0, Mode::Div0),
        (mode.oflo, Mode::Oflo),
        (mode.esr, Mode::Esr),
        (mode.nanoo, Mode::Nanoo),
        (check, Mode::Check),
    ];
    switches.into_iter().filter(|(on, _)| *on).map(|(_, bit)| bit as u64).sum()
}

/// How every field but a single state value is stored in its vertex.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Pointer {
    address: u64,
    count: u32,
    /// For FP8: the format in bit 7, and the scale in bits 5 to 0.
    metadata: u32,
}

impl Pointer {
    pub fn new(address: u64, count: usize, dtype: DType) -> Self {
        let metadata = match dtype {
            DType::F8 { format, scale } => {
                u32::from(format == Fp8::F143) << 7 | scale as u32 & 0x3f
            }
            _ => 0,
        };
        Self { address, count: count as u32, metadata }
    }
}

impl Event {
    /// Whether the runner exits after it.
    pub fn is_fatal(self) -> bool {
        self as u64 >= Self::OutOfBounds as u64
    }
}

impl Record {
    pub fn event(&self) -> Event {
        self.event.try_into().unwrap_or(Event::Vanished)
    }
}

/// The number of the word of assembly that a code address stands for.
pub fn assembly_code(code: u64) -> Option<u64> {
    (code >> LIBRARY_SHIFT == ASSEMBLY).then_some(code % MAX_CODES)
}

/// The library and the offset of a code address.
pub fn split_code(code: u64) -> Option<(usize, u64)> {
    let library = (code >> LIBRARY_SHIFT).checked_sub(1)?;
    Some((library as usize, code & ((1 << LIBRARY_SHIFT) - 1)))
}
