// What tilesim is told of the instructions that ran: their cycles, and a trace.
#pragma once

#include "context.h"

static List<Op *> counted_ops;

static bool counts_cycles() { return request.mode & Mode::Count && !is_replaying; }

static void count(Op &op, u64 issues, u64 cycles) {
  if (!op.issues && issues) counted_ops.add(&op);
  op.issues += issues;
  op.cycles += cycles;
}

static void report_cycles(u64 id, u64 cycles, bool is_lower_bound) {
  if (!counts_cycles()) return;
  Record record = record_of(Event::VertexCycles);
  record.job = id;
  record.size = cycles;
  record.detail = is_lower_bound;
  send_record(record);
}

static void report_counted_ops() {
  constexpr unsigned most = 256;
  OpCycles counts[most];
  while (counted_ops.count) {
    unsigned taken = 0;
    for (; taken < most && counted_ops.count; ++taken) {
      Op &op = *counted_ops[--counted_ops.count];
      counts[taken] = {call_before(op.code), op.issues, op.cycles};
      op.issues = op.cycles = 0;
    }
    send_record(record_of(Event::InstructionCycles), (char *)counts, taken * sizeof *counts);
  }
}

static bool is_traced() { return job->traced >> id_of(*context) & 1 && !is_replaying; }

// All that a trace shows the changes to, with the accumulators after the registers.
struct Traced {
  static constexpr unsigned accumulators = sizeof Unit::accumulators / sizeof(u32);
  u32 words[ZERO_SLOT + accumulators];

  Traced() : words() {
    memcpy(words, context->slots, ZERO_SLOT * sizeof(u32));
    if (context->unit) memcpy(words + ZERO_SLOT, context->unit->accumulators, 4 * accumulators);
  }
};

static void trace(const Op &op, u64 cycle, const Traced &before) {
  // A line counts as far shorter than it is, since a trace is asked for.
  constexpr size_t line_size = 16;
  if (!has_print_room()) return;
  const Traced after;
  u32 changes[2 * sizeof after.words / sizeof(u32)], *end = changes;
  for (u32 i = 0; i < sizeof after.words / sizeof(u32); ++i) {
    if (after.words[i] != before.words[i]) *end++ = i, *end++ = after.words[i];
  }
  Record record = record_of(Event::Trace);
  record.frames[0] = call_before(op.code);
  record.count = cycle;
  send_record(record, (char *)changes, (end - changes) * sizeof(u32));
  take_print_room(line_size);
}
