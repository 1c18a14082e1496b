// The `__builtin_ipu_*` calls, as typed forms of the instructions in isa/. Each is a macro for a
// function here, because g++ does not let a function whose own name starts with `__builtin_` be
// overloaded.
#pragma once

#include "isa/accumulators.h"
#include "isa/arithmetic.h"
#include "isa/functions.h"
#include "isa/integer.h"
#include "isa/permute.h"
#include "isa/random.h"

namespace tilesim::builtin {

using namespace detail;

template <class T> TILESIM_INLINE auto to_source(T x) {
  if constexpr (sizeof x == sizeof(isa::Quad)) return __builtin_bit_cast(isa::Quad, x);
  else return __builtin_bit_cast(std::make_unsigned_t<Signed<sizeof x>>, x);
}

// Runs an instruction on the bits of `sources`. `R` is the low bits of its result.
template <class R, auto Instruction, class... A> TILESIM_INLINE R run(A... sources) {
  const auto result = [&]() TILESIM_LAMBDA {
    return Instruction(*tilesim_unit(), builtin::to_source(sources)...);
  };
  if constexpr (std::is_void_v<R>) result();
  else return __builtin_bit_cast(R, Signed<sizeof(R)>(result()));
}

// The only scalar form of an instruction is for f32, so a `half` or a `double` argument becomes
// one.
template <class A> using Operand = std::conditional_t<is_vector<A>, Value<A>, float>;

// Runs the form of an instruction that suits the operands, as often as it takes to cover them.
template <auto F32, auto F16v2, auto F16v4, class V, class... Rest>
TILESIM_INLINE V run_on(V first, Rest... rest) {
  if constexpr (std::is_same_v<V, half2>) {
    return run<V, F16v2>(first, rest...);
  } else if constexpr (std::is_same_v<V, half4> && !std::is_null_pointer_v<decltype(F16v4)>) {
    return run<V, F16v4>(first, rest...);
  } else if constexpr (is_half<Lane<V>>) {
    using Part = Lanes<half, Shape<V>::lanes / 2>;
    struct Parts {
      Part low, high;
    };
    const auto run_parts = [](auto... x) TILESIM_LAMBDA {
      return Parts{run_on<F32, F16v2, F16v4>(x.low...), run_on<F32, F16v2, F16v4>(x.high...)};
    };
    return __builtin_bit_cast(
        V, run_parts(__builtin_bit_cast(Parts, first), __builtin_bit_cast(Parts, rest)...));
  } else {
    static_assert(std::is_same_v<Lane<V>, float>, "this builtin takes `float` or `half` lanes");
    return each<V>([](auto... x) TILESIM_LAMBDA { return run<float, F32>(x...); }, first, rest...);
  }
}

template <auto F32, auto F16v2, auto F16v4, class... A> TILESIM_INLINE auto run_shaped(A... a) {
  return run_on<F32, F16v2, F16v4>(spread<Common<Operand<A>...>>(Operand<A>(value(a)))...);
}

#define TILESIM_UNARY(name)                                          \
  template <class A> TILESIM_INLINE auto name(A a) {                 \
    return run_shaped<isa::f32##name, isa::f16v2##name, nullptr>(a); \
  }
#define TILESIM_FORMS_OF(name) isa::f32##name, isa::f16v2##name, isa::f16v4##name
#define TILESIM_BINARY(name)                                       \
  template <class A, class B> TILESIM_INLINE auto name(A a, B b) { \
    return run_shaped<TILESIM_FORMS_OF(name)>(a, b);               \
  }
TILESIM_UNARY(ln)
TILESIM_UNARY(log2)
TILESIM_UNARY(exp)
TILESIM_UNARY(exp2)
TILESIM_UNARY(tanh)
TILESIM_UNARY(sigm)
TILESIM_BINARY(absadd)
TILESIM_BINARY(absmax)
TILESIM_BINARY(cmpeq)
TILESIM_BINARY(cmpne)
TILESIM_BINARY(cmplt)
TILESIM_BINARY(cmple)
TILESIM_BINARY(cmpgt)
TILESIM_BINARY(cmpge)

// As `ipu::min` and `ipu::max`, these also take integer vectors.
template <class... A> constexpr bool has_integers = std::is_integral_v<Lane<Common<Operand<A>...>>>;
template <class A, class B> TILESIM_INLINE auto min(A a, B b) {
  if constexpr (has_integers<A, B>) return ipu::fmin(a, b);
  else return run_shaped<TILESIM_FORMS_OF(min)>(a, b);
}
template <class A, class B> TILESIM_INLINE auto max(A a, B b) {
  if constexpr (has_integers<A, B>) return ipu::fmax(a, b);
  else return run_shaped<TILESIM_FORMS_OF(max)>(a, b);
}
#undef TILESIM_UNARY
#undef TILESIM_BINARY
#undef TILESIM_FORMS_OF

template <class A, class Limits = Lanes<Lane<Operand<A>>, 2>>
TILESIM_INLINE auto clamp(A x, Limits limits) {
  return builtin::min(builtin::max(x, limits[0]), limits[1]);
}

TILESIM_INLINE half maxc(half2 x) { return run<half, isa::f16v2maxc>(x); }
TILESIM_INLINE half2 maxc(half4 x) { return run<half2, isa::f16v4maxc>(x); }
TILESIM_INLINE float sum(half2 x) { return run<float, isa::f16v2sum>(x); }
TILESIM_INLINE float2 sum(half4 x) { return run<float2, isa::f16v4sum>(x); }
TILESIM_INLINE float f16tof32(half x) { return run<float, isa::f16tof32>(x); }
TILESIM_INLINE half f32tof16(float x) { return run<half, isa::f32tof16>(x); }

// Unlike a comparison, these give lanes of 1 or 0.
template <class A> TILESIM_INLINE auto isnan(A x) { return ipu::isnan(Operand<A>(value(x))) & 1; }
template <class A> TILESIM_INLINE auto isinf(A x) { return ipu::isinf(Operand<A>(value(x))) & 1; }
template <class A> TILESIM_INLINE auto isfinite(A x) {
  return ipu::isfinite(Operand<A>(value(x))) & 1;
}

// The instruction gives a byte for each lane, and the builtin a `short`.
template <auto Instruction, class T, unsigned N> TILESIM_INLINE auto classes(Lanes<T, N> x) {
  const uchar4 codes = run<uchar4, Instruction>(x);
  return build<Lanes<short, N>>([=](unsigned i) { return codes[i]; });
}
TILESIM_INLINE int class_of(float x) { return run<int, isa::f32class>(x); }
TILESIM_INLINE short2 class_of(float2 x) { return classes<isa::f32v2class>(x); }
TILESIM_INLINE short2 class_of(half2 x) { return classes<isa::f16v2class>(x); }
TILESIM_INLINE short4 class_of(half4 x) { return classes<isa::f16v4class>(x); }

TILESIM_INLINE unsigned urand32() { return run<unsigned, isa::urand32>(); }
TILESIM_INLINE unsigned long long urand64() { return run<unsigned long long, isa::urand64>(); }
TILESIM_INLINE float urand_f32() { return run<float, isa::f32sufromui>(urand32()); }
TILESIM_INLINE half urand_f16() { return run<half, isa::f16v2sufromui>(urand32()); }
TILESIM_INLINE float2 f32v2grand() { return run<float2, isa::f32v2grand>(); }
TILESIM_INLINE half2 f16v2grand() { return run<half2, isa::f16v2grand>(); }

// The instruction reads the low 17 bits of `p`'s bit pattern, not its value.
template <class V> TILESIM_INLINE V rmask(V x, float p) {
  static_assert(is_vector<V> && sizeof(V) <= 8, "`rmask` takes a `float2` or a `half4`");
  return run<V, sizeof(Lane<V>) == 2 ? isa::f16v4rmask : isa::f32v2rmask>(x, p);
}

// The builtin has its operands the other way round from the instruction.
TILESIM_INLINE float2 f32v2axpy(float2 y, float2 x) { return run<float2, isa::f32v2axpy>(x, y); }
TILESIM_INLINE void f32v2aop(float2 x, float2 y, unsigned flags) {
  run<void, isa::f32v2aop>(x, y, flags);
}
template <class V = float2> TILESIM_INLINE V gina(V x, unsigned flags) {
  if constexpr (is_half<Lane<V>>) return run<V, isa::f16v2gina>(x, flags);
  else return run<V, isa::f32v2gina>(x, flags);
}
TILESIM_INLINE void cmac(half2 x, half2 y) { run<void, isa::f16v2cmac>(x, y); }
TILESIM_INLINE void cmac(half4 x, half4 y) { run<void, isa::f16v4cmac>(x, y); }
TILESIM_INLINE void f32v4acc(float4 x) { run<void, isa::f32v4acc>(x); }
TILESIM_INLINE void f16v8acc(half8 x) { run<void, isa::f16v8acc>(x); }

// A scalar is an `int` or a `float`.
template <auto Instruction, class... A> TILESIM_INLINE auto run_on_bits(A... a) {
  using Scalar = std::conditional_t<std::is_integral_v<Common<A...>>, int, float>;
  using R = std::conditional_t<is_vector<Common<A...>>, Common<A...>, Scalar>;
  return each<R>([](auto... x) TILESIM_LAMBDA { return run<Lane<R>, Instruction>(x...); },
                 spread<R>(a)...);
}
template <class A, class B> TILESIM_INLINE auto bit_and(A a, B b) {
  return run_on_bits<isa::and64>(a, b);
}
template <class A, class B> TILESIM_INLINE auto bit_or(A a, B b) {
  return run_on_bits<isa::or64>(a, b);
}
template <class A, class B> TILESIM_INLINE auto andc(A a, B b) {
  return run_on_bits<isa::andc64>(a, b);
}
template <class A> TILESIM_INLINE auto bit_not(A a) { return run_on_bits<isa::not64>(a); }

#define TILESIM_PERMUTATION(T, name) \
  TILESIM_INLINE T name(T a, T b) { return run<T, isa::name>(a, b); }
TILESIM_PERMUTATION(unsigned, roll8l)
TILESIM_PERMUTATION(unsigned, roll8r)
TILESIM_PERMUTATION(unsigned, shuf8x8lo)
TILESIM_PERMUTATION(unsigned, shuf8x8hi)
TILESIM_PERMUTATION(unsigned, sort8x8lo)
TILESIM_PERMUTATION(unsigned, sort8x8hi)
TILESIM_PERMUTATION(unsigned, roll16)
TILESIM_PERMUTATION(unsigned, sort4x16lo)
TILESIM_PERMUTATION(unsigned, sort4x16hi)
TILESIM_PERMUTATION(half2, roll16)
TILESIM_PERMUTATION(half2, sort4x16lo)
TILESIM_PERMUTATION(half2, sort4x16hi)
TILESIM_PERMUTATION(float2, roll32)
TILESIM_PERMUTATION(float2, sort4x32lo)
TILESIM_PERMUTATION(float2, sort4x32hi)
#undef TILESIM_PERMUTATION

TILESIM_INLINE unsigned sort8(unsigned x) { return run<unsigned, isa::sort8>(x); }
TILESIM_INLINE unsigned swap8(unsigned x) { return run<unsigned, isa::swap8>(x); }
TILESIM_INLINE unsigned bitrev8(unsigned x) { return run<unsigned, isa::bitrev8>(x); }
TILESIM_INLINE unsigned cms(int x) { return run<unsigned, isa::cms>(x); }

TILESIM_INLINE unsigned get_tile_id() { return tilesim_tile(); }
TILESIM_INLINE unsigned get_worker_id() { return tilesim_worker(); }
TILESIM_INLINE bool is_worker_mode() { return tilesim_is_worker(); }

TILESIM_WARN("the cycle counter counts only assembly and its own readings here, so it times no C++")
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
