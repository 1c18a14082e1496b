// The inputs of an elementwise vertex. Its parameters are the operation, its number of roundings,
// the output's slot, and then these four for each operand.

typedef struct {
  global const void *elements;
  // With a `repeat` of 0, each output uses the element at its own position.
  uint len, repeat, first, used;
} Operand;

// Indexing the fields by constants alone keeps them in registers.
#define FIELD(v, member, slot) \
  (slot == 0   ? v->member[0]  \
   : slot == 1 ? v->member[1]  \
   : slot == 2 ? v->member[2]  \
               : v->member[FIELDS - 1])

global void *output_of(const Vertex *v) { return FIELD(v, field, v->parameter[2]); }

uint outputs_of(const Vertex *v) { return FIELD(v, length, v->parameter[2]); }

void find_operand(const Vertex *v, uint n, Operand *operand) {
  global const ulong *p = v->parameter + 3 + 4 * n;
  *operand = (Operand){FIELD(v, field, p[0]), FIELD(v, length, p[0]), p[1], p[2], p[3]};
}

uint index_in(Operand x, uint output) {
  return x.repeat ? (x.first + (x.used + output) / x.repeat) % x.len : output;
}
