// What the kernels of table, buffer and hash share. Field 0 is the output.
//
// After a kernel's OWN_PARAMETERS come the bytes in an element, the number of stretches, and each
// stretch's start, position and entry.

// A vector, because Oclgrind cannot run a function that returns a struct.
typedef ulong3 Stretch;
#define START x
#define POSITION y
#define ENTRY z

uint element_bytes(const Vertex *v) { return (uint)v->parameter[OWN_PARAMETERS]; }

uint stretch_count(const Vertex *v) { return (uint)v->parameter[OWN_PARAMETERS + 1]; }

Stretch stretch_at(const Vertex *v, uint index) {
  return vload3(index, v->parameter + OWN_PARAMETERS + 2);
}

// The stretch that starts with an element of the output.
Stretch element_at(const Vertex *v, uint index) {
  uint first = 0;
  for (uint end = stretch_count(v); end - first > 1;) {
    uint middle = (first + end) / 2;
    if (stretch_at(v, middle).START <= index) first = middle;
    else end = middle;
  }
  Stretch whole = stretch_at(v, first);
  return whole + (index - whole.START);
}

// An entry's index in the window, which is field 1.
uint in_window(const Vertex *v, ulong entry) {
  return (uint)(entry < v->length[1] ? entry : entry % v->length[1]);
}

// Stores the low part of `bits`.
void store_element(const Vertex *v, uint index, ulong bits) {
  switch (element_bytes(v)) {
    case 1: ((global uchar *)v->field[0])[index] = (uchar)bits; break;
    case 2: ((global ushort *)v->field[0])[index] = (ushort)bits; break;
    case 4: ((global uint *)v->field[0])[index] = (uint)bits; break;
    default: ((global ulong *)v->field[0])[index] = bits;
  }
}
