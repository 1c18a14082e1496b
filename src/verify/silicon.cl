// The OpenCL forms of the vertices in silicon.rs. A macro chooses one.

#if defined(DRAW)
void compute(const Vertex *v) {
  enum { URAND32, URAND64, F32FROMUI32, F32SUFROMUI };
  Generator g = v->generators[v->worker];
  for (uint i = 0; i < v->length[0]; i++) {
    ulong bits = urand64(&g);
    switch (v->parameter[0]) {
      case URAND32: ((global uint *)v->field[0])[i] = bits; break;
      case URAND64: ((global ulong *)v->field[0])[i] = bits; break;
      case F32FROMUI32: ((global float *)v->field[0])[i] = f32fromui32(bits); break;
      case F32SUFROMUI: ((global float *)v->field[0])[i] = f32sufromui(bits); break;
    }
  }
  v->generators[v->worker] = g;
}

#elif defined(ROUND_COUNTS)
// One item for each element, as each starts from the same seeded state.
void compute(const Vertex *v) {
  Generator g = jump(v, seed_registers(v, v->worker), 1);
  const float x = ((global const float *)v->field[0])[v->item];
  uint up = 0;
  for (uint i = 0; i < v->parameter[4]; i++) {
    ushort rounded = chip_f16(x, lane_rounding(true, urand64(&g), 0), v->nanoo);
    up += fabs(f16_to_f32(rounded)) > fabs(x);
  }
  ((global uint *)v->field[1])[v->item] = up;
  if (v->item == v->items - 1) v->generators[v->worker] = g;
}

#elif defined(ROUND_SUMS)
// Each item jumps to its share of the sums, and the last takes the remainder too.
void compute(const Vertex *v) {
  const uint terms = v->parameter[0], repeats = v->parameter[1];
  const ushort x = *(global const ushort *)v->field[0];
  const bool is_last = v->item == v->items - 1;
  Generator g = v->generators[v->worker];
  barrier(CLK_GLOBAL_MEM_FENCE);  // The last item will overwrite that state.
  g = jump(v, g, v->item);
  for (uint left = repeats / v->items + (is_last ? repeats % v->items : 0); left > 0; left--) {
    ushort sum = x;
    for (uint i = 1; i < terms; i++) {
      sum = add_f16(sum, x, lane_rounding(true, urand64(&g), 0), v->nanoo);
    }
    atomic_inc((global uint *)v->field[1] + sum);
  }
  if (is_last) v->generators[v->worker] = g;
}
#endif
