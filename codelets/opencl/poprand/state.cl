// Seeding, saving and loading a tile's generators. There is one work-item for each worker.

// The round function of a hashed seed.
ulong mix_word(ulong word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9UL;
  word = (word ^ word >> 27) * 0x94d049bb133111ebUL;
  return word ^ word >> 31;
}

void compute(const Vertex *v) {
#ifdef SEEDS
  Generator g = seed_registers(v, v->item);
  // A field holds the seed's two words, which are the first two registers.
  if (FIELDS == 1) g.x = as_ulong(vload2(0, (global const uint *)v->field[0]));
  for (int pass = 0; HASHED && pass < 2; pass++) {
    g.x ^= mix_word(g.y);
    g.y ^= mix_word(g.x);
  }
  uint warmup = v->parameter[4];
  if (warmup < 64) skip(&g, warmup);
  else g = jump(v, g, 1);
  v->generators[v->item] = g;
#else
  global uint *words = v->field[0];
  bool save = v->parameter[0];
  if (save) vstore4(as_uint4(v->generators[v->item]), v->item, words);
  else v->generators[v->item] = as_ulong2(vload4(v->item, words));
#endif
}
