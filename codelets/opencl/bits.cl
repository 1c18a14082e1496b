// Elements whose size in bytes is a parameter, so that one program serves every type.

ulong load_bits(global const void *field, uint size, uint i) {
  switch (size) {
    case 1: return ((global const uchar *)field)[i];
    case 2: return ((global const ushort *)field)[i];
    case 4: return ((global const uint *)field)[i];
    default: return ((global const ulong *)field)[i];
  }
}

void store_bits(global void *field, uint size, uint i, ulong bits) {
  switch (size) {
    case 1: ((global uchar *)field)[i] = bits; break;
    case 2: ((global ushort *)field)[i] = bits; break;
    case 4: ((global uint *)field)[i] = bits; break;
    default: ((global ulong *)field)[i] = bits;
  }
}

long sign_extended(ulong bits, uint size) {
  return as_long(bits << (64 - 8 * size)) >> (64 - 8 * size);
}
