// A piece of an argmax or argmin. The fields are `x`, `out` and, if there are several pieces,
// `best`.

void compute(const Vertex *v) {
  global const ulong *p = v->parameter;
  uint terms = p[0], inner = p[1], start = p[2];
  bool greatest = p[3];
  global int *out = v->field[1];
  global T *kept = v->field[2];
  for (uint i = v->item; i < v->length[1]; i += v->items) {
    global const T *line = (global const T *)v->field[0] + i / inner * terms * inner + i % inner;
    bool continues = FIELDS > 2 && start > 0;
    T best = continues ? kept[i] : FROM_BITS(p[4]);
    int position = continues ? out[i] : 0;
    for (uint term = 0; term < terms; term++) {
      T x = line[term * inner];
      if (greatest ? value_of(x) > value_of(best) : value_of(x) < value_of(best)) {
        best = x;
        position = start + term;
      }
    }
    out[i] = position;
    if (FIELDS > 2) kept[i] = best;
  }
}
