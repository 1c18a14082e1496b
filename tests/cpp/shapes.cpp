// The ways in which vertices and fields are declared, and what lasts on a tile.
uint16_t before_any_include;

#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>
#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

class Scale : public Vertex {
 public:
  Input<Vector<float>> in;
  Output<Vector<float>> out;
  float by;

  bool compute() {
#pragma unroll 4
    for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i] * by;
    return true;
  }
};

namespace outer::inner {

enum class Op { Add, Subtract };
#define OPERAND(name) Input<T> name

template <class T> struct Operands : Vertex {
  OPERAND(a);
  OPERAND(b);
};

template <class T, Op Which, unsigned Times> class [[poplar::constraint("elem(*a) != elem(*b)")]]
Apply : Operands<T> {
  Apply();
  Output<T> out;
  const short bias;

  bool compute();
};

template <class T, Op Which, unsigned Times> bool Apply<T, Which, Times>::compute() {
  out = (Which == Op::Add ? this->a + this->b : this->a - this->b) * Times + bias;
  return true;
}

template class Apply<half, Op::Add, 2>;
template class Apply<unsigned, Op::Subtract, 3>;
template <> struct Apply<bool, Op::Add, 0> final : SupervisorVertexIf<true> {
  static const bool isExternalCodelet = true;
  __attribute__((target("supervisor"))) void compute() {
    printf("supervisor %d\n", __builtin_ipu_is_worker_mode());
  }
};

}  // namespace outer::inner

struct Lists : Vertex {
  Vector<Input<Vector<int>>> rows;
  Input<VectorList<int, VectorListLayout::COMPACT_DELTAN>> ragged;
  Vector<InOut<int>> sums;
  Vector<unsigned char> weights;

  void compute() {
    for (unsigned r = 0; r < rows.size(); ++r) {
      for (int x : rows[r]) sums[r] = sums[r] + x * weights[r];
      sums[r] += ragged[r].size();
    }
  }
};

struct Unused : Vertex {
  Vector<InOut<Vector<char, VectorLayout::ONE_PTR>>> never_touched;
  void compute() {}
};

struct WithArray : Vertex {
  int table[4];
  void compute() {}
};

unsigned per_tile = 100;

struct Count : Vertex {
  Output<Vector<unsigned>> out;
  unsigned runs;

  void compute() {
    static unsigned calls;
    out[0] = ++runs;
    out[1] = ++per_tile;
    out[2] = ++calls + 1000 * __builtin_ipu_get_tile_id() + 100 * __builtin_ipu_get_worker_id();
  }
};
DEF_STACK_USAGE(64, "__runCodelet_Count");

float *kept;

struct Keep : Vertex {
  InOut<Vector<float, VectorLayout::SPAN, 8>> data;
  bool compute() { return uintptr_t(kept = data.data()) % 8 == 0; }
};

struct UseKept : Vertex {
  void compute() { kept[0] += kept[2]; }
};

struct Speak : MultiVertex {
  Input<half> x;

  void compute(unsigned id) {
    if (id < CTXT_WORKERS - 2) return;
    std::printf("x is ");
    printf("%.1f\n", x);
    if (id == 5) fputs("no newline", stdout);
  }
};
