// A work-item's share of a vertex's outputs, and the draws that round them.
//
// To nearest, outputs are independent and the items take them in turn. Stochastic rounding ties
// each grain of four to a worker's stream, so an item takes a segment of one worker's grains.

#ifdef TILESIM_GENERATORS
#define LANES 4
#else
#define LANES 1
#endif

typedef struct {
  // The grain in hand is `lanes` outputs from `first` on. After the last, `lanes` is 0.
  uint first, lanes;
  uint step, end;
  bool ends_stream;
  Generator generator;
} Share;

void count_lanes(Share *share) {
  share->lanes = min(sub_sat(share->end, share->first), (uint)LANES);
}

void next_grain(Share *share) {
  share->first += share->step;
  count_lanes(share);
}

// No function here or in the kernels returns a struct, which Oclgrind could not run.
void open_share(const Vertex *v, uint outputs, Share *share) {
#ifdef TILESIM_GENERATORS
  uint worker = v->item % WORKERS, segment = v->item / WORKERS;
  share->step = WORKERS * LANES;
  uint span = (outputs + v->items * LANES - 1) / (v->items * LANES) * share->step;
  share->first = segment * span + worker * LANES;
  share->end = min(outputs, (segment + 1) * span);
  share->ends_stream = share->first < outputs && share->first + span >= outputs;
  share->generator = v->generators[worker];
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (segment > 0 && share->first < outputs) share->generator = jump(v, share->generator, segment);
#else
  share->first = v->item;
  share->step = v->items;
  share->end = outputs;
#endif
  count_lanes(share);
}

void close_share(const Vertex *v, const Share *share) {
#ifdef TILESIM_GENERATORS
  if (share->ends_stream) v->generators[v->item % WORKERS] = share->generator;
#endif
}

// The random bits of one rounding of the grain in hand.
ulong rounding_draw(Share *share) { return LANES > 1 ? urand64(&share->generator) : 0; }

int rounding_of(ulong draw, uint lane) { return lane_rounding(LANES > 1, draw, lane); }

// A loop of fixed length, which lets arrays of lanes stay in registers.
#define FOR_LANES(lane, share)              \
  for (uint lane = 0; lane < LANES; lane++) \
    if (lane < share.lanes)

#ifdef TILESIM_F64
// A float that `rounding` takes to the same f16 or FP8 as `x`: truncated, and for rounding to
// nearest with its last bit set if anything was lost.
float float_for_rounding(double x, int rounding) {
  if (!isfinite(x)) return (float)x;
  double size = fmin(fabs(x), 0x1p100);
  double truncated = as_double(as_ulong(size) >> 29 << 29);
  uint lost = rounding == NEAREST && truncated != size;
  return as_float(as_uint((float)truncated) | lost | (uint)(as_ulong(x) >> 63 << 31));
}
#endif
