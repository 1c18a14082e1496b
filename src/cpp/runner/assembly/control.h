// The instructions that branch, and that start, end and wait for workers.
#pragma once

#include "marks.h"

static void jump(Registers &r, Op &op) { r.next = word(r, op, 0); }

template <bool (*Holds)(int32_t)> static void branch_if(Registers &r, Op &op) {
  if (Holds(word(r, op, 0))) r.next = word(r, op, 1);
}
constexpr bool is_zero(int32_t x) { return x == 0; }
constexpr bool is_not_zero(int32_t x) { return x != 0; }
constexpr bool is_negative(int32_t x) { return x < 0; }
constexpr bool is_not_negative(int32_t x) { return x >= 0; }

static void count_down(Registers &r, Op &op) {
  const u32 count = word(r, op, 0);
  if (!count) return;
  write(r, op.operands[0], count - 1);
  r.next = word(r, op, 1);
}

static void call(Registers &r, Op &op) {
  write(r, op.operands[0], r.next);
  r.next = word(r, op, 1);
}

// The interpreter runs the body once this bundle is over.
static void begin_repeat(Registers &r, Op &op) {
  r.repeats = word(r, op, 0);
  r.body = word(r, op, 1) + 1;
}

static void move_if(Registers &r, Op &op) {
  if (word(r, op, 1)) write(r, op.operands[0], word(r, op, 2));
}

static void copy_word(Registers &r, Op &op) { write(r, op.operands[0], word(r, op, 1)); }

static void do_nothing(Registers &, Op &) {}

static void raise_trap(Registers &r, Op &op) {
  fail(Event::Failed, "the codelet reached `trap %u`", word(r, op, 0));
}

// A worker issues in every sixth cycle, and the supervisor waits as long for a result.
constexpr u64 round_cycles = workers;

// The scheduler takes only an assembly vertex's seven contexts in turn.
static void refuse_inline(const char *what) {
  if (is_inline) fail(Event::Refused, "inline assembly that %s", what);
}

static bool any_worker_runs() {
  for (unsigned i = 0; i < workers; ++i) {
    if (contexts[i].is_running) return true;
  }
  return false;
}

// For the rule for races: all that `earlier` has done comes before what `later` does next.
static void order(unsigned earlier, unsigned later) {
  if (!follows_races) return;
  judge_pending();
  clocks[earlier].of[earlier] = turn;
  clocks[later].join(clocks[earlier]);
  begin_turn();
}

// A worker's registers last from one launch to the next.
static void launch(unsigned id, u32 entry, u32 state, u64 earliest) {
  Context &own = contexts[id];
  own.next = entry;
  own.is_running = true;
  own.cycle = own.first_cycle =
      earliest + (id + round_cycles - earliest % round_cycles) % round_cycles;
  set_register(own, VERTEX_BASE_SLOT, state);
  own.unit->control = resident->initial_control;
  own.unit->status = 0;
  own.fp8_format = resident->fp8_format, own.fp8_scale = resident->fp8_scale;
}

// Whether this is the real pass. The twin's only looks at the operands.
static bool begins_launch(const Registers &r, const Op &op) {
  refuse_inline("starts workers");
  if (r.is_twin) {
    if (word(r, op, 0) != word(*context, op, 0) || word(r, op, 1) != word(*context, op, 1))
      report_use(sources.any);
    return false;
  }
  if (word(r, op, 1) % 4)
    fail(Event::Failed, "a worker's state must be aligned to 4 bytes, but is at %#x",
         word(r, op, 1));
  return true;
}

static void run_all(Registers &r, Op &op) {
  if (!begins_launch(r, op)) return;
  if (any_worker_runs())
    fail(Event::Failed, "`runall` finds a worker still running; `sync` before it");
  for (unsigned i = 0; i < workers; ++i) {
    order(SUPERVISOR, i);
    launch(i, word(r, op, 0), word(r, op, 1) + 4 * i * word(r, op, 2),
           supervisor.cycle + round_cycles);
  }
}

// It takes the lowest idle worker. Grade: a rule.
static void run_one(Registers &r, Op &op) {
  if (!begins_launch(r, op)) return;
  for (unsigned i = 0; i < workers; ++i) {
    if (contexts[i].is_running) continue;
    order(SUPERVISOR, i);
    return launch(i, word(r, op, 0), word(r, op, 1) + 4 * word(r, op, 2) + TILE_BEGIN,
                  supervisor.cycle + round_cycles);
  }
  supervisor.waiting = Waiting::for_any_worker;
  supervisor.next = op.address;
}

static void join_workers() {
  for (unsigned i = 0; i < workers; ++i) order(i, SUPERVISOR);
}

static void wait_for_workers(Registers &r, Op &) {
  if (r.is_twin || is_inline) return;
  if (any_worker_runs()) supervisor.waiting = Waiting::for_all_workers;
  else join_workers();
}

// The condition is only a status. Grade: a rule.
static void exit_worker(Registers &r, Op &) {
  refuse_inline("ends a worker");
  if (r.is_twin) return;
  context->is_running = false;
  context->last_cycle = context->cycle;
  if (supervisor.waiting == Waiting::for_any_worker) {
    supervisor.waiting = Waiting::for_nothing;
  } else if (supervisor.waiting == Waiting::for_all_workers && !any_worker_runs()) {
    supervisor.waiting = Waiting::for_nothing;
    supervisor.cycle = context->cycle + round_cycles;
    join_workers();
  }
}
