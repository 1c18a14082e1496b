// A tile's six workers as coroutines.
//
// Workers take turns only where the code itself says that another may be watching: at a volatile
// or atomic access, or a memory barrier. So a run repeats exactly.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <tilesim/isa/formats.h>

#include "checker.h"
#include "debugger.h"
#include "kept.h"
#include "tiles.h"
#include "traps.h"

struct Task {
  const Job *job;  // Null when the worker is idle.
  jmp_buf resume;
};

static Task tasks[workers];
static tilesim::isa::Unit units[workers];
static jmp_buf scheduler;
static u64 load_generators[workers][2] = {{1, 2}};
static u64 (*generators)[2] = load_generators;

static void suspend() {
  test_float_flags();
  judge_pending();
  if (!_setjmp(tasks[worker].resume)) _longjmp(scheduler, 1);
}

static void take_turns() {
  if (job) suspend();
}

static bool is_over(const Job *work) {
  for (const Task &task : tasks) {
    if (task.job == work) return false;
  }
  return true;
}

static void worker_main() {
  for (;;) {
    suspend();
    if (tilesim_is_chosen) await_debugger();
    if (!libraries[job->library].entries[job->entry]((void *)job->object, worker)) {
      judge_pending();
      stop(record_of(Event::Failed), "`compute` returned false");
    }
    tasks[worker].job = nullptr;
    if (!is_checked()) continue;
    report_stack();
    if (is_over(job)) find_kept_pointers();
  }
}

// The request's mode, as FP_CTL holds it.
static u32 requested_control() {
  using namespace tilesim::isa;
  const u64 mode = request.mode;
  return (mode & Mode::Inv ? 1 << invalid : 0) | (mode & Mode::Div0 ? 1 << division_by_zero : 0) |
         (mode & Mode::Oflo ? 1 << overflow : 0) | (mode & Mode::Esr ? stochastic_rounding : 0) |
         (mode & Mode::Nanoo ? nan_on_overflow : 0);
}

static void reset_unit(unsigned of) {
  units[of] = {};
  units[of].control = resident->initial_control;
  units[of].generator = generators[of];
  units[of].weights = resident->weights;
}

static void start_workers() {
  for (worker = 0; worker < workers; ++worker) {
    reset_unit(worker);  // For the files' constructors.
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = (void *)reserve(stack_size, stack_of(worker));
    context.uc_stack.ss_size = stack_size;
    context.uc_link = nullptr;
    makecontext(&context, worker_main, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
  }
  worker = 0;
}

static void assign(unsigned to, const Job *work) {
  tasks[to].job = work;
  reset_unit(to);
  printed[to] = 0;
}

static void switch_job(const Job *next) {
  if (next == job) return;
  close_windows();
  share_pages();
  job = next;
}

static volatile Progress &progress() { return *table<Progress>(request.progress); }

// Gives the workers turns, starting with `first`, until all have finished.
static void run_tasks(unsigned first) {
  static unsigned idle;  // Static, because a jump back here may not restore registers.
  for (worker = first, idle = 0; idle < workers; worker = (worker + 1) % workers) {
    if (!tasks[worker].job) {
      ++idle;
      continue;
    }
    idle = 0;
    switch_job(tasks[worker].job);
    begin_turn();
    arm_traps(units[worker].control);
    tilesim_is_chosen = job->chosen_workers >> worker & 1;
    progress().job = job->id;
    progress().worker = worker;
    if (!_setjmp(scheduler)) _longjmp(tasks[worker].resume, 1);
  }
  switch_job(nullptr);
}

static void begin_vertices(const Job &first) {
  ++vertex_runs;
  progress().started = first.id;
  enter_tile(first.tile);
  generators = table<u64[2]>(first.generators);
  // A supervisor's own FP_ICTL lasts until the program next sets the mode.
  const u32 control = requested_control();
  if (resident->mode_change == request.mode_changes && resident->mode == control) return;
  resident->mode_change = request.mode_changes;
  resident->initial_control = resident->mode = control;
}

// Runs a `MultiVertex`, a supervisor, or as many single-worker vertices as run at once on a tile.
static const Job *run_together(const Job *first, const Job *end) {
  using namespace tilesim::detail;
  begin_vertices(*first);
  const Job *next = first + 1;
  if (first->kind == all_workers) {
    for (unsigned i = 0; i < workers; ++i) assign(i, first);
  } else {
    assign(first->first_worker, first);
    while (first->kind == one_worker && next < end && next->tile == first->tile &&
           next->kind == one_worker && !next->code && !tasks[next->first_worker].job) {
      assign(next->first_worker, next);
      ++next;
    }
  }
  begin_checking(*first);
  run_tasks(first->first_worker);
  send_findings();
  // If another runner stops, this one is killed, and what it said before must not be lost.
  flush_outbox();
  return next;
}
