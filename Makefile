BPF_OBJECTS := $(patsubst bpf/%.bpf.c,dist/bpf/%.bpf.o,$(wildcard bpf/*.bpf.c))
BPF_HEADERS := $(wildcard bpf/*.h bpf/*/*.h)
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Werror -D__TARGET_ARCH_x86 -I/usr/include/x86_64-linux-gnu -fdebug-prefix-map=$(CURDIR)=.
BIN := node_modules/.bin

.PHONY: build check format

build: $(BPF_OBJECTS)
	node scripts/bundle.mjs

dist/bpf/%.bpf.o: bpf/%.bpf.c $(BPF_HEADERS)
	@mkdir -p $(@D)
	clang $(BPF_FLAGS) -c $< -o $@
	llvm-strip -g $@

check:
	$(BIN)/biome ci --error-on-warnings .
	$(BIN)/tsc
	clang-format --dry-run -Werror $(wildcard bpf/*.c) $(BPF_HEADERS) </dev/null
