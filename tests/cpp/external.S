// The code of the vertices in external.cpp.
#include "poplar/StackSizeDefs.hpp"
#include "poplar/TileConstants.hpp"

#define SYMBOL(name) __runCodelet_my___ns__##name
#define out m0
#define value m1
#define pointer m2

.macro ENTRY name
  DEF_STACK_USAGE 0 \name
  .section .text.\name, FUNCTION_IS_WORKER
  .globl \name
  .worker
\name:
.endm

.macro EMIT register=$value
  st32step \register, $mzero, $out+=, 1
.endm

// The second element that `pointer` leads to.
.macro EMIT_SECOND
  ld32 $value, $pointer, 1
  EMIT
.endm

// Unpacks `pointer`, whose address has this many bits, and emits the count above them.
.macro EMIT_COUNT bits
  shr $value, $pointer, \bits
  EMIT
  shl $pointer, $pointer, 32 - \bits
  shr $pointer, $pointer, 32 - \bits
.endm

ENTRY SYMBOL(Layouts)
  ld32 $out, $mvertex_base, 4 / 4
  ldz8 $value, $mvertex_base, 0
  EMIT
  ldz16 $value, $mvertex_base, 8 / 2
  EMIT
  ldz16 $pointer, $mvertex_base, 10 / 2
  shl $pointer, $pointer, 4
  EMIT_SECOND
  ld32 $pointer, $mvertex_base, 12 / 4
  ld32 $value, $pointer, 0
  EMIT
  ld32 $pointer, $mvertex_base, 16 / 4
  EMIT_SECOND
  .irp offset, 20, 24, 28
    ld32 $value, $mvertex_base, \offset / 4
    EMIT
  .endr
  ld32 $pointer, $mvertex_base, 32 / 4
  EMIT_COUNT 20
  EMIT_SECOND
  // rows
  ld32 $value, $mvertex_base, 40 / 4
  EMIT
  ld32 $pointer, $mvertex_base, 36 / 4
  ld32 $pointer, $pointer, 1
  EMIT_COUNT 20
  EMIT_SECOND
  // singles
  ld32 $pointer, $mvertex_base, 44 / 4
  ld32 $pointer, $pointer, 1
  ld32 $value, $pointer, 0
  EMIT
  // state
  ld32 $pointer, $mvertex_base, 48 / 4
  EMIT_COUNT 20
  EMIT_SECOND
  // list
  ld32 $pointer, $mvertex_base, 52 / 4
  EMIT_COUNT 24
  mov $m3, $pointer
  ld32 $pointer, $mvertex_base, 56 / 4
  EMIT_COUNT 24
  ld32 $pointer, $pointer, 1
  EMIT_COUNT (TMEM_BYTE_MAX_ADDRESS_WIDTH - 3)
  shl $pointer, $pointer, 3
  add $pointer, $pointer, $m3
  EMIT_SECOND
  exitz $mzero

.macro DOUBLE hasty forgotten
ENTRY SYMBOL(Double___float_\hasty)
  ld32 $pointer, $mvertex_base, 0
  ld32 $m3, $mvertex_base, 1
  ld32 $out, $mvertex_base, 2
  sub $m3, $m3, \forgotten
  bri 2f
1:
  ld32step $a0, $mzero, $pointer+=, 1
  f32add $a0, $a0, $a0
  EMIT $a0
2:
  brnzdec $m3, 1b
  exitz $mzero
.endm

DOUBLE false 0
DOUBLE true 1

#ifdef CALLS_OUT
ENTRY SYMBOL(CallsOut)
  call $lr, __st16f
  exitz $mzero
#endif
