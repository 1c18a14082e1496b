// Copies pieces of one buffer to another, or to elsewhere in itself. A piece is six words: source
// offset, target offset, count, source stride, target stride, and the unit, all but the count in bytes.

#define COPY(T)                                                     \
    for (uint i = item; i < count; i += items) {                    \
        *(global T *)(to + i * to_stride) = *(global const T *)(from + i * from_stride); \
    }                                                               \
    break

kernel void run(uint pieces, uint items, global const ulong *table, global const uchar *from,
                global uchar *to) {
    const uint index = (uint)get_global_id(0) / items, item = (uint)get_global_id(0) % items;
    if (index >= pieces) return;
    global const ulong *piece = table + 6 * index;
    from += piece[0];
    to += piece[1];
    const uint count = piece[2];
    const ulong from_stride = piece[3], to_stride = piece[4];
    switch (piece[5]) {
    case 1: COPY(uchar);
    case 2: COPY(ushort);
    case 4: COPY(uint);
    case 8: COPY(ulong);
    default: COPY(uint4);
    }
}
