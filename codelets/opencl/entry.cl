// The entry point of every vertex kernel: finds a work-item's vertex, and calls `compute`.
//
// `table` starts with a row for each vertex: tile, first worker, item count, where in the table its
// parameters and its jump polynomials are, its position in the launch, and then each field's byte
// offset and length.

void compute(const Vertex *v);

#define TILESIM_ROW (6 + 2 * FIELDS)
#define TILESIM_ARGUMENT(slot) , global uchar *buffer##slot
#define TILESIM_CONNECT(slot)                       \
  v.field[slot] = buffer##slot + row[6 + 2 * slot]; \
  v.length[slot] = (uint)row[7 + 2 * slot];

#ifdef TILESIM_GROUP
__attribute__((reqd_work_group_size(TILESIM_GROUP, 1, 1)))
#endif
kernel void run(uint rows, uint most_items, uint first_tile, uint mode, global const ulong *table,
                global Generator *generators,
                global uint *failure TILESIM_EACH_FIELD(TILESIM_ARGUMENT)) {
  Vertex v;
#ifdef TILESIM_ITEM_SCRATCH
  local ulong scratch[TILESIM_ITEM_SCRATCH * SCRATCH_STRIDE];
  v.scratch = scratch + get_local_id(0);
#endif
#ifdef TILESIM_GROUP
  local ulong2 scratch[TILESIM_SCRATCH / 2 + 1];
  v.scratch = (local ulong *)scratch;
  const uint index = get_group_id(0);
  v.item = get_local_id(0);
  v.items = TILESIM_GROUP;
  global const ulong *row = table + (size_t)index * TILESIM_ROW;
#else
  const uint index = (uint)get_global_id(0) / most_items;
  v.item = (uint)get_global_id(0) - index * most_items;
  if (index >= rows) return;
  global const ulong *row = table + (size_t)index * TILESIM_ROW;
  v.items = (uint)row[2];
  if (v.item >= v.items) return;
#endif
  v.tile = (uint)row[0];
  v.worker = (uint)row[1];
  v.esr = mode & 1;
  v.nanoo = mode & 2;
  v.parameter = table + row[3];
  v.jumps = table + row[4];
  v.position = (uint)row[5];
  v.failure = failure;
#ifdef TILESIM_GENERATORS
  v.generators = generators + (size_t)(v.tile - first_tile) * WORKERS;
#endif
  TILESIM_EACH_FIELD(TILESIM_CONNECT)
  compute(&v);
}
