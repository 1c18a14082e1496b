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

// The flags are a constant, so a call that is not optimised away has flags other than 0.
__attribute__((error("tilesim supports this builtin only with flags 0"))) void unsupported_flags();

TILESIM_INLINE void f32v2aop(float2 x, float2 y, unsigned flags) {
  if (flags) unsupported_flags();
  for (unsigned i = 0; i < 4; ++i) tilesim_accumulators()->a[2 * i] += x[i % 2] * y[i / 2];
}

TILESIM_INLINE float2 f32v2gina(float2 x, unsigned flags) {
  if (flags) unsupported_flags();
  float *a = tilesim_accumulators()->a;
  const float2 first{a[0], a[2]};
  for (unsigned i = 0; i < 12; i += 2) a[i] = a[i + 4];
  a[12] = x[0];
  a[14] = x[1];
  return first;
}

// The instructions have no f64 form, so a `double` or an integer argument is an f32.
template <class A> TILESIM_INLINE auto operand(A a) {
  if constexpr (is_ours<A>) return value(a);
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
template <class A> TILESIM_INLINE auto clamp(A x, Lanes<Lane<decltype(operand(x))>, 2> limits) {
  return builtin::min(builtin::max(x, limits[0]), limits[1]);
}

template <class A> TILESIM_INLINE auto ln(A x) { return ipu::log(operand(x)); }
template <class A> TILESIM_INLINE auto log2(A x) { return ipu::log2(operand(x)); }
template <class A> TILESIM_INLINE auto exp(A x) { return ipu::exp(operand(x)); }
template <class A> TILESIM_INLINE auto exp2(A x) { return ipu::exp2(operand(x)); }
template <class A> TILESIM_INLINE auto tanh(A x) { return ipu::tanh(operand(x)); }
template <class A> TILESIM_INLINE auto sigm(A x) { return ipu::sigmoid(operand(x)); }

template <class A> using Verdict = std::conditional_t<is_vector<A>, Mask<A>, int>;
template <class A> TILESIM_INLINE Verdict<A> isnan(A x) { return ipu::isnan(operand(x)); }
template <class A> TILESIM_INLINE Verdict<A> isinf(A x) { return ipu::isinf(operand(x)); }
template <class A> TILESIM_INLINE Verdict<A> isfinite(A x) { return ipu::isfinite(operand(x)); }

TILESIM_INLINE float f16tof32(half x) { return x; }
TILESIM_INLINE float sum(half2 x) { return float(x[0]) + float(x[1]); }
TILESIM_INLINE float2 sum(half4 x) { return {sum(half2{x[0], x[1]}), sum(half2{x[2], x[3]})}; }

template <class Op, class A, class B> TILESIM_INLINE auto on_bits(Op op, A a, B b) {
  using T = Lane<Common<A, B>>;
  using Word = Signed<sizeof(T)>;
  return map(
      [=](T x, T y) {
        return __builtin_bit_cast(
            T, Word(op(__builtin_bit_cast(Word, x), __builtin_bit_cast(Word, y))));
      },
      a, b);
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
#define __builtin_ipu_gina __builtin_ipu_f32v2gina
#include "builtin_names.h"
