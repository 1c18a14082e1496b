// The runner's own memory, and its mappings of the arena.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "report.h"

static void *allocated(void *memory) {
  if (!memory) stop(record_of(Event::CannotLoad), "out of memory");
  return memory;
}

// A growing array. `<vector>` would double the time that the runner takes to compile.
template <class T> struct List {
  T *items;
  size_t count, capacity;

  T *begin() const { return items; }
  T *end() const { return items + count; }
  T &operator[](size_t i) const { return items[i]; }

  size_t add(T item) {
    if (count == capacity)
      items = (T *)allocated(realloc(items, (capacity += capacity + 4) * sizeof(T)));
    items[count] = item;
    return count++;
  }
};

// Maps part of the arena, or zeros if `offset` is `NONE`. The system chooses where if `at` is 0.
static u64 map(u64 at, u64 size, int flags, u64 offset = NONE) {
  const bool is_zeros = offset == NONE;
  void *memory = mmap((void *)at, size, PROT_READ | PROT_WRITE,
                      flags | MAP_NORESERVE | (is_zeros ? MAP_ANONYMOUS : 0),
                      is_zeros ? -1 : arena_descriptor, is_zeros ? 0 : offset);
  if (memory == MAP_FAILED) stop(record_of(Event::CannotLoad), strerror(errno));
  return u64(memory);
}

static u64 reserve(u64 size, u64 at = 0) {
  return map(at, size, MAP_PRIVATE | (at ? MAP_FIXED_NOREPLACE : 0));
}

// Follows the arena as it grows.
static void map_arena() {
  static u64 mapped;
  if (request.arena_size == mapped) return;
  map(ARENA_BASE + mapped, request.arena_size - mapped, MAP_SHARED | MAP_FIXED_NOREPLACE, mapped);
  if (is_checked()) {
    if (mapped) munmap((void *)mirror, mapped);
    mirror = map(0, request.arena_size, MAP_SHARED, 0);
  }
  mapped = request.arena_size;
}
