// Roots, reciprocals and transcendental functions. The chip's last bits are not public. Grade: a
// rule, that each is computed in f64 and rounded once.
#pragma once

#include "formats.h"

namespace tilesim::isa {

// A finite exponent past this overflows both formats, and must not overflow the f64 too.
TILESIM_INLINE double bounded(double exponent) {
  return __builtin_isfinite(exponent) && exponent > 200 ? 200 : exponent;
}

// In this form the exponential cannot overflow.
inline double sigmoid(double x) {
  const double small = __builtin_exp(-__builtin_fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <class Function> TILESIM_INLINE Word of_f32(Unit &unit, Word bits, Function function) {
  const float x = F32::value(F32::flushed(bits));
  return F32::result(unit, float(function(x)), x, x);
}

template <class Function> TILESIM_INLINE Word of_f16v2(Unit &unit, Word bits, Function function) {
  return Word(F16::results<2>(unit, [&](unsigned i) {
    const double x = value<F16>(bits, i), exact = function(x);
    if (x == 0 && __builtin_isinf(exact)) raise(unit, division_by_zero);
    return exact;
  }));
}

#define TILESIM_F32(name, exact)                               \
  inline Word f32##name(Unit &unit, Word bits) {               \
    return of_f32(unit, bits, [](double x) { return exact; }); \
  }
#define TILESIM_BOTH(name, exact)                                \
  TILESIM_F32(name, exact)                                       \
  inline Word f16v2##name(Unit &unit, Word bits) {               \
    return of_f16v2(unit, bits, [](double x) { return exact; }); \
  }
TILESIM_F32(sqrt, __builtin_sqrt(x))
TILESIM_F32(oox, 1 / x)
TILESIM_F32(oorx, 1 / __builtin_sqrt(x))
TILESIM_BOTH(exp, __builtin_exp(bounded(x)))
TILESIM_BOTH(exp2, __builtin_exp2(bounded(x)))
TILESIM_BOTH(ln, __builtin_log(x))
TILESIM_BOTH(log2, __builtin_log2(x))
TILESIM_BOTH(tanh, __builtin_tanh(x))
TILESIM_BOTH(sigm, sigmoid(x))
#undef TILESIM_BOTH
#undef TILESIM_F32

}  // namespace tilesim::isa
