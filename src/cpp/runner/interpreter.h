// The part of the runner that runs tile assembly. It is built in only for programs that have some.
#pragma once

#include "assembly/statement.h"
#include "assembly/vertex.h"

static void start_interpreter() {
  reserve(private_bytes, u64(private_memory));
  // An instruction's code must not pass for the low half of an address in a codelet file.
  const auto is_taken = [](u32 begin) {
    for (const Library *library = libraries; library < libraries + library_count; ++library) {
      if (u32(library->end - begin) <= MAX_CODES + (library->end - library->base)) return true;
    }
    return false;
  };
  for (assembly_codes = MAX_CODES; is_taken(assembly_codes);) assembly_codes += MAX_CODES;
  issuing_code = [] { return issuing ? issuing->code : 0; };
}

// All that a vertex can change, as it was before.
struct Snapshot {
  struct Part {
    void *at;
    size_t size;
  };
  List<Part> parts;
  u8 *bytes;
  size_t size, capacity;

  void keep(void *at, size_t more) {
    if (size + more > capacity)
      bytes = (u8 *)allocated(realloc(bytes, capacity = 2 * (size + more)));
    memcpy(bytes + size, at, more);
    size += more;
    parts.add({at, more});
  }

  void take(const Job &work) {
    parts.count = size = 0;
    for (const Span *span = first_span(work); span < end_span(work); ++span) {
      if (span->access != Access::ReadOnly) keep(table<u8>(span->begin), span->size);
      if (span->contents) keep(table<u8>(span->contents), span->size);
    }
    keep(table<u8>(work.generators), workers * sizeof *generators);
    keep(&request.print_room, sizeof request.print_room);
    enter_tile(work.tile);
    save_resident();
    keep(resident, sizeof(Tile) + globals_size);
    if (!work.code) return;
    switch_job(&work);
    Code &own = code_of(work);
    if (own.variable_bytes()) keep(variables_of(own), own.variable_bytes());
    switch_job(nullptr);
  }

  // Inputs that are as they were are left alone, since other runners may be reading them.
  void restore() {
    const u8 *from = bytes;
    leave_tile();
    for (const Part &part : parts) {
      if (memcmp(part.at, from, part.size)) memcpy(part.at, from, part.size);
      from += part.size;
    }
  }
};

static const Job *run_once(const Job *first, const Job *end) {
  if (first->code) return run_assembly(first, end);
  const Job *next = run_together(first, end);
  report_statement_cycles();
  return next;
}

// A load that runs ahead may touch what another worker writes, which is a race only if the value is
// used. By the time that the other store shows this, the value has been passed on unmarked. So the
// vertex runs a second time from the same state, with the suspect loads marked from the start.
static const Job *run_jobs(const Job *first, const Job *end) {
  if (!can_race(*first) || !first->mappings) return run_once(first, end);
  static Snapshot snapshot;
  snapshot.take(*first);
  suspects.count = 0;
  const Job *next = run_once(first, end);
  if (!suspects.count) return next;
  sort_suspects();
  snapshot.restore();
  is_replaying = true;
  run_once(first, end);
  is_replaying = false;
  return next;
}
