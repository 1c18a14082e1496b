// Conversions between f32, f16 and integers.
#pragma once

#include "formats.h"

namespace tilesim::isa {

inline Word f16tof32(Unit &, Word x) { return F32::bits(value<F16>(x, 0)); }
inline Pair f16v2tof32(Unit &, Word x) {
  return pack<32, 2>([&](unsigned i) { return F32::bits(value<F16>(x, i)); });
}

template <unsigned Count, class Bits> TILESIM_INLINE Pair narrowed(Unit &unit, Bits x) {
  return F16::results<Count>(unit, [&](unsigned i) { return value<F32>(x, i); });
}
// Both halves have the result.
inline Word f32tof16(Unit &unit, Word x) { return Word(narrowed<1>(unit, x)) * 0x10001; }
inline Word f32v2tof16(Unit &unit, Pair x) { return Word(narrowed<2>(unit, x)); }
inline Pair f32v4tof16(Unit &unit, Quad x) { return narrowed<4>(unit, x); }

inline Word f32fromi32(Unit &, Word x) { return F32::bits(float(int32_t(x))); }
inline Word f32fromui32(Unit &, Word x) { return F32::bits(float(x)); }

// Grade: a rule, that a value out of range saturates, that a NaN gives 0, and that both are
// invalid.
inline Word to_integer(Unit &unit, Word bits, double lowest, double highest) {
  require_nearest(unit);
  const double whole = __builtin_rintf(F32::value(bits));
  if (whole >= lowest && whole <= highest) return Word(int64_t(whole));
  raise(unit, invalid);
  return whole != whole ? 0 : Word(int64_t(whole < 0 ? lowest : highest));
}
inline Word f32toi32(Unit &unit, Word x) { return to_integer(unit, x, -0x1p31, 0x1p31 - 1); }
inline Word f32toui32(Unit &unit, Word x) { return to_integer(unit, x, 0, 0x1p32 - 1); }

inline float to_whole(float x, Word mode) {
  switch (mode) {
    case 0: return __builtin_rintf(x);
    case 1: return __builtin_ceilf(x);
    case 2: return __builtin_floorf(x);
    case 3: return __builtin_truncf(x);  // Grade: inferred.
    case 4: return __builtin_roundf(x);
    default: tilesim_refuse_instruction("`f32int` with a rounding mode above 4");
  }
}
inline Word f32int(Unit &unit, Word bits, Word mode) {
  const float x = F32::value(F32::flushed(bits));
  return F32::result(unit, to_whole(x, mode), x, x);
}

}  // namespace tilesim::isa
