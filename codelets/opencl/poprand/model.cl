// The `model` profiles, a grain at a time. poprand/model.rs defines them.

#define STREAMS 1

ulong next_output(const Job *job, Generator *g) {
  ulong bits = job->aox ? aox(*g) : g->x + g->y;
  *g = advance(*g);
  return bits;
}

float4 next_grands(const Job *job, Generator *g) {
  float a = grand(next_output(job, g)), b = grand(next_output(job, g));
  float c = grand(next_output(job, g)), d = grand(next_output(job, g));
  return (float4)(a, b, c, d);
}

ushort4 narrow(float4 x) {
  return (ushort4)(nearest_f16(x.x), nearest_f16(x.y), nearest_f16(x.z), nearest_f16(x.w));
}

Grain pack(const Job *job, float4 values) {
  return job->dtype == F16 ? pack_f16(narrow(values)) : pack_words(job, values.lo);
}

float4 symmetric(ulong bits, bool is_f16) {
  if (is_f16) return widen(narrow(convert_float4(quarters(bits) - 0x8000) * 0x1p-16f));
  int2 centred = as_int2(as_uint2(bits) ^ 0x80000000);
  return (float4)(convert_float2_rte(centred) * 0x1p-32f, 0.0f, 0.0f);
}

float4 truncated(const Job *job, Generator *g) {
  float4 values = 0.0f;
  int4 settled = 0;
  for (uint i = 0; i < job->whole_number; i++) {
    float4 fresh = next_grands(job, g);
    int4 inside = fabs(fresh) <= job->bound;
    values = select(values, fresh, inside & ~settled);
    settled |= inside;
  }
  float4 fallback = 0.0f;
  for (uint i = 0; i < 2; i++) fallback += job->bound * symmetric(next_output(job, g), true);
  return select(fallback, values, settled);
}

Generator begin_stream(const Vertex *v, Job *job, uint worker) {
  return (Generator)(v->parameter[14], v->parameter[15]);
}

Grain next_grain(const Job *job, Generator *g) {
  if (job->kind == NORMAL || job->kind == TRUNCATED_NORMAL) {
    float4 values = job->kind == NORMAL ? next_grands(job, g) : truncated(job, g);
    return pack(job, values * job->scale + job->offset);
  }
  ulong bits = next_output(job, g);
  bool is_f16 = job->dtype == F16;
  int4 parts = quarters(bits);
  switch (job->kind) {
    case UNIFORM: return pack(job, symmetric(bits, is_f16) * job->scale + job->offset);
    case UNIFORM_INT: {
      uint2 u = as_uint2(bits);
      if (job->whole_number) u = mul_hi(u, (uint2)job->whole_number);
      return as_ulong(u + as_uint(job->offset));
    }
    case BERNOULLI: return pack_mask(job, (is_f16 ? parts : parts.ywyw) < (int)job->whole_number);
#ifdef TILESIM_F64
    case LOG_UNIFORM: {
      float4 u = symmetric(bits, false);
      return pack(job, (float4)(log_uniform(job, u.x), log_uniform(job, u.y), 0.0f, 0.0f));
    }
#endif
    default: return pack_mask(job, (is_f16 ? parts : parts.xzxz) < (int)job->whole_number);
  }
}

Grain apply_dropout(const Job *job, Grain mask, Grain x) {
  if (job->dtype == F16) {
    return pack(job, widen(as_ushort4(mask)) * widen(as_ushort4(x)) * job->scale);
  }
  return as_ulong(keep_payload(as_float2(x), as_float2(mask) * as_float2(x) * job->scale));
}

// The model keeps no state.
void end_stream(const Vertex *v, const Job *job, uint worker, Generator g, uint rows) {}
