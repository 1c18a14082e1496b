// The transcendental functions, step for step as in src/math/functions, which explains them and
// supplies the tables.

#define SERIES(name, type)                                \
  type name(type x, constant type *terms, int count) {    \
    type square = x * x;                                  \
    type even = terms[count - 2], odd = terms[count - 1]; \
    for (int n = count - 4; n >= 0; n -= 2) {             \
      even = even * square + terms[n];                    \
      odd = odd * square + terms[n + 1];                  \
    }                                                     \
    return odd * x + even;                                \
  }
#define TERMS(table) table, sizeof(table) / sizeof(table[0])

// Unlike the built-in, this keeps a NaN.
#define CLAMPED(x, least, greatest) ((x) < (least) ? (least) : (x) > (greatest) ? (greatest) : (x))

SERIES(single_series, float)

float single_split_exp(float x, int *exponent) {
  const float shift = 0x1.8p23f;
  float shifted = x * M_LOG2E_F + shift;
  float k = shifted - shift;
  float r = (x - k * SINGLE_LN_2[0]) - k * SINGLE_LN_2[1];
  *exponent = as_int(as_uint(shifted) - as_uint(shift));
  return r * r * single_series(r, TERMS(SINGLE_EXP)) + r;
}

float single_pow2(int exponent) { return as_float(((uint)exponent + 127) << 23); }

float single_exp(float x) {
  int k;
  float q = single_split_exp(CLAMPED(x, -104.0f, 89.0f), &k);
  return (q + 1) * single_pow2(k >> 1) * single_pow2(k - (k >> 1));
}

float single_tanh(float x) {
  int k;
  float q = single_split_exp(2 * CLAMPED(fabs(x), 0.0f, 10.0f), &k);
  float exp_minus_one = single_pow2(k) * q + (single_pow2(k) - 1);
  return copysign(exp_minus_one / (exp_minus_one + 2), x);
}

#ifdef TILESIM_F64
#define SHIFT 0x1.8p52

SERIES(series, double)

double split_exp(double x, double *power) {
  x = CLAMPED(x, -700.0, 700.0);
  double shifted = x * M_LOG2E + SHIFT;
  double k = shifted - SHIFT;
  double r = (x - k * LN_2[0]) - k * LN_2[1];
  *power = as_double((as_ulong(shifted) + 1023) << 52);
  return r * r * series(r, TERMS(EXP)) + r;
}

double wide_exp(double x) {
  double power, q = split_exp(x, &power);
  return x == INFINITY ? x : (q + 1) * power;
}

double wide_tanh(double x) {
  double power, q = split_exp(2 * fabs(x), &power);
  double exp_minus_one = power * q + (power - 1);
  return copysign(exp_minus_one / (exp_minus_one + 2), x);
}

double wide_log(double x) {
  if (x == 0) return -INFINITY;
  if (x < 0) return NAN;
  if (!(x < INFINITY)) return x;
  ulong above = as_ulong(x) - as_ulong(M_SQRT1_2);
  double k = (int)(as_long(above) >> 52);
  double m = as_double(as_ulong(x) - (above >> 52 << 52));
  double s = (m - 1) / (m + 1);
  return k * M_LN2 + s * series(s * s, TERMS(LOG));
}

double wide_log1p(double x) { return fabs(x) < 0x1p-28 ? x - 0.5 * x * x : wide_log(1 + x); }

double wide_pow(double a, double b) {
  if (b == 0 || a == 1 || (a == -1 && isinf(b))) return 1;
  bool whole = floor(b) == b;
  if (a < 0 && a > -INFINITY && !whole) return NAN;
  double power = wide_exp(b * wide_log(fabs(a)));
  if (!isnan(power)) power = as_double((as_ulong(power) + 0x8000) >> 16 << 16);
  return whole && floor(0.5 * b) != 0.5 * b ? copysign(power, a) : power;
}

double flip(double x, ulong sign) { return as_double(as_ulong(x) ^ (sign >> 63 << 63)); }

double wide_circular(uint op, double x) {
  double turns = SHIFT, rest = 0;
  for (uint n = 0; n < sizeof(TWO_OVER_PI) / sizeof(double); n++) {
    double product = fabs(x) * TWO_OVER_PI[n];
    double sum = rest + (product - 4 * rint(0.25 * product));
    turns += rint(sum);
    rest = sum - rint(sum);
  }
  double r = rest * M_PI_2;
  double sine = r * series(-r * r, TERMS(SIN)), cosine = series(-r * r, TERMS(COS));
  ulong quarters = as_ulong(turns);
  bool odd = quarters & 1;
  if (op == OP_SIN) return flip(odd ? cosine : sine, quarters << 62 ^ as_ulong(x));
  if (op == OP_COS) return flip(odd ? sine : cosine, (quarters + 1) << 62);
  return flip(odd ? -cosine / sine : sine / cosine, as_ulong(x));
}

double wide_inverse_circular(uint op, double x) {
  bool near_an_end = fabs(x) > 0.5;
  double square = near_an_end ? 0.5 - 0.5 * fabs(x) : x * x;
  double angle = sqrt(square) * series(square, TERMS(ASIN));
  if (op == OP_ASIN) return copysign(near_an_end ? M_PI_2 - 2 * angle : angle, x);
  if (!near_an_end) return M_PI_2 - copysign(angle, x);
  return x > 0 ? 2 * angle : M_PI - 2 * angle;
}

// The transcendental function in an operation.
double wide(uint op, double a, double b) {
  switch (op) {
    case OP_EXP: return wide_exp(a);
    case OP_LOG: return wide_log(a);
    case OP_LOG1P: return wide_log1p(a);
    case OP_SIN:
    case OP_COS:
    case OP_TAN: return wide_circular(op, a);
    case OP_ASIN:
    case OP_ACOS: return wide_inverse_circular(op, a);
    case OP_TANH:
    case OP_TANH_GRAD: return wide_tanh(a);
    case OP_SIGMOID:
    case OP_SIGMOID_GRAD: return 1 / (1 + wide_exp(-a));
    default: return wide_pow(a, b);
  }
}
#endif
