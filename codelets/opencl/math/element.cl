// What an operation makes of one element, as in src/math/{real,half}.rs. The host defines the
// element type `T`, and one of INTEGER, SINGLE, DOUBLE and HALF.

// How one lane rounds to f16 at each of an operation's roundings.
typedef struct {
  int rounding[4];
  bool nanoo;
} Chip;

#if defined(INTEGER)
#define value_of(x) (x)

bool has_no_result(uint op, int a, int b) {
  bool divides = op == OP_DIV || op == OP_FLOOR_DIV || op == OP_MOD || op == OP_FLOOR_MOD;
  return (op == OP_RECIPROCAL && a == 0) || (divides && b == 0) || (op == OP_POW && b < 0);
}

uint wrapping_pow(uint base, uint exponent) {
  uint power = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

int divide(uint op, int a, int b) {
  int quotient = b == -1 ? as_int(-as_uint(a)) : a / b;
  int rest = as_int(as_uint(a) - as_uint(quotient) * as_uint(b));
  bool rounded_up = rest != 0 && (a < 0) != (b < 0);
  if (op == OP_MOD || op == OP_FLOOR_MOD) return op == OP_FLOOR_MOD && rounded_up ? rest + b : rest;
  return quotient - (op == OP_FLOOR_DIV && rounded_up);
}

int apply(uint op, int a, int b, Chip chip) {
  uint x = a, y = b;  // Only unsigned arithmetic wraps.
  switch (op) {
    case OP_NEGATE: return as_int(-x);
    case OP_ABS: return as_int(abs(a));
    case OP_SIGN: return (a > 0) - (a < 0);
    case OP_SQUARE: return as_int(x * x);
    case OP_RECIPROCAL: return divide(OP_DIV, 1, a);
    case OP_ADD: return as_int(x + y);
    case OP_SUB: return as_int(x - y);
    case OP_MUL: return as_int(x * y);
    case OP_MAX: return max(a, b);
    case OP_MIN: return min(a, b);
    case OP_SQUARED_DIFFERENCE: return as_int((x - y) * (x - y));
    case OP_POW: return as_int(wrapping_pow(x, y));
    default: return divide(op, a, b);
  }
}

#else
#ifdef DOUBLE
typedef double Real;
typedef ulong Bits;
#define as_real as_double
#define as_bits as_ulong
#define THE_NAN 0x7ff8000000000000UL
#else
typedef float Real;
typedef uint Bits;
#define as_real as_float
#define as_bits as_uint
#define THE_NAN 0x7fc00000U
#endif
#define SIGN_BIT ((Bits)1 << (8 * sizeof(Bits) - 1))

Real floor_mod(Real rest, Real b) {
  return rest == 0 ? copysign((Real)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// A NaN result may have any bits.
Real untidy(uint op, Real a, Real b) {
  switch (op) {
    case OP_SIGN: return (a > 0) - (a < 0);
    case OP_SQUARE: return a * a;
    case OP_RECIPROCAL: return 1 / a;
    case OP_SQRT: return sqrt(a);
    case OP_FLOOR: return floor(a);
    case OP_CEIL: return ceil(a);
    case OP_ROUND:
      return copysign(trunc(a) + (fabs(a - trunc(a)) >= 0.5f ? copysign((Real)1, a) : 0), a);
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_FLOOR_DIV: return floor(a / b);
    case OP_MOD: return fmod(a, b);
    case OP_FLOOR_MOD: return floor_mod(fmod(a, b), b);
    case OP_MAX: return a == b ? as_real(as_bits(a) & as_bits(b)) : a > b || isnan(a) ? a : b;
    case OP_MIN: return a == b ? as_real(as_bits(a) | as_bits(b)) : a < b || isnan(a) ? a : b;
    case OP_SQUARED_DIFFERENCE: return (a - b) * (a - b);
#ifdef SINGLE
    case OP_CHIP_MUL: return mul_f32(a, b);
    case OP_EXP: return single_exp(a);
    case OP_TANH:
    case OP_TANH_GRAD: {
      float t = single_tanh(a);
      return op == OP_TANH ? t : 1 - t * t;
    }
    case OP_SIGMOID:
    case OP_SIGMOID_GRAD: {
      float s = 1 / (1 + single_exp(-a));
      return op == OP_SIGMOID ? s : (b * s) * (1 - s);
    }
#ifdef TILESIM_F64
    default: return (float)wide(op, a, b);
#endif
#endif
  }
  return NAN;
}

#ifndef HALF
#define value_of(x) (x)

Real apply(uint op, Real a, Real b, Chip chip) {
  if (op == OP_NEGATE) return as_real(as_bits(a) ^ SIGN_BIT);
  if (op == OP_ABS) return as_real(as_bits(a) & ~SIGN_BIT);
  Bits bits = as_bits(untidy(op, a, b));
  return as_real((bits & ~SIGN_BIT) > as_bits((Real)INFINITY) ? THE_NAN : bits);
}

#else
#define value_of f16_to_f32

ushort rounded(Chip chip, uint step, float exact) {
  return chip_f16(exact, chip.rounding[step], chip.nanoo);
}

ushort rounded_sum(Chip chip, uint step, float a, float b) {
  return rounded(chip, step, sum_for_f16(a, b, chip.rounding[step]));
}

ushort transcendental(uint op, float a, float b, Chip chip) {
#ifdef TILESIM_F64
  ushort first = rounded(chip, 0, float_for_rounding(wide(op, a, b), chip.rounding[0]));
  float s = value_of(first);
  if (op == OP_TANH_GRAD) return rounded_sum(chip, 2, 1, -value_of(rounded(chip, 1, s * s)));
  if (op != OP_SIGMOID_GRAD) return first;
  float scaled = value_of(rounded(chip, 1, b * s));
  return rounded(chip, 3, scaled * value_of(rounded_sum(chip, 2, 1, -s)));
#else
  return F16_NAN;
#endif
}

ushort apply(uint op, ushort a_bits, ushort b_bits, Chip chip) {
  float a = value_of(a_bits), b = value_of(b_bits);
  switch (op) {
    case OP_NEGATE: return a_bits ^ 0x8000;
    case OP_ABS: return a_bits & 0x7fff;
    case OP_SIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND: return nearest_f16(untidy(op, a, b));
    case OP_MAX:
    case OP_MIN: return nearest_f16(isnan(a) ? b : isnan(b) ? a : untidy(op, a, b));
    case OP_RECIPROCAL:
    case OP_SQRT:
    case OP_DIV: return rounded(chip, 0, untidy(op, a, b));
    case OP_FLOOR_DIV: return nearest_f16(floor(value_of(rounded(chip, 0, a / b))));
  }
  if (isinf(a)) a = NAN;
  if (isinf(b)) b = NAN;
  switch (op) {
    case OP_SQUARE:
    case OP_MUL:
    case OP_MOD: return rounded(chip, 0, untidy(op, a, b));
    case OP_ADD: return rounded_sum(chip, 0, a, b);
    case OP_SUB: return rounded_sum(chip, 0, a, -b);
    case OP_FLOOR_MOD: {
      float rest = fmod(a, b);
      if (rest != 0 && (rest < 0) != (b < 0)) return rounded_sum(chip, 0, rest, b);
      return rounded(chip, 0, floor_mod(rest, b));
    }
    case OP_SQUARED_DIFFERENCE: {
      float difference = value_of(rounded_sum(chip, 0, a, -b));
      return rounded(chip, 1, difference * difference);
    }
    default: return transcendental(op, a, b, chip);
  }
}
#endif
#endif

// Applies an operation that rounds once to a lane of the grain that drew `draw`.
T apply_in_lane(const Vertex *v, uint op, T a, T b, ulong draw, uint lane) {
  Chip chip = {{rounding_of(draw, lane)}, v->nanoo};
  return apply(op, a, b, chip);
}
