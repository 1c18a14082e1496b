// Issues a context's next instruction or bundle.
#pragma once

#include "code.h"
#include "counts.h"

ALWAYS_INLINE void commit(Registers &r, const Operand &result) {
  u32 *to = r.slots + result.to;
  if (result.count == 2) memcpy(to, r.slots + result_slot, sizeof(Pair));
  else if (result.count == 1) *to = r.slots[result_slot];
  else if (result.count) memcpy(to, r.slots + result_slot, sizeof(Quad));
}

ALWAYS_INLINE void run_op(Registers &r, Op &op) {
  issuing = &op;
  op.run(r, op);
}

ALWAYS_INLINE void run_bundle(Registers &r, Op *halves) {
  run_op(r, halves[1]);
  run_op(r, halves[0]);
  commit(r, halves[1].result);
}

// The same under the checker or a trace.
NEVER_INLINE void run_watched(Op &op) {
  const auto run_half = [](Op &half) {
    issuing = &half;
    if (is_checked()) run_checked(half);
    else half.run(*context, half);
  };
  const auto run = [&] {
    if (op.is_bundled) run_half((&op)[1]);
    run_half(op);
    if (!op.is_bundled) return;
    commit(*context, (&op)[1].result);
    if (is_checked()) commit_twin((&op)[1].result);
  };
  if (!is_traced()) return run();
  const Traced before;
  run();
  trace(op, context->cycle, before);
}

// A loop of one paced bundle is the commonest in fast code. While its addresses stay inside their
// ports, they need not be unpacked and tested on every pass. Gives the passes that are left.
template <class Form> static u32 stream(Registers &r, Op *halves, u32 passes) {
  Op &main = halves[0], &aux = halves[1];
  Packed packed = Packed::of(read<Pair>(r, main.operands[Form::pair]));
  const u32 pair = main.operands[Form::pair].from, strides = main.operands[Form::pair + 1].from;
  if (pair >= AUX_SLOT || strides - pair < 2) return passes;

  u8 *hosts[Form::accesses];
  int32_t steps[Form::accesses];
  u32 safe = passes;
  for (unsigned i = 0; i < Form::accesses; ++i) {
    const Port &port = main.ports[Form::address_of(i)];
    const u32 address = packed.addresses[Form::address_of(i)];
    if (!reaches<Pair>(port, address)) return passes;
    hosts[i] = port.host + (address - port.begin);
    steps[i] = Form::step(r, main, i);
    const u32 place = (address - port.begin) / sizeof(Pair), stride = abs(steps[i]) / sizeof(Pair);
    const u32 room = steps[i] < 0 ? place : port.places - 1 - place;
    if (stride && room / stride + 1 < safe) safe = room / stride + 1;
  }

  constexpr unsigned loads = Form::load_count;
  u32 *const first = r.slots + Form::slot_of(main, 0), *const second =
                                                           r.slots + Form::slot_of(main, 1);
  const u32 *const source = r.slots + Form::source(main).from;
  const Operand result = aux.result;
  const Handler run_aux = aux.run;
  issuing = &aux;
  for (u32 pass = 0; pass < safe; ++pass) {
    run_aux(r, aux);
    Pair values[2];
    for (unsigned i = 0; i < loads; ++i) values[i] = *(Pair *)hosts[i];
    if constexpr (Form::accesses > loads) *(Pair *)hosts[loads] = *(Pair *)source;
    if constexpr (loads > 0) *(Pair *)first = values[0];
    if constexpr (loads > 1) *(Pair *)second = values[1];
    commit(r, result);
    for (unsigned i = 0; i < Form::accesses; ++i) hosts[i] += steps[i];
  }
  for (unsigned i = 0; i < Form::accesses; ++i)
    packed.addresses[Form::address_of(i)] += safe * steps[i];
  write(r, main.operands[Form::pair], packed.pair());
  return passes - safe;
}

using Streamer = u32 (*)(Registers &, Op *, u32);

static Streamer streamer_of(const Op &op) {
  if (op.run == Paced<2, true>::run) return stream<Paced<2, true>>;
  if (op.run == Paced<2, false>::run) return stream<Paced<2, false>>;
  if (op.run == Paced<1, true>::run) return stream<Paced<1, true>>;
  return op.run == Paced<0, true>::run ? stream<Paced<0, true>> : nullptr;
}

// Runs all the passes of a `rpt` at once. No branch can be among them, so they cannot be waiting
// for another context, and only a race could tell that the others stand still meanwhile.
static void repeat(Context &own, bool is_watched) {
  const u32 passes = own.repeats, bundles = std::exchange(own.body, 0);
  if (passes > code->header.max_repeats) {
    fail(Event::Failed, "`rpt` counts at most %u passes, not %u", u32(code->header.max_repeats),
         passes);
  }
  Op *const first = &op_at(own.next), *const end = &op_at(own.next + 8 * bundles - 4) + 1;
  own.next += 8 * bundles;
  u64 pass_cycles = 0;
  for (Op *op = first; op < end; op += 2) {
    pass_cycles += op->turns * round_cycles;
    if (counts_cycles()) count(*op, passes, passes * op->turns * round_cycles);
  }
  if (is_watched) {
    for (u32 pass = 0; pass < passes; ++pass) {
      for (Op *op = first; op < end; op += 2)
        run_watched(*op), own.cycle += op->turns * round_cycles;
    }
    return;
  }
  const Streamer streamer = bundles == 1 ? streamer_of(*first) : nullptr;
  for (u32 left = passes; left;) {
    for (Op *op = first; op < end; op += 2) run_bundle(own, op);
    if (--left && streamer) left = streamer(own, first, left);
  }
  own.cycle += passes * pass_cycles;
}

// Gives the instruction. A worker's `cycle` moves on to its next turn; the supervisor's does not.
ALWAYS_INLINE Op &issue(Context &own) {
  Op &op = op_at(own.next);
  if (op.ends_bundle)
    fail(Event::Failed, "the code goes on at %#x, in the middle of a bundle", own.next);
  own.next += op.is_bundled ? 8 : 4;
  const bool is_watched = is_checked() || job->traced;
  if (is_watched) run_watched(op);
  else if (op.is_bundled) run_bundle(own, &op);
  else run_op(own, op);
  if (&own == &supervisor) return op;
  own.cycle += op.turns * round_cycles;
  if (counts_cycles()) count(op, 1, op.turns * round_cycles);
  if (own.body) repeat(own, is_watched);
  return op;
}

// As a context is at the start of a vertex. A supervisor has a unit only for integer arithmetic.
static void reset_context(Context &own, Unit *unit) {
  static Unit unused;
  own = {};
  own.unit = unit ? unit : &unused;
  unused.generator = load_generators[0];
  own.slots[WORKER_BASE_SLOT] = stack_top(id_of(own));
  memset(private_memory + id_of(own) * private_stride, 0, stack_bytes + scratch_bytes);
  if (is_checked()) mark_unset(own);
}

static void unmark_weights() {
  memcpy(twin_weights, resident->weights, sizeof twin_weights);
  has_weight_marks = false;
}
