// The calls that `-fsanitize=thread,alignment` puts into a codelet, and the C library's block
// functions, which the linker sends here with `--wrap`.
#pragma once

#include <math.h>

#include "workers.h"

#define CALLER u64(__builtin_return_address(0))

// No other worker is expected to watch this one's stack.
static void take_turns_at(u64 address) {
  if (address - stack_of(worker) >= stack_size) take_turns();
}

NEVER_INLINE void on_signal(u64 code, Manner manner, u64 address, u64 size, bool loads,
                            bool stores) {
  take_turns_at(address);
  judge_signal(code, manner, address, size, loads, stores);
}

static void on_fence() {
  take_turns();
  follows_fence[worker] = true;
}

extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void *) { note_stack(CALLER); }
void __tsan_func_exit() {}
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}
void __tsan_read_range(u64 at, u64 size) { judge(CALLER, false, at, size); }
void __tsan_write_range(u64 at, u64 size) { judge(CALLER, true, at, size); }
void __tsan_atomic_thread_fence(int) { on_fence(); }
void __tsan_atomic_signal_fence(int) { on_fence(); }
void tilesim_yield() { on_fence(); }

// A row that is not there would be a wild pointer, so the vertex cannot go on.
void tilesim_watch(const void *row) {
  static u64 known_turn, known_begin, known_size;
  if (!job || (turn == known_turn && u64(row) - known_begin < known_size)) return;
  const Span *span = span_at(u64(row));
  if (!span) stop_out_of_bounds(false, u64(row), 1);
  known_turn = turn, known_begin = span->begin, known_size = span->size;
}

#define ACCESSES(N, name, stores)                                                        \
  void __tsan_##name##N(u64 at) { on_access<N, stores>(CALLER, at); }                    \
  void tilesim_##name##N(u64 at, Window &own) { on_access<N, stores>(CALLER, at, own); } \
  void __tsan_unaligned_##name##N(u64 at) { judge(CALLER, stores, at, N); }              \
  void __tsan_volatile_##name##N(u64 at) {                                               \
    on_signal(CALLER, volatile_access, at, N, !stores, stores);                          \
  }                                                                                      \
  void __tsan_unaligned_volatile_##name##N(u64)                                          \
      __attribute__((alias("__tsan_"                                                     \
                           "volatile_" #name #N)));
#define SIZES(name, stores) \
  ACCESSES(1, name, stores) \
  ACCESSES(2, name, stores) \
  ACCESSES(4, name, stores) \
  ACCESSES(8, name, stores) \
  ACCESSES(16, name, stores)
SIZES(read, false)
SIZES(write, true)

// The start of the compilers' `TypeMismatchData`.
struct Mismatch {
  const char *file;
  u32 line, column;
  const void *type;
  u8 log_alignment;
};

void __ubsan_handle_type_mismatch_v1(const Mismatch *mismatch, u64 at) {
  const u64 alignment = alignment_of(u64(1) << mismatch->log_alignment);
  if (job && at % alignment) find_misaligned(CALLER, at, alignment);
}

// The compilers' own names are for block copies that they instrument themselves.
#define BLOCK_FUNCTIONS(prefix)                                                                 \
  void *prefix##memmove(void *to, const void *from, size_t size) {                              \
    judge(CALLER, false, u64(from), size), judge(CALLER, true, u64(to), size);                  \
    return memmove(to, from, size);                                                             \
  }                                                                                             \
  void *prefix##memcpy(void *, const void *, size_t) __attribute__((alias(#prefix "memmove"))); \
  void *prefix##memset(void *to, int byte, size_t size) {                                       \
    judge(CALLER, true, u64(to), size);                                                         \
    return memset(to, byte, size);                                                              \
  }
BLOCK_FUNCTIONS(__tsan_)
BLOCK_FUNCTIONS(__wrap_)

int __wrap_memcmp(const void *a, const void *b, size_t size) {
  judge(CALLER, false, u64(a), size), judge(CALLER, false, u64(b), size);
  return memcmp(a, b, size);
}

char *__wrap_strcpy(char *to, const char *from) {
  judge(CALLER, false, u64(from), strlen(from) + 1), judge(CALLER, true, u64(to), strlen(from) + 1);
  return strcpy(to, from);
}

char *__wrap_strncpy(char *to, const char *from, size_t size) {
  const size_t length = strnlen(from, size);
  judge(CALLER, false, u64(from), length + (length < size)), judge(CALLER, true, u64(to), size);
  return strncpy(to, from, size);
}

// The maths functions that give a result through a pointer.
#define RESULT(to) judge(CALLER, true, u64(to), sizeof *to)
#define POINTER_MATHS(T, f)                                                               \
  T __wrap_modf##f(T x, T *whole) { return RESULT(whole), modf##f(x, whole); }            \
  T __wrap_frexp##f(T x, int *power) { return RESULT(power), frexp##f(x, power); }        \
  T __wrap_remquo##f(T x, T y, int *bits) { return RESULT(bits), remquo##f(x, y, bits); } \
  void __wrap_sincos##f(T x, T *sine, T *cosine) {                                        \
    T results[2];                                                                         \
    sincos##f(x, &results[0], &results[1]);                                               \
    RESULT(sine), *sine = results[0];                                                     \
    RESULT(cosine), *cosine = results[1];                                                 \
  }
POINTER_MATHS(float, f)
POINTER_MATHS(double, )

}  // extern "C"
