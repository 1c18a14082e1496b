// What tilesim and the runner say to each other. protocol.rs is the other side.
#pragma once

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;
using tilesim::detail::workers;

// Standard input is a socket, for requests and records. Standard output is the arena: the memory
// that both processes map.
static int channel_descriptor, arena_descriptor;
// Fixed, so that addresses repeat from run to run, and low, so that they fit 32 bits as on a chip.
constexpr u64 arena_base = 0x10000000;

enum Mode : u64 { inv = 1, div0 = 2, oflo = 4, esr = 8, nanoo = 16, check = 32 };
enum Access : u64 { read_only, tensor_input, tensor_output, vertex_state, unwatched };

// A stale element is one of an `Output` that only an earlier step wrote.
enum Content : u8 { unset, fresh, stale };

// Memory that a vertex may touch. A job's spans are sorted by `begin`.
struct Span {
  u64 begin, size;
  u64 reach;  // The greatest end of this span and those before it.
  u64 access;
  u64 shift;         // Of the element size.
  Content *written;  // One for each element; null if all are fresh.
};

// One vertex. The jobs of a tile follow each other.
struct Job {
  u64 id, tile, library, entry, kind, first_worker;
  void *object;
  u64 (*generators)[2];
  const Span *spans;
  u64 span_count;
};

struct Progress {
  volatile u64 started;  // The first of the jobs that are running together.
  volatile u64 job, worker;
};
constexpr u64 no_job = ~u64(0);

struct Request {
  u64 arena_size, mode;
  const Job *jobs;
  u64 job_count;
  Progress *progress;
  int64_t print_room;  // Text past this many bytes would be dropped anyway.
};

enum Event : u64 {
  done,
  text,
  race,
  subword_race,
  uninitialised,
  stale_output,
  misaligned,
  input_written,
  // After one of these the runner exits.
  out_of_bounds,
  signalled,
  stack_overflow,
  failed,
  float_trap,
  refused,
  interrupted,
  cannot_load,
};

constexpr unsigned frame_count = 16;
constexpr u64 no_span = ~u64(0);

// `length` bytes of text follow a record. A code address is `library + 1 << 48 | offset`.
struct Record {
  u64 event, job, worker, length;
  u64 count, span, address, size, detail;
  u64 other_worker, other_code, other_value, value;
  u64 frames[frame_count];
};
