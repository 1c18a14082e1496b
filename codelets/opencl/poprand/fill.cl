// Fills a tile's field from streams that take a fixed number of steps for each grain.
//
// The grains form rows of STREAMS, and the rows are cut into SEGMENTS. A work-item jumps ahead to
// its segment of one stream. In each round it makes ROWS grains in local memory, and then the group
// stores each segment's chunk with wide, adjacent writes. Items past the last segment only store.

#define CHUNK (STREAMS * ROWS)
// The padding spreads the items of a row over the banks of local memory.
#define CHUNK_PITCH (CHUNK + PADDING)
// A CPU driver takes seconds to compile the unrolled loops, and gains little.
#if defined(FIXED) && !defined(TILESIM_CPU)
#define UNROLL ROWS
#else
#define UNROLL 1
#endif
#define PAIRS (CHUNK / 2)
#define STORES ((SEGMENTS * PAIRS + ITEMS - 1) / ITEMS)

// As `jump`, for all the group at once and in two thirds of the time. It takes the polynomial four
// terms at a time by Horner's rule, from a table of their sixteen sums for each stream.
Generator jump_together(const Vertex *v, Generator g, uint column, uint segment, bool is_needed) {
  local Generator *sums = (local Generator *)v->scratch + column;
  for (uint terms = segment; terms < 16 && segment < SEGMENTS; terms += SEGMENTS) {
    Generator sum = 0, power = g;
    for (uint bit = 1; bit < 16; bit *= 2, power = advance(power)) sum ^= terms & bit ? power : 0;
    sums[terms * STREAMS] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_needed) {
    uint4 polynomial = as_uint4(vload2(segment, v->jumps));
    g = 0;
#pragma unroll 1
    for (uint word = 0; word < 4; word++) {
      const uint terms = polynomial.w;
      polynomial = polynomial.wxyz;
#pragma unroll UNROLL
      for (int shift = 28; shift >= 0; shift -= 4) {
        g = advance(advance(advance(advance(g)))) ^ sums[(terms >> shift & 15) * STREAMS];
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return g;
}

Grain finish(const Sample *sample, Grain made, Grain x) {
  return sample->kind == DROPOUT ? apply_dropout(sample, made, x) : made;
}

// The first grain of an item's `i`th store in a round whose first chunk is at `start`.
uint grain_of_store(const Vertex *v, uint i, uint start, uint rounds) {
  const uint chunk = (v->item + i * ITEMS) / PAIRS, pair = (v->item + i * ITEMS) % PAIRS;
  return start + chunk * rounds * CHUNK + 2 * pair;
}

void store_pair(global Grain *aligned, Grain first, Grain second) {
#ifdef TILESIM_PTX
  // A streaming store, since nothing here reads the line again.
  asm volatile("st.global.cs.v2.u64 [%0], {%1, %2};" : : "l"(aligned), "l"(first), "l"(second));
#else
  *(global ulong2 *)aligned = (ulong2)(first, second);
#endif
}

void compute(const Vertex *v) {
  Sample sample = sample_of(v);
  const uint rounds = v->parameter[13];
  const uint whole = sample.length / sample.lanes;

  // Positions count from the start of the block of memory in which the field starts, so that
  // chunks fill whole blocks. The rows before the field are reached by stepping back.
  const size_t address = (size_t)sample.out;
  const bool wide = sample.lanes == (sample.dtype == F16 ? 4 : 2) && address % sizeof(Grain) == 0 &&
                    (size_t)sample.x % sizeof(Grain) == 0;
  const uint skew = wide ? address / sizeof(Grain) % BLOCK : 0;
  const uint wide_below = wide && whole ? whole - 1 : 0;
  const uint round_of_start = skew / CHUNK % rounds;
  const uint round_of_end = (whole + skew) / CHUNK % rounds;

  const uint column = v->item % STREAMS, segment = v->item / STREAMS;
  const uint rows_back = (skew + STREAMS - 1 - column) / STREAMS;
  const uint worker = column + rows_back * STREAMS - skew;
  // The worker's whole grains from this item's position on.
  int rows_left = (whole + STREAMS - 1 - worker) / STREAMS + rows_back - segment * rounds * ROWS;

  Generator g = begin_stream(v, &sample, worker);
  barrier(CLK_GLOBAL_MEM_FENCE);  // Another item will overwrite that state.
  for (uint i = 0; i < rows_back * sample.steps; i++) g = retreat(g);
  g = jump_together(v, g, column, segment, segment && rows_left >= 0);

  for (uint round = 0; round < rounds; round++, rows_left -= ROWS) {
    // Dropout asks for its input first, so that the draws hide the wait.
    const uint start = round * CHUNK - skew;
    ulong2 inputs[STORES];
#pragma unroll UNROLL
    for (uint i = 0; i < STORES && sample.kind == DROPOUT; i++) {
      const uint grain = grain_of_store(v, i, start, rounds);
      if (grain < wide_below) inputs[i] = vload2(0, (global const Grain *)sample.x + grain);
    }
    if (rows_left >= 0) {
      if (rows_left < ROWS) end_stream(v, &sample, worker, g, rows_left);
      local Grain *made = v->scratch + segment * CHUNK_PITCH + column;
#pragma unroll UNROLL
      for (uint row = 0; row < ROWS; row++) made[row * STREAMS] = next_grain(&sample, &g);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
    for (uint i = 0; i < STORES; i++) {
      const uint chunk = (v->item + i * ITEMS) / PAIRS, pair = (v->item + i * ITEMS) % PAIRS;
      const uint grain = grain_of_store(v, i, start, rounds);
      if (grain < wide_below) {
        const ulong2 two = ((local ulong2 *)v->scratch)[chunk * (CHUNK_PITCH / 2) + pair];
        store_pair((global Grain *)sample.out + grain, finish(&sample, two.x, inputs[i].x),
                   finish(&sample, two.y, inputs[i].y));
      }
    }
    // The pairs that a wide store could not take: at the field's two ends, or all of them.
    if (!wide || round == round_of_start || round == round_of_end) {
#pragma unroll 1
      for (uint i = v->item; i < SEGMENTS * CHUNK; i += ITEMS) {
        const uint grain = start + i / CHUNK * rounds * CHUNK + i % CHUNK;
        if (grain - i % 2 < wide_below || grain > whole) continue;
        const Grain one = v->scratch[i / CHUNK * CHUNK_PITCH + i % CHUNK];
        const Grain x = sample.kind == DROPOUT ? load_grain(&sample, grain) : 0;
        store_grain(&sample, grain, finish(&sample, one, x));
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
