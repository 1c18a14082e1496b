// The random tensors of poprand.
#pragma once

namespace tilesim {
namespace host {

// `op` and the keys of its `parameters` are those of tilesim's registry. Only a dropout has an `x`.
inline poplar::Tensor sample(const Library &library, const poplar::Tensor *seed,
                             std::uint32_t modifier, const poplar::Tensor &like,
                             const poplar::Tensor &x, const char *op, const poplar::Type &type,
                             std::initializer_list<std::pair<const char *, double>> parameters) {
  Message arguments;
  arguments.add(seed ? *seed : poplar::Tensor(), modifier, like, x, op, type);
  for (const auto &parameter : parameters) arguments.add(parameter.first, Real{parameter.second});
  return library.call("sample", arguments);
}

}  // namespace host
}  // namespace tilesim

namespace poprand {

inline void addCodelets(poplar::Graph &) {}

inline void setSeed(TILESIM_GRAPH, TILESIM_TENSOR seed, std::uint32_t modifier, TILESIM_STEPS) {
  TILESIM_LIBRARY("poprand::setSeed")
      .call("set_seed", tilesim::host::Message().add(seed, modifier));
}

#define TILESIM_SEEDED TILESIM_GRAPH, const poplar::Tensor *seed, std::uint32_t modifier

inline poplar::Tensor uniform(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                              double least, double most, TILESIM_STEPS) {
  return sample(TILESIM_LIBRARY("poprand::uniform"), seed, modifier, like, {}, "uniform", type,
                {{"min", least}, {"max", most}});
}

inline poplar::Tensor logUniform(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                                 double least, double most, poplar::program::Sequence &steps,
                                 double base = M_E, const poplar::DebugContext &dc = {}) {
  return sample(TILESIM_LIBRARY("poprand::logUniform"), seed, modifier, like, {}, "log_uniform",
                type, {{"min", least}, {"max", most}, {"base", base}});
}

inline poplar::Tensor normal(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                             double mean, double deviation, TILESIM_STEPS) {
  return sample(TILESIM_LIBRARY("poprand::normal"), seed, modifier, like, {}, "normal", type,
                {{"mean", mean}, {"std_dev", deviation}});
}

inline poplar::Tensor truncatedNormal(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                                      double mean, double deviation, double alpha, TILESIM_STEPS) {
  return sample(TILESIM_LIBRARY("poprand::truncatedNormal"), seed, modifier, like, {},
                "truncated_normal", type,
                {{"mean", mean}, {"std_dev", deviation}, {"alpha", alpha}});
}

inline poplar::Tensor bernoulli(TILESIM_SEEDED, TILESIM_TENSOR like, const poplar::Type &type,
                                double probability, TILESIM_STEPS) {
  return sample(TILESIM_LIBRARY("poprand::bernoulli"), seed, modifier, like, {}, "bernoulli", type,
                {{"prob", probability}});
}

inline poplar::Tensor dropout(TILESIM_SEEDED, TILESIM_TENSOR x, TILESIM_TENSOR like, double keep,
                              double scale, TILESIM_STEPS) {
  return sample(TILESIM_LIBRARY("poprand::dropout"), seed, modifier, like, x, "dropout",
                x.elementType(), {{"keep", keep}, {"scale", scale}});
}

// The draws follow the mapping of `like` either way.
inline poplar::Tensor dropout(TILESIM_SEEDED, TILESIM_TENSOR x, TILESIM_TENSOR like, double keep,
                              double scale, bool isMappedLike, TILESIM_STEPS) {
  poplar::Tensor dropped = dropout(graph, seed, modifier, x, like, keep, scale, steps, dc);
  if (isMappedLike) return dropped;
  poplar::Tensor out = graph.clone(x, dc);
  steps.add(poplar::program::Copy(dropped, out, false, dc));
  return out;
}

inline poplar::Tensor shapedDropout(TILESIM_SEEDED, TILESIM_TENSOR x, TILESIM_TENSOR like,
                                    double keep, double scale, TILESIM_STEPS) {
  using tilesim::host::Real;
  return TILESIM_LIBRARY("poprand::shapedDropout")
      .call("shaped_dropout",
            tilesim::host::Message().add(seed ? *seed : poplar::Tensor(), modifier, like, x,
                                         Real{keep}, Real{scale}));
}

#undef TILESIM_SEEDED

}  // namespace poprand
