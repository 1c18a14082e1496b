// Decoded instructions, and the registers that they work on.
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include <utility>

#include <tilesim/isa/unit.h>

#include "../workers.h"

using u16 = uint16_t;
using tilesim::isa::Pair;
using tilesim::isa::Quad;
using tilesim::isa::Unit;

// After the slots that tilesim knows come those of a broadcast, and of a bundle's second result.
constexpr unsigned spread_slot = SINK_SLOT + 4, result_slot = spread_slot + 4;
constexpr unsigned slot_count = result_slot + 4;

// Its value is that of the slots at `from` plus `constant`, so registers and immediates are one
// case. A register that ignores writes has a `to` that nothing reads.
struct Operand {
  u8 from, to, count, broadcast;
  u32 constant;
};
static_assert(sizeof(Operand) == sizeof(u64), "tilesim packs one into a word");

// The segment that one of an instruction's addresses was in last. `places` counts the aligned
// addresses that an access can start at, and is 0 while it is closed.
struct Port {
  u32 begin, places;
  u8 *host;
};

struct Registers;
struct Op;
using Handler = void (*)(Registers &, Op &);

// What the scheduler and the checker must know of a mnemonic.
enum class Class : u8 { arithmetic, load, store, branch, control };

struct Op {
  Handler run;
  Operand operands[sizeof Assembled::operands / sizeof(u64)];
  Port ports[3];
  // The aux half of a bundle writes to `result_slot`, and this is where that goes afterwards.
  Operand result;
  Handler after_broadcast;
  u32 address, code;
  u64 issues, cycles;
  Class kind;
  u8 turns, operand_count;
  u8 written;  // A bit for each operand that it changes.
  u8 unread;   // And for each that it only writes.
  bool is_bundled, ends_bundle;
  bool is_signal;  // Whether the rule for races takes its access for a volatile one.
};

struct Registers {
  alignas(16) u32 slots[slot_count];
  Unit *unit;
  u32 next;           // The address of the next instruction.
  u32 repeats, body;  // The passes and the bundles of a `rpt` that has just issued.
  u32 weights_address;
  bool is_twin;  // See marks.h.
};

enum class Waiting : u8 { for_nothing, for_any_worker, for_all_workers };

// A worker, or the supervisor.
struct Context : Registers {
  u64 cycle;  // The first at which it can issue again.
  u64 first_cycle, last_cycle;
  bool is_running;
  Waiting waiting;
  u32 fp8_format, fp8_scale;
};

static Context contexts[workers + 1];
static Context &supervisor = contexts[SUPERVISOR];
// Whose instruction is issuing. In inline assembly a supervisor runs as one of the workers.
static Context *context;
static Op *issuing;
static bool is_inline;

static unsigned id_of(const Context &of) { return &of - contexts; }

template <class T> ALWAYS_INLINE T read(const Registers &r, const Operand &operand) {
  if constexpr (sizeof(T) <= sizeof(u32)) {
    return r.slots[operand.from] + operand.constant;
  } else {
    T value;
    memcpy(&value, r.slots + operand.from, sizeof value);
    return value;
  }
}

template <class T> ALWAYS_INLINE void write(Registers &r, const Operand &operand, T value) {
  static_assert(sizeof value >= sizeof(u32));
  memcpy(r.slots + operand.to, &value, sizeof value);
}

ALWAYS_INLINE u32 word(const Registers &r, const Op &op, unsigned position) {
  return read<u32>(r, op.operands[position]);
}

// Ends the vertex with a crash or a refusal.
[[noreturn]] __attribute__((format(printf, 2, 3))) static void fail(u64 event, const char *format,
                                                                    ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  Record record = record_of(event);
  record.detail = NONE;
  stop(record, message);
}
