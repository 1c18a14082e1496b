// The non-linearities of popnn.
#pragma once

namespace popnn {

enum class NonLinearityType {
  SIGMOID,
  HARD_SIGMOID,
  RELU,
  TANH,
  GELU,
  GELU_ERF,
  SWISH,
  SOFTMAX,
  SOFTMAX_STABLE,
  SOFTMAX_SCALED
};

}  // namespace popnn

namespace tilesim {
namespace host {

inline poplar::Tensor activate(TILESIM_GRAPH, popnn::NonLinearityType type, TILESIM_TENSOR x,
                               TILESIM_TENSOR out, TILESIM_STEPS) {
  static const char *const names[] = {"SIGMOID",        "HARD_SIGMOID",  "RELU",  "TANH",
                                      "GELU",           "GELU_ERF",      "SWISH", "SOFTMAX",
                                      "SOFTMAX_STABLE", "SOFTMAX_SCALED"};
  return TILESIM_LIBRARY("popnn::nonLinearity")
      .call("nonlinearity", Message().add(out, x, names[int(type)]));
}

}  // namespace host
}  // namespace tilesim

namespace popnn {

inline void addCodelets(poplar::Graph &) {}

inline poplar::Tensor nonLinearity(TILESIM_GRAPH, NonLinearityType type, TILESIM_TENSOR x,
                                   TILESIM_STEPS) {
  return tilesim::host::activate(graph, type, x, {}, steps, dc);
}

inline void nonLinearityInPlace(TILESIM_GRAPH, NonLinearityType type, TILESIM_TENSOR x,
                                TILESIM_STEPS) {
  tilesim::host::activate(graph, type, x, x, steps, dc);
}

inline void nonLinearityInPlace(TILESIM_GRAPH, NonLinearityType type, TILESIM_TENSOR x,
                                const poplar::ComputeSet &set,
                                const poplar::DebugContext &dc = {}) {
  poplar::program::Sequence steps;
  nonLinearityInPlace(graph, type, x, steps, dc);
  graph.addToSet(set, steps);
}

#define TILESIM_NONLINEARITY(name, type)                                       \
  inline poplar::Tensor name(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) { \
    return nonLinearity(graph, NonLinearityType::type, x, steps, dc);          \
  }                                                                            \
  inline void name##InPlace(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) {  \
    nonLinearityInPlace(graph, NonLinearityType::type, x, steps, dc);          \
  }
TILESIM_NONLINEARITY(sigmoid, SIGMOID)
TILESIM_NONLINEARITY(relu, RELU)
TILESIM_NONLINEARITY(tanh, TANH)
TILESIM_NONLINEARITY(gelu, GELU)
TILESIM_NONLINEARITY(geluErf, GELU_ERF)
TILESIM_NONLINEARITY(swish, SWISH)
TILESIM_NONLINEARITY(softmax, SOFTMAX)
TILESIM_NONLINEARITY(softmaxStable, SOFTMAX_STABLE)
#undef TILESIM_NONLINEARITY

}  // namespace popnn
