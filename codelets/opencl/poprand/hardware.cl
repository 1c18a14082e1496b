// The `hardware` profile, a grain at a time. poprand/hardware.rs defines it.

#define STREAMS WORKERS

ushort round_lane(const Sample *sample, float exact, ulong random, uint lane) {
  if (sample->tame && !sample->esr) return number_to_f16(exact);
  return chip_f16(exact, lane_rounding(sample->esr, random, lane), sample->nanoo);
}

ushort4 round_lanes(const Sample *sample, float4 x, ulong random) {
  return (ushort4)(round_lane(sample, x.x, random, 0), round_lane(sample, x.y, random, 1),
                   round_lane(sample, x.z, random, 2), round_lane(sample, x.w, random, 3));
}

// One vector instruction's rounding to f16.
ushort4 round_grain(const Sample *sample, float4 x, Generator *g) {
  return round_lanes(sample, x, sample->esr ? urand64(g) : 0);
}

float4 multiply(const Sample *sample, float4 values, Generator *g) {
  if (sample->dtype == F16) return widen(round_grain(sample, values * sample->scale, g));
  if (sample->tame) return values * sample->scale;
  return (float4)(mul_f32(values.x, sample->scale), mul_f32(values.y, sample->scale), 0.0f, 0.0f);
}

Grain add_offset(const Sample *sample, float4 a, Generator *g) {
  float b = sample->offset;
  if (sample->dtype != F16) {
    return as_ulong(sample->tame ? a.lo + b : (float2)(add_f32(a.x, b), add_f32(a.y, b)));
  }
  int rounding = sample->esr ? 0 : NEAREST;
  float4 sums = (float4)(sum_for_f16(a.x, b, rounding), sum_for_f16(a.y, b, rounding),
                         sum_for_f16(a.z, b, rounding), sum_for_f16(a.w, b, rounding));
  return pack_f16(round_grain(sample, sums, g));
}

float f16sufromui(ushort u) {
  return f16_to_f32(number_to_f16(fma(convert_float(u), 0x1p-16f, 0x1p-17f - 0.5f)));
}

float4 symmetric(ulong bits, bool is_f16) {
  uint2 words = as_uint2(bits);
  if (!is_f16) return (float4)(f32sufromui(words.x), f32sufromui(words.y), 0.0f, 0.0f);
  ushort2 low = as_ushort2(words.x), high = as_ushort2(words.y);
  return (float4)(f16sufromui(low.x), f16sufromui(low.y), f16sufromui(high.x), f16sufromui(high.y));
}

float4 normal(const Sample *sample, Generator *g) {
  float2 first = f32v2grand(g);
  return (float4)(first, sample->dtype == F16 ? f32v2grand(g) : (float2)0.0f);
}

Grain uniform_int(ulong bits, uint scale, uint offset) {
  uint2 u = as_uint2(bits);
  if (scale == 0) return bits;
  if (scale < 0x1000000) {
    return as_ulong(convert_uint2(convert_float2_rte(u.yx) * (scale * 0x1p-32f)) + offset);
  }
  uint uh = u.x >> 16, ul = u.x & 0xffff, sh = scale >> 16, sl = scale & 0xffff;
  return uh * sh + (uh * sl >> 16) + (ul * sh >> 16) + offset;
}

// A worker's state at its first grain. An f16 vertex begins by rounding its parameters.
Generator begin_stream(const Vertex *v, Sample *sample, uint worker) {
  Generator g = v->generators[worker];
  bool scaled =
      sample->kind == UNIFORM || sample->kind == NORMAL || sample->kind == TRUNCATED_NORMAL;
  if (scaled && sample->dtype == F16) {
    sample->scale = f16_to_f32(round_lane(sample, sample->scale, sample->esr ? urand64(&g) : 0, 0));
    sample->offset =
        f16_to_f32(round_lane(sample, sample->offset, sample->esr ? urand64(&g) : 0, 0));
  }
  return g;
}

Grain next_grain(const Sample *sample, Generator *g) {
  if (sample->kind == NORMAL) return add_offset(sample, multiply(sample, normal(sample, g), g), g);
  ulong bits = urand64(g);
  switch (sample->kind) {
    case UNIFORM:
      return add_offset(sample, multiply(sample, symmetric(bits, sample->dtype == F16), g), g);
    case UNIFORM_INT: return uniform_int(bits, sample->whole_number, as_uint(sample->offset));
    case BERNOULLI: return pack_mask(sample, quarters(bits) < (int)sample->whole_number);
#ifdef TILESIM_F64
    case LOG_UNIFORM: {
      float4 values = symmetric(bits, false);
      values.lo = (float2)(log_uniform(sample, values.x), log_uniform(sample, values.y));
      if (sample->dtype != F16) return pack_words(sample, values.lo);
      return pack_f16(round_grain(sample, values, g));
    }
#endif
    default: {
      // For `apply_dropout`: whether to keep each lane in its top bit, its rounding below.
      int4 keep = quarters(bits) < (int)sample->whole_number;
      ulong rounding = sample->esr ? urand64(g) & 0x1fff1fff1fff1fffUL : 0;
      return pack_f16(convert_ushort4(keep & 0x8000)) | rounding;
    }
  }
}

Grain apply_dropout(const Sample *sample, Grain drawn, Grain x) {
  int4 keep = quarters(drawn) >= 0x8000;
  if (sample->dtype == F16) {
    float4 kept = select((float4)0.0f, widen(as_ushort4(x)), keep);
    return pack_f16(round_lanes(sample, kept * sample->scale, drawn));
  }
  float2 kept = select((float2)0.0f, as_float2(x), keep.lo);
  float2 scaled = (float2)(mul_f32(kept.x, sample->scale), mul_f32(kept.y, sample->scale));
  return as_ulong(keep_payload(kept, scaled));
}

// Stores a worker's final state, given that `rows` more whole grains follow `g`.
void end_stream(const Vertex *v, const Sample *sample, uint worker, Generator g, uint rows) {
  uint per_grain = sample->steps / 2;
  bool has_partial =
      sample->length % sample->lanes && sample->length / sample->lanes % WORKERS == worker;
  bool narrow_int = sample->kind == UNIFORM_INT && sample->whole_number - 1 < 0xffffff;
  // The loop draws one grain ahead, or two, and rounds it only if it is written.
  uint ahead = narrow_int || (sample->kind == NORMAL && sample->dtype == F16) ? 2 : 1;
  skip(&g, rows * per_grain + (has_partial ? max(per_grain, ahead) : ahead));
  v->generators[worker] = g;
}
