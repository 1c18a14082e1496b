// Halves on the host, which holds them as raw words.
#pragma once

namespace tilesim {
namespace host {

inline void convert(const Values &values, const char *dtype, void *to) {
  std::string bytes = Request("convert", values, dtype).call().text();
  bytes.copy(static_cast<char *>(to), bytes.size());
}

}  // namespace host
}  // namespace tilesim

namespace poplar {

inline void copyFloatToDeviceHalf(const Target &, const float *from, void *to, std::size_t count) {
  tilesim::host::convert({from, count}, "f16", to);
}

inline void copyDoubleToDeviceHalf(const Target &, const double *from, void *to,
                                   std::size_t count) {
  tilesim::host::convert({from, count}, "f16", to);
}

inline void copyDeviceHalfToFloat(const Target &, const void *from, float *to, std::size_t count) {
  tilesim::host::convert({static_cast<const std::uint16_t *>(from), count, "f16"}, "f32", to);
}

inline void copyDeviceHalfToDouble(const Target &, const void *from, double *to,
                                   std::size_t count) {
  tilesim::host::convert({static_cast<const std::uint16_t *>(from), count, "f16"}, "f64", to);
}

}  // namespace poplar

// Programs call these for each element, so they do not ask tilesim.
namespace popfloat {
namespace experimental {

inline std::uint16_t singleToHalf(float value, bool overflowsToNan = false) {
  float magnitude = std::fabs(value);
  if (!std::isfinite(value) || (overflowsToNan && magnitude >= 65520)) return 0x7e00;
  magnitude = std::min(magnitude, 65504.0f);
  // The subnormals have the spacing of the least normal numbers.
  int exponent = std::ilogb(std::max(magnitude, 1.0f / 16384));
  int units = int(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return std::uint16_t((std::signbit(value) ? 0x8000 : 0) + ((exponent + 14) << 10) + units);
}

inline float halfToSingle(std::uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float magnitude = exponent == 0 ? std::ldexp(float(fraction), -24)
                                  : std::ldexp(float(1024 + fraction), exponent - 25);
  if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
  return bits & 0x8000 ? -magnitude : magnitude;
}

}  // namespace experimental
}  // namespace popfloat
