// What old or chip-only code does.
#include <poplar/Vertex.hpp>

using namespace poplar;

inline void never_called() { asm volatile("sans 1, 2" ::: "$a0"); }
float written_in_assembly(float x);

struct Cursor {
  float *at;
  Cursor(float *start) : at(start) {}
};

struct Old : Vertex {
  Input<Vector<float, VectorLayout::ONE_PTR>> in;
  Output<float> out;

  bool compute() {
    Cursor writable(&in[0]);
    const unsigned address = (unsigned)writable.at;
    *out = *(float *)(uintptr_t)address + in.size();
    return true;
  }
};

struct Double : Vertex {
  InOut<float> x;

  void compute() {
#ifdef __IPU__
    asm volatile(R"(
      f32add %0, %0, %0
    )"
                 : "+r"(*x));
#else
    *x += *x;
#endif
  }
};

#ifdef __IPU__
struct Sends : Vertex {
  InOut<float> x;
  void compute() { asm volatile("send 1, 2, 3"); }
};

struct Untyped : Vertex {
  InOut<float> x;
  void compute() { *x = __builtin_ipu_f16v4stacc(0); }
};
#endif

struct Calls : Vertex {
  InOut<float> x;
  void compute() { *x = written_in_assembly(x); }
};
