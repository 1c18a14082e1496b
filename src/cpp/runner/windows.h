// Each instruction's window: the region that it touched last, which is nearly always the one that
// it touches next.
#pragma once

#include "memory.h"

// A stretch of memory that a codelet may touch, and where the checker keeps what it knows of it.
struct Region {
  u64 begin, size;
  u64 contents;  // Add an address to get that of its `Content`. 0 if all are fresh.
  u64 visits;    // Likewise, for `visit_at`. 0 if there can be no race.

  bool holds(u64 address) const { return address - begin < size; }
};

// Its sizes count the aligned places that an access can start at, and are 0 while it is closed.
struct alignas(64) Window {
  // Where an access needs nothing done at all. tilesim/quiet.h tests this without a call.
  u64 quiet_begin, quiet_size;
  Region region;
};

// For loads and stores, of each size from 1 to 16 bytes. Instructions may share a window.
constexpr unsigned window_count = 256;
extern "C" {
Window tilesim_windows[2][5][window_count];
}
static_assert(sizeof(Window) == 64 && window_count == 256, "tilesim/quiet.h counts on these");

static List<Window *> open_windows, quiet_for_turn;

static void end_quiet_turn() {
  for (Window *window : quiet_for_turn) window->quiet_size = 0;
  quiet_for_turn.count = 0;
}

static void close_windows() {
  for (Window *window : open_windows) window->quiet_size = window->region.size = 0;
  open_windows.count = 0;
}

// The chip asks at most 8 bytes of an ordinary load or store.
constexpr u64 alignment_of(u64 size) { return size < 8 ? size : 8; }

static void open_window(Window &window, Region region, u64 size) {
  const u64 alignment = alignment_of(size), end = region.begin + region.size;
  region.begin = (region.begin + alignment - 1) / alignment * alignment;
  if (region.begin + size > end) return;
  region.size = (end - size - region.begin) / alignment + 1;
  if (!window.region.size) open_windows.add(&window);
  window.region = region;
  if (region.contents || region.visits) return;
  window.quiet_begin = region.begin;
  window.quiet_size = region.size;
}

// A loop loads a vertex's state again and again, and only the first load of a turn tells anything.
static void quieten_for_turn(Window &window, u64 address) {
  if (window.quiet_size) return;
  window.quiet_begin = address;
  window.quiet_size = 1;
  quiet_for_turn.add(&window);
}
