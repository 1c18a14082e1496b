// A worker's generator: xoroshiro128aox, two steps at a time. Grade: chip.
#pragma once

#include "unit.h"

namespace tilesim::isa {

TILESIM_INLINE uint64_t rotate_left(uint64_t x, int by) { return x << by | x >> (64 - by); }

TILESIM_INLINE uint64_t step(uint64_t &s0, uint64_t &s1) {
  const uint64_t both = s0 & s1, either = s0 ^ s1;
  s0 = rotate_left(s0, 55) ^ either ^ either << 14;
  s1 = rotate_left(either, 36);
  return either ^ (rotate_left(both, 1) | rotate_left(both, 2));
}

inline detail::Draw draw(Unit &unit) {
  uint64_t s0 = unit.generator[0], s1 = unit.generator[1];
  const detail::Draw outputs{step(s0, s1), step(s0, s1)};
  unit.generator[0] = s0;
  unit.generator[1] = s1;
  return outputs;
}

}  // namespace tilesim::isa
