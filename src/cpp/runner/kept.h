// Looks for pointers into a vertex's spans that outlast it. src/backend/cpp/kept.rs says why.
#pragma once

#include "findings.h"

static void note_pointer(u64 pointer, bool is_in_globals) {
  if (pointer - ARENA_BASE >= request.arena_size) return;
  // A pointer may be one past the end.
  for (const Span *span = span_after(pointer); span-- > first_span() && span->reach >= pointer;) {
    if (pointer - span->begin > span->size) continue;
    finding_for(Event::Kept, is_in_globals, span, pointer).detail = is_in_globals;
  }
}

// Code for the chip may keep a pointer in 32 bits. Among much data, some word would look like one.
constexpr u64 most_bytes_with_narrow_pointers = 1024;

static void find_pointers(u64 begin, u64 size, bool is_in_globals) {
  const bool may_be_narrow = is_in_globals || size <= most_bytes_with_narrow_pointers;
  for (u64 at = (begin + 3) / 4 * 4; at + 4 <= begin + size; at += 4) {
    if (may_be_narrow) note_pointer(*(u32 *)at, is_in_globals);
    if (at + 8 > begin + size) continue;
    u64 pointer;
    memcpy(&pointer, (void *)at, sizeof pointer);
    note_pointer(pointer, is_in_globals);
  }
}

static void find_kept_pointers() {
  for (const Library *library = libraries; library < libraries + library_count; ++library)
    find_pointers(library->globals, library->globals_size, true);
  for (const Span *span = first_span(); span < end_span(); ++span) {
    if (span->may_hold_pointers) find_pointers(span->begin, span->size, false);
  }
}
