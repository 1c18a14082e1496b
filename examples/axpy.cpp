// y = a * x + y, with the same number of pairs of elements for each worker. The chip runs axpy.S.
#include <poplar/Vertex.hpp>

using namespace poplar;

struct Axpy : MultiVertex {
  static const bool isExternalCodelet = true;
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> x;
  InOut<Vector<float, VectorLayout::ONE_PTR, 8>> y;
  float a;
  unsigned pairs;

  void compute(unsigned worker) {
    for (unsigned i = 2 * pairs * worker; i < 2 * pairs * (worker + 1); ++i) y[i] += a * x[i];
  }
};
