// What a codelet asks of the process that runs it. The state behind these calls lives in the
// runner, so it is neither a tile's global data nor seen by the checker.
#pragma once

#include <stdint.h>

#define TILESIM_INLINE __attribute__((always_inline)) inline
// A debugger can call only what exists out of line.
#ifdef TILESIM_DEBUG
#define TILESIM_PRINTABLE __attribute__((used)) TILESIM_INLINE
#else
#define TILESIM_PRINTABLE TILESIM_INLINE
#endif
// The compiler names the user's line in a deprecation warning, and tilesim passes it on.
#define TILESIM_WARN(text) __attribute__((deprecated("tilesim: " text)))

namespace tilesim::detail {

constexpr unsigned workers = 6;

enum Kind : unsigned { no_vertex, one_worker, all_workers, supervisor };

// Runs one worker of a vertex object; false reports failure.
using Compute = bool (*)(void *object, unsigned worker);

// The two generator outputs of one draw.
struct Draw {
  uint64_t r0, r1;
};

// A worker's accumulators and the scale that `axpy` applies.
struct Accumulators {
  float a[16];
  float tas;
};

constexpr int nearest = -1;
constexpr uint16_t half_sign = 0x8000, half_largest = 0x7bff, half_nan = 0x7e00;

constexpr double pow2(int exponent) {
  return __builtin_bit_cast(double, uint64_t(exponent + 1023) << 52);
}

// The f16 bits of finite |x|, above `half_largest` on overflow. `random` is `nearest`, or bits to
// add just below the last place kept.
constexpr uint32_t half_magnitude(double x, int random) {
  const double size = x < 0 ? -x : x;
  int exponent = int(__builtin_bit_cast(uint64_t, size) >> 52 & 0x7ff) - 1023;
  if (exponent < -14) exponent = -14;
  const double places = size * pow2(10 - exponent);
  const uint32_t significand = random == nearest
                                   ? uint32_t(__builtin_bit_cast(uint64_t, places + pow2(52)))
                                   : (uint32_t(places * 8192) + (random & 0x1fff)) >> 13;
  return (uint32_t(exponent + 14) << 10) + significand;
}

constexpr uint16_t half_with_sign(uint32_t magnitude, double x) {
  const uint16_t sign = __builtin_bit_cast(uint64_t, x) >> 48 & half_sign;
  return sign | (magnitude > half_largest ? half_largest : magnitude);
}

}  // namespace tilesim::detail

extern "C" {
void tilesim_register(unsigned index, tilesim::detail::Compute compute);
tilesim::detail::Draw tilesim_draw();
// The mode never changes while a vertex runs, so a loop need ask only once.
__attribute__((const)) bool tilesim_stochastic();
// Rounds to f16 under the worker's mode.
uint16_t tilesim_round(double exact, int random);
tilesim::detail::Accumulators *tilesim_accumulators();
unsigned tilesim_tile();
unsigned tilesim_worker();
bool tilesim_is_worker();
uint64_t tilesim_cycles();
// Shows the checker a read of one byte.
void tilesim_watch(const void *address);
// Lets the tile's other workers run.
void tilesim_yield();
// Stops at something that cannot run here. `site` holds its number in the file.
[[noreturn]] void tilesim_refuse(const unsigned *site);
}
