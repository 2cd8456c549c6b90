// Hand-written functions in which a probe in the wrong place would corrupt the program.
#define FUNCTION(name, body) asm(".type " name ", @function\n" name ":\n" body "\n.size " name ", . - " name)

// The constant decodes as four `ret` instructions.
FUNCTION("holds_data", "lea 1f(%rip), %rax; mov (%rax), %eax; ret; 1: .long 0xc3c3c3c3");
FUNCTION("jumps_into_instruction", "xor %eax, %eax; jmp 1f + 1; 1: mov $0xc3c3c3c3, %eax; ret");
// A kernel takes the first for a conditional jump.
FUNCTION("starts_with_vector", "vzeroupper; xor %eax, %eax; ret");
FUNCTION("starts_with_lock", "1: lock decl (%rdi); jnz 1b; ret");
FUNCTION("Builtins_Copied", "xor %eax, %eax; ret");

int main(void) {}
