// Copies pieces of one buffer to another, or to elsewhere in itself.

// Rows of equally spaced units. Pairs are for the source and the target, in bytes.
typedef struct {
  ulong start[2], stride[2], row_stride[2], unit;
  uint columns, rows;
} Piece;

kernel void run(uint count, uint items, global const Piece *pieces, global const uchar *source,
                global uchar *target) {
  const uint index = (uint)get_global_id(0) / items, item = (uint)get_global_id(0) % items;
  if (index >= count) return;
  const Piece p = pieces[index];
  for (uint i = item; i < p.rows * p.columns; i += items) {
    const uint row = i / p.columns, column = i % p.columns;
    global const void *from = source + (p.start[0] + row * p.row_stride[0] + column * p.stride[0]);
    global void *to = target + (p.start[1] + row * p.row_stride[1] + column * p.stride[1]);
    switch (p.unit) {
      case 1: *(global uchar *)to = *(global const uchar *)from; break;
      case 2: *(global ushort *)to = *(global const ushort *)from; break;
      case 4: *(global uint *)to = *(global const uint *)from; break;
      case 8: *(global ulong *)to = *(global const ulong *)from; break;
      default: *(global uint4 *)to = *(global const uint4 *)from;
    }
  }
}
