// What the runner is doing now. protocol.h is generated from protocol.rs, which explains it.
#pragma once

#include <stddef.h>

#include <tilesim/runtime.h>

#include "protocol.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;
using tilesim::detail::workers;

// A compiled codelet file.
struct Library {
  const char *path;
  u64 base, end;
  u64 globals, globals_size;
  tilesim::detail::Compute *entries;
};

static int channel_descriptor, arena_descriptor;
static Library *libraries;
static unsigned library_count;
static Request request;
static const Job *job;   // Null while the libraries load.
static unsigned worker;  // `SUPERVISOR` only in a vertex that is all assembly.
static u64 vertex_runs;  // Counts the times that vertices have begun together.
// Whether a vertex is running a second time, for the checker alone. See interpreter.h.
static bool is_replaying;

static bool is_checked() { return request.mode & Mode::Check; }

// In a checked run the runner reaches its own tables through a second mapping of the arena, which a
// codelet's stray accesses cannot touch.
static u64 mirror = ARENA_BASE;

template <class T> static T *table(u64 address) { return (T *)(address - ARENA_BASE + mirror); }

// Far more than a tile has, since a host's frames are larger. Unmapped gaps lie between the stacks.
constexpr u64 stack_size = 2 << 20, stack_stride = 16 << 20, stacks_base = 0x8000000;
constexpr u64 stack_of(unsigned worker) {
  return stacks_base + (worker + 1) * stack_stride - stack_size;
}
static_assert(stack_of(workers) + stack_size <= ARENA_BASE);

// Where 32 bits must name an instruction, those of assembly are numbered from here on.
static u32 assembly_codes;
// Gives that of the instruction of assembly that is issuing, or 0.
static u32 (*issuing_code)() = [] { return 0u; };

static bool is_assembly(u32 code) { return assembly_codes && code - assembly_codes < MAX_CODES; }
static u64 assembly_address(u32 code) {
  return ASSEMBLY << LIBRARY_SHIFT | (code - assembly_codes);
}

// 0 unless the address is in a codelet file.
static u64 code_address(u64 address) {
  for (u64 i = 0; i < library_count; ++i) {
    const Library &library = libraries[i];
    if (address >= library.base && address < library.end)
      return (i + 1) << LIBRARY_SHIFT | (address - library.base);
  }
  return 0;
}
