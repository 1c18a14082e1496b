// Seeding, saving and loading a tile's generators. There is one work-item for each worker.

void compute(const Vertex *v) {
#if FIELDS == 0
  Generator g = seed_registers(v, v->item);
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
