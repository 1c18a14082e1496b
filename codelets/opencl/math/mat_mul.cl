// A stage of a block of a matrix product. The fields are `a`, `b` and `out`.

void compute(const Vertex *v) {
  global const ulong *p = v->parameter;
  uint rows = p[0], columns = p[1], terms = p[2];
  bool continues = p[3];
  // The strides between matrices, lines and terms.
  uint3 a_stride = (uint3)(p[4], p[5], p[6]), b_stride = (uint3)(p[7], p[8], p[9]);
  global const T *a = v->field[0], *b = v->field[1];
  global T *out = v->field[2];
  Share share;
  open_share(v, v->length[2], &share);
  for (; share.lanes; next_grain(&share)) {
    T sum[LANES];
    uint a_start[LANES], b_start[LANES];
    FOR_LANES(lane, share) {
      uint i = share.first + lane, matrix = i / columns / rows;
      a_start[lane] = matrix * a_stride.x + i / columns % rows * a_stride.y;
      b_start[lane] = matrix * b_stride.x + i % columns * b_stride.y;
      sum[lane] = continues ? out[i] : 0;
    }
    for (uint term = 0; term < terms; term++) {
      ulong product_draw = rounding_draw(&share);
      ulong sum_draw = rounding_draw(&share);
      FOR_LANES(lane, share) {
        T left = a[a_start[lane] + term * a_stride.z];
        T right = b[b_start[lane] + term * b_stride.z];
        T product = apply_in_lane(v, OP_MUL, left, right, product_draw, lane);
        sum[lane] = apply_in_lane(v, OP_ADD, sum[lane], product, sum_draw, lane);
      }
    }
    FOR_LANES(lane, share) out[share.first + lane] = sum[lane];
  }
  close_share(v, &share);
}
