// The OpenCL form of the vertex in pi.rs. Each worker's stream is cut into SEGMENTS.

void compute(const Vertex *v) {
  global uint *hits = v->field[0];
  const uint samples = v->parameter[0];
  const uint worker = v->item % WORKERS, segment = v->item / WORKERS;
  const bool is_last = segment == SEGMENTS - 1;

  Generator g = v->generators[worker];
  barrier(CLK_GLOBAL_MEM_FENCE);  // The last segment will overwrite that state.
  g = jump(v, g, segment);

  uint count = 0;
  const uint mine = samples / SEGMENTS + (is_last ? samples % SEGMENTS : 0);
#pragma unroll 4
  for (uint i = 0; i < mine; i++) {
    float x = f32fromui32(urand32(&g)) * 0x1p-32f;
    float y = f32fromui32(urand32(&g)) * 0x1p-32f;
    count += x * x + y * y < 1.0f;
  }

  v->scratch[v->item] = count;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_last) {
    for (uint other = 0; other < segment; other++) count += v->scratch[other * WORKERS + worker];
    hits[worker] = count;
    v->generators[worker] = g;
  }
}
