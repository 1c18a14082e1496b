// The vertices of the Python tests, in one file so that it is compiled once.
#include <ipu_builtins.h>
#include <print.h>

#include <poplar/Vertex.hpp>

#include "factor.h"

using namespace poplar;

template <typename T> struct Scale : Vertex {
  Input<Vector<T>> in;
  Output<Vector<T>> out;
  T by;
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i] * by;
  }
};
template struct Scale<half>;
template struct Scale<float>;

struct Settings : Vertex {
  Output<int> product;
  void compute() { *product = FACTOR * N; }
};

struct Kinds : Vertex {
  Input<float> single;
  InOut<Vector<int>> counts;
  Vector<Input<Vector<float>>> rows;
  Vector<Output<Vector<float>>> copies;
  Vector<unsigned> steps;
  void compute() {
    for (unsigned i = 0; i < counts.size(); ++i) counts[i] += steps[i];
    for (unsigned row = 0; row < rows.size(); ++row)
      for (unsigned i = 0; i < rows[row].size(); ++i) copies[row][i] = rows[row][i] + *single;
  }
};

struct Bytes : Vertex {
  Input<Vector<quarter>> in;
  Output<Vector<quarter>> out;
  void compute() {
    for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i];
  }
};

struct Draw : MultiVertex {
  Output<Vector<float>> out;
  void compute(unsigned worker) { out[worker] = __builtin_ipu_urand_f32(); }
};

struct Blur : Vertex {
  Input<Vector<float>> in;
  Output<Vector<float>> out;
  unsigned length;
  void compute() {
    for (unsigned i = 0; i < length; ++i) out[i] = in[i] + in[i + 1] + in[i + 2];
  }
};

struct Racy : MultiVertex {
  Output<unsigned> last;
  void compute(unsigned worker) { *last = worker; }  // the race
};

struct Lazy : Vertex {
  Output<Vector<float>> out;
  void compute() { out[0] = 1; }
};

int calls;

// By `what`, it counts its calls, crashes, never ends, or prints.
struct Moody : Vertex {
  Input<int> what;
  Output<int> out;
  void compute() {
    *out = ++calls;
    if (*what == 1) __builtin_trap();
    while (*what == 2) {
    }
    if (*what == 3) printf("hello\n");
  }
};
