// The calls that `-fsanitize=thread,alignment` puts into a codelet, and the C library's block
// functions, which the linker sends here with `--wrap`.
#pragma once

#include <math.h>

#define CALLER u64(__builtin_return_address(0))

extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}
void __tsan_read_range(u64 at, u64 size) { on_bytes_read(CALLER, at, size); }
void __tsan_write_range(u64 at, u64 size) { on_bytes_written(CALLER, at, size); }
void __tsan_atomic_thread_fence(int) { on_fence(); }
void __tsan_atomic_signal_fence(int) { on_fence(); }
void tilesim_watch(const void *at) { on_read(CALLER, u64(at), 1, 1); }
void tilesim_yield() { on_fence(); }

#define ACCESSES(N, alignment)                                                              \
  void __tsan_read##N(u64 at) { on_read(CALLER, at, N, alignment); }                        \
  void __tsan_write##N(u64 at) { on_write(CALLER, at, N, alignment); }                      \
  void __tsan_unaligned_read##N(u64 at) { on_bytes_read(CALLER, at, N); }                   \
  void __tsan_unaligned_write##N(u64 at) { on_bytes_written(CALLER, at, N); }               \
  void __tsan_volatile_read##N(u64 at) { on_signal(CALLER, at, N, true, false); }           \
  void __tsan_volatile_write##N(u64 at) { on_signal(CALLER, at, N, false, true); }          \
  void __tsan_unaligned_volatile_read##N(u64 at) { on_signal(CALLER, at, N, true, false); } \
  void __tsan_unaligned_volatile_write##N(u64 at) { on_signal(CALLER, at, N, false, true); }
ACCESSES(1, 1)
ACCESSES(2, 2)
ACCESSES(4, 4)
ACCESSES(8, 8)
ACCESSES(16, 8)

#define UPDATE(bits, name, result)                                                         \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t x, int) { \
    on_signal(CALLER, u64(at), bits / 8, true, true);                                      \
    const uint##bits##_t old = *at;                                                        \
    *at = result;                                                                          \
    return old;                                                                            \
  }
#define ATOMICS(bits, T)                                                                    \
  UPDATE(bits, exchange, x)                                                                 \
  UPDATE(bits, fetch_add, old + x)                                                          \
  UPDATE(bits, fetch_sub, old - x)                                                          \
  UPDATE(bits, fetch_and, old &x)                                                           \
  UPDATE(bits, fetch_or, old | x)                                                           \
  UPDATE(bits, fetch_xor, old ^ x)                                                          \
  T __tsan_atomic##bits##_load(T *at, int) {                                                \
    return on_signal(CALLER, u64(at), bits / 8, true, false), *at;                          \
  }                                                                                         \
  void __tsan_atomic##bits##_store(T *at, T x, int) {                                       \
    on_signal(CALLER, u64(at), bits / 8, false, true), *at = x;                             \
  }                                                                                         \
  T __tsan_atomic##bits##_compare_exchange_val(T *at, T expected, T x, int, int) {          \
    on_signal(CALLER, u64(at), bits / 8, true, true);                                       \
    const T old = *at;                                                                      \
    if (old == expected) *at = x;                                                           \
    return old;                                                                             \
  }                                                                                         \
  bool __tsan_atomic##bits##_compare_exchange_strong(T *at, T *expected, T x, int, int) {   \
    const T wanted = *expected;                                                             \
    return (*expected = __tsan_atomic##bits##_compare_exchange_val(at, wanted, x, 0, 0)) == \
           wanted;                                                                          \
  }                                                                                         \
  bool __tsan_atomic##bits##_compare_exchange_weak(T *, T *, T, int, int)                   \
      __attribute__((alias("__tsan_atomic" #bits "_compare_exchange_strong")));
ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

// The start of the compilers' `TypeMismatchData`.
struct Mismatch {
  const char *file;
  u32 line, column;
  const void *type;
  u8 log_alignment;
};

void __ubsan_handle_type_mismatch_v1(const Mismatch *mismatch, u64 at) {
  // The chip asks at most 8 bytes of an ordinary load or store.
  const u64 alignment = mismatch->log_alignment < 3 ? 1 << mismatch->log_alignment : 8;
  if (job && at % alignment) find_misaligned(CALLER, at, alignment);
}

// The compilers' own names are for block copies that they instrument themselves.
#define BLOCK_FUNCTIONS(prefix)                                                                 \
  void *prefix##memmove(void *to, const void *from, size_t size) {                              \
    on_bytes_read(CALLER, u64(from), size), on_bytes_written(CALLER, u64(to), size);            \
    return memmove(to, from, size);                                                             \
  }                                                                                             \
  void *prefix##memcpy(void *, const void *, size_t) __attribute__((alias(#prefix "memmove"))); \
  void *prefix##memset(void *to, int byte, size_t size) {                                       \
    on_bytes_written(CALLER, u64(to), size);                                                    \
    return memset(to, byte, size);                                                              \
  }
BLOCK_FUNCTIONS(__tsan_)
BLOCK_FUNCTIONS(__wrap_)

int __wrap_memcmp(const void *a, const void *b, size_t size) {
  on_bytes_read(CALLER, u64(a), size), on_bytes_read(CALLER, u64(b), size);
  return memcmp(a, b, size);
}

char *__wrap_strcpy(char *to, const char *from) {
  on_bytes_read(CALLER, u64(from), strlen(from) + 1),
      on_bytes_written(CALLER, u64(to), strlen(from) + 1);
  return strcpy(to, from);
}

char *__wrap_strncpy(char *to, const char *from, size_t size) {
  on_bytes_written(CALLER, u64(to), size);
  return strncpy(to, from, size);
}

// The maths functions that give a result through a pointer.
#define RESULT(to) on_bytes_written(CALLER, u64(to), sizeof *to, sizeof *to)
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
