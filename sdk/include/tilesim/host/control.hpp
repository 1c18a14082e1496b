// Programs that set or read the tiles' own state: modes, generators and the count of cycles.
#pragma once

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

inline Tensor getHwSeeds(TILESIM_GRAPH, TILESIM_STEPS) {
  return TILESIM_LIBRARY("getHwSeeds").call("hardware_seeds", {});
}

inline void setHwSeeds(TILESIM_GRAPH, TILESIM_TENSOR seeds, TILESIM_STEPS) {
  TILESIM_LIBRARY("setHwSeeds").call("set_hardware_seeds", tilesim::host::Message().add(seeds));
}

inline Tensor cycleStamp(Graph &graph, program::Sequence &steps, unsigned tile, SyncType,
                         const DebugContext &dc = {}) {
  Tensor count = graph.addVariable(UNSIGNED_INT, {2}, dc);
  graph.setTileMapping(count, tile);
  program::Program stamp;
  stamp.become("CountCycles", dc.label("cycleStamp"), {}, count, false);
  steps.add(stamp);
  return count;
}

inline Tensor cycleCount(Graph &graph, program::Sequence &steps, unsigned tile, SyncType sync,
                         const DebugContext &dc = {}) {
  program::Sequence start, end;
  Tensor count = cycleStamp(graph, start, tile, sync, dc);
  end.become("CountCycles", dc.label("cycleCount"), {}, count, true);
  steps = program::Sequence{start, steps, end};
  return count;
}

// Old programs give no `SyncType`.
inline Tensor cycleStamp(Graph &graph, program::Sequence &steps, unsigned tile,
                         const DebugContext &dc = {}) {
  return cycleStamp(graph, steps, tile, SyncType::INTERNAL, dc);
}

inline Tensor cycleCount(Graph &graph, program::Sequence &steps, unsigned tile,
                         const DebugContext &dc = {}) {
  return cycleCount(graph, steps, tile, SyncType::INTERNAL, dc);
}

inline std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &steps,
                                      const std::vector<unsigned> &tiles,
                                      SyncType sync = SyncType::INTERNAL,
                                      const DebugContext &dc = {}) {
  std::vector<Tensor> stamps;
  for (unsigned tile : tiles) stamps.push_back(cycleStamp(graph, steps, tile, sync, dc));
  return stamps;
}

}  // namespace poplar
