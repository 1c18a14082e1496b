// The cast between any two types, as in src/cast/mod.rs. The fields are `x` and `out`.

// The host numbers the kinds in this order.
enum { BOOL, SIGNED, UNSIGNED, F8, F16, F32, F64 };

typedef struct {
  uint kind, size;
  // Of an FP8 type, scale included.
  uint fraction_bits;
  float least_normal;
} Type;

float decode_fp8(Type type, uint bits) {
  uint place = (bits & 0x7f) << (23 - type.fraction_bits);
  float lifted = as_float(as_uint(type.least_normal) + place);
  float size = place < 1 << 23 ? lifted - type.least_normal : 0.5f * lifted;
  return bits == 0x80 ? NAN : bits > 0x80 ? -size : size;
}

uint encode_fp8(Type type, float x, int rounding, bool nanoo) {
  if (!isfinite(x)) return 0x80;
  uint dropped = 23 - type.fraction_bits, magnitude;
  if (fabs(x) < type.least_normal) {
    float places_in_one = as_float(((254 + type.fraction_bits) << 23) - as_uint(type.least_normal));
    float places = fabs(x) * places_in_one;
    magnitude = rounding == NEAREST ? (uint)rint(places) : ((uint)(places * 8192) + rounding) >> 13;
  } else {
    uint wide = as_uint(fabs(x)) - as_uint(type.least_normal) + (1 << 23);
    uint to_nearest = (1 << (dropped - 1)) - 1 + (wide >> dropped & 1);
    magnitude = (wide + (rounding == NEAREST ? to_nearest : rounding << (dropped - 13))) >> dropped;
  }
  if (magnitude > 0x7f && nanoo) return 0x80;
  return min(magnitude, 0x7fU) | (x < 0 && magnitude ? 0x80 : 0);
}

// Exact, but for an integer, which is rounded, and an f64, which is left ready for `rounding`.
float float_of(Type type, ulong bits, int rounding) {
  switch (type.kind) {
    case SIGNED: return convert_float_rte(sign_extended(bits, type.size));
    case F8: return decode_fp8(type, bits);
    case F16: return f16_to_f32(bits);
    case F32: return as_float((uint)bits);
#ifdef TILESIM_F64
    case F64: return float_for_rounding(as_double(bits), rounding);
#endif
    default: return convert_float_rte(bits);
  }
}

// `value` is the element as a float.
ulong to_integer(Type from, Type to, ulong bits, float value, bool wraps) {
  if (from.kind == SIGNED) bits = sign_extended(bits, from.size);
  if (wraps) return bits;
  ulong size = value < 0 ? -bits : bits;
  if (from.kind >= F8) size = fabs(value) < 0x1p64f ? (ulong)fabs(value) : ULONG_MAX;
#ifdef TILESIM_F64
  if (from.kind == F64 && fabs(value) < 0x1p64f) size = (ulong)fabs(as_double(bits));
#endif
  ulong greatest = ULONG_MAX >> (64 - 8 * to.size + (to.kind == SIGNED));
  if (value < 0) return to.kind == SIGNED ? -min(size, greatest + 1) : 0;
  return isnan(value) ? 0 : min(size, greatest);
}

ulong cast(Type from, Type to, ulong bits, int rounding, bool nanoo, bool wraps) {
  float value = float_of(from, bits, rounding);
  switch (to.kind) {
    case BOOL: return from.kind == F64 ? bits << 1 != 0 : (as_uint(value) & 0x7f800000) != 0;
    case F8: return encode_fp8(to, value, rounding, nanoo);
    case F16: return chip_f16(value, rounding, nanoo);
    case F32:
#ifdef TILESIM_F64
      if (from.kind == F64) value = (float)as_double(bits);
#endif
      return isnan(value) ? 0x7fc00000 : as_uint(value);
#ifdef TILESIM_F64
    case F64:
      if (from.kind == SIGNED) return as_ulong(convert_double_rte(sign_extended(bits, from.size)));
      if (from.kind == UNSIGNED) return as_ulong(convert_double_rte(bits));
      return isnan(value) ? 0x7ff8000000000000UL : as_ulong((double)value);
#endif
    default: return to_integer(from, to, bits, value, wraps);
  }
}

void compute(const Vertex *v) {
  global const ulong *p = v->parameter;
  bool copies = p[0], nanoo = p[1], wraps = p[2];
  Type from = {p[3], p[4], p[5], parameter_f32(v, 6)};
  Type to = {p[7], p[8], p[9], parameter_f32(v, 10)};
  Share share;
  open_share(v, v->length[1], &share);
  for (; share.lanes; next_grain(&share)) {
    ulong draw = rounding_draw(&share);
    for (uint lane = 0; lane < share.lanes; lane++) {
      ulong bits = load_bits(v->field[0], from.size, share.first + lane);
      if (!copies) bits = cast(from, to, bits, rounding_of(draw, lane), nanoo, wraps);
      store_bits(v->field[1], to.size, share.first + lane, bits);
    }
  }
  close_share(v, &share);
}
