// How assembly tells the chip's linker its use of the stack. Stacks here have a fixed size.
#pragma once

#ifdef __ASSEMBLER__
#define FUNCTION_IS_WORKER "ax"
#define FUNCTION_IS_SUPERVISOR "ax"
// clang-format off
.macro DEF_STACK_USAGE arguments:vararg
.endm
.macro DEF_STACK_SIZE_OWN arguments:vararg
.endm
.macro DEF_FUNC_CALL_PTRS arguments:vararg
.endm
// clang-format on
#endif
