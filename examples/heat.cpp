#include <poplar/Vertex.hpp>

// One step of heat flow in a block of nx * ny * nz cells. `in` has a halo of one cell on each side.
struct Heat : poplar::MultiVertex {
  poplar::Input<poplar::Vector<float>> in;
  poplar::Output<poplar::Vector<float>> out;
  unsigned nx, ny, nz;

  void compute(unsigned worker) {
    const int row = nz + 2, plane = (ny + 2) * row;
    for (unsigned x = worker; x < nx; x += numWorkers()) {
      for (unsigned y = 0; y < ny; ++y) {
        const float *cell = &in[(x + 1) * plane + (y + 1) * row + 1];
        float *next = &out[(x * ny + y) * nz];
        for (unsigned z = 0; z < nz; ++z, ++cell) {
          float around = cell[-plane] + cell[plane] + cell[-row] + cell[row] + cell[-1] + cell[1];
          next[z] = 0.125f * around + 0.25f * cell[0];
        }
      }
    }
  }
};
