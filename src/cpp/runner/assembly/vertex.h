// Runs a vertex that is all assembly: its contexts issue in the order of their cycles.
//
// Cycle `t` is worker `t % 6`'s while that worker runs, and otherwise the supervisor's.
#pragma once

#include "issue.h"

// Where the supervisor returns to.
constexpr u32 return_address = 0x800;
constexpr unsigned first_argument = 0, link_register = 10, stack_pointer = 11;

// The cycle from which each of the supervisor's registers can be read.
static u64 ready[AUX_SLOT];

static bool is_workers(u64 cycle) {
  const Context &owner = contexts[cycle % round_cycles];
  return cycle >= owner.first_cycle && (owner.is_running || cycle < owner.cycle);
}

// The first cycle from `now` on in which the supervisor can issue, as far as is known yet.
static u64 supervisors_turn(u64 now) {
  if (!supervisor.is_running || supervisor.waiting != Waiting::for_nothing) return NONE;
  u64 cycle = supervisor.cycle > now ? supervisor.cycle : now;
  for (u64 reads = main_registers(op_at(supervisor.next), false); reads; reads &= reads - 1) {
    if (ready[__builtin_ctzll(reads)] > cycle) cycle = ready[__builtin_ctzll(reads)];
  }
  for (const u64 end = cycle + round_cycles; cycle < end; ++cycle) {
    if (!is_workers(cycle)) return cycle;
  }
  return NONE;
}

static void issue_supervisor(u64 cycle) {
  const u64 stalled = any_worker_runs() ? 0 : cycle - supervisor.cycle;
  supervisor.cycle = supervisor.last_cycle = cycle;
  Op &op = issue(supervisor);
  for (u64 writes = main_registers(op, true); writes; writes &= writes - 1)
    ready[__builtin_ctzll(writes)] = cycle + round_cycles;
  // Grade: inferred.
  const bool is_taken = op.kind == Class::branch &&
                        (op.run == jump || op.run == call || supervisor.next != op.address + 4);
  const u64 cycles = is_taken || op.run == get || op.run == put ? round_cycles : 1;
  supervisor.cycle += cycles;
  if (counts_cycles()) count(op, supervisor.next != op.address || is_taken, stalled + cycles);
  if (supervisor.next != return_address) return;
  if (any_worker_runs())
    fail(Event::Failed, "the supervisor returns while a worker is still running; `sync` before it");
  supervisor.is_running = false;
}

static void switch_context(Context &next) {
  if (context == &next) return;
  if (follows_races) judge_pending();
  context = &next;
  worker = id_of(next);
  if (follows_races) begin_turn();
}

// Gives the cycle after the last in which a context issued.
static u64 run_contexts() {
  for (u64 now = 0;;) {
    Context *next = &supervisor;
    u64 cycle = supervisors_turn(now);
    for (Context *own = contexts; own < contexts + workers; ++own) {
      if (own->is_running && own->cycle < cycle) next = own, cycle = own->cycle;
    }
    if (cycle == NONE) return now;
    switch_context(*next);
    if (next == &supervisor) issue_supervisor(cycle);
    else issue(*next);
    now = cycle + 1;
  }
}

static List<Code *> linked_code;

static Code &code_of(const Job &work) {
  while (linked_code.count < work.code) linked_code.add(nullptr);
  Code *&own = linked_code[work.code - 1];
  if (own) return *own;
  Record record = record_of(Event::NeedsCode);
  record.detail = work.code;
  is_inline = false;
  return *(own = ask_for_code(record, "", 0));
}

static void start_contexts(const Job &work) {
  using namespace tilesim::detail;
  const bool has_supervisor = work.kind == Kind::supervisor;
  for (unsigned i = 0; i < workers; ++i) {
    // Only its timing is looked at.
    contexts[i].is_running = false, contexts[i].cycle = 0;
    if (work.kind == one_worker && i != work.first_worker) continue;
    reset_unit(i);
    reset_context(contexts[i], &units[i]);
    printed[i] = 0;
    if (!has_supervisor) launch(i, work.entry, work.state, 0);
  }
  if (!has_supervisor) return;
  Context &own = contexts[SUPERVISOR];
  reset_context(own, nullptr);
  printed[SUPERVISOR] = 0;
  memset(ready, 0, sizeof ready);
  own.next = work.entry, own.is_running = true;
  set_register(own, first_argument, work.state);
  set_register(own, link_register, return_address);
  set_register(own, stack_pointer, stack_top(SUPERVISOR));
}

static const Job *run_assembly(const Job *work, const Job *) {
  begin_vertices(*work);
  switch_job(work);
  progress().job = work->id;
  progress().worker = worker = work->first_worker;
  is_inline = false, context = nullptr;
  arm_traps(0);
  enter_space(spaces[0]);
  lay_out();
  enter_code(code_of(*work));
  begin_checking(*work);
  unmark_weights();
  start_contexts(*work);

  u64 cycles = run_contexts();
  // A worker's last instruction takes a whole round, like its others.
  if (work->kind != tilesim::detail::supervisor)
    cycles = (cycles + round_cycles - 1) / round_cycles * round_cycles;
  resident->cycles += cycles;
  if (follows_races) judge_pending();
  report_primed();
  issuing = nullptr;
  report_cycles(work->id, cycles, false);
  send_findings();
  switch_job(nullptr);
  flush_outbox();
  worker = 0;
  return work + 1;
}
