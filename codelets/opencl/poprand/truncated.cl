// Truncated normal in the `hardware` profile. How many draws a grain takes depends on their values,
// so a stream cannot be cut into segments: there is one work-item for each worker.

void compute(const Vertex *v) {
  Job job = job_of(v);
  Generator g = begin_stream(v, &job, v->item);
  const int4 unused = (int4)(0, 1, 2, 3) >= (int)job.lanes;
  float4 fresh = normal(&job, &g);
  for (uint grain = v->item; grain * job.lanes < job.length; grain += WORKERS) {
    // The library has its test the wrong way round for a partial f32 grain.
    bool stop_when_settled = job.dtype == F16 || (grain + 1) * job.lanes <= job.length;
    float4 values = 0.0f;
    int4 settled = unused;
    for (uint tries = 0; tries <= job.whole_number; tries++) {
      int4 inside = fabs(fresh) <= job.bound;
      values = select(values, multiply(&job, fresh, &g), inside & ~settled);
      settled |= inside;
      fresh = normal(&job, &g);
      if ((bool)all(settled) == stop_when_settled) break;
    }
    store_grain(&job, grain, add_offset(&job, values, &g));
  }
  v->generators[v->item] = g;
}
