// Runs the vertices of `scale.gp`. With an argument, one of them has a race.
#include <poplar/Engine.hpp>

using namespace poplar;
using namespace poplar::program;

int main(int argc, char **) {
  Device device = DeviceManager().getDevices(TargetType::IPU, 1).at(0);
  Graph graph(device);
  graph.addCodelets("scale.gp");
  Tensor x = graph.addVariable(FLOAT, {3}, "x");
  graph.setTileMapping(x, 5);
  graph.setInitialValue<float>(x, {1, 2.5, 4});
  ComputeSet scale = graph.addComputeSet("scale"), race = graph.addComputeSet("lastWins");
  graph.setTileMapping(graph.addVertex(scale, "Scale", {{"x", x}}), 5);
  if (argc > 1) graph.setTileMapping(graph.addVertex(race, "Racy", {{"out", x[1]}}), 5);
  Engine(graph, Sequence{Execute(scale), PrintTensor("x", x), Execute(race)}).loadAndRun(device);
  std::cout << device.getTarget().getNumTiles() << " tiles\n";
}
