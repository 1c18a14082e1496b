// What a kernel sees of its vertex. The back end defines the macros that start with TILESIM_.

#pragma OPENCL FP_CONTRACT OFF
#ifdef TILESIM_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define WORKERS 6
#define FIELDS TILESIM_FIELDS

// The words s0 and s1 of xoroshiro128.
typedef ulong2 Generator;

typedef struct {
  uint item, items;
  uint tile;
  uint worker;  // The one that runs a single-worker vertex; otherwise 0.
  bool esr, nanoo;
  // In the order of connection. One more than needed, as C has no empty arrays.
  global void *field[FIELDS + 1];
  uint length[FIELDS + 1];
  global const ulong *parameter;
#ifdef TILESIM_GENERATORS
  global Generator *generators;
#endif
#if defined(TILESIM_GROUP) || defined(TILESIM_ITEM_SCRATCH)
  local ulong *scratch;
#endif
  // The back end's own.
  global const ulong *jumps;
  global uint *failure;
  uint position;
} Vertex;

float parameter_f32(const Vertex *v, uint index) { return as_float((uint)v->parameter[index]); }

#ifdef TILESIM_FAILS
// Stops the program once this launch has ended. The first vertex that fails is reported.
void fail(const Vertex *v) { atomic_min(v->failure, v->position); }
#endif
