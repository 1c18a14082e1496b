// A `Sample` vertex's fields, and what its kernels share. poprand/kernel.rs fills in the
// parameters.

enum { UNIFORM, UNIFORM_INT, NORMAL, TRUNCATED_NORMAL, BERNOULLI, DROPOUT, LOG_UNIFORM };
enum { F32, F16, I32 };

typedef struct {
  uint kind, dtype;
  uint lanes;  // Elements in a grain.
  uint steps;  // Generator steps for a grain.
  bool esr, nanoo, aox;
  bool tame;          // No result can overflow, or be an f32 subnormal.
  uint whole_number;  // A probability, the iterations, or the number of integers.
  float scale, offset, bound, lo, hi;
  global void *out;
  global const void *x;
  uint length;
} Sample;

Sample sample_of(const Vertex *v) {
  Sample sample;
#ifdef FIXED
  // A large tensor gets a program of its own, in which these are constants.
  const uint choice[] = {FIXED};
#else
  global const ulong *choice = v->parameter;
#endif
  sample.kind = choice[0];
  sample.dtype = choice[1];
  sample.lanes = choice[2];
  sample.esr = choice[3];
  sample.aox = choice[4];
  sample.tame = choice[5];
  sample.nanoo = v->nanoo;
  sample.steps = v->parameter[6];
  sample.whole_number = v->parameter[7];
  sample.scale = parameter_f32(v, 8);
  sample.offset = parameter_f32(v, 9);
  sample.bound = parameter_f32(v, 10);
  sample.lo = parameter_f32(v, 11);
  sample.hi = parameter_f32(v, 12);
  sample.out = v->field[OUT];
  sample.x = v->field[X];
  sample.length = v->length[OUT];
  return sample;
}

// The bytes of one grain, low lane first.
typedef ulong Grain;

Grain pack_f16(ushort4 lanes) { return as_ulong(lanes); }

// Two lanes of f32 or i32.
Grain pack_words(const Sample *sample, float2 values) {
  return sample->dtype == I32 ? as_ulong(convert_int2_sat(values)) : as_ulong(values);
}

float4 widen(ushort4 h) {
  return (float4)(f16_to_f32(h.x), f16_to_f32(h.y), f16_to_f32(h.z), f16_to_f32(h.w));
}

// Ones and zeros. Each lane of `keep` is all ones or zero, as vector comparisons give.
Grain pack_mask(const Sample *sample, int4 keep) {
  if (sample->dtype == F16) return pack_f16(convert_ushort4(keep & 0x3c00));
  return as_ulong(keep.lo & (sample->dtype == I32 ? 1 : 0x3f800000));
}

int4 quarters(ulong bits) { return convert_int4(as_ushort4(bits)); }

// The elements of one grain that the field has, whatever its alignment.
Grain load_grain(const Sample *sample, uint grain) {
  Grain bits = 0;
  for (uint lane = 0, i = grain * sample->lanes; lane < sample->lanes && i < sample->length;
       lane++, i++) {
    if (sample->dtype == F16) bits |= (ulong)((global const ushort *)sample->x)[i] << (16 * lane);
    else bits |= (ulong)((global const uint *)sample->x)[i] << (32 * lane);
  }
  return bits;
}

void store_grain(const Sample *sample, uint grain, Grain bits) {
  for (uint lane = 0, i = grain * sample->lanes; lane < sample->lanes && i < sample->length;
       lane++, i++) {
    if (sample->dtype == F16) ((global ushort *)sample->out)[i] = bits >> (16 * lane);
    else ((global uint *)sample->out)[i] = bits >> (32 * lane);
  }
}

// A NaN input comes out quieted, with its payload, as on the CPUs that tilesim runs on.
float2 keep_payload(float2 input, float2 result) {
  return select(result, as_float2(as_uint2(input) | 0x400000), isnan(input));
}

#ifdef TILESIM_F64
// `LogUniform::sample`, operation for operation. `bound` holds the logarithm of the base.
float log_uniform(const Sample *sample, float symmetric) {
  const double shift = 0x1.8p52;
  double x = (symmetric * sample->scale + sample->offset) * sample->bound;
  double shifted = x * M_LOG2E + shift;
  double rest = x - (shifted - shift) * M_LN2;
  double terms[13] = {1.0}, series = 0.0;
#pragma unroll
  for (int n = 1; n < 13; n++) terms[n] = terms[n - 1] / n;
#pragma unroll
  for (int n = 12; n >= 0; n--) series = series * rest + terms[n];
  float power = series * as_double((as_ulong(shifted) + 1023) << 52);
  power = power < sample->lo ? sample->lo : power;
  return power > sample->hi ? sample->hi : power;
}
#endif
