// BufferDraw and BufferRejection. Field 1 is the window of the buffer's words.

// SCALE is a float draw's divisor in f64 and its reciprocal otherwise; for a rejecting draw it is
// the number of accepted magnitudes. VIA is the bytes of the float that a word first becomes.
enum { RELATIVE, SIZE, GENERATION, AMPLIFIED, AMPLIFIER, KIND, FROM, SPAN, SCALE, VIA };
enum { KIND_WORD, KIND_NEXT_INT, KIND_RELATIVE_INT, KIND_FLOAT, KIND_REJECTION };

ulong scale_word(ulong word, ulong by) { return (mul_hi(word, by) ? word / by : word * by) + 11; }

ulong scramble(ulong x) {
  x += 0x9e3779b97f4a7c15ul;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ul;
  x = (x ^ x >> 27) * 0x94d049bb133111ebul;
  x ^= x >> 31;
  ulong both = x ^ (x % INT_MAX + 11);
  return (rotate(x, 55ul) ^ both ^ both << 14) + rotate(both, 36ul);
}

ulong draw_word(const Vertex *v, Stretch at) {
  global const ulong *p = v->parameter;
  ulong word = ((global const ulong *)v->field[1])[in_window(v, at.ENTRY)];
  ulong laps = at.POSITION < p[SIZE] ? 0 : at.POSITION / p[SIZE];
  if (!p[RELATIVE]) {
    return p[GENERATION] == 1 && at.POSITION <= p[SIZE] ? word : word * (p[GENERATION] + laps);
  }
  if (laps == 0 && p[GENERATION] == 1 && !p[AMPLIFIED]) return word;
  if (laps > 0) word = scale_word(word, p[GENERATION] + laps);
  if (p[GENERATION] > 1) word = scale_word(word, p[GENERATION]);
  if (p[AMPLIFIED]) word = scale_word(word, p[AMPLIFIER]);
  return scramble(word);
}

uint magnitude_of(ulong word) {
  // In 64 bits, because some compilers take the magnitude of the least int to be undefined.
  return (uint)abs((long)as_int((uint)word));
}

float as_f16(float x) { return f16_to_f32(nearest_f16(x)); }

ulong float_bits(const Vertex *v, ulong word) {
  global const ulong *p = v->parameter;
  float x = convert_float_rte(word);
#ifdef TILESIM_F64
  double plain = (p[VIA] == 8 ? convert_double_rte(word) : (double)x) / as_double(p[SCALE]);
  return as_ulong(as_double(p[FROM]) + plain * as_double(p[SPAN]));
#else
  float from = parameter_f32(v, FROM), span = parameter_f32(v, SPAN);
  float plain = (p[VIA] == 2 ? as_f16(x) : x) * parameter_f32(v, SCALE);
  if (element_bytes(v) == 4) return as_uint(from + plain * span);
  return nearest_f16(from + as_f16(as_f16(plain) * span));
#endif
}

ulong element_bits(const Vertex *v, ulong word) {
  uint from = (uint)v->parameter[FROM], span = (uint)v->parameter[SPAN];
  switch (v->parameter[KIND]) {
    case KIND_NEXT_INT: return from + as_uint(as_int(magnitude_of(word)) >> clz(span));
    case KIND_RELATIVE_INT: return from + (uint)(word <= INT_MAX ? word : word % INT_MAX) % span;
    case KIND_FLOAT: return float_bits(v, word);
    default: return word;
  }
}

// Each work-item makes one stretch.
void draw_with_rejection(const Vertex *v) {
  global const ulong *p = v->parameter;
  Stretch at = stretch_at(v, v->item);
  ulong end = v->item + 1 < stretch_count(v) ? stretch_at(v, v->item + 1).START : v->length[0];
  for (; at.START < end; at.POSITION++, at.ENTRY++) {
    uint plain = magnitude_of(draw_word(v, at));
    if (plain < p[SCALE]) store_element(v, (uint)at.START++, p[FROM] + plain % (uint)p[SPAN]);
  }
}

void compute(const Vertex *v) {
  if (v->parameter[KIND] == KIND_REJECTION) {
    draw_with_rejection(v);
    return;
  }
  for (uint i = v->item; i < v->length[0]; i += v->items) {
    store_element(v, i, element_bits(v, draw_word(v, element_at(v, i))));
  }
}
