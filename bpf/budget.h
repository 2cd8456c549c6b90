// Decides which waits get a stack, so that the cost on each CPU is bounded however often threads switch.
//
// Waits are sorted into strata by call site. Each stratum may take `quota` stacks a period; one that stays under it
// has a threshold of 0 and is exact. Otherwise a wait of length d is taken with probability min(1, d / threshold)
// and weighed by the inverse. The threshold never depends on the wait that it judges, so the totals are unbiased.
#pragma once
#include "hash.h"
#include "output.h"

#define STRATA 512
// One very long wait should not raise the threshold for the short ones that follow it.
#define MAX_OFFERED_NS 1000000000ULL
#define MAX_THRESHOLD_NS (1ULL << 39)
// The size of an event that has no length: all such are equally likely to be taken.
#define UNIT_SIZE 1000

struct stratum {
  __u64 threshold_ns, offered_ns;
  __u32 tag, period;
  __u32 seen, taken_at_threshold;
};

struct cpu_state {
  __u32 period, quota;
  __u32 taken, next_cut_at;
  __u32 extra_taken, raw_taken;
  __u64 random;
  struct stratum strata[STRATA];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct cpu_state);
} cpu_states SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void) {
  return lookup_index(&cpu_states, 0);
}

static __always_inline void begin_period(struct cpu_state *cpu, __u64 now_ns) {
  __u32 period = now_ns >> BUDGET_PERIOD_SHIFT, budget = settings.stacks_per_period;
  if (period == cpu->period)
    return;
  __u64 quota = cpu->quota;
  if (period - cpu->period > 1 || cpu->taken <= budget / 2)
    quota = period - cpu->period > 1 ? budget : quota * 2;
  else
    quota = quota * budget / cpu->taken + (cpu->taken < budget);
  cpu->quota = quota < 1 ? 1 : quota > budget ? budget : quota;
  cpu->period = period;
  cpu->taken = cpu->extra_taken = cpu->raw_taken = 0;
  cpu->next_cut_at = 2 * budget;
  cpu->random ^= now_ns;
}

// A site has two places to choose from, so that a rare one seldom has to share the threshold of a busy one.
static __always_inline struct stratum *stratum_of(struct cpu_state *cpu, __u64 site) {
  __u64 hash = mix(0, site);
  __u32 tag = hash >> 32;
  struct stratum *first = &cpu->strata[tag % STRATA];
  if (first->tag == tag)
    return first;
  struct stratum *second = &cpu->strata[(tag >> 16) % STRATA];
  if (second->tag == tag)
    return second;
  struct stratum *chosen = cpu->period - first->period > 1 ? first : second;
  if (cpu->period - chosen->period > 1)
    chosen->tag = tag;
  return chosen;
}

// Returns how many waits this one stands for, in units of WEIGHT_ONE, or 0 when it is passed over.
VERIFIED_ONCE admit(struct cpu_state *cpu, __u64 site, __u64 size_ns, __u64 now_ns, __u32 stack_count) {
  if (!cpu)
    return 0;
  begin_period(cpu, now_ns);
  struct stratum *stratum = stratum_of(cpu, site);
  if (stratum->period != cpu->period) {
    bool over_quota = cpu->period - stratum->period == 1 && stratum->seen > cpu->quota;
    stratum->threshold_ns = over_quota ? stratum->offered_ns * stack_count / cpu->quota : 0;
    stratum->period = cpu->period;
    stratum->offered_ns = stratum->seen = stratum->taken_at_threshold = 0;
  }
  stratum->seen += stack_count;
  stratum->offered_ns += size_ns < MAX_OFFERED_NS ? size_ns : MAX_OFFERED_NS;

  __u64 threshold_ns = stratum->threshold_ns < MAX_THRESHOLD_NS ? stratum->threshold_ns : MAX_THRESHOLD_NS;
  __u64 weight = WEIGHT_ONE;
  if (size_ns < threshold_ns) {
    cpu->random = cpu->random * 6364136223846793005ULL + 1442695040888963407ULL;
    if ((cpu->random >> 40) * threshold_ns >> 24 >= size_ns)
      return 0;
    // One more than WEIGHT_ONE at least, which is how callers know a sampled wait from an exact one.
    weight = threshold_ns * WEIGHT_ONE / size_ns + 1;
  }

  // A burst cannot wait for the next period: raise its threshold, and if many burst at once, lower the quota.
  cpu->taken += stack_count;
  if (cpu->taken >= cpu->next_cut_at) {
    cpu->quota = cpu->quota / 2 + 1;
    cpu->next_cut_at += settings.stacks_per_period / 2;
  }
  stratum->taken_at_threshold += stack_count;
  if (stratum->taken_at_threshold > cpu->quota + cpu->quota / 2) {
    __u64 raised_ns = stratum->offered_ns * stack_count / cpu->quota;
    stratum->threshold_ns = 4 * (threshold_ns > raised_ns ? threshold_ns : raised_ns);
    stratum->taken_at_threshold = cpu->quota + cpu->quota / 4;
  }
  return weight < 1 << 30 ? weight : 1 << 30;
}

// For stacks that the timeline wants although the budget passed them over.
static __always_inline bool admit_extra(struct cpu_state *cpu) {
  return cpu->extra_taken++ < 8 * settings.stacks_per_period;
}

static __always_inline __u64 weighed(__u64 amount, __u64 weight) {
  return weight == WEIGHT_ONE ? amount : amount * weight / WEIGHT_ONE;
}
