// Workers that wait for each other.
#include <poplar/Vertex.hpp>

using namespace poplar;

// The last worker goes first, and each adds its digit to the same element.
struct Relay : MultiVertex {
  InOut<unsigned> digits;
  InOut<Vector<unsigned>> done;

  void compute(unsigned id) {
    volatile unsigned *flags = done.data();
    while (id < 5 && !flags[id + 1]) {
    }
    *digits = *digits * 10 + id;
    printf("passed\n");
    flags[id] = 1;
  }
};

// The flags order nothing here: every worker writes before it waits.
struct LateWait : MultiVertex {
  InOut<unsigned> digits;
  InOut<Vector<unsigned>> done;

  void compute(unsigned id) {
    volatile unsigned *flags = done.data();
    *digits = id;  // race
    flags[id] = 1;
    while (!flags[5]) {
    }
  }
};

volatile unsigned turn;

// Separate vertices of one tile overlap too.
struct Turn : Vertex {
  Output<unsigned> out;
  unsigned mine;

  void compute() {
    while (turn != mine) {
    }
    *out = 10 + turn++;
  }
};
