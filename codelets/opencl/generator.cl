// The chip's generator, and the instructions that turn its bits into numbers. The Rust functions of
// the same names define them, and carry the evidence grades.

ulong xor3(ulong a, ulong b, ulong c) {
#ifdef TILESIM_PTX
  // Left to itself, NVIDIA's compiler takes two instructions for each half, and the generator is
  // limited by just these integer instructions.
  uint2 x = as_uint2(a), y = as_uint2(b), z = as_uint2(c);
  uint low, high;
  asm("lop3.b32 %0, %1, %2, %3, 0x96;" : "=r"(low) : "r"(x.x), "r"(y.x), "r"(z.x));
  asm("lop3.b32 %0, %1, %2, %3, 0x96;" : "=r"(high) : "r"(x.y), "r"(y.y), "r"(z.y));
  return as_ulong((uint2)(low, high));
#else
  return a ^ b ^ c;
#endif
}

// The state one step later.
Generator advance(Generator g) {
  ulong t = g.x ^ g.y;
  return (Generator)(xor3(rotate(g.x, 55UL), t, t << 14), rotate(t, 36UL));
}

// The state one step earlier.
Generator retreat(Generator g) {
  ulong t = rotate(g.y, 64UL - 36);
  ulong s0 = rotate(g.x ^ t ^ (t << 14), 64UL - 55);
  return (Generator)(s0, s0 ^ t);
}

ulong aox(Generator g) {
  ulong both = g.x & g.y;
  return g.x ^ g.y ^ (rotate(both, 1UL) | rotate(both, 2UL));
}

// Discards draws one at a time. A draw is two steps.
void skip(Generator *g, uint draws) {
  for (uint i = 0; i < draws; i++) *g = advance(advance(*g));
}

// The state after `k` times the draws that the host gave to `Kernel::jumps`. It costs 128 steps.
Generator jump(const Vertex *v, Generator g, uint k) {
  Generator sum = 0;
  for (uint word = 0; word < 4; word++) {
    uint terms = (uint)(v->jumps[2 * k + word / 2] >> (word % 2 * 32));
#pragma unroll 8
    for (uint power = 0; power < 32; power++, terms >>= 1) {
      sum ^= g & as_ulong((uint2) - (terms & 1));
      g = advance(g);
    }
  }
  return sum;
}

// A worker's state before the warm-up, if the first four parameters are that of tile 0's worker 0.
Generator seed_registers(const Vertex *v, uint worker) {
  uint4 registers = convert_uint4(vload4(0, v->parameter));
  registers.z = (registers.z ^ v->tile << 4) | worker;
  return as_ulong2(registers);
}

ulong urand64(Generator *g) {
  ulong bits = aox(*g);
  *g = advance(advance(*g));
  return bits;
}

uint urand32(Generator *g) { return (uint)urand64(g); }

float f32fromui32(uint u) { return convert_float_rte(u); }

// (2u + 1 - 2^32) / 2^33. Each half of `u` becomes a float exactly, so the sum is the only
// rounding.
float f32sufromui(uint u) {
  float2 halves = convert_float2(as_ushort2(u));
  return fma(halves.y, 0x1p-16f, -0.5f) + fma(halves.x, 0x1p-32f, 0x1p-33f);
}

// Twelve 5-bit fields summed, centred and scaled.
float grand(ulong bits) {
  const uint odd_fields = 0x3e0f83e0;
  uint a = (uint)bits, b = (uint)(bits >> 30);
  uint odd = (a & odd_fields) + (b & odd_fields);
  uint even = a + b - odd;
  // The product gathers the three partial sums in its top ten bits, and loses the two bits of
  // `even` that belong to no field.
  uint sum = (even + (odd >> 5)) * 0x00401004 >> 22;
  // Beside 2^18, a float's last place is 1/32.
  return as_float(0x48800000 | sum) - (0x1p18f + 186.0f / 32);
}

float2 f32v2grand(Generator *g) {
  Generator second = advance(*g);
  float2 values = (float2)(grand(aox(*g)), grand(aox(second)));
  *g = advance(second);
  return values;
}
