// Times the host API: building a large graph, a small run, and streams against memcpy.
#ifdef __POPC__
#include <poplar/Vertex.hpp>

struct Increment : poplar::Vertex {
  poplar::InOut<poplar::Vector<float>> x;
  void compute() {
    for (float &value : x) value += 1;
  }
};
#else
#include <poplar/Engine.hpp>

using namespace poplar;
using namespace poplar::program;

// The least of some timings, in seconds.
double best(int tries, const std::function<void()> &work) {
  double least = 1e9;
  for (int i = 0; i < tries; ++i) {
    auto start = std::chrono::steady_clock::now();
    work();
    least = std::min(
        least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

// Ten slices, each mapped by a call of its own, for each vertex.
Engine loaded(const Device &device, unsigned vertices) {
  Graph graph(device);
  graph.addCodelets(__FILE__);
  Tensor x = graph.addVariable(FLOAT, {vertices * 20}, "x");
  ComputeSet set = graph.addComputeSet("increment");
  for (unsigned v = 0; v < vertices; ++v) {
    unsigned tile = v % device.getTarget().getNumTiles();
    for (unsigned i = 20 * v; i < 20 * v + 20; i += 2)
      graph.setTileMapping(x.slice(i, i + 2), tile);
    graph.setTileMapping(graph.addVertex(set, "Increment", {{"x", x.slice(20 * v, 20 * v + 20)}}),
                         tile);
  }
  Engine engine(graph, Execute(set));
  engine.load(device);
  return engine;
}

int main() {
  Device device = IPUModel().createDevice();
  Engine small = loaded(device, 1);
  std::cout << "a run of one vertex: "
            << 1e3 * best(20,
                          [&] {
                            for (int i = 0; i < 1000; ++i) small.run();
                          })
            << " us\n";
  std::cout << "1,000,000 mappings and 100,000 vertices: "
            << best(3, [&] { loaded(device, 100000); }) << " s\n";

  std::vector<float> from(16 << 20, 1), to(from.size());
  Graph graph(device);
  Tensor x = graph.addVariable(FLOAT, {from.size()}, VariableMappingMethod::LINEAR, "x");
  Engine engine(graph, Sequence{Copy(graph.addHostToDeviceFIFO("in", FLOAT, from.size()), x),
                                Copy(x, graph.addDeviceToHostFIFO("out", FLOAT, to.size()))});
  engine.load(device);
  engine.connectStream("in", from.data());
  engine.connectStream("out", to.data());
  double streams = best(10, [&] { engine.run(); }) / 2;
  double plain = best(10, [&] { std::memcpy(to.data(), from.data(), to.size() * sizeof(float)); });
  std::cout << "streams of 64 MiB: " << plain / streams << " x memcpy\n";
}
#endif
