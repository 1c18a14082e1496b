// Packed by popc, with a header and a definition.
#include <poplar/Vertex.hpp>
#include <factor.h>

struct Scale : poplar::Vertex {
  poplar::InOut<poplar::Vector<float>> x;
  void compute() {
    for (float &value : x) value *= kFactor;
  }
};

struct Racy : poplar::MultiVertex {
  poplar::Output<float> out;
  void compute(unsigned worker) { *out = worker; }
};
