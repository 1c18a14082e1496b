// A piece of a sum, product or mean. The fields are `x` and `out`.

void compute(const Vertex *v) {
  global const ulong *p = v->parameter;
  uint terms = p[0], inner = p[1];
  bool continues = p[2], multiplies = p[3], divides = p[5];
  global const T *x = v->field[0];
  global T *out = v->field[1];
  Share share;
  open_share(v, v->length[1], &share);
  for (; share.lanes; next_grain(&share)) {
    T total[LANES];
    uint start[LANES];
    FOR_LANES(lane, share) {
      uint i = share.first + lane;
      start[lane] = i / inner * terms * inner + i % inner;
      total[lane] = continues ? out[i] : FROM_BITS(p[4]);
    }
    for (uint term = 0; term < terms; term++) {
      ulong draw = rounding_draw(&share);
      FOR_LANES(lane, share) {
        T next = x[start[lane] + term * inner];
        total[lane] = multiplies ? apply_in_lane(v, OP_MUL, total[lane], next, draw, lane)
                                 : apply_in_lane(v, OP_ADD, total[lane], next, draw, lane);
      }
    }
    ulong draw = divides ? rounding_draw(&share) : 0;
    FOR_LANES(lane, share) {
      if (divides) total[lane] = apply_in_lane(v, OP_DIV, total[lane], FROM_BITS(p[6]), draw, lane);
      out[share.first + lane] = total[lane];
    }
  }
  close_share(v, &share);
}
