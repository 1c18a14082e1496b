// What the parts of `api.cpp` share: their checks, and a small machine.
#pragma once

#include <poplar/Engine.hpp>
#include <poputil/TileMapping.hpp>

using namespace poplar;
using namespace poplar::program;
using poputil::poplibs_error;
using Floats = std::vector<float>;
using Mapping = Graph::TileToTensorMapping;
using Ints = std::vector<int>;
using Shape = std::vector<std::size_t>;

#define CHECK(...) \
  if (!(__VA_ARGS__)) throw std::logic_error("line " + std::to_string(__LINE__) + ": " #__VA_ARGS__)

#define THROWS(type, words, ...)                                                 \
  try {                                                                          \
    __VA_ARGS__;                                                                 \
    CHECK(!"it throws " #type);                                                  \
  } catch (const type &error) {                                                  \
    if (!std::strstr(error.what(), words)) throw std::logic_error(error.what()); \
  }

Device twoSmallIpus() {
  IPUModel model;
  model.numIPUs = 2;
  model.tilesPerIPU = 2;
  return model.createDevice();
}

struct Bench {
  Device device = twoSmallIpus();
  Graph graph{device};
  int handles = 0;

  Tensor ints(const Ints &values, const char *name = "x") {
    Tensor tensor = graph.addVariable(INT, {values.size()}, VariableMappingMethod::LINEAR, name);
    graph.setInitialValue(tensor, values);
    return tensor;
  }
  Tensor floats(const Floats &values, Type type = FLOAT) {
    Tensor tensor = graph.addVariable(type, {values.size()}, VariableMappingMethod::LINEAR);
    graph.setInitialValue(tensor, values);
    return tensor;
  }
  Tensor unwritten(std::size_t count, const char *name) {
    return graph.addVariable(INT, {count}, VariableMappingMethod::LINEAR, name);
  }
  Engine loaded(ArrayRef<Program> programs) {
    Engine engine(graph, programs);
    engine.load(device);
    return engine;
  }
  Ints after(const Program &program, const Tensor &tensor) {
    std::string name = std::to_string(handles++);
    graph.createHostRead(name, tensor);
    Engine engine = loaded({program});
    engine.run();
    Ints values(tensor.numElements());
    engine.readTensor(name, values.data(), values.data() + values.size());
    return values;
  }
  // Whether a tensor of any type then has these values, to within a share of each.
  bool gives(const Program &program, const Tensor &tensor, const Floats &values,
             float tolerance = 0) {
    Sequence steps{program};
    Ints bits = after(steps, popops::cast(graph, tensor, FLOAT, steps));
    Floats found(bits.size());
    std::memcpy(found.data(), bits.data(), 4 * bits.size());
    auto isClose = [&](float a, float b) { return std::fabs(a - b) <= tolerance * std::fabs(b); };
    if (found.size() == values.size() &&
        std::equal(found.begin(), found.end(), values.begin(), isClose))
      return true;
    for (float value : found) std::cerr << value << ' ';
    return false;
  }
  bool is(const Tensor &tensor, const Shape &shape, const Ints &values) {
    return tensor.shape() == shape && after(Sequence(), tensor) == values;
  }
  void addCodelets() {
    graph.addCodelets("codelets.cpp", CodeletFileType::Auto, "-O2 -I nowhere");
    std::stringstream source("int twice(int x) { return TWO * x; }");
    graph.addCodelets(source, "-DTWO=2");
  }
  Program poke(const Tensor &x, int store, int load) {
    ComputeSet set = graph.addComputeSet("poke");
    VertexRef vertex = graph.addVertex(set, "Poke", {{"x", x}, {"store", store}, {"load", load}});
    graph.setTileMapping(vertex, 0);
    return Execute(set);
  }
};
