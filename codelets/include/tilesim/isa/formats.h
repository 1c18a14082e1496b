// The two float formats: how a lane is read, and how a result is rounded and its exceptions raised.
#pragma once

#include "generator.h"

namespace tilesim::isa {

inline void require_nearest(const Unit &unit) {
  if (unit.control & rounding_mode)
    tilesim_refuse_instruction("a rounding mode in FP_CTL other than to nearest");
}

struct F32 {
  static constexpr unsigned width = 32, fraction_bits = 23;
  static constexpr Word sign = 0x80000000, infinity = 0x7f800000, nan = 0x7fc00000;

  TILESIM_INLINE static float value(Word bits) { return __builtin_bit_cast(float, bits); }
  TILESIM_INLINE static Word bits(float value) { return __builtin_bit_cast(Word, value); }
  TILESIM_INLINE static bool is_finite(float x) { return (bits(x) & infinity) != infinity; }
  // For an instruction that only chooses among its operands, which the host would not flush.
  TILESIM_INLINE static Word flushed(Word bits) { return bits & infinity ? bits : bits & sign; }

  // All NaN results are one NaN, since a host's depends on the order that its compiler chose.
  __attribute__((noinline, cold)) static Word not_finite(Unit &unit, float x, float a, float b) {
    if (__builtin_isnan(x)) {
      raise(unit, invalid);
      return nan;
    }
    if (is_finite(a) && is_finite(b)) raise(unit, b == 0 ? division_by_zero : overflow);
    return bits(x);
  }

  // The bits of `x`, which an operation made of `a` and `b`.
  TILESIM_INLINE static Word result(Unit &unit, float x, float a, float b) {
    return is_finite(x) ? bits(x) : not_finite(unit, x, a, b);
  }

  TILESIM_INLINE static Word sum(Unit &unit, float a, float b) { return result(unit, a + b, a, b); }

  __attribute__((noinline, cold)) static Word in_two_steps(Unit &unit, float a, float b, float c) {
    return sum(unit, value(result(unit, a * b, a, b)), c);
  }

  // `a * b + c`, rounded twice. If it is finite then so was the product.
  TILESIM_INLINE static Word multiply_add(Unit &unit, float a, float b, float c) {
    const float x = a * b + c;
    return is_finite(x) ? bits(x) : in_two_steps(unit, a, b, c);
  }
};

struct F16 {
  static constexpr unsigned width = 16, fraction_bits = 10;
  static constexpr Word sign = detail::half_sign, infinity = 0x7c00, nan = detail::half_nan;

  TILESIM_INLINE static float value(Word bits) { return detail::widen(uint16_t(bits)); }
  TILESIM_INLINE static Word flushed(Word bits) { return bits; }

  // An infinity pattern is a NaN to arithmetic. Grade: source for accumulation, else inferred.
  TILESIM_INLINE static float operand(Word bits) {
    return (bits & infinity) == infinity ? F32::value(F32::nan) : value(bits);
  }

  // `random` is `detail::nearest`, or a lane's share of a draw. No result is infinite.
  static Word round(Unit &unit, double exact, int random) {
    if (__builtin_isfinite(exact)) {
      const Word magnitude = detail::half_magnitude(exact, random);
      if (magnitude > detail::half_largest) raise(unit, overflow);
      if (magnitude <= detail::half_largest || !(unit.control & nan_on_overflow))
        return detail::half_with_sign(magnitude, exact);
    }
    raise(unit, invalid);
    return nan;
  }

  // Stochastic rounding takes one draw for all the lanes of an instruction.
  __attribute__((noinline)) static Pair round_lanes(Unit &unit, const double *exact,
                                                    unsigned count) {
    require_nearest(unit);
    const bool is_stochastic = unit.control & stochastic_rounding;
    const Pair random = is_stochastic ? draw(unit).r0 : 0;
    Pair bits = 0;
    for (unsigned i = 0; i < count; ++i) {
      const int share = is_stochastic ? int(lane<16>(random, i)) : detail::nearest;
      bits |= Pair(round(unit, exact[i], share)) << 16 * i;
    }
    return bits;
  }

  // `make(i)`, rounded, in each of the lowest `Count` lanes.
  template <unsigned Count, class Make> TILESIM_INLINE static Pair results(Unit &unit, Make make) {
    double exact[Count];
    for (unsigned i = 0; i < Count; ++i) exact[i] = make(i);
    return round_lanes(unit, exact, Count);
  }
};

template <class Format, class Bits> TILESIM_INLINE float value(Bits bits, unsigned index) {
  return Format::value(lane<Format::width>(bits, index));
}
template <class Bits> TILESIM_INLINE float f16_operand(Bits bits, unsigned index) {
  return F16::operand(lane<16>(bits, index));
}

template <class Format> TILESIM_INLINE bool is_nan(Word bits) {
  return (bits & ~Format::sign) > Format::infinity;
}

}  // namespace tilesim::isa
