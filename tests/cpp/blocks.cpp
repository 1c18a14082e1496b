// Vertices that show what each block of a tensor is given.
#include <poplar/Vertex.hpp>

using namespace poplar;

// Fills `out` with the sum of `in`.
struct Total : Vertex {
  Input<Vector<int>> in;
  Output<Vector<int>> out;
  void compute() {
    int sum = 0;
    for (int value : in) sum += value;
    for (int &value : out) value = sum;
  }
};

// The same, for a list of rows.
struct TotalOfRows : Vertex {
  Vector<Input<Vector<int>>> in;
  Output<Vector<int>> out;
  void compute() {
    int sum = 0;
    for (const auto &row : in)
      for (int value : row) sum += value;
    for (int &value : out) value = sum;
  }
};

// Fills `out` with 100 * rows + columns.
struct Extents : Vertex {
  unsigned char rows;
  Input<float> columns;
  Output<Vector<int>> out;
  void compute() {
    for (int &value : out) value = 100 * rows + int(*columns);
  }
};
