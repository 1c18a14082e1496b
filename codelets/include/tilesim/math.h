// The <cmath> names on `half` and vectors, in namespaces `std` and `ipu`.
//
// The chip's transcendental results are not public. These compute in f64 and round once.
#pragma once

namespace tilesim::detail {

template <class T> TILESIM_INLINE T with_sign_of(T x, T sign) {
  if constexpr (is_half<T>) return Bits{uint16_t((x.bits & 0x7fff) | (sign.bits & half_sign))};
  else if constexpr (std::is_integral_v<T>) return (x < 0) == (sign < 0) ? x : -x;
  else return std::copysign(x, sign);
}

template <class T> TILESIM_INLINE T absolute(T x) { return with_sign_of(x, T{}); }

template <class... T> constexpr bool is_plain =
    ((std::is_arithmetic_v<Value<T>> && ...) && (std::is_floating_point_v<Value<T>> || ...));

}  // namespace tilesim::detail

// One function for `half` and vectors, and a second in `ipu` alone for `float`, which `std` has.
#define TILESIM_FUNCTION(name, apply, ...)                                                        \
  namespace tilesim {                                                                             \
  template <class... A, detail::If<detail::is_ours<A...>> = 0> TILESIM_INLINE auto name(A... a) { \
    return detail::apply([](auto... x) TILESIM_LAMBDA { return __VA_ARGS__; }, a...);             \
  }                                                                                               \
  }                                                                                               \
  namespace std {                                                                                 \
  using tilesim::name;                                                                            \
  }                                                                                               \
  namespace ipu {                                                                                 \
  using tilesim::name;                                                                            \
  template <class... A, tilesim::detail::If<tilesim::detail::is_plain<A...>> = 0>                 \
  TILESIM_INLINE auto name(A... a) {                                                              \
    using namespace tilesim;                                                                      \
    return detail::apply([](auto... x) TILESIM_LAMBDA { return __VA_ARGS__; }, a...);             \
  }                                                                                               \
  }
#define TILESIM_IN_F64(name) TILESIM_FUNCTION(name, map, __builtin_##name(double(x)...))

TILESIM_IN_F64(acos)
TILESIM_IN_F64(acosh)
TILESIM_IN_F64(asin)
TILESIM_IN_F64(asinh)
TILESIM_IN_F64(atan)
TILESIM_IN_F64(atan2)
TILESIM_IN_F64(atanh)
TILESIM_IN_F64(cbrt)
TILESIM_IN_F64(ceil)
TILESIM_IN_F64(cos)
TILESIM_IN_F64(cosh)
TILESIM_IN_F64(erf)
TILESIM_IN_F64(erfc)
TILESIM_IN_F64(exp)
TILESIM_IN_F64(exp2)
TILESIM_IN_F64(expm1)
TILESIM_IN_F64(fdim)
TILESIM_IN_F64(floor)
TILESIM_IN_F64(fma)
TILESIM_IN_F64(fmod)
TILESIM_IN_F64(hypot)
TILESIM_IN_F64(lgamma)
TILESIM_IN_F64(log)
TILESIM_IN_F64(log10)
TILESIM_IN_F64(log1p)
TILESIM_IN_F64(log2)
TILESIM_IN_F64(nearbyint)
TILESIM_IN_F64(pow)
TILESIM_IN_F64(remainder)
TILESIM_IN_F64(rint)
TILESIM_IN_F64(round)
TILESIM_IN_F64(sin)
TILESIM_IN_F64(sinh)
TILESIM_IN_F64(tan)
TILESIM_IN_F64(tanh)
TILESIM_IN_F64(tgamma)
TILESIM_IN_F64(trunc)
TILESIM_FUNCTION(sqrt, map, ::std::sqrt(detail::Wide<decltype(x)>(x)...))
TILESIM_FUNCTION(abs, map, detail::absolute(x...))
TILESIM_FUNCTION(fabs, map, detail::absolute(x...))
TILESIM_FUNCTION(copysign, map, detail::with_sign_of(x...))
TILESIM_FUNCTION(fmin, map, detail::lesser(x...))
TILESIM_FUNCTION(fmax, map, detail::greater(x...))
TILESIM_FUNCTION(isnan, test, __builtin_isnan(x...))
TILESIM_FUNCTION(isinf, test, __builtin_isinf(x...))
TILESIM_FUNCTION(isfinite, test, __builtin_isfinite(x...))
TILESIM_FUNCTION(signbit, test, __builtin_signbit(x...))
#undef TILESIM_IN_F64
#undef TILESIM_FUNCTION

namespace ipu {

template <class A> TILESIM_INLINE auto rsqrt(A a) {
  return tilesim::detail::map([](double x) { return 1 / __builtin_sqrt(x); }, a);
}

template <class A> TILESIM_INLINE auto sigmoid(A a) {
  // In this form the exponential cannot overflow, which would trap.
  return tilesim::detail::map(
      [](double x) {
        const double small = __builtin_exp(-__builtin_fabs(x));
        return (x < 0 ? small : 1) / (1 + small);
      },
      a);
}

template <class T> TILESIM_INLINE std::remove_cv_t<T> load_postinc(T **pointer, int stride) {
  return *std::exchange(*pointer, *pointer + stride);
}

template <class T>
TILESIM_INLINE void store_postinc(T **pointer, std::common_type_t<T> x, int stride) {
  *std::exchange(*pointer, *pointer + stride) = x;
}

}  // namespace ipu

// The spellings of older SDKs, such as `half2_fmax`.
#ifdef __IPU__
#define TILESIM_TYPED(type, name) \
  template <class... A> TILESIM_INLINE type type##_##name(A... a) { return ipu::name(type(a)...); }
#define TILESIM_OLD(name)     \
  TILESIM_TYPED(half, name)   \
  TILESIM_TYPED(half2, name)  \
  TILESIM_TYPED(half4, name)  \
  TILESIM_TYPED(float2, name) \
  TILESIM_TYPED(float4, name)
TILESIM_OLD(ceil)
TILESIM_OLD(copysign)
TILESIM_OLD(cos)
TILESIM_OLD(exp)
TILESIM_OLD(exp2)
TILESIM_OLD(fabs)
TILESIM_OLD(floor)
TILESIM_OLD(fmax)
TILESIM_OLD(fmin)
TILESIM_OLD(log)
TILESIM_OLD(log2)
TILESIM_OLD(pow)
TILESIM_OLD(round)
TILESIM_OLD(rsqrt)
TILESIM_OLD(sigmoid)
TILESIM_OLD(sin)
TILESIM_OLD(sqrt)
TILESIM_OLD(tan)
TILESIM_OLD(tanh)
TILESIM_OLD(trunc)
#undef TILESIM_OLD
#undef TILESIM_TYPED
#endif
