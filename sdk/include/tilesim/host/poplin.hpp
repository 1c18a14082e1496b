// The matrix products of poplin.
#pragma once

namespace tilesim {
namespace host {

// `rank` is 3 for groups of matrices. Without an `out`, the result is a new variable.
inline poplar::Tensor multiply(const Library &library, unsigned rank, const poplar::Tensor &a,
                               const poplar::Tensor &b, const poplar::Type &type,
                               const poplar::Tensor &out, const poplar::OptionFlags &options) {
  return library.call(
      "mat_mul", Message().add(out, a, b, rank, type, hasOption(options, "partialsType", "half")));
}

}  // namespace host
}  // namespace tilesim

namespace poplin {

inline void addCodelets(poplar::Graph &) {}

// There is no planner, so there is nothing to keep.
class PlanningCache {};

namespace matmul {
using poplin::PlanningCache;
}

#define TILESIM_PLANNED const poplar::OptionFlags &options = {}, PlanningCache * = nullptr

// The first is a template, so that `{}` for a debug context is not taken for a type.
#define TILESIM_PRODUCTS(name, rank)                                                            \
  template <class T, class = decltype(T::facts)> poplar::Tensor name(                           \
      TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b, poplar::program::Sequence &steps,      \
      const T &type, const poplar::DebugContext &dc = {}, TILESIM_PLANNED) {                    \
    return multiply(TILESIM_LIBRARY("poplin::" #name), rank, a, b, type, {}, options);          \
  }                                                                                             \
  inline void name##WithOutput(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b,               \
                               TILESIM_TENSOR out, TILESIM_STEPS, TILESIM_PLANNED) {            \
    multiply(TILESIM_LIBRARY("poplin::" #name), rank, a, b, out.elementType(), out, options);   \
  }                                                                                             \
  inline void name##Acc(TILESIM_GRAPH, TILESIM_TENSOR sum, const tilesim::host::Operand &scale, \
                        TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_STEPS, TILESIM_PLANNED) {   \
    popops::scaledAddTo(graph, sum, name(graph, a, b, steps, sum.elementType(), dc, options),   \
                        scale, steps, dc);                                                      \
  }
TILESIM_PRODUCTS(matMul, 2)
TILESIM_PRODUCTS(matMulGrouped, 3)
#undef TILESIM_PRODUCTS

inline poplar::Tensor matMul(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_STEPS,
                             TILESIM_PLANNED) {
  return matMul(graph, a, b, steps, a.elementType(), dc, options);
}

#undef TILESIM_PLANNED

#define TILESIM_INPUT(name, isRight)                                                            \
  inline poplar::Tensor name(TILESIM_GRAPH, const poplar::Type &type, TILESIM_SIZES a,          \
                             TILESIM_SIZES b, const poplar::DebugContext &dc = {},              \
                             TILESIM_OPTIONS, PlanningCache * = nullptr) {                      \
    return graph.addVariable(type, isRight ? b : a, poplar::VariableMappingMethod::LINEAR, dc); \
  }                                                                                             \
  inline poplar::Tensor name(TILESIM_GRAPH, const poplar::Type &type, const poplar::Type &,     \
                             TILESIM_SIZES a, TILESIM_SIZES b,                                  \
                             const poplar::DebugContext &dc = {}, TILESIM_OPTIONS,              \
                             PlanningCache * = nullptr) {                                       \
    return name(graph, type, a, b, dc);                                                         \
  }
TILESIM_INPUT(createMatMulInputLHS, false)
TILESIM_INPUT(createMatMulInputRHS, true)
TILESIM_INPUT(createMatMulGroupedInputLHS, false)
TILESIM_INPUT(createMatMulGroupedInputRHS, true)
#undef TILESIM_INPUT

inline poplar::Tensor transposeGroupedMatrix(TILESIM_TENSOR x) { return x.dimShuffle({0, 2, 1}); }

}  // namespace poplin
