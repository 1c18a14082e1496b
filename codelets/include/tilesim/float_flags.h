// Stops a codelet at a floating-point exception on Arm, where most processors only set a flag.
//
// Assembler macros put a test of the flags after each instruction that can set one, and after each
// call, so that the finding has the line that a trap would have. The compiler is told to leave x15
// and x18 to the test, which changes no condition code. The runner's traps.h has the other half.
#pragma once

#if defined(TILESIM_TRAPS) && defined(__aarch64__)

// A macro cannot use the instruction that it hides, so it removes itself for the moment. The tests
// make the code longer than the compiler reckons, so the branches of least reach get a longer form.
__asm__(
    ".macro tilesim_test_after name\n"
    "  .macro \\name operands:vararg\n"
    "    .purgem \\name\n"
    "    \\name \\operands\n"
    "    mrs x18, fpsr\n"
    "    adrp x15, :got:tilesim_traps\n"
    "    ldr x15, [x15, :got_lo12:tilesim_traps]\n"
    "    ldr w15, [x15]\n"
    "    and w15, w15, w18\n"
    "    cbz w15, . + 8\n"
    "    brk 0xf7\n"
    "    tilesim_test_after \\name\n"
    "  .endm\n"
    ".endm\n"
    ".irp name, bl, blr, fadd, faddp, fsub, fabd, fmul, fnmul, fdiv, fsqrt, fmadd, fmsub, fnmadd,"
    "  fnmsub, fmla, fmls, fcmp, fcmpe, fccmp, fccmpe, fcmeq, fcmge, fcmgt, fcmle, fcmlt, facge,"
    "  facgt, fmax, fmin, fmaxnm, fminnm, fcvt, fcvtl, fcvtl2, fcvtn, fcvtn2, fcvtzs, fcvtzu,"
    "  fcvtas, fcvtau, fcvtms, fcvtmu, fcvtps, fcvtpu, frinta, frinti, frintm, frintp, frintx,"
    "  frintz\n"
    "  tilesim_test_after \\name\n"
    ".endr\n"
    ".macro tilesim_lengthen name, opposite\n"
    "  .macro \\name source, bit, target\n"
    "    .purgem \\opposite\n"
    "    \\opposite \\source, \\bit, . + 8\n"
    "    b \\target\n"
    "    tilesim_lengthen \\opposite, \\name\n"
    "  .endm\n"
    ".endm\n"
    "tilesim_lengthen tbz, tbnz\n"
    "tilesim_lengthen tbnz, tbz\n");

#endif
