// Poplar's free functions, and those of poputil.
#pragma once

namespace tilesim {
namespace host {

inline void convert(const Values &values, const char *dtype, void *to) {
  std::string bytes = Request("convert", values, dtype).call().text();
  bytes.copy(static_cast<char *>(to), bytes.size());
}

inline void writeArguments(std::ostream &) {}

template <class First, class... Rest>
void writeArguments(std::ostream &out, const First &first, const Rest &...rest) {
  out << first << (sizeof...(rest) ? "," : "");
  writeArguments(out, rest...);
}

}  // namespace host
}  // namespace tilesim

namespace poplar {

struct FloatingPointBehaviour {
  bool inv = true, div0 = true, oflo = true, esr = true, nanoo = true;

  FloatingPointBehaviour() = default;
  FloatingPointBehaviour(bool invalid, bool byZero, bool overflow, bool stochastic,
                         bool nanOnOverflow)
      : inv(invalid), div0(byZero), oflo(overflow), esr(stochastic), nanoo(nanOnOverflow) {}
};

inline void setFloatingPointBehaviour(Graph &, program::Sequence &steps,
                                      const FloatingPointBehaviour &mode,
                                      const DebugContext &dc = {}) {
  program::Program change;
  change.become("SetMode", dc.label("setFloatingPointBehaviour"), {}, mode.inv, mode.div0,
                mode.oflo, mode.esr, mode.nanoo);
  steps.add(change);
}

inline void setStochasticRounding(Graph &, program::Sequence &steps, bool isOn,
                                  const DebugContext &dc = {}) {
  const unsigned keep = 2;
  program::Program change;
  change.become("SetMode", dc.label("setStochasticRounding"), {}, keep, keep, keep, isOn, keep);
  steps.add(change);
}

inline void copyFloatToDeviceHalf(const Target &, const float *from, void *to, std::size_t count) {
  tilesim::host::convert({from, count}, "f16", to);
}

inline void copyDoubleToDeviceHalf(const Target &, const double *from, void *to,
                                   std::size_t count) {
  tilesim::host::convert({from, count}, "f16", to);
}

inline void copyDeviceHalfToFloat(const Target &, const void *from, float *to, std::size_t count) {
  tilesim::host::convert({static_cast<const std::uint16_t *>(from), count, "f16"}, "f32", to);
}

inline void copyDeviceHalfToDouble(const Target &, const void *from, double *to,
                                   std::size_t count) {
  tilesim::host::convert({static_cast<const std::uint16_t *>(from), count, "f16"}, "f64", to);
}

inline Tensor cycleStamp(Graph &graph, program::Sequence &steps, unsigned tile,
                         SyncType = SyncType::INTERNAL, const DebugContext &dc = {}) {
  Tensor count = graph.addVariable(UNSIGNED_INT, {2}, dc);
  graph.setTileMapping(count, tile);
  program::Program stamp;
  stamp.become("CountCycles", dc.label("cycleStamp"), {}, count, false);
  steps.add(stamp);
  return count;
}

inline Tensor cycleCount(Graph &graph, program::Sequence &steps, unsigned tile,
                         SyncType sync = SyncType::INTERNAL, const DebugContext &dc = {}) {
  program::Sequence start, end;
  Tensor count = cycleStamp(graph, start, tile, sync, dc);
  end.become("CountCycles", dc.label("cycleCount"), {}, count, true);
  steps = program::Sequence{start, steps, end};
  return count;
}

}  // namespace poplar

namespace poputil {

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned minPerTile, unsigned grain, unsigned offset,
                                        bool ascending = true) {
  graph.mapLinearly(tensor, {minPerTile, grain}, offset, ascending);
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned offset, bool ascending = true) {
  graph.mapLinearly(tensor, {}, offset, ascending);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor,
                              unsigned minPerTile, unsigned grain) {
  mapTensorLinearlyWithOffset(graph, tensor, minPerTile, grain, 0);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor) {
  mapTensorLinearlyWithOffset(graph, tensor, 0);
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                                const poplar::Tensor &tensor,
                                                                unsigned offset = 0,
                                                                bool ascending = true) {
  return graph.linearMapping(tensor, {}, offset, ascending);
}

inline poplar::Tensor duplicate(poplar::Graph &graph, const poplar::Tensor &tensor,
                                poplar::program::Sequence &steps,
                                const poplar::DebugContext &dc = {}) {
  poplar::Tensor copy = graph.clone(tensor, dc);
  steps.add(poplar::program::Copy(tensor, copy, false, dc));
  return copy;
}

template <class... Arguments>
std::string templateVertex(const std::string &name, const Arguments &...arguments) {
  std::ostringstream text;
  tilesim::host::writeArguments(text << std::boolalpha, arguments...);
  return sizeof...(arguments) ? name + '<' + text.str() + '>' : name;
}

}  // namespace poputil

// The libraries need no codelets of the program's.
namespace popops {
inline void addCodelets(poplar::Graph &) {}
}  // namespace popops
namespace poplin {
inline void addCodelets(poplar::Graph &) {}
}  // namespace poplin
namespace poprand {
inline void addCodelets(poplar::Graph &) {}
}  // namespace poprand
namespace popnn {
inline void addCodelets(poplar::Graph &) {}
}  // namespace popnn

// Nothing is traced, so these have nothing to do.
namespace pvti {

struct TraceChannel {
  TraceChannel(const char *) {}
};

struct Tracepoint {
  Tracepoint(TraceChannel *, const std::string &) {}
  static void begin(TraceChannel *, const std::string &) {}
  static void end(TraceChannel *, const std::string &) {}
};

}  // namespace pvti
