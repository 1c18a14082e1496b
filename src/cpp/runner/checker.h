// Judges each access of an instrumented codelet.
#pragma once

#include <tilesim/isa/unit.h>

#include "libraries.h"
#include "races.h"
#include "stacks.h"
#include "strays.h"

// Room for a visit to each word of the files' globals, and then of the job's spans.
static Visit *visits;
static u64 visits_size, globals_words;
static bool follows_races, inputs_change;

static u64 words_of(const Library &library) { return library.globals_size / 4 + 2; }

static bool can_race(const Job &work) {
  using namespace tilesim::detail;
  return is_checked() && (work.kind == all_workers || (work.kind == supervisor && work.code));
}

// Before a vertex runs, or several of one worker each.
static void begin_checking(const Job &first) {
  follows_races = can_race(first);
  if (!follows_races) return;
  globals_words = 0;
  for (unsigned i = 0; i < library_count; ++i) globals_words += words_of(libraries[i]);
  u64 end = 0;
  for (const Span *span = first_span(first); span < end_span(first); ++span) {
    if (span->offset + span->size > end) end = span->offset + span->size;
  }
  const u64 size = (globals_words + end / 4 + 1) * sizeof(Visit);
  if (size > visits_size) {
    if (visits) munmap(visits, visits_size);
    visits = (Visit *)reserve(visits_size = 2 * size);
  }
  inputs_change = false;
  begin_races();
}

ALWAYS_INLINE Visit &visit_at(const Region &region, u64 word) {
  return *(Visit *)(region.visits + word * (sizeof(Visit) / 4));
}

static Region region_of(u64 begin, u64 size, u64 first_visit) {
  if (!follows_races) return {begin, size};
  return {begin, size, 0, u64(visits + first_visit) - begin / 4 * sizeof(Visit)};
}

static Region region_of(const Span &span) {
  Region region = region_of(span.begin, span.size, globals_words + span.offset / 4);
  if (span.contents) region.contents = u64(table<u8>(span.contents)) - span.begin;
  if (span.access == Access::ReadOnly || (span.access == Access::Input && !inputs_change))
    region.visits = 0;
  return region;
}

static bool is_input(const Span *span) {
  return span && (span->access == Access::Input || span->access == Access::ChangingInput);
}

// Inputs are followed for races only once the vertex has stored to one.
static void follow_inputs() {
  if (!follows_races || inputs_change) return;
  inputs_change = true;
  close_windows();
}

// Memory outside the arena that a codelet may touch: its stacks, its globals, and the libraries'.
static bool host_memory_at(u64 address, Region &found) {
  const auto is_in = [&](Region region) { return (found = region).holds(address); };
  for (unsigned i = 0; i < workers; ++i) {
    if (is_in({stack_of(i), stack_size})) return true;
  }
  for (u64 i = 0, first_visit = 0; i < library_count; first_visit += words_of(libraries[i++])) {
    if (is_in(region_of(libraries[i].globals, libraries[i].globals_size, first_visit))) return true;
  }
  // The first page is left to fault, so that a null pointer reads as one.
  if (is_in({0, 4096}) || is_in({u64(&errno) - 256, 512})) return true;
  // The builtins draw from it.
  if (is_in({u64(tilesim_unit()->generator), 2 * sizeof(u64)})) return true;
  extern char end;
  if (is_in({u64(&end), u64(sbrk(0)) - u64(&end)})) return true;
  for (unsigned i = 0; i < library_count; ++i) {
    // A window over the whole file would hide its globals.
    const Library &library = libraries[i];
    if (is_in({library.base, library.globals - library.base})) return true;
  }
  for (const Image &image : images) {
    if (is_in({image.begin, image.size})) return true;
  }
  return false;
}

// Both sanitisers may announce one access.
static void find_misaligned(u64 code, u64 address, u64 alignment) {
  static u64 last_address, last_turn;
  if (address == last_address && turn == last_turn) return;
  last_address = address, last_turn = turn;
  Record &record = finding_for(Event::Misaligned, code, span_at(address), address);
  if (!record.count) record.size = alignment, add_frames(record);
  count_in(record, address, address, 1);
}

static void find_unwritten(u64 code, const Span *span, const u8 *contents, u64 address, u64 end) {
  while (address < end) {
    const u64 from = address;
    if (contents[address++] == Content::Fresh) continue;
    // An element counts once, whichever of its bytes are at fault.
    const auto element_end = [&](u64 at) {
      return span->begin + (element_at(span, at) + 1) * span->element_size;
    };
    address = element_end(from);
    while (address < end && contents[address] == contents[from]) address = element_end(address);
    const u64 event = contents[from] == Content::Stale ? Event::StaleOutput : Event::Uninitialised;
    find(event, code, span, from, address - from);
  }
}

// Those of the bytes from `begin` to `end` that are in `word`.
ALWAYS_INLINE Bytes bytes_in(u64 word, u64 begin, u64 end) {
  Bytes bytes = whole_word;
  if (word < begin) bytes <<= 8 * (begin - word);
  if (word + 4 > end) bytes &= whole_word >> 8 * (word + 4 - end);
  return bytes;
}

// Adds an access to the visits to its words, before its contents change.
static void visit_words(u64 code, bool stores, const Region &region, u64 begin, u64 end) {
  for (u64 word = begin / 4 * 4; word < end; word += 4) {
    Visit &visit = visit_at(region, word);
    if (!enter_quickly(visit, word)) revisit(visit, word, !stores);
    const Bytes bytes = bytes_in(word, begin, end);
    if (!stores) {
      mark_load(visit, code, bytes);
      continue;
    }
    const Bytes unwritten = region.contents ? *(u32 *)(region.contents + word) & bytes : 0;
    mark_store(visit, code, word, bytes, unwritten);
    if (manner_of(turn) != plain) release(visit, word);
  }
}

// The whole judgement of an access, which may run from one region into the next. Without a
// `window` to open, it needs no alignment.
NEVER_INLINE void judge(u64 code, bool stores, u64 address, u64 size, Window *window = nullptr) {
  if (!job) return;
  if (!is_checked()) {
    // The file is instrumented only so that its workers take turns.
    if (window) window->quiet_size = window->region.size = NONE;
    return;
  }
  note_stack(code);
  if (window && address % alignment_of(size) && span_at(address))
    find_misaligned(code, address, alignment_of(size));

  bool is_fenced = false;
  for (u64 at = address, left = size, piece; left; at += piece, left -= piece) {
    const Span *span = span_at(at);
    if (span && stores && span->access == Access::ReadOnly) stop_out_of_bounds(true, at, size);
    const bool writes_input = stores && is_input(span);
    if (writes_input) follow_inputs(), window = nullptr;
    Region region;
    if (span) {
      region = region_of(*span);
    } else if (!host_memory_at(at, region)) {
      piece = stray(code, stores, at, left);
      continue;
    }
    const u64 room = region.begin + region.size - at;
    piece = left < room ? left : room;

    if (region.visits) {
      if (stores && follows_fence[worker]) {
        follows_fence[worker] = false;
        if ((is_fenced = !stores_signals[worker])) begin_turn(fenced);
      }
      visit_words(code, stores, region, at, at + piece);
    }
    if (region.contents) {
      if (stores) memset((u8 *)(region.contents + at), Content::Fresh, piece);
      else find_unwritten(code, span, (u8 *)region.contents, at, at + piece);
    }
    if (writes_input) find(Event::InputWritten, code, span, at, piece);
    if (!window) continue;
    open_window(*window, region, size);
    if (region.visits && !region.contents && !stores && piece == size)
      quieten_for_turn(*window, address);
  }
  if (is_fenced) begin_turn();
}

// An access of a common size. This is all that most accesses need.
template <unsigned Size, bool Stores>
ALWAYS_INLINE void on_access(u64 code, u64 address, Window &window) {
  const auto slowly = [&] { judge(code, Stores, address, Size, &window); };
  const Region &region = window.region;
  // Rotating puts a misaligned address far outside the window.
  constexpr unsigned shift = __builtin_ctz(alignment_of(Size));
  const u64 offset = address - region.begin;
  if ((offset >> shift | offset << (64 - shift) % 64) >= region.size) return slowly();

  constexpr unsigned words = (Size + 3) / 4;
  const u64 first = Size < 4 ? address / 4 * 4 : address;
  const Bytes bytes =
      Size < 4 ? whole_word >> 8 * (4 - Size) % 32 << 8 * (address % 4) : whole_word;
  u32 *contents = (u32 *)(region.contents + first);
  const bool has_contents = region.contents;
  if (!Stores && has_contents) {
    for (unsigned i = 0; i < words; ++i) {
      if (contents[i] & bytes) return slowly();
    }
  }
  if (region.visits) {
    if (Stores && follows_fence[worker]) return slowly();
    Visit *visits = &visit_at(region, first);
    for (unsigned i = 0; i < words; ++i) {
      if (!enter_quickly(visits[i], first + 4 * i)) return slowly();
    }
    for (unsigned i = 0; i < words; ++i) {
      const Bytes unwritten = Stores && has_contents ? contents[i] & bytes : 0;
      if (Stores) mark_store(visits[i], code, first + 4 * i, bytes, unwritten);
      else mark_load(visits[i], code, bytes);
    }
  }
  if (Stores && has_contents) {
    static_assert(Content::Fresh == 0);
    for (unsigned i = 0; i < words; ++i) contents[i] &= ~(bytes * 0xff);
  }
}

template <unsigned Size, bool Stores> ALWAYS_INLINE void on_access(u64 code, u64 address) {
  Window *windows = tilesim_windows[Stores][__builtin_ctz(Size)];
  on_access<Size, Stores>(code, address, windows[code / 4 % window_count]);
}

// A volatile or atomic access, once the other workers have had their turns.
static void judge_signal(u64 code, Manner manner, u64 address, u64 size, bool loads, bool stores) {
  if (!job || !is_checked()) return;
  const Span *span = span_at(address);
  if (span && address % alignment_of(size)) find_misaligned(code, address, alignment_of(size));
  if (stores && is_input(span)) follow_inputs();
  Region region{};
  if (span) region = region_of(*span);
  else if (!host_memory_at(address, region)) region = {};
  if (region.visits) {
    for (u64 word = address / 4 * 4; loads && word < address + size; word += 4) {
      if (word < region.begin + region.size) acquire(visit_at(region, word));
    }
    stores_signals[worker] |= stores;
    begin_turn(manner);
  }
  if (loads) judge(code, false, address, size);
  if (stores) judge(code, true, address, size);
  if (region.visits) begin_turn();
}
