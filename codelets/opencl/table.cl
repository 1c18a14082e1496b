// TableUniform. The parameters are the range's start and width. An i32 call has no window.

void compute(const Vertex *v) {
  float low = parameter_f32(v, 0), span = parameter_f32(v, 1);
  for (uint i = v->item; i < v->length[0]; i += v->items) {
#if FIELDS == 1
    ((global int *)v->field[0])[i] = convert_int_rtz(low);
#else
#ifdef TILESIM_F64
    typedef double Real;
#else
    typedef float Real;
#endif
    Real entry = ((global const Real *)v->field[1])[in_window(v, element_at(v, i).ENTRY)];
    ((global Real *)v->field[0])[i] = entry * (Real)span + (Real)low;
#endif
  }
}
