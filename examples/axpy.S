// The code of the vertex in axpy.cpp.
#include "poplar/TileConstants.hpp"

#define x m0
#define y m1
#define pairs m2
#define offset m3
#define addresses m4:5

.section .text.Axpy
.globl __runCodelet_Axpy
.worker
.align 8
__runCodelet_Axpy:
  ld32 $x, $mvertex_base, 0
  ld32 $y, $mvertex_base, 1
  ld32 $a0, $mvertex_base, 2
  { ld32 $pairs, $mvertex_base, 3; uput $TAS, $a0 }
  get $offset, $WSR
  and $offset, $offset, CSR_W_WSR__CTXTID_M1__MASK
  mul $offset, $offset, $pairs
  shl $offset, $offset, 3
  add $x, $x, $offset
  add $y, $y, $offset
  tapack $addresses, $x, $y, $y

  // `f32v2axpy` gives the result of the one before it, so the loads run three pairs ahead.
  ld2x64pace $a0:1, $a2:3, $addresses+=, $mzero, 0
  { ld2x64pace $a0:1, $a2:3, $addresses+=, $mzero, 0; f32v2axpy $azeros, $a0:1, $a2:3 }
  { ld2x64pace $a0:1, $a2:3, $addresses+=, $mzero, 0; f32v2axpy $a4:5, $a0:1, $a2:3 }
  rpt $pairs, 0
  { ld2xst64pace $a0:3, $a4:5, $addresses+=, $mzero, 0; f32v2axpy $a4:5, $a0:1, $a2:3 }
  exitz $mzero
