// The vertices of assembly.S, which all have one state, and some with inline assembly.
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T, bool Interleaved = false> struct Fields {
  Input<Vector<T, VectorLayout::ONE_PTR, 16, Interleaved>> in;
  InOut<Vector<T, VectorLayout::ONE_PTR, 8>> out;
  unsigned faulty;
};

#define EXTERNAL(Name, Base, ...)               \
  struct Name : Base, Fields<__VA_ARGS__> {     \
    static const bool isExternalCodelet = true; \
  };

EXTERNAL(Sum, Vertex, unsigned)
EXTERNAL(Prime, Vertex, unsigned)
EXTERNAL(Fill, Vertex, unsigned)
EXTERNAL(LastHalf, Vertex, unsigned short)
EXTERNAL(Register, Vertex, unsigned)
EXTERNAL(Least, Vertex, unsigned)
EXTERNAL(Sign, Vertex, unsigned)
EXTERNAL(Difference, Vertex, unsigned)
EXTERNAL(Accumulate, Vertex, float)
EXTERNAL(Spill, Vertex, unsigned)
EXTERNAL(Branch, Vertex, unsigned)
EXTERNAL(Align, Vertex, unsigned)
EXTERNAL(WriteInput, Vertex, unsigned)
EXTERNAL(Wide, Vertex, unsigned, true)
EXTERNAL(WideAnywhere, Vertex, unsigned)
EXTERNAL(Stop, Vertex, unsigned)
EXTERNAL(Count, Vertex, unsigned)
EXTERNAL(Slow, Vertex, float)
EXTERNAL(Share, MultiVertex, unsigned)
EXTERNAL(Tally, MultiVertex, unsigned)
EXTERNAL(Halves, MultiVertex, unsigned short)
EXTERNAL(InPlace, MultiVertex, unsigned)
EXTERNAL(Wait, MultiVertex, unsigned)
EXTERNAL(Launch, SupervisorVertex, unsigned)
EXTERNAL(Leave, SupervisorVertex, unsigned)
EXTERNAL(Queue, SupervisorVertex, unsigned)
EXTERNAL(SetMode, SupervisorVertex, unsigned)
EXTERNAL(GetMode, Vertex, unsigned)

// Adds 1 to each of its worker's two elements, and loads a third. The faulty one uses that.
struct InlineInPlace : MultiVertex, Fields<unsigned> {
  void compute(unsigned worker) {
    unsigned *at = &out[2 * worker], ahead, value;
    asm volatile(R"(ld32 %[ahead], %[at], 0
                    .rept 2
                    add %[value], %[ahead], 1
                    ld32 %[ahead], %[at], 1
                    st32step %[value], $mzero, %[at]+=, 1
                    .endr)"
                 : [at] "+r"(at), [ahead] "=&r"(ahead), [value] "=&r"(value));
    if (faulty && worker < 5)
      asm volatile("ld32 %0, %1, 0; stm32 %0, %1, %2" : "=&r"(value) : "r"(at), "r"(-1));  // uses
  }
};

static const unsigned table[2] = {30, 40};

// Reaches a local, a constant and a field, and hands a pointer back.
struct InlinePointers : Vertex, Fields<unsigned> {
  void compute() {
    unsigned local[2] = {10, 20}, value;
    for (const unsigned *from : {(const unsigned *)local, table, &in[0]}) {
      const unsigned *at = from;
      asm("ld32step %0, $mzero, %1+=, 1; ld32step %0, $mzero, %1+=, 5" : "=r"(value), "+r"(at));
      out[0] += value, out[1] += at - from;
    }
    unsigned *second;
    asm("add %0, %1, 8" : "=r"(second) : "r"(&out[0]));
    *second = 7;
    asm volatile("st32 %0, %1, 3" : : "r"(9), "r"(unsigned(uintptr_t(&out[0]))) : "memory");
  }
};

struct InlineStop : Vertex, Fields<unsigned> {
  void compute() {
    if (faulty == 1) asm volatile("1: bri 1b");                                    // spins
    if (faulty == 2) asm volatile("ld32 $m0, $sp, 0");                             // stack
    if (faulty == 3) asm volatile("add %0, %0, 0x123456" : "+r"(out[0]));          // too wide
    if (faulty == 4) asm volatile("st32 %0, %1, 4" : : "r"(1), "r"(&out[0]));      // strays
    if (faulty == 5) asm volatile("ld32 %0, %1, 0" : "=r"(out[0]) : "r"(&in[0]));  // loads
  }
};
