// What each tile has of its own: every file's globals, the C library's generators, a cycle count.
#pragma once

#include "libraries.h"

struct Tile {
  u64 cycles;
  u64 weights[64];  // Of AMP and SLIC.
  // FP_ICTL, FP_INFMT and FP_ISCL, and the change of the program's mode that last set the first.
  u32 initial_control, fp8_format, fp8_scale;
  u64 mode_change, mode;
  alignas(4) char random_state[128];  // The size that `rand` starts with.
  unsigned short rand48_state[3];
  // The running tile's are in place instead, so a global has one address on all tiles, as on a
  // chip.
  char *globals;
};

// What the files' constructors leave, and so what each tile starts with.
static Tile as_loaded, *resident = &as_loaded;
static List<Tile *> tiles;
static size_t globals_size;

static void copy_globals(char *kept, bool save) {
  for (Library *library = libraries; library < libraries + library_count; ++library) {
    char *live = (char *)library->globals;
    memcpy(save ? kept : live, save ? live : kept, library->globals_size);
    kept += library->globals_size;
  }
}

static void save_resident() {
  if (!resident) return;
  copy_globals(resident->globals, true);
  setstate(resident->random_state);  // This writes its position into it.
  memcpy(resident->rand48_state, seed48(resident->rand48_state), sizeof resident->rand48_state);
}

static void load_tiles(unsigned count, char **paths) {
  initstate(1, as_loaded.random_state, sizeof as_loaded.random_state);
  load_libraries(count, paths);
  for (unsigned i = 0; i < library_count; ++i) globals_size += libraries[i].globals_size;
  as_loaded.globals = (char *)allocated(malloc(globals_size + 1));
}

// Drops what the resident tile has changed since it was saved.
static void leave_tile() {
  setstate(as_loaded.random_state);
  resident = nullptr;
}

static void enter_tile(u64 id) {
  while (tiles.count <= id) tiles.add(nullptr);
  Tile *&tile = tiles[id];
  if (resident == tile) return;
  save_resident();
  if (!tile) {
    tile = (Tile *)allocated(malloc(sizeof(Tile) + globals_size));
    *tile = as_loaded;
    tile->globals = (char *)memcpy(tile + 1, as_loaded.globals, globals_size);
  }
  resident = tile;
  copy_globals(tile->globals, false);
  setstate(tile->random_state);
  seed48(tile->rand48_state);
}
