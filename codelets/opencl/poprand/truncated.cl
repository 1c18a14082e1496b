// Truncated normal in the `hardware` profile. How many draws a grain takes depends on their values,
// so a stream cannot be cut into segments: there is one work-item for each worker.

void compute(const Vertex *v) {
  Sample sample = sample_of(v);
  Generator g = begin_stream(v, &sample, v->item);
  const int4 unused = (int4)(0, 1, 2, 3) >= (int)sample.lanes;
  const uint whole = sample.length / sample.lanes;
  const uint grains = (sample.length + sample.lanes - 1) / sample.lanes;
  const uint aligned = (size_t)sample.out % sizeof(Grain) == 0 ? whole : 0;
  float4 fresh = normal(&sample, &g), values = 0.0f;
  int4 settled = unused;
  // One loop over tries, not one in another, so that no item waits for its neighbours' retries.
  for (uint grain = v->item, tries = 0; grain < grains;) {
    int4 inside = fabs(fresh) <= sample.bound;
    values = select(values, multiply(&sample, fresh, &g), inside & ~settled);
    settled |= inside;
    fresh = normal(&sample, &g);
    // The library has its test the wrong way round for a partial f32 grain.
    bool stop_when_settled = sample.dtype == F16 || grain < whole;
    bool ends = (bool)all(settled) == stop_when_settled | tries++ == sample.whole_number;
    if (ends) {
      const Grain made = add_offset(&sample, values, &g);
      if (grain < aligned) ((global Grain *)sample.out)[grain] = made;
      else store_grain(&sample, grain, made);
      grain += WORKERS, tries = 0, values = 0.0f, settled = unused;
    }
  }
  v->generators[v->item] = g;
}
