// Asks tilesim for assembled code, and decodes it.
#pragma once

#include <sys/socket.h>

#include "mnemonics.h"

// The linked `.S` files of some codelets, or one `asm` statement.
struct Code {
  CodeHeader header;
  u8 *bytes;
  Op *ops;  // One for each word, whether it is an instruction or not.
  // For each tile, its own copy of the bytes from `header.writable` on.
  List<u8 *> variables;

  u32 end() const { return header.base + header.size; }
  u32 variable_bytes() const { return end() - header.writable; }
};

static Code *code;

static void not_an_instruction(Registers &, Op &op) {
  fail(Event::Failed, "the code runs into the data at %#x", op.address);
}

// The source that has a broadcast is the first.
static void broadcast_and_run(Registers &r, Op &op) {
  Operand &source = op.operands[op.unread & 1];
  const u32 bits = r.slots[source.from];
  const u32 half = source.broadcast == Spread::High ? bits >> 16 : u16(bits);
  for (unsigned i = 0; i < 4; ++i)
    r.slots[spread_slot + i] = source.broadcast == Spread::Word ? bits : half << 16 | half;
  const u8 from = std::exchange(source.from, spread_slot);
  op.after_broadcast(r, op);
  source.from = from;
}

static void decode(Op &op, const Assembled &instruction, const Mnemonic &mnemonic) {
  if (strlen(mnemonic.roles) != instruction.operand_count)
    fail(Event::CannotLoad, "the assembler and the runner disagree on `%s`", mnemonic.name);
  op.run = mnemonic.run, op.kind = mnemonic.kind, op.turns = mnemonic.turns;
  op.is_bundled = instruction.is_bundled;
  op.operand_count = instruction.operand_count;
  memcpy(op.operands, instruction.operands, sizeof op.operands);
  for (unsigned i = 0; i < op.operand_count; ++i) {
    op.written |= (mnemonic.roles[i] != 'r') << i;
    op.unread |= (mnemonic.roles[i] == 'w') << i;
    if (op.operands[i].broadcast) op.after_broadcast = std::exchange(op.run, broadcast_and_run);
  }
}

// Both halves of a bundle read before either writes, so the aux half's result is held back.
static void bundle(Op &main, Op &aux) {
  main.turns = aux.turns;
  aux.ends_bundle = true;
  if (!(aux.unread & 1)) return;
  aux.result = aux.operands[0];
  aux.operands[0].to = result_slot;
}

// A bit for each of `$m0` to `$m63` that an instruction changes, or that it reads.
static u64 main_registers(const Op &op, bool changed) {
  u64 bits = 0;
  for (unsigned i = 0; i < op.operand_count; ++i) {
    const Operand &operand = op.operands[i];
    const bool counts = changed ? op.written >> i & 1 : !(op.unread >> i & 1);
    const unsigned slot = changed ? operand.to : operand.from;
    if (counts && slot < AUX_SLOT) bits |= ((u64(1) << operand.count) - 1) << slot;
  }
  return bits;
}

// Assembly has no `volatile`. But a short loop that stores nothing, and loads only from addresses
// that it never changes, can only be waiting for another context. Gives whether this is one.
static bool mark_waiting(Op *first, Op *branch) {
  constexpr unsigned longest = 32;
  if (branch - first > longest || branch->run == count_down) return false;
  u64 changed = 0, addresses = 0;
  for (Op *op = first; op <= branch; ++op) {
    if (op->kind == Class::store || op->run == call || op->run == begin_repeat) return false;
    changed |= main_registers(*op, true);
    if (op->kind == Class::load) addresses |= main_registers(*op, false);
  }
  if (changed & addresses) return false;
  bool loads = false;
  for (Op *op = first; op <= branch; ++op) {
    if (op->kind == Class::load) loads = op->is_signal = true;
  }
  return loads;
}

// The store that ends a wait could be any of one word.
static void find_signals(Code &of) {
  Op *const end = of.ops + of.header.size / 4;
  bool waits = false;
  for (Op *op = of.ops; op < end; ++op) {
    if (op->kind != Class::branch || op->run == call || op->run == begin_repeat) continue;
    const Operand &target = op->operands[op->operand_count - 1];
    if (!target.count && target.constant >= of.header.base && target.constant <= op->address)
      waits |= mark_waiting(of.ops + (target.constant - of.header.base) / 4, op);
  }
  // Any statement of a file can end the wait in another.
  for (Op *op = of.ops; op < end && (waits || is_inline); ++op) {
    const Operand &source = op->operands[0];
    const bool is_main = source.from < AUX_SLOT || source.from == ZERO_SLOT;
    if (op->kind == Class::store && source.count == 1 && (is_main || waits)) op->is_signal = true;
  }
}

static void *receive(size_t size) {
  void *bytes = allocated(malloc(size + 1));
  if (size && recv(channel_descriptor, bytes, size, MSG_WAITALL) != ssize_t(size)) _exit(1);
  return bytes;
}

static const Mnemonic &find_mnemonic(const char *name) {
  for (const Mnemonic &mnemonic : mnemonics) {
    if (!strcmp(mnemonic.name, name)) return mnemonic;
  }
  fail(Event::CannotLoad, "the runner lacks `%s`", name);
}

// If tilesim cannot answer, it ends this process.
static Code *ask_for_code(Record record, const char *text, size_t length) {
  send_findings();
  send_record(record, text, length);
  flush_outbox();
  Code &own = *(Code *)allocated(calloc(1, sizeof(Code)));
  const CodeHeader &header = own.header = *(CodeHeader *)receive(sizeof header);
  char *const names = (char *)receive(header.names_size);
  Assembled *const instructions = (Assembled *)receive(header.count * sizeof(Assembled));
  own.bytes = (u8 *)receive(header.size);

  List<const Mnemonic *> named{};
  for (char *name = names; name < names + header.names_size; name += strlen(name) + 1)
    named.add(&find_mnemonic(name));
  const u32 words = header.size / 4;
  own.ops = (Op *)allocated(calloc(words + 1, sizeof(Op)));
  for (u32 i = 0; i < words; ++i) {
    own.ops[i].run = not_an_instruction, own.ops[i].kind = Class::control;
    own.ops[i].address = header.base + 4 * i;
    own.ops[i].code = assembly_codes + header.first_code + i;
  }
  for (Assembled *next = instructions; next < instructions + header.count; ++next) {
    Op &op = own.ops[(next->address - header.base) / 4];
    decode(op, *next, *named[next->name]);
    if (next > instructions && next[-1].is_bundled) bundle((&op)[-1], op);
  }
  find_signals(own);
  free(named.items), free(instructions), free(names);
  return &own;
}

// The running tile's.
static u8 *variables_of(Code &of) {
  const u32 size = of.variable_bytes();
  if (!size) return nullptr;
  while (of.variables.count <= job->tile) of.variables.add(nullptr);
  u8 *&own = of.variables[job->tile];
  if (!own) own = (u8 *)memcpy(allocated(malloc(size)), of.bytes + of.header.size - size, size);
  return own;
}

// Makes this the code that runs, in the current space.
static void enter_code(Code &next) {
  code = &next;
  const u32 base = next.header.base, writable = next.header.writable;
  space->segments[0] = {base, writable - base, next.bytes, true};
  space->segments[1] = {writable, next.variable_bytes(), variables_of(next)};
}

ALWAYS_INLINE Op &op_at(u32 address) {
  const u32 offset = address - code->header.base;
  if (offset % 4 || offset >= code->header.size / 4 * 4)
    fail(Event::Failed, "the code goes on at %#x, where there is no instruction", address);
  return code->ops[offset / 4];
}
