// The experiments whose results real chips printed.
#include <ipu_builtins.h>
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <bool Symmetric> class Draws : public MultiVertex {
 public:
  Vector<Output<Vector<float>>> rows;

  void compute(unsigned id) {
    for (float &x : rows[id])
      x = Symmetric ? __builtin_ipu_urand_f32() : float(__builtin_ipu_urand32());
  }
};
template class Draws<false>;
template class Draws<true>;

class Pi : public MultiVertex {
 public:
  Output<Vector<unsigned>> hits;
  unsigned samples;

  void compute(unsigned id) {
    unsigned inside = 0;
    for (unsigned i = 0; i < samples; ++i) {
      const float x = float(__builtin_ipu_urand32()) * 0x1p-32f;
      const float y = float(__builtin_ipu_urand32()) * 0x1p-32f;
      inside += x * x + y * y < 1.0f;
    }
    hits[id] = inside;
  }
};

class RoundUps : public Vertex {
 public:
  Output<unsigned> up;
  unsigned tenths, repeats;

  bool compute() {
    const float x = 1024.0f + float(tenths) * 0.1f;
    *up = 0;
    for (unsigned i = 0; i < repeats; ++i) *up += half(x) == 1025;
    return true;
  }
};

class Sums : public Vertex {
 public:
  Output<Vector<half>> sums;
  half x;

  bool compute() {
    for (half &out : sums) {
      half sum = x;
      for (int i = 0; i < 999; ++i) sum += x;
      out = sum;
    }
    return true;
  }
};
