// A worker's arithmetic state, and the registers' contents as lanes.
//
// Each instruction of this folder is a function of a `Unit` and the bits of its sources, and of
// nothing else, so it can be tried on a copy. The host must flush f32 subnormals, and must not fuse
// a multiplication with an addition.
#pragma once

#include "../runtime.h"

namespace tilesim::isa {

using Word = uint32_t;
using Pair = uint64_t;
struct Quad {
  Pair low, high;
};

struct Unit {
  Word accumulators[32];  // The bits of f32 values, or other data on its way through.
  Word tas;
  Word control, status;  // FP_CTL and FP_STS.
  uint64_t *generator;   // Two words.
  const Pair *weights;   // The tile's 64.
};

// An exception's bit, in both `control` and `status`.
enum Exception : unsigned { invalid, division_by_zero, overflow };
// The other fields of `control`.
constexpr Word rounding_mode = 7 << 16, stochastic_rounding = 1 << 19, nan_on_overflow = 1 << 20;

inline void raise(Unit &unit, Exception exception) {
  unit.status |= 1 << exception;
  if (unit.control >> exception & 1) tilesim_trap(exception);
}

// Lane 0 is the lowest bits.
template <unsigned Width> TILESIM_INLINE Word lane(Pair bits, unsigned index) {
  return Word(bits >> Width * index) & ~0u >> (32 - Width);
}
template <unsigned Width> TILESIM_INLINE Word lane(Quad bits, unsigned index) {
  constexpr unsigned in_pair = 64 / Width;
  return lane<Width>(index < in_pair ? bits.low : bits.high, index % in_pair);
}

// `make(i)` in each of the lowest `Count` lanes.
template <unsigned Width, unsigned Count, class Make> TILESIM_INLINE Pair pack(Make make) {
  Pair bits = 0;
  for (unsigned i = 0; i < Count; ++i) bits |= Pair(make(i)) << Width * i;
  return bits;
}

}  // namespace tilesim::isa
