// The functions of popops, poplin and poprand. `src/sdk/library.rs` makes them of tilesim's ops.
#pragma once

namespace tilesim {
namespace host {

using poplar::DebugContext;
using poplar::Graph;
using poplar::Tensor;
using poplar::Type;
using poplar::program::Sequence;

// One call of a library function, which `name` is the user's word for.
struct Library {
  Graph &graph;
  Sequence &steps;
  const DebugContext &dc;
  const char *name;

  // Without an `out`, the result is a new variable.
  Tensor call(const std::string &function, poplar::ArrayRef<Tensor> inputs, const Type &type,
              const Tensor &out = {}, const std::vector<double> &numbers = {}) const {
    Tensor result(type, {});
    poplar::program::Program made;
    static_cast<Handle &>(made) = Handle::fresh();
    std::string label = dc.label(name), path = dc.getPathName();
    try {
      Request request("graph.library", graph, result, made, path.empty() ? label : path, label);
      auto shape = request.add(function, inputs, Values::of(numbers), type, out).call().sizes();
      steps.add(made);
      return Tensor(result, type, shape);
    } catch (const poplar::poplar_error &error) {
      throw poputil::poplibs_error(label + ": " + error.what());
    }
  }
};

// A tensor or a number.
class Operand {
  Tensor tensor;
  std::function<Tensor(Graph &, const Type &)> constant;

 public:
  Operand(const Tensor &given) : tensor(given) {}
  template <class T, class = IfNumber<T>> Operand(T value) {
    constant = [value](Graph &graph, const Type &type) {
      Tensor scalar = graph.addConstant(type, {}, value, "number");
      graph.setTileMapping(scalar, 0);
      return scalar;
    };
  }

  Tensor beside(const Operand &other, Graph &graph) const {
    return constant ? constant(graph, other.tensor.elementType()) : tensor;
  }
};

inline Tensor binary(const Library &library, const char *op, const Operand &a, const Operand &b,
                     bool compares, const Tensor &out = {}) {
  Tensor left = a.beside(b, library.graph), right = b.beside(a, library.graph);
  return library.call(op, {left, right}, compares ? poplar::BOOL : left.elementType(), out);
}

inline Tensor random(const Library &library, const char *op, std::vector<Tensor> inputs,
                     const Tensor *seed, const Type &type, const std::vector<double> &numbers) {
  if (seed) inputs.push_back(*seed);
  return library.call(std::string("poprand.") + op, inputs, type, {}, numbers);
}

}  // namespace host
}  // namespace tilesim

#define TILESIM_GRAPH poplar::Graph &graph
#define TILESIM_TENSOR const poplar::Tensor &
#define TILESIM_STEPS poplar::program::Sequence &steps, const poplar::DebugContext &dc = {}
#define TILESIM_OPTIONS const poplar::OptionFlags & = {}
#define TILESIM_LIBRARY(name) \
  tilesim::host::Library { graph, steps, dc, name }

namespace popops {

#define TILESIM_UNARY(name, op)                                                                    \
  inline poplar::Tensor name(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS, TILESIM_OPTIONS) {    \
    return TILESIM_LIBRARY("popops::" #name).call(op, {x}, x.elementType());                       \
  }                                                                                                \
  inline void name##WithOutput(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out, TILESIM_STEPS, \
                               TILESIM_OPTIONS) {                                                  \
    TILESIM_LIBRARY("popops::" #name).call(op, {x}, x.elementType(), out);                         \
  }                                                                                                \
  inline void name##InPlace(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS, TILESIM_OPTIONS) {     \
    name##WithOutput(graph, x, x, steps, dc);                                                      \
  }
TILESIM_UNARY(neg, "negate")
TILESIM_UNARY(abs, "abs")
TILESIM_UNARY(signum, "sign")
TILESIM_UNARY(square, "square")
TILESIM_UNARY(inv, "reciprocal")
TILESIM_UNARY(sqrt, "sqrt")
TILESIM_UNARY(floor, "floor")
TILESIM_UNARY(ceil, "ceil")
TILESIM_UNARY(round, "round")
TILESIM_UNARY(exp, "exp")
TILESIM_UNARY(log, "log")
TILESIM_UNARY(log1p, "log1p")
TILESIM_UNARY(sin, "sin")
TILESIM_UNARY(cos, "cos")
TILESIM_UNARY(tan, "tan")
TILESIM_UNARY(tanh, "tanh")
TILESIM_UNARY(sigmoid, "sigmoid")
TILESIM_UNARY(logicalNot, "logical_not")
#undef TILESIM_UNARY

#define TILESIM_BINARY(name, op, compares)                                                         \
  inline poplar::Tensor name(TILESIM_GRAPH, const tilesim::host::Operand &a,                       \
                             const tilesim::host::Operand &b, TILESIM_STEPS, TILESIM_OPTIONS) {    \
    return binary(TILESIM_LIBRARY("popops::" #name), op, a, b, compares);                          \
  }                                                                                                \
  inline void name##WithOutput(TILESIM_GRAPH, const tilesim::host::Operand &a,                     \
                               const tilesim::host::Operand &b, TILESIM_TENSOR out, TILESIM_STEPS, \
                               TILESIM_OPTIONS) {                                                  \
    binary(TILESIM_LIBRARY("popops::" #name), op, a, b, compares, out);                            \
  }                                                                                                \
  inline void name##InPlace(TILESIM_GRAPH, TILESIM_TENSOR a, const tilesim::host::Operand &b,      \
                            TILESIM_STEPS, TILESIM_OPTIONS) {                                      \
    name##WithOutput(graph, a, b, a, steps, dc);                                                   \
  }
TILESIM_BINARY(add, "add", false)
TILESIM_BINARY(sub, "sub", false)
TILESIM_BINARY(mul, "mul", false)
TILESIM_BINARY(div, "div", false)
TILESIM_BINARY(rem, "mod", false)
TILESIM_BINARY(pow, "pow", false)
TILESIM_BINARY(min, "min", false)
TILESIM_BINARY(max, "max", false)
TILESIM_BINARY(eq, "equal", true)
TILESIM_BINARY(neq, "not_equal", true)
TILESIM_BINARY(lt, "less", true)
TILESIM_BINARY(lteq, "less_equal", true)
TILESIM_BINARY(gt, "greater", true)
TILESIM_BINARY(gteq, "greater_equal", true)
TILESIM_BINARY(logicalAnd, "logical_and", true)
TILESIM_BINARY(logicalOr, "logical_or", true)
#undef TILESIM_BINARY

inline poplar::Tensor select(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b,
                             TILESIM_TENSOR condition, TILESIM_STEPS, TILESIM_OPTIONS) {
  return TILESIM_LIBRARY("popops::select").call("select", {a, b, condition}, a.elementType());
}

inline void scaledAddTo(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b,
                        const tilesim::host::Operand &scale, TILESIM_STEPS, TILESIM_OPTIONS) {
  addInPlace(graph, a, mul(graph, b, scale, steps, dc), steps, dc);
}

inline void scaledSubtractFrom(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b,
                               const tilesim::host::Operand &scale, TILESIM_STEPS,
                               TILESIM_OPTIONS) {
  subInPlace(graph, a, mul(graph, b, scale, steps, dc), steps, dc);
}

template <class T> void fill(TILESIM_GRAPH, TILESIM_TENSOR x, poplar::program::Sequence &steps,
                             T value, const poplar::DebugContext &dc = {}) {
  poplar::Tensor one = tilesim::host::Operand(value).beside(x, graph);
  steps.add(
      poplar::program::Copy(one.flatten().broadcast(unsigned(x.numElements()), 0), x, false, dc));
}

inline void zero(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) { fill(graph, x, steps, 0, dc); }

inline poplar::Tensor cast(TILESIM_GRAPH, TILESIM_TENSOR x, const poplar::Type &type,
                           TILESIM_STEPS) {
  return TILESIM_LIBRARY("popops::cast").call("cast", {x}, type);
}

inline void castWithOutput(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out, TILESIM_STEPS) {
  TILESIM_LIBRARY("popops::cast").call("cast", {x}, out.elementType(), out);
}

inline poplar::program::Program cast(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out,
                                     const poplar::DebugContext &dc = {}) {
  poplar::program::Sequence steps;
  castWithOutput(graph, x, out, steps, dc);
  return poplar::program::Block(steps);
}

enum class Operation { ADD, MUL, MIN, MAX, LOGICAL_AND, LOGICAL_OR, SQUARE_ADD };

struct ReduceParams {
  Operation op;
  bool update;
  poplar::Tensor scale;

  ReduceParams(Operation operation = Operation::ADD, bool updates = false,
               TILESIM_TENSOR factor = {})
      : op(operation), update(updates), scale(factor) {}

  poplar::Tensor apply(const tilesim::host::Library &library, TILESIM_TENSOR x,
                       const std::vector<std::size_t> &dims, const poplar::Type &type,
                       TILESIM_TENSOR out) const {
    static const char *const names[] = {"ADD",         "MUL",        "MIN",       "MAX",
                                        "LOGICAL_AND", "LOGICAL_OR", "SQUARE_ADD"};
    std::vector<poplar::Tensor> inputs(1, x);
    if (scale.valid()) inputs.push_back(scale);
    std::vector<double> numbers(1, update);
    for (std::size_t d : dims) numbers.push_back(double(d));
    return library.call(std::string("reduce.") + names[int(op)], inputs, type, out, numbers);
  }
};

inline poplar::Tensor reduce(TILESIM_GRAPH, TILESIM_TENSOR x, const poplar::Type &type,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             TILESIM_STEPS, TILESIM_OPTIONS) {
  return params.apply(TILESIM_LIBRARY("popops::reduce"), x, dims, type, {});
}

inline poplar::Tensor reduce(TILESIM_GRAPH, TILESIM_TENSOR x, const std::vector<std::size_t> &dims,
                             const ReduceParams &params, TILESIM_STEPS, TILESIM_OPTIONS) {
  return reduce(graph, x, x.elementType(), dims, params, steps, dc);
}

inline void reduceWithOutput(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             TILESIM_STEPS, TILESIM_OPTIONS) {
  params.apply(TILESIM_LIBRARY("popops::reduce"), x, dims, out.elementType(), out);
}

inline poplar::Tensor allTrue(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) {
  return reduce(graph, x.flatten(), {0}, Operation::LOGICAL_AND, steps, dc);
}

}  // namespace popops

namespace poplin {

// There is no planner, so there is nothing to keep.
class PlanningCache {};

namespace matmul {
using poplin::PlanningCache;
}

// Templates, so that `{}` for a debug context is not taken for a type.
#define TILESIM_PRODUCT(name)                                                              \
  template <class T, class = decltype(T::facts)> poplar::Tensor name(                      \
      TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b, poplar::program::Sequence &steps, \
      const T &type, const poplar::DebugContext &dc = {}, TILESIM_OPTIONS,                 \
      PlanningCache * = nullptr) {                                                         \
    return TILESIM_LIBRARY("poplin::" #name).call("mat_mul", {a, b}, type);                \
  }
TILESIM_PRODUCT(matMul)
TILESIM_PRODUCT(matMulGrouped)
#undef TILESIM_PRODUCT

inline poplar::Tensor matMul(TILESIM_GRAPH, TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_STEPS,
                             TILESIM_OPTIONS, PlanningCache * = nullptr) {
  return matMul(graph, a, b, steps, a.elementType(), dc);
}

inline void matMulAcc(TILESIM_GRAPH, TILESIM_TENSOR sum, const tilesim::host::Operand &scale,
                      TILESIM_TENSOR a, TILESIM_TENSOR b, TILESIM_STEPS, TILESIM_OPTIONS,
                      PlanningCache * = nullptr) {
  popops::scaledAddTo(graph, sum, matMul(graph, a, b, steps, sum.elementType(), dc), scale, steps,
                      dc);
}

#define TILESIM_INPUT(name, isRight)                                                               \
  inline poplar::Tensor name(TILESIM_GRAPH, const poplar::Type &type,                              \
                             const std::vector<std::size_t> &a, const std::vector<std::size_t> &b, \
                             const poplar::DebugContext &dc = {}, TILESIM_OPTIONS,                 \
                             PlanningCache * = nullptr) {                                          \
    return graph.addVariable(type, isRight ? b : a, poplar::VariableMappingMethod::LINEAR, dc);    \
  }                                                                                                \
  inline poplar::Tensor name(TILESIM_GRAPH, const poplar::Type &type, const poplar::Type &,        \
                             const std::vector<std::size_t> &a, const std::vector<std::size_t> &b, \
                             const poplar::DebugContext &dc = {}, TILESIM_OPTIONS,                 \
                             PlanningCache * = nullptr) {                                          \
    return name(graph, type, a, b, dc);                                                            \
  }
TILESIM_INPUT(createMatMulInputLHS, false)
TILESIM_INPUT(createMatMulInputRHS, true)
TILESIM_INPUT(createMatMulGroupedInputLHS, false)
TILESIM_INPUT(createMatMulGroupedInputRHS, true)
#undef TILESIM_INPUT

}  // namespace poplin

namespace poprand {

#define TILESIM_SEEDED TILESIM_GRAPH, const poplar::Tensor *seed, std::uint32_t modifier

inline void setSeed(TILESIM_GRAPH, TILESIM_TENSOR seed, std::uint32_t modifier, TILESIM_STEPS) {
  random(TILESIM_LIBRARY("poprand::setSeed"), "set_seed", {}, &seed, seed.elementType(),
         {double(modifier)});
}

inline poplar::Tensor uniform(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                              double least, double most, TILESIM_STEPS) {
  return random(TILESIM_LIBRARY("poprand::uniform"), "uniform", {like}, seed, type,
                {double(modifier), least, most});
}

inline poplar::Tensor normal(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                             double mean, double deviation, TILESIM_STEPS) {
  return random(TILESIM_LIBRARY("poprand::normal"), "normal", {like}, seed, type,
                {double(modifier), mean, deviation});
}

inline poplar::Tensor truncatedNormal(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                                      double mean, double deviation, double alpha, TILESIM_STEPS) {
  return random(TILESIM_LIBRARY("poprand::truncatedNormal"), "truncated_normal", {like}, seed, type,
                {double(modifier), mean, deviation, alpha});
}

inline poplar::Tensor bernoulli(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                                double probability, TILESIM_STEPS) {
  return random(TILESIM_LIBRARY("poprand::bernoulli"), "bernoulli", {like}, seed, type,
                {double(modifier), probability});
}

inline poplar::Tensor dropout(TILESIM_SEEDED, TILESIM_TENSOR x, TILESIM_TENSOR like, double keep,
                              double scale, TILESIM_STEPS) {
  return random(TILESIM_LIBRARY("poprand::dropout"), "dropout", {like, x}, seed, x.elementType(),
                {double(modifier), keep, scale});
}

#undef TILESIM_SEEDED

}  // namespace poprand

#undef TILESIM_GRAPH
#undef TILESIM_TENSOR
#undef TILESIM_STEPS
#undef TILESIM_OPTIONS
#undef TILESIM_LIBRARY
