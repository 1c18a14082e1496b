// Vertices that show where their data came from, and when.
#include <poplar/Vertex.hpp>

using namespace poplar;

struct Shift : MultiVertex {
  Input<Vector<unsigned>> x;
  Output<Vector<unsigned>> out;
  unsigned by;
  void compute(unsigned worker) {
    for (unsigned i = worker; i < out.size(); i += numWorkers()) out[i] = x[i] + by;
  }
};

// Each run adds one more than the run before.
struct Accelerate : Vertex {
  InOut<Vector<unsigned>> x;
  unsigned speed;
  void compute() {
    ++speed;
    for (unsigned &value : x) value += speed;
  }
};

struct AddThroughAddress : Vertex {
  InOut<Vector<unsigned>> x;
  void compute() {
    const unsigned address = (unsigned)&x[0];
    *(unsigned *)address += 1;
  }
};

struct Spin : Vertex {
  Input<unsigned> x;
  void compute() {
    while (*(const volatile unsigned *)&*x) {
    }
  }
};

static unsigned *kept;

struct Keep : Vertex {
  InOut<Vector<unsigned>> x;
  void compute() { kept = &x[0]; }
};

// Sums its input, and then changes the first element of the tile's block behind the graph's back.
struct SumAndClobber : Vertex {
  Input<Vector<unsigned>> x;
  Output<Vector<unsigned>> sum;
  void compute() {
    sum[0] = 0;
    for (unsigned value : x) sum[0] += value;
    *kept = 1000;
  }
};
