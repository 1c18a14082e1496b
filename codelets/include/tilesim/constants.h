// The tile's constants. TILESIM_ARCH and TILESIM_TILE_BYTES come from the target.
#pragma once

#define CTXT_WORKERS 6

// Grade: source for the C600; inferred for the others.
#if TILESIM_ARCH == 1
#define TMEM_REGION0_BASE_ADDR 0x40000
#define TMEM_REGION1_BASE_ADDR 0x60000
#else
#define TMEM_REGION0_BASE_ADDR 0x4c000
#define TMEM_REGION1_BASE_ADDR 0x80000
#endif
#define TMEM_BASE_ADDR TMEM_REGION0_BASE_ADDR
#define TMEM_SIZE TILESIM_TILE_BYTES

#ifndef TILESIM_FEWER_NAMES

#if TILESIM_ARCH == 1
#define TMEM_ELEMSIZE 0x8000
#define CSR_W_REPEAT_COUNT__VALUE__MASK 0xfff
#else
#define TMEM_ELEMSIZE 0x4000
#define CSR_W_REPEAT_COUNT__VALUE__MASK 0xffff
#endif
#define CSR_W_REPEAT_COUNT__VALUE__SHIFT 0
#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21
#define TMEM_FULL_ADDRESS_MASK 0x1fffff
#define TEXCH_SYNCZONE_LOCAL 2
#define NUM_STRIDE_BITS 10
#define CONV_UNIT_INPUT_LOAD_ELEMS_FLOAT 2
#define CONV_UNIT_INPUT_LOAD_ELEMS_HALF 4
#define TFPU_FP32_TRUE 0xffffffff
#define TFPU_FP32_FALSE 0
#define TFPU_FP16_TRUE 0xffff
#define TFPU_FP16_FALSE 0

// The index of a register that `uget` reads has 256 added. Grade: inferred.
#define CSR_UPPER_MASK 0xff

// The registers' indices and fields, and the flags of instructions, which tilesim generates.
#include "register_names.h"

#endif
