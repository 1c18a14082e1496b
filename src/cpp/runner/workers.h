// A tile's six workers as coroutines, and the calls that a running worker can make.
//
// Workers take turns only where the code itself says that another may be watching: at a volatile
// or atomic access, or a memory barrier. So a run repeats exactly.
#pragma once

// Far more than a tile has, since a host's frames are larger. Unmapped gaps lie between the stacks.
constexpr u64 stack_size = 2 << 20, stack_stride = 16 << 20, stacks_base = 0x8000000;
constexpr u64 stack_of(unsigned worker) {
  return stacks_base + (worker + 1) * stack_stride - stack_size;
}
static_assert(stack_of(workers) + stack_size <= arena_base);

struct Task {
  const Job *job;  // Null when the worker is idle.
  jmp_buf resume;
};

static Task tasks[workers];
static tilesim::detail::Accumulators accumulators[workers];
static jmp_buf scheduler;
static u64 load_generators[workers][2] = {{1, 2}};
static u64 (*generators)[2] = load_generators;
static u64 *cycles = &load_generators[1][0];

static void settle_pending_races();
static void forget_spans();

static void suspend() {
  settle_pending_races();
  if (!_setjmp(tasks[worker].resume)) _longjmp(scheduler, 1);
}

static void worker_main() {
  for (;;) {
    suspend();
    if (!libraries[job->library].entries[job->entry](job->object, worker)) {
      stop(record_of(failed), "`compute` returned false");
    }
    tasks[worker].job = nullptr;
  }
}

static void start_workers() {
  for (worker = 0; worker < workers; ++worker) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = reserve(stack_size, stack_of(worker));
    context.uc_stack.ss_size = stack_size;
    context.uc_link = nullptr;
    makecontext(&context, worker_main, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
  }
  worker = 0;
}

static void assign(unsigned to, const Job *work) {
  tasks[to].job = work;
  accumulators[to] = {};
  printed[to] = 0;
}

// Gives the workers turns, starting with `first`, until all have finished.
static void run_tasks(unsigned first) {
  static unsigned idle;  // Static, because a jump back here may not restore registers.
  for (worker = first, idle = 0; idle < workers; worker = (worker + 1) % workers) {
    if (!tasks[worker].job) {
      ++idle;
      continue;
    }
    idle = 0;
    if (job != tasks[worker].job) forget_spans();
    job = tasks[worker].job;
    request.progress->job = job->id;
    request.progress->worker = worker;
    if (!_setjmp(scheduler)) _longjmp(tasks[worker].resume, 1);
  }
}

static void take_turns() {
  if (job) suspend();
}

static u64 rotl(u64 x, int by) { return x << by | x >> (64 - by); }

static u64 step(u64 &s0, u64 &s1) {
  const u64 both = s0 & s1, either = s0 ^ s1;
  s0 = rotl(s0, 55) ^ either ^ either << 14;
  s1 = rotl(either, 36);
  return either ^ (rotl(both, 1) | rotl(both, 2));
}

// The `detail` of a `float_trap`.
enum Trap : u64 { invalid_operation, division_by_zero, overflow };

[[noreturn]] static void trap(Trap which, u64 exact = 0) {
  Record record = record_of(float_trap);
  record.detail = which;
  stop(record, "", exact);
}

// Flushes f32 subnormals, as the chip does, and arms the traps that the mode asks for.
static void set_float_mode() {
  fesetenv(FE_DFL_ENV);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(u64(1) << 24));
#endif
  const u64 mode = request.mode;
  feenableexcept((mode & inv ? FE_INVALID : 0) | (mode & div0 ? FE_DIVBYZERO : 0) |
                 (mode & oflo ? FE_OVERFLOW : 0));
}

extern "C" {

tilesim::detail::Draw tilesim_draw() {
  u64 s0 = generators[worker][0], s1 = generators[worker][1];
  const tilesim::detail::Draw draw{step(s0, s1), step(s0, s1)};
  generators[worker][0] = s0;
  generators[worker][1] = s1;
  return draw;
}

uint16_t tilesim_round(double exact, int random) {
  using namespace tilesim::detail;
  if (__builtin_isfinite(exact)) {
    const u32 magnitude = half_magnitude(exact, random);
    if (magnitude > half_largest && request.mode & oflo) trap(overflow);
    if (magnitude <= half_largest || !(request.mode & nanoo))
      return half_with_sign(magnitude, exact);
  }
  if (request.mode & inv) trap(invalid_operation);
  return half_nan;
}

bool tilesim_stochastic() { return request.mode & esr; }
tilesim::detail::Accumulators *tilesim_accumulators() { return &accumulators[worker]; }
unsigned tilesim_tile() { return job ? job->tile : 0; }
unsigned tilesim_worker() { return worker; }
bool tilesim_is_worker() { return !job || job->kind != tilesim::detail::supervisor; }
uint64_t tilesim_cycles() { return *cycles += workers; }

void tilesim_refuse(const unsigned *site) {
  Record record = record_of(refused);
  record.detail = *site;
  record.other_code = code_address(u64(site));
  stop(record);
}

// For a file that declares `printf` itself, and so has its declaration renamed too.
int tilesim_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int count = vprintf(format, arguments);
  va_end(arguments);
  return count;
}

void __assert_fail(const char *condition, const char *, unsigned, const char *) noexcept {
  char message[1024];
  snprintf(message, sizeof message, "the assertion `%s` failed", condition);
  stop(record_of(failed), message);
}

void __ubsan_handle_missing_return(void *) {
  stop(record_of(failed), "a function that must return a value reached its end");
}

}  // extern "C"
