// Float instructions that work lane by lane, each in the four shapes `f32`, `f32v2`, `f16v2` and
// `f16v4`, and those that combine neighbouring lanes.
#pragma once

#include "formats.h"

namespace tilesim::isa {

// The sum, difference or product of two f16 values is exact as a double.
template <class Format, unsigned Count, class Op>
TILESIM_INLINE Pair rounded(Unit &unit, Pair a, Pair b, Op op) {
  if constexpr (Format::width == 16) {
    return F16::results<Count>(
        unit, [&](unsigned i) { return op(double(value<F16>(a, i)), double(value<F16>(b, i))); });
  } else {
    return pack<32, Count>([&](unsigned i) {
      const float x = value<F32>(a, i), y = value<F32>(b, i);
      return F32::result(unit, op(x, y), x, y);
    });
  }
}

// A lane is all ones where `holds` does. A NaN is an invalid operand.
template <class Format, unsigned Count, class Holds>
TILESIM_INLINE Pair compared(Unit &unit, Pair a, Pair b, Holds holds) {
  return pack<Format::width, Count>([&](unsigned i) {
    const float x = value<Format>(a, i), y = value<Format>(b, i);
    if (__builtin_isunordered(x, y)) raise(unit, invalid);
    return holds(x, y) ? 2 * Format::sign - 1 : 0;
  });
}

// These give the other operand when one is a NaN, and the first when the two are equal.
template <class Format> TILESIM_INLINE Word least(Word a, Word b) {
  const float x = Format::value(a), y = Format::value(b);
  return Format::flushed(x != x || (y == y && y < x) ? b : a);
}
template <class Format> TILESIM_INLINE Word greatest(Word a, Word b) {
  const float x = Format::value(a), y = Format::value(b);
  return Format::flushed(x != x || (y == y && y > x) ? b : a);
}

// `choose` takes the format, and the bits of a lane of each source.
template <class Format, unsigned Count, class Choose>
TILESIM_INLINE Pair chosen(Unit &, Pair a, Pair b, Choose choose) {
  constexpr unsigned width = Format::width;
  return pack<width, Count>(
      [&](unsigned i) { return choose(Format(), lane<width>(a, i), lane<width>(b, i)); });
}

#define TILESIM_SHAPE(name, Bits, Format, count, apply, ...)    \
  inline Bits name(Unit &unit, Bits a, Bits b) {                \
    return Bits(apply<Format, count>(unit, a, b, __VA_ARGS__)); \
  }
#define TILESIM_SHAPES(name, ...)                       \
  TILESIM_SHAPE(f32##name, Word, F32, 1, __VA_ARGS__)   \
  TILESIM_SHAPE(f32v2##name, Pair, F32, 2, __VA_ARGS__) \
  TILESIM_SHAPE(f16v2##name, Word, F16, 2, __VA_ARGS__) \
  TILESIM_SHAPE(f16v4##name, Pair, F16, 4, __VA_ARGS__)

TILESIM_INLINE float magnitude(float x) { return __builtin_fabsf(x); }
TILESIM_INLINE double magnitude(double x) { return __builtin_fabs(x); }

TILESIM_SHAPES(add, rounded, [](auto x, auto y) { return x + y; })
TILESIM_SHAPES(sub, rounded, [](auto x, auto y) { return x - y; })
TILESIM_SHAPES(mul, rounded, [](auto x, auto y) { return x * y; })
TILESIM_SHAPES(absadd, rounded, [](auto x, auto y) { return magnitude(x) + magnitude(y); })

TILESIM_SHAPES(cmpeq, compared, [](float x, float y) { return x == y; })
TILESIM_SHAPES(cmpne, compared, [](float x, float y) { return x != y; })
TILESIM_SHAPES(cmplt, compared, [](float x, float y) { return x < y; })
TILESIM_SHAPES(cmple, compared, [](float x, float y) { return x <= y; })
TILESIM_SHAPES(cmpgt, compared, [](float x, float y) { return x > y; })
TILESIM_SHAPES(cmpge, compared, [](float x, float y) { return x >= y; })

TILESIM_SHAPES(min, chosen, [](auto f, Word x, Word y) { return least<decltype(f)>(x, y); })
TILESIM_SHAPES(max, chosen, [](auto f, Word x, Word y) { return greatest<decltype(f)>(x, y); })
TILESIM_SHAPES(absmax, chosen, [](auto f, Word x, Word y) {
  return greatest<decltype(f)>(x & ~f.sign, y & ~f.sign);
})

TILESIM_SHAPE(f32div, Word, F32, 1, rounded, [](float x, float y) { return x / y; })
#undef TILESIM_SHAPES
#undef TILESIM_SHAPE

// `limits` has the low limit, and then the high one.
template <class Format, unsigned Count> TILESIM_INLINE Pair clamped(Pair x, Pair limits) {
  constexpr unsigned width = Format::width;
  return pack<width, Count>([&](unsigned i) {
    const Word raised = greatest<Format>(lane<width>(x, i), lane<width>(limits, 0));
    return least<Format>(raised, lane<width>(limits, 1));
  });
}
inline Word f32clamp(Unit &, Word x, Pair limits) { return Word(clamped<F32, 1>(x, limits)); }
inline Pair f32v2clamp(Unit &, Pair x, Pair limits) { return clamped<F32, 2>(x, limits); }
inline Word f16v2clamp(Unit &, Word x, Word limits) { return Word(clamped<F16, 2>(x, limits)); }
inline Pair f16v4clamp(Unit &, Pair x, Word limits) { return clamped<F16, 4>(x, limits); }

// Grade: a guess, that both halves have the result.
inline Word f16v2maxc(Unit &, Word x) { return greatest<F16>(x & 0xffff, x >> 16) * 0x10001; }
inline Word f16v4maxc(Unit &unit, Pair x) {
  return Word(pack<16, 2>([&](unsigned i) { return f16v2maxc(unit, lane<32>(x, i)) & 0xffff; }));
}

inline Word f16v2sum(Unit &unit, Word x) {
  return F32::sum(unit, f16_operand(x, 0), f16_operand(x, 1));
}
inline Pair f16v4sum(Unit &unit, Pair x) {
  return pack<32, 2>([&](unsigned i) { return f16v2sum(unit, lane<32>(x, i)); });
}

// Grade: source for codes 1, 2 and 5, and for 3 and 4 being the infinities; the rest is a guess.
template <class Format> TILESIM_INLINE Word class_code(Word bits) {
  const Word size = bits & ~Format::sign, is_positive = size == bits;
  if (size > Format::infinity) return size >> (Format::fraction_bits - 1) & 1 ? 2 : 1;
  if (size == Format::infinity) return 3 + is_positive;
  if (size == 0) return 5 + is_positive;
  return (size >> Format::fraction_bits ? 9 : 7) + is_positive;
}
template <class Format, unsigned Count> TILESIM_INLINE Word classified(Pair x) {
  return Word(
      pack<8, Count>([&](unsigned i) { return class_code<Format>(lane<Format::width>(x, i)); }));
}
inline Word f32class(Unit &, Word x) { return classified<F32, 1>(x); }
inline Word f32v2class(Unit &, Pair x) { return classified<F32, 2>(x); }
inline Word f16v2class(Unit &, Word x) { return classified<F16, 2>(x); }
inline Word f16v4class(Unit &, Pair x) { return classified<F16, 4>(x); }

}  // namespace tilesim::isa
