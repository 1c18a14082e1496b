#include <poplar/Vertex.hpp>
#include <offset.h>

struct Mark : poplar::Vertex {
  poplar::Output<unsigned> out;

  void compute() {
    *out = offset + N;
#ifdef __IPU__
    *out = 0;
#endif
  }
};
