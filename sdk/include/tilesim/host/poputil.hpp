// The functions of poputil.
#pragma once

namespace tilesim {
namespace host {

inline void writeArguments(std::ostream &) {}

template <class First, class... Rest>
void writeArguments(std::ostream &out, const First &first, const Rest &...rest) {
  out << first << (sizeof...(rest) ? "," : "");
  writeArguments(out, rest...);
}

// As in poplibs, it ends with the last tile in use unless it is shifted or descends.
inline poplar::Graph::TileToTensorMapping linearMapping(const poplar::Target &target,
                                                        const poplar::Type &type, Sizes shape,
                                                        Sizes sizes, unsigned offset,
                                                        bool ascending) {
  auto mapping =
      poplar::Graph::linearMapping(target, type, product(shape), sizes, offset, ascending);
  while (offset == 0 && ascending && !mapping.empty() && mapping.back().empty()) mapping.pop_back();
  return mapping;
}

}  // namespace host
}  // namespace tilesim

namespace poputil {

#define TILESIM_REGIONS std::vector<std::vector<poplar::Interval>>

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned minPerTile, unsigned grain, unsigned offset,
                                        bool ascending = true) {
  graph.mapLinearly(tensor, {minPerTile, grain}, offset, ascending);
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned offset = 0, bool ascending = true) {
  graph.mapLinearly(tensor, {}, offset, ascending);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor,
                              unsigned minPerTile, unsigned grain) {
  mapTensorLinearlyWithOffset(graph, tensor, minPerTile, grain, 0);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor) {
  mapTensorLinearlyWithOffset(graph, tensor, 0);
}

inline TILESIM_REGIONS calcLinearTileMapping(const poplar::Target &target, TILESIM_SIZES shape,
                                             unsigned minPerTile, unsigned grain,
                                             unsigned offset = 0, bool ascending = true) {
  return tilesim::host::linearMapping(target, poplar::FLOAT, shape, {minPerTile, grain}, offset,
                                      ascending);
}

inline TILESIM_REGIONS calcLinearTileMapping(const poplar::Target &target, TILESIM_SIZES shape,
                                             const poplar::Type &type, unsigned offset = 0,
                                             bool ascending = true) {
  return tilesim::host::linearMapping(target, type, shape, {}, offset, ascending);
}

inline TILESIM_REGIONS calcLinearTileMapping(const TILESIM_GRAPH, TILESIM_SIZES shape,
                                             unsigned minPerTile, unsigned grain,
                                             unsigned offset = 0, bool ascending = true) {
  return calcLinearTileMapping(graph.getTarget(), shape, minPerTile, grain, offset, ascending);
}

inline TILESIM_REGIONS calcLinearTileMapping(const TILESIM_GRAPH, TILESIM_TENSOR tensor,
                                             unsigned offset = 0, bool ascending = true) {
  return calcLinearTileMapping(graph.getTarget(), tensor.shape(), tensor.elementType(), offset,
                               ascending);
}

inline std::vector<poplar::Interval> flattenIntervals(const TILESIM_REGIONS &regions) {
  std::vector<poplar::Interval> all;
  for (const auto &region : regions) all.insert(all.end(), region.begin(), region.end());
  return all;
}

inline std::size_t intervalSequenceNumElements(const TILESIM_REGIONS &regions) {
  std::size_t count = 0;
  for (const auto &interval : flattenIntervals(regions)) count += interval.size();
  return count;
}

inline std::vector<TILESIM_REGIONS> splitRegions(const TILESIM_REGIONS &regions, unsigned grain,
                                                 unsigned mostParts, unsigned least = 0,
                                                 unsigned most = UINT_MAX,
                                                 unsigned mostInRegion = UINT_MAX) {
  auto reply =
      tilesim::host::Request("splitRegions", regions, grain, mostParts, least, most, mostInRegion)
          .callForLibrary("poputil::splitRegions");
  std::vector<TILESIM_REGIONS> parts(reply.number());
  for (auto &part : parts) part = reply.regions();
  return parts;
}

inline TILESIM_REGIONS splitRegions(const std::vector<poplar::Interval> &intervals, unsigned grain,
                                    unsigned mostParts, unsigned least = 0,
                                    unsigned most = UINT_MAX, unsigned mostInRegion = UINT_MAX) {
  TILESIM_REGIONS regions, parts;
  for (const auto &interval : intervals) regions.emplace_back(1, interval);
  for (const auto &part : splitRegions(regions, grain, mostParts, least, most, mostInRegion))
    parts.push_back(flattenIntervals(part));
  return parts;
}

inline std::vector<TILESIM_REGIONS> splitRegionsBetweenWorkers(const poplar::Target &target,
                                                               const TILESIM_REGIONS &regions,
                                                               unsigned grain, unsigned least = 0,
                                                               unsigned most = UINT_MAX,
                                                               unsigned mostInRegion = UINT_MAX) {
  return splitRegions(regions, grain, target.getNumWorkerContexts(), least, most, mostInRegion);
}

inline TILESIM_REGIONS splitRegionsBetweenWorkers(const poplar::Target &target,
                                                  const std::vector<poplar::Interval> &intervals,
                                                  unsigned grain, unsigned least = 0,
                                                  unsigned most = UINT_MAX,
                                                  unsigned mostInRegion = UINT_MAX) {
  return splitRegions(intervals, grain, target.getNumWorkerContexts(), least, most, mostInRegion);
}

#undef TILESIM_REGIONS

template <class T> std::vector<T> unflattenIndex(const std::vector<T> &shape, std::size_t index) {
  std::vector<T> indices = shape;
  for (std::size_t d = shape.size(); d-- > 0; index /= shape[d]) indices[d] = T(index % shape[d]);
  return indices;
}

template <class T>
std::size_t flattenIndex(const std::vector<T> &shape, const std::vector<T> &indices) {
  std::size_t flat = 0, stride = 1;
  for (std::size_t d = shape.size(); d-- > 0; stride *= shape[d]) flat += indices.at(d) * stride;
  return flat;
}

// A dimension, and how many of its indices lie together.
using GroupingInfo = std::pair<unsigned, unsigned>;

inline unsigned detectInnermostGrouping(const poplar::Graph &, TILESIM_TENSOR tensor) {
  tilesim::host::Request request("tensor.innermostGrouping", tensor);
  return unsigned(request.callForLibrary("poputil::detectInnermostGrouping").number());
}

inline std::vector<GroupingInfo> detectDimGroupings(const poplar::Graph &, TILESIM_TENSOR tensor) {
  tilesim::host::Request request("tensor.dimensionGroupings", tensor);
  auto numbers = request.callForLibrary("poputil::detectDimGroupings").sizes();
  std::vector<GroupingInfo> groupings;
  for (std::size_t i = 0; i < numbers.size(); i += 2)
    groupings.emplace_back(numbers[i], numbers[i + 1]);
  return groupings;
}

inline poplar::Tensor duplicate(
    TILESIM_GRAPH, TILESIM_TENSOR tensor, TILESIM_STEPS,
    poplar::TensorCloneMethod = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES) {
  poplar::Tensor copy = graph.clone(tensor, dc);
  steps.add(poplar::program::Copy(tensor, copy, false, dc));
  return copy;
}

// Each element gets the tile at the same place on that IPU.
inline poplar::Tensor cloneToIpu(
    TILESIM_GRAPH, TILESIM_TENSOR tensor, unsigned ipu, const poplar::DebugContext &dc = {},
    poplar::TensorCloneMethod = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES) {
  if (ipu >= graph.getTarget().getNumIPUs())
    throw poplibs_error("the graph has no IPU " + std::to_string(ipu));
  poplar::Tensor copy = graph.clone(tensor, dc), flat = copy.flatten();
  unsigned each = graph.getTarget().getTilesPerIPU(), tile = 0;
  for (const auto &intervals : graph.getTileMapping(tensor)) {
    for (const auto &interval : intervals)
      graph.setTileMapping(flat.slice(interval), ipu * each + tile % each);
    ++tile;
  }
  return copy;
}

inline poplar::Tensor copyToIpu(
    TILESIM_GRAPH, TILESIM_TENSOR tensor, poplar::program::Sequence &steps, unsigned ipu,
    const poplar::DebugContext &dc = {},
    poplar::TensorCloneMethod = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES) {
  poplar::Tensor copy = cloneToIpu(graph, tensor, ipu, dc);
  steps.add(poplar::program::Copy(tensor, copy, false, dc));
  return copy;
}

inline void expandToMatchRanks(poplar::Tensor &a, poplar::Tensor &b) {
  while (a.rank() < b.rank()) a = a.expand({0});
  while (b.rank() < a.rank()) b = b.expand({0});
}

inline void broadcastToMatch(poplar::Tensor &tensor, TILESIM_SIZES shape) {
  poplar::Tensor wide(tensor.elementType(), shape);
  tilesim::host::Request("tensor.view", wide, tensor, "broadcastTo", shape, tilesim::host::Sizes())
      .callForLibrary("poputil::broadcastToMatch");
  tensor = wide;
}

inline void broadcastToMatch(poplar::Tensor &a, poplar::Tensor &b) {
  expandToMatchRanks(a, b);
  auto shape = a.shape();
  for (unsigned d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) shape[d] = b.dim(d);
  }
  broadcastToMatch(a, shape);
  broadcastToMatch(b, shape);
}

inline void broadcastToMatch(poplar::Tensor &a, poplar::Tensor &b, poplar::Tensor &c) {
  broadcastToMatch(a, b);
  broadcastToMatch(a, c);
  broadcastToMatch(b, a.shape());
}

template <class... Arguments>
std::string templateVertex(const std::string &name, const Arguments &...arguments) {
  std::ostringstream text;
  tilesim::host::writeArguments(text << std::boolalpha, arguments...);
  return sizeof...(arguments) ? name + '<' + text.str() + '>' : name;
}

}  // namespace poputil
