// The `__atomic` and `__sync` builtins. Only one worker runs at a time, so plain code will do.
#pragma once

#include "hooks.h"

static void on_atomic(u64 code, const void *at, u64 size, bool loads, bool stores) {
  on_signal(code, atomic_access, u64(at), size, loads, stores);
}

// If the comparison fails, this is only a load, and `expected` gets what was there.
static bool compare_exchange(u64 code, void *at, void *expected, const void *wanted, u64 size) {
  take_turns_at(u64(at));
  const bool is_equal = !memcmp(at, expected, size);
  judge_signal(code, atomic_access, u64(at), size, true, is_equal);
  if (is_equal) memcpy(at, wanted, size);
  else memcpy(expected, at, size);
  return is_equal;
}

extern "C" {

#define UPDATE(bits, T, name, result)               \
  T __tsan_atomic##bits##_##name(T *at, T x, int) { \
    on_atomic(CALLER, at, sizeof x, true, true);    \
    const T old = *at;                              \
    *at = result;                                   \
    return old;                                     \
  }
#define ATOMICS(bits, T)                                                                  \
  UPDATE(bits, T, exchange, x)                                                            \
  UPDATE(bits, T, fetch_add, old + x)                                                     \
  UPDATE(bits, T, fetch_sub, old - x)                                                     \
  UPDATE(bits, T, fetch_and, (old & x))                                                   \
  UPDATE(bits, T, fetch_nand, ~(old & x))                                                 \
  UPDATE(bits, T, fetch_or, old | x)                                                      \
  UPDATE(bits, T, fetch_xor, old ^ x)                                                     \
  T __tsan_atomic##bits##_load(T *at, int) {                                              \
    on_atomic(CALLER, at, sizeof *at, true, false);                                       \
    return *at;                                                                           \
  }                                                                                       \
  void __tsan_atomic##bits##_store(T *at, T x, int) {                                     \
    on_atomic(CALLER, at, sizeof x, false, true);                                         \
    *at = x;                                                                              \
  }                                                                                       \
  T __tsan_atomic##bits##_compare_exchange_val(T *at, T expected, T x, int, int) {        \
    compare_exchange(CALLER, at, &expected, &x, sizeof x);                                \
    return expected;                                                                      \
  }                                                                                       \
  bool __tsan_atomic##bits##_compare_exchange_strong(T *at, T *expected, T x, int, int) { \
    return compare_exchange(CALLER, at, expected, &x, sizeof x);                          \
  }                                                                                       \
  bool __tsan_atomic##bits##_compare_exchange_weak(T *, T *, T, int, int)                 \
      __attribute__((alias("__tsan_atomic" #bits "_compare_exchange_strong")));
ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
ATOMICS(128, __uint128_t)

// For an object of any other size or alignment the compilers call libatomic, by names that C++
// cannot declare.
void atomic_load(size_t, void *, void *, int) asm("__atomic_load");
void atomic_store(size_t, void *, void *, int) asm("__atomic_store");
void atomic_exchange(size_t, void *, void *, void *, int) asm("__atomic_exchange");
bool atomic_compare_exchange(size_t, void *, void *, void *, int,
                             int) asm("__atomic_compare_exchange");
bool atomic_is_lock_free(size_t, void *) asm("__atomic_is_lock_free");

void atomic_load(size_t size, void *at, void *result, int) {
  on_atomic(CALLER, at, size, true, false);
  judge(CALLER, true, u64(result), size);
  memmove(result, at, size);
}

void atomic_store(size_t size, void *at, void *value, int) {
  on_atomic(CALLER, at, size, false, true);
  memmove(at, value, size);
}

void atomic_exchange(size_t size, void *at, void *value, void *result, int) {
  on_atomic(CALLER, at, size, true, true);
  judge(CALLER, true, u64(result), size);
  for (size_t i = 0; i < size; ++i) {
    const u8 old = ((u8 *)at)[i];
    ((u8 *)at)[i] = ((u8 *)value)[i];
    ((u8 *)result)[i] = old;
  }
}

bool atomic_compare_exchange(size_t size, void *at, void *expected, void *wanted, int, int) {
  return compare_exchange(CALLER, at, expected, wanted, size);
}

bool atomic_is_lock_free(size_t, void *) { return true; }

}  // extern "C"
