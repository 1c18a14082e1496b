// Vertices whose code is in external.S.
#include <poplar/Vertex.hpp>

using namespace poplar;

namespace my_ns {

struct Head : Vertex {
  const unsigned char byte;
};

// Copies a number from each field to `out`, and each count that the layout has.
struct Layouts : Head {
  static const bool isExternalCodelet = true;
  Output<Vector<unsigned, VectorLayout::COMPACT_PTR, 16>> out;
  unsigned short narrow;
  Input<Vector<unsigned, VectorLayout::SCALED_PTR128, 16>> scaled;
  Input<unsigned> single;
  Input<Vector<unsigned>> span;
  unsigned long long wide;
  Input<Vector<unsigned, VectorLayout::SHORT_SPAN>> shortSpan;
  Vector<Input<Vector<unsigned, VectorLayout::SHORT_SPAN>>> rows;
  Vector<Input<unsigned>, VectorLayout::ONE_PTR> singles;
  Vector<unsigned, VectorLayout::SHORT_SPAN> state;
  Input<VectorList<unsigned, VectorListLayout::COMPACT_DELTAN, 8>> list;
  bool compute();
};

// The assembly for `true` forgets the last element.
template <class T, bool Hasty> struct Double : Vertex {
  static const bool isExternalCodelet = true;
  Input<Vector<T>> in;
  InOut<Vector<T, VectorLayout::ONE_PTR>> out;
#ifdef WITH_TWINS
  bool compute() {
    for (unsigned i = 0; i != in.size(); ++i) out[i] = in[i] + in[i];
    return true;
  }
#endif
};
template struct Double<float, false>;
template struct Double<float, true>;
template struct Double<half, false>;

struct CallsOut : Vertex {
  static const bool isExternalCodelet = true;
  bool compute() { return true; }
};

}  // namespace my_ns

// The branches agree only for numbers up to 2.
struct Inline : Vertex {
  Input<Vector<float>> in;
  Output<Vector<float, VectorLayout::ONE_PTR>> out;
  void compute() {
    for (unsigned i = 0; i != in.size(); ++i) {
#ifdef __IPU__
      asm("f32min %0, %1, %2" : "=r"(out[i]) : "r"(in[i]), "r"(2.0f));
#else
      out[i] = in[i];
#endif
    }
  }
};
