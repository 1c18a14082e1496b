// The functions of popops that pad a tensor, or slice it at offsets that a run computes.
#pragma once

namespace popops {
namespace padding {

enum class Type { EDGE, REFLECT };
enum class MappingMethod { NONE, ZERO, EDGE };

}  // namespace padding
}  // namespace popops

namespace tilesim {
namespace host {

using Widths = std::vector<std::ptrdiff_t>;

// Widths that are 0 but for one dimension.
inline Widths widthsAlong(const poplar::Tensor &x, unsigned d, std::ptrdiff_t width) {
  if (d >= x.rank())
    throw poputil::poplibs_error("popops::pad: shape " + x.shapeToString() + " has no dimension " +
                                 std::to_string(d));
  Widths widths(x.rank());
  widths[d] = width;
  return widths;
}

inline poplar::Tensor paddedView(const poplar::Tensor &x, const Widths &before, const Widths &after,
                                 const char *kind, const poplar::Tensor &value) {
  Handle made = Handle::fresh();
  auto shape = Request("tensor.pad", made, x, before, after, kind, value)
                   .callForLibrary("popops::pad")
                   .sizes();
  return {made, x.elementType(), shape};
}

inline void moveBlock(const Library &library, const char *function, const poplar::Tensor &x,
                      const poplar::Tensor &offsets, const poplar::Tensor &block,
                      const std::vector<std::size_t> &dims, const poplar::OptionFlags &options) {
  if (hasOption(options, "paddingIndexUsed", "true")) lacks("the option `paddingIndexUsed`");
  library.call(function, Message().add(x, offsets, block, dims,
                                       hasOption(options, "remapOutOfBoundIndices", "true")));
}

}  // namespace host
}  // namespace tilesim

namespace popops {

template <class T = float, class = tilesim::host::IfNumber<T>>
poplar::Tensor pad(TILESIM_GRAPH, TILESIM_TENSOR x, const tilesim::host::Widths &before,
                   const tilesim::host::Widths &after, T value = 0,
                   padding::MappingMethod method = padding::MappingMethod::ZERO) {
  static const char *const methods[] = {"NONE", "ZERO", "EDGE"};
  poplar::program::Sequence steps;
  poplar::DebugContext dc("padding");
  return TILESIM_LIBRARY("popops::pad")
      .call("pad",
            tilesim::host::Message().add(x, before, after, tilesim::host::Values(&value, 1),
                                         methods[int(method)]),
            x.elementType());
}

inline poplar::Tensor pad(poplar::Graph &, TILESIM_TENSOR x, const tilesim::host::Widths &before,
                          const tilesim::host::Widths &after, TILESIM_TENSOR value,
                          padding::MappingMethod = padding::MappingMethod::ZERO) {
  return tilesim::host::paddedView(x, before, after, "tensor", value);
}

inline poplar::Tensor pad(TILESIM_TENSOR x, const tilesim::host::Widths &before,
                          const tilesim::host::Widths &after, padding::Type type) {
  return tilesim::host::paddedView(x, before, after,
                                   type == padding::Type::EDGE ? "EDGE" : "REFLECT", {});
}

// `T` is a number or a tensor.
template <class T = float>
poplar::Tensor pad(TILESIM_GRAPH, TILESIM_TENSOR x, std::ptrdiff_t before, std::ptrdiff_t after,
                   unsigned d, const T &value = 0,
                   padding::MappingMethod method = padding::MappingMethod::ZERO) {
  using tilesim::host::widthsAlong;
  return pad(graph, x, widthsAlong(x, d, before), widthsAlong(x, d, after), value, method);
}

inline poplar::Tensor pad(TILESIM_TENSOR x, std::ptrdiff_t before, std::ptrdiff_t after, unsigned d,
                          padding::Type type) {
  using tilesim::host::widthsAlong;
  return pad(x, widthsAlong(x, d, before), widthsAlong(x, d, after), type);
}

// There is no planner, so there is nothing to keep.
class SlicePlan {};

inline poplar::Tensor createSliceableTensor(TILESIM_GRAPH, const poplar::Type &type,
                                            TILESIM_SIZES shape, TILESIM_SIZES, TILESIM_SIZES,
                                            std::size_t = 0, const poplar::DebugContext &dc = {}) {
  return graph.addVariable(type, shape, poplar::VariableMappingMethod::LINEAR, dc);
}

inline poplar::Tensor createSliceableTensor(TILESIM_GRAPH, const poplar::Type &type,
                                            TILESIM_SIZES shape, TILESIM_SIZES, TILESIM_SIZES,
                                            const SlicePlan &, const poplar::OptionFlags &,
                                            const poplar::DebugContext &dc = {}) {
  return graph.addVariable(type, shape, poplar::VariableMappingMethod::LINEAR, dc);
}

inline void dynamicSliceWithOutput(TILESIM_GRAPH, TILESIM_TENSOR out, TILESIM_TENSOR x,
                                   TILESIM_TENSOR offsets, TILESIM_SIZES dims, TILESIM_SIZES,
                                   TILESIM_STEPS, const poplar::OptionFlags &options = {}) {
  moveBlock(TILESIM_LIBRARY("popops::dynamicSlice"), "dynamic_slice", x, offsets, out, dims,
            options);
}

inline poplar::Tensor dynamicSlice(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR offsets,
                                   TILESIM_SIZES dims, TILESIM_SIZES sizes, TILESIM_STEPS,
                                   const poplar::OptionFlags &options = {}) {
  poplar::Tensor out =
      TILESIM_LIBRARY("popops::dynamicSlice")
          .call("slice_tensor", tilesim::host::Message().add(x, dims, sizes), x.elementType());
  dynamicSliceWithOutput(graph, out, x, offsets, dims, sizes, steps, dc, options);
  return out;
}

inline void dynamicUpdate(TILESIM_GRAPH, TILESIM_TENSOR x, TILESIM_TENSOR update,
                          TILESIM_TENSOR offsets, TILESIM_SIZES dims, TILESIM_SIZES, TILESIM_STEPS,
                          const poplar::OptionFlags &options = {}) {
  moveBlock(TILESIM_LIBRARY("popops::dynamicUpdate"), "dynamic_update", x, offsets, update, dims,
            options);
}

}  // namespace popops
