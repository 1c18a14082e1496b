// Comparisons, logical operations and `select`. They work on bits, so they ask nothing of a device.

typedef struct {
  uint size;
  bool is_signed;
  // The bits of a float type's infinity; 0 for other types.
  ulong infinity;
} Type;

ulong magnitude_of(Type type, ulong bits) { return bits & (ULONG_MAX >> (65 - 8 * type.size)); }

bool is_nan(Type type, ulong bits) {
  return type.infinity && magnitude_of(type, bits) > type.infinity;
}

// Orders the elements that are not NaN as their values do.
long rank_of(Type type, ulong bits) {
  if (type.is_signed) return sign_extended(bits, type.size);
  if (!type.infinity) return as_long(bits) ^ LONG_MIN;
  long magnitude = magnitude_of(type, bits);
  return magnitude == bits ? magnitude : -magnitude;
}

bool holds(uint op, Type type, ulong a, ulong b) {
  if (is_nan(type, a) || is_nan(type, b)) return op == OP_NOT_EQUAL;
  long left = rank_of(type, a), right = rank_of(type, b);
  switch (op) {
    case OP_EQUAL: return left == right;
    case OP_NOT_EQUAL: return left != right;
    case OP_LESS: return left < right;
    case OP_LESS_EQUAL: return left <= right;
    case OP_GREATER: return left > right;
    case OP_GREATER_EQUAL: return left >= right;
    case OP_LOGICAL_AND: return a && b;
    case OP_LOGICAL_OR: return a || b;
    default: return !a;
  }
}

void compute(const Vertex *v) {
  uint op = v->parameter[0], outputs = outputs_of(v);
  Operand a, b, condition;
  find_operand(v, 0, &a);
  find_operand(v, 1, &b);
  find_operand(v, 2, &condition);
  Type type = {v->parameter[15], v->parameter[16], v->parameter[17]};
  global void *out = output_of(v);
  for (uint i = v->item; i < outputs; i += v->items) {
    ulong left = load_bits(a.elements, type.size, index_in(a, i));
    ulong right = load_bits(b.elements, type.size, index_in(b, i));
    if (op == OP_SELECT) {
      bool first = load_bits(condition.elements, 1, index_in(condition, i));
      store_bits(out, type.size, i, first ? left : right);
    } else {
      store_bits(out, 1, i, holds(op, type, left, right));
    }
  }
}
