// The `model` profiles, a grain at a time. poprand/model.rs defines them.

#define STREAMS 1

ulong next_output(const Sample *sample, Generator *g) {
  ulong bits = sample->aox ? aox(*g) : g->x + g->y;
  *g = advance(*g);
  return bits;
}

float4 next_grands(const Sample *sample, Generator *g) {
  float a = grand(next_output(sample, g)), b = grand(next_output(sample, g));
  float c = grand(next_output(sample, g)), d = grand(next_output(sample, g));
  return (float4)(a, b, c, d);
}

ushort4 narrow(float4 x) {
  return (ushort4)(nearest_f16(x.x), nearest_f16(x.y), nearest_f16(x.z), nearest_f16(x.w));
}

Grain pack(const Sample *sample, float4 values) {
  return sample->dtype == F16 ? pack_f16(narrow(values)) : pack_words(sample, values.lo);
}

float4 symmetric(ulong bits, bool is_f16) {
  if (is_f16) return widen(narrow(convert_float4(quarters(bits) - 0x8000) * 0x1p-16f));
  int2 centred = as_int2(as_uint2(bits) ^ 0x80000000);
  return (float4)(convert_float2_rte(centred) * 0x1p-32f, 0.0f, 0.0f);
}

float4 truncated(const Sample *sample, Generator *g) {
  float4 values = 0.0f;
  int4 settled = 0;
  for (uint i = 0; i < sample->whole_number; i++) {
    float4 fresh = next_grands(sample, g);
    int4 inside = fabs(fresh) <= sample->bound;
    values = select(values, fresh, inside & ~settled);
    settled |= inside;
  }
  float4 fallback = 0.0f;
  for (uint i = 0; i < 2; i++) fallback += sample->bound * symmetric(next_output(sample, g), true);
  return select(fallback, values, settled);
}

Generator begin_stream(const Vertex *v, Sample *sample, uint worker) {
  return (Generator)(v->parameter[14], v->parameter[15]);
}

Grain next_grain(const Sample *sample, Generator *g) {
  if (sample->kind == NORMAL || sample->kind == TRUNCATED_NORMAL) {
    float4 values = sample->kind == NORMAL ? next_grands(sample, g) : truncated(sample, g);
    return pack(sample, values * sample->scale + sample->offset);
  }
  ulong bits = next_output(sample, g);
  bool is_f16 = sample->dtype == F16;
  int4 parts = quarters(bits);
  switch (sample->kind) {
    case UNIFORM: return pack(sample, symmetric(bits, is_f16) * sample->scale + sample->offset);
    case UNIFORM_INT: {
      uint2 u = as_uint2(bits);
      if (sample->whole_number) u = mul_hi(u, (uint2)sample->whole_number);
      return as_ulong(u + as_uint(sample->offset));
    }
    case BERNOULLI:
      return pack_mask(sample, (is_f16 ? parts : parts.ywyw) < (int)sample->whole_number);
#ifdef TILESIM_F64
    case LOG_UNIFORM: {
      float4 u = symmetric(bits, false);
      return pack(sample, (float4)(log_uniform(sample, u.x), log_uniform(sample, u.y), 0.0f, 0.0f));
    }
#endif
    default: return pack_mask(sample, (is_f16 ? parts : parts.xzxz) < (int)sample->whole_number);
  }
}

Grain apply_dropout(const Sample *sample, Grain mask, Grain x) {
  if (sample->dtype == F16) {
    return pack(sample, widen(as_ushort4(mask)) * widen(as_ushort4(x)) * sample->scale);
  }
  return as_ulong(keep_payload(as_float2(x), as_float2(mask) * as_float2(x) * sample->scale));
}

// The model keeps no state.
void end_stream(const Vertex *v, const Sample *sample, uint worker, Generator g, uint rows) {}
