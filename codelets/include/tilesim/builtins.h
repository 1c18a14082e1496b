// The `__builtin_ipu_*` calls. Each is a macro for a function here, because g++ does not let a
// function whose own name starts with `__builtin_` be overloaded.
#pragma once

namespace tilesim::builtin {

using namespace detail;

TILESIM_INLINE unsigned long long urand64() { return tilesim_draw().r0; }
TILESIM_INLINE unsigned urand32() { return unsigned(urand64()); }
TILESIM_INLINE float urand_f32() { return float((urand32() + 0.5) * 0x1p-32 - 0.5); }
TILESIM_INLINE half urand_f16() {
  return Bits{narrow((uint16_t(urand32()) + 0.5f) * 0x1p-16f - 0.5f)};
}

TILESIM_INLINE float grand(uint64_t bits) {
  int sum = 0;
  for (int field = 0; field < 12; ++field) sum += bits >> 5 * field & 31;
  return float(sum - 186) / 32;
}

TILESIM_INLINE float2 f32v2grand() {
  const Draw draw = tilesim_draw();
  return {grand(draw.r0), grand(draw.r1)};
}

TILESIM_INLINE half2 f16v2grand() {
  const float2 x = f32v2grand();
  return {half(Bits{narrow(x[0])}), half(Bits{narrow(x[1])})};
}

// The instruction reads the low 17 bits of `p`'s bit pattern, not its value.
template <class V> TILESIM_INLINE V rmask(V x, float p) {
  const uint64_t random = urand64();
  const uint32_t limit = __builtin_bit_cast(uint32_t, p) & 0x1ffff;
  return build<V>(
      [=](unsigned i) { return uint16_t(random >> 16 * i) < limit ? x[i] : Lane<V>{}; });
}

TILESIM_WARN("`f32v2axpy` scales by $TAS, which only assembly can set; it is 0 here")
TILESIM_INLINE float2 f32v2axpy(float2 y, float2 x) {
  Accumulators &r = *tilesim_accumulators();
  return {std::exchange(r.a[0], r.tas * x[0] + y[0]), std::exchange(r.a[2], r.tas * x[1] + y[1])};
}

// These two take a last argument from their macros, which refuses the line if it is called.

template <class Refuse>
TILESIM_INLINE void f32v2aop(float2 x, float2 y, unsigned flags, Refuse refuse) {
  if (flags) refuse();
  for (unsigned i = 0; i < 4; ++i) tilesim_accumulators()->a[2 * i] += x[i % 2] * y[i / 2];
}

// Flags of 0 shift the even accumulators, and 1 the odd ones.
template <class V = float2, class Refuse>
TILESIM_INLINE V gina(V x, unsigned flags, Refuse refuse) {
  if (flags > 1) refuse();
  float *a = tilesim_accumulators()->a + flags;
  const V first = build<V>([=](unsigned i) { return a[2 * i]; });
  for (unsigned i = 0; i < 12; i += 2) a[i] = a[i + 4];
  a[12] = x[0];
  a[14] = x[1];
  return first;
}

// The products are exact, and each pair's sum is rounded once. Grade: a rule; the chip's last bit
// is not public.
template <unsigned N> TILESIM_INLINE void cmac(Lanes<half, N> x, Lanes<half, N> y) {
  for (unsigned i = 0; i < N; i += 2)
    tilesim_accumulators()->a[i] += float(x[i]) * float(y[i]) + float(x[i + 1]) * float(y[i + 1]);
}

// The only scalar form of an instruction is for f32, so a `half` or a `double` argument becomes
// one.
template <class A> TILESIM_INLINE auto operand(A a) {
  if constexpr (is_vector<A>) return value(a);
  else return float(value(a));
}

template <class A, class B> TILESIM_INLINE auto min(A a, B b) {
  return ipu::fmin(operand(a), operand(b));
}
template <class A, class B> TILESIM_INLINE auto max(A a, B b) {
  return ipu::fmax(operand(a), operand(b));
}
template <class A, class B> TILESIM_INLINE auto absadd(A a, B b) {
  return ipu::fabs(operand(a)) + ipu::fabs(operand(b));
}
template <class A, class B> TILESIM_INLINE auto absmax(A a, B b) {
  return builtin::max(ipu::fabs(operand(a)), ipu::fabs(operand(b)));
}
template <class A, class Limits = Lanes<Lane<decltype(operand(A()))>, 2>>
TILESIM_INLINE auto clamp(A x, Limits limits) {
  return ipu::fmin(ipu::fmax(operand(x), limits[0]), limits[1]);
}
TILESIM_INLINE half maxc(half2 x) { return greater(x[0], x[1]); }
TILESIM_INLINE half2 maxc(half4 x) { return {greater(x[0], x[1]), greater(x[2], x[3])}; }

template <class A> TILESIM_INLINE auto ln(A x) { return ipu::log(operand(x)); }
template <class A> TILESIM_INLINE auto log2(A x) { return ipu::log2(operand(x)); }
template <class A> TILESIM_INLINE auto exp(A x) { return ipu::exp(operand(x)); }
template <class A> TILESIM_INLINE auto exp2(A x) { return ipu::exp2(operand(x)); }
template <class A> TILESIM_INLINE auto tanh(A x) { return ipu::tanh(operand(x)); }
template <class A> TILESIM_INLINE auto sigm(A x) { return ipu::sigmoid(operand(x)); }

// Unlike a comparison, these give lanes of 1 or 0.
template <class A> TILESIM_INLINE auto isnan(A x) { return ipu::isnan(operand(x)) & 1; }
template <class A> TILESIM_INLINE auto isinf(A x) { return ipu::isinf(operand(x)) & 1; }
template <class A> TILESIM_INLINE auto isfinite(A x) { return ipu::isfinite(operand(x)) & 1; }

// The result of `class`, which is refused.
int class_of(float);
template <class T, unsigned N> Lanes<short, N> class_of(Lanes<T, N>);

TILESIM_INLINE float f16tof32(half x) { return x; }
TILESIM_INLINE half f32tof16(float x) { return x; }
TILESIM_INLINE float sum(half2 x) { return float(x[0]) + float(x[1]); }
TILESIM_INLINE float2 sum(half4 x) { return {sum(half2{x[0], x[1]}), sum(half2{x[2], x[3]})}; }

// A scalar is an `int` or a `float`.
template <class Op, class A, class B> TILESIM_INLINE auto on_bits(Op op, A a, B b) {
  using Scalar = std::conditional_t<std::is_integral_v<Common<A, B>>, int, float>;
  using R = std::conditional_t<is_vector<Common<A, B>>, Common<A, B>, Scalar>;
  using T = Lane<R>;
  using Word = Signed<sizeof(T)>;
  return each<R>(
      [=](T x, T y) {
        return __builtin_bit_cast(
            T, Word(op(__builtin_bit_cast(Word, x), __builtin_bit_cast(Word, y))));
      },
      spread<R>(a), spread<R>(b));
}

#define TILESIM_BITWISE(name, result)                              \
  template <class A, class B> TILESIM_INLINE auto name(A a, B b) { \
    return on_bits([](auto x, auto y) { return result; }, a, b);   \
  }
TILESIM_BITWISE(bit_and, x &y)
TILESIM_BITWISE(bit_or, x | y)
TILESIM_BITWISE(andc, x & ~y)
#undef TILESIM_BITWISE
template <class A> TILESIM_INLINE auto bit_not(A a) {
  return on_bits([](auto x, auto) { return ~x; }, a, a);
}

// The bytes at these positions among those of `low` and then `high`.
template <unsigned... Position> TILESIM_INLINE unsigned permute(unsigned low, unsigned high) {
  const uint64_t both = low | uint64_t(high) << 32;
  return unsigned(uchar4{(unsigned char)(both >> 8 * Position)...});
}
TILESIM_INLINE unsigned roll8l(unsigned a, unsigned b) { return permute<3, 4, 5, 6>(a, b); }
TILESIM_INLINE unsigned roll8r(unsigned a, unsigned b) { return permute<1, 2, 3, 4>(a, b); }
TILESIM_INLINE unsigned shuf8x8lo(unsigned a, unsigned b) { return permute<0, 4, 1, 5>(a, b); }
TILESIM_INLINE unsigned shuf8x8hi(unsigned a, unsigned b) { return permute<2, 6, 3, 7>(a, b); }
TILESIM_INLINE unsigned sort8x8lo(unsigned a, unsigned b) { return permute<0, 2, 4, 6>(a, b); }
TILESIM_INLINE unsigned sort8x8hi(unsigned a, unsigned b) { return permute<1, 3, 5, 7>(a, b); }
TILESIM_INLINE float2 roll32(float2 a, float2 b) { return {a[1], b[0]}; }
TILESIM_INLINE float2 sort4x32lo(float2 a, float2 b) { return {a[0], b[0]}; }
TILESIM_INLINE float2 sort4x32hi(float2 a, float2 b) { return {a[1], b[1]}; }

// Reverses the bits of each byte.
TILESIM_INLINE unsigned bitrev8(unsigned x) {
  unsigned reversed = 0;
  for (unsigned bit = 0; bit < 8; ++bit) reversed |= (x >> bit & 0x01010101) << (7 - bit);
  return reversed;
}
// Counts the bits after the sign that equal it.
TILESIM_INLINE unsigned cms(int x) { return __builtin_clrsb(x); }

#define TILESIM_COMPARE(name, op)                                                    \
  template <class A, class B> TILESIM_INLINE auto name(A a, B b) {                   \
    return map(                                                                      \
        [](auto x, auto y) {                                                         \
          return __builtin_bit_cast(decltype(x), Signed<sizeof x>(x op y ? -1 : 0)); \
        },                                                                           \
        operand(a), operand(b));                                                     \
  }
TILESIM_COMPARE(cmpeq, ==)
TILESIM_COMPARE(cmpne, !=)
TILESIM_COMPARE(cmplt, <)
TILESIM_COMPARE(cmple, <=)
TILESIM_COMPARE(cmpgt, >)
TILESIM_COMPARE(cmpge, >=)
#undef TILESIM_COMPARE

TILESIM_INLINE unsigned get_tile_id() { return tilesim_tile(); }
TILESIM_INLINE unsigned get_worker_id() { return tilesim_worker(); }
TILESIM_INLINE bool is_worker_mode() { return tilesim_is_worker(); }

TILESIM_WARN("the cycle counter only counts its own readings here, so it times nothing")
TILESIM_INLINE unsigned get_scount_l() { return unsigned(tilesim_cycles()); }
TILESIM_INLINE unsigned get_scount_u() { return unsigned(tilesim_cycles() >> 32); }

}  // namespace tilesim::builtin

namespace ipu {
using tilesim::builtin::absadd, tilesim::builtin::absmax, tilesim::builtin::andc,
    tilesim::builtin::clamp, tilesim::builtin::cmpeq, tilesim::builtin::cmpge,
    tilesim::builtin::cmpgt, tilesim::builtin::cmple, tilesim::builtin::cmplt,
    tilesim::builtin::cmpne, tilesim::builtin::f16tof32, tilesim::builtin::f16v2grand,
    tilesim::builtin::f32v2grand, tilesim::builtin::get_scount_l, tilesim::builtin::get_scount_u,
    tilesim::builtin::get_tile_id, tilesim::builtin::get_worker_id,
    tilesim::builtin::is_worker_mode, tilesim::builtin::ln, tilesim::builtin::max,
    tilesim::builtin::min, tilesim::builtin::rmask, tilesim::builtin::sigm, tilesim::builtin::sum,
    tilesim::builtin::urand32, tilesim::builtin::urand64, tilesim::builtin::urand_f16,
    tilesim::builtin::urand_f32;
}

// The macros, which tilesim generates from a table.
#include "builtin_names.h"
