// Makes the host's maths give the same bits at every level of optimisation, and with any compiler.
//
// A compiler that knows an argument computes `exp` itself, and more exactly than the C library.
// What it knows depends on how much it inlines, so the library is always called. Only what C++
// requires to be a constant is left to the compiler.
#pragma once

// Macros that do this for `__builtin_expf` and the like, which <cmath> calls. tilesim generates
// them.
#include "libm_names.h"

#include <cmath>

namespace tilesim::detail {

// A subnormal counts as zero. The host's own `max` instruction makes it one, where a comparison and
// a move do not, and the optimiser chooses between the two.
__attribute__((always_inline)) constexpr float flushed(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return __builtin_bit_cast(float, bits & 0x7f800000 ? bits : bits & 0x80000000);
}

// These give the other operand when one is a NaN, and the first when the two are equal.
template <class T> __attribute__((always_inline)) inline T lesser(T x, T y) {
  const T least = x != x || (y == y && y < x) ? y : x;
  if constexpr (std::is_same_v<T, float>) return flushed(least);
  else return least;
}
template <class T> __attribute__((always_inline)) inline T greater(T x, T y) {
  const T most = x != x || (y == y && y > x) ? y : x;
  if constexpr (std::is_same_v<T, float>) return flushed(most);
  else return most;
}

}  // namespace tilesim::detail

#ifdef __GLIBCXX__
// These return one of their arguments, so it must keep its bits. With one side flushed, the
// optimiser cannot take the choice for a `max` instruction.
#include <bits/stl_algobase.h>
namespace std {
template <> constexpr const float &min(const float &a, const float &b) {
  return b < tilesim::detail::flushed(a) ? b : a;
}
template <> constexpr const float &max(const float &a, const float &b) {
  return tilesim::detail::flushed(a) < b ? b : a;
}
}  // namespace std
#endif

#ifndef TILESIM_FEWER_NAMES
// Bodies for calls of the C library's own functions. The exact powers stay quick, whether or not
// the compiler knows the exponent.
#define TILESIM_BODY extern inline __attribute__((gnu_inline, always_inline))
extern "C" {
// The C library's other names for `pow` and `powf`.
double tilesim_pow(double, double) noexcept asm("powf64");
float tilesim_powf(float, float) noexcept asm("powf32");

TILESIM_BODY double pow(double x, double y) noexcept {
  return y == 2 ? x * x : y == -1 ? 1 / x : tilesim_pow(x, y);
}
TILESIM_BODY float powf(float x, float y) noexcept {
  return y == 2 ? x * x : y == -1 ? 1 / x : tilesim_powf(x, y);
}
TILESIM_BODY float fminf(float x, float y) noexcept { return tilesim::detail::lesser(y, x); }
TILESIM_BODY float fmaxf(float x, float y) noexcept { return tilesim::detail::greater(y, x); }

#ifdef TILESIM_FOLDED_MATH
// This file calls such functions in `constexpr` code, so g++ must know them. It inlines these
// bodies before it optimises, and so computes only the calls whose arguments are written as
// constants.
#include "libm_bodies.h"
#endif
}
#undef TILESIM_BODY
#endif
