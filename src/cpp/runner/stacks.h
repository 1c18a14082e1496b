// How deep each worker's stack goes in a checked run.
#pragma once

#include "report.h"

// A host's frames are larger than a chip's, so less than this says nothing.
constexpr u64 notable_depth = 2048;

struct Depth {
  u64 bytes, code;
};
static Depth deepest[workers];

// For a hook that the instruction before `code` called.
ALWAYS_INLINE void note_stack(u64 code) {
  const u64 depth = stack_of(worker) + stack_size - u64(__builtin_frame_address(0));
  if (depth > deepest[worker].bytes && depth < stack_size) deepest[worker] = {depth, code};
}

static void report_stack() {
  if (deepest[worker].bytes >= notable_depth) {
    Record record = record_of(Event::Stack);
    record.size = deepest[worker].bytes;
    record.frames[0] = code_address(deepest[worker].code - 1);
    send_record(record);
  }
  deepest[worker] = {};
}
