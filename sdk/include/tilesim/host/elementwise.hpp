// `popops::map`, and the elementwise functions that are cases of it.
#pragma once

namespace popops {

inline poplar::Tensor map(TILESIM_GRAPH, const expr::Expr &expression,
                          const std::vector<poplar::Tensor> &inputs, TILESIM_STEPS,
                          TILESIM_OPTIONS) {
  return evaluate(TILESIM_LIBRARY("popops::map"), expression.terms, inputs, {},
                  inputs.empty() ? poplar::Type() : inputs[0].elementType());
}

inline void mapWithOutput(TILESIM_GRAPH, const expr::Expr &expression,
                          const std::vector<poplar::Tensor> &inputs, TILESIM_TENSOR out,
                          TILESIM_STEPS, TILESIM_OPTIONS) {
  evaluate(TILESIM_LIBRARY("popops::map"), expression.terms, inputs, out, {});
}

inline void mapInPlace(TILESIM_GRAPH, const expr::Expr &expression,
                       const std::vector<poplar::Tensor> &inputs, TILESIM_STEPS, TILESIM_OPTIONS) {
  if (inputs.empty()) throw poputil::poplibs_error("popops::mapInPlace needs a tensor to write");
  mapWithOutput(graph, expression, inputs, inputs[0], steps, dc);
}

#define TILESIM_LIST(...) __VA_ARGS__
// The three forms for one kind of operation, with its parameters, its operands and their tensors.
#define TILESIM_MAPS(Kind, parameters, operands, tensors)                                          \
  inline poplar::Tensor map(TILESIM_GRAPH, expr::Kind##Type type, TILESIM_LIST parameters,         \
                            TILESIM_STEPS, TILESIM_OPTIONS) {                                      \
    return map(graph, expr::Kind(type, TILESIM_LIST operands), {TILESIM_LIST tensors}, steps, dc); \
  }                                                                                                \
  inline void mapWithOutput(TILESIM_GRAPH, expr::Kind##Type type, TILESIM_LIST parameters,         \
                            TILESIM_TENSOR out, TILESIM_STEPS, TILESIM_OPTIONS) {                  \
    mapWithOutput(graph, expr::Kind(type, TILESIM_LIST operands), {TILESIM_LIST tensors}, out,     \
                  steps, dc);                                                                      \
  }                                                                                                \
  inline void mapInPlace(TILESIM_GRAPH, expr::Kind##Type type, TILESIM_LIST parameters,            \
                         TILESIM_STEPS, TILESIM_OPTIONS) {                                         \
    mapWithOutput(graph, type, TILESIM_LIST tensors, a, steps, dc);                                \
  }
TILESIM_MAPS(UnaryOp, (TILESIM_TENSOR a), (expr::_1), (a))
TILESIM_MAPS(BinaryOp, (TILESIM_TENSOR a, TILESIM_TENSOR b), (expr::_1, expr::_2), (a, b))
TILESIM_MAPS(TernaryOp, (TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_TENSOR c),
             (expr::_1, expr::_2, expr::_3), (a, b, c))
#undef TILESIM_MAPS

#define TILESIM_OPERAND const tilesim::host::Operand &
// The three forms of one function, with its parameters and its operands.
#define TILESIM_FORMS(name, operation, parameters, operands)                                     \
  inline poplar::Tensor name(TILESIM_GRAPH, TILESIM_LIST parameters, TILESIM_STEPS,              \
                             TILESIM_OPTIONS) {                                                  \
    return apply(TILESIM_LIBRARY("popops::" #name), #operation, nullptr, TILESIM_LIST operands); \
  }                                                                                              \
  inline void name##WithOutput(TILESIM_GRAPH, TILESIM_LIST parameters, TILESIM_TENSOR out,       \
                               TILESIM_STEPS, TILESIM_OPTIONS) {                                 \
    apply(TILESIM_LIBRARY("popops::" #name), #operation, &out, TILESIM_LIST operands);           \
  }                                                                                              \
  inline void name##InPlace(TILESIM_GRAPH, TILESIM_LIST parameters, TILESIM_STEPS,               \
                            TILESIM_OPTIONS) {                                                   \
    apply(TILESIM_LIBRARY("popops::" #name), #operation, &a.tensor, TILESIM_LIST operands);      \
  }

#define TILESIM_UNARY(name, operation) TILESIM_FORMS(name, operation, (TILESIM_OPERAND a), (a))
TILESIM_UNARY(abs, ABSOLUTE)
TILESIM_UNARY(asin, ASIN)
TILESIM_UNARY(bitwiseNot, BITWISE_NOT)
TILESIM_UNARY(cbrt, CBRT)
TILESIM_UNARY(ceil, CEIL)
TILESIM_UNARY(cos, COS)
TILESIM_UNARY(countLeadingZeros, COUNT_LEADING_ZEROS)
TILESIM_UNARY(erf, ERF)
TILESIM_UNARY(exp, EXPONENT)
TILESIM_UNARY(expm1, EXPONENT_MINUS_ONE)
TILESIM_UNARY(exp2, EXPONENT2)
TILESIM_UNARY(floor, FLOOR)
TILESIM_UNARY(geluErf, GELU_ERF)
TILESIM_UNARY(inv, INVERSE)
TILESIM_UNARY(isFinite, IS_FINITE)
TILESIM_UNARY(log, LOGARITHM)
TILESIM_UNARY(log1p, LOGARITHM_ONE_PLUS)
TILESIM_UNARY(logicalNot, LOGICAL_NOT)
TILESIM_UNARY(neg, NEGATE)
TILESIM_UNARY(nearbyint, NEARBY_INT)
TILESIM_UNARY(popcount, POPCOUNT)
TILESIM_UNARY(signum, SIGNUM)
TILESIM_UNARY(sin, SIN)
TILESIM_UNARY(tan, TAN)
TILESIM_UNARY(tanh, TANH)
TILESIM_UNARY(round, ROUND)
TILESIM_UNARY(sqrt, SQRT)
TILESIM_UNARY(square, SQUARE)
TILESIM_UNARY(sigmoid, SIGMOID)
TILESIM_UNARY(rsqrt, RSQRT)
#undef TILESIM_UNARY

#define TILESIM_BINARY(name, operation) \
  TILESIM_FORMS(name, operation, (TILESIM_OPERAND a, TILESIM_OPERAND b), (a, &b))
TILESIM_BINARY(add, ADD)
TILESIM_BINARY(atan2, ATAN2)
TILESIM_BINARY(bitwiseAnd, BITWISE_AND)
TILESIM_BINARY(bitwiseOr, BITWISE_OR)
TILESIM_BINARY(bitwiseXor, BITWISE_XOR)
TILESIM_BINARY(bitwiseXnor, BITWISE_XNOR)
TILESIM_BINARY(div, DIVIDE)
TILESIM_BINARY(eq, EQUAL)
TILESIM_BINARY(gteq, GREATER_THAN_EQUAL)
TILESIM_BINARY(gt, GREATER_THAN)
TILESIM_BINARY(invStdDevToVariance, INV_STD_DEV_TO_VARIANCE)
TILESIM_BINARY(lteq, LESS_THAN_EQUAL)
TILESIM_BINARY(logicalAnd, LOGICAL_AND)
TILESIM_BINARY(logicalOr, LOGICAL_OR)
TILESIM_BINARY(lt, LESS_THAN)
TILESIM_BINARY(max, MAXIMUM)
TILESIM_BINARY(min, MINIMUM)
TILESIM_BINARY(mul, MULTIPLY)
TILESIM_BINARY(neq, NOT_EQUAL)
TILESIM_BINARY(pow, POWER)
TILESIM_BINARY(rem, REMAINDER)
TILESIM_BINARY(shiftLeft, SHIFT_LEFT)
TILESIM_BINARY(shiftRight, SHIFT_RIGHT)
TILESIM_BINARY(shiftRightSignExtend, SHIFT_RIGHT_SIGN_EXTEND)
TILESIM_BINARY(sub, SUBTRACT)
TILESIM_BINARY(varianceToInvStdDev, VARIANCE_TO_INV_STD_DEV)
#undef TILESIM_BINARY

TILESIM_FORMS(select, SELECT, (TILESIM_OPERAND a, TILESIM_OPERAND b, TILESIM_OPERAND c),
              (a, &b, &c))
TILESIM_FORMS(clamp, CLAMP, (TILESIM_OPERAND a, TILESIM_OPERAND b, TILESIM_OPERAND c), (a, &b, &c))
#undef TILESIM_FORMS
#undef TILESIM_LIST

// Each form is `a = scaleA * a ± scaleB * b`, where `scaleA` may be absent.
#define TILESIM_SCALED(name, operation)                                                       \
  inline void name(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_OPERAND scaleB, \
                   TILESIM_STEPS, TILESIM_OPTIONS) {                                          \
    scaledSum(TILESIM_LIBRARY("popops::" #name), operation, a, nullptr, b, scaleB);           \
  }                                                                                           \
  inline void name(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_OPERAND scaleA, TILESIM_TENSOR b, \
                   TILESIM_OPERAND scaleB, TILESIM_STEPS, TILESIM_OPTIONS) {                  \
    scaledSum(TILESIM_LIBRARY("popops::" #name), operation, a, &scaleA, b, scaleB);           \
  }
TILESIM_SCALED(scaledAddTo, "ADD")
TILESIM_SCALED(scaledSubtractFrom, "SUBTRACT")
#undef TILESIM_SCALED
#undef TILESIM_OPERAND

inline poplar::Tensor createOutputForElementWiseOp(TILESIM_GRAPH,
                                                   const std::vector<poplar::Tensor> &inputs,
                                                   const poplar::Type &type,
                                                   const poplar::DebugContext &dc = {}) {
  if (inputs.empty())
    throw poputil::poplibs_error("popops::createOutputForElementWiseOp needs an input");
  return graph.clone(type, inputs[0], dc);
}

}  // namespace popops
