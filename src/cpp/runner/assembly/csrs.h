// The control and status registers.
#pragma once

#include "marks.h"

namespace csr {
// Both kinds of context have these.
enum : u32 { pc = 0, count_low = 96, count_high };
// A worker's, by `get`.
enum : u32 { wsr = 1, vertex_base, worker_base, repeat_count, repeat_first, repeat_end };
// A worker's, by `uget` and `uput`.
enum : u32 { fp_sts, fp_clr, fp_ctl, prng_0_0, prng_1_1 = 6, prng_seed, tas, fp_nfmt, fp_scl };
// The supervisor's.
enum : u32 { cr = 2, tile_id, fp_ictl = 32, fp_infmt = 49, fp_iscl = 51, cccsload = 80 };

constexpr u32 exceptions = 7, zero_accumulators = 8, zero_weights = 4;
constexpr u32 control_bits = exceptions | tilesim::isa::rounding_mode |
                             tilesim::isa::stochastic_rounding | tilesim::isa::nan_on_overflow;
}  // namespace csr

[[noreturn]] static void refuse_csr(const char *mnemonic, u32 index) {
  fail(Event::Refused, "`%s` of a %s's register %u", mnemonic,
       context == &supervisor ? "supervisor" : "worker", index);
}

static u32 workers_csr(u32 index) {
  switch (index) {
    case csr::wsr: return id_of(*context);
    case csr::vertex_base: return context->slots[VERTEX_BASE_SLOT];
    case csr::worker_base: return context->slots[WORKER_BASE_SLOT];
    // `get` cannot be part of a loop.
    case csr::repeat_count:
    case csr::repeat_first:
    case csr::repeat_end: return 0;
  }
  refuse_csr("get", index);
}

static u32 supervisors_csr(const Registers &r, u32 index) {
  switch (index) {
    case csr::cr: return 0;
    case csr::tile_id: return job->tile;
    case csr::fp_ictl: return resident->initial_control;
    case csr::fp_infmt: return resident->fp8_format;
    case csr::fp_iscl: return resident->fp8_scale;
    case csr::cccsload: return r.weights_address;
  }
  refuse_csr("get", index);
}

static void get(Registers &r, Op &op) {
  const u32 index = u8(word(r, op, 1));
  const u64 cycles = resident->cycles + context->cycle;
  const u32 value = index == csr::pc           ? op.address
                    : index == csr::count_low  ? u32(cycles)
                    : index == csr::count_high ? u32(cycles >> 32)
                    : context == &supervisor   ? supervisors_csr(r, index)
                                               : workers_csr(index);
  write(r, op.operands[0], value);
}

static void put(Registers &r, Op &op) {
  const u32 index = u8(word(r, op, 0)), value = word(r, op, 1);
  if (context != &supervisor) refuse_csr("put", index);
  if (index == csr::cccsload) {
    r.weights_address = value;
  } else if (index == csr::cr) {
    if (value & csr::zero_weights)
      memset(r.is_twin ? twin_weights : resident->weights, 0, sizeof twin_weights);
  } else if (r.is_twin) {
    if (value != word(*context, op, 1)) report_use(sources.any);
  } else if (index == csr::fp_ictl) {
    resident->initial_control = value & csr::control_bits;
  } else if (index == csr::fp_infmt) {
    resident->fp8_format = value;
  } else if (index == csr::fp_iscl) {
    resident->fp8_scale = value;
  } else {
    refuse_csr("put", index);
  }
}

// One of the four 32-bit registers of a worker's generator.
static u32 &generator_word(const Registers &r, u32 index) {
  return ((u32 *)r.unit->generator)[index - csr::prng_0_0];
}

static u32 upper_csr(const Registers &r, u32 index) {
  switch (index) {
    case csr::fp_sts: return r.unit->status;
    case csr::fp_ctl: return r.unit->control;
    case csr::fp_clr:
    case csr::prng_seed: return 0;
    case csr::prng_0_0... csr::prng_1_1: return generator_word(r, index);
    case csr::tas: return r.unit->tas;
    case csr::fp_nfmt: return context->fp8_format;
    case csr::fp_scl: return context->fp8_scale;
  }
  refuse_csr("uget", index);
}

static void get_upper(Registers &r, Op &op) {
  write(r, op.operands[0], upper_csr(r, u8(word(r, op, 1))));
}

static void put_upper(Registers &r, Op &op) {
  const u32 index = u8(word(r, op, 0)), value = word(r, op, 1);
  Unit &unit = *r.unit;
  switch (index) {
    case csr::fp_clr:
      unit.status &= ~(value & csr::exceptions);
      if (value & csr::zero_accumulators) memset(unit.accumulators, 0, sizeof unit.accumulators);
      return;
    case csr::fp_ctl:
      unit.control = value & csr::control_bits;
      if (r.is_twin && unit.control != context->unit->control) report_use(sources.any);
      return;
    case csr::prng_0_0... csr::prng_1_1: generator_word(r, index) = value; break;
    case csr::prng_seed:
      // Grade: chip.
      unit.generator[0] = value | u64(~value) << 32;
      unit.generator[1] = (value << 13 | ~value >> 19) | u64(~value << 13 | value >> 19) << 32;
      break;
    case csr::tas: unit.tas = value; return;
    case csr::fp_nfmt: context->fp8_format = word(*context, op, 1); return;
    case csr::fp_scl: context->fp8_scale = word(*context, op, 1); return;
    default: refuse_csr("uput", index);
  }
  // The generator outlasts the vertex.
  if (r.is_twin && value != word(*context, op, 1)) {
    report_use(sources.any);
    memcpy(unit.generator, context->unit->generator, 2 * sizeof(u64));
  }
}
