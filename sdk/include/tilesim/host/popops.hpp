// The functions of popops that are not elementwise.
#pragma once

namespace popops {

// The libraries need no codelets of the program's.
inline void addCodelets(poplar::Graph &) {}

template <class T> void fill(TILESIM_GRAPH, TILESIM_TENSOR x, poplar::program::Sequence &steps,
                             T value, const poplar::DebugContext &dc = {}) {
  TILESIM_LIBRARY("popops::fill")
      .call("fill", tilesim::host::Message().add(x, tilesim::host::Values(&value, 1)));
}

template <class T>
void fill(TILESIM_GRAPH, TILESIM_TENSOR x, unsigned, const poplar::ComputeSet &set, T value) {
  tilesim::host::inSet(graph, set,
                       [&](poplar::program::Sequence &steps) { fill(graph, x, steps, value); });
}

template <class T> void fill(TILESIM_GRAPH, TILESIM_TENSOR x,
                             const std::vector<poplar::Interval> &intervals, unsigned tile,
                             const poplar::ComputeSet &set, T value) {
  if (!intervals.empty()) fill(graph, concat(x.flatten().slices(intervals)), tile, set, value);
}

template <class T> void fill(TILESIM_GRAPH, TILESIM_TENSOR x,
                             const poplar::Graph::TileToTensorMapping &mapping,
                             const poplar::ComputeSet &set, T value) {
  fill(graph, x, poputil::flattenIntervals(mapping), 0, set, value);
}

inline void zero(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) { fill(graph, x, steps, 0, dc); }

inline void zero(TILESIM_GRAPH, TILESIM_TENSOR x, unsigned tile, const poplar::ComputeSet &set) {
  fill(graph, x, tile, set, 0);
}

inline void zero(TILESIM_GRAPH, TILESIM_TENSOR x, const std::vector<poplar::Interval> &intervals,
                 unsigned tile, const poplar::ComputeSet &set) {
  fill(graph, x, intervals, tile, set, 0);
}

inline void zero(TILESIM_GRAPH, TILESIM_TENSOR x, const poplar::Graph::TileToTensorMapping &mapping,
                 const poplar::ComputeSet &set) {
  fill(graph, x, mapping, set, 0);
}

inline void iota(TILESIM_GRAPH, TILESIM_TENSOR x, std::int64_t start, TILESIM_STEPS) {
  TILESIM_LIBRARY("popops::iota").call("iota", tilesim::host::Message().add(x, start));
}

inline poplar::Tensor cast(TILESIM_GRAPH, TILESIM_TENSOR x, const poplar::Type &type,
                           TILESIM_STEPS) {
  return TILESIM_LIBRARY("popops::cast")
      .call("cast", tilesim::host::Message().add(poplar::Tensor(), x, type), type);
}

inline void castWithOutput(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out, TILESIM_STEPS) {
  TILESIM_LIBRARY("popops::cast")
      .call("cast", tilesim::host::Message().add(out, x, out.elementType()));
}

inline poplar::program::Program cast(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out,
                                     const poplar::DebugContext &dc = {}) {
  poplar::program::Sequence steps;
  castWithOutput(graph, x, out, steps, dc);
  return poplar::program::Block(steps);
}

inline void cast(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out,
                 const poplar::ComputeSet &set) {
  graph.addToSet(set, cast(graph, x, out));
}

inline poplar::Tensor cast(TILESIM_GRAPH, TILESIM_TENSOR x, const poplar::Type &type,
                           const poplar::ComputeSet &set, const poplar::DebugContext &dc = {}) {
  poplar::Tensor out = graph.clone(type, x, dc);
  graph.addToSet(set, cast(graph, x, out, dc));
  return out;
}

enum class Operation { ADD, MUL, MIN, MAX, LOGICAL_AND, LOGICAL_OR, SQUARE_ADD, LOG_ADD };

struct ReduceParams {
  Operation op;
  bool update;
  poplar::Tensor scale;

  ReduceParams(Operation operation = Operation::ADD, bool updates = false,
               TILESIM_TENSOR factor = {})
      : op(operation), update(updates), scale(factor) {}

  poplar::Tensor apply(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_SIZES dims,
                       const poplar::Type &type, TILESIM_TENSOR out, TILESIM_STEPS) const {
    static const char *const names[] = {"ADD",         "MUL",        "MIN",        "MAX",
                                        "LOGICAL_AND", "LOGICAL_OR", "SQUARE_ADD", "LOG_ADD"};
    return TILESIM_LIBRARY("popops::reduce")
        .call("reduce",
              tilesim::host::Message().add(out, x, scale, names[int(op)], dims, type, update),
              type);
  }
  // Rule: the first set stands for the whole reduction.
  poplar::Tensor apply(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_SIZES dims,
                       const poplar::Type &type, TILESIM_TENSOR out,
                       std::vector<poplar::ComputeSet> &sets,
                       const poplar::DebugContext &dc) const {
    poplar::program::Sequence steps;
    poplar::Tensor result = apply(graph, x, dims, type, out, steps, dc);
    if (sets.empty()) sets.push_back(graph.addComputeSet(dc));
    graph.addToSet(sets[0], steps);
    return result;
  }
};

// `Steps` is a `Sequence`, or a vector of compute sets.
template <class Steps> poplar::Tensor reduce(TILESIM_GRAPH, TILESIM_TENSOR x,
                                             const poplar::Type &type, TILESIM_SIZES dims,
                                             const ReduceParams &params, Steps &steps,
                                             const poplar::DebugContext &dc = {}, TILESIM_OPTIONS) {
  return params.apply(graph, x, dims, type, {}, steps, dc);
}

template <class Steps> poplar::Tensor reduce(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_SIZES dims,
                                             const ReduceParams &params, Steps &steps,
                                             const poplar::DebugContext &dc = {}, TILESIM_OPTIONS) {
  return params.apply(graph, x, dims, x.elementType(), {}, steps, dc);
}

template <class Steps> void reduceWithOutput(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR out,
                                             TILESIM_SIZES dims, const ReduceParams &params,
                                             Steps &steps, const poplar::DebugContext &dc = {},
                                             TILESIM_OPTIONS) {
  params.apply(graph, x, dims, out.elementType(), out, steps, dc);
}

inline poplar::Tensor allTrue(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) {
  return ReduceParams(Operation::LOGICAL_AND)
      .apply(graph, x.flatten(), {0}, poplar::BOOL, {}, steps, dc);
}

inline poplar::Tensor hasNaN(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) {
  return logicalNot(graph, allTrue(graph, eq(graph, x, x, steps, dc), steps, dc), steps, dc);
}

inline poplar::Tensor hasNaNOrInf(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_STEPS) {
  return logicalNot(graph, allTrue(graph, isFinite(graph, x, steps, dc), steps, dc), steps, dc);
}

using CountedLoopBodyType = std::function<poplar::program::Program(TILESIM_TENSOR)>;

inline poplar::program::Sequence countedLoop(TILESIM_GRAPH, std::size_t begin, std::size_t end,
                                             std::size_t step, const CountedLoopBodyType &body,
                                             const poplar::DebugContext &dc = {}) {
  if (step == 0 || begin >= end)
    throw poputil::poplibs_error(
        "popops::countedLoop needs `begin` below `end`, and a step above 0");
  poplar::Tensor counter = graph.addVariable(poplar::UNSIGNED_INT, {1}, dc);
  graph.setTileMapping(counter, 0);
  poplar::program::Sequence steps, pass{body(counter)};
  fill(graph, counter, steps, begin, dc);
  addInPlace(graph, counter, unsigned(step), pass, dc);
  steps.add(poplar::program::Repeat(unsigned((end - begin - 1) / step + 1), pass, dc));
  return steps;
}

inline poplar::program::Sequence countedLoop(TILESIM_GRAPH, std::size_t count,
                                             const CountedLoopBodyType &body,
                                             const poplar::DebugContext &dc = {}) {
  return countedLoop(graph, 0, count, 1, body, dc);
}

// As in poplibs, the loop ends when the counter equals the limit, and not when it passes it.
inline poplar::program::Sequence countedForLoop(TILESIM_GRAPH, TILESIM_TENSOR counter, int first,
                                                TILESIM_TENSOR limit, int step,
                                                const poplar::program::Program &body,
                                                const poplar::DebugContext &dc = {}) {
  poplar::program::Sequence steps, test, pass{body};
  fill(graph, counter, steps, first, dc);
  poplar::Tensor goesOn = neq(graph, counter, limit, test, dc);
  if (counter.elementType() == poplar::INT) addInPlace(graph, counter, step, pass, dc);
  else addInPlace(graph, counter, unsigned(step), pass, dc);
  steps.add(poplar::program::RepeatWhileTrue(test, goesOn, pass, dc));
  return steps;
}

inline poplar::program::Sequence countedForLoop(TILESIM_GRAPH, int first, TILESIM_TENSOR limit,
                                                int step, const poplar::program::Program &body,
                                                const poplar::DebugContext &dc = {}) {
  poplar::Tensor counter = graph.addVariable(limit.elementType(), {}, dc);
  graph.setTileMapping(counter, 0);
  return countedForLoop(graph, counter, first, limit, step, body, dc);
}

}  // namespace popops
