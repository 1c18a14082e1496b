// A dropout that keeps everything. Both of its types are whole numbers of 16-bit words.

void compute(const Vertex *v) {
  global const ushort *x = v->field[X];
  global ushort *out = v->field[OUT];
  uint words = v->parameter[0];
  for (uint i = v->item; i < words; i += v->items) out[i] = x[i];
}
