// HashUniform, and HashWords, which has a second field and no parameters of its own.

ulong hash_word(const Vertex *v, ulong x) {
  if (element_bytes(v) == 8) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ul;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ul;
    return x ^ x >> 32;
  }
  uint y = (uint)x;
  y = (y ^ y >> 17) * 0xed5ad4bbu;
  y = (y ^ y >> 11) * 0xac4c1b51u;
  y = (y ^ y >> 15) * 0x31848babu;
  return y ^ y >> 14;
}

#if FIELDS == 2

ulong element_bits(const Vertex *v, uint i) {
  if (element_bytes(v) == 8) return hash_word(v, ((global const ulong *)v->field[1])[i]);
  return hash_word(v, ((global const uint *)v->field[1])[i]);
}

#else

// For bool, LOW is the remainder that gives false.
enum { KIND, LOW, SPAN, SEED };
enum { KIND_FLOAT, KIND_BOOL, KIND_INTEGER };

ulong element_bits(const Vertex *v, uint i) {
  global const ulong *p = v->parameter;
  ulong hash = hash_word(v, p[SEED] + element_at(v, i).POSITION);
  if (p[KIND] == KIND_FLOAT) {
    float unit = convert_float_rte((uint)hash) * 0x1p-32f;
    float value = unit * parameter_f32(v, SPAN) + parameter_f32(v, LOW);
    return element_bytes(v) == 2 ? nearest_f16(value) : as_uint(value);
  }
  ulong rest = (hash | p[SPAN]) >> 32 ? hash % p[SPAN] : (uint)hash % (uint)p[SPAN];
  return p[KIND] == KIND_BOOL ? rest != p[LOW] : rest + p[LOW];
}

#endif

void compute(const Vertex *v) {
  for (uint i = v->item; i < v->length[0]; i += v->items) store_element(v, i, element_bits(v, i));
}
