// Fields whose types differ between the chip and the host.
#include <poplar/QuarterFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T> struct Shift : Vertex {
  Input<T> by;
  Output<Vector<T>> out;
  long start;

  void compute() { out[0] = start * (T(1) << by); }
};
template struct Shift<long>;

struct Halve : Vertex {
  InOut<Vector<double>> out;  // double

  void compute() { out[0] /= 2; }
};

struct Encode : Vertex {
  Input<Vector<float>> in;
  Output<Vector<quarter>> out;

  void compute() {
    const quarter_metadata metadata = unpackMetadata(out.getMetadata());
    for (unsigned i = 0; i < in.size(); ++i) out[i] = toQuarter(in[i], metadata);
  }
};

struct Decode : Vertex {
  Vector<Input<Vector<quarter>>> rows;
  Output<Vector<float>> out;

  void compute() {
    const quarter_metadata metadata = unpackMetadata(rows.getMetadata());
    for (unsigned i = 0; i < out.size(); ++i) out[i] = toFloat(rows[0][i], metadata);
  }
};

struct Node {
  float *values;
};

unsigned node_size() { return sizeof(Node); }                                 // measures
Node *node_at(char *bytes) { return reinterpret_cast<Node *>(bytes); }        // overlays
size_t address(float *pointer) { return reinterpret_cast<size_t>(pointer); }  // narrows
float unlisted(float x) { return __builtin_ipu_f32exp(x); }                   // unlisted
