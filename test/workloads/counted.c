// A CPU-bound program with known call counts, for gprof and perf: often() calls burn() three times as much as seldom().
static volatile unsigned long sink;

__attribute__((noinline)) void burn(void)
{
	for (int i = 0; i < 1000000; i++)
		sink = sink * 3 + 1;
}

__attribute__((noinline)) void often(void)
{
	for (int i = 0; i < 3; i++)
		burn();
}

__attribute__((noinline)) void seldom(void)
{
	burn();
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		often();
		seldom();
	}
	return 0;
}
