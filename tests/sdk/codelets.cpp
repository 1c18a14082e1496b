// The vertices of `api.cpp`.
#include <poplar/Vertex.hpp>
#include <print.h>

using namespace poplar;

// In the file that `api.cpp` adds as text.
int twice(int);

struct Count : Vertex {
  Output<int> out;
  int count;
  void compute() { *out = ++count; }
};

template <class T, bool doubles> struct Sum : Vertex {
  Vector<Input<Vector<T>>> rows;
  Vector<int> weights;
  Input<T> start;
  Output<T> out;
  void compute() {
    T sum = *start;
    for (unsigned row = 0; row < rows.size(); ++row) {
      for (T value : rows[row]) sum += value * weights[row];
    }
    *out = doubles ? twice(sum) : sum;
  }
};
template struct Sum<int, true>;

struct Poke : Vertex {
  InOut<Vector<int>> x;
  int store, load;
  bool compute() {
    printf("poke %d", store);
    x[store] = x[load];
    return store >= 0;
  }
};
