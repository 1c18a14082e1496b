// The chip's floating-point rules. An f16 is held as its bits, in a ushort, because many devices
// lack cl_khr_fp16.

#define F16_NAN 0x7e00
#define F16_LARGEST 0x7bff

// A rounding is NEAREST, or the random bits of a stochastic one.
#define NEAREST (-1)

// The rounding of one lane of an instruction that, with `esr` on, drew `random`.
int lane_rounding(bool esr, ulong random, uint lane) {
  return esr ? (int)(random >> (16 * lane)) & 0x1fff : NEAREST;
}

// A subnormal becomes a zero of the same sign.
float flush(float x) { return as_uint(x) & 0x7f800000 ? x : as_float(as_uint(x) & 0x80000000); }

// A device without denormals may flush before it rounds, so these two need Feature::Denormals.
float add_f32(float a, float b) { return flush(flush(a) + flush(b)); }

float mul_f32(float a, float b) { return flush(flush(a) * flush(b)); }

float f16_to_f32(ushort bits) { return vload_half(0, (const half *)&bits); }

// IEEE rounding, for an `x` that is not NaN: to nearest even, overflowing to infinity.
ushort number_to_f16(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half *)&bits);
  return bits;
}

ushort nearest_f16(float x) { return isnan(x) ? F16_NAN : number_to_f16(x); }

// The chip's rounding to f16. Overflow gives the largest value, or NaN with `nanoo`.
ushort chip_f16(float x, int rounding, bool nanoo) {
  if (!isfinite(x)) return F16_NAN;
  float size = fabs(x);
  uint magnitude;
  if (rounding == NEAREST) {
    magnitude = number_to_f16(size);
  } else {
    // The f16 bit pattern, with 13 more bits below it.
    uint wide = size < 0x1p-14f ? (uint)(size * 0x1p37f) : as_uint(size) - (112 << 23);
    magnitude = (wide + rounding) >> 13;
  }
  if (magnitude > F16_LARGEST && nanoo) return F16_NAN;
  return min(magnitude, (uint)F16_LARGEST) | (as_uint(x) >> 16 & 0x8000);
}

// The sum of two f16 values, as a float that `rounding` takes to the same f16 as the exact
// sum. Their product needs no such care: a float holds it exactly.
float sum_for_f16(float a, float b, int rounding) {
  float sum = a + b;
  if (rounding == NEAREST) return sum;
  float b_part = sum - a;
  float lost = (a - (sum - b_part)) + (b - b_part);
  bool too_large = sum > 0 ? lost < 0 : lost > 0;
  return as_float(as_uint(sum) - too_large);
}

ushort add_f16(ushort a, ushort b, int rounding, bool nanoo) {
  return chip_f16(sum_for_f16(f16_to_f32(a), f16_to_f32(b), rounding), rounding, nanoo);
}

ushort mul_f16(ushort a, ushort b, int rounding, bool nanoo) {
  return chip_f16(f16_to_f32(a) * f16_to_f32(b), rounding, nanoo);
}
