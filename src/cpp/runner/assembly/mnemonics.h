// What each mnemonic does.
#pragma once

#include <utility>

#include <tilesim/isa/all.h>

#include "control.h"
#include "csrs.h"
#include "transfers.h"

// Its operands are those of tilesim's assembler, with aliases resolved.
struct Mnemonic {
  const char *name;
  Handler run;
  Class kind;
  // A letter for each operand: it is read, written, or updated.
  const char *roles;
  u8 turns = 1;
};

// An instruction of tilesim/isa. Its function's type says which registers it takes.
template <auto Function> struct Arithmetic;
template <class Result, class... Source, Result (*Function)(Unit &, Source...)>
struct Arithmetic<Function> {
  static constexpr bool has_result = !std::is_void_v<Result>;

  template <size_t... I>
  static TILESIM_INLINE Result call(Registers &r, const Op &op, std::index_sequence<I...>) {
    return Function(*r.unit, read<Source>(r, op.operands[has_result + I])...);
  }

  static void run(Registers &r, Op &op) {
    constexpr std::index_sequence_for<Source...> sources;
    if constexpr (has_result) write(r, op.operands[0], call(r, op, sources));
    else call(r, op, sources);
  }

  static constexpr char roles[] = {'w', (sizeof(Source), 'r')..., 0};
};

#define ARITHMETIC(name, function, turns)                                                       \
  {name, Arithmetic<tilesim::isa::function>::run, Class::arithmetic,                            \
   Arithmetic<tilesim::isa::function>::roles + !Arithmetic<tilesim::isa::function>::has_result, \
   turns},
#define LOADS(name, ...)                             \
  {name, load_at<__VA_ARGS__>, Class::load, "wrrr"}, \
      {name "step", load_and_step<__VA_ARGS__>, Class::load, "wrur"}

static const Mnemonic mnemonics[] = {
    LOADS("ldz8", Extended<u8>),
    LOADS("lds8", Extended<int8_t>),
    LOADS("ldz16", Extended<u16>),
    LOADS("lds16", Extended<int16_t>),
    LOADS("ldb16", Broadcast<u16>),
    LOADS("ld32", Extended<u32>),
    LOADS("ld64", Extended<Pair>),
    LOADS("ld128", Extended<Quad>),
    {"ldd16b16", load_by_delta<Broadcast<u16>>, Class::load, "wuru"},
    {"ldd16a32", load_by_delta<Extended<u32>>, Class::load, "wuru"},
    {"ldd16a64", load_by_delta<Extended<Pair>>, Class::load, "wuru"},
    {"ld64putcs", load_weights<Pair>, Class::load, "r"},
    {"ld128putcs", load_weights<Quad>, Class::load, "r"},
    {"st32", store_at<u32>, Class::store, "rrrr"},
    {"st64", store_at<Pair>, Class::store, "rrrr"},
    {"st32step", store_and_step<u32>, Class::store, "rrur"},
    {"st64step", store_and_step<Pair>, Class::store, "rrur"},
    {"stm32", store_main, Class::store, "rrr"},
    {"stm32step", store_main_and_step, Class::store, "rur"},
    {"tapack", pack_addresses, Class::arithmetic, "wrrr"},
    {"ld2x64pace", Paced<2, false>::run, Class::load, "wwurr"},
    {"ldst64pace", Paced<1, true>::run, Class::store, "wrurr"},
    {"ld2xst64pace", Paced<2, true>::run, Class::store, "wrurr"},
    {"st64pace", Paced<0, true>::run, Class::store, "rurr"},

    {"br", jump, Class::branch, "r"},
    {"bri", jump, Class::branch, "r"},
    {"brz", branch_if<is_zero>, Class::branch, "rr"},
    {"brnz", branch_if<is_not_zero>, Class::branch, "rr"},
    {"brneg", branch_if<is_negative>, Class::branch, "rr"},
    {"brpos", branch_if<is_not_negative>, Class::branch, "rr"},
    {"brnzdec", count_down, Class::branch, "ur"},
    {"call", call, Class::branch, "wr"},
    {"rpt", begin_repeat, Class::branch, "rr"},
    {"run", run_one, Class::control, "rrr"},
    {"runall", run_all, Class::control, "rrr"},
    {"sync", wait_for_workers, Class::control, "r"},
    {"exitz", exit_worker, Class::control, "r"},
    {"exitnz", exit_worker, Class::control, "r"},
    {"exitneg", exit_worker, Class::control, "r"},
    {"exitpos", exit_worker, Class::control, "r"},
    {"trap", raise_trap, Class::control, "r"},
    {"get", get, Class::control, "wr"},
    {"put", put, Class::control, "rr"},
    {"uget", get_upper, Class::control, "wr"},
    {"uput", put_upper, Class::control, "rr"},

    {"movnz", move_if, Class::arithmetic, "urr"},
    {"atom", copy_word, Class::arithmetic, "wr"},
    {"nop", do_nothing, Class::arithmetic, ""},
    {"fnop", do_nothing, Class::arithmetic, ""},
    TILESIM_INSTRUCTIONS(ARITHMETIC)};

#undef ARITHMETIC
#undef LOADS
