// `half`: two bytes with the chip's bit pattern, and the chip's rounding.
#pragma once

namespace tilesim {

struct half;
template <class T, unsigned N> struct Lanes;

namespace detail {

// The number that an operand stands for: a one-element field stands for its element.
template <class T, class = void> struct Unwrap {
  using type = T;
};
template <class T> struct Unwrap<T, std::void_t<typename T::tilesim_element>> {
  using type = typename T::tilesim_element;
};
template <class T> using Value =
    typename Unwrap<std::remove_cv_t<std::remove_reference_t<T>>>::type;

template <class T> TILESIM_INLINE constexpr Value<T> value(T x) {
  if constexpr (std::is_same_v<Value<T>, T>) return x;
  else return *x;
}

template <class T> constexpr bool is_half = std::is_same_v<Value<T>, half>;
template <class T> constexpr bool is_scalar =
    is_half<T> || std::is_arithmetic_v<Value<T>> || std::is_enum_v<Value<T>>;
template <bool Condition> using If = std::enable_if_t<Condition, int>;

constexpr uint16_t half_infinity = 0x7c00;

// An infinite constant, which stays infinite as a `half`. tilesim wraps those in the user's code in
// calls of `infinite`.
template <class T> struct Infinite {
  using tilesim_element = T;
  T x;

  constexpr T operator*() const { return x; }
  constexpr operator T() const { return x; }
  constexpr Infinite operator+() const { return *this; }
  constexpr Infinite operator-() const { return {-x}; }
};
template <class T> constexpr auto infinite(T x) {
  if constexpr (std::is_floating_point_v<T>) return Infinite<T>{x};
  else return x;
}

// Like `value`, for an operand that is about to be converted.
template <class T> TILESIM_INLINE constexpr Value<T> source(T x) { return value(x); }
template <class T> TILESIM_INLINE constexpr Infinite<T> source(Infinite<T> x) { return x; }

constexpr uint16_t infinity_with_sign(double x) { return half_infinity | (x < 0 ? half_sign : 0); }

// Rounds to nearest. A finite constant is rounded as with every floating-point switch off.
TILESIM_INLINE constexpr uint16_t narrow(double x) {
  if (!__builtin_is_constant_evaluated()) return tilesim_round(x, nearest);
  if (__builtin_isfinite(x)) return half_with_sign(half_magnitude(x, nearest), x);
  return __builtin_isnan(x) ? half_nan : infinity_with_sign(x);
}

TILESIM_INLINE constexpr uint16_t narrow(float x) {
#if defined(__F16C__) || defined(__aarch64__)
  if (!__builtin_is_constant_evaluated() && __builtin_fabsf(x) < 65520.0f) {
#ifdef __aarch64__
    return __builtin_bit_cast(uint16_t, __fp16(x));
#else
    typedef float Floats __attribute__((vector_size(16)));
    return __builtin_ia32_vcvtps2ph(Floats{x}, 0)[0];
#endif
  }
#endif
  return narrow(double(x));
}

// Whether the file may write to FP_CTL. tilesim defines this.
static inline bool changes_mode();

TILESIM_INLINE constexpr bool stochastic() {
  if (__builtin_is_constant_evaluated()) return false;
  return changes_mode() ? tilesim_stochastic_now() : tilesim_stochastic();
}

// One instruction's rounding to f16: under stochastic rounding it draws once for four lanes.
struct Rounder {
  uint64_t random = 0;

  template <class Wide> TILESIM_INLINE constexpr uint16_t operator()(Wide x, unsigned lane = 0) {
    if (!stochastic()) return narrow(x);
    if (lane % 4 == 0) random = tilesim_draw().r0;
    return tilesim_round(x, uint16_t(random >> 16 * (lane % 4)));
  }
};

// An f32 goes through the chip's cast instruction. A double is converted in software, and a small
// integer is nearly always a literal that the chip's compiler folds, so neither of those draws.
template <class T> TILESIM_INLINE constexpr uint16_t to_half(T x) {
  if constexpr (std::is_same_v<T, half>) return x.bits;
  else if constexpr (std::is_same_v<T, float>) return Rounder{}(x);
  else if constexpr (std::is_floating_point_v<T>) return narrow(double(x));
  else return float(x) >= -2048 && float(x) <= 2048 ? narrow(float(x)) : Rounder{}(float(x));
}

struct Bits {
  uint16_t bits;
};

}  // namespace detail

struct half {
  uint16_t bits;

  half() = default;
  TILESIM_INLINE constexpr half(detail::Bits raw) : bits(raw.bits) {}
  template <class T, detail::If<detail::is_scalar<T> && !std::is_same_v<T, half>> = 0>
  TILESIM_INLINE constexpr half(T x) : bits(detail::to_half(detail::value(x))) {}
  template <class T> TILESIM_INLINE constexpr half(detail::Infinite<T> x)
      : bits(detail::infinity_with_sign(*x)) {}
  // These are templates so that the type stays trivially copyable.
  template <class T, detail::If<std::is_same_v<T, half>> = 0>
  TILESIM_INLINE half(const volatile T &x) : bits(x.bits) {}
  template <class T = void> TILESIM_INLINE void operator=(half x) volatile { bits = x.bits; }

  TILESIM_INLINE constexpr operator float() const { return detail::widen(bits); }
  TILESIM_INLINE operator float() const volatile { return detail::widen(bits); }
};

}  // namespace tilesim

using tilesim::half;
#define __fp16 half

constexpr half operator""_h(long double x) { return half(double(x)); }
constexpr half operator""_h(unsigned long long x) { return half(double(x)); }

namespace std {
template <> struct numeric_limits<half> : numeric_limits<float> {
  static constexpr bool has_infinity = false, has_signaling_NaN = false, is_iec559 = false;
  // Rounding may be stochastic.
  static constexpr float_round_style round_style = round_indeterminate;
  static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
  static constexpr int min_exponent = -13, min_exponent10 = -4;
  static constexpr int max_exponent = 16, max_exponent10 = 4;
  // Zero, as in the Poplar SDK, where a host would give the least normal value.
  static constexpr half min() { return tilesim::detail::Bits{0}; }
  static constexpr half max() { return tilesim::detail::Bits{0x7bff}; }
  static constexpr half lowest() { return tilesim::detail::Bits{0xfbff}; }
  static constexpr half epsilon() { return tilesim::detail::Bits{0x1400}; }
  static constexpr half round_error() { return tilesim::detail::Bits{0x3c00}; }
  static constexpr half denorm_min() { return tilesim::detail::Bits{1}; }
  static constexpr half infinity() { return tilesim::detail::Bits{0x7c00}; }
  static constexpr half quiet_NaN() { return tilesim::detail::Bits{0x7e00}; }
  static constexpr half signaling_NaN() { return tilesim::detail::Bits{0x7e00}; }
};
}  // namespace std
