// Instructions on a worker's accumulators. A result is what they held before the instruction.
//
// Grade: a rule, that an f32 product is rounded before it is added, and that f16 products are exact
// and their sum is rounded once before it meets an accumulator. The chip's last bit is not public.
#pragma once

#include "convert.h"

namespace tilesim::isa {

// Every other accumulator of a set of sixteen: its eight even ones, or its eight odd ones.
struct Row {
  Word *first;

  TILESIM_INLINE Word &operator[](unsigned i) const { return first[2 * i]; }
  TILESIM_INLINE float value(unsigned i) const { return F32::value((*this)[i]); }
  TILESIM_INLINE Pair pair(unsigned i) const { return (*this)[i] | Pair((*this)[i + 1]) << 32; }

  // Moves the first `length` down by two. The first two come out, and `last` goes in.
  Pair shift(Pair last, unsigned length = 8) const {
    const Pair out = pair(0);
    for (unsigned i = 0; i + 2 < length; ++i) (*this)[i] = (*this)[i + 2];
    (*this)[length - 2] = lane<32>(last, 0);
    (*this)[length - 1] = lane<32>(last, 1);
    return out;
  }
};

TILESIM_INLINE Row evens(Unit &unit, unsigned set = 0) { return {unit.accumulators + 16 * set}; }
TILESIM_INLINE Row odds(Unit &unit, unsigned set = 0) { return {unit.accumulators + 16 * set + 1}; }

TILESIM_INLINE void add_product(Unit &unit, Word &total, float x, float y) {
  total = F32::multiply_add(unit, x, y, F32::value(total));
}

// Adds `term(i)` to each of the first `Count` even accumulators.
template <unsigned Count, class Term> TILESIM_INLINE void accumulate(Unit &unit, Term term) {
  const Row row = evens(unit);
  for (unsigned i = 0; i < Count; ++i) row[i] = F32::sum(unit, row.value(i), term(i));
}

inline void f32v4acc(Unit &unit, Quad x) {
  accumulate<4>(unit, [&](unsigned i) { return value<F32>(x, i); });
}
inline void f16v4acc(Unit &unit, Pair x) {
  accumulate<4>(unit, [&](unsigned i) { return f16_operand(x, i); });
}
inline void f16v8acc(Unit &unit, Quad x) {
  accumulate<8>(unit, [&](unsigned i) { return f16_operand(x, i); });
}

constexpr Pair f32_signs = 0x8000000080000000, f16_signs = 0x8000800080008000;

inline void f32v4absacc(Unit &unit, Quad x) {
  f32v4acc(unit, {x.low & ~f32_signs, x.high & ~f32_signs});
}
inline void f16v4absacc(Unit &unit, Pair x) { f16v4acc(unit, x & ~f16_signs); }
inline void f16v8absacc(Unit &unit, Quad x) {
  f16v8acc(unit, {x.low & ~f16_signs, x.high & ~f16_signs});
}

inline void f32v4sqacc(Unit &unit, Quad x) {
  for (unsigned i = 0; i < 4; ++i)
    add_product(unit, evens(unit)[i], value<F32>(x, i), value<F32>(x, i));
}
inline void f16v8sqacc(Unit &unit, Quad x) {
  accumulate<8>(unit, [&](unsigned i) { return f16_operand(x, i) * f16_operand(x, i); });
}

inline void f32mac(Unit &unit, Word x, Word y) {
  add_product(unit, evens(unit)[0], F32::value(x), F32::value(y));
}
inline void f32v2mac(Unit &unit, Pair x, Pair y) {
  for (unsigned i = 0; i < 2; ++i)
    add_product(unit, evens(unit)[i], value<F32>(x, i), value<F32>(y, i));
}

// The outer product.
inline void f32v2aop(Unit &unit, Pair x, Pair y, Word flags) {
  if (flags) tilesim_refuse_instruction("`f32v2aop` with flags other than 0");
  for (unsigned i = 0; i < 4; ++i)
    add_product(unit, evens(unit)[i], value<F32>(x, i % 2), value<F32>(y, i / 2));
}

TILESIM_INLINE float dot2(Word x, Word y) {
  return f16_operand(x, 0) * f16_operand(y, 0) + f16_operand(x, 1) * f16_operand(y, 1);
}
inline void f16v2cmac(Unit &unit, Word x, Word y) {
  accumulate<1>(unit, [&](unsigned) { return dot2(x, y); });
}
inline void f16v4cmac(Unit &unit, Pair x, Pair y) {
  accumulate<2>(unit, [&](unsigned i) { return dot2(lane<32>(x, i), lane<32>(y, i)); });
}

inline Pair f32v2axpy(Unit &unit, Pair x, Pair y) {
  const Row row = evens(unit);
  const Pair before = row.pair(0);
  const float scale = F32::value(unit.tas);
  row[0] = F32::multiply_add(unit, scale, value<F32>(x, 0), value<F32>(y, 0));
  row[1] = F32::multiply_add(unit, scale, value<F32>(x, 1), value<F32>(y, 1));
  return before;
}

inline Pair f16v4gacc(Unit &unit) {
  return f32v4tof16(unit, {evens(unit).pair(0), evens(unit).pair(2)});
}

// The halves of TAS scale `x` and `y`.
inline Pair f16v4mix(Unit &unit, Pair x, Pair y) {
  const Pair before = f16v4gacc(unit);
  for (unsigned i = 0; i < 4; ++i) {
    const float mixed = dot2(unit.tas, lane<16>(x, i) | lane<16>(y, i) << 16);
    evens(unit)[i] = F32::result(unit, mixed, mixed, mixed);
  }
  return before;
}

// Bit 0 of `flags` chooses the odd row. Grade: inferred, that bit 1 chooses the second set, and
// that the rest do nothing: a public program passes 4 where it needs 0.
inline Pair f32v2gina(Unit &unit, Pair x, Word flags) {
  const unsigned set = flags >> 1 & 1;
  return (flags & 1 ? odds(unit, set) : evens(unit, set)).shift(x);
}
inline Word f16v2gina(Unit &unit, Word x, Word flags) {
  return f32v2tof16(unit, f32v2gina(unit, f16v2tof32(unit, x), flags));
}

// With `f16v4istacc`, this transposes four rows of four 16-bit values.
inline Pair f16v4stacc(Unit &unit, Word phase) {
  if (phase > 1) tilesim_refuse_instruction("`stacc` with a phase above 1");
  if (phase == 1) return odds(unit).shift(0);
  for (unsigned i = 0; i < 6; ++i) odds(unit)[i] = evens(unit)[i + 2];
  return evens(unit).pair(0);
}
inline Pair f16v4istacc(Unit &unit, Pair upper, Pair lower, Word phase) {
  if (phase > 1) tilesim_refuse_instruction("`istacc` with a phase above 1");
  const Pair out = odds(unit).shift(0);
  for (unsigned i = 0; i < 4; ++i)
    evens(unit)[2 * i + phase] = lane<16>(upper, i) | lane<16>(lower, i) << 16;
  return out;
}

}  // namespace tilesim::isa
