// Comparisons, logical operations and `select`, on elements of type `T`.

#ifdef HALF
#define value_of f16_to_f32
#else
#define value_of(x) (x)
#endif

bool holds(uint op, T a, T b) {
    switch (op) {
    case OP_EQUAL: return value_of(a) == value_of(b);
    case OP_NOT_EQUAL: return value_of(a) != value_of(b);
    case OP_LESS: return value_of(a) < value_of(b);
    case OP_LESS_EQUAL: return value_of(a) <= value_of(b);
    case OP_GREATER: return value_of(a) > value_of(b);
    case OP_GREATER_EQUAL: return value_of(a) >= value_of(b);
    case OP_LOGICAL_AND: return a != 0 && b != 0;
    case OP_LOGICAL_OR: return a != 0 || b != 0;
    default: return a == 0;
    }
}

void compute(const Vertex *v) {
    uint op = v->parameter[0], outputs = outputs_of(v);
    Operand a = operand_of(v, 0), b = operand_of(v, 1), condition = operand_of(v, 2);
    global void *out = output_of(v);
    for (uint i = v->item; i < outputs; i += v->items) {
        T left = ELEMENT(T, a, i), right = ELEMENT(T, b, i);
        if (op == OP_SELECT) {
            ((global T *)out)[i] = ELEMENT(uchar, condition, i) ? left : right;
        } else {
            ((global uchar *)out)[i] = holds(op, left, right);
        }
    }
}
