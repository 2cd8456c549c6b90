// Wakers, and blame for locks. The waker is only a lock's last holder, so each release is charged with all the
// waiting that has built up on the lock since the release before it, less the time that it was seen to be free.
#pragma once
#include "../clock/amounts.h"
#include "resources.h"
#include "../stacks/stacks.h"

// Tracing programs may take no lock, so one word holds it all and one atomic addition changes it. Its low bits count
// the waiters. The rest, plus waiters * now, is the time that all waiters ever have waited, modulo 2^48 ns.
#define WAITER_BITS 16
struct lock_account {
  __u64 waiting;
  __u64 charged;
  __u64 created_ns;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __type(key, __u64);
  __type(value, struct lock_account);
} lock_accounts SEC(".maps");

// The resource id of the futex or locked file that a task is waiting for, or 0.
static __always_inline __u64 awaited_lock(struct task_struct *task, enum scratch_owner owner) {
  enum call_shape shape = call_shape_of(task);
  __u64 first = syscall_argument(task, 0), second = syscall_argument(task, 1);
  if (shape == CALL_FUTEX && is_futex_wait(second)) {
    struct scratch *scratch = scratch_for(owner, task);
    identify_futex(scratch, first, second);
    return scratch ? scratch->resource.id : 0;
  }
  if (shape == CALL_FLOCK ||
      (shape == CALL_FCNTL && (second == F_SETLKW || second == F_SETLKW64 || second == F_OFD_SETLKW)))
    return file_resource_id(file_at(address_of(task), first));
  return 0;
}

VERIFIED_ONCE join_waiters(struct thread *thread, __u64 lock_id, __u64 now_ns) {
  struct lock_account *account = bpf_map_lookup_elem(&lock_accounts, &lock_id);
  if (!account) {
    struct lock_account fresh = {.created_ns = now_ns};
    TAKING_MAP_LOCK(bpf_map_update_elem(&lock_accounts, &lock_id, &fresh, BPF_NOEXIST));
    account = bpf_map_lookup_elem(&lock_accounts, &lock_id);
  }
  if (!account || !thread)
    return 0;
  __sync_fetch_and_add(&account->waiting, 1 - (now_ns << WAITER_BITS));
  thread->lock_created_ns = account->created_ns;
  thread->lock_id = lock_id;
  return 0;
}

// Both the waker and the wake-up call this, perhaps on two CPUs. Only the first finds the lock's id.
static __always_inline struct lock_account *leave_waiters(struct thread *thread, __u64 now_ns) {
  __u64 lock_id = __sync_lock_test_and_set(&thread->lock_id, 0);
  struct lock_account *account = lock_id ? bpf_map_lookup_elem(&lock_accounts, &lock_id) : 0;
  // An account that was evicted and made again does not count this thread.
  if (!account || account->created_ns != thread->lock_created_ns)
    return 0;
  __sync_fetch_and_add(&account->waiting, (now_ns << WAITER_BITS) - 1);
  return account;
}

static __always_inline __u64 collect_debt_ns(struct lock_account *account, __u64 now_ns) {
  __u64 waiting = account->waiting, waiters = waiting % (1 << WAITER_BITS);
  __u64 waited = waiting - waiters + (waiters * now_ns << WAITER_BITS);
  __s64 debt = waited - __sync_lock_test_and_set(&account->charged, waited);
  // Debt also builds up while the recording is paused.
  __u64 most_ns = (waiters + 1) * recorded_ns(0, now_ns), debt_ns = debt > 0 ? debt >> WAITER_BITS : 0;
  return debt_ns < most_ns ? debt_ns : most_ns;
}

struct release {
  __u64 lock_id, debt_ns;
};

// Nobody holds a lock while the thread that was woken to take it waits for a CPU, unless another has released it since.
static __always_inline __u64 waited_while_free_ns(struct thread *holder, __u64 lock_id, struct lock_account *account) {
  struct handover *handover = holder ? &holder->handover : 0;
  if (!handover || handover->lock_id != lock_id || handover->charged != account->charged ||
      handover->resumed_ns < handover->released_ns)
    return 0;
  return handover->waiters * (handover->resumed_ns - handover->released_ns);
}

static __always_inline void hand_over(struct thread *holder, struct thread *next, struct lock_account *account,
                                      struct release *release, __u64 now_ns) {
  __u64 free_ns = waited_while_free_ns(holder, release->lock_id, account), debt_ns = collect_debt_ns(account, now_ns);
  release->debt_ns = debt_ns > free_ns ? debt_ns - free_ns : 0;
  // A thread that has not left its CPU yet goes straight on.
  __u64 waiters = next->state == STATE_RUNNING ? 0 : account->waiting % (1 << WAITER_BITS);
  next->handover = (struct handover){release->lock_id, account->charged, waiters, now_ns};
}

// A timer or a signal also ends a lock wait, and is no release. A futex is released only from the futex call.
static __always_inline void settle_lock(struct task_struct *sleeper, struct thread *thread, struct task_struct *waker,
                                        struct release *release, __u64 now_ns) {
  __u64 lock_id = thread->lock_id;
  struct lock_account *account = lock_id ? leave_waiters(thread, now_ns) : 0;
  if (syscall_number(user_registers(waker)) < 0 ||
      (call_shape_of(waker) != CALL_FUTEX && call_shape_of(sleeper) == CALL_FUTEX))
    return;
  release->lock_id = lock_id ?: awaited_lock(sleeper, FOR_WAKERS);
  if (!release->lock_id)
    return;
  if (!account)
    account = bpf_map_lookup_elem(&lock_accounts, &release->lock_id);
  if (account)
    hand_over(thread_of(waker), thread, account, release, now_ns);
  // A wait that began before the profiler came is in no account.
  if (!lock_id && thread->state != STATE_RUNNING)
    release->debt_ns += recorded_ns(thread->wait.start_ns, now_ns);
}

// Runs in the waker's context, which is the only time that its stack can be had.
static __always_inline void record_waking(void *context, struct task_struct *sleeper, struct thread *thread,
                                          __u64 now_ns) {
  struct task_struct *waker = bpf_get_current_task_btf();
  struct release release = {};
  settle_lock(sleeper, thread, waker, &release, now_ns);
  // On a hot lock the sleeper has often not left its CPU yet, and then there is no wait to pair this with.
  __u64 slept_ns = thread->state == STATE_RUNNING ? 0 : now_ns - thread->wait.start_ns;
  __u64 size_ns = slept_ns > release.debt_ns ? slept_ns : release.debt_ns;
  if (!size_ns || !control.recording)
    return;

  struct thread *waker_thread = thread_of(waker);
  __u32 waker_id = waker_thread ? waker_thread->id : 0;
  struct pt_regs *registers = user_registers(waker);
  __u64 waker_site = waker_id && syscall_number(registers) >= 0 ? call_site_bits(registers) : 0;
  bool may_be_interrupt = may_be_in_interrupt(context, waker);
  // A timer's or a device's stack is much the same whomever it wakes, so no sleeper gets a share of the budget for it.
  __u64 sleeper_site = may_be_interrupt && !waker_id ? 0 : call_site_bits(user_registers(sleeper));
  __u32 weight = admit(this_cpu(), mix(sleeper_site, ~waker_site), size_ns, now_ns, true);
  struct scratch *scratch = rarely(weight) ? scratch_for(FOR_WAKERS, waker) : 0;
  if (!scratch)
    return;
  begin_stack(scratch);
  add_kernel_frames(context, scratch, may_be_interrupt);
  // Where kallsyms hides the interrupts' code, what may be one is taken for one.
  if (may_be_interrupt && !settings.interrupt_entry_bytes[0])
    scratch->stack.flags |= STACK_IN_INTERRUPT;
  bool in_interrupt = scratch->stack.flags & STACK_IN_INTERRUPT;
  if (in_interrupt)
    waker_id = 0;
  if (waker_id)
    add_user_frames(waker, scratch);
  else if (!in_interrupt)
    scratch->stack.flags |= STACK_OF_OUTSIDER;
  finish_stack(scratch);

  if (slept_ns)
    thread->wakeup = (struct wakeup){scratch->stack.id, waker_id, weight};
  if (release.debt_ns && !in_interrupt) {
    struct amount_key key = {.site = {scratch->stack.id, release.lock_id}, .thread_id = waker_id, .kind = AMOUNT_HOLD};
    add_detail(&key, release.debt_ns, weight, 0);
  }
}

// A mutex reports twice, spinning and then sleeping, and may meet a spin lock on the way: the outer lock counts.
static __always_inline void begin_kernel_lock(struct thread *thread, __u64 lock, __u32 flags) {
  if (!thread->kernel_lock) {
    thread->kernel_lock = lock;
    thread->kernel_lock_start_ns = bpf_ktime_get_ns();
  }
  if (thread->kernel_lock == lock)
    thread->kernel_lock_flags = flags;
}

#define CONTENTION_SPINS 1
#define CONTENTION_ON_MUTEX 32
#define FRAMES_TO_LOCKER 12

// The lock is held now. If it is another profiler's, and that one is waiting for ours, recording would hang both CPUs.
VERIFIED_ONCE may_be_taken_by_bpf(const struct stack_record *stack) {
  if (!stack || stack->kernel_count < 3)
    return true;
  for (int index = 0; index < FRAMES_TO_LOCKER && index < stack->kernel_count; index++) {
    if (is_loaded_code(stack->frames[index], stack->frames[0]))
      return true;
  }
  return false;
}

static __always_inline void end_kernel_lock(void *context, struct task_struct *task, struct thread *thread) {
  __u64 now_ns = bpf_ktime_get_ns(), length_ns = recorded_ns(thread->kernel_lock_start_ns, now_ns);
  __u64 flags = thread->kernel_lock_flags;
  if (!control.recording || !length_ns || may_hold_map_lock())
    return;
  __u32 weight = admit(this_cpu(), ~flags, length_ns, now_ns, false);
  struct scratch *scratch = weight ? scratch_for(FOR_KERNEL_LOCKS, task) : 0;
  if (!scratch)
    return;
  begin_stack(scratch);
  add_kernel_frames(context, scratch, may_be_in_interrupt(context, task));
  if (scratch->stack.flags & STACK_IN_INTERRUPT ||
      (flags & CONTENTION_SPINS && !(flags & CONTENTION_ON_MUTEX) && may_be_taken_by_bpf(&scratch->stack)))
    return;
  add_user_frames(task, scratch);
  finish_stack(scratch);
  struct amount_key key = {.site = {scratch->stack.id, flags}, .thread_id = thread->id, .kind = AMOUNT_KERNEL_LOCK};
  add_detail(&key, length_ns, weight, length_ns);
}
