#include <poplar/Vertex.hpp>

struct Scale : poplar::Vertex {
  poplar::Input<poplar::Vector<float>> in;
  poplar::Output<poplar::Vector<float>> out;
  float by;

  void compute() {
    for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i] * by;
  }
};
