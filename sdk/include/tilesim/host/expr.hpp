// The expressions of `popops::map`.
#pragma once

// Each operation's enumerator, and its class.
// clang-format off
#define TILESIM_UNARY(X) \
  X(ABSOLUTE, Abs) X(ASIN, Asin) X(BITWISE_NOT, BitwiseNot) X(CBRT, Cbrt) X(CEIL, Ceil) \
  X(COS, Cos) X(COUNT_LEADING_ZEROS, CountLeadingZeros) X(ERF, Erf) X(EXPONENT, Exp) \
  X(EXPONENT_MINUS_ONE, Expm1) X(EXPONENT2, Exp2) X(FLOOR, Floor) X(GELU_ERF, GeluErf) \
  X(INVERSE, Inv) X(IS_FINITE, IsFinite) X(IS_INF, IsInf) X(IS_NAN, IsNaN) X(LOGARITHM, Log) \
  X(LOGARITHM_ONE_PLUS, Log1p) X(LOGICAL_NOT, Not) X(NEGATE, Neg) X(NEARBY_INT, NearbyInt) \
  X(POPCOUNT, Popcount) X(RELU, Relu) X(SIGNUM, Signum) X(SIN, Sin) X(TAN, Tan) X(TANH, Tanh) \
  X(ROUND, Round) X(SQRT, Sqrt) X(SQUARE, Square) X(SIGMOID, Sigmoid) X(RSQRT, Rsqrt) \
  X(TRUNC, Trunc)
#define TILESIM_BINARY(X) \
  X(ADD, Add) X(ATAN2, Atan2) X(BITWISE_AND, BitwiseAnd) X(BITWISE_OR, BitwiseOr) \
  X(BITWISE_XOR, BitwiseXor) X(BITWISE_XNOR, BitwiseXnor) X(DIVIDE, Divide) X(EQUAL, Equal) \
  X(GREATER_THAN_EQUAL, Gte) X(GREATER_THAN, Gt) X(INV_STD_DEV_TO_VARIANCE, InvStdDevToVariance) \
  X(LESS_THAN_EQUAL, Lte) X(LOGICAL_AND, And) X(LOGICAL_OR, Or) X(LESS_THAN, Lt) X(MAXIMUM, Max) \
  X(MINIMUM, Min) X(MULTIPLY, Mul) X(NOT_EQUAL, NotEqual) X(POWER, Pow) X(REMAINDER, Rem) \
  X(SHIFT_LEFT, Shl) X(SHIFT_RIGHT, Shr) X(SHIFT_RIGHT_SIGN_EXTEND, ShrSE) X(SUBTRACT, Sub) \
  X(VARIANCE_TO_INV_STD_DEV, VarianceToInvStdDev)
#define TILESIM_TERNARY(X) \
  X(CLAMP, Clamp) X(SELECT, Select)
// clang-format on

namespace popops {
namespace expr {

#define TILESIM_ENUMERATOR(name, Class) name,
enum class UnaryOpType { TILESIM_UNARY(TILESIM_ENUMERATOR) };
enum class BinaryOpType { TILESIM_BINARY(TILESIM_ENUMERATOR) };
enum class TernaryOpType { TILESIM_TERNARY(TILESIM_ENUMERATOR) };
#undef TILESIM_ENUMERATOR

// All of an expression is in this base, so that a copy as an `Expr` loses nothing.
class Expr {
 public:
  // Each operation comes after its operands.
  tilesim::host::Message terms;

  virtual ~Expr() = default;
  std::unique_ptr<Expr> clone() const { return std::unique_ptr<Expr>(new Expr(*this)); }
};

struct Any : Expr {
  Any(const Expr &expression) : Expr(expression) {}
};

struct Const : Expr {
  template <class T, class = tilesim::host::IfNumber<T>> Const(T value) {
    terms = tilesim::host::Operand(value).term;
  }
};

struct Cast : Expr {
  Cast(const Expr &x, const poplar::Type &type) : Expr(x) { terms.add("cast", type); }
};

// Like any constant, it takes the type of what it is combined with.
struct ConstHalf : Const {
  ConstHalf(float value) : Const(value) {}
};

struct PlaceHolder : Expr {
  PlaceHolder(unsigned number) { terms.add("placeholder", number); }
};

const PlaceHolder _1(1), _2(2), _3(3), _4(4), _5(5), _6(6), _7(7), _8(8), _9(9), _10(10), _11(11),
    _12(12), _13(13), _14(14), _15(15), _16(16), _17(17), _18(18), _19(19), _20(20);

#define TILESIM_NAME(name, Class) #name,

struct UnaryOp : Expr {
  UnaryOp(UnaryOpType type, const Expr &x) : Expr(x) {
    static const char *const names[] = {TILESIM_UNARY(TILESIM_NAME)};
    terms.add(names[int(type)], 1);
  }
};

struct BinaryOp : Expr {
  BinaryOp(BinaryOpType type, const Expr &a, const Expr &b) : Expr(a) {
    static const char *const names[] = {TILESIM_BINARY(TILESIM_NAME)};
    terms.add(b.terms, names[int(type)], 2);
  }
};

struct TernaryOp : Expr {
  TernaryOp(TernaryOpType type, const Expr &a, const Expr &b, const Expr &c) : Expr(a) {
    static const char *const names[] = {TILESIM_TERNARY(TILESIM_NAME)};
    terms.add(b.terms, c.terms, names[int(type)], 3);
  }
};

#undef TILESIM_NAME

// `Abs(Abs(x))` looks like a copy, and is one in poplibs too.
#define TILESIM_CLASS(name, Class)                          \
  struct Class : UnaryOp {                                  \
    Class(const Expr &x) : UnaryOp(UnaryOpType::name, x) {} \
  };
TILESIM_UNARY(TILESIM_CLASS)
#undef TILESIM_CLASS

#define TILESIM_CLASS(name, Class)                                              \
  struct Class : BinaryOp {                                                     \
    Class(const Expr &a, const Expr &b) : BinaryOp(BinaryOpType::name, a, b) {} \
  };
TILESIM_BINARY(TILESIM_CLASS)
#undef TILESIM_CLASS

#define TILESIM_CLASS(name, Class)                     \
  struct Class : TernaryOp {                           \
    Class(const Expr &a, const Expr &b, const Expr &c) \
        : TernaryOp(TernaryOpType::name, a, b, c) {}   \
  };
TILESIM_TERNARY(TILESIM_CLASS)
#undef TILESIM_CLASS

inline BitwiseNot operator~(const Expr &x) { return x; }
inline Not operator!(const Expr &x) { return x; }
inline Neg operator-(const Expr &x) { return x; }

#define TILESIM_OPERATOR(Class, symbol)                                         \
  inline Class operator symbol(const Expr &a, const Expr &b) { return {a, b}; } \
  template <class T, class = tilesim::host::IfNumber<T>>                        \
  Class operator symbol(const Expr &a, T b) {                                   \
    return {a, Const(b)};                                                       \
  }                                                                             \
  template <class T, class = tilesim::host::IfNumber<T>>                        \
  Class operator symbol(T a, const Expr &b) {                                   \
    return {Const(a), b};                                                       \
  }
TILESIM_OPERATOR(Add, +)
TILESIM_OPERATOR(Sub, -)
TILESIM_OPERATOR(Mul, *)
TILESIM_OPERATOR(Divide, /)
TILESIM_OPERATOR(Rem, %)
TILESIM_OPERATOR(BitwiseAnd, &)
TILESIM_OPERATOR(BitwiseOr, |)
TILESIM_OPERATOR(BitwiseXor, ^)
TILESIM_OPERATOR(Shl, <<)
TILESIM_OPERATOR(Shr, >>)
TILESIM_OPERATOR(Equal, ==)
TILESIM_OPERATOR(NotEqual, !=)
TILESIM_OPERATOR(Lt, <)
TILESIM_OPERATOR(Lte, <=)
TILESIM_OPERATOR(Gt, >)
TILESIM_OPERATOR(Gte, >=)
TILESIM_OPERATOR(And, &&)
TILESIM_OPERATOR(Or, ||)
#undef TILESIM_OPERATOR

}  // namespace expr
}  // namespace popops

#undef TILESIM_UNARY
#undef TILESIM_BINARY
#undef TILESIM_TERNARY
