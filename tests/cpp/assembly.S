// The code of the vertices in assembly.cpp. Most have a fault, if their field `faulty` is not 0.
#include "poplar/TileConstants.hpp"

#define in m0
#define out m1
#define faulty m2
#define id m3

.macro SYMBOL name
  .section .text.\name
  .globl __runCodelet_\name
  .align 8
__runCodelet_\name:
.endm

.macro LOAD_FIELDS
  ld32 $in, $mvertex_base, 0
  ld32 $out, $mvertex_base, 1
  ld32 $faulty, $mvertex_base, 2
.endm

.macro WORKER name
  .worker
  SYMBOL \name
  LOAD_FIELDS
.endm

.macro GET_ID
  get $id, $WSR
  and $id, $id, CSR_W_WSR__CTXTID_M1__MASK
.endm

.macro NEXT_WORD
  ld32step $m5, $mzero, $in+=, 1 // loads ahead
.endm

// Adds four words, and loads a fifth. The faulty one adds that too.
WORKER Sum
  zero $m4
  add $faulty, $faulty, 3
  NEXT_WORD
1:
  add $m4, $m4, $m5
  NEXT_WORD // in the loop
  brnzdec $faulty, 1b
  st32 $m4, $out, 0 // stores the sum
  exitnz $mzero

WORKER Fill
  add $faulty, $faulty, 3
1:
  st32step $faulty, $mzero, $out+=, 1 // fills
  brnzdec $faulty, 1b
  exitpos $mzero

// Sets the third half. The faulty one changes the other half of its word too.
WORKER LastHalf
  ld32 $m4, $out, 1
  setzi $m5, 7
  roll16 $m4, $m4, $m5
  roll16 $m4, $m4, $m4
  movnz $m4, $faulty, $m5
  shl $faulty, $faulty, 16
  or $m4, $m4, $faulty
  st32 $m4, $out, 1 // whole word
  exitneg $mzero

// Stores before it has a result, as a pipeline does. The faulty one leaves that in the second word.
WORKER Prime
  st32 $m6, $out, 0
  st32 $m6, $out, 1 // primes
  setzi $m4, 40
2:
  ld32 $m5, $out, 0
  st32 $m5, $out, 0
  brnzdec $m4, 2b
  setzi $m6, 3
  st32 $m6, $out, 0
  brnz $faulty, 1f
  st32 $m6, $out, 1
1:
  exitz $mzero

WORKER Register
  brnz $faulty, 1f
  setzi $m6, 0
1:
  add $m6, $m6, 5
  st32 $m6, $out, 0 // stores the register
  exitz $mzero

// The lesser of 100 and a negated word. The faulty one does not start its running minimum.
WORKER Least
  brnz $faulty, 1f
  setzi $m6, 100
1:
  ld32 $m4, $in, 0
  sub $m4, $mzero, $m4
  min $m6, $m6, $m4
  st32 $m6, $out, 0 // stores the least
  exitz $mzero

WORKER Sign
  brnz $faulty, 1f
  zero $m6
1:
  brneg $m6, 2f // by its sign
  st32 $mzero, $out, 0
2:
  exitz $mzero

WORKER Difference
  movnz $m5, $faulty, $m7
  brnz $faulty, 1f
  mov $m5, $m6
1:
  sub $m4, $m5, $m6
  st32 $m4, $out, 0 // stores the difference
  exitz $mzero

WORKER Accumulate
  brnz $faulty, 1f
  setzi $a0, CSR_W_FP_CLR__ZAACC__MASK << CSR_W_FP_CLR__ZAACC__SHIFT
  uput $FP_CLR, $a0
1:
  ld64 $a0:1, $in, 0
  f32v2mac $a0:1, $a0:1
  f32v2gina $a0:1, $azeros, 0
  st64 $a0:1, $out, 0 // stores the squares
  exitz $mzero

// Saves and restores a register that it never set, which is no fault.
WORKER Spill
  st32 $m7, $mworker_base, 0
  ld32 $m7, $in, 0
  st32 $m7, $mworker_base, 1
  add $faulty, $faulty, 1
  ld32 $m4, $mworker_base, $faulty
  st32 $m4, $out, 0 // stores the spill
  ld32 $m7, $mworker_base, 0
  exitz $mzero

// Loads two words, and branches on one.
WORKER Branch
  ld32 $m4, $in, 0
  ld32 $m5, $in, 1 // loads the condition
  movnz $m4, $faulty, $m5
  brz $m4, 1f // branches
  st32 $m4, $out, 0
1:
  exitz $mzero

WORKER Align
  shl $faulty, $faulty, 2
  ld64 $a0:1, $in, $faulty, 0 // needs 8
  st64 $a0:1, $out, 0
  exitz $mzero

WORKER WriteInput
  movnz $out, $faulty, $in
  setzi $m4, 9
  st32 $m4, $out, 0 // through either
  exitz $mzero

.irp name, Wide, WideAnywhere
WORKER \name
  ld128 $a0:3, $in, 0 // at once
  st64 $a2:3, $out, 0
  exitz $mzero
.endr

// `faulty` chooses how, through a table.
WORKER Stop
  setzi $m4, ways
  ld32 $m4, $m4, $faulty
  br $m4
1:
  exitz $mzero
2:
  trap 3 // traps
3:
  ld32 $m4, $mzero, 0 // null
4:
  bri 4b // spins
5:
  st32 $mzero, $mworker_base, 64 // past the scratch space
6:
  br $out // into data
7:
  setzi $m4, 65536
  .align 8
  { rpt $m4, 0; fnop } // too often
  { nop; fnop }
8:
  ld32 $a0, $in, 0
  f32div $a0, $a0, $azero // divides
  exitz $mzero
9:
  setzi $m4, 10f + 4
  br $m4 // between the halves
  .align 8
10:
  { exitz $mzero; fnop }
.section .rodata.ways
.align 4
ways:
  .int 1b, 2b, 3b, 4b, 5b, 6b, 7b, 8b, 9b

// Counts its runs on a tile, and in its own state.
WORKER Count
  setzi $m4, runs
  ld32 $m5, $m4, 0
  add $m5, $m5, 1
  st32 $m5, $m4, 0
  st32 $m5, $out, 0
  add $faulty, $faulty, 10
  st32 $faulty, $mvertex_base, 2
  st32 $faulty, $out, 1
  exitz $mzero
.section .data.runs
.align 4
runs:
  .int 100

// Issues 3 + 1 + 1 + 2 * `faulty` + 3 times. The square root takes five turns.
WORKER Slow
  ld32 $a0, $in, 0
  { rpt $faulty, 1; fnop }
  { nop; f32sqrt $a0, $a0 } // the root
  { st32 $a0, $out, 0; fnop }
  get $m4, $COUNT_L
  st32 $m4, $out, 1
  exitz $mzero

WORKER Share
  GET_ID
  mov $m4, $id
  movnz $m4, $faulty, $mzero
  stm32 $id, $out, $m4 // shares
  exitz $mzero

// Each worker counts in its own variable. The faulty ones share the first.
WORKER Tally
  GET_ID
  setzi $m4, tallies
  mov $m6, $id
  movnz $m6, $faulty, $mzero
  ld32 $m5, $m4, $m6 // reads the tally
  add $m5, $m5, 1
  stm32 $m5, $m4, $m6
  stm32 $m5, $out, $id
  exitz $mzero
.section .data.tallies
.align 4
tallies:
  .int 0, 10, 20, 30, 40, 50

// Each worker sets one half by loading its word. The faulty ones take neighbours.
WORKER Halves
  GET_ID
  shr $m4, $id, $faulty
  ld32 $m5, $out, $m4
  add $id, $id, 1
  roll16 $m5, $m5, $id
  roll16 $m5, $m5, $m5
  stm32 $m5, $out, $m4 // a half
  exitz $mzero

// Doubles its worker's word, and loads the next worker's. The faulty one uses that.
WORKER InPlace
  GET_ID
  ld32 $m4, $out, $id
  add $m6, $id, 1
  ld32 $m5, $out, $m6 // the neighbour's
  movnz $m4, $faulty, $m5
  add $m4, $m4, $m4
  stm32 $m4, $out, $id // doubles
  exitz $mzero

// Worker 5 passes a word to worker 0 behind a flag, for which the faulty one does not wait.
WORKER Wait
  GET_ID
  brz $id, 2f
  cmpeq $m4, $id, 5
  brz $m4, 3f
  setzi $m5, 20
1:
  brnzdec $m5, 1b
  setzi $m5, 42
  st32 $m5, $out, 1 // sends
  st32 $m4, $out, 0
  exitz $mzero
2:
  ld32 $m4, $out, 0
  or $m4, $m4, $faulty
  brz $m4, 2b
  ld32 $m5, $out, 1 // receives
  st32 $m5, $out, 2
3:
  exitz $mzero

// Each worker writes its own word, and the supervisor copies the last. The faulty one is early.
.supervisor
SYMBOL Launch
  setzi $m1, 2f
  ld32 $m2, $m0, 2
  ld32 $m3, $m0, 1
  brnz $m2, 3f
  runall $m1, $m0, 0
  sync TEXCH_SYNCZONE_LOCAL
1:
  ld32 $m4, $m3, 5 // collects
  sync TEXCH_SYNCZONE_LOCAL
  st32 $m4, $m3, 6
  br $lr
3:
  shr $m2, $m2, 1
  runall $m1, $m0, 0
  brz $m2, 1b
  runall $m1, $m0, 0 // again
.worker
2:
  ld32 $out, $mvertex_base, 1
  GET_ID
  add $m4, $id, 1
  stm32 $m4, $out, $id // produces
  // The first worker leaves the supervisor its turns.
  brz $id, 5f
  setzi $m4, 9
4:
  brnzdec $m4, 4b
5:
  exitz $mzero

.supervisor
SYMBOL Leave
  setzi $m1, 2f
  ld32 $m2, $m0, 2
  runall $m1, $m0, 0
  brnz $m2, 1f
  sync TEXCH_SYNCZONE_LOCAL
1:
  br $lr // leaves
.worker
2:
  setzi $m4, 9
3:
  GET_ID
  brz $id, 4f
  brnzdec $m4, 3b
4:
  exitz $mzero

// Starts eight workers one by one, each with a word of `out` as its state.
.supervisor
SYMBOL Queue
  ld32 $m2, $m0, 1
  setzi $m3, TMEM_REGION0_BASE_ADDR
  sub $m2, $m2, $m3
  setzi $m1, 1f
  .irp word, 0, 1, 2, 3, 4, 5, 6, 7
    run $m1, $m2, \word
  .endr
  sync TEXCH_SYNCZONE_LOCAL
  br $lr
.worker
1:
  GET_ID
  st32 $id, $mvertex_base, 0
  setzi $m4, 50
2:
  brnzdec $m4, 2b
  exitz $mzero

.supervisor
SYMBOL SetMode
  setzi $m1, 1 << CSR_S_FP_ICTL__ESR__SHIFT
  put $FP_ICTL, $m1
  br $lr

WORKER GetMode
  uget $a0, $FP_CTL
  st32 $a0, $out, $faulty
  exitz $mzero
