// empty-program: attaches a BPF program that does nothing to sched_switch, prints "attached" and waits to be killed.
// What the kernel's counters charge for it is the cost of counting.
#include <err.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  static struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
  static union bpf_attr load, attach;
  load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  load.insns = (long)return_zero, load.insn_cnt = 2, load.license = (long)"Dual MIT/GPL";
  int program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
  attach.raw_tracepoint.name = (long)"sched_switch", attach.raw_tracepoint.prog_fd = program;
  if (program < 0 || syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof attach) < 0) err(1, "bpf");
  puts("attached"), fflush(stdout);
  alarm(600), pause();
}
