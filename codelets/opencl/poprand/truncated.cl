// Truncated normal in the `hardware` profile. How many draws a grain takes depends on their values,
// so a stream cannot be cut into segments: there is one work-item for each worker.

void compute(const Vertex *v) {
  Sample sample = sample_of(v);
  Generator g = begin_stream(v, &sample, v->item);
  const int4 unused = (int4)(0, 1, 2, 3) >= (int)sample.lanes;
  float4 fresh = normal(&sample, &g);
  for (uint grain = v->item; grain * sample.lanes < sample.length; grain += WORKERS) {
    // The library has its test the wrong way round for a partial f32 grain.
    bool stop_when_settled = sample.dtype == F16 || (grain + 1) * sample.lanes <= sample.length;
    float4 values = 0.0f;
    int4 settled = unused;
    for (uint tries = 0; tries <= sample.whole_number; tries++) {
      int4 inside = fabs(fresh) <= sample.bound;
      values = select(values, multiply(&sample, fresh, &g), inside & ~settled);
      settled |= inside;
      fresh = normal(&sample, &g);
      if ((bool)all(settled) == stop_when_settled) break;
    }
    store_grain(&sample, grain, add_offset(&sample, values, &g));
  }
  v->generators[v->item] = g;
}
