// The number formats that have conversions but no arithmetic: `quarter`, and `poplar::IeeeHalf`.
#pragma once

namespace tilesim {

struct quarter {
  unsigned char value;
};

// A tensor's format in bit 7, and its scale in bits 5 to 0.
using MetadataType = unsigned char;

// An element stands for its value in the format, times two to the scale.
struct quarter_metadata {
  enum format { f152, f143 } fmt;
  signed char scale;
};

namespace detail {

constexpr unsigned char quarter_nan = 0x80, quarter_largest = 0x7f;

constexpr int fraction_bits(quarter_metadata metadata) {
  return metadata.fmt == quarter_metadata::f143 ? 3 : 2;
}
// The exponent of the least normal value.
constexpr int least_exponent(quarter_metadata metadata) {
  return metadata.scale + (metadata.fmt == quarter_metadata::f143 ? -7 : -15);
}

// The bits of finite |x| in a format, rounded to nearest even and too large on overflow.
inline unsigned rounded_magnitude(double x, int fraction_bits, int least_exponent) {
  int exponent = int(__builtin_bit_cast(uint64_t, x) >> 52 & 0x7ff) - 1023;
  if (exponent < least_exponent) exponent = least_exponent;
  const double places = __builtin_fabs(x) * pow2(fraction_bits - exponent);
  return (unsigned(exponent - least_exponent) << fraction_bits) + unsigned(__builtin_rint(places));
}

}  // namespace detail

// These are templates so that a file's own function of the same name is preferred.

template <class = void> quarter_metadata unpackMetadata(const MetadataType *packed) {
  const int scale = ((*packed & 0x3f) ^ 0x20) - 0x20;
  return {*packed & 0x80 ? quarter_metadata::f143 : quarter_metadata::f152, (signed char)scale};
}

template <class = void> float toFloat(quarter x, quarter_metadata metadata) {
  using namespace detail;
  if (x.value == quarter_nan) return __builtin_nanf("");
  const int bits = fraction_bits(metadata), magnitude = x.value & quarter_largest;
  const int above_least = magnitude >> bits ? (magnitude >> bits) - 1 : 0;
  const double size =
      (magnitude - (above_least << bits)) * pow2(least_exponent(metadata) + above_least - bits);
  return x.value > quarter_nan ? -size : size;
}

template <class = void> half toHalf(quarter x, quarter_metadata metadata) {
  return detail::Bits{detail::narrow(toFloat(x, metadata))};
}

template <class = void> quarter toQuarter(float x, quarter_metadata metadata, bool nanoo = false) {
  using namespace detail;
  if (!__builtin_isfinite(x)) return {quarter_nan};
  unsigned magnitude = rounded_magnitude(x, fraction_bits(metadata), least_exponent(metadata));
  if (magnitude > quarter_largest && nanoo) return {quarter_nan};
  if (magnitude > quarter_largest) magnitude = quarter_largest;
  // There is no negative zero.
  return {(unsigned char)(x < 0 && magnitude ? magnitude | 0x80 : magnitude)};
}

template <class = void> half quarterToHalf(const quarter *x, quarter_metadata metadata) {
  return toHalf(*x, metadata);
}
template <class = void> quarter halfToQuarter(const half *x, quarter_metadata metadata) {
  return toQuarter(*x, metadata);
}
template <class = void>
quarter quarterToQuarter(const quarter *x, quarter_metadata from, quarter_metadata to) {
  return toQuarter(toHalf(*x, from), to);
}
// It sets registers that only assembly reads.
template <class = void> void setQuarterConfig(quarter_metadata) {}

// An f16 as IEEE defines it, whatever the worker's mode: it overflows to infinity.
class IeeeHalf {
  uint16_t bits;

 public:
  IeeeHalf() = default;
  IeeeHalf(float x) {
    unsigned magnitude = __builtin_isnan(x) ? detail::half_nan : detail::half_infinity;
    if (__builtin_isfinite(x) && __builtin_fabsf(x) < 65520)
      magnitude = detail::rounded_magnitude(x, 10, -14);
    bits = magnitude | (__builtin_signbit(x) ? detail::half_sign : 0);
  }
  static IeeeHalf fromBits(uint16_t bits) { return __builtin_bit_cast(IeeeHalf, bits); }
  uint16_t bit16() const { return bits; }
  operator float() const { return detail::widen(bits); }
};

}  // namespace tilesim

using tilesim::quarter;

#ifndef TILESIM_FEWER_NAMES
#define TILESIM_QUARTER_NAMES                                                        \
  using tilesim::MetadataType, tilesim::quarter_metadata, tilesim::unpackMetadata,   \
      tilesim::toFloat, tilesim::toHalf, tilesim::toQuarter, tilesim::quarterToHalf, \
      tilesim::halfToQuarter, tilesim::quarterToQuarter, tilesim::setQuarterConfig
TILESIM_QUARTER_NAMES;
namespace poplar {
TILESIM_QUARTER_NAMES;
using tilesim::IeeeHalf;
}  // namespace poplar
#undef TILESIM_QUARTER_NAMES
#endif
