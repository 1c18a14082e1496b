// Times the host API: building a large graph, a small run, and streams against memcpy. With a
// number of steps, it runs the heat stencil instead. `bench_sdk.py` builds it and gives it its
// files.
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

// Each tile updates one block of the grid. A block at the edge also holds the boundary beside it.
void heat(const Device &device, unsigned steps) {
  const std::size_t blocks[] = {23, 8, 8}, block[] = {8, 20, 20};
  const char *const extents[] = {"nx", "ny", "nz"};
  Graph graph(device);
  graph.addCodelets("heat.cpp");
  Tensor grids[2];
  ComputeSet sweeps[2];
  for (int g = 0; g < 2; ++g) {
    grids[g] = graph.addVariable(
        FLOAT, {blocks[0] * block[0] + 2, blocks[1] * block[1] + 2, blocks[2] * block[2] + 2});
    sweeps[g] = graph.addComputeSet("sweep");
  }
  for (unsigned tile = 0; tile < blocks[0] * blocks[1] * blocks[2]; ++tile) {
    const std::size_t place[] = {tile / (blocks[1] * blocks[2]), tile / blocks[2] % blocks[1],
                                 tile % blocks[2]};
    for (int g = 0; g < 2; ++g) {
      Tensor held = grids[g], in = grids[g], out = grids[1 - g];
      VertexRef vertex = graph.addVertex(sweeps[g], "Heat");
      for (unsigned d = 0; d < 3; ++d) {
        std::size_t begin = 1 + place[d] * block[d], end = begin + block[d];
        held = held.slice(begin - (place[d] == 0), end + (place[d] + 1 == blocks[d]), d);
        in = in.slice(begin - 1, end + 1, d);
        out = out.slice(begin, end, d);
        graph.setInitialValue(vertex[extents[d]], block[d]);
      }
      graph.setTileMapping(held, tile);
      graph.setTileMapping(vertex, tile);
      graph.connect(vertex["in"], in.flatten());
      graph.connect(vertex["out"], out.flatten());
    }
  }
  graph.createHostWrite("grid", grids[0]);
  graph.createHostRead("grid", grids[0]);
  Engine engine(graph,
                Sequence{Copy(grids[0], grids[1]),
                         Repeat(steps / 2, Sequence{Execute(sweeps[0]), Execute(sweeps[1])})});
  engine.load(device);
  std::vector<char> bytes(grids[0].numElements() * sizeof(float));
  std::ifstream("start.bin", std::ios::binary).read(bytes.data(), bytes.size());
  engine.writeTensor("grid", bytes.data());
  engine.run();
  engine.readTensor("grid", bytes.data());
  std::ofstream("host.bin", std::ios::binary).write(bytes.data(), bytes.size());
}

int main(int count, char **arguments) {
  Device device = IPUModel().createDevice();
  if (count > 1) {
    heat(device, std::stoi(arguments[1]));
    return 0;
  }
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
