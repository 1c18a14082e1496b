// Vertices that keep pointers, and that take a tile's memory for globals and stacks.
#include <poplar/Vertex.hpp>

using namespace poplar;

float *kept;

struct Keep : Vertex {
  InOut<Vector<float>> data;
  void compute() { kept = data.data(); }
};

struct Forget : Vertex {
  void compute() { kept = nullptr; }
};

struct Get : Vertex {
  Output<float> out;
  unsigned at;
  void compute() { *out = kept[at]; }  // Get
};

struct Put : MultiVertex {
  bool clashes;
  void compute(unsigned id) {
    if (id < 2) kept[clashes ? 0 : id] = id + 1;
  }
};

struct Next : Vertex {
  Input<float> in;
  Output<float> out;
  void compute() { *out = (&*in)[1]; }
};

struct Store : Vertex {
  Input<Vector<float>> data;
  Output<Vector<unsigned, VectorLayout::SPAN, 8>> pointer;
  void compute() { *reinterpret_cast<const float **>(pointer.data()) = data.data(); }
};

struct Follow : Vertex {
  Input<Vector<unsigned, VectorLayout::SPAN, 8>> pointer;
  Output<float> out;
  void compute() { *out = (*reinterpret_cast<const float *const *>(pointer.data()))[1]; }
};

static unsigned char heap[250000];
unsigned char other_heap[250000];

__attribute__((noinline)) static void touch(unsigned at) { ++heap[at * 1000]; }

struct Heap : Vertex {
  InOut<Vector<unsigned char>> data;
  void compute() { touch(data[0]), data[0] = heap[data[1] * 1000]; }
};

template <int> struct SameHeap : Heap {};
template struct SameHeap<1>;

struct OtherHeap : Vertex {
  InOut<Vector<unsigned char>> data;
  void compute() { data[0] = ++other_heap[data[1] * 1000]; }
};

template <class Base> struct Locals : Base {
  Input<Vector<unsigned char>> data;

  bool run() {
    unsigned char local[50000];
    for (unsigned i = 0; i < sizeof local; ++i) local[i] = data[i];
    return local[data[0] * 100] == data[0];
  }
};

struct OneStack : Locals<Vertex> {
  bool compute() { return run(); }
};

struct SixStacks : Locals<MultiVertex> {
  bool compute(unsigned) { return run(); }
};

__attribute__((noinline)) unsigned descend(unsigned depth) {
  return depth ? descend(depth - 1) * 3 % 7 + 1 : 0;
}

struct Recursion : Vertex {
  InOut<Vector<unsigned char>> data;
  void compute() { data[1] = descend(data[0] * 20000); }
};
