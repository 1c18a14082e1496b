// Truncated normal in the `hardware` profile. How many draws a grain takes depends on their values,
// so a stream cannot be cut into segments: there is one work-item for each worker.
//
// Retries make a tile's workers drift apart, and lone grains are slow to store. So each makes ROWS
// grains in local memory, and then all store them in step.

// Makes every sixth grain from `first` to before `end`. `fresh` are values that are already drawn.
void make_rows(const Vertex *v, const Sample *sample, uint first, uint end, float4 *fresh,
               Generator *g) {
  float4 values = 0.0f;
  int4 settled = 0;
  // One loop over tries, with no branch, so that no item waits for its neighbours' retries.
  for (uint row = 0, tries = 0; first + row * WORKERS < end;) {
    int4 inside = fabs(*fresh) <= sample->bound;
    values = select(values, multiply(sample, *fresh, g), inside & ~settled);
    settled |= inside;
    *fresh = normal(sample, g);
    bool is_settled = sample->lanes == 2 ? all(settled.lo) : all(settled);
    // The library has its test the wrong way round for a partial f32 grain.
    bool is_reversed = sample->dtype != F16 && first + row * WORKERS == sample->length / 2;
    bool ends = is_settled != is_reversed | tries == sample->whole_number;
    // Only stochastic rounding draws. Otherwise the last try simply overwrites the others.
    if (!sample->esr || ends) v->scratch[row * SCRATCH_STRIDE] = add_offset(sample, values, g);
    row += ends;
    tries = ends ? 0 : tries + 1;
    values = ends ? 0.0f : values;
    settled = ends ? 0 : settled;
  }
}

void compute(const Vertex *v) {
  Sample sample = sample_of(v);
  Generator g = begin_stream(v, &sample, v->item);
  const uint grains = (sample.length + sample.lanes - 1) / sample.lanes;
  const uint aligned = (size_t)sample.out % sizeof(Grain) == 0 ? sample.length / sample.lanes : 0;
  float4 fresh = normal(&sample, &g);
  for (uint first = v->item; first < grains; first += ROWS * WORKERS) {
    const uint end = min(grains, first + ROWS * WORKERS);
    make_rows(v, &sample, first, end, &fresh, &g);
    if (first + ROWS * WORKERS <= aligned) {
      global Grain *out = (global Grain *)sample.out + first;
      for (uint row = 0; row < ROWS; row++) out[row * WORKERS] = v->scratch[row * SCRATCH_STRIDE];
    } else {
      for (uint row = 0; first + row * WORKERS < end; row++)
        store_grain(&sample, first + row * WORKERS, v->scratch[row * SCRATCH_STRIDE]);
    }
  }
  v->generators[v->item] = g;
}
