// Elementwise arithmetic.

void compute(const Vertex *v) {
  uint op = v->parameter[0], roundings = v->parameter[1];
  Operand a, b;
  find_operand(v, 0, &a);
  find_operand(v, 1, &b);
  global T *out = output_of(v);
  Share share;
  open_share(v, outputs_of(v), &share);
  for (; share.lanes; next_grain(&share)) {
    ulong draws[4];
    for (uint n = 0; n < 4; n++) draws[n] = n < roundings ? rounding_draw(&share) : 0;
    for (uint lane = 0; lane < share.lanes; lane++) {
      Chip chip = {.nanoo = v->nanoo};
      for (uint n = 0; n < 4; n++) chip.rounding[n] = rounding_of(draws[n], lane);
      uint i = share.first + lane;
      T left = ((global const T *)a.elements)[index_in(a, i)];
      T right = ((global const T *)b.elements)[index_in(b, i)];
#ifdef TILESIM_FAILS
      if (has_no_result(op, left, right)) {
        fail(v);
        continue;
      }
#endif
      out[i] = apply(op, left, right, chip);
    }
  }
  close_share(v, &share);
}
