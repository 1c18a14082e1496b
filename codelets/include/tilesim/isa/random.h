// The random instructions, which take one draw each, and the conversions of their bits, which take
// none. Their grades are those of the same functions in codelets/src/rng.
#pragma once

#include "formats.h"

namespace tilesim::isa {

inline Pair urand64(Unit &unit) { return draw(unit).r0; }
inline Word urand32(Unit &unit) { return Word(urand64(unit)); }

// Twelve 5-bit fields summed, centred and scaled.
inline float roughly_normal(uint64_t bits) {
  int sum = 0;
  for (unsigned field = 0; field < 12; ++field) sum += lane<5>(bits, field);
  return float(sum - 186) / 32;
}

inline Pair f32v2grand(Unit &unit) {
  const detail::Draw bits = draw(unit);
  return pack<32, 2>([&](unsigned i) { return F32::bits(roughly_normal(i ? bits.r1 : bits.r0)); });
}
inline Word f16v2grand(Unit &unit) {
  const Pair wide = f32v2grand(unit);
  return Word(pack<16, 2>(
      [&](unsigned i) { return F16::round(unit, value<F32>(wide, i), detail::nearest); }));
}

// Keeps each lane with a probability of `odds` in 65536, and makes it +0 otherwise.
template <unsigned Width> TILESIM_INLINE Pair masked(Unit &unit, Pair x, Word odds) {
  const Pair random = urand64(unit);
  return pack<Width, 64 / Width>(
      [&](unsigned i) { return lane<16>(random, i) < (odds & 0x1ffff) ? lane<Width>(x, i) : 0; });
}
inline Pair f32v2rmask(Unit &unit, Pair x, Word odds) { return masked<32>(unit, x, odds); }
inline Pair f16v4rmask(Unit &unit, Pair x, Word odds) { return masked<16>(unit, x, odds); }

// These spread the integers evenly between -0.5 and 0.5.
inline Word f32sufromui(Unit &, Word x) { return F32::bits(float((x + 0.5) * 0x1p-32 - 0.5)); }
inline Pair f32v2sufromui(Unit &unit, Pair x) {
  return pack<32, 2>([&](unsigned i) { return f32sufromui(unit, lane<32>(x, i)); });
}
inline Word f16v2sufromui(Unit &unit, Word x) {
  return Word(pack<16, 2>([&](unsigned i) {
    return F16::round(unit, (lane<16>(x, i) + 0.5) * 0x1p-16 - 0.5, detail::nearest);
  }));
}
inline Pair f16v4sufromui(Unit &unit, Pair x) {
  return pack<32, 2>([&](unsigned i) { return f16v2sufromui(unit, lane<32>(x, i)); });
}

}  // namespace tilesim::isa
